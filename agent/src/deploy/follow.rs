//! Polls `config_url`, and says how that fares.

use std::{rc::Rc, time::Duration};

use serde::{Deserialize, Serialize};
use umfeld_client::fleet::Report;

use super::{Arrival, ConfigUrl, Deployment, Outcome, fetch::Download, report::Unused};
use crate::{
    agent::Agent,
    clock::{Backoff, Clock, Uptime},
    config::Config,
    sensors::{Condition, State, Trouble},
    sinks::{Failure, FailureKind},
};

/// The first retry comes after about this many seconds. Each one wakes a phone, and no record waits for it.
const SLOWER: u32 = 16;

/// The longest wait between two requests for erasure.
const ERASURE_RETRY: Duration = Duration::from_secs(15 * 60);
const A_YEAR: Duration = Duration::from_secs(366 * 24 * 3600);

/// Of the config in force.
#[derive(Clone, Serialize, Deserialize)]
pub struct ConfigStatus {
    pub version: String,
    pub arrival: Arrival,
    /// Where it is polled from, without the URL's path.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config_url: Option<String>,
    /// How polling fares.
    #[serde(flatten)]
    pub condition: Option<Condition>,
    /// The id of the proposal that waits for consent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proposal: Option<String>,
}

impl ConfigStatus {
    /// What does not change while `config` runs.
    pub fn of(config: &Config) -> Self {
        Self {
            version: config.version.clone(),
            arrival: config.deployment.as_ref().and_then(Deployment::arrival).unwrap_or(Arrival::File),
            config_url: config.config_url.as_ref().map(ConfigUrl::place),
            condition: None,
            proposal: None,
        }
    }
}

/// Kept with the deployment, so that a reload neither brings a poll forward nor puts it off.
#[derive(Default)]
pub(super) struct Polling {
    pub due: Uptime,
    /// `Some` while the server cannot be reached.
    backoff: Option<Backoff>,
    /// With the fingerprint of the URL that it came from.
    download: Option<(String, Download)>,
    /// Whether the server has sent a file.
    answered: bool,
    announced: Option<Condition>,
}

impl Polling {
    pub fn start_over(&mut self) {
        *self = Self { announced: self.announced.take(), ..Self::default() };
    }
}

impl Deployment {
    /// Polls for as long as `agent` runs, and records each change of [`condition`](Self::condition).
    pub(crate) async fn follow(self, agent: Rc<Agent>) {
        let (mut changes, mut uplink) = (self.changes(), agent.uplink.subscribe());
        loop {
            self.announce(&agent);
            let (online, network) = {
                let uplink = uplink.borrow_and_update();
                (uplink.online != Some(false), uplink.network)
            };
            let due = self.polling().borrow().due;
            tokio::select! {
                () = agent.clock.sleep_until(due), if online => {
                    self.try_out(&agent.clock).await;
                    self.poll(&agent.clock).await;
                }
                _ = changes.changed() => {}
                _ = uplink.changed() => {
                    let mut polling = self.polling().borrow_mut();
                    if polling.backoff.is_some() && uplink.borrow().network != network {
                        polling.due = Uptime::ZERO;
                    }
                }
            }
        }
    }

    /// Asks `config_url` now, and offers what it has.
    pub async fn poll(&self, clock: &Clock) {
        if self.withdrawal().is_some() {
            let failure = self.ask_for_erasure(clock).await;
            let every = if failure.is_some() { ERASURE_RETRY } else { A_YEAR };
            return self.polling().borrow_mut().schedule(failure.as_ref(), every, clock);
        }
        let Some(url) = self.config_url() else {
            // Until a config with a URL comes into force, which starts polling over.
            self.polling().borrow_mut().due = clock.now() + A_YEAR;
            return;
        };
        let (told, texts) = (self.report(), self.state().texts.clone());
        self.poll_at(&url, &told, clock).await;
        // A hub hears at once what became of its file.
        if url.is_of_hub() && self.state().texts == texts && self.report() != told {
            self.poll_at(&url, &self.report(), clock).await;
        }
        if self.state().fallback.is_some() && self.state().texts != texts {
            self.polling().borrow_mut().due = clock.now();
        }
    }

    async fn poll_at(&self, url: &ConfigUrl, report: &Report, clock: &Clock) {
        // Also while the answer is stored.
        let _awake = clock.stay_awake();
        let (asked_by, address) = (self.state().texts.clone(), super::fingerprint(url.http.url.as_str()));
        let known = self.polling().borrow().download.clone().filter(|(from, _)| *from == address);
        let (fetched, misconfigured) =
            self.fetch_or_fall_back(url, known.map(|(_, download)| download), report, clock).await;
        // The owner may have chosen another config meanwhile, which this server has no say in.
        if self.state().texts != asked_by || self.withdrawal().is_some() {
            return;
        }
        self.polling().borrow_mut().schedule(fetched.as_ref().err(), url.every, clock);
        let trouble = match fetched {
            Ok(download) => {
                if misconfigured.is_none() {
                    _ = self.change(|state| state.proven = asked_by.map(|texts| texts.polled_by().into()));
                }
                let offered = self.offer(&download.bytes, Arrival::ConfigUrl, None);
                _ = self.change(|state| state.unused = Unused::of(&download.bytes, &offered));
                let mut polling = self.polling().borrow_mut();
                (polling.download, polling.answered) = (Some((address, download)), true);
                trouble_of(offered).or(misconfigured)
            }
            Err(failure) => Some(failure.trouble),
        };
        // On a full disk it is shown all the same.
        _ = self.change(|state| state.trouble.clone_from(&trouble));
        let state = super::state::State { trouble, ..self.state().clone() };
        self.take_up(state);
    }

