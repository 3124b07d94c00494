//! `umfeld-hub devices`.

use std::{
    io::{Write, stdout},
    time::Duration,
};

use anyhow::Result;
use serde_json::json;
use umfeld_client::Method;
use umfeld_model::{printable, show_duration};

use super::remote::Remote;
use crate::{fleet::Member, now};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    remote: Remote,
    /// Prints a JSON line for each device
    #[arg(long)]
    json: bool,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Puts devices into a group, whose config they get at their next poll
    Move {
        #[arg(value_name = "DEVICE", required = true)]
        devices: Vec<String>,
        #[arg(long, required_unless_present = "no_group")]
        group: Option<String>,
        /// Takes them out of their group
        #[arg(long, conflicts_with = "group")]
        no_group: bool,
    },
}

pub async fn run(Options { remote, json, action }: Options) -> Result<()> {
    let hub = remote.connect()?;
    if let Some(Action::Move { devices, group, .. }) = action {
        let body = json!({"devices": devices, "group": group}).to_string();
        hub.send(hub.request(Method::POST, &["v1", "fleet", "move"]).body(body)).await?;
        return Ok(());
    }
    let members: Vec<Member> = hub.get(&["v1", "fleet"]).await?;
    if json {
        return members.iter().try_for_each(|it| Ok(writeln!(stdout(), "{}", serde_json::to_string(it)?)?));
    }
    table(["device", "group", "last contact", "records", "backlog", "version", "config"], members.into_iter().map(row))
}

fn row(member: Member) -> [Option<String>; 7] {
    let age = Duration::from_secs((now().millis() - member.last_contact.millis()).max(1000) as u64 / 1000);
    let reason = member.config_reason.map_or(String::new(), |reason| format!(": {reason}"));
    [
        Some(member.id.into()),
        member.group.map(Into::into),
        Some(format!("{} ago{}", show_duration(age), if member.silent { ", SILENT" } else { "" })),
        Some(member.records.to_string()),
        member.backlog.map(|count| count.to_string()),
        member.running_version,
        Some(format!("{}{reason}", member.config_state.words())),
    ]
}

/// What is unknown shows as `-`.
pub fn table<const N: usize>(head: [&str; N], rows: impl Iterator<Item = [Option<String>; N]>) -> Result<()> {
    let shown = |cell: Option<String>| printable(cell.as_deref().unwrap_or("-")).to_string();
    let rows = Vec::from_iter([head.map(String::from)].into_iter().chain(rows.map(|row| row.map(shown))));
    let widths: [_; N] = std::array::from_fn(|at| rows.iter().map(|row| row[at].chars().count()).max().unwrap_or(0));
    for row in &rows {
        let line = String::from_iter(row.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}  ")));
        writeln!(stdout(), "{}", line.trim_end())?;
    }
    Ok(())
}
