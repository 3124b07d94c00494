//! Whose content a page is about, and the tabs that all such pages share.

use std::collections::BTreeMap;

use axum::{
    extract::{FromRequestParts, State},
    http::request::Parts,
};
use maud::{Markup, html};
use umfeld_model::{Text, grouped};

use super::{APP, OWNERS, PLACES, RULES, UNHEARD, VISITS, WALK};
use crate::{
    Hub, Refusal,
    access::Scope,
    refusal::Result,
    web::{
        inputs::Inputs,
        parts::{Listing, Tone, link, name, search},
        session::Visitor,
    },
};

/// In the list to choose from. Each further one has a button on its own page.
const MAX_PLACES: usize = 1000;

const TABS: &[(&str, &str, Scope)] = &[
    (PLACES, "Places", Scope::Content),
    (RULES, "Rules", Scope::Content),
    (WALK, "Walk the floor", Scope::Content),
    (VISITS, "Visits", Scope::Content),
    (UNHEARD, "Not heard", Scope::Content),
    (APP, "Link for the app", Scope::Admin),
    (OWNERS, "All owners", Scope::Admin),
];

/// The visitor, or whom the admin names in the query.
pub struct Owner {
    pub visitor: Visitor,
    pub name: Text,
}

impl FromRequestParts<Hub> for Owner {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, hub: &Hub) -> Result<Self> {
        let (visitor, query) = (Visitor::of(hub, &parts.headers).await?, Inputs::from_request_parts(parts, hub).await?);
        Ok(Self { name: visitor.acting_for(query.all("owner").find(|name| !name.is_empty()))?, visitor })
    }
}

impl Owner {
    /// For the owner of a place or rule that the hub has let the visitor have.
    pub fn of(self, name: &Text) -> Self {
        Self { name: name.clone(), ..self }
    }

    /// Empty for the visitor's own content.
    fn other(&self) -> &str {
        if self.name == self.visitor.name { "" } else { &self.name }
    }

    pub fn link(&self, path: &str, query: &[(&str, &str)]) -> String {
        link(path, &[query, &[("owner", self.other())]].concat())
    }

    /// A choice of one of the owner's places, or of none, which is called `none`.
    pub fn place_chooser(&self, hub: &Hub, chosen: &str, none: &str) -> Markup {
        hub.with_catalogue(|all| {
            let names = all.places_of(&self.name).map(|place| &place.name);
            html! {
                select name="place" aria-label="Place" {
                    @if !chosen.is_empty() { option value=(chosen) { (chosen) } }
                    option value="" { (none) }
                    @for called in names.filter(|called| *called != chosen).take(MAX_PLACES) { option value=(called) { (called) } }
                }
            }
        })
    }

    /// `tab` is an address in [`TABS`].
    pub fn page(&self, tab: &str, title: &str, body: Markup) -> Markup {
        let body = html! {
            .bar.unprinted {
                nav.segments aria-label="Content" {
                    @for (address, label, _) in TABS.iter().filter(|(.., scope)| self.visitor.has(*scope)) {
                        a href=(self.link(address, &[])) aria-current=[(*address == tab).then_some("true")] { (label) }
                    }
                }
                @if !self.other().is_empty() { (Tone::Warn.badge(&format!("acting for {}", self.name))) }
            }
            (body)
        };
        self.visitor.page(PLACES, title, body)
    }
}

pub async fn list(State(hub): State<Hub>, owner: Owner, query: Inputs) -> Result<Markup> {
    owner.visitor.require(Scope::Admin)?;
    // Every device may have content, so only those that do are listed.
    let clients = hub.tokens().into_iter().map(|token| token.client);
    let named = clients.filter(|client| client.has(Scope::Content) && client.device.is_none());
    let mut counts = BTreeMap::from_iter(named.map(|client| (client.name, 0)));
    hub.with_catalogue(|all| counts.extend(all.owners().map(|name| (name.clone(), all.count_of(name) as u64))));
    let row = |(other, count): &(Text, u64)| {
        let cells =
            vec![html! { a href=(link(PLACES, &[("owner", other)])) { (name(other)) } }, html! { (grouped(*count)) }];
        (Tone::Plain, cells)
    };
    let listing = Listing { path: OWNERS, query: &query, heads: &["Owner", "Places and rules"] };
    let body = html! {
        .bar { h1 { "All owners" } (search(&query, "Name")) }
        p { "A new owner needs " a href="/tokens" { "a token" } " with the scope " code { "content" } ", and " code { "read" } " to pick from what a device hears." }
        #owners data-live { (listing.show(&Vec::from_iter(counts), |(other, _)| other.to_string(), row)) }
    };
    Ok(owner.page(OWNERS, "All owners", body))
}
