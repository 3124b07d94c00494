//! Records of one device, in the form that the log stores and history holds in memory.
//!
//! ```text
//! batch  = u8 length, device, record*
//! record = i64 time, u64 id, u32 length of the row, u8 of the run, u8 of the sensor, run, sensor, row
//! ```
//!
//! Numbers are little-endian, and the row is [`umfeld_model::row`].

use anyhow::{Context, Result, ensure};
use bytes::{Buf, Bytes};
use umfeld_model::{Record, Text, Time, row, same};

#[derive(Clone, Debug)]
pub struct Batch {
    device: Text,
    len: usize,
    bytes: Bytes,
}

/// A record whose values are not yet decoded.
#[derive(Clone, Copy)]
pub struct Stored<'a> {
    pub time: Time,
    /// Its `seq`, or without a run a hash.
    pub id: u64,
    pub run: &'a str,
    pub sensor: &'a str,
    pub row: &'a [u8],
}

pub struct Builder {
    device: Text,
    len: usize,
    bytes: Vec<u8>,
}

impl Builder {
    /// Here and in records, names are within [`umfeld_model::limits::NAME_BYTES`].
    pub fn new(device: &str) -> Self {
        Self { device: device.into(), len: 0, bytes: [&[device.len() as u8], device.as_bytes()].concat() }
    }

    pub fn push(&mut self, Stored { time, id, run, sensor, row }: Stored) {
        self.bytes.extend_from_slice(&time.millis().to_le_bytes());
        self.bytes.extend_from_slice(&id.to_le_bytes());
        self.bytes.extend_from_slice(&(row.len() as u32).to_le_bytes());
        self.bytes.extend_from_slice(&[run.len() as u8, sensor.len() as u8]);
        for part in [run.as_bytes(), sensor.as_bytes(), row] {
            self.bytes.extend_from_slice(part);
        }
        self.len += 1;
    }

    /// In bytes.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    pub fn finish(self) -> Batch {
        Batch { device: self.device, len: self.len, bytes: self.bytes.into_boxed_slice().into() }
    }
}

impl Batch {
    /// Each record's id is its `seq`.
    pub fn of<'a>(device: &str, records: impl IntoIterator<Item = &'a Record>) -> Self {
        let (mut builder, mut row) = (Builder::new(device), Vec::new());
        for record in records {
            row.clear();
            row::write(record, &mut row);
            builder.push(Stored::new(record, record.seq, &row));
        }
        builder.finish()
    }

    pub fn decode(bytes: Bytes) -> Result<Self> {
        let mut rest = &bytes[..];
        let device = rest.try_get_u8().ok().and_then(|len| text(&mut rest, len)).context("no device")?.into();
        let len = std::iter::from_fn(|| Stored::take(&mut rest, "")).count();
        ensure!(rest.is_empty(), "a record is cut short");
        Ok(Self { device, len, bytes })
    }

    pub fn device(&self) -> &Text {
        &self.device
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn bytes(&self) -> &Bytes {
        &self.bytes
    }

    pub fn iter(&self) -> impl Iterator<Item = Stored<'_>> {
        let mut rest = &self.bytes[1 + self.device.len()..];
        let mut run = "";
        std::iter::from_fn(move || Stored::take(&mut rest, run).inspect(|record| run = record.run))
    }
}

impl<'a> Stored<'a> {
    pub fn new(record: &'a Record, id: u64, row: &'a [u8]) -> Self {
        Self { time: record.time, id, run: &record.run, sensor: &record.sensor, row }
    }

    /// The run is nearly always that of the record before, and then need not be checked.
    #[inline]
    fn take(rest: &mut &'a [u8], last_run: &'a str) -> Option<Self> {
        let (head, mut after) = rest.split_first_chunk::<22>()?;
        let mut head = &head[..];
        let (time, id, row) = (Time::saturating(head.get_i64_le()), head.get_u64_le(), head.get_u32_le());
        let run = after.split_off(..head.get_u8().into())?;
        let run = if same(run, last_run.as_bytes()) { last_run } else { str::from_utf8(run).ok()? };
        let sensor = text(&mut after, head.get_u8())?;
        let row = after.split_off(..row as usize)?;
        *rest = after;
        Some(Self { time, id, run, sensor, row })
    }

    /// Fills in all of `record` but its device, and reuses its memory.
    pub fn read(&self, record: &mut Record) -> Result<(), row::Malformed> {
        for (own, given) in [(&mut record.run, self.run), (&mut record.sensor, self.sensor)] {
            if !same(own.as_bytes(), given.as_bytes()) {
                *own = given.into();
            }
        }
        record.time = self.time;
        row::read(self.row, record)
    }
}

fn text<'a>(rest: &mut &'a [u8], len: u8) -> Option<&'a str> {
    str::from_utf8(rest.split_off(..len.into())?).ok()
}
