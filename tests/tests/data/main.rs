//! The agent against public data with known answers.

mod ble;
mod nmea;
mod proc;
mod walks;
