use serde_json::{Value as Json, json};

use super::*;

const IBEACON: &str = "1aff4c00 0215 00112233445566778899aabbccddeeff 0001 002a c5";
const UID: &str = "1516aafe 00 ee 00010203040506070809 0a0b0c0d0e0f";
const URL: &str = "0816aafe 10 ee 03 61 07";
const TLM: &str = "1116aafe 20 00 0bb8 1500 00000045 00000258";
const PHONE: &str = "07ff4c00 1002440c 03094869";

fn sighting(address: u8, rssi_dbm: i16, hex: &str) -> Sighting {
    let advertisement = Advertisement::parse(&hex::decode(hex.replace(' ', "")).unwrap());
    Sighting { mac: [0xc0, 0, 0, 0, 0, address], rssi_dbm: Some(rssi_dbm), class: None, advertisement }
}

fn scan(wanted: Wanted, sightings: impl IntoIterator<Item = Sighting>) -> Reading {
    let mut window = Window::new(wanted);
    sightings.into_iter().for_each(|sighting| window.hear(sighting));
    window.reading()
}

fn beacons(heard: &[(u8, i16, &str)]) -> Vec<Json> {
    let sightings = heard.iter().map(|&(address, rssi, hex)| sighting(address, rssi, hex));
    scan(Wanted::Beacons, sightings).nodes.unwrap().iter().map(|node| json!(node)).collect()
}

#[test]
fn interleaved_frames_make_one_node_with_the_mean_signal() {
    assert_eq!(
        beacons(&[(1, -57, TLM), (1, -59, UID), (1, -61, URL), (1, 127, TLM)]),
        [json!({"mac": "c0:00:00:00:00:01", "rssi_dbm": -59, "kind": "eddystone_uid",
            "distance_m": 1.0, "zone": "near", "tx_power_dbm": -18,
            "namespace": "00010203040506070809", "instance": "0a0b0c0d0e0f", "url": "https://a.com",
            "battery_mv": 3000, "temperature_c": 21.0, "adv_count": 69, "uptime_s": 60.0})]
    );
}

#[test]
fn a_beacon_that_changes_its_address_is_listed_once() {
    let nodes = beacons(&[(9, -50, UID), (9, -50, TLM), (2, -60, UID)]);
    let [node] = &nodes[..] else { panic!("{nodes:?}") };
    assert_eq!(node["mac"], "c0:00:00:00:00:02");
    assert_eq!(node["rssi_dbm"], -60);
    assert_eq!(node["battery_mv"], 3000);
}

#[test]
fn beacons_with_other_ids_or_only_the_same_link_stay_apart() {
    let other = IBEACON.replace("002a", "002b");
    let heard = [(1, -50, IBEACON), (2, -50, &other), (3, -50, URL), (4, -50, URL)];
    assert_eq!(beacons(&heard).len(), 4);
}

#[test]
fn bthome_packets_add_up_and_the_latest_value_wins() {
    let nodes = beacons(&[(1, -50, "0816d2fc 44 0164 3a01"), (1, -50, "0816d2fc 44 0163 3a00")]);
    assert_eq!((&nodes[0]["battery"], &nodes[0]["button"]), (&json!(99), &json!("press")));
}

#[test]
fn distance_follows_the_stated_power_and_is_left_out_without_one() {
    let place = |rssi, hex| {
        let node = beacons(&[(1, rssi, hex)]).remove(0);
        format!("{} {}", node["distance_m"], node["zone"].as_str().unwrap_or("-"))
    };
    assert_eq!(place(-39, IBEACON), "0.1 immediate");
    assert_eq!(place(-59, IBEACON), "1.0 near");
    assert_eq!(place(-65, IBEACON), "2.0 near");
    assert_eq!(place(-66, IBEACON), "2.24 far");
    assert_eq!(place(-79, URL), "10.0 far");
    let uncalibrated = IBEACON.replace("c5", "00");
    let ruuvi = "1bff9904 05 ff38 4e21 c350 0001 8000 03e8 af00 07 0100 c01ab0000009";
    for (rssi, hex) in [(-59, &*uncalibrated), (-59, ruuvi), (-59, TLM), (127, IBEACON)] {
        assert_eq!(place(rssi, hex), "null -", "{hex}");
    }
}

#[test]
fn each_scan_lists_only_what_it_is_for() {
    let nodes = |wanted| {
        let headset = Sighting { class: Some(0x24_0404), ..sighting(3, -70, "03094879") };
        json!(scan(wanted, [sighting(1, -50, TLM), sighting(2, -60, PHONE), headset]).nodes)
    };
    let beacon = beacons(&[(1, -50, TLM)]).remove(0);
    let phone = json!({"mac": "c0:00:00:00:00:02", "rssi_dbm": -60, "name": "Hi", "kind": "none"});
    assert_eq!(nodes(Wanted::Beacons), json!([beacon]));
    assert_eq!(nodes(Wanted::LowEnergy), json!([beacon, phone]));
    assert_eq!(
        nodes(Wanted::Classic),
        json!([{"mac": "c0:00:00:00:00:03", "rssi_dbm": -70, "name": "Hy", "class": 0x24_0404,
            "major_class": "audio_video"}])
    );
}

#[test]
fn a_crowd_is_cut_off_and_said_to_be_but_takes_no_room_from_beacons() {
    let heard = || {
        let crowd = (0..3000u16).map(|number| {
            let [high, low] = number.to_be_bytes();
            Sighting { mac: [0x40, 0, 0, 0, high, low], ..sighting(0, -80, PHONE) }
        });
        crowd.chain([sighting(1, -50, IBEACON)])
    };
    let outcome = |wanted| {
        let reading = scan(wanted, heard());
        (reading.nodes.unwrap().len(), json!(reading.values))
    };
    assert_eq!(outcome(Wanted::LowEnergy), (MAX_ADDRESSES, json!({"truncated": true})));
    assert_eq!(outcome(Wanted::Beacons), (1, json!({})));
}
