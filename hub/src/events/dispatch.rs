//! Decides which subscriptions an event notifies.

use std::{borrow::Cow, cell::LazyCell, sync::atomic::Ordering::Relaxed};

use bytes::Bytes;
use serde_json::value::RawValue;
use umfeld_model::{
    Fields, Record, Text, Time,
    api::{Event, Notification, Terms},
    filter::{Filter, Latest, Verdict},
    format::write_json,
};

use super::{Broker, Flow, mailbox::Letter, topic};
use crate::limits;

/// An event, as subscriptions judge it.
struct Occasion<'a> {
    id: u64,
    received: Time,
    topic: &'a Text,
    to: Option<&'a [Text]>,
    /// For an application's event, its properties and no sensor.
    record: &'a Record,
    context: &'a Latest,
}

impl Broker {
    fn has_foreign_interceptors(&self) -> bool {
        self.interceptors.len() > 1
    }

    /// The device's topic, if anything looks at it.
    pub fn watched_topic(&self, device: &str) -> Option<Text> {
        let (topic, mut is_watched) = (topic::of_device(device), self.has_foreign_interceptors());
        self.topics.visit(&topic, &mut |_| is_watched = true);
        is_watched.then_some(topic)
    }

    /// `record` has just become part of `context`.
    pub fn on_record(&mut self, id: u64, received: Time, topic: &Text, record: &Record, context: &Latest) {
        let as_event = || Event {
            topic: topic.clone(),
            properties: properties(context, record),
            data: Some(json(record)),
            to: None,
        };
        let occasion = Occasion { id, received, topic, to: None, record, context };
        if !self.has_foreign_interceptors() {
            return self.dispatch(&occasion, || notification(as_event(), &record.device, record.time));
        }
        let Some(event) = self.intercept(as_event(), &record.device) else { return };
        if event.topic != *topic || event.properties != properties(context, record) {
            return self.dispatch_event(id, received, &record.device, record.time, event);
        }
        let to = event.to.clone();
        self.dispatch(&Occasion { to: to.as_deref(), ..occasion }, || notification(event, &record.device, record.time));
    }

    pub fn on_event(&mut self, id: u64, received: Time, from: &Text, event: Event) {
        if let Some(event) = self.intercept(event, from) {
            self.dispatch_event(id, received, from, received, event);
        }
    }

    fn intercept(&self, mut event: Event, from: &str) -> Option<Event> {
        self.interceptors.iter().all(|each| each.on_event(&mut event, from) == Flow::Pass).then_some(event)
    }

    fn dispatch_event(&mut self, id: u64, received: Time, from: &Text, time: Time, event: Event) {
        let Event { topic, properties, data, to } = event;
        let record = Record { time, values: properties, ..Record::default() };
        let occasion =
            Occasion { id, received, topic: &topic, to: to.as_deref(), record: &record, context: &Latest::default() };
        let event = || Event { topic: topic.clone(), properties: record.values.clone(), data, to: None };
        self.dispatch(&occasion, || notification(event(), from, time));
    }

    /// Most events notify no one, so `describe` is called only if one does.
    fn dispatch(&mut self, occasion: &Occasion, describe: impl FnOnce() -> Notification) {
        let &Occasion { id, received, topic, to, record, context } = occasion;
        let mut candidates =
            Vec::from_iter(self.streaks.get(topic).into_iter().flat_map(|counts| counts.keys().copied()));
        self.topics.visit(topic, &mut |index| index.candidates(record, context, record.time.millis(), &mut candidates));
        candidates.sort_unstable();
        candidates.dedup();
        let usual = LazyCell::new(describe);
        let usual_json = LazyCell::new(|| encode(&usual));
        for candidate in candidates {
            let Some(subscription) = self.subscriptions.get(&candidate) else { continue };
            let (owner, terms) = (&subscription.owner, &subscription.terms);
            let is_for_owner = to.map_or_else(|| owner.may_hear(topic), |to| to.contains(&owner.name));
            let is_stale = terms.max_age.is_some_and(|age| received.millis() - record.time.millis() > age.millis());
            if !is_for_owner || is_stale || owner.hide.hides_sensor(&record.sensor) {
                continue;
            }
            let Some(matched) = terms.filter.as_ref().map_or(Some(true), |filter| judge(filter, occasion)) else {
                continue;
            };
            let streak = self.streaks.get(topic).and_then(|counts| counts.get(&candidate)).copied();
            let (mut notifies, mut next_streak) = step(terms, streak, matched);
            if notifies {
                let mut own = Cow::Borrowed(&*usual);
                if !matched {
                    own.to_mut().matched = false;
                }
                notifies = self.interceptors.iter().all(|each| each.on_delivery(&mut own, owner) == Flow::Pass);
                if notifies {
                    let json = if let Cow::Owned(own) = &own { encode(own) } else { usual_json.clone() };
                    let (mailbox, limit) = (&subscription.mailbox, self.mailbox_limit());
                    if mailbox.queue.lock().add(Letter { id, received: received.millis(), json }, limit) {
                        self.to_wake.push(mailbox.clone());
                    }
                    self.notifications += 1;
                } else if matched {
                    next_streak = streak;
                }
            }
            if next_streak != streak {
                self.set_streak(topic, candidate, next_streak);
            }
        }
    }

