//! What an HTTP sink's table says, and the client that follows from it.

use std::time::Duration;

use reqwest::{
    Client, Proxy, Url,
    header::{
        AUTHORIZATION, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE, HeaderMap, HeaderName, HeaderValue,
        TRANSFER_ENCODING,
    },
    redirect::Policy,
};
use rustls::ClientConfig;
pub use umfeld_client::is_loopback;
use umfeld_model::format::Format;

use crate::{
    config::{self, Section, Setting, units},
    sensors::{State, Trouble},
    sinks::{Credentials, netd, secret::Secret, services, tls::Tls},
};

pub const SETTINGS: &[Setting] = &[
    Setting { name: "token_env", default: "none", about: "The environment variable that holds a bearer token." },
    Setting {
        name: "token_file",
        default: "none",
        about: "The file that holds it. It is read again after each failure.",
    },
    Setting { name: "token", default: "none", about: "The token itself." },
    Setting { name: "username", default: "none", about: "For basic authentication." },
    Setting { name: "password_env", default: "none", about: "The environment variable that holds its password." },
    Setting { name: "password_file", default: "none", about: "The file that holds it." },
    Setting { name: "password", default: "none", about: "The password itself." },
    Setting { name: "headers", default: "none", about: "A table of further request headers." },
    Setting { name: "gzip", default: "`false`", about: "Compresses the body, with `Content-Encoding: gzip`." },
    Setting {
        name: "proxy",
        default: "`HTTPS_PROXY` and its kin, except for loopback",
        about: "An `http://`, `socks5://` or `socks5h://` URL.",
    },
];

/// Routers forget a connection that is idle for much longer, and tell neither end.
const LONGEST_IDLE: Duration = Duration::from_secs(120);

pub struct Settings {
    pub url: Url,
    pub format: Format,
    pub gzip: bool,
    keeps_connection: bool,
    headers: HeaderMap,
    /// They give way to `headers`.
    sender_headers: Vec<(HeaderName, String)>,
    token: Option<Secret>,
    username: Option<String>,
    password: Option<Secret>,
    proxy: Option<(Url, Proxy)>,
    tls: Tls,
}

/// A client with its connections, and the credentials as they were when it was made.
pub struct Session {
    pub client: Client,
    tls: ClientConfig,
    pub headers: HeaderMap,
    /// What must be taken out of anything that the endpoint says.
    pub secrets: Vec<String>,
}

impl Settings {
    pub fn read(section: &Section, url: Url, format: Format) -> config::Result<Self> {
        let gzip = section.get("gzip")?.unwrap_or(false);
        let mut headers = HeaderMap::from_iter([(CONTENT_TYPE, HeaderValue::from_static(format.media_type))]);
        if gzip {
            headers.insert(CONTENT_ENCODING, HeaderValue::from_static("gzip"));
        }
        if let Some(table) = section.section("headers")? {
            for key in table.keys() {
                let name = HeaderName::try_from(key).map_err(|_| table.error(key, "not a header's name"))?;
                if [CONTENT_LENGTH, CONTENT_ENCODING, TRANSFER_ENCODING].contains(&name) {
                    return Err(table.error(key, "the agent sets this header itself").help("remove it"));
                }
                headers.extend(table.parsed(key, HeaderValue::from_str)?.map(|value| (name, value)));
            }
        }

        let (token, password) = (Secret::read(section, "token")?, Secret::read(section, "password")?);
        let username = section.text("username")?.map(String::from);
        if let Some(password) = password.as_ref().filter(|_| username.is_none()) {
            return Err(section.error(password.key(), "needs a `username`"));
        }
        let in_url = !url.username().is_empty() || url.password().is_some();
        if [token.is_some(), username.is_some(), in_url, headers.contains_key(AUTHORIZATION)]
            .iter()
            .filter(|&&way| way)
            .count()
            > 1
        {
            let help = "keep one of: a token, a username, a user in the URL, an Authorization header";
            return Err(section.error("url", "the sink has more than one way to log in").help(help));
        }

        let proxy = section.parsed("proxy", |text| {
            let url = Url::parse(text).ok().filter(|url| ["http", "socks5", "socks5h"].contains(&url.scheme()));
            url.and_then(|url| Some((url.clone(), Proxy::all(url).ok()?)))
                .ok_or("expected an http://, socks5:// or socks5h:// URL")
        })?;
        let local = is_loopback(&url) && proxy.as_ref().is_none_or(|(proxy, _)| is_loopback(proxy));
        let tls = Tls::read(section, url.scheme() == "https", local)?;
        let keeps_connection = section.parsed("every", units::duration)?.is_none_or(|every| every <= LONGEST_IDLE);
        Ok(Self {
            url,
            format,
            gzip,
            sender_headers: Vec::new(),
            keeps_connection,
            headers,
            token,
            username,
            password,
            proxy,
            tls,
        })
    }

