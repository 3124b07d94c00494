//! Predicts the cells of a column of numbers, and codes how far they are off.

use super::{
    column::{Last, Row},
    range::{Coder, Odds},
    stream::{Magnitudes, Numbers, signed},
};

#[derive(Clone, Copy, PartialEq)]
pub enum Predictor {
    /// Stays as it was.
    Last,
    /// Changes as it did, like a counter.
    Trend,
    /// Is near the column's least.
    Floor,
    /// Counts the seconds, and may start again.
    Age,
}

pub const PREDICTORS: [Predictor; 4] = [Predictor::Last, Predictor::Trend, Predictor::Floor, Predictor::Age];

fn width(number: i64) -> u32 {
    64 - number.unsigned_abs().leading_zeros()
}

impl Predictor {
    #[inline]
    fn predict(self, last: &Last, time: i64) -> i64 {
        match self {
            Self::Last => last.value,
            Self::Trend => last.value.wrapping_add(last.change),
            Self::Floor => 0,
            Self::Age => last.value.wrapping_add((time - last.time) / 1000),
        }
    }

    /// A rough figure, by which a writer compares predictors.
    #[inline]
    pub fn cost(self, value: i64, last: &Last, time: i64) -> u32 {
        let miss = value.wrapping_sub(self.predict(last, time));
        match self {
            Self::Last | Self::Trend => 2 * width(miss) + u32::from(miss != 0),
            Self::Floor => 2 * width(miss),
            Self::Age => 1 + 2 * width(if miss < 0 { value } else { miss }),
        }
    }
}

/// The cell that was coded before the one at hand.
#[derive(Default)]
struct Above {
    value: i64,
    /// How far it was from its prediction.
    miss: i64,
    /// Its owner, and the value and change of that owner's cell before it.
    past: Option<(u32, i64, i64)>,
}

pub struct Quantities {
    predictor: Predictor,
    above: Above,
    firsts: Numbers,
    is_like_twin: [[[Odds; 2]; 2]; 2],
    is_restart: [[[Odds; 2]; 2]; 2],
    restarts: [Numbers; 3],
    is_hit: [[[[Odds; 3]; 2]; 2]; 2],
    is_below: [[Odds; 3]; 3],
    misses: [Magnitudes; 4],
}

impl Quantities {
    pub fn new(predictor: Predictor) -> Self {
        Self {
            predictor,
            above: Above::default(),
            firsts: Numbers::NEW,
            is_like_twin: [[[Odds::EVEN; 2]; 2]; 2],
            is_restart: [[[Odds::EVEN; 2]; 2]; 2],
            restarts: [Numbers::NEW; 3],
            is_hit: [[[[Odds::EVEN; 3]; 2]; 2]; 2],
            is_below: [[Odds::EVEN; 3]; 3],
            misses: [Magnitudes::NEW; 4],
        }
    }

    #[inline]
    pub fn code(&mut self, coder: &mut impl Coder, value: i64, row: &mut Row, last: Option<&Last>) -> i64 {
        let Some(last) = last else {
            let change = self.firsts.code(coder, value.wrapping_sub(self.above.value));
            (self.above.value, self.above.past) = (self.above.value.wrapping_add(change), None);
            return self.above.value;
        };
        let predicted = self.predictor.predict(last, row.time);
        let value = self.code_against(predicted, coder, value, row, last);
        row.has_changed |= value != last.value;
        let (miss, past) = (value.wrapping_sub(predicted), Some((row.owner, last.value, last.change)));
        self.above = Above { value, miss, past };
        value
    }

    #[inline]
    fn code_against(&mut self, predicted: i64, coder: &mut impl Coder, value: i64, row: &Row, last: &Last) -> i64 {
        let (above, index) = (&self.above, <usize as From<bool>>::from);
        let (left, agrees) = (index(row.has_changed), index(predicted == above.value));
        // Neighbours that were alike tend to stay so, as the networks of one access point do.
        let twin = above.past.filter(|&(owner, value, _)| owner != row.owner && value == last.value);
        if let Some((_, _, change)) = twin {
            let odds = &mut self.is_like_twin[left][agrees][index(change == last.change)];
            if coder.bit(odds, value == above.value) {
                return above.value;
            }
        }
        if self.predictor == Predictor::Age {
            let odds = &mut self.is_restart[left][index(above.miss < 0)][index(twin.is_some())];
            if coder.bit(odds, value < predicted) {
                return self.restarts[above.value.clamp(0, 2) as usize].code(coder, value);
            }
        }

        let miss = value.wrapping_sub(predicted);
        let odds = &mut self.is_hit[left][index(above.miss == 0)][index(last.change == 0)];
        if coder.bit(&mut odds[twin.map_or(0, |_| 1 + agrees)], miss == 0) {
            return predicted;
        }
        let sign = |number: i64| (number.signum() + 1) as usize;
        let is_below = coder.bit(&mut self.is_below[sign(above.miss)][sign(last.change)], miss < 0);
        let size = self.misses[width(above.miss).min(3) as usize].code(coder, miss.unsigned_abs());
        predicted.wrapping_add(signed(is_below, size))
    }
}
