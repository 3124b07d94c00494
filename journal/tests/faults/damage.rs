//! Damage costs the frames that it touches, is counted exactly, and needs no person.

use std::ops::Range;

use fastrand::Rng;
use umfeld_journal::{Disk, Loss};

use crate::{audit, bench::Bench, disk::SimDisk, entries::Id};

/// Segments of 8 KiB, which is a few blocks.
const MAX_SIZE: u64 = 256 << 10;
const BLOCK: usize = 4096;
const SLOT: usize = 32 << 10;
const CURSORS: &str = "cursors.v1";
const IDS: Range<Id> = 0..200;
const QUARANTINED: Range<Id> = 0..40;

/// Where some entries lie.
struct Frame {
    file: String,
    place: Range<usize>,
    ids: Range<Id>,
}

/// A closed journal, in which the lane `all` has its first entries in quarantine.
struct Sample {
    disk: SimDisk,
    frames: Vec<Frame>,
    copies: Vec<Frame>,
}

/// Notes where the frame lies that the last file of this kind has just got.
fn note(frames: &mut Vec<Frame>, bench: &Bench, kind: &str, ids: Range<Id>) {
    let (file, end) = bench.files(kind).pop().unwrap();
    let start = frames.last().filter(|last| last.file == file).map_or(0, |last| last.place.end);
    frames.push(Frame { file, place: start..end, ids });
}

impl Sample {
    fn new() -> Self {
        let mut bench = Bench::open(SimDisk::new(0), MAX_SIZE);
        let (mut frames, mut copies) = (Vec::new(), Vec::new());
        for id in IDS.step_by(2) {
            bench.append(id..id + 2).unwrap();
            note(&mut frames, &bench, ".log", id..id + 2);
        }
        for id in QUARANTINED {
            bench.quarantine_head(bench.all).unwrap();
            note(&mut copies, &bench, "quarantine", id..id + 1);
        }
        bench.journal.checkpoint().unwrap();
        Self { disk: bench.disk, frames, copies }
    }

    /// Harms a copy, before or after it is opened, and checks what that costs. `harm` gives the
    /// file, and the bytes that no longer read as they did.
    fn check(&self, while_open: bool, harm: impl FnOnce(&SimDisk) -> (String, Vec<Range<usize>>)) {
        let disk = self.disk.fork();
        let open = while_open.then(|| Bench::open(disk.clone(), MAX_SIZE));
        let (file, harmed) = harm(&disk);
        let mut bench = open.unwrap_or_else(|| Bench::open(disk.clone(), MAX_SIZE));
        let losses = bench.journal.take_losses();
        assert!(losses.iter().all(|loss| matches!(loss, Loss::TornEnd { .. })), "{losses:?}");

        let left = |frames: &[Frame], id: Id| {
            let frame = frames.iter().find(|frame| frame.ids.contains(&id)).unwrap();
            let touches = |at: &Range<usize>| at.start < frame.place.end && frame.place.start < at.end;
            (frame.file != file || !harmed.iter().any(touches)).then_some(id)
        };
        let context = format!("{file} at {:?} to {:?}", harmed.first(), harmed.last());
        let all: Vec<_> = (QUARANTINED.end..IDS.end).map(|id| left(&self.frames, id)).collect();
        let even: Vec<_> = IDS.step_by(2).map(|id| left(&self.frames, id)).collect();
        assert_eq!(bench.drain(bench.all).own, all, "{context}");
        assert_eq!(bench.drain(bench.even).own, even, "{context}");

        let copies: Vec<_> = QUARANTINED.filter_map(|id| left(&self.copies, id)).collect();
        let entries = (QUARANTINED.count() - copies.len()) as u64;
        assert_eq!(bench.journal.requeue(bench.all).unwrap(), copies.len() as u64, "{context}");
        let loss = (entries > 0).then_some(Loss::Damage { lane: bench.all, entries });
        assert_eq!(bench.journal.take_losses(), Vec::from_iter(loss));
        let ledger = audit::balanced(&bench.journal, bench.all);
        let dropped = entries + all.iter().filter(|id| id.is_none()).count() as u64;
        assert_eq!((ledger.offered, ledger.dropped), (IDS.count() as u64, dropped));

        // New frames may go to a bad block, which writing mends.
        if while_open && file == self.frames.last().unwrap().file {
            return;
        }
        bench.append_each(1000..1040);
        bench.journal.checkpoint().unwrap();
        disk.machine().cut_power();
        let mut bench = Bench::open(disk, MAX_SIZE);
        assert_eq!(bench.deliver(bench.all), [copies, (1000..1040).collect()].concat(), "{context}");
    }

    /// A segment or the quarantine, and a range in it.
    fn pick(&self, rng: &mut Rng) -> (String, Range<usize>) {
        let machine = self.disk.machine();
        let files: Vec<_> = machine.files().filter(|(name, _)| *name != CURSORS).collect();
        let (name, bytes) = files[rng.usize(..files.len())];
        let start = rng.usize(..bytes.len());
        let most = [1, 16, 600, 10_000][rng.usize(..4)];
        (name.clone(), start..bytes.len().min(start + rng.usize(1..=most)))
    }
}

