//! What the app remembers besides the config and the records.

use std::{
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};
use umfeld_model::Time;

use super::access::Step;

/// Exists while the owner wants collection. A pause removes it, which even a full disk allows.
const COLLECT: &str = "collect";
const NOTES: &str = "notes.json";

pub struct Memory {
    pub folder: PathBuf,
    collects: bool,
    pub notes: Notes,
    saved: Notes,
}

/// Losing these does no harm.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Notes {
    /// What is left of the first run.
    pub steps: Vec<Step>,
    /// The checksum of the built-in config that was last seen.
    pub built_in: Option<u32>,
    pub exported_at: Option<Time>,
    /// The owner has switched the phone's beacon on.
    pub advertises: bool,
    /// The Nearby screen says why each item matched, and logs no visits.
    pub explains: bool,
}

impl Memory {
    pub fn load(folder: PathBuf) -> Self {
        let json = fs::read(folder.join(NOTES)).unwrap_or_default();
        let notes: Notes = serde_json::from_slice(&json).unwrap_or_default();
        Self { collects: folder.join(COLLECT).exists(), saved: notes.clone(), notes, folder }
    }

    pub fn collects(&self) -> bool {
        self.collects
    }

    /// On disk when it returns. If that fails, a pause still holds for this process.
    pub fn set_collects(&mut self, collects: bool) -> io::Result<()> {
        self.collects &= collects;
        let mark = self.folder.join(COLLECT);
        if collects { File::create(mark).map(drop) } else { unless_missing(fs::remove_file(mark)) }?;
        self.collects = collects;
        File::open(&self.folder)?.sync_all()
    }

    pub fn save_notes(&mut self) {
        if self.notes != self.saved {
            _ = serde_json::to_vec(&self.notes).map(|json| fs::write(self.folder.join(NOTES), json));
            self.saved.clone_from(&self.notes);
        }
    }
}

pub fn remove_folder(folder: &Path) -> io::Result<()> {
    unless_missing(fs::remove_dir_all(folder))
}

fn unless_missing(removed: io::Result<()>) -> io::Result<()> {
    removed.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pause_outlives_the_process_and_damaged_notes() {
        let folder = tempfile::tempdir().unwrap();
        let load = || Memory::load(folder.path().into());
        assert!(!load().collects());
        load().set_collects(true).unwrap();
        fs::write(folder.path().join(NOTES), b"{\"ste").unwrap();
        assert!(load().collects());
        load().set_collects(false).unwrap();
        assert!(!load().collects());
    }
}
