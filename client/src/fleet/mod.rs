//! What a hub and its enrolled devices agree on: links, messages, and how a config is completed.

mod completion;
mod link;

pub use completion::{Access, SINK, complete, config_url, mark, marked, reserved_key, version};
pub use link::{Link, Proof};
use serde::{Deserialize, Serialize};

/// Where a device polls its config.
pub const CONFIG_PATH: &str = "/v1/config";

/// Redeems a link.
#[derive(Serialize, Deserialize)]
pub struct Claim {
    pub code: String,
    /// The device's own. With the same one it can ask again, as when the answer was lost.
    pub secret: String,
}

/// The answer to a [`Claim`].
#[derive(Serialize, Deserialize)]
pub struct Welcome {
    pub device: String,
    pub token: String,
    pub label: Option<String>,
    /// The private authority that the link names, as PEM.
    pub ca: Option<String>,
}

/// What a device says of its config, in the query of each poll. So no sink or filter can hold it up.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// The version in force, once it has proved to work.
    pub running: Option<String>,
    /// A version that it got and does not run,
    pub unused: Option<String>,
    /// and why.
    pub verdict: Option<Verdict>,
    pub reason: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Waiting,
    Declined,
    Failed,
}
