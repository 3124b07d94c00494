use serde_json::{Value as Json, json};

use crate::sensors::bluetooth::{Advertisement, BLE, Sighting, Wanted, Window};

/// An AD structure, from its type and data.
fn structure(hex: &str) -> Vec<u8> {
    let mut bytes = hex::decode(hex.replace(' ', "")).unwrap();
    bytes.insert(0, bytes.len() as u8);
    bytes
}

fn decode(bytes: &[u8]) -> Json {
    let node = Advertisement::parse(bytes).node();
    assert_eq!(node.repeated_key(), None, "{}", hex::encode(bytes));
    json!(node)
}

fn beacons() -> Vec<(&'static str, Json)> {
    vec![
        (
            "ff4c00 0215 00112233445566778899aabbccddeeff 0102 fffe c5",
            json!({"kind": "ibeacon", "uuid": "00112233-4455-6677-8899-aabbccddeeff",
                "major": 258, "minor": 65534, "tx_power_dbm": -59}),
        ),
        (
            "ff3412 beac ffeeddccbbaa99887766554433221100 0007 0008 b5 2a",
            json!({"kind": "altbeacon", "uuid": "ffeeddcc-bbaa-9988-7766-554433221100",
                "major": 7, "minor": 8, "tx_power_dbm": -75, "company_id": 0x1234, "reserved": 42}),
        ),
        (
            "16aafe 00 ec 00010203040506070809 0a0b0c0d0e0f",
            json!({"kind": "eddystone_uid", "namespace": "00010203040506070809",
                "instance": "0a0b0c0d0e0f", "tx_power_dbm": -20}),
        ),
        (
            "16aafe 30 05 0102030405060708",
            json!({"kind": "eddystone_eid", "eid": "0102030405060708", "tx_power_dbm": 5}),
        ),
        (
            "16aafe 20 00 0bb8 fe80 00010000 0000007b",
            json!({"kind": "eddystone_tlm", "battery_mv": 3000, "temperature_c": -1.5,
                "adv_count": 65536, "uptime_s": 12.3}),
        ),
        ("16aafe 20 00 0000 8000 00000001 00000000", json!({"kind": "eddystone_tlm", "adv_count": 1, "uptime_s": 0.0})),
        ("16aafe 20 01 0bb8fe80000100000000007b 1234 5678", json!({"kind": "eddystone_etlm"})),
        (
            "ff9904 03 65 8145 c350 0001 ffff 03e8 0bb8",
            json!({"kind": "ruuvi3", "temperature_c": -1.69, "humidity_pct": 50.5,
                "pressure_pa": 100_000, "accel_x_mg": 1, "accel_y_mg": -1, "accel_z_mg": 1000,
                "battery_mv": 3000}),
        ),
        (
            "ff9904 05 ff38 4e21 c350 0001 8000 03e8 af12 07 0100 c01ab0000009",
            json!({"kind": "ruuvi5", "temperature_c": -1.0, "humidity_pct": 50.0025,
                "pressure_pa": 100_000, "accel_x_mg": 1, "accel_z_mg": 1000, "battery_mv": 3000,
                "tx_power_dbm": -4, "movement": 7, "sequence": 256, "mac": "c0:1a:b0:00:00:09"}),
        ),
    ]
}

#[test]
fn each_format_gives_its_declared_keys_and_nothing_when_cut_short() {
    for (hex, node) in beacons() {
        assert_eq!(decode(&structure(hex)), node);
        assert_eq!(decode(&structure(&hex[..hex.len() - 2])), json!({"kind": "none"}), "{hex}");
        for key in node.as_object().unwrap().keys() {
            assert!(BLE.node_keys.iter().any(|declared| declared.0 == key), "{key}");
        }
    }
}

#[test]
fn links_expand_and_reserved_codes_make_none() {
    let url = |hex| decode(&structure(&format!("16aafe 10 ec {hex}")))["url"].take();
    assert_eq!(url("01 61 06 62"), "https://www.a.gov/b");
    assert_eq!(url("02 61 0d"), "http://a.gov");
    for reserved in ["04 61", "02 61 0e", "02 1b", "02 20", "02 7f", "02 c3a4"] {
        assert_eq!(url(reserved), Json::Null, "{reserved}");
    }
}

