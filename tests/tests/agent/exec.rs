//! Commands as sensors.

use std::fs;

use umfeld_tests::{Receiver, Sandbox, eventually, json, of_sensor};

fn with_command(command: &[&str], more: &str) -> Sandbox {
    Sandbox::new(&format!("[sensors.exec.probe]\ncommand = {}\n{more}", json!(command)))
}

#[test]
fn arguments_reach_the_command_without_a_shell() {
    let record =
        with_command(&["printf", "n=%s\\ntext=%s", "7", "$(id) *; x"], "").run("read probe").records().remove(0);
    assert_eq!((&record["sensor"], &record["values"]), (&json!("probe"), &json!({"n": 7, "text": "$(id) *; x"})));
}

#[test]
fn failure_and_endless_output_are_named() {
    with_command(&["sh", "-c", "echo a=1; seq 9999 >&2; echo no sensor >&2; exit 3"], "")
        .run("read probe")
        .fails_with("exit status: 3: no sensor");
    with_command(&["yes", "a=1"], "").run("read probe").fails_with("more than the limit of 1 MiB");
}

#[test]
fn a_command_that_hangs_is_killed_with_its_children_and_delays_no_other_sensor() {
    let receiver = Receiver::start();
    let more = format!("timeout = \"2s\"\n[sensors.memory]\nevery = \"50ms\"\n{}", receiver.sink("50ms"));
    let sandbox = with_command(&["sh", "-c", "sleep 1000 & echo $! >>children; wait"], &more);
    let _agent = sandbox.start("run");
    assert_eq!(receiver.next_status("probe", "failed")["reason"], "killed after 2s");
    assert!(of_sensor(&receiver.records(), "memory").len() > 3);

    let children = fs::read_to_string(sandbox.path("children")).unwrap();
    let stat = format!("/proc/{}/stat", children.lines().next().unwrap());
    eventually("the child to die", || {
        fs::read_to_string(&stat).ok().is_none_or(|stat| stat.contains(") Z ")).then_some(())
    });
}

#[test]
fn a_failing_sensor_recovers_unaided() {
    let receiver = Receiver::start();
    let sandbox = with_command(&["cat", "value"], &receiver.sink("50ms"));
    let _agent = sandbox.start("run");
    assert!(receiver.next_status("probe", "failed")["remedy"].is_string());
    sandbox.write("value", r#"{"a": {"b": 1}}"#);
    receiver.next_status("probe", "working");
    assert_eq!(receiver.next("a reading", |record| record["sensor"] == "probe")["values"], json!({"a_b": 1}));
}
