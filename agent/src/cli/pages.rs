//! Lets go of the code that only start-up needed.
//!
//! The kernel maps 16 pages around each one that is touched, so parsing the command line and the
//! config leaves half of the program resident. Pages that are needed again come back from the page cache.

use std::ptr::NonNull;

use nix::sys::mman::{MmapAdvise, madvise};
use procfs::process::{MMPermissions, MMapPath, Process};

pub fn release_unused() {
    let Ok(maps) = Process::myself().and_then(|process| process.smaps()) else { return };
    for map in maps {
        // Relocations and breakpoints make private copies of pages, which show as anonymous or swapped.
        let as_in_file = ["Anonymous", "Swap"].iter().all(|&kind| map.extension.map.get(kind) == Some(&0));
        let read_only = matches!(map.pathname, MMapPath::Path(_)) && !map.perms.contains(MMPermissions::WRITE);
        if let Some(start) = NonNull::new(map.address.0 as *mut _).filter(|_| as_in_file && read_only) {
            // SAFETY: the range cannot be written and equals its file, so it reads the same afterwards.
            // Nothing in this program unmaps a file.
            #[allow(unsafe_code, reason = "madvise has no safe form")]
            let _ = unsafe { madvise(start, (map.address.1 - map.address.0) as usize, MmapAdvise::MADV_DONTNEED) };
        }
    }
}
