//! Finds, among many filters, the few that a record might pass.
//!
//! Each of a filter's cases is a path in a tree, with one guard a step. A record follows only the
//! steps that it satisfies, so filters that it fails cost it nothing.

use std::collections::{BTreeSet, HashMap};

use super::{
    Filter, Latest, Name,
    evaluate::Scene,
    guards::{Exact, Guard, Probe, cases, cell},
    ranges::Ranges,
};
use crate::{Record, Value, node::spellings};

/// With more probes than this, a record's own names are fewer to try.
const FEW_PROBES: usize = 32;

/// Filters, each known by a key.
pub struct Index<K> {
    /// Of the filters that have no further guard.
    keys: BTreeSet<K>,
    steps: HashMap<Probe, Box<Step<K>>>,
}

struct Step<K> {
    exact: HashMap<Exact, Index<K>>,
    ranges: Ranges<Index<K>>,
}

impl<K> Default for Index<K> {
    fn default() -> Self {
        Self { keys: BTreeSet::new(), steps: HashMap::new() }
    }
}

impl<K: Copy + Ord> Index<K> {
    /// Without a filter, the key is always found.
    pub fn insert(&mut self, key: K, filter: Option<&Filter>) {
        for path in paths(filter) {
            let end = path.into_iter().fold(&mut *self, |node, (probe, guard)| node.step(probe).next(guard));
            end.keys.insert(key);
        }
    }

    /// Takes the filter that the key was inserted with.
    pub fn remove(&mut self, key: K, filter: Option<&Filter>) {
        paths(filter).for_each(|path| self.remove_at(key, &path));
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty() && self.steps.is_empty()
    }

    /// Adds the key of every filter that passes, and of some that do not. A key may come repeatedly.
    pub fn candidates(&self, record: &Record, latest: &Latest, now: i64, found: &mut Vec<K>) {
        self.search(&Scene { record, latest, now }, found);
    }

    fn step(&mut self, probe: Probe) -> &mut Step<K> {
        self.steps.entry(probe).or_insert_with(|| Box::new(Step { exact: HashMap::new(), ranges: Ranges::default() }))
    }

    fn remove_at(&mut self, key: K, path: &[(Probe, Guard)]) {
        let Some(((probe, guard), rest)) = path.split_first() else {
            self.keys.remove(&key);
            return;
        };
        let step = self.step(probe.clone());
        let next = step.next(guard.clone());
        next.remove_at(key, rest);
        match guard {
            _ if !next.is_empty() => {}
            Guard::Is(exact) => _ = step.exact.remove(exact),
            Guard::In(interval) => step.ranges.remove(*interval),
        }
        if step.exact.is_empty() && step.ranges.is_empty() {
            self.steps.remove(probe);
        }
    }

    fn search(&self, scene: &Scene, found: &mut Vec<K>) {
        found.extend(&self.keys);
        if self.steps.len() <= FEW_PROBES {
            self.steps.iter().for_each(|(probe, step)| step.follow(probe, scene, found));
        } else {
            let steps = probes(scene).filter_map(|probe| self.steps.get_key_value(&probe));
            steps.for_each(|(probe, step)| step.follow(probe, scene, found));
        }
    }
}

impl<K: Copy + Ord> Step<K> {
    fn next(&mut self, guard: Guard) -> &mut Index<K> {
        match guard {
            Guard::Is(exact) => self.exact.entry(exact).or_default(),
            Guard::In(interval) => self.ranges.entry(interval),
        }
    }

    fn follow(&self, probe: &Probe, scene: &Scene, found: &mut Vec<K>) {
        let mut exactly = |exact| self.exact.get(&exact).into_iter().for_each(|next| next.search(scene, found));
        match probe {
            Probe::Heard => {
                let nodes = records(scene).flat_map(|record| record.nodes.iter().flatten());
                nodes.flat_map(spellings).for_each(|name| exactly(Exact::Text(name)));
            }
            Probe::Cell(level) => {
                let here = scene.position().map(|here| cell(here, *level));
                here.into_iter().for_each(|(row, column)| exactly(Exact::Cell(row, column)));
            }
            Probe::Value(name) => match scene.named(name).as_deref() {
                Ok(Value::Bool(flag)) => exactly(Exact::Flag(*flag)),
                Ok(Value::Text(text)) => exactly(Exact::Text(text.clone())),
                Ok(&Value::Int(number)) => self.ranges.around(number as f64, |next| next.search(scene, found)),
                Ok(&Value::Float(number)) => self.ranges.around(number, |next| next.search(scene, found)),
                Err(_) => {}
            },
        }
    }
}

fn paths(filter: Option<&Filter>) -> impl Iterator<Item = Vec<(Probe, Guard)>> {
    let cases = filter.map_or_else(|| vec![Default::default()], |filter| cases(&filter.root, true));
    cases.into_iter().map(Vec::from_iter)
}

fn records<'a>(scene: &Scene<'a>) -> impl Iterator<Item = &'a Record> {
    [scene.record].into_iter().chain(scene.latest.iter().map(|(record, _)| record))
}

