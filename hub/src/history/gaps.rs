//! Finds the gaps in a stretch of history, without reading all that lies before and after it.

use umfeld_model::{
    Record, Text, Time, Value,
    gaps::{Gap, Gaps, NOT_RECEIVED},
};

use super::{Query, STATUS};
use crate::limits;

/// Readings are read so far beyond the stretch, and a gap that reaches further is cut there.
const MARGIN_MS: i64 = 86_400_000;

/// A device that has sent nothing for so long has a gap up to now. Before that, an upload may be on its way.
const OVERDUE_MS: i64 = 3_600_000;

/// Takes records by device and time.
pub struct Finder {
    asked: Query,
    /// What was asked, with its margins.
    first: Time,
    last: Time,
    device: Text,
    gaps: Gaps,
    /// Of the `status` records before `first`, the last about each subject: they give periods and causes.
    earlier: Vec<Record>,
    is_past_last: bool,
    /// Each with its device.
    pub found: Vec<(Text, Gap)>,
}

impl Finder {
    /// Nothing is known of the time before `oldest`.
    pub fn new(asked: Query, oldest: Option<Time>) -> Self {
        let first = asked.from.map(|from| Time::saturating(from.millis() - MARGIN_MS)).max(oldest).unwrap_or(Time::MIN);
        let last = asked.to.map_or(Time::MAX, |to| Time::saturating(to.millis() + MARGIN_MS));
        let (device, gaps, earlier, found) = Default::default();
        Self { asked, first, last, device, gaps, earlier, is_past_last: false, found }
    }

    /// What it has to be shown. It is all sensors, since any reading is a sign of life.
    pub fn queries(&self) -> Vec<Query> {
        let device = self.asked.device.clone();
        let readings =
            Query { device: device.clone(), sensors: Vec::new(), from: Some(self.first), to: Some(self.last) };
        vec![readings, Query { device, sensors: vec![STATUS.into()], ..Query::default() }]
    }

    pub fn push(&mut self, record: Record) {
        if record.device != self.device {
            self.finish();
            self.device = record.device.clone();
        }
        if record.time < self.first {
            return self.remember(record);
        }
        self.earlier.drain(..).for_each(|status| _ = self.gaps.push(&status));
        // One later word of the agent shows that a silence lasted.
        if !std::mem::replace(&mut self.is_past_last, record.time >= self.last) {
            self.gaps.push(&Record { time: record.time.min(self.last), ..record });
        }
        let settled = self.gaps.settled().filter(|gap| self.asked.has_gap(gap));
        self.found.extend(settled.map(|gap| (self.device.clone(), gap)));
    }

    fn remember(&mut self, status: Record) {
        let subject = status.values.get("subject");
        let says = |key, word| status.values.get(key).and_then(Value::as_str) == Some(word);
        let is_start = says("subject", "agent") && says("state", "started");
        self.earlier.retain(|known| !is_start && known.values.get("subject") != subject);
        if self.earlier.len() < limits::SENSORS {
            self.earlier.push(Record { time: self.first, ..status });
        }
    }

    /// Ends the device at hand.
    pub fn finish(&mut self) {
        let time = crate::now().min(self.last);
        self.earlier.iter().for_each(|status| _ = self.gaps.push(status));
        if !self.is_past_last && time.millis() - self.gaps.end().millis() > OVERDUE_MS {
            let values =
                [("subject", "agent"), ("state", NOT_RECEIVED), ("reason", "nothing later has reached the hub")];
            self.gaps.push(&Record {
                time,
                sensor: STATUS.into(),
                values: values.into_iter().collect(),
                ..Record::default()
            });
        }
        let last = std::mem::take(&mut self.gaps).finish().into_iter().filter(|gap| self.asked.has_gap(gap));
        self.found.extend(last.map(|gap| (self.device.clone(), gap)));
        self.earlier.clear();
        self.is_past_last = false;
    }
}

impl Query {
    fn has_gap(&self, gap: &Gap) -> bool {
        self.has_sensor(&gap.sensor) && self.touches(gap.from, gap.until)
    }
}
