//! Keeps fields from a token: in what it reads, in what it is told, and from the filters that it writes.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use umfeld_model::{
    Record, Text,
    api::Notification,
    filter::{Filter, POSITION},
    input::read_line,
};

use super::Client;
use crate::{
    Flow, Interceptor, Refusal,
    events::{record_json, topic},
    locating::PLACE,
    refusal::Result,
};

/// Scans and marks repeat these from the last fix.
const STAMPED: [&str; 4] = ["lat", "lon", "alt_m", "accuracy_m"];
/// What `sees` and `rssi` look at.
const NODE_KEYS: [&str; 9] = ["mac", "ssid", "name", "uuid", "major", "minor", "namespace", "instance", "rssi_dbm"];

/// Each is `key` for that key anywhere, `sensor.key`, or `sensor.*` for the sensor's whole records.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Hidden(pub Vec<Text>);

impl Hidden {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn keys_of<'a>(&'a self, sensor: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.iter().filter_map(move |rule| rule.strip_prefix(sensor)?.strip_prefix('.'))
    }

    /// A bare name can be meant as a sensor too, and hiding more is the safe reading.
    pub fn hides_sensor(&self, sensor: &str) -> bool {
        !sensor.is_empty() && (self.keys_of(sensor).any(|key| key == "*") || self.0.iter().any(|rule| rule == sensor))
    }

    pub fn hides(&self, sensor: &str, key: &str) -> bool {
        // `ssid_hex` is the same name in another spelling, and `ap_ssid` that of the joined network.
        let alias = key.strip_suffix("_hex").or_else(|| key.strip_prefix("ap_"));
        alias.is_some_and(|key| self.hides(sensor, key))
            || self.hides_sensor(sensor)
            || self.0.iter().any(|rule| rule == key)
            || self.keys_of(sensor).chain(self.keys_of("*")).any(|hidden| hidden == key)
            || sensor != POSITION && STAMPED.contains(&key) && self.hides(POSITION, key)
            || sensor == PLACE && self.hides_as_position(key)
    }

    /// A place's own coordinates go with those of a fix.
    fn hides_as_position(&self, key: &str) -> bool {
        ["x", "y"].contains(&key) && ["lat", "lon"].iter().any(|degrees| self.hides(PLACE, degrees))
    }

    /// For `sensor.key`, or an event's own property. Either part may have dots.
    fn hides_property(&self, name: &str) -> bool {
        self.hides("", name) || name.match_indices('.').any(|(at, _)| self.hides(&name[..at], &name[at + 1..]))
    }

    /// Says whether the record may be shown at all.
    pub fn apply(&self, record: &mut Record) -> bool {
        if !self.is_empty() {
            let maps = record.nodes.iter_mut().flatten().chain([&mut record.values]);
            maps.for_each(|fields| fields.retain(|key, _| !self.hides(&record.sensor, key)));
        }
        !self.hides_sensor(&record.sensor)
    }

    /// Whether a filter passes would give away what it reads.
    pub fn check(&self, filter: &Filter) -> Result<()> {
        let reads = filter.reads();
        let in_any_sensor =
            |key: &str| self.hides_property(key) || self.0.iter().any(|rule| rule.ends_with(&format!(".{key}")));
        let names = reads.names.iter().any(|(name, _)| match &name.sensor {
            Some(sensor) if sensor == crate::proximity::HIT => true,
            Some(sensor) => self.hides_property(&format!("{sensor}.{}", name.key)),
            None => in_any_sensor(&name.key) || self.hides_as_position(&name.key),
        });
        let position = reads.position && ["lat", "lon"].into_iter().any(in_any_sensor);
        // Without a sensor's name, `sees` looks at any sensor's nodes.
        let any_scan = reads.scans && self.0.iter().any(|rule| rule.ends_with(".*") || !rule.contains('.'));
        let scans = any_scan
            || reads.scans_of.iter().any(|sensor| self.hides_sensor(sensor))
            || (reads.scans || !reads.scans_of.is_empty()) && NODE_KEYS.into_iter().any(in_any_sensor);
        if names || position || scans {
            Err(Refusal::forbidden("the filter reads something that is hidden from the token"))
        } else {
            Ok(())
        }
    }
}

/// The hub's own interceptor.
pub struct Hiding;

impl Interceptor for Hiding {
    fn on_delivery(&self, notification: &mut Cow<Notification>, to: &Client) -> Flow {
        if to.hide.is_empty() {
            return Flow::Pass;
        }
        let notification = notification.to_mut();
        notification.properties.retain(|name, _| !to.hide.hides_property(name));
        if let Some(data) = notification.data.take_if(|_| topic::is_of_device(&notification.topic)) {
            let mut record = Record::default();
            if read_line(data.get().as_bytes(), notification.time, &mut record).is_ok() {
                if !to.hide.apply(&mut record) {
                    return Flow::Drop;
                }
                notification.data = Some(record_json(&record));
            }
        }
        Flow::Pass
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_filter_cannot_ask_about_what_is_hidden() {
        for (rule, refused, allowed) in [
            ("gps.*", &["gps.speed_mps > 1", "lat > 48", "wifi.lat > 48", "within(48, 11, 9)"][..], "cpu.cores > 1"),
            ("gps.*", &["place.lat > 1", "place.x > 1", "y > 1"], "place.name = 'lab'"),
            ("gps.lat", &["gps.lat > 1", "lat > 48", "not within(48, 11, 9)"], "gps.speed_mps > 1"),
            (
                "ssid",
                &[
                    "sees('home')",
                    "wifi.rssi('home') > -50",
                    "network.ssid = 'a'",
                    "ssid_hex = 'ff'",
                    "network.ap_ssid_hex = 'ff'",
                ],
                "within(48, 11, 9)",
            ),
            ("tags", &["sees('secret')"], "wifi.sees('home')"),
            ("mac", &["network.ap_mac = 'a'"], "network.rx_bytes > 1"),
            ("wifi", &["sees('home')", "wifi.sees('home')", "wifi.fix_age_s > 1"], "ble.sees('tag')"),
            ("battery.level_pct", &["level_pct < 5", "battery.level_pct is null"], "ups.level_pct < 5"),
        ] {
            let check = |filter: &str| Hidden(vec![rule.into()]).check(&filter.parse().unwrap()).is_ok();
            refused.iter().for_each(|filter| assert!(!check(filter), "{rule}: {filter}"));
            assert!(check(allowed), "{rule}: {allowed}");
        }
    }
}
