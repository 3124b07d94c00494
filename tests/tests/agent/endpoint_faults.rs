//! Endpoints that fail, refuse, redirect or pretend.

use std::{
    net::TcpListener,
    sync::atomic::{AtomicUsize, Ordering},
    time::{Duration, Instant},
};

use umfeld_tests::{Json, Receiver, Reply, Request, Sandbox, eventually, json, numbered, numbers};

/// A sink with these records queued.
fn queued(lines: &str, settings: &str) -> (Receiver, Sandbox) {
    let receiver = Receiver::start();
    let sandbox = Sandbox::new(&(receiver.sink("1h") + settings));
    sandbox.feed("put", lines).ok();
    (receiver, sandbox)
}

/// Answers the first `times` requests with `reply`, and accepts the others.
fn at_first(times: usize, reply: Reply) -> impl Fn(&Request) -> Reply {
    let seen = AtomicUsize::new(0);
    move |_| {
        if seen.fetch_add(1, Ordering::Relaxed) < times { reply.clone() } else { Reply::status(200) }
    }
}

fn refusing(status: u16, bad: impl Fn(&Json) -> bool) -> impl Fn(&Request) -> Reply {
    move |request| {
        if request.records().iter().any(&bad) {
            Reply::status(status).body("unknown device")
        } else {
            Reply::status(200)
        }
    }
}

fn sorted_numbers(records: &[Json]) -> Vec<u64> {
    let mut found = numbers(records);
    found.sort_unstable();
    found
}

#[test]
fn passing_faults_are_retried() {
    for status in [408, 429, 500, 503] {
        let (receiver, sandbox) = queued(&numbered("a", 0..3), "");
        receiver.answer(at_first(1, Reply::status(status)));
        sandbox.run("flush").ok();
        assert_eq!((numbers(&receiver.records()), sandbox.ledger("cloud")), (vec![0, 1, 2], [3, 0, 0, 0]));
    }
}

#[test]
fn no_number_of_failures_drops_a_record() {
    let (receiver, sandbox) = queued(&numbered("a", 0..3), "sensors = [\"a\"]");
    receiver.answer_always(Reply::status(500));
    let _agent = sandbox.start_agent();
    while receiver.requests().len() < 30 {
        sandbox.run("flush --timeout 20ms").fails_with("3 queued");
    }
    receiver.answer_always(Reply::status(200));
    sandbox.run("flush").ok();
    assert_eq!(sandbox.ledger("cloud"), [3, 0, 0, 0]);
}

#[test]
fn retry_after_is_obeyed() {
    let (receiver, sandbox) = queued(&numbered("a", 0..1), "");
    receiver.answer(at_first(1, Reply::status(429).header("Retry-After", "3")));
    let start = Instant::now();
    sandbox.run("flush").ok();
    assert!(start.elapsed() >= Duration::from_secs(3));
    assert_eq!(receiver.requests().len(), 2);
}

#[test]
fn set_up_errors_keep_everything_and_say_why() {
    for (status, state, remedy) in
        [(401, "denied", "token or password"), (403, "denied", "token or password"), (404, "failed", "`url`")]
    {
        let (receiver, sandbox) = queued(&numbered("a", 0..3), "");
        receiver.answer_always(Reply::status(status));
        sandbox.run("flush").fails_with(&format!("answered {status}")).fails_with(remedy);
        assert_eq!((sandbox.ledger("cloud"), receiver.requests().len()), ([0, 3, 0, 0], 1));
        assert_eq!(sandbox.status()["sinks"]["cloud"]["state"], state);
    }
}

#[test]
fn a_renewed_token_is_taken_up_without_a_restart() {
    let (receiver, sandbox) = queued(&numbered("a", 0..1), "token_file = \"token\"");
    receiver.answer(|request| Reply::status(if request.headers["authorization"] == "Bearer new" { 200 } else { 401 }));
    sandbox.write("token", "old");
    let agent = sandbox.start_agent();
    agent.await_message("401");
    sandbox.write("token", "new");
    receiver.any("the record", |record| record["sensor"] == "a");
}

