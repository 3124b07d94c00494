//! Redeems an enrolment link, and writes the config that leads to its hub.

use std::{fs, io, path::Path, time::Duration};

use anyhow::{Context, Result, anyhow, bail, ensure};
use reqwest::{Client, Url, redirect::Policy};
pub use umfeld_client::fleet::Link as EnrolmentLink;
use umfeld_client::{
    api::Problem,
    fleet::{CONFIG_PATH, Claim, Proof, Report, Verdict, Welcome},
};

use super::{ConfigUrl, fingerprint, report::Unused};
use crate::{
    agent::{random_id, replace_file},
    clock::Clock,
    config::Config,
    sinks::{http::reply::explain, netd},
};

const PATIENCE: Duration = Duration::from_secs(30);
const ANSWER_BYTES: usize = 64 << 10;

/// A device's place at a hub. It has no `Debug`: it holds the token.
pub struct Enrolment {
    link: EnrolmentLink,
    pub welcome: Welcome,
}

impl Enrolment {
    /// While the file `secret` stays, redeeming the link again gives the same answer. No other device can have it.
    pub async fn redeem(link: EnrolmentLink, secret: &Path, clock: &Clock) -> Result<Self> {
        let own = kept_secret(secret).with_context(|| format!("cannot write {}", secret.display()))?;
        // Another hub learns nothing that would be of use at this one.
        let claim = Claim { code: link.code.clone(), secret: fingerprint(&format!("{own} {}", link.hub)) };
        let _awake = clock.stay_awake();
        let welcome = clock.timeout(PATIENCE, ask(&link, &claim)).await;
        Ok(Self { welcome: welcome.with_context(|| format!("{} does not answer", link.hub))??, link })
    }

    /// It collects nothing by itself. Without a `token_file`, the token is in the text.
    pub fn config(&self, token_file: Option<&str>) -> String {
        let Welcome { device, token, label, ca } = &self.welcome;
        let pin = if let Proof::Pin(pin) = self.link.proof { Some(hex::encode(pin)) } else { None };
        let lines = |pairs: &[(&str, Option<&str>)]| {
            let line = |&(key, value): &(_, Option<&str>)| Some(format!("{key} = {}\n", toml::Value::from(value?)));
            String::from_iter(pairs.iter().filter_map(line))
        };
        let names = lines(&[("device", Some(device)), ("participant", label.as_deref())]);
        let polling = lines(&[
            ("url", Some(&format!("{}{CONFIG_PATH}", self.link.hub))),
            token_file.map_or(("token", Some(token)), |file| ("token_file", Some(file))),
            ("pin_sha256", pin.as_deref()),
            ("ca", ca.as_deref().filter(|_| matches!(self.link.proof, Proof::Authority(_)))),
        ]);
        format!(
            "# The hub proposes what is collected, and `umfeld consent` shows it.\n{names}\n[config_url]\n{polling}"
        )
    }

    /// Tells the hub how the device stands, and gives the config that it has for it.
    pub async fn poll(&self, report: &Report, clock: &Clock) -> Result<Vec<u8>> {
        let url = Config::parse(&self.config(None), Path::new("config"))?.config_url;
        let url: ConfigUrl = url.expect("the text has one");
        url.fetch(None, Some(report), clock)
            .await
            .map(|file| file.bytes)
            .map_err(|failure| anyhow!(failure.trouble.reason))
    }

    /// Says once why that config does not run. If it is lost, the hub shows the device as pending.
    pub fn tell(
        self,
        config: &[u8],
        verdict: Verdict,
        reason: Option<String>,
        clock: Clock,
    ) -> impl Future<Output = ()> + use<> {
        let report = Unused::new(config, verdict, reason).report(None);
        async move { _ = self.poll(&report, &clock).await }
    }
}

fn kept_secret(file: &Path) -> io::Result<String> {
    if let Some(secret) = fs::read_to_string(file).ok().filter(|secret| secret.len() >= 32) {
        return Ok(secret);
    }
    let (secret, file) = (random_id() + &random_id(), std::path::absolute(file)?);
    let name = file.file_name().unwrap_or_default().to_string_lossy();
    replace_file(file.parent().unwrap_or(&file), &name, secret.as_bytes(), true).map(|()| secret)
}

async fn ask(link: &EnrolmentLink, claim: &Claim) -> Result<Welcome> {
    let url = Url::parse(&format!("{}/v1/enrol", link.hub))?;
    let client = netd::where_needed(Client::builder()).redirect(Policy::none());
    let client = client.use_preconfigured_tls(link.proof.trust().tls().with_no_client_auth());
    let client = if umfeld_client::is_loopback(&url) { client.no_proxy() } else { client }.build()?;
    let unreached = |error| anyhow!("cannot reach {}: {}", link.hub, explain(error).trouble.reason);
    let mut response = client.post(url).body(serde_json::to_vec(claim)?).send().await.map_err(unreached)?;
    let mut body = Vec::new();
    while body.len() < ANSWER_BYTES
        && let Some(chunk) = response.chunk().await.map_err(unreached)?
    {
        body.extend_from_slice(&chunk);
    }
    if let Ok(Problem { error }) = serde_json::from_slice(&body) {
        bail!("{}", umfeld_model::printable(&error));
    }
    let welcome = serde_json::from_slice::<Welcome>(&body).ok().filter(|_| response.status().is_success());
    let welcome = welcome.with_context(|| format!("the answer ({}) is not a hub's", response.status()))?;
    let is_name = |name: &String| umfeld_model::check_name(name).is_ok();
    ensure!(is_name(&welcome.device) && welcome.label.iter().all(is_name), "the hub gave a name that cannot be used");
    Ok(welcome)
}
