use umfeld_model::{Time, content::Bloom};
use umfeld_tests::{Answer, Hub, Json, json};

use crate::record;

const UUID: &str = "00112233-4455-6677-8899-aabbccddeeff";

fn mac(n: u8) -> String {
    format!("02:00:00:00:00:{n:02x}")
}

fn saying(text: &str, mut rule: Json) -> Json {
    rule["items"] = json!([{"type": "text", "data": text}]);
    rule
}

fn scan(heard: &[(u8, i32)]) -> Json {
    json!({"nodes": Json::from_iter(heard.iter().map(|&(n, signal)| json!({"mac": mac(n), "rssi_dbm": signal})))})
}

fn texts(hub: &Hub, scan: Json) -> String {
    let found = hub.ask("POST /v1/nearby", scan).json();
    Vec::from_iter(found["items"].as_array().unwrap().iter().map(|item| item["data"].as_str().unwrap())).join(" ")
}

#[test]
fn a_scan_gets_the_items_of_active_rules_strongest_node_first() {
    let mut hub = Hub::start();
    let add = |text, rule| hub.ask("POST /v1/content", saying(text, rule)).json();
    let weak = add("weak", json!({"node": "0200.0000.000A"}));
    add("beacon", json!({"node": format!("{}/7/8", UUID.to_uppercase())}));
    add("off", json!({"node": mac(10), "active": false}));
    assert_eq!((&weak["node"], &weak["owner"], &weak["active"]), (&json!(mac(10)), &json!("admin"), &json!(true)));
    hub.restart_both_ways();
    let nodes = json!([{"mac": "02-00-00-00-00-0A", "rssi_dbm": -80}, {"mac": mac(99), "uuid": UUID, "major": 7, "minor": 8, "rssi_dbm": -40}]);
    let found = hub.ask("POST /v1/nearby", json!({"nodes": nodes})).json();
    assert_eq!(found, json!({"items": [{"type": "text", "data": "beacon"}, {"type": "text", "data": "weak"}]}));
    let why = &hub.ask("POST /v1/nearby?explain=true", json!({"nodes": nodes})).json()["items"][1]["why"];
    assert_eq!((&why["rule"], &why["rssi_dbm"]), (&weak["id"], &json!(-80.0)));
    hub.ask("POST /v1/content", json!({"node": mac(1), "items": [{"type": "url", "data": "javascript:x"}]}))
        .is_refusal(400, "item 1");
    hub.ask("POST /v1/content", saying("x", json!({"node": mac(1), "wher": "a"}))).is_refusal(400, "no \"wher\"");
    assert_eq!(hub.get("/v1/devices"), json!([]), "a visitor is no device");
}

#[test]
fn a_place_keeps_its_content_when_a_beacon_or_its_name_changes() {
    let hub = Hub::start();
    let place = |name, nodes: &[u8]| json!({"name": name, "nodes": Json::from_iter(nodes.iter().map(|&n| json!({"node": mac(n)})))});
    let hall =
        format!("/v1/places/{}", hub.ask("POST /v1/places", place("hall", &[1, 2])).json()["id"].as_str().unwrap());
    hub.ask("POST /v1/places", place("cafe", &[3])).ok();
    for name in ["hall", "cafe"] {
        hub.ask("POST /v1/content", saying(name, json!({"place": name, "nearest": true}))).ok();
    }
    assert_eq!(
        [scan(&[(1, -70), (2, -50), (3, -60)]), scan(&[(1, -70), (3, -60)])].map(|scan| texts(&hub, scan)),
        ["hall", "cafe"]
    );
    hub.ask("POST /v1/places", place("empty", &[5])).ok();
    assert_eq!(texts(&hub, scan(&[(5, -40), (3, -90)])), "");
    hub.ask(&format!("PATCH {hall}"), place("foyer", &[2, 4])).ok();
    assert_eq!([1, 4].map(|n| texts(&hub, scan(&[(n, -50)]))), ["", "hall"]);
    hub.ask(&format!("DELETE {hall}"), "").is_refusal(409, "1 rule");
    hub.ask("POST /v1/content", saying("x", json!({"place": "hall"}))).is_refusal(400, "no place named");
}

