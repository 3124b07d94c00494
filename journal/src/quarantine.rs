//! Copies of entries that a lane's reader has refused, in a file for each lane.
//!
//! The lane's state says how much of the file counts. So an entry moves from the queue to the
//! quarantine in the same commit that moves the cursor.

use std::io;

use crate::{
    Batch, Entry, FORMAT, Journal, Lane, LaneId, Loss, Taken,
    batch::{Entries, put_bytes, take_bytes},
    frame::{self, Frames, Kind},
    segment::Segment,
};

/// How many bytes of copies go back into one frame.
const REQUEUE_BYTES: usize = 1 << 10;

fn name(id: LaneId) -> String {
    format!("quarantine-{:08x}.{FORMAT}", id.0)
}

fn lane_in(file: &str) -> Option<LaneId> {
    let id = LaneId(u32::from_str_radix(file.split(['-', '.']).nth(1)?, 16).ok()?);
    (file == name(id) && id != LaneId::ALL).then_some(id)
}

impl Journal {
    /// Removes files that no longer count, or counts them anew if the cursors are not `intact`.
    pub(crate) fn recover_quarantines(&mut self, names: &[String], intact: bool) -> io::Result<()> {
        for id in names.iter().filter_map(|name| lane_in(name)) {
            if !intact {
                self.adopt_quarantine(id)?;
            } else if self.state.find(id).is_none_or(|lane| lane.quarantine_len == 0) {
                _ = self.state.end_doubt().and_then(|()| self.disk.remove(&name(id)));
            }
        }
        Ok(())
    }

    fn adopt_quarantine(&mut self, id: LaneId) -> io::Result<()> {
        let file = self.disk.open(&name(id))?;
        let (len, source) = (file.size()?, self.state.source(file, id.0.into()));
        let (mut frames, mut entries, mut end) = (Frames::new(&source, 0..len), 0, 0);
        while let Some(frame) = frames.next()? {
            (entries, end) = (entries + 1, frame.place.end);
        }
        if entries > 0 {
            let lane = self.state.find_or_add(Lane::nameless(id, 0));
            (lane.quarantined, lane.refused, lane.quarantine_len) = (entries, entries, end);
        }
        Ok(())
    }

    pub(crate) fn quarantine_size(&self) -> u64 {
        self.lanes().map(|lane| lane.quarantine_len).sum()
    }

    /// Moves the entry at the head of a lane to its quarantine, if that is still the one `taken`.
    pub fn quarantine(&mut self, taken: Taken, reason: &str) -> io::Result<()> {
        let id = taken.lane;
        let mut payload = Vec::new();
        put_bytes(&mut payload, reason.as_bytes());
        let head = self.read(id, |_, entry| {
            let mut copy = Batch::new(entry.preface);
            copy.push([], entry.time, entry.source, entry.payload);
            copy.write(&[], &mut payload);
            false
        })?;
        let Some(head) = head.filter(|head| head.first == taken.first) else { return Ok(()) };
        if self.quarantine_size() + (frame::HEAD + payload.len()) as u64 > self.max_size / 4 {
            return Err(io::Error::new(
                io::ErrorKind::FileTooLarge,
                "the quarantine has filled a quarter of the outbox",
            ));
        }

        self.make_room(&payload, 0)?;
        let mut lane = self.lane(id).clone();
        // The room may have been the entry's own.
        if lane.pass(head) == 0 {
            return Ok(());
        }

        let (offset, mut bytes) = (lane.quarantine_len, Vec::new());
        frame::write(&mut bytes, id.0.into(), offset, Kind::Quarantined, &payload);
        lane.quarantined += 1;
        lane.quarantine_len += bytes.len() as u64;
        self.despite_full_disk(|journal| {
            journal.state.end_doubt()?;
            let file = journal.disk.create(&name(id))?;
            file.write_at(&bytes, offset)?;
            file.sync()?;
            journal.sync_folder()?;
            journal.state.commit_change(|state| *state.lane_mut(id) = lane.clone())
        })
    }

