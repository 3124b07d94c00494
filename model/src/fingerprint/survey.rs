//! Scans with labels, and what their nearest neighbours say of another.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use super::{
    Print, RadioMap,
    smooth::{Around, SmoothMap, surroundings},
};
use crate::{Fields, Record, Value, geo::Point};

/// The values that label a scan. The first three name an area, within which positions may be averaged.
pub const LABEL_KEYS: [&str; 7] = ["place", "building", "floor", "x", "y", "lat", "lon"];
const AREA_KEYS: &[&str] = LABEL_KEYS.split_at(3).0;
const LABEL_BYTES: usize = 256;

const NEIGHBOURS: usize = 16;
/// A neighbour's weight is its similarity to the one power, times its likelihood to the other.
const SIMILARITY_POWER: f32 = 12.0;
const LIKELIHOOD_POWER: f32 = 1.25;
/// With a poorer fit, a scan is from somewhere else.
const KNOWN_FIT: f32 = 0.3;
/// A device stays in its area down to this fit, and until another has so many times its votes.
const STAYING_FIT: f32 = 0.2;
const STAYING_VOTES: f64 = 4.0;

/// One scan of a survey.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Sample {
    pub label: Fields,
    pub print: Print,
}

impl Sample {
    /// `None` if it is no scan, or has no label.
    pub fn of(scan: &Record) -> Result<Option<Self>, String> {
        let label = Fields::from_iter(scan.values.iter().filter(|(key, _)| LABEL_KEYS.contains(&&**key)).cloned());
        if scan.nodes.is_none() || label.is_empty() {
            return Ok(None);
        }
        for keys @ [a, b] in [["x", "y"], ["lat", "lon"]] {
            if keys.iter().any(|key| label.get(key).is_some()) && pair(&label, keys).is_none() {
                return Err(format!("`{a}` and `{b}` go together, and are numbers without quotes"));
            }
        }
        if label.get("lat").is_some() && Point::of(&label).is_none() {
            return Err("`lat` and `lon` are no place on Earth; give other coordinates as `x` and `y`".into());
        }
        match label.iter().find(|(_, value)| value.as_str().is_some_and(|text| text.len() > LABEL_BYTES)) {
            Some((key, _)) => Err(format!("`{key}` is longer than {LABEL_BYTES} bytes")),
            None => Ok(Some(Self { label, print: Print::of(scan) })),
        }
    }
}

fn pair(label: &Fields, [a, b]: [&str; 2]) -> Option<[f64; 2]> {
    Some([label.get(a)?.as_f64()?, label.get(b)?.as_f64()?])
}

