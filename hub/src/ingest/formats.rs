//! Reads an upload's body. Its first bytes say what format it is in, whatever its `Content-Type`.

use umfeld_model::{Record, format::packed, input::read_line};

use super::{UNTIMED, Upload};
use crate::{Refusal, limits::UNPACKED_BYTES, refusal::Result};

pub fn read_any(body: &[u8], upload: &mut Upload) -> Result<()> {
    // The last byte of the mark is the version.
    if body.starts_with(&packed::MAGIC[..3]) { read_packed(body, upload) } else { read_lines(body, upload) }
}

fn read_packed(mut body: &[u8], upload: &mut Upload) -> Result<()> {
    let (mut weight_left, mut indexes) = (UNPACKED_BYTES as u64, 0..);
    while !body.is_empty() {
        let batch = packed::Batch::read(&mut body, weight_left).map_err(|error| match error {
            packed::Error::TooHeavy | packed::Error::TooLong => Refusal::too_large("the unpacked body", UNPACKED_BYTES),
            // That is no record's fault, so the sender must keep them all.
            packed::Error::Version(_) => Refusal::new(axum::http::StatusCode::UNSUPPORTED_MEDIA_TYPE, error),
            _ => Refusal::invalid(error),
        })?;
        weight_left -= batch.weight();
        batch.records().zip(&mut indexes).try_for_each(|(mut record, index)| upload.add(index, &mut record))?;
    }
    Ok(())
}

fn read_lines(body: &[u8], upload: &mut Upload) -> Result<()> {
    let (mut record, mut start) = (Record::default(), 0);
    for (index, end) in (0..).zip(memchr::memchr_iter(b'\n', body).chain([body.len()])) {
        let line = body[start..end].trim_ascii();
        start = end + 1;
        if !line.is_empty() {
            match read_line(line, UNTIMED, &mut record) {
                Ok(()) => upload.add(index, &mut record)?,
                Err(fault) => upload.reject(index, fault)?,
            }
        }
    }
    Ok(())
}
