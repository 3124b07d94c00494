//! The commands that do not run sensors for long.

use std::{fs, io::Write, process::Stdio};

use umfeld_tests::{Json, Receiver, Sandbox, eventually, json, numbered, numbers};

#[test]
fn put_flush_and_export_work_alike_with_and_without_a_running_agent() {
    for running in [false, true] {
        let receiver = Receiver::start();
        let sandbox = Sandbox::new(&format!("device = \"d\"\n{}sensors = [\"door\"]", receiver.sink("1h")));
        let _agent = running.then(|| sandbox.start_agent());
        let line = r#"{"sensor":"door","time":"2027-01-02T08:00:00+01:00","values":{"open":true,"w":1.5},"nodes":[{"a":"é"}]}"#;
        sandbox.feed("put", format!("{line}\n{}", numbered("door", 0..20_000))).ok();
        assert_eq!(sandbox.ledger("cloud"), [0, 20_001, 0, 0]);

        sandbox.run("flush").ok();
        assert_eq!(sandbox.ledger("cloud"), [20_001, 0, 0, 0]);
        let received = receiver.records();
        let expected = json!({
            "device": "d", "run": received[0]["run"], "seq": u8::from(running), "time": "2027-01-02T07:00:00.000Z",
            "sensor": "door", "values": {"open": true, "w": 1.5}, "nodes": [{"a": "é"}],
        });
        assert_eq!(received[0], expected);
        assert_eq!(numbers(&received), Vec::from_iter(0..20_000));

        let mut exported = sandbox.run("export --format jsonl").records();
        let array: Vec<Json> = serde_json::from_str(&sandbox.run("export --format json").ok().stdout).unwrap();
        assert_eq!(array, exported);
        exported.retain(|record| record["sensor"] == "door");
        assert_eq!(exported, received);
    }
}

