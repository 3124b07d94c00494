//! Offers stored entries to a lane again, without copying them.

use std::io;

use serde::{Deserialize, Serialize};

use crate::{Bookmark, Entry, Journal, LaneId, Loss, Taken, Ticket};

/// How many entries one call of [`Journal::count_replay`] looks at.
const COUNT_STEP: u64 = 1 << 16;

/// A second cursor of a lane, which runs over [`LaneId::ALL`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Replay {
    since: i64,
    sources: Option<Vec<String>>,
    /// The lane's own entries from this number on were queued already.
    queued_from: u64,
    pub(crate) next: Bookmark,
    pub(crate) end: u64,
    /// How many entries are still to come.
    pub(crate) left: u64,
    /// The journal's count when this was planned.
    #[serde(skip)]
    removals: u64,
}

impl Replay {
    pub(crate) fn pass(&mut self, first: u64, taken: Taken) -> u64 {
        // If the quota has moved the cursor meanwhile, what remains of these is read once more.
        if first < self.next.number {
            return 0;
        }
        self.next = taken.after;
        let passed = taken.count.min(self.left);
        self.left -= passed;
        passed
    }
}

impl Journal {
    /// Plans to offer what is stored from `since` on, if it is from one of `sources`.
    /// Go on with [`count_replay`](Self::count_replay).
    pub fn plan_replay(&self, id: LaneId, since: i64, sources: Option<Vec<String>>) -> Replay {
        let stored = self.stored();
        let mut recent =
            self.segments.iter().filter(|segment| segment.summary.times.is_some_and(|times| times.1 >= since));
        let start =
            recent.find_map(|segment| segment.summary.numbers(LaneId::ALL)).map_or(stored.end, |first| first.start);
        let next = Bookmark::default().moved_to(start);
        let (queued_from, removals) = (self.lane(id).cursor, self.removals);
        Replay { since, sources, queued_from, next, end: stored.end, left: 0, removals }
    }

    /// Counts the next part of a plan, from a default `progress` on. True once all is counted.
    pub fn count_replay(&self, id: LaneId, plan: &mut Replay, progress: &mut Bookmark) -> io::Result<bool> {
        *progress = progress.moved_to(progress.number.max(plan.next.number));
        plan.left += self.count(id, plan, progress, plan.end.min(progress.number + COUNT_STEP))?;
        Ok(progress.has_reached(plan.end))
    }

    /// Queues a counted plan, and says how many entries it offers.
    pub fn start_replay(&mut self, id: LaneId, mut plan: Replay) -> io::Result<u64> {
        if self.lane(id).replay.as_ref().is_some_and(|replay| replay.left > 0) {
            return Err(io::Error::new(io::ErrorKind::ResourceBusy, "an earlier resend is still under way"));
        }
        if plan.removals != self.removals {
            plan.left = self.count(id, &plan, &mut plan.next.clone(), plan.end)?;
        }
        // A power cut must neither take entries that the plan has counted, nor bring others back.
        self.sync()?;
        self.sync_folder()?;
        self.state.commit_change(|state| {
            let (lane, entries) = (state.lane_mut(id), plan.left);
            lane.replayed += entries;
            lane.replay = Some(plan);
            entries
        })
    }

    pub(crate) fn read_replay(
        &mut self,
        id: LaneId,
        take: &mut impl FnMut(Ticket, &Entry) -> bool,
    ) -> io::Result<Option<Taken>> {
        let Some(replay) = &self.lane(id).replay else { return Ok(None) };
        let (mut after, mut first, mut count, left) = (replay.next, None, 0, replay.left);
        if left > 0 {
            self.walk_replay(id, replay, &mut after, replay.end, |number, entry| {
                first.get_or_insert(Ticket::Replayed(number));
                count += 1;
                take(Ticket::Replayed(number), entry) && count < left
            })?;
        }
        if first.is_none() {
            let lane = self.state.lane_mut(id);
            lane.replay = None;
            lane.dropped += left;
            self.losses.extend((left > 0).then_some(Loss::Damage { lane: id, entries: left }));
        }
        let replayed = self.lane(id).replayed;
        Ok(first.map(|first| Taken { lane: id, first, count, after, replayed }))
    }

    /// Moves a lane's replay to `end`, and says how many entries that costs it.
    pub(crate) fn skip_replay(&mut self, id: LaneId, end: u64) -> io::Result<u64> {
        let Some(mut replay) = self.lane(id).replay.clone() else { return Ok(0) };
        let skipped = self.count(id, &replay, &mut replay.next.clone(), end.min(replay.end))?;
        let skipped = skipped.min(replay.left);
        replay.next = replay.next.moved_to(replay.next.number.max(end));
        replay.left -= skipped;
        self.state.lane_mut(id).replay = Some(replay);
        Ok(skipped)
    }

    fn count(&self, id: LaneId, replay: &Replay, from: &mut Bookmark, end: u64) -> io::Result<u64> {
        let mut count = 0;
        self.walk_replay(id, replay, from, end, |_, _| {
            count += 1;
            true
        })?;
        Ok(count)
    }

    pub(crate) fn walk_replay(
        &self,
        id: LaneId,
        replay: &Replay,
        from: &mut Bookmark,
        end: u64,
        mut visit: impl FnMut(u64, &Entry) -> bool,
    ) -> io::Result<u64> {
        self.walk(LaneId::ALL, from, end, |number, entry, entries| {
            let wanted = entry.time >= replay.since
                && replay.sources.as_ref().is_none_or(|sources| sources.iter().any(|source| source == entry.source))
                && entries.number_in(id).is_none_or(|own| own < replay.queued_from);
            !wanted || visit(number, entry)
        })
    }
}