#[test]
fn an_endpoint_that_was_unreachable_is_found_again() {
    // A loopback address of its own, so that no other test takes the port meanwhile.
    let address = TcpListener::bind("127.0.77.1:0").unwrap().local_addr().unwrap();
    let sandbox = Sandbox::new(&format!("[sinks.cloud]\nurl = \"http://{address}/\"\nevery = \"50ms\""));
    let agent = sandbox.start_agent();
    agent.await_message("cannot connect: Connection refused");
    Receiver::on(TcpListener::bind(address).unwrap(), None).next_status("agent", "started");
}

#[test]
fn a_batch_that_is_too_large_or_too_slow_is_split() {
    let (receiver, sandbox) = queued(&numbered("a", 0..3000), "");
    receiver.answer(|request| Reply::status(if request.body.len() > 20_000 { 413 } else { 200 }));
    sandbox.run("flush").ok();
    assert_eq!(numbers(&receiver.records()), Vec::from_iter(0..3000));
    assert!(receiver.requests().len() < 60, "{}", receiver.requests().len());

    let (receiver, sandbox) = queued(&numbered("a", 0..100), "timeout = \"1s\"");
    receiver.answer(|request| {
        while request.records().len() > 50 {
            std::thread::park();
        }
        Reply::status(200)
    });
    sandbox.run("flush").ok();
    assert_eq!(sandbox.ledger("cloud"), [100, 0, 0, 0]);
}

#[test]
fn a_batch_that_keeps_breaking_off_is_made_smaller() {
    for reply in [Reply::lost().without_storing(), Reply::status(408), Reply::status(504)] {
        let (receiver, sandbox) = queued(&numbered("a", 0..100), "");
        receiver.answer(move |request| if request.records().len() > 50 { reply.clone() } else { Reply::status(200) });
        sandbox.run("flush").ok();
        assert_eq!(numbers(&receiver.records()), Vec::from_iter(0..100));
    }
}

#[test]
fn neither_a_status_record_nor_one_lucky_record_vouches_for_a_whole_backlog() {
    let (receiver, sandbox) = queued(&(numbered("a", 0..300) + &numbered("status", 0..1)), "");
    receiver.answer(refusing(400, |record| record["sensor"] == "a"));
    sandbox.run("flush").fails_with("accepts no later record");
    assert_eq!(sandbox.ledger("cloud"), [0, 301, 0, 0]);

    let accepted = AtomicUsize::new(0);
    let is_last = |record: &Json| record["values"]["n"] == 299;
    receiver.answer(refusing(400, move |record| !is_last(record) || accepted.fetch_add(1, Ordering::Relaxed) > 0));
    sandbox.run("flush").fails_with("accepts no later record");
    assert_eq!(sandbox.ledger("cloud"), [0, 237, 64, 0]);

    // One that is accepted again and again does.
    receiver.answer(refusing(400, move |record| record["sensor"] == "a" && !is_last(record)));
    sandbox.run("flush").ok();
    assert_eq!(sandbox.ledger("cloud"), [2, 0, 299, 0]);
}

#[test]
fn a_lost_answer_repeats_records_under_the_same_identity() {
    let (receiver, sandbox) = queued(&numbered("a", 0..3), "");
    receiver.answer(at_first(1, Reply::lost()));
    sandbox.run("flush").ok();
    let records = receiver.records();
    assert_eq!((records.len(), &records[..3]), (6, &records[3..]));
    assert_eq!(sandbox.ledger("cloud"), [3, 0, 0, 0]);
}

#[test]
fn refused_records_are_quarantined_and_the_rest_delivered_once() {
    for status in [400, 413, 422] {
        let bad = [0, 17, 18, 19, 777];
        let (receiver, sandbox) = queued(&numbered("a", 0..1000), "");
        receiver.answer(refusing(status, move |record| bad.iter().any(|&n| record["values"]["n"] == n)));
        sandbox.run("flush").ok();
        assert_eq!(sandbox.ledger("cloud"), [995, 0, 5, 0]);
        assert_eq!(sorted_numbers(&receiver.records()), Vec::from_iter((0..1000).filter(|n| !bad.contains(n))));
        assert!(receiver.requests().len() < 100, "{status}: {}", receiver.requests().len());

        let listed = sandbox.run("quarantine list").records();
        assert_eq!(numbers(&listed.iter().map(|line| line["record"].clone()).collect::<Vec<_>>()), bad);
        assert!(listed[0]["sink"] == "cloud" && listed[0]["reason"].as_str().unwrap().contains("unknown device"));
    }
}

