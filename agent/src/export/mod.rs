//! Turns pages of stored records into one document, in memory that does not grow with the outbox.

mod selection;

use std::collections::BTreeMap;

pub use selection::Selection;
use umfeld_model::{
    Record, Text, Time,
    filter::Past,
    format::{Encoder, Format},
    gaps::{Gap, Gaps},
    geo::Point,
    printable,
};

use crate::{agent::Page, conditions::PUT_HOLDS_FOR, outbox::stored};

/// How many sensors are named among those that were left out.
const NAMED_SENSORS: usize = 12;

/// Ask for [`Export::next_page`] and [`Export::add`] it, until there is none.
pub struct Export {
    format: Format,
    encoder: Box<dyn Encoder>,
    selection: Selection,
    /// If gaps are listed in place of records.
    gaps: Option<Gaps>,
    reader: stored::Reader,
    past: Past,
    /// That of the last record, which a gap takes.
    device: Text,
    page: Page,
    /// In the first of two passes.
    previewing: bool,
    pub tally: Tally,
}

#[derive(Default)]
pub struct Tally {
    /// In all passes.
    pub read: u64,
    pub written: u64,
    pub damaged_bytes: u64,
    not_selected: u64,
    scans_without_position: u64,
    /// By sensor. Those beyond [`NAMED_SENSORS`] have no name.
    not_carried: BTreeMap<Text, u64>,
}

impl Export {
    pub fn new(format: Format, selection: Selection) -> Self {
        Self {
            format,
            encoder: (format.encoder)(),
            selection,
            gaps: None,
            reader: stored::Reader::default(),
            past: Past::new(PUT_HOLDS_FOR),
            device: Text::default(),
            page: Page::default(),
            previewing: format.previews,
            tally: Tally::default(),
        }
    }

    /// Writes a record of the sensor `gap` for each gap that touches the selection.
    pub fn of_gaps(format: Format, selection: Selection) -> Self {
        Self { gaps: Some(Gaps::default()), previewing: false, ..Self::new(format, selection) }
    }

    /// In place of the format's own.
    pub fn with_encoder(self, encoder: Box<dyn Encoder>) -> Self {
        Self { encoder, ..self }
    }

    pub fn passes(&self) -> u64 {
        1 + u64::from(self.format.previews && self.gaps.is_none())
    }

    pub fn next_page(&self) -> Option<Page> {
        (!self.page.is_last()).then_some(self.page)
    }

    /// Takes the answer to the last [`Export::next_page`], and appends the next part of the document.
    pub fn add(&mut self, page: Page, entries: &[u8], out: &mut Vec<u8>) {
        let mut reader = std::mem::take(&mut self.reader);
        for entry in stored::entries_in(entries) {
            self.tally.read += 1;
            if self.gaps.is_none() && self.selection.rules_out(entry.source, Time::saturating(entry.time)) {
                self.tally.not_selected += 1;
                continue;
            }
            match reader.read(&entry) {
                Ok(record) if self.gaps.is_some() => self.look_for_gaps(record, out),
                Ok(record) => self.write(record, out),
                Err(_) => self.tally.damaged_bytes += entry.payload.len() as u64,
            }
        }
        (self.reader, self.page) = (reader, page);
        if page.is_last() && self.previewing {
            (self.page, self.previewing, self.past) = (page.again(), false, Past::new(PUT_HOLDS_FOR));
            self.tally = Tally { read: self.tally.read, ..Tally::default() };
        } else if page.is_last() {
            let gaps = self.gaps.as_mut().map(|gaps| std::mem::take(gaps).finish());
            gaps.iter().flatten().for_each(|gap| self.write_gap(gap, out));
            self.encoder.finish(out);
            self.tally.damaged_bytes += page.damaged_bytes;
        }
    }

    fn write(&mut self, record: &Record, out: &mut Vec<u8>) {
        let tally = &mut self.tally;
        if !self.selection.takes(record, &mut self.past) {
            tally.not_selected += 1;
        } else if !self.format.carries(record) {
            tally.count_not_carried(record, self.format);
        } else if self.previewing {
            self.encoder.preview(record, out);
        } else {
            self.encoder.push(record, out);
            tally.written += 1;
        }
    }

    fn look_for_gaps(&mut self, record: &Record, out: &mut Vec<u8>) {
        let Some(gaps) = &mut self.gaps else { return };
        gaps.push(record);
        let settled: Vec<_> = gaps.settled().collect();
        self.device.clone_from(&record.device);
        settled.iter().for_each(|gap| self.write_gap(gap, out));
    }

    fn write_gap(&mut self, gap: &Gap, out: &mut Vec<u8>) {
        let (device, seq) = (self.device.clone(), self.tally.written);
        let record =
            Record { device, seq, time: gap.from, sensor: "gap".into(), values: gap.values(), ..Record::default() };
        if self.selection.takes_gap(gap, &record) {
            self.encoder.push(&record, out);
            self.tally.written += 1;
        } else {
            self.tally.not_selected += 1;
        }
    }

    /// A line for each reason that something is missing from the document, apart from damage.
    pub fn left_out(&self) -> Vec<String> {
        let (tally, name) = (&self.tally, self.format.name);
        let sensor = |(sensor, count): (&Text, &u64)| match sensor.is_empty() {
            true => format!("{count} of others"),
            false => format!("{count} of {}", printable(sensor)),
        };
        let sensors: Vec<_> = tally.not_carried.iter().map(sensor).collect();
        let carried = self.format.only.map_or("", |only| only.what);
        let (parts, kind) = self.encoder.left_out().unwrap_or_default();
        let lines = [
            (tally.not_selected, "that were not asked for".into()),
            (tally.scans_without_position, "scans without a position".into()),
            (
                tally.not_carried.values().sum(),
                format!("records, since {name} holds only {carried} ({})", sensors.join(", ")),
            ),
            (parts, kind.into()),
        ];
        lines.iter().filter(|line| line.0 > 0).map(|(count, what)| format!("left out {count} {what}")).collect()
    }
}

impl Tally {
    fn count_not_carried(&mut self, record: &Record, format: Format) {
        if record.nodes.is_some() && Point::of(&record.values).is_none() {
            let mut placed = record.clone();
            placed.values = [("lat", 1.0), ("lon", 1.0)].into_iter().collect();
            if format.carries(&placed) && crate::sensors::kind(&record.sensor).is_some_and(|kind| kind.scan) {
                self.scans_without_position += 1;
                return;
            }
        }
        let is_named = self.not_carried.len() < NAMED_SENSORS || self.not_carried.contains_key(&record.sensor);
        *self.not_carried.entry(if is_named { record.sensor.clone() } else { Text::default() }).or_default() += 1;
    }
}
