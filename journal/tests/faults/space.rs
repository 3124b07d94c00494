//! The quota, a full disk, and what opening costs.

use std::io::ErrorKind;

use umfeld_journal::{Batch, Bookmark, Folder, Journal, LaneId, Loss};

use crate::{
    audit,
    bench::Bench,
    disk::{Failure, Fault, SimDisk},
    entries,
};

#[test]
fn a_full_disk_flows_while_its_readers_do() {
    let mut bench = Bench::open(SimDisk::new(0), 1 << 30);
    bench.disk.machine().capacity = Some(5000);
    for id in (0..600).step_by(4) {
        bench.append(id..id + 4).unwrap();
        assert_eq!(bench.deliver(bench.all), Vec::from_iter(id..id + 4));
        assert_eq!(bench.deliver(bench.even), [id, id + 2]);
    }
}

#[test]
fn a_full_disk_refuses_new_entries_and_keeps_the_old() {
    let mut bench = Bench::open(SimDisk::new(0), 64 << 10);
    bench.disk.machine().capacity = Some(9000);
    let full = (0..).find(|&id| bench.append(id..id + 1).is_err()).unwrap();
    assert_eq!(bench.append(full..full + 7).unwrap_err().kind(), ErrorKind::StorageFull);
    bench.journal.checkpoint().unwrap();

    // Now not even the cursors can be written.
    bench.disk.machine().faults = vec![Fault { operations: 0..u64::MAX, failure: Failure::Full }];
    let mut bench = Bench::open(bench.disk, 64 << 10);
    assert_eq!(bench.deliver(bench.all), Vec::from_iter(0..full));
    bench.deliver(bench.even);
    assert_eq!(bench.append(full..full + 1).unwrap_err().kind(), ErrorKind::StorageFull);
    assert_eq!(bench.disk.machine().used(), 0, "delivered segments make room");
    bench.disk.machine().faults.clear();
    bench.append(full..full + 1).unwrap();
    assert_eq!(bench.deliver(bench.all), [full]);
}

#[test]
fn a_full_disk_makes_room_for_the_quarantine() {
    let mut bench = Bench::open(SimDisk::new(0), 64 << 10);
    bench.append_each(0..40);
    bench.deliver(bench.all);
    bench.append_each(41..42);
    bench.deliver(bench.even);
    let used = bench.disk.machine().used();
    bench.disk.machine().capacity = Some(used);
    bench.quarantine_head(bench.all).unwrap();
    assert_eq!(audit::quarantined(&bench.journal, bench.all), [41]);
}

#[test]
fn delivered_segments_go_before_older_undelivered_ones() {
    let mut bench = Bench::open(SimDisk::new(0), 16 << 10);
    bench.append_each(0..20);
    // The lane `even` is stuck, and gets no more.
    for id in (21..1000).step_by(2) {
        bench.append_each(id..id + 1);
        bench.deliver(bench.all);
    }
    assert_eq!(bench.journal.take_losses(), []);
    assert!(audit::stored(&bench.journal).len() < 150);

    let next = (1001..).step_by(2).find(|&id| {
        bench.append_each(id..id + 1);
        bench.journal.has_losses()
    });
    let [Loss::Quota { lane, entries, from: 0, until }] = bench.journal.take_losses()[..] else {
        panic!("the oldest segment goes");
    };
    assert_eq!((lane, entries), (bench.even, until as u64 / 2 + 1));
    assert!(bench.journal.backlog_bytes() > 14 << 10, "nothing delivered was left");
    assert_eq!(bench.deliver(bench.even), Vec::from_iter((entries as i64 * 2..20).step_by(2)));
    assert_eq!(bench.deliver(bench.all), Vec::from_iter((1001..=next.unwrap()).step_by(2)));
}

#[test]
fn what_cannot_fit_is_refused_at_no_cost() {
    for (max_size, len) in [(8 << 10, 8 << 10), (1 << 30, 5 << 20)] {
        let mut bench = Bench::open(SimDisk::new(0), max_size);
        bench.append_each(0..10);
        let mut batch = entries::batch();
        batch.push([LaneId::ALL], 0, "big", &vec![0; len]);
        assert_eq!(bench.journal.append(&batch).unwrap_err().kind(), ErrorKind::FileTooLarge);
        assert_eq!(bench.deliver(bench.all), Vec::from_iter(0..10));
    }
}

#[test]
fn a_requeue_that_does_not_fit_changes_nothing() {
    let mut refusals = 0;
    for end in 20..70 {
        let mut bench = Bench::open(SimDisk::new(0), 16 << 10);
        bench.append_each(0..15);
        (0..15).for_each(|_| bench.quarantine_head(bench.all).unwrap());
        bench.append_each(15..end);
        bench.journal.take_losses();
        let before = (bench.files(""), bench.journal.lane(bench.all).ledger());
        if let Err(error) = bench.journal.requeue(bench.all) {
            refusals += 1;
            assert_eq!(error.kind(), ErrorKind::FileTooLarge);
            assert_eq!((bench.files(""), bench.journal.lane(bench.all).ledger()), before);
            bench.deliver(bench.all);
            bench.deliver(bench.even);
            assert_eq!(bench.journal.requeue(bench.all).unwrap(), 15);
        }
        assert_eq!(bench.journal.take_losses(), []);
    }
    assert!((1..50).contains(&refusals), "{refusals}");
}

