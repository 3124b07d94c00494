//! The nodes in range, each once, for an owner to choose from.

use std::time::Duration;

use umfeld::clock::Uptime;
use umfeld_model::{Fields, Text, node};

/// A beacon may be missed in a few windows.
const LINGER: Duration = Duration::from_secs(7);
/// How much stronger a node must be to pass another, so that the list holds still under a finger.
const MARGIN_DB: f64 = 3.0;

pub struct Entry {
    /// A beacon's own identity, or else the address.
    pub id: Text,
    pub name: Option<String>,
    pub is_wifi: bool,
    pub rssi_dbm: Option<f64>,
    /// The one that it was last heard with.
    mac: Option<Text>,
    heard: Uptime,
}

/// Strongest first.
#[derive(Default)]
pub struct Roster(pub Vec<Entry>);

impl Roster {
    pub fn hear(&mut self, nodes: &[Fields], now: Uptime) {
        for node in nodes {
            let ids = Vec::from_iter(node::ids(node));
            let Some(id) = ids.first() else { continue };
            let name = ["ssid", "name"].iter().find_map(|key| node.get(key)?.as_str()).filter(|name| !name.is_empty());
            let (name, mac) = (name.map(String::from), ids.last().cloned());
            // An Eddystone's telemetry comes with its address alone, before or after its identity does.
            self.0.retain(|old| old.id == *id || Some(&old.id) != mac.as_ref());
            let is_wifi = node.get("freq_mhz").is_some();
            match self.0.iter_mut().find(|old| old.id == *id || old.mac.as_ref() == Some(id)) {
                Some(old) => {
                    (old.name, old.rssi_dbm, old.mac, old.heard) =
                        (name.or(old.name.take()), node::signal(node), mac, now)
                }
                None => {
                    self.0.push(Entry { id: id.clone(), name, is_wifi, rssi_dbm: node::signal(node), mac, heard: now })
                }
            }
        }
        self.0.retain(|entry| now < entry.heard + LINGER);
        let signal = |entry: &Entry| entry.rssi_dbm.unwrap_or(f64::MIN);
        for mut at in 1..self.0.len() {
            while at > 0 && signal(&self.0[at]) > signal(&self.0[at - 1]) + MARGIN_DB {
                self.0.swap(at, at - 1);
                at -= 1;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_beacon_is_listed_once_whatever_its_address_and_frame() {
        let (mut roster, id) = (Roster::default(), "00112233445566778899:aabbccddeeff");
        let bare = |mac: u8, signal: i32| json!({"mac": format!("02:00:00:00:00:0{mac}"), "rssi_dbm": signal});
        let named = |mac, signal| {
            let mut node = bare(mac, signal);
            (node["namespace"], node["instance"]) = (json!(id[..20]), json!(id[21..]));
            node
        };
        let mut hear = |second, nodes| {
            roster.hear(&serde_json::from_value::<Vec<Fields>>(nodes).unwrap(), Duration::from_secs(second));
            Vec::from_iter(roster.0.iter().map(|entry| entry.id.to_string()))
        };
        let other = "02:00:00:00:00:09";
        hear(0, json!([bare(1, -70), bare(9, -60)]));
        assert_eq!(hear(2, json!([named(1, -58), bare(9, -60)])), [other, id]);
        assert_eq!(hear(4, json!([named(2, -40)])), [id, other]);
        assert_eq!(hear(10, json!([bare(2, -40)])), [id]);
    }
}
