//! What `sensor.key` was at a stored record's time.
//!
//! Records are stored nearly in the order of their times: a scan is stored when it ends, and an
//! import whenever it is made. So a stretch of each sensor's records is kept, and not only the last.

use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use super::{Latest, Reads};
use crate::{Record, Text, Time, Value};

const STATUS: &str = "status";
const MAX_SENSORS: usize = 64;
/// The keys and nodes in one sensor's stretch: an hour of fixes.
const STRETCH: usize = 32 << 10;

/// Of one device.
pub struct Past {
    usual_hold_ms: i64,
    sensors: BTreeMap<Text, History>,
    latest: Latest,
}

#[derive(Default)]
struct History {
    /// By time, each with the moment at which it stops holding.
    records: VecDeque<(Record, i64)>,
    weight: usize,
    holds_ms: Option<i64>,
    /// The place of the one that is in `latest`.
    shown: Option<usize>,
}

impl Past {
    /// A record holds for `usual_hold`, unless a `status` has given its sensor's period.
    pub fn new(usual_hold: Duration) -> Self {
        Self { usual_hold_ms: usual_hold.as_millis() as i64, sensors: BTreeMap::new(), latest: Latest::default() }
    }

    pub fn note(&mut self, record: &Record, reads: &Reads) {
        if record.sensor == STATUS {
            self.note_status(record, reads);
        }
        let usual_hold_ms = self.usual_hold_ms;
        if reads.needs(&record.sensor, record.nodes.is_some())
            && let Some(history) = self.history(&record.sensor)
        {
            history.add(record, usual_hold_ms);
        }
    }

    fn note_status(&mut self, Record { values, time, .. }: &Record, reads: &Reads) {
        let millis = |key| Some((values.get(key)?.as_f64()?.clamp(0.0, 1e9) * 1000.0) as i64);
        let (Some(sensor), Some(every)) = (values.get("subject").and_then(Value::as_str), millis("every_s")) else {
            return;
        };
        let Some(history) = reads.needs(sensor, true).then(|| self.history(sensor)).flatten() else { return };
        history.holds_ms = Some(2 * every + 10_000 + millis("heartbeat_s").unwrap_or(0));
        if let Some((_, until)) = history.records.back_mut().filter(|(_, until)| *until > time.millis()) {
            // As in a running agent, a lost fix is unknown at once.
            *until = match values.get("state").and_then(Value::as_str) {
                Some("working" | "throttled") => (*until).max(time.millis() + history.holds_ms.unwrap_or(0)),
                _ => time.millis(),
            };
            history.shown = None;
        }
    }

    fn history(&mut self, sensor: &str) -> Option<&mut History> {
        if self.sensors.len() < MAX_SENSORS && !self.sensors.contains_key(sensor) {
            self.sensors.insert(sensor.into(), History::default());
        }
        self.sensors.get_mut(sensor)
    }

    pub fn as_of(&mut self, time: Time) -> &Latest {
        for (sensor, history) in &mut self.sensors {
            let place = history.after(time).checked_sub(1);
            match place.map(|place| &history.records[place]) {
                Some(_) if history.shown == place => {}
                Some((record, until)) => self.latest.note(record, *until),
                None => _ = self.latest.expire(sensor),
            }
            history.shown = place;
        }
        &self.latest
    }
}

impl History {
    fn after(&self, time: Time) -> usize {
        self.records.partition_point(|(record, _)| record.time <= time)
    }

    fn add(&mut self, record: &Record, usual_hold_ms: i64) {
        let weight = |record: &Record| {
            1 + record.nodes.iter().flatten().chain([&record.values]).map(|fields| fields.len()).sum::<usize>()
        };
        self.weight += weight(record);
        while self.weight > STRETCH {
            // What lies ahead of an import from the past is of no use to it.
            let is_earliest = self.after(record.time) < self.records.len().div_ceil(2);
            let gone = if is_earliest { self.records.pop_back() } else { self.records.pop_front() };
            let Some((gone, _)) = gone else { break };
            self.weight -= weight(&gone);
        }
        let until = record.time.millis() + self.holds_ms.unwrap_or(usual_hold_ms);
        self.records.insert(self.after(record.time), (record.clone(), until));
        self.shown = None;
    }
}
