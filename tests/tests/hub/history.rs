use std::{
    fs,
    sync::atomic::{AtomicU64, Ordering::SeqCst},
    thread,
};

use umfeld_tests::{Hub, Json, eventually, json};

use crate::{next_numbers, record};

fn seqs(records: Vec<Json>) -> Vec<u64> {
    records.iter().map(|record| record["seq"].as_u64().unwrap()).collect()
}

fn at(seq: u64, minute: u64, sensor: &str, values: Json) -> Json {
    let time = format!("2025-01-02T07:{minute:02}:00.000Z");
    json!({"device": "a", "run": "r", "seq": seq, "time": time, "sensor": sensor, "values": values})
}

#[test]
fn queries_select_filter_and_hide_alike_in_memory_and_in_files() {
    let mut hub = Hub::start();
    let status =
        |seq, minute, state| at(seq, minute, "status", json!({"subject": "gps", "state": state, "every_s": 60}));
    let gps = |seq, minute| at(seq, minute, "gps", json!({"lat": 48.5, "lon": seq}));
    let battery = |seq, minute, level: u8| at(seq, minute, "battery", json!({"level_pct": level}));
    hub.upload(&[status(0, 0, "working"), battery(1, 0, 90), gps(2, 1), gps(3, 2), battery(4, 2, 10)]);
    hub.upload(&[gps(6, 30), status(5, 3, "blocked")]);
    let token = hub.token(json!({"name": "guest", "hide": ["gps.lat"]}));
    for _ in 0..2 {
        assert_eq!(seqs(hub.history("sensor=gps,battery&limit=4")), [1, 2, 3, 4]);
        assert_eq!(seqs(hub.history("from=2025-01-02T08:01:00+01:00&to=2025-01-02T07:03:00Z")), [2, 3, 4]);
        assert_eq!(seqs(hub.history("sensor=gps&where=battery.level_pct<20")), [3, 6]);
        assert_eq!(seqs(hub.history("from=2025-01-02T07:10:00Z&where=battery.level_pct<20")), [6]);
        let gaps = hub.history("gaps=true&from=2025-01-02T07:10:00Z&to=2025-01-02T07:11:00Z");
        assert_eq!(json!([gaps.len(), gaps[0]["values"]["state"]]), json!([1, "blocked"]));
        let table = hub.run("export --sensors gps,battery --format csv").ok().stdout;
        assert!(table.lines().count() == 6 && table.lines().next().unwrap().contains("lon"), "{table}");
        assert!(!hub.ask_as(&token, "GET /v1/records", "").ok().text.contains("48.5"));
        hub.restart_both_ways();
    }
    hub.ask_as(&token, "GET /v1/records?where=lat>48", "").is_refusal(403, "hidden");
    hub.ask("GET /v1/records?sensors=gps", "").is_refusal(400, "unknown field");

    let part = fs::read_dir(hub.path("history/gps")).unwrap().map(|entry| entry.unwrap().path()).max().unwrap();
    fs::write(part, "damaged").unwrap();
    assert!(hub.request(&hub.admin, "GET /v1/records").send().and_then(|answer| answer.text()).is_err());
}

#[test]
fn retention_hides_at_once_and_then_removes() {
    let hub = Hub::with("--retention 1h --checkpoint-every 200ms");
    hub.upload(&[record("a", 0, -7200, "old", json!({})), record("a", 1, 0, "new", json!({}))]);
    assert_eq!(seqs(hub.history("")), [1]);
    let is_gone = || hub.path("history/new").exists() && !hub.path("history/old").exists();
    eventually("the old record to go", || {
        (is_gone() && hub.get("/v1/devices/a")["context"]["old"].is_null()).then_some(())
    });
}

#[test]
fn a_backup_under_uploads_restores_one_consistent_moment() {
    let mut hub = Hub::with("--tls --checkpoint-every 100ms");
    let (token, id) = (hub.token(json!({"device": "a"})), hub.subscribe(&hub.admin, json!({"topic": "news"})));
    hub.publish("news", json!({"n": 7}));
    hub.upload(&[record("gone", 0, 0, "cpu", json!({}))]);
    hub.run("erase gone").ok();
    hub.ask_as(&token, "GET /v1/backup", "").is_refusal(403, "admin");
    let (of, sent) = (|seq| at(seq, 0, "cpu", json!({"n": seq})), AtomicU64::new(0));
    let before = thread::scope(|scope| {
        let backup = scope.spawn(|| {
            let before = eventually("some uploads", || Some(sent.load(SeqCst)).filter(|&sent| sent > 20));
            hub.run("backup saved.tar").ok();
            before
        });
        while !backup.is_finished() {
            hub.upload(&[of(sent.load(SeqCst))]);
            sent.fetch_add(1, SeqCst);
        }
        backup.join().unwrap()
    });
    let (identity, sent) = ((hub.admin.clone(), hub.pin.clone()), sent.into_inner());
    hub.stop();
    assert!(hub.run("restore saved.tar").stderr.contains("not empty"));
    fs::remove_dir_all(hub.path("")).unwrap();

    let whole = fs::read(hub.sandbox.path("saved.tar")).unwrap();
    let with = |at: usize, byte| [&whole[..at], &[byte], &whole[at + 1..]].concat();
    for (bad, cause) in
        [(whole[..whole.len() - 2048].into(), "cut short"), (with(1536, 0), "damaged"), (with(512, b'2'), "newer")]
    {
        fs::write::<_, Vec<u8>>(hub.sandbox.path("bad.tar"), bad).unwrap();
        assert!(hub.run("restore bad.tar").stderr.contains(cause) && !hub.path("").exists(), "{cause}");
    }
    hub.run("restore saved.tar").ok();
    hub.resume();
    assert_eq!((hub.admin.clone(), hub.pin.clone()), identity);
    let kept = hub.history("").len() as u64;
    assert!(kept >= before);
    assert_eq!(hub.upload(&Vec::from_iter((0..sent).map(of)))["duplicates"], kept);
    assert_eq!(seqs(hub.history("")), Vec::from_iter(0..sent));
    hub.ask_as(&token, "GET /v1/devices/a", "").ok();
    assert_eq!(next_numbers(&mut hub.listen(&hub.admin, &id, None), 1), [7]);
    assert_eq!(hub.upload(&[record("gone", 1, 0, "cpu", json!({}))])["accepted"], 0);
}
