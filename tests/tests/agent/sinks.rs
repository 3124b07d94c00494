//! What sinks send, and where.

use std::fs;

use umfeld_tests::{Json, Receiver, Reply, Request, Sandbox, eventually, json, json_lines, numbered, numbers};

/// The one request that a sink with these settings makes for these lines.
fn sent(settings: &str, lines: &str) -> Request {
    let receiver = Receiver::start();
    let sandbox = Sandbox::new(&format!("device = \"d\"\n{}{settings}", receiver.sink("1h")));
    sandbox.write("secret", "\u{feff}from-file\r\n");
    sandbox.feed("put", lines).ok();
    sandbox.spawn(sandbox.command("flush").env("TOKEN", "from-env")).wait().ok();
    let [request] = &receiver.requests()[..] else { panic!("not one request") };
    request.clone()
}

#[test]
fn each_way_to_log_in_gives_its_header() {
    for (settings, header) in [
        ("token = \"inline\"", "Bearer inline"),
        ("token_env = \"TOKEN\"", "Bearer from-env"),
        ("token_file = \"secret\"", "Bearer from-file"),
        ("username = \"user\"\npassword_file = \"secret\"", "Basic dXNlcjpmcm9tLWZpbGU="),
        ("headers = { Authorization = \"Token own\" }", "Token own"),
    ] {
        assert_eq!(sent(settings, &numbered("a", 0..1)).headers["authorization"], header);
    }
}

#[test]
fn formats_and_gzip() {
    let lines = r#"{"sensor":"obd","time":1e9,"values":{"Speed":95.85}}"#;
    let zipped = sent("gzip = true", lines);
    assert_eq!((&*zipped.path, &*zipped.headers["content-encoding"]), ("/ingest", "gzip"));
    assert_eq!(json_lines(str::from_utf8(&zipped.body).unwrap())[0]["values"], json!({"Speed": 95.85}));

    let body = |format| serde_json::from_slice::<Json>(&sent(&format!("format = \"{format}\""), lines).body).unwrap();
    assert_eq!(body("json")[0]["values"], json!({"Speed": 95.85}));
    let typed = &body("typed-kv")[0];
    assert_eq!(typed["content"], json!([{"name": "Speed", "type": "double", "value": "95.85"}]));
    assert_eq!([&typed["id"], &typed["sensor"], &typed["time"]], ["d", "obd", "2001-09-09T01:46:40.000Z"]);
}

#[test]
fn sensors_rename_and_tags_shape_what_a_sink_gets() {
    let settings = "sensors = [\"a\", \"b\"]\nrename = { x = \"X\", a.x = \"AX\", \"b.y\" = \"taken\" }\ntags = { site = \"roof\", taken = 0 }";
    let lines = ["a", "b", "c"].map(|sensor| {
        json!({"sensor": sensor, "values": {"x": 1, "y": 2, "taken": 3}, "nodes": [{"x": 4}]}).to_string()
    });
    let shaped: Vec<_> = sent(settings, &lines.join("\n"))
        .records()
        .iter()
        .map(|record| json!([record["values"], record["nodes"]]))
        .collect();
    let expected = [
        json!([{"AX": 1, "y": 2, "taken": 3, "site": "roof"}, [{"AX": 4}]]),
        json!([{"X": 1, "y": 2, "taken": 3, "site": "roof"}, [{"X": 4}]]),
    ];
    assert_eq!(shaped, expected);
}

#[test]
fn an_outage_loses_nothing_and_holds_up_no_other_sink() {
    let (flaky, steady) = (Receiver::start(), Receiver::start());
    let sinks = flaky.sink("50ms") + &steady.sink("50ms").replace("cloud", "steady");
    let sandbox = Sandbox::new(&format!("[sensors.memory]\nevery = \"20ms\"\n{sinks}"));
    flaky.answer_always(Reply::status(503));
    let agent = sandbox.start_agent();
    eventually("the other sink to go on", || {
        (steady.requests().len() > 20 && flaky.requests().len() > 1).then_some(())
    });
    assert!(flaky.requests().len() < 10, "retries back off");
    assert_eq!(sandbox.status()["sinks"]["cloud"]["state"], "failed");

    flaky.answer_always(Reply::status(204));
    flaky.any("delivery", |_| true);
    agent.stop();
    sandbox.run("flush").ok();
    let stored = sandbox.run("export").records();
    assert_eq!((flaky.records(), steady.records()), (stored.clone(), stored));
}

#[test]
fn a_file_is_rotated_by_size_and_each_part_is_a_whole_document() {
    for (format, keep) in [("jsonl", ""), ("json", ""), ("jsonl", "keep = 2")] {
        let settings = format!("format = \"{format}\"\nmax_size = \"64 KiB\"\nmax_records = 100\n{keep}");
        let sandbox = Sandbox::new(&format!("[sinks.log]\nurl = \"file:out/log.txt\"\n{settings}"));
        for part in 0..2 {
            sandbox.feed("put", numbered("a", part * 1500..(part + 1) * 1500)).ok();
            sandbox.run("flush").ok();
        }
        let mut files: Vec<_> = fs::read_dir(sandbox.path("out")).unwrap().map(|entry| entry.unwrap().path()).collect();
        files.sort();
        let texts: Vec<_> = files.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
        assert!(texts.iter().all(|text| text.len() <= 64 << 10));
        let parse = |text: &String| {
            if format == "json" { serde_json::from_str(text).unwrap() } else { json_lines(text) }
        };
        let found = numbers(&texts.iter().flat_map(parse).collect::<Vec<_>>());
        if keep.is_empty() {
            assert!(files.len() > 4 && files[0].ends_with("log.000001.txt"), "{files:?}");
            assert_eq!(found, Vec::from_iter(0..3000));
        } else {
            assert_eq!((files.len(), &found), (3, &Vec::from_iter(found[0]..3000)));
        }
    }
}
