//! Publish and subscribe, for devices' context and for applications' own events.

mod broker;
mod dispatch;
mod intercept;
mod listener;
mod mailbox;
pub mod topic;
mod webhook;

use std::sync::Arc;

pub(crate) use broker::Broker;
pub use broker::SubscriptionId;
use bytes::Bytes;
pub(crate) use dispatch::json as record_json;
pub use intercept::{Flow, Interceptor};
pub use listener::{Listener, Role};
pub use mailbox::Delivery;
use umfeld_model::{
    Time,
    api::{Event, Heartbeat, Subscription, Terms},
    check_name,
};

use crate::{
    Hub, Refusal,
    access::{Client, Scope},
    limits,
    log::{Entry, Order, Publication},
    now,
    refusal::Result,
};

/// The name that the hub's own events come from.
pub const HUB: &str = "hub";

impl Hub {
    /// Publishes as the hub, on any topic. Returns once the events are durable.
    pub async fn publish(&self, events: &[Event]) -> Result<()> {
        let mut json = Vec::new();
        events.iter().try_for_each(|event| serde_json::to_writer(&mut json, event)).map_err(Refusal::invalid)?;
        if json.len() > limits::MESSAGE_BYTES {
            return Err(Refusal::too_large("the size of the events", limits::MESSAGE_BYTES));
        }
        self.publish_json(None, json.into()).await.map(drop)
    }

    /// Takes all of the events or none, and gives their number.
    pub(crate) async fn publish_json(&self, client: Option<&Client>, json: Bytes) -> Result<u64> {
        let from = client.map_or(HUB, |client| client.device.as_ref().unwrap_or(&client.name));
        let publication =
            Publication::read(from, json).map_err(|error| Refusal::invalid(format_args!("not an event: {error}")))?;
        for Event { topic, .. } in &publication.events {
            topic::check_pattern(topic).map_err(Refusal::invalid)?;
            if topic::has_wildcard(topic) {
                return Err(Refusal::invalid(format_args!(
                    "{topic:?} has a wildcard, which only a subscription can have"
                )));
            }
            client.map_or(Ok(()), |client| client.may_publish(topic))?;
        }
        let count = publication.events.len() as u64;
        self.write(vec![Entry::Events(publication)]).await?;
        self.metrics.events.add(count);
        Ok(count)
    }

    pub async fn subscribe(&self, client: &Client, mut terms: Terms) -> Result<Subscription> {
        client.require(Scope::Subscribe)?;
        topic::check_pattern(&terms.topic).map_err(Refusal::invalid)?;
        client.may_subscribe(&terms.topic)?;
        terms.filter.iter().try_for_each(|filter| client.hide.check(filter))?;
        let mut owner = client.clone();
        if let Some(name) = terms.client.take().filter(|name| *name != client.name) {
            client.require(Scope::Admin)?;
            check_name(&name).map_err(|fault| Refusal::invalid(format_args!("the client's name {fault}")))?;
            // A token's holder can listen to it, so it must hear no more than that token may.
            owner = self.token(&name).map_or(Client { name, ..owner }, |token| token.client);
            terms.filter.iter().try_for_each(|filter| owner.hide.check(filter))?;
        }
        if let Some(url) = &terms.webhook {
            client.require(Scope::Admin)?;
            webhook::check(url)?;
        }
        if terms.max_repeats == Some(0) && !terms.notify_false {
            return Err(Refusal::invalid("`max_repeats` of 0 would never notify; leave it out for no limit"));
        }
        self.check_room_for(client)?;
        let id = SubscriptionId(u64::from_le_bytes(crate::access::random()));
        self.write(vec![Order::Subscribe { id, owner: owner.into(), terms: terms.into() }.into()]).await?;
        self.subscription(client, &id.to_string())
    }