#[test]
fn put_names_bad_lines_and_stores_the_good_ones() {
    let sandbox = Sandbox::new("");
    let too_long = format!(r#"{{"sensor":"a","values":{{"x":"{}"}}}}"#, "x".repeat(3 << 20));
    let input = [numbered("a", 0..1), "oops\n\n".into(), too_long, "\n".into(), numbered("a", 1..2)].concat();
    let ran = sandbox.feed("put", input).fails_with("2 of the lines were not stored; the other 2 were");
    assert!(ran.stderr.contains("line 2: expected") && ran.stderr.contains("line 4: longer than the limit"), "{ran:?}");
    assert_eq!(numbers(&sandbox.run("export").records()), [0, 1]);
}

#[test]
fn put_reads_lines_as_people_save_them() {
    let clean = numbered("a", 0..3);
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for input in [format!("\u{feff}{}\r\n", clean.replace('\n', "\r\n")).into(), clean.trim_end().into(), utf16] {
        let sandbox = Sandbox::new("");
        sandbox.feed("put", input).ok();
        assert_eq!(numbers(&sandbox.run("export").records()), [0, 1, 2]);
    }
}

#[test]
fn put_without_a_config_still_reaches_the_sinks() {
    let receiver = Receiver::start();
    let sandbox = Sandbox::new(&receiver.sink("1h"));
    sandbox.feed("put", numbered("a", 0..1)).ok();
    fs::rename(sandbox.path("umfeld.toml"), sandbox.path("elsewhere.toml")).unwrap();
    // Neither a look under another config nor a run under none changes that.
    sandbox.write("other.toml", "");
    sandbox.run("status --config other.toml").ok();
    sandbox.run("--for 1ms --root none").ok();
    sandbox.feed("put", numbered("a", 1..2)).ok();
    sandbox.run("flush").fails_with("no sink is configured");
    sandbox.run("flush --config elsewhere.toml").ok();
    assert_eq!(numbers(&receiver.records()), [0, 1]);
}

#[test]
fn commands_at_the_same_time_lose_nothing() {
    let sandbox = Sandbox::new("");
    std::thread::scope(|scope| {
        for part in 0..8 {
            let sandbox = &sandbox;
            scope.spawn(move || sandbox.feed("put", numbered("a", part * 9000..(part + 1) * 9000)).ok());
        }
    });
    let mut stored = numbers(&sandbox.run("export").records());
    stored.sort_unstable();
    assert_eq!(stored, Vec::from_iter(0..72_000));
}

#[test]
fn a_put_that_waits_for_input_lets_an_agent_start() {
    let sandbox = Sandbox::new("");
    let mut put = sandbox.spawn(sandbox.command("put").stdin(Stdio::piped()));
    let mut input = put.child.stdin.take().unwrap();
    input.write_all(numbered("a", 0..1).as_bytes()).unwrap();
    eventually("the line", || (sandbox.run("export").records().len() == 1).then_some(()));
    let _agent = sandbox.start_agent();
    input.write_all(numbered("a", 1..2).as_bytes()).unwrap();
    drop(input);
    put.wait().ok();
    assert_eq!(numbers(&sandbox.run("export").records()), [0, 1]);
}

#[test]
fn a_put_that_never_pauses_lets_an_agent_start() {
    let sandbox = Sandbox::new("");
    let mut put = sandbox.spawn(sandbox.command("put").stdin(Stdio::piped()));
    let (mut input, mut lines) = (put.child.stdin.take().unwrap(), 0);
    let mut feed_until = |what, done: &dyn Fn() -> bool| {
        eventually(what, || {
            input.write_all(numbered("a", lines..lines + 1).as_bytes()).unwrap();
            lines += 1;
            done().then_some(())
        });
    };
    feed_until("put to hold the folder", &|| sandbox.path("state/umfeld.socket").exists());
    let agent = sandbox.start("run");
    feed_until("the agent to start", &|| agent.stderr().contains("the outbox in"));
    drop(input);
    put.wait().ok();
    assert_eq!(numbers(&sandbox.run("export").records()), Vec::from_iter(0..lines));
}

#[test]
fn read_gives_one_record_of_this_machine_or_of_another_root() {
    let sandbox = Sandbox::without_config();
    for (sensor, key) in [
        ("cpu", "usage_pct"),
        ("memory", "total_bytes"),
        ("load", "load_1m"),
        ("network", "rx_bytes"),
        ("disk", "free_bytes"),
    ] {
        let [record] = &sandbox.run(&format!("read {sensor} --json")).records()[..] else { panic!("not one record") };
        assert!(record["sensor"] == sensor && record["values"][key].is_number(), "{record}");
    }
    sandbox.write("root/proc/loadavg", "0.10 2.25 13.00 2/345 6789\n");
    let load = json!({"load_1m": 0.1, "load_5m": 2.25, "load_15m": 13.0, "running_tasks": 2, "tasks": 345});
    assert_eq!(sandbox.run("read load --root root").records()[0]["values"], load);
    sandbox.run("read battery --root root").fails_with("battery: absent: no battery found");
    sandbox.run("read memroy").fails_with("did you mean `memory`?");
    assert!(!sandbox.path("state").exists());
}

#[test]
fn disk_agrees_with_df() {
    let record = Sandbox::new("[sensors.disk]\nall = true").run("read disk").records().remove(0);
    let df = std::process::Command::new("df").args(["-B1", "--output=size", "/"]).output().unwrap();
    assert_eq!(
        record["values"]["total_bytes"].to_string(),
        String::from_utf8(df.stdout).unwrap().lines().last().unwrap().trim()
    );
    assert!(record["nodes"].as_array().unwrap().iter().all(|node| node["mount"].is_string()));
}

#[test]
fn doctor_names_states_and_remedies_and_sends_no_record() {
    let receiver = Receiver::start();
    let broken = "[sensors.exec.probe]\ncommand = [\"no-such-program\"]\n[sinks.locked]\nurl = \"https://127.0.0.1:1/\"\ntoken_env = \"UNSET\"";
    let sandbox = Sandbox::new(&format!("[sensors.memory]\n{}{broken}", receiver.sink("1s")));
    let report = sandbox.run("doctor").ok().stdout;
    let report = report.split_whitespace().collect::<Vec<_>>().join(" ");
    for line in [
        "memory working",
        "probe absent cannot run no-such-program",
        "remedy: check `command`",
        "can be reached",
        "`token_env` names a variable that is not set",
        "time left",
    ] {
        assert!(report.contains(line), "no {line:?} in {report}");
    }
    assert!(receiver.requests().iter().all(|request| request.body.is_empty()));
}
