//! What a tracking app tells in one message, and the records that follow from it.

use serde_json::Value as Json;

use crate::{Fields, Record, Text, Time, Value, geo::Point};

/// A message of OwnTracks, OsmAnd or Traccar Client.
#[derive(Debug, Default)]
pub struct Report {
    /// What the sender calls itself.
    pub name: Option<Text>,
    /// They have no device and no run, so their time and content identify them.
    pub records: Vec<Record>,
}

/// In the records' units, but with the apps' marks for the unknown: -1, or 0 where that can be no measurement.
#[derive(Default)]
pub struct Fix {
    pub lat: Option<f64>,
    pub lon: Option<f64>,
    pub alt_m: Option<f64>,
    pub speed_mps: Option<f64>,
    pub heading_deg: Option<f64>,
    pub accuracy_m: Option<f64>,
    pub mock: bool,
}

impl Report {
    /// Unless it has no values.
    pub(crate) fn add(&mut self, time: Time, sensor: &str, values: Fields) {
        if !values.is_empty() {
            self.records.push(Record { time, sensor: sensor.into(), values, ..Record::default() });
        }
    }

    /// An app without a fix sends no position, or (0, 0).
    pub(crate) fn add_fix(&mut self, time: Time, fix: Fix) -> Result<(), String> {
        let Point { lat, lon } = match (fix.lat, fix.lon) {
            (None, None) | (Some(0.0), Some(0.0)) => return Ok(()),
            (Some(lat), Some(lon)) => Point::new(lat, lon)
                .ok_or_else(|| format!("there is no place at latitude {lat:?}, longitude {lon:?}"))?,
            _ => return Err("a position needs both a latitude and a longitude".into()),
        };
        let mut values = Fields::from_iter([("lat", lat), ("lon", lon)]);
        let rounded = |number| Value::rounded(number, 2);
        values.add_some("alt_m", fix.alt_m.filter(|&metres| metres != 0.0).map(rounded));
        values.add_some("speed_mps", fix.speed_mps.filter(|&speed| speed >= 0.0).map(rounded));
        values.add_some("heading_deg", fix.heading_deg.filter(|degrees| (0.0..=360.0).contains(degrees)).map(rounded));
        values.add_some("accuracy_m", fix.accuracy_m.filter(|&metres| metres > 0.0).map(rounded));
        values.add_some("mock", fix.mock.then_some(true));
        self.add(time, "gps", values);
        Ok(())
    }

    /// An app that cannot read the battery gives a level of -1, and says that it does not charge.
    pub(crate) fn add_battery(
        &mut self,
        time: Time,
        level: Option<f64>,
        charging: Option<bool>,
        plugged: Option<bool>,
    ) {
        if level.is_none_or(|level| (0.0..=100.0).contains(&level)) {
            let mut values = Fields::new();
            values.add_some("level_pct", level.map(|level| Value::rounded(level, 1)));
            values.add_some("charging", charging);
            values.add_some("plugged", plugged);
            self.add(time, "battery", values);
        }
    }
}

pub fn parse_json(body: &[u8]) -> Result<Json, String> {
    serde_json::from_slice(body).map_err(|error| format!("the body is not JSON: {error}"))
}

/// With or without quotes. `None` for what is missing, empty or `NaN`.
pub fn number(message: &Json, key: &str) -> Result<Option<f64>, String> {
    match &message[key] {
        Json::Null => Ok(None),
        Json::String(text) if text.is_empty() => Ok(None),
        given => match given.as_f64().or_else(|| given.as_str()?.trim().parse().ok()) {
            Some(number) => Ok(number.is_finite().then_some(number)),
            None => Err(format!("`{key}` is {:.60}, which is no number", given.to_string())),
        },
    }
}

pub fn text<'a>(message: &'a Json, key: &str) -> Option<&'a str> {
    message[key].as_str().filter(|text| !text.is_empty())
}

