//! A config from a hub is on trial until it has reached that hub. If it cannot, the one before it comes back.

use std::time::Duration;

use umfeld_client::fleet::{SINK, Verdict, marked};

use super::Deployment;
use crate::{
    clock::Clock,
    config::Config,
    deploy::{
        Scope, fingerprint,
        report::Unused,
        state::{Fallback, State, Texts},
        version,
    },
    sensors::{self, Trouble},
    sinks::FailureKind,
};

/// Slower than this, no later file could mend it in time.
const SLOWEST_POLL: Duration = Duration::from_secs(7 * 24 * 3600);

impl State {
    /// Comes before `new` takes the place of the texts in force.
    pub(super) fn begin_trial(&mut self, new: &Texts, of_own: impl FnOnce() -> Option<Scope>) {
        let in_force = self.texts.clone().map(|texts| Fallback { texts, agreed: self.agreed.clone() });
        let last_good = self.fallback.take().or(in_force).filter(|before| before.texts.own == new.own);
        let bare = || Fallback { texts: Texts::own(new.own.clone(), new.arrival), agreed: of_own() };
        self.fallback = new.fetched.as_deref().and_then(marked).map(|_| last_good.unwrap_or_else(bare));
    }
}

impl Deployment {
    /// Ends the trial, unless the hub is out of reach with the earlier config too.
    pub(in crate::deploy) async fn try_out(&self, clock: &Clock) {
        let State { texts: Some(new), fallback: Some(before), withdrawal: None, .. } = self.state().clone() else {
            return;
        };
        let reaches = async |texts| match self.assemble(texts) {
            Ok(config) => reach_hub(config, clock).await,
            Err(error) => Err(Fault { reason: error.to_string(), may_be_the_hubs: false }),
        };
        let verdict = match reaches(&new).await {
            Err(fault) => match reaches(&before.texts).await {
                Err(_) => return,
                // A hub with a full disk still serves configs.
                Ok(Reached::ByPolling) if fault.may_be_the_hubs => return,
                // The network may have come back between the two.
                Ok(_) => reaches(&new).await,
            },
            reached => reached,
        };
        match verdict {
            _ if self.state().texts.as_ref() != Some(&new) => {}
            Ok(_) => _ = self.change(|state| state.fallback = None),
            Err(fault) => self.roll_back(&fault.reason),
        }
    }

    /// Gives up the config that is on trial, if there is one. Polling does not bring the same text in again.
    pub(crate) fn roll_back(&self, fault: &str) {
        let State { texts: Some(failed), fallback: Some(before), agreed, .. } = self.state().clone() else { return };
        // What the owner has agreed to since holds, if the earlier config is within it.
        let scope = self.assemble(&before.texts).map(|config| Scope::of(&config));
        let agreed = agreed.filter(|agreed| scope.is_ok_and(|scope| scope.beyond(agreed).is_empty()));
        let (version, reason) = (version(failed.latest()), format!("it was rolled back, because {fault}"));
        let trouble = format!("version {version} is not used: {reason}");
        let rolled_back = self.change(|state| {
            (state.texts, state.agreed, state.fallback) = (Some(before.texts), agreed.or(before.agreed), None);
            state.failed = Some((fingerprint(failed.latest()), reason.clone()));
            state.trouble = Some(Trouble::new(sensors::State::Failed, trouble, "correct the file on the server"));
            state.unused = Some(Unused::new(failed.latest().as_bytes(), Verdict::Failed, Some(reason)));
        });
        if rolled_back.is_ok() {
            self.polling().borrow_mut().start_over();
        }
    }
}

enum Reached {
    /// The config has no sink for the hub.
    ByPolling,
    ByUploading,
}

struct Fault {
    reason: String,
    /// The hub may take no uploads just now, from anyone.
    may_be_the_hubs: bool,
}

/// Polls, and makes an upload with no records.
async fn reach_hub(config: Config, clock: &Clock) -> Result<Reached, Fault> {
    let fault = |reason: String| Fault { reason, may_be_the_hubs: false };
    let url = config.config_url.filter(|url| url.every <= SLOWEST_POLL);
    let url = url.ok_or_else(|| fault("it would poll less than once a week".into()))?;
    url.fetch(None, None, clock).await.map_err(|it| fault(format!("polling fails: {}", it.trouble.reason)))?;
    let Some(mut sink) = config.sinks.into_iter().find(|sink| sink.name == SINK) else { return Ok(Reached::ByPolling) };
    let _awake = clock.stay_awake();
    match clock.timeout(sink.timeout, sink.transport.send(Vec::new())).await {
        Some(Ok(())) => Ok(Reached::ByUploading),
        Some(Err(failure)) => Err(Fault {
            reason: format!("uploads fail: {}", failure.trouble.reason),
            may_be_the_hubs: matches!(failure.kind, FailureKind::Passing { .. } | FailureKind::CutOff),
        }),
        None => Err(Fault { reason: "uploads get no answer within their `timeout`".into(), may_be_the_hubs: true }),
    }
}
