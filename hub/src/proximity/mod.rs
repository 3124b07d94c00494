//! Content bound to radio nodes: its rules and places, lookups, and the visits that they make.

mod heard;
mod lookup;
mod rules;
pub mod table;
mod visits;

use std::sync::Arc;

use bytes::Bytes;
pub use heard::Unheard;
use parking_lot::RwLock;
use umfeld_model::content::{Catalogue, Place, Rule};
pub use visits::{HIT, Period, Visits, VisitsQuery};

use crate::seams::Store;

const RULE: &str = "rule/";
const PLACE: &str = "place/";

pub(crate) struct Proximity {
    catalogue: Arc<RwLock<Catalogue>>,
    /// Held from checking a change until the store and the catalogue have it.
    editing: Arc<tokio::sync::Mutex<()>>,
    /// How many changes there have been since the start.
    edition: std::sync::atomic::AtomicU64,
    filter: tokio::sync::Mutex<Option<lookup::Published>>,
    heard: heard::Heard,
}

/// The Bloom filter's bytes, and its ETag.
pub type Filter = (Bytes, String);

impl Proximity {
    pub async fn load(store: &(dyn Store + 'static)) -> anyhow::Result<Self> {
        let mut catalogue = Catalogue::default();
        store.list_json::<Place>(PLACE).await?.into_iter().for_each(|(_, place)| catalogue.put_place(place));
        let mut after = String::new();
        while let Some((last, _)) = {
            let mut page = store.page(RULE, &after, 10_000).await?;
            page.iter()
                .try_for_each(|(_, json)| serde_json::from_slice::<Rule>(json).map(|rule| catalogue.put_rule(rule)))?;
            page.pop()
        } {
            after = last;
        }
        Ok(Self {
            catalogue: Arc::new(RwLock::new(catalogue)),
            editing: Arc::default(),
            edition: Default::default(),
            filter: Default::default(),
            heard: heard::Heard::load(store).await?,
        })
    }
}
