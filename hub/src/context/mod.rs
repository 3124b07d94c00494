//! Each device's latest records by observation time, and the devices that were erased.

mod health;

use std::collections::BTreeSet;

use anyhow::Context as _;
use bytes::Bytes;
pub use health::{Health, Reported, SensorHealth};
use umfeld_model::{Fields, Record, Text, Time, api::Event, filter::Latest, fingerprint::Survey, same};

use crate::{
    Hub, Map, Set,
    events::HUB,
    limits,
    locating::{self, PLACE, SCANS},
    log::{Order, batch::Batch},
    now,
    refusal::Result,
    seams::{Change, Store},
};

const STATUS: &str = "status";
const DEVICE: &str = "device/";
const ERASED: &str = "erased/";
const ERASING: &str = "erasing";

#[derive(Clone, Default)]
pub struct Device {
    pub context: Latest,
    pub health: Health,
}

pub(crate) struct Devices {
    all: Map<Text, Device>,
    changed: Set<Text>,
    /// As digests, so that not even their names are kept.
    erased: Set<String>,
    /// Those that history or the log may still hold.
    erasing: BTreeSet<Text>,
    changes: Vec<Change>,
    /// What they are located in.
    survey: Option<Survey>,
    /// Memory to decode into.
    record: Record,
}

