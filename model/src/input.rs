//! Reads a record from a line of JSON that someone else wrote.

use std::{fmt, ops::Range};

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::{Fields, Record, Text, Time, Value, check_name, limits};

/// What is wrong with a line.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct BadLine(String);

/// Reads `line` into `record`, reusing its memory. Only `sensor` and one of `values` and `nodes`
/// are required; the time defaults to `now`. A `null` is an unknown value, and is left out.
pub fn read_line(line: &[u8], now: Time, record: &mut Record) -> Result<(), BadLine> {
    if line.len() > limits::LINE_BYTES {
        return Err(BadLine(format!("longer than the limit of {} bytes", limits::LINE_BYTES)));
    }
    // Checked once here, so that the parser need not check each string.
    let line =
        str::from_utf8(line).map_err(|error| BadLine(format!("not UTF-8, at column {}", error.valid_up_to() + 1)))?;
    for text in [&mut record.device, &mut record.run, &mut record.sensor] {
        text.clear();
    }
    record.values.clear();
    (record.seq, record.time, record.nodes) = (0, now, None);

    let mut parser = serde_json::Deserializer::from_str(line);
    parser.deserialize_map(RecordInto(record)).and_then(|()| parser.end()).map_err(|error| {
        // The parser sees one line, so its line number would mislead.
        BadLine(error.to_string().replace(" at line 1 column ", ", at column "))
    })?;
    let is_huge = |(_, value): &(Text, Value)| matches!(value, Value::Float(number) if number.abs() >= i64::MAX as f64);
    let any_huge = record.nodes.iter().flatten().chain([&record.values]).flat_map(Fields::iter).any(is_huge);
    if any_huge { check_integers(line).map_err(BadLine) } else { Ok(()) }
}

/// Refuses valid JSON with an integer beyond 64 bits. Parsers turn one into a float, which loses digits.
pub fn check_integers(json: &str) -> Result<(), String> {
    let unescaped = json.replace(r"\\", "").replace(r#"\""#, "");
    let words = unescaped.split('"').step_by(2).flat_map(|part| part.split([',', ':', '[', ']', '{', '}']));
    let overflows = |word: &&str| {
        word.bytes().all(|byte| byte == b'-' || byte.is_ascii_digit())
            && word.parse::<i64>().is_err()
            && word.parse::<u64>().is_err()
    };
    match words.map(str::trim).filter(|word| !word.is_empty()).find(overflows) {
        Some(digits) => Err(format!("{digits:.40} is too large for an integer; give it as a string")),
        None => Ok(()),
    }
}

struct RecordInto<'a>(&'a mut Record);

#[derive(Clone, Copy, serde::Deserialize)]
#[serde(field_identifier, rename_all = "lowercase")]
enum Part {
    Sensor,
    Values,
    Time,
    Nodes,
    Device,
    Run,
    Seq,
}

impl<'de> Visitor<'de> for RecordInto<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(r#"an object such as {"sensor":"door","values":{"open":true}}"#)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let record = self.0;
        let mut seen = [false; 7];
        while let Some(part) = map.next_key::<Part>()? {
            if std::mem::replace(&mut seen[part as usize], true) {
                return Err(de::Error::custom("a part of the record is given twice"));
            }
            match part {
                Part::Sensor => record.sensor = map.next_value()?,
                Part::Values => map.next_value_seed(FieldsInto(&mut record.values))?,
                Part::Time => record.time = time(map.next_value()?)?.unwrap_or(record.time),
                Part::Nodes => record.nodes = map.next_value::<Option<Nodes>>()?.map(|nodes| nodes.0),
                Part::Device => record.device = map.next_value()?,
                Part::Run => record.run = map.next_value()?,
                Part::Seq => record.seq = map.next_value()?,
            }
        }
        if !seen[Part::Sensor as usize] {
            return Err(de::Error::missing_field("sensor"));
        }
        if !seen[Part::Values as usize] && record.nodes.is_none() {
            return Err(de::Error::missing_field("values"));
        }
        if !record.run.is_empty() && !seen[Part::Seq as usize] {
            return Err(de::Error::custom("a record with a `run` needs its `seq`"));
        }
        check_name(&record.sensor).map_err(|fault| de::Error::custom(format_args!("the sensor's name {fault}")))
    }
}

fn time<E: de::Error>(given: Scalar) -> Result<Option<Time>, E> {
    /// The years 1990 to 2099. Any other count is more likely a date, such as 20270102.
    const SECONDS: Range<f64> = 631_152_000.0..4_102_444_800.0;
    let Some(value) = given.0 else { return Ok(None) };
    let time = match value.as_f64() {
        Some(count) if SECONDS.contains(&count) => Time::from_millis((count * 1000.0).round() as i64),
        Some(count) if SECONDS.contains(&(count / 1000.0)) => Time::from_millis(count.round() as i64),
        Some(_) => {
            return Err(E::custom(
                "a number as the time counts seconds or milliseconds since 1970, in the years 1990 to 2099",
            ));
        }
        None => value.as_str().unwrap_or_default().parse(),
    };
    time.map(Some).map_err(E::custom)
}

struct FieldsInto<'a>(&'a mut Fields);

impl<'de> DeserializeSeed<'de> for FieldsInto<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_map(self)
    }
}

