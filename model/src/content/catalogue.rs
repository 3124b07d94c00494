//! Rules and places, indexed so that a lookup costs the same however many there are.
//!
//! The hub holds all of them, and a client those that it has cached.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap, HashSet, hash_map::Entry},
    ops::Bound::{Excluded, Unbounded},
};

use super::{Bloom, Found, Id, LEAD, MAX_ITEMS, Place, Provisions, Rule, Why};
use crate::{
    Fields, Record, Text, Value,
    filter::{Index, Latest},
    node,
};

/// Bounds what one client is given for offline use.
const PROVISION_BYTES: usize = 4 << 20;

#[derive(Default)]
pub struct Catalogue {
    rules: HashMap<Id, Box<Rule>>,
    places: HashMap<Id, Site>,
    owners: HashMap<Text, Estate>,
    /// Each node that an active rule or a place names.
    nodes: HashMap<Text, Anchor>,
    /// How often active rules' conditions name each spelling, and have a zone.
    names: HashMap<Text, usize>,
    zones: usize,
}

struct Site {
    place: Place,
    bound: Bound,
}

#[derive(Default)]
struct Estate {
    rules: BTreeSet<Id>,
    places: BTreeMap<Text, Id>,
    /// Each rule of a place, active or not, after the place's name.
    placed: BTreeSet<(Text, Id)>,
}

#[derive(Default)]
struct Anchor {
    bound: Bound,
    places: Vec<Id>,
}

/// The active rules of one node or place.
#[derive(Default)]
struct Bound {
    plain: Vec<Id>,
    conditional: Option<Box<(Index<Id>, BTreeSet<Id>)>>,
}

/// A rule that a scan meets.
#[derive(Debug)]
pub struct Match<'a> {
    pub rule: &'a Rule,
    pub node: &'a Text,
    pub rssi_dbm: Option<f64>,
}

impl Bound {
    fn insert(&mut self, rule: &Rule) {
        let Some(filter) = &rule.draft.filter else { return self.plain.push(rule.id) };
        let (index, ids) = &mut **self.conditional.get_or_insert_default();
        index.insert(rule.id, Some(filter));
        ids.insert(rule.id);
    }

    fn remove(&mut self, rule: &Rule) {
        match (&rule.draft.filter, self.conditional.as_deref_mut()) {
            (Some(filter), Some((index, ids))) => {
                index.remove(rule.id, Some(filter));
                ids.remove(&rule.id);
            }
            _ => self.plain.retain(|id| *id != rule.id),
        }
    }

    fn ids(&self) -> impl Iterator<Item = Id> {
        self.plain.iter().chain(self.conditional.iter().flat_map(|conditional| &conditional.1)).copied()
    }
}

impl Catalogue {
    pub fn rule(&self, id: Id) -> Option<&Rule> {
        self.rules.get(&id).map(AsRef::as_ref)
    }

    pub fn len(&self) -> usize {
        self.rules.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rules.is_empty() && self.places.is_empty()
    }

    /// Those that have a rule or a place, in no order.
    pub fn owners(&self) -> impl Iterator<Item = &Text> {
        self.owners.keys()
    }

    /// By id.
    pub fn rules_of(&self, owner: &str) -> impl Iterator<Item = &Rule> {
        self.rules_after(owner, None)
    }

    pub fn rules_after(&self, owner: &str, after: Option<Id>) -> impl Iterator<Item = &Rule> {
        let later = (after.map_or(Unbounded, Excluded), Unbounded);
        self.owners.get(owner).into_iter().flat_map(move |estate| estate.rules.range(later)).map(|id| &*self.rules[id])
    }

    /// Of the places and active rules that have this node.
    pub fn owners_of(&self, node: &str) -> impl Iterator<Item = &Text> {
        let of_places = self.places_with(node).map(|place| &place.owner);
        BTreeSet::from_iter(of_places.chain(self.rules_on(node).map(|rule| &rule.owner))).into_iter()
    }

