//! What surrounds a batch: `magic, version, length of the body, body, CRC-32`.

use unsigned_varint::{decode, encode};

use super::{Error, Result};

/// How each batch starts. The last byte is the version.
pub const MAGIC: &[u8] = b"\xb5UP\x01";
const MAX_BODY_BYTES: usize = 16 << 20;

pub fn write(body: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    out.extend_from_slice(MAGIC);
    out.extend_from_slice(encode::usize(body.len(), &mut encode::usize_buffer()));
    out.extend_from_slice(body);
    out.extend(crc32fast::hash(&out[start..]).to_le_bytes());
}

/// The body of the first batch, and what follows that batch.
pub fn read(input: &[u8]) -> Result<(&[u8], &[u8])> {
    if input.iter().zip(&MAGIC[..3]).any(|(byte, expected)| byte != expected) {
        return Err(Error::NotPacked);
    }
    let (&[.., version], rest) = input.split_first_chunk::<4>().ok_or(Error::CutShort)?;
    if version != MAGIC[3] {
        return Err(Error::Version(version));
    }
    let (length, rest) = decode::u64(rest).map_err(|error| match error {
        decode::Error::Insufficient => Error::CutShort,
        _ => Error::Malformed("its length is no number"),
    })?;
    if length > MAX_BODY_BYTES as u64 {
        return Err(Error::TooLong);
    }
    let (body, rest) = rest.split_at_checked(length as usize).ok_or(Error::CutShort)?;
    let covered = &input[..input.len() - rest.len()];
    let (&checksum, rest) = rest.split_first_chunk().ok_or(Error::CutShort)?;
    if crc32fast::hash(covered) != u32::from_le_bytes(checksum) {
        return Err(Error::Checksum);
    }
    Ok((body, rest))
}

/// Where the last whole batch ends, in bytes that may start and end anywhere in a document.
pub fn end_of_last_batch(bytes: &[u8]) -> Option<usize> {
    let (_, rest) = memchr::memmem::rfind_iter(bytes, MAGIC).find_map(|at| read(&bytes[at..]).ok())?;
    Some(bytes.len() - rest.len())
}
