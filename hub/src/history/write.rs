//! Turns sorted records into a Parquet file.

use std::sync::Arc;

use anyhow::{Context, Result};
use bytes::Bytes;
use parquet::{
    basic::{Compression, Encoding, Type as Physical, ZstdLevel},
    data_type::{BoolType, ByteArray, ByteArrayType, DoubleType, Int64Type},
    file::{
        metadata::KeyValue,
        properties::{EnabledStatistics, WriterProperties},
        writer::{SerializedFileWriter, SerializedRowGroupWriter},
    },
    schema::types::SchemaDescriptor,
};
use umfeld_model::{Fields, Record, Text, Time, Value, same};

use super::{
    FORMAT,
    schema::{Columns, DEVICE, GROUP_WEIGHT, Kind, RECORD_WEIGHT, Schema, TIME, VALUE_WEIGHT, level},
};
use crate::Map;

/// In a file's metadata.
pub const FORMAT_KEY: &str = "umfeld.history.format";

pub struct Writer {
    file: SerializedFileWriter<Vec<u8>>,
    /// Device, run and sensor.
    names: [Repeats; 3],
    /// `seq` and time.
    numbers: [Cells; 2],
    values: Maps,
    nodes: Maps,
    /// For each slot of `nodes`: 0 if it begins a record, and else 1.
    repetitions: Vec<i16>,
    /// Of the row group so far.
    weight: usize,
    first: Time,
    last: Time,
}

pub struct Written {
    pub bytes: Bytes,
    /// `None` without records.
    pub times: Option<(Time, Time)>,
    /// The schema that would have suited the records.
    pub learned: Schema,
}

/// The columns of `values`, or of the nodes. Each has a slot for each map.
struct Maps {
    columns: Vec<Column>,
    places: Map<Text, usize>,
    other: Column,
    /// For each slot, the definition level of a column without a value there.
    absent: Vec<i16>,
    is_of_nodes: bool,
    learned: Columns,
    misfits: Fields,
}

struct Column {
    key: Text,
    kind: Kind,
    cells: Cells,
    /// Definition levels, up to its last value.
    levels: Vec<i16>,
}

/// A column of texts that seldom change: each with how often it comes in a row.
#[derive(Default)]
struct Repeats(Vec<(Text, usize)>);

enum Cells {
    Bool(Vec<bool>),
    Int(Vec<i64>),
    Float(Vec<f64>),
    /// All texts in a row, and where each ends.
    Text(Vec<u8>, Vec<usize>),
}

impl Writer {
    pub fn new(schema: &Schema) -> Result<Self> {
        let root = schema.parquet()?;
        let properties = properties(&SchemaDescriptor::new(root.clone()));
        Ok(Self {
            file: SerializedFileWriter::new(Vec::new(), root, Arc::new(properties))?,
            names: Default::default(),
            numbers: [Kind::Long; 2].map(Cells::new),
            values: Maps::new(&schema.values, false),
            nodes: Maps::new(&schema.nodes, true),
            repetitions: Vec::new(),
            weight: 0,
            first: Time::MAX,
            last: Time::MIN,
        })
    }

    pub fn push(&mut self, record: &Record) -> Result<()> {
        let ([device, run, sensor], [seq, time]) = (&mut self.names, &mut self.numbers);
        device.push(&record.device);
        run.push(&record.run);
        seq.push(&Value::Int(record.seq.cast_signed()));
        time.push(&Value::Int(record.time.millis()));
        sensor.push(&record.sensor);
        (self.first, self.last) = (self.first.min(record.time), self.last.max(record.time));

        self.weight += RECORD_WEIGHT + self.values.push(&record.values, 0);
        self.repetitions.push(0);
        match record.nodes.as_deref() {
            None => self.nodes.absent.push(level::NO_SCAN),
            Some([]) => self.nodes.absent.push(level::NOTHING_HEARD),
            Some(nodes) => nodes.iter().for_each(|node| self.weight += self.nodes.push(node, level::NODE)),
        }
        self.repetitions.resize(self.nodes.absent.len(), 1);
        if self.weight >= GROUP_WEIGHT { self.end_group() } else { Ok(()) }
    }

