//! The phone as a beacon, so that content follows it. It is heard only under the service's notification.

use std::{fs, future::pending};

use anyhow::{Context, Result};
use serde_json::json;
use umfeld::agent::{random_id, replace_file};
use umfeld_model::content::TAG_NAMESPACE;

use super::{
    App,
    access::{NOTIFICATIONS, Step},
    life::Cause,
    nearby::FOLDER,
    notice::Notice,
    places::Place,
    screen::Action,
    words::Words,
};

use crate::phone::Call;

const INSTANCE_FILE: &str = "beacon";
const ADVERTISE: &str = "BLUETOOTH_ADVERTISE";
const EDDYSTONE: &str = "0000feaa-0000-1000-8000-00805f9b34fb";
/// At 0 m, as Eddystone has it. A rough figure for Android's medium power: phones differ.
const POWER_DBM: i8 = -26;

pub enum Beacon {
    Off,
    Starting(Call),
    On(#[expect(dead_code, reason = "dropping it ends the advertising")] Call),
    Failed(Words),
}

impl Beacon {
    /// Ends when Android has answered a start.
    pub async fn changed(&mut self) {
        let Self::Starting(call) = self else { return pending().await };
        // 0, or one of `AdvertiseCallback.ADVERTISE_FAILED_*`.
        let answer = call.next::<u64>().await;
        *self = match (answer, std::mem::replace(self, Self::Off)) {
            (Ok(0), Self::Starting(call)) => Self::On(call),
            (Ok(5), _) => Self::Failed(words!("beacon_unsupported")),
            (Ok(code), _) => Self::Failed(words!("beacon_refused", code)),
            (Err(trouble), _) => Self::Failed((&trouble.reason).into()),
        };
    }
}

impl App {
    /// The node that content can be bound to, once the beacon has been on.
    pub(super) fn beacon_id(&self) -> Option<String> {
        let instance = fs::read_to_string(self.memory.folder.join(FOLDER).join(INSTANCE_FILE)).ok()?;
        umfeld_model::node::id(&format!("{TAG_NAMESPACE}:{instance}")).ok().map(Into::into)
    }

    pub(super) fn advertise(&mut self, is_on: bool) -> Result<()> {
        if is_on && self.beacon_id().is_none() {
            let folder = self.memory.folder.join(FOLDER);
            fs::create_dir_all(&folder)
                .and_then(|()| replace_file(&folder, INSTANCE_FILE, &random_id().as_bytes()[..12], true))
                .context("cannot store the beacon's id")?;
        }
        self.memory.notes.advertises = is_on;
        self.life.wake(Cause::Resumed);
        Ok(())
    }

    /// What keeps it silent, and the button for the remedy.
    pub(super) fn beacon_obstacle(&self) -> Option<(Words, Option<(Words, Action)>)> {
        let (facts, access) = (&self.facts, self.access());
        if !facts.features.contains("bluetooth_le") {
            Some((words!("beacon_unsupported"), None))
        } else if facts.sdk >= 31 && !facts.has(ADVERTISE) {
            let needed = [ADVERTISE].into_iter().chain((facts.sdk >= 33).then_some(NOTIFICATIONS));
            Some((words!("nearby_denied"), Some(access.ask(needed.filter(|name| !facts.has(name)).collect()))))
        } else if !access.may_notify(Notice::SERVICE_CHANNEL) {
            Some((words!("beacon_unseen"), Some(access.button(Step::Notifications))))
        } else if facts.bluetooth.off {
            Some((words!("bluetooth_off"), Some((words!("open_settings"), Action::Open(Place::Bluetooth)))))
        } else {
            None
        }
    }

    pub(super) fn settle_beacon(&mut self) {
        if !self.memory.notes.advertises || self.life.foreground().is_none() || self.beacon_obstacle().is_some() {
            self.beacon = Beacon::Off;
        } else if let Beacon::Off = self.beacon
            && let Some(id) = self.beacon_id().and_then(|id| hex::decode(id.replace(':', "")).ok())
        {
            // A UID frame, with its two reserved bytes.
            let frame = [&[0, POWER_DBM.cast_unsigned()], &id[..], &[0, 0]].concat();
            self.beacon =
                Beacon::Starting(self.phone.call("bluetooth.advertise", json!({"service": EDDYSTONE, "data": frame})));
        }
    }
}
