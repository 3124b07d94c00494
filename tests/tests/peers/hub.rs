//! What the hub says of itself, in the programs that check those formats.

use std::{fs::File, process::Command};

use umfeld_tests::{
    Hub, json,
    package::{in_repository, output_of},
};

/// From where `.ci/run` puts it, or else from the `PATH`.
fn checker(name: &str) -> Command {
    Command::new(Some(in_repository("target/lint/bin").join(name)).filter(|path| path.exists()).unwrap_or(name.into()))
}

#[test]
#[ignore = "needs promtool"]
fn promtool_finds_no_fault_in_the_metrics() {
    let hub = Hub::start();
    hub.publish("t", json!({}));
    let metrics = hub.ask("GET /metrics", "").ok().text;
    assert!(metrics.contains("\numfeld_events_total 1\n"), "{metrics}");
    let file = File::open(hub.sandbox.write("metrics", metrics)).unwrap();
    output_of(checker("promtool").args(["check", "metrics"]).stdin(file));
}

#[test]
#[ignore = "needs openapi-spec-validator"]
fn the_description_of_the_api_is_valid() {
    let hub = Hub::start();
    let file = hub.sandbox.write("openapi.json", hub.get("/openapi.json").to_string());
    let verdict = output_of(checker("openapi-spec-validator").arg(file));
    assert!(verdict.trim_end().ends_with(": OK"), "{verdict}");
}

#[test]
#[ignore = "needs python3-jsonschema"]
fn a_subscription_and_a_notification_fit_their_description() {
    const VALIDATE: &str = "
import json, sys, jsonschema
description, answers = json.load(open(sys.argv[1]))
for name, answer in answers.items():
    jsonschema.Draft202012Validator({**description, '$ref': '#/components/schemas/' + name}).validate(answer)
";
    let hub = Hub::start();
    let id = hub.subscribe(&hub.admin, json!({"topic": "t", "where": "n > 0", "max_repeats": 1, "max_age": 5}));
    hub.publish("t", json!({"n": 1}));
    let (_, notification) = hub.listen(&hub.admin, &id, None).next().unwrap();
    let answers = json!({"Subscription": hub.get("/v1/subscriptions")[0], "Notification": notification});
    let file = hub.sandbox.write("all.json", json!([hub.get("/openapi.json"), answers]).to_string());
    output_of(Command::new("/usr/bin/python3").args(["-c", VALIDATE]).arg(file));
}
