//! What a process does with a journal, and what that means for the model.

use std::{collections::BTreeSet, io};

use umfeld_journal::{Bookmark, LaneId, Ledger, Loss, Ticket};

use crate::{
    audit,
    entries::{self, Id, id_of},
    model::Model,
    schedule::{InFlight, Process},
};

impl Process<'_> {
    pub fn step(&mut self) {
        if self.assigned.is_empty() {
            self.assign();
            return;
        }
        let lane = self.assigned[self.world.rng.usize(..self.assigned.len())];
        match self.world.rng.u8(..40) {
            0..13 => _ = self.append(),
            13..15 => self.read(lane),
            15..17 => self.settle(lane),
            17..21 => (self.read(lane), self.settle(lane)).1,
            21..23 => self.quarantine(lane),
            23..26 => (self.read(lane), self.quarantine(lane)).1,
            26..28 => self.requeue(lane),
            28 => self.discard(lane),
            29..31 => self.replay(lane),
            31..33 => self.sync(),
            33..35 => self.make_job(),
            35..37 => self.run_job(),
            37 => _ = self.checkpoint(),
            38 => self.reconfigure(),
            _ => {
                self.journal.refuse(lane, 2);
                self.world.model(lane).refuse(2);
            }
        }
    }

    /// Nothing may fail without a cause.
    fn attempt<T>(&mut self, work: impl FnOnce(&mut Self) -> io::Result<T>) -> Option<T> {
        use io::ErrorKind::{FileTooLarge, ResourceBusy};
        let failures = self.world.disk.machine().failures;
        let result = work(self);
        if let Err(error) = &result {
            let has_cause = self.world.disk.machine().failures > failures;
            assert!(has_cause || [FileTooLarge, ResourceBusy].contains(&error.kind()), "{error}");
        }
        result.ok()
    }

    fn note_losses(&mut self) {
        for loss in self.journal.take_losses() {
            match loss {
                Loss::Quota { lane, entries, from, until } => {
                    self.world.model(lane).evict(entries, from..=until);
                }
                Loss::Damage { lane, entries } => self.world.model(lane).pass_gaps(entries),
                loss => panic!("{loss:?} while running"),
            }
        }
    }

    /// After a write that made room for itself.
    fn check_size(&self) {
        assert!(self.journal.size() <= self.world.max_size, "over the quota");
        let machine = self.world.disk.machine();
        if machine.failures == 0 {
            assert!(machine.used() as u64 <= self.world.max_size, "the files are over the quota");
        }
    }

    pub fn append(&mut self) -> bool {
        let (mut batch, mut offers) = (entries::batch(), Vec::new());
        for _ in 0..self.world.rng.u8(1..4) {
            let mut lanes = self.assigned.clone();
            lanes.retain(|_| self.world.rng.u8(..4) > 0);
            entries::push(&mut batch, self.world.next_id, &lanes);
            offers.extend(lanes.iter().map(|&lane| (lane, self.world.next_id)));
            self.world.next_id += 1;
        }
        let is_tight = self.journal.size() + batch.len() as u64 + 400 > self.world.max_size;
        let appended = self.attempt(|this| this.journal.append(&batch)).is_some();
        assert!(is_tight || !self.journal.has_losses(), "the quota took entries too soon");
        self.note_losses();
        for (lane, id) in offers {
            let model = self.world.model(lane);
            if appended {
                model.append(id);
            } else {
                model.fail_to_append(id);
                model.refuse(1);
                self.journal.refuse(lane, 1);
            }
        }
        if appended {
            self.check_size();
        }
        appended
    }

    fn read(&mut self, lane: LaneId) {
        let (most, mut entries) = (self.world.rng.usize(1..8), Vec::new());
        let taken = self.attempt(|this| {
            this.journal.read(lane, |ticket, entry| {
                entries.push((ticket, id_of(entry)));
                entries.len() < most
            })
        });
        self.note_losses();
        let (Some(taken), model) = (taken, self.world.model(lane)) else { return };
        let own = model.held.own.iter().map_while(|&id| id);
        let head: Vec<_> = match model.held.replay.is_empty() {
            true => own.take(most).collect(),
            false => model.held.replay.iter().copied().take(most).collect(),
        };
        assert_eq!(entries.iter().map(|entry| entry.1).collect::<Vec<_>>(), head, "not the head");
        assert_eq!(taken.map_or(0, |taken| taken.count), head.len() as u64);
        match taken {
            Some(taken) => {
                self.in_flight.insert(lane, InFlight { taken, entries, replays: model.replays });
            }
            None => assert_eq!(model.ledger().queued, 0, "nothing is read, but some is queued"),
        }
    }

    /// Only what was handed out, and is still queued, may count as delivered.
    fn settle(&mut self, lane: LaneId) {
        let Some(InFlight { taken, entries, replays }) = self.in_flight.remove(&lane) else {
            return;
        };
        self.journal.settle(taken);
        let model = self.world.model(lane);
        let mut counted = self.journal.lane(lane).ledger().delivered - model.held.ledger.delivered;
        let is_intact = model.front(taken.first) == Some(entries[0].1) && replays == model.replays;
        assert!(counted > 0 || !is_intact || model.requeued.contains(&entries[0].1), "unsettled");
        for &(ticket, id) in entries.iter().skip(entries.len() - counted as usize) {
            assert_eq!(model.front(ticket), Some(id), "counted, but not handed out");
            model.deliver(ticket);
            counted -= 1;
        }
        assert_eq!(counted, 0);
    }

    fn quarantine(&mut self, lane: LaneId) {
        let Some(InFlight { taken, entries, .. }) = self.in_flight.remove(&lane) else { return };
        let (ticket, id) = entries[0];
        self.attempt(|this| this.journal.quarantine(taken, &entries::reason(id)));
        self.note_losses();
        let model = self.world.model(lane);
        if self.journal.lane(lane).ledger().quarantined > model.ledger().quarantined {
            assert_eq!(model.pop(ticket), Some(id), "another entry was quarantined");
            model.held.quarantine.push(id);
            model.owe(id);
            self.check_size();
        }
    }

    fn requeue(&mut self, lane: LaneId) {
        let dropped = |this: &Self| this.journal.lanes().map(|lane| lane.ledger().dropped).sum::<u64>();
        let before = dropped(self);
        let copied = self.attempt(|this| this.journal.requeue(lane));
        assert_eq!(dropped(self), before, "a requeue cost entries");
        let model = self.world.model(lane);
        let offered = self.journal.lane(lane).ledger().offered - model.ledger().offered;
        model.copy_quarantine(copied.unwrap_or(offered) as usize);
        if let Some(copied) = copied {
            assert_eq!(std::mem::take(&mut model.held.quarantine).len() as u64, copied);
            model.held.ledger.offered -= copied;
        }
        self.note_losses();
        if copied.is_some() {
            self.synced();
        }
    }

    fn discard(&mut self, lane: LaneId) {
        let discarded = self.attempt(|this| this.journal.discard(lane));
        let model = self.world.model(lane);
        model.may_discard();
        if let Some(discarded) = discarded {
            assert_eq!(std::mem::take(&mut model.held.quarantine).len() as u64, discarded);
            model.held.ledger.dropped += discarded;
        }
    }

    fn replay(&mut self, lane: LaneId) {
        let (rng, disk) = (&mut self.world.rng, self.world.disk.clone());
        let since = self.world.next_id - rng.i64(0..40);
        let source = rng.bool().then(|| entries::source(rng.i64(0..3)));
        let mut plan = self.journal.plan_replay(lane, since, source.map(|name| vec![name.into()]));
        let mut progress = Bookmark::default();
        if self.attempt(|this| this.journal.count_replay(lane, &mut plan, &mut progress)).is_none() {
            return;
        }
        let queued: BTreeSet<_> = self.world.model(lane).held.own.iter().flatten().copied().collect();
        let until = self.world.next_id;
        // The agent goes on writing while it counts.
        if self.world.rng.u8(..3) == 0 {
            self.append();
        }
        let mut wanted = disk.quietly(|| audit::stored(&self.journal));
        wanted.retain(|&id| (since..until).contains(&id));
        wanted.retain(|&id| source.is_none_or(|source| source == entries::source(id)));
        let Some(count) = self.attempt(|this| this.journal.start_replay(lane, plan)) else {
            return wanted.into_iter().for_each(|id| self.world.model(lane).tolerate(id));
        };

        let mut ids = Vec::new();
        if count > 0 {
            let read = disk.quietly(|| {
                self.journal.read(lane, |ticket, entry| {
                    ids.extend(matches!(ticket, Ticket::Replayed(_)).then(|| id_of(entry)));
                    true
                })
            });
            assert_eq!(read.unwrap().map(|taken| taken.count), Some(count), "miscounted");
        }
        let model = self.world.model(lane);
        assert!(model.held.replay.is_empty() && model.held.replay_gap == 0, "two replays at once");
        // An entry whose copy is queued may or may not be queued itself.
        wanted.retain(|id| !queued.contains(id) || (model.requeued.contains(id) && ids.contains(id)));
        assert_eq!(ids, wanted, "the wrong entries are replayed");
        model.start_replay(ids);
        self.synced();
    }

    fn synced(&mut self) {
        self.world.models.values_mut().for_each(Model::synced);
        self.world.disk.machine().dropped_pages = false;
    }

    fn sync(&mut self) {
        if self.attempt(|this| this.journal.sync()).is_some() {
            self.synced();
        }
    }

    fn make_job(&mut self) {
        match self.attempt(|this| this.journal.sync_job()) {
            Some(Some(job)) => self.jobs.push((job, self.world.next_id - 1)),
            Some(None) => self.synced(),
            None => {}
        }
    }

    /// Jobs run late, out of order, or never.
    fn run_job(&mut self) {
        if self.jobs.is_empty() {
            return;
        }
        let (job, last): (_, Id) = self.jobs.remove(self.world.rng.usize(..self.jobs.len()));
        if job.run().is_ok() {
            self.world.models.values_mut().for_each(|model| model.synced_up_to(last));
        }
    }

    pub fn checkpoint(&mut self) -> bool {
        let done = self.attempt(|this| this.journal.checkpoint()).is_some();
        if done {
            self.synced();
            self.adopt_names();
            self.world.models.values_mut().for_each(Model::checkpointed);
            self.world.disk.machine().refused_cursors = false;
        }
        done
    }

    fn reconfigure(&mut self) {
        let (rng, readers) = (&mut self.world.rng, &mut self.world.readers);
        let (at, name) = (rng.usize(..readers.len()), rng.char('a'..='d').to_string());
        let (alias, is_free) = (rng.u64(..).to_string(), readers.iter().all(|old| old.0 != name));
        match rng.u8(..4) {
            0 if is_free => readers[at].0 = name,
            1 if is_free => readers.push((name, alias)),
            2 if readers.len() > 1 => _ = readers.remove(at),
            _ => readers[at].1 = alias,
        }
        self.assign();
    }

    pub fn assign(&mut self) -> bool {
        let readers = self.world.readers.clone();
        let readers: Vec<_> = readers.iter().map(|(name, alias)| (&**name, &**alias)).collect();
        let before: Vec<_> = self.journal.lanes().map(|lane| (lane.id, lane.name.clone())).collect();
        let Some(ids) = self.attempt(|this| this.journal.assign(&readers)) else {
            self.world.names_in_doubt = true;
            self.world.models.values_mut().for_each(|model| model.least = Ledger::default());
            return false;
        };
        // The id of a lane that is dropped may go to a new one at once.
        let (kept, gone): (Vec<_>, Vec<_>) = before.iter().partition(|(id, _)| {
            let ledger = self.world.models[id].ledger();
            self.journal.lanes().any(|lane| lane.id == *id && lane.ledger() == ledger)
        });
        let is_configured = |name: &str| readers.iter().any(|reader| reader.0 == name);
        for (&id, (name, alias)) in ids.iter().zip(&readers) {
            let by_name = before.iter().find(|lane| lane.1.as_deref() == Some(name));
            let has_alias = before.iter().any(|lane| {
                let model = &self.world.models[&lane.0];
                model.alias == *alias && !is_configured(&model.name) && !self.world.names_in_doubt
            });
            let is_old = kept.iter().any(|lane| lane.0 == id);
            // After a rename that failed, the old name may be another reader's by now.
            let has_passed_on = |lane| self.world.names_in_doubt && ids.contains(lane) && *lane != id;
            let is_kept = by_name.is_none_or(|lane| (lane.0 == id && is_old) || has_passed_on(&lane.0));
            assert!(is_kept, "{name} has lost its lane");
            assert!(is_old || !has_alias, "{name} has lost its lane with its old name");
        }
        for (id, _) in gone {
            let model = self.world.models.remove(id).expect("it was compared");
            assert_eq!(model.held.ids().count(), 0, "a lane went with its entries");
            self.world.lanes.retain(|other| other != id);
            self.in_flight.remove(id);
        }
        for (&id, (_, alias)) in ids.iter().zip(&readers) {
            self.world.model(id).alias = alias.to_string();
        }
        for lane in self.journal.lanes() {
            self.world.model(lane.id).name = lane.name.clone().unwrap_or_default();
        }
        self.in_flight.retain(|lane, _| ids.contains(lane));
        self.assigned = ids;
        true
    }

    /// The lanes and their names are now durable as they are.
    fn adopt_names(&mut self) {
        self.world.names_in_doubt = false;
        self.world.lanes.retain(|&id| self.journal.lanes().any(|lane| lane.id == id));
        self.world.models.retain(|id, _| self.world.lanes.contains(id));
    }
}
