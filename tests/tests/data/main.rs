//! The programs against public data with known answers.

mod ble;
mod fingerprints;
mod nearby;
mod nmea;
mod proc;
mod walks;
