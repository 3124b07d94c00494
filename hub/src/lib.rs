//! The endpoint for people who have none: it keeps each device's context and history, and notifies subscribers.
//!
//! ```text
//! ingest -> log -> context, history, events -> API and pages
//! ```
//!
//! A program can embed it, and then sees each event through an [`Interceptor`]:
//!
//! ```no_run
//! use umfeld_hub::{Flow, Hub, Interceptor, Server, Settings};
//! use umfeld_model::api::Event;
//!
//! struct NoTests;
//!
//! impl Interceptor for NoTests {
//!     fn on_event(&self, event: &mut Event, _from: &str) -> Flow {
//!         if event.topic.starts_with("test/") { Flow::Drop } else { Flow::Pass }
//!     }
//! }
//!
//! # async fn run() -> anyhow::Result<()> {
//! let hub = Hub::open(Settings::new("hub-data"), vec![Box::new(NoTests)]).await?;
//! Server::bind(&hub).await?.run().await;
//! # Ok(()) }
//! ```

pub mod access;
mod api;
mod backup;
pub mod cli;
pub mod context;
pub mod events;
pub mod fleet;
mod folder;
pub mod history;
mod hub;
mod ingest;
pub mod limits;
pub mod locating;
mod log;
mod metrics;
pub mod proximity;
mod refusal;
mod seams;
mod server;
mod settings;
mod tls;
mod web;

pub use events::{Flow, Interceptor};
pub use hub::Hub;
pub use refusal::Refusal;
pub use server::Server;
pub use settings::Settings;

/// Seeded at random, since outsiders choose the keys.
type Map<K, V> = foldhash::HashMap<K, V>;
type Set<K> = foldhash::HashSet<K>;

fn now() -> umfeld_model::Time {
    umfeld_model::Time::saturating(jiff::Timestamp::now().as_millisecond())
}

/// A line for whoever runs the hub.
fn say(message: impl std::fmt::Display) {
    use std::io::Write;
    _ = writeln!(std::io::stderr(), "{} {}", now(), umfeld_model::printable(&message.to_string()));
}
