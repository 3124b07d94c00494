use umfeld_tests::{Hub, Json, Sandbox, json, json_lines};

use crate::record;

type Heard = [(u8, i32)];

const LAB: &Heard = &[(1, -45), (2, -70), (3, -80), (4, -90)];
const HALL: &Heard = &[(1, -75), (2, -45), (3, -70), (5, -90)];
const ELSEWHERE: &Heard = &[(1, -45), (20, -55), (21, -70), (22, -90)];
const BEACONS: &Heard = &[(30, -70), (31, -75)];

fn nodes(heard: &Heard) -> Json {
    heard.iter().map(|(n, signal)| json!({"mac": format!("02:00:00:00:00:{n:02x}"), "rssi_dbm": signal})).collect()
}

fn scan(device: &str, seconds: i64, sensor: &str, heard: &Heard) -> Json {
    let mut scan = record(device, fastrand::u32(..).into(), seconds, sensor, json!({}));
    scan["nodes"] = nodes(heard);
    scan
}

/// Both rooms hear the same beacons.
fn survey() -> String {
    let lab = json!({"place": "lab", "floor": "G", "building": 2, "x": 1.5, "y": 2.0, "lat": 48.1, "lon": 11.5});
    let hall = json!({"place": "hall"});
    let scans = [(&lab, "wifi", LAB), (&hall, "wifi", HALL), (&hall, "ble", BEACONS), (&lab, "ble", BEACONS)];
    scans
        .map(|(label, sensor, heard)| {
            format!("{}\n", json!({"sensor": sensor, "values": label, "nodes": nodes(heard)}))
        })
        .concat()
}

fn place(hub: &Hub, device: &str) -> Json {
    hub.get(&format!("/v1/devices/{device}"))["context"]["place"]["values"].clone()
}

