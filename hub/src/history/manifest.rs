//! Which files are live, and which folder a sensor's records go to.

use std::{collections::BTreeMap, sync::Arc};

use anyhow::{Context, Result, ensure};
use ring::digest::{SHA256, digest};
use serde::{Deserialize, Serialize};
use umfeld_model::{Text, Time};

use super::{FORMAT, schema::Schema};
use crate::{limits, seams::Position};

/// Readers of Parquet folders pass over names that start with `_`.
pub const MANIFEST: &str = "_manifest.json";
/// Has no rows and all of its folder's columns. It sorts first, where pandas looks for them.
const COLUMNS: &str = "columns.parquet";
/// For the sensors past the limit of folders.
pub const SHARED_FOLDER: &str = "other.sensors";
/// No device can take these sensors' folders away, however many names it invents.
const USUAL_SENSORS: &str =
    "battery ble bluetooth cell cpu disk gps load mark memory motion network status temperature wifi";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Manifest {
    pub format: u32,
    pub through: Position,
    /// The first number that no file has had.
    pub next_file: u64,
    pub folders: BTreeMap<Text, Folder>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Folder {
    pub schema: Arc<Schema>,
    /// In the order that their records came in.
    pub files: Vec<File>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct File {
    pub path: Arc<str>,
    pub bytes: u64,
    /// How many merges its records have been through.
    pub level: u8,
    pub first: Time,
    pub last: Time,
}

impl Manifest {
    pub fn decode(json: &[u8]) -> Result<Self> {
        #[derive(Deserialize)]
        struct Head {
            format: u32,
        }
        let damaged = || format!("the history's {MANIFEST} is damaged");
        let Head { format } = serde_json::from_slice(json).with_context(damaged)?;
        ensure!(format <= FORMAT, "the history is from a newer version; upgrade to read it");
        serde_json::from_slice(json).with_context(damaged)
    }

    pub fn encode(&self) -> Vec<u8> {
        serde_json::to_vec(self).expect("its keys are text")
    }

    pub fn files(&self) -> impl Iterator<Item = &File> {
        self.folders.values().flat_map(|folder| &folder.files)
    }

    /// Where a sensor's new records go. Makes its folder if there is room.
    pub fn place(&mut self, sensor: &str) -> Text {
        let own = folder_of(sensor);
        let has_room = self.folders.len() < limits::FOLDERS || USUAL_SENSORS.split(' ').any(|usual| usual == sensor);
        let name = if has_room || self.folders.contains_key(&own) { own } else { SHARED_FOLDER.into() };
        self.folders.entry(name.clone()).or_default();
        name
    }
}

/// The sensor's own name if that is safe on any file system and in any URL.
pub fn folder_of(sensor: &str) -> Text {
    let is_safe = |c: char| matches!(c, 'a'..='z' | '0'..='9' | '_' | '-');
    if sensor.chars().all(is_safe) && sensor.starts_with(char::is_alphanumeric) {
        return sensor.into();
    }
    let safe = sensor.to_ascii_lowercase().replace(|c| !is_safe(c), "_");
    let stem = Some(safe.trim_matches(['_', '-'])).filter(|stem| !stem.is_empty()).unwrap_or("sensor");
    format!("{stem}.{}", hex::encode(&digest(&SHA256, sensor.as_bytes()).as_ref()[..4])).into()
}

pub fn file_path(folder: &str, number: u64) -> Arc<str> {
    format!("{folder}/part-{number:010}.parquet").into()
}

pub fn columns_path(folder: &str) -> Arc<str> {
    format!("{folder}/{COLUMNS}").into()
}

/// Whether the hub gives such names. It leaves other files alone.
pub fn is_own(path: &str) -> bool {
    let number = |name: &str| name.strip_prefix("part-")?.strip_suffix(".parquet")?.parse::<u64>().ok();
    path.split_once('/').is_some_and(|(_, name)| name == COLUMNS || number(name).is_some())
}
