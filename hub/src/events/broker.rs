//! Holds the subscriptions, and stores them with their mail and their counts.

use std::{
    fmt,
    str::FromStr,
    sync::{Arc, atomic::AtomicUsize},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc::UnboundedSender;
use umfeld_model::{
    Text, Time,
    api::{self, Terms},
};

use super::{
    Interceptor,
    mailbox::{Letter, Mailbox, Progress},
    topic::{self, Topics},
    webhook::{self, Webhook},
};
use crate::{
    Map, Set,
    access::{Client, Hiding, Scope},
    seams::{Change, Store},
};

const SUBSCRIPTION: &str = "subscription/";
const MAIL: &str = "mail/";
const STREAKS: &str = "streaks/";

/// Random, and shown as 16 hex digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct SubscriptionId(pub(super) u64);

pub struct Broker {
    pub(super) subscriptions: Map<SubscriptionId, Subscription>,
    pub(super) topics: Topics,
    /// For each topic, the counting subscriptions whose filter is true, and how often each was notified.
    pub(super) streaks: Map<Text, Map<SubscriptionId, u32>>,
    pub(super) streak_count: usize,
    pub(super) changed_streaks: Set<Text>,
    /// The program's own, and last the hub's.
    pub(super) interceptors: Vec<Box<dyn Interceptor>>,
    pub(super) mail_bytes: Arc<AtomicUsize>,
    pub(super) to_wake: Vec<Arc<Mailbox>>,
    /// Since the start.
    pub notifications: u64,
    pub(super) counts_by_client: Map<Text, usize>,
    removed: Vec<SubscriptionId>,
    new_webhooks: UnboundedSender<Webhook>,
}

pub(super) struct Subscription {
    pub owner: Client,
    pub terms: Terms,
    pub mailbox: Arc<Mailbox>,
    /// As it was last stored.
    stored: Option<Progress>,
}

impl fmt::Display for SubscriptionId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl FromStr for SubscriptionId {
    type Err = std::num::ParseIntError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u64::from_str_radix(text, 16).map(Self)
    }
}

impl Subscription {
    pub fn describe(&self, id: SubscriptionId, reader: &Client, now: Time) -> api::Subscription {
        let mut queue = self.mailbox.queue.lock();
        queue.sweep(now.millis());
        let webhook = self.terms.webhook.as_deref();
        let webhook = webhook.map(|url| if reader.has(Scope::Admin) { url.into() } else { webhook::origin(url) });
        api::Subscription {
            id: id.to_string(),
            terms: Terms { client: Some(self.owner.name.clone()), webhook, ..self.terms.clone() },
            away: queue.is_away(now.millis()) || queue.failure.is_some(),
            last_contact: if queue.is_in_contact() { now } else { Time::saturating(queue.progress.last_contact) },
            stored: queue.stored() as u64,
            missed: queue.progress.missed,
            failure: queue.failure.clone(),
        }
    }
}

