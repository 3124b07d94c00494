use umfeld_tests::{Events, Hub, Json, eventually, json};

use crate::{next_numbers, record};

#[test]
fn a_device_is_a_topic_whose_properties_are_its_context() {
    let hub = Hub::start();
    let filter = "battery.level_pct < 65 or memory.available_bytes < 18000000";
    let id = hub.subscribe(&hub.admin, json!({"topic": "device/*", "where": filter}));
    let low = record("a", 2, 0, "memory", json!({"available_bytes": 5}));
    hub.upload(&[record("a", 1, -1, "battery", json!({"level_pct": 80})), low.clone()]);
    let (_, notification) = hub.listen(&hub.admin, &id, None).next().unwrap();
    let properties = json!({"battery.level_pct": 80, "memory.available_bytes": 5});
    assert_eq!(
        notification,
        json!({"topic": "device/a", "matched": true, "time": low["time"], "from": "a", "properties": properties, "data": low})
    );
}

#[test]
fn an_event_keeps_its_types_and_its_payload() {
    let hub = Hub::start();
    let id = hub.subscribe(&hub.admin, json!({"topic": "shop/#", "where": "till.open and device = 'x' and sum > 1.5"}));
    let event = r#"{"topic":"shop/a/b","properties":{"till.open":true,"device":"x","sum":2},"data":{"any":
        [1.0, "a\nb"]}}"#;
    hub.ask("POST /v1/events", event).ok();
    let (_, notification) = hub.listen(&hub.admin, &id, None).next().unwrap();
    assert_eq!(notification["properties"], json!({"till.open": true, "device": "x", "sum": 2}));
    assert_eq!((&notification["data"], &notification["from"]), (&json!({"any": [1.0, "a\nb"]}), &json!("admin")));
    for (topic, status, cause) in [("a/*", 400, "wildcard"), ("device/a", 403, "only the hub"), ("", 400, "empty")] {
        hub.ask("POST /v1/events", json!({"topic": topic})).is_refusal(status, cause);
    }
}

#[test]
fn repeats_and_the_end_of_truth_count_for_each_topic_and_outlast_restarts() {
    let mut hub = Hub::start();
    let id =
        hub.subscribe(&hub.admin, json!({"topic": "room/+", "where": "hot", "max_repeats": 2, "notify_false": true}));
    let steps = [
        ("a", false),
        ("a", true),
        ("b", true),
        ("a", true),
        ("a", true),
        ("b", true),
        ("a", false),
        ("a", false),
        ("b", true),
        ("a", true),
    ];
    for (n, (room, hot)) in (1..).zip(steps) {
        hub.publish(&format!("room/{room}"), json!({"hot": hot, "n": n}));
        if n == 4 {
            hub.restart_both_ways();
        }
    }
    assert_eq!(next_numbers(&mut hub.listen(&hub.admin, &id, None), 6), [2, 3, 4, 6, -7, 10]);
}

#[test]
fn another_sensors_record_does_not_end_a_filter_on_bare_names() {
    let hub = Hub::start();
    let id = hub.subscribe(
        &hub.admin,
        json!({"topic": "device/a", "where": "level_pct < 20", "max_repeats": 1, "notify_false": true}),
    );
    let values = [
        ("battery", json!({"level_pct": 10})),
        ("cpu", json!({})),
        ("battery", json!({"level_pct": 9})),
        ("battery", json!({"level_pct": 50})),
    ];
    hub.upload(&Vec::from_iter((0..).zip(values).map(|(seq, (sensor, values))| record("a", seq, 0, sensor, values))));
    let told = hub.listen(&hub.admin, &id, None).take(2).map(|(_, told)| json!([told["data"]["seq"], told["matched"]]));
    assert_eq!(Json::from_iter(told), json!([[0, true], [3, false]]));
}

#[test]
fn a_replayed_backlog_fires_nothing_past_max_age() {
    let hub = Hub::start();
    let ids =
        [json!("5m"), Json::Null].map(|age| hub.subscribe(&hub.admin, json!({"topic": "device/a", "max_age": age})));
    hub.upload(&[record("a", 1, -3600, "door", json!({})), record("a", 2, -5, "door", json!({}))]);
    let first = ids.map(|id| hub.listen(&hub.admin, &id, None).next().unwrap().1["data"]["seq"].take());
    assert_eq!(first, [2, 1]);
}