    pub fn count_of(&self, owner: &str) -> usize {
        self.owners.get(owner).map_or(0, |estate| estate.rules.len() + estate.places.len())
    }

    /// By name.
    pub fn places_of(&self, owner: &str) -> impl Iterator<Item = &Place> {
        self.owners.get(owner).into_iter().flat_map(|estate| estate.places.values()).map(|id| &self.places[id].place)
    }

    pub fn place(&self, id: Id) -> Option<&Place> {
        self.places.get(&id).map(|site| &site.place)
    }

    pub fn place_named(&self, owner: &str, name: &str) -> Option<&Place> {
        self.place(*self.owners.get(owner)?.places.get(name)?)
    }

    /// The place's active rules, oldest first.
    pub fn rules_at(&self, place: Id) -> Vec<&Rule> {
        let mut rules = Vec::from_iter(
            self.places.get(&place).into_iter().flat_map(|site| site.bound.ids()).map(|id| &*self.rules[&id]),
        );
        rules.sort_by_key(|rule| (rule.created, rule.id));
        rules
    }

    /// The place's rules, also those that are switched off, by id.
    pub fn rules_bound_to<'a>(&'a self, place: &'a Place) -> impl Iterator<Item = &'a Rule> {
        let key = |id| (place.name.clone(), Id(id));
        let placed = self.owners.get(&place.owner).map(|estate| estate.placed.range(key(0)..=key(u64::MAX)));
        placed.into_iter().flatten().map(|(_, id)| &*self.rules[id])
    }

    /// The active rules of this very node.
    pub fn rules_on(&self, node: &str) -> impl Iterator<Item = &Rule> {
        self.nodes.get(node).into_iter().flat_map(|anchor| anchor.bound.ids()).map(|id| &*self.rules[&id])
    }

    pub fn places_with(&self, node: &str) -> impl Iterator<Item = &Place> {
        self.nodes.get(node).into_iter().flat_map(|anchor| &anchor.places).map(|id| &self.places[id].place)
    }

    /// Whether an active rule or a place has this node, given by its id.
    pub fn has_node(&self, id: &str) -> bool {
        self.nodes.contains_key(id)
    }

    /// Replaces the rule with the same id. Its place has to be there first, or it never matches.
    pub fn put_rule(&mut self, rule: Rule) {
        self.remove_rule(rule.id);
        let estate = self.owners.entry(rule.owner.clone()).or_default();
        estate.rules.insert(rule.id);
        estate.placed.extend(rule.draft.place.clone().map(|name| (name, rule.id)));
        if let Some(bound) = self.bound_of(&rule) {
            bound.insert(&rule);
            self.count_condition(&rule, 1);
        }
        self.rules.insert(rule.id, rule.into());
    }

    pub fn remove_rule(&mut self, id: Id) -> Option<Rule> {
        let rule = *self.rules.remove(&id)?;
        if let Some(bound) = self.bound_of(&rule) {
            bound.remove(&rule);
            self.count_condition(&rule, -1);
        }
        rule.draft.node.iter().for_each(|node| self.release(node));
        self.edit_estate(&rule.owner, |estate| {
            estate.rules.remove(&id);
            rule.draft.place.iter().for_each(|name| _ = estate.placed.remove(&(name.clone(), id)));
        });
        Some(rule)
    }

    /// Replaces the place with the same id and name, and keeps its rules.
    pub fn put_place(&mut self, place: Place) {
        let bound = self.take_place(place.id).map(|site| site.bound).unwrap_or_default();
        place.nodes.iter().for_each(|member| self.nodes.entry(member.node.clone()).or_default().places.push(place.id));
        self.owners.entry(place.owner.clone()).or_default().places.insert(place.name.clone(), place.id);
        self.places.insert(place.id, Site { place, bound });
    }

    /// Its active rules go with it.
    pub fn remove_place(&mut self, id: Id) {
        let rules = Vec::from_iter(self.rules_at(id).into_iter().map(|rule| rule.id));
        rules.into_iter().for_each(|rule| _ = self.remove_rule(rule));
        self.take_place(id);
    }

