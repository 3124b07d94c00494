//! One libFuzzer program for all targets. `scripts/fuzz` builds and runs it.
//!
//! `FUZZ_TARGET` names the target; without it the program lists them. `FUZZ_SCRATCH` is a folder
//! for the targets' files. The seeds are written to `seeds` in it.
#![no_main]

mod formats;
mod journal;
mod machine;
mod private;
mod radios;

use std::{env, fs, path::PathBuf, process, sync::LazyLock};

// The modules in `private` look for it here.
use umfeld::config;
use umfeld_model::{Fields, limits};

const TARGETS: &[Target] = &[
    formats::ROW,
    formats::PUT,
    formats::ARRAY,
    formats::TRACKERS,
    formats::FILTER,
    radios::NMEA,
    radios::GPSD,
    radios::BLE,
    radios::WIFI,
    machine::EXEC,
    machine::PROC,
    machine::CONFIG,
    journal::JOURNAL,
    journal::FORGED,
    formats::PACKED,
];

struct Target {
    name: &'static str,
    seeds: fn() -> Vec<Vec<u8>>,
    /// Panics if an invariant is broken.
    check: fn(&[u8]),
}

static SCRATCH: LazyLock<PathBuf> = LazyLock::new(|| env::var_os("FUZZ_SCRATCH").expect("FUZZ_SCRATCH is set").into());

static TARGET: LazyLock<&Target> = LazyLock::new(|| {
    let Ok(name) = env::var("FUZZ_TARGET") else {
        TARGETS.iter().for_each(|target| println!("{}", target.name));
        process::exit(0);
    };
    TARGETS.iter().find(|target| target.name == name).expect("FUZZ_TARGET names a target")
});

libfuzzer_sys::fuzz_target!(init: write_seeds(), |input: &[u8]| (TARGET.check)(input));

fn write_seeds() {
    let (seeds, folder) = ((TARGET.seeds)(), SCRATCH.join("seeds"));
    fs::create_dir_all(&folder).unwrap();
    for (number, seed) in seeds.iter().enumerate() {
        fs::write(folder.join(number.to_string()), seed).unwrap();
    }
}

fn texts(seeds: &[&str]) -> Vec<Vec<u8>> {
    seeds.iter().map(|&seed| seed.into()).collect()
}

/// What holds for everything that becomes a record.
fn assert_sound(values: &Fields, nodes: &Option<Vec<Fields>>) {
    assert!(nodes.iter().flatten().count() <= limits::NODES);
    for fields in nodes.iter().flatten().chain([values]) {
        assert!(fields.len() <= limits::KEYS);
        assert_eq!(fields.repeated_key(), None);
    }
}
