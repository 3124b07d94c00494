//! How likely a scan is at a spot, by a radio map that is smoothed over the spots around it.

use std::collections::{BTreeMap, HashMap};

use super::{FAINT_DBM, Print, Radio};
use crate::Text;

/// The chance to hear a node that was never heard at a spot, and one that always was.
const CHANCE: [f32; 2] = [0.02, 0.85];
/// A node that was heard in this share of a spot's scans is expected halfway between its mean and faint.
const RARE: f32 = 0.1;
/// The deviation of a signal from its mean.
const NOISE_DB: f32 = 6.5;

/// The kernel's deviation in an area's usual spacings, and its reach in deviations.
const WIDTH: f64 = 1.2;
const REACH: f64 = 2.5;
/// So many spots around each count, of so many looked at on either side. That bounds the work in clusters.
const AROUND: usize = 24;
const LOOKED_AT: usize = 1000;

/// Other spots, and how much each counts beside the spot's own 1.
pub type Around = Vec<(usize, f32)>;

/// For each of an area's spots, which come with their numbers and positions in any unit.
pub fn surroundings(mut spots: Vec<(usize, [f64; 2])>) -> Vec<(usize, Around)> {
    let extent = |axis: usize| {
        let all = || spots.iter().map(|(_, position)| position[axis]);
        all().fold(f64::MIN, f64::max) - all().fold(f64::MAX, f64::min)
    };
    let axis = usize::from(extent(1) > extent(0));
    spots.sort_by(|a, b| a.1[axis].total_cmp(&b.1[axis]));
    let within = |at: usize, reach: f64| {
        let own = spots[at].1;
        let is_close = move |(_, other): &&(usize, [f64; 2])| (other[axis] - own[axis]).abs() < reach;
        let before = spots[..at].iter().rev().take(LOOKED_AT).take_while(is_close);
        let others = before.chain(spots[at + 1..].iter().take(LOOKED_AT).take_while(is_close));
        let distance = move |[x, y]: [f64; 2]| ((x - own[0]).powi(2) + (y - own[1]).powi(2)).sqrt();
        others.map(move |(spot, other)| (*spot, distance(*other))).filter(move |(_, distance)| *distance < reach)
    };
    let spacing = |at| within(at, f64::INFINITY).map(|(_, distance)| distance).reduce(f64::min);
    let mut spacings = Vec::from_iter((0..spots.len()).step_by(1 + spots.len() / LOOKED_AT).filter_map(spacing));
    spacings.sort_unstable_by(f64::total_cmp);
    let width = WIDTH * spacings.get(spacings.len() / 2).unwrap_or(&0.0);
    let around = |at: usize| {
        let weigh = |(spot, distance): (usize, f64)| (spot, (-0.5 * (distance / width).powi(2)).exp() as f32);
        let mut around = Vec::from_iter(within(at, REACH * width).map(weigh));
        around.sort_by(|a, b| b.1.total_cmp(&a.1));
        (spots[at].0, around[..around.len().min(AROUND)].to_vec())
    };
    (0..spots.len()).map(around).collect()
}

pub struct SmoothMap([Layer; 2]);

struct Layer {
    numbers: HashMap<Text, u32>,
    /// Each spot's, in the order of their nodes. Empty if this radio has heard nothing there.
    spots: Vec<Vec<Expected>>,
}

#[derive(Clone, Copy)]
struct Expected {
    node: u32,
    ln_chance: f32,
    dbm: f32,
}

/// For each node: the share of scans that hear it, and that share times their mean signal.
type Sums = BTreeMap<u32, [f32; 2]>;

fn add(sums: &mut Sums, node: u32, [share, signal]: [f32; 2], weight: f32) {
    let sum = sums.entry(node).or_default();
    *sum = [sum[0] + weight * share, sum[1] + weight * signal];
}

impl Layer {
    fn new(spots: &[Vec<&Print>], around: &[Around], radio: Radio) -> Self {
        let mut numbers = HashMap::new();
        let sum_up = |prints: &Vec<&Print>| {
            let prints = Vec::from_iter(prints.iter().filter(|print| print.radio == radio && !print.heard.is_empty()));
            let mut sums = Sums::new();
            for (id, dbm) in prints.iter().flat_map(|print| print.signals()) {
                let next = numbers.len() as u32;
                add(&mut sums, *numbers.entry(id.clone()).or_insert(next), [1.0, dbm], 1.0 / prints.len() as f32);
            }
            sums
        };
        let raw = Vec::from_iter(spots.iter().map(sum_up));
        let smooth = |spot: usize| {
            let parts = around[spot].iter().copied().chain([(spot, 1.0)]);
            let parts = Vec::from_iter(parts.filter(|(other, _)| !raw[spot].is_empty() && !raw[*other].is_empty()));
            let (mut sums, total) = (Sums::new(), parts.iter().map(|(_, weight)| weight).sum::<f32>());
            for (other, weight) in parts {
                raw[other].iter().for_each(|(node, part)| add(&mut sums, *node, *part, weight / total));
            }
            let expected = |(node, [share, signal]): (u32, [f32; 2])| Expected {
                node,
                ln_chance: (CHANCE[0] + share * (CHANCE[1] - CHANCE[0])).ln(),
                dbm: (signal + RARE * FAINT_DBM) / (share + RARE),
            };
            sums.into_iter().map(expected).collect()
        };
        Self { spots: (0..spots.len()).map(smooth).collect(), numbers }
    }
}

impl SmoothMap {
    pub fn new(spots: &[Vec<&Print>], around: &[Around]) -> Self {
        Self([Radio::Wifi, Radio::Ble].map(|radio| Layer::new(spots, around, radio)))
    }

    /// The log-likelihood at each spot, over the root of the number of nodes, since their errors are far from
    /// independent. The receiver's gain is fitted for each spot. A radio counts only if all spots have it.
    pub fn scores(&self, prints: &[Print], spots: &[usize]) -> Vec<f32> {
        let (mut scores, mut count) = (vec![0.0; spots.len()], 0);
        let never = Expected { node: 0, ln_chance: CHANCE[0].ln(), dbm: FAINT_DBM };
        for print in prints {
            let layer = &self.0[print.radio as usize];
            if spots.iter().any(|spot| layer.spots[*spot].is_empty()) {
                continue;
            }
            let heard = Vec::from_iter(print.signals().filter_map(|(id, dbm)| Some((*layer.numbers.get(id)?, dbm))));
            count += heard.len();
            for (score, spot) in scores.iter_mut().zip(spots) {
                let (known, mut sum, mut squares) = (&layer.spots[*spot], 0.0, 0.0);
                for (node, dbm) in &heard {
                    let expected = known.binary_search_by_key(node, |each| each.node).map_or(never, |at| known[at]);
                    let error = dbm - expected.dbm;
                    (*score, sum, squares) = (*score + expected.ln_chance, sum + error, squares + error * error);
                }
                // The 1 is a prior: a single node's error is not all gain.
                *score -= (squares - sum * sum / (heard.len() + 1) as f32) / (2.0 * NOISE_DB * NOISE_DB);
            }
        }
        scores.iter().map(|score| score / (count.max(1) as f32).sqrt()).collect()
    }
}