/// Gives the places that have changed.
fn overwrite(disk: &SimDisk, name: &str, range: Range<usize>, mut new: impl FnMut(u8) -> u8) -> Vec<Range<usize>> {
    let old = disk.machine().content(name).cached[range.clone()].to_vec();
    let bytes: Vec<_> = old.iter().map(|&byte| new(byte)).collect();
    let file = disk.open(name).unwrap();
    file.write_at(&bytes, range.start as u64).and_then(|()| file.sync()).unwrap();
    range.zip(old.iter().zip(&bytes)).filter(|(_, (a, b))| a != b).map(|(at, _)| at..at + 1).collect()
}

/// Gives the whole blocks, which is how a disk goes bad.
fn make_unreadable(disk: &SimDisk, name: &str, range: Range<usize>) -> Vec<Range<usize>> {
    let mut machine = disk.machine();
    let content = machine.content(name);
    let end = range.end.next_multiple_of(BLOCK).min(content.cached.len());
    content.bad = range.start / BLOCK * BLOCK..end;
    vec![content.bad.clone()]
}

fn for_seeds(harm: impl Fn(&SimDisk, &str, Range<usize>, &mut Rng) -> Vec<Range<usize>>) {
    let sample = Sample::new();
    for seed in 0..150 {
        let mut rng = Rng::with_seed(seed);
        let (name, range) = sample.pick(&mut rng);
        sample.check(seed % 3 == 0, |disk| (name.clone(), harm(disk, &name, range, &mut rng)));
    }
}

#[test]
fn flipped_bits() {
    for_seeds(|disk, name, range, rng| overwrite(disk, name, range, |byte| byte ^ 1 << rng.u8(..8)));
}

#[test]
fn zeroed_bytes() {
    for_seeds(|disk, name, range, _| overwrite(disk, name, range, |_| 0));
}

#[test]
fn unreadable_blocks() {
    for_seeds(|disk, name, range, _| make_unreadable(disk, name, range));
}

#[test]
fn a_truncated_file() {
    for_seeds(|disk, name, range, _| {
        // Zeros that are cut off read the same as before.
        let cut = disk.machine().content(name).cached[..=range.start].iter().rposition(|&b| b != 0);
        let (file, cut) = (disk.open(name).unwrap(), cut.unwrap());
        file.set_len(cut as u64).and_then(|()| file.sync()).unwrap();
        Vec::from_iter(Some(cut..usize::MAX))
    });
}

#[test]
fn a_file_that_is_deleted_or_wholly_unreadable() {
    let sample = Sample::new();
    let names = sample.disk.list().unwrap();
    let whole = || Vec::from_iter(Some(0..usize::MAX));
    for name in names.iter().filter(|name| *name != CURSORS) {
        // A file that is open outlives its name.
        for while_open in [false, *name != sample.frames.last().unwrap().file] {
            sample.check(while_open, |disk| (name.clone(), disk.remove(name).map(|()| whole()).unwrap()));
            sample.check(while_open, |disk| (name.clone(), make_unreadable(disk, name, 0..1 << 20)));
        }
    }
}

/// Ways to damage a part of the cursors.
const HARMS: [fn(&SimDisk, Range<usize>); 3] = [
    |disk, range| _ = overwrite(disk, CURSORS, range, |byte| !byte),
    |disk, range| _ = overwrite(disk, CURSORS, range, |_| 0),
    |disk, range| _ = make_unreadable(disk, CURSORS, range),
];

#[test]
fn one_cursor_slot_costs_nothing() {
    let sample = Sample::new();
    for range in [20..21, 0..SLOT, SLOT + 20..SLOT + 21, SLOT..2 * SLOT] {
        for harm in HARMS {
            sample.check(false, |disk| (harm(disk, range.clone()), (CURSORS.into(), Vec::new())).1);
        }
    }
}

#[test]
fn without_cursors_all_is_queued_again_and_the_quarantine_stays() {
    let sample = Sample::new();
    let others: [fn(&SimDisk, Range<usize>); 2] =
        [|disk, _| disk.remove(CURSORS).unwrap(), |disk, _| disk.open(CURSORS).unwrap().set_len(10).unwrap()];
    for harm in HARMS.into_iter().chain(others) {
        let disk = sample.disk.fork();
        harm(&disk, 0..2 * SLOT);
        let mut bench = Bench::open(disk.clone(), MAX_SIZE);
        assert_eq!(bench.journal.take_losses(), [Loss::Cursors]);
        assert_eq!(bench.deliver(bench.even), Vec::from_iter(IDS.step_by(2)));
        bench.journal.checkpoint().unwrap();

        disk.machine().cut_power();
        let mut bench = Bench::open(disk, MAX_SIZE);
        assert_eq!(bench.journal.take_losses(), []);
        assert_eq!(bench.deliver(bench.even), [0; 0]);
        assert_eq!(bench.deliver(bench.all), Vec::from_iter(IDS));
        bench.journal.requeue(bench.all).unwrap();
        assert_eq!(bench.deliver(bench.all), Vec::from_iter(QUARANTINED));
    }
}
