//! Codes which nodes each scan has, and the order in which it lists them.

use super::{
    Error, Result,
    range::{Coder, Odds},
    stream::{Numbers, Stream, below},
    weight,
};
use crate::limits;

/// Codes the nodes of one scan after another, by their places in the roster.
pub struct Attendance {
    roster_len: usize,
    /// Those of the last scan, in ascending order.
    pub present: Vec<u32>,
    /// By whether the node before it stayed.
    stays: [Odds; 2],
    counts: Numbers,
    gaps: Numbers,
    after_last_arrival: i64,
}

impl Attendance {
    pub fn new(roster_len: usize) -> Self {
        let (stays, counts, gaps) = ([Odds::EVEN; 2], Numbers::NEW, Numbers::NEW);
        Self { roster_len, present: Vec::new(), stays, counts, gaps, after_last_arrival: 0 }
    }

    /// A writer gives the places in ascending order.
    pub fn code<C: Coder>(&mut self, stream: &mut Stream<C>, mut places: &[u32]) -> Result<()> {
        let (mut arrivals, mut stayed) = (Vec::new(), true);
        self.present.retain(|place| {
            while let Some(arrival) = places.first().filter(|&first| first < place) {
                arrivals.push(*arrival);
                places = &places[1..];
            }
            let rest = places.strip_prefix(&[*place]);
            places = rest.unwrap_or(places);
            stayed = stream.coder.bit(&mut self.stays[usize::from(stayed)], rest.is_some());
            stayed
        });
        arrivals.extend(places);

        let count = below(self.counts.code(&mut stream.coder, arrivals.len() as i64), usize::MAX)?;
        let total = count.saturating_add(self.present.len());
        // A writer has weighed the nodes with their record.
        if C::READS {
            if total > limits::NODES {
                return Err(Error::Malformed("a scan has too many nodes"));
            }
            stream.charge(total, weight::NODE)?;
        }
        for at in 0..count {
            let given = arrivals.get(at).map_or(0, |&place| i64::from(place));
            let gap = self.gaps.code(&mut stream.coder, given - self.after_last_arrival);
            let place = below(gap.wrapping_add(self.after_last_arrival), self.roster_len)?;
            self.present.push(place as u32);
            self.after_last_arrival = place as i64 + 1;
        }
        self.present.sort();
        Ok(())
    }
}

/// Codes how the order of one scan after another differs from the one that is expected.
pub struct Order {
    is_expected: Odds,
    /// By the last number, up to 2.
    skips: [Numbers; 3],
}

impl Order {
    pub const NEW: Self = Self { is_expected: Odds::EVEN, skips: [Numbers::NEW; 3] };

    /// Turns `rows` from the expected order into the true one, which only a writer gives.
    pub fn code<C: Coder>(&mut self, stream: &mut Stream<C>, rows: &mut [u32], given: &[u32]) -> Result<()> {
        stream.check()?;
        let coder = &mut stream.coder;
        if coder.bit(&mut self.is_expected, rows == given) {
            return Ok(());
        }
        let mut skip = 0;
        for at in 0..rows.len() {
            let left = &mut rows[at..];
            let found = given.get(at).and_then(|next| left.iter().position(|row| row == next));
            let coded = self.skips[skip.min(2)].code(coder, found.unwrap_or(0) as i64);
            skip = below(coded, left.len())?;
            left[..=skip].rotate_right(1);
        }
        Ok(())
    }
}
