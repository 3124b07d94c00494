//! Lets go of the code that only start-up needed.
//!
//! The kernel maps 16 pages around each one that is touched, so parsing the command line and the
//! config leaves half of the program resident. Pages that are needed again come back from the page cache.

use std::ptr::NonNull;

use nix::sys::mman::{MmapAdvise, madvise};
use procfs::process::{MMPermissions, MMapPath, Process};

use crate::clock::Sleep;

/// Never ends, since ending a task would bring more pages back.
pub async fn release_unused(after: Sleep) {
    after.await;
    for &(start, end) in &unchanged_file_ranges() {
        // SAFETY: the range cannot be written and equals its file, so it reads the same afterwards.
        // Nothing in this program unmaps a file.
        #[allow(unsafe_code, reason = "madvise has no safe form")]
        NonNull::new(start as *mut _)
            .map(|at| unsafe { madvise(at, (end - start) as usize, MmapAdvise::MADV_DONTNEED) });
    }
    std::future::pending().await
}

fn unchanged_file_ranges() -> Vec<(u64, u64)> {
    let maps = Process::myself().and_then(|process| process.smaps()).into_iter().flatten();
    let unchanged = maps.filter(|map| {
        // Relocations and breakpoints make private copies of pages, which show as anonymous or swapped.
        let as_in_file = ["Anonymous", "Swap"].iter().all(|&kind| map.extension.map.get(kind) == Some(&0));
        as_in_file && matches!(map.pathname, MMapPath::Path(_)) && !map.perms.contains(MMPermissions::WRITE)
    });
    unchanged.map(|map| map.address).collect()
}
