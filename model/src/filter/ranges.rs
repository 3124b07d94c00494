//! Finds the intervals that hold a number, without looking at the others.
//!
//! Numbers are mapped to integers in the same order. An interval is filed under its *fork*: the
//! integer within it that has the most trailing zeros. A number has one possible fork for each bit.
//! Of the intervals there, those that hold it come first by one of their two ends.

use std::collections::{BTreeMap, BTreeSet};

/// Both ends belong to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Interval {
    low: u64,
    high: u64,
}

pub struct Ranges<T> {
    /// By fork, low end and high end.
    by_low: BTreeMap<[u64; 3], T>,
    /// By fork, high end and low end.
    by_high: BTreeSet<[u64; 3]>,
    /// The lowest set bit of every fork that was used.
    levels: u64,
}

/// Never 0, for a number that is no NaN.
fn ordinal(number: f64) -> u64 {
    let bits = (number + 0.0).to_bits();
    if bits >> 63 == 1 { !bits } else { bits | 1 << 63 }
}

impl Interval {
    pub fn new(low: f64, high: f64) -> Self {
        Self { low: ordinal(low), high: ordinal(high) }
    }

    pub fn overlap(self, other: Self) -> Option<Self> {
        let (low, high) = (self.low.max(other.low), self.high.min(other.high));
        (low <= high).then_some(Self { low, high })
    }

    fn fork(self) -> u64 {
        let level = ((self.low - 1) ^ self.high).ilog2();
        self.high >> level << level
    }
}

impl<T> Default for Ranges<T> {
    fn default() -> Self {
        Self { by_low: BTreeMap::new(), by_high: BTreeSet::new(), levels: 0 }
    }
}

impl<T: Default> Ranges<T> {
    pub fn entry(&mut self, interval: Interval) -> &mut T {
        let (fork, Interval { low, high }) = (interval.fork(), interval);
        self.levels |= 1 << fork.trailing_zeros();
        self.by_high.insert([fork, high, low]);
        self.by_low.entry([fork, low, high]).or_default()
    }

    pub fn remove(&mut self, interval: Interval) {
        let (fork, Interval { low, high }) = (interval.fork(), interval);
        self.by_high.remove(&[fork, high, low]);
        self.by_low.remove(&[fork, low, high]);
    }

    pub fn is_empty(&self) -> bool {
        self.by_low.is_empty()
    }

    pub fn around(&self, number: f64, mut visit: impl FnMut(&T)) {
        let (at, mut levels) = (ordinal(number), self.levels);
        while levels != 0 {
            let level = levels.trailing_zeros();
            levels &= levels - 1;
            let fork = (at >> level | 1) << level;
            if at < fork {
                self.by_low.range([fork, 0, 0]..=[fork, at, u64::MAX]).for_each(|(_, found)| visit(found));
            } else {
                let reaching = self.by_high.range([fork, at, 0]..=[fork, u64::MAX, u64::MAX]);
                reaching.for_each(|&[_, high, low]| visit(&self.by_low[&[fork, low, high]]));
            }
        }
    }
}
