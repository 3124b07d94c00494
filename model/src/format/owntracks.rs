//! The `location` message of OwnTracks.

mod read;

pub use read::read_owntracks;
use serde::Serialize;

use super::{
    Format, Frame, Layout,
    json::{Lines, member},
    tracker::{self, BATTERY_PCT, CHARGING, Position},
};
use crate::{Record, Text};

pub const OWNTRACKS: Format = Format {
    only: Some(tracker::POSITIONS),
    one_at_a_time: true,
    verdict: Some(tracker::verdict),
    ..Format::new(
        "owntracks",
        "an OwnTracks location for each position",
        "application/json",
        Layout::Framed(&Frame::table(r#"{"_type":"location","tid":"#, 0)),
        || Box::new(Lines(write)),
    )
};

const KMH_PER_MPS: f64 = 3.6;
/// A value of `bs`.
const BATTERY_CHARGING: u8 = 2;

#[derive(Serialize)]
struct Location {
    _type: &'static str,
    tid: Text,
    #[serde(skip_serializing_if = "Option::is_none")]
    topic: Option<Text>,
    tst: i64,
    lat: f64,
    lon: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    acc: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    alt: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    vel: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cog: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    batt: Option<i32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bs: Option<u8>,
}

fn write(record: &Record, out: &mut Vec<u8>) {
    let Some(position) = Position::of(record) else { return };
    let whole = |key, factor: f64| position.number(key).map(|number| (number * factor).round() as i32);
    let location = Location {
        _type: "location",
        tid: position.text("tid").unwrap_or_else(|| tracker_id(&record.device)),
        topic: position.text("topic"),
        tst: record.time.millis().div_euclid(1000),
        lat: position.point.lat,
        lon: position.point.lon,
        // Zero would mean that it is not known.
        acc: whole("accuracy_m", 1.0).map(|metres| metres.max(1)),
        alt: whole("alt_m", 1.0),
        vel: whole("speed_mps", KMH_PER_MPS),
        cog: whole("heading_deg", 1.0).map(|degrees| degrees.rem_euclid(360)),
        batt: whole(BATTERY_PCT, 1.0),
        // A battery that does not charge may be unplugged or full, which are different values.
        bs: position.flag(CHARGING).filter(|&charging| charging).map(|_| BATTERY_CHARGING),
    };
    member(out, "", &location);
    out.push(b'\n');
}

/// The label on the map: the last two letters or digits of the device's name.
fn tracker_id(device: &str) -> Text {
    let mut last = device.chars().rev().filter(char::is_ascii_alphanumeric).chain(['0'; 2]);
    [last.next(), last.next()].into_iter().rev().flatten().collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::{tracker::tests::fix, *};

    #[test]
    fn it_has_seconds_whole_numbers_and_kilometres_an_hour() {
        let written = |values| serde_json::from_slice::<Value>(&OWNTRACKS.encode([&fix(values)])).unwrap();
        assert_eq!(
            written(""),
            json!({"_type": "location", "tid": "n7", "tst": 1_798_873_200, "lat": 48.1, "lon": -11.5})
        );
        assert_eq!(
            written(
                r#","alt_m":519.6,"speed_mps":10,"heading_deg":359.7,"accuracy_m":0.3,"battery_pct":80.4,"charging":true,"tid":"JJ""#
            ),
            json!({"_type": "location", "tid": "JJ", "tst": 1_798_873_200, "lat": 48.1, "lon": -11.5,
                "alt": 520, "vel": 36, "cog": 0, "acc": 1, "batt": 80, "bs": 2})
        );
    }
}
