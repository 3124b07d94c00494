//! `umfeld decode packed`

use std::{
    io::{self, Read},
    path::PathBuf,
};

use anyhow::{Context, Result, bail};
use umfeld_model::format::{
    packed::{Batch, Error, MAGIC, MAX_WEIGHT},
    write_json_line,
};

use crate::cli::output;

const CHUNK_BYTES: usize = 64 << 10;
/// Each costs up to a checksum of 16 MiB.
const MAX_FAULTS: u32 = 1000;

/// Print the records of a file or request body in the `packed` format
///
/// The records are JSON lines. A damaged batch is named on standard error and skipped, and the exit code is then 1.
#[derive(clap::Args)]
pub struct Args {
    /// The file, or - for standard input
    file: PathBuf,
}

/// The input from some point on, as far as it has been read.
struct Input {
    source: Box<dyn Read>,
    bytes: Vec<u8>,
    /// How many of `bytes` are done with, and how many came before those.
    used: usize,
    dropped: u64,
}

impl Input {
    fn rest(&self) -> &[u8] {
        &self.bytes[self.used..]
    }

    /// False at the end.
    fn read_more(&mut self) -> io::Result<bool> {
        self.bytes.drain(..self.used);
        (self.dropped, self.used) = (self.dropped + self.used as u64, 0);
        let mut chunk = [0; CHUNK_BYTES];
        let length = self.source.read(&mut chunk)?;
        self.bytes.extend_from_slice(&chunk[..length]);
        Ok(length > 0)
    }

    /// The next batch, or else where a faulty one starts and what is wrong with it.
    fn next_batch(&mut self) -> io::Result<Option<Result<Batch, (u64, Error)>>> {
        loop {
            let mut rest = self.rest();
            let read = Batch::read(&mut rest, MAX_WEIGHT);
            self.used = self.bytes.len() - rest.len();
            match read {
                Err(Error::CutShort) if self.read_more()? => {}
                Err(_) if self.rest().is_empty() => return Ok(None),
                _ => {
                    return Ok(Some(read.map_err(|error| (self.dropped + self.used as u64, error))));
                }
            }
        }
    }

    fn skip_faulty_batch(&mut self) -> io::Result<()> {
        self.used += 1;
        loop {
            if let Some(at) = memchr::memmem::find(self.rest(), MAGIC) {
                self.used += at;
                return Ok(());
            }
            self.used += self.rest().len().saturating_sub(MAGIC.len());
            if !self.read_more()? {
                self.used = self.bytes.len();
                return Ok(());
            }
        }
    }
}

pub fn run(Args { file }: Args) -> Result<()> {
    let (source, name) = super::open(&file)?;
    let cannot_read = || format!("cannot read {name}");
    let (mut input, mut faults) = (Input { source, bytes: Vec::new(), used: 0, dropped: 0 }, 0);
    while let Some(batch) = input.next_batch().with_context(cannot_read)? {
        match batch {
            Ok(batch) => print(&batch)?,
            Err((0, Error::NotPacked)) => {
                bail!("{name} is not in the packed format; if it is zipped, unzip it first")
            }
            Err((at, _)) if faults == MAX_FAULTS => bail!("gave up on {name} at byte {at}"),
            Err((at, error)) => {
                say!("warning: at byte {at}: {error}");
                faults += 1;
                input.skip_faulty_batch().with_context(cannot_read)?;
            }
        }
    }
    if faults > 0 {
        bail!("parts of {name} could not be decoded, and their records are left out");
    }
    Ok(())
}

fn print(batch: &Batch) -> io::Result<()> {
    let mut lines = Vec::new();
    for record in batch.records() {
        write_json_line(&record, &mut lines);
        if lines.len() >= CHUNK_BYTES {
            output::write(&lines)?;
            lines.clear();
        }
    }
    output::write(&lines)
}
