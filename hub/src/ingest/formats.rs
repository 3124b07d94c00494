//! Reads an upload's body. Its first bytes say what format it is in, whatever its `Content-Type`.

use axum::http::StatusCode;
use umfeld_model::{
    Record,
    format::{Elements, packed, read_record},
};

use super::{UNTIMED, Upload};
use crate::{Refusal, limits::UNPACKED_BYTES, refusal::Result};

pub fn read_any(body: &[u8], upload: &mut Upload) -> Result<()> {
    // The last byte of the mark is the version.
    if body.starts_with(&packed::MAGIC[..3]) {
        return read_packed(body, upload);
    }
    let unreadable = |reason| Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, reason));
    match body {
        [0x1f, 0x8b, ..] => unreadable("the body is gzipped, so it needs `Content-Encoding: gzip`"),
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] | [b'{' | b'[', 0, ..] | [0, b'{' | b'[', ..] => {
            unreadable("the body is UTF-16; send it as UTF-8")
        }
        _ => match Elements::of(body).map_err(Refusal::invalid)? {
            Some(elements) => read_json((0..).zip(elements), upload),
            None => read_json((0..).zip(lines(body)).filter(|(_, line)| !line.is_empty()), upload),
        },
    }
}

fn read_packed(mut body: &[u8], upload: &mut Upload) -> Result<()> {
    let (mut weight_left, mut indexes) = (UNPACKED_BYTES as u64, 0..);
    while !body.is_empty() {
        let batch = packed::Batch::read(&mut body, weight_left).map_err(|error| match error {
            packed::Error::TooHeavy | packed::Error::TooLong => Refusal::too_large("the unpacked body", UNPACKED_BYTES),
            // That is no record's fault, so the sender must keep them all.
            packed::Error::Version(_) => Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, error),
            _ => Refusal::invalid(error),
        })?;
        weight_left -= batch.weight();
        batch.try_for_each(|record| upload.add(indexes.next().unwrap_or_default(), record))?;
    }
    Ok(())
}

fn lines(body: &[u8]) -> impl Iterator<Item = &[u8]> {
    let (ends, mut start) = (memchr::memchr_iter(b'\n', body).chain([body.len()]), 0);
    ends.map(move |end| body[std::mem::replace(&mut start, end + 1)..end].trim_ascii())
}

fn read_json<'a>(mut texts: impl Iterator<Item = (u64, &'a [u8])>, upload: &mut Upload) -> Result<()> {
    let mut record = Record::default();
    texts.try_for_each(|(index, json)| match read_record(json, UNTIMED, &mut record) {
        Ok(()) => upload.add(index, &mut record),
        Err(fault) => upload.reject(index, fault),
    })
}
