//! Moves what the log holds into keyed state and history, and finishes erasures.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use tokio::sync::oneshot;

use super::Job;
use crate::{
    Hub,
    seams::{Change, Position, Store},
};

/// Of the log's entries and of the keyed state.
const FORMAT: u32 = 1;
const KEY: &str = "checkpoint";

/// How far the state has come in the log.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    /// The last entry that was applied.
    pub through: Position,
    /// The first position that is still free.
    pub next: Position,
}

/// Cuts that the store has yet to take. Whoever holds this is the only one to make a checkpoint.
#[derive(Default)]
pub struct Unsaved {
    changes: Vec<Change>,
    stored: Mark,
}

impl Mark {
    /// Also refuses a store of a newer version.
    pub async fn load(store: &(dyn Store + 'static)) -> Result<Self> {
        match store.get_json::<u32>("format").await? {
            Some(format) => ensure!(format == FORMAT, "the data is from a newer version; upgrade to read it"),
            None => store.write(&[Change::json("format".into(), &FORMAT)]).await?,
        }
        Ok(store.get_json(KEY).await?.unwrap_or_default())
    }
}

impl Hub {
    /// Afterwards, keyed state and history's files hold all that was acknowledged before.
    pub async fn checkpoint(&self) -> Result<()> {
        // A caller that goes away must not take a cut with it.
        let hub = self.clone();
        tokio::spawn(async move { hub.checkpoint_with(&mut *hub.unsaved.lock().await).await }).await?
    }

    pub(crate) async fn checkpoint_with(&self, unsaved: &mut Unsaved) -> Result<()> {
        let erasing = self.live.lock().devices.erasing();
        for device in &erasing {
            self.disown(device).await?;
        }
        self.save(unsaved).await?;
        if !erasing.is_empty() {
            self.history.erase(&erasing).await?;
            self.forget_members(&erasing).await?;
            // The first trim can leave them in a segment that had later entries too.
            self.save(unsaved).await?;
            self.log.trim(unsaved.stored.through).await?;
            self.live.lock().devices.erased(&erasing);
            self.save(unsaved).await?;
            self.store.scrub().await?;
        }
        Ok(())
    }

    async fn save(&self, unsaved: &mut Unsaved) -> Result<()> {
        let (answer, cut) = oneshot::channel();
        _ = self.jobs.send(Job::Cut { all_stored: unsaved.changes.is_empty(), answer }).await;
        let (mark, changes) = cut.await.context("the hub has stopped")?;
        unsaved.changes.extend(changes);
        if unsaved.changes.is_empty() && mark == unsaved.stored {
            return Ok(());
        }
        unsaved.changes.push(Change::json(KEY.into(), &mark));
        self.store.write(&unsaved.changes).await?;
        unsaved.changes.clear();
        self.history.flush(mark.through).await?;
        self.log.trim(mark.through.min(self.history.flushed_through())).await?;
        unsaved.stored = mark;
        Ok(())
    }
}
