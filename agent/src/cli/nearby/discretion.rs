//! The config's privacy rules, for lookups. Those of a sink that is a hub count like the device's own.

use std::path::Path;

use anyhow::Result;
use umfeld_model::{Fields, Record, Time};

use crate::{
    cli::events::access::UPLOADS,
    config::Config,
    privacy::{Mask, Privacy, Rules, store},
    sensors::FRESH_FOR,
};

pub struct Discretion {
    privacy: Privacy,
    /// Sinks whose zones are no concern of a hub.
    other_sinks: Vec<String>,
    /// No pseudonyms: the hub would not know a node by one.
    of_nodes: Mask,
    of_position: Vec<Mask>,
}

impl Discretion {
    pub fn of(config: &Config, folder: &Path) -> Result<Self> {
        let (policy, secret) = store::load(folder, config, false)?;
        let (hubs, others): (Vec<_>, Vec<_>) = config.sinks.iter().partition(|sink| sink.url.path().ends_with(UPLOADS));
        let all = Vec::from_iter(hubs.iter().map(|sink| sink.privacy()).chain([policy.rules()]).cloned());
        let keep_opted_out = all.iter().all(|rules| rules.keep_opted_out);
        Ok(Self {
            privacy: Privacy::new(policy, &secret),
            other_sinks: others.iter().map(|sink| sink.name.clone()).collect(),
            of_nodes: Mask::without_key(Rules { keep_opted_out, ..Rules::none() }),
            of_position: all.into_iter().rev().map(Mask::without_key).collect(),
        })
    }

    pub fn agent_stores_addresses(&self) -> bool {
        let rules = self.privacy.policy().rules();
        let drops = |key| ["wifi", "ble"].iter().any(|radio| rules.drops(radio, key));
        let needed = ["mac", "ssid", "name", "uuid", "major", "minor", "namespace", "instance", "rssi_dbm"];
        rules.pseudonyms.is_empty() && !needed.into_iter().any(drops)
    }

    /// Takes out the networks that have opted out, and tells the zones of a fix.
    pub fn take_in(&mut self, record: &mut Record) {
        self.of_nodes.apply_to_stored(record);
        self.privacy.observe(record, record.time);
    }

    /// Whether nothing shows that the nodes were heard outside the private zones.
    pub fn is_private(&mut self, nodes: &[Fields], fix: Option<&Record>, time: Time) -> bool {
        let fix = fix.filter(|fix| u128::from(fix.time.millis().abs_diff(time.millis())) <= FRESH_FOR.as_millis());
        let (values, nodes) = (fix.map(|fix| fix.values.clone()).unwrap_or_default(), Some(nodes.into()));
        let (mut scan, mut is_barred) =
            (Record { sensor: "wifi".into(), time, values, nodes, ..Record::default() }, false);
        let is_kept = self.privacy.apply(&mut scan, time, |sink| {
            is_barred |= !self.other_sinks.iter().any(|other| other == sink);
            false
        });
        self.privacy.notices();
        is_barred || !is_kept
    }

    /// As coarse as a hub would get it in a record.
    pub fn position(&self, mut fix: Record) -> Fields {
        self.of_position.iter().for_each(|mask| mask.apply_to_stored(&mut fix));
        fix.values.retain(|key, _| key == "lat" || key == "lon");
        fix.values
    }
}
