//! Writes the last segment, and keeps what is not yet durable.
//!
//! When a sync fails, the kernel may drop the pages and let the next sync succeed. So unsynced
//! frames stay in memory, and are written again after a failure.

use std::{
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use crate::{
    File,
    frame::{self, Kind},
};

/// Beyond this an append syncs first, which bounds the memory.
const MAX_UNSYNCED: usize = 1 << 20;

pub(crate) struct Tail {
    shared: Arc<Shared>,
    number: u64,
    /// The file's content from `unsynced_at` on.
    unsynced: Vec<u8>,
    unsynced_at: u64,
}

struct Shared {
    file: Arc<dyn File>,
    /// Held during a sync, so that its error goes to whoever needs to know.
    durable: Mutex<Durable>,
}

struct Durable {
    end: u64,
    needs_rewrite: bool,
}

/// Syncs what was appended before the job was made.
pub struct SyncJob {
    shared: Arc<Shared>,
    end: u64,
}

impl Shared {
    fn durable(&self) -> MutexGuard<'_, Durable> {
        self.durable.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl SyncJob {
    pub fn run(self) -> io::Result<()> {
        let mut durable = self.shared.durable();
        if durable.needs_rewrite {
            return Err(io::Error::other("an earlier sync failed"));
        }
        if durable.end < self.end {
            self.shared.file.sync().inspect_err(|_| durable.needs_rewrite = true)?;
            durable.end = self.end;
        }
        Ok(())
    }
}

impl Tail {
    /// The file is durable up to `end`.
    pub fn new(file: Arc<dyn File>, number: u64, end: u64) -> Self {
        let shared =
            Arc::new(Shared { file, durable: Mutex::new(Durable { end, needs_rewrite: false }) });
        Self { shared, number, unsynced: Vec::new(), unsynced_at: end }
    }

    pub fn file(&self) -> Arc<dyn File> {
        self.shared.file.clone()
    }

    fn end(&self) -> u64 {
        self.unsynced_at + self.unsynced.len() as u64
    }

    /// Gives the new end.
    pub fn append(&mut self, kind: Kind, payload: &[u8]) -> io::Result<u64> {
        if self.unsynced.len() >= MAX_UNSYNCED {
            self.sync()?;
        }
        let (offset, kept) = (self.end(), self.unsynced.len());
        frame::write(&mut self.unsynced, self.number, offset, kind, payload);
        if let Err(error) = self.shared.file.write_at(&self.unsynced[kept..], offset) {
            self.unsynced.truncate(kept);
            // If this fails too, the next frame overwrites the torn one.
            _ = self.shared.file.set_len(offset);
            return Err(error);
        }
        Ok(self.end())
    }

    pub fn sync(&mut self) -> io::Result<()> {
        self.sync_job()?.map_or(Ok(()), SyncJob::run)?;
        self.unsynced_at = self.end();
        self.unsynced.clear();
        Ok(())
    }

    /// Waits for a job that is still running.
    pub fn sync_job(&mut self) -> io::Result<Option<SyncJob>> {
        let mut durable = self.shared.durable();
        if durable.end > self.unsynced_at {
            self.unsynced.drain(..(durable.end - self.unsynced_at) as usize);
            self.unsynced_at = durable.end;
        }
        if durable.needs_rewrite {
            self.shared.file.write_at(&self.unsynced, self.unsynced_at)?;
            durable.needs_rewrite = false;
        }
        Ok((!self.unsynced.is_empty())
            .then(|| SyncJob { shared: self.shared.clone(), end: self.end() }))
    }
}
