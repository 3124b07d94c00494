//! Nearby content from the real hub: visiting, publishing, and the phone as a beacon.

use base64::{Engine, prelude::BASE64_STANDARD};
use umfeld_tests::{Hub, Json, Phone, Receiver, Reply, json, of_sensor};

use super::{Owner, permissive};

const UUID: &str = "00112233-4455-6677-8899-aabbccddeeff";
const ACCESS_POINT: &str = "02:1a:b0:00:00:01";

fn beacon_id(minor: u8) -> String {
    format!("{UUID}:1:{minor}")
}

/// Each by its minor and its signal. All get new addresses with another `era`.
fn surround(phone: &mut Phone, era: u8, beacons: &[(u8, i32)]) {
    let beacon = |(minor, signal): &(u8, i32)| {
        let hex = format!("0201061aff4c000215{}000100{minor:02x}c5", UUID.replace('-', ""));
        json!({"mac": format!("c0:00:00:00:{era:02x}:{minor:02x}"), "rssi": signal, "hex": hex})
    };
    phone.call("World.beacons", [Json::from_iter(beacons.iter().map(beacon))]);
}

fn add_access_point(phone: &mut Phone) {
    phone.call("World.accessPoints", [json!([{"mac": ACCESS_POINT, "ssid": "Museum", "rssi": -75}])]);
}

fn add_rule(hub: &Hub, mut rule: Json, items: &[(&str, &str)]) {
    rule["items"] = Json::from_iter(items.iter().map(|(kind, data)| json!({"type": kind, "data": data})));
    hub.ask("POST /v1/content", rule).ok();
}

fn link(hub: &Hub, scopes: &[&str]) -> String {
    let token = hub.token(json!({"name": scopes.join("-"), "scopes": scopes}));
    let pin = hub.pin.as_ref().map_or(String::new(), |pin| format!("&pin={pin}"));
    format!("umfeld://nearby?hub={}&token={token}{pin}", hub.url)
}

fn visit(mut phone: Phone, link: &str) -> Phone {
    phone.call("Owner.grant", ["BLUETOOTH_SCAN"]);
    phone.call("Owner.view", [link]);
    phone.tap("Show what is nearby");
    phone
}

fn hits(hub: &Hub) -> Vec<Json> {
    of_sensor(&hub.history(""), "nearby-hit").into_iter().cloned().collect()
}

/// What Android asks about, which the owner then allows or not.
fn answer(phone: &mut Phone, allows: bool) -> Json {
    phone.tap("Allow");
    let asked = phone.call("Activities.dialog", ());
    phone.call("Activities.answer", [allows]);
    asked
}

#[test]
#[ignore = "needs a JDK and libandroid-json-java"]
fn a_visitor_walks_through_two_rooms_and_a_basement() {
    let (mut phone, mut hub) = (Phone::new(34), Hub::with("--tls"));
    for (minor, room) in [(1, "Hall"), (2, "Gallery"), (3, "Basement")] {
        hub.ask("POST /v1/places", json!({"name": room, "nodes": [{"node": beacon_id(minor)}]})).ok();
        add_rule(&hub, json!({"place": room, "nearest": true}), &[("text", &format!("In the {room}"))]);
    }
    add_rule(&hub, json!({"node": ACCESS_POINT}), &[("text", "Open until six")]);
    surround(&mut phone, 0, &[(1, -50), (2, -80)]);
    add_access_point(&mut phone);
    let link = link(&hub, &["nearby"]);
    phone.call("Owner.view", [&*link]);
    phone.sees(&hub.url);
    phone.tap("Show what is nearby");
    phone.sees("Nothing can be heard: it needs your precise location.");
    assert_eq!(answer(&mut phone, false), json!(["ACCESS_COARSE_LOCATION", "ACCESS_FINE_LOCATION", "BLUETOOTH_SCAN"]));
    phone.pass("5s");
    assert!(hits(&hub).is_empty());
    answer(&mut phone, true);
    phone.pass("5s");
    phone.sees("In the Hall");
    phone.pass("2s");
    phone.sees("Open until six");
    phone.sees_no("Publish");

    let mut rooms = Vec::new();
    let doorway = (0..10).map(|step| [(1, -62 - step % 2 * 6), (2, -68 + step % 2 * 6)]);
    for (era, beacons) in (0..).zip(doorway.chain([[(1, -80), (2, -50)]; 4])) {
        surround(&mut phone, era / 5, &beacons);
        phone.pass("2s");
        rooms.push(String::from_iter(phone.texts().into_iter().filter(|text| text.starts_with("In the"))));
    }
    rooms.dedup();
    assert_eq!(rooms, ["In the Hall", "In the Gallery"]);
    assert!(hub.get("/v1/devices") == json!([]) && !hits(&hub).is_empty() && !phone.collects());

    phone.call("Owner.bluetooth", [false]);
    phone.sees("Beacons cannot be heard: it needs Bluetooth to be on.");
    phone.call("Owner.bluetooth", [true]);
    phone.call("Activities.home", ());
    let active = phone.call("Report.active", ()).to_string();
    assert!(!["\"ble\"", "SCAN_RESULTS", "alarm", "umfeld:"].iter().any(|cost| active.contains(cost)), "{active}");

    hub.stop();
    phone.call("AppProcess.kill", ());
    surround(&mut phone, 0, &[(3, -60)]);
    phone.call("Owner.view", [&*link]);
    phone.pass("5s");
    phone.sees("In the Basement");
    phone.sees("From this phone’s cache");
    hub.resume();
    phone.pass("20s");
    phone.sees_no("From this phone’s cache");
    phone.tap("Forget this hub");
    phone.sees_no("Nearby");
    assert!(!phone.path("data/no_backup/nearby/visit").exists() && phone.meter("wifi.refused") == 0.0);
}

