//! The data folder.

use std::{
    fs::{DirBuilder, File, TryLockError},
    io,
    os::unix::fs::DirBuilderExt,
    path::Path,
};

use anyhow::{Context, Result, bail};

/// Makes the folder, private to its user, and keeps other hubs out of it.
pub fn lock(folder: &Path) -> Result<File> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(folder.join("history"));
    let file = made.and_then(|()| File::create(folder.join("lock")));
    let file = file.with_context(|| format!("cannot write to {}", folder.display()))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => bail!("another hub is using {}", folder.display()),
        locked => Ok(locked.map(|()| file)?),
    }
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