#[test]
fn conditions_read_other_nodes_signals_the_zone_and_the_devices_context() {
    let hub = Hub::start();
    let conditions = [
        ("alone", format!("not sees('{}')", mac(2))),
        ("close", format!("rssi('{}') > -60", mac(1))),
        ("zone", "within(48, 11, 100)".into()),
    ];
    for (text, condition) in conditions {
        hub.ask("POST /v1/content", saying(text, json!({"node": mac(1), "where": condition}))).ok();
    }
    assert_eq!([scan(&[(1, -70)]), scan(&[(1, -50), (2, -90)])].map(|scan| texts(&hub, scan)), ["alone", "close"]);
    let token = hub.token(json!({"device": "a"}));
    hub.upload(&[record("a", 0, 0, "gps", json!({"lat": 48.0001, "lon": 11}))]);
    assert_eq!(
        hub.ask_as(&token, "POST /v1/nearby", scan(&[(1, -70), (2, -70)])).json()["items"],
        json!([{"type": "text", "data": "zone"}])
    );
}

#[test]
fn only_its_owner_or_the_admin_changes_a_rule_and_erasure_removes_it() {
    let hub = Hub::start();
    let [own, other] = ["a", "b"].map(|device| hub.token(json!({"device": device})));
    let rule = hub.ask_as(&own, "POST /v1/content", saying("hi", json!({"node": mac(1)}))).json();
    let path = format!("/v1/content/{}", rule["id"].as_str().unwrap());
    for method in ["GET", "PATCH", "PUT", "DELETE"] {
        hub.ask_as(&other, &format!("{method} {path}"), &rule).is_refusal(403, "another owner's");
    }
    hub.ask_as(&other, "POST /v1/content?owner=a", saying("forged", json!({"node": mac(1)})))
        .is_refusal(403, "another owner's");
    assert_eq!(hub.ask_as(&other, "GET /v1/content", "").json(), json!([]));
    hub.ask(&format!("PATCH {path}"), json!({"active": false})).ok();
    assert_eq!(texts(&hub, scan(&[(1, -50)])), "");
    assert_eq!(hub.ask_as(&own, &format!("PUT {path}"), &rule).json()["created"], rule["created"]);
    assert_eq!(texts(&hub, scan(&[(1, -50)])), "hi");
    hub.ask("DELETE /v1/devices/a", "").ok();
    assert_eq!(hub.get("/v1/content"), json!([]));
}

#[test]
fn the_filter_follows_the_rules_at_once_and_has_an_etag() {
    let hub = Hub::start();
    let fetch =
        |known: &str| hub.request(&hub.admin, "GET /v1/nearby/filter").header("if-none-match", known).send().unwrap();
    let holds = |known: &str| {
        let response = fetch(known);
        let tag = response.headers()["etag"].to_str().unwrap().to_owned();
        let bloom = Bloom::read(response.bytes().unwrap().into()).unwrap();
        ([1, 2].map(|n| bloom.may_hold(&mac(n))), tag)
    };
    let (before, empty) = holds("");
    assert_eq!((before, fetch(&empty).status().as_u16()), ([false; 2], 304));
    let rule = hub
        .ask("POST /v1/content", saying("x", json!({"node": mac(1), "where": format!("not sees('{}')", mac(2))})))
        .json();
    let (after, full) = holds(&empty);
    hub.ask(&format!("DELETE /v1/content/{}", rule["id"].as_str().unwrap()), "").ok();
    assert_eq!((after, holds(&full)), ([true; 2], ([false; 2], empty)));
    let preflight = hub.request("", "OPTIONS /v1/nearby").header("origin", "https://venue.example").send().unwrap();
    assert_eq!(
        (preflight.status().as_u16(), preflight.headers()["access-control-allow-origin"].as_bytes()),
        (204, &b"*"[..])
    );
}

#[test]
fn visits_hide_small_counts_and_a_late_backlog_is_not_live() {
    let hub = Hub::start();
    let (owner, visitors) = (
        hub.token(json!({"name": "venue", "scopes": ["content"]})),
        hub.token(json!({"name": "app", "scopes": ["nearby"]})),
    );
    let rule = hub.ask_as(&owner, "POST /v1/content", saying("x", json!({"node": mac(1)}))).json();
    let visit = |visitor: u8, seconds_ago: i64| {
        let mut scan = scan(&[(1, -50)]);
        scan["visitor"] = visitor.to_string().into();
        scan["time"] =
            Time::saturating(jiff::Timestamp::now().as_millisecond() - seconds_ago * 1000).to_string().into();
        hub.ask_as(&visitors, "POST /v1/nearby", scan).ok();
    };
    let counts = || {
        let visits = hub.ask_as(&owner, "GET /v1/visits", "").json();
        (visits["now"].as_u64(), visits["periods"].as_object().unwrap().values().filter_map(Json::as_u64).max())
    };
    [1, 2, 3, 4, 4].into_iter().for_each(|visitor| visit(visitor, 0));
    assert_eq!(counts(), (None, None));
    (10..16).for_each(|visitor| visit(visitor, 180));
    assert!(counts().0.is_none() && counts().1 >= Some(6));
    visit(5, 0);
    assert_eq!(counts().0, Some(5));
    let hit = json!({"rule": rule["id"], "owner": "venue", "node": mac(1), "live": true});
    assert_eq!(hub.history("device=app/1")[0]["values"], hit);
    Answer::to(hub.request(&owner, "GET /v1/records")).is_refusal(403, "`read`");
    assert_eq!(hub.ask_as(&hub.token(json!({"name": "reader"})), "GET /v1/records", "").ok().text, "");
    hub.ask("DELETE /v1/devices/app%2F1", "").ok();
    assert_eq!(hub.history("device=app/1").len(), 0);
}

