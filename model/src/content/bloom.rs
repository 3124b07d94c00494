//! Tells a client which nodes may have content, without telling it any. `docs/nearby.md` has the layout.

use xxhash_rust::xxh64::xxh64;

use crate::{Fields, node};

const MAGIC: &[u8] = b"UMBF";
const VERSION: u8 = 1;
const HEAD: usize = 8;
/// Together these let 0.8 % of other keys through.
const BITS_A_KEY: usize = 10;
const PROBES: u8 = 7;
/// In a very small filter the share of false positives would vary widely.
const FEWEST_BYTES: usize = 64;

const HAS_NAMES: u8 = 1;
const WANTS_POSITION: u8 = 2;

/// Its bytes are its stored form.
#[derive(Clone, Debug, PartialEq)]
pub struct Bloom(Vec<u8>);

impl Bloom {
    /// `has_names` says that some keys are a network's name or the start of a beacon's id.
    pub fn of<'a>(keys: impl Iterator<Item = &'a str> + Clone, has_names: bool, wants_position: bool) -> Self {
        let flags = u8::from(has_names) * HAS_NAMES + u8::from(wants_position) * WANTS_POSITION;
        let mut bloom = Self([MAGIC, &[VERSION, flags, PROBES, 0]].concat());
        bloom.0.resize(HEAD + (keys.clone().count() * BITS_A_KEY).div_ceil(8).max(FEWEST_BYTES), 0);
        for key in keys {
            bloom.bits(key).for_each(|(byte, mask)| bloom.0[byte] |= mask);
        }
        bloom
    }

    pub fn read(bytes: Vec<u8>) -> Result<Self, &'static str> {
        match bytes.strip_prefix(MAGIC) {
            Some([VERSION, _, 1..=32, _, _, ..]) => Ok(Self(bytes)),
            Some([version, ..]) if *version > VERSION => {
                Err("the hub's filter is of a newer version; upgrade to read it")
            }
            _ => Err("not a hub's filter"),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// Some rule's condition has a zone.
    pub fn wants_position(&self) -> bool {
        self.0[5] & WANTS_POSITION != 0
    }

    fn bits(&self, key: &str) -> impl Iterator<Item = (usize, u8)> + use<> {
        let (first, step, bits) =
            (xxh64(key.as_bytes(), 0), xxh64(key.as_bytes(), 1), 8 * (self.0.len() - HEAD) as u64);
        (0..u64::from(self.0[6])).map(move |probe| {
            let bit = first.wrapping_add(probe.wrapping_mul(step)) % bits;
            (HEAD + (bit / 8) as usize, 1 << (bit % 8))
        })
    }

    pub fn may_hold(&self, key: &str) -> bool {
        self.bits(key).all(|(byte, mask)| self.0[byte] & mask != 0)
    }

    /// What the hub needs to know of a node, or `None` for a stranger's.
    pub fn disclose(&self, heard: &Fields) -> Option<Fields> {
        let has_names = self.0[5] & HAS_NAMES != 0;
        let is_wanted = |key: &str| {
            let part = Fields::from_iter(heard.iter().filter(|(own, _)| group(own) == Some(key)).cloned());
            node::ids(&part).any(|id| self.may_hold(&id))
                || has_names && node::spellings(&part).any(|name| self.may_hold(&name))
        };
        let wanted = Vec::from_iter(["mac", "ssid", "name", "beacon"].into_iter().filter(|key| is_wanted(key)));
        let is_needed = |key: &str| {
            ["rssi_dbm", super::LEAD].contains(&key) || group(key).is_some_and(|group| wanted.contains(&group))
        };
        (!wanted.is_empty()).then(|| heard.iter().filter(|(key, _)| is_needed(key)).cloned().collect())
    }
}

/// The keys that name a node, by which name they belong to.
fn group(key: &str) -> Option<&str> {
    match key {
        "mac" | "ssid" | "name" => Some(key),
        "uuid" | "major" | "minor" | "namespace" | "instance" => Some("beacon"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Value;

    #[test]
    fn it_misses_no_key_and_lets_about_one_other_in_a_hundred_through() {
        let mut rng = fastrand::Rng::with_seed(8);
        let mut macs =
            |count| Vec::from_iter((0..count).map(|_| node::mac(&format!("{:012x}", rng.u64(..1 << 48))).unwrap()));
        for count in [0, 30, 500, 20_000] {
            let keys = macs(count);
            let bloom = Bloom::read(Bloom::of(keys.iter().map(|key| key.as_str()), false, false).0).unwrap();
            assert!(keys.iter().all(|key| bloom.may_hold(key)));
            let passed = macs(20_000).iter().filter(|key| bloom.may_hold(key)).count();
            assert!(passed <= 240 && (count < 500 || passed >= 100), "{passed} of 20,000 with {count} keys");
        }
    }

    /// The bits were worked out from the manual, with the reference XXH64.
    #[test]
    fn the_layout_is_the_documented_one() {
        let mut expected = [&b"UMBF\x01\x02\x07\0"[..], &[0; 64]].concat();
        [132, 80, 28, 488, 436, 384, 332].into_iter().for_each(|bit: usize| expected[8 + bit / 8] |= 1 << (bit % 8));
        assert_eq!(Bloom::of(["02:1a:b0:00:00:01"].into_iter(), false, true).bytes(), expected);
    }

    #[test]
    fn only_the_name_that_is_wanted_leaves_the_device() {
        let bloom = Bloom::of(["02:00:00:00:00:01", "lobby"].into_iter(), true, false);
        let node = |mac, ssid| {
            Fields::from_iter([
                ("mac", Value::from(mac)),
                ("ssid", ssid),
                ("freq_mhz", 2412.into()),
                ("rssi_dbm", (-50).into()),
            ])
        };
        let keys =
            |node| bloom.disclose(&node).map(|told| Vec::from_iter(told.into_iter().map(|(key, _)| key)).join(" "));
        assert_eq!(keys(node("02:00:00:00:00:01", "home".into())).unwrap(), "mac rssi_dbm");
        assert_eq!(keys(node("02:00:00:00:00:02", "Lobby".into())).unwrap(), "ssid rssi_dbm");
        assert_eq!(keys(node("02:00:00:00:00:02", "home".into())), None);
    }
}
