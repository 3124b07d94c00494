//! Seeded random records for property tests, rich in awkward cases.

use fastrand::Rng;

use crate::{Fields, Record, Text, Time, Value, words::WORDS};

pub fn record(rng: &mut Rng) -> Record {
    Record {
        device: text(rng),
        run: text(rng),
        seq: rng.u64(..) >> rng.u32(..64),
        time: Time::saturating(rng.i64(..) >> rng.u32(15..64)),
        sensor: format!("s{}", rng.u8(..4)).into(),
        values: fields(rng),
        nodes: rng.bool().then(|| (0..rng.usize(..5)).map(|_| fields(rng)).collect()),
    }
}

/// Records that resemble earlier ones, as a few sensors give them.
pub fn series(rng: &mut Rng) -> Vec<Record> {
    let mut sensors: Vec<_> = (0..rng.usize(1..4)).map(|_| record(rng)).collect();
    let (layout, sorted_by) = (fields(rng), rng.usize(..8));
    let next = |_| {
        let sensor = rng.choice(&mut sensors).unwrap();
        sensor.seq = sensor.seq.wrapping_add(rng.u64(..3));
        sensor.time = Time::saturating(sensor.time.millis() + rng.i64(-500..3000));
        sensor.values = drifted(&sensor.values, rng);
        let mut next = sensor.clone();
        if let Some(nodes) = &mut sensor.nodes {
            nodes.retain(|_| rng.u8(..10) > 0);
            for _ in 0..rng.usize(..4) {
                let mut node = drifted(&layout, rng);
                if node.get("mac").is_none() && rng.u8(..10) > 0 {
                    node.add("mac", format!("02:1a:{:02x}", rng.u8(..40)));
                }
                nodes.insert(rng.usize(..=nodes.len()), node);
            }
            nodes.iter_mut().for_each(|node| *node = drifted(node, rng));
            let mut listed = nodes.clone();
            listed.sort_by_key(|node| node.iter().nth(sorted_by).map(|(_, value)| value.to_string()));
            if rng.u8(..10) == 0 {
                rng.shuffle(&mut listed);
            }
            next.nodes = (rng.u8(..10) > 0).then_some(listed);
        }
        next
    };
    (0..30).map(next).collect()
}

fn drifted(fields: &Fields, rng: &mut Rng) -> Fields {
    let drift = |(key, old): &(Text, Value)| {
        let new = match (rng.u8(..60), old) {
            (0, _) => return None,
            (1, _) => value(rng),
            (2..30, Value::Bool(_)) => rng.bool().into(),
            (2..40, Value::Int(number)) => number.wrapping_add(rng.i64(-1..4)).into(),
            (2..40, Value::Float(number)) => Value::rounded(number + rng.f64() - 0.5, 2),
            _ => old.clone(),
        };
        Some((key.clone(), new))
    };
    fields.iter().filter_map(drift).collect()
}

pub fn fields(rng: &mut Rng) -> Fields {
    let mut fields = Fields::new();
    for _ in 0..rng.usize(..7) {
        let key = if rng.bool() { WORDS[rng.usize(..WORDS.len())].into() } else { text(rng) };
        if fields.get(&key).is_none() {
            fields.push(key, value(rng));
        }
    }
    fields
}

pub fn value(rng: &mut Rng) -> Value {
    const EDGES: [f64; 7] = [0.0, -0.0, 1e300, f64::MAX, f64::MIN, 5e-324, 0.1 + 0.2];
    match rng.u8(..8) {
        0 => rng.bool().into(),
        1 => (rng.i64(..) >> rng.u32(..64)).into(),
        2 => [i64::MIN, i64::MAX, 0][rng.usize(..3)].into(),
        3 => f64::from_bits(rng.u64(..)).into(),
        4 => Value::rounded(rng.f64() * 200.0 - 100.0, rng.i32(0..8)),
        5 => EDGES[rng.usize(..EDGES.len())].into(),
        _ => text(rng).into(),
    }
}

pub fn text(rng: &mut Rng) -> Text {
    let awkward = ['"', '\\', '\n', '\0', ',', ' ', '\u{7f}', 'é', '😀'];
    (0..rng.usize(..40) >> rng.u32(..4))
        .map(|_| match rng.u8(..8) {
            0 => awkward[rng.usize(..awkward.len())],
            1 => rng.char(..),
            _ => rng.lowercase(),
        })
        .collect()
}