impl Devices {
    pub async fn load(store: &(dyn Store + 'static)) -> anyhow::Result<Self> {
        let decode = |(id, bytes): (String, Bytes)| {
            anyhow::Ok((
                Text::from(&id),
                Device::decode(bytes).with_context(|| format!("the stored device {id:?} is damaged"))?,
            ))
        };
        let mut devices = Self {
            all: store.list(DEVICE).await?.into_iter().map(decode).collect::<anyhow::Result<_>>()?,
            changed: Set::default(),
            erased: store.list(ERASED).await?.into_iter().map(|(digest, _)| digest).collect(),
            erasing: store.get_json(ERASING).await?.unwrap_or_default(),
            changes: Vec::new(),
            survey: None,
            record: Record::default(),
        };
        devices.locate_in(locating::load(store).await?);
        Ok(devices)
    }

    /// Shows `changed` each record that becomes part of the context, with its offset among the batch's positions.
    /// Unless the device `is_watched`, it skips those that the batch itself replaces.
    pub fn note(
        &mut self,
        batch: &Batch,
        received: Time,
        is_watched: bool,
        mut changed: impl FnMut(u64, &Record, &Latest),
    ) {
        self.changed.insert(batch.device().clone());
        let (Device { context, health }, record) =
            (self.all.entry(batch.device().clone()).or_default(), &mut self.record);
        record.device.clone_from(batch.device());
        (health.last_contact, health.last_upload, health.clock_ahead_s) = (received, Some(received), None);
        health.records += batch.len() as u64;
        let mut skipped = Vec::<(&str, _)>::new();
        let mut locate = |context: &mut Latest, health: &Health, sensor: &str| {
            let survey = self.survey.as_mut().filter(|_| SCANS.contains(&sensor) && health.is_located_by_hub())?;
            locating::note_place(survey, context, sensor)
        };
        for (offset, stored) in (0..).step_by(2).zip(batch.iter()) {
            if stored.sensor == STATUS
                && stored.read(record).is_ok()
                && let Some(stopped) = health.note_status(record, received)
            {
                context.expire(stopped);
                if health.is_located_by_hub() {
                    locating::follow_scans(context);
                }
            }
            let ahead = stored.time.millis() - received.millis();
            if ahead > limits::CLOCK_AHEAD_MS {
                health.clock_ahead_s = Some(ahead / 1000);
                continue;
            }
            let until = if stored.sensor == STATUS {
                context.get(STATUS).is_none_or(|last| last.time <= stored.time).then_some(i64::MAX)
            } else {
                let sensor = health.sensor(stored.sensor, stored.time);
                sensor.and_then(|sensor| sensor.note_reading(stored.time, received).then(|| sensor.holds_until()))
            };
            let Some(until) = until else { continue };
            if !is_watched && stored.sensor != STATUS {
                match skipped.iter_mut().find(|(sensor, _)| same(sensor.as_bytes(), stored.sensor.as_bytes())) {
                    Some((_, replaced)) => *replaced = stored,
                    None => skipped.push((stored.sensor, stored)),
                }
            } else if stored.read(record).is_ok() {
                context.note(record, until);
                // No filter sees a new scan beside the old place.
                let place = locate(context, health, stored.sensor);
                changed(offset, record, context);
                place.iter().for_each(|place| changed(offset + 1, place, context));
            }
        }
        for (sensor, stored) in skipped {
            if stored.read(record).is_ok() {
                context.note(record, health.of_sensor(sensor).map_or(i64::MAX, SensorHealth::holds_until));
                locate(context, health, sensor);
            }
        }
    }

    /// Takes the places that the new survey lacks out of the contexts. Gives the old one.
    pub fn locate_in(&mut self, survey: Option<Survey>) -> Option<Survey> {
        for (id, Device { context, health }) in &mut self.all {
            let is_gone = |place| health.is_located_by_hub() && !locating::is_in_survey(place, survey.as_ref());
            if context.get(PLACE).is_some_and(is_gone) {
                context.remove(PLACE);
                self.changed.insert(id.clone());
            }
        }
        std::mem::replace(&mut self.survey, survey)
    }

    pub fn ids(&self) -> Vec<Text> {
        self.all.keys().cloned().collect()
    }

    pub fn context(&self, id: &str) -> Option<&Latest> {
        self.all.get(id).map(|device| &device.context)
    }

    pub fn check_not_erased(&self, device: &str) -> std::result::Result<(), String> {
        let is_erased =
            !self.erased.is_empty() && !self.all.contains_key(device) && self.erased.contains(&digest(device));
        if is_erased {
            Err(format!("the device {device:?} was erased, and the hub takes nothing more from it"))
        } else {
            Ok(())
        }
    }

    pub fn erase(&mut self, device: &Text) {
        self.all.remove(device);
        self.changed.insert(device.clone());
        self.erased.insert(digest(device));
        self.erasing.insert(device.clone());
        self.changes.push(Change::Put(format!("{ERASED}{}", digest(device)), Bytes::new()));
        self.changes.push(Change::json(ERASING.into(), &self.erasing));
    }

    /// Removes the records from before `oldest` from every context.
    pub fn expire(&mut self, oldest: Time) {
        for (id, Device { context, .. }) in &mut self.all {
            if context.iter().any(|(record, _)| record.time < oldest) {
                let all = std::mem::take(context);
                all.iter()
                    .filter(|(record, _)| record.time >= oldest)
                    .for_each(|(kept, until)| context.note(kept, until));
                self.changed.insert(id.clone());
            }
        }
    }

    pub fn erasing(&self) -> Vec<Text> {
        self.erasing.iter().cloned().collect()
    }

    pub fn erased(&mut self, devices: &[Text]) {
        self.erasing.retain(|device| !devices.contains(device));
        self.changes.push(Change::json(ERASING.into(), &self.erasing));
    }

    pub fn cut(&mut self, changes: &mut Vec<Change>) {
        changes.append(&mut self.changes);
        changes.extend(self.changed.drain().map(|id| match self.all.get(&id) {
            Some(device) => Change::Put(format!("{DEVICE}{id}"), device.encode(&id)),
            None => Change::Remove(format!("{DEVICE}{id}")),
        }));
    }

    /// How many there are, and how many of them are silent.
    pub fn count(&self, now: Time) -> (usize, usize) {
        (self.all.len(), self.all.values().filter(|device| device.health.is_silent(now)).count())
    }
}

fn digest(device: &str) -> String {
    hex::encode(ring::digest::digest(&ring::digest::SHA256, device.as_bytes()))
}

/// Stored as its health in a line of JSON, and its context as a batch.
impl Device {
    fn encode(&self, id: &str) -> Bytes {
        let context = Batch::of(id, self.context.iter().map(|(record, _)| record));
        [&serde_json::to_vec(&self.health).expect("its keys are text")[..], b"\n", context.bytes()].concat().into()
    }

