//! Records as JSON: one a line, or in an array.

mod read;

pub use read::{Elements, Unclosed, read_record};
use serde::Serialize;

use super::{Encoder, Format, Layout};
use crate::{Fields, Record, bytes::until_escape};

pub const LINES: Format = Format::new("jsonl", "one JSON object a line", "application/x-ndjson", Layout::Lines, || {
    Box::new(Lines(write_json_line))
});

pub const ARRAY: Format = Format::new("json", "one JSON array of records", "application/json", Layout::Array, || {
    Box::new(Array::of(write_json))
});

/// Appends the record as one JSON object.
pub fn write_json(record: &Record, out: &mut Vec<u8>) {
    write_identity(r#"{"device":"#, record, out);
    out.extend_from_slice(br#","values":"#);
    write_fields(&record.values, out);
    if let Some(nodes) = &record.nodes {
        out.extend_from_slice(br#","nodes":["#);
        for (at, node) in nodes.iter().enumerate() {
            out.extend((at > 0).then_some(b','));
            write_fields(node, out);
        }
        out.push(b']');
    }
    out.push(b'}');
}

/// The same, as a line.
pub fn write_json_line(record: &Record, out: &mut Vec<u8>) {
    write_json(record, out);
    out.push(b'\n');
}

/// The members from the device, which follows `lead`, to the sensor.
#[inline]
pub(super) fn write_identity(lead: &str, record: &Record, out: &mut Vec<u8>) {
    out.extend_from_slice(lead.as_bytes());
    write_text(&record.device, out);
    out.extend_from_slice(br#","run":"#);
    write_text(&record.run, out);
    member(out, r#","seq":"#, &record.seq);
    out.extend_from_slice(br#","time":""#);
    out.extend_from_slice(&record.time.to_ascii());
    out.extend_from_slice(br#"","sensor":"#);
    write_text(&record.sensor, out);
}

fn write_fields(fields: &Fields, out: &mut Vec<u8>) {
    out.push(b'{');
    for (at, (key, value)) in fields.iter().enumerate() {
        out.extend((at > 0).then_some(b','));
        write_text(key, out);
        member(out, ":", value);
    }
    out.push(b'}');
}

/// Nearly all names need no escapes, and are then only copied.
#[inline(always)]
fn write_text(text: &str, out: &mut Vec<u8>) {
    if until_escape(text.as_bytes()) < text.len() {
        return member(out, "", &text);
    }
    out.push(b'"');
    out.extend_from_slice(text.as_bytes());
    out.push(b'"');
}

#[inline]
pub(super) fn member(out: &mut Vec<u8>, lead: &str, value: &impl Serialize) {
    out.extend_from_slice(lead.as_bytes());
    serde_json::to_writer(out, value).expect("keys are strings, and a Vec takes every write");
}

/// Writes each record by itself.
pub(super) struct Lines(pub fn(&Record, &mut Vec<u8>));

impl Encoder for Lines {
    fn push(&mut self, record: &Record, out: &mut Vec<u8>) {
        self.0(record, out);
    }

    fn finish(&mut self, _: &mut Vec<u8>) {}
}

/// Writes [`Layout::Array`].
pub(super) struct Array {
    element: fn(&Record, &mut Vec<u8>),
    begun: bool,
}

impl Array {
    pub(super) fn of(element: fn(&Record, &mut Vec<u8>)) -> Self {
        Self { element, begun: false }
    }
}

impl Encoder for Array {
    fn push(&mut self, record: &Record, out: &mut Vec<u8>) {
        out.push(if self.begun { b',' } else { b'[' });
        self.begun = true;
        (self.element)(record, out);
        out.push(b'\n');
    }

    fn finish(&mut self, out: &mut Vec<u8>) {
        out.extend_from_slice(if self.begun { b"]\n" } else { b"[]\n" });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sample;

    #[test]
    fn an_array_holds_what_the_lines_hold() {
        let mut rng = fastrand::Rng::with_seed(4);
        for count in [0, 1, 2, 50] {
            let records: Vec<_> = (0..count).map(|_| sample::record(&mut rng)).collect();
            let lines = String::from_utf8(LINES.encode(&records)).unwrap();
            let lines: Vec<serde_json::Value> = lines.lines().map(|line| line.parse().unwrap()).collect();
            let array: Vec<serde_json::Value> = serde_json::from_slice(&ARRAY.encode(&records)).unwrap();
            assert_eq!((array.len(), &array), (count, &lines));
        }
    }
}
