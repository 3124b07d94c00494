//! Which records the hub already has.
//!
//! Filters and retries leave `seq` with holes and out of order, so this keeps sets. They are cut
//! into blocks, of which only those in use are in memory.

use std::{collections::hash_map::Entry, ops::RangeInclusive, sync::Arc};

use anyhow::Result;
use rangemap::RangeInclusiveSet;
use umfeld_model::Text;

use crate::{
    Map,
    log::batch::{Batch, Builder, Stored},
    seams::{Change, Store},
};

pub struct Seen {
    store: Arc<dyn Store>,
    blocks: Map<Key, Block>,
    forgotten: Vec<Text>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    device: Text,
    run: Text,
    number: i64,
}

struct Block {
    ids: RangeInclusiveSet<u64>,
    changed: bool,
}

/// Hashes are not near each other, so they go by the hour of their record.
fn block_number(record: &Stored) -> i64 {
    if record.run.is_empty() { record.time.millis() / 3_600_000 } else { (record.id >> 16) as i64 }
}

/// No name holds a control character.
fn prefix(device: &str) -> String {
    format!("seen/{device}\t")
}

impl Key {
    fn stored(&self) -> String {
        format!("{}{}\t{}", prefix(&self.device), self.run, self.number)
    }
}

/// The batch's ids in their order, with consecutive ones joined: usually that is one stretch.
fn stretches(batch: &Batch) -> Vec<(Key, RangeInclusive<u64>)> {
    let mut all: Vec<(Key, RangeInclusive<u64>)> = Vec::new();
    for record in batch.iter() {
        let number = block_number(&record);
        match all.last_mut() {
            Some((key, ids))
                if ids.end().checked_add(1) == Some(record.id)
                    && key.number == number
                    && umfeld_model::same(key.run.as_bytes(), record.run.as_bytes()) =>
            {
                *ids = *ids.start()..=record.id;
            }
            _ => all
                .push((Key { device: batch.device().clone(), run: record.run.into(), number }, record.id..=record.id)),
        }
    }
    all
}

impl Seen {
    pub fn new(store: Arc<dyn Store>) -> Self {
        Self { store, blocks: Map::default(), forgotten: Vec::new() }
    }

    pub async fn load(&mut self, batch: &Batch) -> Result<()> {
        for (key, _) in stretches(batch) {
            if let Entry::Vacant(place) = self.blocks.entry(key) {
                let ids = self.store.get_json(&place.key().stored()).await?.unwrap_or_default();
                place.insert(Block { ids, changed: false });
            }
        }
        Ok(())
    }

    /// Gives the records that are new, which from now on they are not. [`Self::load`] comes first.
    pub fn sift(&mut self, batch: Batch) -> Batch {
        let mut is_new = Vec::with_capacity(batch.len());
        for (key, ids) in stretches(&batch) {
            let block = self.blocks.get_mut(&key).expect("the batch's blocks are loaded");
            let any_known = block.ids.overlaps(&ids);
            is_new.extend(ids.clone().map(|id| !(any_known && block.ids.contains(&id))));
            block.ids.insert(ids);
            block.changed = true;
        }
        if !is_new.contains(&false) {
            return batch;
        }
        let mut new = Builder::new(batch.device());
        batch.iter().zip(is_new).filter(|(_, is_new)| *is_new).for_each(|(record, _)| new.push(record));
        new.finish()
    }

    pub fn forget(&mut self, device: &Text) {
        self.blocks.retain(|key, _| key.device != *device);
        self.forgotten.push(device.clone());
    }

    /// What has changed since the last cut. If that one is stored, the other blocks leave memory.
    pub fn cut(&mut self, all_stored: bool) -> Vec<Change> {
        let mut changes = Vec::from_iter(self.forgotten.drain(..).map(|device| Change::RemoveAll(prefix(&device))));
        self.blocks.retain(|key, block| {
            changes.extend(block.changed.then(|| Change::json(key.stored(), &block.ids)));
            std::mem::take(&mut block.changed) || !all_stored
        });
        changes
    }
}

#[cfg(test)]
mod tests {
    use umfeld_model::Record;

    use super::*;
    use crate::{Set, seams::Sqlite};

    #[tokio::test]
    async fn each_record_passes_once_in_any_order_and_across_evictions() {
        let folder = tempfile::tempdir().unwrap();
        let store: Arc<dyn Store> = Arc::new(Sqlite::open(&folder.path().join("state")).unwrap());
        let (mut seen, mut passed, mut rng) = (Seen::new(store.clone()), Set::default(), fastrand::Rng::with_seed(5));
        for round in 0..400 {
            let run = ["a", "b"][rng.usize(..2)];
            let first = [0, 65_300, u64::MAX - 420][rng.usize(..3)] + rng.u64(..400);
            let seqs = Vec::from_iter((0..=20).map(|step| first + if rng.u8(..5) == 0 { step / 2 } else { step }));
            let records = Vec::from_iter(seqs.iter().map(|&seq| Record { run: run.into(), seq, ..Record::default() }));
            let batch = Batch::of("phone", &records);
            seen.load(&batch).await.unwrap();
            let new = Vec::from_iter(seen.sift(batch).iter().map(|record| record.id));
            assert_eq!(new, Vec::from_iter(seqs.into_iter().filter(|&seq| passed.insert((run, seq)))));
            if round % 7 == 0 {
                store.write(&seen.cut(true)).await.unwrap();
            }
        }
    }
}