/// The same for labels that agree in `keys`, with 1, 1.0 and "1" taken as one.
fn identity(label: &Fields, keys: &[&str]) -> Vec<Option<String>> {
    let spelled = |value: &Value| value.as_f64().map_or_else(|| value.to_string(), |number| number.to_string());
    keys.iter().map(|key| label.get(key).map(spelled)).collect()
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Estimate {
    /// As in the survey, with the position between its spots.
    pub label: Fields,
    /// From 0 to 1: how well the best spot fits, times the area's share of the votes.
    pub confidence: f64,
    /// If not, this is only the least bad guess.
    pub is_known: bool,
}

pub struct Survey {
    map: RadioMap,
    smooth: SmoothMap,
    spots: Vec<Spot>,
    areas: HashMap<Vec<Option<String>>, usize>,
}

/// All scans with the same label.
struct Spot {
    area: usize,
    label: Fields,
    xy: Option<[f64; 2]>,
    lat_lon: Option<[f64; 2]>,
}

impl Survey {
    pub fn new<'a>(samples: impl IntoIterator<Item = &'a Sample>) -> Self {
        let (mut numbers, mut areas, mut spots, mut prints) = (HashMap::new(), HashMap::new(), Vec::new(), Vec::new());
        for Sample { label, print } in samples {
            let number = *numbers.entry(identity(label, &LABEL_KEYS)).or_insert_with(|| {
                let next_area = areas.len();
                let area = *areas.entry(identity(label, AREA_KEYS)).or_insert(next_area);
                let (xy, lat_lon) = (pair(label, ["x", "y"]), pair(label, ["lat", "lon"]));
                spots.push(Spot { area, label: label.clone(), xy, lat_lon });
                prints.push(Vec::new());
                spots.len() - 1
            });
            prints[number].push(print);
        }
        Self { map: RadioMap::new(&prints), smooth: SmoothMap::new(&prints, &around(&spots)), spots, areas }
    }

    /// Whether any label has the key.
    pub fn states(&self, key: &str) -> bool {
        self.spots.iter().any(|spot| spot.label.get(key).is_some())
    }

    pub fn has_area(&self, label: &Fields) -> bool {
        self.areas.contains_key(&identity(label, AREA_KEYS))
    }

    /// From at most one scan of each radio. `None` if they share no node with the survey.
    /// The label of where the device was `before` is favoured, so that it does not flap at a doorway.
    pub fn locate(&mut self, prints: &[Print], before: Option<&Fields>) -> Option<Estimate> {
        let before = before.and_then(|label| self.areas.get(&identity(label, AREA_KEYS))).copied();
        let neighbours = self.weighted_neighbours(prints);
        let voters = Vec::from_iter(neighbours.iter().map(|(spot, weight)| (&self.spots[*spot], *weight)));
        let within = |area| voters.iter().filter(move |(spot, _)| spot.area == area);
        let votes = |area| within(area).map(|(_, weight)| weight).sum::<f64>();
        let favoured = |area| votes(area) * if before == Some(area) { STAYING_VOTES } else { 1.0 };
        // Of equals the first is taken, and so the winning area's best spot.
        let scores = neighbours.iter().map(|(spot, _)| (*spot, favoured(self.spots[*spot].area)));
        let (winner, _) = scores.min_by(|a, b| b.1.total_cmp(&a.1))?;
        let (Spot { area, label, .. }, fit) = (&self.spots[winner], self.map.fit(prints, winner));

        let mut label = label.clone();
        label.retain(|key, _| AREA_KEYS.contains(&key));
        if let Some([x, y]) = mean(within(*area).filter_map(|(spot, weight)| Some((spot.xy?, *weight))), |step| step) {
            label.extend([("x", x), ("y", y)]);
        }
        let short_way = |degrees: f64| degrees - 360.0 * (degrees / 360.0).round();
        let points = within(*area).filter_map(|(spot, weight)| Some((spot.lat_lon?, *weight)));
        if let Some([lat, lon]) = mean(points, short_way) {
            label.extend([("lat", Value::rounded(lat, 7)), ("lon", Value::rounded(short_way(lon), 7))]);
        }
        Some(Estimate {
            label,
            confidence: f64::from(fit) * votes(*area) / voters.iter().map(|(_, weight)| weight).sum::<f64>(),
            is_known: fit >= if before == Some(*area) { STAYING_FIT } else { KNOWN_FIT },
        })
    }

    /// The most similar spot first. The greatest weight is 1.
    fn weighted_neighbours(&mut self, prints: &[Print]) -> Vec<(usize, f64)> {
        let neighbours = self.map.nearest(prints, NEIGHBOURS);
        let spots = Vec::from_iter(neighbours.iter().map(|near| near.spot));
        let mut scores = self.smooth.scores(prints, &spots);
        for (score, near) in scores.iter_mut().zip(neighbours) {
            *score = LIKELIHOOD_POWER * *score + SIMILARITY_POWER * near.similarity.ln();
        }
        let best = scores.iter().copied().fold(f32::MIN, f32::max);
        spots.into_iter().zip(scores).map(|(spot, score)| (spot, f64::from(score - best).exp())).collect()
    }
}

/// What lies around each spot, within its area and its kind of coordinates.
fn around(spots: &[Spot]) -> Vec<Around> {
    let (mut groups, mut around) = (HashMap::<_, (f64, Vec<_>)>::new(), vec![Around::new(); spots.len()]);
    for (number, Spot { area, xy, lat_lon, .. }) in spots.iter().enumerate() {
        let Some([a, b]) = xy.or(*lat_lon) else { continue };
        // Degrees east are shorter than degrees north.
        let scale = if xy.is_some() { 1.0 } else { a.to_radians().cos() };
        let (scale, group) = groups.entry((area, xy.is_some())).or_insert((scale, Vec::new()));
        group.push((number, [a, b * *scale]));
    }
    for (number, others) in groups.into_values().flat_map(|(_, group)| surroundings(group)) {
        around[number] = others;
    }
    around
}

/// Averages steps from the first point, so that one point comes back exactly and longitudes can `wrap`.
fn mean(mut points: impl Iterator<Item = ([f64; 2], f64)>, wrap: impl Fn(f64) -> f64) -> Option<[f64; 2]> {
    let ((first, mut total), mut steps) = (points.next()?, [0.0; 2]);
    for (point, weight) in points {
        steps = [0, 1].map(|axis| steps[axis] + weight * wrap(point[axis] - first[axis]));
        total += weight;
    }
    Some([0, 1].map(|axis| first[axis] + steps[axis] / total.max(f64::MIN_POSITIVE)))
}
