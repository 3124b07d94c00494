//! `umfeld nearby`
//!
//! ```text
//! sources (agent, radios, file) -> Surroundings -> discretion -> look -> show -> screen
//! ```

mod advertise;
mod discretion;
mod kept;
mod look;
mod publish;
mod rules;
mod screen;
mod show;
mod sources;
mod surroundings;

use std::path::PathBuf;

use anyhow::Result;
use umfeld_model::content::Id;

use super::{Places, events::access::Access, output::Style};
use crate::clock::Clock;

/// Show the content that is bound to the networks and beacons in range, or publish some
///
/// Only nodes that may have content are named to the hub. Without a network, the content comes from a cache.
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    look: look::Args,
    /// Print JSON, also on a terminal
    #[arg(long, global = true)]
    json: bool,
    /// Only nodes whose name starts with this, and devices that advertise. For `advertise`, the start of the name
    #[arg(long, global = true, value_name = "P")]
    prefix: Option<String>,
    /// Take recorded scans, as JSON lines, in place of the radios. - is standard input
    #[arg(long, global = true, value_name = "FILE")]
    scan: Option<PathBuf>,
    #[command(flatten)]
    access: Access,
}

#[derive(clap::Subcommand)]
enum Command {
    Publish(Box<publish::Args>),
    /// List your rules
    List,
    /// Switch a rule off
    Off {
        rule: Id,
    },
    /// Switch a rule on again
    On {
        rule: Id,
    },
    /// Remove a rule
    Remove {
        rule: Id,
    },
    Advertise(advertise::Args),
}

/// What the commands share.
struct Setting<'a> {
    places: &'a Places,
    clock: &'a Clock,
    style: Style,
    prefix: Option<String>,
    scan: Option<PathBuf>,
}

pub async fn run(args: Args, places: &Places, clock: &Clock) -> Result<()> {
    let Args { command, look, json, prefix, scan, access } = args;
    let setting = Setting { places, clock, style: Style::choose(json), prefix, scan };
    let hub = || access.connect(places);
    match command {
        None => look::run(look, hub()?, &setting).await,
        Some(Command::Publish(args)) => publish::run(*args, hub, &setting).await,
        Some(Command::List) => rules::list(&hub()?, setting.style).await,
        Some(Command::Off { rule }) => rules::print(&hub()?.switch_rule(rule, false).await?, setting.style),
        Some(Command::On { rule }) => rules::print(&hub()?.switch_rule(rule, true).await?, setting.style),
        Some(Command::Remove { rule }) => Ok(hub()?.remove_rule(rule).await?),
        Some(Command::Advertise(args)) => advertise::run(args, &setting).await,
    }
}
