//! What a lane must hold: exactly while the process lives, and within bounds after a crash.

use std::{collections::BTreeSet, ops::RangeInclusive};

use umfeld_journal::{Ledger, Ticket};

use crate::{audit::Holdings, entries::Id};

#[derive(Default)]
pub struct Model {
    pub held: Holdings,
    pub name: String,
    pub alias: String,
    /// These may stand in the lane's own queue out of order, as copies.
    pub requeued: BTreeSet<Id>,
    /// Counts the replays that were started.
    pub replays: u64,
    /// A power cut must leave these.
    owed: BTreeSet<Id>,
    /// A crash may leave only these.
    allowed: BTreeSet<Id>,
    /// A crash may leave these or not, even if they were there after the last one.
    optional: BTreeSet<Id>,
    /// Entries since the last sync.
    unsynced: u64,
    /// How many missing entries a crash may leave, besides the unsynced.
    gaps: u64,
    /// The counts that a crash may leave lie between these two.
    pub least: Ledger,
    most: Ledger,
}

impl Model {
    pub fn ledger(&self) -> Ledger {
        let Holdings { ledger, replay, replay_gap, own, quarantine } = &self.held;
        let queued = (replay.len() + own.len()) as u64 + replay_gap;
        Ledger { queued, quarantined: quarantine.len() as u64, ..*ledger }
    }

    pub fn append(&mut self, id: Id) {
        self.held.own.push_back(Some(id));
        self.held.ledger.offered += 1;
        self.unsynced += 1;
        self.promise(id);
    }

    /// A frame whose write failed may be on the disk all the same.
    pub fn fail_to_append(&mut self, id: Id) {
        self.unsynced += 1;
        self.tolerate(id);
    }

    pub fn refuse(&mut self, entries: u64) {
        self.held.ledger.offered += entries;
        self.count_dropped(entries);
    }

    pub fn start_replay(&mut self, ids: Vec<Id>) {
        ids.iter().for_each(|&id| self.promise(id));
        self.held.ledger.offered += ids.len() as u64;
        self.held.replay = ids.into();
        self.replays += 1;
    }

    /// Copies the first entries of the quarantine to the queue, as new offers.
    pub fn copy_quarantine(&mut self, entries: usize) {
        for at in 0..entries {
            self.append(self.held.quarantine[at]);
        }
        // So may be others, in a frame whose write failed.
        self.requeued.extend(&self.held.quarantine);
        self.unsynced += self.held.quarantine.len() as u64;
    }

    /// A discard that fails may take effect at a crash.
    pub fn may_discard(&mut self) {
        self.most.dropped += self.held.quarantine.len() as u64;
        self.held.quarantine.clone().into_iter().for_each(|id| self.release(id));
    }

    pub fn count_dropped(&mut self, entries: u64) {
        self.held.ledger.dropped += entries;
        self.most.dropped += entries;
    }

    /// Takes the first entry off a queue.
    pub fn pop(&mut self, ticket: Ticket) -> Option<Id> {
        match ticket {
            Ticket::Replayed(_) => self.held.replay.pop_front(),
            Ticket::Own(_) => self.held.own.pop_front().expect("more went than was queued"),
        }
    }

    pub fn front(&self, ticket: Ticket) -> Option<Id> {
        match ticket {
            Ticket::Replayed(_) => self.held.replay.front().copied(),
            Ticket::Own(_) => self.held.own.front().copied().flatten(),
        }
    }

    pub fn deliver(&mut self, ticket: Ticket) {
        self.pop(ticket).into_iter().for_each(|id| self.release(id));
        self.held.ledger.delivered += 1;
        self.most.delivered += 1;
    }

    /// The quota takes the oldest entries, from the times that it reports.
    pub fn evict(&mut self, entries: u64, times: RangeInclusive<Id>) {
        for _ in 0..entries {
            let replayed = self.held.replay.front().is_some_and(|id| id <= times.end());
            if let Some(id) = self.pop(if replayed { Ticket::Replayed(0) } else { Ticket::Own(0) }) {
                assert!(times.contains(&id), "the quota took {id}, and reported {times:?}");
                self.release(id);
            }
        }
        self.count_dropped(entries);
    }

    /// Counts the missing entries that a reader has got to.
    pub fn pass_gaps(&mut self, entries: u64) {
        assert!(self.held.replay.is_empty(), "a replay was cut short");
        if self.held.replay_gap > 0 {
            assert_eq!(std::mem::take(&mut self.held.replay_gap), entries);
        } else {
            (0..entries).for_each(|_| assert_eq!(self.pop(Ticket::Own(0)), None, "called damaged"));
        }
        self.count_dropped(entries);
    }

    pub fn promise(&mut self, id: Id) {
        self.allowed.insert(id);
        self.optional.remove(&id);
    }

    pub fn owe(&mut self, id: Id) {
        self.promise(id);
        self.owed.insert(id);
    }

    pub fn tolerate(&mut self, id: Id) {
        if self.allowed.insert(id) {
            self.optional.insert(id);
        }
    }

    fn release(&mut self, id: Id) {
        self.owed.remove(&id);
        self.optional.insert(id);
    }

    pub fn synced(&mut self) {
        self.owed.extend(self.held.ids().filter(|id| !self.optional.contains(id)));
        self.unsynced = 0;
    }

    pub fn synced_up_to(&mut self, last: Id) {
        let covered = |id: &Id| *id <= last && !self.optional.contains(id);
        self.owed.extend(self.held.ids().filter(covered));
    }

    pub fn checkpointed(&mut self) {
        self.optional.clear();
        self.synced();
        self.allowed = self.owed.clone();
        (self.least, self.most, self.gaps) = (self.ledger(), self.ledger(), self.held.gaps());
    }

    /// Checks what a crash has left, and goes on from there.
    pub fn crashed(&mut self, found: Holdings, crash: &Crash) {
        let ids: BTreeSet<_> = found.ids().collect();
        let written = self.held.ids().filter(|id| crash.keeps_writes && !self.optional.contains(id));
        for id in self.owed.iter().copied().chain(written) {
            assert!(ids.contains(&id), "{id} is lost: {:?} became {found:?}", self.held);
        }
        assert!(ids.is_subset(&self.allowed), "invented, or back after a checkpoint: {found:?}");
        let originals = found.own.iter().flatten().filter(|id| !self.requeued.contains(id));
        assert!(originals.is_sorted_by(|a, b| a < b), "out of order: {found:?}");
        assert!(found.replay.iter().is_sorted_by(|a, b| a < b), "out of order: {found:?}");

        // A frame whose write failed can come back, and leave a gap before it.
        self.gaps += self.unsynced;
        assert!(found.gaps() <= self.gaps || crash.may_miscount, "too many missing: {found:?}");
        let (least, ledger, most) = (self.least, found.ledger, self.most);
        assert!(
            least.offered <= ledger.offered
                && (least.delivered..=most.delivered).contains(&ledger.delivered)
                && (least.dropped..=most.dropped).contains(&ledger.dropped),
            "{ledger:?} is not between {least:?} and {most:?}"
        );
        self.held = found;
    }
}

pub struct Crash {
    /// It is a kill, and no sync has failed.
    pub keeps_writes: bool,
    /// A segment may have been removed while there was no space to write the cursors.
    pub may_miscount: bool,
}
