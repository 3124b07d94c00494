//! A device's numbers over time, in the same memory and markup for any range.

use std::{collections::BTreeMap, fmt::Write};

use maud::{Markup, html};
use umfeld_model::{
    Record, Text, Time,
    format::html::{Silences, moment},
    grouped,
};

use super::range::Range;
use crate::{context::Health, web::parts::name};

/// The readings of each column are drawn as their mean, in a band from the lowest to the highest.
const COLUMNS: usize = 240;
const WIDTH: f64 = 2400.0;
const HEIGHT: f64 = 1000.0;
const MAX_CHARTS: usize = 60;
/// The map shows places, and scans only repeat the rest from the last fix.
const PLACE: [&str; 2] = ["lat", "lon"];
const STAMPED: [&str; 3] = ["alt_m", "accuracy_m", "fix_age_s"];

#[derive(Default)]
pub struct Charts {
    sensors: BTreeMap<Text, BTreeMap<Text, Series>>,
    count: usize,
    has_more: bool,
}

#[derive(Default)]
struct Series {
    /// Those that have readings, in the order of time.
    columns: Vec<Column>,
    latest: f64,
}

struct Column {
    index: usize,
    first: Time,
    last: Time,
    low: f64,
    high: f64,
    mean: f64,
    count: f64,
}

impl Charts {
    /// Takes the records of the range in the order of time.
    pub fn note(&mut self, record: &Record, range: &Range) {
        if matches!(record.sensor.as_str(), "status" | "mark") {
            return;
        }
        let index = ((record.time.millis() - range.from.millis()) * COLUMNS as i64 / range.millis()) as usize;
        let is_drawn = |key: &str| !(PLACE.contains(&key) || record.nodes.is_some() && STAMPED.contains(&key));
        let numbers = record.values.iter().filter_map(|(key, value)| Some((key.as_str(), value.as_f64()?)));
        let heard = record.nodes.as_ref().map(|nodes| ("nodes heard", nodes.len() as f64));
        for (key, number) in numbers.filter(|(key, number)| is_drawn(key) && number.is_finite()).chain(heard) {
            if let Some(series) = self.sensors.get_mut(&record.sensor).and_then(|all| all.get_mut(key)) {
                series.add(index, record.time, number);
            } else if self.count < MAX_CHARTS {
                let series = self.sensors.entry(record.sensor.clone()).or_default().entry(key.into()).or_default();
                series.add(index, record.time, number);
                self.count += 1;
            } else {
                self.has_more = true;
            }
        }
    }

    pub fn show(&self, range: &Range, silences: &Silences, health: &Health) -> Markup {
        // The range's length says which part of a time tells its ends apart.
        let part = if range.millis() < 6 * 3_600_000 { 11..19 } else { 5..16 };
        html! {
            @if self.count == 0 { p.card { "No numbers were recorded in this range." } }
            .charts data-from=(range.from.millis()) data-to=(range.to.millis()) {
                @for (sensor, all) in &self.sensors {
                    @let gaps = starts_of_gaps(silences, sensor);
                    @let allowed = health.of_sensor(sensor).and_then(|sensor| sensor.longest_silence_ms());
                    @for (key, series) in all {
                        @let (low, high) = series.bounds();
                        @let (line, band) = series.paths(range, &gaps, allowed);
                        section.card.chart {
                            h3 { span { small { (name(sensor)) } " " (name(key)) } b title="The latest" { (figure(series.latest)) } }
                            svg role="img" aria-label={ (sensor) " " (key) } viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } preserveAspectRatio="none" {
                                path.band d=(band) {}
                                path.line d=(line) {}
                            }
                            .ends.values { span { (figure(high)) } @if low < high { span { (figure(low)) } } }
                            .ends { @for end in [range.from, range.to] { span { (moment(end)[part.clone()]) } } }
                        }
                    }
                }
            }
            @if self.has_more { p { "Only the first " (MAX_CHARTS) " values are drawn. The tables have all." } }
        }
    }
}

fn starts_of_gaps(silences: &Silences, sensor: &str) -> Vec<Time> {
    let mut starts = Vec::from_iter(silences.gaps().iter().filter(|gap| gap.sensor == sensor).map(|gap| gap.from));
    starts.sort_unstable();
    starts
}

