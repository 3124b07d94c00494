//! Writes the last segment, and keeps what is not yet durable.
//!
//! When a sync fails, the kernel may drop the pages and let the next sync succeed. So unsynced
//! frames stay in memory, are read from there, and are written again after a failure.

use std::{
    io,
    ops::Range,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use crate::{
    Disk, File,
    disk::NameWatch,
    frame::{self, Kind},
    segment::Segment,
    source::Source,
    state::State,
};

/// Beyond this an append syncs first, which bounds the memory.
const MAX_UNSYNCED: usize = 1 << 20;

pub(crate) struct Tail {
    shared: Arc<Shared>,
    number: u64,
    /// The file's content from `unsynced_at` on.
    unsynced: Vec<u8>,
    unsynced_at: u64,
    /// A frame whose write failed may lie past the end, and may be whole. Its numbers go to other
    /// entries, so it must be gone for good before another segment begins.
    torn: bool,
    watch: NameWatch,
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
        self.shared.file.sync().inspect_err(|_| durable.needs_rewrite = true)?;
        durable.end = durable.end.max(self.end);
        Ok(())
    }
}

impl Tail {
    /// For an empty file.
    pub fn new(file: Arc<dyn File>, number: u64) -> Self {
        Self::with_unsynced(file, number, Vec::new(), 0)
    }

    /// For a file whose last part may not be durable.
    pub fn resume(file: Arc<dyn File>, source: &Source, doubtful: Range<u64>) -> io::Result<Self> {
        let most = (MAX_UNSYNCED + frame::HEAD + frame::MAX_LEN) as u64;
        let start = doubtful.start.max(doubtful.end.saturating_sub(most));
        let mut unsynced = vec![0; (doubtful.end - start) as usize];
        source.read(&mut unsynced, start)?;
        Ok(Self { torn: true, ..Self::with_unsynced(file, source.number, unsynced, start) })
    }

    fn with_unsynced(file: Arc<dyn File>, number: u64, unsynced: Vec<u8>, at: u64) -> Self {
        let durable = Mutex::new(Durable { end: at, needs_rewrite: !unsynced.is_empty() });
        Self {
            shared: Arc::new(Shared { file, durable }),
            number,
            unsynced,
            unsynced_at: at,
            torn: false,
            watch: NameWatch::default(),
        }
    }

    /// Moves what is unsynced to a new file, if this one was deleted. What came before is a hole
    /// there, and so counts as damage.
    pub fn replace_if_deleted(&mut self, disk: &dyn Disk) -> io::Result<()> {
        if let Some(file) = self.watch.replacement(disk, &Segment::name(self.number))? {
            self.forget_synced();
            *self = Self::with_unsynced(file, self.number, std::mem::take(&mut self.unsynced), self.unsynced_at);
        }
        Ok(())
    }

    pub fn source<'a>(&'a self, state: &'a State) -> Source<'a> {
        let stored = state.source(self.shared.file.clone(), self.number);
        stored.ending_in(&self.unsynced, self.unsynced_at)
    }

    /// At least this much is durable.
    pub fn synced_len(&self) -> u64 {
        self.unsynced_at
    }

    pub fn is_empty(&self) -> bool {
        self.end() == 0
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
            self.torn = true;
            // This gives the space back. If it fails too, the next frame overwrites the torn one.
            _ = self.shared.file.set_len(offset);
            return Err(error);
        }
        Ok(self.end())
    }

    pub fn sync(&mut self) -> io::Result<()> {
        let mut job = self.sync_job()?;
        if self.torn {
            self.shared.file.set_len(self.end())?;
            job = Some(self.job());
        }
        job.map_or(Ok(()), SyncJob::run)?;
        self.torn = false;
        self.forget_synced();
        Ok(())
    }

    /// Waits for a job that is still running.
    pub fn sync_job(&mut self) -> io::Result<Option<SyncJob>> {
        self.forget_synced();
        let mut durable = self.shared.durable();
        if durable.needs_rewrite {
            self.shared.file.write_at(&self.unsynced, self.unsynced_at)?;
            durable.needs_rewrite = false;
        }
        Ok((!self.unsynced.is_empty()).then(|| self.job()))
    }

    fn job(&self) -> SyncJob {
        SyncJob { shared: self.shared.clone(), end: self.end() }
    }

    fn forget_synced(&mut self) {
        let end = self.shared.durable().end;
        self.unsynced.drain(..(end - self.unsynced_at) as usize);
        self.unsynced_at = end;
    }
}
