//! What becomes of a config that arrives.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::{Deployment, checked_label};
use crate::{
    agent::random_id,
    clock::Clock,
    config::Config,
    deploy::{
        Arrival, Enrolment, Proposal, Scope, Verdict, Widening, fingerprint,
        report::Unused,
        state::{Pending, State, Texts},
    },
};

#[derive(Clone, Debug, PartialEq)]
pub enum Outcome {
    /// It is in force already.
    Unchanged,
    /// It came from `config_url` and widens nothing, so it is in force now.
    Applied,
    Proposed(Box<Proposal>),
    /// It came from `config_url`, and the owner has declined this version before.
    Declined(String),
    /// It came from `config_url` and widens, but the owner has another proposal to answer first.
    Deferred,
}

impl Deployment {
    /// Takes a config as people save it, and a participant's label if one came with it.
    /// Only one from `config_url` can come into force without [`accept`](Self::accept).
    /// An error says what is wrong with it, and changes nothing.
    pub fn offer(&self, bytes: &[u8], arrival: Arrival, participant: Option<&str>) -> Result<Outcome> {
        let (outcome, new) = self.consider(bytes, arrival, participant)?;
        self.change(|state| *state = new)?;
        Ok(outcome)
    }

    /// Proposes a hub and its first config as one, for a phone.
    pub fn offer_enrolment(&self, enrolment: &Enrolment, fetched: &[u8]) -> Result<Outcome> {
        let fetched = Some(config_text(fetched)?);
        let texts = Texts { with_url: fetched.clone(), fetched, ..Texts::own(enrolment.config(None), Arrival::Link) };
        let (outcome, new) =
            self.weigh(self.state().clone(), None, texts, Arrival::Link, enrolment.welcome.label.clone())?;
        self.change(|state| *state = new)?;
        Ok(outcome)
    }

    /// If such a proposal waits, this tells its hub once that it is declined.
    pub fn tell_of_declining(&self, clock: Clock) -> Option<impl Future<Output = ()> + use<>> {
        let Pending { texts, .. } = self.state().pending.clone().filter(|it| it.proposal.arrival == Arrival::Link)?;
        let report = Unused::new(texts.fetched?.as_bytes(), Verdict::Declined, None).report(None);
        let url = self.parse(&texts.own).ok()?.config_url?;
        Some(async move { _ = url.fetch(None, Some(&report), &clock).await })
    }

    /// What [`offer`](Self::offer) does, without effect, with the state that would follow.
    pub(in crate::deploy) fn consider(
        &self,
        bytes: &[u8],
        arrival: Arrival,
        participant: Option<&str>,
    ) -> Result<(Outcome, State)> {
        let (text, participant) = (config_text(bytes)?, checked_label(participant)?);
        let (mut state, polled) = (self.state().clone(), arrival == Arrival::ConfigUrl);
        let earlier = state.pending.clone();
        if polled {
            // What the server offered before, it has now withdrawn.
            state.pending.take_if(|pending| pending.proposal.arrival == Arrival::ConfigUrl);
            state.trouble = None;
        }
        if state.texts.as_ref().is_some_and(|texts| texts.latest() == text)
            && (participant.is_none() || participant == state.participant)
        {
            return Ok((Outcome::Unchanged, state));
        }

        if let Some((_, reason)) = state.failed.as_ref().filter(|(failed, _)| polled && *failed == fingerprint(&text)) {
            bail!("{reason}");
        }
        let texts = if polled { self.with_fetched(text)? } else { Texts::own(text, arrival) };
        self.weigh(state, earlier, texts, arrival, participant)
    }

    /// Compares the texts with what was agreed to. `earlier` keeps its id if they are its own.
    fn weigh(
        &self,
        mut state: State,
        earlier: Option<Pending>,
        texts: Texts,
        arrival: Arrival,
        participant: Option<String>,
    ) -> Result<(Outcome, State)> {
        ensure!(state.withdrawal.is_none(), "this device has withdrawn from its hub, and takes no config");
        let polled = arrival == Arrival::ConfigUrl;
        let config = self.assemble(&texts)?;
        let mut scope = Scope::of(&config);
        let mut widenings = scope.beyond(&state.agreed.clone().unwrap_or_default());
        if let Some(label) = participant.as_ref().or(state.participant.as_ref()) {
            widenings.retain(|widening| !matches!(widening, Widening::Participant { .. }));
            widenings.extend(
                (state.participant.as_ref() != Some(label)).then(|| Widening::Participant { label: label.clone() }),
            );
            scope.participant = Some(label.clone());
        }

        let outcome = if polled && widenings.is_empty() {
            state.begin_trial(&texts, || None);
            state.texts = Some(texts);
            Outcome::Applied
        } else if polled && state.declined.contains(&fingerprint(texts.latest())) {
            Outcome::Declined(config.version)
        } else if polled && state.pending.is_some() {
            Outcome::Deferred
        } else {
            let same = earlier.filter(|earlier| earlier.texts == texts && earlier.participant == participant);
            let id = same.map_or_else(random_id, |same| same.proposal.id);
            let proposal = Proposal { id, doubts: config.doubts(), version: config.version, arrival, scope, widenings };
            state.pending = Some(Pending { proposal: proposal.clone(), texts, participant });
            Outcome::Proposed(proposal.into())
        };
        Ok((outcome, state))
    }

    fn with_fetched(&self, text: String) -> Result<Texts> {
        let polls = self.state().agreed.as_ref().is_some_and(|agreed| agreed.config_url.is_some());
        let mut texts = self.state().texts.clone().filter(|_| polls).context("no `config_url` has been agreed to")?;
        if self.parse_fetched(&text)?.config_url.is_some() {
            texts.with_url = Some(text.clone());
        }
        Ok(Texts { fetched: Some(text), ..texts })
    }
}

fn config_text(bytes: &[u8]) -> Result<String> {
    let text = Config::decode(bytes, Path::new("config"))?;
    ensure!(!text.trim_start().starts_with('<'), "this is a web page, such as a login page, and not a config");
    // It would be valid, and stop everything. More likely, an upload has failed.
    ensure!(!text.trim().is_empty(), "the file is empty");
    Ok(text)
}
