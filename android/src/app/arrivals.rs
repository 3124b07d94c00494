//! The ways in which a config arrives. Each ends in a proposal, or in an alert that changes nothing.

use serde::{Deserialize, Serialize};
use umfeld::deploy::{Arrival, EnrolmentLink, Outcome, fetch_link};
use url::Url;

use super::{App, Job, messages::Order, nearby::Invitation, screen::Page, words::Words};

/// Longer than any QR code holds.
const LONGEST_ADDRESS: usize = 8192;

/// Where Java reads a config.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "from", rename_all = "snake_case")]
pub enum Source {
    BuiltIn,
    Pushed,
    Content { uri: String },
}

/// `umfeld://config?url=…&participant=…`
#[derive(Clone, Debug, PartialEq)]
pub struct Link {
    pub url: Url,
    pub participant: Option<String>,
}

#[derive(Debug, PartialEq)]
enum Address {
    Link(Link),
    Enrolment(EnrolmentLink),
    Visit(Invitation),
    Document,
}

impl Address {
    /// The app reads with its own rights, so another app must not point it at the app's own files.
    fn read(uri: &str) -> Option<Self> {
        let parsed = Url::parse(uri).ok().filter(|_| uri.len() <= LONGEST_ADDRESS)?;
        if let Ok(link) = uri.parse() {
            return Some(Self::Enrolment(link));
        }
        if parsed.scheme() == "umfeld" && parsed.host_str() == Some("nearby") {
            return Invitation::read(&parsed).map(Self::Visit);
        }
        let value = |key| parsed.query_pairs().find(|(name, _)| name == key).map(|(_, value)| value.into_owned());
        let host = parsed.host_str()?;
        if uri.starts_with("content://") {
            // Android decodes an authority before it looks the provider up.
            return (!host.contains("app.umfeld") && !host.contains('%')).then_some(Self::Document);
        }
        let url = Url::parse(&value("url")?).ok().filter(|url| matches!(url.scheme(), "https" | "http"))?;
        (parsed.scheme() == "umfeld" && host == "config")
            .then(|| Self::Link(Link { url, participant: value("participant") }))
    }
}

impl App {
    pub(super) fn opened(&mut self, uri: String) {
        match Address::read(&uri) {
            Some(Address::Document) => self.read(Source::Content { uri }),
            Some(Address::Link(link)) => self.go_to(Page::Link(link)),
            Some(Address::Enrolment(link)) => self.invited(link),
            Some(Address::Visit(invitation)) => self.invited_to_visit(invitation),
            None if uri.starts_with("umfeld://nearby") => {
                self.alert = Some((words!("failed"), words!("bad_visit_link")))
            }
            None => self.config_refused(words!("bad_link")),
        }
    }

    pub(super) fn read(&mut self, source: Source) {
        self.reading += 1;
        self.phone.order(&Order::Read { source });
    }

    pub(super) fn was_read(&mut self, source: Source, bytes: Option<String>, error: Option<String>) {
        self.reading = self.reading.saturating_sub(1);
        let bytes = bytes.map(|bytes| bytes.chars().map(|c| c as u8).collect::<Vec<_>>());
        match (source, bytes, error) {
            (Source::BuiltIn, bytes, _) => return self.found_built_in(bytes),
            (_, _, Some(error)) => self.config_refused(words!("unreadable", &error)),
            (Source::Pushed, Some(bytes), _) => self.offer(&bytes, Arrival::Pushed, None),
            (_, Some(bytes), _) => self.offer(&bytes, Arrival::Picked, None),
            (_, None, None) => {}
        }
        // Last, so that it can give way to the others.
        if self.built_in.is_none() && self.reading == 0 {
            self.read(Source::BuiltIn);
        }
    }

