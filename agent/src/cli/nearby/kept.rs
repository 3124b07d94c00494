//! The private files in the state folder. They are no part of the outbox, and so need no lock.

use std::{
    fs, io,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use ring::digest::{SHA256, digest};
use umfeld_client::{Hub, nearby::Cache};

use crate::agent::{random_id, replace_file};

/// One for each hub, so that none is told of visits to another's places.
pub struct CacheFile {
    folder: PathBuf,
    name: String,
}

impl CacheFile {
    pub fn of(hub: &Hub, folder: PathBuf) -> Self {
        let hash = digest(&SHA256, hub.url().as_str().trim_end_matches('/').as_bytes());
        Self { folder, name: format!("nearby-{}.json", hex::encode(&hash.as_ref()[..6])) }
    }

    /// One that is damaged starts afresh.
    pub fn load(&self) -> Cache {
        let json = fs::read(self.folder.join(&self.name)).unwrap_or_default();
        serde_json::from_slice(&json).unwrap_or_default()
    }

    pub fn save(&self, cache: &Cache) -> io::Result<()> {
        write(&self.folder, &self.name, &serde_json::to_vec(cache)?)
    }
}

/// Twelve hex digits, drawn at the first use.
pub fn id(folder: &Path, name: &str) -> Result<String> {
    let known = fs::read_to_string(folder.join(name)).unwrap_or_default().trim().to_lowercase();
    if hex::decode(&known).is_ok_and(|bytes| bytes.len() == 6) {
        return Ok(known);
    }
    let id = random_id()[..12].to_owned();
    let stored = write(folder, name, format!("{id}\n").as_bytes());
    stored.map(|()| id).with_context(|| format!("cannot write {}", folder.join(name).display()))
}

fn write(folder: &Path, name: &str, content: &[u8]) -> io::Result<()> {
    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    replace_file(folder, name, content, true)
}
