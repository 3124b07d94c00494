//! When each node with content was last heard, so that an owner learns of a beacon that has died.

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use umfeld_model::{
    Fields, Text, Time,
    api::Event,
    content::{Catalogue, Id},
    node,
};
use utoipa::ToSchema;

use crate::{
    Hub, Map, Set,
    access::{ADMIN, Client},
    now,
    refusal::Result,
    seams::{Change, Store},
};

const HEARD: &str = "heard/";
/// Times are kept to the hour: finer ones would tell when a single visitor came by.
const GRAIN_MS: i64 = 3_600_000;

pub struct Heard(Mutex<Known>);

#[derive(Default)]
struct Known {
    nodes: Map<Text, Last>,
    changed: Set<Text>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Last {
    hour: Time,
    /// Its owners were told that it has fallen silent.
    is_announced: bool,
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Unheard {
    #[schema(value_type = String)]
    pub node: Text,
    /// The start of the hour. Null if it never was.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub last_heard: Option<Time>,
    /// Where it is used: in a place, with its label there, or by a rule.
    #[schema(value_type = Option<String>)]
    pub place: Option<Text>,
    #[schema(value_type = Option<String>)]
    pub label: Option<Text>,
    pub rule: Option<Id>,
}

impl Heard {
    pub async fn load(store: &(dyn Store + 'static)) -> anyhow::Result<Self> {
        let nodes = store.list_json(HEARD).await?.into_iter().map(|(node, last)| (node.into(), last)).collect();
        Ok(Self(Mutex::new(Known { nodes, changed: Set::default() })))
    }

    pub fn note<'a>(&self, catalogue: &Catalogue, time: Time, nodes: impl Iterator<Item = &'a Fields>) {
        let hour = Time::saturating(time.millis().div_euclid(GRAIN_MS) * GRAIN_MS);
        for id in nodes.flat_map(node::ids).filter(|id| catalogue.has_node(id)) {
            let mut known = self.0.lock();
            if known.nodes.get(&id).is_none_or(|last| last.hour < hour) {
                known.nodes.insert(id.clone(), Last { hour, is_announced: false });
                known.changed.insert(id);
            }
        }
    }
}

impl Hub {
    /// For the scans that devices upload.
    pub(crate) fn note_heard(&self, time: Time, nodes: &[Fields]) {
        let catalogue = self.proximity.catalogue.read();
        if !catalogue.is_empty() {
            self.proximity.heard.note(&catalogue, time.min(now()), nodes.iter());
        }
    }

    fn heard_before(&self) -> Time {
        Time::saturating(now().millis() - self.settings.unheard_after.as_millis() as i64 - GRAIN_MS)
    }

    pub(crate) fn is_unheard(&self, node: &str) -> bool {
        self.proximity.heard.0.lock().nodes.get(node).is_none_or(|last| last.hour < self.heard_before())
    }

    /// The owner's nodes that no device has heard lately, longest silence first.
    pub fn unheard(&self, client: &Client, owner: Option<&str>) -> Result<Vec<Unheard>> {
        let (owner, limit, catalogue) =
            (client.acting_for(owner)?, self.heard_before(), self.proximity.catalogue.read());
        // Locked for each node, since lookups need it too.
        let used = |node: &Text| Unheard {
            node: node.clone(),
            last_heard: self.proximity.heard.0.lock().nodes.get(node).map(|last| last.hour),
            place: None,
            label: None,
            rule: None,
        };
        let of_places = catalogue.places_of(&owner).flat_map(|place| {
            place.nodes.iter().map(|member| Unheard {
                place: Some(place.name.clone()),
                label: Some(member.label.clone()),
                ..used(&member.node)
            })
        });
        let active = catalogue.rules_of(&owner).filter(|rule| rule.draft.active);
        let of_rules =
            active.filter_map(|rule| Some(Unheard { rule: Some(rule.id), ..used(rule.draft.node.as_ref()?) }));
        let mut unheard = Vec::from_iter(
            of_places
                .chain(of_rules)
                .filter(|node| node.last_heard < Some(limit))
                .take(crate::limits::RULES_OF_AN_OWNER),
        );
        unheard.sort_by(|a, b| (a.last_heard, &a.node).cmp(&(b.last_heard, &b.node)));
        Ok(unheard)
    }

    /// Stores the times, and tells owners on `hub/unheard` of each node that was heard once and no longer is.
    pub(crate) async fn watch_nodes(&self) -> Result<()> {
        let (limit, mut events) = (self.heard_before(), Vec::new());
        let changes = {
            let catalogue = self.proximity.catalogue.read();
            let Known { nodes, changed } = &mut *self.proximity.heard.0.lock();
            changed.extend(nodes.extract_if(|node, _| !catalogue.has_node(node)).map(|(node, _)| node));
            for (node, last) in nodes.iter_mut().filter(|(_, last)| last.hour < limit && !last.is_announced).take(1000)
            {
                let properties = Fields::from_iter([("node", node.as_str()), ("last_heard", &last.hour.to_string())]);
                let to = Some(catalogue.owners_of(node).take(8).cloned().chain([ADMIN.into()]).collect());
                events.push(Event { topic: "hub/unheard".into(), properties, data: None, to });
                last.is_announced = true;
                changed.insert(node.clone());
            }
            Vec::from_iter(changed.drain().map(|node| match nodes.get(&node) {
                Some(last) => Change::json(format!("{HEARD}{node}"), last),
                None => Change::Remove(format!("{HEARD}{node}")),
            }))
        };
        if !events.is_empty() {
            self.publish(&events).await?;
        }
        if !changes.is_empty() {
            self.store.write(&changes).await?;
        }
        Ok(())
    }
}
