//! Starting, stopping and reloading `umfeld run`.

use std::{
    fs::{self, Permissions},
    io::{BufRead, BufReader},
    os::unix::fs::PermissionsExt,
    process::Stdio,
    sync::{Arc, Mutex},
};

use nix::sys::signal::Signal;
use umfeld_tests::{Receiver, Reply, Sandbox, eventually, millis, of_sensor, states};

const MEMORY: &str = "[sensors.memory]\nevery = \"50ms\"\n";

#[test]
fn without_a_config_it_prints_json_lines_of_what_it_finds() {
    let sandbox = Sandbox::without_config();
    // Another root, so that the test leaves this machine's radios alone.
    sandbox.write("root/proc/meminfo", "MemTotal: 4 kB\n");
    let mut agent = sandbox.command("run --root root").stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    let (mut memory, mut battery) = (false, false);
    for line in BufReader::new(agent.stdout.as_mut().unwrap()).lines() {
        let record: umfeld_tests::Json = line.unwrap().parse().unwrap();
        memory |= record["sensor"] == "memory" && record["values"]["total_bytes"] == 4096;
        battery |= record["values"]["subject"] == "battery" && record["values"]["state"] == "absent";
        if memory && battery {
            break;
        }
    }
    // As after `| head`: the agent ends in order at its next record.
    drop(agent.stdout.take());
    assert!(eventually("the agent to end", || agent.try_wait().unwrap()).success() && memory && battery);
    assert_eq!(states(&sandbox.run("export").records(), "agent"), ["started", "stopped"]);
}

#[test]
fn records_arrive_in_batches_at_the_set_rates_and_the_last_ones_at_the_end() {
    let receiver = Receiver::start();
    let sandbox = Sandbox::new(&format!("[sensors.memory]\nevery = \"200ms\"\n{}", receiver.sink("1s")));
    sandbox.run("run --for 3.1s").ok();

    let records = receiver.records();
    assert!(records.iter().enumerate().all(|(seq, record)| record["seq"] == seq && record["run"] == records[0]["run"]));
    assert_eq!(states(&records, "agent"), ["started", "stopped"]);
    assert_eq!(states(&records, "memory"), ["working"]);
    // Bounds that a slow machine keeps too: it may miss ticks, and must never add any.
    let readings = of_sensor(&records, "memory");
    let span = (millis(records.last().unwrap()) - millis(&records[0])) as usize;
    assert!((4..=span / 200 + 2).contains(&readings.len()), "{} in {span} ms", readings.len());
    assert!((2..=span / 1000 + 2).contains(&receiver.requests().len()), "{} in {span} ms", receiver.requests().len());
    assert_eq!(sandbox.ledger("cloud"), [records.len() as u64, 0, 0, 0]);
}

#[test]
fn a_signal_ends_it_in_order_even_while_an_endpoint_hangs() {
    for signal in [Signal::SIGTERM, Signal::SIGINT] {
        let receiver = Receiver::start();
        receiver.answer(|_| {
            loop {
                std::thread::park();
            }
        });
        let sandbox = Sandbox::new(&format!("{MEMORY}{}timeout = \"1h\"", receiver.sink("50ms")));
        let agent = sandbox.start("run");
        eventually("a request", || receiver.requests().pop());
        agent.signal(signal);
        agent.wait().ok();
        let stored = sandbox.run("export").records();
        assert_eq!(states(&stored, "agent"), ["started", "stopped"]);
        assert_eq!(sandbox.ledger("cloud"), [0, stored.len() as u64, 0, 0]);
    }
}

#[test]
fn a_kill_is_recorded_at_the_next_start_and_the_device_keeps_its_id() {
    let sandbox = Sandbox::new(MEMORY);
    let agent = sandbox.start_agent();
    eventually("a reading", || (sandbox.status()["sensors"]["memory"]["state"] == "working").then_some(()));
    drop(agent);
    assert_eq!(sandbox.status()["sensors"]["memory"]["state"], "waiting");
    sandbox.start_agent().stop();
    sandbox.start_agent().stop();
    let records = sandbox.run("export").records();
    assert_eq!(states(&records, "agent"), ["started", "unclean_exit", "started", "stopped", "started", "stopped"]);
    assert!(records.iter().all(|record| record["device"] == records[0]["device"]));
    assert_ne!(records[0]["run"], records.last().unwrap()["run"]);
}

