//! The record `place` in a device's context.

use umfeld_model::{
    Fields, Record, Text, Time, Value,
    filter::Latest,
    fingerprint::{Print, Survey},
};

pub const PLACE: &str = "place";
/// The sensors that locate a device.
pub const SCANS: [&str; 2] = ["wifi", "ble"];
/// How long a scan is fresh, if its device never said how often it scans.
const USUAL_FRESH_MS: i64 = 600_000;

/// Each radio's latest scan, if it still holds.
pub fn fresh_scans(context: &Latest, now: Time) -> impl Iterator<Item = &Record> {
    let is_fresh = move |(scan, until): &(&Record, i64)| {
        let until = if *until == i64::MAX { scan.time.millis() + USUAL_FRESH_MS } else { *until };
        SCANS.contains(&scan.sensor.as_str()) && now.millis() < until
    };
    context.iter().filter(is_fresh).map(|(scan, _)| scan)
}

/// Locates by both radios together, so that their scans cannot pull a device back and forth.
/// Gives the new record, unless the scan of `sensor` is stale beside the other's.
pub fn note_place(survey: &mut Survey, context: &mut Latest, sensor: &str) -> Option<Record> {
    let time = SCANS.iter().filter_map(|sensor| context.get(sensor)).map(|scan| scan.time).max()?;
    let device = fresh_scans(context, time).find(|scan| scan.sensor == sensor)?.device.clone();
    let prints = Vec::from_iter(fresh_scans(context, time).map(Print::of));
    let before = context.get(PLACE).filter(|last| time.millis() - last.time.millis() < USUAL_FRESH_MS).and_then(label);
    let estimate = survey.locate(&prints, before.as_ref()).filter(|estimate| estimate.is_known);
    let mut values = Fields::from_iter([("known", estimate.is_some())]);
    if let Some(estimate) = estimate {
        values.extend(renamed(estimate.label, "place", "name"));
        values.add("confidence", Value::rounded(estimate.confidence, 2));
    }
    let record = Record { device, sensor: Text::const_new(PLACE), time, values, ..Record::default() };
    context.note(&record, holds_until(context));
    Some(record)
}

/// Lets the place hold for as long as a scan does.
pub fn follow_scans(context: &mut Latest) {
    if let Some(place) = context.get(PLACE).cloned() {
        context.note(&place, holds_until(context));
    }
}

/// Whether the survey could still give this place.
pub fn is_in_survey(place: &Record, survey: Option<&Survey>) -> bool {
    survey.is_some_and(|survey| label(place).is_none_or(|label| survey.has_area(&label)))
}

fn holds_until(context: &Latest) -> i64 {
    let scans = context.iter().filter(|(scan, _)| SCANS.contains(&scan.sensor.as_str()));
    scans.map(|(_, until)| until).max().unwrap_or(i64::MIN)
}

/// `None` if the place is unknown.
fn label(place: &Record) -> Option<Fields> {
    (place.values.get("known") == Some(&Value::Bool(true))).then(|| renamed(place.values.clone(), "name", "place"))
}

fn renamed(mut fields: Fields, from: &str, to: &str) -> Fields {
    let to = Text::from(to);
    fields.rename(|key| (key == from).then_some(&to));
    fields
}
