//! One file of the log, and the summary of it that is kept in memory.

use std::{io, ops::Range};

use serde::{Deserialize, Serialize};

use crate::{
    Batch, FORMAT, LaneId,
    batch::{Entries, MAX_NUMBER},
    frame::{Frames, HEAD, Kind},
    source::Source,
};

/// How far from its end a segment's summary is looked for, first briefly and then in full.
const SUMMARY_WITHIN: [u64; 2] = [1 << 10, 16 << 10];
/// Sources beyond these in one segment go uncounted, so that a summary stays small.
const MAX_SOURCES: usize = 64;

#[derive(Clone)]
pub(crate) struct Segment {
    pub number: u64,
    pub len: u64,
    pub summary: Summary,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Summary {
    /// The numbers that each lane's entries have here.
    pub lanes: Vec<(LaneId, Range<u64>)>,
    pub times: Option<(i64, i64)>,
    pub sources: Sources,
}

/// Each source with its bytes and the time of its newest entry.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Sources(pub Vec<(Box<str>, u64, i64)>);

impl Sources {
    /// Keeps a few names, since the next batch most likely has the same.
    pub fn reset(&mut self) {
        self.0.truncate(MAX_SOURCES / 4);
        self.0.iter_mut().for_each(|source| (source.1, source.2) = (0, i64::MIN));
    }

    pub fn add(&mut self, source: &str, bytes: u64, time: i64) {
        match self.0.iter().position(|known| &*known.0 == source) {
            Some(at) => {
                self.0[at].1 += bytes;
                self.0[at].2 = self.0[at].2.max(time);
            }
            None if self.0.len() < MAX_SOURCES => self.0.push((source.into(), bytes, time)),
            None => {}
        }
    }
}

impl Summary {
    pub fn numbers(&self, id: LaneId) -> Option<&Range<u64>> {
        self.lanes.iter().find(|lane| lane.0 == id).map(|lane| &lane.1)
    }

    /// Leaves out sources if it would be too long to be found.
    pub fn encode(&self) -> io::Result<Vec<u8>> {
        let mut summary = self.clone();
        loop {
            let json = serde_json::to_vec(&summary)?;
            if (HEAD + json.len()) as u64 <= SUMMARY_WITHIN[1] || summary.sources.0.pop().is_none() {
                return Ok(json);
            }
        }
    }

    pub fn add(&mut self, batch: &Batch, firsts: &[u64]) {
        for ((id, entries), &first) in batch.lanes().zip(firsts) {
            self.add_numbers(id, first..first + entries);
        }
        for (source, bytes, time) in batch.sources.0.iter().filter(|source| source.1 > 0) {
            self.sources.add(source, *bytes, *time);
        }
        batch.times.into_iter().flat_map(<[i64; 2]>::from).for_each(|time| self.add_time(time));
    }

    fn add_frame(&mut self, mut entries: Entries) {
        let firsts = entries.lanes.clone();
        let mut left = entries.bytes_left();
        while let Some(entry) = entries.next() {
            self.sources.add(entry.source, (left - entries.bytes_left()) as u64, entry.time);
            self.add_time(entry.time);
            left = entries.bytes_left();
        }
        for ((id, first), (_, end)) in firsts.into_iter().zip(entries.lanes) {
            self.add_numbers(id, first..end);
        }
    }

    fn add_numbers(&mut self, id: LaneId, numbers: Range<u64>) {
        match self.lanes.iter_mut().find(|lane| lane.0 == id) {
            Some((_, known)) => known.end = known.end.max(numbers.end),
            None => self.lanes.push((id, numbers)),
        }
    }

    fn add_time(&mut self, time: i64) {
        self.times = Some(self.times.map_or((time, time), |(from, until)| (from.min(time), until.max(time))));
    }
}

impl Segment {
    pub fn name(number: u64) -> String {
        format!("{number:010}.log.{FORMAT}")
    }

    pub fn number_in(name: &str) -> Option<u64> {
        let number = name.split('.').next()?.parse::<u32>().ok()?.into();
        (name == Self::name(number)).then_some(number)
    }

    pub fn empty(number: u64) -> Self {
        Self { number, len: 0, summary: Summary::default() }
    }

    /// Also gives the end of the last sound frame, unless the segment is sealed.
    pub fn inspect(source: &Source, len: u64) -> io::Result<(Self, Option<u64>)> {
        let number = source.number;
        for within in SUMMARY_WITHIN {
            let mut frames = Frames::new(source, len.saturating_sub(within)..len);
            while let Some(frame) = frames.next()? {
                if frame.is(Kind::Summary)
                    && frame.place.end == len
                    && let Ok(summary) = serde_json::from_slice::<Summary>(frame.payload)
                    && summary.lanes.iter().all(|(_, numbers)| numbers.start.max(numbers.end) <= MAX_NUMBER)
                {
                    return Ok((Self { number, len, summary }, None));
                }
            }
        }
        let (mut summary, mut end) = (Summary::default(), 0);
        let mut frames = Frames::new(source, 0..len);
        while let Some(frame) = frames.next()? {
            end = frame.place.end;
            if let Some(entries) = Entries::new(frame.payload).filter(|_| frame.is(Kind::Entries)) {
                summary.add_frame(entries);
            }
        }
        Ok((Self { number, len, summary }, Some(end)))
    }
}