#[test]
fn the_quarantine_can_be_retried_or_dropped() {
    for (action, ledger) in [("retry cloud", [10, 0, 0, 0]), ("drop", [9, 0, 0, 1])] {
        let (receiver, sandbox) = queued(&numbered("a", 0..10), "");
        receiver.answer(refusing(400, |record| record["values"]["n"] == 4));
        sandbox.run("flush").ok();
        receiver.answer_always(Reply::status(200));
        sandbox.run("quarantine retry clod").fails_with("did you mean `cloud`?");
        sandbox.run(&format!("quarantine {action}")).ok();
        sandbox.run("flush").ok();
        assert_eq!((sandbox.ledger("cloud"), receiver.records().len() as u64), (ledger, ledger[0]));
        assert_eq!(sandbox.run("quarantine list").records(), [] as [Json; 0]);
        assert_eq!(numbers(&sandbox.run("export").records()), Vec::from_iter(0..10));
    }
}

#[test]
fn an_endpoint_that_refuses_everything_is_a_set_up_error() {
    let lines: String = (0..20).map(|sensor| numbered(&format!("s{sensor}"), 0..500)).collect();
    let (receiver, sandbox) = queued(&lines, "");
    receiver.answer_always(Reply::status(400));
    sandbox.run("flush").fails_with("accepts no later record either");
    assert_eq!(sandbox.ledger("cloud"), [0, 10_000, 0, 0]);
    assert!(receiver.requests().len() <= 18, "{}", receiver.requests().len());
}

#[test]
fn the_newest_record_is_quarantined_only_once_a_later_one_is_accepted() {
    let (receiver, sandbox) = queued(&numbered("a", 0..10), "");
    receiver.answer(refusing(400, |record| record["values"]["n"] == 9));
    sandbox.run("flush").fails_with("1 queued");
    assert_eq!(sandbox.ledger("cloud"), [9, 1, 0, 0]);
    sandbox.feed("put", numbered("a", 10..11)).ok();
    sandbox.run("flush").ok();
    assert_eq!(sandbox.ledger("cloud"), [10, 0, 1, 0]);
}

#[test]
fn one_refused_sensor_does_not_block_the_others_even_if_it_always_writes_last() {
    let tick = |n| numbered("good", n..n + 1) + &json!({"sensor": "bad", "values": {}}).to_string() + "\n";
    let (receiver, sandbox) = queued(&(0..20).map(tick).collect::<String>(), "");
    receiver.answer(refusing(422, |record| record["sensor"] == "bad"));
    sandbox.run("flush").fails_with("1 queued");
    assert_eq!((sorted_numbers(&receiver.records()), sandbox.ledger("cloud")), (Vec::from_iter(0..20), [20, 1, 19, 0]));
}

#[test]
fn neither_a_redirect_nor_a_login_page_is_success() {
    let elsewhere = Receiver::start();
    let portal =
        Reply::status(200).without_storing().body("<!DOCTYPE html>\n<html><body>Welcome to the hotel</body></html>");
    let redirects = [301, 302, 303, 307, 308]
        .map(|status| (Reply::status(status).header("Location", &elsewhere.url), "redirects are not followed"));
    for (reply, message) in redirects.into_iter().chain([(portal, "login portal")]) {
        let (receiver, sandbox) = queued(&numbered("a", 0..3), "sensors = [\"a\"]");
        receiver.answer_always(reply);
        let agent = sandbox.start_agent();
        agent.await_message(message);
        assert_eq!(sandbox.ledger("cloud"), [0, 3, 0, 0]);
        receiver.answer_always(Reply::status(200).header("Content-Type", "text/html").body("ok"));
        sandbox.run("flush").ok();
        assert_eq!(sandbox.ledger("cloud"), [3, 0, 0, 0]);
    }
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn a_flush_in_a_running_agent_and_its_schedule_send_each_record_once() {
    let receiver = Receiver::start();
    let sandbox = Sandbox::new(&format!("[sensors.memory]\nevery = \"10ms\"\n{}", receiver.sink("20ms")));
    let agent = sandbox.start_agent();
    (0..20).for_each(|_| drop(sandbox.run("flush").ok()));
    eventually("some records", || (receiver.records().len() > 20).then_some(()));
    agent.stop();
    sandbox.run("flush").ok();
    assert_eq!(receiver.records(), sandbox.run("export").records());
}
