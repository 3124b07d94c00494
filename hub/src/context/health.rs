//! How a device is doing, by its `status` records and its uploads.

use serde::{Deserialize, Serialize};
use umfeld_model::{
    Record, Text, Time, Value,
    gaps::{REMOVED, longest_silence},
    same,
};

use crate::limits;

const HOUR_MS: i64 = 3_600_000;
/// Coverage is over so many of the last hours.
const HOURS: usize = 24;
/// A device is silent after three missed uploads, but no sooner than this,
const SHORTEST_SILENCE_MS: i64 = 120_000;
/// and after this if it never said how often it uploads.
const USUAL_SILENCE_MS: i64 = HOUR_MS;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Health {
    pub last_contact: Time,
    /// Or, until there is one, the first contact. Polling for its config does not make a device report.
    pub last_upload: Option<Time>,
    /// How many records the hub has accepted.
    pub records: u64,
    /// What it had left to send after its last upload, and how often it uploads, by its own word.
    pub queued: Option<u64>,
    pub uploads_every_s: Option<u32>,
    /// Set while its newest upload has records from the future.
    pub clock_ahead_s: Option<i64>,
    pub participant: Option<Text>,
    /// Of the config in force.
    pub config_version: Option<Text>,
    /// The last word about the agent itself, such as `started` or `paused`,
    pub agent: Option<Reported>,
    /// and about fetching its config.
    pub config: Option<Reported>,
    /// What it said when it last polled this hub for its config.
    pub config_report: Option<umfeld_client::fleet::Report>,
    /// They are few, and searched for each record.
    pub sensors: Vec<(Text, SensorHealth)>,
    /// Subscribers were told that it is silent.
    pub announced_silent: bool,
}

/// From a `status` record.
#[derive(Clone, Debug, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Reported {
    #[schema(value_type = String)]
    pub state: Text,
    #[schema(value_type = String)]
    pub reason: Text,
    #[schema(value_type = Option<String>)]
    pub remedy: Option<Text>,
    #[schema(value_type = String, format = DateTime)]
    pub time: Time,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct SensorHealth {
    pub reported: Option<Reported>,
    /// Its period, and what `on_change` may add to that.
    pub every_ms: Option<i64>,
    pub heartbeat_ms: i64,
    pub last_reading: Option<Time>,
    /// When that came.
    received: Time,
    /// The first sign of it.
    since: Time,
    /// By the hour of the day, up to that of the last reading: the time between readings that was no gap.
    covered_ms: [u32; HOURS],
}

impl Health {
    pub fn is_silent(&self, now: Time) -> bool {
        now.millis() - self.heard_at().millis() > self.longest_silence_ms()
    }

    /// When its silence began, if it is silent.
    pub fn heard_at(&self) -> Time {
        self.last_upload.unwrap_or(self.last_contact)
    }

    pub fn longest_silence_ms(&self) -> i64 {
        self.uploads_every_s.map_or(USUAL_SILENCE_MS, |every| (3000 * i64::from(every)).max(SHORTEST_SILENCE_MS))
    }

    /// A device that has a sensor `place` of its own keeps that.
    pub(super) fn is_located_by_hub(&self) -> bool {
        self.of_sensor(crate::locating::PLACE).is_none()
    }

    /// `None` past the limit of sensors.
    pub(super) fn sensor(&mut self, name: &str, time: Time) -> Option<&mut SensorHealth> {
        let at = self.sensors.iter().position(|(own, _)| same(own.as_bytes(), name.as_bytes())).or_else(|| {
            (self.sensors.len() < limits::SENSORS).then(|| {
                self.sensors.push((name.into(), SensorHealth { since: time, ..SensorHealth::default() }));
                self.sensors.len() - 1
            })
        })?;
        Some(&mut self.sensors[at].1)
    }

    pub fn of_sensor(&self, name: &str) -> Option<&SensorHealth> {
        self.sensors.iter().find(|(own, _)| own == name).map(|(_, sensor)| sensor)
    }

    /// Gives the sensor whose last reading this ends. A state counts whatever the device's clock says.
    pub(super) fn note_status<'a>(&mut self, record: &'a Record, received: Time) -> Option<&'a str> {
        let text = |key| record.values.get(key).and_then(Value::as_str);
        let short = |key| text(key).map(|text| Text::from(&text[..text.floor_char_boundary(400)]));
        let millis = |key| Some((record.values.get(key)?.as_f64()?.clamp(0.0, 1e9) * 1000.0) as i64);
        let (subject, state) = (text("subject")?, short("state")?);
        let time = record.time.min(received);
        let reported = Reported { state, reason: short("reason").unwrap_or_default(), remedy: short("remedy"), time };
        let is_news = |known: &Option<Reported>| known.as_ref().is_none_or(|known| known.time <= time);
        let is_paused = self.agent.as_ref().is_some_and(|agent| agent.state == "paused");
        match subject {
            // A phone dozes and sleeps through a pause too.
            "agent" if is_paused && !matches!(reported.state.as_str(), "started" | "resumed") => {}
            "agent" if is_news(&self.agent) => {
                if matches!(reported.state.as_str(), "started" | "reloaded") {
                    (self.participant, self.config_version) = (short("participant"), short("config_version"));
                }
                if reported.state == "started" {
                    // Each sensor that is still in the config says so next.
                    let earlier = self.sensors.iter_mut().filter_map(|(_, sensor)| sensor.reported.as_mut());
                    earlier.filter(|told| told.time < time).for_each(|told| told.state = REMOVED.into());
                }
                self.agent = Some(reported);
            }
            "config" if is_news(&self.config) => self.config = Some(reported),
            "agent" | "config" | "outbox" | "privacy" => {}
            _ => {
                umfeld_model::check_name(subject).ok()?;
                let sensor = self.sensor(subject, time).filter(|sensor| is_news(&sensor.reported))?;
                sensor.every_ms = millis("every_s").or(sensor.every_ms);
                sensor.heartbeat_ms = millis("heartbeat_s").unwrap_or(0);
                sensor.reported = Some(reported);
                return sensor.has_stopped().then_some(subject);
            }
        }
        None
    }
}

