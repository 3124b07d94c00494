//! Keeps the journal within its size: delivered segments go first, and then the oldest.

use std::{collections::BTreeMap, io, ops::Range};

use crate::{Journal, Lane, LaneId, Loss, frame, segment::Segment, tail::Tail};

/// A source's part in the backlog.
#[derive(Clone, Copy, Debug)]
pub struct Holder {
    pub bytes: u64,
    pub newest: i64,
}

fn is_disk_full(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded)
}

fn holds(segment: &Segment, id: LaneId, queued: Range<u64>) -> bool {
    segment.summary.numbers(id).is_some_and(|here| here.end.min(queued.end) > here.start.max(queued.start))
}

fn needs(lane: &Lane, segment: &Segment) -> bool {
    let replay = lane.replay.as_ref().filter(|replay| replay.left > 0);
    holds(segment, lane.id, lane.cursor..lane.end)
        || replay.is_some_and(|replay| holds(segment, LaneId::ALL, replay.next.number..replay.end))
}

impl Journal {
    /// Takes effect at the next append.
    pub fn set_max_size(&mut self, max_size: u64) {
        self.max_size = max_size;
    }

    /// Bytes in segments and quarantines.
    pub fn size(&self) -> u64 {
        self.log_size() + self.quarantine_size()
    }

    /// A segment is what the quota takes at once, and what opening reads through at most.
    pub fn segment_size(&self) -> u64 {
        (self.max_size / 32).clamp(1 << 10, 4 << 20)
    }

    /// Bytes in the segments that some lane still needs.
    pub fn backlog_bytes(&self) -> u64 {
        self.segments.iter().filter(|segment| self.is_needed(segment)).map(|segment| segment.len).sum()
    }

    /// Each source's part in the segments with a lane's own queue, if those take more than `bytes`.
    /// A replay is no backlog.
    pub fn backlog_over(&self, id: LaneId, bytes: u64) -> Option<BTreeMap<String, Holder>> {
        let lane = self.lane(id);
        let needed = || self.segments.iter().filter(|segment| holds(segment, id, lane.cursor..lane.end));
        (needed().map(|segment| segment.len).sum::<u64>() > bytes).then(|| {
            let mut holders = BTreeMap::new();
            for (source, bytes, newest) in needed().flat_map(|segment| &segment.summary.sources.0) {
                let holder = holders.entry(source.to_string()).or_insert(Holder { bytes: 0, newest: *newest });
                *holder = Holder { bytes: holder.bytes + bytes, newest: holder.newest.max(*newest) };
            }
            holders
        })
    }

    /// Bytes and the times that they span, for the fastest of the last few segments: an entry with
    /// an odd time can only make its segment look slow. If none spans a second, for all together.
    pub fn recent_growth(&self) -> Option<(u64, Range<i64>)> {
        let recent =
            self.segments.iter().rev().take(4).filter_map(|segment| Some((segment.len, segment.summary.times?)));
        let span = |(from, until): (i64, i64)| until.abs_diff(from);
        let rate = |&(bytes, times): &(u64, _)| bytes as f64 / span(times) as f64;
        let fastest = recent.clone().filter(|part| span(part.1) >= 1000).max_by(|a, b| rate(a).total_cmp(&rate(b)));
        let together = || recent.reduce(|(a, x), (b, y)| (a + b, (x.0.min(y.0), x.1.max(y.1))));
        fastest.or_else(together).map(|(bytes, (from, until))| (bytes, from..until))
    }

    /// What the quota leaves for segments. Quarantines are past their quarter only if it was lowered.
    fn log_quota(&self) -> u64 {
        self.max_size - self.quarantine_size().min(self.max_size / 4)
    }

    fn log_size(&self) -> u64 {
        self.segments.iter().map(|segment| segment.len).sum()
    }

    /// Whether the log can grow by `bytes` of queued entries, and lose none that is undelivered.
    pub(crate) fn has_room_for(&self, bytes: u64) -> bool {
        // The first of them makes the tail's segment needed.
        let tail = self.tail_segment().filter(|tail| !self.is_needed(tail)).map_or(0, |tail| tail.len);
        self.backlog_bytes() + tail + bytes <= self.log_quota()
    }

