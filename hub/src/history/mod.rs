//! Every record that was accepted: in memory until a checkpoint, and then in Parquet files.
//!
//! Invariants:
//! - The [`manifest`] names the live files, and the position through which they hold the log.
//!   Writing it is the one step that changes history. A file is written once, and never changed.
//! - A file is sorted by [`Key`]. Records with equal keys are in the order that they came in: within
//!   a file, and from one file of a folder to the next.
//! - So a reader needs no hold on files. If one of them is gone, it goes on from its last key.

mod export;
mod files;
mod gaps;
mod keeper;
mod manifest;
mod read;
mod scan;
mod schema;
#[cfg(test)]
mod tests;
mod upkeep;
mod write;

use std::{collections::VecDeque, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use bytes::Bytes;
pub use export::{Document, Export};
use files::Files;
use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};
use keeper::Keeper;
use manifest::{MANIFEST, Manifest, columns_path};
use object_store::ObjectStore;
use parking_lot::Mutex;
use scan::Scan;
use tokio::sync::Semaphore;
use umfeld_model::{Record, Text, Time};

use crate::{
    log::batch::{Batch, Stored},
    now,
    seams::Position,
};

/// Of the manifest and of the files.
const FORMAT: u32 = 1;
const STATUS: &str = "status";
/// Readers that work at the same moment. One that waits for its client is not among them.
const TURNS: usize = 4;

pub struct History {
    shared: Arc<Shared>,
    keeper: tokio::sync::Mutex<Keeper>,
    retention: Option<Duration>,
    /// Each backup under way has a clone.
    backups: Arc<()>,
    /// By client. Each export under way has a clone, and holds memory.
    exports: Mutex<crate::Map<Text, Arc<()>>>,
}

/// What readers need.
struct Shared {
    files: Files,
    state: Mutex<State>,
    turns: Arc<Semaphore>,
}

/// Each record is either in the manifest's files or unflushed.
#[derive(Default)]
struct State {
    manifest: Arc<Manifest>,
    unflushed: VecDeque<(Position, Batch)>,
    unflushed_bytes: usize,
    /// Ahead of the manifest's, if the entries in between held no records.
    through: Position,
    erasures: u64,
}

/// What is left open selects all.
#[derive(Clone, Debug, Default)]
pub struct Query {
    pub device: Option<Text>,
    pub sensors: Vec<Text>,
    pub from: Option<Time>,
    /// The first moment that is left out.
    pub to: Option<Time>,
}

/// Device, time, run, `seq` and sensor.
type Key<'a> = (&'a str, Time, &'a str, u64, &'a str);

/// Without a run, `seq` means nothing.
fn key(record: &Record) -> Key<'_> {
    (&record.device, record.time, &record.run, if record.run.is_empty() { 0 } else { record.seq }, &record.sensor)
}

/// The rest of the key, for records of one device.
fn stored_key<'a>(record: &Stored<'a>) -> (Time, &'a str, u64, &'a str) {
    (record.time, record.run, if record.run.is_empty() { 0 } else { record.id }, record.sensor)
}

impl Query {
    fn has_sensor(&self, sensor: &str) -> bool {
        self.sensors.is_empty() || self.sensors.iter().any(|name| name == sensor)
    }

    /// Whether it has any moment from `first` through `last`.
    fn touches(&self, first: Time, last: Time) -> bool {
        self.from.is_none_or(|from| last >= from) && self.to.is_none_or(|to| first < to)
    }
}

impl History {
    pub(crate) async fn open(files: Arc<dyn ObjectStore>) -> Result<Self> {
        let turns = Arc::new(Semaphore::new(TURNS));
        let shared = Arc::new(Shared { files: Files::new(files), state: Mutex::default(), turns });
        let keeper = Keeper::open(shared.clone()).await?.into();
        Ok(Self { shared, keeper, retention: None, backups: Arc::default(), exports: Mutex::default() })
    }

    /// Queries leave out what is older, whether or not it is removed yet.
    pub(crate) fn with_retention(self, retention: Option<Duration>) -> Self {
        Self { retention, ..self }
    }

    /// Records from before this have expired.
    pub fn oldest(&self) -> Option<Time> {
        self.retention.map(|span| Time::saturating(now().millis() - span.as_millis() as i64))
    }

    /// Takes batches in the log's order, and ignores one that the files hold. It is quick.
    pub(crate) fn add(&self, position: Position, batch: &Batch) {
        let mut state = self.shared.state.lock();
        if position > state.through {
            state.unflushed_bytes += batch.bytes().len();
            state.unflushed.push_back((position, batch.clone()));
        }
    }

    /// The files hold every batch up to this one.
    pub(crate) fn flushed_through(&self) -> Position {
        self.shared.state.lock().through
    }

    pub(crate) fn unflushed_bytes(&self) -> usize {
        self.shared.state.lock().unflushed_bytes
    }

    /// A few records at a time, by device and then by time.
    pub fn query(&self, query: Query) -> BoxStream<'static, Result<Vec<Record>>> {
        let mut scan = self.scan(vec![query]);
        self.in_steps(move || scan.next_chunk())
    }

    /// Each file's path and content, as of now. Tidying pauses until the stream is dropped.
    pub(crate) async fn files(&self) -> Result<BoxStream<'static, Result<(Arc<str>, Bytes)>>> {
        let mut keeper = self.keeper.lock().await;
        keeper.settle().await?;
        let (manifest, held) = (keeper.manifest(), (self.shared.clone(), self.backups.clone()));
        let paths = manifest.folders.keys().map(|name| columns_path(name));
        let paths = Vec::from_iter(paths.chain(manifest.files().map(|file| file.path.clone())));
        let read = move |path: Arc<str>| {
            let (shared, _) = held.clone();
            async move {
                let content = keeper::get(&shared, &path).await?.context("a device was erased meanwhile")?;
                Ok((path, content))
            }
        };
        Ok(stream::iter([Ok((MANIFEST.into(), manifest.encode().into()))])
            .chain(stream::iter(paths).then(read))
            .boxed())
    }

    /// Of the records that any of the queries selects. They all ask for the same device.
    fn scan(&self, mut queries: Vec<Query>) -> Scan {
        queries.iter_mut().for_each(|query| query.from = query.from.max(self.oldest()));
        Scan::new(self.shared.clone(), queries)
    }

    /// Calls `step` off the async threads whenever the stream is asked, until it gives `None` or fails.
    fn in_steps<T, S>(&self, step: S) -> BoxStream<'static, Result<T>>
    where
        T: Send + 'static,
        S: FnMut() -> Result<Option<T>> + Send + 'static,
    {
        let take_turn = |(mut step, turns): (S, Arc<Semaphore>)| async move {
            let turn = turns.clone().acquire_owned().await?;
            let (item, step) = tokio::task::spawn_blocking(move || ((step(), turn).0, step)).await?;
            Ok(item?.map(|item| (item, (step, turns))))
        };
        stream::try_unfold((step, self.shared.turns.clone()), take_turn).boxed()
    }
}
