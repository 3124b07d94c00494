use serde_json::{Value as Json, json};

use super::HTML;
use crate::{Fields, Record, Time, Value, sample};

fn record(sensor: &str, second: i64, place: Option<(f64, f64)>) -> Record {
    let values = place.into_iter().flat_map(|(lat, lon)| [("lat", lat), ("lon", lon)]).collect();
    Record { sensor: sensor.into(), time: Time::saturating(second * 1000), values, ..Record::default() }
}

fn scan(second: i64, place: Option<(f64, f64)>, name: &str, dbm: i32) -> Record {
    let node = Fields::from_iter([("mac", Value::from("02:01")), ("ssid", name.into()), ("rssi_dbm", dbm.into())]);
    Record { nodes: Some(vec![node]), ..record("wifi", second, place) }
}

fn page(records: &[Record]) -> String {
    String::from_utf8(HTML.encode(records)).unwrap()
}

fn between<'a>(page: &'a str, start: &str, end: &str) -> &'a str {
    page.split_once(start).unwrap().1.split_once(end).unwrap().0
}

fn rows(page: &str) -> Json {
    between(page, r#"type="application/json">"#, "</script>").parse().unwrap()
}

#[test]
fn a_radio_lies_where_it_was_strongest_of_the_places_known() {
    let scans =
        [scan(0, None, "café", -20), scan(1, Some((48.0, 11.0)), "", -70), scan(2, Some((48.5, 11.0)), "", -60)];
    let expected =
        json!([["café", -60, "02:01", "wifi", "", null, 3, "1970-01-01 00:00:00", "48.500000, 11.000000", [0, 0]]]);
    assert_eq!(rows(&page(&scans)), expected);
    assert!(page(&scans).contains("66% with a position"));
    assert!(page(&scans[..1]).contains("there is no map") && page(&[]).contains("no records"));
}

#[test]
fn the_track_crosses_the_date_line_and_no_gap() {
    let fixes = [(101, -179.997), (0, 179.999), (1, -179.999), (2, -179.999), (100, -179.998)];
    let page = page(&fixes.map(|(second, lon)| record("gps", second, Some((0.0, lon)))));
    assert_eq!(between(&page, r#"<path class="track" d=""#, "\""), "M-50000 0l0 0 50000 0M25000 0l0 0 25000 0");
    assert!(page.contains("<b>334 m</b>"));
}

#[test]
fn minutes_are_rounded_to_the_nearest() {
    assert!(page(&[record("gps", 0, None), record("gps", 237, None)]).contains("<b>4 min</b>"));
}

#[test]
fn names_stay_text_wherever_they_appear() {
    let with = |text: &str| {
        let texts = |record: Record, pairs: &[(&str, &str)]| {
            let mut record = Record { device: text.into(), ..record };
            record.values.extend(pairs.iter().copied());
            record.values.add("every_s", 1);
            record
        };
        page(&[
            texts(record("status", 0, None), &[("subject", text), ("state", text), ("reason", text)]),
            texts(record("mark", 1, Some((1.0, 2.0))), &[("text", text)]),
            Record { sensor: text.into(), ..scan(100, None, text, -50) },
        ])
    };
    let name = r#"</script><!--"'><img src=x onerror=alert(1)>&lt;"#;
    let (odd, plain) = (with(name), with("plain"));
    assert_eq!(odd.matches('<').count(), plain.matches('<').count());
    assert_eq!(rows(&odd)[0][0], name);
    assert!(plain.contains("<td class=\"number\">100 s<td>plain<td class=\"prose\">plain: plain"));
}

#[test]
fn any_records_give_a_whole_page() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..200 {
        let mut records = sample::series(&mut rng);
        for _ in 0..rng.usize(..4) {
            let place = (rng.choice([-90.0, 0.0, 48.1, 90.0]).unwrap(), rng.choice([-180.0, 0.0, 180.0]).unwrap());
            records.push(record(rng.choice(["gps", "mark"]).unwrap(), rng.i64(0..100), Some(place)));
        }
        let page = page(&records);
        let drawing = page.split_once("<figure>").map_or("", |(_, rest)| between(rest, "<svg", "</svg>"));
        assert!(page.ends_with("</html>\n") && !drawing.contains("NaN") && !drawing.contains("inf"));
    }
}
