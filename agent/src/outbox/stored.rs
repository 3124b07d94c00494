//! A record as an entry of the journal.
//!
//! The entry's preface is the device and the run, with a line feed between; its source is the
//! sensor; its payload is a [`row`].

use umfeld_journal::Entry;
use umfeld_model::{
    Record, Time,
    row::{self, Malformed},
};

pub fn preface(device: &str, run: &str) -> Vec<u8> {
    format!("{device}\n{run}").into()
}

/// Reads entries into one record, whose memory it reuses.
#[derive(Default)]
pub struct Reader {
    preface: Vec<u8>,
    record: Record,
}

impl Reader {
    /// The caller may change the record's `values` and `nodes`.
    pub fn read(&mut self, entry: &Entry) -> Result<&mut Record, Malformed> {
        let record = &mut self.record;
        if self.preface != entry.preface {
            let (device, run) =
                str::from_utf8(entry.preface).ok().and_then(|text| text.split_once('\n')).ok_or(Malformed)?;
            (record.device, record.run, self.preface) = (device.into(), run.into(), entry.preface.into());
        }
        if record.sensor != entry.source {
            record.sensor = entry.source.into();
        }
        record.time = Time::saturating(entry.time);
        row::read(entry.payload, record)?;
        Ok(record)
    }
}

/// Adds an entry to a page, which is how entries cross the control socket.
pub fn add_to_page(page: &mut Vec<u8>, entry: &Entry) {
    page.extend(entry.time.to_le_bytes());
    for part in [entry.preface, entry.source.as_bytes(), entry.payload] {
        page.extend((part.len() as u32).to_le_bytes());
        page.extend_from_slice(part);
    }
}

pub fn entries_in(mut page: &[u8]) -> impl Iterator<Item = Entry<'_>> {
    std::iter::from_fn(move || {
        let time = i64::from_le_bytes(page.split_off(..8)?.try_into().ok()?);
        let mut part = || {
            let len = u32::from_le_bytes(page.split_off(..4)?.try_into().ok()?);
            page.split_off(..len as usize)
        };
        Some(Entry { time, preface: part()?, source: str::from_utf8(part()?).ok()?, payload: part()? })
    })
}
