//! What the formats of tracking servers have in common: one position at a time.

pub(super) mod reading;

use compact_str::ToCompactString;

use super::{Only, Verdict};
use crate::{Record, Text, Value, geo::Point};

/// The keys under which a position can bring the battery's state along.
pub const BATTERY_PCT: &str = "battery_pct";
pub const CHARGING: &str = "charging";

pub(super) const POSITIONS: Only = Only { what: "`gps` positions", test: |record| Position::of(record).is_some() };

/// Traccar answers 400 for a device that it does not know. If it accepts no later position either,
/// all are kept. If it does, those under a former name make way for the others.
pub(super) fn verdict(status: u16, _: &str) -> Option<Verdict> {
    (status == 400).then_some(Verdict::Refused(
        "register the device's identifier on the server, or set a registered one in the sink's `tags`",
    ))
}

pub(super) struct Position<'a> {
    pub point: Point,
    record: &'a Record,
}

impl<'a> Position<'a> {
    /// Scans and marks only repeat a fix.
    pub fn of(record: &'a Record) -> Option<Self> {
        Some(Self { point: (record.sensor == "gps").then(|| Point::of(&record.values))??, record })
    }

    pub fn number(&self, key: &str) -> Option<f64> {
        // Nothing on Earth has more metres, and a server's integers end soon after.
        self.record.values.get(key)?.as_f64().filter(|number| number.abs() < 1e8)
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        match self.record.values.get(key)? {
            Value::Bool(flag) => Some(*flag),
            _ => None,
        }
    }

    pub fn text(&self, key: &str) -> Option<Text> {
        self.record.values.get(key).map(Value::to_compact_string)
    }
}

#[cfg(test)]
pub(super) mod tests {
    use super::*;
    use crate::{
        Time,
        format::{OSMAND, OWNTRACKS},
        input::read_line,
        sample,
    };

    pub fn fix(values: &str) -> Record {
        let mut record = Record::default();
        let line = format!(r#"{{"sensor":"gps","values":{{"lat":48.1,"lon":-11.5{values}}}}}"#);
        read_line(line.as_bytes(), Time::saturating(1_798_873_200_923), &mut record).unwrap();
        Record { device: "van 7".into(), ..record }
    }

    #[test]
    fn any_record_gives_one_readable_line_if_it_is_carried_and_else_nothing() {
        let (mut rng, mut carried) = (fastrand::Rng::with_seed(9), 0);
        for _ in 0..3000 {
            let mut record = sample::record(&mut rng);
            record.sensor = rng.choice(["gps", "wifi"]).unwrap().into();
            let keys = ["lat", "lon", "alt_m", "speed_mps", "heading_deg", "accuracy_m", "battery_pct", "tid"];
            record.values = keys.map(|key| (key, sample::value(&mut rng))).into_iter().collect();
            let [json, form] = [OWNTRACKS, OSMAND].map(|format| String::from_utf8(format.encode([&record])).unwrap());
            let lines = usize::from(OSMAND.carries(&record));
            assert_eq!([json.lines().count(), form.lines().count()], [lines; 2]);
            let Some(position) = Position::of(&record) else { continue };
            carried += 1;
            let json: serde_json::Value = json.parse().unwrap();
            assert!(json["lat"].is_number() && json["tid"].is_string(), "{json}");
            let form: Vec<_> = form_urlencoded::parse(form.trim_end().as_bytes()).collect();
            assert_eq!(form[0], ("id".into(), record.device.as_str().into()));
            assert!(form[1..].iter().all(|(_, value)| value.parse::<f64>().is_ok_and(f64::is_finite)), "{form:?}");
            assert_eq!(form[2].1.parse(), Ok(position.point.lat));
        }
        assert!(carried > 50, "{carried}");
    }
}
