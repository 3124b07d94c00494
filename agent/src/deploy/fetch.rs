//! Gets a config's bytes over HTTPS.

use reqwest::{
    Response, StatusCode, Url,
    header::{
        CONTENT_TYPE, ETAG, HeaderMap, HeaderName, IF_MODIFIED_SINCE, IF_NONE_MATCH, LAST_MODIFIED, LOCATION,
        USER_AGENT,
    },
};
use umfeld_client::fleet::Report;

use super::{ConfigUrl, config_url::safe_url};
use crate::{
    clock::Clock,
    config::{MAX_BYTES, units},
    sensors::{State, Trouble},
    sinks::{
        Failure, FailureKind,
        http::reply::{self, Reply},
    },
};

const MAX_REDIRECTS: usize = 5;
const REMEDY: &str = "check the network, the config's URL, and that its server runs";

/// A file as the server last sent it.
#[derive(Clone)]
pub struct Download {
    pub bytes: Vec<u8>,
    /// Request headers that let the server answer "unchanged".
    conditions: HeaderMap,
}

/// Fetches a config once, from a link that someone opened.
pub async fn fetch_link(link: &str, clock: &Clock) -> Result<Vec<u8>, Trouble> {
    let url = safe_url(link).and_then(|url| ConfigUrl::with_defaults(url).map_err(|error| error.to_string()));
    let url = url.map_err(|fault| Trouble::new(State::Failed, fault, "ask for another link"))?;
    url.fetch(None, None, clock).await.map(|download| download.bytes).map_err(|failure| failure.trouble)
}

impl ConfigUrl {
    /// Gives `known` back if the file has not changed. Only a hub gets the report.
    pub(super) async fn fetch(
        &self,
        known: Option<Download>,
        report: Option<&Report>,
        clock: &Clock,
    ) -> Result<Download, Failure> {
        let _awake = clock.stay_awake();
        let late = || Failure::passing(format!("no answer within {}", units::show_duration(self.timeout)), REMEDY);
        clock.timeout(self.timeout, self.download(known, self.url_with(report))).await.ok_or_else(late)?
    }

    fn url_with(&self, report: Option<&Report>) -> Url {
        let (mut url, report) = (self.http.url.clone(), serde_json::json!(report.filter(|_| self.is_of_hub())));
        for (key, value) in report.as_object().into_iter().flatten() {
            value.as_str().into_iter().for_each(|value| _ = url.query_pairs_mut().append_pair(key, value));
        }
        url
    }

    async fn download(&self, known: Option<Download>, url: Url) -> Result<Download, Failure> {
        let mut response = self.request(url, known.as_ref().map(|known| known.conditions.clone())).await?;
        match (response.status(), known) {
            (StatusCode::OK, _) => {}
            (StatusCode::NOT_MODIFIED, Some(known)) => return Ok(known),
            (StatusCode::NOT_FOUND, _) if self.is_of_hub() => {
                return Err(lasting("the hub has no config for this device yet", "ask whoever runs it to set one"));
            }
            _ => return Err(refusal(&response)),
        }
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(no_answer)? {
            bytes.extend_from_slice(&chunk);
            if bytes.len() as u64 > MAX_BYTES {
                let reason = format!("the file is larger than the limit of {}", units::show_size(MAX_BYTES));
                return Err(lasting(reason, "check that the URL leads to a config"));
            }
        }
        let condition = |(has, asks): (HeaderName, HeaderName)| Some((asks, response.headers().get(has)?.clone()));
        // A date counts whole seconds, and so can miss a change. It is only used where there is no tag.
        let conditions = [(ETAG, IF_NONE_MATCH), (LAST_MODIFIED, IF_MODIFIED_SINCE)].into_iter().find_map(condition);
        Ok(Download { bytes, conditions: conditions.into_iter().collect() })
    }

    /// Follows redirects. Only the URL's own origin gets credentials.
    async fn request(&self, mut url: Url, conditions: Option<HeaderMap>) -> Result<Response, Failure> {
        let mut session = self.http.open().map_err(|trouble| lasting(trouble.reason, "correct `config_url`"))?;
        session.headers.remove(CONTENT_TYPE);
        let is_own = |url: &Url| url.origin() == self.http.url.origin();
        for _ in 0..=MAX_REDIRECTS {
            let request = session.client.get(url.clone()).headers(conditions.clone().unwrap_or_default());
            let request = request.header(USER_AGENT, concat!("umfeld/", env!("CARGO_PKG_VERSION")));
            let request = if is_own(&url) { request.headers(session.headers.clone()) } else { request };
            let response = request.send().await.map_err(no_answer)?;
            let location = response.headers().get(LOCATION).filter(|_| response.status().is_redirection());
            let Some(next) = location.and_then(|location| url.join(location.to_str().ok()?).ok()) else {
                return Ok(response);
            };
            let remedy = "put the file's final https:// address in the URL";
            if !is_own(&next) && next.scheme() != "https" {
                return Err(lasting("the server redirects to an address without TLS", remedy));
            }
            if !is_own(&next) && self.has_client_certificate() {
                return Err(lasting(
                    "the server redirects to another, which the client certificate is not for",
                    remedy,
                ));
            }
            url = next;
        }
        Err(lasting(format!("the server redirects more than {MAX_REDIRECTS} times"), "check the config's URL"))
    }

    fn has_client_certificate(&self) -> bool {
        super::scope::entries(&self.settings).any(|(key, _)| key.starts_with("cert"))
    }
}

/// What asking again soon will not cure.
fn lasting(reason: impl Into<String>, remedy: &str) -> Failure {
    Failure::set_up(Trouble::new(State::Failed, reason, remedy))
}

fn no_answer(error: reqwest::Error) -> Failure {
    match reply::explain(error) {
        tls @ Failure { kind: FailureKind::SetUp, .. } => tls,
        other => Failure::passing(other.trouble.reason, REMEDY),
    }
}

/// The body is never quoted: this goes into records.
fn refusal(response: &Response) -> Failure {
    let (status, headers) = (response.status(), response.headers().clone());
    let reason = format!("the server answered {status}");
    match (Reply { status, headers, body: String::new(), over_tls: true, format: Default::default() }).judge() {
        Err(Failure { trouble, kind }) if trouble.state == State::Denied => {
            Failure { kind, trouble: Trouble::new(State::Denied, reason, "check the token or password for the URL") }
        }
        Err(Failure { kind: kind @ (FailureKind::Passing { .. } | FailureKind::CutOff), .. }) => {
            Failure { kind, trouble: Trouble::new(State::Failed, reason, REMEDY) }
        }
        _ => lasting(reason, "check that the URL leads to a config"),
    }
}
