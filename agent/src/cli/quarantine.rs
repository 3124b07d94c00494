//! `umfeld quarantine`

use anyhow::Result;

use super::output::print;
use crate::{
    agent::{Quarantine, Status},
    control::{Link, Request},
};

/// See, retry or drop the records that an endpoint has refused
#[derive(clap::Subcommand)]
pub enum Command {
    /// Print each as a JSON line, with its sink and the endpoint's reason
    List(Which),
    /// Queue them again
    Retry(Which),
    /// Give them up; they count as dropped
    Drop(Which),
}

#[derive(clap::Args)]
pub struct Which {
    /// Only this sink's [default: every sink's]
    sink: Option<String>,
}

pub async fn run(command: Command, link: &mut Link) -> Result<()> {
    let (which, how) = match command {
        Command::List(which) => (which, None),
        Command::Retry(which) => (which, Some((Quarantine::Retry, "queued again"))),
        Command::Drop(which) => (which, Some((Quarantine::Drop, "dropped"))),
    };
    let status: Status = link.ask(Request::Status { probe: false }).await?;
    let with_records = status.sinks.into_iter().filter(|(_, sink)| sink.ledger.quarantined > 0).map(|(name, _)| name);
    let sinks: Vec<_> = which.sink.map_or_else(|| with_records.collect(), |sink| vec![sink]);
    if sinks.is_empty() {
        say!("the quarantine is empty");
    }
    for sink in sinks {
        match how {
            Some((how, done)) => {
                let count: u64 = link.ask(Request::EmptyQuarantine { sink: sink.clone(), how }).await?;
                say!("sink {sink}: {count} {done}");
            }
            None => list(&sink, link).await?,
        }
    }
    Ok(())
}

async fn list(sink: &str, link: &mut Link) -> Result<()> {
    let mut next = Some(0);
    while let Some(from) = next {
        let lines;
        (next, lines) = link.call(Request::ListQuarantine { sink: sink.into(), from }, &[]).await?;
        print(lines).await?;
    }
    Ok(())
}
