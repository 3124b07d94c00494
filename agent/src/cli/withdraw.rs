//! `umfeld withdraw`

use std::time::Duration;

use anyhow::{Result, bail, ensure};

use super::consent::{Standing, yes_or_no};
use crate::{
    agent::Consent,
    clock::{Backoff, Clock},
    config::units,
    control::{Link, Request},
    sensors::State,
};

const LONGEST_WAIT: Duration = Duration::from_secs(30);

/// Leave the hub: stop collecting, and have it erase this device's records and revoke its token
///
/// It exits with 0 once the hub has confirmed that. Until then, a running agent keeps asking, and so does this command
/// each time that it is run. It cannot be undone.
#[derive(clap::Args)]
pub struct Args {
    /// Do not ask first
    #[arg(long)]
    yes: bool,
    /// How long to keep trying
    #[arg(long, value_name = "DURATION", value_parser = units::duration, default_value = "30s")]
    timeout: Duration,
}

pub async fn run(args: Args, link: &mut Link, clock: &Clock) -> Result<()> {
    let question = "This stops collecting, and has the hub erase all of this device's records for good.\nWithdraw?";
    ensure!(args.yes || yes_or_no(question).await? == Some(true), "nothing has changed; --yes withdraws unasked");
    let (end, mut backoff) = (clock.now() + args.timeout, Backoff::default());
    loop {
        let (.., Some(progress)): Standing = link.ask(Request::Consent(Consent::Withdraw)).await? else {
            bail!("the agent does not say how far the withdrawal is");
        };
        link.release().await?;
        let next = clock.now() + backoff.next(LONGEST_WAIT);
        match progress.state {
            State::Working => {
                say!("{}", progress.reason);
                say!("this machine's own copy of the records stays in its state folder, until you remove that");
                return Ok(());
            }
            State::Waiting if next < end => clock.sleep_until(next).await,
            _ => bail!("{}\n  help: {}", progress.reason, progress.remedy),
        }
    }
}
