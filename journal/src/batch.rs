//! Entries, and how a frame holds them.
//!
//! ```text
//! payload = number of lanes, (lane id, its number for the first entry)*, bytes preface, entry*
//! entry   = mask over those lanes, zigzag(time - the time before), bytes source, bytes payload
//! bytes   = length, then that many
//! ```
//!
//! Numbers are LEB128.

use unsigned_varint::decode;

use crate::{LaneId, segment::Sources};

/// The most that one entry may hold.
pub const MAX_PAYLOAD: usize = 2 << 20;
const MAX_LANES: usize = u64::BITS as usize;
/// No lane gets this far, and counting on from here cannot overflow.
pub(crate) const MAX_NUMBER: u64 = 1 << 63;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Entry<'a> {
    /// What the entries of one batch have in common.
    pub preface: &'a [u8],
    /// Milliseconds, for selecting entries and for saying which were lost.
    pub time: i64,
    /// Who wrote it, for sharing the quota.
    pub source: &'a str,
    pub payload: &'a [u8],
}

/// Entries on their way into one frame.
#[derive(Default)]
pub struct Batch {
    preface: Vec<u8>,
    /// With the number of entries for each.
    lanes: Vec<(LaneId, u64)>,
    entries: Vec<u8>,
    last_time: i64,
    pub(crate) times: Option<(i64, i64)>,
    pub(crate) sources: Sources,
}

impl Batch {
    pub fn new(preface: &[u8]) -> Self {
        Self { preface: preface.into(), ..Self::default() }
    }

    /// Adds an entry for these lanes, of which a batch can have 64. Name [`LaneId::ALL`] too,
    /// unless the entry is a copy.
    pub fn push(&mut self, lanes: impl IntoIterator<Item = LaneId>, time: i64, source: &str, payload: &[u8]) {
        let mut mask = 0;
        for id in lanes {
            let bit = self.lanes.iter().position(|lane| lane.0 == id).unwrap_or_else(|| {
                self.lanes.push((id, 0));
                self.lanes.len() - 1
            });
            assert!(bit < MAX_LANES && mask & 1 << bit == 0, "too many lanes, or one twice");
            self.lanes[bit].1 += 1;
            mask |= 1 << bit;
        }
        let before = self.entries.len();
        let step = time.wrapping_sub(std::mem::replace(&mut self.last_time, time));
        put_number(&mut self.entries, mask);
        put_number(&mut self.entries, ((step << 1) ^ (step >> 63)) as u64);
        put_bytes(&mut self.entries, source.as_bytes());
        put_bytes(&mut self.entries, payload);
        self.sources.add(source, (self.entries.len() - before) as u64, time);
        self.times = Some(self.times.map_or((time, time), |(from, until)| (from.min(time), until.max(time))));
    }

    /// In bytes.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Each lane with its number of entries.
    pub fn lanes(&self) -> impl Iterator<Item = (LaneId, u64)> {
        self.lanes.iter().copied()
    }

    /// Keeps the preface and the memory.
    pub fn clear(&mut self) {
        self.lanes.clear();
        self.entries.clear();
        self.sources.reset();
        (self.last_time, self.times) = (0, None);
    }

    pub(crate) fn write(&self, firsts: &[u64], out: &mut Vec<u8>) {
        out.reserve(self.entries.len() + self.preface.len() + 16 * (self.lanes.len() + 1));
        put_number(out, self.lanes.len() as u64);
        for ((id, _), &first) in self.lanes.iter().zip(firsts) {
            put_number(out, id.0.into());
            put_number(out, first);
        }
        put_bytes(out, &self.preface);
        out.extend_from_slice(&self.entries);
    }
}

/// Reads a frame's entries. It stops at anything malformed, which a sound checksum rules out.
pub(crate) struct Entries<'a> {
    /// With the number that each lane's next entry has.
    pub lanes: Vec<(LaneId, u64)>,
    preface: &'a [u8],
    rest: &'a [u8],
    time: i64,
    mask: u64,
}

impl<'a> Entries<'a> {
    pub fn new(mut rest: &'a [u8]) -> Option<Self> {
        let count = take_number(&mut rest).filter(|&count| count <= MAX_LANES as u64)?;
        let mut lane = || {
            let id = LaneId(take_number(&mut rest)?.try_into().ok()?);
            Some((id, take_number(&mut rest).filter(|&first| first <= MAX_NUMBER)?))
        };
        let lanes = (0..count).map(|_| lane()).collect::<Option<_>>()?;
        Some(Self { lanes, preface: take_bytes(&mut rest)?, rest, time: 0, mask: 0 })
    }

    /// The number that the entry just read has in a lane, if it was offered to it.
    pub fn number_in(&self, id: LaneId) -> Option<u64> {
        let bit = self.lanes.iter().position(|lane| lane.0 == id)?;
        (self.mask >> bit & 1 == 1).then(|| self.lanes[bit].1 - 1)
    }

    pub fn bytes_left(&self) -> usize {
        self.rest.len()
    }
}

impl<'a> Iterator for Entries<'a> {
    type Item = Entry<'a>;

    fn next(&mut self) -> Option<Entry<'a>> {
        let (mask, step) = (take_number(&mut self.rest)?, take_number(&mut self.rest)?);
        let source = str::from_utf8(take_bytes(&mut self.rest)?).ok()?;
        let payload = take_bytes(&mut self.rest)?;
        self.mask = mask;
        self.time = self.time.wrapping_add((step >> 1) as i64 ^ -((step & 1) as i64));
        for (bit, lane) in self.lanes.iter_mut().enumerate() {
            lane.1 = lane.1.checked_add(mask >> bit & 1)?;
        }
        Some(Entry { preface: self.preface, time: self.time, source, payload })
    }
}

#[inline(always)]
fn put_number(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

pub(crate) fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put_number(out, bytes.len() as u64);
    out.extend_from_slice(bytes);
}

#[inline(always)]
fn take_number(input: &mut &[u8]) -> Option<u64> {
    if let [byte @ ..0x80, rest @ ..] = *input {
        *input = rest;
        return Some((*byte).into());
    }
    let (number, rest) = decode::u64(input).ok()?;
    *input = rest;
    Some(number)
}

pub(crate) fn take_bytes<'a>(input: &mut &'a [u8]) -> Option<&'a [u8]> {
    let len = take_number(input)?.try_into().ok()?;
    input.split_off(..len)
}
