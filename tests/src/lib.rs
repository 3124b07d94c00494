//! What the black-box tests share.

mod hub;
pub mod lab;
pub mod package;
mod phone;
mod receiver;
mod sandbox;

use std::{
    env,
    ops::Range,
    path::PathBuf,
    thread::sleep,
    time::{Duration, Instant},
};

pub use hub::{Answer, Events, Hub, hub_program};
pub use phone::Phone;
pub use receiver::{Receiver, Reply, Request};
pub use sandbox::{Ran, Running, Sandbox, program};
pub use serde_json::{Value as Json, json};

/// Polls until `check` gives something. The limit is generous: it only ends a test that has failed.
#[track_caller]
pub fn eventually<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let (limit, pause) = if lab::is_inside() { (180, 200) } else { (60, 10) };
    let give_up = Instant::now() + Duration::from_secs(limit);
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(Instant::now() < give_up, "gave up waiting for {what}");
        sleep(Duration::from_millis(pause));
    }
}

pub fn json_lines(text: &str) -> Vec<Json> {
    text.lines().map(|line| line.parse().unwrap_or_else(|error| panic!("{error}: {line}"))).collect()
}

/// A file or folder of the public test data.
pub fn public_data(name: &str) -> PathBuf {
    PathBuf::from(env::var_os("UMFELD_DATA").expect("UMFELD_DATA names the folder of public test data")).join(name)
}

/// Lines for `umfeld put`, each with its number as the value `n`.
pub fn numbered(sensor: &str, numbers: Range<u64>) -> String {
    numbers.map(|n| format!("{}\n", json!({"sensor": sensor, "values": {"n": n}}))).collect()
}

/// The numbers of such records, in their order.
pub fn numbers(records: &[Json]) -> Vec<u64> {
    records.iter().filter_map(|record| record["values"]["n"].as_u64()).collect()
}

pub fn of_sensor<'a>(records: &'a [Json], sensor: &str) -> Vec<&'a Json> {
    records.iter().filter(|record| record["sensor"] == sensor).collect()
}

/// The states that `status` records give for a subject, in their order.
pub fn states<'a>(records: &'a [Json], subject: &str) -> Vec<&'a str> {
    let about = of_sensor(records, "status").into_iter().filter(|record| record["values"]["subject"] == subject);
    about.map(|record| record["values"]["state"].as_str().unwrap()).collect()
}

pub fn millis(record: &Json) -> i64 {
    record["time"].as_str().unwrap().parse::<jiff::Timestamp>().unwrap().as_millisecond()
}
