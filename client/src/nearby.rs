//! Finds the content near a device: tells the hub as little as it can, and carries on without it.

mod cache;
mod rules;

use std::{collections::HashMap, time::Duration};

pub use cache::Cache;
use reqwest::{
    Method, RequestBuilder, Response, StatusCode,
    header::{ETAG, IF_NONE_MATCH},
};
use umfeld_model::{
    Fields, Record, Text, Time,
    content::{Bloom, Catalogue, Findings, Found, Provisions, Scan, Steady, TAG_NAMESPACE},
    filter::Latest,
    node,
};

use crate::{
    Error, Hub,
    error::NO_ANSWER,
    hub::{body, json, read, with_query},
};

/// How often the hub's filter is checked, and so how long a new rule can go unnoticed.
const FILTER_MS: i64 = 30_000;
/// How often the cache is renewed while its nodes are heard.
const PROVISIONS_MS: i64 = 300_000;
/// How long a false positive is remembered. In a small filter, a rule for it would change no bit.
const VERDICT_MS: i64 = 3_600_000;
/// After this the cache answers, so that a visitor with a poor signal is not kept waiting.
const PATIENCE: Duration = Duration::from_secs(3);
/// For an answer that has begun. The filter of a million nodes has over a megabyte.
const DOWNLOAD_PATIENCE: Duration = Duration::from_secs(30);
/// How long the hub is left alone after it could not be reached.
const OFFLINE_MS: i64 = 15_000;
/// So many late visits go with one look, so that none is held up for long.
const LATE_AT_ONCE: usize = 10;
const ANSWER_BYTES: usize = 32 << 20;

#[derive(Default)]
pub struct Options {
    /// If given, only nodes whose name starts with it count, and phones and laptops that advertise.
    pub prefix: Option<Text>,
    /// Tells apart those who share a token.
    pub visitor: Option<Text>,
    /// For an owner who walks the floor: logs no visits.
    pub is_trial: bool,
}

pub struct Nearby {
    hub: Hub,
    options: Options,
    cache: Cache,
    cache_changed: bool,
    catalogue: Catalogue,
    /// With its ETag, and when it was last checked.
    filter: Option<(Bloom, String, Time)>,
    /// Of the nodes that passed this filter, whether the hub does name them, and when it said so.
    asked: HashMap<Vec<Text>, (bool, Time)>,
    offline: Option<(String, Time)>,
    steady: Steady,
    /// What lingers in `steady` was heard in a private place.
    was_private: bool,
}

pub struct Sight {
    /// Strongest first, each with why it matched.
    pub items: Vec<Found>,
    /// If they come from the cache, why.
    pub offline: Option<String>,
    /// How many nodes the hub was told of. With none, there was no lookup.
    pub disclosed: usize,
}

fn age(then: Time, now: Time) -> i64 {
    (now.millis() - then.millis()).abs()
}

fn names(node: &Fields) -> Vec<Text> {
    node::spellings(node).collect()
}

impl Options {
    /// Android cannot name a single advertisement, so there the namespace stands for the prefix.
    pub fn admits(&self, node: &Fields) -> bool {
        let Some(prefix) = &self.prefix else { return true };
        let text = |key| node.get(key)?.as_str();
        let is_ours = |name: &str| name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix));
        text("namespace") == Some(TAG_NAMESPACE) || ["ssid", "name"].into_iter().filter_map(text).any(is_ours)
    }
}

impl Nearby {
    /// The cache must be that of this hub: it holds visits that are still to be reported.
    pub fn new(hub: Hub, options: Options, cache: Cache) -> Self {
        let (catalogue, (filter, asked, offline, steady)) = (cache.catalogue(), Default::default());
        Self {
            hub,
            options,
            cache,
            cache_changed: false,
            catalogue,
            filter,
            asked,
            offline,
            steady,
            was_private: false,
        }
    }

    /// The cache, if it has changed since the last call.
    pub fn changed_cache(&mut self) -> Option<&Cache> {
        std::mem::take(&mut self.cache_changed).then_some(&self.cache)
    }

