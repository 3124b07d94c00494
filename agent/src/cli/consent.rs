//! `umfeld consent`

use std::io::{self, IsTerminal};

use anyhow::{Result, bail};
use serde_json::json;
use tokio::task::spawn_blocking;

use super::{output, wrap::sentence};
use crate::{
    agent::Consent,
    control::{Link, Request},
    deploy::{Proposal, Scope},
    sensors::{Condition, State},
};

/// Ask `config_url` now, show what its config would collect and where that would go, and agree or decline
///
/// A fetched config that goes beyond what you have agreed to waits for this command. On a terminal it asks.
/// Elsewhere it prints the proposal with its id, for --accept or --decline. A running agent takes the answer up at once.
#[derive(clap::Args)]
pub struct Args {
    /// Agree to the proposal with this id, and to no other
    #[arg(long, value_name = "ID", conflicts_with_all = ["decline", "yes", "again"])]
    accept: Option<String>,
    /// Decline the proposal with this id, which polling then does not bring up again
    #[arg(long, value_name = "ID", conflicts_with_all = ["yes", "again"])]
    decline: Option<String>,
    /// Agree to whatever the server has now
    #[arg(long)]
    yes: bool,
    /// Also bring up a config that you have declined, or that was rolled back
    #[arg(long)]
    again: bool,
    /// Print the proposal and the scope in force as one JSON object
    #[arg(long, conflicts_with_all = ["accept", "decline", "yes"])]
    json: bool,
}

impl Args {
    pub fn asking(yes: bool) -> Self {
        Self { accept: None, decline: None, yes, again: false, json: false }
    }
}

pub type Standing = (Option<Proposal>, Scope, Option<Condition>);

pub async fn run(args: Args, link: &mut Link) -> Result<()> {
    if let Some(id) = args.accept {
        return answer(true, id, link).await;
    }
    if let Some(id) = args.decline {
        return answer(false, id, link).await;
    }
    let (proposal, in_force, condition): Standing =
        link.ask(Request::Consent(Consent::Look { again: args.again })).await?;
    // An agent may want to start while the owner reads.
    link.release().await?;
    let trouble = condition.filter(|condition| !matches!(condition.state, State::Working | State::Waiting));
    match (&proposal, args.json) {
        (_, true) => output::print(format!("{}\n", json!({"proposal": proposal, "in_force": in_force}))).await?,
        (Some(proposal), _) => output::print(proposed(proposal)).await?,
        (None, _) => {
            output::print(format!("Nothing waits for your consent. This is in force.\n{}", shown(&in_force))).await?
        }
    }
    let Some(Proposal { id, .. }) = proposal else {
        return trouble.map_or(Ok(()), |trouble| bail!("config_url: {trouble}"));
    };
    trouble.iter().for_each(|trouble| say!("warning: this came earlier; config_url is now {trouble}"));
    if args.yes {
        return answer(true, id, link).await;
    }
    if !args.json
        && let Some(agrees) = yes_or_no("\nDo you agree?").await?
    {
        return answer(agrees, id, link).await;
    }
    say!("it waits for `umfeld consent --accept {id}` or `umfeld consent --decline {id}`");
    Ok(())
}

/// `None` if there is no terminal to ask on, or the answer is neither.
pub async fn yes_or_no(question: &str) -> Result<Option<bool>> {
    if !(io::stdin().is_terminal() && io::stdout().is_terminal()) {
        return Ok(None);
    }
    output::print(format!("{question} Type yes or no: ")).await?;
    let line = spawn_blocking(|| io::stdin().lines().next()).await?.transpose()?.unwrap_or_default();
    Ok(match line.trim().to_lowercase().as_str() {
        "yes" | "y" => Some(true),
        "no" | "n" => Some(false),
        _ => None,
    })
}

async fn answer(agrees: bool, id: String, link: &mut Link) -> Result<()> {
    let step = if agrees { Consent::Accept { id } } else { Consent::Decline { id } };
    let _: Standing = link.ask(Request::Consent(step)).await?;
    say!("{}", if agrees { "agreed: the new config is in force" } else { "declined: the old config stays in force" });
    Ok(())
}

fn proposed(Proposal { version, scope, widenings, doubts, .. }: &Proposal) -> String {
    let changes = part("What goes beyond your consent so far", widenings.iter().map(ToString::to_string).collect());
    format!(
        "Version {version} from config_url waits for your consent.\n{}{changes}{}",
        shown(scope),
        part("Warnings", doubts.clone())
    )
}

fn shown(scope: &Scope) -> String {
    scope.in_words().into_iter().map(|(heading, sentences)| part(heading, sentences)).collect()
}

fn part(heading: &str, sentences: Vec<String>) -> String {
    let lines: String = sentences.iter().map(|text| sentence("  - ", text)).collect();
    if lines.is_empty() { lines } else { format!("\n{heading}\n{lines}") }
}