/// As much of a PNG as says its size.
fn png(width: u32, height: u32) -> String {
    let file = [&b"\x89PNG\r\n\x1a\n\0\0\0\x0dIHDR"[..], &width.to_be_bytes(), &height.to_be_bytes()].concat();
    format!("data:image/png;base64,{}", BASE64_STANDARD.encode(file))
}

#[test]
#[ignore = "needs a JDK and libandroid-json-java"]
fn content_stays_text_and_opens_nothing_unasked() {
    let (hub, third_party) = (Hub::start(), Receiver::start());
    third_party.answer_always(Reply::status(200).body("no image").without_storing());
    let items = [
        ("text", "<b>50%1$s</b>\n\u{202e}off"),
        ("url", "https://bücher.example/a"),
        ("email", "info@example.org"),
        ("phone", "+49 30 1234567"),
        ("twprofile", "@venue"),
        ("image", &png(4000, 2000)),
        ("image", &png(60_000, 60_000)),
        ("image", &third_party.url),
    ];
    add_rule(&hub, json!({"node": beacon_id(1)}), &items);
    let mut phone = visit(permissive(), &link(&hub, &["nearby"]));
    surround(&mut phone, 0, &[(1, -50)]);
    phone.pass("5s");
    phone.sees("<b>50%1$s</b>\noff");
    phone.sees("An image cannot be shown here.");
    assert_eq!(phone.call("Ui.pictures", ()), json!([[1000, 500]]));
    let views = phone.call("Ui.tree", ());
    phone.pass("10s");
    assert_eq!(phone.call("Ui.tree", ()), views, "nothing is drawn anew");
    for (button, action, address) in [
        ("Open xn--bcher-kva.example/a", "VIEW", "https://xn--bcher-kva.example/a"),
        ("Write to info@example.org", "SENDTO", "mailto:info@example.org"),
        ("Dial +49301234567", "DIAL", "tel:+49301234567"),
        ("Profile: x.com/venue", "VIEW", "https://x.com/venue"),
    ] {
        phone.tap(button);
        assert_eq!(phone.call("Activities.outside", ()), format!("android.intent.action.{action}"));
        assert_eq!(phone.call("Activities.outsideAddress", ()), address);
        phone.call("Activities.back", ());
    }
    assert!(third_party.requests().is_empty());
    phone.tap("Load an image from 127.0.0.1");
    phone.pass("1s");
    assert_eq!(third_party.requests().len(), 1);
    phone.sees("Open 127.0.0.1");

    phone.call("Owner.view", [format!("umfeld://nearby?hub={}&token=revoked", hub.url)]);
    phone.tap("Show what is nearby");
    phone.pass("40s");
    phone.sees("The hub does not accept this phone or link");
    assert!(!phone.call("Report.active", ()).to_string().contains("\"ble\""));
}

fn press(phone: &mut Phone, button: &str) {
    phone.tap(button);
    phone.pass("100ms");
}

