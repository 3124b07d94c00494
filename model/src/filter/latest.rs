//! Each sensor's latest record, for as long as it holds.

use std::collections::BTreeMap;

use super::RADIOS;
use crate::{Fields, Record, Text};

/// Its times are milliseconds on whichever clock the caller keeps to.
#[derive(Clone, Default)]
pub struct Latest(BTreeMap<Text, Known>);

#[derive(Clone, Default)]
pub(super) struct Known {
    pub record: Record,
    pub until: i64,
}

impl Latest {
    /// Far above any config's sensors. Others can only come with `umfeld put`.
    const MAX_SENSORS: usize = 1024;

    pub fn note(&mut self, record: &Record, until: i64) {
        if self.0.len() < Self::MAX_SENSORS || self.0.contains_key(&record.sensor) {
            let known = self.0.entry(record.sensor.clone()).or_default();
            let (own, Record { device, run, seq, time, sensor, values, nodes }) = (&mut known.record, record);
            (own.device, own.run, own.sensor) = (device.clone(), run.clone(), sensor.clone());
            (own.seq, own.time, known.until) = (*seq, *time, until);
            own.values.0.clone_from(&values.0);
            own.nodes.clone_from(nodes);
        }
    }

    /// For judging a scan that stands for all radios.
    pub fn without_scans(mut self) -> Self {
        self.0.values_mut().for_each(|known| known.record.nodes = None);
        self
    }

    /// Whether it still holds or not.
    pub fn get(&self, sensor: &str) -> Option<&Record> {
        self.0.get(sensor).map(|known| &known.record)
    }

    /// Each sensor's record and until when it holds, by the sensor's name.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&Record, i64)> {
        self.0.values().map(|known| (&known.record, known.until))
    }

    /// Of the radios, these will scan. Until one has, it may be the one that hears a node.
    pub fn expect_scans(&mut self, runs: impl Fn(&str) -> bool) {
        for radio in RADIOS {
            if runs(radio) {
                let record = Record { sensor: radio.into(), nodes: Some(Vec::new()), ..Record::default() };
                self.0.entry(radio.into()).or_insert(Known { record, until: i64::MIN });
            } else {
                self.0.remove(radio);
            }
        }
    }

    /// The sensor's record holds no longer. Says whether that is news.
    pub fn expire(&mut self, sensor: &str) -> bool {
        self.0.get_mut(sensor).is_some_and(|known| std::mem::replace(&mut known.until, i64::MIN) != i64::MIN)
    }

    pub fn remove(&mut self, sensor: &str) {
        self.0.remove(sensor);
    }

    /// When the next record expires, and with it perhaps a verdict.
    pub fn next_expiry(&self, now: i64) -> Option<i64> {
        self.0.values().map(|known| known.until).filter(|&until| until > now).min()
    }

    pub(super) fn values(&self, sensor: &str, now: i64) -> Option<&Fields> {
        self.0.get(sensor).filter(|known| now < known.until).map(|known| &known.record.values)
    }

    pub(super) fn all(&self) -> impl Iterator<Item = (&Text, &Known)> {
        self.0.iter()
    }
}
