//! What must be so for a filter to pass, in terms that an index can look up.

use std::collections::BTreeMap;

use super::{Name, Relation, Sought, Term, Test, ranges::Interval};
use crate::{
    Text, Value,
    geo::{Point, RADIUS_M},
};

/// Multiplying out `and` and `or` stops here. Leaving guards out is always safe.
const MAX_CASES: usize = 64;
/// In one case, which bounds the depth of an index.
const MAX_GUARDS: usize = 8;

/// Something to find out about a record and its device. Earlier ones tend to rule out more.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Probe {
    /// Each name of each node that is heard.
    Heard,
    /// The position's cell, in a grid whose side is this power of two in degrees.
    Cell(i32),
    Value(Name),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Exact {
    Flag(bool),
    Text(Text),
    Cell(i64, i64),
}

#[derive(Clone, Debug)]
pub enum Guard {
    Is(Exact),
    In(Interval),
}

/// Holds if each of its probes finds what its guard asks.
pub type Case = BTreeMap<Probe, Guard>;

/// Whenever `test` gives `wanted`, one of these cases holds.
pub fn cases(test: &Test, wanted: bool) -> Vec<Case> {
    let found = match (test, wanted) {
        (Test::Not(inner), _) => Some(cases(inner, !wanted)),
        (Test::Any(parts), true) | (Test::All(parts), false) => {
            Some(parts.iter().flat_map(|part| cases(part, wanted)).collect())
        }
        (Test::Any(parts) | Test::All(parts), _) => parts.iter().map(|part| cases(part, wanted)).reduce(both),
        (Test::Compare(Term::Name(name), relation, Term::Constant(value)), _) => {
            compared(name, *relation, wanted, value)
        }
        (Test::Compare(Term::Constant(value), relation, Term::Name(name)), _) => {
            compared(name, relation.mirrored(), wanted, value)
        }
        (Test::Sees(sought), true)
        | (Test::Compare(Term::Rssi(sought), ..) | Test::Compare(_, _, Term::Rssi(sought)), _) => Some(heard(sought)),
        (Test::Within(centre, metres), true) => near(*centre, *metres),
        _ => None,
    };
    found.filter(|cases| cases.iter().all(|case| !case.is_empty())).unwrap_or_else(|| vec![Case::new()])
}

fn both(left: Vec<Case>, right: Vec<Case>) -> Vec<Case> {
    if left.len() * right.len() > MAX_CASES.max(left.len()).max(right.len()) {
        return left;
    }
    let join = |left: &Case, right: &Case| {
        let mut case = left.clone();
        for (probe, guard) in right {
            let has_room = case.len() < MAX_GUARDS;
            match (case.get_mut(probe), guard) {
                (Some(Guard::In(own)), Guard::In(other)) => *own = own.overlap(*other)?,
                (None, _) if has_room => _ = case.insert(probe.clone(), guard.clone()),
                _ => {}
            }
        }
        Some(case)
    };
    left.iter().flat_map(|left| right.iter().filter_map(|right| join(left, right))).collect()
}

fn compared(name: &Name, relation: Relation, wanted: bool, value: &Value) -> Option<Vec<Case>> {
    use Relation::{AtLeast, AtMost, Equal, Greater, Less, Unequal};
    let guards = match (if wanted { relation } else { relation.opposite() }, value) {
        (Equal, Value::Text(text)) => vec![Guard::Is(Exact::Text(text.clone()))],
        (relation @ (Equal | Unequal), Value::Bool(flag)) => vec![Guard::Is(Exact::Flag(*flag == (relation == Equal)))],
        (relation, _) => {
            let at = value.as_f64()?;
            // Larger integers that differ can be the same float.
            let (below, above) = if at.abs() < 2f64.powi(53) { (at.next_down(), at.next_up()) } else { (at, at) };
            let ends = match relation {
                Equal => vec![(at, at)],
                Unequal => vec![(f64::NEG_INFINITY, below), (above, f64::INFINITY)],
                Less => vec![(f64::NEG_INFINITY, below)],
                AtMost => vec![(f64::NEG_INFINITY, at)],
                Greater => vec![(above, f64::INFINITY)],
                AtLeast => vec![(at, f64::INFINITY)],
            };
            ends.into_iter().map(|(low, high)| Guard::In(Interval::new(low, high))).collect()
        }
    };
    Some(guards.into_iter().map(|guard| Case::from([(Probe::Value(name.clone()), guard)])).collect())
}

fn heard(sought: &Sought) -> Vec<Case> {
    sought.node.spellings().map(|name| Case::from([(Probe::Heard, Guard::Is(Exact::Text(name)))])).collect()
}

/// The cells, at most four, that a circle touches. `None` at a pole or the date line.
fn near(centre: Point, metres: f64) -> Option<Vec<Case>> {
    let tall = (metres.max(1.0) * 1.001 / RADIUS_M).to_degrees();
    let wide = tall / (centre.lat.abs() + tall).min(90.0).to_radians().cos();
    let (from, until) =
        (Point::new(centre.lat - tall, centre.lon - wide)?, Point::new(centre.lat + tall, centre.lon + wide)?);
    let level = (-20..10).find(|&level| 2f64.powi(level) >= 2.0 * wide)?;
    let ((south, west), (north, east)) = (cell(from, level), cell(until, level));
    let cells = (south..=north).flat_map(|row| (west..=east).map(move |column| Exact::Cell(row, column)));
    Some(cells.map(|cell| Case::from([(Probe::Cell(level), Guard::Is(cell))])).collect())
}

pub fn cell(point: Point, level: i32) -> (i64, i64) {
    let index = |degrees: f64| (degrees / 2f64.powi(level)).floor() as i64;
    (index(point.lat), index(point.lon))
}

impl Relation {
    /// With its sides swapped.
    fn mirrored(self) -> Self {
        match self {
            Self::Less => Self::Greater,
            Self::AtMost => Self::AtLeast,
            Self::Greater => Self::Less,
            Self::AtLeast => Self::AtMost,
            symmetric => symmetric,
        }
    }

    fn opposite(self) -> Self {
        match self {
            Self::Equal => Self::Unequal,
            Self::Unequal => Self::Equal,
            Self::Less => Self::AtLeast,
            Self::AtMost => Self::Greater,
            Self::Greater => Self::AtMost,
            Self::AtLeast => Self::Less,
        }
    }
}
