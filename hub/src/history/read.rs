//! Turns rows of a row group back into records.

use std::{fmt, ops::Range, sync::Arc};

use anyhow::{Context, Result, bail, ensure};
use bytes::{Buf, Bytes, buf::Reader};
use parquet::{
    basic::Type as Physical,
    column::reader::ColumnReaderImpl,
    data_type::{BoolType, ByteArray, ByteArrayType, DataType, DoubleType, Int64Type},
    errors::ParquetError,
    file::{
        metadata::RowGroupMetaData,
        reader::{ChunkReader, Length},
        serialized_reader::SerializedPageReader,
        statistics::Statistics,
    },
};
use serde::de::{Deserializer, MapAccess, Visitor};
use umfeld_model::{Fields, Record, Text, Time, Value, input::Scalar};

use super::{
    files::Files,
    manifest::File,
    schema::{DEVICE, FIXED, GROUP_WEIGHT, OTHER, RECORD_WEIGHT, TIME, VALUE_WEIGHT, level},
};

pub struct Group<'a> {
    about: &'a RowGroupMetaData,
    pub bytes: Arc<Window>,
}

/// A part of a file, addressed as in the whole.
pub struct Window {
    start: u64,
    bytes: Bytes,
}

/// Some rows of one column.
struct Cells<T> {
    values: Vec<T>,
    levels: Vec<i16>,
    repetitions: Vec<i16>,
}

/// The first and last of a group's devices and of its times, by its statistics.
pub fn bounds(about: &RowGroupMetaData) -> Result<([&[u8]; 2], [Time; 2])> {
    let statistics = |column: usize| about.columns().get(column)?.statistics();
    let both = || {
        let (devices, Statistics::Int64(times)) = (statistics(DEVICE)?, statistics(TIME)?) else { return None };
        let times = [*times.min_opt()?, *times.max_opt()?].map(Time::saturating);
        Some(([devices.min_bytes_opt()?, devices.max_bytes_opt()?], times))
    };
    both().context("a row group lacks its statistics")
}

impl<'a> Group<'a> {
    pub fn fetch(files: &Files, file: &File, about: &'a RowGroupMetaData) -> Result<Self> {
        let (first, last) = about.columns().first().zip(about.columns().last()).context("it has no columns")?;
        let ((start, _), (last_start, last_length)) = (first.byte_range(), last.byte_range());
        Ok(Self { about, bytes: Window { start, bytes: files.read(file, start..last_start + last_length)? }.into() })
    }

    pub fn rows(&self) -> usize {
        self.about.num_rows() as usize
    }

    /// About how many of its rows have this weight.
    pub fn rows_within(&self, weight: usize) -> usize {
        let slots = self.about.columns().iter().map(|column| column.num_values() as usize).sum::<usize>();
        let own = self.rows() * RECORD_WEIGHT + slots * VALUE_WEIGHT + self.about.total_byte_size() as usize;
        (self.rows() * weight / own.clamp(1, GROUP_WEIGHT)).max(1)
    }

    /// The device and the time of each row.
    pub fn index(&self) -> Result<(Vec<ByteArray>, Vec<i64>)> {
        let all = 0..self.rows();
        Ok((self.cells::<ByteArrayType>(DEVICE, &all)?.values, self.cells::<Int64Type>(TIME, &all)?.values))
    }

    pub fn records(&self, rows: Range<usize>) -> Result<Vec<Record>> {
        let texts = |column| self.cells::<ByteArrayType>(column, &rows).map(|cells| cells.values);
        let numbers = |column| self.cells::<Int64Type>(column, &rows).map(|cells| cells.values);
        let (devices, runs, seqs, times, sensors) = (texts(0)?, texts(1)?, numbers(2)?, numbers(3)?, texts(4)?);
        let columns = self.about.columns();
        let of_nodes = columns.partition_point(|column| column.column_descr().max_rep_level() == 0);
        // Room for the usual keys, which is not all of a wide folder's.
        let fields = |columns: usize| Fields::with_capacity(columns.saturating_sub(1).min(16));
        let record = |at: usize| {
            Ok(Record {
                device: text(&devices[at])?,
                run: text(&runs[at])?,
                seq: seqs[at].cast_unsigned(),
                time: Time::saturating(times[at]),
                sensor: text(&sensors[at])?,
                values: fields(of_nodes - FIXED.len()),
                nodes: None,
            })
        };
        let mut records = (0..rows.len()).map(record).collect::<Result<Vec<_>>>()?;
        let mut slots = Vec::from_iter(records.iter_mut().map(|record| Some(&mut record.values)));
        (FIXED.len()..of_nodes).try_for_each(|column| self.fill(column, &rows, &mut slots))?;

        // The last column is the nodes' `other`, which every file has.
        let shape = self.cells::<ByteArrayType>(columns.len() - 1, &rows)?;
        let mut levels = shape.levels.iter();
        for (record, slots) in records.iter_mut().zip(shape.repetitions.chunk_by(|_, &next| next > 0)) {
            record.nodes = match levels.nth(slots.len() - 1).copied() {
                None | Some(level::NO_SCAN) => None,
                Some(level::NOTHING_HEARD) => Some(Vec::new()),
                Some(_) => Some(slots.iter().map(|_| fields(columns.len() - of_nodes)).collect()),
            };
        }
        let mut slots = Vec::with_capacity(shape.levels.len());
        for record in &mut records {
            match record.nodes.as_deref_mut() {
                None | Some([]) => slots.push(None),
                Some(nodes) => slots.extend(nodes.iter_mut().map(Some)),
            }
        }
        (of_nodes..columns.len()).try_for_each(|column| self.fill(column, &rows, &mut slots))?;
        Ok(records)
    }

