//! The formats that records leave in. One encoder serves sinks and exports alike.

mod json;
pub mod packed;
mod typed_kv;

use std::{fmt, str::FromStr};

pub use json::{write_json, write_json_line};

use crate::Record;

/// Every format. A new one is a file in this folder and a line here.
pub const FORMATS: &[Format] = &[json::LINES, json::ARRAY, typed_kv::TYPED_KV, packed::PACKED];

#[derive(Clone, Copy)]
pub struct Format {
    pub name: &'static str,
    pub about: &'static str,
    pub media_type: &'static str,
    pub layout: Layout,
    /// Starts a new document.
    pub encoder: fn() -> Box<dyn Encoder>,
}

/// How documents of a format join up in one file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// One record a line.
    Lines,
    /// A JSON array: one record a line behind `[` or `,`, and `]` on the last line.
    Array,
    /// A row of [`packed`] batches.
    Batches,
}

/// Writes one document. The caller may empty `out` between calls.
pub trait Encoder {
    fn push(&mut self, record: &Record, out: &mut Vec<u8>);
    fn finish(&mut self, out: &mut Vec<u8>);
}

impl Format {
    pub fn encode<'a>(&self, records: impl IntoIterator<Item = &'a Record>) -> Vec<u8> {
        let (mut encoder, mut out) = ((self.encoder)(), Vec::new());
        for record in records {
            encoder.push(record, &mut out);
        }
        encoder.finish(&mut out);
        out
    }
}

impl Default for Format {
    fn default() -> Self {
        json::LINES
    }
}

impl fmt::Debug for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}

impl FromStr for Format {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        FORMATS.iter().find(|format| format.name.eq_ignore_ascii_case(name)).copied().ok_or_else(|| {
            let names: Vec<_> = FORMATS.iter().map(|format| format.name).collect();
            format!("no such format; there are {}", names.join(", "))
        })
    }
}
