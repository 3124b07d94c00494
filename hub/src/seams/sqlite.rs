//! Keyed state in one SQLite table.

use std::{path::Path, sync::Arc};

use anyhow::{Context, Result, ensure};
use async_trait::async_trait;
use bytes::Bytes;
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension};

use super::{Change, Store};

/// Reading has its own connection, so that ingest need not wait for a checkpoint.
pub struct Sqlite {
    reader: Shared,
    writer: Shared,
}

type Shared = Arc<Mutex<Connection>>;

impl Sqlite {
    pub fn open(path: &Path) -> Result<Self> {
        let connect = || {
            let connection = Connection::open(path)?;
            connection.execute_batch(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = ON;
                 CREATE TABLE IF NOT EXISTS state (key TEXT PRIMARY KEY, value BLOB NOT NULL)",
            )?;
            anyhow::Ok(Arc::new(Mutex::new(connection)))
        };
        let both = || anyhow::Ok(Self { writer: connect()?, reader: connect()? });
        both().with_context(|| format!("cannot open {}", path.display()))
    }
}

async fn with<T: Send + 'static>(
    shared: &Shared,
    work: impl FnOnce(&mut Connection) -> rusqlite::Result<T> + Send + 'static,
) -> Result<T> {
    let shared = shared.clone();
    tokio::task::spawn_blocking(move || work(&mut shared.lock())).await?.context("the state database")
}

/// Above every key with this prefix.
fn end_of(prefix: &str) -> String {
    format!("{prefix}{0}{0}", char::MAX)
}

#[async_trait]
impl Store for Sqlite {
    async fn get(&self, key: &str) -> Result<Option<Bytes>> {
        // One look-up in cached pages takes less time than handing it to a thread.
        let reader = self.reader.lock();
        let mut select = reader.prepare_cached("SELECT value FROM state WHERE key = ?")?;
        Ok(select.query_row([key], |row| row.get::<_, Vec<u8>>(0)).optional()?.map(Bytes::from))
    }

    async fn page(&self, prefix: &str, after: &str, limit: usize) -> Result<Vec<(String, Bytes)>> {
        let bounds = (prefix.max(after).to_owned(), after.to_owned(), end_of(prefix), limit as i64);
        with(&self.writer, move |connection| {
            let select = "SELECT key, value FROM state WHERE key >= ? AND key != ? AND key < ? ORDER BY key LIMIT ?";
            let mut select = connection.prepare_cached(select)?;
            select.query_map(bounds, |row| Ok((row.get(0)?, row.get::<_, Vec<u8>>(1)?.into())))?.collect()
        })
        .await
    }

    async fn write(&self, changes: &[Change]) -> Result<()> {
        let changes = changes.to_vec();
        with(&self.writer, move |connection| {
            let transaction = connection.transaction()?;
            for change in &changes {
                let statement = |text| transaction.prepare_cached(text);
                match change {
                    Change::Put(key, value) => {
                        statement("INSERT INTO state VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = ?2")?
                            .execute((key, &value[..]))
                    }
                    Change::Remove(key) => statement("DELETE FROM state WHERE key = ?")?.execute([key]),
                    Change::RemoveAll(prefix) => {
                        statement("DELETE FROM state WHERE key >= ? AND key < ?")?.execute([prefix, &end_of(prefix)])
                    }
                }?;
            }
            transaction.commit()
        })
        .await
    }

    async fn scrub(&self) -> Result<()> {
        // Moving cells between pages leaves copies that `secure_delete` does not reach.
        let is_busy = with(&self.writer, |connection| {
            connection.execute_batch("VACUUM")?;
            connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get::<_, bool>(0))
        });
        ensure!(!is_busy.await?, "another program is reading the state database");
        Ok(())
    }
}
