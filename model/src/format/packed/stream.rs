//! Numbers and texts in a batch's one stream of decisions, and the weight that they add up to.

use super::{
    Error, Result,
    range::{Coder, Odds},
    weight,
};
use crate::{Text, words};

/// Widths up to this are counted out, which is quick for small numbers.
const SMALL: usize = 4;

/// The odds for numbers from 1 up: first their width in bits, then the bits below the highest.
#[derive(Clone, Copy)]
pub struct Magnitudes {
    is_wider: [Odds; SMALL],
    width: [Odds; 64],
    /// For the small widths, by the bits so far.
    bits: [[Odds; 8]; SMALL],
}

impl Magnitudes {
    pub const NEW: Self =
        Self { is_wider: [Odds::EVEN; SMALL], width: [Odds::EVEN; 64], bits: [[Odds::EVEN; 8]; SMALL] };

    #[inline]
    pub fn code(&mut self, coder: &mut impl Coder, number: u64) -> u64 {
        let low_bits = (number | 1).ilog2();
        for small in 0..SMALL {
            if !coder.bit(&mut self.is_wider[small], low_bits as usize > small) {
                return (0..small).rev().fold(1, |coded, place| {
                    let odds = &mut self.bits[small][coded as usize];
                    2 * coded + u64::from(coder.bit(odds, number >> place & 1 == 1))
                });
            }
        }
        let low_bits = u32::from(coder.tree(&mut self.width, low_bits as u8));
        1 << low_bits | coder.bits(low_bits, number)
    }
}

/// The odds for any 64-bit number.
#[derive(Clone, Copy)]
pub struct Numbers {
    is_zero: Odds,
    is_negative: Odds,
    magnitudes: Magnitudes,
}

impl Numbers {
    pub const NEW: Self = Self { is_zero: Odds::EVEN, is_negative: Odds::EVEN, magnitudes: Magnitudes::NEW };

    #[inline]
    pub fn code(&mut self, coder: &mut impl Coder, number: i64) -> i64 {
        if coder.bit(&mut self.is_zero, number == 0) {
            return 0;
        }
        let is_negative = coder.bit(&mut self.is_negative, number < 0);
        signed(is_negative, self.magnitudes.code(coder, number.unsigned_abs()))
    }
}

pub fn signed(is_negative: bool, magnitude: u64) -> i64 {
    (if is_negative { magnitude.wrapping_neg() } else { magnitude }) as i64
}

/// What a number outside the cells says. Each has its own odds.
#[derive(Clone, Copy)]
pub enum Topic {
    Count,
    Kind,
    Entry,
    Word,
    Length,
    Base,
    Step,
    Scale,
    Option,
}

pub struct Stream<C> {
    pub coder: C,
    pub weight: u64,
    max_weight: u64,
    topics: [Numbers; 9],
    is_word: Odds,
    next_word: usize,
    spelling: Spelling,
}

impl<C: Coder> Stream<C> {
    pub fn new(coder: C, max_weight: u64) -> Self {
        let (topics, spelling) = ([Numbers::NEW; 9], Spelling::NEW);
        Self { coder, weight: 0, max_weight, topics, is_word: Odds::EVEN, next_word: 0, spelling }
    }

    /// Comes before the work or the memory that it pays for.
    pub fn charge(&mut self, count: usize, each: u64) -> Result<()> {
        self.weight = self.weight.saturating_add(each.saturating_mul(count as u64));
        self.check()
    }

    pub fn check(&self) -> Result<()> {
        if self.coder.is_overrun() {
            return Err(Error::Malformed("its body ends too early"));
        }
        if self.weight > self.max_weight { Err(Error::TooHeavy) } else { Ok(()) }
    }

    pub fn number(&mut self, topic: Topic, number: i64) -> i64 {
        self.topics[topic as usize].code(&mut self.coder, number)
    }

    /// A number from `0..end`.
    pub fn index(&mut self, topic: Topic, index: usize, end: usize) -> Result<usize> {
        below(self.number(topic, index as i64), end)
    }

