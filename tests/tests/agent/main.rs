//! The agent from outside, on this machine.

mod gps;