    /// Has the next look check the hub's filter, as after publishing.
    pub fn refresh(&mut self) {
        (self.offline, self.filter) = (None, None);
    }

    /// Fetches the filter while the radios scan, so that the first look need not wait for it. Fails like a look.
    pub async fn prepare(&mut self, now: Time) -> Result<(), Error> {
        let outcome = self.check_filter(now).await.map(drop);
        self.note(outcome, now).map(drop)
    }

    /// Takes what all radios hear now. `position` has `lat` and `lon`, and is sent only if some rule has a zone.
    /// Fails only if the hub refuses the token.
    pub async fn look(&mut self, nodes: Vec<Fields>, position: &Fields, now: Time) -> Result<Sight, Error> {
        self.visit(nodes, position, now, true).await
    }

    /// The same for a recorded scan. The hub is told its time, so that an old one is no live visit.
    pub async fn look_back(&mut self, nodes: Vec<Fields>, position: &Fields, then: Time) -> Result<Sight, Error> {
        self.visit(nodes, position, then, false).await
    }

    /// For a place that is to stay private: the hub learns nothing of it, now or later.
    pub fn look_in_cache(&mut self, nodes: Vec<Fields>, position: &Fields, now: Time) -> Vec<Found> {
        let scan = self.hear(nodes, position, now);
        self.was_private = true;
        self.steady.show(self.recall(&scan))
    }

    async fn visit(&mut self, nodes: Vec<Fields>, position: &Fields, now: Time, is_live: bool) -> Result<Sight, Error> {
        if std::mem::take(&mut self.was_private) {
            self.steady = Steady::default();
        }
        let scan = self.hear(nodes, position, now);
        if self.offline.as_ref().is_none_or(|(_, since)| age(*since, now) > OFFLINE_MS) {
            let outcome = self.ask(&scan, is_live).await;
            if let Some((found, disclosed)) = self.note(outcome, now)? {
                self.report_late().await;
                return Ok(Sight { items: self.steady.show(found), offline: None, disclosed });
            }
        }
        let found = self.recall(&scan);
        if !self.options.is_trial {
            self.cache_changed |= self.cache.note_visit(&self.catalogue, scan, &found, self.options.visitor.clone());
        }
        let offline = self.offline.clone().map(|(cause, _)| cause);
        Ok(Sight { items: self.steady.show(found), offline, disclosed: 0 })
    }

    fn hear(&mut self, mut nodes: Vec<Fields>, position: &Fields, time: Time) -> Record {
        nodes.retain(|node| self.options.admits(node));
        let nodes = Some(self.steady.hear(nodes, time));
        Record { sensor: "scan".into(), time, values: position.clone(), nodes, ..Record::default() }
    }

    /// Gives `None` if the hub is out of reach.
    fn note<T>(&mut self, outcome: Result<T, Error>, now: Time) -> Result<Option<T>, Error> {
        if let Err(refusal @ Error::Refused { status: 401 | 403, .. }) = outcome {
            return Err(refusal);
        }
        self.offline = outcome.as_ref().err().map(|error| (error.to_string(), now));
        Ok(outcome.ok())
    }

    fn recall(&self, scan: &Record) -> Vec<Found> {
        self.catalogue.look(scan, Latest::default).iter().flat_map(|found| found.items(true)).collect()
    }

    async fn ask(&mut self, heard: &Record, is_live: bool) -> Result<(Vec<Found>, usize), Error> {
        let now = heard.time;
        let bloom = self.check_filter(now).await?;
        let mut nodes = Vec::from_iter(heard.nodes.iter().flatten().filter_map(|node| bloom.disclose(node)));
        let values = if bloom.wants_position() { heard.values.clone() } else { Fields::new() };
        self.asked.retain(|_, (_, then)| age(*then, now) <= VERDICT_MS);
        nodes.retain(|node| self.asked.get(&names(node)).is_none_or(|(is_named, _)| *is_named));
        let disclosed = nodes.len();
        self.provide(&mut nodes, PROVISIONS_MS, now).await?;
        if nodes.is_empty() {
            return Ok((Vec::new(), disclosed));
        }
        let (time, visitor) = ((!is_live).then_some(now), self.options.visitor.clone());
        let mut scan = Scan { nodes, values, time, visitor, explain: true };
        let found = self.look_up(&scan).await?.items;
        // A rule can come, change or go and leave the filter as it was. The visit counts even if this fails.
        if !found.iter().map(|found| &found.item).eq(self.recall(heard).iter().map(|found| &found.item)) {
            _ = self.provide(&mut scan.nodes, FILTER_MS, now).await;
        }
        Ok((found, disclosed))
    }

