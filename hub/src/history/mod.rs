//! Every record that was accepted.

use std::sync::Arc;

use anyhow::Result;
use futures_util::{StreamExt, stream::BoxStream};
use object_store::ObjectStore;
use parking_lot::Mutex;
use umfeld_model::{Record, Text, Time};

use crate::{log::batch::Batch, seams::Position};

/// So far it writes no files, and is read from the log at each start.
pub struct History(Mutex<Vec<Batch>>);

/// What is left open selects all.
#[derive(Clone, Debug, Default)]
pub struct Query {
    pub device: Option<Text>,
    pub sensors: Vec<Text>,
    pub from: Option<Time>,
    /// The first moment that is left out.
    pub to: Option<Time>,
}

impl History {
    pub(crate) async fn open(_files: Arc<dyn ObjectStore>) -> Result<Self> {
        Ok(Self(Mutex::default()))
    }

    /// Takes batches in the log's order, and ignores one that the files hold. It is quick.
    pub(crate) fn add(&self, _position: Position, batch: &Batch) {
        self.0.lock().push(batch.clone());
    }

    /// The files hold every batch up to this one.
    pub(crate) fn flushed_through(&self) -> Position {
        0
    }

    pub(crate) fn unflushed_bytes(&self) -> usize {
        0
    }

    /// Writes the batches up to this position to files, and no later one.
    pub(crate) async fn flush(&self, _through: Position) -> Result<()> {
        Ok(())
    }

    /// Merges small files, and removes records from before `oldest`.
    pub(crate) async fn tidy(&self, _oldest: Option<Time>) -> Result<()> {
        Ok(())
    }

    /// Leaves nothing of these devices, whose batches are all flushed.
    pub(crate) async fn erase(&self, devices: &[Text]) -> Result<()> {
        self.0.lock().retain(|batch| !devices.contains(batch.device()));
        Ok(())
    }

    /// A few records at a time, by device and then by time.
    pub fn query(&self, query: Query) -> BoxStream<'static, Result<Vec<Record>>> {
        let mut records = Vec::new();
        for batch in self.0.lock().iter().filter(|batch| query.device.as_ref().is_none_or(|id| id == batch.device())) {
            for stored in batch.iter() {
                let mut record = Record { device: batch.device().clone(), ..Record::default() };
                if stored.read(&mut record).is_ok()
                    && (query.sensors.is_empty() || query.sensors.contains(&record.sensor))
                    && (query.from.unwrap_or(Time::MIN)..query.to.unwrap_or(Time::MAX)).contains(&record.time)
                {
                    records.push(record);
                }
            }
        }
        records.sort_by(|a, b| (&a.device, a.time).cmp(&(&b.device, b.time)));
        futures_util::stream::iter([Ok(records)]).boxed()
    }
}
