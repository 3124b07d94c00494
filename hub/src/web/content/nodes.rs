//! The nodes of a place: adding, labelling, replacing and removing them.

use maud::{Markup, html};
use umfeld_model::{
    Text,
    content::{Member, Place},
    node,
};

use super::{PLACE, hearing::Hearing, owner::Owner};
use crate::{
    Hub, Refusal,
    refusal::Result,
    web::{
        inputs::Inputs,
        parts::{Tone, action, link, name, table},
    },
};

/// Its forms post to `here`.
pub fn list(hub: &Hub, place: &Place, hearing: &Hearing, here: &str, inputs: &Inputs) -> Markup {
    let id = place.id.to_string();
    let row = |Member { node, label }: &Member| {
        let is_refused = inputs.text("relabel") == node;
        let replace = link(PLACE, &[("id", &id), hearing.query(), ("replace", node)]);
        let tone = if hub.is_unheard(node) { Tone::Bad } else { Tone::Plain };
        let about = html! {
            @if is_refused { (inputs.complaint()) }
            form.relabel method="post" action=(here) {
                input name="text" value=(if is_refused { inputs.text("text") } else { label }) placeholder="no label" aria-label="Label";
                button name="relabel" value=(node) { "Save" }
            }
            code { (node) } @if tone == Tone::Bad { " " (tone.badge("not heard lately")) }
        };
        let remove = action(here, ("drop", node), "Remove", "Remove this node? The place keeps its content.");
        (tone, vec![about, html! { .actions { a.button href={ (replace) "#adding" } { "Replace" } (remove) } }])
    };
    html! {
        h2 { "Nodes" }
        @if place.nodes.is_empty() {
            p.card { "It has none yet. Hold a phone close to a beacon or access point, and add the strongest." }
        } @else {
            (table(&["Label and id", ""], place.nodes.iter().map(row)))
        }
    }
}

/// The member that the query asks to replace.
fn replaced<'a>(place: &'a Place, query: &Inputs) -> Option<&'a Member> {
    place.nodes.iter().find(|member| member.node == query.text("replace"))
}

pub fn adding(hub: &Hub, owner: &Owner, place: &Place, hearing: &Hearing, query: &Inputs, inputs: &Inputs) -> Markup {
    let (old, id) = (replaced(place, query), place.id.to_string());
    let (verb, example) = old.map_or(("Add", "such as by the door"), |old| ("Replace", old.label.as_str()));
    let here = link(PLACE, &[("id", &id), hearing.query(), ("replace", query.text("replace"))]);
    html! {
        h2 #adding { (verb) " a node" }
        .card {
            @if let Some(old) = old {
                p.alert.warn {
                    "The next one takes the place of " b { (name(&old.label)) } " " code { (old.node) } ". "
                    a href=(link(PLACE, &[("id", &id), hearing.query()])) { "Cancel" }
                }
            }
            (hearing.source(PLACE, query))
            form #node .fields method="post" action=(here) {
                @if inputs.has("node") { (inputs.complaint()) }
                (inputs.field("label", "Its label", example))
                (inputs.field("node", "Pick it below, or type its id", "a MAC, or UUID:MAJOR:MINOR"))
                button { (verb) " by id" }
            }
            (hearing.picker(hub, owner, "node", if old.is_some() { "Take" } else { verb }))
        }
    }
}

/// What a form does to the place's nodes.
pub fn change(place: &Place, query: &Inputs, inputs: &Inputs) -> Result<impl FnOnce(&mut Vec<Member>) + use<>> {
    let text = |key| inputs.given(key).map(Text::from);
    let (old, new, label) = if let Some(node) = text("drop") {
        (node, None, None)
    } else if let Some(node) = text("relabel") {
        (node.clone(), Some(node), Some(text("text").unwrap_or_default()))
    } else {
        let given = text("pick").or(text("node")).ok_or_else(|| Refusal::invalid("pick a node, or type its id"))?;
        let new = node::id(&given).map_err(Refusal::invalid)?;
        (replaced(place, query).map_or(&new, |old| &old.node).clone(), Some(new), text("label"))
    };
    Ok(move |nodes: &mut Vec<Member>| match (nodes.iter().position(|member| member.node == old), new) {
        (Some(at), Some(node)) => nodes[at] = Member { node, label: label.unwrap_or_else(|| nodes[at].label.clone()) },
        (None, Some(node)) => nodes.push(Member { node, label: label.unwrap_or_default() }),
        (_, None) => nodes.retain(|member| member.node != old),
    })
}
