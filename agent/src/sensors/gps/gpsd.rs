//! gpsd's protocol: one JSON object a line, as `gpsd_json(5)` describes it.

use serde::Deserialize;
use umfeld_model::Time;

use super::{Fix, fix::DAY_MS};

/// Subscribes to reports. It is all that is ever sent.
pub const WATCH: &[u8] = b"?WATCH={\"enable\":true,\"json\":true};\n";

const STATUS_DEAD_RECKONING: u8 = 5;

#[derive(Debug, PartialEq)]
pub enum Event {
    /// `None` if the receiver does not know where it is.
    Position(Option<Fix>),
    Devices(Vec<Device>),
    /// gpsd has closed this device.
    Closed(String),
}

#[derive(Debug, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Device {
    pub path: String,
    /// A time while the device is open; absent or 0 otherwise.
    activated: serde_json::Value,
}

impl Device {
    pub fn is_open(&self) -> bool {
        !self.activated.is_null() && self.activated != 0
    }
}

#[derive(Deserialize)]
#[serde(tag = "class", rename_all = "UPPERCASE")]
enum Message {
    Tpv(Tpv),
    Sky(Sky),
    Devices { devices: Vec<Device> },
    Device(Device),
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Tpv {
    device: String,
    mode: u8,
    status: u8,
    time: Option<String>,
    lat: Option<f64>,
    lon: Option<f64>,
    #[serde(rename = "altMSL")]
    alt_msl: Option<f64>,
    #[serde(rename = "altHAE")]
    alt_hae: Option<f64>,
    alt: Option<f64>,
    speed: Option<f64>,
    track: Option<f64>,
    eph: Option<f64>,
    epx: Option<f64>,
    epy: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Sky {
    device: String,
    #[serde(rename = "uSat")]
    used: Option<u8>,
    satellites: Option<Vec<Satellite>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Satellite {
    used: bool,
}

/// Decodes the lines of one connection.
#[derive(Default)]
pub struct Decoder {
    /// Of several receivers, the first with a fix is followed until it loses it.
    followed: Option<String>,
    satellites: Option<u8>,
}

impl Decoder {
    pub fn push(&mut self, line: &[u8]) -> Option<Event> {
        let matters = |device: &String| self.followed.as_ref().is_none_or(|own| own == device);
        match serde_json::from_slice(line).ok()? {
            Message::Tpv(tpv) if matters(&tpv.device) => {
                let fix = tpv.fix(self.satellites);
                self.followed = fix.map(|_| tpv.device);
                Some(Event::Position(fix))
            }
            Message::Sky(sky) if matters(&sky.device) => {
                let listed = sky.satellites.and_then(|satellites| {
                    satellites.iter().filter(|satellite| satellite.used).count().try_into().ok()
                });
                self.satellites = sky.used.or(listed).or(self.satellites);
                None
            }
            Message::Devices { devices } => Some(Event::Devices(devices)),
            Message::Device(device) if device.activated == 0 && matters(&device.path) => {
                Some(Event::Closed(device.path))
            }
            _ => None,
        }
    }
}

impl Tpv {
    fn fix(&self, satellites: Option<u8>) -> Option<Fix> {
        if self.mode < 2 || self.status == STATUS_DEAD_RECKONING {
            return None;
        }
        let time = self.time.as_ref().and_then(|text| text.parse::<Time>().ok());
        // Older versions have only `alt`. Beside `altHAE` it may be a copy of that.
        let alt_m = self.alt_msl.or(self.alt.filter(|_| self.alt_hae.is_none()));
        let fix = Fix {
            lat: self.lat?,
            lon: self.lon?,
            alt_m,
            speed_mps: self.speed,
            heading_deg: self.track,
            accuracy_m: self.eph.or_else(|| Some(self.epx?.hypot(self.epy?))),
            satellites,
            time_of_day: time.map(|time| time.millis().rem_euclid(DAY_MS)),
            time,
        };
        fix.checked()
    }
}

#[cfg(test)]
mod tests {
    use super::{
        super::{fix::assert_sane, mutated},
        *,
    };

    const SKY: &str = r#"{"class":"SKY","device":"a","satellites":[{"used":true},{"used":false}]}"#;
    const TPV: &str = r#"{"class":"TPV","device":"a","mode":3,"time":"2026-01-01T12:00:01.000Z","lat":48.10001,"lon":11.5,"altHAE":567.0,"altMSL":520.0,"alt":520.0,"track":0.0,"speed":1.111,"eph":17.1}"#;

    fn decode(decoder: &mut Decoder, line: &str) -> String {
        match decoder.push(line.as_bytes()) {
            Some(Event::Position(Some(fix))) => serde_json::to_string(&fix.values()).unwrap(),
            other => format!("{other:?}"),
        }
    }

    #[test]
    fn a_fix_takes_its_satellites_from_the_last_sky_that_lists_them() {
        let decoder = &mut Decoder::default();
        decode(decoder, SKY);
        decode(decoder, r#"{"class":"SKY","device":"a","hdop":0.9}"#);
        assert_eq!(
            decode(decoder, TPV),
            r#"{"lat":48.10001,"lon":11.5,"alt_m":520.0,"speed_mps":1.111,"heading_deg":0.0,"accuracy_m":17.1,"satellites":1,"fix_time":"2026-01-01T12:00:01.000Z"}"#
        );
    }

    #[test]
    fn only_measured_positions_and_heights_above_sea_level_count() {
        let tpv = |rest| decode(&mut Decoder::default(), &format!(r#"{{"class":"TPV",{rest}}}"#));
        for unknown in [
            r#""mode":1,"lat":1,"lon":2"#,
            r#""mode":3,"lat":0,"lon":0"#,
            r#""mode":3,"lat":1"#,
            r#""mode":3,"status":5,"lat":1,"lon":2"#,
        ] {
            assert_eq!(tpv(unknown), "Some(Position(None))");
        }
        assert_eq!(tpv(r#""mode":3,"lat":1,"lon":2,"alt":9,"altHAE":9"#), r#"{"lat":1.0,"lon":2.0}"#);
        assert_eq!(
            tpv(r#""mode":3,"lat":1,"lon":2,"alt":9,"epx":3,"epy":4"#),
            r#"{"lat":1.0,"lon":2.0,"alt_m":9.0,"accuracy_m":5.0}"#
        );
    }

    #[test]
    fn a_second_receiver_is_ignored_while_the_first_has_a_fix() {
        let decoder = &mut Decoder::default();
        let other = TPV.replace(r#""a""#, r#""b""#);
        decode(decoder, TPV);
        assert_eq!(decode(decoder, &other), "None");
        assert_eq!(decode(decoder, r#"{"class":"DEVICE","path":"b","activated":0}"#), "None");
        decode(decoder, r#"{"class":"TPV","device":"a","mode":1}"#);
        assert!(decode(decoder, &other).contains("48.10001"));
    }

    #[test]
    fn damaged_lines_never_panic_or_give_an_impossible_fix() {
        let (mut rng, mut decoder, mut fixes) = (fastrand::Rng::with_seed(1), Decoder::default(), 0);
        for round in 0..20_000 {
            let line = mutated(if round % 4 == 0 { SKY } else { TPV }, &mut rng);
            decoder.followed = None;
            if let Some(Event::Position(Some(fix))) = decoder.push(&line) {
                assert_sane(&fix);
                fixes += 1;
            }
        }
        assert!(fixes > 1000, "only {fixes} lines got past the JSON parser");
    }
}