    /// A wrong token in a fetched `config_url` must not lock out the file that corrects it.
    /// If only earlier settings bring the file, it also says what is wrong with `url`.
    async fn fetch_or_fall_back(
        &self,
        url: &ConfigUrl,
        known: Option<Download>,
        report: &Report,
        clock: &Clock,
    ) -> (Result<Download, Failure>, Option<Trouble>) {
        let failure = match url.fetch(known.clone(), Some(report), clock).await {
            Ok(download) => return (Ok(download), None),
            Err(failure) => failure,
        };
        let asked_to_wait = matches!(failure.kind, FailureKind::Passing { retry_after: Some(_) });
        let Some(proven) = self.proven_url(url).filter(|_| !asked_to_wait) else { return (Err(failure), None) };
        match proven.fetch(known, Some(report), clock).await {
            Ok(download) => {
                let Trouble { state, reason, .. } = failure.trouble;
                let reason = format!("the fetched `config_url` does not work, so the one before is used: {reason}");
                (Ok(download), Some(Trouble::new(state, reason, "correct it in the file on the server")))
            }
            // If either may pass, it is worth trying again soon.
            Err(other) => (Err(if failure.kind == FailureKind::SetUp { other } else { failure }), None),
        }
    }

    /// How polling would fare now. It changes nothing.
    pub async fn probe(&self, clock: &Clock) -> Option<Condition> {
        if let Some(withdrawal) = self.withdrawal() {
            return Some(withdrawal.condition());
        }
        let fetched = self.config_url()?.fetch(None, None, clock).await;
        Some(match fetched.map(|download| self.consider(&download.bytes, Arrival::ConfigUrl, None)) {
            Ok(Ok((Outcome::Proposed(proposal), _))) => waiting(&proposal.version),
            Ok(considered) => trouble_of(considered.map(|(outcome, _)| outcome))
                .unwrap_or_else(|| Condition::new(State::Working, "the server has a config that needs no consent", "")),
            Err(failure) => failure.trouble,
        })
    }

    /// How polling fares. `None` if there is no `config_url`.
    pub fn condition(&self) -> Option<Condition> {
        let state = self.state();
        if let Some(withdrawal) = &state.withdrawal {
            return Some(withdrawal.condition());
        }
        state.agreed.as_ref()?.config_url.as_ref()?;
        let proposal = state.pending.as_ref().map(|pending| &pending.proposal);
        Some(match (&state.trouble, proposal.filter(|proposal| proposal.arrival == Arrival::ConfigUrl)) {
            (Some(trouble), _) => trouble.clone(),
            (None, Some(proposal)) => waiting(&proposal.version),
            _ if self.polling().borrow().answered => Condition::new(State::Working, "up to date", ""),
            _ => Condition::new(State::Waiting, "it is polled once the agent runs and has a network", ""),
        })
    }

    fn config_url(&self) -> Option<ConfigUrl> {
        self.config().ok()?.config_url
    }

    fn announce(&self, agent: &Agent) {
        let is_news = |now: &Condition| {
            let polling = self.polling().borrow();
            // Not being asked yet is no news, and an outage is one event, however its errors differ.
            let goes_on = |before: &Condition| polling.backoff.is_some() && before.remedy == now.remedy;
            polling.due != Uptime::ZERO
                && polling.announced.as_ref().is_none_or(|before| before != now && !goes_on(before))
        };
        if let Some(condition) = self.condition().filter(is_news) {
            let version = self.state().texts.as_ref().map(|texts| super::version(texts.latest()));
            agent.config_reported(&condition, &version.unwrap_or_default());
            self.polling().borrow_mut().announced = Some(condition);
        }
    }
}

impl Polling {
    fn schedule(&mut self, failure: Option<&Failure>, every: Duration, clock: &Clock) {
        let asked_for = match failure.map(|failure| failure.kind) {
            Some(FailureKind::Passing { retry_after }) => retry_after.unwrap_or_default(),
            Some(FailureKind::CutOff) => Duration::ZERO,
            _ => {
                (self.due, self.backoff) = (clock.tick_after(clock.now(), every), None);
                return;
            }
        };
        let wait = self.backoff.get_or_insert_default().next_jittered(every / SLOWER, &mut fastrand::Rng::new());
        self.due = clock.now() + asked_for.max(wait * SLOWER);
    }
}

fn trouble_of(offered: anyhow::Result<Outcome>) -> Option<Trouble> {
    match offered {
        Ok(Outcome::Declined(version)) => Some(declined(&version)),
        Ok(Outcome::Deferred) => {
            Some(Trouble::new(State::Waiting, "a new version waits behind another proposal", "answer that one"))
        }
        Ok(_) => None,
        Err(error) if error.is::<std::io::Error>() => {
            Some(Trouble::new(State::Failed, format!("{error:#}"), "free space on the disk, or repair it"))
        }
        Err(error) => {
            let reason = format!("the fetched file is not used: {error:#}").replace("\n  help:", ";");
            Some(Trouble::new(State::Failed, reason, "correct the file on the server"))
        }
    }
}

fn waiting(version: &str) -> Condition {
    let reason = format!("version {version} goes beyond what was agreed to, and waits for consent");
    Condition::new(State::Waiting, reason, "answer it in the app, or with `umfeld consent`")
}

pub(super) fn declined(version: &str) -> Trouble {
    let reason = format!("the owner has declined version {version}");
    Trouble::new(State::Blocked, reason, "to be asked again, run `umfeld consent --again` or open the file in the app")
}
