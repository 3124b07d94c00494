//! Judges a filter, with SQL's three truth values.

use std::{borrow::Cow, cmp::Ordering};

use compact_str::format_compact;

use super::{Filter, Latest, Name, POSITION, RADIOS, Relation, Sought, Term, Test};
use crate::{Fields, Record, Value, geo::Point};

/// Of two that are unknown, the greater tells more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    False,
    Unknown,
    /// Unknown, and knowing the position could have settled it.
    NoPosition,
    True,
}

impl From<bool> for Verdict {
    fn from(holds: bool) -> Self {
        if holds { Self::True } else { Self::False }
    }
}

impl Filter {
    /// `record` stands for its sensor's latest. `now` is on the clock of `latest`.
    pub fn judge(&self, record: &Record, latest: &Latest, now: i64) -> Verdict {
        Scene { record, latest, now }.judge(&self.root)
    }

    pub fn passes(&self, record: &Record, latest: &Latest, now: i64) -> bool {
        self.judge(record, latest, now) == Verdict::True
    }
}

pub(super) struct Scene<'a> {
    pub record: &'a Record,
    pub latest: &'a Latest,
    pub now: i64,
}

impl<'a> Scene<'a> {
    fn judge(&self, test: &'a Test) -> Verdict {
        use Verdict::{False, NoPosition, True, Unknown};
        match test {
            Test::Any(parts) => self.row(parts, True, False),
            Test::All(parts) => self.row(parts, False, True),
            Test::Not(inner) => match self.judge(inner) {
                True => False,
                False => True,
                unknown => unknown,
            },
            Test::Compare(left, relation, right) => match (self.value(left), self.value(right)) {
                (Ok(left), Ok(right)) => order(&left, &right).map_or(Unknown, |order| relation.holds(order).into()),
                (left, right) => left.err().max(right.err()).unwrap_or(Unknown),
            },
            Test::IsNull(term) => self.value(term).is_err().into(),
            Test::Sees(sought) => self.sees(sought),
            Test::Within(centre, metres) => {
                self.position().map_or(NoPosition, |here| (here.metres_to(*centre) <= *metres).into())
            }
        }
    }

    fn row(&self, parts: &'a [Test], decisive: Verdict, neutral: Verdict) -> Verdict {
        let mut unknown = None;
        for verdict in parts.iter().map(|part| self.judge(part)).filter(|&verdict| verdict != neutral) {
            if verdict == decisive {
                return verdict;
            }
            unknown = unknown.max(Some(verdict));
        }
        unknown.unwrap_or(neutral)
    }

    pub fn position(&self) -> Option<Point> {
        Point::of(&self.record.values).or_else(|| Point::of(self.values_of(POSITION)?))
    }

    /// The error says how it is unknown.
    pub fn named(&self, Name { sensor, key }: &Name) -> Result<Cow<'a, Value>, Verdict> {
        let record = self.record;
        // An application's event is no sensor's record: each name is one of its properties.
        let is_event = record.sensor.is_empty() && record.device.is_empty();
        let found = match (sensor, key.as_str()) {
            (None, "sensor") if !is_event => return Ok(Cow::Owned(record.sensor.clone().into())),
            (None, "device") if !is_event => return Ok(Cow::Owned(record.device.clone().into())),
            (None, _) => record.values.get(key),
            (Some(sensor), _) => {
                let missing = if sensor == POSITION { Verdict::NoPosition } else { Verdict::Unknown };
                match self.values_of(sensor) {
                    Some(values) => values.get(key),
                    None if is_event => Some(record.values.get(&format_compact!("{sensor}.{key}")).ok_or(missing)?),
                    None => return Err(missing),
                }
            }
        };
        found.map(Cow::Borrowed).ok_or(Verdict::Unknown)
    }

    fn value(&self, term: &'a Term) -> Result<Cow<'a, Value>, Verdict> {
        let found = match term {
            Term::Constant(value) => Some(Cow::Borrowed(value)),
            Term::Name(name) => return self.named(name),
            Term::Rssi(sought) => {
                let heard = self.scans(sought).filter(|(_, fresh)| *fresh).flat_map(|(nodes, _)| nodes);
                let signals = heard.filter(|node| sought.node.fits(node)).filter_map(|node| node.get("rssi_dbm"));
                signals.max_by(|a, b| order(a, b).unwrap_or(Ordering::Equal)).map(Cow::Borrowed)
            }
        };
        found.ok_or(Verdict::Unknown)
    }

    /// A record without values only lends its `sensor` and `device`.
    fn values_of(&self, sensor: &str) -> Option<&'a Fields> {
        let own = Some(&self.record.values).filter(|values| self.record.sensor == sensor && !values.is_empty());
        own.or_else(|| self.latest.values(sensor, self.now))
    }

    /// A node is gone only if every radio says so: one that has stopped may be the one that would hear it.
    fn sees(&self, sought: &'a Sought) -> Verdict {
        let verdict = |(nodes, fresh): (&[Fields], bool)| match fresh {
            true => nodes.iter().any(|node| sought.node.fits(node)).into(),
            false => Verdict::Unknown,
        };
        self.scans(sought).map(verdict).max().unwrap_or(Verdict::Unknown)
    }

    /// The latest of each sensor that may have the node, and whether it still holds.
    fn scans(&self, sought: &'a Sought) -> impl Iterator<Item = (&'a [Fields], bool)> {
        let (record, now) = (self.record, self.now);
        let others = self.latest.all().filter(move |(sensor, _)| record.nodes.is_none() || **sensor != record.sensor);
        let others = others.map(move |(sensor, known)| (sensor, &known.record.nodes, now < known.until));
        [(&record.sensor, &record.nodes, true)].into_iter().chain(others).filter_map(move |(sensor, nodes, fresh)| {
            let nodes = nodes.as_deref()?;
            let is_radio = || RADIOS.contains(&sensor.as_str()) || nodes.iter().any(is_named_radio);
            sought.sensor.as_ref().map_or_else(is_radio, |wanted| wanted == sensor).then_some((nodes, fresh))
        })
    }
}

fn is_named_radio(node: &Fields) -> bool {
    ["mac", "ssid", "uuid", "namespace"].iter().any(|key| node.get(key).is_some())
}

/// `None` for values of different kinds.
fn order(left: &Value, right: &Value) -> Option<Ordering> {
    match (left, right) {
        (Value::Bool(left), Value::Bool(right)) => Some(left.cmp(right)),
        (Value::Text(left), Value::Text(right)) => Some(left.cmp(right)),
        (Value::Int(left), Value::Int(right)) => Some(left.cmp(right)),
        _ => left.as_f64()?.partial_cmp(&right.as_f64()?),
    }
}

impl Relation {
    fn holds(self, order: Ordering) -> bool {
        match self {
            Self::Equal => order.is_eq(),
            Self::Unequal => order.is_ne(),
            Self::Less => order.is_lt(),
            Self::AtMost => order.is_le(),
            Self::Greater => order.is_gt(),
            Self::AtLeast => order.is_ge(),
        }
    }
}
