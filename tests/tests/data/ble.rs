//! `umfeld decode ble` against advertisements from other projects' test suites.

use std::fs;

use serde_json::Map;
use umfeld_tests::{Json, Sandbox, json, json_lines, public_data};

/// A vector's answer, in the keys of a node.
fn expected_node(vector: &Json) -> Map<String, Json> {
    let mut node = Map::from_iter([("kind".into(), vector["format"].clone())]);
    for (key, value) in vector["expect"].as_object().unwrap() {
        match (key.as_str(), value) {
            (_, Json::Null) => {}
            ("tx_power", _) => _ = node.insert("tx_power_dbm".into(), value.clone()),
            ("mac", Json::String(digits)) => {
                let pairs: Vec<_> = (0..12).step_by(2).map(|at| &digits[at..at + 2]).collect();
                node.insert(key.clone(), json!(pairs.join(":")));
            }
            ("objects", Json::Array(objects)) => add_bthome_objects(&mut node, objects),
            _ => _ = node.insert(key.clone(), value.clone()),
        }
    }
    node
}

fn add_bthome_objects(node: &mut Map<String, Json>, objects: &[Json]) {
    for (at, object) in objects.iter().enumerate() {
        let (name, value) = (object["name"].as_str().unwrap(), &object["value"]);
        let key = match objects[..at].iter().filter(|earlier| earlier["name"] == name).count() {
            0 => name.into(),
            earlier => format!("{name}_{}", earlier + 1),
        };
        if let Some(steps) = value.get("steps") {
            node.insert(format!("{key}_steps"), steps.clone());
        }
        node.insert(key, value.get("event").unwrap_or(value).clone());
    }
}

#[test]
#[ignore = "needs the public test data"]
fn every_advertisement_gives_exactly_its_known_values() {
    let vectors = json_lines(&fs::read_to_string(public_data("ble/vectors.jsonl")).unwrap());
    assert_eq!(vectors.len(), 143);
    let sandbox = Sandbox::without_config();
    for vector in vectors {
        let hex = vector["adv_hex"].as_str().unwrap();
        let mut node = sandbox.run(&format!("decode ble {hex}")).records().remove(0);
        // The data says nothing of names.
        node.as_object_mut().unwrap().remove("name");
        assert_eq!(node, Json::Object(expected_node(&vector)), "{hex}");
    }
}