    /// Says whether requests name the device.
    pub fn introduce(&mut self, device: &str) -> bool {
        self.sender_headers = services::sender_headers(self.format, &self.url, self.username.as_deref(), device);
        !self.sender_headers.is_empty()
    }

    /// A hub also takes its token as a password.
    pub fn credentials(&self) -> Result<Credentials, Trouble> {
        Ok(Credentials { token: self.token.clone().or_else(|| self.password.clone()), trust: self.tls.trust()? })
    }

    pub fn remote_host(&self) -> Option<&str> {
        let first_hop = self.proxy.as_ref().map_or(&self.url, |(proxy, _)| proxy);
        first_hop.host_str().filter(|_| !is_loopback(first_hop))
    }

    /// Without its connection, if the next round is too far off for that.
    pub fn rested(&self, session: Session) -> Option<Session> {
        if self.keeps_connection {
            return Some(session);
        }
        Some(Session { client: self.client(&session.tls).ok()?, ..session })
    }

    fn client(&self, tls: &ClientConfig) -> reqwest::Result<Client> {
        // Keep-alive probes would wake a phone's radio, and an idle timer the processor, for nothing.
        let builder = netd::where_needed(Client::builder())
            .use_preconfigured_tls(tls.clone())
            .user_agent(concat!("umfeld/", env!("CARGO_PKG_VERSION")))
            .redirect(Policy::none())
            .tcp_keepalive(None)
            .pool_idle_timeout(None)
            .pool_max_idle_per_host(1);
        match &self.proxy {
            Some((_, proxy)) => builder.proxy(proxy.clone()),
            None if is_loopback(&self.url) => builder.no_proxy(),
            None => builder,
        }
        .build()
    }

    pub fn open(&self) -> Result<Session, Trouble> {
        let unusable = |error: reqwest::Error| {
            Trouble::new(State::Failed, error.without_url().to_string(), "check the sink's settings")
        };
        let tls = self.tls.client_config()?;
        let client = self.client(&tls).map_err(unusable)?;

        let token = self.token.as_ref().map(Secret::reveal).transpose()?;
        let password = self.password.as_ref().map(Secret::reveal).transpose()?;
        let mut request = client.post(self.url.clone()).headers(self.headers.clone());
        if let Some(token) = &token {
            request = request.header(AUTHORIZATION, format!("{} {token}", self.format.token_scheme));
        }
        if let Some(username) = &self.username {
            request = request.basic_auth(username, password.as_ref());
        }
        let request = request.build().map_err(|error| match &self.token {
            Some(token) => token.trouble("holds characters that a header cannot"),
            None => unusable(error),
        })?;
        let mut headers = request.headers().clone();

        let header_words = headers.iter().filter(|(name, _)| ![CONTENT_TYPE, CONTENT_ENCODING].contains(name));
        let header_words = header_words.filter_map(|(_, value)| value.to_str().ok()?.rsplit(' ').next());
        let long_in_url = self
            .url
            .as_str()
            .split(['/', '?', '&', '=', '@', ':'])
            .filter(|part| part.len() >= 12 && Some(*part) != self.url.host_str());
        let in_query = self.url.query_pairs().map(|(_, value)| value.into_owned());
        let secrets = header_words
            .chain(long_in_url)
            .chain(self.url.password())
            .map(String::from)
            .chain(in_query)
            .chain(token)
            .chain(password);
        let mut secrets: Vec<_> = secrets.filter(|secret| secret.len() >= 4).collect();
        // An endpoint may repeat a secret with its punctuation escaped.
        let parts = secrets.iter().flat_map(|secret| secret.split(|c: char| !c.is_ascii_alphanumeric()));
        let parts: Vec<_> = parts.filter(|part| part.len() >= 6).map(String::from).collect();
        secrets.extend(parts);
        // A user in the URL gets its header with each request.
        if self.token.is_none() && self.username.is_none() && !self.headers.contains_key(AUTHORIZATION) {
            headers.remove(AUTHORIZATION);
        }
        for (name, value) in &self.sender_headers {
            headers.entry(name).or_insert(value.parse().expect("it is plain ASCII"));
        }
        Ok(Session { client, tls, headers, secrets })
    }
}
