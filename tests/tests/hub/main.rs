//! The hub, from outside.

mod access;
mod agent;
mod client;
mod commands;
mod context;
mod embedding;
mod enrolment;
mod events;
mod fleet;
mod formats;
mod history;
mod ingest;
mod locating;
mod nearby;
mod pages;
mod receipts;
mod trackers;
mod visiting;
mod webhooks;

use umfeld_tests::{Events, Json, json};

/// A record of the run `r`, observed so many seconds from now.
fn record(device: &str, seq: u64, seconds: i64, sensor: &str, values: Json) -> Json {
    let time = jiff::Timestamp::now().as_millisecond() + seconds * 1000;
    let time = umfeld_model::Time::saturating(time).to_string();
    json!({"device": device, "run": "r", "seq": seq, "time": time, "sensor": sensor, "values": values})
}

/// The property `n` of the next notifications, negated where the filter has stopped being true.
fn next_numbers(events: &mut Events, count: usize) -> Vec<i64> {
    let number = |(_, data): (u64, Json)| {
        data["properties"]["n"].as_i64().unwrap() * if data["matched"] == true { 1 } else { -1 }
    };
    events.take(count).map(number).collect()
}
