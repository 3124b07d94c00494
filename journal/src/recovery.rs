//! Opens a journal, however it was last left.
//!
//! What is read here may be in the page cache only, even with no sync left to do: a failed sync
//! marks its pages clean. So the cursors and the end of the log are written again before anything
//! rests on them. That waits for the first write, so that a full disk does not prevent opening.

use std::{collections::VecDeque, io};

use crate::{Disk, FORMAT, Journal, Lane, Loss, segment::Segment, state::State, tail::Tail};

impl Journal {
    /// Opens or creates a journal, and recovers from however it was last left.
    pub fn open(disk: impl Disk + 'static, max_size: u64) -> io::Result<Self> {
        let names = disk.list()?;
        if let Some(name) = names.iter().find(|name| is_of_another_version(name)) {
            let message = format!("{name} was written by a newer version; upgrade to read it");
            return Err(io::Error::new(io::ErrorKind::Unsupported, message));
        }
        let mut numbers: Vec<_> = names.iter().filter_map(|name| Segment::number_in(name)).collect();
        numbers.sort_unstable();

        let (state, intact) = State::open(&disk)?;
        // The last writer may have died before it synced the folder.
        disk.sync()?;
        let mut journal = Self {
            disk: Box::new(disk),
            max_size,
            next_segment: numbers.last().map_or(0, |&last| last).max(state.synced().segment) + 1,
            state,
            segments: VecDeque::new(),
            tail: None,
            removals: 0,
            to_unlink: None,
            losses: Vec::new(),
        };
        for &number in &numbers {
            journal.recover_segment(number)?;
        }
        journal.recover_quarantines(&names, intact)?;
        if !intact && journal.size() > 0 {
            journal.losses.push(Loss::Cursors);
        }
        Ok(journal)
    }

    fn recover_segment(&mut self, number: u64) -> io::Result<()> {
        let file = self.disk.open(&Segment::name(number))?;
        let source = self.state.source(file.clone(), number);
        let (mut segment, open_end) = Segment::inspect(&source, file.size()?)?;
        if let Some(end) = open_end.filter(|_| number + 1 == self.next_segment) {
            if end < segment.len {
                // If this fails, the tail makes up for it.
                _ = file.set_len(end);
                self.losses.push(Loss::TornEnd { bytes: segment.len - end });
                segment.len = end;
            }
            let synced = self.state.synced();
            let durable = if synced.segment == number { synced.len.min(end) } else { 0 };
            self.tail = Some(Tail::resume(file, &source, durable..end)?);
        }
        for (id, numbers) in &segment.summary.lanes {
            let lane = self.state.find_or_add(Lane::nameless(*id, numbers.start));
            lane.end = lane.end.max(numbers.end);
        }
        self.segments.push_back(segment);
        Ok(())
    }
}

fn is_of_another_version(name: &str) -> bool {
    let version = name.rsplit('.').next().filter(|&version| version != FORMAT);
    version.and_then(|version| version.strip_prefix('v')).is_some_and(|number| number.parse::<u32>().is_ok())
}
