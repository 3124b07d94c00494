//! The log in a local journal, which has a thread to itself. An entry's time there is its position.

use std::{io, path::Path, sync::mpsc, thread};

use anyhow::{Context, Result};
use async_trait::async_trait;
use bytes::Bytes;
use tokio::sync::oneshot;
use umfeld_journal::{Batch, Bookmark, Folder, Journal, LaneId, Loss};

use super::{Log, Position};

/// With the largest entry on top, this fits a frame.
const FRAME_BYTES: usize = 1 << 20;
const READ_BYTES: usize = 4 << 20;

pub struct JournalLog(mpsc::Sender<Job>);

type Job = Box<dyn FnOnce(&mut Open) + Send>;

struct Open {
    journal: Journal,
    lane: LaneId,
    /// The last entry written since opening, durable or not.
    written: Position,
    /// Where the last read ended.
    reading: (Position, Bookmark),
}

impl JournalLog {
    pub async fn open(path: &Path) -> Result<Self> {
        let ((jobs, queue), (opened, outcome)) = (mpsc::channel::<Job>(), oneshot::channel());
        let folder = path.to_owned();
        thread::Builder::new().name("log".into()).spawn(move || match Open::new(&folder) {
            Ok(mut open) => {
                _ = opened.send(Ok(()));
                queue.into_iter().for_each(|job| job(&mut open));
            }
            Err(error) => _ = opened.send(Err(error)),
        })?;
        outcome.await?.with_context(|| format!("cannot open the log in {}", path.display()))?;
        Ok(Self(jobs))
    }

    async fn with<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Open) -> io::Result<T> + Send + 'static,
    ) -> Result<T> {
        let (done, outcome) = oneshot::channel();
        _ = self.0.send(Box::new(|open| _ = done.send(work(open))));
        outcome.await?.context("the log")
    }
}

#[async_trait]
impl Log for JournalLog {
    async fn append(&self, entries: &[(Position, Bytes)]) -> Result<()> {
        let entries = entries.to_vec();
        self.with(move |open| open.append(&entries)).await
    }

    async fn read(&self, after: Position) -> Result<Vec<(Position, Bytes)>> {
        self.with(move |open| open.read(after)).await
    }

    async fn trim(&self, through: Position) -> Result<()> {
        self.with(move |open| open.trim(through)).await
    }
}

impl Open {
    fn new(path: &Path) -> io::Result<Self> {
        // No quota: nothing leaves this log before it is in history.
        let mut journal = Journal::open(Folder::create(path)?, u64::MAX / 2)?;
        let lane = journal.assign(&[("hub", "")])?[0];
        // What the last writer left unsynced will be taken as stored from here on.
        journal.sync()?;
        Ok(Self { journal, lane, written: 0, reading: Default::default() })
    }

    fn append(&mut self, entries: &[(Position, Bytes)]) -> io::Result<()> {
        let mut batch = Batch::new(&[]);
        let mut rest = entries[entries.partition_point(|entry| entry.0 <= self.written)..].iter().peekable();
        while let Some((position, entry)) = rest.next() {
            batch.push([LaneId::ALL, self.lane], *position as i64, "", entry);
            if batch.len() >= FRAME_BYTES || rest.peek().is_none() {
                self.journal.append(&batch)?;
                self.written = *position;
                batch.clear();
            }
        }
        self.journal.sync()
    }

    fn read(&mut self, after: Position) -> io::Result<Vec<(Position, Bytes)>> {
        let mut from = if self.reading.0 == after { self.reading.1 } else { Bookmark::default() };
        let (mut entries, mut bytes) = (Vec::new(), 0);
        self.journal.peek(self.lane, &mut from, |_, entry| {
            if entry.time as Position > after {
                entries.push((entry.time as Position, Bytes::copy_from_slice(entry.payload)));
                bytes += entry.payload.len();
            }
            bytes < READ_BYTES
        })?;
        self.reading = (entries.last().map_or(after, |entry| entry.0), from);
        Ok(entries)
    }

    fn trim(&mut self, through: Position) -> io::Result<()> {
        let mut last = 0;
        while last < through {
            let taken = self.journal.read(self.lane, |_, entry| {
                last = entry.time as Position;
                last < through
            })?;
            let Some(taken) = taken.filter(|_| last <= through) else { break };
            self.journal.settle(taken);
        }
        for loss in self.journal.take_losses() {
            if let Loss::Damage { entries, .. } = loss {
                crate::say(format_args!("the log was damaged: {entries} of its entries could not be read"));
            }
        }
        self.journal.forget_delivered()
    }
}
