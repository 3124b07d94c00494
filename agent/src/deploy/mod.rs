//! Deploying by config file: which config is in force, and what the device's owner has agreed to.
//!
//! ```text
//! the owner's config ----------------------------------------> in force
//! config_url -> valid? -> within reach? -> within the scope? -> in force
//!                                          else a proposal -> accepted -> in force
//! ```
//!
//! A hub is such a server. It also hears how each config fares, and one of its configs that fails is rolled back.

mod config_url;
mod deployment;
mod enrol;
mod fetch;
mod follow;
mod hidden;
mod reach;
mod report;
mod scope;
mod state;
mod widening;
mod words;

pub use config_url::{ConfigUrl, SETTINGS};
pub use deployment::{Deployment, LocalFile, Outcome, Withdrawal};
pub use enrol::{Enrolment, EnrolmentLink};
pub use fetch::fetch_link;
pub use follow::ConfigStatus;
pub use hidden::{Hidden, Weakened};
pub use reach::overreach;
pub use scope::{Collected, Destination, Endpoint, Polled, Scope, Trust};
pub use state::{Arrival, Proposal};
pub use umfeld_client::fleet::Verdict;
pub(crate) use umfeld_client::fleet::version;
pub use widening::Widening;

/// Stands for a text that may hold a secret.
pub(crate) fn fingerprint(text: &str) -> String {
    hex::encode(ring::digest::digest(&ring::digest::SHA256, text.as_bytes()))
}
