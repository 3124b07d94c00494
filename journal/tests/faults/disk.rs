//! A disk that counts its operations, and fails the ones that it is told to.

use std::{
    io,
    ops::Range,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use fastrand::Rng;
use umfeld_journal::{Disk, File};

use crate::medium::{Change, Content, Names};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Failure {
    /// `EIO` from every operation.
    Broken,
    /// `EIO` from reads and syncs of files, while the page cache takes every change.
    Away,
    /// `ENOSPC` from every write and sync, even in place, as on a copy-on-write disk.
    Full,
    /// The process has ended, so nothing more reaches the disk.
    Death,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub operations: Range<u64>,
    pub failure: Failure,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    Segment,
    Cursors,
    Quarantine,
    Folder,
}

impl Part {
    pub fn of(name: &str) -> Self {
        match name.as_bytes()[0] {
            b'c' => Self::Cursors,
            b'q' => Self::Quarantine,
            _ => Self::Segment,
        }
    }
}

#[derive(Clone, Default)]
pub struct Machine {
    contents: Vec<Content>,
    names: Names,
    rng: Rng,
    pub operations: u64,
    pub faults: Vec<Fault>,
    /// Its syncs succeed and do nothing.
    pub ignored: Option<Part>,
    /// Files cannot grow beyond this many bytes in all.
    pub capacity: Option<usize>,
    pub bytes_read: usize,
    pub largest_read: usize,
    pub failures: u64,
    pub dead: bool,
    /// Set when a segment's sync fails, which drops its dirty pages.
    pub dropped_pages: bool,
    /// Set when there is no space to write the cursors in place.
    pub refused_cursors: bool,
}

impl Machine {
    /// Counts an operation, which `writes` to a part or else needs no space.
    fn attempt(&mut self, writes: Option<Part>) -> io::Result<()> {
        self.count(writes, true)
    }

    fn count(&mut self, writes: Option<Part>, needs_medium: bool) -> io::Result<()> {
        let now = self.operations;
        self.operations += 1;
        let due = |failure| self.faults.iter().any(|f| f.failure == failure && f.operations.contains(&now));
        self.dead |= due(Failure::Death);
        let kind = if self.dead || due(Failure::Broken) || (due(Failure::Away) && needs_medium) {
            io::ErrorKind::Other
        } else if due(Failure::Full) && writes.is_some() {
            self.refused_cursors |= writes == Some(Part::Cursors);
            io::ErrorKind::StorageFull
        } else {
            return Ok(());
        };
        self.failures += 1;
        Err(kind.into())
    }

    /// The same, and whether it takes effect, which one that fails may do too.
    fn attempt_change(&mut self, writes: Option<Part>) -> (io::Result<()>, bool) {
        let was_dead = self.dead;
        let result = self.count(writes, false);
        let effect = result.is_ok() || (!was_dead && self.rng.bool());
        (result, effect)
    }

    /// The page cache stays, though it may forget pages that a failed sync has left.
    pub fn kill(&mut self) {
        self.dead = false;
        if self.rng.u8(..4) == 0 {
            self.contents.iter_mut().for_each(Content::drop_clean_pages);
        }
    }

    pub fn cut_power(&mut self) {
        self.dead = false;
        self.names.write_back(|| self.rng.bool());
        for &index in self.names.cached.values() {
            self.contents[index].write_back_badly(&mut self.rng);
            self.contents[index].drop_clean_pages();
        }
    }

    pub fn files(&self) -> impl Iterator<Item = (&String, &Vec<u8>)> {
        self.names.cached.iter().map(|(name, &index)| (name, &self.contents[index].cached))
    }

    pub fn content(&mut self, name: &str) -> &mut Content {
        &mut self.contents[self.names.cached[name]]
    }

    /// Bytes in segments and quarantines.
    pub fn used(&self) -> usize {
        let counted = self.files().filter(|(name, _)| Part::of(name) != Part::Cursors);
        counted.map(|(_, bytes)| bytes.len()).sum()
    }
}

#[derive(Clone)]
pub struct SimDisk(Arc<Mutex<Machine>>);

struct SimFile {
    disk: SimDisk,
    index: usize,
    part: Part,
}

impl SimDisk {
    pub fn new(seed: u64) -> Self {
        Self(Arc::new(Mutex::new(Machine { rng: Rng::with_seed(seed), ..Machine::default() })))
    }

    pub fn machine(&self) -> MutexGuard<'_, Machine> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A copy without faults.
    pub fn fork(&self) -> Self {
        Self(Arc::new(Mutex::new(Machine { faults: Vec::new(), ..self.machine().clone() })))
    }

    /// The operations of `work` neither fail nor count.
    pub fn quietly<T>(&self, work: impl FnOnce() -> T) -> T {
        let mut machine = self.machine();
        let before = (std::mem::take(&mut machine.faults), machine.operations, std::mem::take(&mut machine.dead));
        drop(machine);
        let result = work();
        let machine = &mut *self.machine();
        (machine.faults, machine.operations, machine.dead) = before;
        result
    }

    /// Makes `work` fail from its operation number `at` on.
    pub fn failing<T>(&self, failure: Failure, at: u64, work: impl FnOnce() -> T) -> T {
        let from = self.machine().operations + at;
        self.machine().faults = vec![Fault { operations: from..u64::MAX, failure }];
        let result = work();
        self.machine().faults.clear();
        result
    }

    fn file(&self, name: &str) -> io::Result<Arc<dyn File>> {
        let index = *self.machine().names.cached.get(name).ok_or(io::ErrorKind::NotFound)?;
        Ok(Arc::new(SimFile { disk: self.clone(), index, part: Part::of(name) }))
    }
}

impl Disk for SimDisk {
    fn list(&self) -> io::Result<Vec<String>> {
        let mut machine = self.machine();
        machine.attempt(None)?;
        Ok(machine.names.cached.keys().rev().cloned().collect())
    }

    fn open(&self, name: &str) -> io::Result<Arc<dyn File>> {
        self.machine().attempt(None)?;
        self.file(name)
    }

    fn create(&self, name: &str) -> io::Result<Arc<dyn File>> {
        let mut machine = self.machine();
        let is_new = !machine.names.cached.contains_key(name);
        let (result, effect) = machine.attempt_change(is_new.then_some(Part::Folder));
        if is_new && effect {
            let index = machine.contents.len();
            machine.contents.push(Content::default());
            machine.names.set(name, Some(index));
        }
        drop(machine);
        result.and_then(|()| self.file(name))
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        let mut machine = self.machine();
        let (result, effect) = machine.attempt_change(None);
        if !machine.names.cached.contains_key(name) {
            return result.and(Err(io::ErrorKind::NotFound.into()));
        }
        if effect {
            machine.names.set(name, None);
        }
        result
    }

    fn sync(&self) -> io::Result<()> {
        let mut machine = self.machine();
        let (result, effect) = machine.attempt_change(None);
        if effect && machine.ignored != Some(Part::Folder) {
            machine.names.write_back(|| true);
        }
        result
    }
}

impl File for SimFile {
    fn size(&self) -> io::Result<u64> {
        let mut machine = self.disk.machine();
        machine.attempt(None)?;
        Ok(machine.contents[self.index].cached.len() as u64)
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let machine = &mut *self.disk.machine();
        machine.attempt(None)?;
        let (content, at) = (&machine.contents[self.index], offset as usize);
        if content.bad.contains(&at) {
            return Err(io::ErrorKind::Other.into());
        }
        let is_ahead = !content.bad.is_empty() && at < content.bad.start;
        let end = if is_ahead { content.bad.start } else { content.cached.len() };
        let len = buffer.len().min(end.saturating_sub(at));
        buffer[..len].copy_from_slice(&content.cached[at.min(end)..][..len]);
        machine.bytes_read += len;
        machine.largest_read = machine.largest_read.max(buffer.len());
        Ok(len)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        let machine = &mut *self.disk.machine();
        let (mut result, effect) = machine.attempt_change(Some(self.part));
        let (at, mut len) = (offset as usize, bytes.len());
        if result.is_err() && machine.rng.bool() {
            len = machine.rng.usize(..=len);
        }
        if let Some(capacity) = machine.capacity.filter(|_| self.part != Part::Cursors) {
            let end = machine.contents[self.index].cached.len() + capacity - machine.used();
            if at + len > end {
                (len, result) = (end.saturating_sub(at), Err(io::ErrorKind::StorageFull.into()));
            }
        }
        if effect && len > 0 {
            machine.contents[self.index].change(Change::Write(at, bytes[..len].into()));
        }
        result
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        let mut machine = self.disk.machine();
        let (result, effect) = machine.attempt_change(None);
        if effect {
            machine.contents[self.index].change(Change::Resize(len as usize));
        }
        result
    }

    fn sync(&self) -> io::Result<()> {
        let machine = &mut *self.disk.machine();
        let result = machine.attempt(Some(self.part));
        let content = &mut machine.contents[self.index];
        if result.is_ok() && machine.ignored != Some(self.part) {
            content.sync();
        } else if result.is_err() && !machine.dead {
            // File systems differ in whether the cache still shows what was not written.
            content.write_back_badly(&mut machine.rng);
            if machine.rng.bool() {
                content.drop_clean_pages();
            }
            machine.dropped_pages |= self.part == Part::Segment;
        }
        result
    }
}
