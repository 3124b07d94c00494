//! The agent, sending to the hub.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use umfeld_tests::{Answer, Hub, Receiver, Reply, Sandbox, eventually, json, numbered, numbers};

fn config(hub: &Hub, device: &str, settings: &str) -> String {
    let sink = format!("url = \"{}/v1/records\"\ntoken_file = \"token\"\nsensors = [\"a\"]", hub.url);
    format!("device = \"{device}\"\n[sinks.hub]\n{sink}\n{settings}")
}

/// The device `laptop`, with its own token.
fn agent(hub: &Hub, settings: &str) -> Sandbox {
    let agent = Sandbox::new(&config(hub, "laptop", settings));
    agent.write("token", hub.token(json!({"device": "laptop"})));
    agent
}

fn stored(hub: &Hub) -> Vec<u64> {
    let mut stored = numbers(&hub.history("device=laptop&sensor=a"));
    stored.sort_unstable();
    stored
}

#[test]
fn each_format_arrives_whole_over_tls_with_the_pin() {
    let hub = Hub::with("--tls");
    let pin = format!("pin_sha256 = \"{}\"\n", hub.pin.as_ref().unwrap());
    let agent = agent(&hub, "");
    let scan = json!({"sensor": "a", "values": {"on": true, "x": 1.0}, "nodes": [{"ssid": "Café", "rssi_dbm": -30}]});
    for settings in ["", "format = \"jsonl\"", "format = \"json\"\ngzip = true", "format = \"typed-kv\""] {
        agent.configure(&config(&hub, "laptop", &(pin.clone() + settings)));
        agent.feed("put", scan.to_string()).ok();
        agent.run("flush").ok();
    }
    let exported = agent.run("export --format jsonl").records();
    assert_eq!(Vec::from_iter(&hub.history("")), umfeld_tests::of_sensor(&exported, "a"));
    assert_eq!(agent.ledger("hub"), [4, 0, 0, 0]);

    agent.configure(&config(&hub, "laptop", &format!("pin_sha256 = \"{}\"", "0".repeat(64))));
    agent.feed("put", scan.to_string()).ok();
    agent.run("flush").fails_with("pin");
    assert_eq!(agent.ledger("hub"), [4, 1, 0, 0]);
}

#[test]
fn nine_days_offline_with_two_restarts_and_a_hub_that_is_killed_lose_and_repeat_nothing() {
    const MINUTES: u64 = 9 * 24 * 60;
    let mut hub = Hub::start();
    let agent = agent(&hub, "max_records = 40\nevery = \"1s\"");
    hub.stop();
    let start = jiff::Timestamp::now().as_second() as u64 - MINUTES * 60;
    let reading = |n| format!("{}\n", json!({"sensor": "a", "time": start + n * 60, "values": {"n": n}}));
    let mut running = agent.start_agent();
    for third in 0..3 {
        if third > 0 {
            running.kill();
            running = agent.start_agent();
        }
        agent.feed("put", String::from_iter((third * MINUTES / 3..(third + 1) * MINUTES / 3).map(reading))).ok();
    }
    hub.resume();
    let flush = agent.start("flush --timeout 55s");
    let records = |hub: &Hub| hub.ask("GET /v1/devices/laptop", "").text.contains("\"n\"").then_some(());
    eventually("the first batch", || records(&hub));
    hub.kill();
    assert!(agent.ledger("hub")[1] > 0, "the backlog was through before the kill");
    hub.resume();
    flush.wait().ok();
    assert_eq!((agent.ledger("hub"), stored(&hub)), ([MINUTES, 0, 0, 0], Vec::from_iter(0..MINUTES)));
    assert_eq!(hub.get("/v1/devices/laptop")["context"]["a"]["values"]["n"], MINUTES - 1);
}

