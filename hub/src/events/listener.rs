//! Reads a mailbox as notifications arrive.

use std::{sync::Arc, time::Duration};

use tokio_util::sync::CancellationToken;

use super::mailbox::{Delivery, Mailbox};
use crate::now;

#[derive(Clone, Copy, Debug)]
pub enum Role {
    /// The subscription's client, which is there for as long as it listens. With a `heartbeat`, it
    /// is there for as long as it keeps to that.
    Client { seen: Option<u64>, heartbeat: Option<Duration> },
    /// Sees what is stored and what comes, and changes nothing.
    Onlooker,
}

pub struct Listener {
    mailbox: Arc<Mailbox>,
    after: u64,
    is_onlooker: bool,
    stopping: CancellationToken,
}

impl Listener {
    pub(super) fn new(mailbox: Arc<Mailbox>, role: Role, stopping: CancellationToken) -> Self {
        let mut after = 0;
        if let Role::Client { seen, heartbeat } = role {
            let (mut queue, now) = (mailbox.queue.lock(), now().millis());
            queue.sweep(now);
            after = queue.known(seen.unwrap_or(0));
            queue.confirm(after);
            queue.listeners += 1;
            queue.promise_ms = heartbeat.map(|period| period.as_millis() as i64);
            if queue.failure.is_none() {
                queue.progress.last_contact = now;
            }
        }
        Self { mailbox, after, is_onlooker: matches!(role, Role::Onlooker), stopping }
    }

    /// Waits for the next few. `None` once the subscription is gone, the hub stops or heartbeats are
    /// overdue. Cancelling it loses nothing.
    pub async fn next(&mut self) -> Option<Vec<Delivery>> {
        loop {
            let changed = self.mailbox.changed.notified();
            let promise_ms = {
                let (mut queue, now) = (self.mailbox.queue.lock(), now().millis());
                if queue.is_removed || self.stopping.is_cancelled() || !self.is_onlooker && queue.is_away(now) {
                    return None;
                }
                queue.sweep(now);
                let deliveries = queue.read(&mut self.after, self.is_onlooker);
                if !deliveries.is_empty() {
                    return Some(deliveries);
                }
                queue.promise_ms
            };
            let patience = promise_ms.map_or(Duration::MAX, |period| Duration::from_millis(period as u64));
            _ = tokio::time::timeout(patience, self.stopping.run_until_cancelled(changed)).await;
        }
    }

    /// The period that the client has promised.
    pub fn heartbeat(&self) -> Option<Duration> {
        self.mailbox.queue.lock().promise_ms.map(|period| Duration::from_millis(period as u64))
    }

    /// The client has dealt with everything up to this id.
    pub fn confirm(&self, seen: u64) {
        self.mailbox.queue.lock().confirm(seen);
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if !self.is_onlooker {
            let mut queue = self.mailbox.queue.lock();
            if queue.is_in_contact() {
                queue.progress.last_contact = now().millis();
            }
            queue.listeners -= 1;
        }
    }
}