#[test]
fn locate_prints_a_line_for_each_scan() {
    let sandbox = Sandbox::without_config();
    let locate = |survey: &str, scans: &str| {
        let mut command = std::process::Command::new(umfeld_tests::hub_program());
        command.arg("locate").arg("--survey").arg(sandbox.write("survey", survey)).arg(sandbox.write("scans", scans));
        let output = command.output().unwrap();
        let [out, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        if output.status.success() { Ok(json_lines(&out)) } else { Err(errors) }
    };
    let scans = [LAB, &[], HALL, ELSEWHERE].map(|heard| format!("{}\r\n", scan("d", 0, "wifi", heard))).concat();
    let found = locate(&format!("\u{feff}{}\n", survey()), &scans).unwrap();
    let lab = json!({"x": 1.5, "y": 2.0, "floor": "G", "building": 2, "place": "lab", "lat": 48.1, "lon": 11.5, "confidence": 1.0, "known": true});
    let nowhere = json!({"x": null, "y": null, "floor": null, "building": null, "place": null, "lat": null, "lon": null, "confidence": 0.0, "known": false});
    assert_eq!((found.len(), &found[..2]), (4, &[lab, nowhere][..]));
    assert_eq!((&found[2]["place"], &found[2]["x"]), (&json!("hall"), &Json::Null));
    assert_eq!((&found[3]["place"], &found[3]["known"]), (&json!("lab"), &json!(false)));
    assert!(locate(&survey(), &scans.replace(":-45", r#":"-45""#)).unwrap_err().contains("without quotes"));
    assert!(locate(&scans, &scans).unwrap_err().contains("no scan has"));
    assert!(locate(&survey(), &(scans + "{")).unwrap_err().contains("scans: line 5"));
}

#[test]
fn subscribers_hear_of_entering_and_leaving_and_a_backlog_changes_nothing() {
    let mut hub = Hub::start();
    hub.upload(&[scan("d", -60, "wifi", LAB)]);
    assert_eq!(place(&hub, "d"), Json::Null);
    let id = hub.ask("POST /v1/surveys", survey()).json()["id"].clone();
    let terms = json!({"topic": "device/d", "where": "place.name = 'lab'", "notify_false": true, "max_repeats": 1});
    let [changes, all] = [terms, json!({"topic": "device/d"})].map(|terms| hub.subscribe(&hub.admin, terms));
    let [changes, all] = [changes, all].map(|id| hub.listen(&hub.admin, &id, None));
    let walk = [LAB, BEACONS, LAB, BEACONS, HALL, BEACONS, LAB, &[], ELSEWHERE];
    let walk = (0..).zip(walk).map(|(n, heard)| scan("d", n - 50, ["wifi", "ble"][n as usize % 2], heard));
    hub.upload(&Vec::from_iter(walk));
    let seen = changes.take(4).map(|(_, data)| json!([data["matched"], data["properties"]["place.name"]]));
    assert_eq!(Json::from_iter(seen), json!([[true, "lab"], [false, "hall"], [true, "lab"], [false, null]]));
    let all = Vec::from_iter(all.take(18));
    assert!(all.is_sorted_by(|a, b| a.0 < b.0), "each has an id of its own");
    assert_eq!((&all[0].1["data"]["sensor"], &all[1].1["data"]["sensor"]), (&json!("wifi"), &json!("place")));
    assert_eq!(place(&hub, "d"), json!({"known": false}));

    hub.upload(&[scan("e", -3600, "wifi", LAB), scan("e", 0, "wifi", HALL)]);
    hub.upload(&[scan("e", -5, "wifi", LAB), scan("e", -3000, "ble", BEACONS)]);
    hub.restart_both_ways();
    assert_eq!(place(&hub, "e"), json!({"known": true, "name": "hall", "confidence": 1.0}));
    hub.upload(&[scan("e", 1, "wifi", LAB)]);
    assert_eq!(place(&hub, "e")["name"], "lab");
    hub.run(&format!("survey remove {}", id.as_str().unwrap())).ok();
    assert_eq!((place(&hub, "e"), hub.get("/v1/surveys")), (Json::Null, json!([])));
}

#[test]
fn content_goes_by_the_place_while_it_holds_and_hiding_gps_hides_its_position() {
    let hub = Hub::start();
    hub.run(&format!("survey add {}", hub.sandbox.write("survey.jsonl", survey()).display())).ok();
    let rule =
        json!({"node": nodes(LAB)[0]["mac"], "where": "place.name = 'lab'", "items": [{"type": "text", "data": "hi"}]});
    hub.ask("POST /v1/content", rule).ok();
    let device = hub.token(json!({"device": "d"}));
    let items = || hub.ask_as(&device, "POST /v1/nearby", json!({"nodes": nodes(LAB)})).json()["items"].clone();
    hub.upload(&[scan("d", -9, "wifi", HALL)]);
    assert_eq!(items(), json!([]));
    hub.upload(&[scan("d", -8, "wifi", LAB)]);
    assert_eq!(items()[0]["data"], "hi");
    let viewer = hub.token(json!({"name": "viewer", "hide": ["gps.*"]}));
    let shown = &hub.ask_as(&viewer, "GET /v1/devices/d", "").json()["context"]["place"]["values"];
    assert_eq!(shown, &json!({"known": true, "name": "lab", "floor": "G", "building": 2, "confidence": 1.0}));
    hub.upload(&[record("d", 1 << 40, -7, "status", json!({"subject": "wifi", "state": "blocked"}))]);
    assert_eq!(items(), json!([]));
}

#[test]
fn only_a_surveyor_changes_places_and_only_its_own() {
    let hub = Hub::start();
    let participant = hub.token(json!({"device": "p"}));
    hub.ask_as(&participant, "POST /v1/surveys", survey()).is_refusal(403, "`survey`");
    let surveyor = hub.token(json!({"device": "s", "scopes": ["survey"]}));
    hub.ask_as(&surveyor, "POST /v1/surveys", survey().replace("48.1", "481")).is_refusal(400, "line 1");
    let own = hub.ask_as(&surveyor, "POST /v1/surveys", survey()).json();
    let admins = hub.ask("POST /v1/surveys", survey()).json();
    assert_eq!((&own["places"], &own["readings"]), (&json!({"hall": 2, "lab": 2}), &json!(12)));
    assert_eq!(hub.ask_as(&surveyor, "GET /v1/surveys", "").json(), json!([own]));
    hub.ask_as(&surveyor, &format!("DELETE /v1/surveys/{}", admins["id"].as_str().unwrap()), "")
        .is_refusal(404, "no survey");
    hub.ask("DELETE /v1/devices/s", "").ok();
    assert_eq!(hub.run("survey list").ok().records(), [admins]);
}

#[test]
fn devices_are_near_each_other_by_fresh_scans_with_no_survey() {
    let hub = Hub::start();
    let weaker = Vec::from_iter(LAB.iter().map(|(n, signal)| (*n, signal - 6)));
    let scans = [("a", 0, LAB), ("b", -60, &weaker), ("gone", -3600, LAB), ("hotspot", 0, ELSEWHERE)];
    hub.upload(&scans.map(|(device, seconds, heard)| scan(device, seconds, "wifi", heard)));
    let similarity = hub.get("/v1/encounters")[0]["similarity"].as_f64().unwrap();
    assert!(similarity > 0.75, "{similarity}");
    let pair =
        |devices| json!([{"devices": devices, "similarity": similarity, "shared_nodes": 4, "rank_correlation": 1.0}]);
    assert_eq!(hub.get("/v1/encounters"), pair(["a", "b"]));
    assert_eq!(hub.get("/v1/encounters?device=b"), pair(["b", "a"]));
    assert_eq!(hub.get("/v1/encounters?max_age=30s"), json!([]));
    hub.ask("GET /v1/encounters?device=c", "").is_refusal(404, "no device");
    for (client, cause) in [(json!({"device": "a"}), "all devices"), (json!({"name": "v", "hide": ["wifi"]}), "hidden")]
    {
        hub.ask_as(&hub.token(client), "GET /v1/encounters", "").is_refusal(403, cause);
    }
}

fn surveyor(hub: &Hub, scopes: Json, more: &str) -> Sandbox {
    let token = hub.token(json!({"name": format!("t{}", fastrand::u32(..)), "device": "d", "scopes": scopes}));
    Sandbox::new(&format!(
        "device = 'd'\n[privacy]\npseudonyms = true\n[sinks.hub]\nurl = '{}/v1/records'\nformat = 'packed'\n\
         token = '{token}'\n[sinks.hub.privacy]\npseudonyms = true\n{more}",
        hub.url
    ))
}

#[test]
fn a_learnt_place_matches_the_pseudonyms_that_the_device_uploads() {
    let hub = Hub::start();
    let radio = format!("[sensors.exec.radio]\ncommand = ['echo', '{}']", json!({"values": {}, "nodes": nodes(LAB)}));
    let learn = "learn lab --sensors radio --scans 2 --floor -1 --lat 48.1 --lon -11.5";
    let participant = surveyor(&hub, json!(["write"]), &radio);
    participant.run(learn).fails_with("lacks the scope `survey`");
    let printed = participant.run(&format!("{learn} --output -")).ok().records();
    assert_eq!(
        (printed.len(), &printed[1]["values"]),
        (2, &json!({"place": "lab", "floor": -1, "lat": 48.1, "lon": -11.5}))
    );
    assert!(!printed[0].to_string().contains("02:00:00:00:00"));

    let sandbox = surveyor(&hub, json!(["write", "survey"]), &radio);
    assert!(sandbox.run(learn).ok().stderr.contains("radio scan 2 of 2: 4 nodes"));
    let _agent = sandbox.start_agent();
    let put = |heard| sandbox.feed("put", json!({"sensor": "wifi", "nodes": nodes(heard)}).to_string()).ok();
    let learning = sandbox.start("learn hall --scans 1");
    learning.await_message("running agent");
    put(HALL);
    learning.wait().ok();
    for (heard, name) in [(LAB, "lab"), (HALL, "hall")] {
        put(heard);
        sandbox.run("flush").ok();
        assert_eq!(place(&hub, "d")["name"], name);
    }
}
