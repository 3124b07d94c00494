//! Reads what OsmAnd and Traccar Client send: a query, a form, or the JSON of Traccar Client 9.

use serde_json::Value as Json;

use super::KNOTS_PER_MPS;
use crate::{
    Fields, Record, Text, Time,
    format::tracker::reading::{Fix, Report, number, parse_json, text, time},
    limits, node,
};

/// The query counts as a part of the form. The time defaults to `now`.
pub fn read_osmand(query: &str, body: &[u8], now: Time) -> Result<Report, String> {
    let body = body.trim_ascii();
    if body.starts_with(b"{") || body.starts_with(b"[") {
        return read_json(&parse_json(body)?, now);
    }
    let (mut form, mut access_points, mut cells) = (Json::Null, Vec::new(), Vec::new());
    for (count, (key, value)) in
        form_urlencoded::parse(query.as_bytes()).chain(form_urlencoded::parse(body)).enumerate()
    {
        match (&*key, value.split_once(',')) {
            _ if count == limits::KEYS => return Err(format!("more than the limit of {} keys", limits::KEYS)),
            ("wifi", _) => access_points.extend(access_point(&value)),
            ("cell", _) => cells.extend(cell(&value)),
            ("location", Some((lat, lon))) => (form["lat"], form["lon"]) = (lat.into(), lon.into()),
            _ => form[&*key] = value.as_ref().into(),
        }
    }
    let time = time(&form, "timestamp")?.unwrap_or(now);
    let mut report = read_form(&form, time)?;
    for (sensor, nodes) in [("wifi", access_points), ("cell", cells)].into_iter().filter(|scan| !scan.1.is_empty()) {
        report.records.push(Record { time, sensor: sensor.into(), nodes: Some(nodes), ..Record::default() });
    }
    Ok(report)
}

fn read_form(form: &Json, time: Time) -> Result<Report, String> {
    let number = |key| number(form, key);
    let flag = |key| text(form, key).map(|flag| flag == "1" || flag.eq_ignore_ascii_case("true"));
    let mut report = Report { name: text(form, "id").or(text(form, "deviceid")).map(Text::from), records: Vec::new() };
    if flag("valid") != Some(false) {
        let fix = Fix {
            lat: number("lat")?,
            lon: number("lon")?,
            alt_m: number("altitude")?,
            // The OsmAnd app has no knots to put into its URL.
            speed_mps: number("speed_mps")?.or(number("speed")?.map(|knots| knots / KNOTS_PER_MPS)),
            heading_deg: number("bearing")?.or(number("heading")?),
            accuracy_m: number("accuracy")?,
            mock: flag("mock") == Some(true),
        };
        report.add_fix(time, fix)?;
    }
    report.add_battery(time, number("batt")?, flag("charge"), None);
    report.add(time, "alarm", alarm(form));
    Ok(report)
}

fn read_json(message: &Json, now: Time) -> Result<Report, String> {
    let location = &message["location"];
    if !location.is_object() {
        return Err("the JSON has no object `location`, as Traccar Client sends it".into());
    }
    let (time, coords) = (time(location, "timestamp")?.unwrap_or(now), &location["coords"]);
    let mut report = Report { name: text(message, "device_id").map(Text::from), records: Vec::new() };
    let fix = Fix {
        lat: number(coords, "latitude")?,
        lon: number(coords, "longitude")?,
        alt_m: number(coords, "altitude")?,
        speed_mps: number(coords, "speed")?,
        heading_deg: number(coords, "heading")?,
        accuracy_m: number(coords, "accuracy")?,
        mock: location["mock"] == true,
    };
    report.add_fix(time, fix)?;
    let level = number(&location["battery"], "level")?.map(|share| share * 100.0);
    report.add_battery(time, level, location["battery"]["is_charging"].as_bool(), None);
    report.add(time, "alarm", alarm(if location["alarm"].is_string() { location } else { &location["extras"] }));
    Ok(report)
}

fn alarm(message: &Json) -> Fields {
    text(message, "alarm").map(|kind| ("kind", kind)).into_iter().collect()
}