    fn is_needed(&self, segment: &Segment) -> bool {
        self.lanes().any(|lane| needs(lane, segment))
    }

    /// Makes room for a frame, and for `more` bytes.
    pub(crate) fn make_room(&mut self, payload: &[u8], more: usize) -> io::Result<()> {
        let bytes = (frame::HEAD + payload.len()) as u64;
        if payload.len() > frame::MAX_LEN || bytes > self.log_quota() {
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, "it is larger than the outbox"));
        }
        self.unlink()?;
        while !self.segments.is_empty() && self.log_size() + bytes + more as u64 > self.log_quota() {
            if !self.remove_delivered()? {
                self.evict_oldest()?;
            }
        }
        Ok(())
    }

    /// Tries a write for as long as the disk is full and a delivered segment can go.
    pub(crate) fn despite_full_disk(&mut self, mut write: impl FnMut(&mut Self) -> io::Result<()>) -> io::Result<()> {
        while let Err(error) = write(self) {
            if !(is_disk_full(&error) && self.remove_delivered()?) {
                return Err(error);
            }
        }
        Ok(())
    }

    /// Removes every segment that no lane needs, and ends the last one, so that it can go next time.
    pub fn forget_delivered(&mut self) -> io::Result<()> {
        while self.remove_delivered()? {}
        let summary = self.tail_segment().map(|last| last.summary.encode()).transpose()?;
        summary.map_or(Ok(()), |summary| self.seal(&summary))?;
        self.sync_folder()
    }

    /// Removes the oldest segment that no lane needs, if there is one.
    fn remove_delivered(&mut self) -> io::Result<bool> {
        // An empty tail would only be made again.
        let count = self.segments.len() - usize::from(self.tail.as_ref().is_some_and(Tail::is_empty));
        let delivered = self.segments.range(..count).position(|segment| !self.is_needed(segment));
        delivered.map(|at| self.remove(at)).transpose().map(|removed| removed.is_some())
    }

    fn evict_oldest(&mut self) -> io::Result<()> {
        let summary = &self.segments[0].summary;
        let (lanes, (from, until)) = (summary.lanes.clone(), summary.times.unwrap_or_default());
        let end_of = |id| lanes.iter().find(|lane| lane.0 == id).map_or(0, |lane| lane.1.end);
        for id in self.lanes().map(|lane| lane.id).collect::<Vec<_>>() {
            let replayed = self.skip_replay(id, end_of(LaneId::ALL))?;
            let lane = self.state.lane_mut(id);
            let own = end_of(id).saturating_sub(lane.cursor);
            lane.cursor += own;
            lane.dropped += own + replayed;
            self.losses.extend((own + replayed > 0).then_some(Loss::Quota {
                lane: id,
                entries: own + replayed,
                from,
                until,
            }));
        }
        self.remove(0)
    }

    fn remove(&mut self, at: usize) -> io::Result<()> {
        // A copy-on-write disk that is full refuses even this. Going on then risks no entry, only
        // that a crash counts delivered ones as dropped.
        self.state.commit().or_else(|error| if is_disk_full(&error) { Ok(()) } else { Err(error) })?;
        self.removals += 1;
        self.to_unlink = self.segments.remove(at).map(|segment| segment.number);
        if at == self.segments.len() {
            self.tail = None;
        }
        self.unlink()
    }

    /// After a failure the file may be gone or not, so all that is left is to try again.
    fn unlink(&mut self) -> io::Result<()> {
        match self.to_unlink.map(|number| self.disk.remove(&Segment::name(number))) {
            Some(Err(error)) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => self.to_unlink = None,
        }
        Ok(())
    }

    /// After this a new file stays, and no removed segment comes back.
    pub(crate) fn sync_folder(&mut self) -> io::Result<()> {
        self.unlink()?;
        self.disk.sync()
    }
}
