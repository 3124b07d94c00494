//! Finds out what a journal holds, by reading all of it.

use std::collections::VecDeque;

use umfeld_journal::{Bookmark, Journal, LaneId, Ledger, Loss, Ticket};

use crate::{
    disk::SimDisk,
    entries::{self, Id, id_of},
};

/// What a lane holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Holdings {
    pub ledger: Ledger,
    pub replay: VecDeque<Id>,
    /// Entries that the replay has counted and will not find.
    pub replay_gap: u64,
    /// `None` is an entry that is missing, and not yet counted.
    pub own: VecDeque<Option<Id>>,
    pub quarantine: Vec<Id>,
}

impl Holdings {
    pub fn ids(&self) -> impl Iterator<Item = Id> {
        self.replay.iter().chain(self.own.iter().flatten()).chain(&self.quarantine).copied()
    }

    pub fn gaps(&self) -> u64 {
        self.replay_gap + self.own.iter().filter(|entry| entry.is_none()).count() as u64
    }
}

pub struct Audit {
    pub stored: Vec<Id>,
    pub lanes: Vec<(LaneId, Option<String>, Holdings)>,
}

/// Works on copies of the disk.
pub fn audit(disk: &SimDisk, max_size: u64) -> Audit {
    let open = || Journal::open(disk.fork(), max_size).expect("a sound disk opens");
    let mut journal = open();
    assert!(!journal.take_losses().contains(&Loss::Cursors), "the cursors are lost");
    let lanes: Vec<_> = journal.lanes().map(|lane| (lane.id, lane.name.clone())).collect();
    let stored = stored(&journal);
    let lanes = lanes.into_iter().map(|(id, name)| {
        let mut held = drain(&mut journal, id);
        if held.own.front() == Some(&None) {
            // Only a hand-over shows whose gap lies between a replay and the lane's own entries.
            let mut other = open();
            other.hand_over(id);
            held.replay_gap = other.lane(id).ledger().queued - held.replay.len() as u64;
            held.own.drain(..held.replay_gap as usize);
        }
        (id, name, held)
    });
    Audit { stored, lanes: lanes.collect() }
}

/// Delivers all that is queued, and checks the ledger before and after.
pub fn drain(journal: &mut Journal, lane: LaneId) -> Holdings {
    let ledger = balanced(journal, lane);
    let mut held = Holdings { ledger, quarantine: quarantined(journal, lane), ..Holdings::default() };
    loop {
        let mut read = Vec::new();
        let taken = journal.read(lane, |ticket, entry| {
            read.push((ticket, id_of(entry)));
            true
        });
        for loss in journal.take_losses() {
            let Loss::Damage { entries, .. } = loss else { panic!("{loss:?} from reading") };
            held.own.extend((0..entries).map(|_| None));
        }
        for (ticket, id) in read {
            match ticket {
                Ticket::Replayed(_) => held.replay.push_back(id),
                Ticket::Own(_) => held.own.push_back(Some(id)),
            }
        }
        let Some(taken) = taken.expect("a sound disk reads") else { break };
        journal.settle(taken);
    }
    let found = (held.replay.len() + held.own.iter().flatten().count()) as u64;
    let (delivered, dropped) = (ledger.delivered + found, ledger.dropped + held.gaps());
    assert_eq!(balanced(journal, lane), Ledger { delivered, queued: 0, dropped, ..ledger });
    held
}

pub fn balanced(journal: &Journal, lane: LaneId) -> Ledger {
    let ledger = journal.lane(lane).ledger();
    let Ledger { offered, delivered, queued, quarantined, dropped } = ledger;
    assert_eq!(offered, delivered + queued + quarantined + dropped, "{ledger:?}");
    ledger
}

pub fn stored(journal: &Journal) -> Vec<Id> {
    let mut ids = Vec::new();
    let browsed = journal.browse(&mut Bookmark::default(), journal.stored().end, |entry| {
        ids.push(id_of(entry));
        true
    });
    browsed.expect("a sound disk reads");
    assert!(ids.is_sorted_by(|a, b| a < b), "out of order: {ids:?}");
    ids
}

pub fn quarantined(journal: &Journal, lane: LaneId) -> Vec<Id> {
    let mut ids = Vec::new();
    let listed = journal.quarantined(lane, 0, |entry, reason| {
        assert_eq!(reason, entries::reason(entry.time));
        ids.push(id_of(entry));
        true
    });
    listed.expect("a sound disk reads");
    ids
}
