//! How long to wait before trying again.

use std::time::Duration;

/// Doubles from a second with each failure.
#[derive(Clone, Default)]
pub struct Backoff {
    failures: u32,
}

impl Backoff {
    pub fn next(&mut self, longest: Duration) -> Duration {
        let wait = Duration::from_secs(1 << self.failures.min(30));
        self.failures = self.failures.saturating_add(1);
        wait.min(longest)
    }

    /// Between half of [`next`](Self::next) and all of it, so that a fleet does not return in step.
    pub fn next_jittered(&mut self, longest: Duration, rng: &mut fastrand::Rng) -> Duration {
        self.next(longest).mul_f64(0.5 + rng.f64() / 2.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn waits_double_up_to_the_limit_and_differ_between_devices() {
        let longest = Duration::from_secs(300);
        let waits = |seed| {
            let (mut backoff, mut rng) = (Backoff::default(), fastrand::Rng::with_seed(seed));
            (0..100).map(|_| backoff.next_jittered(longest, &mut rng).as_secs_f64()).collect::<Vec<_>>()
        };
        for (failures, wait) in waits(1).into_iter().enumerate() {
            let full = 2f64.powi(failures as i32).min(300.0);
            assert!((full / 2.0..=full).contains(&wait), "{wait} after {failures}");
        }
        assert_ne!(waits(1), waits(2));
    }
}
