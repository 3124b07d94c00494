//! Which records an export takes.

use umfeld_model::{
    Record, Time,
    filter::{Filter, Latest, Past},
    gaps::Gap,
};

use crate::outbox::STATUS;

/// All, by default.
#[derive(Default)]
pub struct Selection {
    pub since: Option<Time>,
    /// The first moment that is left out.
    pub until: Option<Time>,
    pub sensors: Vec<String>,
    pub filter: Option<Filter>,
    /// `status` records pass `sensors` and `filter`, for a format that explains gaps.
    pub with_status: bool,
}

impl Selection {
    /// Whether a record need not even be read. A filter may look at records that it does not take.
    pub(super) fn rules_out(&self, sensor: &str, time: Time) -> bool {
        self.filter.is_none() && !self.covers(sensor, time, time)
    }

    /// To be asked of every record in turn.
    pub(super) fn takes(&self, record: &Record, past: &mut Past) -> bool {
        let covered = self.covers(&record.sensor, record.time, record.time);
        let Some(filter) = &self.filter else { return covered };
        past.note(record, filter.reads());
        covered && (self.spares(&record.sensor) || filter.passes(record, past.as_of(record.time), record.time.millis()))
    }

    pub(super) fn takes_gap(&self, gap: &Gap, as_record: &Record) -> bool {
        self.covers(&gap.sensor, gap.from, gap.until)
            && self.filter.as_ref().is_none_or(|filter| filter.passes(as_record, &Latest::default(), 0))
    }

    fn spares(&self, sensor: &str) -> bool {
        self.with_status && sensor == STATUS
    }

    fn covers(&self, sensor: &str, first: Time, last: Time) -> bool {
        (self.sensors.is_empty() || self.spares(sensor) || self.sensors.iter().any(|name| name == sensor))
            && self.since.is_none_or(|since| last >= since)
            && self.until.is_none_or(|until| first < until)
    }
}
