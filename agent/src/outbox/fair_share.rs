//! Keeps one chatty sensor from pushing the others' records out of a full outbox.

use umfeld_journal::{Journal, LaneId};
use umfeld_model::Time;

use super::STATUS;

/// A sensor counts as writing if its newest record is no older than this.
const WRITING_WITHIN_MS: i64 = 24 * 3600 * 1000;
/// The verdicts are renewed after this long, or after a share of the quota was offered.
const RENEW_MS: i64 = 1000;
const RENEW_SHARE: u64 = 128;

#[derive(Default)]
pub struct FairShare {
    /// The lanes whose backlog is crowded, each with the sensor that crowds it.
    crowded: Vec<(LaneId, String)>,
    judged: Option<Time>,
    offered_since: u64,
}

impl FairShare {
    /// Call it for each record, with its size.
    pub fn update(&mut self, bytes: usize, journal: &Journal, max_size: u64, now: Time) {
        self.offered_since += bytes as u64;
        let expired = |judged: Time| !self.crowded.is_empty() && (now.millis() - judged.millis()).abs() >= RENEW_MS;
        if self.judged.is_none_or(expired) || self.offered_since > max_size / RENEW_SHARE {
            let crowded =
                journal.lanes().filter_map(|lane| Some((lane.id, over_share(journal, lane.id, max_size, now)?)));
            *self = Self { crowded: crowded.collect(), judged: Some(now), offered_since: 0 };
        }
    }

    /// A record that some sink can still deliver is kept: a dead sink holds up no other.
    pub fn refuses(&self, sensor: &str, lanes: impl Iterator<Item = LaneId>) -> bool {
        let crowds = |lane| self.crowded.iter().any(|crowded| crowded.0 == lane && crowded.1 == sensor);
        self.crowded.iter().any(|crowded| crowded.1 == sensor) && lanes.into_iter().all(crowds)
    }
}

/// The sensor that holds over half of a nearly full backlog while others are writing.
fn over_share(journal: &Journal, lane: LaneId, max_size: u64, now: Time) -> Option<String> {
    let mut holders = journal.backlog_over(lane, max_size / 4 * 3)?;
    let total: u64 = holders.values().map(|holder| holder.bytes).sum();
    holders.remove(STATUS);
    let (largest, _) = holders.iter().find(|(_, holder)| holder.bytes > total / 2)?;
    let mut others = holders.iter().filter(|(name, _)| *name != largest);
    others.any(|(_, holder)| holder.newest > now.millis() - WRITING_WITHIN_MS).then(|| largest.clone())
}
