//! Keeps what is shown from flickering, as signals waver and single scans miss a node.

use std::collections::BTreeMap;

use super::Found;
use crate::{Fields, Text, Time, Value, node};

/// A node or an item stays until it has been missing from this many looks in a row,
const LINGER_LOOKS: u8 = 3;
/// but never across a pause of this length, as when the device slept.
const FORGET_MS: i64 = 120_000;
/// How much a new reading counts against the average so far.
const WEIGHT: f64 = 0.4;
/// How much stronger a node must be, to take over from the one that leads.
const MARGIN_DB: f64 = 6.0;

/// Each look is [`Self::hear`], a lookup of what that gives, and [`Self::show`].
#[derive(Default)]
pub struct Steady {
    /// By all their names.
    nodes: BTreeMap<Vec<Text>, Heard>,
    shown: Vec<Shown>,
    last_look: Time,
}

struct Heard {
    node: Fields,
    signal: Option<f64>,
    missed: u8,
}

/// The items of one rule.
struct Shown {
    items: Vec<Found>,
    missed: u8,
}

impl Shown {
    fn why(&self) -> &super::Why {
        self.items[0].why.as_ref().expect("only explained items are kept")
    }
}

impl Steady {
    /// Gives the nodes to look up: with those that were just missed, and with smoothed signals.
    pub fn hear(&mut self, nodes: Vec<Fields>, now: Time) -> Vec<Fields> {
        if (now.millis() - self.last_look.millis()).abs() > FORGET_MS {
            *self = Self::default();
        }
        self.last_look = now;
        self.nodes.values_mut().for_each(|heard| heard.missed += 1);
        for mut node in nodes {
            let signal = node::signal(&node);
            node.retain(|key, _| key != "rssi_dbm");
            let heard = self.nodes.entry(node::spellings(&node).collect()).or_insert(Heard { node, signal, missed: 0 });
            heard.signal =
                signal.map(|new| heard.signal.map_or(new, |old| old + WEIGHT * (new - old))).or(heard.signal);
            heard.missed = 0;
        }
        self.nodes.retain(|_, heard| heard.missed < LINGER_LOOKS);
        let leads =
            |names: &Vec<Text>| self.shown.iter().any(|shown| shown.why().nearest && names.contains(&shown.why().node));
        let smoothed = |(names, heard): (&Vec<Text>, &Heard)| {
            let mut node = heard.node.clone();
            node.add_some("rssi_dbm", heard.signal.map(|signal| Value::rounded(signal, 0)));
            node.add_some(super::LEAD, leads(names).then_some(MARGIN_DB));
            node
        };
        self.nodes.iter().map(smoothed).collect()
    }

    /// Takes explained items, and gives those to show.
    pub fn show(&mut self, found: Vec<Found>) -> Vec<Found> {
        self.shown.iter_mut().for_each(|shown| shown.missed += 1);
        for items in found.chunk_by(|a, b| a.why == b.why).filter(|items| items[0].why.is_some()) {
            let new = Shown { items: items.into(), missed: 0 };
            match self.shown.iter_mut().find(|shown| shown.why().rule == new.why().rule) {
                Some(shown) => *shown = new,
                None => self.shown.push(new),
            }
        }
        // A node has lingered already, and two rooms must not show at once.
        let is_heard = |node: &Text| self.nodes.keys().any(|names| names.contains(node));
        self.shown.retain(|shown| {
            shown.missed == 0 || shown.missed < LINGER_LOOKS && !shown.why().nearest && is_heard(&shown.why().node)
        });
        let signal = |shown: &Shown| shown.why().rssi_dbm.unwrap_or(f64::MIN);
        for mut at in 1..self.shown.len() {
            while at > 0 && signal(&self.shown[at]) > signal(&self.shown[at - 1]) + MARGIN_DB {
                self.shown.swap(at, at - 1);
                at -= 1;
            }
        }
        self.shown.iter().flat_map(|shown| shown.items.clone()).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{
        Record,
        content::{Catalogue, Draft, Id, Item, Kind, Rule},
        filter::Latest,
    };

    const ROOMS: [&str; 2] = ["02:00:00:00:00:01", "02:00:00:00:00:02"];

    /// From one room to the next, with a long stay in the doorway. Signals waver by 4 dB, and a tenth are missed.
    fn changes_on_a_walk(seed: u64, is_steadied: bool) -> Vec<String> {
        let (mut rng, mut catalogue, mut steady) =
            (fastrand::Rng::with_seed(seed), Catalogue::default(), Steady::default());
        for (id, (node, name)) in (0..).zip(ROOMS.into_iter().zip(["first", "second"])) {
            let items = vec![Item { kind: Kind::Text, data: name.into() }];
            let draft =
                Draft { node: Some(node.into()), place: None, filter: None, nearest: true, active: true, items };
            catalogue.put_rule(Rule { id: Id(id), owner: "o".into(), created: Time::MIN, modified: Time::MIN, draft });
        }
        let way = (-10..0).chain([0; 40]).chain(1..=10).chain([10; 5]);
        let mut seen = Vec::from_iter((0..).zip(way).map(|(second, step)| {
            let heard = ROOMS.into_iter().zip([-65 - 2 * step, -65 + 2 * step]).filter_map(|(mac, signal)| {
                let node =
                    Fields::from_iter([("mac", Value::from(mac)), ("rssi_dbm", (signal + rng.i32(-4..=4)).into())]);
                (second == 0 || rng.u8(..10) > 0).then_some(node)
            });
            if !is_steadied {
                steady = Steady::default();
            }
            let nodes = Some(steady.hear(heard.collect(), Time::saturating(second * 5000)));
            let matches = catalogue.look(&Record { nodes, ..Record::default() }, Latest::default);
            let shown = steady.show(matches.iter().flat_map(|found| found.items(true)).collect());
            String::from_iter(shown.into_iter().map(|found| found.item.data))
        }));
        seen.dedup();
        seen
    }

    #[test]
    fn a_doorway_changes_the_room_once() {
        let calm = (0..100).filter(|&seed| changes_on_a_walk(seed, true) == ["first", "second"]).count();
        assert!(calm >= 85, "{calm} of 100 walks");
        assert!((0..100).all(|seed| changes_on_a_walk(seed, false).len() > 8));
    }
}
