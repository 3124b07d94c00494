//! Reads a record from a line of JSON that someone else wrote.

use std::{fmt, ops::Range};

use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::{Fields, Record, Text, Time, Value, bytes::same, check_name, limits};

/// What is wrong with a line.
#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct BadLine(pub(crate) String);

/// Reads `line` into `record`, reusing its memory. Only `sensor` and one of `values` and `nodes`
/// are required; the time defaults to `now`. A `null` is an unknown value, and is left out.
pub fn read_line(line: &[u8], now: Time, record: &mut Record) -> Result<(), BadLine> {
    if line.len() > limits::LINE_BYTES {
        return Err(BadLine(format!("longer than the limit of {} bytes", limits::LINE_BYTES)));
    }
    // Checked once here, so that the parser need not check each string.
    let line =
        str::from_utf8(line).map_err(|error| BadLine(format!("not UTF-8, at column {}", error.valid_up_to() + 1)))?;
    let mut parser = serde_json::Deserializer::from_str(line);
    parser.deserialize_map(RecordInto(record, now)).and_then(|()| parser.end()).map_err(|error| {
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

/// With the time for a record that has none.
struct RecordInto<'a>(&'a mut Record, Time);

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
        let Self(record, now) = self;
        (record.seq, record.time) = (0, now);
        let mut spare_nodes = record.nodes.take();
        let mut seen = [false; 7];
        while let Some(part) = map.next_key::<Part>()? {
            if std::mem::replace(&mut seen[part as usize], true) {
                return Err(de::Error::custom("a part of the record is given twice"));
            }
            match part {
                Part::Sensor => map.next_value_seed(TextInto(&mut record.sensor))?,
                Part::Values => map.next_value_seed(FieldsInto(&mut record.values))?,
                Part::Time => record.time = time(map.next_value()?)?.unwrap_or(record.time),
                Part::Nodes => record.nodes = map.next_value_seed(Nodes(spare_nodes.take().unwrap_or_default()))?,
                Part::Device => map.next_value_seed(TextInto(&mut record.device))?,
                Part::Run => map.next_value_seed(TextInto(&mut record.run))?,
                Part::Seq => record.seq = map.next_value()?,
            }
        }
        if !seen[Part::Sensor as usize] {
            return Err(de::Error::missing_field("sensor"));
        }
        if !seen[Part::Values as usize] {
            record.nodes.as_ref().ok_or_else(|| de::Error::missing_field("values"))?;
            record.values.clear();
        }
        for (part, text) in [(Part::Device, &mut record.device), (Part::Run, &mut record.run)] {
            if !seen[part as usize] && !text.is_empty() {
                text.clear();
            }
        }
        if !record.run.is_empty() && !seen[Part::Seq as usize] {
            return Err(de::Error::custom("a record with a `run` needs its `seq`"));
        }
        check_name(&record.sensor).map_err(|fault| de::Error::custom(format_args!("the sensor's name {fault}")))
    }
}

pub(crate) fn time<E: de::Error>(given: Scalar) -> Result<Option<Time>, E> {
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

/// Lines in a row tend to have the same names and keys, which then stay where they are.
struct TextInto<'a>(&'a mut Text);

impl<'de> DeserializeSeed<'de> for TextInto<'_> {
    type Value = ();

    #[inline(always)]
    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<(), D::Error> {
        parser.deserialize_identifier(self)
    }
}

impl Visitor<'_> for TextInto<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a string")
    }

    #[inline(always)]
    fn visit_str<E>(self, text: &str) -> Result<(), E> {
        if !same(self.0.as_bytes(), text.as_bytes()) {
            *self.0 = text.into();
        }
        Ok(())
    }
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
        let (pairs, mut len) = (&mut self.0.0, 0);
        let mut new_key = Text::default();
        loop {
            let key = pairs.get_mut(len).map_or(&mut new_key, |pair| &mut pair.0);
            let Some(()) = map.next_key_seed(TextInto(key))? else { break };
            let Scalar(value) = map.next_value_seed(AnyScalar)?;
            if len == limits::KEYS {
                return Err(de::Error::custom(format_args!("more than the limit of {} keys", limits::KEYS)));
            }
            let Some(value) = value.filter(|value| value.as_f64().is_none_or(f64::is_finite)) else { continue };
            match pairs.get_mut(len) {
                Some(pair) => pair.1 = value,
                None => pairs.push((std::mem::take(&mut new_key), value)),
            }
            len += 1;
        }
        pairs.truncate(len);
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

/// Reads an array or `null`, into the memory of earlier nodes.
struct Nodes(Vec<Fields>);

impl<'de> DeserializeSeed<'de> for Nodes {
    type Value = Option<Vec<Fields>>;

    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Self::Value, D::Error> {
        parser.deserialize_option(self)
    }
}

impl<'de> Visitor<'de> for Nodes {
    type Value = Option<Vec<Fields>>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array of flat objects")
    }

    fn visit_none<E>(self) -> Result<Self::Value, E> {
        Ok(None)
    }

    fn visit_some<D: Deserializer<'de>>(self, parser: D) -> Result<Self::Value, D::Error> {
        parser.deserialize_seq(self)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Self::Value, A::Error> {
        let mut nodes = self.0;
        for at in 0..=limits::NODES {
            if at == nodes.len() {
                nodes.push(Fields::with_capacity(nodes.last().map_or(0, Fields::len)));
            }
            if array.next_element_seed(FieldsInto(&mut nodes[at]))?.is_none() {
                nodes.truncate(at);
                return Ok(Some(nodes));
            }
        }
        Err(de::Error::custom(format_args!("more than the limit of {} nodes", limits::NODES)))
    }
}

/// A value, or `null`.
pub struct Scalar(pub Option<Value>);

impl<'de> Deserialize<'de> for Scalar {
    fn deserialize<D: Deserializer<'de>>(parser: D) -> Result<Self, D::Error> {
        AnyScalar.deserialize(parser)
    }
}

/// Unlike the seed behind `next_value`, it is inlined.
struct AnyScalar;

impl<'de> DeserializeSeed<'de> for AnyScalar {
    type Value = Scalar;

    #[inline(always)]
    fn deserialize<D: Deserializer<'de>>(self, parser: D) -> Result<Scalar, D::Error> {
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
mod tests;
