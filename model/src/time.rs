//! A moment in UTC, to the millisecond.

use std::{fmt, str::FromStr};

use jiff::{Timestamp, civil, tz::Offset};
use serde::{Deserialize, Serialize};

/// Milliseconds since 1970, within the years 0 to 9999. Shown as `2027-01-02T07:00:00.123Z`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Time(i64);

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum TimeError {
    #[error("the time has no zone; add `Z` for UTC, or an offset such as `+01:00`")]
    NoZone,
    #[error("the time is outside the years 0 to 9999")]
    OutOfRange,
    #[error("not a time; write it like 2027-01-02T07:00:00Z")]
    Unreadable,
}

impl Time {
    pub const MIN: Self = Self(-62_167_219_200_000);
    pub const MAX: Self = Self(253_402_207_200_000);

    pub fn from_millis(millis: i64) -> Result<Self, TimeError> {
        let time = Self(millis);
        (Self::MIN..=Self::MAX).contains(&time).then_some(time).ok_or(TimeError::OutOfRange)
    }

    /// The nearest time that can be shown.
    pub fn saturating(millis: i64) -> Self {
        Self(millis).clamp(Self::MIN, Self::MAX)
    }

    pub fn millis(self) -> i64 {
        self.0
    }

    /// The RFC 3339 text, which always has this length.
    pub fn to_ascii(self) -> [u8; 24] {
        let stamp = Timestamp::from_millisecond(self.0).unwrap_or_default();
        let at = Offset::UTC.to_datetime(stamp);
        let mut text = *b"0000-00-00T00:00:00.000Z";
        let pairs = [
            (0, at.year() / 100),
            (2, at.year() % 100),
            (5, at.month().into()),
            (8, at.day().into()),
            (11, at.hour().into()),
            (14, at.minute().into()),
            (17, at.second().into()),
            (20, at.millisecond() / 10),
        ];
        for (place, number) in pairs {
            text[place] += (number / 10) as u8;
            text[place + 1] += (number % 10) as u8;
        }
        text[22] += (at.millisecond() % 10) as u8;
        text
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&String::from_utf8_lossy(&self.to_ascii()))
    }
}

impl FromStr for Time {
    type Err = TimeError;

    fn from_str(text: &str) -> Result<Self, TimeError> {
        match text.parse::<Timestamp>() {
            Ok(stamp) => Self::from_millis(stamp.as_millisecond()),
            Err(_) if text.parse::<civil::DateTime>().is_ok() => Err(TimeError::NoZone),
            Err(_) => Err(TimeError::Unreadable),
        }
    }
}

impl TryFrom<String> for Time {
    type Error = TimeError;

    fn try_from(text: String) -> Result<Self, TimeError> {
        text.parse()
    }
}

impl From<Time> for String {
    fn from(time: Time) -> Self {
        time.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_time_reads_back_from_its_text() {
        let mut rng = fastrand::Rng::with_seed(1);
        let random = (0..5000).map(|_| Time(rng.i64(Time::MIN.0..=Time::MAX.0)));
        for time in random.chain([Time::MIN, Time::MAX, Time(-1), Time(0)]) {
            assert_eq!(time.to_string().parse(), Ok(time));
        }
    }

    #[test]
    fn offsets_are_converted_and_a_missing_zone_is_named() {
        let time: Time = "2027-01-02 08:00:00.123+01:00".parse().unwrap();
        assert_eq!(time.to_string(), "2027-01-02T07:00:00.123Z");
        assert_eq!("2027-01-02T08:00:00".parse::<Time>(), Err(TimeError::NoZone));
        assert_eq!("01/02/2027".parse::<Time>(), Err(TimeError::Unreadable));
    }
}
