//! What the agent makes of an endpoint that it takes for a hub.

use umfeld_tests::{Json, Receiver, Reply, Request, Sandbox, eventually, json, numbered, numbers};

fn agent(endpoint: &Receiver, settings: &str) -> Sandbox {
    let url = endpoint.url.replace("/ingest", "/v1/records");
    Sandbox::new(&format!("device = \"Büro 1\"\n[sinks.hub]\nurl = \"{url}\"\nsensors = [\"a\"]\n{settings}"))
}

/// Rejects the records whose number is `bad`.
fn rejecting(bad: impl Fn(u64) -> bool) -> impl Fn(&Request) -> Reply {
    move |request| {
        let numbers = numbers(&request.records());
        let rejection = |(index, n)| json!({"index": index, "reason": format!("{n} is bad{}", "!".repeat(380))});
        let rejected = Vec::from_iter(numbers.iter().enumerate().filter(|(_, n)| bad(**n)).map(rejection));
        let receipt = json!({"accepted": numbers.len() - rejected.len(), "duplicates": 0, "rejected": rejected});
        Reply::status(200).body(&receipt.to_string())
    }
}

#[test]
fn only_a_receipt_for_what_was_sent_is_proof() {
    let receipt = |accepted: u64, indexes: &[u64]| {
        let rejected = Vec::from_iter(indexes.iter().map(|index| json!({"index": index, "reason": "no"})));
        json!({"accepted": accepted, "duplicates": 0, "rejected": rejected}).to_string()
    };
    let plain = ["", "ok", "{}", "[]", "<html>Log in</html>"].map(String::from);
    let receipts = [receipt(2, &[]), receipt(4, &[]), receipt(2, &[3]), receipt(1, &[1, 1])];
    std::thread::scope(|scope| {
        for answer in plain.into_iter().chain(receipts) {
            scope.spawn(move || {
                let endpoint = Receiver::start();
                endpoint.answer_always(Reply::status(200).body(&answer));
                let agent = agent(&endpoint, "");
                agent.feed("put", numbered("a", 0..3)).ok();
                let flush = agent.start("flush --timeout 50s");
                eventually("a second attempt", || (endpoint.requests().len() > 1).then_some(()));
                flush.kill();
                assert_eq!(agent.ledger("hub"), [0, 3, 0, 0], "{answer}");
                endpoint.answer(rejecting(|_| false));
                agent.run("flush").ok();
                assert_eq!(agent.ledger("hub"), [3, 0, 0, 0]);
            });
        }
    });
}

#[test]
fn a_long_receipt_sorts_a_batch_and_a_replay_into_delivered_and_quarantined() {
    let (endpoint, is_bad) = (Receiver::start(), |n| n < 50 || n % 50 == 7 || n == 149);
    endpoint.answer(rejecting(is_bad));
    let agent = agent(&endpoint, "");
    agent.feed("put", numbered("a", 0..200)).ok();
    agent.run("flush").ok();
    assert_eq!((agent.ledger("hub"), endpoint.requests().len()), ([146, 0, 54, 0], 1));
    let listed = agent.run("quarantine list").ok().stdout;
    assert!((0..200).all(|n| listed.contains(&format!(": {n} is bad")) == is_bad(n)), "{listed}");

    endpoint.answer(rejecting(|n| n == 100));
    agent.run("resend hub").ok();
    agent.run("flush").ok();
    assert_eq!((agent.ledger("hub"), endpoint.requests().len()), ([146 + 199, 0, 55, 0], 2));
}

#[test]
fn only_a_hub_gets_packed_batches_and_the_agents_headers() {
    let endpoint = Receiver::start();
    endpoint.answer(rejecting(|_| false));
    for hub in [true, false] {
        let agent =
            agent(&endpoint, &format!("max_records = 2\nevery = \"5m\"\n{}", if hub { "" } else { "hub = false" }));
        agent.feed("put", numbered("a", 0..3)).ok();
        agent.run("flush").ok();
    }
    let told = |request: &Request| {
        let names = ["content-type", "umfeld-queued", "umfeld-every", "umfeld-device"];
        Json::from_iter(names.into_iter().filter_map(|name| request.headers.get(name).cloned()))
    };
    let packed = |queued| json!(["application/vnd.umfeld.packed", queued, "300", "B%C3%BCro%201"]);
    let lines = || json!(["application/x-ndjson"]);
    assert_eq!(Vec::from_iter(endpoint.requests().iter().map(told)), [packed("1"), packed("0"), lines(), lines()]);

    agent(&endpoint, "format = \"csv\"").run("check").fails_with("a hub cannot read this format");
    agent(&endpoint, "format = \"csv\"\nhub = false").run("check").ok();
    Sandbox::new(&(endpoint.sink("1m") + "format = \"gpx\"\nhub = true")).run("check").fails_with("typed-kv");
}
