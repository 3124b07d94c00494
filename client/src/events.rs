//! Publishing, and managing subscriptions.

use std::{slice, time::Duration};

use reqwest::Method;
use umfeld_model::api::{Event, Published, Subscription, Terms};

use crate::{
    Error, Hub,
    hub::{json, with_query},
};

const SUBSCRIPTIONS: &[&str] = &["v1", "subscriptions"];
/// How often publishing waits a second for the token's rate limit.
const WAITS: u32 = 10;

impl Hub {
    /// Returns once the event is durable. With [`Event::to`], only those clients get it.
    pub async fn publish(&self, event: &Event) -> Result<(), Error> {
        self.publish_all(slice::from_ref(event)).await
    }

    /// All in their order, or none. Together they can have 1 MiB.
    ///
    /// A request whose answer got lost is not repeated, since the hub would publish it twice.
    pub async fn publish_all(&self, events: &[Event]) -> Result<(), Error> {
        if events.is_empty() {
            return Ok(());
        }
        let (lines, mut waits) = (events.iter().map(json).collect::<Result<Vec<_>, _>>()?, 0);
        loop {
            match self.ask::<Published>(self.posting(&["v1", "events"], lines.join(&b'\n'))).await {
                Err(Error::Refused { status: 429, .. }) if waits < WAITS => waits += 1,
                outcome => return outcome.map(drop),
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }

    /// Makes a new subscription. [`listen`](Self::listen) takes its id.
    pub async fn subscribe(&self, terms: &Terms) -> Result<Subscription, Error> {
        self.post(SUBSCRIPTIONS, terms).await
    }

    /// The client's subscription with just these terms, or else a new one. So a program that starts
    /// again goes on where it left off, and need not store an id.
    pub async fn resume_or_subscribe(&self, terms: &Terms) -> Result<Subscription, Error> {
        let request = with_query(self.request(Method::GET, SUBSCRIPTIONS), &format!("own={}", terms.client.is_none()))?;
        let is_same = |Subscription { terms: known, .. }: &Subscription| {
            *terms == Terms { client: known.client.clone().filter(|_| terms.client.is_some()), ..known.clone() }
        };
        match self.ask::<Vec<Subscription>>(request).await?.into_iter().find(is_same) {
            Some(known) => Ok(known),
            None => self.subscribe(terms).await,
        }
    }

    /// The client's own, or for the admin all.
    pub async fn subscriptions(&self) -> Result<Vec<Subscription>, Error> {
        self.get(SUBSCRIPTIONS).await
    }

    pub async fn subscription(&self, id: &str) -> Result<Subscription, Error> {
        self.get(&["v1", "subscriptions", id]).await
    }

    /// Also removes the notifications that wait for it.
    pub async fn unsubscribe(&self, id: &str) -> Result<(), Error> {
        self.tell(self.request(Method::DELETE, &["v1", "subscriptions", id]), None).await
    }
}