    fn end_group(&mut self) -> Result<()> {
        if std::mem::take(&mut self.weight) > 0 {
            let mut group = self.file.next_row_group()?;
            let [device, run, sensor] = &mut self.names;
            device.write(&mut group)?;
            run.write(&mut group)?;
            self.numbers.iter_mut().try_for_each(|cells| cells.write(&mut group, None, None))?;
            sensor.write(&mut group)?;
            self.values.write(&mut group, None)?;
            self.nodes.write(&mut group, Some(&self.repetitions))?;
            self.repetitions.clear();
            group.close()?;
        }
        Ok(())
    }

    pub fn finish(mut self) -> Result<Written> {
        self.end_group()?;
        Ok(Written {
            bytes: self.file.into_inner()?.into(),
            times: (self.first <= self.last).then_some((self.first, self.last)),
            learned: Schema { values: self.values.learned, nodes: self.nodes.learned },
        })
    }
}

/// Counters and times shrink as differences and texts in a dictionary. Floats are left to zstd.
fn properties(schema: &SchemaDescriptor) -> WriterProperties {
    let mut properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_key_value_metadata(Some(vec![KeyValue::new(FORMAT_KEY.into(), FORMAT.to_string())]))
        .set_dictionary_enabled(false)
        .set_statistics_enabled(EnabledStatistics::None)
        .set_statistics_truncate_length(None)
        .set_offset_index_disabled(true);
    for (at, column) in schema.columns().iter().enumerate() {
        let path = || column.path().clone();
        properties = match column.physical_type() {
            Physical::INT64 => properties.set_column_encoding(path(), Encoding::DELTA_BINARY_PACKED),
            Physical::BYTE_ARRAY => properties.set_column_dictionary_enabled(path(), true),
            _ => properties,
        };
        if [DEVICE, TIME].contains(&at) {
            properties = properties.set_column_statistics_enabled(path(), EnabledStatistics::Chunk);
        }
    }
    properties.build()
}

impl Maps {
    fn new(columns: &Columns, is_of_nodes: bool) -> Self {
        let column = |key: &str, kind| Column { key: key.into(), kind, cells: Cells::new(kind), levels: Vec::new() };
        Self {
            columns: columns.0.iter().map(|(key, kind)| column(key, *kind)).collect(),
            places: columns.0.iter().map(|(key, _)| key.clone()).zip(0..).collect(),
            other: column("", Kind::Text),
            absent: Vec::new(),
            is_of_nodes,
            learned: columns.clone(),
            misfits: Fields::new(),
        }
    }

    /// Gives the weight.
    fn push(&mut self, fields: &Fields, absent: i16) -> usize {
        self.absent.push(absent);
        let (mut next, mut before) = (0, None);
        let mut weight = size_of::<Fields>() + fields.len() * VALUE_WEIGHT + self.columns.len() * size_of::<i16>();
        for (key, value) in fields.iter() {
            // Keys mostly come in the order of the columns.
            let is_next = self.columns.get(next).is_some_and(|column| same(column.key.as_bytes(), key.as_bytes()));
            let place = if is_next { Some(next) } else { self.places.get(key).copied() };
            if !place.is_some_and(|place| self.columns[place].put(value, &self.absent)) {
                self.learned.learn(key, Kind::of(value), before, self.is_of_nodes);
                self.misfits.push(key.clone(), value.clone());
            }
            (next, before) = (place.map_or(next, |place| place + 1), Some(key));
            weight += value.as_str().map_or(0, str::len);
        }
        if !self.misfits.is_empty() {
            let json = serde_json::to_string(&self.misfits).expect("its keys are text");
            weight += json.len();
            self.other.put(&json.into(), &self.absent);
            self.misfits.clear();
        }
        weight
    }

    fn write(&mut self, group: &mut SerializedRowGroupWriter<Vec<u8>>, repetitions: Option<&[i16]>) -> Result<()> {
        for Column { cells, levels, .. } in self.columns.iter_mut().chain([&mut self.other]) {
            let all = if levels.is_empty() {
                &self.absent
            } else {
                levels.extend_from_slice(&self.absent[levels.len()..]);
                &*levels
            };
            cells.write(group, Some(all), repetitions)?;
            levels.clear();
        }
        self.absent.clear();
        Ok(())
    }
}