    fn take_place(&mut self, id: Id) -> Option<Site> {
        let site = self.places.remove(&id)?;
        for member in &site.place.nodes {
            self.nodes.get_mut(&member.node).into_iter().for_each(|anchor| anchor.places.retain(|place| *place != id));
            self.release(&member.node);
        }
        self.edit_estate(&site.place.owner, |estate| _ = estate.places.remove(&site.place.name));
        Some(site)
    }

    fn bound_of(&mut self, rule: &Rule) -> Option<&mut Bound> {
        match (&rule.draft.node, &rule.draft.place) {
            _ if !rule.draft.active => None,
            (Some(node), _) => Some(&mut self.nodes.entry(node.clone()).or_default().bound),
            (None, name) => {
                Some(&mut self.places.get_mut(self.owners.get(&rule.owner)?.places.get(name.as_ref()?)?)?.bound)
            }
        }
    }

    fn release(&mut self, node: &Text) {
        if self.nodes.get(node).is_some_and(|anchor| anchor.places.is_empty() && anchor.bound.ids().next().is_none()) {
            self.nodes.remove(node);
        }
    }

    fn edit_estate(&mut self, owner: &Text, edit: impl FnOnce(&mut Estate)) {
        if let Entry::Occupied(mut estate) = self.owners.entry(owner.clone()) {
            edit(estate.get_mut());
            if estate.get().rules.is_empty() && estate.get().places.is_empty() {
                estate.remove();
            }
        }
    }

    fn count_condition(&mut self, rule: &Rule, step: isize) {
        let Some(reads) = rule.draft.filter.as_ref().map(|filter| filter.reads()) else { return };
        self.zones = self.zones.saturating_add_signed(step * isize::from(reads.position));
        for name in reads.nodes.iter().flat_map(|node| node.spellings()) {
            match self.names.remove(&name).unwrap_or(0).saturating_add_signed(step) {
                0 => {}
                count => _ = self.names.insert(name, count),
            }
        }
    }

    pub fn bloom(&self) -> Bloom {
        let keys = self.nodes.keys().chain(self.names.keys().filter(|name| !self.nodes.contains_key(*name)));
        let has_names = self.names.keys().any(|name| node::id(name).is_err());
        Bloom::of(keys.map(Text::as_str), has_names, self.zones > 0)
    }