/// `MAC,RSSI`
fn access_point(given: &str) -> Option<Fields> {
    let mut parts = given.split(',');
    let mut node = Fields::from_iter([("mac", node::mac(parts.next()?)?)]);
    node.add_some("rssi_dbm", signal(parts.next()));
    Some(node)
}

/// `MCC,MNC,AREA,ID`, and perhaps `,RSSI`
fn cell(given: &str) -> Option<Fields> {
    let mut parts = given.split(',');
    let mut node = Fields::from_iter([("mcc", parts.next()?), ("mnc", parts.next()?)]);
    for key in ["area", "cell_id"] {
        node.add(key, parts.next()?.parse::<i64>().ok()?);
    }
    node.add_some("rssi_dbm", signal(parts.next()));
    Some(node)
}

fn signal(given: Option<&str>) -> Option<i16> {
    given?.parse().ok().filter(|&dbm| dbm < 0)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::format::tracker::reading::tests::shown;

    fn read(query: &str, body: &str) -> Result<Report, String> {
        read_osmand(query, body.as_bytes(), Time::saturating(7))
    }

    #[test]
    fn a_form_has_knots_and_any_kind_of_time() {
        let gps = json!([1_798_873_200_000_i64, {"lat": 48.1, "lon": 11.5, "speed_mps": 10.0}]);
        for (query, body) in [
            ("lat=48.1&lon=11.5&speed=19.44&timestamp=1798873200", ""),
            ("token=a", "location=48.1,11.5&speed=19.44&timestamp=1798873200000&altitude=0.0&accuracy=NaN\n"),
            ("lat=48.1&lon=11.5&speed_mps=10&timestamp=2027-01-02T08%3A00%3A00%2B01%3A00&valid=1&bearing=", ""),
        ] {
            assert_eq!(shown(read(query, body)), json!({"gps": gps}), "{query}");
        }
    }

    #[test]
    fn an_invalid_fix_leaves_the_rest() {
        let query = "valid=false&lat=1&lon=2&batt=80&charge=true&alarm=sos&wifi=02-1A-B0-00-00-01,-70&cell=262,01,7,99";
        let expected = json!({
            "battery": [7, {"level_pct": 80.0, "charging": true}],
            "alarm": [7, {"kind": "sos"}],
            "wifi": [7, [{"mac": "02:1a:b0:00:00:01", "rssi_dbm": -70}]],
            "cell": [7, [{"mcc": "262", "mnc": "01", "area": 7, "cell_id": 99}]],
        });
        assert_eq!(shown(read(query, "")), expected);
    }

    #[test]
    fn json_has_metres_a_second_and_a_share_of_the_battery() {
        let message = |speed, level| {
            let coords = json!({"latitude": 48.1, "longitude": 11.5, "speed": speed, "heading": -1, "accuracy": 5});
            let battery = json!({"level": level, "is_charging": false});
            let location = json!({"timestamp": "1970-01-01T00:00:01.5Z", "coords": coords, "battery": battery});
            shown(read("", &json!({"device_id": "a", "location": location}).to_string()))
        };
        let gps = json!([1500, {"lat": 48.1, "lon": 11.5, "speed_mps": 10.0, "accuracy_m": 5.0}]);
        assert_eq!(message(10, 0.57), json!({"gps": gps, "battery": [1500, {"level_pct": 57.0, "charging": false}]}));
        assert_eq!(message(-1, -1.0), json!({"gps": [1500, {"lat": 48.1, "lon": 11.5, "accuracy_m": 5.0}]}));
    }

    #[test]
    fn what_no_app_would_send_is_refused_with_its_cause() {
        for (query, cause) in [
            ("lat={0}&lon={1}", r#"`lat` is "{0}", which is no number"#),
            ("lat=48,1&lon=11,5", "no number"),
            ("lat=48.1", "both a latitude and a longitude"),
            ("lat=148.1&lon=11.5", "no place"),
            ("lat=1&lon=2&timestamp=2027-01-02+07:00:00", "no zone"),
            (&"a=1&".repeat(5000), "limit of 4096 keys"),
        ] {
            assert!(read(query, "").unwrap_err().contains(cause), "{query}");
        }
    }
}
