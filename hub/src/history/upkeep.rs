//! What changes the files: flushes, merges, retention and erasure.

use std::{
    collections::BTreeMap,
    ops::Range,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::Result;
use tokio::task::spawn_blocking;
use umfeld_model::{Record, Text, Time};

use super::{
    History, Query,
    keeper::Keeper,
    manifest::{File, Manifest},
    scan::Merge,
    schema::Schema,
    stored_key,
    write::{Writer, Written},
};
use crate::{
    Map,
    log::batch::{Batch, Stored},
    now,
    seams::Position,
};

/// Of batches in one flush. A larger backlog takes several.
const FLUSH_BYTES: usize = 64 << 20;
/// A new folder takes its first columns from so many records.
const SAMPLE: usize = 256;
/// So many neighbours of one level are merged, so a record is written again once for each such factor.
pub const FAN_IN: usize = 12;
/// A file of this size is not merged again.
const FULL_BYTES: u64 = 12 << 20;
/// Of the files in one merge, whose result is made in memory.
const MERGE_BYTES: u64 = 64 << 20;
/// Tidying starts nothing new after so long, since flushes wait for it.
const TIDY_FOR: Duration = Duration::from_secs(3);
/// A file is written again once its first record has been expired for a tenth of the retention, or for this long.
const LONGEST_GRACE_MS: i64 = 86_400_000;

impl History {
    /// Writes the batches up to this position to files, and no later one.
    pub(crate) async fn flush(&self, through: Position) -> Result<()> {
        let mut keeper = self.keeper.lock().await;
        keeper.settle().await?;
        while let Some((last, batches)) = self.next_flush(through) {
            let manifest = Manifest { through: last, ..(*keeper.manifest()).clone() };
            let (mut manifest, written) = spawn_blocking(move || encode(manifest, batches)).await??;
            for (name, written) in written {
                let file = keeper.add(&name, 0, &written).await?;
                manifest.folders.entry(name).or_default().files.extend(file);
            }
            keeper.commit(manifest).await?;
        }
        let mut state = self.shared.state.lock();
        state.through = state.through.max(through);
        Ok(())
    }

    fn next_flush(&self, through: Position) -> Option<(Position, Vec<Batch>)> {
        let (state, mut bytes) = (self.shared.state.lock(), 0);
        let due = state.unflushed.iter().take_while(|(position, batch)| {
            bytes += batch.bytes().len();
            *position <= through && bytes - batch.bytes().len() < FLUSH_BYTES
        });
        let batches = Vec::from_iter(due.map(|(_, batch)| batch.clone()));
        Some((state.unflushed[batches.len().checked_sub(1)?].0, batches))
    }

    /// Merges small files, and removes records from before `oldest`.
    pub(crate) async fn tidy(&self, oldest: Option<Time>) -> Result<()> {
        let (mut keeper, started) = (self.keeper.lock().await, Instant::now());
        if Arc::strong_count(&self.backups) > 1 {
            return Ok(());
        }
        keeper.settle().await?;
        let has_expired = |file: &File| Some(file.last) < oldest;
        if keeper.manifest().files().any(has_expired) {
            let mut manifest = (*keeper.manifest()).clone();
            manifest.folders.values_mut().for_each(|folder| folder.files.retain(|file| !has_expired(file)));
            keeper.commit(manifest).await?;
        }
        let grace = |oldest: Time| ((now().millis() - oldest.millis()) / 10).clamp(0, LONGEST_GRACE_MS);
        let overdue = oldest.map(|oldest| Time::saturating(oldest.millis() - grace(oldest)));
        // A folder with a damaged file must not hold up the others, nor a busy one starve them.
        let (mut names, mut outcome) = (Vec::from_iter(keeper.manifest().folders.keys().cloned()), Ok(()));
        fastrand::shuffle(&mut names);
        for name in names {
            while started.elapsed() < TIDY_FOR
                && let Some(files) = keeper.manifest().folders.get(&name).and_then(|own| untidy(&own.files, overdue))
            {
                if let Err(error) = self.rewrite(&mut keeper, &name, files, oldest, &[]).await {
                    outcome = Err(error);
                    break;
                }
            }
        }
        outcome
    }

    /// Leaves nothing of these devices, whose batches are all flushed.
    pub(crate) async fn erase(&self, devices: &[Text]) -> Result<()> {
        let mut keeper = self.keeper.lock().await;
        keeper.settle().await?;
        let queries = Arc::from_iter(devices.iter().map(|id| Query { device: Some(id.clone()), ..Query::default() }));
        for (name, folder) in &keeper.manifest().folders {
            // From the end, since a file that is left empty goes.
            for (at, file) in folder.files.iter().enumerate().rev() {
                let mut theirs = Merge::new(self.shared.clone(), None);
                theirs.add_file(file, Arc::clone(&queries));
                if spawn_blocking(move || theirs.next_if(|_| true)).await??.is_some() {
                    self.rewrite(&mut keeper, name, at..at + 1, None, devices).await?;
                }
            }
        }
        self.shared.state.lock().erasures += 1;
        Ok(())
    }

    /// Puts one file in the place of some neighbours, with their records from `oldest` on but for those of `erased`.
    async fn rewrite(
        &self,
        keeper: &mut Keeper,
        name: &Text,
        places: Range<usize>,
        oldest: Option<Time>,
        erased: &[Text],
    ) -> Result<()> {
        let mut manifest = (*keeper.manifest()).clone();
        let folder = manifest.folders.entry(name.clone()).or_default();
        let (files, mut merge) = (&folder.files[places.clone()], Merge::new(self.shared.clone(), None));
        files.iter().for_each(|file| merge.add_file(file, [Query { from: oldest, ..Query::default() }].into()));
        let (level, erased) = (files[0].level + u8::from(files.len() > 1), erased.to_vec());
        let mut writer = Writer::new(&folder.schema)?;
        let written = spawn_blocking(move || {
            while let Some(record) = merge.next_if(|_| true)? {
                if !erased.contains(&record.device) {
                    writer.push(&record)?;
                }
            }
            writer.finish()
        });
        folder.files.splice(places, keeper.add(name, level, &written.await??).await?);
        keeper.commit(manifest).await
    }
}

/// The next files to write again: one with a record from before `overdue`, or enough small neighbours.
fn untidy(files: &[File], overdue: Option<Time>) -> Option<Range<usize>> {
    if let Some(at) = files.iter().position(|file| Some(file.first) < overdue) {
        return Some(at..at + 1);
    }
    let are_peers = |some: &[File]| some.iter().all(|file| file.level == some[0].level && file.bytes < FULL_BYTES);
    let (start, mut bytes) = (files.windows(FAN_IN).position(are_peers)?, 0);
    let fitting = files[start..start + FAN_IN].iter().take_while(|file| {
        bytes += file.bytes;
        bytes <= MERGE_BYTES
    });
    Some(start..start + fitting.count())
}

/// A file for each folder that the batches have records for, and the manifest with the columns that they need.
fn encode(mut manifest: Manifest, mut batches: Vec<Batch>) -> Result<(Manifest, Vec<(Text, Written)>)> {
    batches.sort_by(|a, b| a.device().cmp(b.device()));
    let devices = Vec::from_iter(batches.chunk_by(|a, b| a.device() == b.device()));
    // Each record goes with the number of its device, which is quicker to compare.
    let mut by_sensor = Map::<&str, Vec<(usize, Stored)>>::default();
    for (device, own) in devices.iter().enumerate() {
        for record in own.iter().flat_map(Batch::iter) {
            by_sensor.entry(record.sensor).or_default().push((device, record));
        }
    }
    // If folders run out, the sensors with the most records get the last.
    let mut by_sensor = Vec::from_iter(by_sensor);
    by_sensor.sort_by_key(|(sensor, records)| (std::cmp::Reverse(records.len()), *sensor));
    let mut by_folder = BTreeMap::<Text, Vec<_>>::new();
    for (sensor, mut records) in by_sensor {
        by_folder.entry(manifest.place(sensor)).and_modify(|all| all.append(&mut records)).or_insert(records);
    }
    let (mut files, mut record) = (Vec::new(), Record::default());
    for (name, mut records) in by_folder {
        records.sort_by_key(|(device, stored)| (*device, stored_key(stored)));
        let mut write = |schema: &Schema, records: &[(usize, Stored)]| {
            let mut writer = Writer::new(schema)?;
            for own in records.chunk_by(|a, b| a.0 == b.0) {
                record.device.clone_from(devices[own[0].0][0].device());
                for (_, stored) in own {
                    stored.read(&mut record)?;
                    writer.push(&record)?;
                }
            }
            writer.finish()
        };
        // New keys are rare, so it is cheaper to write twice then than always to look first.
        let schema = &mut manifest.folders.entry(name.clone()).or_default().schema;
        if *schema == Default::default() {
            *schema = write(schema, &records[..records.len().min(SAMPLE)])?.learned.into();
        }
        let mut written = write(schema, &records)?;
        while written.learned != **schema {
            *schema = written.learned.into();
            written = write(schema, &records)?;
        }
        files.push((name, written));
    }
    Ok((manifest, files))
}
