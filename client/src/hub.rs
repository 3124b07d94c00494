//! Requests and their answers.

use std::{
    net::IpAddr,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use reqwest::{Method, RequestBuilder, Response, Url, header::CONTENT_TYPE, redirect::Policy};
use rustls::{ClientConfig, RootCertStore};
use serde::{Serialize, de::DeserializeOwned};
use umfeld_model::api::Problem;

use crate::{Error, Trust};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);
/// For a message and its whole answer.
const TIMEOUT: Duration = Duration::from_secs(60);
/// For any request, which may be a download that the hub first has to prepare.
const LONGEST_SILENCE: Duration = Duration::from_secs(3600);
/// Less than the hub's own patience, so that no request meets a connection as it closes.
const LONGEST_IDLE: Duration = Duration::from_secs(60);
/// Room for a list of a million subscriptions.
const ANSWER_BYTES: usize = 256 << 20;
const REFUSAL_BYTES: usize = 2 << 20;

/// A hub, and the token to use there. Cheap to clone, and clones share their connections.
#[derive(Clone)]
pub struct Hub {
    http: Arc<Mutex<reqwest::Client>>,
    tls: Arc<ClientConfig>,
    url: Url,
    token: String,
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost" || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.is_loopback())
}

impl Hub {
    /// `url` is the hub's address without `/v1`, such as `https://hub.example.org:7878`. It can be
    /// `http://` only on loopback.
    pub fn new(url: &str, token: &str, trust: Trust) -> Result<Self, Error> {
        let hub = Self::allowing_plaintext(url, token, trust)?;
        if hub.url.scheme() == "http" && !is_loopback(&hub.url) {
            return Err(Error::SetUp("the token would travel unencrypted; use https://, or allow plaintext".into()));
        }
        Ok(hub)
    }

    /// Like [`new`](Self::new), for a network that is trusted with the token.
    pub fn allowing_plaintext(url: &str, token: &str, trust: Trust) -> Result<Self, Error> {
        let url = Url::parse(url).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let url = url.ok_or_else(|| Error::SetUp("a hub's address starts with https:// or http://".into()))?;
        if token.contains(char::is_control) {
            return Err(Error::SetUp("the token holds a line break or another control character".into()));
        }
        let trust = if url.scheme() == "https" { trust } else { Trust::Authorities(RootCertStore::empty()) };
        let tls = trust.tls().with_no_client_auth();
        Ok(Self { http: Arc::new(Mutex::new(http(&tls)?)), tls: tls.into(), url, token: token.into() })
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    /// For any route. Each part of the path is escaped.
    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.url.clone();
        url.path_segments_mut().expect("an HTTP URL has a path").pop_if_empty().extend(path);
        self.http().request(method, url).bearer_auth(&self.token)
    }

    /// A refusal is an error.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response, Error> {
        let response = request.send().await.inspect_err(|_| self.forget_connections())?;
        let status = response.status();
        if status.is_success() || status == reqwest::StatusCode::NOT_MODIFIED {
            return Ok(response);
        }
        let Problem { error: reason } = read(response, REFUSAL_BYTES).await?;
        Err(Error::Refused { status: status.as_u16(), reason })
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &[&str]) -> Result<T, Error> {
        self.ask(self.request(Method::GET, path)).await
    }

    pub async fn post<T: DeserializeOwned>(&self, path: &[&str], message: &impl Serialize) -> Result<T, Error> {
        self.ask(self.posting(path, json(message)?)).await
    }

    pub(crate) fn posting(&self, path: &[&str], json: Vec<u8>) -> RequestBuilder {
        self.request(Method::POST, path).header(CONTENT_TYPE, "application/json").body(json)
    }

    pub(crate) async fn ask<T: DeserializeOwned>(&self, request: RequestBuilder) -> Result<T, Error> {
        read(self.send(request.timeout(TIMEOUT)).await?, ANSWER_BYTES).await
    }

    /// For a request that the hub answers with no content. A login portal's 200 proves nothing.
    pub(crate) async fn tell(&self, request: RequestBuilder, timeout: Option<Duration>) -> Result<(), Error> {
        match self.send(request.timeout(timeout.unwrap_or(TIMEOUT))).await?.status().as_u16() {
            204 => Ok(()),
            status => Err(Error::NotAHub(status)),
        }
    }

    /// After a change of address, idle connections are as dead as the one that failed, and show no sign of it.
    pub(crate) fn forget_connections(&self) {
        if let Ok(fresh) = http(&self.tls) {
            *self.http() = fresh;
        }
    }

    fn http(&self) -> MutexGuard<'_, reqwest::Client> {
        self.http.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn http(tls: &ClientConfig) -> reqwest::Result<reqwest::Client> {
    let builder = reqwest::Client::builder().use_preconfigured_tls(tls.clone()).no_proxy().redirect(Policy::none());
    builder.connect_timeout(CONNECT_TIMEOUT).read_timeout(LONGEST_SILENCE).pool_idle_timeout(LONGEST_IDLE).build()
}

pub(crate) fn json(message: &impl Serialize) -> Result<Vec<u8>, Error> {
    serde_json::to_vec(message).map_err(|error| Error::SetUp(error.to_string()))
}

/// `reqwest` has this only behind a feature.
pub(crate) fn with_query(request: RequestBuilder, query: &str) -> Result<RequestBuilder, Error> {
    let (http, request) = request.build_split();
    let mut request = request?;
    request.url_mut().set_query(Some(query));
    Ok(RequestBuilder::from_parts(http, request))
}

pub(crate) async fn read<T: DeserializeOwned>(response: Response, limit: usize) -> Result<T, Error> {
    let not_a_hub = Error::NotAHub(response.status().as_u16());
    serde_json::from_slice(&body(response, limit).await?).map_err(|_| not_a_hub)
}

pub(crate) async fn body(mut response: Response, limit: usize) -> Result<Vec<u8>, Error> {
    let (not_a_hub, mut body) = (Error::NotAHub(response.status().as_u16()), Vec::new());
    while let Some(chunk) = response.chunk().await? {
        if body.len() + chunk.len() > limit {
            return Err(not_a_hub);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_travels_unencrypted_only_to_loopback_unless_that_is_allowed() {
        let is_taken = |url| Hub::new(url, "t", Trust::Pin([0; 32])).is_ok();
        assert!(
            ["http://localhost:1", "http://127.0.0.2", "http://[::1]", "https://hub.test"].into_iter().all(is_taken)
        );
        assert!(!["http://hub.test", "http://localhost.test", "hub.test:7878", "file:///"].into_iter().any(is_taken));
        assert!(Hub::allowing_plaintext("http://hub.test", "t", Trust::System).is_ok());
    }
}