impl Broker {
    pub async fn load(
        store: &(dyn Store + 'static),
        mut interceptors: Vec<Box<dyn Interceptor>>,
        new_webhooks: UnboundedSender<Webhook>,
    ) -> Result<Self> {
        interceptors.push(Box::new(Hiding));
        let streaks: Map<Text, Map<_, _>> =
            store.list_json(STREAKS).await?.into_iter().map(|(topic, counts)| (topic.into(), counts)).collect();
        let mut broker = Self {
            subscriptions: Map::default(),
            topics: Topics::default(),
            streak_count: streaks.values().map(Map::len).sum(),
            streaks,
            changed_streaks: Set::default(),
            interceptors,
            mail_bytes: Arc::default(),
            to_wake: Vec::new(),
            notifications: 0,
            counts_by_client: Map::default(),
            removed: Vec::new(),
            new_webhooks,
        };
        for (id, (owner, terms, progress)) in store.list_json(SUBSCRIPTION).await? {
            broker.insert(id.parse()?, owner, terms, progress).stored = Some(progress);
        }
        for (key, chunk) in store.list(MAIL).await? {
            let id = key.split('/').next().and_then(|id| id.parse().ok());
            let restore = |subscription: &Subscription| subscription.mailbox.queue.lock().restore(chunk);
            let restored = id.and_then(|id| broker.subscriptions.get(&id)).map_or(Ok(()), restore);
            restored.with_context(|| format!("the stored notifications {key:?} are damaged"))?;
        }
        Ok(broker)
    }

    pub fn subscribe(&mut self, id: SubscriptionId, owner: Client, terms: Terms, now: Time) {
        self.insert(id, owner, terms, Progress::new(now.millis()));
    }

    fn insert(&mut self, id: SubscriptionId, owner: Client, terms: Terms, progress: Progress) -> &mut Subscription {
        self.topics.insert(&terms.topic, terms.filter.as_ref(), id);
        *self.counts_by_client.entry(owner.name.clone()).or_default() += 1;
        let mailbox = Arc::new(Mailbox::new(&terms, progress, self.mail_bytes.clone()));
        if let Some(url) = terms.webhook.clone() {
            _ = self.new_webhooks.send(Webhook { id, url, mailbox: mailbox.clone() });
        }
        self.subscriptions.entry(id).or_insert(Subscription { owner, terms, mailbox, stored: None })
    }

    /// Their streaks go at the next cut.
    pub fn unsubscribe(&mut self, ids: &[SubscriptionId]) {
        for (id, Subscription { owner, terms, mailbox, .. }) in
            ids.iter().filter_map(|id| self.subscriptions.remove_entry(id))
        {
            self.topics.remove(&terms.topic, terms.filter.as_ref(), id);
            if self.counts_by_client.get_mut(&owner.name).is_some_and(|count| std::mem::replace(count, *count - 1) == 1)
            {
                self.counts_by_client.remove(&owner.name);
            }
            mailbox.queue.lock().is_removed = true;
            self.to_wake.push(mailbox);
            self.removed.push(id);
        }
    }

    pub(super) fn ids_where(&self, test: impl Fn(&Subscription) -> bool) -> Vec<SubscriptionId> {
        self.subscriptions.iter().filter(|(_, subscription)| test(subscription)).map(|(id, _)| *id).collect()
    }

    pub fn dismiss(&mut self, client: &str) {
        self.unsubscribe(&self.ids_where(|subscription| subscription.owner.name == client));
    }

    /// Removes the device's own subscriptions, and every notification from or about it.
    pub fn erase(&mut self, device: &Text, shares_name: bool) {
        #[derive(Deserialize)]
        struct Origin {
            topic: Text,
            from: Text,
        }
        let topics = [topic::of_device(device), topic::silence_of(device)];
        self.unsubscribe(&self.ids_where(|subscription| subscription.owner.device.as_ref() == Some(device)));
        let concerns = |letter: &Letter| {
            serde_json::from_slice::<Origin>(&letter.json)
                .is_ok_and(|Origin { topic, from }| from == *device && !shares_name || topics.contains(&topic))
        };
        self.subscriptions.values().for_each(|subscription| subscription.mailbox.queue.lock().remove_if(concerns));
        for topic in topics {
            self.streak_count -= self.streaks.remove(&topic).map_or(0, |counts| counts.len());
            self.changed_streaks.insert(topic);
        }
    }

    /// After a group of entries, so that a listener sends them all at once.
    pub fn wake_listeners(&mut self) {
        self.to_wake.drain(..).for_each(|mailbox| mailbox.changed.notify_waiters());
    }

    pub fn len(&self) -> usize {
        self.subscriptions.len()
    }

    pub fn cut(&mut self, now: Time, changes: &mut Vec<Change>) {
        if !self.removed.is_empty() {
            for (topic, counts) in &mut self.streaks {
                let gone = counts.extract_if(|id, _| !self.subscriptions.contains_key(id)).count();
                self.changed_streaks.extend((gone > 0).then(|| topic.clone()));
                self.streak_count -= gone;
            }
            self.streaks.retain(|_, counts| !counts.is_empty());
        }
        for id in self.removed.drain(..) {
            changes.extend([Change::Remove(format!("{SUBSCRIPTION}{id}")), Change::RemoveAll(format!("{MAIL}{id}/"))]);
        }
        changes.extend(self.changed_streaks.drain().map(|topic| match self.streaks.get(&topic) {
            Some(counts) => Change::json(format!("{STREAKS}{topic}"), counts),
            None => Change::Remove(format!("{STREAKS}{topic}")),
        }));
        for (id, Subscription { owner, terms, mailbox, stored }) in &mut self.subscriptions {
            let mut queue = mailbox.queue.lock();
            queue.sweep(now.millis());
            if queue.is_in_contact() {
                queue.progress.last_contact = now.millis();
            }
            queue.cut(|| format!("{MAIL}{id}/"), changes);
            if stored.replace(queue.progress) != Some(queue.progress) {
                changes.push(Change::json(format!("{SUBSCRIPTION}{id}"), &(&owner, &terms, queue.progress)));
            }
        }
    }
}
