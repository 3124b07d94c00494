//! The outbox under kills, damage, its quota and changes of config.

use std::{
    collections::{BTreeSet, HashMap},
    fs,
    path::PathBuf,
    sync::Mutex,
    thread::sleep,
    time::Duration,
};

use umfeld_tests::{Json, Receiver, Reply, Sandbox, eventually, json_lines, numbered, numbers, of_sensor, states};

fn segments(sandbox: &Sandbox) -> Vec<PathBuf> {
    let files = fs::read_dir(sandbox.path("state/outbox")).unwrap().map(|entry| entry.unwrap().path());
    files.filter(|file| file.to_string_lossy().contains(".log.")).collect::<BTreeSet<_>>().into_iter().collect()
}

fn bytes_on_disk(sandbox: &Sandbox) -> u64 {
    segments(sandbox).iter().map(|file| file.metadata().unwrap().len()).sum()
}

/// How many records `status` records say were dropped for this cause.
fn announced(records: &[Json], cause: &str) -> u64 {
    let notices = of_sensor(records, "status").into_iter().filter(|record| record["values"]["cause"] == cause);
    notices.map(|record| record["values"]["records"].as_u64().unwrap()).sum()
}

#[test]
fn two_hundred_kills_across_outages_and_lost_answers_lose_nothing() {
    let receiver = Receiver::start();
    let weather = Mutex::new((fastrand::Rng::with_seed(1), 0u32));
    receiver.answer(move |_| {
        let (rng, outage) = &mut *weather.lock().unwrap();
        *outage = if rng.u8(..30) == 0 { 5 } else { outage.saturating_sub(1) };
        match rng.u8(..8) {
            _ if *outage > 0 => Reply::status(503),
            0 => Reply::lost(),
            _ => Reply::status(200),
        }
    });
    // Small segments and frequent syncs, so that kills fall into every kind of write.
    let outbox = "[outbox]\nmax_size = \"2 MiB\"\nsync_every = \"20ms\"\n[sensors.load]\nevery = \"10ms\"\n";
    let sandbox = Sandbox::new(&format!("{outbox}{}max_records = 200", receiver.sink("10ms")));

    let (mut rng, mut promised, mut printed) = (fastrand::Rng::with_seed(2), BTreeSet::new(), Vec::new());
    for round in 0..200 {
        let agent = sandbox.start("run --json");
        let part = round * 100..(round + 1) * 100;
        let input = fs::File::open(sandbox.write("input", numbered("a", part.clone()))).unwrap();
        sleep(Duration::from_micros(rng.u64(..30_000)));
        let mut put = sandbox.spawn(sandbox.command("put").stdin(input));
        sleep(Duration::from_micros(rng.u64(..70_000)));
        let shown = agent.kill().stdout;
        if rng.u8(..4) == 0 {
            put.child.kill().unwrap();
        }
        promised.extend(put.wait().status.success().then_some(part).into_iter().flatten());
        // A reading is written in its own tick, so all but the last one shown must have been.
        let readings =
            shown.lines().filter_map(|line| line.parse::<Json>().ok()).filter(|record| record["sensor"] == "load");
        printed.extend(readings.collect::<Vec<_>>().into_iter().rev().skip(1));
    }
    receiver.answer_always(Reply::status(200));
    sandbox.run("flush").ok();

    let identity = |record: &Json| (record["run"].to_string(), record["seq"].as_u64().unwrap());
    let mut received = HashMap::new();
    for record in receiver.records() {
        assert_eq!(received.entry(identity(&record)).or_insert_with(|| record.clone()), &record, "a repeat differs");
    }
    let stored = sandbox.run("export").records();
    assert!(stored.iter().chain(&printed).all(|record| received.get(&identity(record)) == Some(record)));
    assert_eq!((received.len(), sandbox.ledger("cloud")), (stored.len(), [stored.len() as u64, 0, 0, 0]));
    assert!(promised.is_subset(&numbers(&stored).into_iter().collect()));
    assert!(
        stored.iter().map(identity).all(|(run, seq)| seq == 0 || received.contains_key(&(run, seq - 1))),
        "a run has a hole"
    );
    assert!(
        promised.len() > 1000 && !printed.is_empty() && receiver.records().len() > stored.len(),
        "the test had no bite"
    );
    assert!(states(&stored, "agent").contains(&"unclean_exit"));
}

#[test]
fn damage_costs_only_its_frames_and_is_counted_and_announced() {
    let receiver = Receiver::start();
    let sandbox = Sandbox::new(&receiver.sink("1h"));
    (0..10).for_each(|part| drop(sandbox.feed("put", numbered("a", part * 100..(part + 1) * 100)).ok()));
    let segment = segments(&sandbox).remove(0);
    let mut bytes = fs::read(&segment).unwrap();
    let middle = bytes.len() * 45 / 100;
    bytes[middle] ^= 1;
    fs::write(&segment, bytes).unwrap();

    let export = sandbox.run("export");
    assert!(export.stderr.contains("damaged"), "{export:?}");
    sandbox.run("flush").ok();
    assert_eq!(numbers(&receiver.records()), Vec::from_iter((0..400).chain(500..1000)));
    assert_eq!((announced(&receiver.records(), "damage"), sandbox.ledger("cloud")), (100, [901, 0, 0, 100]));
}

