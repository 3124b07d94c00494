//! How people name a radio.

use compact_str::format_compact;

use crate::{Fields, Text};

/// An address in any usual spelling, in the records' own: `02:1A:B0:00:00:01`, `02-1a-b0-00-00-01`,
/// `021a.b000.0001` and `021ab0000001` are all `02:1a:b0:00:00:01`.
pub fn mac(text: &str) -> Option<Text> {
    let is_digit = |byte: u8| byte.is_ascii_digit() | matches!(byte, b'a'..=b'f');
    let is_spelled = |all, (at, &byte): (usize, &u8)| all & if at % 3 == 2 { byte == b':' } else { is_digit(byte) };
    if text.as_bytes().as_array::<17>().is_some_and(|bytes| bytes.iter().enumerate().fold(true, is_spelled)) {
        return Some(text.into());
    }
    let (mut spelled, mut digits) = (*b"00:00:00:00:00:00", text.bytes().filter(|byte| !b":-. ".contains(byte)));
    for at in (0..12).map(|digit| digit + digit / 2) {
        spelled[at] = digits.next().filter(u8::is_ascii_hexdigit)?.to_ascii_lowercase();
    }
    Text::from_utf8(spelled).ok().filter(|_| digits.next().is_none())
}

/// An address, or a beacon's id, from any usual spelling into that of [`mac`] or [`beacon_id`].
pub fn id(text: &str) -> Result<Text, String> {
    let lower = text.trim().to_lowercase();
    let parts = Vec::from_iter(lower.split([':', '/', ',', ';', ' ']).filter(|part| !part.is_empty()));
    let digits = |part: &str, count| {
        let digits = part.trim_matches(['{', '}']).trim_start_matches("0x").replace('-', "");
        (digits.len() == count && digits.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(digits)
    };
    let beacon = || match parts[..] {
        [uuid, major, minor] => {
            let (uuid, major, minor) = (digits(uuid, 32)?, major.parse::<u16>().ok()?, minor.parse::<u16>().ok()?);
            let uuid = [0..8, 8..12, 12..16, 16..20, 20..32].map(|group| &uuid[group]).join("-");
            Some(format_compact!("{uuid}:{major}:{minor}"))
        }
        [namespace, instance] => Some(format_compact!("{}:{}", digits(namespace, 20)?, digits(instance, 12)?)),
        _ => None,
    };
    let expected = "a MAC address, an iBeacon's UUID:MAJOR:MINOR or an Eddystone's NAMESPACE:INSTANCE";
    mac(&lower).or_else(beacon).ok_or_else(|| format!("{:?} is not {expected}", &text[..text.floor_char_boundary(80)]))
}

/// The [`id`]s of a node that was heard: the beacon's own first, since its address may change.
pub fn ids(node: &Fields) -> impl Iterator<Item = Text> {
    let beacon = beacon_id(node).and_then(|beacon| id(&beacon).ok());
    beacon.into_iter().chain(node.get("mac").and_then(|address| mac(address.as_str()?)))
}

pub fn signal(node: &Fields) -> Option<f64> {
    node.get("rssi_dbm")?.as_f64()
}

/// What a beacon calls itself, whatever its address: `UUID:MAJOR:MINOR` or `NAMESPACE:INSTANCE`.
pub fn beacon_id(node: &Fields) -> Option<Text> {
    let ibeacon = || Some(format_compact!("{}:{}:{}", node.get("uuid")?, node.get("major")?, node.get("minor")?));
    ibeacon().or_else(|| Some(format_compact!("{}:{}", node.get("namespace")?, node.get("instance")?)))
}

/// All that a node can be called, in lower case.
pub fn spellings(node: &Fields) -> impl Iterator<Item = Text> {
    let names = ["mac", "ssid", "name"].into_iter().filter_map(|key| node.get(key)?.as_str());
    let id = beacon_id(node).unwrap_or_default();
    let ends = Vec::from_iter(id.match_indices(':').map(|(at, _)| at).chain((!id.is_empty()).then_some(id.len())));
    names.map(|name| name.to_lowercase().into()).chain(ends.into_iter().map(move |end| id[..end].into()))
}

/// Whether a name asks not to be mapped.
/// Google asks for `_nomap` at the end, and others accept either anywhere. This takes the widest reading.
pub fn opts_out(name: &[u8]) -> bool {
    let starts =
        |rest: &[u8], word: &[u8]| rest.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
    memchr::memchr_iter(b'_', name).any(|at| starts(&name[at..], b"_nomap") || starts(&name[at..], b"_optout"))
}

/// An address, a network's or device's name, or a beacon's id or the start of it up to a colon.
#[derive(Clone, Debug, PartialEq)]
pub struct NodeName {
    given: Text,
    mac: Option<Text>,
    lower_case: Text,
}

impl NodeName {
    pub fn new(text: &str) -> Self {
        Self { given: text.into(), mac: mac(text), lower_case: text.to_lowercase().into() }
    }

    /// A node that it fits has one of these among its [`spellings`].
    pub fn spellings(&self) -> impl Iterator<Item = Text> {
        self.mac.iter().filter(|mac| **mac != self.lower_case).chain([&self.lower_case]).cloned()
    }

    pub fn fits(&self, node: &Fields) -> bool {
        node.iter().any(|(key, value)| match (key.as_str(), value.as_str()) {
            ("mac", Some(mac)) => self.mac.as_ref().is_some_and(|own| own.eq_ignore_ascii_case(mac)),
            ("ssid" | "name", Some(name)) => self.given == name,
            ("uuid" | "namespace", Some(owner)) if self.lower_case.starts_with(owner) => {
                beacon_id(node).is_some_and(|id| {
                    id.strip_prefix(&*self.lower_case).is_some_and(|rest| rest.is_empty() || rest.starts_with(':'))
                })
            }
            _ => false,
        })
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_node_has_one_id_in_every_spelling() {
        for (spellings, id) in [
            (
                &["02:1A:B0:00:00:01", "02-1a-b0-00-00-01", "021a.b000.0001", " 02 1a b0 00 00 01", "021AB0000001"][..],
                "02:1a:b0:00:00:01",
            ),
            (
                &["{00112233-4455-6677-8899-AABBCCDDEEFF}, 12, 003", "00112233445566778899aabbccddeeff/12/3"],
                "00112233-4455-6677-8899-aabbccddeeff:12:3",
            ),
            (&["0x00112233445566778899 0xAABBCCDDEEFF"], "00112233445566778899:aabbccddeeff"),
        ] {
            spellings.iter().chain([&id]).for_each(|text| assert_eq!(super::id(text).unwrap(), id));
        }
        for text in
            ["", "02:1a:b0:00:00", "02:1a:b0:00:00:01:02", "00112233445566778899aabbccddeeff", "lobby", "ä:1:70000"]
        {
            assert!(super::id(text).is_err(), "{text}");
        }
    }
}
