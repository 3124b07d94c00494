//! An owner's places, and making one.

use axum::{
    extract::State,
    response::{IntoResponse, Redirect, Response},
};
use maud::html;
use umfeld_model::{Text, content::Id, grouped};

use super::{PLACE, PLACES, owner::Owner, unheard};
use crate::{
    Hub,
    refusal::Result,
    web::{
        inputs::{Form, Inputs},
        parts::{Listing, Tone, link, name, search},
    },
};

pub async fn show(State(hub): State<Hub>, owner: Owner, query: Inputs) -> Result<Response> {
    page(&hub, &owner, &query, &Inputs::default())
}

fn page(hub: &Hub, owner: &Owner, query: &Inputs, inputs: &Inputs) -> Result<Response> {
    let places =
        hub.with_catalogue(|all| Vec::from_iter(all.places_of(&owner.name).map(|it| (it.id, it.name.clone()))));
    let row = |(id, called): &(Id, Text)| {
        let counts = hub.with_catalogue(|all| {
            let place = all.place(*id)?;
            let unheard = place.nodes.iter().filter(|member| hub.is_unheard(&member.node)).count();
            Some([place.nodes.len(), all.rules_bound_to(place).count(), unheard])
        });
        let [nodes, rules, unheard] = counts.unwrap_or_default().map(|count| count as u64);
        let (tone, state) = match (nodes, rules, unheard) {
            (0, ..) => (Tone::Warn, "no nodes yet".into()),
            (.., 1..) => (Tone::Bad, format!("{} not heard lately", grouped(unheard))),
            (_, 0, _) => (Tone::Warn, "no content yet".into()),
            _ => (Tone::Good, "heard lately".into()),
        };
        let title = html! { a href=(link(PLACE, &[("id", &id.to_string())])) { (name(called)) } };
        (tone, vec![title, tone.badge(&state), html! { (grouped(nodes)) }, html! { (grouped(rules)) }])
    };
    let listing = Listing { path: PLACES, query, heads: &["Place", "State", "Nodes", "Rules"] };
    let body = html! {
        .bar { h1 { "Places" } (search(query, "Name")) }
        (unheard::alert(hub, owner)?)
        details.card open[places.is_empty() || inputs.is_refused()] {
            summary { "Make a place" }
            form.fields method="post" action=(owner.link(PLACES, &[])) {
                (inputs.complaint())
                p { "A place, such as a room, groups beacons and access points. Who hears one of them gets its content." }
                (inputs.field("name", "Name", "such as Main hall"))
                button.primary { "Make the place" }
            }
        }
        #places data-live { (listing.show(&places, |(_, called)| called.to_string(), row)) }
    };
    Ok((inputs.status(), owner.page(PLACES, "Places", body)).into_response())
}

pub async fn make(State(hub): State<Hub>, owner: Owner, query: Inputs, Form(inputs): Form) -> Result<Response> {
    let called = inputs.given("name").unwrap_or_default().into();
    match hub.add_place(&owner.visitor, Some(&owner.name), called, Vec::new()).await {
        Ok(place) => Ok(Redirect::to(&link(PLACE, &[("id", &place.id.to_string())])).into_response()),
        Err(refusal) => page(&hub, &owner, &query, &inputs.refused(refusal)),
    }
}
