//! The four kinds of value that a record can hold.

use std::fmt;

use serde::{Serialize, Serializer};

/// A string that needs no allocation when it is short or `'static`.
pub type Text = compact_str::CompactString;

#[derive(Clone, Debug)]
pub enum Value {
    Bool(bool),
    Int(i64),
    /// Always finite inside [`Fields`](crate::Fields).
    Float(f64),
    Text(Text),
}

impl Value {
    /// A float with at most `decimals` decimals: digits below a sensor's resolution only cost bytes.
    pub fn rounded(number: f64, decimals: i32) -> Self {
        let scale = (0..decimals).fold(1.0, |scale, _| scale * 10.0);
        // Adding zero turns -0.0 into 0.0.
        Self::Float((number * scale).round() / scale + 0.0)
    }

    pub fn as_f64(&self) -> Option<f64> {
        match *self {
            Self::Int(number) => Some(number as f64),
            Self::Float(number) => Some(number),
            _ => None,
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }
}

/// Floats compare by their bits, so that equal values are written alike in every format.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a), Self::Int(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::Text(a), Self::Text(b)) => a == b,
            _ => false,
        }
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Bool(flag) => flag.fmt(f),
            Self::Int(number) => number.fmt(f),
            Self::Float(number) => write!(f, "{number:?}"),
            Self::Text(text) => text.fmt(f),
        }
    }
}

impl Serialize for Value {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Bool(flag) => serializer.serialize_bool(*flag),
            Self::Int(number) => serializer.serialize_i64(*number),
            Self::Float(number) => serializer.serialize_f64(*number),
            Self::Text(text) => serializer.serialize_str(text),
        }
    }
}

macro_rules! value_from {
    ($variant:ident: $($source:ty),+) => {$(
        impl From<$source> for Value {
            fn from(source: $source) -> Self {
                Self::$variant(source.into())
            }
        }
    )+};
}
value_from!(Bool: bool);
value_from!(Int: i8, i16, i32, i64, u8, u16, u32);
value_from!(Float: f64);
value_from!(Text: Text, String, &str);

/// For counters. One beyond `i64` becomes the nearest float.
impl From<u64> for Value {
    fn from(number: u64) -> Self {
        i64::try_from(number).map_or(Self::Float(number as f64), Self::Int)
    }
}

impl From<usize> for Value {
    fn from(number: usize) -> Self {
        (number as u64).into()
    }
}

/// Whether a character is a control, or reorders or breaks a line.
pub fn steers_terminal(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Others' text, made safe for a terminal or a log line.
pub fn printable(text: &str) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        text.chars()
            .try_for_each(|c| if steers_terminal(c) { write!(f, "{}", c.escape_default()) } else { write!(f, "{c}") })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_gives_short_decimals_and_no_negative_zero() {
        assert_eq!(Value::rounded(100.0 / 3.0, 2).to_string(), "33.33");
        assert_eq!(Value::rounded(-0.001, 2).to_string(), "0.0");
    }

    #[test]
    fn printable_text_cannot_steer_a_terminal() {
        let shown = printable("Café\x1b[2J\n\u{9b}\u{202e}").to_string();
        assert_eq!(shown, r"Café\u{1b}[2J\n\u{9b}\u{202e}");
    }
}
