//! Items as markup. Their data is only ever text: an address comes from `Item::link` or `Item::inline_image`.

use maud::{Markup, html};
use umfeld_model::content::{Item, Kind};

use crate::web::parts::name;

const GIST_BYTES: usize = 120;
const ITEMS_IN_BRIEF: usize = 3;

pub fn label(kind: Kind) -> &'static str {
    match kind {
        Kind::Text => "Text",
        Kind::Url => "Link",
        Kind::Image => "Image",
        Kind::Email => "Email",
        Kind::Phone => "Phone",
        Kind::FbProfile => "Facebook",
        Kind::TwProfile => "X",
    }
}

pub fn picture(item: &Item) -> Option<Markup> {
    let (media_type, base64) = item.inline_image()?;
    Some(html! { img.picture src={ "data:" (media_type) ";base64," (base64) } alt="A picture"; })
}

/// As a visitor gets it. An image on another host is a link, so that its server learns of nobody who doesn't tap it.
pub fn show(item: &Item) -> Markup {
    html! {
        @if let Some(picture) = picture(item) {
            (picture)
        } @else if let Some(address) = item.link() {
            a.item href=(address) rel="noreferrer nofollow" {
                small { (label(item.kind)) @if item.kind == Kind::Image { ": tap to load it" } }
                // The address as it will be opened, in which a host's look-alike letters show.
                (name(if matches!(item.kind, Kind::Url | Kind::Image) { &address } else { &item.data }))
            }
        } @else {
            p.item dir="auto" { (item.data) }
        }
    }
}

pub fn shortened(text: &str) -> String {
    let start = &text[..text.floor_char_boundary(GIST_BYTES)];
    start.replace(['\n', '\t'], " ") + if start.len() < text.len() { "…" } else { "" }
}

pub fn gist(item: &Item) -> String {
    let is_inline = item.kind == Kind::Image && item.data.starts_with("data:");
    if is_inline { "uploaded".into() } else { shortened(&item.data) }
}

pub fn in_brief(items: &[Item]) -> Markup {
    html! {
        .chips.brief {
            @for item in items.iter().take(ITEMS_IN_BRIEF) { div { small { (label(item.kind)) } " " (name(&gist(item))) } }
            @if items.len() > ITEMS_IN_BRIEF { small { "and " (items.len() - ITEMS_IN_BRIEF) " more" } }
        }
    }
}
