//! Which config the agent runs, for its records and its status, and the way to its deployment.

use std::rc::Rc;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use umfeld_model::{Fields, Text, Value};

use super::Agent;
use crate::{
    config::Config,
    deploy::{ConfigStatus, Deployment, Proposal, Scope},
    sensors::{Condition, State},
};

#[derive(Default)]
pub(super) struct Deployed {
    pub participant: Option<Text>,
    status: Option<ConfigStatus>,
    deployment: Option<Deployment>,
}

/// The steps of `umfeld consent`. Each is answered with the proposal that waits, or else the scope in force.
#[derive(Serialize, Deserialize)]
pub enum Consent {
    /// Polls first. `again` lets that bring up what was declined.
    Look {
        again: bool,
    },
    Accept {
        id: String,
    },
    Decline {
        id: String,
    },
    /// Also asks the hub for erasure, if that has not confirmed it.
    Withdraw,
}

impl Deployed {
    pub fn of(config: &Config) -> Self {
        Self {
            participant: config.participant.clone(),
            status: config.file.as_ref().map(|_| ConfigStatus::of(config)),
            deployment: config.deployment.clone(),
        }
    }
}

impl Agent {
    pub async fn consent(self: &Rc<Self>, step: Consent) -> Result<(Option<Proposal>, Scope, Option<Condition>)> {
        let Some(deployment) = self.deployment() else {
            ensure!(!matches!(step, Consent::Withdraw), "this device is not enrolled at a hub");
            bail!("the config has no `config_url`, so there is nothing to agree to: the file itself is your consent");
        };
        match step {
            Consent::Look { again } => {
                if again {
                    deployment.reconsider()?;
                }
                deployment.poll(&self.clock).await;
            }
            Consent::Accept { id } => deployment.accept(&id)?,
            Consent::Decline { id } => {
                deployment.decline(&id)?;
                // Else the running agent tells it.
                if deployment.hub().is_some() && !self.running.get() {
                    deployment.poll(&self.clock).await;
                }
            }
            Consent::Withdraw => {
                deployment.withdraw()?;
                deployment.poll(&self.clock).await;
            }
        }
        let mut config = deployment.config()?;
        let scope = Scope::of(&config);
        // A running agent reloads by itself. Any other holder may go on to serve a `put`.
        if !self.running.get() {
            self.switch_to(&mut config)?;
            self.remember_setup();
        }
        Ok((deployment.pending(), scope, deployment.condition()))
    }

    /// A config on trial that cannot be applied is rolled back.
    pub(super) fn switch_to(self: &Rc<Self>, config: &mut Config) -> Result<()> {
        let deployment = config.deployment.clone();
        self.configure(config).inspect_err(|error| {
            deployment.iter().for_each(|deployment| deployment.roll_back(&format!("it cannot be applied: {error:#}")))
        })
    }

    pub(super) fn deployment(&self) -> Option<Deployment> {
        self.deployed.borrow().deployment.clone()
    }

    pub(super) fn config_status(&self) -> Option<ConfigStatus> {
        let deployed = self.deployed.borrow();
        let deployment = deployed.deployment.as_ref();
        Some(ConfigStatus {
            condition: deployment.and_then(Deployment::condition),
            proposal: deployment.and_then(Deployment::pending).map(|proposal| proposal.id),
            ..deployed.status.clone()?
        })
    }

    /// For the records of a start and of a reload.
    pub(super) fn config_detail(&self) -> Vec<(&'static str, Value)> {
        let deployed = self.deployed.borrow();
        let version = deployed.status.as_ref().map(|status| ("config_version", status.version.as_str().into()));
        version.into_iter().chain(deployed.participant.as_deref().map(|label| ("participant", label.into()))).collect()
    }

    /// Records how polling fares, with the version that is in force.
    pub(crate) fn config_reported(&self, condition: &Condition, version: &str) {
        if condition.state != State::Working {
            say!("config: {condition}");
        }
        let mut values = condition_values("config", condition);
        values.add("config_version", version);
        self.record_status(values);
    }
}

/// The values of a `status` record.
pub(super) fn condition_values(subject: &str, Condition { state, reason, remedy }: &Condition) -> Fields {
    let mut values = Fields::from_iter([("subject", subject), ("state", &state.to_string()), ("reason", reason)]);
    values.add_some("remedy", Some(remedy.as_str()).filter(|remedy| !remedy.is_empty()));
    values
}
