//! The form that Traccar reads on its OsmAnd port.

mod read;

use compact_str::ToCompactString;
pub use read::read_osmand;

use super::{
    Format, Frame, Layout,
    json::Lines,
    tracker::{self, BATTERY_PCT, CHARGING, Position},
};
use crate::{Record, Value};

pub const OSMAND: Format = Format {
    only: Some(tracker::POSITIONS),
    one_at_a_time: true,
    verdict: Some(tracker::verdict),
    ..Format::new(
        "osmand",
        "a form for each position, as Traccar reads it",
        "application/x-www-form-urlencoded",
        Layout::Framed(&Frame::table("id=", 0)),
        || Box::new(Lines(write)),
    )
};

const KNOTS_PER_MPS: f64 = 3600.0 / 1852.0;

fn write(record: &Record, out: &mut Vec<u8>) {
    let Some(position) = Position::of(record) else { return };
    let (number, flag) = (|key| position.number(key).map(Value::from), |key| position.flag(key).map(Value::from));
    // Traccar takes a small number for seconds.
    let millis = record.time.millis();
    let timestamp = if millis < i32::MAX.into() { millis / 1000 } else { millis };
    let pairs = [
        ("id", Some(position.text("id").unwrap_or_else(|| record.device.clone()).into())),
        ("timestamp", Some(timestamp.into())),
        ("lat", Some(position.point.lat.into())),
        ("lon", Some(position.point.lon.into())),
        ("altitude", number("alt_m")),
        ("speed", position.number("speed_mps").map(|speed| Value::rounded(speed * KNOTS_PER_MPS, 2))),
        ("bearing", number("heading_deg")),
        ("accuracy", number("accuracy_m")),
        ("batt", number(BATTERY_PCT)),
        ("charge", flag(CHARGING)),
        ("mock", flag("mock")),
    ];
    let known = pairs.into_iter().filter_map(|(key, value)| Some((key, value?.to_compact_string())));
    out.extend(form_urlencoded::Serializer::new(String::new()).extend_pairs(known).finish().bytes());
    out.push(b'\n');
}

#[cfg(test)]
mod tests {
    use super::{tracker::tests::fix, *};
    use crate::Time;

    #[test]
    fn it_has_milliseconds_and_knots() {
        let written = |record| String::from_utf8(OSMAND.encode([&record])).unwrap();
        assert_eq!(
            written(fix(r#","speed_mps":10,"heading_deg":90.5,"battery_pct":80,"charging":false"#)),
            "id=van+7&timestamp=1798873200923&lat=48.1&lon=-11.5&speed=19.44&bearing=90.5&batt=80.0&charge=false\n"
        );
        assert_eq!(
            written(Record { time: Time::saturating(5000), ..fix(r#","id":"a&lat=0""#) }),
            "id=a%26lat%3D0&timestamp=5&lat=48.1&lon=-11.5\n"
        );
    }
}
