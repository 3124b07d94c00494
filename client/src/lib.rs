//! A client for the API of an Umfeld hub. It runs on Tokio.
//!
//! ```no_run
//! use umfeld_client::{Fields, Hub, Trust, api::{Event, Terms}};
//!
//! # async fn run(token: &str) -> Result<(), Box<dyn std::error::Error>> {
//! let hub = Hub::new("https://hub.example.org:7878", token, Trust::System)?;
//! let terms = Terms { topic: "door/*".into(), filter: Some("open".parse()?), ..Terms::default() };
//! let subscription = hub.resume_or_subscribe(&terms).await?;
//!
//! let properties = Fields::from_iter([("open", true)]);
//! hub.publish(&Event { topic: "door/front".into(), properties, ..Event::default() }).await?;
//!
//! hub.listen(&subscription.id)
//!     .on_missed(|missed| eprintln!("missed at least {}", missed.at_least))
//!     .on_connection(|connection| eprintln!("{connection}"))
//!     .run(async |_id, notification| println!("{} is open", notification.topic))
//!     .await?;
//! # Ok(()) }
//! ```

mod backoff;
mod error;
mod events;
pub mod fleet;
mod hub;
mod link;
mod listening;
pub mod nearby;
mod stream;
mod trust;

pub use backoff::Backoff;
pub use error::{Error, cause};
pub use hub::{Hub, is_loopback};
pub use link::Connection;
pub use listening::{Listening, Next};
pub use reqwest::Method;
pub use trust::{Trust, crypto, public_roots, verify};
pub use umfeld_model::{Fields, Value, api};
