//! Topics, the patterns that select them, and finding the subscriptions of one.

use percent_encoding::{AsciiSet, CONTROLS, utf8_percent_encode};
use umfeld_model::{
    Text,
    filter::{Filter, Index},
};

use super::SubscriptionId;
use crate::{Map, limits};

const DEVICE: &str = "device/";
/// Only the hub publishes under these.
const RESERVED: [&str; 3] = ["device", "hub", "situation"];
/// What would make a device's name more than one plain level.
const SPECIAL: &AsciiSet = &CONTROLS.add(b'/').add(b'*').add(b'+').add(b'#').add(b'%');

enum Level<'a> {
    Exactly(&'a str),
    AnyOne,
    Rest,
}

fn levels(pattern: &str) -> impl Iterator<Item = Level<'_>> {
    pattern.split('/').map(|level| match level {
        "*" | "+" => Level::AnyOne,
        "#" | "**" => Level::Rest,
        _ => Level::Exactly(level),
    })
}

fn with_device(prefix: &str, device: &str) -> Text {
    let mut topic = Text::from(prefix);
    for c in device.chars() {
        match c.is_ascii() {
            true => topic.extend(utf8_percent_encode(c.encode_utf8(&mut [0; 4]), SPECIAL)),
            false => topic.push(c),
        }
    }
    topic
}

pub fn of_device(device: &str) -> Text {
    with_device(DEVICE, device)
}

pub fn silence_of(device: &str) -> Text {
    with_device("hub/silent/", device)
}

pub fn is_of_device(topic: &str) -> bool {
    topic.starts_with(DEVICE)
}

pub fn is_reserved(topic: &str) -> bool {
    RESERVED.contains(&topic.split('/').next().unwrap_or_default())
}

/// Says what is wrong with a pattern.
pub fn check_pattern(pattern: &str) -> Result<(), String> {
    let count = pattern.split('/').count();
    let is_mixed = |level| matches!(level, Level::Exactly(text) if text.contains(['*', '#']));
    Err(if pattern.is_empty() {
        "the topic is empty".into()
    } else if pattern.len() > limits::TOPIC_BYTES || count > limits::TOPIC_LEVELS {
        format!("a topic has at most {} bytes and {} levels", limits::TOPIC_BYTES, limits::TOPIC_LEVELS)
    } else if pattern.contains(char::is_control) {
        "the topic holds a control character".into()
    } else if levels(pattern).any(is_mixed) {
        "a wildcard must be a whole level, as in `device/*`".into()
    } else if levels(pattern).take(count - 1).any(|level| matches!(level, Level::Rest)) {
        "`#` can only be a topic's last level".into()
    } else {
        return Ok(());
    })
}

pub fn has_wildcard(pattern: &str) -> bool {
    levels(pattern).any(|level| !matches!(level, Level::Exactly(_)))
}

pub fn fits(pattern: &str, topic: &str) -> bool {
    let mut given = topic.split('/');
    for level in levels(pattern) {
        match (level, given.next()) {
            (Level::Rest, _) => return true,
            (Level::AnyOne, Some(_)) => {}
            (Level::Exactly(wanted), Some(given)) if wanted == given => {}
            _ => return false,
        }
    }
    given.next().is_none()
}

/// Subscriptions by the levels of their patterns, and then by their filters.
#[derive(Default)]
pub struct Topics {
    here: Index<SubscriptionId>,
    /// Those whose pattern goes on with `#`.
    onward: Index<SubscriptionId>,
    /// `*` is under that name, which no topic has.
    next: Map<Text, Topics>,
}

impl Topics {
    pub fn insert(&mut self, pattern: &str, filter: Option<&Filter>, id: SubscriptionId) {
        self.edit(&mut levels(pattern), |index| index.insert(id, filter));
    }

    pub fn remove(&mut self, pattern: &str, filter: Option<&Filter>, id: SubscriptionId) {
        self.edit(&mut levels(pattern), |index| index.remove(id, filter));
    }

    fn edit(&mut self, levels: &mut dyn Iterator<Item = Level>, change: impl FnOnce(&mut Index<SubscriptionId>)) {
        let name = match levels.next() {
            None => return change(&mut self.here),
            Some(Level::Rest) => return change(&mut self.onward),
            Some(Level::AnyOne) => "*",
            Some(Level::Exactly(name)) => name,
        };
        let next = self.next.entry(name.into()).or_default();
        next.edit(levels, change);
        if next.here.is_empty() && next.onward.is_empty() && next.next.is_empty() {
            self.next.remove(name);
        }
    }

    /// Shows the subscriptions of each pattern that fits.
    pub fn visit(&self, topic: &str, show: &mut impl FnMut(&Index<SubscriptionId>)) {
        self.descend(Some(topic), show);
    }

    fn descend(&self, rest: Option<&str>, show: &mut impl FnMut(&Index<SubscriptionId>)) {
        let ending = [Some(&self.onward), rest.is_none().then_some(&self.here)];
        ending.into_iter().flatten().filter(|index| !index.is_empty()).for_each(&mut *show);
        if let Some(rest) = rest {
            let (level, rest) = rest.split_once('/').map_or((rest, None), |(level, rest)| (level, Some(rest)));
            [level, "*"].into_iter().filter_map(|name| self.next.get(name)).for_each(|next| next.descend(rest, show));
        }
    }
}

#[cfg(test)]
mod tests {
    use umfeld_model::{Record, filter::Latest};

    use super::*;

    #[test]
    fn the_tree_finds_exactly_the_patterns_that_fit() {
        let mut rng = fastrand::Rng::with_seed(6);
        let mut join =
            |names: &[&str]| Vec::from_iter((0..rng.usize(1..4)).map(|_| names[rng.usize(..names.len())])).join("/");
        let patterns =
            Vec::from_iter((0..300).map(|_| join(&["a", "b", "", "*", "+", "#"])).filter(|p| check_pattern(p).is_ok()));
        let ids = || (0..).map(SubscriptionId).zip(&patterns);
        let mut topics = Topics::default();
        ids().for_each(|(id, pattern)| topics.insert(pattern, None, id));
        for topic in (0..100).map(|_| join(&["a", "b", "c", ""])) {
            let mut found = Vec::new();
            topics.visit(&topic, &mut |index| index.candidates(&Record::default(), &Latest::default(), 0, &mut found));
            found.sort();
            assert_eq!(found, Vec::from_iter(ids().filter(|(_, pattern)| fits(pattern, &topic)).map(|(id, _)| id)));
        }
        ids().for_each(|(id, pattern)| topics.remove(pattern, None, id));
        assert!(topics.next.is_empty());
    }

    #[test]
    fn a_device_is_one_level_whatever_its_name() {
        assert_eq!(of_device("Büro/#1 *"), "device/Büro%2F%231 %2A");
        assert!(fits("device/*", &of_device("a/b")) && fits("a/#", "a") && !fits("a/*", "a/b/c"));
    }
}
