//! Posts each batch to a URL.

mod contact;
pub mod hub;
pub mod reply;
pub mod settings;

use std::io::Write;

use async_trait::async_trait;
use flate2::{Compression, write::GzEncoder};
use hub::Hub;
use reply::Reply;
use reqwest::{Method, RequestBuilder, Url, header::CONTENT_LENGTH};
use settings::{Session, Settings};
use umfeld_model::format::Format;

use super::{Credentials, Failure, FailureKind, Sender, Transport, TransportKind, config::read_every, tls};
use crate::{
    config::{self, Section},
    sensors::{State, Trouble},
};

pub const KIND: TransportKind =
    TransportKind { schemes: &["https", "http"], settings: &[hub::SETTINGS, settings::SETTINGS, tls::SETTINGS], build };

/// How much of an answer is read.
const REPLY_BYTES: usize = 16 << 10;

struct Http {
    settings: Settings,
    /// Kept only while all goes well. After trouble, names and secrets are looked up afresh.
    session: Option<Session>,
}

fn build(section: &Section, url: Url, format: Format) -> config::Result<Box<dyn Transport>> {
    let is_hub = hub::is_hub(section, &url)?;
    let http = Http { settings: Settings::read(section, url, format)?, session: None };
    if !is_hub {
        return Ok(Box::new(http));
    }
    hub::check_format(section, format)?;
    Ok(Box::new(Hub::new(http, read_every(section)?)))
}

#[async_trait(?Send)]
impl Transport for Http {
    async fn send(&mut self, mut body: Vec<u8>) -> Result<(), Failure> {
        if self.settings.format.one_at_a_time {
            // The line's end would become part of a form's last value.
            body.pop_if(|last| *last == b'\n');
        }
        self.post(body, &[], REPLY_BYTES, |reply| reply.judge()).await
    }

    fn introduce(&mut self, _: &str, sender: &Sender) -> bool {
        self.settings.introduce(sender.device)
    }

    fn end_round(&mut self) {
        self.session = self.session.take().and_then(|session| self.settings.rested(session));
    }

    fn remote_host(&self) -> Option<&str> {
        self.settings.remote_host()
    }

    fn disconnect(&mut self) {
        self.session = None;
    }

    fn compressed(&self, body: Vec<u8>) -> Vec<u8> {
        if !self.settings.gzip {
            return body;
        }
        let mut zipper = GzEncoder::new(Vec::new(), Compression::default());
        zipper.write_all(&body).and_then(|()| zipper.finish()).expect("a Vec takes every write")
    }

    fn prepare(&mut self) -> Result<(), Trouble> {
        self.settings.open().map(drop)
    }

    fn credentials(&self) -> Result<Option<Credentials>, Trouble> {
        self.settings.credentials().map(Some)
    }

    async fn probe(&mut self) -> Result<(), Trouble> {
        let session = self.settings.open()?;
        let reply = self.ask(&session, self.request(&session, Method::HEAD), REPLY_BYTES).await;
        let reply = reply.map_err(|failure| failure.trouble)?;
        // An endpoint need not know HEAD, so only a few answers say anything about POST.
        match reply.judge() {
            Err(Failure { trouble, .. }) if reply.status.is_redirection() || trouble.state == State::Denied => {
                Err(trouble)
            }
            _ => Ok(()),
        }
    }
}

impl Http {
    async fn post<T>(
        &mut self,
        body: Vec<u8>,
        headers: &[(&str, String)],
        reply_bytes: usize,
        judge: impl FnOnce(Reply) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let body = self.compressed(body);
        let session = self.session.take().map_or_else(|| self.settings.open(), Ok).map_err(Failure::set_up)?;
        let mut request = self.request(&session, Method::POST);
        // Proxies refuse a POST that does not state its length.
        if body.is_empty() {
            request = request.header(CONTENT_LENGTH, 0);
        }
        let request = headers.iter().fold(request.body(body), |request, (name, value)| request.header(*name, value));
        let verdict = judge(self.ask(&session, request, reply_bytes).await?);
        if matches!(verdict, Ok(_) | Err(Failure { kind: FailureKind::Refused | FailureKind::TooLarge, .. })) {
            self.session = Some(session);
        }
        verdict
    }

    fn request(&self, session: &Session, method: Method) -> RequestBuilder {
        session.client.request(method, self.settings.url.clone()).headers(session.headers.clone())
    }

    async fn ask(&self, session: &Session, request: RequestBuilder, reply_bytes: usize) -> Result<Reply, Failure> {
        let mut response = request.send().await.map_err(reply::explain)?;
        let mut start = Vec::new();
        while start.len() < reply_bytes
            && let Some(chunk) = response.chunk().await.map_err(reply::explain)?
        {
            start.extend_from_slice(&chunk);
        }
        let mut body = String::from_utf8_lossy(&start).into_owned();
        // Only the words of a refusal are ever shown.
        if !response.status().is_success() {
            body = session.secrets.iter().fold(body, |body, secret| body.replace(secret, "***"));
        }
        let over_tls = self.settings.url.scheme() == "https";
        Ok(Reply {
            status: response.status(),
            headers: std::mem::take(response.headers_mut()),
            body,
            over_tls,
            format: self.settings.format,
        })
    }
}
