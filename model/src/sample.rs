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
