//! Finds where a sensor was silent for longer than its period, and why, from the `status` records.

use std::collections::{BTreeMap, VecDeque};

use compact_str::format_compact;

use crate::{Fields, Record, Text, Time, Value};

/// The state of a sensor that was taken out of the config.
pub const REMOVED: &str = "removed";
/// What a receiver says of an agent that it has nothing later from.
pub const NOT_RECEIVED: &str = "not_received";
pub const UNEXPLAINED: &str = "unexplained";

/// Far above any config's sensors. Others can only come with `umfeld put`.
const MAX_SENSORS: usize = 1024;
const MAX_CAUSES: usize = 4;
/// So many of the latest gaps can still be explained: a suspend or a loss is noted after the fact.
const UNSETTLED: usize = 256;
/// A sensor that states no period has one after so many like intervals in a row.
const STEADY_AFTER: u8 = 8;
/// How much a reading may be late, besides half a period.
const SLACK_MS: i64 = 2000;

#[derive(Clone, Debug, PartialEq)]
pub struct Gap {
    pub sensor: Text,
    /// The last reading before it, or when the sensor was started.
    pub from: Time,
    /// The first reading after it, or the end of the records.
    pub until: Time,
    /// In the order that they were noted.
    pub causes: Vec<Cause>,
}

/// From a `status` record.
#[derive(Clone, Debug, PartialEq)]
pub struct Cause {
    pub state: Text,
    pub reason: Text,
}

impl Gap {
    pub fn millis(&self) -> i64 {
        self.until.millis() - self.from.millis()
    }

    /// The state that began it, such as `blocked` or `suspended`, or [`UNEXPLAINED`].
    pub fn state(&self) -> &str {
        self.causes.first().map_or(UNEXPLAINED, |cause| &cause.state)
    }

    /// Every cause in words, or [`UNEXPLAINED`].
    pub fn reason(&self) -> String {
        let mut causes = Vec::from_iter(&self.causes);
        // A private zone gives the same reason on entering and on leaving.
        causes.dedup_by_key(|cause| &cause.reason);
        let causes: Vec<_> = causes.iter().map(|cause| format!("{}: {}", cause.state, cause.reason)).collect();
        if causes.is_empty() { UNEXPLAINED.into() } else { causes.join("; ") }
    }

    pub fn values(&self) -> Fields {
        Fields::from_iter([
            ("subject", Value::from(self.sensor.clone())),
            ("from", format_compact!("{}", self.from).into()),
            ("until", format_compact!("{}", self.until).into()),
            ("duration_s", (self.millis() as f64 / 1000.0).into()),
            ("state", self.state().into()),
            ("reason", self.reason().into()),
        ])
    }
}

/// Takes one device's records in the order that they were stored, the `status` records included.
#[derive(Default)]
pub struct Gaps {
    sensors: BTreeMap<Text, Watch>,
    found: VecDeque<Gap>,
    /// The last sign of life from the agent.
    end: Time,
    /// A phone's Doze lasts through readings.
    dozing: Option<Cause>,
}

#[derive(Default)]
struct Watch {
    last: Time,
    /// The longest silence that is no gap, by the sensor's latest `status`.
    stated: Option<i64>,
    /// The most that was allowed since the last reading, since the period can change in between.
    allowed: Option<i64>,
    /// The last interval, and how many like it came before.
    rhythm: (i64, u8),
    /// What has happened since the last reading.
    causes: Vec<Cause>,
    /// Of a sensor's troubles, only this one lasts through readings.
    throttled: Option<Cause>,
}

impl Gaps {
    /// Gives the gap that the record ends, as far as it is explained by now.
    pub fn push(&mut self, record: &Record) -> Option<&Gap> {
        match record.sensor.as_str() {
            "status" => self.status(record.time, &record.values),
            "mark" => {}
            _ => return self.reading(&record.sensor, record.time),
        }
        None
    }

    /// The last sign of life.
    pub fn end(&self) -> Time {
        self.end
    }

    /// Takes the gaps that no later record can explain. Whoever does so needs bounded memory.
    pub fn settled(&mut self) -> impl Iterator<Item = Gap> {
        self.found.drain(..self.found.len().saturating_sub(UNSETTLED))
    }

    /// The gaps that were not taken yet in the order of their ends, with those that last to the end.
    pub fn finish(self) -> Vec<Gap> {
        let running = self.sensors.into_iter().filter(|(_, watch)| watch.stated.is_some());
        self.found.into_iter().chain(running.filter_map(|(sensor, mut watch)| watch.gap(&sensor, self.end))).collect()
    }

    fn watch(&mut self, sensor: &str, time: Time) -> Option<&mut Watch> {
        if !self.sensors.contains_key(sensor) && self.sensors.len() < MAX_SENSORS {
            self.sensors.insert(sensor.into(), Watch { last: time, ..Watch::default() });
        }
        self.sensors.get_mut(sensor)
    }

