//! Posts each batch to a URL.

pub mod reply;
pub mod settings;

use std::io::Write;

use async_trait::async_trait;
use flate2::{Compression, write::GzEncoder};
use reply::Reply;
use reqwest::Method;
use settings::{Session, Settings};

use super::{Credentials, Failure, FailureKind, Sender, Transport, TransportKind, tls};
use crate::sensors::{State, Trouble};

pub const KIND: TransportKind = TransportKind {
    schemes: &["https", "http"],
    settings: &[settings::SETTINGS, tls::SETTINGS],
    build: |section, url, format| Ok(Box::new(Http { settings: Settings::read(section, url, format)?, session: None })),
};

/// How much of an answer is read.
const REPLY_BYTES: usize = 16 << 10;

struct Http {
    settings: Settings,
    /// Kept only while all goes well. After trouble, names and secrets are looked up afresh.
    session: Option<Session>,
}

#[async_trait(?Send)]
impl Transport for Http {
    async fn send(&mut self, mut body: Vec<u8>) -> Result<(), Failure> {
        if self.settings.format.one_at_a_time {
            // The line's end would become part of a form's last value.
            body.pop_if(|last| *last == b'\n');
        }
        let body = self.compressed(body);
        let session = self.session.take().map_or_else(|| self.settings.open(), Ok).map_err(Failure::set_up)?;
        let verdict = self.request(&session, Method::POST, body).await?.judge();
        if matches!(verdict, Ok(()) | Err(Failure { kind: FailureKind::Refused | FailureKind::TooLarge, .. })) {
            self.session = Some(session);
        }
        verdict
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
        let reply =
            self.request(&self.settings.open()?, Method::HEAD, Vec::new()).await.map_err(|failure| failure.trouble)?;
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
    async fn request(&self, session: &Session, method: Method, body: Vec<u8>) -> Result<Reply, Failure> {
        let request = session.client.request(method, self.settings.url.clone()).headers(session.headers.clone());
        let mut response = request.body(body).send().await.map_err(reply::explain)?;
        let mut start = Vec::new();
        while start.len() < REPLY_BYTES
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
