//! What a config collects, how often, and where it goes. It holds no credentials.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use reqwest::Url;
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};

use super::{Hidden, fingerprint};
use crate::{
    config::{Config, SensorConfig},
    sensors::Kind,
    sinks::{SinkConfig, origin},
    uplink::Need,
};

/// Settings of a sink or `config_url` that have a field of their own here, or that only say how to
/// log in and how records are wrapped. Any other setting is part of the scope, also one added later.
#[rustfmt::skip]
const ACCOUNTED_FOR: &[&str] = &[
    "url", "every", "sensors", "privacy", "wait_for", "proxy", "ca", "ca_file", "pin_sha256", "allow_plaintext",
    "token", "token_file", "token_env", "username", "password", "password_file", "password_env", "headers",
    "cert", "cert_file", "key", "key_file",
    "format", "hub", "columns", "gzip", "rename", "tags", "max_records", "timeout",
    "client_id", "keep_alive", "protocol", "expire_after", "away_after",
];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    /// `None` is a random id.
    pub device: Option<String>,
    pub participant: Option<String>,
    pub sensors: BTreeMap<String, Collected>,
    pub sinks: BTreeMap<String, Destination>,
    /// Who may change the config later.
    pub config_url: Option<Polled>,
    pub outbox_bytes: u64,
    #[serde(default)]
    pub hidden: Hidden,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Collected {
    /// Differs from the sensor's name for `exec`.
    pub kind: String,
    pub every: Duration,
    /// Those that differ from their default, such as `all = true`.
    pub settings: BTreeMap<String, Json>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Destination {
    pub endpoint: Endpoint,
    pub every: Duration,
    /// `None` is all records.
    pub sensors: Option<BTreeSet<String>>,
    pub wait_for: Vec<Need>,
    /// On top of what the device hides.
    #[serde(default = "Hidden::nothing")]
    pub hidden: Hidden,
    /// Those that nothing else here stands for.
    pub settings: BTreeMap<String, Json>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Polled {
    pub endpoint: Endpoint,
    pub every: Duration,
}

/// Who is at the other end.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Endpoint {
    /// Scheme, host and port, or a file's URL.
    pub place: String,
    /// Stands for the whole URL, whose path may be a secret.
    pub(super) address: String,
    pub proxy: Option<String>,
    pub trust: Trust,
}

/// How the other end proves who it is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Trust {
    /// A file on this device.
    File,
    /// It does not, and nothing is encrypted.
    Plaintext,
    /// By the usual authorities.
    System,
    /// By a private authority, with a fingerprint of that setting.
    Authority(String),
    /// By the one certificate that has this fingerprint.
    Pin(String),
}

impl Scope {
    pub fn of(config: &Config) -> Self {
        let polled = |url: &super::ConfigUrl| Polled { endpoint: url.endpoint(), every: url.every };
        Self {
            device: config.device.as_deref().map(String::from),
            participant: config.participant.as_deref().map(String::from),
            sensors: config.sensors.iter().map(|sensor| (sensor.name.to_string(), Collected::of(sensor))).collect(),
            sinks: config.sinks.iter().map(|sink| (sink.name.clone(), Destination::of(sink))).collect(),
            config_url: config.config_url.as_ref().map(polled),
            outbox_bytes: config.outbox.max_size,
            hidden: Hidden::of(&config.privacy),
        }
    }
}

impl Collected {
    pub(super) fn of(sensor: &SensorConfig) -> Self {
        let settings = entries(&sensor.settings).map(|(key, value)| (key.clone(), json!(value)));
        // Then `every` is only the fastest of them.
        let has_rates = sensor.schedule.periods().count() > 1;
        let is_notable =
            |(key, value): &(String, Json)| (key != "every" || has_rates) && *value != default_of(sensor.kind, key);
        Self { kind: sensor.kind.name.into(), every: sensor.every, settings: settings.filter(is_notable).collect() }
    }
}

/// Null where the manual gives the default in words.
pub(super) fn default_of(kind: &Kind, key: &str) -> Json {
    let setting = kind.settings.iter().chain(crate::conditions::SETTINGS).find(|setting| setting.name == key);
    let literal = setting.and_then(|setting| setting.default.strip_prefix('`')?.split('`').next());
    literal.and_then(|literal| literal.parse().ok()).unwrap_or_default()
}

impl Destination {
    fn of(sink: &SinkConfig) -> Self {
        let others = entries(&sink.settings).filter(|(key, _)| !ACCOUNTED_FOR.contains(&key.as_str()));
        Self {
            endpoint: Endpoint::of(&sink.url, &sink.settings),
            every: sink.every,
            sensors: sink.route().sensors.map(BTreeSet::from_iter),
            wait_for: sink.wait_for.clone(),
            hidden: Hidden::of(sink.privacy()),
            settings: others.map(|(key, value)| (key.clone(), json!(value))).collect(),
        }
    }
}

impl Endpoint {
    pub(super) fn of(url: &Url, settings: &Option<toml::Value>) -> Self {
        let get = |key| settings.as_ref()?.get(key);
        let text = |key| get(key)?.as_str();
        // A password in the URL may be renewed. A `Host` header can pick another site on the same server.
        let mut bare = url.clone();
        _ = bare.set_password(None);
        let headers = get("headers").and_then(toml::Value::as_table).into_iter().flatten();
        let hosts = headers.filter(|(name, _)| name.eq_ignore_ascii_case("host")).map(|(_, host)| host);
        let authority = text("ca").or(text("ca_file")).map(|ca| ca.split_whitespace().collect::<String>());
        Self {
            place: if url.scheme() == "file" { url.to_string() } else { origin(url) },
            address: fingerprint(&json!([bare.as_str(), hosts.collect::<Vec<_>>()]).to_string()),
            proxy: text("proxy").and_then(|proxy| Url::parse(proxy).ok()).as_ref().map(origin),
            trust: match (url.scheme(), text("pin_sha256"), authority) {
                ("file", ..) => Trust::File,
                (_, Some(pin), _) => Trust::Pin(pin.replace([':', ' '], "").to_lowercase()),
                (_, _, Some(authority)) => Trust::Authority(fingerprint(&authority)),
                ("https" | "mqtts", ..) => Trust::System,
                _ => Trust::Plaintext,
            },
        }
    }
}

pub(super) fn entries(table: &Option<toml::Value>) -> impl Iterator<Item = (&String, &toml::Value)> {
    table.iter().filter_map(toml::Value::as_table).flatten()
}
