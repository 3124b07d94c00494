//! The owner's places and rules at the hub, and the changes to them.

use std::{cmp::Reverse, collections::HashMap, time::Duration};

use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use umfeld::clock::Clock;
use umfeld_client::{Error, Hub, Method};
use umfeld_model::content::{Id, Item, Kind, Member, Place, Rule};

use super::Venue;
use crate::app::{Job, words::Words};

/// The form's fields, besides one for each kind of item.
pub const LABEL: &str = "label";
pub const NEW_PLACE: &str = "place";

const PATIENCE: Duration = Duration::from_secs(20);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    PublishToNode(String),
    PublishToPlace(Id),
    /// Without a place, to the one that the form names.
    Add {
        node: String,
        to: Option<Id>,
    },
    Switch(Id, bool),
    Remove(Id),
}

#[derive(Default)]
pub struct Holdings {
    pub places: Vec<Place>,
    /// The latest change first.
    pub rules: Vec<Rule>,
}

/// What was done, if anything, and how things stand after it.
type Answer = (Result<Option<Words>, Error>, Result<Holdings, Error>);

pub struct Desk {
    hub: Hub,
    clock: Clock,
    /// Whether the token may publish. `None` until the hub has said.
    pub is_owner: Option<bool>,
    pub holdings: Option<Holdings>,
    /// Of the last request.
    pub outcome: Option<Result<Words, Words>>,
    pub is_changing: bool,
    work: Job<Answer>,
}

impl Desk {
    /// A device's token may publish, and a link's only if it was made for an owner.
    pub fn open(clock: Clock, venue: &Venue) -> Self {
        let (hub, is_owner) = (venue.hub.clone(), venue.visitor.is_none().then_some(true));
        let mut desk =
            Self { hub, clock, is_owner, holdings: None, outcome: None, is_changing: false, work: Job::NONE };
        desk.ask_if_unsure();
        desk
    }

    pub fn ask_if_unsure(&mut self) {
        if self.is_owner.is_none() {
            self.start(async |_| Ok(None));
        }
    }

    pub fn turn_page(&mut self, reloads: bool) {
        self.outcome = None;
        if reloads && !self.work.runs() {
            self.start(async |_| Ok(None));
        }
    }

    pub fn change(&mut self, change: Change, form: &HashMap<String, String>, nearest: bool) {
        if self.is_changing {
            return;
        }
        let form = form.clone();
        (self.is_changing, self.outcome) = (true, None);
        self.start(async move |hub| carry_out(hub, change, &form, nearest).await.map(Some));
    }

    fn start(&mut self, work: impl AsyncFnOnce(&Hub) -> Result<Option<Words>, Error> + 'static) {
        let (hub, clock) = (self.hub.clone(), self.clock.clone());
        self.work = Job::start(async move {
            let (_awake, late) = (clock.stay_awake(), || Error::Unreachable("it did not answer in time".into()));
            let done = clock.timeout(PATIENCE, work(&hub)).await.unwrap_or_else(|| Err(late()));
            let holdings = match &done {
                Err(error) => Err(error.clone()),
                Ok(_) => clock.timeout(PATIENCE, holdings(&hub)).await.unwrap_or_else(|| Err(late())),
            };
            (done, holdings)
        });
    }

    /// Ends with a request, and says whether that changed anything.
    pub async fn progress(&mut self) -> bool {
        let (done, holdings) = self.work.end().await;
        let said = done.ok().flatten();
        let has_changed = said.is_some();
        let fault = holdings.as_ref().err().map(|error| Err(Words::from(&error.to_string())));
        (self.outcome, self.is_changing) = (said.map(Ok).or(fault), false);
        match holdings {
            Ok(holdings) => (self.is_owner, self.holdings) = (Some(true), Some(holdings)),
            Err(Error::Refused { status: 401 | 403, .. }) => _ = self.is_owner.get_or_insert(false),
            Err(_) => {}
        }
        has_changed
    }
}

async fn holdings(hub: &Hub) -> Result<Holdings, Error> {
    let (places, mut rules): (_, Vec<Rule>) = (hub.get(&["v1", "places"]).await?, hub.get(&["v1", "content"]).await?);
    rules.sort_by_key(|rule| Reverse(rule.modified));
    Ok(Holdings { places, rules })
}

async fn carry_out(hub: &Hub, change: Change, form: &HashMap<String, String>, nearest: bool) -> Result<Words, Error> {
    let typed = |field: &str| form.get(field).map_or("", |text| text.trim());
    let place = async |id: Id| hub.get::<Place>(&["v1", "places", &id.to_string()]).await;
    let alter = async |method, subject, id: Id, body: Option<Json>| {
        let request = hub.request(method, &["v1", subject, &id.to_string()]);
        hub.send(request.body(body.map(|body| body.to_string()).unwrap_or_default())).await.map(drop)
    };
    let publish = async |mut rule: Json| {
        let filled = Kind::ALL.into_iter().filter(|kind| !typed(kind.name()).is_empty());
        let items = filled.map(|kind| Item { kind, data: typed(kind.name()).into() }.checked());
        let items = items.collect::<Result<Vec<_>, _>>().map_err(Error::SetUp)?;
        (rule["items"], rule["nearest"]) = (json!(items), json!(nearest));
        hub.post::<Rule>(&["v1", "content"], &rule).await.map(|_| words!("published"))
    };
    match change {
        Change::PublishToNode(node) => publish(json!({"node": node})).await,
        Change::PublishToPlace(id) => {
            let place = place(id).await?;
            publish(json!({"place": place.name, "owner": place.owner})).await
        }
        Change::Add { node, to } => {
            let member = Member { node: node.into(), label: typed(LABEL).into() };
            let Some(id) = to else {
                let new = json!({"name": typed(NEW_PLACE), "nodes": [member]});
                return hub.post::<Place>(&["v1", "places"], &new).await.map(|new| words!("added_to", &*new.name));
            };
            // Fetched afresh, since the change replaces all its nodes.
            let Place { name, mut nodes, .. } = place(id).await?;
            nodes.retain(|other| other.node != member.node);
            nodes.push(member);
            alter(Method::PATCH, "places", id, Some(json!({"nodes": nodes}))).await.map(|()| words!("added_to", &*name))
        }
        Change::Switch(id, active) => {
            alter(Method::PATCH, "content", id, Some(json!({"active": active}))).await.map(|()| words!("rule_changed"))
        }
        Change::Remove(id) => alter(Method::DELETE, "content", id, None).await.map(|()| words!("rule_removed")),
    }
}