#[test]
fn an_owner_learns_of_a_node_that_is_no_longer_heard() {
    let hub = Hub::with("--checkpoint-every 100ms");
    let owner = hub.token(json!({"name": "venue", "scopes": ["content", "subscribe"]}));
    let id = hub.subscribe(&owner, json!({"topic": "hub/#"}));
    (1..=3).for_each(|n| _ = hub.ask_as(&owner, "POST /v1/content", saying("x", json!({"node": mac(n)}))).ok());
    let heard = |n: u8, seconds| {
        let mut record = record("a", n.into(), seconds, "ble", json!({}));
        record["nodes"] = scan(&[(n, -50)])["nodes"].take();
        record
    };
    hub.upload(&[heard(1, 0), heard(2, -5 * 86_400)]);
    let unheard = hub.ask_as(&owner, "GET /v1/unheard", "").json().as_array().cloned().unwrap();
    assert_eq!(
        Json::from_iter(unheard.iter().map(|node| json!([node["node"], node["last_heard"].is_null()]))),
        json!([[mac(3), true], [mac(2), false]])
    );
    assert_eq!(hub.listen(&owner, &id, None).next().unwrap().1["properties"]["node"], mac(2));
}

#[test]
fn rules_go_out_as_csv_and_come_back_the_same() {
    let hub = Hub::start();
    let items = json!([{"type": "text", "data": "=1+1; \"Café\",\nzwei"}, {"type": "phone", "data": "+49 30 123"}]);
    hub.ask("POST /v1/content", json!({"node": mac(1), "where": "rssi('a,b') > -60", "active": false, "items": items}))
        .ok();
    let (rules, csv) = (hub.get("/v1/content"), hub.run("content export").ok().stdout);
    assert!(csv.contains(r#","'=1+1"#) && csv.lines().count() == 3, "{csv}");
    hub.sandbox.write("rules.csv", &csv);
    assert_eq!(hub.run("content import rules.csv").records(), [json!({"imported": 1})]);
    assert_eq!(hub.get("/v1/content"), rules);

    let saved = "Our stands\r\n\r\nNode; Type ;DATA;Active\r\n02-00-00-00-00-02;Text;a, b;WAHR\r\n;;;\r\n020000000002;url;https://a.example/;\r\n";
    let utf16 = Vec::from_iter("\u{feff}".encode_utf16().chain(saved.encode_utf16()).flat_map(u16::to_le_bytes));
    Answer::to(hub.request(&hub.admin, "POST /v1/content.csv").body(utf16)).ok();
    assert_eq!(texts(&hub, scan(&[(2, -50)])), "a, b https://a.example/");
    for (rows, cause) in [
        ("lobby,text,x", "line 3: \"lobby\" is not a MAC"),
        ("\r\n020000000003,text,\"a\r\nb", "line 4: a quote is not closed"),
        ("020000000003,text,a,b", "line 3: it has a cell in no column"),
    ] {
        hub.ask("POST /v1/content.csv", format!("node,type,data\n020000000004,text,x\n{rows}")).is_refusal(400, cause);
    }
    assert_eq!(texts(&hub, scan(&[(4, -50)])), "", "a file with a fault adds nothing");
}

#[test]
fn no_owner_crowds_out_another_and_a_lead_fools_no_condition() {
    let hub = Hub::start();
    let rows = String::from_iter((0..1200).map(|n| format!("r{n:016x},{},text,spam\n", mac(1))));
    hub.ask_as(&hub.token(json!({"device": "loud"})), "POST /v1/content.csv", format!("id,node,type,data\n{rows}"))
        .ok();
    hub.ask("POST /v1/content", saying("far", json!({"node": mac(2), "where": format!("rssi('{}') < -70", mac(2))})))
        .ok();
    let mut scan = scan(&[(1, -40), (2, -73)]);
    scan["nodes"][1]["lead_db"] = 6.into();
    assert_eq!(texts(&hub, scan), "spam ".repeat(250) + "far");
}
