//! Where a scan was made, by the radios that it heard. `docs/locating.md` describes the method.

mod map;
mod measures;
mod smooth;
mod survey;
#[cfg(test)]
mod tests;

use compact_str::ToCompactString;
pub use map::{Neighbour, RadioMap};
pub use measures::{Counts, rank_correlation, ranks};
use serde::{Deserialize, Serialize};
pub use survey::{Estimate, LABEL_KEYS, Sample, Survey};

use crate::{Fields, Record, Text, node};

/// Beyond these, a signal is some device's way to say that it has none, such as 100 or 127.
const SIGNALS_DBM: std::ops::RangeInclusive<f64> = -200.0..=20.0;
/// More than this comes only from touching the antenna, or from a faulty driver.
const LOUDEST_DBM: f32 = -25.0;
/// About the weakest that a receiver hears.
const FAINT_DBM: f32 = -93.0;

/// Scans of one radio are never compared with those of the other.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Radio {
    /// Also any sensor of another name.
    Wifi,
    Ble,
}

/// What counts of a scan.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Print {
    radio: Radio,
    /// Each node once, in the order of their ids, with its signal in dBm.
    heard: Vec<(Text, Option<f32>)>,
}

impl Print {
    pub fn of(scan: &Record) -> Self {
        let read = |node: &Fields| {
            let as_given =
                || node.get("mac").map(|mac| mac.as_str().map_or_else(|| mac.to_compact_string(), Text::new));
            let id = node::ids(node).next().or_else(as_given)?;
            Some((id, node::signal(node).filter(|dbm| SIGNALS_DBM.contains(dbm)).map(|dbm| dbm as f32)))
        };
        let nodes = scan.nodes.as_deref().unwrap_or_default();
        let mut heard = Vec::with_capacity(nodes.len());
        heard.extend(nodes.iter().filter_map(read));
        // A beacon may be heard under two addresses, and the stronger counts.
        heard.sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| b.1.partial_cmp(&a.1).expect("signals are finite")));
        heard.dedup_by(|later, earlier| later.0 == earlier.0);
        Self { radio: if scan.sensor == "ble" { Radio::Ble } else { Radio::Wifi }, heard }
    }

    pub fn radio(&self) -> Radio {
        self.radio
    }

    pub fn nodes(&self) -> impl ExactSizeIterator<Item = &Text> {
        self.heard.iter().map(|(id, _)| id)
    }

    /// The two signals of each node that both have heard.
    pub fn shared_with<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = [Option<f32>; 2]> + 'a {
        self.heard.iter().filter_map(|(id, own)| {
            let at = other.heard.binary_search_by(|(theirs, _)| theirs.cmp(id)).ok()?;
            Some([*own, other.heard[at].1])
        })
    }

    /// A node without a signal counts as faint.
    fn signals(&self) -> impl Iterator<Item = (&Text, f32)> {
        self.heard.iter().map(|(id, dbm)| (id, dbm.unwrap_or(FAINT_DBM).min(LOUDEST_DBM)))
    }
}
