//! Tells a new fix from one that is repeated, or that has waited in a buffer.
//!
//! It compares how the receiver's clock and ours advance, so neither has to be right.

use std::time::Duration;

use umfeld_model::Time;

use super::{Fix, fix::DAY_MS};
use crate::clock::Uptime;

/// How much longer than the one before it a fix may take to arrive.
const JITTER: Duration = Duration::from_secs(2);
/// How long it takes to read past a backlog.
const CATCHING_UP: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    New,
    /// Of the same moment as the one before, perhaps with more detail.
    Repeated,
    /// Of unknown age.
    Doubtful,
}

/// Judges the fixes of one connection.
#[derive(Default)]
pub struct Freshness {
    last: Option<(Fix, Uptime)>,
    backlog_until: Uptime,
}

impl Freshness {
    /// `fix` arrived `at` this uptime, when the system clock showed `wall`.
    pub fn judge(&mut self, fix: &Fix, at: Uptime, wall: Time) -> Verdict {
        let Some((last, last_at)) = self.last.replace((*fix, at)) else {
            // It may have been on repeat for hours. Unless the clocks agree, wait for it to move on.
            let off = fix.time.map(|time| time.millis().abs_diff(wall.millis()));
            let is_now = off.is_some_and(|off| Duration::from_millis(off) <= JITTER);
            return if is_now { Verdict::New } else { Verdict::Doubtful };
        };
        // A time that starts over counts as a long step ahead.
        let step = fix.time_of_day.zip(last.time_of_day).map(|(new, old)| new - old);
        let step = step.map(|step| Duration::from_millis(step.rem_euclid(DAY_MS) as u64));
        if step.map_or((fix.lat, fix.lon) == (last.lat, last.lon), |step| step.is_zero()) {
            self.last = Some((*fix, last_at));
            return Verdict::Repeated;
        }
        if step.is_some_and(|step| at > last_at + step + JITTER) {
            self.backlog_until = at + CATCHING_UP;
        }
        if at < self.backlog_until { Verdict::Doubtful } else { Verdict::New }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The verdicts' initials, for pairs of the receiver's second and the uptime of arrival.
    fn verdicts(clock_error_s: i64, arrivals: &[(i64, f64)]) -> String {
        let mut freshness = Freshness::default();
        let judge = |&(second, at): &(i64, f64)| {
            let fix = Fix {
                time_of_day: Some(second * 1000 % DAY_MS),
                time: Some(Time::saturating(second * 1000)),
                ..Fix::default()
            };
            let wall = Time::saturating((at as i64 + clock_error_s) * 1000);
            format!("{:?}", freshness.judge(&fix, Duration::from_secs_f64(at), wall)).remove(0)
        };
        arrivals.iter().map(judge).collect()
    }

    #[test]
    fn a_first_fix_counts_only_if_the_clock_vouches_for_it() {
        let stuck = [(1, 1.1), (1, 2.1), (1, 3.1), (4, 4.1)];
        assert_eq!(verdicts(0, &stuck), "NRRN");
        assert_eq!(verdicts(3600, &stuck), "DRRN");
    }

    #[test]
    fn fixes_that_were_buffered_during_suspend_are_not_new() {
        let arrivals = [(1, 1.0), (2, 2.0), (3, 7.5), (4, 7.5), (5, 7.6), (9, 9.0), (10, 10.0)];
        assert_eq!(verdicts(0, &arrivals), "NNDDDNN");
    }

    #[test]
    fn jitter_a_gap_midnight_and_a_time_that_starts_over_do_no_harm() {
        let arrivals = [(1, 1.0), (2, 2.9), (3, 3.0), (86_399, 9.0), (86_400, 10.0), (7, 11.0)];
        assert_eq!(verdicts(0, &arrivals), "NNNNNN");
        assert_eq!(verdicts(0, &[(59, 59.0), (0, 60.0), (1, 61.0)]), "NNN");
    }
}
