//! The `packed` format from outside.

use std::fs::{self, File};

use umfeld_model::format::packed::{self, MAX_WEIGHT, PACKED};
use umfeld_tests::{Receiver, Sandbox, eventually, json_lines, numbered, numbers};

const TO_FILE: &str = "[sinks.log]\nurl = \"file:log.packed\"\nformat = \"packed\"\n";

#[test]
fn an_export_decodes_to_the_same_lines_as_jsonl() {
    let sandbox = Sandbox::new("");
    let scan = r#"{"sensor":"s","values":{"x":-0.0},"nodes":[{"b":1,"a":"é"},{},{"a":1.0}]}"#;
    // Enough for two batches.
    sandbox.feed("put", format!("{scan}\n{}", numbered("count", 0..50_000))).ok();
    let file = File::create(sandbox.path("all.packed")).unwrap();
    assert!(sandbox.command("export --format packed").stdout(file).status().unwrap().success());

    let lines = sandbox.run("export --format jsonl").ok().stdout;
    assert!(lines.lines().count() > 50_000);
    assert!(sandbox.run("decode packed all.packed").ok().stdout == lines);
    let document = fs::read(sandbox.path("all.packed")).unwrap();
    assert!(sandbox.feed("decode packed -", document).ok().stdout == lines);
}

#[test]
fn ten_readings_of_the_system_take_under_two_bytes_a_value() {
    let receiver = Receiver::start();
    let sensors = ["cpu", "memory", "load", "network"];
    let sensors = sensors.map(|name| format!("[sensors.{name}]\nevery = \"100ms\"\n")).concat();
    let sandbox = Sandbox::new(&format!("{sensors}{}format = \"packed\"\n", receiver.sink("1s")));
    let _agent = sandbox.start_agent();
    let request = eventually("a full batch of readings alone", || {
        receiver.requests().into_iter().find(|request| {
            let records = request.records();
            records.len() >= 36 && records.iter().all(|record| record["sensor"] != "status")
        })
    });
    let records = request.records();
    let values = records.iter().map(|record| record["values"].as_object().unwrap().len());
    let (bytes, values) = (request.body.len(), values.sum::<usize>());
    assert!(bytes < 2 * values, "{bytes} bytes for {values} values");
    assert_eq!(request.headers["content-type"], "application/vnd.umfeld.packed");
}

#[test]
fn a_file_sink_appends_and_mends_a_batch_that_was_cut_short() {
    let sandbox = Sandbox::new(TO_FILE);
    let deliver = |lines: String| {
        sandbox.feed("put", lines).ok();
        sandbox.run("flush").ok();
        fs::read(sandbox.path("log.packed")).unwrap()
    };
    // This batch is longer than the first stretch in which the sink looks for it.
    let mut rng = fastrand::Rng::with_seed(1);
    let noise = String::from_iter((0..20_000).map(|_| rng.alphanumeric()));
    let whole = deliver(format!(r#"{{"sensor":"a","values":{{"n":0,"noise":"{noise}"}}}}"#));
    sandbox.write("log.packed", [&whole, &whole[..whole.len() / 2]].concat());
    deliver(numbered("a", 1..3));
    deliver(numbered("a", 3..5));
    assert_eq!(numbers(&sandbox.run("decode packed log.packed").records()), [0, 1, 2, 3, 4]);
}

#[test]
fn damage_costs_only_its_batch_and_is_reported() {
    let sandbox = Sandbox::new(TO_FILE);
    sandbox.feed("put", numbered("a", 0..3)).ok();
    sandbox.run("flush").ok();
    let records = packed::decode(&fs::read(sandbox.path("log.packed")).unwrap(), MAX_WEIGHT).unwrap();
    let of_a = records.iter().filter(|record| record.sensor == "a");
    let batches = Vec::from_iter(of_a.map(|record| PACKED.encode([record])));
    let (second, document) = (batches[0].len(), batches.concat());

    for (at, cause) in [(0, "not in the packed"), (3, "version"), (4, "cut short"), (9, "checksum")] {
        let mut damaged = document.clone();
        damaged[second + at] ^= 0x80;
        let ran = sandbox.feed("decode packed -", damaged).fails_with(&format!("at byte {second}"));
        assert!(ran.stderr.contains(cause), "{ran:?}");
        assert_eq!(numbers(&json_lines(&ran.stdout)), [0, 2]);
    }
    let ran = sandbox.feed("decode packed -", &document[..second + 2]).fails_with("cut short");
    assert_eq!(numbers(&json_lines(&ran.stdout)), [0]);
    sandbox.feed("decode packed -", "{}\n").fails_with("is not in the packed format");
    sandbox.run("decode packed nothing").fails_with("cannot read nothing");
    assert_eq!(sandbox.feed("decode packed -", "").ok().stdout, "");
}
