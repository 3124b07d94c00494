//! Where the config says to look for a receiver.

use std::path::PathBuf;

use super::serial::{Baud, RATES};
use crate::config::{self, Section};

const GPSD_PORT: u16 = 2947;
pub const LOCAL_GPSD: &str = "127.0.0.1:2947";

#[derive(Clone)]
pub struct Settings {
    pub source: Source,
    pub baud: Option<Baud>,
    pub probe: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Auto,
    /// At `HOST:PORT`.
    Gpsd(String),
    Device(PathBuf),
}

impl Settings {
    pub fn read(section: &Section) -> config::Result<Self> {
        let source = section.parsed("source", source)?.unwrap_or(Source::Auto);
        if let Source::Gpsd(_) = source
            && let Some(key) = ["baud", "probe"].into_iter().find(|key| section.has(key))
        {
            return Err(section.error(key, "has no effect on gpsd").help("take it out"));
        }
        let (baud, probe) = (section.parsed("baud", baud)?, section.get("probe")?);
        Ok(Self { source, baud, probe: probe.unwrap_or(true) })
    }
}

fn source(text: &str) -> Result<Source, &'static str> {
    match text {
        "auto" => Ok(Source::Auto),
        "gpsd" => Ok(Source::Gpsd(LOCAL_GPSD.into())),
        _ if text.starts_with('/') => Ok(Source::Device(text.into())),
        _ => gpsd_address(text)
            .map(Source::Gpsd)
            .ok_or(r#"expected "auto", "gpsd", "gpsd://HOST:PORT" or a device such as "/dev/ttyUSB0""#),
    }
}

fn gpsd_address(text: &str) -> Option<String> {
    let url = reqwest::Url::parse(text).ok().filter(|url| url.scheme() == "gpsd")?;
    let is_bare = matches!(url.path(), "" | "/") && url.query().is_none();
    Some(format!("{}:{}", url.host_str().filter(|_| is_bare)?, url.port().unwrap_or(GPSD_PORT)))
}

fn baud(text: &str) -> Result<Baud, String> {
    let wanted = text.parse().ok();
    RATES.into_iter().find(|baud| Some(baud.0) == wanted).ok_or_else(|| {
        let mut rates = RATES.map(|baud| baud.0);
        rates.sort();
        format!("expected one of {}", rates.map(|rate| rate.to_string()).join(", "))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gpsd_addresses_take_a_default_port_and_nothing_after_it() {
        assert_eq!(source("gpsd://boat.local"), Ok(Source::Gpsd("boat.local:2947".into())));
        assert_eq!(source("gpsd://[::1]:99/"), Ok(Source::Gpsd("[::1]:99".into())));
        for wrong in ["gspd", "ttyUSB0", "gpsd://", "gpsd://a:70000", "gpsd://a/dev/x", "tcp://a:1"] {
            assert!(source(wrong).is_err(), "{wrong}");
        }
    }
}
