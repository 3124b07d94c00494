//! Sinks: where records go, in what shape, and how they get there.

mod columns;
mod config;
mod delivery;
mod file;
mod gate;
pub(crate) mod http;
mod mqtt;
pub(crate) mod netd;
mod secret;
pub(crate) mod services;
mod shape;
mod sizing;
#[cfg(test)]
mod tests;
pub(crate) mod tls;
mod urgency;

use std::time::Duration;

use async_trait::async_trait;
pub(crate) use config::origin;
pub use config::{SETTINGS, SinkConfig};
pub use delivery::Sink;
pub use gate::Gate;
use reqwest::Url;
pub use secret::Secret;
use tokio::sync::watch;
use umfeld_model::{
    Record, Text,
    api::Rejection,
    format::{Encoder, Format},
};
pub use urgency::Urgency;

use crate::{
    clock::{Clock, Uptime},
    config::{Section, Setting},
    sensors::{State, Trouble},
};

/// Every transport. A new one is a file or folder here, and a line in this list.
pub const TRANSPORTS: &[TransportKind] = &[http::KIND, mqtt::KIND, file::KIND];

pub struct TransportKind {
    pub schemes: &'static [&'static str],
    pub settings: &'static [&'static [Setting]],
    /// Checks the settings. It opens nothing, and reads no secret.
    pub build: fn(&Section, Url, Format) -> crate::config::Result<Box<dyn Transport>>,
}

/// Carries batches to one place. Its futures may be dropped at any await.
#[async_trait(?Send)]
pub trait Transport {
    /// `Ok` is proof of delivery.
    async fn send(&mut self, body: Vec<u8>) -> Result<(), Failure>;

    /// The same, for an endpoint that can store a part of a batch. Gives the records that it will
    /// never take, in their order.
    async fn send_batch(&mut self, body: Vec<u8>, _tally: Tally) -> Result<Vec<Rejection>, Failure> {
        self.send(body).await.map(|()| Vec::new())
    }

    /// Comes once, before it is used. Says whether any of that matters to it.
    fn introduce(&mut self, _sink: &str, _sender: &Sender) -> bool {
        false
    }

    /// Writes the bodies in place of the format, if the transport divides a batch into messages.
    fn encoder(&self) -> Option<Box<dyn Encoder>> {
        None
    }

    /// Makes one body of the whole queue, if the transport wants only what holds now.
    fn digest(&self) -> Option<Box<dyn Digest>> {
        None
    }

    /// When it next wants an empty body, to make or keep its connection. Each body puts that off.
    fn upkeep(&self) -> Option<watch::Receiver<Uptime>> {
        None
    }

    /// Comes after the batches that are sent in one go.
    fn end_round(&mut self) {}

    /// The body as it travels.
    fn compressed(&self, body: Vec<u8>) -> Vec<u8> {
        body
    }

    /// The other machine that it connects to first, if any.
    fn remote_host(&self) -> Option<&str> {
        None
    }

    /// For other requests to the same server, if it is a hub.
    fn hub(&self) -> Option<&http::settings::Settings> {
        None
    }

    /// Forgets its connection, so that the next batch looks the host up and connects afresh.
    fn disconnect(&mut self) {}

    /// Checks what this machine must provide, such as secrets and certificates.
    fn prepare(&mut self) -> Result<(), Trouble> {
        Ok(())
    }

    /// How it logs in, if it could be sending to a hub.
    fn credentials(&self) -> Result<Option<Credentials>, Trouble> {
        Ok(None)
    }

    /// Finds out as much as it can without sending a record.
    async fn probe(&mut self) -> Result<(), Trouble>;
}

/// What other requests to a sink's endpoint need.
pub struct Credentials {
    pub token: Option<Secret>,
    pub trust: umfeld_client::Trust,
}

#[derive(Clone, Copy)]
pub struct Tally {
    /// In the body.
    pub records: u64,
    /// Behind those.
    pub queued: u64,
}

/// Who sends.
pub struct Sender<'a> {
    pub clock: &'a Clock,
    pub device: &'a str,
    pub participant: Option<&'a str>,
    /// Each sensor, with how long its latest record holds.
    pub sensors: &'a [(Text, Duration)],
}

/// Sums up records, which come oldest first.
pub trait Digest {
    fn push(&mut self, record: &Record);
    /// The body, and how many of the records it holds.
    fn finish(self: Box<Self>) -> (Vec<u8>, u64);
}

#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    pub kind: FailureKind,
    pub trouble: Trouble,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FailureKind {
    /// It may pass by itself, though not before the time that the endpoint asks for.
    Passing {
        retry_after: Option<Duration>,
    },
    /// The request took too long, or broke off. A smaller batch may fare better.
    CutOff,
    /// Someone has to put it right. Everything is kept, and offered again.
    SetUp,
    TooLarge,
    /// The endpoint objects to something in the batch.
    Refused,
    /// Nothing was tried, since something that the sink waits for is missing.
    Held,
}

impl Failure {
    fn new(kind: FailureKind, reason: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { kind, trouble: Trouble::new(State::Failed, reason, remedy) }
    }

    pub(crate) fn passing(reason: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self::new(FailureKind::Passing { retry_after: None }, reason, remedy)
    }

    pub(crate) fn set_up(trouble: Trouble) -> Self {
        Self { kind: FailureKind::SetUp, trouble }
    }
}
