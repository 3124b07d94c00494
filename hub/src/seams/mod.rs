//! What the hub asks of the engines below it.

mod journal;
mod sqlite;

use std::{fs::File, path::Path, sync::Arc};

use anyhow::{Context, Result};
use async_trait::async_trait;
use bytes::Bytes;
use journal::JournalLog;
use object_store::ObjectStore;
use serde::{Serialize, de::DeserializeOwned};
pub use sqlite::Sqlite;

pub struct Seams {
    pub log: Box<dyn Log>,
    pub store: Arc<dyn Store>,
    /// Those of history.
    pub files: Arc<dyn ObjectStore>,
    /// On the data folder.
    pub lock: File,
}

impl Seams {
    /// All in one folder, with no other service.
    pub async fn embedded(folder: &Path) -> Result<Self> {
        Ok(Self {
            lock: crate::folder::lock(folder)?,
            store: Arc::new(Sqlite::open(&folder.join("state.sqlite"))?),
            log: Box::new(JournalLog::open(&folder.join("log")).await?),
            files: Arc::new(crate::folder::history(folder)?),
        })
    }
}

/// Orders the log. It rises from entry to entry, in steps of any size, and is never 0.
pub type Position = u64;

#[async_trait]
pub trait Log: Send + Sync {
    /// Returns once the entries are durable. After a failure, the same call is safe to repeat.
    async fn append(&self, entries: &[(Position, Bytes)]) -> Result<()>;
    /// The next few entries. None means that this is the end.
    async fn read(&self, after: Position) -> Result<Vec<(Position, Bytes)>>;
    /// Lets go of this entry and those before it. After two calls, their bytes are gone.
    async fn trim(&self, through: Position) -> Result<()>;
}

/// Keyed state. A key is a path, whose first part says what it holds.
#[async_trait]
pub trait Store: Send + Sync {
    async fn get(&self, key: &str) -> Result<Option<Bytes>>;
    /// The first `limit` keys that start with `prefix` and come after `after`, in order.
    async fn page(&self, prefix: &str, after: &str, limit: usize) -> Result<Vec<(String, Bytes)>>;
    /// Makes all of the changes durable, in their order, or none.
    async fn write(&self, changes: &[Change]) -> Result<()>;
    /// Leaves no trace of what was removed or overwritten.
    async fn scrub(&self) -> Result<()>;
}

#[derive(Clone, Debug)]
pub enum Change {
    Put(String, Bytes),
    Remove(String),
    /// Every key with this prefix.
    RemoveAll(String),
}

impl Change {
    pub fn json(key: String, value: &impl Serialize) -> Self {
        Self::Put(key, serde_json::to_vec(value).expect("stored types have text keys").into())
    }
}

impl dyn Store {
    /// Each key without the prefix, and its value.
    pub async fn list(&self, prefix: &str) -> Result<Vec<(String, Bytes)>> {
        let all = self.page(prefix, "", i32::MAX as usize).await?;
        Ok(all.into_iter().map(|(mut key, value)| (key.split_off(prefix.len()), value)).collect())
    }

    pub async fn get_json<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.get(key).await?.map(|value| parse(key, &value)).transpose()
    }

    pub async fn list_json<T: DeserializeOwned>(&self, prefix: &str) -> Result<Vec<(String, T)>> {
        let read = |(key, value): (String, Bytes)| parse(&format!("{prefix}{key}"), &value).map(|value| (key, value));
        self.list(prefix).await?.into_iter().map(read).collect()
    }
}

fn parse<T: DeserializeOwned>(key: &str, value: &[u8]) -> Result<T> {
    serde_json::from_slice(value).with_context(|| format!("the stored {key:?} is damaged"))
}
