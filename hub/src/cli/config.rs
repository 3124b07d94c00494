//! `umfeld-hub config`.

use std::{
    fs,
    io::{Write, stdout},
    path::PathBuf,
};

use anyhow::{Context, Result};
use umfeld_client::Method;
use umfeld_model::Text;

use super::{devices::table, remote::Remote};
use crate::fleet::{Audience, StoredConfig};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    remote: Remote,
    /// The config of this group [default: that of all other devices]
    #[arg(long, global = true)]
    group: Option<Text>,
    /// The config of this one device
    #[arg(long, global = true, conflicts_with = "group")]
    device: Option<Text>,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Stores a file, and prints its version. Try it with `umfeld check` first
    Set { file: PathBuf },
    /// Prints it as it was written
    Show,
    /// Its devices get their group's or the default. With neither, they keep what they run
    Remove,
    /// Lists all configs
    List,
}

pub async fn run(Options { remote, group, device, action }: Options) -> Result<()> {
    let hub = remote.connect()?;
    let audience = device.map(Audience::Device).or(group.map(Audience::Group)).unwrap_or(Audience::Default);
    let path = ["v1", "configs", &audience.to_string()];
    match action {
        Action::Set { file } => {
            let bytes = fs::read(&file).with_context(|| format!("cannot read {}", file.display()))?;
            let answer = hub.send(hub.request(Method::PUT, &path).body(bytes)).await;
            let answer = answer.with_context(|| file.display().to_string())?.bytes().await?;
            writeln!(stdout(), "{}", serde_json::from_slice::<StoredConfig>(&answer)?.version)?;
        }
        Action::Show => write!(stdout(), "{}", hub.get::<StoredConfig>(&path).await?.text)?,
        Action::Remove => _ = hub.send(hub.request(Method::DELETE, &path)).await?,
        Action::List => {
            let row = |it: StoredConfig| [it.audience.to_string(), it.version, it.changed.to_string()].map(Some);
            let all: Vec<_> = hub.get(&["v1", "configs"]).await?;
            table(["for", "version", "changed"], all.into_iter().map(row))?;
        }
    }
    Ok(())
}