    async fn send(&self, request: RequestBuilder) -> Result<Response, Error> {
        let answer = tokio::time::timeout(PATIENCE, self.hub.send(request.timeout(DOWNLOAD_PATIENCE))).await;
        answer.inspect_err(|_| self.hub.forget_connections()).map_err(|_| Error::Unreachable(NO_ANSWER.into()))?
    }

    async fn look_up(&self, scan: &Scan) -> Result<Findings, Error> {
        let request = self.hub.posting(&["v1", "nearby"], json(scan)?);
        read(self.send(with_query(request, &format!("trial={}", self.options.is_trial))?).await?, ANSWER_BYTES).await
    }

    async fn check_filter(&mut self, now: Time) -> Result<&Bloom, Error> {
        if self.filter.as_ref().is_none_or(|(_, _, then)| age(*then, now) > FILTER_MS) {
            let known = self.filter.as_ref().map_or("", |(_, tag, _)| tag);
            let request = self.hub.request(Method::GET, &["v1", "nearby", "filter"]).header(IF_NONE_MATCH, known);
            let response = self.send(request).await?;
            match &mut self.filter {
                Some((_, _, checked)) if response.status() == StatusCode::NOT_MODIFIED => *checked = now,
                _ => {
                    let tag =
                        response.headers().get(ETAG).and_then(|tag| tag.to_str().ok()).unwrap_or_default().to_owned();
                    let bloom =
                        Bloom::read(body(response, ANSWER_BYTES).await?).map_err(|fault| Error::SetUp(fault.into()))?;
                    self.cache_changed |= self.cache.forget_all_but(&bloom);
                    (self.catalogue, self.filter) = (self.cache.catalogue(), Some((bloom, tag, now)));
                    self.asked.clear();
                }
            }
        }
        Ok(&self.filter.as_ref().expect("it was just fetched").0)
    }

    /// Renews the cache unless it is recent for each node, and drops the nodes that passed the filter by chance.
    async fn provide(&mut self, nodes: &mut Vec<Fields>, recent_ms: i64, now: Time) -> Result<(), Error> {
        if nodes.iter().all(|node| self.asked.get(&names(node)).is_some_and(|(_, then)| age(*then, now) <= recent_ms)) {
            return Ok(());
        }
        let request =
            self.hub.posting(&["v1", "nearby", "provisions"], json(&Scan { nodes: nodes.clone(), ..Scan::default() })?);
        let provisions: Provisions = read(self.send(request).await?, ANSWER_BYTES).await?;
        let ids = Vec::from_iter(nodes.iter().flat_map(node::ids));
        let mut verdicts = provisions.is_named.iter().copied();
        nodes.retain(|node| {
            let is_named = verdicts.next().unwrap_or(true);
            self.asked.insert(names(node), (is_named, now));
            is_named
        });
        if !nodes.is_empty() || ids.iter().any(|id| self.catalogue.has_node(id)) {
            self.cache.add(&ids, provisions);
            (self.catalogue, self.cache_changed) = (self.cache.catalogue(), true);
        }
        Ok(())
    }

    /// One whose answer is lost goes again, and the hub knows it for a repeat. In a trial none would count.
    async fn report_late(&mut self) {
        for _ in 0..if self.options.is_trial { 0 } else { self.cache.late.len().min(LATE_AT_ONCE) } {
            let (Ok(_) | Err(Error::Refused { status: 400, .. })) = self.look_up(&self.cache.late[0]).await else {
                break;
            };
            self.cache.late.pop_front();
            self.cache_changed = true;
        }
    }
}
