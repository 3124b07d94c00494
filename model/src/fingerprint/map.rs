//! Nearest neighbours among spots, through an index from each node to the spots that hear it.
//!
//! A node's strength is the square of its signal above silence, over the root of the scan's sum of those.
//! That takes out half of the receiver's gain: the other half tells of the place. A spot has the mean strengths
//! of its scans, and similarity is Sørensen's: twice what two have in common, over their sum.

use std::collections::HashMap;

use super::{Print, Radio};
use crate::Text;

const SILENCE_DBM: f32 = -105.0;
/// About the strength of a faint node in a usual scan.
const FAINT: f32 = 1.5;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Neighbour {
    pub spot: usize,
    /// Above 0, and at most 1.
    pub similarity: f32,
}

pub struct RadioMap {
    layers: [Layer; 2],
    /// What each spot has in common with the query at hand. All 0 between queries.
    common: Vec<f32>,
    /// Room for every spot that a query touches, and one more.
    touched: Vec<u32>,
}

/// What one radio hears.
struct Layer {
    /// Each node's spots in order, with its strength there.
    index: HashMap<Text, Vec<(u32, f32)>>,
    /// Each spot's sum of strengths. `None` if this radio did not scan there.
    totals: Vec<Option<f32>>,
}

impl Layer {
    fn new(spots: &[Vec<&Print>], radio: Radio) -> Self {
        let is_own = |print: &&&Print| print.radio == radio;
        let mut layer = Self { index: HashMap::new(), totals: Vec::new() };
        for (spot, prints) in (0..).zip(spots) {
            // An empty scan is more often a radio's failure than a change of the place.
            let count = prints.iter().filter(is_own).filter(|print| !print.heard.is_empty()).count();
            let mut total = None;
            for print in prints.iter().filter(is_own) {
                let total = total.get_or_insert(0.0);
                for (id, strength) in strengths(print) {
                    let (part, spots) = (strength / count as f32, layer.index.entry(id.clone()).or_default());
                    match spots.last_mut() {
                        Some((last, sum)) if *last == spot => *sum += part,
                        _ => spots.push((spot, part)),
                    }
                    *total += part;
                }
            }
            layer.totals.push(total);
        }
        layer
    }
}

fn strengths(print: &Print) -> impl Iterator<Item = (&Text, f32)> {
    let squares = || print.signals().map(|(id, dbm)| (id, (dbm - SILENCE_DBM).max(1.0).powi(2)));
    let scale = squares().map(|(_, square)| square).sum::<f32>().sqrt();
    squares().map(move |(id, square)| (id, square / scale))
}

impl RadioMap {
    /// From the scans of each spot.
    pub fn new(spots: &[Vec<&Print>]) -> Self {
        Self {
            layers: [Radio::Wifi, Radio::Ble].map(|radio| Layer::new(spots, radio)),
            common: vec![0.0; spots.len()],
            touched: vec![0; spots.len() + 1],
        }
    }

    /// How many entries of the index a search has to read.
    pub fn work(&self, prints: &[Print]) -> usize {
        let reads = |print: &Print| {
            let index = &self.layers[print.radio as usize].index;
            print.nodes().filter_map(|id| index.get(id)).map(Vec::len).sum::<usize>()
        };
        prints.iter().map(reads).sum()
    }

    /// The spots that share a node with `prints`, which has at most one of each radio. The most alike comes first.
    /// Nodes that no spot has heard are passed over: they speak for none.
    pub fn nearest(&mut self, prints: &[Print], most: usize) -> Vec<Neighbour> {
        let (common, touched, mut count, mut own_totals) = (&mut self.common[..], &mut self.touched[..], 0, [None; 2]);
        for print in prints {
            let (layer, total) = (&self.layers[print.radio as usize], own_totals[print.radio as usize].insert(0.0));
            for (id, own) in strengths(print) {
                let Some(spots) = layer.index.get(id) else { continue };
                *total += own;
                for &(spot, theirs) in spots {
                    // No branch here: it could not be predicted.
                    let common = &mut common[spot as usize];
                    touched[count] = spot;
                    count += usize::from(common.to_bits() == 0);
                    *common += if own < theirs { own } else { theirs };
                }
            }
        }
        // Positive floats sort as their bits do, so one integer orders by similarity and then by spot.
        let key = |&spot: &u32| {
            let sum = |at: usize| own_totals[at].zip(self.layers[at].totals[spot as usize]).map_or(0.0, |(a, b)| a + b);
            let similarity = (2.0 * std::mem::take(&mut common[spot as usize]) / (sum(0) + sum(1))).min(1.0);
            u64::from(!similarity.to_bits()) << 32 | u64::from(spot)
        };
        let mut keys = Vec::from_iter(touched[..count].iter().map(key));
        if keys.len() > most {
            keys.select_nth_unstable(most);
            keys.truncate(most);
        }
        keys.sort_unstable();
        let neighbour =
            |key: u64| Neighbour { spot: key as u32 as usize, similarity: f32::from_bits(!(key >> 32) as u32) };
        keys.into_iter().map(neighbour).collect()
    }

    /// How well a spot explains `prints`, from 0 to 1. It is their similarity with strangers counted, and without
    /// the node that adds most, since that may be a hotspot that travels. Only if neither has heard much else
    /// does that node count.
    pub fn fit(&self, prints: &[Print], spot: usize) -> f32 {
        let (mut common, mut sum, mut top_common, mut top_sum) = (0.0, 0.0, 0.0, 0.0);
        for print in prints {
            let layer = &self.layers[print.radio as usize];
            let Some(total) = layer.totals[spot] else { continue };
            sum += total;
            for (id, own) in strengths(print) {
                let spots = layer.index.get(id).map_or(&[][..], Vec::as_slice);
                let theirs = spots.binary_search_by_key(&spot, |entry| entry.0 as usize).map_or(0.0, |at| spots[at].1);
                (common, sum) = (common + own.min(theirs), sum + own);
                if own.min(theirs) > top_common {
                    (top_common, top_sum) = (own.min(theirs), own + theirs);
                }
            }
        }
        if common == 0.0 {
            return 0.0;
        }
        let (whole, prior) = (2.0 * common / sum, 2.0 * FAINT);
        ((2.0 * (common - top_common) + prior * whole) / (sum - top_sum + prior)).clamp(0.0, 1.0)
    }
}
