//! One place, with its nodes, its rules and its link. All of its own forms post to its address.

use axum::{
    extract::State,
    response::{IntoResponse, Redirect, Response},
};
use maud::html;
use umfeld_model::{Text, content::Place};

use super::{PLACE, PLACES, RULE, RULES, VISITS, WALK, codes, hearing::Hearing, id_in, nodes, owner::Owner, rules};
use crate::{
    Hub,
    refusal::Result,
    web::{
        inputs::{Form, Inputs},
        parts::{action, link, name},
    },
};

pub async fn show(State(hub): State<Hub>, owner: Owner, query: Inputs) -> Result<Response> {
    let place = hub.place(&owner.visitor, id_in(&query)?)?;
    page(&hub, &owner.of(&place.owner), &place, &query, &Inputs::default())
}

fn page(hub: &Hub, owner: &Owner, place: &Place, query: &Inputs, inputs: &Inputs) -> Result<Response> {
    let (hearing, called) = (Hearing::of(hub, owner, query)?, ("place", place.name.as_str()));
    let here = link(PLACE, &[("id", &place.id.to_string()), hearing.query()]);
    let (listed, has_more) = hub.with_catalogue(|all| {
        let mut bound = all.rules_bound_to(place);
        let mut some = Vec::from_iter(bound.by_ref().take(rules::AT_ONCE));
        some.sort_by_key(|rule| rule.created);
        ((!some.is_empty()).then(|| rules::list(&some, &here)), bound.next().is_some())
    });
    let is_refused = inputs.has("name") || inputs.has("remove");
    let body = html! {
        .bar {
            h1 { (name(&place.name)) }
            a.button href=(owner.link(WALK, &[hearing.query()])) { "Walk the floor" }
            a.button href=(owner.link(VISITS, &[called])) { "Its visits" }
        }
        .columns {
            div { (nodes::list(hub, place, &hearing, &here, inputs)) }
            div { (nodes::adding(hub, owner, place, &hearing, query, inputs)) }
        }
        .bar { h2 { "Content" } a #add .button.primary href=(owner.link(RULE, &[called, hearing.query()])) { "Add content" } }
        (listed.unwrap_or_else(|| html! { p.card { "It has none yet." } }))
        @if has_more { p { a href=(owner.link(RULES, &[("q", &place.name)])) { "The list of rules" } " has the rest." } }
        h2 { "For visitors without the app" }
        (codes::beside_place(hub, place))
        details.card open[is_refused] {
            summary { "Rename or remove" }
            form.fields method="post" action=(here) {
                @if is_refused { (inputs.complaint()) }
                (inputs.field("name", "New name", &place.name))
                p { "Its rules and its link stay. Earlier visits remain under the old name." }
                button.primary { "Rename" }
            }
            .bar { (action(&here, ("remove", "place"), "Remove this place", "Remove this place? Its link and QR code end with it.")) }
        }
    };
    Ok((inputs.status(), owner.page(PLACES, &place.name, body)).into_response())
}

pub async fn change(State(hub): State<Hub>, owner: Owner, query: Inputs, Form(inputs): Form) -> Result<Response> {
    let place = hub.place(&owner.visitor, id_in(&query)?)?;
    let owner = owner.of(&place.owner);
    let (visitor, hearing) = (&owner.visitor, Hearing::of(&hub, &owner, &query)?);
    let changed = async {
        if inputs.has("remove") {
            return hub.remove_place(visitor, place.id).await.map(|()| owner.link(PLACES, &[]));
        } else if inputs.has("name") {
            hub.change_place(visitor, place.id, |called, _| *called = Text::from(inputs.text("name").trim())).await?;
        } else {
            let change = nodes::change(&place, &query, &inputs)?;
            hub.change_place(visitor, place.id, |_, nodes| change(nodes)).await?;
            // The scan came before its node had a place, and so was not noted.
            hearing.fresh().for_each(|(time, nodes)| hub.note_heard(time, nodes));
        }
        // On a phone, the picker is far down, and another beacon often follows.
        let spot = if inputs.has("node") { "#adding" } else { "" };
        Ok(link(PLACE, &[("id", &place.id.to_string()), hearing.query()]) + spot)
    };
    match changed.await {
        Ok(next) => Ok(Redirect::to(&next).into_response()),
        Err(refusal) => page(&hub, &owner, &place, &query, &inputs.refused(refusal)),
    }
}
