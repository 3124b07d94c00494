//! Requests, and what their failures mean.

use std::time::Duration;

use reqwest::{Method, RequestBuilder, Response, Url, header::CONTENT_TYPE, redirect::Policy};
use serde::{Serialize, de::DeserializeOwned};
use umfeld_model::api::Problem;

use crate::Trust;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

/// A hub, and the token to use there. Cheap to clone.
#[derive(Clone)]
pub struct Hub {
    http: reqwest::Client,
    url: Url,
    token: String,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    SetUp(String),
    #[error("cannot reach the hub: {0}")]
    Unreachable(String),
    #[error("{reason}")]
    Refused { status: u16, reason: String },
    /// As from a login portal, or a proxy whose hub is down.
    #[error("the answer (status {0}) is not a hub's")]
    NotAHub(u16),
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        let error = error.without_url();
        let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
        Self::Unreachable(causes.last().map(ToString::to_string).unwrap_or_default())
    }
}

impl Hub {
    /// `url` is the hub's address without `/v1`, such as `https://hub.example.org:7878`.
    pub fn new(url: &str, token: &str, trust: Trust) -> Result<Self, Error> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| Error::SetUp("a hub's address starts with https:// or http://".into()))?;
        let trust = if url.scheme() == "https" { trust } else { Trust::Authorities(rustls::RootCertStore::empty()) };
        let http = reqwest::Client::builder().use_preconfigured_tls(trust.tls().with_no_client_auth());
        let http = http.no_proxy().redirect(Policy::none()).connect_timeout(CONNECT_TIMEOUT).build()?;
        Ok(Self { http, url, token: token.into() })
    }

    /// For any route. Each part of the path is escaped.
    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.url.clone();
        url.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().extend(path);
        self.http.request(method, url).bearer_auth(&self.token)
    }

    /// A refusal is an error.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response, Error> {
        let response = request.send().await?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let Problem { error: reason } = read(response).await?;
        Err(Error::Refused { status: status.as_u16(), reason })
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T, Error> {
        read(self.send(self.request(Method::GET, path)).await?).await
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &[&str], message: &impl Serialize) -> Result<T, Error> {
        let json = serde_json::to_vec(message).map_err(|error| Error::SetUp(error.to_string()))?;
        read(self.send(self.request(Method::POST, path).header(CONTENT_TYPE, "application/json").body(json)).await?)
            .await
    }
}

async fn read<T: DeserializeOwned>(response: Response) -> Result<T, Error> {
    let status = response.status().as_u16();
    serde_json::from_slice(&response.bytes().await?).map_err(|_| Error::NotAHub(status))
}