const BTHOME: &[(&str, &str)] = &[
    ("40 0164 020cfe 58fe", r#""battery":100,"temperature":-5.0,"temperature_2":-0.7"#),
    ("40 3effffffff 5bffffffff", r#""count":4294967295,"count_2":-1"#),
    ("40 63ffffffff 4cffffffff", r#""acceleration":-0.000001,"gas":4294967.295"#),
    ("40 0100 1501 2d00", r#""battery":0,"binary_battery":true,"binary_window":false"#),
    ("40 3a00 3a02", r#""button_2":"double_press""#),
    ("40 3c0000 3c0204", r#""dimmer_2":"rotate_right","dimmer_2_steps":4"#),
    ("40 3b0002 3b02ee0102 3be10407", r#""command":"toggle","command_3":"step_down","command_3_steps":7"#),
    ("40 5303c3a4ff 5400 5401ab", r#""text":"ä\ufffd","raw":"","raw_2":"ab""#),
    ("40 f00201 f2030201", r#""device_type_id":258,"firmware_version":"1.2.3""#),
    ("42 090000b01ac0 0105", r#""battery":5"#),
    // An unknown object, and one that is cut short.
    ("40 0105 7001 0901", r#""battery":5"#),
    ("40 0105 0201", r#""battery":5"#),
    ("41 0164 020cfe 00000001 11223344", r#""encrypted":true"#),
];

#[test]
fn bthome_objects_are_flat_and_numbered() {
    for (hex, objects) in BTHOME {
        let node = format!(r#"{{"kind":"bthome2","trigger_based":false,{objects}}}"#);
        assert_eq!(decode(&structure(&format!("16d2fc {hex}"))), node.parse::<Json>().unwrap());
    }
    assert_eq!(decode(&structure("16d2fc 44"))["trigger_based"], true);
    assert_eq!(decode(&structure("16d2fc 60 0164")), json!({"kind": "none"}));
}

#[test]
fn a_complete_name_beats_a_short_one_and_may_follow_padding() {
    let parts = [structure("08 41"), vec![0; 3], structure("09 4142 00ff"), structure("08 43")];
    assert_eq!(decode(&parts.concat()), json!({"kind": "none", "name": "AB"}));
}

#[test]
fn mutated_advertisements_never_panic_or_repeat_a_key() {
    let mut seeds: Vec<_> = beacons().iter().map(|(hex, _)| structure(hex)).collect();
    seeds.extend(BTHOME.iter().map(|(hex, _)| structure(&format!("16d2fc {hex}"))));
    seeds.extend(["16aafe 10 ec 03 61 00", "09 4142"].map(structure));
    let mut rng = fastrand::Rng::with_seed(1);
    let mut decoded = 0;
    for _ in 0..200 {
        let mut window = Window::new(Wanted::LowEnergy);
        for _ in 0..100 {
            let mut bytes: Vec<u8> = (0..rng.usize(1..4)).flat_map(|_| rng.choice(&seeds).unwrap().clone()).collect();
            for _ in 0..rng.usize(1..4) {
                let at = rng.usize(..bytes.len());
                match rng.u8(..8) {
                    0 => bytes.truncate(at + 1),
                    1 => bytes.insert(at, rng.u8(..)),
                    _ => bytes[at] = rng.u8(..),
                }
            }
            decoded += usize::from(decode(&bytes)["kind"] != "none");
            window.hear(Sighting {
                mac: [rng.u8(..8); 6],
                rssi_dbm: Some(rng.i16(-200..200)),
                class: None,
                advertisement: Advertisement::parse(&bytes),
            });
        }
        for node in window.reading().nodes.unwrap() {
            assert_eq!(node.repeated_key(), None);
        }
    }
    assert!(decoded > 10_000, "only {decoded} mutants reached a decoder");
}
