use std::{fs, os::unix::fs::PermissionsExt};

use umfeld_tests::{Hub, json, json_lines};

use crate::record;

#[test]
fn every_route_but_the_health_check_needs_a_token() {
    let hub = Hub::start();
    hub.ask_as("", "GET /healthz", "").ok();
    for (path, methods) in hub.get("/openapi.json")["paths"].as_object().unwrap() {
        for (method, _) in
            methods.as_object().unwrap().iter().filter(|(_, operation)| operation.get("security").is_none())
        {
            let route = format!("{} {}", method.to_uppercase(), path.replace(['{', '}'], ""));
            hub.ask_as("", &route, "").is_refusal(401, "token");
            hub.ask_as("um_wrong", &route, "").is_refusal(401, "unknown");
        }
    }
    assert_eq!(fs::metadata(hub.path("admin.token")).unwrap().permissions().mode() & 0o777, 0o600);
}

#[test]
fn a_device_can_neither_write_nor_read_as_another() {
    let mut hub = Hub::start();
    let token = hub.run("token add --device a").ok().stdout.trim().to_owned();
    let id = hub.subscribe(&token, json!({"topic": "#"}));
    hub.restart_both_ways();
    assert!(!String::from_utf8_lossy(&fs::read(hub.path("state.sqlite")).unwrap()).contains(&token));
    hub.upload(&[record("b", 0, 0, "door", json!({}))]);
    let lines = format!("{}\n{}", record("b", 1, 0, "door", json!({})), json!({"sensor": "door", "values": {}}));
    let receipt = hub.ask_as(&token, "POST /v1/records", lines).json();
    assert_eq!(
        (&receipt["accepted"], &receipt["rejected"][0]["reason"]),
        (&json!(1), &json!(r#"the token is for the device "a", not "b""#))
    );
    for (route, body) in [
        ("GET /v1/devices/b", ""),
        ("GET /v1/records?device=b", ""),
        ("GET /metrics", ""),
        ("POST /v1/tokens", r#"{"name":"x"}"#),
        ("POST /v1/subscriptions", r#"{"topic":"device/b"}"#),
        ("POST /v1/subscriptions", r#"{"topic":"t","client":"b"}"#),
    ] {
        hub.ask_as(&token, route, body).is_refusal(403, "");
    }
    let own = json_lines(&hub.ask_as(&token, "GET /v1/records", "").ok().text);
    assert_eq!(Vec::from_iter(own.iter().map(|record| &record["device"])), ["a"]);
    assert_eq!(hub.ask_as(&token, "GET /v1/devices", "").json().as_array().unwrap().len(), 1);
    assert_eq!(hub.listen(&token, &id, None).next().unwrap().1["topic"], "device/a");
}

#[test]
fn scopes_and_topics_bound_a_token() {
    let hub = Hub::start();
    let reader = hub.token(json!({"name": "reader"}));
    hub.ask_as(&reader, "POST /v1/records", "").is_refusal(403, "`write`");
    hub.ask_as(&reader, "POST /v1/events", json!({"topic": "t"})).is_refusal(403, "`publish`");
    let till = hub.token(json!({"name": "till", "scopes": ["publish", "subscribe"], "topics": ["shop/#"]}));
    hub.ask_as(&till, "POST /v1/events", json!({"topic": "shop/a"})).ok();
    hub.ask_as(&till, "POST /v1/events", json!({"topic": "office"})).is_refusal(403, "may not publish");
    hub.ask_as(&till, "GET /v1/devices", "").is_refusal(403, "`read`");
    hub.ask("POST /v1/tokens", json!({"name": "till"})).is_refusal(409, "there is a token named");
}

#[test]
fn a_hidden_position_shows_in_no_answer_and_no_notification() {
    let hub = Hub::start();
    let token = hub.token(json!({"name": "guest", "hide": ["gps.*", "ssid"]}));
    let id = hub.subscribe(&token, json!({"topic": "device/a"}));
    let mut scan = record("a", 1, 0, "wifi", json!({"lat": 48.0625, "lon": 11.5, "fix_age_s": 1}));
    scan["nodes"] = json!([{"ssid": "secret", "rssi_dbm": -30}]);
    hub.upload(&[record("a", 0, 0, "gps", json!({"lat": 48.0625, "lon": 11.5})), scan]);
    let answers = ["GET /v1/devices/a", "GET /v1/records"].map(|route| hub.ask_as(&token, route, "").ok().text);
    for text in answers.into_iter().chain([hub.listen(&token, &id, None).next().unwrap().1.to_string()]) {
        assert!(
            text.contains("rssi_dbm") && !["48.0625", "secret", "gps"].iter().any(|hidden| text.contains(hidden)),
            "{text}"
        );
    }
    hub.ask_as(&token, "POST /v1/subscriptions", json!({"topic": "#", "where": "within(48, 11, 5)"}))
        .is_refusal(403, "hidden");
}

#[test]
fn a_device_that_asks_too_often_is_told_to_wait_and_others_are_not() {
    let hub = Hub::start();
    let [eager, other] = ["a", "b"].map(|device| hub.token(json!({"device": device})));
    let refused = (0..100_000).map(|_| hub.ask_as(&eager, "GET /v1/devices", "")).find(|answer| answer.status != 200);
    refused.unwrap().is_refusal(429, "100 requests a second");
    hub.ask_as(&other, "GET /v1/devices", "").ok();
}

#[test]
fn a_self_made_certificate_stays_the_same() {
    let mut hub = Hub::with("--tls");
    let pin = hub.pin.clone().unwrap();
    hub.restart_both_ways();
    assert!(hub.url.starts_with("https://") && hub.pin == Some(pin));
    assert_eq!(hub.run("token list").records()[0]["client"]["name"], "admin");
    hub.stop();
    hub.run("token list").fails_with("no hub runs");
}
