//! The hub that content comes from: that of a visitor's link, or else the one that the phone is enrolled at.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use umfeld::{
    agent::{random_id, replace_file},
    deploy::Deployment,
};
use umfeld_client::{
    Hub, Trust, is_loopback,
    nearby::{Cache, Options},
};
use umfeld_model::Text;
use url::Url;

use crate::app::memory::remove_folder;

/// All that is kept for nearby content.
pub const FOLDER: &str = "nearby";
/// A visitor's link, with its cache.
const VISIT: &str = "nearby/visit";
const LINK: &str = "link.json";
const CACHE: &str = "cache.json";

/// `umfeld://nearby?hub=URL&token=TOKEN`, perhaps with `pin` or `ca`, and `prefix`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Invitation {
    hub: String,
    token: String,
    pin: Option<[u8; 32]>,
    /// The SHA-256 of a private authority's certificate.
    ca: Option<[u8; 32]>,
    prefix: Option<Text>,
}

#[derive(Serialize, Deserialize)]
struct Kept {
    invitation: Invitation,
    /// Made for this link alone, so that two hubs cannot match their visitors.
    visitor: Text,
}

impl Kept {
    fn load(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&fs::read(folder.join(VISIT).join(LINK)).ok()?).ok()
    }
}

impl Invitation {
    pub fn read(link: &Url) -> Option<Self> {
        let value = |key| link.query_pairs().find(|(name, _)| name == key).map(|(_, value)| value.into_owned());
        let hub =
            Url::parse(&value("hub")?).ok().filter(|hub| hub.username().is_empty() && hub.password().is_none())?;
        // A pin that is cut short must not pass for none.
        let digest = |key| value(key).map_or(Some(None), |digits| hex::decode(digits).ok()?.try_into().ok().map(Some));
        let token = value("token").filter(|token| !token.is_empty() && token.bytes().all(|c| c.is_ascii_graphic()))?;
        let (pin, ca) = (digest("pin")?, digest("ca")?);
        let prefix = value("prefix").filter(|prefix| !prefix.is_empty()).map(Into::into);
        let is_safe = hub.scheme() == "https" || hub.scheme() == "http" && is_loopback(&hub);
        is_safe.then(|| Self { hub: hub.origin().ascii_serialization() + hub.path(), token, pin, ca, prefix })
    }

    /// Its hub's address, in ASCII.
    pub fn place(&self) -> String {
        Url::parse(&self.hub).map(|hub| hub.origin().ascii_serialization()).unwrap_or_default()
    }

    pub fn kept(folder: &Path) -> Option<Self> {
        Kept::load(folder).map(|kept| kept.invitation)
    }

    /// In place of the one before.
    pub fn keep(&self, folder: &Path) -> io::Result<()> {
        Self::forget(folder)?;
        fs::create_dir_all(folder.join(VISIT))?;
        let kept = serde_json::to_vec(&Kept { invitation: self.clone(), visitor: random_id().into() })?;
        replace_file(&folder.join(VISIT), LINK, &kept, true)
    }

    pub fn forget(folder: &Path) -> io::Result<()> {
        remove_folder(&folder.join(VISIT))
    }
}

#[derive(Clone)]
pub struct Venue {
    pub hub: Hub,
    pub place: String,
    /// Only with a visitor's link.
    pub visitor: Option<Text>,
    prefix: Option<Text>,
    /// Each hub has its own, so that none hears of visits to another.
    folder: PathBuf,
}

impl Venue {
    pub fn open(folder: &Path, deployment: &Deployment) -> Result<Self> {
        if let Some(Kept { invitation: link, visitor }) = Kept::load(folder) {
            let trust = link.pin.map(Trust::Pin).or(link.ca.map(Trust::PinnedAuthority)).unwrap_or_default();
            let (hub, place) = (Hub::new(&link.hub, &link.token, trust)?, link.place());
            return Ok(Self { hub, place, visitor: Some(visitor), prefix: link.prefix, folder: folder.join(VISIT) });
        }
        let (url, _) = deployment.hub().context("this phone has no hub")?;
        let folder = folder.join(FOLDER).join(format!("{:08x}", crc32fast::hash(url.place().as_bytes())));
        Ok(Self { hub: url.hub_client()?, place: url.place(), visitor: None, prefix: None, folder })
    }

    pub fn client(&self, is_trial: bool) -> umfeld_client::nearby::Nearby {
        let cache = fs::read(self.folder.join(CACHE)).ok().and_then(|json| serde_json::from_slice(&json).ok());
        let options = Options { prefix: self.prefix.clone(), visitor: self.visitor.clone(), is_trial };
        umfeld_client::nearby::Nearby::new(self.hub.clone(), options, cache.unwrap_or_default())
    }

    /// If that fails, the cache lasts for as long as the screen.
    pub fn save(&self, cache: &Cache) {
        _ = fs::create_dir_all(&self.folder);
        _ = serde_json::to_vec(cache).map(|json| replace_file(&self.folder, CACHE, &json, false));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(query: &str) -> Option<Invitation> {
        Invitation::read(&Url::parse(&format!("umfeld://nearby?{query}")).unwrap())
    }

    #[test]
    fn a_link_names_its_true_host_and_never_loses_its_pin() {
        let link =
            read(&format!("hub=https%3A%2F%2Fb%C3%BCcher.example%3A7878&token=t&prefix=M&pin={}", "0a".repeat(32)));
        let link = link.unwrap();
        assert_eq!((&*link.place(), link.pin), ("https://xn--bcher-kva.example:7878", Some([10; 32])));
        for query in [
            "hub=https://a.example",
            "hub=http://a.example&token=t",
            "hub=file:///data&token=t",
            "hub=https://bank.example@a.example&token=t",
            "hub=https://a.example&token=t%0A",
            "hub=https://a.example&token=t&pin=0a0a",
            "hub=https://a.example&token=t&ca=",
        ] {
            assert_eq!(read(query), None, "{query}");
        }
    }
}
