//! Finds the records in JSON that does not have one on each line.
//!
//! It looks only at brackets, commas and quotes. So a record that is not sound JSON, as with a
//! `NaN`, spoils no other.

use crate::{
    Record, Time,
    format::typed_kv,
    input::{BadLine, read_line},
};

/// The texts of the records in an array, or of indented ones in a row.
#[derive(Clone)]
pub struct Elements<'a> {
    rest: &'a [u8],
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the JSON array is cut short, or has a quote or bracket that is never closed")]
pub struct Unclosed;

impl<'a> Elements<'a> {
    /// `None` if it is neither, and so is to be read line by line.
    pub fn of(json: &'a [u8]) -> Result<Option<Self>, Unclosed> {
        let json = json.trim_ascii();
        match json {
            [b'[', inside @ ..] => match value_length(json) {
                Some(length) => Ok((length == json.len()).then(|| Self { rest: &json[1..length - 1] })),
                None if inside.trim_ascii_start().starts_with(b"{") => Err(Unclosed),
                None => Ok(None),
            },
            [b'{', b'\r' | b'\n', ..] if value_length(json).is_some() => Ok(Some(Self { rest: json })),
            _ => Ok(None),
        }
    }
}

impl<'a> Iterator for Elements<'a> {
    type Item = &'a [u8];

    fn next(&mut self) -> Option<&'a [u8]> {
        let rest = self.rest.trim_ascii_start();
        let (element, after) = rest.split_at(value_length(rest).unwrap_or(rest.len()));
        let after = after.trim_ascii_start();
        self.rest = after.strip_prefix(b",").unwrap_or(after);
        (!rest.is_empty()).then_some(element)
    }
}

/// Up to the bracket that closes its first one, or to a comma before that.
fn value_length(json: &[u8]) -> Option<usize> {
    let (mut depth, mut in_text, mut bytes) = (0_usize, false, json.iter().enumerate());
    while let Some((at, byte)) = bytes.next() {
        match byte {
            b'"' => in_text = !in_text,
            b'\\' if in_text => _ = bytes.next(),
            _ if in_text => {}
            b'[' | b'{' => depth += 1,
            b']' | b'}' if depth <= 1 => return Some(at + 1),
            b']' | b'}' => depth -= 1,
            b',' if depth == 0 => return Some(at),
            _ => {}
        }
    }
    None
}

/// Like [`read_line`], but it also takes an element of `typed-kv`.
pub fn read_record(json: &[u8], now: Time, record: &mut Record) -> Result<(), BadLine> {
    read_line(json, now, record).or_else(|fault| {
        if fault.0.starts_with("expected value") {
            return Err(BadLine(format!("{fault}: that is not JSON, which has no NaN, Infinity or comments")));
        }
        if !typed_kv::has_content(json) {
            return Err(fault);
        }
        *record = typed_kv::read(json, now).map_err(BadLine)?;
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        format::{json::ARRAY, typed_kv::TYPED_KV},
        sample,
    };

    fn read(json: &[u8]) -> Option<Vec<Result<Record, String>>> {
        let read = |element| {
            let mut record = Record::default();
            read_record(element, Time::MIN, &mut record).map(|()| record).map_err(|fault| fault.to_string())
        };
        Some(Elements::of(json).ok()??.map(read).collect())
    }

    #[test]
    fn any_records_read_back_exactly_and_no_damage_panics() {
        let mut rng = fastrand::Rng::with_seed(21);
        for round in 0..1000 {
            let records = Vec::from_iter((0..round % 5).map(|_| sample::record(&mut rng)));
            for format in [ARRAY, TYPED_KV] {
                let mut json = format.encode(&records);
                assert_eq!(read(&json), Some(records.iter().cloned().map(Ok).collect()), "{format:?}");
                let at = rng.usize(..json.len());
                json[at] = rng.choice(*b"[]{},\"\\ x\xff").unwrap();
                read(&json);
            }
        }
    }

    #[test]
    fn a_bad_element_keeps_its_place_and_spoils_no_other() {
        let good = r#"{"sensor":"a","values":{"x":"]\",}"}}"#;
        let json = format!(r#"[{good}, {{"sensor":"a","values":{{"x":NaN}}}}, 7,, "a,b", [1], {good},]"#);
        let are_good = Vec::from_iter(read(json.as_bytes()).unwrap().iter().map(Result::is_ok));
        assert_eq!(are_good, [true, false, false, false, false, false, true]);
        assert!(read(json.as_bytes()).unwrap()[1].as_ref().unwrap_err().contains("has no NaN"));
    }

    #[test]
    fn lines_are_left_alone_and_indented_records_are_found() {
        for lines in ["", "{\"sensor\":\"a\"}", "[1]\n{}", "[warning\n{}", "{\n{}\n{}"] {
            assert!(matches!(Elements::of(lines.as_bytes()), Ok(None)), "{lines}");
        }
        assert!(Elements::of(b"[{}\n,{").is_err());
        let indented = "{\r\n \"sensor\": \"a\",\r\n \"values\": {}\r\n}\r\n".repeat(2);
        assert!(matches!(read(indented.as_bytes()).unwrap()[..], [Ok(_), Ok(_)]));
    }
}
