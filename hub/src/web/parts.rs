//! Small pieces that many pages have.

use axum::http::{HeaderName, header};
use maud::{Markup, html};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use umfeld_model::{
    Time,
    format::html::{moment, span},
    grouped, printable,
};

use super::inputs::Inputs;
use crate::now;

const ROWS_AT_ONCE: usize = 100;
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');

/// A class in `hub.css`. The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tone {
    Bad,
    Warn,
    Plain,
    Good,
}

impl Tone {
    pub fn class(self) -> &'static str {
        ["bad", "warn", "plain", "good"][self as usize]
    }

    pub fn badge(self, text: &str) -> Markup {
        html! { span.badge.(self.class()) { (name(text)) } }
    }
}

/// Others' text, which can neither hide in control characters nor turn what follows around.
pub fn name(text: &str) -> Markup {
    html! { bdi { (printable(text).to_string()) } }
}

/// Names go in the query: in a path, a browser would resolve one such as `..`. Empty values are left out.
pub fn link(path: &str, query: &[(&str, &str)]) -> String {
    let given = query.iter().filter(|(_, value)| !value.is_empty()).enumerate();
    given.fold(path.into(), |link, (at, (key, value))| {
        format!("{link}{}{key}={}", if at == 0 { '?' } else { '&' }, utf8_percent_encode(value, RESERVED))
    })
}

pub fn device_link(id: &str) -> Markup {
    html! { a href=(link("/device", &[("id", id)])) { (name(id)) } }
}

pub fn ago(time: Time) -> Markup {
    let since = span((now().millis() - time.millis()).max(0));
    html! { time datetime=(time.to_string()) title={ (moment(time)) " UTC" } { (since) " ago" } }
}

/// From a refusal's reason.
pub fn sentence(reason: &str) -> String {
    let mut rest = reason.trim_end_matches('.').chars();
    format!("{}{}.", String::from_iter(rest.next().into_iter().flat_map(char::to_uppercase)), rest.as_str())
}

/// A button that posts one value, after asking.
pub fn action(path: &str, (key, value): (&str, &str), label: &str, question: &str) -> Markup {
    html! { form method="post" action=(path) data-confirm=(question) { button.danger name=(key) value=(value) { (label) } } }
}

/// The headers of a download. Its name has nothing that a header or a file system could misread.
pub fn attachment(stem: &str, extension: &str, media_type: &str) -> [(HeaderName, String); 2] {
    let stem = stem.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let disposition = format!("attachment; filename=\"{stem}.{extension}\"");
    [(header::CONTENT_TYPE, media_type.into()), (header::CONTENT_DISPOSITION, disposition)]
}

pub fn search(query: &Inputs, hint: &str) -> Markup {
    html! { form role="search" { (query.hidden(&["owner"])) input type="search" name="q" value=(query.text("q")) placeholder=(hint) aria-label="Search"; } }
}

/// Each row is a tone and one cell for each head. On a phone, it becomes a card.
pub fn table(heads: &[&str], rows: impl Iterator<Item = (Tone, Vec<Markup>)>) -> Markup {
    html! {
        table.listing {
            thead { tr { @for head in heads { th { (head) } } } }
            tbody {
                @for (tone, cells) in rows {
                    tr.(tone.class()) { @for (head, cell) in heads.iter().zip(cells) { td data-label=(head) { (cell) } } }
                }
            }
        }
    }
}

/// A [`table`] of the rows that fit the search, a hundred at a time.
pub struct Listing<'a> {
    pub path: &'a str,
    pub query: &'a Inputs,
    pub heads: &'a [&'a str],
}

impl Listing<'_> {
    /// `words` gives what the search looks at.
    pub fn show<T>(&self, all: &[T], words: impl Fn(&T) -> String, row: impl Fn(&T) -> (Tone, Vec<Markup>)) -> Markup {
        let wanted = self.query.text("q").to_lowercase();
        let fits = |item: &&T| {
            let words = words(item).to_lowercase();
            wanted.split_whitespace().all(|word| words.contains(word))
        };
        let found = Vec::from_iter(all.iter().filter(|item| wanted.is_empty() || fits(item)));
        let last = found.len().saturating_sub(1) / ROWS_AT_ONCE;
        let page = self.query.text("page").parse::<usize>().map_or(0, |page| page.saturating_sub(1).min(last));
        let shown = found.chunks(ROWS_AT_ONCE).nth(page).unwrap_or_default();
        let to = |page: usize| {
            let [audience, owner, wanted] = ["for", "owner", "q"].map(|key| (key, self.query.text(key)));
            link(self.path, &[audience, owner, wanted, ("page", &(page + 1).to_string())])
        };
        html! {
            @if shown.is_empty() {
                p.card { @if all.is_empty() { "There are none yet." } @else { "Nothing matches." } }
            } @else {
                (table(self.heads, shown.iter().map(|item| row(item))))
            }
            @if last > 0 {
                p.bar {
                    @let [first, end, count] = [page * ROWS_AT_ONCE + 1, page * ROWS_AT_ONCE + shown.len(), found.len()].map(|n| grouped(n as u64));
                    (first) " to " (end) " of " (count)
                    @if page > 0 { a.button href=(to(page - 1)) { "Previous" } }
                    @if page < last { a.button href=(to(page + 1)) { "Next" } }
                }
            }
        }
    }
}
