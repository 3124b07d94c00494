//! The config in force, and the owner's answers.

mod local;
mod offer;
mod trial;
mod withdrawal;

use std::{
    cell::{Ref, RefCell},
    path::{Path, PathBuf},
    rc::Rc,
};

use anyhow::{Context, Result, anyhow, ensure};
pub use local::LocalFile;
pub use offer::Outcome;
use tokio::sync::watch;
use umfeld_client::fleet::{Verdict, marked};
use umfeld_model::check_name;
pub use withdrawal::Withdrawal;

use super::{
    Arrival, ConfigUrl, Proposal, Scope, fingerprint,
    follow::{Polling, declined},
    reach::overreach,
    report::Unused,
    state::{Pending, State, Texts},
};
use crate::config::{Config, ConfigError, Platform};

/// How many declined texts are remembered.
const MAX_DECLINED: usize = 32;

/// A handle, of which there can be many. Only whoever holds the state folder may change it.
/// A change is on disk before it takes effect, and one that fails leaves all as it was.
#[derive(Clone)]
pub struct Deployment(Rc<Shared>);

struct Shared {
    folder: PathBuf,
    /// Where the owner's config is, or is taken to be. Relative paths count from its folder.
    file: RefCell<PathBuf>,
    platform: Platform,
    state: RefCell<State>,
    polling: RefCell<Polling>,
    changes: watch::Sender<()>,
    reloads: watch::Sender<()>,
}

impl Deployment {
    /// Reads what is stored in `folder`, which must exist before anything is changed.
    pub fn open(folder: &Path, platform: Platform) -> Result<Self> {
        Ok(Self(Rc::new(Shared {
            folder: folder.into(),
            file: RefCell::new(folder.join("config")),
            platform,
            state: RefCell::new(State::load(folder)?),
            polling: RefCell::default(),
            changes: watch::Sender::new(()),
            reloads: watch::Sender::new(()),
        })))
    }

    /// The config in force, with the owner's label. An agent that runs it also polls its `config_url`.
    pub fn config(&self) -> Result<Config> {
        let state = self.state();
        let mut config = self.assemble(state.texts.as_ref().context("no config has been agreed to")?)?;
        config.participant = state.participant.as_deref().map(Into::into).or(config.participant);
        if state.withdrawal.is_some() {
            (config.sensors, config.sinks) = (Vec::new(), Vec::new());
        }
        config.deployment = Some(self.clone());
        Ok(config)
    }

    /// How the config in force came, if there is one.
    pub fn arrival(&self) -> Option<Arrival> {
        self.state()
            .texts
            .as_ref()
            .map(|texts| if texts.fetched.is_some() { Arrival::ConfigUrl } else { texts.arrival })
    }

    /// The most that may be in force without asking.
    pub fn agreed(&self) -> Option<Scope> {
        self.state().agreed.clone()
    }

    pub fn pending(&self) -> Option<Proposal> {
        self.state().pending.as_ref().map(|pending| pending.proposal.clone())
    }

    /// Signals when [`config`](Self::config) has changed, and a running agent should reload it.
    pub fn reloads(&self) -> watch::Receiver<()> {
        self.0.reloads.subscribe()
    }

