use std::io::Write;

use umfeld_model::{Record, Time, format::packed::PACKED, input::read_line};
use umfeld_tests::{Answer, Hub, Json, json, numbers};

use crate::record;

fn numbered(seqs: impl IntoIterator<Item = u64>) -> Vec<Json> {
    seqs.into_iter().map(|n| record("a", n, -1000 + 2 * n as i64, "door", json!({"n": n}))).collect()
}

fn receipt(accepted: u64, duplicates: u64) -> Json {
    json!({"accepted": accepted, "duplicates": duplicates, "rejected": []})
}

#[test]
fn a_record_is_stored_once_whatever_the_order_and_across_restarts() {
    let mut hub = Hub::start();
    assert_eq!(hub.upload(&numbered([7, 9, 9, 2])), receipt(3, 1));
    hub.kill();
    hub.resume();
    assert_eq!(hub.upload(&numbered([8, 9, 1])), receipt(2, 1));
    hub.restart_both_ways();
    assert_eq!(hub.upload(&numbered(0..10)), receipt(5, 5));
    assert_eq!(numbers(&hub.history("device=a")), Vec::from_iter(0..10));
}

#[test]
fn the_same_upload_from_many_connections_at_once_is_stored_once() {
    let (hub, records) = (Hub::start(), numbered(0..200));
    let accepted = std::thread::scope(|scope| {
        let uploads =
            Vec::from_iter((0..8).map(|_| scope.spawn(|| hub.upload(&records)["accepted"].as_u64().unwrap())));
        uploads.into_iter().map(|upload| upload.join().unwrap()).sum::<u64>()
    });
    assert_eq!((accepted, hub.history("").len()), (200, 200));
}

#[test]
fn without_a_run_time_and_content_identify_a_record() {
    let hub = Hub::start();
    let timed =
        |open| json!({"device": "a", "time": "2026-01-02T07:00:00Z", "sensor": "door", "values": {"open": open}});
    assert_eq!(hub.upload(&[timed(true), timed(false), timed(true)]), receipt(2, 1));
    let untimed = json!({"device": "a", "sensor": "bell", "values": {"rang": true}});
    assert_eq!(hub.upload(&[untimed.clone(), untimed]), receipt(2, 0));
}

#[test]
fn packed_and_gzipped_uploads_give_the_same_records() {
    let hub = Hub::start();
    let mut scan = record("a", 3, 0, "wifi", json!({"lat": 48.1}));
    scan["nodes"] = json!([{"mac": "02:1a:b0:00:00:01", "rssi_dbm": -30}]);
    let given = [numbered(0..3), vec![scan]].concat();
    let parse = |line: &Json| {
        let mut record = Record::default();
        read_line(line.to_string().as_bytes(), Time::MIN, &mut record).map(|()| record).unwrap()
    };
    let post = || hub.request(&hub.admin, "POST /v1/records");
    assert_eq!(Answer::to(post().body(PACKED.encode(&Vec::from_iter(given.iter().map(parse))))).json(), receipt(4, 0));
    assert_eq!(hub.history(""), given);
    let mut zipper = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    write!(zipper, "\u{feff}{}\r\n\r\n{}", given[0], given[3]).unwrap();
    assert_eq!(
        Answer::to(post().header("content-encoding", "gzip").body(zipper.finish().unwrap())).json(),
        receipt(0, 2)
    );
}

#[test]
fn a_bad_line_is_named_and_blocks_no_other() {
    let hub = Hub::start();
    let good = numbered(0..2);
    let nameless = r#"{"sensor":"a","values":{}}"#;
    let answer = hub.ask("POST /v1/records", format!("{}\nnonsense\n\n{nameless}\n{}", good[0], good[1])).json();
    assert_eq!((&answer["accepted"], &answer["rejected"][0]["index"]), (&json!(2), &json!(1)));
    assert_eq!(answer["rejected"][1], json!({"index": 3, "reason": "it names no device, and neither does the token"}));
    assert_eq!(hub.history(""), good);
}

#[test]
fn what_is_over_a_limit_is_refused_with_the_limit() {
    let hub = Hub::start();
    let mut zipper = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    zipper.write_all(&[b'\n'; 1 << 20]).unwrap();
    let bomb = zipper.finish().unwrap().repeat(65);
    Answer::to(hub.request(&hub.admin, "POST /v1/records").header("content-encoding", "gzip").body(bomb))
        .is_refusal(413, "64 MiB");
    hub.ask("POST /v1/records", "x\n".repeat(10_001)).is_refusal(422, "over 10000 records are bad");
    hub.ask("POST /v1/subscriptions", json!({"topic": "a", "where": "(".repeat(100)})).is_refusal(400, "32");
    // The refusal comes before the body does.
    let mut socket = std::net::TcpStream::connect(hub.url.trim_start_matches("http://")).unwrap();
    write!(
        socket,
        "POST /v1/records HTTP/1.1\r\nauthorization: Bearer {}\r\ncontent-length: 20000000\r\n\r\n",
        hub.admin
    )
    .unwrap();
    let answer = std::io::read_to_string(socket).unwrap();
    assert!(answer.starts_with("HTTP/1.1 413") && answer.contains("16 MiB"), "{answer}");
}

#[test]
fn one_folder_serves_one_hub_and_a_description_lists_the_api() {
    let hub = Hub::start();
    hub.run("serve --listen 127.0.0.1:0").fails_with("another hub is using");
    let description = hub.ask_as("", "GET /openapi.json", "").json();
    assert!(
        description["paths"]["/v1/records"]["post"].is_object()
            && description["paths"]["/v1/records"]["get"].is_object()
    );
    hub.upload(&numbered([1, 1]));
    assert!(hub.ask("GET /metrics", "").ok().text.contains("umfeld_records_total{outcome=\"duplicate\"} 1\n"));
}