#[test]
#[ignore = "needs a JDK and libandroid-json-java"]
fn an_enrolled_owner_names_beacons_and_walks_the_floor_while_collecting() {
    let (mut phone, hub) = (permissive(), Hub::with("--tls"));
    hub.ask("PUT /v1/configs/default", "[sensors.wifi]\nevery = '1m'\n[sinks.hub]\nevery = '1m'").ok();
    let made = hub.ask("POST /v1/enrolments", r#"{"labels":["owner"]}"#).json();
    phone.call("Owner.grant", ["BLUETOOTH_SCAN"]);
    add_access_point(&mut phone);
    phone.call("Owner.view", [made["links"][0]["app_link"].clone()]);
    for button in ["Continue", "Agree and start", "Nearby", "Show why", "Publish"] {
        press(&mut phone, button);
    }
    for era in 0..2 {
        surround(&mut phone, era, &[(1, -70), (2, -40)]);
        phone.pass("4s");
    }
    let listed = Vec::from_iter(phone.texts().into_iter().filter(|text| text.contains(":1:") || text.contains(":00:")));
    assert_eq!(listed, [beacon_id(2), beacon_id(1), ACCESS_POINT.into()]);
    phone.tap("Choose");
    phone.call("Ui.type", ["Label, such as “by the door”", "by the door"]);
    phone.call("Ui.type", ["Name of a new place", "Hall"]);
    press(&mut phone, "Add to a new place");
    phone.sees("Place: Hall, by the door");
    surround(&mut phone, 1, &[(1, -40), (2, -70)]);
    phone.pass("4s");
    phone.tap("Choose");
    press(&mut phone, "Add to Hall");
    let nodes = json!([{"node": beacon_id(2), "label": "by the door"}, {"node": beacon_id(1)}]);
    assert_eq!(hub.get("/v1/places")[0]["nodes"], nodes);

    phone.tap("Choose");
    phone.call("Ui.type", ["Text", "Welcome"]);
    phone.call("Ui.type", ["Link", "javascript:alert(1)"]);
    press(&mut phone, "Publish to all of Hall");
    phone.sees("`url` takes an address");
    phone.call("Ui.type", ["Link", "https://example.org"]);
    for button in ["Shown wherever it is heard", "Publish to all of Hall", "Back"] {
        press(&mut phone, button);
    }
    phone.pass("5m");
    phone.sees(&format!("Welcome\nOpen example.org/\nHeard: {}, -40 dBm\nPlace: Hall\nThe strongest", beacon_id(1)));
    assert!(hits(&hub).is_empty());
    let records = hub.history("device=owner");
    assert!(of_sensor(&records, "wifi").len() >= 5 && phone.meter("wifi.refused") == 0.0, "{records:#?}");
    assert!(phone.meter("wifi.scans") >= 7.0 && !json!(records).to_string().contains("throttled"));
    phone.tap("Hide why");
    phone.pass("3s");
    assert_eq!(hits(&hub)[0]["device"], "owner");

    for button in ["Publish", "Your rules", "Switch off"] {
        press(&mut phone, button);
    }
    assert_eq!(hub.get("/v1/content")[0]["active"], false);
    (0..2).for_each(|_| press(&mut phone, "Remove"));
    phone.sees("You have none.");
    assert_eq!(hub.get("/v1/content"), json!([]));
}

#[test]
#[ignore = "needs a JDK and libandroid-json-java"]
fn content_follows_a_phone_that_is_a_beacon() {
    let (hub, on_air) = (Hub::start(), |phone: &mut Phone| phone.call("Report.advertised", ()));
    let mut phone = visit(Phone::new(34), &link(&hub, &["nearby", "content"]));
    phone.pass("1s");
    press(&mut phone, "Publish");
    assert_eq!(on_air(&mut phone), json!([]));
    phone.tap("Switch the beacon on");
    phone.sees("It is silent: it needs the permission for nearby devices.");
    assert_eq!(answer(&mut phone, true), json!(["BLUETOOTH_ADVERTISE", "POST_NOTIFICATIONS"]));
    phone.tap("Publish to this phone");
    phone.call("Ui.type", ["Text", "Your guide"]);
    press(&mut phone, "Publish to this one");
    assert!(hub.get("/v1/content")[0]["node"].as_str().unwrap().starts_with("756d66656c642d746167:"));
    let frame = on_air(&mut phone);

    phone.call("Activities.close", ());
    phone.call("Owner.bluetooth", [false]);
    phone.call("Owner.bluetooth", [true]);
    assert_eq!(on_air(&mut phone), frame);
    phone.call("AppProcess.reboot", [60_000]);
    phone.call("Owner.screen", [false]);
    phone.pass("1h");
    assert_eq!(
        (on_air(&mut phone), &phone.notification()["title"]),
        (frame.clone(), &json!("This phone’s beacon is on."))
    );
    assert!(phone.meter("screen_off.wakeups") <= 1.0 && phone.meter("screen_off.locked") < 30.0);

    let mut old = Phone::new(26);
    old.call("Owner.grant", ["ACCESS_FINE_LOCATION"]);
    old.call("World.beacons", [json!([{"mac": "c0:00:00:00:00:09", "rssi": -60, "hex": frame[0]}])]);
    let mut old = visit(old, &link(&hub, &["nearby"]));
    old.pass("5s");
    old.sees("Your guide");

    phone.call("Activities.open", ());
    phone.tap("Switch the beacon off");
    assert!(on_air(&mut phone) == json!([]) && !phone.collects());
}