    fn reading(&mut self, sensor: &str, time: Time) -> Option<&Gap> {
        let dozing = self.dozing.clone();
        // One from the past was added afterwards. It says nothing of a running sensor, and else begins another track.
        let watch = self.watch(sensor, time).filter(|watch| time >= watch.last || watch.stated.is_none())?;
        if time < watch.last {
            *watch = Watch { last: time, ..Watch::default() };
        }
        let (gap, interval) = (watch.gap(sensor, time), time.millis() - watch.last.millis());
        let (before, alike) = watch.rhythm;
        let is_alike = interval > 0 && (interval - before).abs() <= before / 4;
        watch.rhythm = (interval, if is_alike { alike.saturating_add(1) } else { 0 });
        let learned = (watch.rhythm.1 >= STEADY_AFTER).then(|| longest_silence(interval));
        // A rhythm that a gap broke is kept, and one that has changed for good is given up.
        let kept = watch.allowed.filter(|_| gap.is_none() || !is_alike);
        (watch.last, watch.allowed) = (time, watch.stated.or(learned).or(kept));
        watch.causes.clear();
        watch.causes.extend(watch.throttled.iter().cloned().chain(dozing));
        if watch.stated.is_some() {
            self.end = time;
        }
        self.found.push_back(gap?);
        self.found.back()
    }

    fn status(&mut self, time: Time, values: &Fields) {
        let text = |key| values.get(key).and_then(Value::as_str);
        let millis = |key| Some((values.get(key)?.as_f64()?.clamp(-1e12, 1e12) * 1000.0) as i64);
        let moment = |key| text(key)?.parse::<Time>().ok();
        let (Some(subject), Some(state)) = (text("subject"), text("state")) else { return };
        let cause = Cause { state: state.into(), reason: text("reason").unwrap_or_default().into() };
        let ago = |millis: i64| Time::saturating(time.millis() - millis);
        self.end = time;
        match (subject, state) {
            ("agent", "suspended") => self.explain(None, ago(millis("duration_s").unwrap_or(0)), time, &cause),
            ("agent", "clock_step") if millis("step_s") > Some(0) => {
                self.explain(None, ago(millis("step_s").unwrap_or(0)), time, &cause);
            }
            ("agent", "clock_step" | "started") => {
                for watch in self.sensors.values_mut() {
                    watch.last = watch.last.min(time);
                    // Each sensor that is still in the config states its period again.
                    watch.stated = watch.stated.filter(|_| state != "started");
                }
            }
            ("agent", "stopped" | "unclean_exit" | "paused" | "dozing" | NOT_RECEIVED) => {
                self.sensors.values_mut().for_each(|watch| add(&mut watch.causes, &cause));
                self.dozing = (state == "dozing").then_some(cause);
            }
            ("agent", "awake") => self.dozing = None,
            ("outbox", "dropped") => {
                if let (Some(from), Some(until)) = (moment("from"), moment("until")) {
                    self.explain(text("source"), from, until, &cause);
                }
            }
            ("privacy", "withholding") => self.sensors.values_mut().for_each(|watch| add(&mut watch.causes, &cause)),
            ("privacy", "withheld") if text("sink").is_none() => {
                if let (Some(from), Some(until)) = (moment("from"), moment("until")) {
                    self.explain(None, from, until, &cause);
                }
            }
            ("agent" | "outbox", _) => {}
            (_, REMOVED) => _ = self.sensors.remove(subject),
            _ => {
                let Some(every) = millis("every_s") else { return };
                let Some(watch) = self.watch(subject, time) else { return };
                watch.stated = Some(longest_silence(every) + millis("heartbeat_s").unwrap_or(0));
                watch.allowed = watch.allowed.max(watch.stated);
                watch.throttled = (state == "throttled").then(|| cause.clone());
                if state != "working" {
                    add(&mut watch.causes, &cause);
                }
            }
        }
    }

    /// For what is noted when it is over.
    fn explain(&mut self, sensor: Option<&str>, from: Time, until: Time, cause: &Cause) {
        let concerns = |name: &Text| sensor.is_none_or(|sensor| name == sensor);
        let ended = self.found.iter_mut().rev().take(UNSETTLED).filter(|gap| gap.from < until && from < gap.until);
        ended.filter(|gap| concerns(&gap.sensor)).for_each(|gap| add(&mut gap.causes, cause));
        let open = self.sensors.iter_mut().filter(|(name, watch)| concerns(name) && watch.last < until);
        open.for_each(|(_, watch)| add(&mut watch.causes, cause));
    }
}

impl Watch {
    fn gap(&mut self, sensor: &str, until: Time) -> Option<Gap> {
        let is_gap = until.millis() - self.last.millis() > self.allowed?;
        is_gap.then(|| Gap { sensor: sensor.into(), from: self.last, until, causes: std::mem::take(&mut self.causes) })
    }
}

