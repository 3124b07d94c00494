//! The serial ports that may have a receiver on them. Listing them opens none.

use std::{
    fs,
    os::unix::fs::{FileTypeExt, MetadataExt},
    path::{Path, PathBuf},
};

const BY_ID: &str = "serial/by-id";
/// Where a USB device's name holds one of these, it is a receiver.
const RECEIVER_WORDS: [&str; 5] = ["gps", "gnss", "glonass", "navilock", "septentrio"];

/// What speaks for a port being a receiver, the strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Claim {
    /// The config names it, or it has been heard to be one.
    Certain,
    /// It names itself as one.
    Likely,
    /// It is a USB serial port.
    Possible,
}

/// Differs each time that a device is plugged in, and when its permissions change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Plug {
    device: u64,
    inode: u64,
    pub since_ms: i64,
}

#[derive(Clone, Debug)]
pub struct Port {
    pub path: PathBuf,
    pub plug: Plug,
    pub claim: Claim,
}

impl Port {
    /// `None` unless `path` leads to a character device.
    pub fn at(path: &Path, claim: Claim) -> Option<Self> {
        let node = fs::metadata(path).ok().filter(|node| node.file_type().is_char_device())?;
        let since_ms = node.ctime() * 1000 + node.ctime_nsec() / 1_000_000;
        let plug = Plug { device: node.rdev(), inode: node.ino(), since_ms };
        Some(Self { path: path.into(), plug, claim })
    }

    /// The name that udev gives this device whenever and wherever it is plugged in.
    pub fn lasting_name(&self, dev: &Path) -> Option<PathBuf> {
        let mut links = ports_in(&dev.join(BY_ID), |_| Some(Claim::Possible));
        links.find(|link| link.plug == self.plug).map(|link| link.path)
    }
}

/// Each port under `dev` once, the likeliest first.
pub fn list(dev: &Path) -> Vec<Port> {
    let by_id = ports_in(&dev.join(BY_ID), |name| {
        let name = name.to_lowercase();
        RECEIVER_WORDS.iter().any(|word| name.contains(word)).then_some(Claim::Likely)
    });
    let nodes = ports_in(dev, |name| {
        let starts_with = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
        let likely = starts_with(&["gps", "ttyGPS", "gnss"]).then_some(Claim::Likely);
        likely.or(starts_with(&["ttyUSB", "ttyACM"]).then_some(Claim::Possible))
    });
    let mut ports: Vec<_> = by_id.chain(nodes).collect();
    ports.sort_by(|a, b| (a.claim, &a.path).cmp(&(b.claim, &b.path)));
    let mut seen = std::collections::HashSet::new();
    ports.retain(|port| seen.insert(port.plug));
    ports
}

fn ports_in(folder: &Path, claim: fn(&str) -> Option<Claim>) -> impl Iterator<Item = Port> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(move |entry| {
        let claim = claim(entry.file_name().to_str()?)?;
        Port::at(&entry.path(), claim)
    })
}
