//! Where a survey goes. That is tried before the first scan, so that nobody walks for nothing.

use std::{
    fmt,
    fs::File,
    io::Write,
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::{Method, Url, header::CONTENT_ENCODING};
use serde_json::Value as Json;

use crate::{
    cli::output,
    config::suggestion,
    privacy::DeviceSecret,
    sinks::{SinkConfig, http::settings::Session},
};

const TIMEOUT: Duration = Duration::from_secs(60);

pub enum Destination {
    Hub(Box<Session>, Url),
    File(File, PathBuf),
    Printed,
}

/// The sink that leads to a hub, ready to apply its privacy rules.
pub fn hub_sink(mut sinks: Vec<SinkConfig>, name: Option<&str>, secret: &DeviceSecret) -> Result<Option<SinkConfig>> {
    sinks.retain(|sink| sink.transport.hub().is_some());
    let names = Vec::from_iter(sinks.iter().map(|sink| sink.name.as_str()));
    let at = match name {
        None if sinks.is_empty() => return Ok(None),
        None if sinks.len() == 1 => 0,
        None => bail!("several sinks lead to a hub; choose one of {} with --sink", names.join(", ")),
        Some(name) => (names.iter().position(|own| *own == name))
            .with_context(|| format!("no sink `{name}` leads to a hub; {}", suggestion(name, &names)))?,
    };
    let mut sink = sinks.swap_remove(at);
    ensure!(
        sink.privacy().zones.is_empty(),
        "the sink {} has private zones of its own, which a survey cannot heed; put them under [privacy]",
        sink.name
    );
    sink.unlock(secret);
    sink.prepare_privacy().map_err(|trouble| anyhow!("{trouble}"))?;
    Ok(Some(sink))
}

impl Destination {
    pub async fn open(file: Option<&Path>, sink: Option<&SinkConfig>) -> Result<Self> {
        match (file, sink.and_then(|sink| sink.transport.hub())) {
            (Some(file), _) if file == "-" => Ok(Self::Printed),
            (Some(file), _) => {
                let open = File::options().create(true).append(true).open(file);
                Ok(Self::File(open.with_context(|| format!("cannot write {}", file.display()))?, file.into()))
            }
            (None, None) => bail!("no sink of the config leads to a hub; name a file with --output"),
            (None, Some(http)) => {
                let (session, url) = (http.open().map_err(|trouble| anyhow!("{trouble}"))?, http.url.join("surveys")?);
                let asked = ask(&session, Method::GET, &url, &[]).await;
                asked.map_err(|error| anyhow!("{error:#}; --output FILE records for `umfeld-hub survey add`"))?;
                Ok(Self::Hub(session.into(), url))
            }
        }
    }

    pub async fn take(self, lines: &[u8]) -> Result<()> {
        match self {
            Self::Hub(session, url) => ask(&session, Method::POST, &url, lines).await,
            Self::File(mut file, _) => file.write_all(lines).context("cannot write the file"),
            Self::Printed => Ok(output::write(lines)?),
        }
    }
}

async fn ask(session: &Session, method: Method, url: &Url, body: &[u8]) -> Result<()> {
    let mut headers = session.headers.clone();
    headers.remove(CONTENT_ENCODING);
    let request = session.client.request(method, url.clone()).headers(headers).body(body.to_vec()).timeout(TIMEOUT);
    let unreachable = |error: reqwest::Error| anyhow::Error::from(error.without_url()).context("cannot reach the hub");
    let response = request.send().await.map_err(unreachable)?;
    let status = response.status();
    match serde_json::from_slice::<Json>(&response.bytes().await.map_err(unreachable)?) {
        Ok(answer) if status.is_success() && (answer.is_array() || answer["id"].is_string()) => Ok(()),
        Ok(ref answer) if let Some(cause) = answer["error"].as_str() => bail!("the hub refuses: {cause}"),
        _ => bail!("what answered with {status} is no hub"),
    }
}

impl fmt::Display for Destination {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Hub(..) => f.write_str("the hub"),
            Self::File(_, name) => name.display().fmt(f),
            Self::Printed => f.write_str("standard output"),
        }
    }
}
