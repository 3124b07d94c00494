//! `umfeld-hub token`.

use std::io::{Write, stdout};

use anyhow::{Context, Result};
use umfeld_client::Method;
use umfeld_model::Text;

use super::remote::Remote;
use crate::access::{Client, Hidden, Scope, Token};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    remote: Remote,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Prints a new token. It cannot be shown again
    Add {
        /// The client's name [default: the device's]
        #[arg(required_unless_present = "device")]
        name: Option<Text>,
        /// The only device that it writes and reads
        #[arg(long)]
        device: Option<Text>,
        /// [default: all but survey and admin for a device, and else read,subscribe]
        #[arg(long, value_delimiter = ',')]
        scopes: Vec<Scope>,
        /// The only topics that it publishes on and hears, such as 'shop/#'
        #[arg(long, value_delimiter = ',')]
        topics: Option<Vec<Text>>,
        /// What it never sees: KEY, SENSOR.KEY or SENSOR.*
        #[arg(long, value_delimiter = ',')]
        hide: Vec<Text>,
    },
    /// Prints a JSON line for each
    List,
    /// Also removes its subscriptions
    Revoke { name: String },
}

pub async fn run(Options { remote, action }: Options) -> Result<()> {
    let hub = remote.connect()?;
    match action {
        Action::Add { name, device, scopes, topics, hide } => {
            let client = Client { name: name.unwrap_or_default(), device, scopes, topics, hide: Hidden(hide) };
            let issued: serde_json::Value = hub.post(&["v1", "tokens"], &client).await?;
            writeln!(stdout(), "{}", issued["token"].as_str().context("the hub gave no token")?)?;
        }
        Action::List => {
            for token in hub.get::<Vec<Token>>(&["v1", "tokens"]).await? {
                writeln!(stdout(), "{}", serde_json::to_string(&token)?)?;
            }
        }
        Action::Revoke { name } => _ = hub.send(hub.request(Method::DELETE, &["v1", "tokens", &name])).await?,
    }
    Ok(())
}
