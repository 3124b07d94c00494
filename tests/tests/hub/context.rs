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