    /// Signals every change, also of the proposal and of how polling fares.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.0.changes.subscribe()
    }

    /// Puts the proposal with this id in force.
    pub fn accept(&self, id: &str) -> Result<()> {
        let Pending { proposal, texts, participant } = self.pending_as(id)?;
        let agreed = Some(Scope::of(&self.assemble(&texts)?));
        self.change(|state| {
            state.participant = participant.or(state.participant.take());
            state.begin_trial(&texts, || self.parse(&texts.own).ok().as_ref().map(Scope::of));
            (state.texts, state.agreed, state.pending, state.trouble) = (Some(texts), agreed, None, None);
            state.unused = None;
            if proposal.arrival != Arrival::ConfigUrl {
                (state.declined, state.proven) = (Vec::new(), None);
            }
        })?;
        self.polling().borrow_mut().start_over();
        Ok(())
    }

    /// Drops the proposal with this id. Polling does not bring the same text up again.
    pub fn decline(&self, id: &str) -> Result<()> {
        let Pending { proposal, texts, .. } = self.pending_as(id)?;
        self.change(|state| {
            state.pending = None;
            state.declined.push(fingerprint(texts.latest()));
            state.declined.drain(..state.declined.len().saturating_sub(MAX_DECLINED));
            if proposal.arrival == Arrival::ConfigUrl {
                state.trouble = Some(declined(&proposal.version));
                state.unused = Some(Unused::new(texts.latest().as_bytes(), Verdict::Declined, None));
            }
        })?;
        if proposal.arrival == Arrival::ConfigUrl && self.hub().is_some() {
            self.polling().borrow_mut().start_over();
        }
        Ok(())
    }

    /// Lets polling bring up what was declined or rolled back.
    pub fn reconsider(&self) -> Result<()> {
        self.change(|state| (state.declined, state.failed) = (Vec::new(), None))
    }

    /// The owner's own label, if there is one.
    pub fn participant(&self) -> Option<String> {
        self.state().participant.clone()
    }

    /// Overrides the label of this config and of later ones. `None`, or a blank, goes back to theirs.
    pub fn set_participant(&self, label: Option<&str>) -> Result<()> {
        let label = checked_label(label)?;
        self.change(|state| {
            if let Some(pending) = &mut state.pending {
                pending.participant = None;
                pending.proposal.scope.participant = match &label {
                    Some(label) => Some(label.clone()),
                    None => self.assemble(&pending.texts).ok().and_then(|config| Scope::of(&config).participant),
                };
            }
            state.participant = label;
        })
    }

    /// Forgets every config, answer and label.
    pub fn erase(&self) -> Result<()> {
        State::remove(&self.0.folder)?;
        self.take_up(State::default());
        self.polling().borrow_mut().start_over();
        Ok(())
    }

    fn pending_as(&self, id: &str) -> Result<Pending> {
        let pending = self.state().pending.clone().context("no config waits for consent")?;
        ensure!(pending.proposal.id == id, "that is not the config that waits for consent now; look at it again");
        Ok(pending)
    }

    /// The fetched text, with the owner's names for the device and the last `config_url`.
    fn assemble(&self, texts: &Texts) -> Result<Config> {
        let own = self.parse(&texts.own)?;
        let Some(fetched) = &texts.fetched else { return Ok(own) };
        let mut config = self.parse_fetched(fetched)?;
        config.config_url =
            texts.with_url.as_ref().map(|text| self.parse_fetched(text)).transpose()?.and_then(|with| with.config_url);
        if let Some(setting) = overreach(&config, &own) {
            return Err(anyhow!(
                "{setting}: a fetched config cannot use a command, file or variable that the device's own config \
                 does not use in the same way"
            ));
        }
        config.config_url = config.config_url.or(own.config_url);
        config.device = own.device.or(config.device);
        config.participant = own.participant.or(config.participant);
        Ok(config)
    }

    /// The `config_url` that last brought a file, if the one in force has yet to.
    /// A server that the owner has agreed to leave gets no further say.
    pub(super) fn proven_url(&self, in_force: &ConfigUrl) -> Option<ConfigUrl> {
        let proven = self.parse(self.state().proven.as_ref()?).ok()?.config_url?;
        (proven.settings != in_force.settings && proven.endpoint() == in_force.endpoint()).then_some(proven)
    }

    fn parse(&self, text: &str) -> crate::config::Result<Config> {
        let parsed = Config::parse_for(text, &self.0.file.borrow(), &self.0.platform);
        parsed.map_err(|error| if matches!(self.0.platform, Platform::Linux) { error } else { error.named("config") })
    }

    fn parse_fetched(&self, text: &str) -> Result<Config> {
        // A hub's text has other lines than the one that its admin wrote.
        let placed = |error: ConfigError| if marked(text).is_some() { error.without_line() } else { error };
        Ok(self.parse(text).map_err(|error| placed(error).named("config_url"))?)
    }

    pub(super) fn state(&self) -> Ref<'_, State> {
        self.0.state.borrow()
    }

    pub(super) fn polling(&self) -> &RefCell<Polling> {
        &self.0.polling
    }

    pub(super) fn change(&self, edit: impl FnOnce(&mut State)) -> Result<()> {
        let mut state = self.state().clone();
        edit(&mut state);
        if state != *self.state() {
            state.save(&self.0.folder)?;
            self.take_up(state);
        }
        Ok(())
    }

    /// Changes the state in memory only.
    pub(super) fn take_up(&self, new: State) {
        let (old, new) = (self.0.state.replace(new), self.state());
        let has_withdrawn = old.withdrawal.is_none() && new.withdrawal.is_some();
        if new.texts.is_some() && (has_withdrawn || (&old.texts, &old.participant) != (&new.texts, &new.participant)) {
            self.0.reloads.send_replace(());
        }
        self.0.changes.send_replace(());
    }
}

fn checked_label(label: Option<&str>) -> Result<Option<String>> {
    let label = label.map(str::trim).filter(|label| !label.is_empty());
    label.map(check_name).transpose().map_err(|fault| anyhow!("the participant's label {fault}"))?;
    Ok(label.map(String::from))
}