impl<'de> Visitor<'de> for FieldsInto<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a flat object of keys and values")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some((key, Scalar(value))) = map.next_entry::<Text, Scalar>()? {
            if self.0.len() == limits::KEYS {
                return Err(de::Error::custom(format_args!("more than the limit of {} keys", limits::KEYS)));
            }
            if let Some(value) = value {
                self.0.push(key, value);
            }
        }
        match self.0.repeated_key() {
            Some(key) => Err(de::Error::custom(format_args!("the key {key:?} is given twice"))),
            None => Ok(()),
        }
    }
}

impl<'de> Deserialize<'de> for Fields {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        let mut fields = Self::new();
        FieldsInto(&mut fields).deserialize(parser).map(|()| fields)
    }
}

struct Nodes(Vec<Fields>);

impl<'de> Deserialize<'de> for Nodes {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        parser.deserialize_seq(Nodes(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Nodes {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array of flat objects")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut array: A) -> Result<Self, A::Error> {
        loop {
            let mut node = Fields::with_capacity(self.0.last().map_or(0, Fields::len));
            if array.next_element_seed(FieldsInto(&mut node))?.is_none() {
                return Ok(self);
            }
            if self.0.len() == limits::NODES {
                return Err(de::Error::custom(format_args!("more than the limit of {} nodes", limits::NODES)));
            }
            self.0.push(node);
        }
    }
}

/// A value, or `null`.
pub struct Scalar(pub Option<Value>);

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        parser.deserialize_any(Scalar(None))
    }
}

impl Visitor<'_> for Scalar {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a boolean, number or string (values are flat)")
    }

    fn visit_unit<E>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Self, E> {
        Ok(Self(Some(flag.into())))
    }

    fn visit_i64<E>(self, number: i64) -> Result<Self, E> {
        Ok(Self(Some(number.into())))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<Self, E> {
        let too_big = |_| E::custom(format_args!("{number} is too large for an integer; give it as a string"));
        self.visit_i64(number.try_into().map_err(too_big)?)
    }

    fn visit_f64<E>(self, number: f64) -> Result<Self, E> {
        Ok(Self(Some(number.into())))
    }

    fn visit_str<E>(self, text: &str) -> Result<Self, E> {
        Ok(Self(Some(text.into())))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{format::write_json, sample};

    fn read(line: &str) -> Result<Record, String> {
        let mut record = Record::default();
        read_line(line.as_bytes(), Time::saturating(7), &mut record).map_err(|error| error.0)?;
        Ok(record)
    }

    #[test]
    fn any_record_reads_back_exactly_from_its_json() {
        let mut rng = fastrand::Rng::with_seed(3);
        let mut back = Record::default();
        for _ in 0..3000 {
            let record = sample::record(&mut rng);
            let mut line = Vec::new();
            write_json(&record, &mut line);
            read_line(&line, Time::MIN, &mut back).unwrap();
            assert_eq!(back, record);
        }
    }

    #[test]
    fn times_may_be_text_seconds_milliseconds_or_missing() {
        for (given, millis) in [
            (r#""2027-01-02T08:00:00.5+01:00""#, 1_798_873_200_500),
            ("1798873200.5", 1_798_873_200_500),
            ("1798873200500", 1_798_873_200_500),
            ("null", 7),
        ] {
            let record = read(&format!(r#"{{"sensor":"a","time":{given},"values":{{"x":null}}}}"#)).unwrap();
            assert_eq!((record.time.millis(), record.values.len()), (millis, 0));
        }
    }

    #[test]
    fn a_bad_line_is_refused_with_its_cause() {
        let many_keys: String = (0..5000).map(|n| format!(r#""k{n}":1,"#)).collect();
        for (line, cause) in [
            (r#"{"values":{}}"#, "missing field `sensor`"),
            (r#"{"sensor":"a"}"#, "missing field `values`"),
            (r#"{"sensor":"a","run":"b","values":{}}"#, "needs its `seq`"),
            (r#"{"sensor":"","values":{}}"#, "name is empty"),
            (r#"{"sensor":"a","value":{}}"#, "unknown field `value`"),
            (r#"{"sensor":"a","values":{"x":[1]}}"#, "values are flat"),
            (r#"{"sensor":"a\"","nodes":[{"x":-89490200001234567890123}]}"#, "give it as a string"),
            (r#"{"sensor":"a","values":{"x":1,"x":2}}"#, r#""x" is given twice"#),
            (r#"{"sensor":"a","values":{},"values":{}}"#, "given twice"),
            (r#"{"sensor":"a","values":{"x":18446744073709551615}}"#, "give it as a string"),
            (r#"{"sensor":"a","values":{},"time":"2027-01-02 07:00"}"#, "no zone"),
            (r#"{"sensor":"a","values":{},"time":20270102}"#, "in the years 1990 to 2099"),
            (r#"{"sensor":"a","values":{}} x"#, "trailing characters, at column 28"),
            (&format!(r#"{{"sensor":"a","values":{{{many_keys}"z":1}}}}"#), "limit of 4096 keys"),
            (&format!(r#"{{"sensor":"a","nodes":[{}{{}}]}}"#, "{},".repeat(10_000)), "limit of 10000 nodes"),
        ] {
            let error = read(line).unwrap_err();
            assert!(error.contains(cause), "{error}");
        }
    }
}
