//! `umfeld decode ble`

use anyhow::{Result, bail};

/// Print a BLE advertisement as one node
#[derive(clap::Args)]
pub struct Args {}

pub fn run(_: Args) -> Result<()> {
    bail!("this build lacks the decoder")
}
