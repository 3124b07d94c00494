use std::{
    fmt,
    sync::atomic::{AtomicI64, Ordering::SeqCst},
};

use fastrand::Rng;
use futures_util::TryStreamExt;
use object_store::{
    CopyOptions, GetOptions, GetResult, ListResult, MultipartUpload, ObjectMeta, ObjectStoreExt, PutMultipartOptions,
    PutOptions, PutPayload, PutResult, Result, memory::InMemory, path::Path,
};
use umfeld_model::{Fields, Value};

use super::{upkeep::FAN_IN, *};

fn fields(rng: &mut Rng) -> Fields {
    let keys = ["a", "A", "b.c", "time", "other", "nodes", "", "é\n", "mixed"];
    let keys = Vec::from_iter(keys.into_iter().filter(|_| rng.bool()));
    let value = |key| match rng.u8(..6) {
        0 => (key, Value::Bool(rng.bool())),
        1 => (key, Value::Int([i64::MIN, i64::MAX, 42][rng.usize(..3)])),
        2 => (key, Value::Int(rng.i64(-9..9))),
        3 => (key, Value::Float([-0.0, 42.0, 1e300, 5e-324][rng.usize(..4)])),
        4 => (key, Value::Float(rng.f64())),
        _ => (key, "\"é\0".repeat(rng.usize(..3)).into()),
    };
    keys.into_iter().map(value).collect()
}

/// Many have equal keys, and `n` tells them apart.
fn records(rng: &mut Rng, device: &str, count: usize) -> Vec<Record> {
    let record = |_| {
        let (mut values, run) = (fields(rng), ["", "r"][rng.usize(..2)].into());
        values.add("n", rng.u32(..));
        let nodes = rng.bool().then(|| (0..rng.usize(..3)).map(|_| fields(rng)).collect());
        let (time, sensor) = (Time::saturating(rng.i64(..50)), ["gps", "../Odd"][rng.usize(..2)].into());
        Record { device: device.into(), run, seq: [0, u64::MAX][rng.usize(..2)], time, sensor, values, nodes }
    };
    (0..count).map(record).collect()
}

/// The order of keys is not kept.
fn plain(mut records: Vec<Record>) -> Vec<Record> {
    for Record { values, nodes, .. } in &mut records {
        for fields in nodes.iter_mut().flatten().chain([values]) {
            let mut pairs = Vec::from_iter(std::mem::take(fields));
            pairs.sort_by(|a, b| a.0.cmp(&b.0));
            fields.extend(pairs);
        }
    }
    records
}

fn sorted(mut records: Vec<Record>) -> Vec<Record> {
    records.sort_by(|a, b| key(a).cmp(&key(b)));
    plain(records)
}

async fn read(history: &History, query: Query) -> Vec<Record> {
    plain(history.query(query).try_concat().await.unwrap())
}

async fn paths(store: &dyn ObjectStore) -> Vec<String> {
    store.list(None).map_ok(|object| object.location.to_string()).try_collect().await.unwrap()
}

#[tokio::test]
async fn any_record_comes_back_once_and_a_slow_reader_outlasts_flushes_and_merges() {
    let (mut rng, mut all) = (Rng::with_seed(1), Vec::new());
    let history = History::open(Arc::new(InMemory::new())).await.unwrap();
    for position in 1..=FAN_IN as u64 + 1 {
        history.flush(position - 1).await.unwrap();
        let device = ["a", "b", "c"][rng.usize(..3)];
        // The second fills several row groups.
        let mut new = records(&mut rng, device, if position == 2 { 16_000 } else { 100 });
        new[0].values.extend((0..300).filter(|_| position == 5).map(|n| (format!("k{n}"), n)));
        history.add(position, &Batch::of(device, &new));
        all.extend(new);
    }
    let (all, mut slow) = (sorted(all), history.query(Query::default()));
    let mut seen = slow.try_next().await.unwrap().unwrap();
    history.tidy(None).await.unwrap();
    history.flush(99).await.unwrap();
    assert!(history.shared.state.lock().manifest.files().any(|file| file.level == 1));
    seen.extend(slow.try_concat().await.unwrap());
    assert!(plain(seen) == all);
    let [from, to] = [10, 20].map(Time::saturating);
    for device in ["a", "b", "c"] {
        let query =
            Query { device: Some(device.into()), sensors: vec!["../Odd".into()], from: Some(from), to: Some(to) };
        let wanted = |own: &&Record| own.device == device && own.sensor != "gps" && (from..to).contains(&own.time);
        assert!(read(&history, query).await.iter().eq(all.iter().filter(wanted)));
    }
}

