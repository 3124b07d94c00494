//! NMEA 0183: from bytes to one report for each moment.
//!
//! The `nmea` crate is not used. It refuses a sentence of over 102 bytes or without a checksum,
//! and leaves the larger part undone: finding sentences, and telling which belong to one fix.

mod framing;
mod sentence;
#[cfg(test)]
mod tests;

use framing::{Damaged, Framer};
use sentence::{Motion, Position, Sentence};
use umfeld_model::Time;

use super::{Fix, Report, fix::DAY_MS};
use crate::clock::Uptime;

/// The usual error of one satellite's range. Times the HDOP, it estimates that of the position.
const RANGE_ERROR_M: f64 = 5.0;

#[derive(Default)]
pub struct Decoder {
    framer: Framer,
    epochs: Epochs,
    pub counts: Counts,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    /// Whole sentences, of any kind.
    pub sentences: u64,
    /// Those that are cut short or fail their checksum.
    pub damaged: u64,
}

impl Decoder {
    /// Takes bytes that arrived `at` this time, and reports each moment once the next has begun.
    pub fn push(&mut self, bytes: &[u8], at: Uptime, reports: &mut impl Extend<Report>) {
        self.framer.push(bytes, |found| match found {
            Ok(body) => {
                self.counts.sentences += 1;
                reports.extend(Sentence::parse(body).and_then(|it| self.epochs.add(it, at)));
            }
            Err(Damaged) => self.counts.damaged += 1,
        });
    }

    /// The latest moment as it stands. No sentence marks its end, so this is for when they pause.
    pub fn latest(&self) -> Option<Report> {
        self.epochs.open.as_ref().map(Epoch::report)
    }

    /// Reports what is left at the end of a log.
    pub fn finish(&mut self, reports: &mut impl Extend<Report>) {
        // A last line without a line end may be cut short anywhere: only a checksum vouches for it.
        self.push(b"\0\0", Uptime::ZERO, reports);
        reports.extend(self.epochs.open.take().as_ref().map(Epoch::report));
    }
}

#[derive(Default)]
struct Epochs {
    open: Option<Epoch>,
    /// The last time that came with a date. Only RMC and ZDA have one.
    last_dated: Option<i64>,
}

/// The sentences that carry one time of day, and those without a time that follow them.
#[derive(Default)]
struct Epoch {
    at: Uptime,
    known: Position,
    error_m: Option<f64>,
}

impl Epochs {
    /// Gives the report of the epoch that `sentence` ends.
    fn add(&mut self, sentence: Sentence, at: Uptime) -> Option<Report> {
        match (sentence, &mut self.open) {
            (Sentence::Position(position), _) => return self.add_position(position, at),
            // RMC's figures go first: a VTG may belong to the next epoch.
            (Sentence::Motion(motion), Some(open)) => _ = open.known.motion.get_or_insert(motion),
            (Sentence::Error { time_of_day, meters }, Some(open)) if open.is_at(time_of_day) => {
                open.error_m = Some(meters).filter(|&meters| meters > 0.0);
            }
            // ZDA tells the time of sending, which may be ahead of the fix. So it starts no epoch.
            (Sentence::Date { time_of_day, midnight }, open) => {
                self.last_dated = Some(midnight + time_of_day);
                if let Some(open) = open
                    && (open.is_at(time_of_day) || open.known.midnight.is_none())
                {
                    open.known.midnight = nearest_midnight(self.last_dated, open.known.time_of_day);
                }
            }
            _ => {}
        }
        None
    }

    fn add_position(&mut self, new: Position, at: Uptime) -> Option<Report> {
        let time_of_day = new.time_of_day;
        let ended = self.open.take_if(|open| !time_of_day.is_some_and(|time| open.is_at(time)));
        let open = self.open.get_or_insert_with(|| {
            let midnight = nearest_midnight(self.last_dated, time_of_day);
            let known = Position { time_of_day, midnight, ..Position::default() };
            Epoch { at, known, error_m: None }
        });
        // Without a fix the other fields are leftovers or defaults, the date among them.
        if let (Some(time_of_day), Some(_)) = (time_of_day, new.lat_lon) {
            let old = &open.known;
            open.known = Position {
                midnight: new.midnight.or(old.midnight),
                motion: new.motion.or(old.motion),
                alt_m: new.alt_m.or(old.alt_m),
                hdop: new.hdop.or(old.hdop),
                // Some sentences count the satellites of one system only.
                satellites: new.satellites.max(old.satellites),
                ..new
            };
            self.last_dated = open.known.midnight.map(|midnight| midnight + time_of_day);
        }
        ended.as_ref().map(Epoch::report)
    }
}

/// The start of the day that puts `time_of_day` closest to `dated`.
fn nearest_midnight(dated: Option<i64>, time_of_day: Option<i64>) -> Option<i64> {
    Some((dated? - time_of_day? + DAY_MS / 2).div_euclid(DAY_MS) * DAY_MS)
}

impl Epoch {
    fn is_at(&self, time_of_day: i64) -> bool {
        self.known.time_of_day == Some(time_of_day)
    }

    fn report(&self) -> Report {
        let Position { time_of_day, lat_lon, midnight, motion, alt_m, hdop, satellites } = self.known;
        let Motion { speed_mps, heading_deg } = motion.unwrap_or_default();
        let fix = lat_lon.map(|(lat, lon)| Fix {
            lat,
            lon,
            alt_m,
            speed_mps,
            heading_deg,
            accuracy_m: self.error_m.or(hdop.map(|hdop| hdop * RANGE_ERROR_M)),
            satellites,
            time_of_day,
            time: midnight.zip(time_of_day).map(|(day, time)| Time::saturating(day + time)),
        });
        Report { at: self.at, fix: fix.and_then(Fix::checked) }
    }
}