#[test]
fn a_replay_is_no_backlog() {
    let mut bench = Bench::open(SimDisk::new(0), 64 << 10);
    bench.append_each(0..100);
    assert!(bench.journal.backlog_over(bench.all, 8 << 10).is_some());
    bench.deliver(bench.all);
    let mut plan = bench.journal.plan_replay(bench.all, 0, None);
    assert!(bench.journal.count_replay(bench.all, &mut plan, &mut Bookmark::default()).unwrap());
    assert_eq!(bench.journal.start_replay(bench.all, plan).unwrap(), 100);
    assert!(bench.journal.backlog_over(bench.all, 0).is_none());
}

#[test]
fn a_quota_below_the_quarantine_still_takes_entries() {
    let mut bench = Bench::open(SimDisk::new(0), 1 << 20);
    bench.append_each(0..60);
    (0..60).for_each(|_| bench.quarantine_head(bench.all).unwrap());
    bench.deliver(bench.even);
    bench.journal.set_max_size(8 << 10);
    assert!(bench.files("quarantine")[0].1 > 8 << 10);
    bench.append_each(60..80);
    assert_eq!(bench.deliver(bench.all), Vec::from_iter(60..80));
    assert_eq!(audit::quarantined(&bench.journal, bench.all), Vec::from_iter(0..60));
}

#[test]
fn a_backdated_entry_leaves_the_rate_of_growth() {
    let mut bench = Bench::open(SimDisk::new(0), 1 << 20);
    for second in 0..100 {
        let time = if second == 90 { 1_600_000_000 } else { 1_800_000_000 + second };
        let mut batch = Batch::new(b"");
        batch.push([LaneId::ALL], time * 1000, "gps", &[0; 1000]);
        bench.journal.append(&batch).unwrap();
    }
    let (bytes, times) = bench.journal.recent_growth().unwrap();
    let each_second = bytes as i64 * 1000 / (times.end - times.start);
    assert!((1000..1500).contains(&each_second), "{each_second}");
}

/// Fills a journal past its quota, and gives the bytes that opening reads for each sealed segment.
fn cost_of_opening(source: impl Fn(i64) -> String) -> usize {
    const MAX_SIZE: u64 = 2 << 20;
    let mut bench = Bench::open(SimDisk::new(0), MAX_SIZE);
    for time in 0..3000 {
        let mut batch = Batch::new(b"");
        batch.push([LaneId::ALL, bench.all], time, &source(time), &[0; 800]);
        bench.journal.append(&batch).unwrap();
        assert!(bench.disk.machine().used() as u64 <= MAX_SIZE);
    }
    bench.journal.checkpoint().unwrap();
    let mut segments = bench.files(".log");
    let (_, tail) = segments.pop().unwrap();
    assert!(segments.len() > 20 && segments.iter().all(|(_, len)| *len > 64 << 10));

    bench.disk.machine().bytes_read = 0;
    let reopened = Bench::open(bench.disk.clone(), MAX_SIZE);
    assert_eq!(reopened.journal.lane(bench.all).ledger(), bench.journal.lane(bench.all).ledger());
    let fixed = (56 << 10) + tail + tail.min(16 << 10) + (1 << 10);
    bench.disk.machine().bytes_read.saturating_sub(fixed) / segments.len()
}

#[test]
fn opening_reads_only_the_summary_of_a_sealed_segment() {
    assert!((1..=1 << 10).contains(&cost_of_opening(|time| entries::source(time).into())));
    assert!(cost_of_opening(|time| format!("{time:0400}")) <= 17 << 10);
}

#[test]
fn a_writer_that_never_syncs_has_about_a_mebibyte_at_stake() {
    for luck in 0..5 {
        let mut bench = Bench::open(SimDisk::new(luck), 1 << 30);
        (0..120).for_each(|frame| bench.append(frame * 100..(frame + 1) * 100).unwrap());
        bench.disk.machine().cut_power();
        let stored = audit::stored(&Bench::open(bench.disk, 1 << 30).journal);
        assert!(stored.starts_with(&Vec::from_iter(0..7000)));
    }
}

#[test]
fn a_real_folder_keeps_entries_and_cursors() {
    let parent = tempfile::tempdir().unwrap();
    let open = || Journal::open(Folder::create(parent.path().join("a/b")).unwrap(), 8 << 10).unwrap();
    for id in 0..100 {
        let mut journal = open();
        let lanes = journal.assign(&[("hub", "")]).unwrap();
        assert!(audit::drain(&mut journal, lanes[0]).ids().eq((id > 0).then_some(id - 1)));
        let mut batch = entries::batch();
        entries::push(&mut batch, id, &lanes);
        journal.append(&batch).unwrap();
    }
    assert!(open().size() <= 8 << 10);
}
