//! How a command reaches the hub that runs on a data folder.

use std::{
    fs,
    io::Write,
    net::{Ipv4Addr, Ipv6Addr},
    path::PathBuf,
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::{Hub, Server, access::ADMIN_TOKEN_FILE, folder::write_private, settings::DATA_DIR};

const ADDRESS_FILE: &str = "address.json";

#[derive(clap::Args)]
pub struct Remote {
    /// The folder of the running hub
    #[arg(long, value_name = "DIR", default_value = DATA_DIR, global = true)]
    pub data_dir: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Address {
    url: String,
    pin_sha256: Option<String>,
}

pub fn leave_address(hub: &Hub, server: &Server) -> Result<()> {
    let mut local = server.address();
    if local.ip().is_unspecified() {
        local.set_ip(if local.is_ipv4() { Ipv4Addr::LOCALHOST.into() } else { Ipv6Addr::LOCALHOST.into() });
    }
    let url = server.url().replace(&server.address().to_string(), &local.to_string());
    let address = Address { url, pin_sha256: hub.identity.as_ref().map(|identity| identity.fingerprint.clone()) };
    let json = serde_json::to_vec(&address)?;
    write_private(&hub.settings.data_dir.join(ADDRESS_FILE), |file| file.write_all(&json))
        .context("cannot write to the data folder")
}

impl Remote {
    /// As the admin.
    pub fn connect(&self) -> Result<umfeld_client::Hub> {
        let read = |name| fs::read_to_string(self.data_dir.join(name));
        let none_runs = || {
            format!(
                "no hub runs on {}; start one with `umfeld-hub serve`, or give its --data-dir",
                self.data_dir.display()
            )
        };
        // Whatever has its port by now must not get the token.
        let lock = fs::File::open(self.data_dir.join("lock")).with_context(none_runs)?;
        anyhow::ensure!(lock.try_lock_shared().is_err(), none_runs());
        let Address { url, pin_sha256 } = serde_json::from_str(&read(ADDRESS_FILE).with_context(none_runs)?)?;
        let trust = pin_sha256
            .map(|pin| umfeld_client::Trust::pin(&pin))
            .transpose()
            .map_err(anyhow::Error::msg)?
            .unwrap_or_default();
        Ok(umfeld_client::Hub::new(&url, read(ADMIN_TOKEN_FILE)?.trim(), trust)?)
    }
}
