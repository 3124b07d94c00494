//! What the page needs of the records, in bounded memory.

use std::{
    collections::BTreeMap,
    fmt::{self, Write},
};

use compact_str::ToCompactString;
use indexmap::IndexMap;

use super::{Map, Silences, escaped};
use crate::{Fields, Record, Text, Time, geo::Point, sighting::Sighting};

/// Beyond this the track is thinned evenly. It is 11 days at 1 Hz.
const MAX_FIXES: usize = 1_000_000;
/// What lies beyond these is counted, and the page says so.
pub const MAX_RADIOS: usize = 500_000;
pub const MAX_MARKS: usize = 5000;
const MAX_SENSORS: usize = 256;

#[derive(Default)]
pub struct Findings {
    pub device: Text,
    pub times: Option<(Time, Time)>,
    pub records: u64,
    pub scans: u64,
    pub scans_with_position: u64,
    pub sensors: BTreeMap<Text, u64>,
    pub fixes: u64,
    track: Vec<(Time, Point)>,
    /// The track holds one in two to the power of this.
    halvings: u32,
    /// By sensor and id.
    pub radios: IndexMap<(Text, Text), Radio>,
    pub has_more_radios: bool,
    pub marks: Vec<(Time, Text, Option<Point>)>,
    pub mark_count: u64,
    pub silences: Silences,
    /// If lower than [`MAX_FIXES`] and [`MAX_RADIOS`].
    limit: Option<usize>,
}

pub struct Radio {
    /// The strongest sighting, of those with a position if there are any.
    pub best: Sighting,
    pub place: Option<Point>,
    pub first: Time,
    pub sightings: u64,
}

impl Findings {
    /// Keeps no more fixes than this, and no more radios.
    pub fn at_most(limit: usize) -> Self {
        Self { limit: Some(limit), ..Self::default() }
    }

    pub fn note(&mut self, record: &Record) {
        let (time, place) = (record.time, Point::of(&record.values));
        if self.records == 0 {
            self.device = record.device.clone();
        }
        self.records += 1;
        self.times = Some(self.times.map_or((time, time), |(from, until)| (from.min(time), until.max(time))));
        if self.sensors.len() < MAX_SENSORS || self.sensors.contains_key(&record.sensor) {
            *self.sensors.entry(record.sensor.clone()).or_default() += 1;
        }
        self.silences.note(record);
        match (record.sensor.as_str(), place) {
            ("gps", Some(place)) => self.add_fix(time, place),
            ("mark", _) => {
                self.mark_count += 1;
                let text = record.values.get("text").map(|text| text.to_compact_string()).unwrap_or_default();
                self.marks.extend((self.marks.len() < MAX_MARKS).then_some((time, text, place)));
            }
            _ => {}
        }
        if let Some(nodes) = &record.nodes {
            self.scans += 1;
            self.scans_with_position += u64::from(place.is_some());
            nodes.iter().for_each(|node| _ = self.add_node(record, node, place));
        }
    }

    fn add_fix(&mut self, time: Time, place: Point) {
        if self.fixes.trailing_zeros() >= self.halvings {
            self.track.push((time, place));
        }
        self.fixes += 1;
        if self.track.len() == self.limit.unwrap_or(MAX_FIXES) {
            self.track = self.track.iter().copied().step_by(2).collect();
            self.halvings += 1;
        }
    }

    fn add_node(&mut self, record: &Record, node: &Fields, place: Option<Point>) -> Option<()> {
        let mut heard = Sighting::of(node)?;
        let (key, has_room) =
            ((record.sensor.clone(), heard.id.clone()), self.radios.len() < self.limit.unwrap_or(MAX_RADIOS));
        match self.radios.get_mut(&key) {
            Some(radio) => {
                (radio.first, radio.sightings) = (radio.first.min(record.time), radio.sightings + 1);
                if (place.is_some(), heard.rssi_dbm) > (radio.place.is_some(), radio.best.rssi_dbm) {
                    radio.place = place;
                    std::mem::swap(&mut radio.best, &mut heard);
                }
                // A hidden network or a beacon tells its name only now and then.
                if radio.best.name.is_empty() {
                    radio.best.name = heard.name;
                }
            }
            None if has_room => {
                _ = self.radios.insert(key, Radio { best: heard, place, first: record.time, sightings: 1 })
            }
            None => self.has_more_radios = true,
        }
        Some(())
    }

    /// The track in the order of time, cut where fixes are missing: nobody knows the way in between.
    pub fn take_stretches(&mut self) -> Vec<Vec<Point>> {
        const SHORTEST_CUT_MS: i64 = 10_000;
        let mut track = std::mem::take(&mut self.track);
        track.sort_by_key(|(time, _)| *time);
        let step = |from: &(Time, Point), to: &(Time, Point)| to.0.millis() - from.0.millis();
        let mut steps: Vec<_> = track.windows(2).map(|pair| step(&pair[0], &pair[1])).collect();
        steps.sort_unstable();
        let longest = steps.get(steps.len() / 2).map_or(0, |usual| usual * 5).max(SHORTEST_CUT_MS);
        let stretches = track.chunk_by(|from, to| step(from, to) <= longest);
        stretches.map(|stretch| stretch.iter().map(|(_, place)| *place).collect()).collect()
    }

    /// Draws the track, the radios and the marks, and gives their map. `None` if nothing has a place.
    pub fn draw(&self, stretches: &[Vec<Point>], out: &mut String) -> Result<Option<Map>, fmt::Error> {
        let others = self.radios.values().map(|radio| radio.place).chain(self.marks.iter().map(|mark| mark.2));
        let Some(map) = Map::around(stretches.iter().flatten().copied().chain(others.flatten())) else {
            return Ok(None);
        };
        let mut layers = String::new();
        map.path("track", stretches.iter().map(|stretch| stretch.iter().copied()), &mut layers)?;
        for (class, is_wifi) in [("wifi", true), ("other", false)] {
            let radios = self.radios.iter().filter(|((sensor, _), _)| (sensor == "wifi") == is_wifi);
            let mut places: Vec<_> = radios.filter_map(|(_, radio)| radio.place).collect();
            places.sort_by_cached_key(|place| map.spot(*place));
            places.dedup();
            map.path(class, places.into_iter().map(std::iter::once), &mut layers)?;
        }
        for (number, (_, text, place)) in (1..).zip(&self.marks) {
            if let Some((x, y)) = place.map(|place| map.spot(place)) {
                let text = escaped(text);
                write!(
                    layers,
                    r#"<g class="mark"><title>{text}</title><path d="M{x} {y}h0"/><text x="{x}" y="{y}" dy=".35em">{number}</text></g>"#
                )?;
            }
        }
        let legend = concat!(
            r#"<span class="track">Track</span><span class="wifi">Wi-Fi</span>"#,
            r#"<span class="other">Beacons and others</span><span class="mark">Marks</span>"#,
            "Radios are drawn where they were heard strongest. North is up."
        );
        map.write(&layers, legend, out).map(|()| Some(map))
    }
}
