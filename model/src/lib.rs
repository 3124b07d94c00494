//! What the agent and its receivers both speak: records, and the formats they travel in.
//!
//! This crate is pure: it does no I/O and reads no clock.

pub mod api;
mod bytes;
pub mod content;
mod count;
mod duration;
mod fields;
pub mod filter;
pub mod fingerprint;
pub mod format;
pub mod gaps;
pub mod geo;
pub mod input;
pub mod node;
mod record;
pub mod row;
#[cfg(test)]
mod sample;
pub mod sighting;
mod time;
mod value;
mod words;

pub use bytes::same;
pub use count::{counted, grouped};
pub use duration::{duration, show_duration};
pub use fields::Fields;
pub use record::{Record, check_name, limits};
pub use time::{Time, TimeError};
pub use value::{Text, Value, printable, steers_terminal};
