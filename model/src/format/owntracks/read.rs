//! Reads what the OwnTracks apps post in their HTTP mode.

use serde_json::Value as Json;

use super::KMH_PER_MPS;
use crate::{
    Fields, Text, Time, Value,
    format::tracker::reading::{Fix, Report, number, parse_json, text, time},
    node,
};

/// What Android tells an app that may not know the access point.
const WITHHELD: [&str; 2] = ["02:00:00:00:00:00", "<unknown ssid>"];

/// An empty body, and a message that is no observation, give no records. The time defaults to `now`.
pub fn read_owntracks(body: &[u8], now: Time) -> Result<Report, String> {
    if body.trim_ascii().is_empty() {
        return Ok(Report::default());
    }
    let message = parse_json(body)?;
    let mut report = Report { name: sender(&message), records: Vec::new() };
    match text(&message, "_type").ok_or("it is no OwnTracks message, since it has no `_type`")? {
        "location" => add_location(&mut report, &message, now)?,
        "transition" => {
            let mut values = Fields::new();
            values.add_some("name", text(&message, "desc"));
            values.add_some("inside", text(&message, "event").map(|event| event == "enter"));
            report.add(time(&message, "tst")?.unwrap_or(now), "region", values);
        }
        "encrypted" => {
            return Err("the hub cannot read encrypted payloads; remove the app's encryption key, and use HTTPS".into());
        }
        _ => {}
    }
    Ok(report)
}

/// `USER-DEVICE` from the topic `owntracks/USER/DEVICE`, which an event extends. Else the tracker id.
fn sender(message: &Json) -> Option<Text> {
    let levels = Vec::from_iter(text(message, "topic").unwrap_or_default().split('/').skip(1).take(2));
    if levels.is_empty() { text(message, "tid").map(Text::from) } else { Some(levels.join("-").into()) }
}

fn add_location(report: &mut Report, message: &Json, now: Time) -> Result<(), String> {
    let number = |key| number(message, key);
    let fixed = time(message, "tst")?.unwrap_or(now);
    let fix = Fix {
        lat: Some(number("lat")?.ok_or("the location has no `lat`")?),
        lon: Some(number("lon")?.ok_or("the location has no `lon`")?),
        alt_m: number("alt")?,
        speed_mps: number("vel")?.map(|speed| speed / KMH_PER_MPS),
        heading_deg: number("cog")?,
        accuracy_m: number("acc")?,
        mock: false,
    };
    report.add_fix(fixed, fix)?;

    // The fix may be old, and the rest is from when the message was made.
    let made = time(message, "created_at")?.unwrap_or(fixed);
    let (charging, plugged) = match number("bs")? {
        Some(1.0) => Some((false, false)),
        Some(2.0) => Some((true, true)),
        Some(3.0) => Some((false, true)),
        _ => None,
    }
    .unzip();
    report.add_battery(made, number("batt")?, charging, plugged);
    let pascals = number("p")?.filter(|&kpa| kpa > 0.0).map(|kpa| ("pressure_pa", Value::rounded(kpa * 1000.0, 1)));
    report.add(made, "pressure", pascals.into_iter().collect());
    report.add(made, "network", network(message));
    Ok(())
}

fn network(message: &Json) -> Fields {
    let told = |key| text(message, key).filter(|text| !WITHHELD.contains(text));
    // iOS leaves out the leading zero of each byte.
    let padded = |mac: &str| String::from_iter(mac.split(':').map(|byte| format!("{byte:0>2}")));
    let mut values = Fields::new();
    values.add_some("ap_mac", told("BSSID").and_then(|mac| node::mac(&padded(mac))));
    values.add_some("ap_ssid", told("SSID"));
    let links = [("w", "wifi"), ("m", "cellular"), ("o", "none")];
    values.add_some("type", links.into_iter().find(|link| Some(link.0) == told("conn")).map(|link| link.1));
    values
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::format::tracker::reading::tests::shown;

    fn read(message: Json) -> Result<Report, String> {
        read_owntracks(message.to_string().as_bytes(), Time::saturating(7))
    }

    #[test]
    fn a_location_has_the_usual_keys_and_units() {
        let report = read(json!({"_type": "location", "topic": "owntracks/jo/phone", "tid": "jp", "tst": 100,
            "created_at": 160, "lat": 48.1, "lon": 11.5, "alt": 520, "vel": 36, "cog": 90, "acc": 5, "vac": 3,
            "batt": 100, "bs": 3, "p": 95.123, "conn": "w", "BSSID": "2:1A:b0:0:0:1", "SSID": "lab", "inregions": []}));
        assert_eq!(report.as_ref().unwrap().name.as_deref(), Some("jo-phone"));
        let expected = json!({
            "gps": [100_000, {"lat": 48.1, "lon": 11.5, "alt_m": 520.0, "speed_mps": 10.0, "heading_deg": 90.0, "accuracy_m": 5.0}],
            "battery": [160_000, {"level_pct": 100.0, "charging": false, "plugged": true}],
            "pressure": [160_000, {"pressure_pa": 95123.0}],
            "network": [160_000, {"ap_mac": "02:1a:b0:00:00:01", "ap_ssid": "lab", "type": "wifi"}],
        });
        assert_eq!(shown(report), expected);
    }

    #[test]
    fn what_the_app_does_not_know_is_left_out() {
        let report = read(json!({"_type": "location", "lat": 0, "lon": 11.5, "alt": 0, "vel": -1, "cog": -1, "acc": 0,
            "batt": -1, "bs": 0, "BSSID": WITHHELD[0], "SSID": WITHHELD[1]}));
        assert_eq!(shown(report), json!({"gps": [7, {"lat": 0.0, "lon": 11.5}]}));
        let report = read(json!({"_type": "location", "lat": 0, "lon": 0, "batt": 0}));
        assert_eq!(shown(report), json!({"battery": [7, {"level_pct": 0.0}]}));
    }
}
