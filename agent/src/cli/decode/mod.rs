//! `umfeld decode`

mod ble;
mod nmea;
mod packed;

use anyhow::Result;
use umfeld_model::Record;

use super::Places;
use crate::agent::random_id;

/// Turn raw data into records
#[derive(clap::Subcommand)]
pub enum Command {
    Nmea(nmea::Args),
    Ble(ble::Args),
    Packed(packed::Args),
}

pub fn run(command: Command, places: &Places) -> Result<()> {
    match command {
        Command::Nmea(args) => {
            let device = places.device(places.config()?.as_ref());
            nmea::run(args, Record { device, run: random_id().into(), ..Record::default() })
        }
        Command::Ble(args) => ble::run(args),
        Command::Packed(args) => packed::run(args),
    }
}
