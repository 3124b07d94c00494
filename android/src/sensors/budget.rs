//! Keeps to Android's limits on how often a scan may start.

use std::{cell::RefCell, fs, path::PathBuf, time::Duration};

use umfeld::clock::{Clock, Uptime};

/// For the rounding of Android's own clock.
const MARGIN: Duration = Duration::from_millis(10);

/// At most so many starts in any period. Android remembers them when the app is killed or its
/// config changes, so they are kept in a file.
pub struct Budget {
    file: PathBuf,
    most: usize,
    period: Duration,
    starts: RefCell<Vec<Uptime>>,
}

impl Budget {
    pub fn open(file: PathBuf, most: u32, period: Duration, now: Uptime) -> Self {
        let noted = fs::read(&file).ok().and_then(|json| serde_json::from_slice::<Vec<u64>>(&json).ok());
        let starts = noted.unwrap_or_default().into_iter().map(Duration::from_millis);
        // What lies ahead is from before a reboot. The file is written just before the start itself.
        let starts = starts.filter(|&start| start <= now).map(|start| start + Duration::from_secs(1)).collect();
        Self { file, most: most as usize, period, starts: RefCell::new(starts) }
    }

    /// The earliest time for another start.
    pub fn free_at(&self) -> Uptime {
        let oldest = self.starts.borrow().iter().nth_back(self.most - 1).copied();
        oldest.map_or(Uptime::ZERO, |oldest| oldest + self.period + MARGIN)
    }

    /// Waits until then, and longer if another has spent it meanwhile.
    pub async fn freed(&self, clock: &Clock) {
        while self.free_at() > clock.now() {
            clock.sleep_until(self.free_at()).await;
        }
    }

    pub fn last_start(&self) -> Uptime {
        self.starts.borrow().last().copied().unwrap_or_default()
    }

    pub fn spend(&self, now: Uptime) {
        let starts = &mut *self.starts.borrow_mut();
        starts.push(now);
        starts.drain(..starts.len().saturating_sub(self.most));
        let millis: Vec<_> = starts.iter().map(Duration::as_millis).collect();
        // Without the file, the worst is one scan that Android refuses.
        _ = fs::write(&self.file, format!("{millis:?}"));
    }

    /// Android has confirmed the last start, and so has counted it no later than `now`.
    pub fn confirm(&self, now: Uptime) {
        if let Some(start) = self.starts.borrow_mut().last_mut() {
            *start = now;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_period_has_too_many_starts_however_often_the_app_is_killed() {
        let (folder, period) = (tempfile::tempdir().unwrap(), Duration::from_secs(120));
        let open = |now| Budget::open(folder.path().join("starts"), 4, period, now);
        let (mut rng, mut now, mut counted) = (fastrand::Rng::with_seed(7), Duration::from_secs(50), Vec::new());
        let mut budget = open(now);
        for _ in 0..2000 {
            now = budget.free_at().max(now + Duration::from_millis(rng.u64(..20_000)));
            budget.spend(now);
            now += Duration::from_millis(rng.u64(..500));
            counted.push(now);
            if rng.u8(..5) == 0 { budget = open(now) } else { budget.confirm(now) }
        }
        assert!(counted.windows(5).all(|five| five[4] - five[0] > period));
        assert!(now < period.mul_f64(1.05) * 2000 / 4, "the budget is used");
        assert_eq!(open(Duration::from_secs(40)).free_at(), Uptime::ZERO, "a reboot clears it");
    }
}
