//! Nodes that no device has heard lately, such as a beacon whose battery is empty.

use axum::extract::State;
use maud::{Markup, html};
use umfeld_model::{counted, format::html::span};

use super::{PLACE, RULE, UNHEARD, owner::Owner};
use crate::{
    Hub, limits,
    proximity::Unheard,
    refusal::Result,
    web::{
        inputs::Inputs,
        parts::{Listing, Tone, ago, link, name, search},
    },
};

/// The hub stops looking at a limit.
fn count(unheard: &[Unheard]) -> String {
    let start = if unheard.len() >= limits::RULES_OF_AN_OWNER { "At least " } else { "" };
    format!("{start}{}", counted(unheard.len() as u64, "node"))
}

pub fn alert(hub: &Hub, owner: &Owner) -> Result<Markup> {
    let unheard = hub.unheard(&owner.visitor, Some(&owner.name))?;
    Ok(html! {
        @if !unheard.is_empty() {
            p.alert.bad role="alert" {
                b { (count(&unheard)) " not heard lately." } " Visitors may be missing content. "
                a href=(owner.link(UNHEARD, &[])) { "See which" }
            }
        }
    })
}

pub async fn show(State(hub): State<Hub>, owner: Owner, query: Inputs) -> Result<Markup> {
    let unheard = hub.unheard(&owner.visitor, Some(&owner.name))?;
    let words = |it: &Unheard| {
        [&it.place, &it.label].into_iter().flatten().fold(it.node.to_string(), |all, word| all + " " + word)
    };
    let row = |it: &Unheard| {
        let place = hub.with_catalogue(|all| Some(all.place_named(&owner.name, it.place.as_ref()?)?.id));
        let mend = match (place, it.rule) {
            (Some(id), _) => {
                Some((link(PLACE, &[("id", &id.to_string()), ("replace", &it.node)]) + "#adding", "Replace"))
            }
            (None, rule) => rule.map(|id| (link(RULE, &[("id", &id.to_string())]), "Edit its rule")),
        };
        let cells = vec![
            html! { @if let Some(label) = &it.label { (name(label)) " " } code { (it.node) } },
            html! { @if let Some(place) = &it.place { (name(place)) } },
            it.last_heard.map_or_else(|| html! { "never" }, ago),
            html! { @if let Some((address, label)) = mend { .actions { a.button href=(address) { (label) } } } },
        ];
        (Tone::Bad, cells)
    };
    let listing = Listing { path: UNHEARD, query: &query, heads: &["Node", "Place", "Last heard", ""] };
    let lately = span(hub.settings.unheard_after.as_millis() as i64);
    let body = html! {
        .bar { h1 { "Not heard lately" } (search(&query, "Node, label or place")) }
        @if unheard.is_empty() {
            p.alert.good { "No node has been silent for " (lately) "." }
        } @else {
            p { (count(&unheard)) " that no lookup or uploaded scan has had for " (lately) ". Such a node is broken, or nobody came by." }
            #unheard data-live { (listing.show(&unheard, words, row)) }
        }
    };
    Ok(owner.page(UNHEARD, "Not heard lately", body))
}
