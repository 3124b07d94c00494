//! Faults that take root to stage: the clock, a lost core, a full disk and a name that does not resolve.

use umfeld_tests::{Hub, Receiver, Sandbox, eventually, json, lab, numbered, of_sensor};

#[test]
#[ignore = "needs the radio lab"]
fn faults_of_the_machine() {
    lab::run(&[("PARTS", "")], || {
        a_full_disk();
        a_full_disk_at_the_hub();
        a_name_that_resolves_later();
        a_clock_step_and_a_core_that_leaves();
    });
}

fn a_full_disk() {
    let receiver = Receiver::start();
    let sandbox = Sandbox::new(&format!("[sensors.memory]\nevery = \"20ms\"\n{}", receiver.sink("1h")));
    let state = sandbox.path("state").display().to_string();
    lab::sh(&format!("mkdir {state}; mount -t tmpfs -o size=512k,mode=700 full {state}"));
    let agent = sandbox.start_agent();
    lab::sh(&format!("cat /dev/zero >{state}/filler || true"));
    agent.await_message("cannot write, so new records are dropped and counted: No space left");
    sandbox.feed("put", numbered("a", 0..1000)).fails_with("the outbox dropped");

    // It even starts on a full disk.
    agent.stop();
    let agent = sandbox.start_agent();
    agent.await_message("No space left");
    // Delivering makes room.
    sandbox.run("flush").ok();
    eventually("room", || sandbox.status()["outbox"]["error"].is_null().then_some(()));
    lab::sh(&format!("rm {state}/filler"));
    agent.stop();
    sandbox.run("flush").ok();

    let (records, [delivered, queued, _, dropped]) = (receiver.records(), sandbox.ledger("cloud"));
    assert!(delivered == records.len() as u64 && queued == 0 && dropped >= 1000);
    assert!(of_sensor(&records, "status").iter().any(|record| record["values"]["cause"] == "disk"));
}

fn a_full_disk_at_the_hub() {
    let mut hub = Hub::start();
    hub.stop();
    let data = hub.path("").display().to_string();
    lab::sh(&format!("mount -t tmpfs -o size=2m,mode=700 full {data}"));
    hub.resume();
    let record = json!({"device": "a", "run": "r", "seq": 0, "sensor": "note", "values": {"text": "x".repeat(10_000)}});
    lab::sh(&format!("cat /dev/zero >{data}/filler || true"));
    std::thread::scope(|scope| {
        scope.spawn(|| hub.ask("POST /v1/records", &record));
        eventually("the hub to notice", || (hub.ask("GET /healthz", "").status == 503).then_some(()));
        hub.ask("POST /v1/records", &record).is_refusal(503, "No space left");
        lab::sh(&format!("rm {data}/filler"));
    });
    eventually("the hub to go on", || (hub.ask("POST /v1/records", &record).status == 200).then_some(()));
    hub.restart_both_ways();
    assert_eq!(hub.history("").len(), 1);
}

fn a_name_that_resolves_later() {
    let receiver = Receiver::start();
    lab::sh("echo 'hosts: files' >/etc/nsswitch.conf");
    let sandbox = Sandbox::new(&(receiver.sink("1s").replace("127.0.0.1", "hub.test") + "allow_plaintext = true"));
    let agent = sandbox.start("run");
    agent.await_message("cannot look up the host");
    lab::sh("echo '127.0.0.1 hub.test' >>/etc/hosts");
    receiver.next_status("agent", "started");
}

fn a_clock_step_and_a_core_that_leaves() {
    let receiver = Receiver::start();
    let sandbox = Sandbox::new(&format!("[sensors.cpu]\nevery = \"1s\"\n{}", receiver.sink("1s")));
    let _agent = sandbox.start("run");
    let cpu = |cores: u64| {
        receiver.next("a reading", |record| record["sensor"] == "cpu" && record["values"]["cores"] == cores)
    };
    cpu(2);

    lab::sh("echo 0 >/sys/devices/system/cpu/cpu1/online");
    cpu(1);
    lab::sh("echo 1 >/sys/devices/system/cpu/cpu1/online");
    cpu(2);

    lab::sh("date --set '-1 hour'");
    let step = receiver.next("the step", |record| record["values"]["step_s"].as_f64().is_some_and(|step| step < -60.0));
    assert!((step["values"]["step_s"].as_f64().unwrap() + 3600.0).abs() < 5.0, "{step}");
    cpu(2);
}
