//! Turns all that one scan hears into one node for each device.

use std::collections::HashMap;

use umfeld_model::{Fields, Text};

use super::{
    Advertisement,
    beacon::{Frames, show_mac},
    class,
};
use crate::sensors::Reading;

/// Keeps a record well under its limit in bytes.
const MAX_ADDRESSES: usize = 2000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Wanted {
    Beacons,
    /// Beacons or not.
    LowEnergy,
    Classic,
}

/// One advertisement, or one answer to an inquiry.
pub struct Sighting {
    pub mac: [u8; 6],
    pub rssi_dbm: Option<i16>,
    /// Only classic devices have one.
    pub class: Option<u32>,
    pub advertisement: Advertisement,
}

pub struct Window {
    wanted: Wanted,
    devices: HashMap<[u8; 6], Device>,
    sightings: u64,
    truncated: bool,
}

#[derive(Default)]
struct Device {
    mac: [u8; 6],
    /// The number of its latest sighting.
    latest: u64,
    rssi_sum: f64,
    rssi_count: u32,
    name: Option<Text>,
    class: Option<u32>,
    frames: Frames,
}

impl Window {
    pub fn new(wanted: Wanted) -> Self {
        Self { wanted, devices: HashMap::new(), sightings: 0, truncated: false }
    }

    pub fn hear(&mut self, sighting: Sighting) {
        let Sighting { mac, rssi_dbm, class, advertisement } = sighting;
        if !self.devices.contains_key(&mac) {
            let is_beacon = !advertisement.frames.is_empty();
            let wanted = match self.wanted {
                Wanted::Beacons => is_beacon,
                Wanted::LowEnergy => is_beacon || class.is_none(),
                Wanted::Classic => class.is_some(),
            };
            let full = self.devices.len() == MAX_ADDRESSES;
            self.truncated |= wanted && full;
            if !wanted || full {
                return;
            }
        }
        self.sightings += 1;
        let device = self.devices.entry(mac).or_insert_with(|| Device { mac, ..Device::default() });
        device.latest = self.sightings;
        // Controllers say 127 when they have no figure.
        if let Some(dbm) = rssi_dbm.filter(|dbm| (-127..=20).contains(dbm)) {
            device.rssi_sum += f64::from(dbm);
            device.rssi_count += 1;
        }
        device.name = advertisement.name.or(device.name.take());
        device.class = class.or(device.class);
        if self.wanted != Wanted::Classic {
            device.frames.extend(advertisement.frames);
        }
    }

    pub fn reading(self) -> Reading {
        let mut devices = one_per_beacon(self.devices.into_values().collect());
        devices.sort_by_key(|device| device.mac);
        let mut reading = Reading::scan(devices.into_iter().map(|device| device.node(self.wanted)).collect());
        reading.values.add_some("truncated", self.truncated.then_some(true));
        reading
    }
}

/// A beacon that has changed its address is listed once, under the latest.
fn one_per_beacon(mut devices: Vec<Device>) -> Vec<Device> {
    devices.sort_by_key(|device| device.latest);
    let (mut by_identity, mut anonymous) = (HashMap::<_, Device>::new(), Vec::new());
    for mut device in devices {
        let Some(identity) = device.frames.identity() else {
            anonymous.push(device);
            continue;
        };
        if let Some(mut earlier) = by_identity.remove(&identity) {
            earlier.frames.extend(device.frames.into_frames());
            device.frames = earlier.frames;
            device.name = device.name.or(earlier.name);
        }
        by_identity.insert(identity, device);
    }
    anonymous.into_iter().chain(by_identity.into_values()).collect()
}

impl Device {
    fn node(self, wanted: Wanted) -> Fields {
        let rssi_dbm = (self.rssi_count > 0).then(|| (self.rssi_sum / f64::from(self.rssi_count)).round() as i16);
        let mut node = Fields::new();
        node.add("mac", show_mac(self.mac));
        node.add_some("rssi_dbm", rssi_dbm);
        node.add_some("name", self.name);
        if wanted == Wanted::Classic {
            node.add_some("class", self.class);
            node.add_some("major_class", self.class.and_then(class::major));
        } else {
            self.frames.describe(&mut node, rssi_dbm);
        }
        node
    }
}

#[cfg(test)]
mod tests;
