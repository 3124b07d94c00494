//! Content as lines for a terminal. Others' text gets there only through `printable`.

use ratatui::text::Span;
use umfeld_model::{
    content::{Found, Item, Kind, Why},
    printable,
};

use crate::config::units::show_size;

/// The width of the column that names an item's type.
const LABEL: usize = 10;

/// No line is wider than the page.
pub struct Page {
    width: usize,
    pub lines: Vec<Line>,
}

#[derive(Clone, Default, PartialEq)]
pub struct Line {
    pub label: String,
    pub text: String,
    pub link: Option<String>,
}

impl Page {
    pub fn new(width: usize) -> Self {
        Self { width, lines: Vec::new() }
    }

    /// With an empty line after it.
    pub fn note(&mut self, text: &str) {
        self.add("", text, None);
        self.lines.push(Line::default());
    }

    /// With an empty line after each rule's.
    pub fn found(&mut self, found: &[Found], explain: bool) {
        for of_rule in found.chunk_by(|a, b| a.why == b.why) {
            of_rule.iter().for_each(|found| self.item(&found.item));
            of_rule[0].why.iter().filter(|_| explain).for_each(|why| self.add("why", &reason(why), None));
            self.lines.push(Line::default());
        }
    }

    pub fn item(&mut self, item: &Item) {
        let label = match item.kind {
            Kind::Url => "link",
            Kind::FbProfile => "Facebook",
            Kind::TwProfile => "X",
            kind => kind.name(),
        };
        let text = match (item.kind, item.link(), item.inline_image()) {
            (Kind::Text, ..) | (Kind::Email | Kind::Phone, Some(_), _) => item.data.clone(),
            // Where it really leads, which the owner's spelling could disguise.
            (_, Some(link), _) => link,
            (_, _, Some((media_type, base64))) => {
                let format = media_type.trim_start_matches("image/").to_uppercase();
                format!("{format}, {} (--json has it)", show_size(base64.trim_end_matches('=').len() as u64 * 3 / 4))
            }
            _ => "(not valid, and so not shown)".into(),
        };
        self.add(label, &text, item.link());
    }

    /// The label is on the first line only, so that no text can pass for another item.
    pub fn add(&mut self, label: &str, text: &str, link: Option<String>) {
        let indent = if label.is_empty() { 0 } else { LABEL };
        let room = self.width.saturating_sub(indent).max(2);
        let lines = text.lines().flat_map(|line| fold(&printable(&line.replace('\t', "    ")).to_string(), room));
        let labels = [label].into_iter().chain(std::iter::repeat(""));
        let line = |(text, label)| Line { label: format!("{label:indent$}"), text, link: link.clone() };
        self.lines.extend(lines.zip(labels).map(line));
    }
}

fn reason(why: &Why) -> String {
    let node = why.rssi_dbm.map_or(why.node.to_string(), |dbm| format!("{} at {dbm} dBm", why.node));
    let parts = [
        Some(node),
        why.place.as_ref().map(|place| format!("in the place {place}")),
        why.nearest.then(|| "the nearest".into()),
        why.filter.as_ref().map(|filter| format!("where {filter}")),
    ];
    format!("{}\nrule {} of {}", Vec::from_iter(parts.into_iter().flatten()).join(", "), why.rule, why.owner)
}

/// Breaks between words, and within one that is too long, as an address or Chinese is.
fn fold(text: &str, room: usize) -> Vec<String> {
    let width = |text: &str| Span::raw(text).width();
    let (mut lines, mut line, mut used) = (Vec::new(), String::new(), 0);
    for word in text.split_inclusive(' ') {
        let mut needed = width(word.trim_end());
        for c in word.chars() {
            let own = width(c.encode_utf8(&mut [0; 4]));
            if used > 0 && c != ' ' && used + std::mem::take(&mut needed).max(own) > room {
                lines.push(std::mem::take(&mut line));
                used = 0;
            }
            line.push(c);
            (used, needed) = (used + own, 0);
        }
    }
    lines.into_iter().chain([line]).map(|line| line.trim_end().into()).collect()
}

impl Line {
    /// A link is an OSC 8 hyperlink. `Item::link` gives only printable ASCII, which cannot end one.
    pub fn render(&self, with_links: bool) -> String {
        match self.link.as_ref().filter(|_| with_links) {
            Some(link) => format!("{}\x1b]8;;{link}\x1b\\{}\x1b]8;;\x1b\\", self.label, self.text),
            None => format!("{}{}", self.label, self.text),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page(width: usize, items: &[(Kind, &str)]) -> Vec<Line> {
        let mut page = Page::new(width);
        items.iter().for_each(|&(kind, data)| page.item(&Item { kind, data: data.into() }));
        page.lines
    }

    #[test]
    fn each_type_is_shown_and_only_a_safe_link_is_one() {
        let lines = page(
            40,
            &[
                (Kind::Text, "Welcome to the hall, where talks begin\nat\x1b[2J nine"),
                (Kind::Url, "https://bänk.example"),
                (Kind::Url, "javascript:x"),
                (Kind::Image, "data:image/png;base64,iVBORw0KGgo="),
                (Kind::Phone, "+49 30 123"),
                (Kind::TwProfile, "@venue"),
            ],
        );
        let expected = [
            "text      Welcome to the hall, where",
            "          talks begin",
            "          at\\u{1b}[2J nine",
            "link      https://xn--bnk-qla.example/",
            "link      (not valid, and so not shown)",
            "image     PNG, 8 B (--json has it)",
            "phone     +49 30 123",
            "X         https://x.com/venue",
        ];
        assert_eq!(Vec::from_iter(lines.iter().map(|line| line.render(false))), expected);
        assert_eq!(lines[6].render(true), "phone     \x1b]8;;tel:+4930123\x1b\\+49 30 123\x1b]8;;\x1b\\");
        assert_eq!(lines.iter().filter(|line| line.link.is_some()).count(), 3);
    }

    #[test]
    fn no_item_steers_the_terminal_or_overflows_a_line() {
        let pieces = [
            "https://",
            "a.example/",
            "x.com/",
            "@",
            " ",
            "\n",
            "\x1b\\",
            "\x07",
            "\u{9c}",
            "\u{202e}",
            "会场",
            "123",
            "?#",
        ];
        let mut rng = fastrand::Rng::with_seed(3);
        for _ in 0..5000 {
            let data = String::from_iter((0..rng.u8(..12)).map(|_| pieces[rng.usize(..pieces.len())]));
            let width = rng.usize(12..40);
            for line in page(width, &[(Kind::ALL[rng.usize(..7)], &data)]) {
                let plain = line.render(false);
                assert!(
                    !plain.contains(umfeld_model::steers_terminal) && Span::raw(&plain).width() <= width,
                    "{data:?}"
                );
                assert!(line.link.is_none_or(|link| link.bytes().all(|byte| byte.is_ascii_graphic())), "{data:?}");
            }
        }
    }
}
