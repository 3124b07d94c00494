//! An append-only, checksummed segment log whose readers each have a cursor and a ledger.
//!
//! A reader is a *lane*. Each entry is offered to some lanes when it is appended, and gets the next
//! number in each. A frame states those numbers, so a cursor is one number, what is queued is a
//! subtraction, and whatever goes missing shows as a gap of known size.
//!
//! Invariants:
//! - What [`Journal::append`] has taken survives the process; what [`Journal::sync`] has covered
//!   survives the machine.
//! - Cursors are durable before a segment is removed. At other times a power cut can set one back,
//!   which repeats entries and loses none.
//! - For each lane, `offered = delivered + queued + quarantined + dropped`.
//!
//! `docs/outbox.md` has the byte layout.

mod batch;
mod disk;
mod frame;
mod lane;
mod quarantine;
mod quota;
mod read;
mod replay;
mod segment;
mod state;
mod tail;

use std::{collections::VecDeque, io};

pub use batch::{Batch, Entry, MAX_PAYLOAD};
pub use disk::{Disk, File, Folder};
pub use lane::{Lane, LaneId, Ledger};
pub use quota::{Backlog, Holder};
pub use read::{Bookmark, Taken, Ticket};
pub use replay::Replay;
use segment::Segment;
use state::State;
pub use tail::SyncJob;
use tail::Tail;

/// The version of the files, which is part of their names: there damage cannot reach it.
pub const FORMAT: &str = "v1";

pub struct Journal {
    disk: Box<dyn Disk>,
    max_size: u64,
    state: State,
    /// Oldest first.
    segments: VecDeque<Segment>,
    /// Writes the last segment, unless that is sealed.
    tail: Option<Tail>,
    next_segment: u64,
    losses: Vec<Loss>,
}

/// Something that is gone before it was delivered.
#[derive(Clone, Debug, PartialEq)]
pub enum Loss {
    /// The quota took the oldest segment, whose entries lay between these times.
    Quota { lane: LaneId, entries: u64, from: i64, until: i64 },
    /// Entries are missing where the disk was damaged, or where a power cut came before a sync.
    Damage { lane: LaneId, entries: u64 },
    /// The log ended in bytes that are no frame, as after a write that was cut short.
    TornEnd { bytes: u64 },
    /// The cursors were unreadable, so everything stored is queued again.
    Cursors,
}

impl Journal {
    /// Opens or creates a journal, and recovers from however it was last left.
    pub fn open(disk: impl Disk + 'static, max_size: u64) -> io::Result<Self> {
        let names = disk.list()?;
        if let Some(name) = names.iter().find(|name| is_of_another_version(name)) {
            let message = format!("{name} was written by a newer version; upgrade to read it");
            return Err(io::Error::new(io::ErrorKind::Unsupported, message));
        }
        let mut numbers: Vec<_> =
            names.iter().filter_map(|name| Segment::number_in(name)).collect();
        numbers.sort_unstable();

        let (state, intact) = State::open(&disk)?;
        let mut journal = Self {
            disk: Box::new(disk),
            max_size,
            state,
            segments: VecDeque::new(),
            tail: None,
            next_segment: numbers.last().map_or(1, |last| last + 1),
            losses: Vec::new(),
        };
        for &number in &numbers {
            journal.recover(number, !intact)?;
        }
        if !intact && !numbers.is_empty() {
            journal.losses.push(Loss::Cursors);
        }
        // The last writer may have died before it synced the folder.
        journal.disk.sync()?;
        Ok(journal)
    }

    fn recover(&mut self, number: u64, adopt_lanes: bool) -> io::Result<()> {
        let file = self.disk.open(&Segment::name(number))?;
        let (mut segment, open_end) = Segment::inspect(number, &*file)?;
        if let Some(end) = open_end.filter(|_| number + 1 == self.next_segment) {
            if end < segment.len {
                file.set_len(end)?;
                self.losses.push(Loss::TornEnd { bytes: segment.len - end });
                segment.len = end;
            }
            file.sync()?;
            self.tail = Some(Tail::new(file, number, end));
        }
        for (id, numbers) in &segment.summary.lanes {
            if adopt_lanes && self.state.find(*id).is_none() {
                self.state.lanes.push(Lane::nameless(*id, numbers.start));
            }
            if let Some(lane) = self.state.find_mut(*id) {
                lane.end = lane.end.max(numbers.end);
            }
        }
        self.segments.push_back(segment);
        Ok(())
    }