#[test]
fn a_client_resumes_where_it_left_off_with_the_same_ids_after_a_crash() {
    let mut hub = Hub::start();
    let [keep, discard] =
        ["keep", "discard"].map(|offline| hub.subscribe(&hub.admin, json!({"topic": "t", "offline": offline})));
    (1..=3).for_each(|n| hub.publish("t", json!({"n": n})));
    let ids = Vec::from_iter(hub.listen(&hub.admin, &keep, None).take(3).map(|(id, _)| id));
    hub.restart_both_ways();
    hub.publish("t", json!({"n": 4}));
    let mut streams = [hub.listen(&hub.admin, &keep, Some(ids[0])), hub.listen(&hub.admin, &discard, None)];
    hub.publish("t", json!({"n": 5}));
    assert_eq!(streams[0].next().unwrap().0, ids[1]);
    assert_eq!([next_numbers(&mut streams[0], 3), next_numbers(&mut streams[1], 1)], [vec![3, 4, 5], vec![5]]);
    hub.restart_both_ways();
    hub.ask(&format!("POST /v1/subscriptions/{keep}/heartbeat"), json!({"seen": ids[2]})).ok();
    assert_eq!(next_numbers(&mut hub.listen(&hub.admin, &keep, None), 2), [4, 5]);
}

#[test]
fn missed_heartbeats_mean_away_and_only_the_lease_removes() {
    let hub = Hub::with("--lease 3s --checkpoint-every 100ms");
    let path = format!("/v1/subscriptions/{}", hub.subscribe(&hub.admin, json!({"topic": "t"})));
    let mut stream = Events::open(hub.request(&hub.admin, &format!("GET {path}/events?heartbeat=100ms")));
    assert_eq!(stream.next(), None, "the hub ends the stream");
    assert_eq!(hub.get(&path)["away"], true);
    eventually("the lease to end", || (hub.ask(&format!("GET {path}"), "").status == 404).then_some(()));
}

#[test]
fn what_has_expired_is_announced() {
    let hub = Hub::start();
    let id = hub.subscribe(&hub.admin, json!({"topic": "t", "keep_for": "1ms"}));
    (1..=2).for_each(|n| hub.publish("t", json!({"n": n})));
    eventually("expiry", || (hub.get(&format!("/v1/subscriptions/{id}"))["missed"] == 2).then_some(()));
    assert_eq!(hub.listen(&hub.admin, &id, None).next().unwrap().1, json!({"at_least": 2}));
}

#[test]
fn a_subscriber_that_never_reads_delays_no_other_and_loses_only_its_oldest() {
    let hub = Hub::start();
    let [stuck, quick] = [(); 2].map(|()| hub.subscribe(&hub.admin, json!({"topic": "t"})));
    let (_unread, mut stream) = (hub.listen(&hub.admin, &stuck, None), hub.listen(&hub.admin, &quick, None));
    let padding = "x".repeat(1_000_000);
    for n in 0..60 {
        hub.ask("POST /v1/events", format!(r#"{{"topic":"t","properties":{{"n":{n}}},"data":"{padding}"}}"#)).ok();
        assert_eq!(next_numbers(&mut stream, 1), [n]);
    }
    let [stuck, quick] = [stuck, quick].map(|id| hub.get(&format!("/v1/subscriptions/{id}")));
    assert!(stuck["stored"] == 33 && stuck["missed"].as_u64() > Some(0) && quick["missed"] == 0, "{stuck} {quick}");
}

#[test]
fn an_event_for_named_clients_reaches_only_them_and_each_manages_its_own() {
    let hub = Hub::start();
    let tokens = ["ann", "bob"].map(|name| hub.token(json!({"name": name})));
    let ids = tokens.each_ref().map(|token| hub.subscribe(token, json!({"topic": "t"})));
    hub.ask("POST /v1/events", r#"{"topic":"t","properties":{"n":1},"to":["bob"]} {"topic":"t","properties":{"n":2}}"#)
        .ok();
    let mut streams = [0, 1].map(|at| hub.listen(&tokens[at], &ids[at], None));
    assert_eq!([next_numbers(&mut streams[0], 1), next_numbers(&mut streams[1], 2)], [vec![2], vec![1, 2]]);

    assert_eq!(hub.ask_as(&tokens[0], "GET /v1/subscriptions", "").json().as_array().unwrap().len(), 1);
    hub.ask_as(&tokens[0], &format!("DELETE /v1/subscriptions/{}", ids[1]), "").is_refusal(404, "no such subscription");
    hub.ask_as(&tokens[0], &format!("DELETE /v1/subscriptions/{}", ids[0]), "").ok();
    hub.run("token revoke bob").ok();
    assert_eq!((streams.map(|mut stream| stream.next()), hub.get("/v1/subscriptions")), ([None, None], json!([])));
}
