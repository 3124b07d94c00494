//! A file under `/proc` that is kept open, and read with one system call into one buffer.
//!
//! The files that are read at every tick are split up by hand: the `procfs` parsers, which the
//! tests compare with, allocate a string for each key.

use std::{fs::File, io, os::unix::fs::FileExt};

use crate::sensors::{Context, State, Trouble};

const MAX_BYTES: usize = 16 << 20;

pub struct ProcFile {
    name: &'static str,
    file: Option<File>,
    buffer: Vec<u8>,
}

impl ProcFile {
    /// `name` counts from the root, as in `proc/stat`.
    pub fn new(name: &'static str) -> Self {
        Self { name, file: None, buffer: Vec::new() }
    }

    /// What `parse` makes of the file's present content.
    pub fn read<T>(&mut self, cx: &Context, parse: impl FnOnce(&[u8]) -> Option<T>) -> Result<T, Trouble> {
        let length = self.fill(cx).map_err(|error| Trouble::reading(&cx.root.join(self.name), &error))?;
        parse(&self.buffer[..length]).ok_or_else(|| {
            let reason = format!("{} is not in the kernel's format", cx.root.join(self.name).display());
            Trouble::new(State::Failed, reason, "report this as a bug, with a copy of the file")
        })
    }

    fn fill(&mut self, cx: &Context) -> io::Result<usize> {
        let file = self.file.take().map_or_else(|| File::open(cx.root.join(self.name)), Ok)?;
        let mut length = 0;
        loop {
            if self.buffer.len() - length < 4096 {
                if length > MAX_BYTES {
                    return Err(io::ErrorKind::FileTooLarge.into());
                }
                self.buffer.resize((length * 2).max(4096), 0);
            }
            let read = file.read_at(&mut self.buffer[length..], length as u64)?;
            length += read;
            // The kernel fills the buffer, or else a page short of at most a line. Less is the end.
            if read < 3584 {
                break;
            }
        }
        // A copy under another root can be replaced, which an open file would not show.
        self.file = cx.root.parent().is_none().then_some(file);
        Ok(length)
    }
}

pub fn lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    memchr::memchr_iter(b'\n', text).chain([text.len()]).map(move |end| {
        let line = &text[start..end];
        start = end + 1;
        line
    })
}

/// The numbers at the start of `text`, up to the first word that is none.
pub fn numbers(mut text: &[u8]) -> impl Iterator<Item = u64> {
    std::iter::from_fn(move || {
        text = text.trim_ascii_start();
        let (mut number, mut digits) = (0u64, 0);
        while let Some(digit @ b'0'..=b'9') = text.get(digits) {
            number = number.checked_mul(10)?.checked_add((digit - b'0').into())?;
            digits += 1;
        }
        text = &text[digits..];
        (digits > 0 && text.first().is_none_or(u8::is_ascii_whitespace)).then_some(number)
    })
    .fuse()
}
