//! A record's stored form: small, and cheap to write and read one at a time.
//!
//! A row holds `seq`, `values` and `nodes`. Its container holds the rest.
//!
//! ```text
//! row    = seq, fields, number of nodes + 1 (0: no scan), fields of each node
//! fields = number of keys, then for each: head, [key bytes], [value]
//! head   = (2 * word number, or 2 * key length + 1) * 8 + kind
//! kind   = 0 false | 1 true | 2 zigzag integer | 3 float, 8 bytes little-endian | 4 length and text
//! ```
//!
//! Numbers are LEB128.

use unsigned_varint::decode;

use crate::{Fields, Record, Text, Value, bytes::same, words};

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("a stored record is malformed")]
pub struct Malformed;

pub fn write(record: &Record, out: &mut Vec<u8>) {
    put_number(out, record.seq);
    put_fields(out, &record.values);
    put_number(out, record.nodes.as_ref().map_or(0, |nodes| nodes.len() as u64 + 1));
    for node in record.nodes.iter().flatten() {
        put_fields(out, node);
    }
}

/// Fills in what a row holds, and reuses the memory that `record` has.
pub fn read(row: &[u8], record: &mut Record) -> Result<(), Malformed> {
    let mut input = Input(row);
    record.seq = input.number()?;
    input.fields(&mut record.values)?;
    match input.count()?.checked_sub(1) {
        None => record.nodes = None,
        Some(count) => {
            let nodes = record.nodes.get_or_insert_default();
            nodes.resize_with(count, Fields::new);
            nodes.iter_mut().try_for_each(|node| input.fields(node))?;
        }
    }
    if input.0.is_empty() { Ok(()) } else { Err(Malformed) }
}

fn put_fields(out: &mut Vec<u8>, fields: &Fields) {
    put_number(out, fields.len() as u64);
    for (key, value) in fields.iter() {
        let kind = match value {
            Value::Bool(flag) => u64::from(*flag),
            Value::Int(_) => 2,
            Value::Float(_) => 3,
            Value::Text(_) => 4,
        };
        match words::number_of(key) {
            Some(number) => put_number(out, (2 * number as u64) << 3 | kind),
            None => {
                put_number(out, (2 * key.len() as u64 + 1) << 3 | kind);
                out.extend_from_slice(key.as_bytes());
            }
        }
        match value {
            Value::Bool(_) => {}
            Value::Int(number) => put_signed(out, *number),
            Value::Float(number) => out.extend_from_slice(&number.to_le_bytes()),
            Value::Text(text) => {
                put_number(out, text.len() as u64);
                out.extend_from_slice(text.as_bytes());
            }
        }
    }
}

#[inline(always)]
fn put_number(out: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        out.push(number as u8 | 0x80);
        number >>= 7;
    }
    out.push(number as u8);
}

fn put_signed(out: &mut Vec<u8>, number: i64) {
    put_number(out, ((number << 1) ^ (number >> 63)) as u64);
}

struct Input<'a>(&'a [u8]);

impl Input<'_> {
    #[inline(always)]
    fn number(&mut self) -> Result<u64, Malformed> {
        let (number, rest) = match self.0 {
            [byte @ ..0x80, rest @ ..] => ((*byte).into(), rest),
            [low, high @ 1..0x80, rest @ ..] => (u64::from(low & 0x7f) | u64::from(*high) << 7, rest),
            longer => decode::u64(longer).map_err(|_| Malformed)?,
        };
        self.0 = rest;
        Ok(number)
    }

    /// A count can't be much more than the bytes left, which bounds what reading allocates.
    fn count(&mut self) -> Result<usize, Malformed> {
        let count = self.number()?;
        if count > self.0.len() as u64 + 1 { Err(Malformed) } else { Ok(count as usize) }
    }

    fn signed(&mut self) -> Result<i64, Malformed> {
        let number = self.number()?;
        Ok((number >> 1) as i64 ^ -((number & 1) as i64))
    }

    fn text(&mut self, length: usize) -> Result<Text, Malformed> {
        let bytes = self.0.split_off(..length).ok_or(Malformed)?;
        Text::from_utf8(bytes).map_err(|_| Malformed)
    }

    fn fields(&mut self, fields: &mut Fields) -> Result<(), Malformed> {
        let count = self.count()?;
        fields.0.truncate(count);
        for at in 0..count {
            let head = self.number()?;
            let key = match (head >> 3 & 1, (head >> 4) as usize) {
                (0, number) => words::WORDS.get(number).ok_or(Malformed)?.as_bytes(),
                (_, length) => self.0.split_off(..length).ok_or(Malformed)?,
            };
            let value = match head & 7 {
                kind @ (0 | 1) => Value::Bool(kind == 1),
                2 => Value::Int(self.signed()?),
                3 => {
                    let (bytes, rest) = self.0.split_first_chunk().ok_or(Malformed)?;
                    self.0 = rest;
                    Value::Float(Some(f64::from_le_bytes(*bytes)).filter(|number| number.is_finite()).ok_or(Malformed)?)
                }
                4 => Value::Text(self.count().and_then(|length| self.text(length))?),
                _ => return Err(Malformed),
            };
            // Rows in a row tend to have the same keys.
            match fields.0.get_mut(at) {
                Some(field) if same(field.0.as_bytes(), key) => field.1 = value,
                _ => {
                    fields.0.truncate(at);
                    fields.0.push((Text::from_utf8(key).map_err(|_| Malformed)?, value));
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sample;

    #[test]
    fn any_record_reads_back_exactly_into_a_used_one() {
        let mut rng = fastrand::Rng::with_seed(2);
        let mut back = Record::default();
        for _ in 0..3000 {
            let record = sample::record(&mut rng);
            let mut row = Vec::new();
            write(&record, &mut row);
            back = Record { values: back.values, nodes: back.nodes, seq: 0, ..record.clone() };
            read(&row, &mut back).unwrap();
            assert_eq!(back, record);
            assert_eq!(read(&row[..rng.usize(..row.len())], &mut back), Err(Malformed));
        }
    }
}
