//! One position, whichever source it came from, and the values that it is recorded as.

use umfeld_model::{Fields, Time, Value};

use crate::{clock::Uptime, sensors};

pub(super) const DAY_MS: i64 = 86_400_000;
/// GPS sends its week number in ten bits.
const ROLLOVER_MS: i64 = 1024 * 7 * DAY_MS;
/// 2025-01-01. A system clock that shows less has never been set, and cannot judge a receiver.
const CLOCK_IS_SET_MS: i64 = 1_735_689_600_000;
/// How far behind a clock without a battery may be when a rollover is still recognised.
const CLOCK_ERROR_MS: i64 = 30 * DAY_MS;

/// What a receiver said of one moment.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Report {
    /// When its first part arrived.
    pub at: Uptime,
    /// `None` if the receiver does not know where it is.
    pub fix: Option<Fix>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Fix {
    pub lat: f64,
    pub lon: f64,
    pub alt_m: Option<f64>,
    pub speed_mps: Option<f64>,
    pub heading_deg: Option<f64>,
    pub accuracy_m: Option<f64>,
    pub satellites: Option<u8>,
    /// Milliseconds since UTC midnight, which is all that some receivers tell.
    pub time_of_day: Option<i64>,
    pub time: Option<Time>,
}

impl Fix {
    /// Without the values that cannot be true. Zeros are how many receivers say "unknown".
    pub fn checked(self) -> Option<Self> {
        let on_earth = self.lat.abs() <= 90.0 && self.lon.abs() <= 180.0;
        let at_origin = self.lat.abs() < 1e-7 && self.lon.abs() < 1e-7;
        (on_earth && !at_origin).then(|| Self {
            alt_m: self.alt_m.filter(|alt| (-1e4..1e7).contains(alt)),
            speed_mps: self.speed_mps.filter(|speed| (0.0..1e4).contains(speed)),
            heading_deg: self.heading_deg.filter(|heading| (0.0..=360.0).contains(heading)),
            accuracy_m: self.accuracy_m.filter(|error| (0.001..1e7).contains(error)),
            satellites: self.satellites.filter(|&count| count > 0),
            ..self
        })
    }

    /// With the receiver's date as it stands, as is right for a log.
    pub fn values(&self) -> Fields {
        let rounded = |number: Option<f64>, decimals| Some(Value::rounded(number?, decimals));
        let position = self.position(Uptime::ZERO);
        let mut values = Fields::with_capacity(8);
        values.add("lat", position.lat);
        values.add("lon", position.lon);
        values.add_some("alt_m", position.alt_m);
        values.add_some("speed_mps", rounded(self.speed_mps, 3));
        values.add_some("heading_deg", rounded(self.heading_deg, 2));
        values.add_some("accuracy_m", position.accuracy_m);
        values.add_some("satellites", self.satellites);
        values.add_some("fix_time", self.time.map(String::from));
        values
    }

    /// For a fix that was taken when the system clock showed `wall`.
    pub fn live_values(&self, wall: Time) -> Fields {
        let Some(corrected) = self.time.and_then(|time| without_rollover(time, wall)) else {
            return self.values();
        };
        let mut values = Self { time: Some(corrected), ..*self }.values();
        values.add("week_rollover", true);
        values.add_some("fix_time_raw", self.time.map(String::from));
        values
    }

    /// What scans are stamped with, to about a centimetre.
    pub fn position(&self, at: Uptime) -> sensors::Fix {
        let rounded = |number, decimals| Value::rounded(number, decimals).as_f64();
        sensors::Fix {
            lat: rounded(self.lat, 7).unwrap_or(self.lat),
            lon: rounded(self.lon, 7).unwrap_or(self.lon),
            alt_m: self.alt_m.and_then(|alt| rounded(alt, 2)),
            accuracy_m: self.accuracy_m.and_then(|error| rounded(error.max(0.01), 2)),
            at,
        }
    }
}

/// The true time, if `time` is whole rollovers away from the system clock.
fn without_rollover(time: Time, wall: Time) -> Option<Time> {
    let rollovers = (wall.millis() - time.millis() + ROLLOVER_MS / 2).div_euclid(ROLLOVER_MS);
    let corrected = time.millis() + rollovers * ROLLOVER_MS;
    let fits = (corrected - wall.millis()).abs() <= CLOCK_ERROR_MS;
    (rollovers != 0 && fits && wall.millis() >= CLOCK_IS_SET_MS).then(|| Time::saturating(corrected))
}

/// Checks what holds for every fix that leaves a parser.
#[cfg(test)]
pub(super) fn assert_sane(fix: &Fix) {
    let values = fix.live_values(Time::saturating(crate::clock::simulated::START));
    let number = |key| values.get(key).and_then(Value::as_f64);
    let (lat, lon) = (number("lat").unwrap(), number("lon").unwrap());
    assert!(lat.abs() <= 90.0 && lon.abs() <= 180.0 && (lat, lon) != (0.0, 0.0), "{fix:?}");
    assert!(number("speed_mps").is_none_or(|speed| speed >= 0.0), "{fix:?}");
    assert!(number("accuracy_m").is_none_or(|error| error > 0.0), "{fix:?}");
    assert!(fix.time_of_day.is_none_or(|millis| (0..DAY_MS).contains(&millis)), "{fix:?}");
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_rollovers_from_a_clock_that_is_set_are_corrected() {
        let corrected = |time: &str, wall: &str| {
            let midnight = |date| format!("{date}T00:00:00Z").parse().unwrap();
            without_rollover(midnight(time), midnight(wall))
                .map_or("as it is".into(), |time| time.to_string()[..10].to_owned())
        };
        assert_eq!(corrected("2007-05-19", "2027-01-02"), "2027-01-02");
        assert_eq!(corrected("1987-10-03", "2026-12-20"), "2027-01-02");
        assert_eq!(corrected("2046-08-18", "2027-01-02"), "2027-01-02");
        assert_eq!(corrected("2027-01-02", "2027-01-02"), "as it is");
        assert_eq!(corrected("2010-01-01", "2027-01-02"), "as it is");
        // Three rollovers after the date that a board without a clock boots with.
        assert_eq!(corrected("2028-11-16", "1970-01-01"), "as it is");
    }
}