/// Every probe that can find something.
fn probes(scene: &Scene) -> impl Iterator<Item = Probe> {
    let name = |sensor: Option<&str>, key: &str| Probe::Value(Name { sensor: sensor.map(Into::into), key: key.into() });
    let keys = || scene.record.values.iter().map(|(key, _)| key.as_str());
    let bare = keys().chain(["sensor", "device"]).map(move |key| name(None, key));
    let dotted =
        keys().flat_map(move |key| key.match_indices('.').map(move |(at, _)| name(Some(&key[..at]), &key[at + 1..])));
    let of_sensors = records(scene)
        .flat_map(move |record| record.values.iter().map(move |(key, _)| name(Some(&record.sensor), key)));
    let cells = scene.position().into_iter().flat_map(|_| (-20..10).map(Probe::Cell));
    bare.chain(dotted).chain(of_sensors).chain(cells).chain([Probe::Heard])
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::Fields;

    fn number(rng: &mut Rng) -> Value {
        match rng.u8(..8) {
            0 => Value::Int((1 << 53) + rng.i64(-1..=1)),
            1..4 => Value::Float(f64::from(rng.i8(-8..8)) / 2.0),
            _ => Value::Int(rng.i64(-4..4)),
        }
    }

    fn filter(rng: &mut Rng, depth: u8, keys: u8) -> String {
        let name = format!("{}k{}", ["", "a.", "b."][rng.usize(..3)], rng.u8(..keys));
        let relation = ["=", "!=", "<", "<=", ">", ">="][rng.usize(..6)];
        match rng.u8(..if depth == 0 { 8 } else { 16 }) {
            0 | 1 => format!("{name} {relation} {}", number(rng)),
            2 => format!("{} {relation} {name}", number(rng)),
            3 => format!("{name} {relation} '{}'", rng.char('x'..='z')),
            4 => [name.clone(), format!("{name} is null"), "sensor = 'a'".into()][rng.usize(..3)].clone(),
            5 => format!("sees('{}')", ["02-00-00-00-00-0A", "Lab", "aa:1", "aa:1:2", "aa"][rng.usize(..5)]),
            6 => format!("rssi('Lab') {relation} -60"),
            7 => format!("within({}, {}, {})", 60.0 + rng.f64() / 50.0, rng.f64() / 50.0 - 0.01, rng.u32(1..2000)),
            8 | 9 => format!("not ({})", filter(rng, depth - 1, keys)),
            kind => {
                let joint = if kind < 14 { "and" } else { "or" };
                format!("({}) {joint} ({})", filter(rng, depth - 1, keys), filter(rng, depth - 1, keys))
            }
        }
    }

    fn record(rng: &mut Rng, sensor: &str) -> Record {
        let mut values = Fields::new();
        for key in ["k0", "k1", "k2", "a.k0"] {
            match rng.u8(..6) {
                0 => {}
                1 => values.add(key, rng.bool()),
                2 => values.add(key, rng.char('x'..='z').to_string()),
                _ => values.add(key, number(rng)),
            }
        }
        values.extend([("lat", 60.0 + rng.f64() / 50.0), ("lon", rng.f64() / 50.0 - 0.01)]);
        let nodes = [
            Fields::from_iter([("mac", "02:00:00:00:00:0a")]),
            Fields::from_iter([("ssid", Value::from("Lab")), ("rssi_dbm", rng.i8(-61..-58).into())]),
            Fields::from_iter([("uuid", Value::from("aa")), ("major", 1.into()), ("minor", rng.u8(2..4).into())]),
        ];
        let nodes = nodes.into_iter().filter(|_| rng.bool()).collect();
        Record { sensor: sensor.into(), values, nodes: Some(nodes), ..Record::default() }
    }

    #[test]
    fn no_filter_that_passes_is_missed_and_removing_all_leaves_nothing() {
        let mut rng = Rng::with_seed(11);
        for keys in [3, 40] {
            let filters = Vec::from_iter((0..600).map(|_| filter(&mut rng, 3, keys).parse::<Filter>().unwrap()));
            let mut index = Index::default();
            filters.iter().enumerate().for_each(|(key, filter)| index.insert(key, Some(filter)));
            for round in 0..150 {
                let (mut latest, mut found) = (Latest::default(), Vec::new());
                latest.note(&record(&mut rng, "b"), 1);
                let record = record(&mut rng, ["a", ""][round % 2]);
                index.candidates(&record, &latest, 0, &mut found);
                let passing = filters.iter().enumerate().filter(|(_, filter)| filter.passes(&record, &latest, 0));
                passing.for_each(|(key, filter)| assert!(found.contains(&key), "{filter} on {record:?}"));
            }
            filters.iter().enumerate().for_each(|(key, filter)| index.remove(key, Some(filter)));
            assert!(index.is_empty());
        }
    }

    #[test]
    fn filters_that_fail_are_not_found() {
        let shapes: [fn(u32) -> String; 7] = [
            |n| format!("level < -{n} or free > {}", 50 + n),
            |n| format!("level > {n} and level < {n}.5"),
            |n| format!("kind = 'door' and level = {}", n + 8),
            |n| format!("not kind != 'door{n}'"),
            |n| format!("key{n} > 0"),
            |n| format!("sees('net{n}')"),
            |n| format!("within(48, {}, 100)", 11.02 + f64::from(n) / 1000.0),
        ];
        let mut index = Index::default();
        for (shape, n) in shapes.iter().flat_map(|shape| (0..500).map(move |n| (shape, n))) {
            index.insert(n, Some(&shape(n).parse().unwrap()));
        }
        index.insert(1000, Some(&"level >= 7 and kind = 'door'".parse().unwrap()));
        let mut values = Fields::from_iter([("level", 7), ("free", 50), ("lat", 48), ("lon", 11)]);
        values.add("kind", "door");
        let record = Record { values, nodes: Some(vec![Fields::from_iter([("ssid", "net")])]), ..Record::default() };
        let mut found = Vec::new();
        index.candidates(&record, &Latest::default(), 0, &mut found);
        assert_eq!(found, [1000]);
    }
}