#[test]
fn after_a_lost_reply_the_batch_is_sent_again_and_stored_once() {
    let (hub, relay, has_lost) = (Arc::new(Hub::start()), Receiver::start(), AtomicBool::new(false));
    let behind = Arc::downgrade(&hub);
    relay.answer(move |request| {
        let hub = behind.upgrade().unwrap();
        let answer = Answer::to(hub.request(&hub.admin, "POST /v1/records").body(request.body.clone()));
        if has_lost.swap(true, Relaxed) { Reply::status(answer.status).body(&answer.text) } else { Reply::lost() }
    });
    let agent = Sandbox::new(&format!("device = \"laptop\"\n{}hub = true\nsensors = [\"a\"]", relay.sink("1m")));
    agent.feed("put", numbered("a", 0..10)).ok();
    agent.run("flush").ok();
    assert_eq!((agent.ledger("cloud"), stored(&hub)), ([10, 0, 0, 0], Vec::from_iter(0..10)));
    assert_eq!(relay.records().len(), 20);
}

#[test]
fn a_token_for_another_device_keeps_all_and_a_former_name_blocks_nothing() {
    let hub = Hub::start();
    let agent = agent(&hub, "");
    agent.configure(&config(&hub, "desk", ""));
    agent.feed("put", numbered("a", 0..3)).ok();
    agent.run("flush").fails_with(r#"403 Forbidden: the token is for the device "laptop", not "desk""#);
    assert_eq!(agent.ledger("hub"), [0, 3, 0, 0]);

    agent.configure(&config(&hub, "laptop", ""));
    agent.feed("put", numbered("a", 3..5)).ok();
    agent.run("flush").ok();
    assert_eq!((agent.ledger("hub"), stored(&hub)), ([2, 0, 3, 0], vec![3, 4]));
    assert!(agent.run("quarantine list").ok().stdout.contains("the hub rejected it: the token is for"));

    agent.write("token", &hub.admin);
    agent.run("quarantine retry").ok();
    agent.run("flush").ok();
    assert_eq!(numbers(&hub.history("device=desk")), [0, 1, 2]);
}

#[test]
fn a_revoked_token_keeps_the_records_until_there_is_a_new_one() {
    let hub = Hub::start();
    let agent = agent(&hub, "");
    hub.ask("DELETE /v1/tokens/laptop", "").ok();
    agent.feed("put", numbered("a", 0..3)).ok();
    agent.run("flush").fails_with("Unauthorized: the token is unknown, or was revoked").fails_with("get a new token");
    assert_eq!(agent.ledger("hub"), [0, 3, 0, 0]);
    agent.write("token", hub.token(json!({"device": "laptop"})));
    agent.run("flush").ok();
    assert_eq!(stored(&hub), [0, 1, 2]);
}

#[test]
fn an_agent_with_nothing_to_send_stays_in_contact() {
    let hub = Hub::start();
    let agent = agent(&hub, "every = \"200ms\"");
    // With such a token, only the agent's header tells who it is.
    agent.write("token", &hub.admin);
    let _running = agent.start_agent();
    let contact = || {
        let answer = hub.ask("GET /v1/devices/laptop", "");
        (answer.status == 200).then(|| answer.json()["last_contact"].as_str().unwrap().to_owned())
    };
    let first = eventually("contact", contact);
    eventually("more contact", || contact().filter(|later| *later > first));
    assert_eq!((agent.ledger("hub"), hub.history("")), ([0; 4], vec![]));
}

#[test]
fn doctor_tries_the_token_and_stores_nothing() {
    let hub = Hub::start();
    let agent = agent(&hub, "");
    agent.feed("put", numbered("a", 0..3)).ok();
    let says = |words: &str| {
        let report = Vec::from_iter(agent.run("doctor").ok().stdout.split_whitespace()).join(" ");
        assert!(report.contains(words), "no {words:?} in {report}");
    };
    says("can be reached");
    agent.configure(&config(&hub, "desk", ""));
    says(r#"the token is for the device "laptop", not "desk""#);
    agent.write("token", "wrong");
    says("the token is unknown");
    assert!(hub.history("").is_empty());
}
