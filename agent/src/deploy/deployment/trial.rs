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
        let reaches = async |texts| reach_hub(self.assemble(texts).map_err(|error| error.to_string())?, clock).await;
        let verdict = match reaches(&new).await {
            Ok(()) => Ok(()),
            // The network may have come back between the two.
            Err(_) if reaches(&before.texts).await.is_ok() => reaches(&new).await,
            Err(_) => return,
        };
        match verdict {
            _ if self.state().texts.as_ref() != Some(&new) => {}
            Ok(()) => _ = self.change(|state| state.fallback = None),
            Err(fault) => self.roll_back(&fault),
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

/// Polls, and makes an upload with no records.
async fn reach_hub(config: Config, clock: &Clock) -> Result<(), String> {
    let url = config.config_url.ok_or("it has no `config_url`")?;
    if url.every > SLOWEST_POLL {
        return Err("it would poll less than once a week".into());
    }
    url.fetch(None, None, clock).await.map_err(|failure| format!("polling fails: {}", failure.trouble.reason))?;
    let Some(mut sink) = config.sinks.into_iter().find(|sink| sink.name == SINK) else { return Ok(()) };
    let _awake = clock.stay_awake();
    let knocked = clock.timeout(sink.timeout, sink.transport.send(Vec::new())).await;
    knocked
        .ok_or("uploads get no answer within their `timeout`")?
        .map_err(|it| format!("uploads fail: {}", it.trouble.reason))
}
