//! Seeded runs of uploads, checkpoints and crashes, over a log and a store that fail at random.

use std::{collections::BTreeSet, sync::Arc};

use anyhow::{Result, ensure};
use async_trait::async_trait;
use bytes::Bytes;
use fastrand::Rng;
use futures_util::{FutureExt, TryStreamExt};
use object_store::memory::InMemory;
use parking_lot::Mutex;
use umfeld_model::{
    Fields, Record,
    api::{Notification, Terms},
};

use super::{Entry, batch::Batch};
use crate::{
    Hub, Settings,
    access::Client,
    events::{Delivery, Role},
    seams::{Change, Log, Position, Seams, Sqlite, Store},
};

/// What outlasts a crash.
struct Disk {
    entries: Mutex<Vec<(Position, Bytes)>>,
    store: Sqlite,
    /// `None` while nothing fails.
    faults: Mutex<Option<Rng>>,
}

impl Disk {
    /// Comes before and after each change, since a failure does not say whether the change was made.
    fn may_fail(&self) -> Result<()> {
        ensure!(self.faults.lock().as_mut().is_none_or(|rng| rng.u8(..6) > 0), "a fault");
        Ok(())
    }
}

#[async_trait]
impl Log for Arc<Disk> {
    async fn append(&self, entries: &[(Position, Bytes)]) -> Result<()> {
        for entry in entries {
            self.may_fail()?;
            let mut stored = self.entries.lock();
            if stored.last().is_none_or(|last| last.0 < entry.0) {
                stored.push(entry.clone());
            }
        }
        self.may_fail()
    }

    async fn read(&self, after: Position) -> Result<Vec<(Position, Bytes)>> {
        Ok(self.entries.lock().iter().filter(|entry| entry.0 > after).take(3).cloned().collect())
    }

    async fn trim(&self, through: Position) -> Result<()> {
        self.may_fail().map(|()| self.entries.lock().retain(|entry| entry.0 > through))
    }
}

#[async_trait]
impl Store for Disk {
    async fn get(&self, key: &str) -> Result<Option<Bytes>> {
        self.may_fail().and(self.store.get(key).await)
    }

    async fn page(&self, prefix: &str, after: &str, limit: usize) -> Result<Vec<(String, Bytes)>> {
        self.store.page(prefix, after, limit).await
    }

    async fn write(&self, changes: &[Change]) -> Result<()> {
        self.may_fail()?;
        self.store.write(changes).await.and(self.may_fail())
    }

    async fn scrub(&self) -> Result<()> {
        self.store.scrub().await
    }
}

/// Each life of the hub has a runtime of its own, and dropping that is the crash.
fn life<T>(disk: &Arc<Disk>, files: &Arc<InMemory>, folder: &std::path::Path, live: impl AsyncFnOnce(&Hub) -> T) -> T {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().start_paused(true).build().unwrap();
    *disk.faults.lock() = None;
    let seams = Seams {
        log: Box::new(disk.clone()),
        store: disk.clone(),
        files: files.clone(),
        lock: tempfile::tempfile().unwrap(),
    };
    runtime.block_on(async { live(&Hub::on(seams, Settings::new(folder), Vec::new()).await.unwrap()).await })
}

fn upload(rng: &mut Rng) -> (Vec<u64>, Entry) {
    let seqs = Vec::from_iter((0..rng.usize(1..5)).map(|_| rng.u64(..150)));
    let record = |&seq| Record {
        run: "r".into(),
        seq,
        sensor: "s".into(),
        values: Fields::from_iter([("n", seq)]),
        ..Record::default()
    };
    let entry = Entry::Records(Batch::of("a", &Vec::from_iter(seqs.iter().map(record))));
    (seqs, entry)
}

#[test]
fn what_was_acknowledged_is_stored_once_and_notifies_once() {
    for seed in 0..12 {
        let (folder, files, mut rng) = (tempfile::tempdir().unwrap(), Arc::default(), Rng::with_seed(seed));
        let store = Sqlite::open(&folder.path().join("state")).unwrap();
        let disk = Arc::new(Disk { entries: Mutex::default(), store, faults: Mutex::default() });
        let terms = Terms { topic: "device/a".into(), ..Terms::default() };
        let id =
            life(&disk, &files, folder.path(), async |hub| hub.subscribe(&Client::admin(), terms).await.unwrap().id);
        let mut acknowledged = BTreeSet::new();
        for _ in 0..6 {
            life(&disk, &files, folder.path(), async |hub| {
                *disk.faults.lock() = Some(rng.fork());
                for _ in 0..rng.u8(..12) {
                    let (seqs, entry) = upload(&mut rng);
                    match rng.u8(..6) {
                        0 => _ = hub.checkpoint().await,
                        // These two are left under way, perhaps until the crash.
                        1 => _ = hub.checkpoint().now_or_never(),
                        2 => _ = hub.write(vec![entry]).now_or_never(),
                        _ => acknowledged.extend(hub.write(vec![entry]).await.into_iter().flat_map(|_| seqs.clone())),
                    }
                    tokio::task::yield_now().await;
                }
            });
        }
        life(&disk, &files, folder.path(), async |hub| {
            let history: Vec<_> = hub.history.query(Default::default()).try_concat().await.unwrap();
            let mut stored = Vec::from_iter(history.iter().map(|record| record.seq));
            stored.sort();
            assert!(
                stored.is_sorted_by(|a, b| a < b) && acknowledged.iter().all(|seq| stored.contains(seq)),
                "seed {seed}"
            );
            let deliveries = hub.listen(&Client::admin(), &id, Role::Onlooker).unwrap().next().now_or_never().flatten();
            let seq = |delivery| match delivery {
                Delivery::Notification(_, json) => {
                    serde_json::from_slice::<Notification>(&json).unwrap().properties.get("s.n")?.as_f64()
                }
                Delivery::Missed(..) => None,
            };
            let mut notified =
                Vec::from_iter(deliveries.into_iter().flatten().map(|delivery| seq(delivery).unwrap() as u64));
            notified.sort();
            assert_eq!(notified, stored, "seed {seed}");
            assert_eq!(hub.device("a").map_or(0, |device| device.health.records), stored.len() as u64, "seed {seed}");
        });
    }
}
