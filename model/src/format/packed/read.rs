//! Reads a batch into tables, and gives its records. It follows the steps of `write`.

use std::{collections::HashSet, ops::Range};

use super::{
    Error, Result,
    column::{Cell, Rows},
    decimal, frame,
    range::{Coder, Odds, Reader},
    scans::{Attendance, Order},
    stream::{Stream, Topic},
    table::{Column, KINDS, Kind, Row, Sorting, Table, cell_float},
    weight::{self, MAX_WEIGHT},
};
use crate::{Fields, Record, Text, Time, Value, limits};

/// Twice what a record may have, which leaves room for a sink's tags.
const MAX_KEYS: usize = 2 * limits::KEYS;

/// A batch that has been read and checked in full.
pub struct Batch {
    texts: Vec<Text>,
    /// Each record's sensor, device, run, seq and time. The sensors' names are the first texts.
    heads: [Vec<Cell>; 5],
    sensors: Vec<Sensor>,
    weight: u64,
}

struct Sensor {
    values: Table,
    nodes: Table,
    /// Each record's rows in `nodes`.
    scans: Vec<Option<Range<u32>>>,
}

impl Batch {
    /// Takes the first batch off `input`, if it is sound and weighs at most `max_weight`.
    pub fn read(input: &mut &[u8], max_weight: u64) -> Result<Self> {
        let (body, rest) = frame::read(input)?;
        let max_weight = max_weight.min(MAX_WEIGHT).min(weight::PER_BYTE * body.len() as u64);
        let batch = Body { stream: Stream::new(Reader::new(body), max_weight), texts: Vec::new() }.batch()?;
        *input = rest;
        Ok(batch)
    }

    /// About the size of its records, in bytes.
    pub fn weight(&self) -> u64 {
        self.weight
    }

    /// Each is built only when it is asked for.
    pub fn records(&self) -> impl ExactSizeIterator<Item = Record> {
        let mut next_rows = vec![0; self.sensors.len()];
        (0..self.heads[0].len()).map(move |at| {
            let mut record = Record::default();
            self.fill(at, &mut next_rows, &mut record);
            record
        })
    }

    /// Shows the same in their order, in memory that is reused.
    pub fn try_for_each<E>(
        &self,
        mut show: impl FnMut(&mut Record) -> std::result::Result<(), E>,
    ) -> std::result::Result<(), E> {
        let (mut next_rows, mut records) = (vec![0; self.sensors.len()], vec![Record::default(); self.sensors.len()]);
        self.heads[0].iter().enumerate().try_for_each(|(at, sensor)| {
            let record = &mut records[sensor.value as usize];
            self.fill(at, &mut next_rows, record);
            show(record)
        })
    }

    #[inline]
    fn fill(&self, at: usize, next_rows: &mut [u32], record: &mut Record) {
        let [name, device, run, seq, time] = self.heads.each_ref().map(|cells| cells[at].value);
        let (sensor, row) = (&self.sensors[name as usize], next_rows[name as usize]);
        next_rows[name as usize] += 1;
        [record.sensor, record.device, record.run] = [name, device, run].map(|text| self.texts[text as usize].clone());
        (record.seq, record.time) = (seq as u64, Time::saturating(time));
        self.fields(&sensor.values, row, &mut record.values);
        record.nodes = sensor.scans[row as usize].clone().map(|rows| {
            let mut nodes = record.nodes.take().unwrap_or_default();
            nodes.resize_with(rows.len(), Fields::new);
            rows.zip(&mut nodes).for_each(|(row, node)| self.fields(&sensor.nodes, row, node));
            nodes
        });
    }

    #[inline]
    fn fields(&self, table: &Table, row: u32, fields: &mut Fields) {
        fields.clear();
        fields.0.extend(table.row(row).map(|(column, cell)| {
            let Column { key, kind } = &table.columns[column as usize];
            let value = match kind {
                Kind::Bool => Value::Bool(cell == 1),
                Kind::Int => Value::Int(cell),
                Kind::Float => Value::Float(cell_float(cell)),
                Kind::Text => Value::Text(self.texts[cell as usize].clone()),
            };
            (key.clone(), value)
        }));
    }
}

