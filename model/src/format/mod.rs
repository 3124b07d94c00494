//! The formats that records leave in. One encoder serves sinks and exports alike.

pub mod cell;
mod csv;
mod flat;
mod frame;
mod geojson;
mod geosubmit;
mod gpx;
pub mod html;
mod influx;
mod json;
mod osmand;
mod owntracks;
pub mod packed;
mod tracker;
mod typed_kv;
pub mod wigle;

use std::{fmt, str::FromStr};

pub use frame::Frame;
pub use geosubmit::GEOSUBMIT;
pub use influx::INFLUX;
pub use json::{Elements, Unclosed, read_record, write_json, write_json_line};
pub use osmand::{OSMAND, read_osmand};
pub use owntracks::{OWNTRACKS, read_owntracks};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
pub use tracker::{BATTERY_PCT, CHARGING, reading::Report};

use crate::Record;

/// Every format. A new one is a file in this folder and a line here.
pub const FORMATS: &[Format] = &[
    json::LINES,
    json::ARRAY,
    typed_kv::TYPED_KV,
    packed::PACKED,
    csv::CSV,
    csv::GERMAN,
    wigle::WIGLE,
    gpx::GPX,
    geojson::GEOJSON,
    html::HTML,
    INFLUX,
    OWNTRACKS,
    OSMAND,
    GEOSUBMIT,
];

/// Those that a hub reads as records. The first suits it best.
pub const HUB_FORMATS: &[Format] = &[packed::PACKED, json::LINES, json::ARRAY, typed_kv::TYPED_KV];

#[derive(Clone, Copy)]
pub struct Format {
    pub name: &'static str,
    pub about: &'static str,
    pub media_type: &'static str,
    pub layout: Layout,
    /// Starts a new document.
    pub encoder: fn() -> Box<dyn Encoder>,
    /// Its encoder does better after a [preview](Encoder::preview).
    pub previews: bool,
    /// The records that it can carry, if not all. A sink is offered no others.
    pub only: Option<Only>,
    /// Its service takes one record in each request or message.
    pub one_at_a_time: bool,
    /// The word before a token in an `Authorization` header.
    pub token_scheme: &'static str,
    /// `None` if the format belongs to no service.
    pub verdict: Option<Judge>,
}

#[derive(Clone, Copy)]
pub struct Only {
    /// A plural, such as "positions".
    pub what: &'static str,
    pub test: fn(&Record) -> bool,
}

/// What a service means by an HTTP status and the start of a body, where HTTP alone does not tell.
pub type Judge = fn(u16, &str) -> Option<Verdict>;

/// The meaning of a service's answer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    /// It objects to something in the batch. If it accepts no later record either, someone has to do this.
    Refused(&'static str),
    /// No record is at fault, and someone has to do this.
    SetUp(&'static str),
}

/// How documents of a format join up in one file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Layout {
    /// They do not, so only an export can have it.
    Whole,
    /// One record a line.
    Lines,
    /// A JSON array: one record a line behind `[` or `,`, and `]` on the last line.
    Array,
    /// A row of [`packed`] batches.
    Batches,
    /// A head, lines, and perhaps a closing line.
    Framed(&'static Frame),
}

/// Writes one document. The caller may empty `out` between calls, and may push records that the
/// format does not carry.
pub trait Encoder: Send {
    /// Shows it a record to come. A caller that does so shows it all, before the first `push`.
    fn preview(&mut self, _record: &Record, _out: &mut Vec<u8>) {}
    fn push(&mut self, record: &Record, out: &mut Vec<u8>);
    fn finish(&mut self, out: &mut Vec<u8>);
    /// How many parts of the records that it carries had no place in the document, and what they are.
    fn left_out(&self) -> Option<(u64, &'static str)> {
        None
    }
}

impl Format {
    /// One that carries every record, in batches. Others name what differs: `Format { only, ..Format::new(..) }`.
    pub const fn new(
        name: &'static str,
        about: &'static str,
        media_type: &'static str,
        layout: Layout,
        encoder: fn() -> Box<dyn Encoder>,
    ) -> Self {
        let (only, one_at_a_time, token_scheme) = (None, false, "Bearer");
        Self {
            name,
            about,
            media_type,
            layout,
            encoder,
            previews: false,
            only,
            one_at_a_time,
            token_scheme,
            verdict: None,
        }
    }

    /// Whether its columns come from a preview.
    pub fn is_table(&self) -> bool {
        [csv::CSV, csv::GERMAN].contains(self)
    }

    pub fn carries(&self, record: &Record) -> bool {
        self.only.is_none_or(|only| (only.test)(record))
    }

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

impl PartialEq for Format {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Serialize for Format {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name)
    }
}

impl<'de> Deserialize<'de> for Format {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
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
