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
//! - A segment is durable before it is sealed, so only the tail can have unsynced entries.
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
mod recovery;
mod replay;
mod segment;
mod source;
mod state;
mod tail;

use std::{collections::VecDeque, io};

pub use batch::{Batch, Entry, MAX_PAYLOAD};
pub use disk::{Disk, File, Folder};
pub use lane::{Lane, LaneId, Ledger};
pub use quota::Holder;
pub use read::{Bookmark, Taken, Ticket};
pub use replay::Replay;
use segment::Segment;
use state::{State, Synced};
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
    /// How many segments were removed since opening.
    removals: u64,
    /// A removed segment whose file may still be there.
    to_unlink: Option<u64>,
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
    /// Writes the batch as one frame. If that fails, nothing of it is offered: see [`Self::refuse`].
    pub fn append(&mut self, batch: &Batch) -> io::Result<()> {
        let firsts: Vec<_> = batch.lanes().map(|(id, _)| self.state.lane(id).end).collect();
        let mut payload = Vec::new();
        batch.write(&firsts, &mut payload);
        let summary = self.due_summary()?;
        self.make_room(&payload, summary.as_ref().map_or(0, |summary| frame::HEAD + summary.len()))?;
        self.despite_full_disk(|journal| {
            journal.state.end_doubt()?;
            summary.as_ref().map_or(Ok(()), |summary| journal.seal(summary))?;
            journal.write_frame(&payload)
        })?;
        let segment = self.segments.back_mut().expect("a frame was just written");
        segment.summary.add(batch, &firsts);
        for (id, entries) in batch.lanes() {
            self.state.lane_mut(id).end += entries;
        }
        Ok(())
    }

    fn write_frame(&mut self, payload: &[u8]) -> io::Result<()> {
        let tail = match &mut self.tail {
            Some(tail) => tail,
            None => {
                let file = self.disk.create(&Segment::name(self.next_segment))?;
                self.sync_folder()?;
                self.segments.push_back(Segment::empty(self.next_segment));
                self.next_segment += 1;
                self.tail.insert(Tail::new(file, self.next_segment - 1))
            }
        };
        let end = tail.append(frame::Kind::Entries, payload)?;
        self.segments.back_mut().expect("the tail writes the last segment").len = end;
        Ok(())
    }

    fn tail_segment(&self) -> Option<&Segment> {
        self.segments.back().filter(|_| self.tail.is_some())
    }

    /// The summary of the tail's segment, if that is full.
    fn due_summary(&self) -> io::Result<Option<Vec<u8>>> {
        let full = self.tail_segment().filter(|last| last.len >= self.segment_size());
        full.map(|full| full.summary.encode()).transpose()
    }

    /// Ends the tail's segment with its summary, so that opening need not read it through.
    fn seal(&mut self, summary: &[u8]) -> io::Result<()> {
        let tail = self.tail.as_mut().filter(|tail| !tail.is_empty());
        let (Some(tail), Some(segment)) = (tail, self.segments.back_mut()) else { return Ok(()) };
        tail.replace_if_deleted(&*self.disk)?;
        tail.sync()?;
        // A summary only saves time, so it needs no sync, and a full disk may do without.
        if let Ok(end) = tail.append(frame::Kind::Summary, summary) {
            segment.len = end;
        }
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
        self.replace_deleted()?;
        self.tail.as_mut().map_or(Ok(()), Tail::sync)?;
        self.save();
        Ok(())
    }

    /// The same as a job for another thread, if there is anything to do.
    pub fn sync_job(&mut self) -> io::Result<Option<SyncJob>> {
        let job = self.replace_deleted().and_then(|()| self.tail.as_mut().map_or(Ok(None), Tail::sync_job));
        self.save();
        job
    }

    /// A sync of a file that someone has deleted would succeed, and keep nothing.
    fn replace_deleted(&mut self) -> io::Result<()> {
        self.state.replace_if_deleted(&*self.disk)?;
        self.tail.as_mut().map_or(Ok(()), |tail| tail.replace_if_deleted(&*self.disk))
    }

    fn save(&mut self) {
        if let Some(tail) = &self.tail {
            self.state.set_synced(Synced { segment: self.next_segment - 1, len: tail.synced_len() });
        }
        self.state.save();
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
