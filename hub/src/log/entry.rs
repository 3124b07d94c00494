//! What the log holds.
//!
//! ```text
//! entry = u8 kind, i64 when it was received, then by kind:
//!         1 a batch | 2 u8 length, publisher, events as JSON | 3 an order as JSON
//! ```

use anyhow::{Context, Result, bail};
use bytes::{Buf, Bytes};
use serde::{Deserialize, Serialize};
use umfeld_model::{
    Text, Time,
    api::{Event, Terms},
};

use super::batch::Batch;
use crate::{access::Client, events::SubscriptionId};

pub enum Entry {
    Records(Batch),
    Events(Publication),
    Order(Order),
}

pub struct Publication {
    pub from: Text,
    pub events: Vec<Event>,
    /// As they came, which saves writing them again.
    json: Bytes,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    Subscribe {
        id: SubscriptionId,
        owner: Box<Client>,
        terms: Box<Terms>,
    },
    Unsubscribe {
        ids: Vec<SubscriptionId>,
    },
    /// Removes all subscriptions of a client.
    Dismiss {
        client: Text,
    },
    Erase {
        device: Text,
        /// Another client has its name, so the events from that name are not its own.
        shares_name: bool,
    },
}

impl Publication {
    /// From one event, or several in a row.
    pub fn read(from: &str, json: Bytes) -> serde_json::Result<Self> {
        let events = serde_json::Deserializer::from_slice(&json).into_iter().collect::<Result<_, _>>()?;
        Ok(Self { from: from.into(), events, json })
    }
}

impl From<Order> for Entry {
    fn from(order: Order) -> Self {
        Self::Order(order)
    }
}

impl Entry {
    /// How many positions it takes up: each event has one, as its notifications' id.
    /// A record has two, of which the second is for the place that it may lead to.
    pub fn width(&self) -> u64 {
        match self {
            Self::Records(batch) => 2 * batch.len() as u64,
            Self::Events(publication) => publication.events.len() as u64,
            Self::Order(_) => 1,
        }
    }

    pub fn encode(&self, received: Time) -> Bytes {
        let head = |kind: u8| [&[kind][..], &received.millis().to_le_bytes()].concat();
        match self {
            Self::Records(batch) => [&head(1), &batch.bytes()[..]].concat(),
            Self::Events(Publication { from, json, .. }) => {
                [&head(2), &[from.len() as u8][..], from.as_bytes(), json].concat()
            }
            Self::Order(order) => [head(3), serde_json::to_vec(order).expect("its keys are text")].concat(),
        }
        .into()
    }

    pub fn decode(mut bytes: Bytes) -> Result<(Time, Self)> {
        let (kind, received) = (bytes.try_get_u8()?, Time::saturating(bytes.try_get_i64_le()?));
        let entry = match kind {
            1 => Self::Records(Batch::decode(bytes)?),
            2 => {
                let len = bytes.try_get_u8()?.into();
                let from = str::from_utf8(bytes.get(..len).context("cut short")?)?;
                Self::Events(Publication::read(from, bytes.slice(len..))?)
            }
            3 => Self::Order(serde_json::from_slice(&bytes)?),
            _ => bail!("its kind, {kind}, is from a newer version"),
        };
        Ok((received, entry))
    }
}
