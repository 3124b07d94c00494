//! All that the journal asks of a disk. Tests put a disk that fails behind these traits.

use std::{
    fs, io,
    os::unix::fs::{DirBuilderExt, FileExt, OpenOptionsExt},
    path::PathBuf,
    sync::Arc,
};

/// One flat folder.
pub trait Disk {
    fn list(&self) -> io::Result<Vec<String>>;
    fn open(&self, name: &str) -> io::Result<Arc<dyn File>>;
    /// Opens the file, and creates it if it is missing.
    fn create(&self, name: &str) -> io::Result<Arc<dyn File>>;
    fn remove(&self, name: &str) -> io::Result<()>;
    /// Makes creations and removals durable.
    fn sync(&self) -> io::Result<()>;
}

pub trait File: Send + Sync {
    fn size(&self) -> io::Result<u64>;
    /// Reads what is there. Zero bytes mean the end.
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize>;
    /// Writes all of `bytes`. After an error, any part may have been written.
    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()>;
    fn set_len(&self, len: u64) -> io::Result<()>;
    /// Makes the content durable. After an error, a later sync does not cover earlier writes.
    fn sync(&self) -> io::Result<()>;
}

/// Notices that the name of an open file is gone: writes and syncs go on succeeding then.
#[derive(Default)]
pub(crate) struct NameWatch {
    /// Stays set through a failure, which may leave the name there and not durable.
    deleted: bool,
}

impl NameWatch {
    /// A new file of that name, if the old one was deleted.
    pub fn replacement(&mut self, disk: &dyn Disk, name: &str) -> io::Result<Option<Arc<dyn File>>> {
        self.deleted |= disk.open(name).is_err_and(|error| error.kind() == io::ErrorKind::NotFound);
        if !self.deleted {
            return Ok(None);
        }
        let file = disk.create(name)?;
        disk.sync()?;
        self.deleted = false;
        Ok(Some(file))
    }
}

/// A real folder, private to its user. If it is deleted, it is made again when it is needed.
pub struct Folder(PathBuf);

impl Folder {
    pub fn create(path: impl Into<PathBuf>) -> io::Result<Self> {
        let folder = Self(path.into());
        folder.make_if_missing()?;
        Ok(folder)
    }

    fn make_if_missing(&self) -> io::Result<()> {
        if !self.0.is_dir() {
            fs::DirBuilder::new().recursive(true).mode(0o700).create(&self.0)?;
            // Any of its parents may be new too. One that we may not read is not.
            for parent in self.0.canonicalize()?.ancestors().skip(1).flat_map(fs::File::open) {
                _ = parent.sync_all();
            }
        }
        Ok(())
    }

    fn file(&self, name: &str, create: bool) -> io::Result<Arc<dyn File>> {
        let mut options = fs::File::options();
        Ok(Arc::new(options.read(true).write(true).create(create).mode(0o600).open(self.0.join(name))?))
    }
}

impl Disk for Folder {
    fn list(&self) -> io::Result<Vec<String>> {
        fs::read_dir(&self.0)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into())).collect()
    }

    fn open(&self, name: &str) -> io::Result<Arc<dyn File>> {
        self.file(name, false)
    }

    fn create(&self, name: &str) -> io::Result<Arc<dyn File>> {
        self.make_if_missing()?;
        self.file(name, true)
    }

    fn remove(&self, name: &str) -> io::Result<()> {
        fs::remove_file(self.0.join(name))
    }

    fn sync(&self) -> io::Result<()> {
        self.make_if_missing()?;
        fs::File::open(&self.0)?.sync_all()
    }
}

impl File for fs::File {
    fn size(&self) -> io::Result<u64> {
        Ok(self.metadata()?.len())
    }

    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        FileExt::read_at(self, buffer, offset)
    }

    fn write_at(&self, bytes: &[u8], offset: u64) -> io::Result<()> {
        self.write_all_at(bytes, offset)
    }

    fn set_len(&self, len: u64) -> io::Result<()> {
        fs::File::set_len(self, len)
    }

    fn sync(&self) -> io::Result<()> {
        self.sync_data()
    }
}
