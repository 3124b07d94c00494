//! The agent from outside, on this machine.

mod commands;
mod config;
mod docs;
mod exec;
mod gps;
mod lifecycle;
mod packed;
mod sinks;
