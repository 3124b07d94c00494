//! One observation, and the limits that every record keeps.

use crate::{Fields, Text, Time};

/// Each is far above real use: the densest known Wi-Fi scans have under 1,000 nodes and 120 kB.
pub mod limits {
    /// Bytes in one JSON line.
    pub const LINE_BYTES: usize = 1 << 20;
    /// Keys in `values`, or in one node.
    pub const KEYS: usize = 4096;
    pub const NODES: usize = 10_000;
    /// Bytes in the name of a device, sensor or sink.
    pub const NAME_BYTES: usize = 64;
}

/// `(device, run, seq)` identifies a record, however often it is sent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    pub device: Text,
    /// Random for each start of a writer.
    pub run: Text,
    /// Counts up within a run.
    pub seq: u64,
    /// When it was observed.
    pub time: Time,
    pub sensor: Text,
    pub values: Fields,
    /// The radios that a scan heard. `Some` and empty means "nothing nearby".
    pub nodes: Option<Vec<Fields>>,
}

/// Says what is wrong with the name of a device, sensor or sink.
pub fn check_name(name: &str) -> Result<(), String> {
    if name.is_empty() {
        Err("is empty".into())
    } else if name.len() > limits::NAME_BYTES {
        Err(format!("is longer than {} bytes", limits::NAME_BYTES))
    } else if !name.bytes().all(|byte| matches!(byte, b' '..=b'~')) && name.contains(char::is_control) {
        Err("holds a control character".into())
    } else {
        Ok(())
    }
}