    fn check_room_for(&self, client: &Client) -> Result<()> {
        let broker = &self.live.lock().broker;
        let own = broker.counts_by_client.get(&client.name).filter(|_| !client.has(Scope::Admin));
        match [(broker.len(), limits::SUBSCRIPTIONS), (own.copied().unwrap_or(0), limits::SUBSCRIPTIONS_OF_A_CLIENT)]
            .into_iter()
            .find(|(count, limit)| count >= limit)
        {
            Some((_, limit)) => Err(Refusal::conflict(format_args!("the limit of {limit} subscriptions is reached"))),
            None => Ok(()),
        }
    }

    /// The client's own, or for the admin all, by client and topic.
    pub fn subscriptions(&self, client: &Client) -> Vec<Subscription> {
        let (live, now) = (self.live.lock(), now());
        let own = live.broker.subscriptions.iter().filter(|(_, subscription)| client.owns(&subscription.owner));
        let mut own = Vec::from_iter(own.map(|(id, subscription)| subscription.describe(*id, client, now)));
        drop(live);
        own.sort_by(|a, b| (&a.terms.client, &a.terms.topic, &a.id).cmp(&(&b.terms.client, &b.terms.topic, &b.id)));
        own
    }

    fn with_subscription<T>(
        &self,
        client: &Client,
        id: &str,
        read: impl FnOnce(SubscriptionId, &broker::Subscription) -> T,
    ) -> Result<T> {
        client.require(Scope::Subscribe)?;
        let live = self.live.lock();
        let found = id.parse().ok().and_then(|id| live.broker.subscriptions.get_key_value(&id));
        let own = found.filter(|(_, subscription)| client.owns(&subscription.owner));
        own.map(|(id, subscription)| read(*id, subscription)).ok_or_else(|| {
            Refusal::not_found("this client has no such subscription; it may have been removed, or its lease has ended")
        })
    }

    pub fn subscription(&self, client: &Client, id: &str) -> Result<Subscription> {
        self.with_subscription(client, id, |id, subscription| subscription.describe(id, client, now()))
    }

    pub async fn unsubscribe(&self, client: &Client, id: &str) -> Result<()> {
        let id = self.with_subscription(client, id, |id, _| id)?;
        self.write(vec![Order::Unsubscribe { ids: vec![id] }.into()]).await.map(drop)
    }

    pub fn listen(&self, client: &Client, id: &str, role: Role) -> Result<Listener> {
        let mailbox = self.mailbox(client, id, matches!(role, Role::Client { .. }))?;
        Ok(Listener::new(mailbox, role, self.stopping.clone()))
    }

    pub fn heartbeat(&self, client: &Client, id: &str, heartbeat: Heartbeat) -> Result<()> {
        let mailbox = self.mailbox(client, id, true)?;
        let (mut queue, now) = (mailbox.queue.lock(), now().millis());
        queue.sweep(now);
        queue.progress.last_contact = now;
        queue.confirm(heartbeat.seen.unwrap_or(0));
        Ok(())
    }

    /// Whoever `confirms` would take a webhook's notifications from it.
    fn mailbox(&self, client: &Client, id: &str, confirms: bool) -> Result<Arc<mailbox::Mailbox>> {
        self.with_subscription(client, id, |_, subscription| match subscription.terms.webhook {
            Some(_) if confirms => Err(Refusal::conflict("this subscription's notifications go to its webhook")),
            _ => Ok(Arc::clone(&subscription.mailbox)),
        })?
    }

    pub(crate) async fn end_leases(&self, opened: Time) -> Result<()> {
        let (now, lease) = (now().millis(), self.settings.lease.as_millis() as i64);
        // While the hub was down no client could reach it, so each gets some time to come back.
        if now - opened.millis() < lease.min(3_600_000) {
            return Ok(());
        }
        let ended = self.live.lock().broker.ids_where(|subscription| {
            let queue = subscription.mailbox.queue.lock();
            queue.is_away(now) && now - queue.progress.last_contact > lease
        });
        for ids in ended.chunks(10_000) {
            self.write(vec![Order::Unsubscribe { ids: ids.into() }.into()]).await?;
        }
        Ok(())
    }
}
