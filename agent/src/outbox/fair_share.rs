//! Keeps one chatty sensor from pushing the others' records out of a full outbox.

use umfeld_journal::{Backlog, Journal};
use umfeld_model::Time;

use super::STATUS;

/// A sensor counts as writing if its newest record is no older than this.
const WRITING_WITHIN_MS: i64 = 24 * 3600 * 1000;
/// The verdict is renewed after this long, or after a share of the quota was offered.
const RENEW_MS: i64 = 1000;
const RENEW_SHARE: u64 = 128;

#[derive(Default)]
pub struct FairShare {
    over_share: Option<String>,
    judged: Time,
    offered_since: u64,
}

impl FairShare {
    pub fn refuses(
        &mut self,
        sensor: &str,
        bytes: usize,
        journal: &Journal,
        max_size: u64,
        now: Time,
    ) -> bool {
        self.offered_since += bytes as u64;
        let expired =
            self.over_share.is_some() && (now.millis() - self.judged.millis()).abs() >= RENEW_MS;
        if expired || self.offered_since > max_size / RENEW_SHARE || self.judged == Time::default()
        {
            let crowded = journal.backlog_bytes() > max_size / 4 * 3;
            *self = Self {
                over_share: crowded.then(|| over_share(journal.backlog(), now)).flatten(),
                judged: now,
                offered_since: 0,
            };
        }
        self.over_share.as_deref() == Some(sensor)
    }
}

/// The sensor that holds over half of the backlog while others are writing.
fn over_share(mut backlog: Backlog, now: Time) -> Option<String> {
    let total: u64 = backlog.holders.values().map(|holder| holder.bytes).sum();
    backlog.holders.remove(STATUS);
    let (largest, _) = backlog.holders.iter().find(|(_, holder)| holder.bytes > total / 2)?;
    let mut others = backlog.holders.iter().filter(|(name, _)| *name != largest);
    others
        .any(|(_, holder)| holder.newest > now.millis() - WRITING_WITHIN_MS)
        .then(|| largest.clone())
}
