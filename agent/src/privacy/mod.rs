//! What must not reach the disk or a sink. Apart from `store`, it is plain logic that is given the time.
//!
//! ```text
//! record -> opted-out networks -> zones -> each sink's zones -> mask -> disk -> the sink's mask
//! ```

mod grid;
mod hole;
mod mask;
mod opt_out;
mod pseudonym;
mod radio;
mod rules;
pub mod store;
#[cfg(test)]
mod tests;
mod zones;

use std::collections::BTreeMap;

pub use hole::Circle;
pub use mask::Mask;
pub use pseudonym::DeviceSecret;
pub use radio::Identifier;
use radio::Reveals;
pub use rules::{Rules, SETTINGS, doubts};
use serde::{Deserialize, Serialize};
use umfeld_model::{Fields, Record, Time};
use zones::Zones;

use crate::{config::Config, sensors::Trouble};

/// The subject of the `status` records that explain what was withheld.
pub const SUBJECT: &str = "privacy";

/// A config's rules for writing records. It has holes in the place of zones, and so may be stored.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Policy {
    rules: Rules,
    /// Of sinks that have any. Only their zones count here: the rest applies at encoding.
    sinks: BTreeMap<String, Rules>,
}

impl Policy {
    /// The device's own.
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// Whether the rules of `config` depend on the device's secret. If not, any will do.
    pub fn needs_secret(config: &Config) -> bool {
        config.privacy.needs_secret() || config.sinks.iter().any(|sink| sink.privacy().needs_secret())
    }

    pub fn of(config: &Config, secret: &DeviceSecret) -> Self {
        let with_holes = |rules: &Rules| Rules {
            zones: rules.zones.iter().map(|zone| zone.hole(secret)).collect(),
            ..rules.clone()
        };
        let strict = config.sinks.iter().filter(|sink| *sink.privacy() != Rules::none());
        Self {
            rules: with_holes(&config.privacy),
            sinks: strict.map(|sink| (sink.name.clone(), Rules { key: None, ..with_holes(sink.privacy()) })).collect(),
        }
    }
}

/// How much was left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Withheld {
    /// Whole records, for a zone.
    pub records: u64,
    /// Records that lost their joined access point, for a zone.
    pub access_points: u64,
    /// Sightings of networks that have opted out.
    pub opted_out: u64,
    /// Records that were stored and not offered to a sink, for its own zones.
    pub from_sinks: BTreeMap<String, u64>,
}

#[derive(Default)]
pub struct Privacy {
    policy: Policy,
    mask: Mask,
    /// The device's own first, if it has any.
    zones: Vec<Zones>,
    /// The values of `status` records that are due.
    notices: Vec<Fields>,
    pub withheld: Withheld,
}

impl Privacy {
    /// It starts by withholding: the device may have been carried into a zone while nothing ran.
    pub fn new(policy: Policy, secret: &DeviceSecret) -> Self {
        let mut privacy = Self::default();
        privacy.configure(policy, secret);
        privacy
    }

    /// Zones that have not changed keep what they know.
    pub fn configure(&mut self, policy: Policy, secret: &DeviceSecret) {
        let mut old = std::mem::take(&mut self.zones);
        let of_sinks = policy.sinks.iter().map(|(name, rules)| (Some(name.clone()), rules));
        for (sink, rules) in [(None, &policy.rules)].into_iter().chain(of_sinks) {
            if !rules.zones.is_empty() {
                let new = Zones::new(sink, rules);
                let same = old.iter().position(|old| old.is_like(&new));
                self.zones.push(same.map_or(new, |at| old.swap_remove(at)));
            }
        }
        old.iter_mut().for_each(|zones| zones.end_gaps(true, &mut self.notices));
        self.mask = Mask::new(&policy.rules, secret);
        self.policy = policy;
    }

    /// Must see each reading as it was taken, also one that is not recorded.
    pub fn observe(&mut self, record: &Record, now: Time) {
        self.zones.iter_mut().for_each(|zones| zones.observe(record, now));
    }

    /// Takes out of the record what must not be stored, and says whether the rest may be.
    /// `bar` is told each sink that must not get it, and answers whether that sink would have.
    pub fn apply(&mut self, record: &mut Record, now: Time, mut bar: impl FnMut(&str) -> bool) -> bool {
        if !self.policy.rules.keep_opted_out {
            self.withheld.opted_out += opt_out::remove(record);
        }
        for zones in &mut self.zones {
            let reveals = Reveals::of(record);
            if reveals == Reveals::Nothing {
                break;
            }
            if zones.allow(record, now, &mut self.notices) {
                continue;
            }
            match &zones.sink {
                // A stored record does not tell where it was made, so a sink gets all of it or nothing.
                Some(sink) if bar(sink) => *self.withheld.from_sinks.entry(sink.clone()).or_default() += 1,
                Some(_) => continue,
                None if reveals == Reveals::Joined => {
                    radio::remove_joined(&mut record.values);
                    self.withheld.access_points += 1;
                    break;
                }
                None => self.withheld.records += 1,
            }
            zones.note_withheld(record.time, now, &mut self.notices);
            if zones.sink.is_none() {
                return false;
            }
        }
        self.mask.apply(record);
        true
    }

    /// Sums up the records from the past that were withheld, and at the `last` call the present ones too.
    pub fn end_gaps(&mut self, last: bool) {
        self.zones.iter_mut().for_each(|zones| zones.end_gaps(last, &mut self.notices));
    }

    /// The values of the `status` records that are due.
    pub fn notices(&mut self) -> Vec<Fields> {
        std::mem::take(&mut self.notices)
    }

    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// Why identifiers are left out, and not replaced.
    pub fn trouble(&self) -> Option<&Trouble> {
        self.mask.trouble()
    }

    /// Whether a zone applies now. `None` asks for the device's own.
    pub fn is_withholding(&self, sink: Option<&str>, now: Time) -> bool {
        self.zones.iter().any(|zones| zones.sink.as_deref() == sink && !zones.is_clear(now))
    }

    pub fn has_zones_for(&self, sink: &str) -> bool {
        self.zones.iter().any(|zones| zones.sink.as_deref() == Some(sink))
    }

    /// Whether others' free text could hold something that the rules hide.
    pub fn may_object_to(&self, text: &str) -> bool {
        self.is_configured() || umfeld_model::node::opts_out(text.as_bytes())
    }

    /// Whether there are rules beyond the default.
    pub fn is_configured(&self) -> bool {
        self.policy != Policy::default()
    }
}
