//! What the black-box tests share.

pub mod lab;
mod receiver;
mod sandbox;

use std::{
    env,
    path::PathBuf,
    thread::sleep,
    time::{Duration, Instant},
};

pub use receiver::{Receiver, Reply, Request};
pub use sandbox::{Ran, Running, Sandbox};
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
    text.lines()
        .map(|line| line.parse().unwrap_or_else(|error| panic!("{error}: {line}")))
        .collect()
}

/// A file or folder of the public test data.
pub fn public_data(name: &str) -> PathBuf {
    PathBuf::from(
        env::var_os("UMFELD_DATA").expect("UMFELD_DATA names the folder of public test data"),
    )
    .join(name)
}
