//! `umfeld decode nmea`

use anyhow::{Result, bail};
use umfeld_model::Record;

/// Print a `gps` record for each fix in an NMEA log
#[derive(clap::Args)]
pub struct Args {}

/// `blank` has the device and the run.
pub fn run(_: Args, _blank: Record) -> Result<()> {
    bail!("this build lacks the decoder")
}
