//! Frames: the unit that is written, checked and, if damaged, lost.
//!
//! ```text
//! ff fe f5 | kind | payload length: u32 | CRC-32: u32 | payload        (little-endian)
//! ```
//!
//! The CRC also covers the file's number and the frame's offset, so that neither a stale block nor
//! a frame inside a payload can pass for the real thing.

use std::{io, ops::Range};

use crate::source::Source;

/// Bytes that UTF-8 never has.
const MAGIC: [u8; 3] = [0xff, 0xfe, 0xf5];
pub const HEAD: usize = 12;
pub const MAX_LEN: usize = 4 << 20;
const READ_AHEAD: usize = 32 << 10;
/// How many bytes may fail their checksum: at first, and for each byte stepped over. Without a
/// limit, a file full of frame heads would take quadratic time.
const WASTE: (u64, u64) = (16 * MAX_LEN as u64, 64);

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Entries = 1,
    Summary = 2,
    State = 3,
    Quarantined = 4,
}

/// Appends the frame that will lie at `offset` in the file with this number.
pub fn write(out: &mut Vec<u8>, file: u64, offset: u64, kind: Kind, payload: &[u8]) {
    assert!(payload.len() <= MAX_LEN, "callers bound their payloads");
    out.extend(MAGIC);
    out.push(kind as u8);
    out.extend((payload.len() as u32).to_le_bytes());
    out.extend(checksum(file, offset, kind as u8, payload).to_le_bytes());
    out.extend_from_slice(payload);
}

fn checksum(file: u64, offset: u64, kind: u8, payload: &[u8]) -> u32 {
    let mut crc = crc32fast::Hasher::new();
    crc.update([file, offset, kind.into(), payload.len() as u64].map(u64::to_le_bytes).as_flattened());
    crc.update(payload);
    crc.finalize()
}

pub struct Frame<'a> {
    kind: u8,
    pub place: Range<u64>,
    pub payload: &'a [u8],
}

impl Frame<'_> {
    pub fn is(&self, kind: Kind) -> bool {
        self.kind == kind as u8
    }
}

/// Finds the sound frames in part of a file, and steps over all else.
pub struct Frames<'a> {
    source: &'a Source<'a>,
    left: Range<u64>,
    /// The file's bytes from `window_at` on.
    window: Vec<u8>,
    window_at: u64,
    /// How many bytes were stepped over.
    pub skipped: u64,
    wasted: u64,
}

impl<'a> Frames<'a> {
    pub fn new(source: &'a Source<'a>, part: Range<u64>) -> Self {
        Self { source, window: Vec::new(), window_at: part.start, left: part, skipped: 0, wasted: 0 }
    }

    pub fn next(&mut self) -> io::Result<Option<Frame<'_>>> {
        while self.left.start < self.left.end {
            let start = self.left.start;
            if let Some(len) = self.sound_frame()? {
                self.left.start += len as u64;
                let frame = &self.window[(start - self.window_at) as usize..][..len];
                return Ok(Some(Frame { kind: frame[3], place: start..self.left.start, payload: &frame[HEAD..] }));
            }
            let rest = &self.ahead(1)?[1..];
            let skip = 1 + memchr::memchr(MAGIC[0], rest).unwrap_or(rest.len()) as u64;
            self.left.start += skip;
            self.skipped += skip;
        }
        Ok(None)
    }

    /// The length of the frame that starts here, if one does.
    fn sound_frame(&mut self) -> io::Result<Option<usize>> {
        let (number, offset) = (self.source.number, self.left.start);
        let most = (self.left.end - offset).min(WASTE.0 + WASTE.1 * self.skipped - self.wasted);
        let Some(&head) = self.ahead(HEAD)?.first_chunk::<HEAD>() else { return Ok(None) };
        let [_, len, crc] = [0, 1, 2].map(|word| u32::from_le_bytes(head.as_chunks().0[word]));
        let len = HEAD + (len as usize).min(MAX_LEN + 1);
        if head[..3] != MAGIC || len > HEAD + MAX_LEN || len as u64 > most {
            return Ok(None);
        }
        let is_sound = checksum(number, offset, head[3], &self.ahead(len)?[HEAD..len]) == crc;
        self.wasted += if is_sound { 0 } else { len as u64 };
        Ok(is_sound.then_some(len))
    }

    /// At least `wanted` bytes from here on, unless the part ends sooner.
    fn ahead(&mut self, wanted: usize) -> io::Result<&[u8]> {
        let left = usize::try_from(self.left.end - self.left.start).unwrap_or(usize::MAX);
        let used = (self.left.start - self.window_at) as usize;
        if self.window.len() - used >= wanted.min(left) {
            return Ok(&self.window[used..]);
        }
        self.window.drain(..used);
        self.window_at = self.left.start;
        let have = self.window.len();
        self.window.resize(wanted.max(READ_AHEAD).min(left), 0);
        self.source.read(&mut self.window[have..], self.window_at + have as u64)?;
        Ok(&self.window)
    }
}
