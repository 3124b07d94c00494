//! Finds the program that has a port open, without opening the port.
//!
//! Two readers would each get a part of the bytes. Other users' open files are hidden from all but
//! root, so for their programs this relies on lock files, and opening relies on the kernel's locks.

use std::{
    fs,
    path::{Path, PathBuf},
};

pub fn holder(port: &Path) -> Option<String> {
    let port = fs::canonicalize(port).ok()?;
    let id = in_lock_file(&port).or_else(|| with_open_file(&port))?;
    let name = fs::read_to_string(format!("/proc/{id}/comm")).ok()?;
    Some(format!("{} (process {id})", name.trim()))
}

/// The convention of UUCP, which minicom and pppd keep.
fn in_lock_file(port: &Path) -> Option<u32> {
    let lock = format!("/run/lock/LCK..{}", port.file_name()?.to_str()?);
    // Anyone can put a pipe or a huge file there.
    fs::symlink_metadata(&lock).ok().filter(|file| file.is_file() && file.len() < 256)?;
    let id = fs::read_to_string(lock).ok()?.split_whitespace().next()?.parse().ok()?;
    Path::new(&format!("/proc/{id}")).exists().then_some(id)
}

fn with_open_file(port: &Path) -> Option<u32> {
    let processes = fs::read_dir("/proc").ok()?.flatten();
    let ids = processes.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    ids.filter(|&id| id != std::process::id()).find(|&id| {
        let files = open_files(id);
        // A program that plays a port, as socat does, holds both ends of the pseudo-terminal.
        let plays_it = port.starts_with("/dev/pts") && files.iter().any(|it| it.ends_with("ptmx"));
        files.iter().any(|file| file == port) && !plays_it
    })
}

fn open_files(id: u32) -> Vec<PathBuf> {
    let links = fs::read_dir(format!("/proc/{id}/fd")).into_iter().flatten().flatten();
    links.filter_map(|link| fs::read_link(link.path()).ok()).collect()
}
