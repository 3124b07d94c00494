//! Gathers records into tables, and writes them as a batch. `read` follows the same steps.

use std::ops::Range;

use super::{
    Result,
    column::{Cell, Rows},
    decimal, frame,
    range::{Coder, Odds, Writer},
    roster::Roster,
    scans::{Attendance, Order},
    stream::{Stream, Topic},
    table::{Column, KINDS, Kind, Row, Table, float_cell},
    weight,
};
use crate::{Fields, Record, Text, Value, bytes::same};

pub type Set<T> = indexmap::IndexSet<T>;

#[derive(Default)]
pub struct Draft {
    texts: Set<Text>,
    /// By the place of its name in `texts`, in order of first use.
    sensors: indexmap::IndexMap<i64, Sensor>,
    /// The place in `sensors` of the last record's.
    last_sensor: usize,
    /// Each record's sensor, device, run, seq and time.
    heads: Vec<[i64; 5]>,
}

#[derive(Default)]
struct Sensor {
    /// Each record's time, and its rows in `nodes`.
    records: Vec<(i64, Option<Range<u32>>)>,
    values: Gathering,
    nodes: Gathering,
}

/// A table that grows.
#[derive(Default)]
struct Gathering {
    columns: Set<Column>,
    shapes: Set<Box<[u32]>>,
    rows: Vec<Row>,
    cells: Vec<i64>,
}

fn intern(texts: &mut Set<Text>, text: &Text) -> i64 {
    texts.get_index_of(text).unwrap_or_else(|| texts.insert_full(text.clone()).0) as i64
}

impl Gathering {
    fn push(&mut self, fields: &Fields, texts: &mut Set<Text>) {
        let kind = |value: &Value| match value {
            Value::Bool(_) => Kind::Bool,
            Value::Int(_) => Kind::Int,
            Value::Float(_) => Kind::Float,
            Value::Text(_) => Kind::Text,
        };
        let fits = |&shape: &u32| {
            let shape = &self.shapes[shape as usize];
            let columns = shape.iter().map(|&at| &self.columns[at as usize]);
            shape.len() == fields.len()
                && columns.zip(fields.iter()).all(|(column, (key, value))| {
                    column.kind == kind(value) && same(column.key.as_bytes(), key.as_bytes())
                })
        };
        let shape = self.rows.last().map(|row| row.shape).filter(fits).unwrap_or_else(|| {
            let columns = fields.iter().map(|(key, value)| Column { key: key.clone(), kind: kind(value) });
            let shape = columns.map(|column| self.columns.insert_full(column).0 as u32).collect();
            self.shapes.insert_full(shape).0 as u32
        });
        self.rows.push(Row { shape, first_cell: self.cells.len() as u32 });
        self.cells.extend(fields.iter().map(|(_, value)| match value {
            Value::Bool(flag) => i64::from(*flag),
            Value::Int(number) => *number,
            Value::Float(number) => float_cell(*number),
            Value::Text(text) => intern(texts, text),
        }));
    }

    fn finish(self) -> Table {
        let Self { columns, shapes, rows, cells } = self;
        Table { columns: Vec::from_iter(columns), shapes: Vec::from_iter(shapes), rows, cells }
    }
}

impl Draft {
    pub fn push(&mut self, record: &Record) {
        let last = self.heads.last().map(|&[name, device, run, ..]| [name, device, run]);
        let mut names = [0; 3];
        for (at, text) in [&record.sensor, &record.device, &record.run].into_iter().enumerate() {
            names[at] = match last {
                Some(head) if same(self.texts[head[at] as usize].as_bytes(), text.as_bytes()) => head[at],
                _ => intern(&mut self.texts, text),
            };
        }
        let [name, device, run] = names;
        self.heads.push([name, device, run, record.seq as i64, record.time.millis()]);

        if last.is_none_or(|head| head[0] != name) {
            let entry = self.sensors.entry(name);
            self.last_sensor = entry.index();
            entry.or_default();
        }
        let sensor = &mut self.sensors[self.last_sensor];
        sensor.values.push(&record.values, &mut self.texts);
        let rows = record.nodes.as_ref().map(|nodes| {
            let start = sensor.nodes.rows.len() as u32;
            nodes.iter().for_each(|node| sensor.nodes.push(node, &mut self.texts));
            start..sensor.nodes.rows.len() as u32
        });
        sensor.records.push((record.time.millis(), rows));
    }

    /// `weight` is that of the records.
    pub fn write(self, weight: u64, out: &mut Vec<u8>) {
        let texts = Vec::from_iter(self.texts);
        let stream = Stream::new(Writer::new(), u64::MAX);
        let mut body = Body { stream, numbers: vec![None; texts.len()], texts: &texts };
        body.batch(&self.heads, self.sensors).expect("only a reader meets limits and bad numbers");

        let weight = weight + body.stream.weight;
        let mut body = body.stream.coder.finish();
        body.resize(body.len().max(weight.div_ceil(weight::PER_BYTE) as usize), 0);
        frame::write(&body, out);
    }
}

struct Body<'a> {
    stream: Stream<Writer>,
    texts: &'a [Text],
    /// For each text, its number in the column at hand.
    numbers: Vec<Option<u32>>,
}

