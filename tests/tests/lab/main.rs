//! The agent against the real Linux stacks, in the radio lab.

mod bluetooth;
mod everything;
mod gps;
mod nearby;
mod service;
mod system;
mod uplink;
mod wifi;
