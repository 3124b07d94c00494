//! A journal whose files hold anything. It must open, balance its ledger, and take a new entry.

use std::{
    fs,
    path::{Path, PathBuf},
};

use umfeld_journal::{Batch, Bookmark, Folder, Journal, LaneId, Ledger};

use crate::{SCRATCH, Target};

/// The input is the files' contents, with this between them.
const SEPARATOR: &[u8] = b"<file>";
const FIRST_SEGMENT: &str = "0000000001.log.v1";

pub const JOURNAL: Target = Target { name: "journal", seeds, check: |input| check(input, false) };
pub const FORGED: Target = Target { name: "forged", seeds, check: |input| check(input, true) };

/// Each with the number that its checksums cover.
fn files() -> [(String, u64); 4] {
    let lane = crc32fast::hash(b"sink") % ((1 << 28) - 1) + 1;
    [
        ("cursors.v1".into(), 0),
        (FIRST_SEGMENT.into(), 1),
        (format!("quarantine-{lane:08x}.v1"), lane.into()),
        ("0000000002.log.v1".into(), 2),
    ]
}

fn seeds() -> Vec<Vec<u8>> {
    let sample = |entries| {
        let folder = empty_folder();
        let (mut journal, lane) = open(&folder);
        (0..entries).for_each(|_| append(&mut journal, lane, &[b'x'; 150]));
        let head = journal.read(lane, |_, _| false).unwrap().unwrap();
        journal.quarantine(head, "refused").unwrap();
        journal.checkpoint().unwrap();
        let mut contents = files().map(|(name, _)| fs::read(folder.join(name)).unwrap_or_default());
        assert!(contents[..3].iter().all(|content| !content.is_empty()), "a name has changed");
        // The first slot is enough, and most of it is padding.
        contents[0].truncate(1024);
        contents.join(SEPARATOR)
    };
    vec![sample(3), sample(25)]
}

fn check(input: &[u8], forge: bool) {
    let (folder, mut rest) = (empty_folder(), input);
    for (name, number) in files() {
        let end = memchr::memmem::find(rest, SEPARATOR).unwrap_or(rest.len());
        let mut content = rest[..end].to_vec();
        rest = rest.get(end + SEPARATOR.len()..).unwrap_or_default();
        if forge {
            repair_checksums(&mut content, number);
        }
        if !content.is_empty() {
            fs::write(folder.join(name), content).unwrap();
        }
    }

    let (mut journal, lane) = open(&folder);
    journal.browse(&mut Bookmark::default(), journal.stored().end, |_| true).unwrap();
    journal.newest(lane, |_, _| {}).unwrap();
    assert!(journal.requeue(lane).err().is_none_or(|error| error.kind() == std::io::ErrorKind::FileTooLarge));
    drain(&mut journal, lane);
    append(&mut journal, lane, b"new");
    drop(journal);
    let (mut journal, lane) = open(&folder);
    assert_eq!(drain(&mut journal, lane).last().unwrap(), b"new");
}

/// Of the frames that hold entries.
fn repair_checksums(file: &mut [u8], number: u64) {
    for at in Vec::from_iter(memchr::memmem::find_iter(file, b"\xff\xfe\xf5")) {
        if let Some((head, rest)) = file[at..].split_first_chunk_mut::<12>()
            && let kind @ (1 | 4) = head[3]
            && let Some(payload) = rest.get(..u32::from_le_bytes(head.as_chunks().0[1]) as usize)
        {
            let place = [number, at as u64, kind.into(), payload.len() as u64].map(u64::to_le_bytes);
            let checksum = crc32fast::hash(&[place.as_flattened(), payload].concat());
            head[8..].copy_from_slice(&checksum.to_le_bytes());
        }
    }
}

fn empty_folder() -> PathBuf {
    let folder = SCRATCH.join("journal");
    _ = fs::remove_dir_all(&folder);
    fs::create_dir(&folder).unwrap();
    folder
}

fn open(folder: &Path) -> (Journal, LaneId) {
    let mut journal = Journal::open(Folder::create(folder).unwrap(), 64 << 10).unwrap();
    let lane = journal.assign(&[("sink", "")]).unwrap()[0];
    (journal, lane)
}

fn append(journal: &mut Journal, lane: LaneId, payload: &[u8]) {
    let mut batch = Batch::new(b"preface");
    batch.push([LaneId::ALL, lane], 1000, "sensor", payload);
    journal.append(&batch).unwrap();
}

fn drain(journal: &mut Journal, lane: LaneId) -> Vec<Vec<u8>> {
    let mut payloads = Vec::new();
    loop {
        let taken = journal.read(lane, |_, entry| {
            payloads.push(entry.payload.to_vec());
            true
        });
        let Some(taken) = taken.unwrap() else { break };
        journal.settle(taken);
    }
    let Ledger { offered, delivered, queued, quarantined, dropped } = journal.lane(lane).ledger();
    assert_eq!((queued, offered), (0, delivered + quarantined + dropped));
    payloads
}