impl Body<'_> {
    fn batch(&mut self, heads: &[[i64; 5]], sensors: indexmap::IndexMap<i64, Sensor>) -> Result<()> {
        let column = |at: usize| Cell::all(heads.iter().map(|head| head[at]));
        self.stream.count(heads.len(), 0)?;
        let (mut rows, mut owners) = (Rows::new(heads.iter().map(|_| (0, 0))), column(0));
        self.texts(&mut rows, &mut owners)?;
        self.stream.charge(sensors.len(), weight::SENSOR)?;
        self.texts(&mut rows, &mut column(1))?;
        self.texts(&mut rows, &mut column(2))?;
        rows.numbers(&mut self.stream, &mut column(3))?;
        let mut rows = Rows::new(owners.iter().map(|owner| (owner.value as u32, 0)));
        rows.numbers(&mut self.stream, &mut column(4))?;

        for Sensor { records, values, nodes } in sensors.into_values() {
            self.table(&values.finish(), Rows::new(records.iter().map(|&(time, _)| (0, time))))?;
            let mut is_scan = Odds::EVEN;
            let scans = records.into_iter().filter_map(|(time, rows)| {
                self.stream.coder.bit(&mut is_scan, rows.is_some());
                Some((time, rows?))
            });
            let (times, scans): (Vec<_>, Vec<_>) = scans.unzip();
            if !scans.is_empty() {
                self.scans(nodes.finish(), &times, &scans)?;
            }
        }
        Ok(())
    }

    fn scans(&mut self, mut table: Table, times: &[i64], scans: &[Range<u32>]) -> Result<()> {
        let Roster { sorting, places, len } = Roster::of(&table, scans, self.texts);
        let mut attendance = Attendance::new(self.stream.count(len, weight::ROSTER_ENTRY)?);
        // The rows are coded in the roster's order.
        let (mut coded, mut owners) = (Vec::from_iter(0..places.len() as u32), Vec::new());
        for (scan, &time) in scans.iter().zip(times) {
            let rows = &mut coded[scan.start as usize..scan.end as usize];
            rows.sort_unstable_by_key(|&row| places[row as usize]);
            let present = Vec::from_iter(rows.iter().map(|&row| places[row as usize]));
            attendance.code(&mut self.stream, &present)?;
            owners.extend(present.into_iter().map(|place| (place, time)));
        }
        let as_listed = table.rows;
        table.rows = coded.iter().map(|&row| as_listed[row as usize]).collect();
        self.table(&table, Rows::new(owners))?;
        table.rows = as_listed;

        let by = sorting.map_or(0, |by| 1 + 2 * by.column as usize + usize::from(by.descends));
        self.stream.index(Topic::Option, by, usize::MAX)?;
        let mut order = Order::NEW;
        for scan in scans {
            let rows = &mut coded[scan.start as usize..scan.end as usize];
            table.sort(rows, sorting, self.texts);
            order.code(&mut self.stream, rows, &Vec::from_iter(scan.clone()))?;
        }
        Ok(())
    }

    fn table(&mut self, table: &Table, mut rows: Rows) -> Result<()> {
        self.stream.count(table.columns.len(), weight::COLUMN)?;
        let mut before = "";
        for Column { key, kind } in &table.columns {
            self.stream.text(key, before)?;
            self.stream.index(Topic::Kind, *kind as usize, KINDS.len())?;
            before = key;
        }
        self.stream.count(table.shapes.len(), weight::SHAPE)?;
        for shape in &table.shapes {
            self.stream.count(shape.len(), weight::SHAPE_ENTRY)?;
            let mut next = 0;
            for &column in shape {
                next = 1 + self.stream.near(Topic::Entry, column as usize, next, usize::MAX)?;
            }
        }
        let mut shapes = Cell::all(table.rows.iter().map(|row| row.shape.into()));
        rows.choices(&mut self.stream, &mut shapes, table.shapes.len())?;

        for (column, places) in table.columns.iter().zip(table.places()) {
            let cell = |(row, place)| Cell { row, value: table.cells[place as usize] };
            let mut cells = Vec::from_iter(places.into_iter().map(cell));
            match column.kind {
                Kind::Text => self.texts(&mut rows, &mut cells)?,
                Kind::Bool | Kind::Int => rows.numbers(&mut self.stream, &mut cells)?,
                Kind::Float => {
                    let scale = decimal::scale_for(cells.iter().map(|cell| cell.value));
                    self.stream.index(Topic::Scale, scale, decimal::SCALES)?;
                    cells.iter_mut().for_each(|cell| cell.value = decimal::scaled(cell.value, scale));
                    rows.numbers(&mut self.stream, &mut cells)?;
                }
            }
        }
        Ok(())
    }

    /// Leaves each cell with its text's number in this column.
    fn texts(&mut self, rows: &mut Rows, cells: &mut [Cell]) -> Result<()> {
        let mut used = Vec::new();
        for cell in cells.iter_mut() {
            let number = self.numbers[cell.value as usize].get_or_insert_with(|| {
                used.push(cell.value as usize);
                used.len() as u32 - 1
            });
            cell.value = (*number).into();
        }
        self.stream.count(used.len(), 0)?;
        let mut before = "";
        for &text in &used {
            self.stream.text(&self.texts[text], before)?;
            (before, self.numbers[text]) = (&self.texts[text], None);
        }
        rows.choices(&mut self.stream, cells, used.len())
    }
}
