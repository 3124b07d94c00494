//! A quick parser for JSON that is right. It cannot say what is wrong with the rest: `serde_json` does that.
//!
//! It reads the structure, strings without escapes and short decimals itself. Any other string or
//! number goes to `serde_json`. The visitors bound the depth, and read each object and array to its end.

use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};

use crate::bytes::until_escape;

#[derive(Debug, thiserror::Error)]
#[error("not the JSON that was expected")]
pub struct Refused;

impl de::Error for Refused {
    fn custom<T>(_: T) -> Self {
        Self
    }
}

type Result<T> = std::result::Result<T, Refused>;

pub fn parse<'de, V: Visitor<'de>>(text: &'de str, visitor: V) -> Result<V::Value> {
    let mut parser = Parser { text, at: 0 };
    let value = parser.deserialize_map(visitor)?;
    if parser.peek().is_none() { Ok(value) } else { Err(Refused) }
}

/// So many digits are exact as a float, as are these powers. Their quotient is then rounded correctly.
const EXACT_DIGITS: usize = 15;
const POWERS: [f64; EXACT_DIGITS] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14];

struct Parser<'de> {
    text: &'de str,
    at: usize,
}

impl<'de> Parser<'de> {
    /// The next byte after any white space.
    #[inline(always)]
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.as_bytes().get(self.at)? {
                b' ' | b'\t' | b'\r' | b'\n' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }

    #[inline(always)]
    fn take(&mut self, word: &str) -> Result<()> {
        while !self.text.as_bytes()[self.at..].starts_with(word.as_bytes()) {
            let before = self.at;
            self.peek().filter(|_| self.at > before).ok_or(Refused)?;
        }
        self.at += word.len();
        Ok(())
    }

    #[inline(always)]
    fn string<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value> {
        self.take("\"")?;
        let (start, bytes) = (self.at, self.text.as_bytes());
        let end = start + until_escape(&bytes[start..]);
        if bytes.get(end) != Some(&b'"') {
            return self.by_serde_json(start - 1)?.deserialize_any(visitor).map_err(|_| Refused);
        }
        self.at = end + 1;
        visitor.visit_borrowed_str(&self.text[start..end])
    }

    #[inline(always)]
    fn number<V: Visitor<'de>>(&mut self, visitor: V) -> Result<V::Value> {
        let (start, bytes) = (self.at, self.text.as_bytes());
        let is_negative = bytes[start] == b'-';
        let first = start + usize::from(is_negative);
        let (mut end, mut units) = digits(bytes, first, 0);
        let (whole, mut decimals) = (end - first, None);
        if bytes.get(end) == Some(&b'.') {
            let point = end;
            (end, units) = digits(bytes, point + 1, units);
            decimals = Some(end - point - 1);
        }
        let is_short = (whole == 1 || whole > 1 && bytes[first] != b'0')
            && whole + decimals.unwrap_or(0) <= EXACT_DIGITS
            && !matches!(bytes.get(end), Some(b'e' | b'E'));
        self.at = end;
        match decimals {
            None if is_short && !is_negative => visitor.visit_i64(units),
            // -0 is a float.
            None if is_short && units != 0 => visitor.visit_i64(-units),
            Some(decimals @ 1..) if is_short => {
                let size = units as f64 / POWERS[decimals];
                visitor.visit_f64(if is_negative { -size } else { size })
            }
            _ => self.by_serde_json(start)?.deserialize_any(visitor).map_err(|_| Refused),
        }
    }

    /// The string or number at `start`.
    #[cold]
    fn by_serde_json(&mut self, start: usize) -> Result<serde_json::Value> {
        let mut values = serde_json::Deserializer::from_str(&self.text[start..]).into_iter();
        let value = values.next().ok_or(Refused)?.map_err(|_| Refused)?;
        self.at = start + values.byte_offset();
        Ok(value)
    }
}

/// Appends the digits from `at` on to `number`, and says where they end.
#[inline(always)]
fn digits(bytes: &[u8], mut at: usize, mut number: i64) -> (usize, i64) {
    while let Some(digit @ b'0'..=b'9') = bytes.get(at) {
        (at, number) = (at + 1, number.wrapping_mul(10).wrapping_add((digit - b'0').into()));
    }
    (at, number)
}

impl<'de> Deserializer<'de> for &mut Parser<'de> {
    type Error = Refused;

    /// Any scalar.
    #[inline(always)]
    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        match self.peek().ok_or(Refused)? {
            b'-' | b'0'..=b'9' => self.number(visitor),
            b't' => self.take("true").and_then(|()| visitor.visit_bool(true)),
            b'f' => self.take("false").and_then(|()| visitor.visit_bool(false)),
            b'n' => self.take("null").and_then(|()| visitor.visit_unit()),
            _ => self.string(visitor),
        }
    }

    #[inline(always)]
    fn deserialize_identifier<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.string(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.take("null").is_ok() { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    #[inline]
    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.take("{")?;
        visitor.visit_map(Members { parser: self, begun: false })
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.take("[")?;
        visitor.visit_seq(Members { parser: self, begun: false })
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf unit unit_struct newtype_struct
        tuple tuple_struct struct enum ignored_any
    }
}

/// Those of an object or an array.
struct Members<'a, 'de> {
    parser: &'a mut Parser<'de>,
    begun: bool,
}

impl<'de> Members<'_, 'de> {
    #[inline(always)]
    fn next<S: DeserializeSeed<'de>>(&mut self, end: u8, seed: S) -> Result<Option<S::Value>> {
        if self.parser.peek() == Some(end) {
            self.parser.at += 1;
            return Ok(None);
        }
        if std::mem::replace(&mut self.begun, true) {
            self.parser.take(",")?;
        }
        seed.deserialize(&mut *self.parser).map(Some)
    }
}

impl<'de> MapAccess<'de> for Members<'_, 'de> {
    type Error = Refused;

    /// The seed must ask for an identifier.
    #[inline(always)]
    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.next(b'}', seed)
    }

    #[inline(always)]
    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        self.parser.take(":")?;
        seed.deserialize(&mut *self.parser)
    }
}

impl<'de> SeqAccess<'de> for Members<'_, 'de> {
    type Error = Refused;

    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        self.next(b']', seed)
    }
}