/// Seconds or milliseconds since 1970, or a text. A wrong clock is no reason to refuse, since the
/// app would send that message for ever, and nothing after it.
pub fn time(message: &Json, key: &str) -> Result<Option<Time>, String> {
    /// As seconds this is in the year 5138, and as milliseconds in 1973.
    const LEAST_MILLIS: f64 = 1e11;
    let of_count = |count: f64| Time::saturating((count * if count < LEAST_MILLIS { 1e3 } else { 1.0 }).round() as i64);
    number(message, key).map(|count| count.map(of_count)).or_else(|_| {
        text(message, key).unwrap_or_default().parse().map(Some).map_err(|error| format!("in `{key}`: {error}"))
    })
}

#[cfg(test)]
pub(crate) mod tests {
    use serde_json::json;

    use super::*;
    use crate::{
        format::{OSMAND, OWNTRACKS, read_osmand, read_owntracks, tracker::tests::fix},
        sample,
    };

    /// Each record's milliseconds, values and nodes, by sensor.
    pub fn shown(report: Result<Report, String>) -> Json {
        let show = |Record { sensor, time, values, nodes, .. }| match nodes {
            Some(nodes) => (sensor.into(), json!([time.millis(), nodes])),
            None => (sensor.into(), json!([time.millis(), values])),
        };
        Json::Object(report.unwrap().records.into_iter().map(show).collect())
    }

    #[test]
    fn a_position_reads_back_as_exactly_as_each_format_carries_it() {
        let mut rng = fastrand::Rng::with_seed(22);
        for _ in 0..2000 {
            let ranges = [("lat", -90, 90), ("lon", -180, 180), ("alt_m", 1, 9000), ("speed_mps", 0, 300)];
            let ranges = ranges.into_iter().chain([("heading_deg", 0, 359), ("accuracy_m", 1, 5000)]);
            let between = |(key, low, high): (_, i32, i32)| (key, f64::from(low) + rng.f64() * f64::from(high - low));
            let values = Fields::from_iter(ranges.map(between));
            let record =
                Record { values, time: Time::saturating(rng.i64(200_000_000..4_000_000_000) * 1000), ..fix("") };
            for (report, tolerance) in [
                (read_owntracks(&OWNTRACKS.encode([&record]), Time::MIN), 0.5),
                (read_osmand("", &OSMAND.encode([&record]), Time::MIN), 0.01),
            ] {
                let back = &report.unwrap().records[0];
                assert_eq!((back.time, Point::of(&back.values)), (record.time, Point::of(&record.values)));
                for (key, value) in record.values.iter() {
                    let error = back.values.get(key).unwrap().as_f64().unwrap() - value.as_f64().unwrap();
                    assert!(error.abs() <= tolerance, "{key}: {back:?}");
                }
            }
        }
    }

    #[test]
    fn any_values_give_a_refusal_or_a_real_place() {
        let (mut rng, mut places) = (fastrand::Rng::with_seed(23), 0);
        let keys = "lat lon tst timestamp location alt vel speed cog batt bs p BSSID wifi cell valid topic";
        for _ in 0..5000 {
            let mut message = json!({"_type": "location", "lat": 0, "lon": 0});
            let chosen = rng.choose_multiple(keys.split(' '), 4);
            chosen.iter().for_each(|key| message[key] = json!(sample::value(&mut rng)));
            let pairs = message.as_object().unwrap().iter().map(|(key, value)| (key, value.to_string()));
            let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(pairs).finish();
            let reports =
                [read_owntracks(message.to_string().as_bytes(), Time::MIN), read_osmand(&query, b"", Time::MIN)];
            for record in reports.into_iter().flatten().flat_map(|report| report.records) {
                let is_place = Point::of(&record.values).is_some_and(|at| (at.lat, at.lon) != (0.0, 0.0));
                assert_eq!(is_place, record.sensor == "gps", "{message}");
                places += u32::from(is_place);
            }
        }
        assert!(places > 20, "{places}");
    }
}
