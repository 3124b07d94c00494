//! Finds the content near a device: tells the hub as little as it can, and carries on without it.

use std::{
    collections::{BTreeMap, HashMap, VecDeque},
    time::Duration,
};

use reqwest::{
    Method, StatusCode,
    header::{ETAG, IF_NONE_MATCH},
};
use serde::{Deserialize, Serialize};
use umfeld_model::{
    Fields, Record, Text, Time,
    content::{Bloom, Catalogue, Findings, Found, Provisions, Scan, Steady},
    filter::Latest,
    node,
};

use crate::{
    Error, Hub,
    hub::{body, json, with_query},
};

/// How often the hub's filter is checked, and so how long a new rule can go unnoticed.
const FILTER_MS: i64 = 30_000;
/// How often the cache is renewed while its nodes are heard.
const PROVISIONS_MS: i64 = 300_000;
/// After this the cache answers, so that a visitor with a poor signal is not kept waiting.
const PATIENCE: Duration = Duration::from_secs(3);
/// The filter of a million nodes has over a megabyte.
const DOWNLOAD_PATIENCE: Duration = Duration::from_secs(30);
/// How long the hub is left alone after it could not be reached.
const OFFLINE_MS: i64 = 15_000;
/// Visits without a network are noted this often, and so many are kept.
const LATE_EVERY_MS: i64 = 300_000;
const LATE_VISITS: usize = 300;
const FILTER_BYTES: usize = 32 << 20;
const CACHED_ANSWERS: usize = 16;

/// What is worth keeping between runs. It says where the device has been, so keep it private.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Cache {
    /// Newest last.
    provisions: VecDeque<Provisions>,
    /// Scans that found content while the hub was out of reach.
    late: VecDeque<Scan>,
}

#[derive(Default)]
pub struct Options {
    /// If given, only nodes whose name starts with it count.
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

async fn promptly<T>(answer: impl Future<Output = Result<T, Error>>) -> Result<T, Error> {
    tokio::time::timeout(PATIENCE, answer).await.map_err(|_| Error::Unreachable("it did not answer in time".into()))?
}

fn names(node: &Fields) -> Vec<Text> {
    node::spellings(node).collect()
}

impl Nearby {
    pub fn new(hub: Hub, options: Options, cache: Cache) -> Self {
        let (catalogue, asked, steady) = (cache.catalogue(), HashMap::new(), Steady::default());
        Self { hub, options, cache, cache_changed: false, catalogue, filter: None, asked, offline: None, steady }
    }

    /// The cache, if it has changed since the last call.
    pub fn changed_cache(&mut self) -> Option<&Cache> {
        std::mem::take(&mut self.cache_changed).then_some(&self.cache)
    }

    /// Has the next look check the hub's filter, as after publishing.
    pub fn refresh(&mut self) {
        (self.offline, self.filter) = (None, None);
    }

