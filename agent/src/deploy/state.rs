//! What a deployment keeps in the state folder: one private file, replaced in one step.

use std::{fs, io, path::Path};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::{Scope, Widening, Withdrawal, report::Unused};
use crate::{agent::replace_file, sensors::Trouble};

const NAME: &str = "deployment.json";

/// How a config came to the device.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Arrival {
    /// The local file on Linux.
    File,
    Picked,
    Pushed,
    Link,
    BuiltIn,
    ConfigUrl,
}

/// A config that waits for the owner's word.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Proposal {
    /// Random, so that an answer can only be for the proposal that was shown.
    pub id: String,
    pub version: String,
    pub arrival: Arrival,
    /// All that would be in force.
    pub scope: Scope,
    /// What of that was not agreed to.
    pub widenings: Vec<Widening>,
    /// What is valid, and will not work as written.
    pub doubts: Vec<String>,
}

/// It has no `Debug`: the texts hold secrets.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct State {
    pub texts: Option<Texts>,
    pub agreed: Option<Scope>,
    pub pending: Option<Pending>,
    /// Fingerprints, the latest last.
    pub declined: Vec<String>,
    /// The owner's own label, which overrides any config's.
    pub participant: Option<String>,
    /// Why the last poll brought nothing to use.
    pub trouble: Option<Trouble>,
    /// The last text whose `config_url` brought a file.
    pub proven: Option<String>,
    /// Set while the texts in force are on trial.
    pub fallback: Option<Fallback>,
    /// The fingerprint of the last text that was rolled back, and why it was.
    pub failed: Option<(String, String)>,
    /// The server's latest file, if that is not in force.
    pub unused: Option<Unused>,
    pub withdrawal: Option<Withdrawal>,
}

/// The last config that is known to reach the hub.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Fallback {
    pub texts: Texts,
    pub agreed: Option<Scope>,
}

/// The texts that make up a config in force.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Texts {
    /// The owner's config: the local file, or the one accepted on a phone.
    pub own: String,
    pub arrival: Arrival,
    /// The last good one from `config_url`.
    pub fetched: Option<String>,
    /// The last fetched one that had a `config_url`.
    pub with_url: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Pending {
    pub proposal: Proposal,
    pub texts: Texts,
    /// A label that came with it.
    pub participant: Option<String>,
}

impl Texts {
    pub fn own(own: String, arrival: Arrival) -> Self {
        Self { own, arrival, fetched: None, with_url: None }
    }

    pub fn latest(&self) -> &str {
        self.fetched.as_deref().unwrap_or(&self.own)
    }

    /// The one whose `config_url` is in force.
    pub fn polled_by(&self) -> &str {
        self.with_url.as_deref().unwrap_or(&self.own)
    }
}

impl State {
    /// The texts in force, or while those are on trial, the ones before.
    pub fn last_good(&self) -> Option<&Texts> {
        self.fallback.as_ref().map(|before| &before.texts).or(self.texts.as_ref())
    }

    /// A damaged file counts as none: the owner is asked again.
    pub fn load(folder: &Path) -> Result<Self> {
        match fs::read(folder.join(NAME)) {
            Ok(json) => Ok(serde_json::from_slice(&json).unwrap_or_default()),
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
                Ok(Self::default())
            }
            Err(error) => Err(error).with_context(|| format!("cannot read {}", folder.join(NAME).display())),
        }
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        replace_file(folder, NAME, &serde_json::to_vec(self)?, true).context("cannot store the config")
    }

    pub fn remove(folder: &Path) -> Result<()> {
        match fs::remove_file(folder.join(NAME)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed.context("cannot remove the stored config"),
        }
    }
}
