//! Parsers that the agent does not export, compiled once more from its sources.
#![allow(dead_code)]

use umfeld::sensors::{Context, Kind, Reading, Sensor, State, Trouble};

#[path = "../../agent/src/sensors/wifi/elements.rs"]
pub mod elements;
#[path = "../../agent/src/sensors/exec.rs"]
pub mod exec;
#[path = "../../agent/src/sensors/wifi/security.rs"]
pub mod security;
