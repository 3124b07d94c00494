//! A survey as one web page that asks nothing of the network. The hub's pages are made of the same pieces.

mod findings;
mod map;
mod page;
mod silences;
#[cfg(test)]
mod tests;

use std::fmt::{self, Display};

pub use findings::Findings;
pub use map::Map;
pub use silences::Silences;

use super::{Encoder, Format, Layout};
use crate::{Record, Time, printable};

pub const STYLE: &str = include_str!("page.css");
/// A JavaScript module, which moves what [`Map::write`] draws.
pub const MAP_SCRIPT: &str = include_str!("map.js");

pub const HTML: Format = Format::new(
    "html",
    "one self-contained page with the track, the networks and the gaps",
    "text/html; charset=utf-8",
    Layout::Whole,
    || Box::<Findings>::default(),
);

impl Encoder for Findings {
    fn push(&mut self, record: &Record, _: &mut Vec<u8>) {
        self.note(record);
    }

    fn finish(&mut self, out: &mut Vec<u8>) {
        let mut text = String::new();
        page::write(std::mem::take(self), &mut text).expect("a string takes any text");
        out.extend(text.as_bytes());
    }
}

/// Others' text, for an element or a quoted attribute.
pub fn escaped(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        printable(text).to_string().chars().try_for_each(|c| match c {
            '<' | '>' | '&' | '"' | '\'' => write!(f, "&#{};", c as u32),
            _ => c.fmt(f),
        })
    })
}

/// To the second.
pub fn moment(time: Time) -> String {
    time.to_string()[..19].replace('T', " ")
}

pub fn span(millis: i64) -> String {
    match millis / 1000 {
        seconds @ ..120 => format!("{seconds} s"),
        seconds @ ..7200 => format!("{} min", (seconds + 30) / 60),
        seconds @ ..172_800 => format!("{:.1} h", seconds as f64 / 3600.0),
        seconds => format!("{} days", seconds / 86_400),
    }
}
