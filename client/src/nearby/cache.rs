//! Content for when there is no network, and the visits that were made meanwhile.

use std::collections::{BTreeMap, HashSet, VecDeque};

use serde::{Deserialize, Serialize};
use umfeld_model::{
    Fields, Record, Text,
    content::{Bloom, Catalogue, Found, Provisions, Scan},
    node,
};

use super::age;

/// A stay at one node without a network is noted this often, and so many visits are kept.
const LATE_EVERY_MS: i64 = 300_000;
const LATE_VISITS: usize = 300;
/// Beyond either, the oldest answers go.
const CACHED_ANSWERS: usize = 256;
const CACHED_BYTES: usize = 8 << 20;

/// What is worth keeping between runs. It says where the device has been, so keep it private.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Cache {
    /// Newest last.
    provisions: VecDeque<Provisions>,
    /// Scans that found content while the hub was out of reach.
    pub(super) late: VecDeque<Scan>,
}

/// Roughly, as JSON.
fn bytes(provisions: &Provisions) -> usize {
    let items = provisions.rules.iter().flat_map(|rule| &rule.draft.items).map(|item| 30 + item.data.len());
    let nodes = provisions.places.iter().map(|place| 100 * (1 + place.nodes.len()));
    200 * provisions.rules.len() + items.chain(nodes).sum::<usize>()
}

impl Cache {
    /// What is new replaces all that was known of its nodes, and of its owners' places.
    pub(super) fn add(&mut self, nodes: &[Text], new: Provisions) {
        let owners = HashSet::<_>::from_iter(new.places.iter().map(|place| &place.owner));
        let members = HashSet::<_>::from_iter(
            new.places.iter().flat_map(|place| place.nodes.iter().map(|member| (&place.owner, &member.node))),
        );
        let ids = HashSet::<_>::from_iter(new.rules.iter().map(|rule| rule.id));
        for old in &mut self.provisions {
            old.places.retain(|place| !owners.contains(&place.owner));
            // The hub would have sent a place that still had one of the nodes.
            old.places.iter_mut().for_each(|place| place.nodes.retain(|member| !nodes.contains(&member.node)));
            old.rules.retain(|rule| match &rule.draft.node {
                _ if ids.contains(&rule.id) => false,
                Some(node) => !nodes.contains(node) && !members.contains(&(&rule.owner, node)),
                None => !owners.contains(&rule.owner),
            });
        }
        self.provisions.push_back(new);
        self.tidy();
    }

    /// A node that the filter lacks will never be asked about again. Says whether there was one.
    pub(super) fn forget_all_but(&mut self, bloom: &Bloom) -> bool {
        let before = self.bytes();
        for old in &mut self.provisions {
            old.rules.retain(|rule| rule.draft.node.as_ref().is_none_or(|node| bloom.may_hold(node)));
            old.places.iter_mut().for_each(|place| place.nodes.retain(|member| bloom.may_hold(&member.node)));
        }
        self.tidy();
        self.bytes() < before
    }

    fn bytes(&self) -> usize {
        self.provisions.iter().map(bytes).sum()
    }

    /// Drops what can match no more, and what is beyond the limits.
    fn tidy(&mut self) {
        for Provisions { rules, places, .. } in &mut self.provisions {
            places.retain(|place| !place.nodes.is_empty());
            let names = HashSet::<_>::from_iter(places.iter().map(|place| (&place.owner, &place.name)));
            rules.retain(|rule| rule.draft.place.as_ref().is_none_or(|name| names.contains(&(&rule.owner, name))));
        }
        self.provisions.retain(|each| !each.rules.is_empty());
        while self.provisions.len() > CACHED_ANSWERS || self.provisions.len() > 1 && self.bytes() > CACHED_BYTES {
            self.provisions.pop_front();
        }
    }

    /// Keeps what the hub will need to know of a scan, if it found content at a node that was not noted lately.
    pub(super) fn note_visit(
        &mut self,
        known: &Catalogue,
        scan: Record,
        found: &[Found],
        visitor: Option<Text>,
    ) -> bool {
        let recent = self.late.iter().filter(|old| old.time.is_some_and(|then| age(then, scan.time) <= LATE_EVERY_MS));
        let noted = HashSet::<_>::from_iter(recent.flat_map(|old| &old.nodes).flat_map(node::ids));
        if self.late.len() >= LATE_VISITS
            || found.iter().flat_map(|found| &found.why).all(|why| noted.contains(&why.node))
        {
            return false;
        }
        let (bloom, heard) = (known.bloom(), scan.nodes.unwrap_or_default());
        let named = heard.iter().zip(known.provisions(&heard).is_named).filter(|(_, is_named)| *is_named);
        let nodes = named.filter_map(|(node, _)| bloom.disclose(node)).collect();
        let values = if bloom.wants_position() { scan.values } else { Fields::new() };
        self.late.push_back(Scan { nodes, values, time: Some(scan.time), visitor, explain: false });
        true
    }

    pub(super) fn catalogue(&self) -> Catalogue {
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
