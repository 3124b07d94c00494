//! Records as lists of name, type and value, for receivers that have no schema.

mod read;

use compact_str::ToCompactString;
pub(super) use read::{has_content, read};
use serde::{Serialize, Serializer};

use super::{
    Format, Layout,
    json::{Array, member, write_identity},
};
use crate::{Fields, Record, Text, Value};

pub const TYPED_KV: Format = Format::new(
    "typed-kv",
    "a JSON array of records whose values are name, type and value triples",
    "application/json",
    Layout::Array,
    || Box::new(Array::of(write)),
);

fn write(record: &Record, out: &mut Vec<u8>) {
    write_identity(r#"{"id":"#, record, out);
    member(out, r#","content":"#, &Content(&record.values));
    if let Some(nodes) = &record.nodes {
        member(out, r#","nodes":"#, &nodes.iter().map(Content).collect::<Vec<_>>());
    }
    out.push(b'}');
}

struct Content<'a>(&'a Fields);

#[derive(Serialize)]
struct Triple<'a> {
    name: &'a str,
    r#type: &'static str,
    value: Text,
}

impl Serialize for Content<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0.iter().map(|(name, value)| Triple {
            name,
            r#type: match value {
                Value::Bool(_) => "boolean",
                Value::Int(_) => "long",
                Value::Float(_) => "double",
                Value::Text(_) => "string",
            },
            value: value.to_compact_string(),
        }))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_value_is_a_string_beside_its_type() {
        let mut record = Record { device: "car-7".into(), run: "ab".into(), sensor: "obd".into(), ..Record::default() };
        record.values.add("Speed", 95.85);
        record.values.add("On", true);
        record.nodes = Some(vec![Fields::from_iter([("rssi_dbm", -30)])]);
        let written: serde_json::Value = serde_json::from_slice(&TYPED_KV.encode([&record])).unwrap();
        let expected = json!([{
            "id": "car-7", "run": "ab", "seq": 0, "time": "1970-01-01T00:00:00.000Z", "sensor": "obd",
            "content": [
                {"name": "Speed", "type": "double", "value": "95.85"},
                {"name": "On", "type": "boolean", "value": "true"},
            ],
            "nodes": [[{"name": "rssi_dbm", "type": "long", "value": "-30"}]],
        }]);
        assert_eq!(written, expected);
    }
}