    /// The same, as its distance from the one that is expected.
    pub fn near(&mut self, topic: Topic, index: usize, expected: usize, end: usize) -> Result<usize> {
        let distance = self.number(topic, index as i64 - expected as i64);
        below(distance.wrapping_add(expected as i64), end)
    }

    /// How many things follow that weigh `each`.
    pub fn count(&mut self, count: usize, each: u64) -> Result<usize> {
        let count = self.index(Topic::Count, count, usize::MAX)?;
        self.charge(count, each).map(|()| count)
    }

    /// A text that may be much like `before`.
    pub fn text(&mut self, text: &str, before: &str) -> Result<Text> {
        let word = words::number_of(text);
        if self.coder.bit(&mut self.is_word, word.is_some()) {
            let word = self.near(Topic::Word, word.unwrap_or(0), self.next_word, usize::MAX)?;
            self.next_word = word.saturating_add(1);
            return words::word(word).ok_or(Error::Malformed("no standard word has that number"));
        }
        let length = self.near(Topic::Length, text.len(), before.len(), usize::MAX)?;
        self.charge(length, weight::SPELLED_BYTE)?;
        let bytes = self.spelling.code(&mut self.coder, length, text.as_bytes(), before.as_bytes());
        Text::from_utf8(bytes).map_err(|_| Error::Malformed("a text is not UTF-8"))
    }
}

pub fn below(number: i64, end: usize) -> Result<usize> {
    let index = usize::try_from(number).ok().filter(|&index| index < end);
    index.ok_or(Error::Malformed("a number is out of range"))
}

const PLACES: usize = 32;
const PREFIXES: usize = 1 << 12;

/// Spells out texts. Addresses, ids and times share their start with an earlier text, share their
/// pattern with the one before, and are otherwise made of hex digits.
struct Spelling {
    /// The byte that last followed each start of a text, by a hash of that start.
    after_prefix: [u8; PREFIXES],
    /// By the place in the text, by which guess it is, and by whether the last byte was guessed.
    is_guessed: [[[Odds; 2]; 3]; PLACES],
    /// By whether the last byte that was not guessed was a hex digit.
    is_hex: [Odds; 2],
    other: [Odds; 256],
    bytes: Vec<u8>,
}

impl Spelling {
    const NEW: Self = Self {
        after_prefix: [0; PREFIXES],
        is_guessed: [[[Odds::EVEN; 2]; 3]; PLACES],
        is_hex: [Odds::EVEN; 2],
        other: [Odds::EVEN; 256],
        bytes: Vec::new(),
    };

    fn code(&mut self, coder: &mut impl Coder, length: usize, text: &[u8], before: &[u8]) -> &[u8] {
        const HEX: &[u8; 16] = b"0123456789abcdef";
        let mix = |hash: u32, more: u32| (hash ^ more).wrapping_add(1).wrapping_mul(0x9e37_79b1);
        let (mut hash, mut was_guessed, mut was_hex) = (mix(0, length as u32), true, false);
        self.bytes.clear();
        for place in 0..length {
            let [given, above] = [text, before].map(|text| text.get(place).copied().unwrap_or(0));
            let remembered = &mut self.after_prefix[(hash >> 20) as usize];
            let odds = &mut self.is_guessed[place.min(PLACES - 1)];
            let mut is = |guess: u8, which: usize| {
                guess != 0 && coder.bit(&mut odds[which][usize::from(was_guessed)], given == guess)
            };
            let guess = if *remembered == above {
                is(above, 0).then_some(above)
            } else if is(*remembered, 1) {
                Some(*remembered)
            } else {
                is(above, 2).then_some(above)
            };
            was_guessed = guess.is_some();
            let byte = guess.unwrap_or_else(|| {
                let digit = HEX.iter().position(|&digit| digit == given);
                was_hex = coder.bit(&mut self.is_hex[usize::from(was_hex)], digit.is_some());
                match was_hex {
                    true => HEX[coder.few_bits(4, digit.unwrap_or(0) as u32) as usize],
                    false => coder.tree(&mut self.other, given),
                }
            });
            (*remembered, hash) = (byte, mix(hash, byte.into()));
            self.bytes.push(byte);
        }
        &self.bytes
    }
}
