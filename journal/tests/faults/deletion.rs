//! Files that are deleted under a running journal.

use umfeld_journal::{Disk, Folder, Journal};

use crate::{
    audit,
    bench::Bench,
    disk::{Failure, SimDisk},
    entries,
};

#[test]
fn a_sync_keeps_new_entries_whatever_was_deleted() {
    for (deleted, at) in [".log", ".v1"].into_iter().flat_map(|deleted| (0..40).map(move |at| (deleted, at))) {
        let disk = SimDisk::new(at);
        let mut bench = Bench::open(disk.clone(), 1 << 20);
        bench.append_each(0..2);
        bench.journal.checkpoint().unwrap();
        bench.append_each(2..3);
        bench.files(deleted).iter().for_each(|(name, _)| disk.remove(name).unwrap());
        bench.append_each(3..4);
        _ = disk.failing(Failure::Broken, at, || bench.journal.sync());
        bench.append_each(4..5);
        bench.journal.sync_job().unwrap().unwrap().run().unwrap();

        disk.machine().cut_power();
        let mut bench = Bench::open(disk, 1 << 20);
        assert_eq!(bench.journal.take_losses(), []);
        assert_eq!(bench.drain(bench.all).own, [None, None, Some(2), Some(3), Some(4)], "{deleted} at {at}");
    }
}

#[test]
fn a_real_folder_comes_back() {
    let parent = tempfile::tempdir().unwrap();
    let path = parent.path().join("outbox");
    let open = || Journal::open(Folder::create(&path).unwrap(), 64 << 10).unwrap();
    let mut journal = open();
    let lanes = journal.assign(&[("hub", "")]).unwrap();
    // These fill several segments.
    for id in 0..60 {
        if id == 3 {
            journal.sync().unwrap();
            std::fs::remove_dir_all(&path).unwrap();
        }
        let mut batch = entries::batch();
        entries::push(&mut batch, id, &lanes);
        journal.append(&batch).unwrap();
    }
    journal.sync().unwrap();

    let mut journal = open();
    assert_eq!(journal.take_losses(), []);
    let held = audit::drain(&mut journal, lanes[0]);
    assert_eq!((held.gaps(), Vec::from_iter(held.ids())), (3, Vec::from_iter(3..60)));
}