    fn decode(bytes: Bytes) -> anyhow::Result<Self> {
        let end = memchr::memchr(b'\n', &bytes).context("it is cut short")?;
        let (health, batch): (Health, _) =
            (serde_json::from_slice(&bytes[..end])?, Batch::decode(bytes.slice(end + 1..))?);
        let (mut context, mut record) =
            (Latest::default(), Record { device: batch.device().clone(), ..Record::default() });
        for stored in batch.iter() {
            stored.read(&mut record)?;
            context.note(&record, health.of_sensor(stored.sensor).map_or(i64::MAX, SensorHealth::holds_until));
        }
        if health.is_located_by_hub() {
            locating::follow_scans(&mut context);
        }
        Ok(Self { context, health })
    }
}

impl Hub {
    pub fn device(&self, id: &str) -> Option<Device> {
        self.live.lock().devices.all.get(id).cloned()
    }

    /// Every device, in the order of their names.
    pub fn fleet(&self) -> Vec<(Text, Health)> {
        let mut fleet =
            Vec::from_iter(self.live.lock().devices.all.iter().map(|(id, device)| (id.clone(), device.health.clone())));
        fleet.sort_unstable_by(|a, b| a.0.cmp(&b.0));
        fleet
    }

    /// Notes that a device was heard from, and so makes it known. A crash can undo this.
    pub(crate) fn note_contact(&self, id: &Text, update: impl FnOnce(&mut Health)) {
        let devices = &mut self.live.lock().devices;
        if devices.check_not_erased(id).is_ok() {
            let health = &mut devices.all.entry(id.clone()).or_default().health;
            health.last_contact = now();
            health.last_upload.get_or_insert(health.last_contact);
            update(health);
            devices.changed.insert(id.clone());
        }
    }

    /// Revokes the device's tokens, removes all that the hub has of it, and refuses it from then on.
    pub async fn erase(&self, device: &Text) -> Result<()> {
        // A device that withdraws has no token left to try again with, so this must not end with its request.
        let (hub, device) = (self.clone(), device.clone());
        let erasure = async move {
            let shares_name = device == HUB || hub.token(&device).is_some_and(|token| token.client.device.is_none());
            hub.write(vec![Order::Erase { device: device.clone(), shares_name }.into()]).await?;
            hub.disown(&device).await?;
            Ok(hub.checkpoint().await?)
        };
        tokio::spawn(erasure).await.map_err(anyhow::Error::from)?
    }

    /// Removes a device's tokens, and the content that they own. The checkpoint that finishes an erasure does it again.
    pub(crate) async fn disown(&self, device: &Text) -> Result<()> {
        self.remove_surveys_of(device).await?;
        if !self.has_token(device) {
            self.remove_content_of(device).await?;
        }
        for token in self.tokens().into_iter().filter(|token| token.client.device.as_ref() == Some(device)) {
            self.remove_content_of(&token.client.name).await?;
            match self.revoke(&token.client.name).await {
                Err(refusal) if self.has_token(&token.client.name) => return Err(refusal),
                _ => {}
            }
        }
        Ok(())
    }

    /// Publishes on `hub/silent` when a device falls silent, and when it is back.
    pub(crate) async fn announce_silence(&self, opened: Time) -> Result<()> {
        let now = now();
        let turned = |(id, Device { health, .. }): (&Text, &Device)| {
            // While the hub was down, no device could reach it.
            let had_time = now.millis() - opened.millis() > health.longest_silence_ms();
            let silent = health.is_silent(now) && (had_time || health.announced_silent);
            (silent != health.announced_silent).then(|| (id.clone(), silent, health.heard_at()))
        };
        let turned = Vec::from_iter(self.live.lock().devices.all.iter().filter_map(turned));
        for some in turned.chunks(1000) {
            let event = |(id, silent, last_upload): &(Text, bool, Time)| {
                let mut properties =
                    Fields::from_iter([("device", id.as_str()), ("last_upload", &last_upload.to_string())]);
                properties.add("silent", *silent);
                Event { topic: crate::events::topic::silence_of(id), properties, ..Event::default() }
            };
            self.publish(&Vec::from_iter(some.iter().map(event))).await?;
            let devices = &mut self.live.lock().devices;
            for (id, silent, _) in some {
                devices.all.get_mut(id).into_iter().for_each(|device| device.health.announced_silent = *silent);
                devices.changed.insert(id.clone());
            }
        }
        Ok(())
    }
}
