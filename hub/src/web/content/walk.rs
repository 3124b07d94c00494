//! What a device's last scans match, and why. It counts as no visit.

use axum::extract::State;
use maud::{Markup, html};
use umfeld_model::{
    content::{Found, Scan, Why},
    limits::NODES,
    node,
};

use super::{
    RULE, WALK,
    hearing::{Hearing, signal},
    items,
    owner::Owner,
};
use crate::{
    Hub,
    access::{Client, Scope},
    refusal::Result,
    web::{
        inputs::Inputs,
        parts::{link, name},
    },
};

pub async fn show(State(hub): State<Hub>, owner: Owner, query: Inputs) -> Result<Markup> {
    let hearing = Hearing::of(&hub, &owner, &query)?;
    let (found, mut own) = (matches(&hub, &owner, &hearing)?, hearing.nodes());
    own.retain(|node| !node.uses(&hub, &owner).is_empty());
    let body = html! {
        .bar { h1 { "Walk the floor" } }
        p { "What a visitor would get where the device is now, and why. It counts as no visit." }
        (hearing.source(WALK, &query))
        @if hearing.device.is_some() {
            .columns {
                #found data-live {
                    h2 { "A visitor gets" }
                    @if found.is_empty() { p.card { "Nothing." } }
                    @for rule in found.chunk_by(|a, b| a.why == b.why) {
                        .card.found {
                            @if let Some(why) = &rule[0].why { (explain(&owner, why)) }
                            @for found in rule { (items::show(&found.item)) }
                        }
                    }
                }
                #heard data-live {
                    h2 { "Nodes of places in range" }
                    @if own.is_empty() { p.card { "None." } } @else {
                        ol.scroll.heard { @for node in &own { li { (node.describe(&hub, &owner)) } } }
                        p { "A place in range gives nothing if another is nearer, its condition fails or its rules are off." }
                    }
                }
            }
        }
    };
    Ok(owner.page(WALK, "Walk the floor", body))
}

fn matches(hub: &Hub, Owner { visitor, name }: &Owner, hearing: &Hearing) -> Result<Vec<Found>> {
    let Some(time) = hearing.fresh().map(|(time, _)| time).max() else { return Ok(Vec::new()) };
    // An upload may have anything as an address, which a lookup refuses.
    let mut nodes = Vec::from_iter(hearing.fresh().flat_map(|(_, nodes)| nodes).take(NODES).cloned());
    for heard in &mut nodes {
        heard.retain(|key, value| key != "mac" || value.as_str().and_then(node::mac).is_some());
    }
    // It asks as the device, whose context conditions may read.
    let client =
        Client { device: hearing.device.clone(), scopes: vec![Scope::Content, Scope::Nearby], ..(*visitor).clone() };
    let mut found = hub.try_nearby(&client, Scan { nodes, time: Some(time), explain: true, ..Scan::default() })?.items;
    found.retain(|it| visitor.has(Scope::Nearby) || it.why.as_ref().is_some_and(|why| why.owner == *name));
    Ok(found)
}

fn explain(owner: &Owner, why: &Why) -> Markup {
    html! {
        p.why {
            (signal(why.rssi_dbm)) " It hears " code { (why.node) }
            @if let Some(place) = &why.place { " of " b { (name(place)) } }
            @if why.nearest { ", which is the nearest" }
            @if let Some(filter) = &why.filter { ", and " code { (name(filter)) } " holds" }
            ". "
            @if owner.visitor.acting_for(Some(&why.owner)).is_ok() {
                a href=(link(RULE, &[("id", &why.rule.to_string())])) { "Edit" }
            } @else {
                "The rule is another owner's."
            }
        }
    }
}
