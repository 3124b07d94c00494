//! What a scan proves: which access points were near, and whether none was.

use std::{collections::BTreeSet, time::Duration};

use umfeld_model::Fields;

use super::survey::Survey;
use crate::{
    clock::Uptime,
    config::units::show_duration,
    sensors::{State, Trouble},
};

/// How much later than its start the agent may learn of another program's scan.
const NOTICE: Duration = Duration::from_secs(1);
/// A scan of all channels has at least the 2.4 GHz ones that every country allows.
const MANY_CHANNELS: usize = 11;

/// One scan, or several that belong together.
#[derive(Default)]
pub struct Sweep {
    /// It may hold what earlier scans have left behind.
    pub survey: Survey,
    /// `None` if its start was not seen.
    pub began: Option<Uptime>,
    pub ended: Uptime,
    /// What was heard until then is in the survey all the same.
    pub aborted: bool,
    /// Of all its parts.
    pub channels_mhz: BTreeSet<u32>,
}

impl Sweep {
    /// Whether it can be a scan of all channels, rather than a search for one network.
    pub fn is_wide(&self) -> bool {
        self.channels_mhz.len() >= MANY_CHANNELS
    }

    /// The nodes of a scan of all channels that was `asked` for. Empty only if the scan was sound.
    pub fn requested(&self, asked: Uptime, max_age: Duration) -> Result<Vec<Fields>, Trouble> {
        let nodes = self.survey.nodes(asked, self.ended, max_age);
        if nodes.is_empty() && self.aborted {
            let remedy = "if this lasts, look for driver errors in the kernel log";
            return Err(Trouble::new(State::Failed, "the scan was aborted", remedy));
        }
        if nodes.is_empty() && self.ended > self.began.unwrap_or(asked) + max_age {
            let reason = format!("the scan heard nothing in its last {}", show_duration(max_age));
            return Err(Trouble::new(State::Stale, reason, "if this lasts, raise `max_age`"));
        }
        Ok(nodes)
    }

    /// The nodes of another program's scan. That may have covered a single channel, so hearing
    /// nothing does not show that nothing is near.
    pub fn overheard(&self, max_age: Duration) -> Option<Vec<Fields>> {
        let since = self.began.unwrap_or_default().saturating_sub(NOTICE);
        Some(self.survey.nodes(since, self.ended, max_age)).filter(|nodes| !nodes.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sensors::wifi::{
        MAX_AGE,
        survey::{AccessPoint, Sighting},
    };

    /// How many nodes a scan gives that began at 100 s: if it was asked for, and if overheard.
    fn judged(heard: u64, ended: u64, aborted: bool) -> (Result<usize, State>, Option<usize>) {
        let [began, at, ended] = [100, heard, ended].map(Duration::from_secs);
        let mut sweep = Sweep { began: Some(began), ended, aborted, ..Sweep::default() };
        sweep.survey.add([Sighting { access_point: AccessPoint::default(), at }]);
        let requested = sweep.requested(began, MAX_AGE).map_err(|trouble| trouble.state);
        (requested.map(|nodes| nodes.len()), sweep.overheard(MAX_AGE).map(|nodes| nodes.len()))
    }

    #[test]
    fn a_scan_of_a_few_channels_is_not_wide() {
        let is_wide = |count| {
            let channels_mhz = (2412..).step_by(5).take(count).collect();
            Sweep { channels_mhz, ..Sweep::default() }.is_wide()
        };
        assert_eq!([0, 1, 3, 11, 13].map(is_wide), [false, false, false, true, true]);
    }

    #[test]
    fn only_a_sound_scan_of_all_channels_says_that_nothing_is_near() {
        assert_eq!(judged(101, 104, false), (Ok(1), Some(1)));
        assert_eq!(judged(101, 104, true), (Ok(1), Some(1)));
        // Heard by the scan before.
        assert_eq!(judged(97, 104, false), (Ok(0), None));
        assert_eq!(judged(97, 104, true), (Err(State::Failed), None));
        // The device slept in the middle.
        assert_eq!(judged(101, 1000, false), (Err(State::Stale), None));
    }
}