impl Series {
    fn add(&mut self, index: usize, time: Time, number: f64) {
        self.latest = number;
        match self.columns.last_mut().filter(|column| column.index >= index) {
            Some(column) => {
                (column.last, column.low, column.high) = (time, column.low.min(number), column.high.max(number));
                column.count += 1.0;
                column.mean += number / column.count - column.mean / column.count;
            }
            None => {
                let (first, last, low, high, mean) = (time, time, number, number, number);
                self.columns.push(Column { index, first, last, low, high, mean, count: 1.0 });
            }
        }
    }

    fn bounds(&self) -> (f64, f64) {
        self.columns
            .iter()
            .fold((f64::MAX, f64::MIN), |(low, high), column| (low.min(column.low), high.max(column.high)))
    }

    /// The line breaks at the sensor's gaps, and where this value alone stays away for unusually long.
    fn paths(&self, range: &Range, gaps: &[Time], allowed_ms: Option<i64>) -> (String, String) {
        let step = |from: &Column, to: &Column| to.first.millis() - from.last.millis();
        let mut steps = Vec::from_iter(self.columns.windows(2).map(|pair| step(&pair[0], &pair[1])));
        steps.sort_unstable();
        let usual = steps.get(steps.len().saturating_sub(1) / 2).copied().unwrap_or(0);
        let is_joined = |from: &Column, to: &Column| {
            let next_gap = gaps.get(gaps.partition_point(|&start| start < from.last));
            step(from, to) <= allowed_ms.unwrap_or(0).max(5 * usual) && next_gap.is_none_or(|&start| start >= to.first)
        };
        let (low, high) = self.bounds();
        let spot = |column: &Column, number: f64| {
            let time = column.first.millis().midpoint(column.last.millis()) - range.from.millis();
            // In halves, since the span of two numbers may be more than a number can be.
            let share = (high / 2.0 - number / 2.0) / (high / 2.0 - low / 2.0);
            let share = if share.is_finite() { share } else { 0.5 };
            format!("{:.0} {:.0} ", time as f64 / range.millis() as f64 * WIDTH, share * HEIGHT)
        };
        let (mut line, mut band) = (String::new(), String::new());
        for stretch in self.columns.chunk_by(is_joined) {
            // With `h0`, a single reading is a dot.
            _ = write!(line, "M{}h0", String::from_iter(stretch.iter().map(|column| spot(column, column.mean))));
            if stretch.iter().any(|column| column.low < column.high) {
                let highs = stretch.iter().map(|column| spot(column, column.high));
                let lows = stretch.iter().rev().map(|column| spot(column, column.low));
                _ = write!(band, "M{}z", String::from_iter(highs.chain(lows)));
            }
        }
        (line, band)
    }
}

fn figure(number: f64) -> String {
    match number.abs() {
        0.0 => "0".into(),
        ..0.001 | 1e15.. => format!("{number:.2e}"),
        size @ 10_000.0.. => format!("{}{}", if number < 0.0 { "-" } else { "" }, grouped(size.round() as u64)),
        size => {
            let scale = if size < 1.0 { 1e5 } else { 100.0 };
            ((number * scale).round() / scale).to_string()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_numbers_stay_within_the_drawing_and_its_points() {
        let mut rng = fastrand::Rng::with_seed(3);
        let odd = [0.0, -0.0, 1.0, -5e-324, 1e-9, f64::MAX, f64::MIN, 12_345.6];
        for _ in 0..100 {
            let to = Time::saturating(rng.choice([1, 1000, i64::MAX]).unwrap());
            let (range, mut charts) = (Range { from: Time::saturating(0), to, last: None }, Charts::default());
            let mut times = Vec::from_iter((0..rng.usize(1..2000)).map(|_| Time::saturating(rng.i64(0..to.millis()))));
            times.sort();
            let kinds = rng.usize(1..=odd.len());
            for time in times {
                let values = [("n", odd[rng.usize(..kinds)])].into_iter().collect();
                charts.note(&Record { time, sensor: "s".into(), values, ..Record::default() }, &range);
            }
            let (line, band) = charts.sensors["s"]["n"].paths(&range, &[], None);
            let paths = (line + &band).replace("h0", " ").replace(['M', 'z'], " ");
            let numbers = Vec::from_iter(paths.split_whitespace().map(|number| number.parse::<f64>().unwrap()));
            assert!((2..=6 * COLUMNS).contains(&numbers.len()));
            assert!(numbers.chunks(2).all(|xy| (0.0..=WIDTH).contains(&xy[0]) && (0.0..=HEIGHT).contains(&xy[1])));
        }
    }
}