    /// Adds a column's values to the maps that its slots stand for.
    fn fill(&self, column: usize, rows: &Range<usize>, slots: &mut [Option<&mut Fields>]) -> Result<()> {
        let about = self.about.column(column).column_descr();
        let (key, present) = (Text::from(about.name()), about.max_def_level());
        let add = |fields: &mut Fields, value: Value| {
            fields.push(key.clone(), value);
            Ok(())
        };
        match about.physical_type() {
            Physical::BOOLEAN => {
                self.cells::<BoolType>(column, rows)?.deal(present, slots, |to, flag| add(to, flag.into()))
            }
            Physical::INT64 => {
                self.cells::<Int64Type>(column, rows)?.deal(present, slots, |to, int| add(to, int.into()))
            }
            Physical::DOUBLE => {
                self.cells::<DoubleType>(column, rows)?.deal(present, slots, |to, float| add(to, float.into()))
            }
            Physical::BYTE_ARRAY => self.cells::<ByteArrayType>(column, rows)?.deal(present, slots, |to, bytes| {
                if key == OTHER { add_others(to, bytes.data()) } else { add(to, text(&bytes)?.into()) }
            }),
            other => bail!("the column {key:?} is of type {other}"),
        }
    }

    fn cells<T: DataType>(&self, column: usize, rows: &Range<usize>) -> Result<Cells<T::T>> {
        let chunk = self.about.columns().get(column).context("a column is missing")?;
        ensure!(chunk.column_type() == T::get_physical_type(), "a column has another type");
        let pages = SerializedPageReader::new(self.bytes.clone(), chunk, self.rows(), None)?;
        let mut reader = ColumnReaderImpl::<T>::new(chunk.column_descr_ptr(), Box::new(pages));
        let mut cells = Cells { values: Vec::new(), levels: Vec::new(), repetitions: Vec::new() };
        reader.skip_records(rows.start)?;
        let (read, ..) = reader.read_records(
            rows.len(),
            Some(&mut cells.levels),
            Some(&mut cells.repetitions),
            &mut cells.values,
        )?;
        ensure!(read == rows.len(), "a column is cut short");
        Ok(cells)
    }
}

impl<T> Cells<T> {
    fn deal(
        self,
        present: i16,
        slots: &mut [Option<&mut Fields>],
        add: impl Fn(&mut Fields, T) -> Result<()>,
    ) -> Result<()> {
        ensure!(self.levels.len() == slots.len(), "its columns differ in length");
        let filled = slots.iter_mut().zip(self.levels).filter(|(_, level)| *level == present);
        filled
            .zip(self.values)
            .try_for_each(|((fields, _), value)| add(fields.as_mut().context("a stray value")?, value))
    }
}

fn text(bytes: &ByteArray) -> Result<Text> {
    Ok(Text::from_utf8(bytes.data())?)
}

/// An integer in a column of floats is in `other` too, and takes its place back.
fn add_others(fields: &mut Fields, json: &[u8]) -> Result<()> {
    let mut others = serde_json::Deserializer::from_slice(json).deserialize_map(Pairs)?;
    let exact = |(key, value): (Text, Value)| {
        let twin = matches!(value, Value::Float(_)).then(|| others.iter().position(|other| other.0 == key));
        twin.flatten().map_or((key, value), |at| others.remove(at))
    };
    *fields = std::mem::take(fields).into_iter().map(exact).collect();
    fields.extend(others);
    Ok(())
}

/// Unlike [`Fields`], this has no limits: what was stored must come back.
struct Pairs;

impl<'de> Visitor<'de> for Pairs {
    type Value = Vec<(Text, Value)>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a flat object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut pairs = Vec::new();
        while let Some((key, Scalar(value))) = map.next_entry()? {
            pairs.extend(value.map(|value| (key, value)));
        }
        Ok(pairs)
    }
}

impl Length for Window {
    fn len(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }
}

impl ChunkReader for Window {
    type T = Reader<Bytes>;

    fn get_read(&self, start: u64) -> Result<Self::T, ParquetError> {
        Ok(self.get_bytes(start, self.len().saturating_sub(start) as usize)?.reader())
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes, ParquetError> {
        let start = start.checked_sub(self.start).ok_or_else(|| ParquetError::EOF("before its row group".into()))?;
        self.bytes.get_bytes(start, length)
    }
}
