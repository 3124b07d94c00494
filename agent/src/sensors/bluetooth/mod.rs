//! Bluetooth scans.

use super::Kind;

pub const BLE: Kind =
    Kind::new("ble", |section| Err(section.error("every", "this build lacks the sensor")));
pub const CLASSIC: Kind =
    Kind::new("bluetooth", |section| Err(section.error("every", "this build lacks the sensor")));
