//! Hands a subscription's notifications to listeners.

use std::{pin::pin, sync::atomic::Ordering::Relaxed, time::Duration};

use tokio::sync::mpsc;
use umfeld_model::api::{Missed, Notification};

use crate::{Connection, Error, Hub, link::Link, stream::Delivery};

const HEARTBEAT: Duration = Duration::from_secs(15);
/// Deliveries that are read ahead of the listeners.
const AHEAD: usize = 16;
/// So much is confirmed without waiting for the next heartbeat, which frees the hub's bounded store.
const UNCONFIRMED_BYTES: usize = 1 << 20;

/// Made by [`Hub::listen`].
#[must_use = "nothing happens before `run`"]
pub struct Listening<'a> {
    link: Link,
    on_missed: Box<dyn FnMut(Missed) + Send + 'a>,
    on_connection: Box<dyn FnMut(Connection) + Send + 'a>,
}

/// What a listener says after a notification. One that says nothing continues.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Next {
    Continue,
    /// This one is dealt with, and is the last.
    Stop,
    /// This one is not dealt with. Listening stops, and the next time it comes again.
    Abort,
}

impl From<()> for Next {
    fn from((): ()) -> Self {
        Self::Continue
    }
}

impl Hub {
    /// Prepares listening to the subscription with this id.
    pub fn listen<'a>(&self, subscription: &str) -> Listening<'a> {
        let link = Link::new(self.clone(), subscription, HEARTBEAT);
        Listening { link, on_missed: Box::new(|_| ()), on_connection: Box::new(|_| ()) }
    }
}

impl<'a> Listening<'a> {
    /// From 100 ms to an hour, and 15 s by default. A change of address is noticed within one and a half periods.
    pub fn heartbeat_every(mut self, period: Duration) -> Self {
        self.link.period = period;
        self
    }

    /// Starts after this notification, for a program that stores the id together with its own work.
    pub fn after(self, id: u64) -> Self {
        self.link.handled.store(id, Relaxed);
        self
    }

    /// Is called in the place of notifications that expired, or made way for newer ones.
    pub fn on_missed(self, listener: impl FnMut(Missed) + Send + 'a) -> Self {
        Self { on_missed: Box::new(listener), ..self }
    }

    pub fn on_connection(self, listener: impl FnMut(Connection) + Send + 'a) -> Self {
        Self { on_connection: Box::new(listener), ..self }
    }

    /// Calls `listener` with each notification and its id: in order, one at a time, and never twice.
    /// Heartbeats go on while it awaits something, but not while it blocks the thread.
    ///
    /// It reconnects for as long as a failure [may pass](Error::may_pass). So it ends only when the
    /// listener says so, or with a refusal, as when the subscription or the token [is gone](Error::is_gone).
    /// It can be cancelled and run again; a notification whose listener was cancelled then comes again.
    pub async fn run<N: Into<Next>>(
        &mut self,
        mut listener: impl AsyncFnMut(u64, Notification) -> N,
    ) -> Result<(), Error> {
        let Self { link, on_missed, on_connection } = self;
        let (link, (sender, mut deliveries)) = (&*link, mpsc::channel(AHEAD));
        let mut handing_over = pin!(async {
            let mut unconfirmed = 0;
            while let Some(Delivery { id, bytes, content }) = deliveries.recv().await {
                let next = match content {
                    Ok(notification) => listener(id, notification).await.into(),
                    Err(missed) => {
                        on_missed(missed);
                        Next::Continue
                    }
                };
                if next != Next::Abort {
                    link.handled.store(id, Relaxed);
                }
                if next != Next::Continue {
                    return;
                }
                unconfirmed += bytes;
                if unconfirmed >= UNCONFIRMED_BYTES {
                    unconfirmed = 0;
                    link.confirmation_due.notify_one();
                }
            }
        });
        let refusal = tokio::select! {
            refusal = link.receive(&sender, on_connection) => Some(refusal),
            () = &mut handing_over => None,
        };
        let Some(refusal) = refusal else { return link.heartbeat(None).await };
        // A listener is never cut short, and gets what has arrived.
        drop(sender);
        handing_over.await;
        Err(refusal)
    }

    /// Tells the hub now what has been dealt with. [`run`](Self::run) ends with this, and with
    /// its failure, unless it is cancelled.
    pub async fn confirm(&mut self) -> Result<(), Error> {
        self.link.heartbeat(None).await
    }
}
