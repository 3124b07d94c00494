//! Files that this version did not write.

use std::{
    io,
    time::{Duration, Instant},
};

use fastrand::Rng;
use umfeld_journal::{Disk, Journal};

use crate::{bench::Bench, disk::SimDisk};

const MAX_SIZE: u64 = 64 << 10;

fn sample() -> SimDisk {
    let mut bench = Bench::open(SimDisk::new(0), MAX_SIZE);
    bench.append_each(0..40);
    bench.quarantine_head(bench.all).unwrap();
    bench.journal.checkpoint().unwrap();
    bench.disk
}

fn replace(disk: &SimDisk, name: &str, bytes: &[u8]) {
    let file = disk.create(name).unwrap();
    file.set_len(0).and_then(|()| file.write_at(bytes, 0)).unwrap();
}

fn head(kind: u8, len: u32) -> Vec<u8> {
    [[0xff, 0xfe, 0xf5, kind], len.to_le_bytes(), [7; 4]].concat()
}

/// No entry is invented, and new ones get through.
fn assert_works(disk: SimDisk, max_size: u64) {
    let mut bench = Bench::open(disk, max_size);
    bench.journal.requeue(bench.all).unwrap();
    bench.journal.take_losses();
    assert!(bench.drain(bench.all).ids().all(|id| id < 40));
    bench.append_each(100..110);
    bench.journal.take_losses();
    assert_eq!(bench.deliver(bench.all), Vec::from_iter(100..110));
    assert!(bench.journal.size() <= max_size);
}

#[test]
fn a_newer_version_is_refused_untouched() {
    for name in ["0000000009.log.v2", "cursors.v2", "index.v10"] {
        for disk in [sample(), SimDisk::new(0)] {
            replace(&disk, name, b"from the future");
            let before = disk.machine().operations;
            let error = Journal::open(disk.clone(), MAX_SIZE).err().expect("it is refused");
            assert_eq!(error.kind(), io::ErrorKind::Unsupported);
            assert!(error.to_string().contains(name));
            assert_eq!(disk.machine().operations - before, 1, "it only lists the folder");
        }
    }
}

#[test]
fn seeded_garbage_does_no_harm() {
    let sample = sample();
    let real: Vec<_> = sample.machine().files().flat_map(|(_, bytes)| bytes.clone()).collect();
    let mut names = sample.list().unwrap();
    let strangers = ["0000000000.log.v1", "0000000077.log.v1", "quarantine-00000000.v1", "x.v1"];
    names.extend(strangers.map(String::from));
    for seed in 0..400 {
        let (mut rng, disk) = (Rng::with_seed(seed), sample.fork());
        for _ in 0..rng.u8(1..4) {
            let mut bytes = Vec::new();
            for _ in 0..rng.u8(..30) {
                let len = rng.usize(..500);
                match rng.u8(..4) {
                    0 => bytes.extend((0..len).map(|_| rng.u8(..))),
                    1 => bytes.extend(head(rng.u8(..6), rng.u32(..) >> rng.u8(..32))),
                    2 => bytes.extend(&real[rng.usize(..6000)..][..len]),
                    _ => bytes.extend(vec![[0, 0xff][len % 2]; len]),
                }
            }
            replace(&disk, &names[rng.usize(..names.len())], &bytes);
        }
        assert_works(disk, MAX_SIZE);
    }
}

#[test]
fn a_sound_frame_with_a_number_near_the_limit_is_passed_over() {
    let entries = [&[1, 0][..], &[0xff; 9], &[1, 0]].concat();
    let summary = format!(r#"{{"lanes":[[0,{{"start":0,"end":{}}}]],"times":null,"sources":[]}}"#, u64::MAX);
    for (kind, payload) in [(1, &entries[..]), (2, summary.as_bytes())] {
        let place = [77, 0, kind.into(), payload.len() as u64].map(u64::to_le_bytes);
        let checksum = crc32fast::hash(&[place.as_flattened(), payload].concat());
        let frame = [&head(kind, payload.len() as u32)[..8], &checksum.to_le_bytes(), payload].concat();
        let disk = sample();
        replace(&disk, "0000000077.log.v1", &frame);
        assert_works(disk, MAX_SIZE);
    }
}

#[test]
fn a_file_of_frame_heads_takes_little_time_and_memory() {
    let disk = sample();
    replace(&disk, "0000000077.log.v1", &head(1, 1 << 20).repeat(1 << 18));
    replace(&disk, "0000000078.log.v1", &head(1, u32::MAX).repeat(1 << 10));
    let start = Instant::now();
    assert_works(disk.clone(), 1 << 30);
    assert!(start.elapsed() < Duration::from_secs(20));
    assert!(disk.machine().largest_read <= 12 + (1 << 20));
}
