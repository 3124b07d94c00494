//! Stays connected to a subscription, and keeps the promise of heartbeats.

use std::{
    convert::Infallible,
    fmt,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
    time::Duration,
};

use reqwest::Method;
use tokio::{
    sync::{Notify, mpsc::Sender},
    time::{Instant, sleep, timeout, timeout_at},
};
use umfeld_model::{api::Heartbeat, show_duration};

use crate::{
    Backoff, Error, Hub,
    error::NO_ANSWER,
    hub::{json, with_query},
    stream::{Delivery, Stream},
};

/// After so many periods without a heartbeat, the hub counts a client as away.
const MISSED_HEARTBEATS: u32 = 3;
/// A quiet stream gets a comment this often, or once in each period if that is shorter.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
const OPEN_TIMEOUT: Duration = Duration::from_secs(30);
/// A connection that has lasted so long starts the back-off anew.
const STEADY: Duration = Duration::from_secs(5);

/// A change of the connection to the hub.
#[derive(Clone, Debug)]
pub enum Connection {
    Up,
    /// It was lost, or an attempt has failed.
    Down {
        cause: Error,
        retry_in: Duration,
    },
}

pub struct Link {
    hub: Hub,
    subscription: String,
    pub period: Duration,
    /// The last id that the listeners have dealt with, or 0. Nothing later is ever confirmed.
    pub handled: AtomicU64,
    /// Asks for a heartbeat ahead of its time.
    pub confirmation_due: Notify,
}

impl fmt::Display for Connection {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Up => f.write_str("connected"),
            Self::Down { cause, retry_in } => write!(f, "{cause}; trying again in {}", show_duration(*retry_in)),
        }
    }
}

impl Link {
    pub fn new(hub: Hub, subscription: &str, period: Duration) -> Self {
        Self { hub, subscription: subscription.into(), period, handled: 0.into(), confirmation_due: Notify::new() }
    }

    /// Passes on each delivery once, until a failure that will not pass.
    pub async fn receive(&self, deliveries: &Sender<Delivery>, mut tell: impl FnMut(Connection)) -> Error {
        let (mut backoff, mut rng) = (Backoff::default(), fastrand::Rng::new());
        let (mut passed_on, mut last_contact) = (self.handled.load(Relaxed), None);
        // Until the hub counts it as away, a quick return loses nothing even with `discard`.
        let is_urgent = |contact: Option<Instant>| {
            contact.is_some_and(|at| at.elapsed() < self.period.saturating_mul(MISSED_HEARTBEATS))
        };
        loop {
            let (patience, start) =
                (if is_urgent(last_contact) { self.patience() } else { OPEN_TIMEOUT }, Instant::now());
            let cause = match timeout(patience, self.open()).await {
                Ok(Ok(stream)) => {
                    tell(Connection::Up);
                    let Err(cause) = tokio::select! {
                        failed = pass_on(stream, deliveries, &mut passed_on) => failed,
                        failed = self.keep_promise(last_contact.insert(start)) => failed,
                    };
                    if start.elapsed() >= STEADY {
                        backoff = Backoff::default();
                    }
                    cause
                }
                Ok(Err(cause)) => cause,
                Err(_) => Error::Unreachable(NO_ANSWER.into()),
            };
            if !cause.may_pass() {
                return cause;
            }
            self.hub.forget_connections();
            let longest = if is_urgent(last_contact) { LONGEST_PAUSE.min(self.period / 4) } else { LONGEST_PAUSE };
            let retry_in = backoff.next_jittered(longest, &mut rng);
            tell(Connection::Down { cause, retry_in });
            sleep(retry_in).await;
        }
    }

    pub async fn heartbeat(&self, timeout: Option<Duration>) -> Result<(), Error> {
        let heartbeat = json(&Heartbeat { seen: Some(self.handled.load(Relaxed)) })?;
        let path = ["v1", "subscriptions", &self.subscription, "heartbeat"];
        self.hub.tell(self.hub.posting(&path, heartbeat), timeout).await
    }

    /// Leaves time to connect afresh before heartbeats are overdue.
    fn patience(&self) -> Duration {
        (self.period / 2).clamp(Duration::from_secs(1), OPEN_TIMEOUT)
    }

    async fn open(&self) -> Result<Stream, Error> {
        let request = self.hub.request(Method::GET, &["v1", "subscriptions", &self.subscription, "events"]);
        let request = request.header("last-event-id", self.handled.load(Relaxed));
        let request = with_query(request, &format!("heartbeat={}ms", self.period.as_millis()))?;
        // Heartbeats may get through on a new connection while the stream's is dead.
        Stream::new(self.hub.send(request).await?, self.period.min(KEEP_ALIVE) + self.patience())
    }

    async fn keep_promise(&self, last_contact: &mut Instant) -> Result<Infallible, Error> {
        loop {
            _ = timeout_at(*last_contact + self.period, self.confirmation_due.notified()).await;
            let start = Instant::now();
            self.heartbeat(Some(self.patience())).await?;
            *last_contact = start;
        }
    }
}

/// A new stream repeats what was passed on and is not yet handled.
async fn pass_on(mut stream: Stream, deliveries: &Sender<Delivery>, passed_on: &mut u64) -> Result<Infallible, Error> {
    loop {
        let delivery = stream.next().await?;
        let id = delivery.id;
        if id > *passed_on && deliveries.send(delivery).await.is_ok() {
            *passed_on = id;
        }
    }
}
