//! What the app's Java reports, and what it is told to do.

use serde::{Deserialize, Serialize};

use super::{
    arrivals::Source,
    life::{Cause, Types},
    notice::Notice,
    places::Target,
    screen::{Action, Screen},
};

#[derive(Deserialize)]
#[serde(tag = "event", rename_all = "snake_case")]
pub enum Event {
    Alarm,
    Broadcast {
        action: Broadcast,
    },
    /// It has no `cause` when Android restarts it.
    ServiceStarted {
        start: i32,
        cause: Option<Cause>,
        last_exit: Option<u32>,
    },
    StartRefused,
    Foreground {
        types: Types,
        allowed: bool,
    },
    ServiceEnded,
    /// The activity got an intent, which any app can send.
    Opened {
        uri: Option<String>,
    },
    Shown,
    Hidden,
    Tap {
        action: Action,
    },
    Typed {
        key: String,
        text: String,
    },
    /// Each permission that was asked for, and whether Android would ask for it again.
    Answered {
        permissions: Vec<(String, bool)>,
    },
    CannotOpen,
    /// A picture is damaged, or too large to decode.
    Undecodable {
        picture: u32,
    },
    /// `bytes` has a character for each byte. With neither it nor `error`, there is no such file.
    Read {
        source: Source,
        bytes: Option<String>,
        error: Option<String>,
    },
}

#[derive(Deserialize)]
pub enum Broadcast {
    #[serde(rename = "android.intent.action.BOOT_COMPLETED")]
    Boot,
    #[serde(rename = "android.intent.action.MY_PACKAGE_REPLACED")]
    Upgrade,
    #[serde(rename = "android.intent.action.ACTION_SHUTDOWN")]
    Shutdown,
    #[serde(rename = "app.umfeld.PAUSE")]
    Pause,
}

#[derive(Serialize)]
#[serde(tag = "do", rename_all = "snake_case")]
pub enum Order<'a> {
    StartService {
        cause: Cause,
    },
    Foreground {
        types: Types,
        notice: &'a Notice,
    },
    StopService {
        start: i32,
    },
    Notify {
        notice: &'a Notice,
    },
    Withdraw {
        id: u32,
    },
    Read {
        source: Source,
    },
    /// Empties the folder that `adb` can reach, where file sinks write.
    EraseShared,
    Show {
        screen: &'a Screen,
    },
    Ask {
        permissions: Vec<String>,
    },
    Open {
        targets: Vec<Target>,
    },
    /// Hands an item's link to another app.
    Follow {
        action: &'static str,
        link: String,
    },
    Pick,
    Share {
        name: String,
    },
}
