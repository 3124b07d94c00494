//! Who is asking, and what they may do.

mod hiding;
mod tokens;

pub use hiding::Hidden;
pub(crate) use hiding::Hiding;
use ring::rand::{SecureRandom, SystemRandom};
use serde::{Deserialize, Serialize};
pub use tokens::{ADMIN_TOKEN_FILE, Token};
pub(crate) use tokens::{Tokens, digest};
use umfeld_model::{Text, check_name};
use utoipa::ToSchema;

use crate::{
    Refusal,
    events::{HUB, topic},
    refusal::Result,
};

pub const ADMIN: &str = "admin";

/// The holder of a token.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Client {
    /// Unique, and the same from any address. By default the device's.
    #[serde(default)]
    #[schema(value_type = String)]
    pub name: Text,
    /// If given, it writes and reads this device and no other.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub device: Option<Text>,
    /// By default all but `survey` and `admin` for a device, and else `read` and `subscribe`.
    #[serde(default)]
    pub scopes: Vec<Scope>,
    /// If given, the patterns of the only topics that it publishes on and hears.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Vec<String>>)]
    pub topics: Option<Vec<Text>>,
    /// What it never sees: `key`, `sensor.key` or `sensor.*`.
    #[serde(default, skip_serializing_if = "Hidden::is_empty")]
    #[schema(value_type = Vec<String>)]
    pub hide: Hidden,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    /// Uploads records
    Write,
    /// Reads context and history, and hears devices' topics
    Read,
    Publish,
    Subscribe,
    /// Looks up the content near a scan
    Nearby,
    /// Has rules and places of its own, and sees their visits
    Content,
    /// Adds surveys, by which every device is located
    Survey,
    /// All of these, and tokens, the fleet, erasure, webhooks and backups
    Admin,
}

impl Client {
    /// With the default scopes.
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), device: None, scopes: Vec::new(), topics: None, hide: Hidden::default() }
    }

    pub fn admin() -> Self {
        Self { scopes: vec![Scope::Admin], ..Self::named(ADMIN) }
    }

    /// Fills in the defaults, and checks the rest.
    fn completed(mut self) -> Result<Self> {
        use Scope::{Admin, Content, Nearby, Publish, Read, Subscribe, Write};
        for rule in self.hide.0.iter_mut().chain(self.topics.iter_mut().flatten()) {
            *rule = rule.trim().into();
        }
        if self.name.is_empty() {
            self.name = self.device.clone().unwrap_or_default();
        }
        if self.scopes.is_empty() {
            self.scopes = if self.device.is_some() {
                vec![Write, Read, Publish, Subscribe, Nearby, Content]
            } else {
                vec![Read, Subscribe]
            };
        }
        for name in self.device.iter().chain([&self.name]) {
            check_name(name).map_err(|fault| Refusal::invalid(format_args!("the name {fault}")))?;
            if [HUB, ADMIN].contains(&name.as_str()) {
                return Err(Refusal::conflict(format_args!("the name {name:?} is the hub's own")));
            }
        }
        self.topics.iter().flatten().try_for_each(|pattern| topic::check_pattern(pattern)).map_err(Refusal::invalid)?;
        if self.has(Admin) && (self.device.is_some() || self.topics.is_some() || !self.hide.is_empty()) {
            return Err(Refusal::invalid(
                "an admin can lift any restriction, so it cannot have `device`, `topics` or `hide`",
            ));
        }
        Ok(self)
    }

    pub fn has(&self, scope: Scope) -> bool {
        self.scopes.iter().any(|&own| own == scope || own == Scope::Admin)
    }

    pub fn require(&self, scope: Scope) -> Result<()> {
        let lacks =
            || Refusal::forbidden(format_args!("the token lacks the scope `{}`", format!("{scope:?}").to_lowercase()));
        self.has(scope).then_some(()).ok_or_else(lacks)
    }

    pub fn speaks_for(&self, device: &str) -> Result<()> {
        match &self.device {
            Some(own) if own != device => {
                Err(Refusal::forbidden(format_args!("the token is for the device {own:?}, not {device:?}")))
            }
            _ => Ok(()),
        }
    }

    pub fn may_read(&self, device: &str) -> Result<()> {
        self.require(Scope::Read)?;
        self.speaks_for(device)
    }

    pub fn may_erase(&self, device: &str) -> Result<()> {
        self.speaks_for(device)?;
        self.require(if self.device.is_some() { Scope::Write } else { Scope::Admin })
    }

    /// Whether it manages the subscriptions of `owner`. One that the admin made for its name before
    /// it had a token may hear more than it does, and so is not its own.
    pub(crate) fn owns(&self, owner: &Self) -> bool {
        self.has(Scope::Admin) || self == owner
    }

    fn has_topic(&self, topic: &str) -> bool {
        self.topics.as_ref().is_none_or(|patterns| patterns.iter().any(|pattern| topic::fits(pattern, topic)))
    }

    /// The hub's own topics tell of devices.
    pub(crate) fn may_hear(&self, topic: &str) -> bool {
        let may_know =
            || self.has(Scope::Read) && self.device.as_ref().is_none_or(|own| topic::of_device(own) == topic);
        self.has_topic(topic) && (!topic::is_reserved(topic) || may_know())
    }

    /// A wildcard is allowed, and gives only what it may hear.
    pub(crate) fn may_subscribe(&self, pattern: &str) -> Result<()> {
        let allowed = topic::has_wildcard(pattern) || self.may_hear(pattern);
        allowed.then_some(()).ok_or_else(|| Refusal::forbidden(format_args!("the token may not hear {pattern:?}")))
    }

    pub(crate) fn may_publish(&self, topic: &str) -> Result<()> {
        self.require(Scope::Publish)?;
        if topic::is_reserved(topic) {
            return Err(Refusal::forbidden(format_args!(
                "only the hub publishes on {topic:?}; a device's context changes by records"
            )));
        }
        self.has_topic(topic)
            .then_some(())
            .ok_or_else(|| Refusal::forbidden(format_args!("the token may not publish on {topic:?}")))
    }
}

pub(crate) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    SystemRandom::new().fill(&mut bytes).expect("the system has random numbers");
    bytes
}
