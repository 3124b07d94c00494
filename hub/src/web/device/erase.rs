//! Erasing a device, once its name has been typed.

use axum::{
    extract::State,
    response::{IntoResponse, Response},
};
use maud::html;
use umfeld_model::counted;

use crate::{
    Hub, Refusal,
    refusal::Result,
    web::{
        inputs::{Form, Inputs},
        parts::{link, name},
        session::Visitor,
    },
};

pub const PATH: &str = "/device/erase";

pub async fn ask(State(hub): State<Hub>, visitor: Visitor, inputs: Inputs) -> Result<Response> {
    let id = inputs.text("id");
    visitor.may_erase(id)?;
    let records = super::readable(&hub, &visitor, id)?.health.records;
    let body = html! {
        form.card.narrow method="post" action=(PATH) {
            h1 { "Erase " (name(id)) "?" }
            p {
                "This removes all that the hub has of the device, which has sent " (counted(records, "record")) ". "
                "Its tokens are revoked, and later uploads are refused. It cannot be undone. "
                "Backups and downloads that were made before still hold its data."
            }
            (inputs.complaint())
            input type="hidden" name="id" value=(id);
            (inputs.field("name", "Type its name to confirm", ""))
            .bar { button.danger { "Erase for good" } a.button href=(link("/device", &[("id", id)])) { "Keep it" } }
        }
    };
    Ok((inputs.status(), visitor.page("/", "Erase", body)).into_response())
}

pub async fn erase(State(hub): State<Hub>, visitor: Visitor, Form(inputs): Form) -> Result<Response> {
    let id = inputs.text("id");
    visitor.may_erase(id)?;
    if inputs.text("name").trim() != id.trim() {
        return ask(State(hub), visitor, inputs.refused(Refusal::invalid("that is not the device's name"))).await;
    }
    super::readable(&hub, &visitor, id)?;
    hub.erase(&id.into()).await?;
    let body = html! { section.card.narrow { h1 { "Erased" } p { "The hub has nothing left of " (name(id)) "." } } };
    Ok(visitor.page("/", "Erased", body).into_response())
}
