//! The wireless interfaces under `/sys`, and whether they can scan.

use std::{
    fs,
    path::{Path, PathBuf},
};

use super::kernel;
use crate::sensors::{State, Trouble, system::sysfs::attribute};

const IFF_UP: u32 = 1;

#[derive(Clone, Debug)]
pub struct Adapter {
    pub name: String,
    pub index: u32,
    pub up: bool,
    /// The number of its rfkill switch.
    pub switch: Option<u32>,
    pub block: Option<Block>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Block {
    Soft,
    Hard,
}

impl Block {
    pub fn of(soft: bool, hard: bool) -> Option<Self> {
        if hard { Some(Self::Hard) } else { soft.then_some(Self::Soft) }
    }
}

impl Adapter {
    /// The one that is `wanted`, or else the fittest. It blocks.
    pub fn find(root: &Path, wanted: Option<&str>) -> Result<Self, Trouble> {
        let mut all: Vec<_> = entries(&root.join("sys/class/net")).filter_map(|path| Self::read(&path)).collect();
        all.sort_by(|a, b| a.name.cmp(&b.name));
        if let Some(wanted) = wanted {
            return all.into_iter().find(|adapter| adapter.name == wanted).ok_or_else(|| {
                let reason = format!("no Wi-Fi interface is named {wanted}");
                Trouble::new(State::Absent, reason, "plug it in, or compare `adapter` with `iw dev`")
            });
        }
        all.sort_by_cached_key(|it| (!kernel::is_client(it.index), it.trouble().is_some()));
        all.into_iter().next().ok_or_else(|| Trouble::no("Wi-Fi adapter"))
    }

    fn read(folder: &Path) -> Option<Self> {
        let radio = Some(folder.join("phy80211")).filter(|radio| radio.exists())?;
        let switch = entries(&radio).find(|path| path.join("soft").exists());
        let is_set = |name| switch.as_ref().and_then(|it| attribute::<u8>(it, name)) == Some(1);
        let flags = attribute::<String>(folder, "flags")?;
        Some(Self {
            name: folder.file_name()?.to_string_lossy().into(),
            index: attribute(folder, "ifindex")?,
            up: u32::from_str_radix(flags.strip_prefix("0x")?, 16).ok()? & IFF_UP != 0,
            switch: switch.as_ref().and_then(|switch| attribute(switch, "index")),
            block: Block::of(is_set("soft"), is_set("hard")),
        })
    }

    /// What keeps it from scanning.
    pub fn trouble(&self) -> Option<Trouble> {
        let name = &self.name;
        let (reason, remedy) = match self.block {
            Some(Block::Hard) => (
                "is blocked by a hardware switch",
                "turn Wi-Fi on with the device's switch or key, or in its firmware setup".into(),
            ),
            Some(Block::Soft) => ("is blocked by rfkill", "leave airplane mode, or run `rfkill unblock wifi`".into()),
            None if self.up => return None,
            None => ("is down", format!("run `ip link set {name} up`")),
        };
        Some(Trouble::new(State::Blocked, format!("{name} {reason}"), remedy))
    }
}

fn entries(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_obstacle_has_its_reason() {
        let root = tempfile::tempdir().unwrap();
        let set = |name: &str, value: &str| {
            let path = root.path().join("sys/class/net").join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, format!("{value}\n")).unwrap();
        };
        let obstacle = |wanted| {
            let trouble = Adapter::find(root.path(), wanted).map_or_else(Some, |it| it.trouble());
            trouble.map_or(String::new(), |it| format!("{}: {}", it.state, it.reason))
        };
        set("wlan0/ifindex", "3");
        set("wlan0/flags", "0x1003");
        assert_eq!(obstacle(None), "absent: no Wi-Fi adapter found");
        set("wlan0/phy80211/rfkill4/soft", "0");
        assert_eq!(obstacle(Some("wlan1")), "absent: no Wi-Fi interface is named wlan1");
        assert_eq!(obstacle(Some("wlan0")), "");
        set("wlan0/flags", "0x1002");
        assert_eq!(obstacle(Some("wlan0")), "blocked: wlan0 is down");
        set("wlan0/phy80211/rfkill4/soft", "1");
        assert_eq!(obstacle(Some("wlan0")), "blocked: wlan0 is blocked by rfkill");
        set("wlan0/phy80211/rfkill4/hard", "1");
        assert_eq!(obstacle(Some("wlan0")), "blocked: wlan0 is blocked by a hardware switch");
    }
}
