//! When a sink with nothing to send lets the hub know that it is there.
//!
//! Each upload announces a period, and the hub calls a device silent after three. An empty upload
//! goes out after two. The period is the time since the last records, so that it grows while there
//! are none, and a slow but steady sensor causes no empty upload at all.

use std::time::Duration;

use tokio::sync::watch;

use crate::clock::{Clock, Uptime};

/// Unless the sink's own is longer.
const LONGEST_PERIOD: Duration = Duration::from_secs(15 * 60);

pub struct Contact {
    clock: Clock,
    every: Duration,
    last_records: Uptime,
    due: watch::Sender<Uptime>,
}

impl Contact {
    pub fn new(clock: Clock, every: Duration) -> Self {
        let due = watch::Sender::new(clock.tick_after(clock.now() + every, every));
        Self { last_records: clock.now(), clock, every, due }
    }

    pub fn due(&self) -> watch::Receiver<Uptime> {
        self.due.subscribe()
    }

    /// Notes that an upload begins, and gives the period to announce.
    pub fn begin(&mut self, has_records: bool) -> Duration {
        let now = self.clock.now();
        let rounds = (now - self.last_records).min(LONGEST_PERIOD).div_duration_f64(self.every).round();
        let period = self.every * (rounds as u32).max(1);
        if has_records {
            self.last_records = now;
        }
        // On one of the sink's ticks, so that it shares a wake-up with the sensors.
        self.due.send_replace(self.clock.tick_after(now + period * 2 - self.every, self.every));
        period
    }

    pub fn keep_quiet(&self, wait: Duration) {
        self.due.send_modify(|due| *due = (*due).max(self.clock.now() + wait));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::clock::simulated;

    #[test]
    fn empty_uploads_grow_rare_and_each_comes_within_what_the_last_announced() {
        simulated::run(async |clock, _| {
            let mut contact = Contact::new(clock.clone(), Duration::from_secs(60));
            let (due, mut minutes) = (contact.due(), Vec::new());
            for _ in 0..5 {
                let at = *due.borrow();
                clock.sleep_until(at).await;
                minutes.push((clock.now().as_secs() / 60, contact.begin(false).as_secs() / 60));
            }
            assert_eq!(minutes, [(2, 2), (6, 6), (18, 15), (48, 15), (78, 15)]);

            // Records every five minutes, and then a backlog's second batch.
            contact.begin(true);
            clock.sleep(Duration::from_secs(300)).await;
            assert_eq!(contact.begin(true).as_secs(), 300);
            assert!(*due.borrow() > clock.now() + Duration::from_secs(500));
            assert_eq!(contact.begin(true).as_secs(), 60);
        });
    }
}
