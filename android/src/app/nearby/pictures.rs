//! Images: those that come with an item, and those that the owner has asked to fetch.

use std::collections::{HashSet, VecDeque};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde::Serialize;
use umfeld::{clock::Clock, deploy::fetch_link};
use umfeld_model::content::Item;

use crate::app::Job;

/// How many fetched ones are kept.
const KEPT: usize = 4;

/// For Java to decode, within its own bounds.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Picture {
    pub id: u32,
    base64: String,
}

pub enum Shown {
    Picture(Picture),
    /// Fetching it would tell its server who is here.
    AfterTap,
    Loading,
    Failed,
}

pub struct Pictures {
    /// By link, and `None` for what could not be had.
    fetched: VecDeque<(String, Option<String>)>,
    /// The link that `fetching` is for.
    wanted: String,
    fetching: Job<Option<String>>,
    undecodable: HashSet<u32>,
}

impl Default for Pictures {
    fn default() -> Self {
        Self { fetched: VecDeque::new(), wanted: String::new(), fetching: Job::NONE, undecodable: HashSet::new() }
    }
}

impl Pictures {
    pub fn of(&self, item: &Item) -> Shown {
        let base64 = match (item.inline_image(), item.link()) {
            (Some((_, base64)), _) => Some(base64),
            (None, Some(link)) => match self.fetched.iter().find(|(known, _)| *known == link) {
                Some((_, base64)) => base64.as_deref(),
                None if self.fetching.runs() && self.wanted == link => return Shown::Loading,
                None => return Shown::AfterTap,
            },
            (None, None) => None,
        };
        let picture = base64.map(|base64| Picture { id: crc32fast::hash(base64.as_bytes()), base64: base64.into() });
        picture.filter(|picture| !self.undecodable.contains(&picture.id)).map_or(Shown::Failed, Shown::Picture)
    }

    /// As a config is: over TLS, and up to 1 MiB.
    pub fn load(&mut self, link: String, clock: Clock) {
        self.wanted.clone_from(&link);
        self.fetching = Job::start(async move { Some(BASE64_STANDARD.encode(fetch_link(&link, &clock).await.ok()?)) });
    }

    pub async fn progress(&mut self) {
        let base64 = self.fetching.end().await;
        self.fetched.push_front((std::mem::take(&mut self.wanted), base64));
        self.fetched.truncate(KEPT);
    }

    pub fn refuse(&mut self, id: u32) {
        self.undecodable.insert(id);
    }
}
