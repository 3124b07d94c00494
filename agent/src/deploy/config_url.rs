//! `config_url`: a URL, or a table that also says how often to ask and how to log in.

use std::time::Duration;

use reqwest::Url;

use super::Endpoint;
use crate::{
    config::{Result, Section, Setting, units},
    sinks::{
        http::settings::{self as http, is_loopback},
        tls,
    },
};

pub const SETTINGS: &[Setting] = &[
    Setting { name: "url", default: "required", about: "An `https://` URL, or an `http://` one on loopback." },
    Setting { name: "every", default: "`\"15m\"`", about: "How often to ask for the file. At least a second." },
    Setting { name: "timeout", default: "`\"30s\"`", about: "How long that may take, with all redirects." },
];

const KEY: &str = "config_url";
/// Of an HTTP sink's settings, those that are about sending records.
const FOR_SINKS_ONLY: [&str; 2] = ["gzip", "allow_plaintext"];

pub struct ConfigUrl {
    pub every: Duration,
    pub(super) timeout: Duration,
    pub(super) http: http::Settings,
    /// The table as it was written.
    pub(super) settings: Option<toml::Value>,
}

impl ConfigUrl {
    pub fn read(top: &Section) -> Result<Option<Self>> {
        let (table, url) = match top.is_table(KEY).then(|| top.section(KEY)).transpose()?.flatten() {
            Some(table) => {
                let url = table.parsed("url", safe_url)?.ok_or_else(|| table.error("url", "is missing"))?;
                (table, url)
            }
            None => match top.parsed(KEY, safe_url)? {
                Some(url) => return Self::with_defaults(url).map(Some),
                None => return Ok(None),
            },
        };
        table.allow_only("key", Self::all_settings().map(|setting| setting.name))?;
        Self::new(&table, url).map(Some)
    }

    /// Its own, and those that it shares with an HTTP sink.
    pub fn all_settings() -> impl Iterator<Item = &'static Setting> {
        let all = [SETTINGS, http::SETTINGS, tls::SETTINGS].into_iter().flatten();
        all.filter(|setting| !FOR_SINKS_ONLY.contains(&setting.name))
    }

    pub(super) fn with_defaults(url: Url) -> Result<Self> {
        Section::with_empty(|table| Self::new(table, url))
    }

    fn new(table: &Section, url: Url) -> Result<Self> {
        let every = table.parsed("every", units::duration)?.unwrap_or(Duration::from_secs(15 * 60));
        if every < Duration::from_secs(1) {
            return Err(table.error("every", "must be at least \"1s\""));
        }
        Ok(Self {
            every,
            timeout: table.parsed("timeout", units::duration)?.unwrap_or(Duration::from_secs(30)),
            http: http::Settings::read(table, url, Default::default())?,
            settings: table.content(),
        })
    }

    /// Whether it leads to an Umfeld hub.
    pub(super) fn is_of_hub(&self) -> bool {
        self.http.url.path().ends_with(umfeld_client::fleet::CONFIG_PATH)
    }

    /// A client for the rest of that hub's API, with the same token and trust.
    pub fn hub_client(&self) -> anyhow::Result<umfeld_client::Hub> {
        let unusable = |trouble: crate::sensors::Trouble| anyhow::anyhow!(trouble.reason);
        let credentials = self.http.credentials().map_err(unusable)?;
        let token = credentials.token.map(|token| token.reveal()).transpose().map_err(unusable)?;
        let address = self.http.url.as_str().split(umfeld_client::fleet::CONFIG_PATH).next().unwrap_or_default();
        Ok(umfeld_client::Hub::new(address, &token.unwrap_or_default(), credentials.trust)?)
    }

    /// The machine that it connects to.
    pub fn first_hop(&self) -> &str {
        self.http.remote_host().unwrap_or("localhost")
    }

    pub(super) fn endpoint(&self) -> Endpoint {
        Endpoint::of(&self.http.url, &self.settings)
    }

    /// Without any part of the URL that could be a secret.
    pub fn place(&self) -> String {
        crate::sinks::origin(&self.http.url)
    }
}

/// Whoever can alter a config on its way decides where records go, so there is no way round TLS.
pub(super) fn safe_url(text: &str) -> std::result::Result<Url, String> {
    let url = Url::parse(text).map_err(|error| format!("not a URL: {error}"))?;
    let safe = url.scheme() == "https" || url.scheme() == "http" && is_loopback(&url);
    safe.then_some(url).ok_or_else(|| "a config is only fetched from an https:// URL".into())
}
