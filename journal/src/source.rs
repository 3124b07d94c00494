//! Reads a file's bytes, and tells a bad block from a disk that is away for a while.

use std::{io, sync::Arc};

use crate::{File, state};

pub const BLOCK: usize = 4096;

pub(crate) struct Source<'a> {
    file: Arc<dyn File>,
    /// What the checksums of its frames cover.
    pub number: u64,
    cursors: &'a dyn File,
    /// The content from `known_at` on, which need not be read.
    known: &'a [u8],
    known_at: u64,
}

impl<'a> Source<'a> {
    pub fn new(file: Arc<dyn File>, number: u64, cursors: &'a dyn File) -> Self {
        Self { file, number, cursors, known: &[], known_at: u64::MAX }
    }

    pub fn ending_in(self, known: &'a [u8], known_at: u64) -> Self {
        Self { known, known_at, ..self }
    }

    /// Fills a buffer of zeros. A bad block and what lies beyond the end stay zeros, and so count
    /// as damage.
    pub fn read(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let stored = self.known_at.saturating_sub(offset).min(buffer.len() as u64);
        let (stored, known) = buffer.split_at_mut(stored as usize);
        let from = offset.saturating_sub(self.known_at) as usize;
        known.copy_from_slice(&self.known[from..from + known.len()]);
        if self.read_fully(stored, offset).is_ok() {
            return Ok(());
        }
        let to_boundary = (BLOCK - offset as usize % BLOCK).min(stored.len());
        let (first, rest) = stored.split_at_mut(to_boundary);
        let mut at = offset;
        for block in [first].into_iter().chain(rest.chunks_mut(BLOCK)) {
            self.read_block(block, at)?;
            at += block.len() as u64;
        }
        Ok(())
    }

    /// A block is bad if it stays unreadable while the disk works. If the disk does not work, that
    /// is an error: it may come back.
    fn read_block(&self, block: &mut [u8], offset: u64) -> io::Result<()> {
        for _ in 0..3 {
            if self.read_fully(block, offset).is_ok() {
                return Ok(());
            }
            state::probe(self.cursors)?;
        }
        block.fill(0);
        Ok(())
    }

    fn read_fully(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        let mut done = 0;
        while done < buffer.len() {
            match self.file.read_at(&mut buffer[done..], offset + done as u64)? {
                0 => break,
                read => done += read,
            }
        }
        Ok(())
    }
}
