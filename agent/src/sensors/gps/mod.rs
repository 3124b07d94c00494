//! Satellite positioning.

use super::Kind;

pub const KIND: Kind =
    Kind::new("gps", |section| Err(section.error("every", "this build lacks the sensor")));
