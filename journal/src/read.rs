//! Reading a lane, and moving its cursor.

use std::{io, ops::Range};

use serde::{Deserialize, Serialize};

use crate::{
    Entry, Journal, Lane, LaneId, Loss,
    batch::Entries,
    frame::{Frames, Kind},
    segment::Segment,
    source::Source,
};

/// How many of a lane's last entries [`Journal::newest`] shows.
const NEWEST: u64 = 256;

/// An entry's place in a lane's queue. A replay comes before the lane's own entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ticket {
    Replayed(u64),
    Own(u64),
}

/// Where to go on reading: at an entry's number, which lies at or after a frame.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Bookmark {
    pub(crate) number: u64,
    segment: u64,
    offset: u64,
}

impl Bookmark {
    /// Finding the entry costs reading through its segment.
    pub fn at(number: u64) -> Self {
        Self { number, ..Self::default() }
    }

    pub fn number(&self) -> u64 {
        self.number
    }

    pub fn has_reached(&self, end: u64) -> bool {
        self.number >= end
    }

    /// The same frame is a good start for any later number.
    pub(crate) fn moved_to(self, number: u64) -> Self {
        if number >= self.number { Self { number, ..self } } else { Self::at(number) }
    }
}

/// Entries that were read from the head of a lane, and are not yet settled.
#[derive(Clone, Copy, Debug)]
pub struct Taken {
    pub(crate) lane: LaneId,
    pub first: Ticket,
    pub count: u64,
    pub(crate) after: Bookmark,
    /// The lane's count of replayed entries, which tells one replay from the next.
    pub(crate) replayed: u64,
}

impl Lane {
    /// Moves the cursor, and says past how many. The quota may have counted some in the meantime.
    pub(crate) fn pass(&mut self, taken: Taken) -> u64 {
        match taken.first {
            Ticket::Own(_) => {
                let passed = taken.after.number.saturating_sub(self.cursor);
                self.cursor += passed;
                self.bookmark = taken.after;
                passed
            }
            Ticket::Replayed(first) => {
                let replay = self.replay.as_mut().filter(|_| self.replayed == taken.replayed);
                replay.map_or(0, |replay| replay.pass(first, taken))
            }
        }
    }
}

impl Journal {
    /// Shows `take` the entries at the head of a lane, until it returns false. The entry that it
    /// then holds is the last one taken. `None` if nothing is queued.
    pub fn read(&mut self, id: LaneId, mut take: impl FnMut(Ticket, &Entry) -> bool) -> io::Result<Option<Taken>> {
        if let Some(taken) = self.read_replay(id, &mut take)? {
            return Ok(Some(taken));
        }
        let lane = self.lane(id);
        let (cursor, end, mut after) = (lane.cursor, lane.end, lane.bookmark.moved_to(lane.cursor));
        let mut run: Option<Range<u64>> = None;
        self.walk(id, &mut after, end, |number, entry, _| {
            let run = run.get_or_insert(number..number);
            // What is taken has no gap. The next read starts at this one, and counts it.
            if number != run.end {
                return false;
            }
            run.end += 1;
            take(Ticket::Own(number), entry)
        })?;

        let missing = run.as_ref().map_or(end, |run| run.start) - cursor;
        if missing > 0 {
            let lane = self.state.lane_mut(id);
            lane.cursor += missing;
            lane.dropped += missing;
            self.losses.push(Loss::Damage { lane: id, entries: missing });
        }
        Ok(run.map(|run| {
            // No entry of the lane lies between the two numbers, so the frame holds for both.
            let after = Bookmark { number: run.end, ..after };
            let (first, count) = (Ticket::Own(run.start), run.end - run.start);
            Taken { lane: id, first, count, after, replayed: self.lane(id).replayed }
        }))
    }

    /// Moves the cursor past entries that have been delivered.
    pub fn settle(&mut self, taken: Taken) {
        self.settle_except(taken, 0);
    }

    /// The same, where some were not meant for the reader. Those no longer count as offered.
    pub fn settle_except(&mut self, taken: Taken, skipped: u64) {
        let lane = self.state.lane_mut(taken.lane);
        let passed = lane.pass(taken);
        lane.skipped += skipped.min(passed);
        lane.delivered += passed.saturating_sub(skipped);
        self.state.save();
    }