#[test]
fn junk_in_every_state_file_needs_no_person() {
    let receiver = Receiver::start();
    let sandbox = Sandbox::new(&receiver.sink("1h"));
    sandbox.feed("put", numbered("a", 0..100)).ok();
    for name in ["device-id", "memo.json", "umfeld.socket", "outbox/cursors.v1", "outbox/0000000002.log.v1"] {
        sandbox.write(&format!("state/{name}"), [0xff; 5000]);
    }
    sandbox.start_agent().stop();
    sandbox.run("flush").ok();
    assert_eq!(numbers(&receiver.records()), Vec::from_iter(0..100));
    assert_eq!(states(&receiver.records(), "outbox"), ["repaired", "repaired"]);
}

#[test]
fn an_outbox_of_a_newer_version_is_left_alone() {
    let sandbox = Sandbox::new("");
    let file = sandbox.write("state/outbox/0000000001.log.v2", "the future");
    sandbox.run("run").fails_with("written by a newer version");
    assert_eq!((fs::read_to_string(file).unwrap(), segments(&sandbox).len()), ("the future".into(), 1));
}

#[test]
fn at_the_quota_delivered_data_goes_first_and_then_the_oldest() {
    let receiver = Receiver::start();
    let sandbox = Sandbox::new(&format!("[outbox]\nmax_size = \"128 KiB\"\n{}", receiver.sink("1h")));
    for part in 0..10 {
        sandbox.feed("put", numbered("a", part * 3000..(part + 1) * 3000)).ok();
        sandbox.run("flush").ok();
    }
    assert_eq!(sandbox.ledger("cloud"), [30_000, 0, 0, 0]);
    assert!((100 << 10..=128 << 10).contains(&bytes_on_disk(&sandbox)));

    (10..14).for_each(|part| drop(sandbox.feed("put", numbered("a", part * 3000..(part + 1) * 3000)).ok()));
    assert!(bytes_on_disk(&sandbox) <= 128 << 10);
    sandbox.run("flush").ok();
    let (records, [_, queued, _, dropped]) = (receiver.records(), sandbox.ledger("cloud"));
    assert!(queued == 0 && dropped > 0);
    assert_eq!(numbers(&records), Vec::from_iter((0..30_000).chain(30_000 + dropped..42_000)));
    assert_eq!(announced(&records, "quota"), dropped);
}

