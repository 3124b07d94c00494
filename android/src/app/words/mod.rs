//! Text for the owner. The core names a string of `res/values/`, and Android fills in its arguments.

use std::time::Duration;

use serde::{Serialize, Serializer, ser::SerializeSeq};
use umfeld_model::{printable, steers_terminal};

/// How much of others' text is shown: more than any name or error, and less than a screenful.
const LONGEST: usize = 400;
const MOST_LINES: usize = 10;
/// No item that a hub accepts has more characters.
const LONGEST_PASSAGE: usize = 8 << 10;

/// A string's name, and its arguments. A test checks each use against the resources.
macro_rules! words {
    ($name:literal $(, $argument:expr)* $(,)?) => {
        $crate::app::words::Words::Named($name.into(), vec![$($argument.into()),*])
    };
}

#[derive(Clone, Debug, PartialEq)]
pub enum Words {
    Named(String, Vec<Words>),
    Plain(String),
}

impl Words {
    /// What a kind of sensor is called.
    pub fn sensor(kind: &str) -> Self {
        Self::Named(format!("sensor_{kind}"), Vec::new())
    }

    /// What a kind of sensor records.
    pub fn about_sensor(kind: &str) -> Self {
        Self::Named(format!("sensor_{kind}_about"), Vec::new())
    }

    /// The core's own messages are in English.
    pub fn error(error: &anyhow::Error) -> Self {
        Self::lines(format!("{error:#}").lines().take(MOST_LINES).map(|line| line.trim().into()))
    }

    /// Others' text that has a view to itself, and so may keep its lines.
    pub fn passage(text: &str) -> Self {
        let is_plain = |&c: &char| !steers_terminal(c) || matches!(c, '\n' | '\t');
        Self::Plain(text.chars().filter(is_plain).take(LONGEST_PASSAGE).collect())
    }

    pub fn lines(lines: impl IntoIterator<Item = Self>) -> Self {
        lines.into_iter().reduce(|before, next| words!("lines", before, next)).unwrap_or("".into())
    }

    /// `None` if there are no `parts`.
    pub fn list(parts: impl IntoIterator<Item = impl Into<Self>>) -> Option<Self> {
        parts.into_iter().map(Into::into).reduce(|before, next| words!("list", before, next))
    }
}

/// Others' text. It cannot break a line, or turn round the words beside it.
impl From<&str> for Words {
    fn from(text: &str) -> Self {
        let mut shown = printable(text).to_string();
        if let Some((end, _)) = shown.char_indices().nth(LONGEST) {
            shown.replace_range(end.., "…");
        }
        Self::Plain(if shown.is_ascii() { shown } else { format!("\u{2068}{shown}\u{2069}") })
    }
}

impl From<&String> for Words {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<u64> for Words {
    fn from(number: u64) -> Self {
        Self::Plain(number.to_string())
    }
}

/// In the largest unit that leaves it within a few percent.
impl From<Duration> for Words {
    fn from(span: Duration) -> Self {
        let seconds = span.as_secs_f64();
        let fits = |unit: f64| {
            let halves = seconds / unit * 2.0;
            halves >= 20.0 || halves.round() >= 2.0 && (halves - halves.round()).abs() < 0.05
        };
        let count = |unit: f64| {
            let steps = if seconds < 10.0 * unit { 10.0 } else { 1.0 };
            Self::Plain(((seconds / unit * steps).round() / steps).to_string())
        };
        if fits(86_400.0) {
            words!("days", count(86_400.0))
        } else if fits(3600.0) {
            words!("hours", count(3600.0))
        } else if fits(60.0) {
            words!("minutes", count(60.0))
        } else if seconds >= 1.0 {
            words!("seconds", count(1.0))
        } else {
            words!("milliseconds", span.as_millis() as u64)
        }
    }
}

impl Serialize for Words {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Plain(text) => serializer.serialize_str(text),
            Self::Named(name, arguments) => {
                let mut parts = serializer.serialize_seq(None)?;
                parts.serialize_element(name)?;
                arguments.iter().try_for_each(|argument| parts.serialize_element(argument))?;
                parts.end()
            }
        }
    }
}

#[cfg(test)]
mod tests;
