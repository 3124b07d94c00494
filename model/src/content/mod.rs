//! Content that is bound to radio nodes, and what a scan finds of it. `docs/nearby.md` describes it.

mod bloom;
mod catalogue;
mod item;
mod steady;

use std::{fmt, str::FromStr};

pub use bloom::Bloom;
pub use catalogue::{Catalogue, Match};
pub use item::{INLINE_IMAGE_BYTES, Item, Kind};
use serde::{Deserialize, Serialize};
pub use steady::Steady;

use crate::{Fields, Text, Time, check_name, filter::Filter, node};

/// A key of a node in a lookup: so many dB count for it in the order, and not for conditions.
pub const LEAD: &str = "lead_db";
pub const MAX_ITEMS: usize = 32;
/// In one place.
pub const MAX_NODES: usize = 1000;
/// The Eddystone namespace of phones and laptops that advertise. It spells `umfeld-tag`.
pub const TAG_NAMESPACE: &str = "756d66656c642d746167";
/// What their names start with by default.
pub const TAG_PREFIX: &str = "umfeld-";

/// Random, and shown as 16 hex digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(value_type = String))]
#[serde(try_from = "Text", into = "String")]
pub struct Id(pub u64);

/// What a rule's owner writes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Draft {
    /// A MAC, `UUID:MAJOR:MINOR` or `NAMESPACE:INSTANCE`. A rule has this or a `place`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub node: Option<Text>,
    /// The name of one of the owner's places.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub place: Option<Text>,
    /// A further condition, in the filter language.
    #[serde(default, rename = "where", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub filter: Option<Box<Filter>>,
    /// Of the owner's rules that say this, only those with the strongest node match.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub nearest: bool,
    #[serde(default = "yes")]
    pub active: bool,
    pub items: Vec<Item>,
}

fn yes() -> bool {
    true
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Rule {
    pub id: Id,
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    pub owner: Text,
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub created: Time,
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub modified: Time,
    #[serde(flatten)]
    pub draft: Draft,
}

/// Nodes under one name, so that replacing a beacon leaves the content alone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Place {
    /// Whoever knows it can open the place's page.
    pub id: Id,
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    pub owner: Text,
    /// Unique among the owner's.
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    pub name: Text,
    pub nodes: Vec<Member>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Member {
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    pub node: Text,
    /// Such as "by the door".
    #[serde(default, skip_serializing_if = "str::is_empty")]
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    pub label: Text,
}

/// What a device hears. A scan's record is one too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Scan {
    /// Each with `mac` or a beacon's own keys, and `rssi_dbm`.
    #[cfg_attr(feature = "openapi", schema(value_type = Vec<Object>))]
    pub nodes: Vec<Fields>,
    /// For conditions, such as `lat` and `lon`.
    #[serde(default, skip_serializing_if = "Fields::is_empty")]
    #[cfg_attr(feature = "openapi", schema(value_type = Object))]
    pub values: Fields,
    /// When it was heard, if not just now.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, format = DateTime))]
    pub time: Option<Time>,
    /// Tells apart those who share one token.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub visitor: Option<Text>,
    /// Asks why each item matched.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub explain: bool,
}

/// The items of all rules that match, strongest node first.
#[derive(Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Findings {
    pub items: Vec<Found>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Found {
    #[serde(flatten)]
    pub item: Item,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub why: Option<Why>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Why {
    pub rule: Id,
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    pub owner: Text,
    /// The rule's node, or the strongest of its place.
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    pub node: Text,
    pub rssi_dbm: Option<f64>,
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub place: Option<Text>,
    /// The condition, which held.
    #[serde(rename = "where")]
    pub filter: Option<String>,
    pub nearest: bool,
}

/// What a client keeps for when it has no network: the rules of the nodes that it asked about, and
/// all places of their owners with their rules.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Provisions {
    pub rules: Vec<Rule>,
    pub places: Vec<Place>,
    /// For each node that was asked about, whether anything names it.
    pub is_named: Vec<bool>,
}

impl Draft {
    /// The bytes of its items.
    pub fn size(&self) -> usize {
        self.items.iter().map(|item| item.data.len()).sum()
    }

    /// With its node and items in their usual spelling, or what is wrong with it.
    pub fn checked(mut self) -> Result<Self, String> {
        match (&mut self.node, &self.place) {
            (Some(node), None) => *node = node::id(node)?,
            (None, Some(_)) => {}
            _ => return Err("a rule needs either a `node` or a `place`".into()),
        }
        if !(1..=MAX_ITEMS).contains(&self.items.len()) {
            return Err(format!("a rule has from 1 to {MAX_ITEMS} items"));
        }
        let check = |(at, item): (usize, Item)| item.checked().map_err(|fault| format!("item {}: {fault}", at + 1));
        self.items = self.items.into_iter().enumerate().map(check).collect::<Result<_, _>>()?;
        Ok(self)
    }
}

impl Place {
    /// With each node once and in its usual spelling, or what is wrong with it.
    pub fn checked(mut self) -> Result<Self, String> {
        check_name(&self.name).map_err(|fault| format!("the place's name {fault}"))?;
        if self.nodes.len() > MAX_NODES {
            return Err(format!("a place has at most {MAX_NODES} nodes"));
        }
        for member in &mut self.nodes {
            member.node = node::id(&member.node)?;
            if !member.label.is_empty() {
                check_name(&member.label).map_err(|fault| format!("a node's label {fault}"))?;
            }
        }
        let mut seen = std::collections::HashSet::new();
        self.nodes.retain(|member| seen.insert(member.node.clone()));
        Ok(self)
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:016x}", self.0)
    }
}

impl FromStr for Id {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        u64::from_str_radix(text, 16).ok().filter(|_| text.len() == 16).map(Self).ok_or("an id is 16 hex digits")
    }
}

impl TryFrom<Text> for Id {
    type Error = &'static str;

    fn try_from(text: Text) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        id.to_string()
    }
}
