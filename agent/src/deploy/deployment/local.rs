//! On Linux, the local file is the owner's consent.

use std::path::{Path, PathBuf};

use anyhow::Result;
use umfeld_client::fleet::marked;

use super::Deployment;
use crate::{
    config::{Config, Platform},
    deploy::{
        Arrival, Scope,
        state::{State, Texts},
    },
};

/// A valid config file.
pub struct LocalFile {
    path: PathBuf,
    text: String,
    config: Config,
}

impl LocalFile {
    pub fn read(path: PathBuf) -> Result<Self> {
        let text = Config::read_text(&path)?;
        Ok(Self { config: Config::parse(&text, &path)?, path, text })
    }

    /// The file's config, or what its `config_url` has brought. It writes nothing, and only a file
    /// with a `config_url` needs the state folder. `current` is the deployment of an agent that reloads.
    pub fn in_force(self, folder: Result<PathBuf>, current: Option<&Deployment>) -> Result<Config> {
        let Self { path, text, config } = self;
        if config.config_url.is_none() {
            return Ok(config);
        }
        let deployment = current.cloned().map_or_else(|| Deployment::open(&folder?, Platform::Linux), Ok)?;
        deployment.0.file.replace(path);
        let state = deployment.carried_over(&text, &config).unwrap_or_else(|| State {
            texts: Some(Texts::own(text, Arrival::File)),
            agreed: Some(Scope::of(&config)),
            ..State::default()
        });
        deployment.take_up(state);
        deployment.polling().borrow_mut().start_over();
        deployment.config()
    }
}

impl Deployment {
    /// Whether a hub's config has been in force in this state folder, or its device has withdrawn.
    pub fn has_met_hub(folder: &Path) -> Result<bool> {
        let State { texts, withdrawal, .. } = State::load(folder)?;
        Ok(withdrawal.is_some() || texts.is_some_and(|texts| marked(texts.latest()).is_some()))
    }

    /// Stores what an agent starts to run, so that consent ends with the local file that it was given under.
    pub fn store(config: &Config, folder: &Path) -> Result<()> {
        match &config.deployment {
            Some(deployment) => deployment.state().save(folder),
            None if config.file.is_some() => State::remove(folder),
            None => Ok(()),
        }
    }

    /// The fetched config and the consent outlast an edit of comments, or of how the same URL is polled.
    fn carried_over(&self, text: &str, local: &Config) -> Option<State> {
        let mut state = self.state().clone();
        let (texts, agreed) = (state.texts.as_mut()?, state.agreed.as_mut()?);
        if texts.own != text {
            let [(old, old_url), (new, new_url)] = [without_url(&texts.own)?, without_url(text)?];
            let [before, now] = [&self.parse(&texts.own).ok()?, local].map(|config| Scope::of(config).config_url);
            if old != new || before?.endpoint.address != now.as_ref()?.endpoint.address {
                return None;
            }
            if old_url != new_url {
                (texts.with_url, state.proven, agreed.config_url) = (None, None, now);
            }
            (texts.own, state.pending) = (text.into(), None);
            state.fallback.iter_mut().for_each(|before| before.texts.own = text.into());
        }
        self.assemble(texts).is_ok().then_some(state)
    }
}

fn without_url(text: &str) -> Option<(toml::Table, Option<toml::Value>)> {
    let mut table: toml::Table = text.parse().ok()?;
    let url = table.remove("config_url");
    Some((table, url))
}
