//! Where a map's tiles come from.

use std::str::FromStr;

#[derive(Clone, Debug)]
pub struct Tiles {
    pub address: String,
    /// The only other one that pages may load from.
    pub origin: String,
}

impl FromStr for Tiles {
    type Err = &'static str;

    fn from_str(address: &str) -> Result<Self, Self::Err> {
        let is_plain = |host: &str| host.chars().all(|c| c.is_ascii_alphanumeric() || ".-_".contains(c));
        match reqwest::Url::parse(address) {
            _ if !["{z}", "{x}", "{y}"].iter().all(|part| address.contains(part)) => Err("it needs {z}, {x} and {y}"),
            Ok(url) if matches!(url.scheme(), "http" | "https") && url.host_str().is_some_and(is_plain) => {
                Ok(Self { address: address.into(), origin: url.origin().ascii_serialization() })
            }
            _ => Err("it must be an http or https URL with one fixed host, given by name or IPv4 address"),
        }
    }
}
