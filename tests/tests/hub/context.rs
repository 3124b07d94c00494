use std::fs;

use umfeld_tests::{Hub, json};

use crate::record;

#[test]
fn neither_a_late_backlog_nor_a_clock_in_the_future_displaces_the_context() {
    let mut hub = Hub::start();
    let battery = |seq, seconds| record("a", seq, seconds, "battery", json!({"level_pct": seq}));
    let current = battery(1, -10);
    hub.upload(&[battery(2, -20), current.clone(), battery(3, -30)]);
    hub.upload(&[battery(4, -3600), battery(5, 3600)]);
    hub.restart_both_ways();
    let device = hub.get("/v1/devices/a");
    assert_eq!(device["context"], json!({"battery": current}));
    assert!((3590..=3600).contains(&device["clock_ahead_s"].as_i64().unwrap()));
    assert_eq!(hub.history("device=a").len(), 5);
    hub.upload(&[battery(6, 0)]);
    assert_eq!(hub.get("/v1/devices/a")["context"]["battery"]["seq"], 6);
}

#[test]
fn status_records_give_each_sensor_its_state_and_coverage() {
    let hub = Hub::start();
    let status = |seq, seconds, state| {
        record("a", seq, seconds, "status", json!({"subject": "wifi", "state": state, "every_s": 100}))
    };
    let scans = (0..=5).map(|n| record("a", 10 + n, -1000 + 100 * n as i64, "wifi", json!({})));
    hub.upload(&Vec::from_iter(
        [status(0, -1000, "working")].into_iter().chain(scans).chain([status(1, -450, "blocked")]),
    ));
    let wifi = &hub.get("/v1/devices")[0]["sensors"]["wifi"];
    assert_eq!(wifi["status"]["state"], "blocked");
    assert!((0.47..=0.501).contains(&wifi["coverage"].as_f64().unwrap()), "{wifi}");
}

#[test]
fn an_erased_device_leaves_no_byte_behind_and_cannot_come_back() {
    let mut hub = Hub::start();
    let (token, id) =
        (hub.token(json!({"device": "leaver-31"})), hub.subscribe(&hub.admin, json!({"topic": "#", "max_repeats": 9})));
    let of = |device, seq| record(device, seq, 0, "note", json!({"text": format!("diary of {device}")}));
    hub.upload(&[of("leaver-31", 0), of("stayer", 0)]);
    hub.stop();
    hub.resume();
    hub.upload(&[of("leaver-31", 1), of("stayer", 1)]);
    hub.ask_as(&token, "DELETE /v1/devices/stayer", "").is_refusal(403, "the token is for");
    hub.ask("DELETE /v1/devices/leaver-13", "").is_refusal(404, "no device");
    hub.ask_as(&token, "DELETE /v1/devices/leaver-31", "").ok();

    let mut paths = vec![hub.path("")];
    while let Some(path) = paths.pop() {
        paths.extend(fs::read_dir(&path).into_iter().flatten().map(|entry| entry.unwrap().path()));
        assert!(!String::from_utf8_lossy(&fs::read(&path).unwrap_or_default()).contains("leaver-31"), "{path:?}");
    }
    hub.restart_both_ways();
    hub.ask_as(&token, "POST /v1/records", of("leaver-31", 2)).is_refusal(401, "revoked");
    assert!(hub.upload(&[of("leaver-31", 0)])["rejected"][0]["reason"].as_str().unwrap().contains("was erased"));
    hub.ask("GET /v1/devices/leaver-31", "").is_refusal(404, "no device");
    assert_eq!(Vec::from_iter(hub.history("").iter().map(|record| &record["device"])), ["stayer"; 2]);
    assert_eq!(hub.get(&format!("/v1/subscriptions/{id}"))["stored"], 2);
}

#[test]
fn a_clock_that_is_a_little_ahead_holds_back_no_later_reading_and_any_clock_tells_states() {
    let hub = Hub::start();
    let blocked = record("a", 0, 7200, "status", json!({"subject": "wifi", "state": "blocked"}));
    hub.upload(&[blocked, record("a", 1, 110, "battery", json!({"level_pct": 90}))]);
    hub.upload(&[record("a", 2, 0, "battery", json!({"level_pct": 5}))]);
    let device = hub.get("/v1/devices/a");
    assert_eq!(device["context"]["battery"]["values"]["level_pct"], 5);
    assert_eq!(device["sensors"]["wifi"]["status"]["state"], "blocked");
}

#[test]
fn a_removed_sensor_is_no_trouble_and_a_device_that_drops_out_has_a_gap_up_to_now() {
    let hub = Hub::start();
    let status = |seq, seconds, subject, state| {
        record("a", seq, seconds, "status", json!({"subject": subject, "state": state, "every_s": 60}))
    };
    hub.upload(&[
        status(0, -9000, "cpu", "working"),
        status(1, -8990, "agent", "started"),
        status(2, -8990, "load", "working"),
        status(3, -8990, "memory", "working"),
        record("a", 4, -8980, "memory", json!({})),
        status(5, -8970, "load", "removed"),
    ]);
    assert_eq!(Vec::from_iter(hub.get("/v1/devices/a")["sensors"].as_object().unwrap().keys()), ["memory"]);
    let gaps = hub.history("device=a&gaps=true");
    assert_eq!(
        Vec::from_iter(gaps.iter().map(|gap| [&gap["values"]["subject"], &gap["values"]["state"]])),
        [["memory", "not_received"]]
    );
}

#[test]
fn a_request_under_way_does_not_outlive_its_token() {
    use std::io::Write;
    let hub = Hub::start();
    let (token, body) = (hub.token(json!({"device": "a"})), r#"{"topic":"t"}"#);
    let mut socket = std::net::TcpStream::connect(hub.url.trim_start_matches("http://")).unwrap();
    let head = format!("authorization: Bearer {token}\r\nconnection: close\r\ncontent-length: {}", body.len());
    write!(socket, "POST /v1/subscriptions HTTP/1.1\r\n{head}\r\n\r\n").unwrap();
    hub.ask("DELETE /v1/devices/a", "").ok();
    socket.write_all(body.as_bytes()).unwrap();
    assert!(std::io::read_to_string(socket).unwrap().starts_with("HTTP/1.1 401"));
}
