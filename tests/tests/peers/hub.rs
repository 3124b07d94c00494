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