#[tokio::test]
async fn invented_sensors_share_a_folder_and_a_newer_version_is_refused() {
    let store = Arc::new(InMemory::new());
    let history = History::open(store.clone()).await.unwrap();
    let of = |sensor: String| Record { device: "a".into(), sensor: sensor.into(), ..Record::default() };
    history.add(1, &Batch::of("a", &Vec::from_iter((0..3000).map(|n| format!("s{n}")).chain(["wifi".into()]).map(of))));
    history.flush(1).await.unwrap();
    let paths = paths(&*store).await;
    assert!(paths.len() <= 2 * (crate::limits::FOLDERS + 2) + 1 && paths.contains(&"wifi/columns.parquet".into()));
    assert_eq!(read(&history, Query { sensors: vec!["s999".into()], ..Query::default() }).await, [of("s999".into())]);

    store.put(&manifest::MANIFEST.into(), r#"{"format":2}"#.into()).await.unwrap();
    assert!(History::open(store).await.err().unwrap().to_string().contains("newer version"));
}

/// Fails all changes but the next `left`. The first that fails may still take effect.
#[derive(Debug)]
struct Failing {
    inner: Arc<InMemory>,
    left: Arc<AtomicI64>,
    takes_effect: bool,
}

async fn attempt<T>(left: &AtomicI64, takes_effect: bool, change: impl Future<Output = Result<T>>) -> Result<T> {
    match left.fetch_sub(1, SeqCst) {
        1.. => return change.await,
        0 if takes_effect => _ = change.await,
        _ => {}
    }
    Err(object_store::Error::Generic { store: "failing", source: "as planned".into() })
}

impl fmt::Display for Failing {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("failing")
    }
}

#[async_trait::async_trait]
impl ObjectStore for Failing {
    async fn put_opts(&self, path: &Path, payload: PutPayload, options: PutOptions) -> Result<PutResult> {
        attempt(&self.left, self.takes_effect, self.inner.put_opts(path, payload, options)).await
    }

    fn delete_stream(&self, paths: BoxStream<'static, Result<Path>>) -> BoxStream<'static, Result<Path>> {
        let (inner, left, takes_effect) = (self.inner.clone(), self.left.clone(), self.takes_effect);
        let delete = move |path: Path| {
            let (inner, left) = (inner.clone(), left.clone());
            async move { attempt(&left, takes_effect, inner.delete(&path)).await.map(|()| path) }
        };
        paths.and_then(delete).boxed()
    }

    async fn put_multipart_opts(&self, path: &Path, options: PutMultipartOptions) -> Result<Box<dyn MultipartUpload>> {
        self.inner.put_multipart_opts(path, options).await
    }

    async fn get_opts(&self, path: &Path, options: GetOptions) -> Result<GetResult> {
        self.inner.get_opts(path, options).await
    }

    fn list(&self, prefix: Option<&Path>) -> BoxStream<'static, Result<ObjectMeta>> {
        self.inner.list(prefix)
    }

    async fn list_with_delimiter(&self, prefix: Option<&Path>) -> Result<ListResult> {
        self.inner.list_with_delimiter(prefix).await
    }

    async fn copy_opts(&self, from: &Path, to: &Path, options: CopyOptions) -> Result<()> {
        self.inner.copy_opts(from, to, options).await
    }
}

#[tokio::test]
async fn a_store_that_fails_at_any_step_loses_and_doubles_nothing() {
    let (mut rng, oldest, before) = (Rng::with_seed(2), Time::saturating(5), Arc::new(InMemory::new()));
    let log = Vec::from_iter((1..=FAN_IN as u64).map(|at| (at, records(&mut rng, ["a", "gone"][at as usize % 2], 4))));
    let replay = |history: &History| log.iter().for_each(|(at, own)| history.add(*at, &Batch::of(&own[0].device, own)));
    let history = History::open(before.clone()).await.unwrap();
    replay(&history);
    for position in 1..FAN_IN as u64 {
        history.flush(position).await.unwrap();
    }
    let all = sorted(log.iter().flat_map(|(_, records)| records.clone()).collect());
    let kept = Vec::from_iter(all.into_iter().filter(|record| record.device == "a" && record.time >= oldest));
    let work = async |history: &History| {
        history.flush(99).await?;
        history.tidy(None).await?;
        history.erase(&["gone".into()]).await?;
        history.tidy(Some(oldest)).await
    };
    for steps in 0.. {
        for (takes_effect, is_killed) in [(false, true), (true, true), (true, false)] {
            let (inner, left) = (Arc::new(before.fork()), Arc::new(AtomicI64::new(steps)));
            let store = Arc::new(Failing { inner, left: left.clone(), takes_effect });
            let mut history = History::open(store.clone()).await.unwrap();
            replay(&history);
            if work(&history).await.is_ok() {
                return assert!(steps > 15);
            }
            left.store(i64::MAX, SeqCst);
            if is_killed {
                history = History::open(store.clone()).await.unwrap();
                replay(&history);
            }
            work(&history).await.unwrap();
            assert!(read(&history, Query::default()).await == kept, "after {steps} steps");
            let manifest = history.shared.state.lock().manifest.clone();
            assert_eq!(paths(&*store).await.len(), 1 + manifest.folders.len() + manifest.files().count());
        }
    }
}
