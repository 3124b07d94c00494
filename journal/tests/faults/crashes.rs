//! Faults and crashes at every step, checked against the model.

use std::panic::catch_unwind;

use fastrand::Rng;

use crate::{
    disk::{Failure, Fault, Part},
    schedule::Schedule,
};

/// Each with the number of operations that it lasts.
const FAULTS: [(Failure, u64); 6] = [
    (Failure::Broken, 1),
    (Failure::Broken, 25),
    (Failure::Away, 25),
    (Failure::Full, 1),
    (Failure::Full, 40),
    (Failure::Death, 1),
];

/// Set `UMFELD_SOAK=100` for a hundred times the schedules.
fn scaled(schedules: u64) -> u64 {
    schedules * std::env::var("UMFELD_SOAK").map_or(1, |times| times.parse().expect("a number"))
}

fn schedule(seed: u64, luck: u64, faults: Vec<Fault>) -> Schedule {
    Schedule { seed, luck, faults, ignored: None }
}

#[test]
fn each_operation_fails_in_turn() {
    let mut schedules = 0;
    for seed in 0.. {
        let (failure, lasts) = FAULTS[seed as usize % FAULTS.len()];
        for at in 0..schedule(seed, 0, Vec::new()).run() {
            schedule(seed, at, vec![Fault { operations: at..at + lasts, failure }]).run();
            schedules += 1;
        }
        if schedules >= scaled(4000) && (seed as usize + 1).is_multiple_of(FAULTS.len()) {
            break;
        }
    }
    println!("{schedules} schedules");
}

#[test]
fn faults_come_in_bursts() {
    for seed in 0..scaled(6000) {
        let (mut rng, mut at) = (Rng::with_seed(!seed), 0);
        let faults = (0..rng.u8(..10)).map(|_| {
            let (failure, lasts) = FAULTS[rng.usize(..FAULTS.len())];
            // A fault close behind another hits the recovery from it.
            at += if rng.bool() { rng.u64(1..8) } else { rng.u64(..120) };
            Fault { operations: at..at + rng.u64(1..=lasts), failure }
        });
        schedule(seed, seed, faults.collect()).run();
    }
}

#[test]
fn a_sync_that_does_nothing_is_caught() {
    for part in [Part::Segment, Part::Cursors, Part::Quarantine, Part::Folder] {
        let fails =
            |seed, ignored| catch_unwind(|| Schedule { seed, luck: seed, faults: Vec::new(), ignored }.run()).is_err();
        let seed = (0..100).find(|&seed| fails(seed, Some(part)));
        let seed = seed.unwrap_or_else(|| panic!("no schedule needs the syncs of {part:?}"));
        assert!(!fails(seed, None), "the schedule fails anyway");
    }
}