    /// Settles the entries at the head of what was `taken` whose tickets are `delivered`, and takes
    /// the next. Does nothing if a replay has begun since.
    pub fn settle_while(&mut self, taken: Taken, delivered: impl Fn(Ticket) -> bool) -> io::Result<Option<Taken>> {
        if self.lane(taken.lane).replayed != taken.replayed {
            return Ok(None);
        }
        loop {
            let mut count = 0;
            let head = self.read(taken.lane, |ticket, _| {
                count += u64::from(delivered(ticket));
                delivered(ticket)
            })?;
            if count == 0 {
                return Ok(head);
            }
            // That read took one too many.
            let good = self.read(taken.lane, |_, _| {
                count -= 1;
                count > 0
            })?;
            good.into_iter().for_each(|good| self.settle(good));
        }
    }

    /// Shows a lane's own queued entries from `from` on, until `show` returns false. Moves `from`
    /// on, and no cursor.
    pub fn peek(
        &self,
        id: LaneId,
        from: &mut Bookmark,
        mut show: impl FnMut(Ticket, &Entry) -> bool,
    ) -> io::Result<()> {
        let lane = self.lane(id);
        if from.number <= lane.cursor {
            *from = lane.bookmark.moved_to(lane.cursor);
        }
        self.walk(id, from, lane.end, |number, entry, _| show(Ticket::Own(number), entry)).map(drop)
    }

    /// Shows the last entries in a lane's queue, oldest first.
    pub fn newest(&self, id: LaneId, mut show: impl FnMut(Ticket, &Entry)) -> io::Result<()> {
        let lane = self.lane(id);
        if let Some(replay) = &lane.replay {
            let mut from = replay.next.moved_to(replay.next.number.max(replay.end.saturating_sub(NEWEST)));
            self.walk_replay(id, replay, &mut from, replay.end, |number, entry| {
                show(Ticket::Replayed(number), entry);
                true
            })?;
        }
        let mut from = lane.bookmark.moved_to(lane.cursor.max(lane.end.saturating_sub(NEWEST)));
        self.walk(id, &mut from, lane.end, |number, entry, _| {
            show(Ticket::Own(number), entry);
            true
        })?;
        Ok(())
    }

    /// The numbers in [`LaneId::ALL`] from the oldest entry stored to the newest.
    pub fn stored(&self) -> Range<u64> {
        let end = self.lane(LaneId::ALL).end;
        self.segments.iter().find_map(|segment| segment.summary.numbers(LaneId::ALL)).map_or(end, |first| first.start)
            ..end
    }

    /// Shows every stored entry from `from` and before `end`, until `show` returns false. Moves
    /// `from` on, and gives the number of damaged bytes passed.
    pub fn browse(&self, from: &mut Bookmark, end: u64, mut show: impl FnMut(&Entry) -> bool) -> io::Result<u64> {
        self.walk(LaneId::ALL, from, end, |_, entry, _| show(entry))
    }

    /// The one loop over the log: [`browse`](Self::browse), for any lane.
    pub(crate) fn walk(
        &self,
        id: LaneId,
        from: &mut Bookmark,
        end: u64,
        mut visit: impl FnMut(u64, &Entry, &Entries) -> bool,
    ) -> io::Result<u64> {
        let mut damaged = 0;
        for segment in self.segments.range(self.segments.partition_point(|segment| segment.number < from.segment)..) {
            let wanted = |numbers: &Range<u64>| numbers.end.min(end) > numbers.start.max(from.number);
            if !segment.summary.numbers(id).is_some_and(wanted) {
                continue;
            }
            let Some(source) = self.segment_source(segment)? else { continue };
            let start = if segment.number == from.segment { from.offset } else { 0 };
            let mut frames = Frames::new(&source, start..segment.len);
            while let Some(frame) = frames.next()? {
                let Some(mut entries) = Entries::new(frame.payload).filter(|_| frame.is(Kind::Entries)) else {
                    continue;
                };
                while let Some(entry) = entries.next() {
                    let Some(number) = entries.number_in(id).filter(|number| (from.number..end).contains(number))
                    else {
                        continue;
                    };
                    *from = Bookmark { number: number + 1, segment: segment.number, offset: frame.place.start };
                    if !visit(number, &entry, &entries) || number + 1 == end {
                        return Ok(damaged + frames.skipped);
                    }
                }
            }
            damaged += frames.skipped;
        }
        from.number = from.number.max(end);
        Ok(damaged)
    }

    fn segment_source(&self, segment: &Segment) -> io::Result<Option<Source<'_>>> {
        match self.tail.as_ref().filter(|_| segment.number + 1 == self.next_segment) {
            Some(tail) => Ok(Some(tail.source(&self.state))),
            None => self.source(&Segment::name(segment.number), segment.number),
        }
    }

    /// `None` if someone has deleted the file, which is damage like any other.
    pub(crate) fn source(&self, name: &str, number: u64) -> io::Result<Option<Source<'_>>> {
        match self.disk.open(name) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            file => Ok(Some(self.state.source(file?, number))),
        }
    }
}