    /// Takes what all radios hear now. `position` has `lat` and `lon`, and is sent only if some rule has a zone.
    /// Fails only if the hub refuses the token.
    pub async fn look(&mut self, mut nodes: Vec<Fields>, position: &Fields, now: Time) -> Result<Sight, Error> {
        if let Some(prefix) = &self.options.prefix {
            let is_ours = |name: &str| name.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix));
            nodes.retain(|node| ["ssid", "name"].iter().filter_map(|key| node.get(key)?.as_str()).any(is_ours));
        }
        let nodes = self.steady.hear(nodes, now);
        if self.offline.as_ref().is_none_or(|(_, since)| age(*since, now) > OFFLINE_MS) {
            match self.ask(&nodes, position, now).await {
                Ok((found, disclosed)) => {
                    self.offline = None;
                    return Ok(Sight { items: self.steady.show(found), offline: None, disclosed });
                }
                Err(refusal @ Error::Refused { status: 401 | 403, .. }) => return Err(refusal),
                Err(error) => self.offline = Some((error.to_string(), now)),
            }
        }
        let found = self.recall(nodes, position, now);
        Ok(Sight {
            items: self.steady.show(found),
            offline: self.offline.clone().map(|(cause, _)| cause),
            disclosed: 0,
        })
    }

    async fn ask(&mut self, nodes: &[Fields], position: &Fields, now: Time) -> Result<(Vec<Found>, usize), Error> {
        let bloom = self.check_filter(now).await?;
        let (mut nodes, wants_position) =
            (Vec::from_iter(nodes.iter().filter_map(|node| bloom.disclose(node))), bloom.wants_position());
        nodes.retain(|node| self.asked.get(&names(node)).is_none_or(|(is_named, _)| *is_named));
        let disclosed = nodes.len();
        if nodes.iter().any(|node| self.asked.get(&names(node)).is_none_or(|(_, then)| age(*then, now) > PROVISIONS_MS))
        {
            self.provide(&mut nodes, now).await?;
        }
        self.report_late().await?;
        if nodes.is_empty() {
            return Ok((Vec::new(), disclosed));
        }
        let values = if wants_position { position.clone() } else { Fields::new() };
        let findings = self
            .look_up(&Scan { nodes, values, time: None, visitor: self.options.visitor.clone(), explain: true })
            .await?;
        Ok((findings.items, disclosed))
    }

    async fn look_up(&self, scan: &Scan) -> Result<Findings, Error> {
        let request = self.hub.posting(&["v1", "nearby"], json(scan)?);
        promptly(self.hub.ask(with_query(request, &format!("trial={}", self.options.is_trial))?)).await
    }

    async fn check_filter(&mut self, now: Time) -> Result<&Bloom, Error> {
        if self.filter.as_ref().is_none_or(|(_, _, then)| age(*then, now) > FILTER_MS) {
            let known = self.filter.as_ref().map_or("", |(_, tag, _)| tag);
            let request = self.hub.request(Method::GET, &["v1", "nearby", "filter"]).header(IF_NONE_MATCH, known);
            let response = promptly(self.hub.send(request.timeout(DOWNLOAD_PATIENCE))).await?;
            match &mut self.filter {
                Some((_, _, checked)) if response.status() == StatusCode::NOT_MODIFIED => *checked = now,
                _ => {
                    let tag =
                        response.headers().get(ETAG).and_then(|tag| tag.to_str().ok()).unwrap_or_default().to_owned();
                    let bloom =
                        Bloom::read(body(response, FILTER_BYTES).await?).map_err(|fault| Error::SetUp(fault.into()))?;
                    self.cache_changed |= self.cache.forget_all_but(&bloom);
                    (self.catalogue, self.filter) = (self.cache.catalogue(), Some((bloom, tag, now)));
                    self.asked.clear();
                }
            }
        }
        Ok(&self.filter.as_ref().expect("it was just fetched").0)
    }

    /// Renews the cache, and drops the nodes that passed the filter by chance.
    async fn provide(&mut self, nodes: &mut Vec<Fields>, now: Time) -> Result<(), Error> {
        let request =
            self.hub.posting(&["v1", "nearby", "provisions"], json(&Scan { nodes: nodes.clone(), ..Scan::default() })?);
        let provisions: Provisions = self.hub.ask(request).await?;
        let ids = Vec::from_iter(nodes.iter().flat_map(node::ids));
        let mut verdicts = provisions.is_named.iter().copied();
        nodes.retain(|node| {
            let is_named = verdicts.next().unwrap_or(true);
            self.asked.insert(names(node), (is_named, now));
            is_named
        });
        if !nodes.is_empty() {
            self.cache.add(&ids, provisions);
            (self.catalogue, self.cache_changed) = (self.cache.catalogue(), true);
        }
        Ok(())
    }

    /// A few with each look, so that none is held up for long.
    async fn report_late(&mut self) -> Result<(), Error> {
        for _ in 0..self.cache.late.len().min(10) {
            match self.look_up(&self.cache.late[0]).await {
                Ok(_) | Err(Error::Refused { status: 400, .. }) => _ = self.cache.late.pop_front(),
                Err(error) => return Err(error),
            }
            self.cache_changed = true;
        }
        Ok(())
    }

    fn recall(&mut self, nodes: Vec<Fields>, position: &Fields, now: Time) -> Vec<Found> {
        let scan = Record {
            sensor: "scan".into(),
            time: now,
            values: position.clone(),
            nodes: Some(nodes),
            ..Record::default()
        };
        let found =
            Vec::from_iter(self.catalogue.look(&scan, Latest::default).iter().flat_map(|found| found.items(true)));
        let is_due =
            self.cache.late.back().and_then(|last| last.time).is_none_or(|then| age(then, now) > LATE_EVERY_MS);
        if !found.is_empty() && is_due && !self.options.is_trial && self.cache.late.len() < LATE_VISITS {
            let bloom = self.catalogue.bloom();
            let is_named = self.catalogue.provisions(scan.nodes.as_deref().unwrap_or_default()).is_named;
            let named = scan.nodes.iter().flatten().zip(is_named).filter(|(_, is_named)| *is_named);
            let nodes = named.filter_map(|(node, _)| bloom.disclose(node)).collect();
            let values = if bloom.wants_position() { scan.values } else { Fields::new() };
            self.cache.late.push_back(Scan {
                nodes,
                values,
                time: Some(now),
                visitor: self.options.visitor.clone(),
                explain: false,
            });
            self.cache_changed = true;
        }
        found
    }
}

impl Cache {
    /// What is new replaces all that was known of its nodes, and of its owners' places.
    fn add(&mut self, nodes: &[Text], new: Provisions) {
        for old in &mut self.provisions {
            let is_renewed = |owner: &Text| new.places.iter().any(|place| place.owner == *owner);
            old.places.retain(|place| !is_renewed(&place.owner));
            old.rules
                .retain(|rule| rule.draft.node.as_ref().map_or(!is_renewed(&rule.owner), |node| !nodes.contains(node)));
            old.rules.retain(|rule| new.rules.iter().all(|newer| newer.id != rule.id));
        }
        self.provisions.retain(|old| !old.rules.is_empty());
        self.provisions.push_back(new);
        self.provisions.drain(..self.provisions.len().saturating_sub(CACHED_ANSWERS));
    }

    /// A node that the filter lacks will never be asked about again. Says whether there was one.
    fn forget_all_but(&mut self, bloom: &Bloom) -> bool {
        let count = |cache: &Self| {
            cache
                .provisions
                .iter()
                .map(|old| old.rules.len() + old.places.iter().map(|place| place.nodes.len()).sum::<usize>())
                .sum::<usize>()
        };
        let before = count(self);
        for old in &mut self.provisions {
            old.rules.retain(|rule| rule.draft.node.as_ref().is_none_or(|node| bloom.may_hold(node)));
            old.places.iter_mut().for_each(|place| place.nodes.retain(|member| bloom.may_hold(&member.node)));
        }
        count(self) < before
    }

    fn catalogue(&self) -> Catalogue {
        let (mut catalogue, all) = (Catalogue::default(), || self.provisions.iter());
        let places = BTreeMap::from_iter(all().flat_map(|each| &each.places).map(|place| (place.id, place)));
        places
            .into_values()
            .filter_map(|place| place.clone().checked().ok())
            .for_each(|place| catalogue.put_place(place));
        all().flat_map(|each| &each.rules).for_each(|rule| catalogue.put_rule(rule.clone()));
        catalogue
    }
}
