//! Puts dropped data into words, as the values of `status` records.

use std::collections::BTreeMap;

use umfeld_journal::{Journal, LaneId, Loss};
use umfeld_model::{Fields, Text, Time};

use super::UNSENT;

/// Refusals come record by record, and are summed up for this long after the first notice.
const SUM_UP_MS: i64 = 60_000;

/// Why a new record was not kept.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Refusal {
    FairShare(Text),
    TooLarge(Text),
    Disk(String),
}

#[derive(Default)]
pub struct Notices {
    /// When the latest record was added.
    pub now: Time,
    /// With how many, from when and until when.
    refusals: BTreeMap<Refusal, (u64, Time, Time)>,
    refusals_told: Time,
}

impl Notices {
    pub fn refused(&mut self, refusal: Refusal, records: u64, now: Time) {
        let (count, _, until) = self.refusals.entry(refusal).or_insert((0, now, now));
        (*count, *until) = (*count + records, now);
    }

    pub fn due(&mut self, journal: &mut Journal, now: Time, last: bool) -> Vec<Fields> {
        let mut notices: Vec<_> = journal.take_losses().iter().map(|loss| of_loss(loss, journal)).collect();
        if !self.refusals.is_empty() && (last || (now.millis() - self.refusals_told.millis()).abs() >= SUM_UP_MS) {
            self.refusals_told = now;
            notices.extend(std::mem::take(&mut self.refusals).into_iter().map(of_refusal));
        }
        notices
    }
}

fn notice(state: &str, cause: &str, reason: String) -> Fields {
    Fields::from_iter([("subject", "outbox"), ("state", state), ("reason", &reason), ("cause", cause)])
}

fn dropped(cause: &str, records: u64, why: &str, times: Option<(Time, Time)>) -> Fields {
    let mut values = notice("dropped", cause, format!("{records} dropped: {why}"));
    values.add("records", records);
    values.add_some("from", times.map(|times| times.0.to_string()));
    values.add_some("until", times.map(|times| times.1.to_string()));
    values
}

fn of_loss(loss: &Loss, journal: &Journal) -> Fields {
    let for_sink = |mut values: Fields, lane: LaneId| {
        let name = journal.lanes().find(|known| known.id == lane).and_then(|lane| lane.name.as_deref());
        values.add_some("sink", name.filter(|&name| name != UNSENT));
        values
    };
    match *loss {
        Loss::Quota { lane, entries, from, until } => {
            let times = (Time::saturating(from), Time::saturating(until));
            for_sink(
                dropped(
                    "quota",
                    entries,
                    "the oldest undelivered records made room under outbox.max_size",
                    Some(times),
                ),
                lane,
            )
        }
        Loss::Damage { lane, entries } => for_sink(
            dropped("damage", entries, "records were damaged on disk, or not yet synced at a power cut", None),
            lane,
        ),
        Loss::TornEnd { bytes } => {
            notice("repaired", "torn_end", format!("the last {bytes} bytes were damaged or cut short"))
        }
        Loss::Cursors => {
            notice("repaired", "cursors", "the cursors were unreadable, so stored records are sent again".into())
        }
    }
}

fn of_refusal((refusal, (records, from, until)): (Refusal, (u64, Time, Time))) -> Fields {
    let (cause, why, sensor) = match refusal {
        Refusal::FairShare(sensor) => {
            ("fair_share", format!("{sensor} holds over half of a nearly full outbox"), Some(sensor))
        }
        Refusal::TooLarge(sensor) => ("too_large", format!("records of {sensor} are too large to store"), Some(sensor)),
        Refusal::Disk(error) => ("disk", format!("the outbox could not be written: {error}"), None),
    };
    let mut values = dropped(cause, records, &why, Some((from, until)));
    values.add_some("source", sensor);
    values
}
