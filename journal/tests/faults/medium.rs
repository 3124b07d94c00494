//! What a file and a folder hold, in the page cache and on the medium.
//!
//! The one promise, besides a sync that succeeds, is that a write changes no byte outside it.

use std::{collections::BTreeMap, ops::Range};

use fastrand::Rng;

/// Smaller than on any real disk, so that even short frames tear.
const SECTOR: usize = 128;

#[derive(Clone)]
pub enum Change {
    Write(usize, Vec<u8>),
    Resize(usize),
}

impl Change {
    fn apply(&self, content: &mut Vec<u8>) {
        let len = match self {
            Self::Write(at, bytes) => content.len().max(at + bytes.len()),
            Self::Resize(len) => *len,
        };
        content.truncate(len);
        content.extend_from_slice(&vec![0; len - content.len()]);
        if let Self::Write(at, bytes) = self {
            content[*at..at + bytes.len()].copy_from_slice(bytes);
        }
    }

    fn torn(self) -> Vec<Self> {
        let Self::Write(at, bytes) = self else { return vec![self] };
        let (first, rest) = bytes.split_at((SECTOR - at % SECTOR).min(bytes.len()));
        let rest = rest.chunks(SECTOR).zip((at + first.len()..).step_by(SECTOR));
        [(first, at)].into_iter().chain(rest).map(|(part, at)| Self::Write(at, part.into())).collect()
    }
}

#[derive(Clone, Default)]
pub struct Content {
    pub cached: Vec<u8>,
    durable: Vec<u8>,
    dirty: Vec<Change>,
    /// Unreadable until it is written over.
    pub bad: Range<usize>,
}

impl Content {
    pub fn change(&mut self, change: Change) {
        change.apply(&mut self.cached);
        match &change {
            Change::Write(at, bytes) if (*at..at + bytes.len()).contains(&self.bad.start) => {
                self.bad.start = self.bad.end.min(at + bytes.len());
            }
            Change::Resize(len) if *len <= self.bad.start => self.bad = 0..0,
            _ => {}
        }
        self.dirty.push(change);
    }

    pub fn sync(&mut self) {
        self.dirty.drain(..).for_each(|change| change.apply(&mut self.durable));
    }

    /// Some of the changes reach the medium, whole or in part and in any order. None stays dirty.
    pub fn write_back_badly(&mut self, rng: &mut Rng) {
        let old_len = self.durable.len();
        let chance = [0, 1, 2, 3, 4][rng.usize(..5)];
        let mut parts = Vec::new();
        for change in self.dirty.drain(..) {
            parts.extend(if rng.u8(..3) == 0 { change.torn() } else { vec![change] });
        }
        if rng.bool() {
            rng.shuffle(&mut parts);
        }
        for part in parts.iter().filter(|_| rng.u8(..4) < chance) {
            part.apply(&mut self.durable);
        }
        // The size is written apart from the data.
        if self.cached.len() > old_len && rng.u8(..4) == 0 {
            Change::Resize(rng.usize(old_len..=self.cached.len())).apply(&mut self.durable);
        }
    }

    /// The cache forgets what is not dirty.
    pub fn drop_clean_pages(&mut self) {
        self.cached.clone_from(&self.durable);
        self.dirty.iter().for_each(|change| change.apply(&mut self.cached));
    }
}

/// Names, each with the index of its content.
#[derive(Clone, Default)]
pub struct Names {
    pub cached: BTreeMap<String, usize>,
    durable: BTreeMap<String, usize>,
    dirty: Vec<(String, Option<usize>)>,
}

impl Names {
    pub fn set(&mut self, name: &str, content: Option<usize>) {
        set(&mut self.cached, name.into(), content);
        self.dirty.push((name.into(), content));
    }

    /// Each change reaches the medium if `survives` says so.
    pub fn write_back(&mut self, mut survives: impl FnMut() -> bool) {
        for (name, content) in self.dirty.drain(..).filter(|_| survives()) {
            set(&mut self.durable, name, content);
        }
        self.cached.clone_from(&self.durable);
    }
}

fn set(names: &mut BTreeMap<String, usize>, name: String, content: Option<usize>) {
    match content {
        Some(content) => names.insert(name, content),
        None => names.remove(&name),
    };
}
