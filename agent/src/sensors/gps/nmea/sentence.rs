//! The fields of the sentences that a fix is made from. Times are in milliseconds.

use jiff::{civil::Date, tz::Offset};

const MPS_PER_KNOT: f64 = 1852.0 / 3600.0;

pub enum Sentence {
    /// RMC, GGA, GNS or GLL.
    Position(Position),
    /// VTG, which has no time.
    Motion(Motion),
    /// GST.
    Error { time_of_day: i64, meters: f64 },
    /// ZDA.
    Date { time_of_day: i64, midnight: i64 },
}

#[derive(Default)]
pub struct Position {
    pub time_of_day: Option<i64>,
    /// Only if the receiver says that it has measured them.
    pub lat_lon: Option<(f64, f64)>,
    pub midnight: Option<i64>,
    pub motion: Option<Motion>,
    pub alt_m: Option<f64>,
    pub hdop: Option<f64>,
    pub satellites: Option<u8>,
}

#[derive(Clone, Copy, Default)]
pub struct Motion {
    pub speed_mps: Option<f64>,
    pub heading_deg: Option<f64>,
}

impl Sentence {
    /// `None` for other kinds, and for one that lacks the fields that every version has.
    pub fn parse(body: &str) -> Option<Self> {
        let (address, rest) = body.split_at_checked(5)?;
        // The talker does not matter, but `P` starts a maker's own sentence, such as PGRMC.
        let kind = address.get(2..).filter(|_| !address.starts_with('P'))?;
        let rest = rest.strip_prefix(',')?;
        Some(match kind {
            "RMC" => {
                let [time, status, lat, north, lon, east, knots, track, date, _, _, mode] = fields(rest, 9)?;
                Self::Position(Position {
                    midnight: short_date(date),
                    motion: Some(motion(knots, track)),
                    ..position(time, [lat, north, lon, east], is_active(status, mode))
                })
            }
            "GGA" | "GNS" => {
                let [time, lat, north, lon, east, quality, satellites, hdop, alt] = fields(rest, 9)?;
                // GGA has one digit, GNS a letter for each system: "none" and "estimated" are no fix.
                let is_measured = quality.chars().any(|sign| !"06NE".contains(sign));
                Self::Position(Position {
                    alt_m: alt.parse().ok(),
                    hdop: hdop.parse().ok(),
                    satellites: satellites.parse().ok(),
                    ..position(time, [lat, north, lon, east], is_measured)
                })
            }
            "GLL" => {
                let [lat, north, lon, east, time, status, mode] = fields(rest, 6)?;
                Self::Position(position(time, [lat, north, lon, east], is_active(status, mode)))
            }
            "VTG" => match fields(rest, 6)? {
                [track, _, _, _, knots, "N", _, _, mode] if mode != "N" => Self::Motion(motion(knots, track)),
                _ => return None,
            },
            "GST" => {
                let [time, _, _, _, _, lat_error, lon_error] = fields(rest, 7)?;
                let meters = f64::hypot(lat_error.parse().ok()?, lon_error.parse().ok()?);
                Self::Error { time_of_day: time_of_day(time)?, meters }
            }
            "ZDA" => {
                let [time, day, month, year] = fields(rest, 4)?;
                let midnight = midnight(digits(year)?, digits(month)?, digits(day)?)?;
                Self::Date { time_of_day: time_of_day(time)?, midnight }
            }
            _ => return None,
        })
    }
}

/// The first `N` fields, of which `least` must be there.
fn fields<const N: usize>(text: &str, least: usize) -> Option<[&str; N]> {
    let mut fields = [""; N];
    let found = fields.iter_mut().zip(text.split([','])).map(|(slot, field)| *slot = field).count();
    (found >= least).then_some(fields)
}

fn is_active(status: &str, mode: &str) -> bool {
    // Some receivers write the mode's `D`, for differential, into the status too.
    matches!(status, "A" | "D") && !matches!(mode, "N" | "E")
}

fn position(time: &str, [lat, north, lon, east]: [&str; 4], is_measured: bool) -> Position {
    let lat_lon = degrees(lat, north, ["N", "S"]).zip(degrees(lon, east, ["E", "W"]));
    Position { time_of_day: time_of_day(time), lat_lon: lat_lon.filter(|_| is_measured), ..Position::default() }
}

fn motion(knots: &str, track: &str) -> Motion {
    let speed_mps = knots.parse().ok().map(|knots: f64| knots * MPS_PER_KNOT);
    Motion { speed_mps, heading_deg: track.parse().ok() }
}

/// From `dddmm.mmmm` and a hemisphere.
fn degrees(text: &str, hemisphere: &str, [positive, negative]: [&str; 2]) -> Option<f64> {
    let number = text.parse().ok().filter(|number: &f64| *number >= 0.0)?;
    let whole = (number / 100.0).floor();
    let minutes = Some(number - whole * 100.0).filter(|minutes| *minutes <= 60.0)?;
    let degrees = whole + minutes / 60.0;
    (hemisphere == positive).then_some(degrees).or((hemisphere == negative).then_some(-degrees))
}

/// From `hhmmss`, with any number of decimals.
fn time_of_day(text: &str) -> Option<i64> {
    let (whole, decimals) = text.split_at_checked(6)?;
    let [hour, minute, second] = pairs(whole)?;
    let millis = match decimals.strip_prefix('.').or(decimals.is_empty().then_some(""))? {
        "" => 0,
        decimals => {
            let used = decimals.len().min(3);
            digits(decimals.get(..used)?)? * 10i64.pow(3 - used as u32)
        }
    };
    // A leap second has no time of its own in UTC milliseconds.
    let in_minute = (second * 1000 + millis).min(59_999);
    (hour < 24 && minute < 60 && second <= 60).then_some((hour * 60 + minute) * 60_000 + in_minute)
}

/// From `ddmmyy`. GPS time began in 1980.
fn short_date(text: &str) -> Option<i64> {
    let [day, month, year] = pairs(text)?;
    midnight(year + if year < 80 { 2000 } else { 1900 }, month, day)
}

fn midnight(year: i64, month: i64, day: i64) -> Option<i64> {
    let date = Date::new(year.try_into().ok()?, month.try_into().ok()?, day.try_into().ok()?).ok()?;
    let start = Offset::UTC.to_timestamp(date.into()).ok()?;
    (year >= 1980).then(|| start.as_millisecond())
}

fn pairs(text: &str) -> Option<[i64; 3]> {
    let number = digits(text).filter(|_| text.len() == 6)?;
    Some([number / 10_000, number / 100 % 100, number % 100])
}

/// Unlike `parse`, it takes no sign.
fn digits(text: &str) -> Option<i64> {
    text.parse().ok().filter(|_| text.starts_with(|first: char| first.is_ascii_digit()))
}
