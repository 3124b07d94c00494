//! Merges files and unflushed batches into one sorted series of records, in bounded memory. It blocks.

use std::{
    cmp::Ordering,
    collections::{BinaryHeap, VecDeque, binary_heap::PeekMut},
    sync::Arc,
};

use anyhow::{Context, Result};
use umfeld_model::{Record, Text, Time};

use super::{
    Query, Shared,
    files::Files,
    key,
    manifest::{File, Manifest, SHARED_FOLDER, folder_of},
    read::{Group, bounds},
    stored_key,
};
use crate::log::batch::{Batch, Builder};

/// The weight of the records that all sources of one merge have read ahead.
const AHEAD_WEIGHT: usize = 64 << 20;
/// A chunk ends after so many values.
const CHUNK_VALUES: usize = 16 << 10;
/// So much of the unflushed records is decoded at once.
const PIECE_BYTES: usize = 64 << 10;

/// A query under way. Flushes, merges and erasures go on beneath it.
pub struct Scan {
    shared: Arc<Shared>,
    queries: Vec<Query>,
    /// With the manifest that it reads, and the count of erasures at that time.
    merge: Option<(Merge, Arc<Manifest>, u64)>,
    /// The key of the last record that it gave, and how many it gave with that key.
    last: Option<(Record, usize)>,
    /// Of those, how many the merge has yet to pass again.
    repeats: usize,
}

pub struct Merge {
    shared: Arc<Shared>,
    /// No record before this device and time is wanted.
    start: (Text, Time),
    unread: Vec<Cursor>,
    heap: BinaryHeap<Cursor>,
    /// Each cursor's part of [`AHEAD_WEIGHT`].
    share: usize,
}

struct Cursor {
    source: Source,
    /// Those of the merge that concern it.
    queries: Arc<[Query]>,
    ahead: std::vec::IntoIter<Record>,
    /// Among equal keys, the lower comes first.
    rank: usize,
}

enum Source {
    /// With the next row to read.
    File { file: File, group: usize, row: usize },
    /// By device. The first device's are sorted into pieces when their turn comes.
    Unflushed { batches: VecDeque<Batch>, pieces: VecDeque<Batch> },
}

impl Scan {
    pub fn new(shared: Arc<Shared>, queries: Vec<Query>) -> Self {
        Self { shared, queries, merge: None, last: None, repeats: 0 }
    }

    /// The same, from the start.
    pub fn again(&self) -> Self {
        Self::new(self.shared.clone(), self.queries.clone())
    }

    /// Records of one device and moment stay in one chunk, unless they are very many.
    pub fn next_chunk(&mut self) -> Result<Option<Vec<Record>>> {
        let erasures = self.shared.state.lock().erasures;
        self.merge.take_if(|(.., known)| *known != erasures);
        let (mut chunk, mut values) = (Vec::<Record>::new(), 0);
        while values < 2 * CHUNK_VALUES {
            let is_due = |next: &Record| {
                values < CHUNK_VALUES
                    || chunk.last().is_some_and(|last| (last.time, &last.device) == (next.time, &next.device))
            };
            let Some(record) = self.next_if(is_due)? else { break };
            let maps = record.nodes.iter().flatten().chain([&record.values]);
            values += maps
                .flat_map(|map| map.iter())
                .map(|(_, value)| 1 + value.as_str().map_or(0, str::len) / 32)
                .sum::<usize>();
            values += 3 + record.nodes.as_ref().map_or(0, Vec::len);
            chunk.push(record);
        }
        Ok(Some(chunk).filter(|chunk| !chunk.is_empty()))
    }

