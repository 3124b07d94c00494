//! The Umfeld agent. `docs/architecture.md` is the map.

pub mod clock;
pub mod config;
pub mod sensors;
pub mod sinks;
