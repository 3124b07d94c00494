//! The one language of conditions and filters. `docs/conditions.md` describes it.
//!
//! ```text
//! battery.level_pct < 25 or not (sees('02:1a:b0:00:00:01') and within(48.1, 11.5, 200))
//! ```

mod evaluate;
mod guards;
mod index;
mod latest;
mod parse;
mod past;
mod ranges;
#[cfg(test)]
mod tests;
mod token;

use std::{fmt, ops::Range, str::FromStr};

pub use evaluate::Verdict;
pub use index::Index;
pub use latest::Latest;
pub use past::Past;
use serde::{Deserialize, Serialize};

use crate::{Text, Value, geo::Point, node::NodeName};

pub const MAX_BYTES: usize = 16 << 10;
/// Of brackets and `not`. A row of `and` or `or` is flat.
pub const MAX_DEPTH: usize = 32;
/// The sensor whose latest record says where the device is.
pub const POSITION: &str = "gps";
/// The sensors whose nodes `sees` can name. Any other counts while its nodes have such names.
pub const RADIOS: [&str; 3] = ["wifi", "ble", "bluetooth"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Filter {
    text: String,
    root: Test,
    reads: Reads,
}

/// What a filter looks at, so that nothing else need be kept for it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reads {
    /// In order, each with its place in the text.
    pub names: Vec<(Name, Range<usize>)>,
    pub position: bool,
    /// Of all radios.
    pub scans: bool,
    /// As in `wifi.sees(..)`.
    pub scans_of: Vec<Text>,
    /// Those that `sees` and `rssi` name.
    pub nodes: Vec<NodeName>,
}

/// `key` of the record at hand, or `sensor.key` of the device.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Name {
    pub sensor: Option<Text>,
    pub key: Text,
}

#[derive(Clone, Debug, PartialEq)]
enum Test {
    Any(Vec<Test>),
    All(Vec<Test>),
    Not(Box<Test>),
    Compare(Term, Relation, Term),
    IsNull(Term),
    Sees(Sought),
    Within(Point, f64),
}

#[derive(Clone, Debug, PartialEq)]
enum Term {
    Constant(Value),
    Name(Name),
    Rssi(Sought),
}

/// A node, in the scans of one sensor or of all radios.
#[derive(Clone, Debug, PartialEq)]
struct Sought {
    sensor: Option<Text>,
    node: NodeName,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Relation {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FilterError {
    /// In bytes.
    pub at: Range<usize>,
    pub problem: String,
    text: String,
}

impl Filter {
    pub fn reads(&self) -> &Reads {
        &self.reads
    }

    /// An error at one of its [`Reads::names`].
    pub fn error(&self, at: Range<usize>, problem: impl Into<String>) -> FilterError {
        FilterError { at, problem: problem.into(), text: self.text.clone() }
    }
}

impl Reads {
    /// Whether a record of this sensor can change the verdict on others.
    pub fn needs(&self, sensor: &str, is_scan: bool) -> bool {
        self.scans && is_scan
            || self.scans_of.iter().any(|name| name == sensor)
            || self.position && sensor == POSITION
            || self.names.iter().any(|(name, _)| name.sensor.as_deref() == Some(sensor))
    }
}

impl FromStr for Filter {
    type Err = FilterError;

    fn from_str(text: &str) -> Result<Self, FilterError> {
        let (root, reads) =
            parse::parse(text).map_err(|(at, problem)| FilterError { at, problem, text: text.into() })?;
        Ok(Self { text: text.into(), root, reads })
    }
}

impl TryFrom<String> for Filter {
    type Error = FilterError;

    fn try_from(text: String) -> Result<Self, FilterError> {
        text.parse()
    }
}

impl From<Filter> for String {
    fn from(filter: Filter) -> Self {
        filter.text
    }
}

impl fmt::Display for Filter {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.text)
    }
}

impl FilterError {
    /// The text around the spot, and under it a line that marks the spot.
    pub fn excerpt(&self) -> [String; 2] {
        const AROUND: usize = 40;
        let plain = |c: char| if c.is_whitespace() || crate::steers_terminal(c) { ' ' } else { c };
        let before: Vec<_> = self.text[..self.at.start].chars().rev().take(AROUND).collect();
        let spot = self.text[self.at.clone()].chars().take(AROUND).count();
        let shown = before.iter().rev().copied().chain(self.text[self.at.start..].chars().take(spot + AROUND));
        [shown.map(plain).collect(), " ".repeat(before.len()) + &"^".repeat(spot.max(1))]
    }
}

impl fmt::Display for FilterError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let [text, marks] = self.excerpt();
        write!(f, "{}\n    {text}\n    {marks}", crate::printable(&self.problem))
    }
}

impl std::error::Error for FilterError {}