#[test]
fn sighup_takes_a_good_config_and_keeps_the_old_one_for_a_bad_one() {
    let receiver = Receiver::start();
    let sink = receiver.sink("50ms");
    let sandbox = Sandbox::new(&format!("{MEMORY}[sensors.disk]\n{sink}"));
    let agent = sandbox.start_agent();

    sandbox.configure("[sensors.lod]");
    agent.signal(Signal::SIGHUP);
    agent.await_message("did you mean `load`?");
    receiver.next_status("agent", "reload_refused");
    receiver.next("a reading under the old config", |record| record["sensor"] == "memory");

    sandbox.configure(&format!("[sensors.load]\n{MEMORY}{sink}"));
    agent.signal(Signal::SIGHUP);
    receiver.next_status("agent", "reloaded");
    receiver.next("the new sensor", |record| record["sensor"] == "load");
    assert_eq!(Vec::from_iter(sandbox.status()["sensors"].as_object().unwrap().keys()), ["load", "memory"]);
    agent.stop();
    // The unchanged sensor was not started again.
    assert_eq!(states(&sandbox.run("export").records(), "memory"), ["working"]);
}

#[test]
fn a_reload_leaves_an_unchanged_sink_in_the_middle_of_its_request() {
    let (receiver, gate) = (Receiver::start(), Arc::new(Mutex::new(())));
    let (closed, at_gate) = (gate.lock().unwrap(), gate.clone());
    receiver.answer(move |_| at_gate.lock().map(|_| Reply::status(200)).unwrap());
    let sandbox = Sandbox::new(&receiver.sink("50ms"));
    let agent = sandbox.start("run");
    eventually("a request", || receiver.requests().pop());
    agent.signal(Signal::SIGHUP);
    agent.await_message("reloaded");
    drop(closed);
    receiver.next_status("agent", "reloaded");
    assert_eq!(states(&receiver.records(), "agent"), ["started", "reloaded"]);
}

#[test]
fn a_folder_with_other_files_keeps_its_permissions() {
    let sandbox = Sandbox::new("");
    sandbox.write("state/notes", "");
    fs::set_permissions(sandbox.path("state"), Permissions::from_mode(0o755)).unwrap();
    sandbox.status();
    assert_eq!(sandbox.path("state").metadata().unwrap().permissions().mode() & 0o777, 0o755);
}

#[test]
fn a_second_agent_is_refused_however_long_the_path() {
    let sandbox = Sandbox::new("");
    let deep = format!("state{}", "-and-more".repeat(20));
    let command = |arguments| sandbox.command_in(&deep, arguments);
    let first = sandbox.spawn(&mut command("run"));
    first.await_message("the outbox in");
    sandbox.spawn(&mut command("run")).wait().fails_with("another agent is already running on the state folder");
    first.stop();
}

#[test]
fn the_state_folder_is_private() {
    let sandbox = Sandbox::new(MEMORY);
    fs::create_dir(sandbox.path("state")).unwrap();
    fs::set_permissions(sandbox.path("state"), Permissions::from_mode(0o755)).unwrap();
    let _agent = sandbox.start_agent();
    let inside =
        ["state", "state/outbox"].into_iter().flat_map(|name| fs::read_dir(sandbox.path(name)).unwrap().flatten());
    let modes: Vec<_> =
        inside.filter_map(|entry| entry.metadata().ok()).chain(sandbox.path("state").metadata()).collect();
    assert!(modes.len() > 5 && modes.iter().all(|meta| meta.permissions().mode() & 0o077 == 0), "{modes:?}");
}

#[test]
fn secrets_reach_no_message_record_or_state_file() {
    let receiver = Receiver::start();
    // An endpoint that repeats all that it was told.
    receiver.answer(|request| {
        Reply::status(401).body(&format!("{} {:?}", request.path, request.headers.values()).replace('/', "\\/"))
    });
    let url = &receiver.url;
    let sandbox = Sandbox::new(&format!(
        "{MEMORY}[sinks.a]\nurl = \"{url}/SECRET-in-the-path?key=SECRET1\"\nevery = \"50ms\"\ntoken = \"SECRET2/SECRET\"\nheaders.X-Key = \"SECRET3\"\n\
         [sinks.b]\nurl = \"http://user:SECRET4@127.0.0.1:1/SECRET5\"\nevery = \"50ms\"\n\
         [sinks.c]\nurl = \"{url}\"\nevery = \"50ms\"\ntoken_env = \"SECRET6\""
    ));
    let agent = sandbox.start_agent();
    ["sink a: denied", "sink b: failed", "sink c: failed"].iter().for_each(|message| agent.await_message(message));
    let mut ran: Vec<_> = ["status", "status --json", "doctor", "check", "export", "flush --timeout 1s"]
        .map(|command| sandbox.run(command))
        .into();
    for mistake in ["tokn = \"SECRET7\"", "token = SECRET8", "token = [\"SECRET9\"]"] {
        sandbox.configure(&format!("[sinks.a]\nurl = \"{url}\"\n{mistake}"));
        ran.push(sandbox.run("check").fails_with("umfeld.toml:3"));
    }
    ran.push(agent.stop());
    let stored = ["state/memo.json", "state/outbox/cursors.v1"]
        .map(|name| String::from_utf8_lossy(&fs::read(sandbox.path(name)).unwrap()).into_owned());
    let all = format!("{ran:?}{stored:?}");
    assert!(all.contains("***") && !all.contains("SECRET"), "{ran:#?}");
}