    fn next_if(&mut self, is_due: impl Fn(&Record) -> bool) -> Result<Option<Record>> {
        loop {
            let (merge, manifest, _) = match &mut self.merge {
                Some(open) => open,
                None => {
                    self.repeats = self.last.as_ref().map_or(0, |(_, count)| *count);
                    let opened = self.open();
                    self.merge.insert(opened)
                }
            };
            let record = match merge.next_if(&is_due) {
                Ok(Some(record)) => record,
                Err(error) if is_gone(&error) && !Arc::ptr_eq(manifest, &self.shared.state.lock().manifest) => {
                    self.merge = None;
                    continue;
                }
                end => return end,
            };
            match self.last.as_mut().map(|(last, count)| (key(&record).cmp(&key(last)), count)) {
                Some((Ordering::Less, _)) => continue,
                Some((Ordering::Equal, _)) if self.repeats > 0 => {
                    self.repeats -= 1;
                    continue;
                }
                Some((Ordering::Equal, count)) => *count += 1,
                _ => {
                    let (device, run, sensor) = (record.device.clone(), record.run.clone(), record.sensor.clone());
                    let last = Record { device, run, sensor, seq: record.seq, time: record.time, ..Record::default() };
                    (self.last, self.repeats) = (Some((last, 1)), 0);
                }
            }
            return Ok(Some(record));
        }
    }

    fn open(&self) -> (Merge, Arc<Manifest>, u64) {
        let start = self.last.as_ref().map(|(last, _)| (last.device.clone(), last.time));
        let mut merge = Merge::new(self.shared.clone(), start);
        let state = self.shared.state.lock();
        let is_wanted = |batch: &&Batch| self.queries.iter().any(|query| query.has_device(batch.device().as_bytes()));
        let mut batches = Vec::from_iter(state.unflushed.iter().map(|(_, batch)| batch).filter(is_wanted).cloned());
        let (manifest, erasures) = (state.manifest.clone(), state.erasures);
        drop(state);

        let folders = |query: &Query| Vec::from_iter(query.sensors.iter().map(|sensor| folder_of(sensor)));
        let asked = Vec::from_iter(self.queries.iter().map(|query| (query, folders(query))));
        // A sensor that is in the shared folder and has its own was in the shared one first.
        let (shared, own): (Vec<_>, _) = manifest.folders.iter().partition(|(name, _)| *name == SHARED_FOLDER);
        for (name, folder) in shared.into_iter().chain(own) {
            let concerns = |folders: &[Text]| folders.is_empty() || name == SHARED_FOLDER || folders.contains(name);
            let queries = asked.iter().filter(|(_, folders)| concerns(folders)).map(|(query, _)| (*query).clone());
            let queries = Arc::<[Query]>::from_iter(queries);
            let is_wanted = |file: &&File| queries.iter().any(|query| query.touches(file.first, file.last));
            folder.files.iter().filter(is_wanted).for_each(|file| merge.add_file(file, queries.clone()));
        }
        batches.retain(|batch| *batch.device() >= merge.start.0);
        batches.sort_by(|a, b| a.device().cmp(b.device()));
        merge.add(Source::Unflushed { batches: batches.into(), pieces: VecDeque::new() }, self.queries.clone().into());
        (merge, manifest, erasures)
    }
}

fn is_gone(error: &anyhow::Error) -> bool {
    matches!(error.downcast_ref(), Some(object_store::Error::NotFound { .. }))
}

impl Query {
    fn has_device(&self, device: &[u8]) -> bool {
        self.device.as_ref().is_none_or(|own| own.as_bytes() == device)
    }

    fn has(&self, sensor: &str, time: Time) -> bool {
        self.touches(time, time) && self.has_sensor(sensor)
    }
}

impl Merge {
    pub fn new(shared: Arc<Shared>, start: Option<(Text, Time)>) -> Self {
        let start = start.unwrap_or((Text::default(), Time::MIN));
        Self { shared, start, unread: Vec::new(), heap: BinaryHeap::new(), share: 0 }
    }

    /// In the order that their records came in.
    pub fn add_file(&mut self, file: &File, queries: Arc<[Query]>) {
        self.add(Source::File { file: file.clone(), group: 0, row: 0 }, queries);
    }

    fn add(&mut self, source: Source, queries: Arc<[Query]>) {
        self.unread.push(Cursor { source, queries, ahead: Vec::new().into_iter(), rank: self.unread.len() });
        self.share = AHEAD_WEIGHT / self.unread.len();
    }

    /// After an error it is of no more use.
    pub fn next_if(&mut self, is_due: impl Fn(&Record) -> bool) -> Result<Option<Record>> {
        while let Some(mut cursor) = self.unread.pop() {
            if cursor.read_ahead(&self.shared.files, &self.start, self.share)? {
                self.heap.push(cursor);
            }
        }
        let Some(mut first) = self.heap.peek_mut().filter(|first| is_due(first.head())) else { return Ok(None) };
        let record = first.ahead.next();
        if first.ahead.len() == 0 {
            self.unread.push(PeekMut::pop(first));
        }
        Ok(record)
    }
}