    fn found_built_in(&mut self, bytes: Option<Vec<u8>>) {
        let sum = bytes.as_deref().map(crc32fast::hash);
        let is_new = std::mem::replace(&mut self.memory.notes.built_in, sum) != sum;
        let chosen = |arrival| matches!(arrival, Arrival::Picked | Arrival::Pushed | Arrival::Link);
        let gives_way =
            matches!(self.page, Page::Link(_) | Page::Enrol(_) | Page::Paste(_) | Page::Visit(_) | Page::Nearby)
                || self.deployment.withdrawal().is_some()
                || self.deployment.pending().is_some_and(|proposal| chosen(proposal.arrival));
        if let Some(bytes) = bytes.as_ref().filter(|_| is_new && !gives_way) {
            self.offer(bytes, Arrival::BuiltIn, None);
        }
        self.built_in = Some(bytes);
    }

    pub(super) fn fetch(&mut self, url: String) {
        let clock = self.phone.clock.clone();
        self.fetching = Job::start(async move { fetch_link(&url, &clock).await.map_err(|trouble| trouble.reason) });
    }

    pub(super) fn fetched(&mut self, bytes: Result<Vec<u8>, String>) {
        let Page::Link(link) = self.page.clone() else { return };
        match bytes {
            Ok(bytes) => {
                self.go_to(Page::Home);
                self.offer(&bytes, Arrival::Link, link.participant.as_deref());
            }
            // The link stays, for another try.
            Err(reason) => self.config_refused(words!("fetch_failed", &reason)),
        }
    }

    pub(super) fn offer(&mut self, bytes: &[u8], arrival: Arrival, participant: Option<&str>) {
        match self.deployment.offer(bytes, arrival, participant) {
            Ok(Outcome::Proposed(_)) => self.review(),
            Ok(_) if arrival == Arrival::BuiltIn => {}
            Ok(_) => self.alert = Some((words!("unchanged"), words!("unchanged_why"))),
            Err(error) => self.config_refused(Words::error(&error)),
        }
    }

    fn config_refused(&mut self, why: Words) {
        self.alert = Some((words!("config_refused"), words!("nothing_changed", why)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_names_a_url_and_perhaps_a_participant() {
        let link = Address::read("umfeld://config?url=https%3A%2F%2Fexample.org%2Fa%3Fk%3D1&participant=P%C3%BC7");
        let url = Url::parse("https://example.org/a?k=1").unwrap();
        assert_eq!(link, Some(Address::Link(Link { url, participant: Some("Pü7".into()) })));
        assert_eq!(Address::read("content://downloads/document/primary%3Aa.toml"), Some(Address::Document));
    }

    #[test]
    fn nothing_leads_to_the_apps_own_files() {
        for uri in [
            "file:///data/data/app.umfeld/no_backup/deployment.json",
            "file://host/data/a",
            "android.resource://app.umfeld/raw/a",
            "content://app.umfeld.exports/a",
            "content://0@app.umfeld.exports/a",
            "content://app%2Eumfeld.exports/a",
            "umfeld://config?url=file%3A%2F%2F%2Fdata%2Fa",
            "umfeld://config",
            "umfeld://other?url=https://example.org",
        ] {
            assert_eq!(Address::read(uri), None, "{uri}");
        }
    }

    #[test]
    fn a_mangled_link_is_refused_or_has_a_host_to_show() {
        let mut rng = fastrand::Rng::with_seed(4);
        for _ in 0..5000 {
            let mut uri: Vec<_> = "umfeld://config?url=https%3A%2F%2Fexample.org%2Fa&participant=P07".chars().collect();
            for _ in 0..3 {
                let at = rng.usize(..uri.len());
                uri[at] = rng.choice("%@:/?&=#\\\0é\u{202e}[".chars().collect::<Vec<_>>()).unwrap();
            }
            if let Some(Address::Link(link)) = Address::read(&String::from_iter(uri)) {
                assert!(link.url.host_str().is_some_and(|host| host.is_ascii()));
            }
        }
    }
}
