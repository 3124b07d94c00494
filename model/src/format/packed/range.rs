//! An adaptive binary range coder.

use std::hint::select_unpredictable;

/// The range is kept at or above this.
const BOTTOM: u32 = 1 << 24;
/// A writer leaves out so many zeros at the end.
const IMPLIED_ZEROS: usize = 3;

/// How likely one kind of decision is to be true. It learns fast at first, for small batches.
#[derive(Clone, Copy)]
pub struct Odds {
    /// Out of 65,536, and never 0.
    of_true: u16,
    seen: u16,
}

impl Odds {
    pub const EVEN: Self = Self { of_true: 1 << 15, seen: 0 };

    /// How far one decision moves the odds, out of 65,536, by how many came before it.
    const RATES: [u16; 64] = {
        let (mut rates, mut seen) = ([0; 64], 0);
        while seen < rates.len() {
            rates[seen] = ((2 << 16) / (2 * seen + 3)) as u16;
            seen += 1;
        }
        rates
    };

    #[inline]
    fn split(self, range: u32) -> u32 {
        (range >> 16) * u32::from(self.of_true)
    }

    #[inline(always)]
    fn learn(&mut self, bit: bool) {
        let mut rate = Self::RATES[63];
        if self.seen < 63 {
            rate = Self::RATES[usize::from(self.seen)];
            self.seen += 1;
        }
        // The odds of what did not happen shrink. Flipping every bit turns one side's odds into the other's.
        let flip = u16::from(bit).wrapping_neg();
        let other = self.of_true ^ flip;
        self.of_true = (other - ((u32::from(other) * u32::from(rate)) >> 16) as u16) ^ flip;
    }
}

/// A writer codes what it is given and returns it. A reader ignores it, and returns what it reads.
/// So a model that is generic over this serves both, and they cannot disagree.
pub trait Coder {
    const READS: bool;

    fn bit(&mut self, odds: &mut Odds, bit: bool) -> bool;
    /// The lowest `count` bits, at most 16, at even odds.
    fn few_bits(&mut self, count: u32, bits: u32) -> u32;
    /// Whether a reader has gone beyond its input, and so reads nonsense.
    fn is_overrun(&self) -> bool {
        false
    }

    #[inline]
    fn bits(&mut self, mut count: u32, bits: u64) -> u64 {
        let mut coded = 0;
        while count > 0 {
            let now = count.min(16);
            count -= now;
            coded = coded << now | u64::from(self.few_bits(now, (bits >> count) as u32));
        }
        coded
    }

    /// The lowest bits of a symbol, each with odds that depend on those above it.
    #[inline]
    fn tree<const SYMBOLS: usize>(&mut self, odds: &mut [Odds; SYMBOLS], symbol: u8) -> u8 {
        let mut node = 1;
        for place in (0..SYMBOLS.ilog2()).rev() {
            node = 2 * node + usize::from(self.bit(&mut odds[node], symbol >> place & 1 == 1));
        }
        (node - SYMBOLS) as u8
    }
}

pub struct Writer {
    /// The bytes so far, each with what it carries over into the one before.
    digits: Vec<u16>,
    low: u64,
    range: u32,
}

impl Writer {
    pub fn new() -> Self {
        Self { digits: Vec::new(), low: 0, range: u32::MAX }
    }

    #[inline(always)]
    fn narrow(&mut self, offset: u32, mut range: u32) {
        let mut low = self.low + u64::from(offset);
        while range < BOTTOM {
            self.digits.push((low >> 24) as u16);
            (low, range) = (u64::from((low as u32) << 8), range << 8);
        }
        (self.low, self.range) = (low, range);
    }

    /// Ends on a number in the range whose last three bytes are zeros.
    pub fn finish(mut self) -> Vec<u8> {
        self.narrow(BOTTOM - 1, BOTTOM - 1);
        let (mut bytes, mut sum) = (vec![0; self.digits.len()], 0);
        for (byte, digit) in bytes.iter_mut().zip(self.digits).rev() {
            sum = (sum >> 8) + digit;
            *byte = sum as u8;
        }
        bytes
    }
}

impl Coder for Writer {
    const READS: bool = false;

    #[inline(always)]
    fn bit(&mut self, odds: &mut Odds, bit: bool) -> bool {
        let split = odds.split(self.range);
        let (offset, range) =
            (select_unpredictable(bit, 0, split), select_unpredictable(bit, split, self.range - split));
        self.narrow(offset, range);
        odds.learn(bit);
        bit
    }

    #[inline]
    fn few_bits(&mut self, count: u32, bits: u32) -> u32 {
        let (bits, range) = (bits & ((1 << count) - 1), self.range >> count);
        self.narrow(bits * range, range);
        bits
    }
}

pub struct Reader<'a> {
    bytes: &'a [u8],
    at: usize,
    code: u32,
    range: u32,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: &'a [u8]) -> Self {
        let mut reader = Self { bytes, at: 0, code: 0, range: u32::MAX };
        (0..4).for_each(|_| reader.shift_in());
        reader
    }

    /// Whether all that is left is padding.
    pub fn is_at_end(&self) -> bool {
        let written = self.bytes.get(self.at - IMPLIED_ZEROS..);
        written.is_some_and(|padding| padding.iter().all(|&byte| byte == 0))
    }

    #[inline]
    fn shift_in(&mut self) {
        self.code = self.code << 8 | u32::from(self.bytes.get(self.at).copied().unwrap_or(0));
        self.at += 1;
    }

    #[inline]
    fn narrow(&mut self, offset: u32, range: u32) {
        (self.code, self.range) = (self.code - offset, range);
        while self.range < BOTTOM {
            self.shift_in();
            self.range <<= 8;
        }
    }
}

impl Coder for Reader<'_> {
    const READS: bool = true;

    #[inline(always)]
    fn bit(&mut self, odds: &mut Odds, _: bool) -> bool {
        let split = odds.split(self.range);
        let bit = self.code < split;
        let (offset, range) =
            (select_unpredictable(bit, 0, split), select_unpredictable(bit, split, self.range - split));
        self.narrow(offset, range);
        odds.learn(bit);
        bit
    }

    #[inline]
    fn few_bits(&mut self, count: u32, _: u32) -> u32 {
        let range = self.range >> count;
        let bits = (self.code / range).min((1 << count) - 1);
        self.narrow(bits * range, range);
        bits
    }

    fn is_overrun(&self) -> bool {
        self.at > self.bytes.len() + IMPLIED_ZEROS
    }
}
