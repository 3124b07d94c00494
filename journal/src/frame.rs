//! Frames: the unit that is written, checked and, if damaged, lost.
//!
//! ```text
//! ff fe f5 | kind | payload length: u32 | CRC-32: u32 | payload        (little-endian)
//! ```
//!
//! The CRC also covers the file's number and the frame's offset, so that neither a stale block nor
//! a frame inside a payload can pass for the real thing.

use std::{io, ops::Range};

use crate::File;

/// Bytes that UTF-8 never has.
const MAGIC: [u8; 3] = [0xff, 0xfe, 0xf5];
pub const HEAD: usize = 12;
pub const MAX_LEN: usize = 4 << 20;
const READ_AHEAD: usize = 32 << 10;
const BLOCK: usize = 4096;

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
    crc.update(
        [file, offset, kind.into(), payload.len() as u64].map(u64::to_le_bytes).as_flattened(),
    );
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
    file: &'a dyn File,
    number: u64,
    left: Range<u64>,
    /// The file's bytes from `window_at` on.
    window: Vec<u8>,
    window_at: u64,
    /// How many bytes were stepped over.
    pub skipped: u64,
}

impl<'a> Frames<'a> {
    pub fn new(file: &'a dyn File, number: u64, part: Range<u64>) -> Self {
        Self { file, number, window: Vec::new(), window_at: part.start, left: part, skipped: 0 }
    }

    pub fn next(&mut self) -> io::Result<Option<Frame<'_>>> {
        while self.left.start < self.left.end {
            let start = self.left.start;
            if let Some(len) = self.sound_frame()? {
                self.left.start += len as u64;
                let frame = &self.window[(start - self.window_at) as usize..][..len];
                return Ok(Some(Frame {
                    kind: frame[3],
                    place: start..self.left.start,
                    payload: &frame[HEAD..],
                }));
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
        let (number, offset, left) =
            (self.number, self.left.start, self.left.end - self.left.start);
        let Some(&head) = self.ahead(HEAD)?.first_chunk::<HEAD>() else { return Ok(None) };
        let [_, len, crc] = [0, 1, 2].map(|word| u32::from_le_bytes(head.as_chunks().0[word]));
        let len = HEAD + (len as usize).min(MAX_LEN + 1);
        if head[..3] != MAGIC || len > HEAD + MAX_LEN || len as u64 > left {
            return Ok(None);
        }
        Ok((checksum(number, offset, head[3], &self.ahead(len)?[HEAD..len]) == crc).then_some(len))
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
        read_around_bad_blocks(self.file, &mut self.window[have..], self.window_at + have as u64)?;
        Ok(&self.window)
    }
}

/// A block that stays unreadable while the disk answers for others reads as zeros, and so counts
/// as damage. If the disk answers for none, that is an error: it may come back.
fn read_around_bad_blocks(file: &dyn File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    let Err(error) = read_fully(file, buffer, offset) else { return Ok(()) };
    let answers = |offset| file.read_at(&mut [0], offset).is_ok_and(|read| read > 0);
    let mut done = 0;
    while done < buffer.len() {
        let at = offset + done as u64;
        let len = (BLOCK - at as usize % BLOCK).min(buffer.len() - done);
        let block = &mut buffer[done..done + len];
        let mut attempt = || read_fully(file, block, at).is_ok();
        if !attempt() {
            if !(0..file.size()?).step_by(BLOCK).any(answers) {
                return Err(error);
            }
            if !attempt() && !attempt() {
                block.fill(0);
            }
        }
        done += len;
    }
    Ok(())
}

/// What lies beyond the end of the file is left as it is: zeros.
fn read_fully(file: &dyn File, buffer: &mut [u8], offset: u64) -> io::Result<()> {
    let mut done = 0;
    while done < buffer.len() {
        match file.read_at(&mut buffer[done..], offset + done as u64)? {
            0 => break,
            read => done += read,
        }
    }
    Ok(())
}
