//! What a batch costs its reader, in about the bytes that it unpacks to.
//!
//! A reader adds up the weight as it goes, and stops before it allocates or decodes too much.

use crate::{Fields, Record};

/// The limit for one batch. Any record that fits a stored row of 2 MiB stays below it.
pub const MAX_WEIGHT: u64 = 64 << 20;
/// The limit for each byte of the body, so that little input cannot cause much work.
pub const PER_BYTE: u64 = 1024;
/// The most that an encoder gathers, by [`of_record`]. The rest adds at most five times as much.
pub const FULL: u64 = 8 << 20;

pub const RECORD: u64 = 128;
pub const NODE: u64 = 32;
/// The bytes of its key and its text come on top.
pub const VALUE: u64 = 32;

pub const SENSOR: u64 = 512;
pub const COLUMN: u64 = 64;
pub const SHAPE: u64 = 32;
pub const SHAPE_ENTRY: u64 = 4;
pub const ROSTER_ENTRY: u64 = 32;
pub const SPELLED_BYTE: u64 = 4;

pub fn of_record(record: &Record) -> u64 {
    let of_fields = |fields: &Fields| -> u64 {
        let bytes = fields.iter().map(|(key, value)| key.len() + value.as_str().map_or(0, str::len));
        bytes.map(|bytes| VALUE + bytes as u64).sum()
    };
    let names = record.device.len() + record.run.len() + record.sensor.len();
    let nodes: u64 = record.nodes.iter().flatten().map(|node| NODE + of_fields(node)).sum();
    RECORD + names as u64 + of_fields(&record.values) + nodes
}
