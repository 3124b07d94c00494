//! The messages of the hub's API. `docs/hub.md` and `docs/events.md` describe it.

use std::time::Duration;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::{Fields, Text, Time, filter::Filter};

/// With an upload, a device can say how many more records it has queued,
pub const QUEUED_HEADER: &str = "umfeld-queued";
/// and every how many seconds it means to upload.
pub const EVERY_HEADER: &str = "umfeld-every";
/// It can also say what it is called, percent-encoded. A token for another device is then refused outright.
pub const DEVICE_HEADER: &str = "umfeld-device";

/// Why a request was refused.
#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Problem {
    pub error: String,
}

/// What became of each record of an upload. Those not rejected are durable.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Receipt {
    pub accepted: u64,
    /// The hub had them already.
    pub duplicates: u64,
    /// In the upload's order.
    pub rejected: Vec<Rejection>,
}

impl Receipt {
    /// Whether it tells the fate of each of so many records, and of no other.
    pub fn accounts_for(&self, records: u64) -> bool {
        let indexes = || self.rejected.iter().map(|rejection| rejection.index);
        let told = self.accepted.saturating_add(self.duplicates).saturating_add(self.rejected.len() as u64);
        told == records && indexes().chain([records]).is_sorted_by(|a, b| a < b)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Rejection {
    /// The record's place in the upload, from 0. In JSON lines, that is the line's.
    pub index: u64,
    pub reason: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Event {
    /// Levels with `/` between them, such as `shop/till-1/sale`.
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    pub topic: Text,
    /// What filters look at: a flat map of booleans, numbers and strings.
    #[serde(default)]
    #[cfg_attr(feature = "openapi", schema(value_type = Object))]
    pub properties: Fields,
    /// Any JSON, which the hub only passes on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<serde_json::Value>))]
    pub data: Option<Box<RawValue>>,
    /// If given, only the subscriptions of these clients get it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<Vec<String>>))]
    pub to: Option<Vec<Text>>,
}

#[derive(Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Published {
    /// How many events are now durable.
    pub published: u64,
}

/// An event, as a subscriber gets it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Notification {
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    pub topic: Text,
    /// False if the filter has just stopped being true.
    pub matched: bool,
    /// When the record was observed, or the event was published.
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub time: Time,
    /// The client that published it, or the device.
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    pub from: Text,
    /// For a device, its context as `sensor.key`.
    #[cfg_attr(feature = "openapi", schema(value_type = Object))]
    pub properties: Fields,
    /// For a device, the record that changed its context.
    #[cfg_attr(feature = "openapi", schema(value_type = Option<serde_json::Value>))]
    pub data: Option<Box<RawValue>>,
}

/// The data of the server-sent event `missed`: notifications expired, or made way for newer ones.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Missed {
    pub at_least: u64,
}

/// What a subscription asks for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Terms {
    /// A level of `*` stands for any one, and a last level of `#` for any number.
    #[cfg_attr(feature = "openapi", schema(value_type = String))]
    pub topic: Text,
    #[serde(default, rename = "where", skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub filter: Option<Filter>,
    /// For each topic, at most so many notifications while the filter stays true.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_repeats: Option<u32>,
    /// For each topic, one notification when the filter stops being true.
    #[serde(default)]
    pub notify_false: bool,
    /// Ignores records that were older than this when they arrived.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, example = "5m"))]
    pub max_age: Option<Span>,
    #[serde(default)]
    pub offline: Offline,
    /// How long a notification waits for the client. A day by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>, example = "24h"))]
    pub keep_for: Option<Span>,
    /// A URL that each notification is posted to. Only the admin can set it, and see more than its host.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub webhook: Option<String>,
    /// Whose it is: the token's name, unless the admin gives another.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "openapi", schema(value_type = Option<String>))]
    pub client: Option<Text>,
}

/// What becomes of notifications while their client is away.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum Offline {
    #[default]
    Keep,
    Discard,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Subscription {
    pub id: String,
    #[serde(flatten)]
    pub terms: Terms,
    pub away: bool,
    #[cfg_attr(feature = "openapi", schema(value_type = String, format = DateTime))]
    pub last_contact: Time,
    /// Notifications that the client has not confirmed.
    pub stored: u64,
    /// Those that were dropped unsent since it last caught up.
    pub missed: u64,
    /// Why its webhook failed, until it works again.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub failure: Option<String>,
}

/// A subscriber's sign of life.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(deny_unknown_fields)]
pub struct Heartbeat {
    /// The id of the last notification that it has dealt with. The hub forgets those up to it.
    #[serde(default)]
    pub seen: Option<u64>,
}

/// A duration, given as `"5m"` or as a number of seconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span(pub Duration);

impl Span {
    pub fn millis(self) -> i64 {
        self.0.as_millis() as i64
    }
}

impl Serialize for Span {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let shown = crate::show_duration(self.0);
        let is_exact = crate::duration(&shown) == Ok(self.0);
        serializer.serialize_str(&if is_exact { shown } else { format!("{}ms", self.millis()) })
    }
}

impl<'de> Deserialize<'de> for Span {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let given =
            crate::input::Scalar::deserialize(deserializer)?.0.map(|value| value.to_string()).unwrap_or_default();
        let text = if given.parse::<f64>().is_ok() { given + "s" } else { given };
        crate::duration(&text).map(Self).map_err(serde::de::Error::custom)
    }
}
