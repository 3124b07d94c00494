//! Reads one element of `typed-kv`.

use serde::{Deserialize, de::IgnoredAny};
use serde_json::value::RawValue;

use crate::{
    Fields, Record, Text, Time, Value, check_name,
    input::{self, Scalar},
    limits,
};

/// Names and types make an element longer than its record's line.
const ELEMENT_BYTES: usize = 4 * limits::LINE_BYTES;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Element<'a> {
    #[serde(default)]
    id: Text,
    #[serde(default)]
    run: Text,
    seq: Option<u64>,
    time: Option<Scalar>,
    sensor: Text,
    #[serde(borrow)]
    content: Vec<Triple<'a>>,
    nodes: Option<Vec<Vec<Triple<'a>>>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "an object of `name`, `type` and `value`")]
struct Triple<'a> {
    name: Text,
    r#type: Text,
    #[serde(borrow)]
    value: &'a RawValue,
}

/// That member tells an element from a plain record.
pub fn has_content(json: &[u8]) -> bool {
    #[derive(Deserialize)]
    struct Members {
        content: Option<IgnoredAny>,
    }
    json.starts_with(b"{") && serde_json::from_slice(json).is_ok_and(|members: Members| members.content.is_some())
}

/// Only `sensor` and `content` are required; the time defaults to `now`.
pub fn read(json: &[u8], now: Time) -> Result<Record, String> {
    if json.len() > ELEMENT_BYTES {
        return Err(format!("longer than the limit of {ELEMENT_BYTES} bytes"));
    }
    let explain = |error: serde_json::Error| error.to_string().replace(" at line 1 column ", ", at column ");
    let Element { id, run, seq, time, sensor, content, nodes } = serde_json::from_slice(json).map_err(explain)?;
    check_name(&sensor).map_err(|fault| format!("the sensor's name {fault}"))?;
    if !run.is_empty() && seq.is_none() {
        return Err("a record with a `run` needs its `seq`".into());
    }
    if nodes.as_ref().is_some_and(|nodes| nodes.len() > limits::NODES) {
        return Err(format!("more than the limit of {} nodes", limits::NODES));
    }
    Ok(Record {
        device: id,
        run,
        seq: seq.unwrap_or(0),
        time: input::time(time.unwrap_or(Scalar(None))).map_err(explain)?.unwrap_or(now),
        sensor,
        values: fields(content)?,
        nodes: nodes.map(|nodes| nodes.into_iter().map(fields).collect()).transpose()?,
    })
}

fn fields(triples: Vec<Triple>) -> Result<Fields, String> {
    if triples.len() > limits::KEYS {
        return Err(format!("more than the limit of {} keys", limits::KEYS));
    }
    let mut fields = Fields::with_capacity(triples.len());
    for Triple { name, r#type, value } in triples.into_iter().filter(|triple| triple.value.get() != "null") {
        let value = typed(&r#type, value.get()).map_err(|fault| format!("{name:?} {fault}"))?;
        fields.push(name, value);
    }
    match fields.repeated_key() {
        Some(key) => Err(format!("the key {key:?} is given twice")),
        None => Ok(fields),
    }
}

/// A number or boolean may come with or without quotes.
fn typed(r#type: &str, json: &str) -> Result<Value, String> {
    let text: Text = match json.as_bytes().first() {
        Some(b'"') => serde_json::from_str(json).map_err(|_| "is not sound Unicode")?,
        Some(b'[' | b'{') => return Err("is no boolean, number or string (values are flat)".into()),
        _ => json.into(),
    };
    let value = match r#type.to_ascii_lowercase().as_str() {
        "boolean" | "bool" => text.to_ascii_lowercase().parse().ok().map(Value::Bool),
        "long" | "int" | "integer" => text.parse().ok().map(Value::Int),
        "double" | "float" => text.parse().ok().map(Value::Float),
        "string" => return Ok(text.into()),
        _ => return Err(format!("has the type {type:?}; there are boolean, long, double and string")),
    };
    value.ok_or_else(|| format!("has the value {text:?}, which is no {type}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn values(triples: &[(&str, &str)]) -> Result<String, String> {
        let triple = |(kind, value): &(&str, &str)| format!(r#"{{"name":"x","type":"{kind}","value":{value}}}"#);
        let json = format!(r#"{{"sensor":"a","content":[{}]}}"#, Vec::from_iter(triples.iter().map(triple)).join(","));
        read(json.as_bytes(), Time::MIN).map(|record| serde_json::to_string(&record.values).unwrap())
    }

    #[test]
    fn the_type_decides_and_a_value_that_does_not_fit_is_named() {
        for (triple, json) in [
            (("Double", "3"), r#"{"x":3.0}"#),
            (("int", r#""-7""#), r#"{"x":-7}"#),
            (("string", "1.50"), r#"{"x":"1.50"}"#),
            (("boolean", r#""True""#), r#"{"x":true}"#),
            (("double", r#""NaN""#), "{}"),
            (("long", "null"), "{}"),
        ] {
            assert_eq!(values(&[triple]).as_deref(), Ok(json));
        }
        for (triples, cause) in [
            (&[("double", r#""1,5""#)][..], r#""x" has the value "1,5", which is no double"#),
            (&[("long", "9223372036854775808")], "is no long"),
            (&[("date", "1")], "there are boolean"),
            (&[("string", "[]")], "values are flat"),
            (&[("long", "1"), ("long", "2")], "given twice"),
        ] {
            assert!(values(triples).unwrap_err().contains(cause), "{triples:?}");
        }
    }
}
