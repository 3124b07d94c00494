//! Entries whose every byte follows from an id, which is also their time.

use umfeld_journal::{Batch, Entry, LaneId};

pub type Id = i64;

const PREFACE: &[u8] = b"device\nrun";
/// Starts like a frame.
const FILLER: [u8; 512] = {
    let mut bytes = [0; 512];
    let mut at = 0;
    while at < bytes.len() {
        bytes[at] = [0xff, 0xfe, 0xf5, 1, 9, 0, 0, 0, at as u8][at % 9];
        at += 1;
    }
    bytes
};

pub fn source(id: Id) -> &'static str {
    ["gps", "wifi", "cpu"][id as usize % 3]
}

fn payload(id: Id) -> &'static [u8] {
    let id = id as usize;
    &FILLER[id % 101..][..[0, 40, 90, 90, 150, 150, 380][id % 7]]
}

pub fn batch() -> Batch {
    Batch::new(PREFACE)
}

pub fn push(batch: &mut Batch, id: Id, lanes: &[LaneId]) {
    batch.push([LaneId::ALL].into_iter().chain(lanes.iter().copied()), id, source(id), payload(id));
}

/// Panics if the entry was altered.
pub fn id_of(entry: &Entry) -> Id {
    let id = entry.time;
    assert_eq!(*entry, Entry { preface: PREFACE, time: id, source: source(id), payload: payload(id) });
    id
}

pub fn reason(id: Id) -> String {
    format!("{id} was refused")
}
