//! Readers that change their names and aliases.

use umfeld_journal::{Journal, LaneId};

use crate::{disk::SimDisk, entries};

/// Each reader has an entry queued.
fn with_backlog(readers: &[(&str, &str)]) -> (Journal, Vec<LaneId>) {
    let mut journal = Journal::open(SimDisk::new(0), 64 << 10).unwrap();
    let lanes = journal.assign(readers).unwrap();
    let mut batch = entries::batch();
    entries::push(&mut batch, 1, &lanes);
    journal.append(&batch).unwrap();
    (journal, lanes)
}

#[test]
fn a_backlog_stays_with_its_alias_when_its_name_passes_on() {
    let (mut journal, lanes) = with_backlog(&[("a", "one"), ("b", "two")]);
    assert_eq!(journal.assign(&[("b", "one"), ("a", "two")]).unwrap(), lanes);

    let (mut journal, lanes) = with_backlog(&[("main", "one")]);
    let now = journal.assign(&[("main", "two"), ("old", "one")]).unwrap();
    assert_eq!((journal.lane(now[0]).ledger().offered, now[1]), (0, lanes[0]));
}

#[test]
fn readers_that_share_an_alias_keep_their_lanes() {
    let (mut journal, lanes) = with_backlog(&[("a", "one"), ("b", "two")]);
    assert_eq!(journal.assign(&[("a", "two"), ("b", "two")]).unwrap(), lanes);
    assert_eq!(journal.assign(&[("b", "two"), ("a", "two")]).unwrap(), [lanes[1], lanes[0]]);
}

#[test]
fn no_two_lanes_have_one_name() {
    let (mut journal, lanes) = with_backlog(&[("a", "one"), ("b", "two"), ("a (earlier)", "three")]);
    assert_eq!(journal.assign(&[("a", "two"), ("b", "four")]).unwrap()[0], lanes[1]);
    let names: Vec<_> = journal.lanes().flat_map(|lane| lane.name.as_deref()).collect();
    assert_eq!(names, ["a (earlier) (earlier)", "a", "a (earlier)", "b"]);
}