#[test]
fn put_fails_if_the_quota_takes_its_own_records() {
    let sandbox = Sandbox::new("[outbox]\nmax_size = \"64 KiB\"");
    sandbox.feed("put", numbered("a", 0..20_000)).fails_with("does not fit into outbox.max_size");
    let huge = format!(r#"{{"sensor":"a","values":{{"x":"{}"}}}}"#, "x".repeat(100_000));
    sandbox.feed("put", huge).fails_with("too large to store");
    // With no sinks, records count as undelivered.
    let ledger = sandbox.status()["outbox"]["without_sink"].take();
    assert!(
        ledger["dropped"].as_u64() > Some(10_000) && ledger["queued"] == sandbox.run("export").records().len(),
        "{ledger}"
    );
}

#[test]
fn a_chatty_sensor_cannot_push_out_the_others() {
    let receiver = Receiver::start();
    let sandbox = Sandbox::new(&format!("[outbox]\nmax_size = \"256 KiB\"\n{}", receiver.sink("1h")));
    for round in 0..10 {
        sandbox.feed("put", numbered("quiet", round..round + 1)).ok();
        assert_eq!(sandbox.feed("put", numbered("chatty", 0..7000)).status.success(), round == 0);
    }
    sandbox.run("flush").ok();
    let (records, [.., dropped]) = (receiver.records(), sandbox.ledger("cloud"));
    assert_eq!(of_sensor(&records, "quiet").len(), 10);
    assert_eq!(
        (of_sensor(&records, "chatty").len() as u64, announced(&records, "fair_share")),
        (70_000 - dropped, dropped)
    );
    // Once the backlog is gone, it is welcome again.
    sandbox.feed("put", numbered("chatty", 0..7000)).ok();
}

#[test]
fn a_dead_or_removed_sink_costs_a_healthy_one_nothing() {
    let (healthy, dead) = (Receiver::start(), Receiver::start());
    dead.answer_always(Reply::status(401));
    let config = format!("[outbox]\nmax_size = \"256 KiB\"\n{}", healthy.sink("1h"));
    let sandbox = Sandbox::new(&(config.clone() + &dead.sink("1h").replace("cloud", "dead")));
    for round in 0..10 {
        if round == 7 {
            sandbox.configure(&config);
        }
        sandbox.feed("put", numbered("quiet", 0..1) + &numbered("chatty", 0..3000)).ok();
        sandbox.run("flush");
    }
    assert_eq!(of_sensor(&healthy.records(), "chatty").len(), 30_000);
    assert!(sandbox.ledger("cloud")[1..] == [0, 0, 0] && sandbox.ledger("dead")[3] > 0);
}

/// The folder was written by the first version of the format, and must never be written again.
#[test]
fn an_outbox_of_format_1_opens_whole() {
    let fixture = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("fixtures/outbox-v1");
    let expected = |name| json_lines(&fs::read_to_string(fixture.join(name)).unwrap());
    let receiver = Receiver::start();
    let sandbox = Sandbox::new(&receiver.sink("1h"));
    for file in fs::read_dir(fixture.join("outbox")).unwrap().map(Result::unwrap) {
        sandbox.write(&format!("state/outbox/{}", file.file_name().display()), fs::read(file.path()).unwrap());
    }
    assert_eq!(sandbox.run("export").records(), expected("stored.jsonl"));
    assert_eq!(sandbox.run("quarantine list").records(), expected("quarantined.jsonl"));
    assert_eq!(sandbox.ledger("cloud"), [4, 7, 1, 0]);
    sandbox.run("flush").ok();
    assert_eq!(receiver.records(), expected("queued.jsonl"));
}

#[test]
fn status_and_doctor_show_the_time_left() {
    let sandbox = Sandbox::new("[outbox]\nmax_size = \"1 MiB\"");
    let line = |second| {
        format!(
            "{{\"sensor\":\"a\",\"time\":{},\"values\":{{\"x\":\"{}\"}}}}\n",
            1_700_000_000 + second,
            "x".repeat(1000)
        )
    };
    sandbox.feed("put", (0..200).map(line).collect::<String>()).ok();
    // A kilobyte a second, and room for some 830 more. The estimate goes by the fastest stretch.
    assert!((750..=830).contains(&sandbox.status()["outbox"]["time_left_s"].as_u64().unwrap()), "{}", sandbox.status());
    for command in ["status", "doctor"] {
        assert!(sandbox.run(command).ok().stdout.contains("time left if nothing is delivered: 13m"));
    }
}

#[test]
fn the_backlog_follows_a_renamed_sink_or_a_changed_url_and_outlives_a_removed_one() {
    let (first, second) = (Receiver::start(), Receiver::start());
    let sandbox = Sandbox::new(&first.sink("1h"));
    sandbox.feed("put", numbered("a", 0..5)).ok();
    sandbox.configure(&first.sink("1h").replace("cloud", "renamed"));
    assert_eq!((sandbox.ledger("renamed"), &sandbox.status()["sinks"]["cloud"]), ([0, 5, 0, 0], &Json::Null));

    sandbox.configure(&second.sink("1h").replace("cloud", "new"));
    assert!(sandbox.run("flush").ok().stderr.contains("sink renamed has 5 queued"));
    assert_eq!((sandbox.ledger("new"), sandbox.ledger("renamed")), ([0; 4], [0, 5, 0, 0]));

    sandbox.configure(&second.sink("1h").replace("cloud", "renamed"));
    sandbox.run("flush").ok();
    assert_eq!((numbers(&second.records()), first.requests().len()), (Vec::from_iter(0..5), 0));
}

#[test]
fn resend_gives_a_sink_the_past_without_doubling_what_it_has_queued() {
    let receiver = Receiver::start();
    let sandbox = Sandbox::new("");
    let line = |sensor, day, n| {
        format!("{{\"sensor\":\"{sensor}\",\"time\":\"2026-05-0{day}T12:00:00Z\",\"values\":{{\"n\":{n}}}}}\n")
    };
    sandbox.feed("put", line("a", 1, 0) + &line("b", 2, 1) + &line("a", 3, 2)).ok();
    sandbox.configure(&(receiver.sink("50ms") + "sensors = [\"a\"]"));
    sandbox.feed("put", numbered("a", 3..4)).ok();
    sandbox.run("resend cloud").ok();
    assert_eq!(sandbox.ledger("cloud"), [0, 3, 0, 0]);
    sandbox.run("flush").ok();

    let _agent = sandbox.start_agent();
    for (since, delivered) in [("2026-05-02", 5), ("1h", 6)] {
        sandbox.run(&format!("resend cloud --since {since}")).ok();
        eventually("delivery", || (sandbox.ledger("cloud") == [delivered, 0, 0, 0]).then_some(()));
    }
    let records = receiver.records();
    assert_eq!((numbers(&records), &records[1]), (vec![0, 2, 3, 2, 3, 3], &records[3]));
    sandbox.run("resend cloud --since yesterday").fails_with("not a time");
}