    /// Each anchor that the nodes have, once, with its id and signal, strongest first.
    fn anchors<'a>(&'a self, nodes: &[Fields]) -> Vec<(&'a Text, &'a Anchor, Option<f64>)> {
        let mut found = Vec::new();
        for heard in nodes {
            let anchors = node::ids(heard).filter_map(|id| self.nodes.get_key_value(&id));
            found.extend(anchors.map(|(id, anchor)| (id, anchor, heard)));
        }
        let rank = |heard: &Fields| {
            let lead = heard.get(LEAD).and_then(Value::as_f64).unwrap_or(0.0);
            node::signal(heard).map_or(f64::MIN, |signal| signal + lead)
        };
        found.sort_by(|a, b| rank(b.2).total_cmp(&rank(a.2)).then(a.0.cmp(b.0)));
        let mut seen = HashSet::new();
        found
            .into_iter()
            .filter(|(id, ..)| seen.insert(*id))
            .map(|(id, anchor, heard)| (id, anchor, node::signal(heard)))
            .collect()
    }

    /// The rules that a scan meets, each once: strongest node first, and then oldest first.
    /// `context` gives what conditions read of other sensors, and is called only if one is judged.
    pub fn look(&self, scan: &Record, context: impl FnOnce() -> Latest) -> Vec<Match<'_>> {
        let (context, now) = (std::cell::LazyCell::new(context), scan.time.millis());
        let (mut matches, mut places, mut nearest) = (Vec::new(), HashSet::new(), HashMap::new());
        for (node, anchor, rssi_dbm) in self.anchors(scan.nodes.as_deref().unwrap_or_default()) {
            // A room with nothing to show still keeps the next room's content out.
            for Site { place, bound, .. } in anchor.places.iter().map(|id| &self.places[id]) {
                if bound.ids().next().is_none() || bound.ids().take(MAX_ITEMS).any(|id| self.rules[&id].draft.nearest) {
                    nearest.entry(&place.owner).or_insert(node);
                }
            }
            let sites = anchor.places.iter().filter(|id| places.insert(**id)).map(|id| &self.places[id].bound);
            let mut ids = Vec::new();
            for bound in sites.chain([&anchor.bound]) {
                ids.extend(&bound.plain);
                bound
                    .conditional
                    .iter()
                    .for_each(|conditional| conditional.0.candidates(scan, &context, now, &mut ids));
            }
            let mut rules = Vec::from_iter(ids.iter().map(|id| &*self.rules[id]));
            rules.sort_by_key(|rule| (rule.created, rule.id));
            rules.dedup_by_key(|rule| rule.id);
            rules.retain(|rule| rule.draft.filter.as_ref().is_none_or(|filter| filter.passes(scan, &context, now)));
            rules.retain(|rule| !rule.draft.nearest || *nearest.entry(&rule.owner).or_insert(node) == node);
            matches.extend(rules.into_iter().map(|rule| Match { rule, node, rssi_dbm }));
        }
        matches
    }

    /// A rule on a single node may be someone's private hotspot, so it goes only to who has heard that node.
    pub fn provisions(&self, nodes: &[Fields]) -> Provisions {
        let anchors = self.anchors(nodes);
        let direct =
            Vec::from_iter(anchors.iter().flat_map(|(_, anchor, _)| anchor.bound.ids()).map(|id| &*self.rules[&id]));
        let here =
            Vec::from_iter(anchors.iter().flat_map(|(_, anchor, _)| &anchor.places).map(|id| &self.places[id].place));
        let owners =
            BTreeSet::from_iter(here.iter().map(|place| &place.owner).chain(direct.iter().map(|rule| &rule.owner)));
        let (mut provisions, mut taken, mut bytes) = (Provisions::default(), HashSet::new(), 0);
        let mut pack = |rules: Vec<&Rule>, provisions: &mut Provisions| {
            for rule in rules {
                bytes += 200 + rule.draft.size();
                provisions.rules.extend((bytes <= PROVISION_BYTES && taken.insert(rule.id)).then(|| rule.clone()));
            }
            bytes += 100 * provisions.places.last().map_or(0, |place| place.nodes.len() + 1);
            bytes <= PROVISION_BYTES
        };
        pack(direct.clone(), &mut provisions);
        let mut packed = HashSet::new();
        for place in here
            .iter()
            .copied()
            .chain(owners.iter().flat_map(|owner| self.places_of(owner)))
            .filter(|place| packed.insert(place.id))
        {
            let on_its_nodes =
                place.nodes.iter().flat_map(|member| self.nodes[&member.node].bound.ids()).map(|id| &*self.rules[&id]);
            provisions.places.push(place.clone());
            if !pack(
                on_its_nodes.filter(|rule| rule.owner == place.owner).chain(self.rules_at(place.id)).collect(),
                &mut provisions,
            ) {
                break;
            }
        }
        let is_named = |heard| {
            node::ids(heard).any(|id| self.has_node(&id))
                || node::spellings(heard).any(|name| self.names.contains_key(&name))
        };
        provisions.is_named = nodes.iter().map(is_named).collect();
        provisions
    }
}