    /// When all mail together is over its limit, only those over an even share lose any.
    fn mailbox_limit(&self) -> usize {
        let is_crowded = self.mail_bytes.load(Relaxed) > limits::MAIL_BYTES;
        limits::MAILBOX_BYTES.min(if is_crowded { limits::MAIL_BYTES / self.len() } else { usize::MAX })
    }

    fn set_streak(&mut self, topic: &Text, id: super::SubscriptionId, streak: Option<u32>) {
        let counts = self.streaks.entry(topic.clone()).or_default();
        self.streak_count -= usize::from(counts.remove(&id).is_some());
        if let Some(streak) = streak.filter(|_| self.streak_count < limits::STREAKS) {
            counts.insert(id, streak);
            self.streak_count += 1;
        } else if counts.is_empty() {
            self.streaks.remove(topic);
        }
        self.changed_streaks.insert(topic.clone());
    }
}

/// `None` if a device's record has no bearing: the filter asks for a key of another sensor's records.
fn judge(filter: &Filter, &Occasion { record, context, .. }: &Occasion) -> Option<bool> {
    let lacks_a_key = || {
        let mut bare = filter.reads().names.iter().map(|(name, _)| name).filter(|name| name.sensor.is_none());
        bare.any(|name| !matches!(name.key.as_str(), "sensor" | "device") && record.values.get(&name.key).is_none())
    };
    match filter.judge(record, context, record.time.millis()) {
        Verdict::Unknown if !record.sensor.is_empty() && lacks_a_key() => None,
        verdict => Some(verdict == Verdict::True),
    }
}

/// Whether to notify, and the streak afterwards: how often the filter has notified since it turned true.
fn step(terms: &Terms, streak: Option<u32>, matched: bool) -> (bool, Option<u32>) {
    match (matched, terms.max_repeats) {
        (false, _) => (terms.notify_false && streak.is_some(), None),
        (true, None) => (true, terms.notify_false.then_some(0)),
        (true, Some(most)) => (streak.unwrap_or(0) < most, Some(streak.unwrap_or(0).saturating_add(1).min(most))),
    }
}

/// The values that hold when `changed` was observed, each as `sensor.key`. Its own come first, and a
/// sensor is left out if it does not fit, so that a huge context cannot make each record costly.
fn properties(context: &Latest, changed: &Record) -> Fields {
    let others =
        context.iter().filter(|(record, until)| changed.time.millis() < *until && record.sensor != changed.sensor);
    let (mut properties, mut bytes) = (Fields::with_capacity(32), 0);
    for record in [changed].into_iter().chain(others.map(|(record, _)| record)) {
        if properties.len() + record.values.len() > limits::PROPERTIES {
            continue;
        }
        let size: usize = record.values.iter().map(|(key, value)| key.len() + value.as_str().map_or(8, str::len)).sum();
        if bytes + size <= limits::PROPERTY_BYTES {
            bytes += size;
            properties.extend(
                record.values.iter().map(|(key, value)| (Text::from_iter([&record.sensor, ".", key]), value.clone())),
            );
        }
    }
    properties
}

pub fn json(record: &Record) -> Box<RawValue> {
    let mut json = Vec::with_capacity(256);
    write_json(record, &mut json);
    String::from_utf8(json).ok().and_then(|json| RawValue::from_string(json).ok()).expect("a record is valid JSON")
}

fn notification(Event { topic, properties, data, .. }: Event, from: &Text, time: Time) -> Notification {
    Notification { topic, matched: true, time, from: from.clone(), properties, data }
}

/// On one line, as a server-sent event needs it. In JSON a line break can only be white space.
fn encode(notification: &Notification) -> Bytes {
    let mut json = Vec::with_capacity(256);
    serde_json::to_writer(&mut json, notification).expect("its keys are text");
    json.iter_mut().for_each(|byte| *byte = if matches!(byte, b'\n' | b'\r') { b' ' } else { *byte });
    json.into_boxed_slice().into()
}