impl Repeats {
    #[inline]
    fn push(&mut self, text: &Text) {
        match self.0.last_mut() {
            Some((last, count)) if same(last.as_bytes(), text.as_bytes()) => *count += 1,
            _ => self.0.push((text.clone(), 1)),
        }
    }

    /// As the group's next column. A cell is costly to make, so a few are written again and again.
    fn write(&mut self, group: &mut SerializedRowGroupWriter<Vec<u8>>) -> Result<()> {
        let mut column = group.next_column()?.context("the schema lacks a column")?;
        for (text, count) in self.0.drain(..) {
            let cells = vec![ByteArray::from(text.as_str()); count.min(4 * count.isqrt())];
            for written in (0..count).step_by(cells.len()) {
                column.typed::<ByteArrayType>().write_batch(&cells[..cells.len().min(count - written)], None, None)?;
            }
        }
        Ok(column.close()?)
    }
}

impl Column {
    /// Into the last slot, if it can. Says whether the value will come back as it is.
    #[inline]
    fn put(&mut self, value: &Value, absent: &[i16]) -> bool {
        let (slot, kind) = (absent.len() - 1, Kind::of(value));
        let is_exact = kind == self.kind || (kind, self.kind) == (Kind::Int, Kind::Long);
        if self.levels.len() > slot || !self.cells.push(value) {
            return false;
        }
        if self.levels.len() < slot {
            self.levels.extend_from_slice(&absent[self.levels.len()..slot]);
        }
        self.levels.push(absent[slot] + 1);
        is_exact
    }
}

impl Cells {
    fn new(kind: Kind) -> Self {
        match kind {
            Kind::Bool => Self::Bool(Vec::new()),
            Kind::Int | Kind::Long => Self::Int(Vec::new()),
            Kind::Float => Self::Float(Vec::new()),
            Kind::Text => Self::Text(Vec::new(), Vec::new()),
        }
    }

    /// Says whether it takes such values.
    #[inline]
    fn push(&mut self, value: &Value) -> bool {
        match (self, value) {
            (Self::Bool(cells), Value::Bool(flag)) => cells.push(*flag),
            (Self::Int(cells), Value::Int(number)) => cells.push(*number),
            (Self::Float(cells), Value::Float(number)) => cells.push(*number),
            (Self::Float(cells), Value::Int(number)) => cells.push(*number as f64),
            (cells @ Self::Text(..), Value::Text(text)) => cells.push_text(text.as_bytes()),
            _ => return false,
        }
        true
    }

    #[inline]
    fn push_text(&mut self, text: &[u8]) {
        if let Self::Text(texts, ends) = self {
            texts.extend_from_slice(text);
            ends.push(texts.len());
        }
    }

    /// As the group's next column. Afterwards it is empty.
    fn write(
        &mut self,
        group: &mut SerializedRowGroupWriter<Vec<u8>>,
        levels: Option<&[i16]>,
        repetitions: Option<&[i16]>,
    ) -> Result<()> {
        let mut column = group.next_column()?.context("the schema lacks a column")?;
        match self {
            Self::Bool(cells) => {
                column.typed::<BoolType>().write_batch(cells.drain(..).as_slice(), levels, repetitions)
            }
            Self::Int(cells) => {
                column.typed::<Int64Type>().write_batch(cells.drain(..).as_slice(), levels, repetitions)
            }
            Self::Float(cells) => {
                column.typed::<DoubleType>().write_batch(cells.drain(..).as_slice(), levels, repetitions)
            }
            Self::Text(texts, ends) => {
                let mut rest = Bytes::copy_from_slice(texts.drain(..).as_slice());
                let mut start = 0;
                let cut = |end| ByteArray::from(rest.split_to(end - std::mem::replace(&mut start, end)));
                let cells = Vec::from_iter(ends.drain(..).map(cut));
                column.typed::<ByteArrayType>().write_batch(&cells, levels, repetitions)
            }
        }?;
        Ok(column.close()?)
    }
}