impl SensorHealth {
    /// The share of the last 24 hours that lies between readings with no gap. `None` without a known period.
    pub fn coverage(&self, now: Time) -> Option<f64> {
        let allowed = self.longest_silence_ms()?;
        let (last, first_hour) = (self.last_reading.unwrap_or(self.since), hour(now) + 1 - HOURS as i64);
        let covered: i64 =
            (first_hour..=hour(last)).rev().take(HOURS).map(|hour| i64::from(self.covered_ms[slot(hour)])).sum();
        // The next reading may still come in time.
        let is_awaited = self.last_reading.is_some() && now.millis() - last.millis() <= allowed;
        let span = if is_awaited { last } else { now }.millis() - self.since.millis().max(first_hour * HOUR_MS);
        Some(if span > 0 { (covered as f64 / span as f64).min(1.0) } else { is_awaited.into() })
    }

    /// Between two readings, that is no gap.
    pub fn longest_silence_ms(&self) -> Option<i64> {
        Some(longest_silence(self.every_ms?) + self.heartbeat_ms)
    }

    /// Until when its last reading is a value that filters see. With no known period, until the next.
    pub(super) fn holds_until(&self) -> i64 {
        match (self.last_reading, self.every_ms) {
            _ if self.has_stopped() => i64::MIN,
            (Some(last), Some(every)) => last.millis() + 2 * (every + self.heartbeat_ms) + 10_000,
            _ => i64::MAX,
        }
    }

    /// It is no longer in the device's config.
    pub fn is_removed(&self) -> bool {
        self.has_stopped() && self.reported.as_ref().is_some_and(|reported| reported.state == REMOVED)
    }

    fn has_stopped(&self) -> bool {
        self.reported.as_ref().is_some_and(|reported| {
            !matches!(reported.state.as_str(), "working" | "throttled")
                && Some(reported.time) >= self.last_reading.min(Some(self.received))
        })
    }

    /// Says whether it is the latest by observation time.
    pub(super) fn note_reading(&mut self, time: Time, received: Time) -> bool {
        // The last one cannot have been observed after it came, whatever it says.
        if self.last_reading.is_some_and(|last| time < last.min(self.received)) {
            return false;
        }
        let last = self.last_reading.map_or(time, |last| last.min(time));
        self.received = received;
        (hour(last) + 1..=hour(time)).take(HOURS).for_each(|hour| self.covered_ms[slot(hour)] = 0);
        let interval = time.millis() - last.millis();
        if self.longest_silence_ms().is_some_and(|allowed| interval <= allowed) {
            let covered = &mut self.covered_ms[slot(hour(time))];
            *covered = covered.saturating_add(interval.try_into().unwrap_or(u32::MAX));
        }
        self.last_reading = Some(time);
        true
    }
}

fn hour(time: Time) -> i64 {
    time.millis().div_euclid(HOUR_MS)
}

fn slot(hour: i64) -> usize {
    hour.rem_euclid(HOURS as i64) as usize
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_lasts_until_the_owner_resumes() {
        let mut health = Health::default();
        for (state, shown) in [("paused", "paused"), ("dozing", "paused"), ("resumed", "resumed"), ("awake", "awake")] {
            let values = [("subject", "agent"), ("state", state)].into_iter().collect();
            health.note_status(&Record { values, ..Record::default() }, Time::MAX);
            assert_eq!(health.agent.as_ref().unwrap().state, shown);
        }
    }

    #[test]
    fn a_device_that_only_polls_is_silent() {
        let now = Time::saturating(2 * HOUR_MS);
        assert!(
            Health { last_contact: now, last_upload: Some(Time::saturating(0)), ..Health::default() }.is_silent(now)
        );
    }

    #[test]
    fn coverage_counts_gaps_and_silence_within_the_last_day() {
        let at = |minutes: i64| Time::saturating(minutes * 60_000);
        let mut sensor = SensorHealth { every_ms: Some(60_000), ..SensorHealth::default() };
        assert_eq!(sensor.coverage(at(5)), Some(0.0));
        for minute in (0..=60).chain(120..=180) {
            sensor.note_reading(at(minute), at(minute));
        }
        assert_eq!(sensor.coverage(at(181)), Some(120.0 / 180.0));
        assert_eq!(sensor.coverage(at(240)), Some(0.5));
        assert_eq!(sensor.coverage(at(30 * 60)), Some(0.0));
        for minute in 2000..=4000 {
            sensor.note_reading(at(minute), at(minute));
        }
        assert_eq!(sensor.coverage(at(4000)), Some(1.0));
    }
}