impl Cursor {
    /// In the heap, it always has one.
    fn head(&self) -> &Record {
        &self.ahead.as_slice()[0]
    }

    /// Says whether there was more.
    fn read_ahead(&mut self, files: &Files, start: &(Text, Time), weight: usize) -> Result<bool> {
        while self.ahead.len() == 0 {
            let read = match &mut self.source {
                Source::File { file, group, row } => read_rows(files, file, (group, row), &self.queries, start, weight)
                    .with_context(|| format!("cannot read the history's {}", file.path)),
                Source::Unflushed { batches, pieces } => read_piece(batches, pieces, &self.queries),
            };
            let Some(records) = read? else { return Ok(false) };
            self.ahead = records.into_iter();
        }
        Ok(true)
    }
}

/// What is wanted of the next rows, which may be nothing. `None` at the file's end.
fn read_rows(
    files: &Files,
    file: &File,
    (group, row): (&mut usize, &mut usize),
    queries: &[Query],
    start: &(Text, Time),
    weight: usize,
) -> Result<Option<Vec<Record>>> {
    let footer = files.footer(file)?;
    let Some(about) = footer.row_groups().get(*group) else { return Ok(None) };
    let (([lowest, highest], [first, last]), start) = (bounds(about)?, (start.0.as_bytes(), start.1));
    let may_be_here = |query: &Query| {
        query.touches(first, last) && query.device.as_ref().is_none_or(|id| (lowest..=highest).contains(&id.as_bytes()))
    };
    let (from, mut records) = (std::mem::take(row), Vec::new());
    if (highest, last) >= start && queries.iter().any(may_be_here) {
        let rows = Group::fetch(files, file, about)?;
        let (devices, times) = rows.index()?;
        let is_wanted = |&at: &usize| {
            let (device, time) = (devices[at].data(), Time::saturating(times[at]));
            queries.iter().any(|query| query.has_device(device) && query.touches(time, time)) && (device, time) >= start
        };
        if let Some((first, last)) = (from..rows.rows()).find(is_wanted).zip((from..rows.rows()).rfind(is_wanted)) {
            let end = (last + 1).min(first + rows.rows_within(weight));
            records = rows.records(first..end)?;
            records.retain(|record| queries.iter().any(|query| query.has(&record.sensor, record.time)));
            *row = if end <= last { end } else { 0 };
        }
    }
    *group += usize::from(*row == 0);
    Ok(Some(records))
}

fn read_piece(
    batches: &mut VecDeque<Batch>,
    pieces: &mut VecDeque<Batch>,
    queries: &[Query],
) -> Result<Option<Vec<Record>>> {
    if pieces.is_empty() {
        let Some(device) = batches.front().map(|batch| batch.device().clone()) else { return Ok(None) };
        let own = Vec::from_iter(batches.drain(..batches.partition_point(|batch| *batch.device() == device)));
        let mut records = Vec::from_iter(own.iter().flat_map(Batch::iter));
        records.retain(|record| queries.iter().any(|query| query.has(record.sensor, record.time)));
        records.sort_by_key(stored_key);
        let mut piece = Builder::new(&device);
        for record in records {
            piece.push(record);
            if piece.size() >= PIECE_BYTES {
                pieces.push_back(std::mem::replace(&mut piece, Builder::new(&device)).finish());
            }
        }
        pieces.push_back(piece.finish());
    }
    let piece = pieces.pop_front().expect("one was just added");
    let blank = Record { device: piece.device().clone(), ..Record::default() };
    let mut records = vec![blank; piece.len()];
    piece.iter().zip(&mut records).try_for_each(|(stored, record)| stored.read(record))?;
    Ok(Some(records))
}

/// Reversed, so that the heap gives the least.
impl Ord for Cursor {
    fn cmp(&self, other: &Self) -> Ordering {
        (key(other.head()), other.rank).cmp(&(key(self.head()), self.rank))
    }
}

impl PartialOrd for Cursor {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Cursor {
    fn eq(&self, other: &Self) -> bool {
        self.rank == other.rank
    }
}

impl Eq for Cursor {}