impl Match<'_> {
    pub fn items(&self, explain: bool) -> impl Iterator<Item = Found> {
        let Rule { id, owner, draft, .. } = self.rule;
        let why = explain.then(|| Why {
            rule: *id,
            owner: owner.clone(),
            node: self.node.clone(),
            rssi_dbm: self.rssi_dbm,
            place: draft.place.clone(),
            filter: draft.filter.as_ref().map(ToString::to_string),
            nearest: draft.nearest,
        });
        draft.items.iter().map(move |item| Found { item: item.clone(), why: why.clone() })
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;
    use crate::{
        Time,
        content::{Draft, Member},
    };

    fn mac(rng: &mut Rng) -> Text {
        format!("02:00:00:00:00:{:02x}", rng.u8(..24)).into()
    }

    fn rule(rng: &mut Rng) -> Rule {
        let filter = match rng.u8(..5) {
            0 => format!("sees('{}')", mac(rng)).parse().ok(),
            1 => format!("not sees('{}') and rssi('{}') > -60", mac(rng), mac(rng)).parse().ok(),
            _ => None,
        };
        let place = rng.bool().then(|| format!("p{}", rng.u8(..4)).into());
        let (node, active) = (place.is_none().then(|| mac(rng)), rng.u8(..5) > 0);
        let draft = Draft { node, place, filter: filter.map(Box::new), nearest: false, active, items: Vec::new() };
        Rule { id: Id(rng.u64(..60)), owner: "o".into(), created: Time::MIN, modified: Time::MIN, draft }
    }

    fn place(rng: &mut Rng, number: u64) -> Place {
        let nodes = (0..rng.u8(..4)).map(|_| Member { node: mac(rng), label: "".into() }).collect();
        Place { id: Id(number), owner: "o".into(), name: format!("p{number}").into(), nodes }.checked().unwrap()
    }

    #[test]
    fn the_index_and_the_filter_lose_nothing_that_trying_every_rule_finds() {
        let (mut rng, mut catalogue) = (Rng::with_seed(9), Catalogue::default());
        (0..4).for_each(|number| catalogue.put_place(place(&mut rng, number)));
        for _ in 0..1500 {
            match rng.u64(..12) {
                number @ 0..4 => catalogue.put_place(place(&mut rng, number)),
                4..7 => _ = catalogue.remove_rule(Id(rng.u64(..60))),
                _ => catalogue.put_rule(rule(&mut rng)),
            }
            let heard =
                |_| Fields::from_iter([("mac", Value::from(mac(&mut rng))), ("rssi_dbm", rng.i8(-90..-30).into())]);
            let scan = Record { sensor: "wifi".into(), nodes: Some((0..6).map(heard).collect()), ..Record::default() };
            let nodes = scan.nodes.as_deref().unwrap();
            let hears = |node: &Text| nodes.iter().any(|heard| heard.get("mac") == Some(&node.clone().into()));
            let meets = |Rule { draft, .. }: &&Rule| {
                let members = draft.place.iter().flat_map(|name| &catalogue.place_named("o", name).unwrap().nodes);
                let holds = draft.filter.as_ref().is_none_or(|filter| filter.passes(&scan, &Latest::default(), 0));
                draft.active && holds && members.map(|member| &member.node).chain(&draft.node).any(hears)
            };
            let expected = Vec::from_iter(catalogue.rules_of("o").filter(meets).map(|rule| rule.id));

            let bloom = catalogue.bloom();
            let told =
                Record { nodes: Some(nodes.iter().filter_map(|node| bloom.disclose(node)).collect()), ..scan.clone() };
            let (provisions, mut cache) = (catalogue.provisions(nodes), Catalogue::default());
            provisions.places.into_iter().for_each(|place| cache.put_place(place));
            provisions.rules.into_iter().for_each(|rule| cache.put_rule(rule));
            for (catalogue, scan) in [(&catalogue, &scan), (&catalogue, &told), (&cache, &scan)] {
                let matches = catalogue.look(scan, Latest::default);
                assert!(matches.is_sorted_by(|a, b| a.rssi_dbm >= b.rssi_dbm));
                let mut found = Vec::from_iter(matches.iter().map(|found| found.rule.id));
                found.sort();
                assert_eq!(found, expected);
            }
        }
        (0..60).for_each(|id| _ = catalogue.remove_rule(Id(id)));
        (0..4).for_each(|id| catalogue.remove_place(Id(id)));
        assert!(catalogue.nodes.is_empty() && catalogue.names.is_empty() && catalogue.owners.is_empty());
    }
}
