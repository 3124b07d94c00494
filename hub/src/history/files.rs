//! Reads parts of history's files, from a thread that may block.

use std::{ops::Range, sync::Arc};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use object_store::{ObjectStore, ObjectStoreExt};
use parking_lot::Mutex;
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataReader};
use tokio::runtime::Handle;

use super::{FORMAT, manifest::File, write::FORMAT_KEY};
use crate::Map;

/// Most footers come with one request of this size.
const TAIL_BYTES: u64 = 16 << 10;
const CACHED_BYTES: usize = 32 << 20;

pub struct Files {
    pub store: Arc<dyn ObjectStore>,
    footers: Mutex<Footers>,
}

#[derive(Default)]
struct Footers {
    by_path: Map<Arc<str>, Arc<ParquetMetaData>>,
    /// Of all that were added since it was last emptied.
    bytes: usize,
}

impl Files {
    pub fn new(store: Arc<dyn ObjectStore>) -> Self {
        Self { store, footers: Mutex::default() }
    }

    pub fn read(&self, file: &File, range: Range<u64>) -> Result<Bytes> {
        Ok(Handle::current().block_on(self.store.get_range(&file.path.as_ref().into(), range))?)
    }

    pub fn footer(&self, file: &File) -> Result<Arc<ParquetMetaData>> {
        if let Some(footer) = self.footers.lock().by_path.get(&file.path) {
            return Ok(footer.clone());
        }
        let footer = Arc::new(self.read_footer(file)?);
        let mut footers = self.footers.lock();
        if footers.bytes > CACHED_BYTES {
            *footers = Footers::default();
        }
        footers.bytes += footer.memory_size();
        footers.by_path.insert(file.path.clone(), footer.clone());
        Ok(footer)
    }

    /// A file ends with its footer, that footer's length, and `PAR1`.
    fn read_footer(&self, file: &File) -> Result<ParquetMetaData> {
        let tail = self.read(file, file.bytes.saturating_sub(TAIL_BYTES)..file.bytes)?;
        let parts = tail.strip_suffix(b"PAR1").and_then(<[u8]>::split_last_chunk);
        let (before, length) = parts.context("it does not end as a Parquet file does")?;
        let (length, end) = (u32::from_le_bytes(*length), file.bytes - 8);
        let footer = match before.len().checked_sub(length as usize) {
            Some(start) => tail.slice(start..before.len()),
            None => self.read(file, end.saturating_sub(length.into())..end)?,
        };
        let footer = ParquetMetaDataReader::decode_metadata(&footer)?;
        let pair =
            footer.file_metadata().key_value_metadata().into_iter().flatten().find(|pair| pair.key == FORMAT_KEY);
        let format = pair.and_then(|pair| pair.value.as_ref()?.parse::<u32>().ok()).context("no hub wrote it")?;
        ensure!(format <= FORMAT, "it is from a newer version; upgrade to read it");
        Ok(footer)
    }

    pub fn forget(&self, path: &str) {
        self.footers.lock().by_path.remove(path);
    }
}
