//! The data folder.

use std::{
    fs::{self, DirBuilder, File, TryLockError},
    io,
    os::unix::fs::DirBuilderExt,
    path::Path,
};

use anyhow::{Context, Result, bail};
use object_store::local::LocalFileSystem;

pub const HISTORY: &str = "history";

/// Makes the folder, private to its user, and keeps other hubs out of it.
pub fn lock(folder: &Path) -> Result<File> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(folder.join(HISTORY));
    let file = made.and_then(|()| File::create(folder.join("lock")));
    let file = file.with_context(|| format!("cannot write to {}", folder.display()))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => bail!("another hub is using {}", folder.display()),
        locked => Ok(locked.map(|()| file)?),
    }
}

/// The store of history's files.
pub fn history(folder: &Path) -> Result<LocalFileSystem> {
    let root = folder.join(HISTORY);
    remove_drafts(&root).with_context(|| format!("cannot tidy {}", root.display()))?;
    Ok(LocalFileSystem::new_with_prefix(root)?.with_fsync(true).with_automatic_cleanup(true))
}

/// A kill leaves what the store was writing as `NAME#1`, which the store neither lists nor deletes.
fn remove_drafts(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.file_type()?.is_dir() && name != "lost+found" {
            remove_drafts(&entry.path())?;
        } else if name.rsplit_once('#').is_some_and(|(_, number)| number.parse::<u32>().is_ok()) {
            fs::remove_file(entry.path())?;
        }
    }
    Ok(())
}

/// Afterwards the file is whole, durable and private to its user.
pub fn write_private(path: &Path, fill: impl FnOnce(&mut File) -> io::Result<()>) -> io::Result<()> {
    let folder = path.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(".".as_ref());
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    fill(file.as_file_mut())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    File::open(folder)?.sync_all()
}
