//! What surrounds every page.

use maud::{DOCTYPE, Markup, html};

use super::{parts::name, session::Visitor};
use crate::access::Scope;

/// Each is shown to those who have its scope.
pub const NAVIGATION: &[(&str, &str, Scope)] = &[
    ("/", "Fleet", Scope::Read),
    ("/content", "Content", Scope::Content),
    ("/enrolment", "Enrolment", Scope::Admin),
    ("/configs", "Configs", Scope::Admin),
    ("/subscriptions", "Subscriptions", Scope::Subscribe),
    ("/tokens", "Tokens", Scope::Admin),
];

impl Visitor {
    /// `section` is an address in [`NAVIGATION`].
    pub fn page(&self, section: &str, title: &str, body: Markup) -> Markup {
        let menu = html! {
            nav {
                @for (address, label, _) in NAVIGATION.iter().filter(|(.., scope)| self.has(*scope)) {
                    a href=(address) aria-current=[(*address == section).then_some("page")] { (label) }
                }
            }
            form method="post" action="/logout" { (name(&self.name)) button { "Log out" } }
        };
        document(title, menu, body)
    }
}

pub fn public(title: &str, body: Markup) -> Markup {
    document(title, html! {}, body)
}

/// With no script, and no way to the other pages.
pub fn bare(title: &str, body: Markup) -> Markup {
    html! { (DOCTYPE) html lang="en" { head { (head(title)) meta name="robots" content="noindex"; } body { main { (body) } } } }
}

fn head(title: &str) -> Markup {
    html! {
        meta charset="utf-8";
        meta name="viewport" content="width=device-width, initial-scale=1";
        title { (title) " · Umfeld" }
        link rel="icon" href="/static/icon.svg";
        @for style in ["page", "hub", "views", "content"] { link rel="stylesheet" href={ "/static/" (style) ".css" }; }
    }
}

fn document(title: &str, menu: Markup, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head { (head(title)) script type="module" src="/static/hub.js" {} }
            body {
                header { a.brand href="/" { img src="/static/icon.svg" alt=""; "Umfeld" } (menu) }
                p #stale .alert.bad role="alert" hidden { "The hub does not answer. What this page shows may be out of date." }
                main { (body) }
            }
        }
    }
}