    /// Writes the batch as one frame. If that fails, nothing of it is offered: see [`Self::refuse`].
    pub fn append(&mut self, batch: &Batch) -> io::Result<()> {
        let firsts: Vec<_> = batch.lanes().map(|(id, _)| self.state.lane(id).end).collect();
        let mut payload = Vec::new();
        batch.write(&firsts, &mut payload);
        self.make_room(payload.len() as u64)?;
        while let Err(error) = self.write_frame(&payload) {
            if !(quota::is_disk_full(&error) && self.remove_delivered()?) {
                return Err(error);
            }
        }
        let segment = self.segments.back_mut().expect("a frame was just written");
        segment.summary.add(batch, &firsts);
        for (id, entries) in batch.lanes() {
            self.state.lane_mut(id).end += entries;
        }
        Ok(())
    }

    fn write_frame(&mut self, payload: &[u8]) -> io::Result<()> {
        if self.segments.back().is_some_and(|last| last.len >= self.segment_size()) {
            self.seal()?;
        }
        let tail = match &mut self.tail {
            Some(tail) => tail,
            None => {
                let file = self.disk.create(&Segment::name(self.next_segment))?;
                self.disk.sync()?;
                self.segments.push_back(Segment::empty(self.next_segment));
                self.next_segment += 1;
                self.tail.insert(Tail::new(file, self.next_segment - 1, 0))
            }
        };
        let end = tail.append(frame::Kind::Entries, payload)?;
        self.segments.back_mut().expect("the tail writes the last segment").len = end;
        Ok(())
    }

    /// Ends the last segment with its summary, so that opening need not read it through.
    fn seal(&mut self) -> io::Result<()> {
        let (Some(tail), Some(segment)) = (&mut self.tail, self.segments.back_mut()) else {
            return Ok(());
        };
        // A summary only saves time, so a full disk may do without.
        if let Ok(end) = tail.append(frame::Kind::Summary, &serde_json::to_vec(&segment.summary)?) {
            segment.len = end;
        }
        tail.sync()?;
        self.tail = None;
        Ok(())
    }

    /// Counts entries that were meant for a lane and could not be appended, as offered and dropped.
    pub fn refuse(&mut self, lane: LaneId, entries: u64) {
        let lane = self.state.lane_mut(lane);
        lane.refused += entries;
        lane.dropped += entries;
    }

    /// Makes every entry durable.
    pub fn sync(&mut self) -> io::Result<()> {
        self.tail.as_mut().map_or(Ok(()), Tail::sync)?;
        self.state.save();
        Ok(())
    }

    /// The same as a job for another thread, if there is anything to do.
    pub fn sync_job(&mut self) -> io::Result<Option<SyncJob>> {
        self.state.save();
        self.tail.as_mut().map_or(Ok(None), Tail::sync_job)
    }

    /// Makes every entry, cursor and count durable.
    pub fn checkpoint(&mut self) -> io::Result<()> {
        let entries = self.sync();
        self.state.commit().and(entries)
    }

    pub fn has_losses(&self) -> bool {
        !self.losses.is_empty()
    }

    /// What was lost since the last call.
    pub fn take_losses(&mut self) -> Vec<Loss> {
        std::mem::take(&mut self.losses)
    }

    /// The time of the newest entry in the last segment that has any.
    pub fn latest_time(&self) -> Option<i64> {
        self.segments.iter().rev().find_map(|segment| segment.summary.times).map(|(_, until)| until)
    }
}

fn is_of_another_version(name: &str) -> bool {
    let version = name.rsplit('.').next().filter(|&version| version != FORMAT);
    version
        .and_then(|version| version.strip_prefix('v'))
        .is_some_and(|number| number.parse::<u32>().is_ok())
}
