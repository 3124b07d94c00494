//! A journal with two lanes, for tests that follow one story.

use std::{io, ops::Range};

use umfeld_journal::{Journal, LaneId};

use crate::{
    audit::{self, Holdings},
    disk::SimDisk,
    entries::{self, Id},
};

const READERS: [(&str, &str); 2] = [("all", ""), ("even", "")];

pub struct Bench {
    pub disk: SimDisk,
    pub journal: Journal,
    /// Gets every entry.
    pub all: LaneId,
    /// Gets those with even ids.
    pub even: LaneId,
}

impl Bench {
    pub fn open(disk: SimDisk, max_size: u64) -> Self {
        let mut journal = Journal::open(disk.clone(), max_size).unwrap();
        let [all, even] = journal.assign(&READERS).unwrap().try_into().unwrap();
        Self { disk, journal, all, even }
    }

    /// As one frame.
    pub fn append(&mut self, ids: Range<Id>) -> io::Result<()> {
        let mut batch = entries::batch();
        for id in ids {
            entries::push(&mut batch, id, &[self.all, self.even][..2 - id as usize % 2]);
        }
        self.journal.append(&batch)
    }

    /// As a frame each.
    pub fn append_each(&mut self, ids: Range<Id>) {
        ids.for_each(|id| self.append(id..id + 1).unwrap());
    }

    pub fn drain(&mut self, lane: LaneId) -> Holdings {
        audit::drain(&mut self.journal, lane)
    }

    pub fn deliver(&mut self, lane: LaneId) -> Vec<Id> {
        self.drain(lane).own.into_iter().map(|id| id.expect("none is missing")).collect()
    }

    pub fn quarantine_head(&mut self, lane: LaneId) -> io::Result<()> {
        let mut id = 0;
        let taken = self.journal.read(lane, |_, entry| {
            id = entry.time;
            false
        })?;
        self.journal.quarantine(taken.expect("something is queued"), &entries::reason(id))
    }

    /// Names and sizes, in order.
    pub fn files(&self, named: &str) -> Vec<(String, usize)> {
        let machine = self.disk.machine();
        let files = machine.files().filter(|(name, _)| name.contains(named));
        files.map(|(name, bytes)| (name.clone(), bytes.len())).collect()
    }
}