/// Between two readings of a sensor with this period, that is no gap.
pub fn longest_silence(period_ms: i64) -> i64 {
    period_ms + period_ms / 2 + SLACK_MS
}

/// Of each state, the first reason is kept.
fn add(causes: &mut Vec<Cause>, cause: &Cause) {
    if causes.len() < MAX_CAUSES && causes.iter().all(|known| known.state != cause.state) {
        causes.push(cause.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reading(sensor: &str, second: i64) -> Record {
        Record { sensor: sensor.into(), time: Time::saturating(second * 1000), ..Record::default() }
    }

    fn status(second: i64, subject: &str, state: &str, more: &[(&str, Value)]) -> Record {
        let mut values = Fields::from_iter([("subject", subject), ("state", state), ("reason", "why")]);
        values.extend(more.iter().cloned());
        Record { values, ..reading("status", second) }
    }

    fn every(second: i64, state: &str, period: i64) -> Record {
        status(second, "gps", state, &[("every_s", period.into())])
    }

    #[test]
    fn an_older_track_has_its_own_gaps_and_a_removed_sensor_none() {
        let ends = |records: Vec<Record>| {
            let mut gaps = Gaps::default();
            records.iter().for_each(|record| _ = gaps.push(record));
            gaps.finish().iter().map(|gap| gap.until.millis() / 1000).collect::<Vec<_>>()
        };
        let track = |start: i64| (start..start + 20).chain(start + 200..start + 220).map(gps);
        assert_eq!(ends(track(5000).chain(track(0)).collect()), [5200, 200]);
        let agent = |second, state| status(second, "agent", state, &[]);
        assert_eq!(ends(vec![every(0, "working", 1), gps(0), agent(1, "stopped"), agent(90, "started")]), [0; 0]);
    }

    fn gps(second: i64) -> Record {
        reading("gps", second)
    }

    fn gaps(records: impl IntoIterator<Item = Record>) -> Vec<String> {
        let mut gaps = Gaps::default();
        records.into_iter().for_each(|record| _ = gaps.push(&record));
        let show = |gap: &Gap| format!("{}-{} {}", gap.from.millis() / 1000, gap.until.millis() / 1000, gap.state());
        gaps.finish().iter().map(show).collect()
    }

    #[test]
    fn the_same_reason_is_given_once() {
        let causes = ["withholding", "withheld"].map(|state| Cause { state: state.into(), reason: "a zone".into() });
        let gap = Gap { sensor: "gps".into(), from: Time::MIN, until: Time::MAX, causes: causes.into() };
        assert_eq!(gap.reason(), "withholding: a zone");
    }

    #[test]
    fn a_gap_has_the_cause_that_fell_into_it_or_none() {
        let first = [every(0, "waiting", 10), every(40, "working", 10), gps(40), gps(52), gps(90)];
        let then = [every(95, "absent", 10), every(200, "working", 10), gps(200), every(205, "stale", 10)];
        let found = gaps(first.into_iter().chain(then).chain([status(300, "agent", "stopped", &[])]));
        assert_eq!(found, ["0-40 waiting", "52-90 unexplained", "90-200 absent", "200-300 stale"]);
    }

    #[test]
    fn what_is_noted_after_the_gap_has_ended_explains_it() {
        let times =
            |from, until| [("from", from), ("until", until)].map(|(key, at)| (key, gps(at).time.to_string().into()));
        let slept = status(100, "agent", "suspended", &[("duration_s", 95.into())]);
        let dropped = status(260, "outbox", "dropped", &times(210, 240));
        let found = gaps([every(0, "working", 1), gps(0), gps(100), slept, gps(200), gps(250), dropped]);
        assert_eq!(found, ["0-100 suspended", "100-200 unexplained", "200-250 dropped", "250-260 unexplained"]);
    }

    #[test]
    fn a_slower_rate_a_heartbeat_and_records_from_the_past_make_no_gap() {
        let rates = [every(0, "working", 1), gps(0), every(1, "working", 60), every(50, "working", 1), gps(51)];
        let calm = status(51, "gps", "working", &[("every_s", 1.into()), ("heartbeat_s", 600.into())]);
        assert_eq!(gaps(rates.into_iter().chain([gps(-9000), calm, gps(652)])), [""; 0]);
    }

    #[test]
    fn a_steady_sensor_needs_no_status_and_an_unsteady_one_has_no_gaps() {
        assert_eq!(gaps((0..20).chain(60..63).chain([90]).map(gps)), ["19-60 unexplained", "62-90 unexplained"]);
        assert_eq!(gaps([0, 5, 9, 300, 302, 900, 4000, 4010, 4100, 4101, 9000].map(|at| reading("door", at))), [""; 0]);
    }
}
