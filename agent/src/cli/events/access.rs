//! Which hub a command talks to, and as whom.

use std::{
    env, fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, anyhow, bail};
use reqwest::Url;
use umfeld_client::{Hub, Trust};
use umfeld_model::printable;

use crate::{
    cli::Places,
    config::Config,
    sinks::{Credentials, SinkConfig},
};

pub const UPLOADS: &str = "/v1/records";
const TOKEN_VARIABLE: &str = "UMFELD_TOKEN";

#[derive(clap::Args)]
#[command(next_help_heading = "Hub")]
pub struct Access {
    /// The hub's address [default: that of the config's sink whose URL ends in /v1/records]
    #[arg(long, global = true, env = "UMFELD_HUB", value_name = "URL", hide_env_values = true)]
    hub: Option<String>,
    /// The file that holds the token [default: the variable UMFELD_TOKEN, or else that sink's token]
    #[arg(long, global = true, value_name = "FILE")]
    token_file: Option<PathBuf>,
    /// Trust only the certificate with this fingerprint
    #[arg(long, global = true, value_name = "SHA256", value_parser = Trust::pin)]
    pin: Option<Trust>,
    /// Trust only the authorities in this PEM file
    #[arg(long, global = true, value_name = "FILE", conflicts_with = "pin")]
    ca: Option<PathBuf>,
    /// Send the token over http:// to another machine
    #[arg(long, global = true)]
    allow_plaintext: bool,
}

impl Access {
    pub fn connect(self, places: &Places) -> Result<Hub> {
        let token = self.token_file.as_deref().map(read).transpose()?.or_else(|| env::var(TOKEN_VARIABLE).ok());
        let token = token.as_deref().map(|token| token.trim_start_matches('\u{feff}').trim());
        let token = token.filter(|token| !token.is_empty() || self.token_file.is_some());
        let authorities =
            |file: PathBuf| Trust::authorities(read(&file)?.as_bytes()).map_err(|fault| anyhow!("--ca: {fault}"));
        let trust = self.ca.map(authorities).transpose()?.or(self.pin);
        let named = self.hub.as_deref().filter(|url| !url.is_empty());
        let named = named.map(|url| url.trim_end_matches('/').trim_end_matches(UPLOADS));
        if let Some((url, token)) = named.zip(token) {
            let connect = if self.allow_plaintext { Hub::allowing_plaintext } else { Hub::new };
            return Ok(connect(url, token, trust.unwrap_or_default())?);
        }

        let config = places.or_service()?.config()?.unwrap_or_default();
        let (url, sink) = hub_of(&config, named)?;
        let of_sink = |trouble: crate::sensors::Trouble| anyhow!("sink {}: {}", printable(&sink.name), trouble.reason);
        let Credentials { token: own_token, trust: own_trust } =
            sink.transport.credentials().map_err(of_sink)?.context("the sink does not use HTTP")?;
        let token = match token {
            Some(token) => token.into(),
            None => own_token.with_context(no_token)?.reveal().map_err(of_sink)?,
        };
        // A valid config has allowed it, if its URL needs that.
        Ok(Hub::allowing_plaintext(url.as_str(), &token, trust.unwrap_or(own_trust))?)
    }
}

/// A sink's token goes to no hub but its own.
fn hub_of<'a>(config: &'a Config, named: Option<&str>) -> Result<(Url, &'a SinkConfig)> {
    let named = named.map(Url::parse).transpose().context("a hub's address starts with https:// or http://")?;
    let hubs = config.sinks.iter().filter(|sink| sink.url.scheme().starts_with("http")).filter_map(|sink| {
        let url = Url::parse(&(sink.place() + sink.url.path().strip_suffix(UPLOADS)?)).ok()?;
        named.as_ref().is_none_or(|named| *named == url).then_some((url, sink))
    });
    let hubs = Vec::from_iter(hubs);
    match hubs.first() {
        Some(first) if hubs.iter().all(|(url, _)| *url == first.0) => Ok(first.clone()),
        Some(_) => bail!("the config sends to more than one hub; choose one with --hub"),
        None if named.is_some() => bail!(no_token()),
        None => bail!("no hub is known; name one with --hub or UMFELD_HUB, or use a config that sends to one"),
    }
}

fn no_token() -> String {
    format!("there is no token for this hub; give one with --token-file or {TOKEN_VARIABLE}")
}

fn read(file: &Path) -> Result<String> {
    fs::read_to_string(file).with_context(|| format!("cannot read {}", file.display()))
}
