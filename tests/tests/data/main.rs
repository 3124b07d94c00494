//! The programs against public data with known answers.

mod ble;
mod fingerprints;
mod nmea;
mod proc;
mod walks;
