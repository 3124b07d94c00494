//! Makes this machine an Eddystone-UID beacon, through BlueZ's `LEAdvertisingManager1`.
//!
//! BlueZ reads the advertisement from an object of ours, and ends it when our connection closes. It stays
//! registered while the adapter is off: the kernel cannot remove it then, and resumes it by itself.

use std::collections::HashMap;

use dbus::{
    Message, Path,
    arg::{PropMap, RefArg, Variant, prop_cast},
    channel::{MatchingReceiver, Sender, default_reply},
    message::MatchRule,
    nonblock::SyncConnection,
};
use futures_util::FutureExt;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::{PATIENCE, adapters, bluez::Bluez, trouble, within};
use crate::sensors::{Context, Trouble, Worker};

/// In bytes. The name has the 31 of the scan response to itself, less its length and type.
pub const LONGEST_NAME: usize = 29;

const OBJECT: &str = "/umfeld/advertisement";
const EDDYSTONE: &str = "0000feaa-0000-1000-8000-00805f9b34fb";
/// The frame must state a power at 0 m. This is the usual -59 dBm at 1 m, and no measurement.
const POWER_DBM: i8 = -18;

/// It advertises until it is dropped.
pub struct Advertiser {
    bluez: Bluez,
    changes: UnboundedReceiver<Change>,
}

pub enum Change {
    Powered(bool),
    /// The adapter is gone, or BlueZ is.
    Ended,
}

impl Advertiser {
    /// `id` is the namespace and the instance.
    pub async fn start(id: [u8; 16], name: &str, adapter: Option<&str>, cx: &Context) -> Result<Self, Trouble> {
        let (names, (report, changes)) = (adapters::usable(&cx.root, adapter)?, unbounded_channel());
        let mut advertiser = Self { bluez: Worker::default().run(Bluez::connect).await?, changes };
        within(PATIENCE, cx, async {
            let adapter = advertiser.bluez.first_powered(&names).await?;
            let registered = advertiser.register(adapter, id, name.into(), report).await;
            registered.map_err(|error| trouble::of_advertising(adapter, &error))
        })
        .await?;
        Ok(advertiser)
    }

    pub async fn change(&mut self) -> Change {
        self.bluez.drive(self.changes.recv().map(Ok)).await.ok().flatten().unwrap_or(Change::Ended)
    }

    async fn register(
        &mut self,
        adapter: &str,
        id: [u8; 16],
        name: String,
        report: UnboundedSender<Change>,
    ) -> Result<(), dbus::Error> {
        let connection = self.bluez.connection.clone();
        let receive = move |message: Message, connection: &SyncConnection| {
            if let Some(change) = change(&message) {
                _ = report.send(change);
            } else if message.member().as_deref() == Some("GetAll") {
                _ = connection.send(message.method_return().append1(properties(id, &name)));
            } else if let Some(reply) = default_reply(&message) {
                _ = connection.send(reply);
            }
            true
        };
        connection.start_receive(MatchRule::new(), Box::new(receive));
        for signals in [
            "sender='org.freedesktop.DBus',member='NameOwnerChanged',arg0='org.bluez'".into(),
            format!("sender='org.bluez',member='PropertiesChanged',path='/org/bluez/{adapter}'"),
        ] {
            self.bluez.drive(connection.add_match_no_cb(&format!("type='signal',{signals}"))).await?;
        }
        let method = ("org.bluez.LEAdvertisingManager1", "RegisterAdvertisement");
        self.bluez.call(adapter, method, (Path::from(OBJECT), PropMap::new())).await
    }
}

fn change(message: &Message) -> Option<Change> {
    match &*message.member()? {
        "Release" | "NameOwnerChanged" => Some(Change::Ended),
        "PropertiesChanged" => {
            prop_cast(&message.read2::<&str, PropMap>().ok()?.1, "Powered").copied().map(Change::Powered)
        }
        _ => None,
    }
}

/// Nobody can connect to a `broadcast`, and the kernel gives it a random address.
fn properties(id: [u8; 16], name: &str) -> HashMap<&'static str, Variant<Box<dyn RefArg>>> {
    let frame = [&[0, POWER_DBM.cast_unsigned()], &id[..], &[0, 0]].concat();
    let values: [(_, Box<dyn RefArg>); 4] = [
        ("Type", Box::new("broadcast".to_owned())),
        ("ServiceUUIDs", Box::new(vec![EDDYSTONE.to_owned()])),
        ("ServiceData", Box::new(HashMap::from([(EDDYSTONE.to_owned(), Variant(frame))]))),
        ("LocalName", Box::new(name.to_owned())),
    ];
    values.into_iter().map(|(key, value)| (key, Variant(value))).collect()
}
