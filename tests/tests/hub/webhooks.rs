use std::{net::TcpListener, thread::sleep, time::Duration};

use umfeld_tests::{Hub, Json, Receiver, Reply, eventually, json};

fn takes() -> Reply {
    Reply::status(204).without_storing()
}

fn receiver(reply: Reply) -> Receiver {
    let receiver = Receiver::start();
    receiver.answer_always(reply);
    receiver
}

fn bodies(receiver: &Receiver) -> Vec<Json> {
    receiver.requests().iter().map(|request| serde_json::from_slice(&request.body).unwrap()).collect()
}

/// Of every call up to the one with `last`, the property `n`, without the repeats of a failing one.
fn numbers_up_to(receiver: &Receiver, last: i64) -> Vec<i64> {
    eventually("the last call", || {
        let mut numbers = Vec::from_iter(bodies(receiver).iter().filter_map(|body| body["properties"]["n"].as_i64()));
        numbers.dedup();
        numbers.contains(&last).then_some(numbers)
    })
}

fn once(hub: &Hub, id: &str, holds: impl Fn(&Json) -> bool) -> Json {
    eventually("the subscription to change", || Some(hub.get(&format!("/v1/subscriptions/{id}"))).filter(&holds))
}

#[test]
fn each_notification_is_posted_in_order_until_it_is_taken_also_after_restarts() {
    let (mut hub, receiver) = (Hub::start(), receiver(Reply::status(503)));
    let id = hub.subscribe(&hub.admin, json!({"topic": "t", "webhook": receiver.url}));
    (1..=3).for_each(|n| hub.publish("t", json!({"n": n})));
    let failing = once(&hub, &id, |it| it["failure"] == "it answered 503");
    assert_eq!((&failing["away"], &failing["stored"]), (&json!(true), &json!(3)));
    hub.restart_both_ways();
    receiver.answer_always(takes());
    assert_eq!(numbers_up_to(&receiver, 3), [1, 2, 3]);
    let working = once(&hub, &id, |it| it["stored"] == 0 && it["failure"].is_null());
    assert_eq!(working["away"], false);

    let headers = Vec::from_iter(receiver.requests().into_iter().map(|request| request.headers));
    assert!(headers.iter().all(|it| it["umfeld-subscription"] == id && it["umfeld-event"] == "notification"));
    let mut ids = Vec::from_iter(headers.iter().map(|it| it["umfeld-id"].parse::<u64>().unwrap()));
    ids.dedup();
    assert!(ids.len() == 3 && ids.is_sorted(), "{ids:?}");
    hub.stop();
    hub.resume();
    hub.publish("t", json!({"n": 4}));
    assert_eq!(numbers_up_to(&receiver, 4), [1, 2, 3, 4]);
}

#[test]
fn a_failing_webhook_is_away_and_only_it_loses_its_lease() {
    let hub = Hub::with("--lease 2s --checkpoint-every 100ms");
    let (working, elsewhere) = (receiver(takes()), receiver(takes()));
    let moved = receiver(Reply::status(307).header("Location", &elsewhere.url));
    let [working_id, moved_id] =
        [&working, &moved].map(|it| hub.subscribe(&hub.admin, json!({"topic": "t", "webhook": it.url})));
    hub.publish("t", json!({"n": 1}));
    once(&hub, &moved_id, |it| it["failure"] == "it answered 307, and redirects are not followed");
    eventually("the lease to end", || (hub.get("/v1/subscriptions").as_array()?.len() == 1).then_some(()));
    assert_eq!(hub.get("/v1/subscriptions")[0]["id"], working_id);
    assert!(elsewhere.requests().is_empty());
}

#[test]
fn what_a_failure_costs_is_discarded_or_announced() {
    let hub = Hub::start();
    let [discarding, expiring] = [(); 2].map(|()| receiver(Reply::status(500)));
    let ids = [
        json!({"topic": "t", "webhook": discarding.url, "offline": "discard"}),
        json!({"topic": "t", "webhook": expiring.url, "keep_for": "2s"}),
    ]
    .map(|terms| hub.subscribe(&hub.admin, terms));
    hub.publish("t", json!({"n": 1}));
    once(&hub, &ids[0], |it| it["away"] == true && it["stored"] == 0);
    once(&hub, &ids[1], |it| it["missed"] == 1);
    discarding.answer_always(takes());
    expiring.answer(|request| if request.headers["umfeld-event"] == "missed" { Reply::status(400) } else { takes() });
    once(&hub, &ids[1], |it| it["away"] == false);
    hub.publish("t", json!({"n": 2}));
    assert_eq!([numbers_up_to(&discarding, 2), numbers_up_to(&expiring, 2)], [[1, 2], [1, 2]]);
    assert_eq!(discarding.requests().len(), 2);
    assert!(bodies(&expiring).contains(&json!({"at_least": 1})));
}

#[test]
fn one_that_hangs_delays_no_other_and_one_that_is_removed_ends() {
    let (mut hub, mute) = (Hub::start(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (working, failing) = (receiver(takes()), receiver(Reply::status(500)));
    let [hanging, _, removed] = [&format!("http://{}", mute.local_addr().unwrap()), &working.url, &failing.url]
        .map(|url| hub.subscribe(&hub.admin, json!({"topic": "t", "webhook": url})));
    (1..=3).for_each(|n| hub.publish("t", json!({"n": n})));
    assert_eq!(numbers_up_to(&working, 3), [1, 2, 3]);
    assert_eq!(hub.get(&format!("/v1/subscriptions/{hanging}"))["stored"], 3);
    once(&hub, &removed, |it| it["away"] == true);
    hub.ask(&format!("DELETE /v1/subscriptions/{removed}"), "").ok();
    sleep(Duration::from_millis(300));
    let calls = failing.requests().len();
    sleep(Duration::from_secs(2));
    assert_eq!(failing.requests().len(), calls);
    hub.stop();
}

#[test]
fn only_the_admin_sets_a_webhook_or_sees_its_secrets() {
    let (hub, receiver) = (Hub::start(), receiver(Reply::status(404).body("no /ingest/s3cret")));
    let (ann, origin) = (hub.token(json!({"name": "ann"})), receiver.url.strip_suffix("/ingest").unwrap());
    let url = format!("{}/s3cret?key=s3cret", receiver.url.replace("://", "://user:s3cret@"));
    hub.ask_as(&ann, "POST /v1/subscriptions", json!({"topic": "t", "webhook": url})).is_refusal(403, "admin");
    for (url, cause) in [("file:///x", "must start with"), ("/x", "not a URL"), (&"x".repeat(5000), "4096 bytes")] {
        hub.ask("POST /v1/subscriptions", json!({"topic": "t", "webhook": url})).is_refusal(400, cause);
    }
    let id = hub.subscribe(&hub.admin, json!({"topic": "t", "webhook": url, "client": "ann"}));
    hub.publish("t", json!({}));
    assert_eq!(once(&hub, &id, |it| it["failure"] == "it answered 404")["webhook"], url);
    assert_eq!(receiver.requests()[0].headers["authorization"], "Basic dXNlcjpzM2NyZXQ=");
    for path in [String::new(), format!("/{id}")] {
        let shown = hub.ask_as(&ann, &format!("GET /v1/subscriptions{path}"), "").ok().text;
        assert!(shown.contains(origin) && !shown.contains("s3cret"), "{shown}");
    }
    hub.ask_as(&ann, &format!("GET /v1/subscriptions/{id}/events"), "").is_refusal(409, "its webhook");
    hub.ask_as(&ann, &format!("POST /v1/subscriptions/{id}/heartbeat"), "").is_refusal(409, "its webhook");
}
