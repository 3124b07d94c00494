//! Posts a subscription's notifications to its URL: in order, and each until it is taken.

use std::{
    sync::{Arc, LazyLock},
    time::Duration,
};

use reqwest::{Url, header::CONTENT_TYPE, redirect::Policy};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio_util::sync::CancellationToken;
use umfeld_client::{Backoff, Trust};

use super::{Delivery, Listener, Role, SubscriptionId, mailbox::Mailbox};
use crate::{Hub, Refusal, limits, now, refusal::Result};

const TIMEOUT: Duration = Duration::from_secs(15);
const LONGEST_PAUSE: Duration = Duration::from_secs(300);
/// A connection is used again only if its answer was read to the end.
const ANSWER_BYTES: usize = 16 << 10;

/// Made at the first call, so that a hub without webhooks loads no roots.
type Http = LazyLock<reqwest::Client>;

pub struct Webhook {
    pub(super) id: SubscriptionId,
    pub(super) url: String,
    pub(super) mailbox: Arc<Mailbox>,
}

/// The refusal does not repeat the URL, which may hold a secret.
pub fn check(url: &str) -> Result<()> {
    if url.len() > limits::WEBHOOK_URL_BYTES {
        return Err(Refusal::invalid(format_args!("`webhook` has at most {} bytes", limits::WEBHOOK_URL_BYTES)));
    }
    match Url::parse(url) {
        Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(()),
        Ok(_) => Err(Refusal::invalid("`webhook` must start with https:// or http://")),
        Err(error) => Err(Refusal::invalid(format_args!("`webhook` is not a URL: {error}"))),
    }
}

/// Services put their secrets in a URL's user, path or query.
pub fn origin(url: &str) -> String {
    Url::parse(url).map(|url| url.origin().ascii_serialization()).unwrap_or_default()
}

fn http() -> reqwest::Client {
    let builder = reqwest::Client::builder().use_preconfigured_tls(Trust::System.tls().with_no_client_auth());
    let builder = builder.user_agent(concat!("umfeld-hub/", env!("CARGO_PKG_VERSION")));
    builder.no_proxy().redirect(Policy::none()).timeout(TIMEOUT).build().expect("the settings are constant")
}

impl Hub {
    /// Gives each webhook a task of its own, which lasts as long as its subscription.
    pub(crate) async fn call_webhooks(self, mut new: UnboundedReceiver<Webhook>) {
        let http: Arc<Http> = Arc::new(LazyLock::new(http));
        while let Some(webhook) = new.recv().await {
            let (http, stopping) = (http.clone(), self.stopping.child_token());
            self.tasks.spawn(async move {
                tokio::select! {
                    () = webhook.serve(&http, &stopping) => {}
                    () = webhook.removal() => {}
                    () = stopping.cancelled() => {}
                }
            });
        }
    }
}

impl Webhook {
    async fn serve(&self, http: &Http, stopping: &CancellationToken) {
        let (mut backoff, mut rng) = (Backoff::default(), fastrand::Rng::new());
        loop {
            let role = Role::Client { seen: None, heartbeat: None };
            let mut listener = Listener::new(self.mailbox.clone(), role, stopping.clone());
            let Err(cause) = self.deliver(http, &mut listener, &mut backoff).await else { return };
            self.mailbox.queue.lock().fail(cause, now().millis());
            // Without a listener, the client is away.
            drop(listener);
            tokio::time::sleep(backoff.next_jittered(LONGEST_PAUSE, &mut rng)).await;
        }
    }

    /// Until a call fails, or the listener ends.
    async fn deliver(&self, http: &Http, listener: &mut Listener, backoff: &mut Backoff) -> Outcome<()> {
        while let Some(deliveries) = listener.next().await {
            for delivery in deliveries {
                listener.confirm(self.post(http, delivery).await?);
                (self.mailbox.queue.lock().failure, *backoff) = (None, Backoff::default());
            }
        }
        Ok(())
    }

    /// Gives the id that was taken.
    async fn post(&self, http: &Http, delivery: Delivery) -> Outcome<u64> {
        let (id, kind, body) = match delivery {
            Delivery::Notification(id, json) => (id, "notification", json),
            Delivery::Missed(id, missed) => (id, "missed", serde_json::json!(missed).to_string().into()),
        };
        let request = http.post(&self.url).header(CONTENT_TYPE, "application/json").header("umfeld-id", id);
        let request = request.header("umfeld-subscription", self.id.to_string()).header("umfeld-event", kind);
        let mut response = request.body(body).send().await.map_err(umfeld_client::cause)?;
        let mut read = 0;
        while read < ANSWER_BYTES
            && let Ok(Some(chunk)) = response.chunk().await
        {
            read += chunk.len();
        }
        // The answer's own words stay out, since they may repeat the URL.
        match response.status().as_u16() {
            200..300 => Ok(id),
            // A notice never expires, so it would hold up for good a receiver that cannot read it.
            400 | 422 if kind == "missed" => Ok(id),
            status @ 300..400 => Err(format!("it answered {status}, and redirects are not followed")),
            status => Err(format!("it answered {status}")),
        }
    }

    async fn removal(&self) {
        loop {
            let changed = self.mailbox.changed.notified();
            if self.mailbox.queue.lock().is_removed {
                return;
            }
            changed.await;
        }
    }
}

/// A failure's cause holds no part of the URL but its host.
type Outcome<T> = std::result::Result<T, String>;
