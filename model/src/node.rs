//! How people name a radio.

use compact_str::format_compact;

use crate::{Fields, Text};

/// An address in any usual spelling, in the records' own: `02:1A:B0:00:00:01`, `02-1a-b0-00-00-01`,
/// `021a.b000.0001` and `021ab0000001` are all `02:1a:b0:00:00:01`.
pub fn mac(text: &str) -> Option<Text> {
    let digits: Vec<_> = text.chars().filter(|c| !":-.".contains(*c)).map(|c| c.to_ascii_lowercase()).collect();
    let pairs = digits.chunks(2).map(Text::from_iter);
    (digits.len() == 12 && digits.iter().all(char::is_ascii_hexdigit))
        .then(|| pairs.collect::<Vec<_>>().join(":").into())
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
        self.mac.clone().into_iter().chain([self.lower_case.clone()])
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
