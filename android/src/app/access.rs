//! What the app needs the owner to allow, and how to ask for it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{
    places::{Place, TaskKiller},
    screen::Action,
    words::Words,
};
use crate::{facts::Facts, sensors};

pub const PREFIX: &str = "android.permission.";
pub const FINE_LOCATION: &str = "ACCESS_FINE_LOCATION";
const COARSE_LOCATION: &str = "ACCESS_COARSE_LOCATION";
const BACKGROUND_LOCATION: &str = "ACCESS_BACKGROUND_LOCATION";
pub const NOTIFICATIONS: &str = "POST_NOTIFICATIONS";

/// A page of the first run.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Step {
    Permissions,
    BackgroundLocation,
    Notifications,
    Battery,
    TaskKiller,
}

impl Step {
    pub const ALL: [Self; 5] =
        [Self::Permissions, Self::BackgroundLocation, Self::Notifications, Self::Battery, Self::TaskKiller];
}

pub struct Access<'a> {
    pub facts: &'a Facts,
    /// The kinds of sensor in the config.
    pub kinds: Vec<&'a str>,
    /// Permissions for which Android no longer shows its dialog.
    pub denied_for_good: &'a BTreeSet<String>,
}

impl Access<'_> {
    pub fn needs_location(&self) -> bool {
        self.kinds.iter().any(|kind| sensors::permissions(kind, self.facts.sdk).contains(&FINE_LOCATION))
    }

    /// Whether Android shows what is posted to this channel.
    pub fn may_notify(&self, channel: &str) -> bool {
        !self.facts.notifications_off && !self.facts.blocked_channels.contains(channel)
    }

    /// The permissions that these kinds of sensor lack.
    pub fn missing(&self, kinds: &[&str]) -> BTreeSet<&'static str> {
        let needed = kinds.iter().flat_map(|kind| sensors::permissions(kind, self.facts.sdk));
        needed.copied().filter(|name| !self.facts.has(name)).collect()
    }

    /// The same for the whole config.
    pub fn lacking(&self) -> BTreeSet<&'static str> {
        self.missing(&self.kinds)
    }

    /// Whether the step has something to offer now.
    pub fn is_open(&self, step: Step) -> bool {
        let facts = self.facts;
        match step {
            Step::Permissions => !self.lacking().is_empty(),
            // Android ignores the request until it has granted location in the foreground.
            Step::BackgroundLocation => {
                facts.sdk >= 29 && self.needs_location() && facts.has(FINE_LOCATION) && !facts.has(BACKGROUND_LOCATION)
            }
            Step::Notifications => facts.notifications_off || !facts.blocked_channels.is_empty(),
            Step::Battery => !facts.exempt,
            Step::TaskKiller => TaskKiller::of(&facts.maker).is_some(),
        }
    }

    /// The button that settles a step.
    pub fn button(&self, step: Step) -> (Words, Action) {
        match step {
            Step::Permissions => self.ask(self.lacking()),
            Step::BackgroundLocation => self.ask([BACKGROUND_LOCATION].into()),
            Step::Notifications if self.facts.sdk >= 33 && !self.facts.has(NOTIFICATIONS) => {
                self.ask([NOTIFICATIONS].into())
            }
            Step::Notifications => (words!("allow_in_settings"), Action::Open(Place::App)),
            Step::Battery => (words!("allow"), Action::Open(Place::BatteryExemption)),
            Step::TaskKiller => (words!("open_settings"), Action::Open(Place::TaskKiller)),
        }
    }

    /// The button that asks for `permissions`, or leads to where they can still be granted.
    pub fn ask(&self, mut permissions: BTreeSet<&str>) -> (Words, Action) {
        permissions.retain(|&name| !self.denied_for_good.contains(name));
        if permissions.is_empty() {
            return (words!("allow_in_settings"), Action::Open(Place::App));
        }
        // Since Android 12, a request for precise location alone is ignored.
        if permissions.contains(FINE_LOCATION) {
            permissions.insert(COARSE_LOCATION);
        }
        (words!("allow"), Action::Ask(permissions.iter().map(|name| format!("{PREFIX}{name}")).collect()))
    }
}
