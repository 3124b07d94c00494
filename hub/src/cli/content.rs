//! `umfeld-hub content`.

use std::{
    io::{Write, stdout},
    path::PathBuf,
};

use anyhow::{Context, Result};
use umfeld_client::Method;

use super::remote::Remote;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    remote: Remote,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Adds the rules of a CSV file, and replaces those whose id it names. All or none
    Import { file: PathBuf },
    /// Prints all rules as CSV
    Export,
}

pub async fn run(Options { remote, action }: Options) -> Result<()> {
    let (hub, path) = (remote.connect()?, ["v1", "content.csv"]);
    let request = match action {
        Action::Import { file } => hub
            .request(Method::POST, &path)
            .body(std::fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?),
        Action::Export => hub.request(Method::GET, &path),
    };
    let mut response = hub.send(request).await?;
    while let Some(chunk) = response.chunk().await? {
        stdout().write_all(&chunk)?;
    }
    Ok(())
}
