//! Wi-Fi scans.

use super::Kind;

pub const KIND: Kind =
    Kind::new("wifi", |section| Err(section.error("every", "this build lacks the sensor")));
