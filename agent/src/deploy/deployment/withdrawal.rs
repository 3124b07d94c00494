//! Leaving a hub: collecting ends at once, and the hub is asked to erase the device until it confirms that.

use anyhow::{Context, Result, ensure};
use reqwest::{Method, StatusCode};
use serde::{Deserialize, Serialize};

use super::Deployment;
use crate::{
    clock::Clock,
    config::Config,
    deploy::ConfigUrl,
    sensors::{Condition, State},
    sinks::{Failure, http::reply::explain},
};

/// How far the erasure is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Withdrawal {
    /// With why the last attempt failed, if there was one.
    Asking(Option<String>),
    Erased,
    /// The hub takes the token no more, and has not erased the device.
    Refused,
}

impl Withdrawal {
    pub(in crate::deploy) fn condition(&self) -> Condition {
        let (state, progress, remedy) = match self {
            Self::Asking(None) => (State::Waiting, "the hub has yet to be asked for erasure".into(), ""),
            Self::Asking(Some(fault)) => (
                State::Waiting,
                format!("the hub has not confirmed the erasure: {fault}"),
                "a running agent keeps asking; so does each `umfeld withdraw`",
            ),
            Self::Erased => (State::Working, "the hub has erased this device and revoked its token".into(), ""),
            Self::Refused => (
                State::Denied,
                "the hub no longer takes this device's token, and may still hold its records".into(),
                "ask whoever runs the hub to erase the device",
            ),
        };
        Condition::new(state, format!("withdrawn, and collecting nothing; {progress}"), remedy)
    }
}

impl Deployment {
    /// The hub that the config comes from, and the device's name there.
    pub fn hub(&self) -> Option<(ConfigUrl, String)> {
        let Config { config_url, device, .. } = self.assemble(self.state().last_good()?).ok()?;
        config_url.filter(ConfigUrl::is_of_hub).zip(device.map(Into::into))
    }

    pub fn withdrawal(&self) -> Option<Withdrawal> {
        self.state().withdrawal.clone()
    }

    /// From now on the config has no sensor and no sink, and each poll asks for erasure.
    pub fn withdraw(&self) -> Result<()> {
        self.hub().context("this device is not enrolled at a hub")?;
        self.change(|state| {
            state.withdrawal.get_or_insert(Withdrawal::Asking(None));
            state.pending = None;
        })?;
        self.polling().borrow_mut().start_over();
        Ok(())
    }

    /// Asks now and then again and again, for a device on which no agent runs.
    pub async fn pursue_withdrawal(&self, clock: &Clock) {
        while let Some(Withdrawal::Asking(_)) = self.withdrawal() {
            self.poll(clock).await;
            let due = self.polling().borrow().due;
            if let Some(Withdrawal::Asking(_)) = self.withdrawal() {
                clock.sleep_until(due).await;
            }
        }
    }

    /// Gives what failed, if it is to be tried again.
    pub(in crate::deploy) async fn ask_for_erasure(&self, clock: &Clock) -> Option<Failure> {
        let (url, device) = self.hub().filter(|_| matches!(self.withdrawal(), Some(Withdrawal::Asking(_))))?;
        let _awake = clock.stay_awake();
        let answer = clock.timeout(url.timeout, url.erase(&device)).await.context("it does not answer").flatten();
        let fault = answer.as_ref().err().map(ToString::to_string);
        _ = self.change(|state| {
            // Another request may have got further meanwhile.
            if let Some(progress @ Withdrawal::Asking(_)) = &mut state.withdrawal {
                *progress = answer.unwrap_or(Withdrawal::Asking(fault.clone()));
            }
        });
        fault.map(|fault| Failure::passing(fault, ""))
    }
}

impl ConfigUrl {
    async fn erase(&self, device: &str) -> Result<Withdrawal> {
        let session = self.http.open().map_err(|trouble| anyhow::anyhow!(trouble.reason))?;
        let ask = async |method, path: &[&str]| {
            let mut url = self.http.url.clone();
            url.path_segments_mut().expect("an HTTP URL has a path").pop().extend(path);
            let response = session.client.request(method, url).headers(session.headers.clone()).send().await;
            let status = response.map_err(|error| anyhow::anyhow!(explain(error).trouble.reason))?.status();
            ensure!(matches!(status, StatusCode::NO_CONTENT | StatusCode::UNAUTHORIZED), "it answered {status}");
            Ok(status == StatusCode::NO_CONTENT)
        };
        // The token may be gone because of an erasure whose answer was lost, or because it was only revoked.
        let is_erased = ask(Method::DELETE, &["devices", device]).await? || ask(Method::GET, &["erasure"]).await?;
        Ok(if is_erased { Withdrawal::Erased } else { Withdrawal::Refused })
    }
}