struct Body<'a> {
    stream: Stream<Reader<'a>>,
    texts: Vec<Text>,
}

fn check(is_sound: bool, fault: &'static str) -> Result<()> {
    if is_sound { Ok(()) } else { Err(Error::Malformed(fault)) }
}

fn blanks(count: usize) -> Vec<Cell> {
    Cell::all(std::iter::repeat_n(0, count))
}

impl Body<'_> {
    fn batch(mut self) -> Result<Batch> {
        let count = self.stream.count(0, weight::RECORD)?;
        let [mut owners, mut devices, mut runs, mut seqs, mut times] = [count; 5].map(blanks);
        let mut rows = Rows::new(owners.iter().map(|_| (0, 0)));
        self.texts(&mut rows, &mut owners)?;
        let sensors = self.texts.len();
        self.stream.charge(sensors, weight::SENSOR)?;
        self.texts(&mut rows, &mut devices)?;
        self.texts(&mut rows, &mut runs)?;
        rows.numbers(&mut self.stream, &mut seqs)?;
        let mut rows = Rows::new(owners.iter().map(|owner| (owner.value as u32, 0)));
        rows.numbers(&mut self.stream, &mut times)?;

        let mut times_by_sensor = vec![Vec::new(); sensors];
        for (owner, time) in owners.iter().zip(&times) {
            check(Time::from_millis(time.value).is_ok(), "a time is out of range")?;
            times_by_sensor[owner.value as usize].push(time.value);
        }
        let sensors = times_by_sensor.iter().map(|times| self.sensor(times)).collect::<Result<_>>()?;
        check(self.stream.coder.is_at_end(), "its body does not end with its records")?;
        let heads = [owners, devices, runs, seqs, times];
        Ok(Batch { texts: self.texts, heads, sensors, weight: self.stream.weight })
    }

    fn sensor(&mut self, times: &[i64]) -> Result<Sensor> {
        check(!times.is_empty(), "a sensor has no record")?;
        let values = self.table(Rows::new(times.iter().map(|&time| (0, time))))?;
        let mut is_scan = Odds::EVEN;
        let scans = times.iter().map(|_| self.stream.coder.bit(&mut is_scan, false).then_some(0..0));
        let mut scans = Vec::from_iter(scans);
        let has_scans = scans.iter().any(Option::is_some);
        let nodes = if has_scans { self.scans(times, &mut scans)? } else { Table::default() };
        Ok(Sensor { values, nodes, scans })
    }

    fn scans(&mut self, times: &[i64], scans: &mut [Option<Range<u32>>]) -> Result<Table> {
        let mut attendance = Attendance::new(self.stream.count(0, weight::ROSTER_ENTRY)?);
        let mut owners = Vec::new();
        for (scan, &time) in scans.iter_mut().zip(times) {
            let Some(scan) = scan else { continue };
            attendance.code(&mut self.stream, &[])?;
            scan.start = owners.len() as u32;
            owners.extend(attendance.present.iter().map(|&place| (place, time)));
            scan.end = owners.len() as u32;
        }
        let mut table = self.table(Rows::new(owners))?;

        let by = self.stream.index(Topic::Option, 0, 1 + 2 * table.columns.len())?.checked_sub(1);
        let sorting = by.map(|by| Sorting { column: by as u32 / 2, descends: by % 2 == 1 });
        let (mut order, mut listed) = (Order::NEW, Vec::from_iter(0..table.rows.len() as u32));
        for scan in scans.iter().flatten() {
            let rows = &mut listed[scan.start as usize..scan.end as usize];
            table.sort(rows, sorting, &self.texts);
            order.code(&mut self.stream, rows, &[])?;
        }
        table.rows = listed.into_iter().map(|row| table.rows[row as usize]).collect();
        Ok(table)
    }

    fn table(&mut self, mut rows: Rows) -> Result<Table> {
        let mut table = Table::default();
        for _ in 0..self.stream.count(0, weight::COLUMN)? {
            let key = self.stream.text("", table.columns.last().map_or("", |column| &column.key))?;
            let kind = KINDS[self.stream.index(Topic::Kind, 0, KINDS.len())?];
            table.columns.push(Column { key, kind });
        }
        let shapes = self.stream.count(0, weight::SHAPE)?;
        table.shapes = (0..shapes).map(|_| self.shape(&table.columns)).collect::<Result<_>>()?;
        let mut shapes = blanks(rows.len());
        rows.choices(&mut self.stream, &mut shapes, table.shapes.len())?;

        let weigh = |&column: &u32| weight::VALUE + table.columns[column as usize].key.len() as u64;
        let weights = Vec::from_iter(table.shapes.iter().map(|shape| shape.iter().map(weigh).sum()));
        let (mut first_cell, mut is_used) = (0, vec![false; weights.len()]);
        for shape in shapes.into_iter().map(|cell| cell.value as usize) {
            self.stream.charge(1, weights[shape])?;
            if !std::mem::replace(&mut is_used[shape], true) {
                let (keys, mut seen) = (table.shapes[shape].iter(), HashSet::new());
                let mut keys = keys.map(|&column| &table.columns[column as usize].key);
                check(keys.all(|key| seen.insert(key)), "a key is given twice")?;
            }
            table.rows.push(Row { shape: shape as u32, first_cell });
            first_cell += table.shapes[shape].len() as u32;
        }

        table.cells = vec![0; first_cell as usize];
        for (at, places) in table.places().into_iter().enumerate() {
            check(!places.is_empty(), "a column has no cell")?;
            let mut cells = Vec::from_iter(places.iter().map(|&(row, _)| Cell { row, value: 0 }));
            self.column(table.columns[at].kind, &mut rows, &mut cells)?;
            for ((_, place), cell) in places.into_iter().zip(cells) {
                table.cells[place as usize] = cell.value;
            }
        }
        Ok(table)
    }

    fn shape(&mut self, columns: &[Column]) -> Result<Box<[u32]>> {
        let (keys, mut next) = (self.stream.count(0, weight::SHAPE_ENTRY)?, 0);
        check(keys <= MAX_KEYS, "a map has too many keys")?;
        let entry = |_| {
            next = 1 + self.stream.near(Topic::Entry, 0, next, columns.len())?;
            Ok(next as u32 - 1)
        };
        (0..keys).map(entry).collect()
    }

    fn column(&mut self, kind: Kind, rows: &mut Rows, cells: &mut [Cell]) -> Result<()> {
        match kind {
            Kind::Text => self.texts(rows, cells),
            Kind::Int => rows.numbers(&mut self.stream, cells),
            Kind::Bool => {
                rows.numbers(&mut self.stream, cells)?;
                check(cells.iter().all(|cell| matches!(cell.value, 0 | 1)), "a boolean is out of range")
            }
            Kind::Float => {
                let scale = self.stream.index(Topic::Scale, 0, decimal::SCALES)?;
                rows.numbers(&mut self.stream, cells)?;
                cells.iter_mut().for_each(|cell| cell.value = decimal::unscaled(cell.value, scale));
                check(cells.iter().all(|cell| cell_float(cell.value).is_finite()), "a float is not finite")
            }
        }
    }

    /// Leaves each cell with its text's place in the batch's texts.
    fn texts(&mut self, rows: &mut Rows, cells: &mut [Cell]) -> Result<()> {
        let (start, count) = (self.texts.len(), self.stream.count(0, 0)?);
        check(count <= cells.len(), "a column has more texts than cells")?;
        for _ in 0..count {
            let text = self.stream.text("", self.texts[start..].last().map_or("", Text::as_str))?;
            self.texts.push(text);
        }
        rows.choices(&mut self.stream, cells, count)?;
        cells.iter_mut().try_for_each(|cell| {
            cell.value += start as i64;
            self.stream.charge(self.texts[cell.value as usize].len(), 1)
        })
    }
}
