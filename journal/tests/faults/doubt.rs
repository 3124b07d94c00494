//! A change may be on the disk though it failed, or only in the cache though it shows. Seeded
//! schedules rarely get from there to a loss, so these stories lead the way.

use umfeld_journal::Journal;

use crate::{
    audit,
    bench::Bench,
    disk::{Failure, SimDisk},
    entries,
};

const MAX_SIZE: u64 = 64 << 10;

/// Each operation to fail at, on many disks.
fn cases() -> impl Iterator<Item = (u64, SimDisk)> {
    (0..12).flat_map(|at| (0..24).map(move |luck| (at, SimDisk::new(luck))))
}

#[test]
fn a_lane_that_a_failed_assign_would_drop_keeps_later_entries() {
    for (at, disk) in cases() {
        let mut journal = Journal::open(disk.clone(), MAX_SIZE).unwrap();
        journal.assign(&[("old", "url")]).unwrap();
        let lanes = journal.assign(&[("new", "url")]).unwrap();
        if disk.failing(Failure::Broken, at, || journal.assign(&[("other", "")])).is_ok() {
            continue;
        }
        let mut batch = entries::batch();
        entries::push(&mut batch, 1, &lanes);
        journal.append(&batch).and_then(|()| journal.sync()).unwrap();

        disk.machine().cut_power();
        let mut journal = Journal::open(disk, MAX_SIZE).unwrap();
        let lanes = journal.assign(&[("new", "url")]).unwrap();
        assert_eq!(audit::drain(&mut journal, lanes[0]).own, [Some(1)]);
    }
}

#[test]
fn a_segment_from_a_writer_that_died_keeps_later_entries() {
    for (at, disk) in cases() {
        let mut bench = Bench::open(disk.clone(), MAX_SIZE);
        _ = disk.failing(Failure::Death, at, || bench.append(1..2));
        disk.machine().kill();
        let mut bench = Bench::open(disk.clone(), MAX_SIZE);
        bench.append(2..3).and_then(|()| bench.journal.sync()).unwrap();

        disk.machine().cut_power();
        assert_eq!(audit::stored(&Bench::open(disk, MAX_SIZE).journal).last(), Some(&2));
    }
}

#[test]
fn a_dropped_lane_does_not_come_back_with_a_removed_segment() {
    for (more, disk) in cases() {
        let mut bench = Bench::open(disk.clone(), 4 << 10);
        bench.append_each(0..1 + more as i64);
        for lane in [bench.all, bench.even] {
            bench.deliver(lane);
        }
        for id in 100.. {
            let mut batch = entries::batch();
            entries::push(&mut batch, id, &[]);
            bench.journal.append(&batch).unwrap();
            if audit::stored(&bench.journal)[0] >= 100 {
                break;
            }
        }
        bench.journal.assign(&[("other", "")]).unwrap();

        disk.machine().cut_power();
        assert_eq!(Journal::open(disk, 4 << 10).unwrap().lanes().count(), 1);
    }
}

#[test]
fn a_second_try_at_the_quarantine_does_not_spoil_the_first() {
    for (at, disk) in cases() {
        for second_at in 0..6 {
            let disk = disk.fork();
            let mut bench = Bench::open(disk.clone(), MAX_SIZE);
            bench.append_each(1..2);
            bench.journal.sync().unwrap();
            let taken = bench.journal.read(bench.all, |_, _| false).unwrap().unwrap();
            for (at, reason) in [(at, "short"), (second_at, "a longer reason")] {
                _ = disk.failing(Failure::Broken, at, || bench.journal.quarantine(taken, reason));
            }

            disk.machine().cut_power();
            let mut bench = Bench::open(disk, MAX_SIZE);
            bench.journal.requeue(bench.all).unwrap();
            assert_eq!(bench.deliver(bench.all), [1]);
        }
    }
}

#[test]
fn a_quarantine_that_is_discarded_only_in_the_cache_keeps_its_file() {
    for (at, disk) in cases() {
        let mut bench = Bench::open(disk.clone(), MAX_SIZE);
        bench.append_each(1..2);
        bench.quarantine_head(bench.all).and_then(|()| bench.journal.sync()).unwrap();
        _ = disk.failing(Failure::Death, at, || bench.journal.discard(bench.all));
        disk.machine().kill();
        Bench::open(disk.clone(), MAX_SIZE);

        disk.machine().cut_power();
        let mut bench = Bench::open(disk, MAX_SIZE);
        let held = bench.drain(bench.all);
        assert_eq!(held.ledger.quarantined, held.quarantine.len() as u64);
        assert_eq!(bench.files("quarantine").len(), held.quarantine.len(), "a stale file stays");
    }
}