    /// Shows what is in quarantine, with the reason, from the byte `from` on and until `show`
    /// returns false. Gives the byte to go on from, or `None` at the end.
    pub fn quarantined(
        &self,
        id: LaneId,
        from: u64,
        mut show: impl FnMut(&Entry, &str) -> bool,
    ) -> io::Result<Option<u64>> {
        let end = self.lane(id).quarantine_len;
        if from >= end {
            return Ok(None);
        }
        let Some(source) = self.source(&name(id), id.0.into())? else { return Ok(None) };
        let mut frames = Frames::new(&source, from..end);
        while let Some(frame) = frames.next()? {
            let mut rest = frame.payload;
            if let Some(reason) = take_bytes(&mut rest)
                && let Some(entry) = Entries::new(rest).and_then(|mut entries| entries.next())
                && !show(&entry, &String::from_utf8_lossy(reason))
            {
                return Ok(Some(frame.place.end));
            }
        }
        Ok(None)
    }

    /// Queues what is in quarantine again, and says how many entries that is. It changes nothing
    /// if the copies would push out undelivered entries.
    pub fn requeue(&mut self, id: LaneId) -> io::Result<u64> {
        if self.lane(id).quarantine_len > 0 && !self.has_room_for(self.requeue_bytes(id)?) {
            let message = "the quarantined records do not fit beside the undelivered ones; \
                           wait for those to be delivered, or raise outbox.max_size";
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, message));
        }
        let (mut from, mut copied) = (Some(0), 0);
        while let Some(batches) = self.next_copies(id, &mut from)? {
            for batch in batches {
                self.append(&batch)?;
                copied += batch.lanes().map(|(_, entries)| entries).sum::<u64>();
            }
        }
        self.sync()?;
        let damaged = self.empty_quarantine(id, copied)?;
        self.losses.extend((damaged > 0).then_some(Loss::Damage { lane: id, entries: damaged }));
        Ok(copied)
    }

    /// The next part of a quarantine as batches for its lane. Moves `from` on.
    fn next_copies(&self, id: LaneId, from: &mut Option<u64>) -> io::Result<Option<Vec<Batch>>> {
        let Some(at) = *from else { return Ok(None) };
        let (mut batches, mut preface, mut bytes) = (Vec::new(), Vec::new(), 0);
        *from = self.quarantined(id, at, |entry, _| {
            if batches.is_empty() || preface != entry.preface {
                preface = entry.preface.into();
                batches.push(Batch::new(entry.preface));
            }
            batches.last_mut().expect("just pushed").push([id], entry.time, entry.source, entry.payload);
            bytes += entry.payload.len();
            bytes < REQUEUE_BYTES
        })?;
        Ok(Some(batches))
    }

    /// What a requeue would add to the log: its frames, and the summaries of the segments they fill.
    fn requeue_bytes(&self, id: LaneId) -> io::Result<u64> {
        let mut last = self.tail_segment().cloned().unwrap_or_else(|| Segment::empty(0));
        let (mut from, mut first, mut bytes) = (Some(0), self.lane(id).end, 0);
        while let Some(batches) = self.next_copies(id, &mut from)? {
            for batch in batches {
                if last.len >= self.segment_size() {
                    bytes += (frame::HEAD + last.summary.encode()?.len()) as u64;
                    last = Segment::empty(0);
                }
                let mut payload = Vec::new();
                batch.write(&[first], &mut payload);
                last.summary.add(&batch, &[first]);
                first += batch.lanes().map(|(_, entries)| entries).sum::<u64>();
                let len = (frame::HEAD + payload.len()) as u64;
                last.len += len;
                bytes += len;
            }
        }
        Ok(bytes)
    }

    /// Counts what is in quarantine as dropped, and says how many entries that is.
    pub fn discard(&mut self, id: LaneId) -> io::Result<u64> {
        self.empty_quarantine(id, 0)
    }

    /// Those that were not `requeued` are dropped: it says how many.
    fn empty_quarantine(&mut self, id: LaneId, requeued: u64) -> io::Result<u64> {
        let dropped = self.state.commit_change(|state| {
            let lane = state.lane_mut(id);
            let requeued = requeued.min(lane.quarantined);
            let dropped = lane.quarantined - requeued;
            lane.requeued += requeued;
            lane.dropped += dropped;
            (lane.quarantined, lane.quarantine_len) = (0, 0);
            dropped
        })?;
        // If the file stays, none of it counts, and the next opening removes it.
        _ = self.disk.remove(&name(id));
        Ok(dropped)
    }
}
