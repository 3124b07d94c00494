//! The one writer of the object store. It may fail or be killed at any step.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use futures_util::TryStreamExt;
use object_store::{Error::NotFound, ObjectStoreExt};
use umfeld_model::Text;

use super::{
    FORMAT, Shared,
    manifest::{File, MANIFEST, Manifest, columns_path, file_path, is_own},
    schema::Schema,
    write::{Writer, Written},
};
use crate::Set;

pub struct Keeper {
    shared: Arc<Shared>,
    next_file: u64,
    /// Writing the manifest failed, so the store may have the old one or the new.
    is_in_doubt: bool,
    /// May be in the store without being live.
    loose: Set<Arc<str>>,
    /// What each folder's file of columns is known to show.
    described: BTreeMap<Text, Arc<Schema>>,
}

impl Keeper {
    pub async fn open(shared: Arc<Shared>) -> Result<Self> {
        let paths = shared.files.store.list(None).map_ok(|object| Arc::<str>::from(object.location.as_ref()));
        let mut loose: Set<_> = paths.try_collect().await.context("cannot list the history")?;
        loose.retain(|path| is_own(path));
        let stored = get(&shared, MANIFEST).await?;
        ensure!(stored.is_some() || loose.is_empty(), "the history has files but no {MANIFEST}; restore a backup");
        let new = Manifest { format: FORMAT, ..Manifest::default() };
        let manifest = stored.as_deref().map_or(Ok(new), Manifest::decode)?;
        for File { path, .. } in manifest.files() {
            ensure!(loose.contains(path), "the history lacks {path}; put it back, or take it out of {MANIFEST}");
        }
        let (next_file, is_in_doubt) = (manifest.next_file, stored.is_none());
        let mut keeper = Self { shared, next_file, is_in_doubt, loose, described: BTreeMap::new() };
        keeper.show(manifest);
        keeper.settle().await?;
        Ok(keeper)
    }

    pub fn manifest(&self) -> Arc<Manifest> {
        self.shared.state.lock().manifest.clone()
    }

    /// Stores a file, unless it has no records. It is not live before a manifest names it.
    pub async fn add(&mut self, folder: &str, level: u8, written: &Written) -> Result<Option<File>> {
        let Some((first, last)) = written.times else { return Ok(None) };
        let path = file_path(folder, self.next_file);
        self.next_file += 1;
        self.loose.insert(path.clone());
        put(&self.shared, &path, written.bytes.clone()).await?;
        Ok(Some(File { path, bytes: written.bytes.len() as u64, level, first, last }))
    }

    /// Puts a manifest in force, and removes what it no longer names.
    pub async fn commit(&mut self, mut manifest: Manifest) -> Result<()> {
        manifest.folders.retain(|_, folder| !folder.files.is_empty());
        manifest.next_file = self.next_file;
        self.store(&manifest).await?;
        let old = self.manifest();
        self.loose.extend(old.files().map(|file| file.path.clone()));
        self.loose.extend(old.folders.keys().map(|name| columns_path(name)));
        self.show(manifest);
        self.settle().await
    }

    async fn store(&mut self, manifest: &Manifest) -> Result<()> {
        self.is_in_doubt = true;
        put(&self.shared, MANIFEST, manifest.encode().into()).await?;
        self.is_in_doubt = false;
        Ok(())
    }

    /// For readers, the new files take the place of their batches in one step.
    fn show(&self, manifest: Manifest) {
        let state = &mut *self.shared.state.lock();
        let flushed = state.unflushed.partition_point(|(position, _)| *position <= manifest.through);
        state.unflushed_bytes -= state.unflushed.drain(..flushed).map(|(_, batch)| batch.bytes().len()).sum::<usize>();
        state.through = state.through.max(manifest.through);
        state.manifest = manifest.into();
    }

    /// Afterwards the store holds what the manifest in force names, and nothing else.
    pub async fn settle(&mut self) -> Result<()> {
        let manifest = self.manifest();
        if self.is_in_doubt {
            self.store(&manifest).await?;
        }
        if !self.loose.is_empty() {
            manifest.files().for_each(|file| _ = self.loose.remove(&file.path));
            manifest.folders.keys().for_each(|name| _ = self.loose.remove(&columns_path(name)));
        }
        self.described.retain(|name, _| manifest.folders.contains_key(name));
        for path in Vec::from_iter(self.loose.iter().cloned()) {
            match self.shared.files.store.delete(&path.as_ref().into()).await {
                Ok(()) | Err(NotFound { .. }) => self.shared.files.forget(&path),
                Err(error) => return Err(error).with_context(|| format!("cannot remove the history's {path}")),
            }
            self.loose.remove(&path);
        }
        for (name, folder) in &manifest.folders {
            if self.described.get(name) != Some(&folder.schema) {
                let (path, bytes) = (columns_path(name), Writer::new(&folder.schema)?.finish()?.bytes);
                if get(&self.shared, &path).await?.as_ref() != Some(&bytes) {
                    put(&self.shared, &path, bytes).await?;
                }
                self.described.insert(name.clone(), folder.schema.clone());
            }
        }
        Ok(())
    }
}

pub async fn get(shared: &Shared, path: &str) -> Result<Option<Bytes>> {
    match async { shared.files.store.get(&path.into()).await?.bytes().await }.await {
        Err(NotFound { .. }) => Ok(None),
        read => read.map(Some).with_context(|| format!("cannot read the history's {path}")),
    }
}

async fn put(shared: &Shared, path: &str, bytes: Bytes) -> Result<()> {
    let written = shared.files.store.put(&path.into(), bytes.into()).await;
    written.map(drop).with_context(|| format!("cannot write the history's {path}"))
}
