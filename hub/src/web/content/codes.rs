//! What visitors scan: the link to a place's public page, and the link that lets the app ask this hub.

use axum::{
    extract::State,
    response::{IntoResponse, Response},
};
use maud::{Markup, PreEscaped, html};
use umfeld_client::fleet::Proof;
use umfeld_model::content::Place;

use super::{APP, CODE, PLACES, id_in, owner::Owner};
use crate::{
    Hub, Refusal,
    access::{Client, Scope},
    fleet::{Address, qr_svg},
    refusal::Result,
    web::{
        inputs::{Form, Inputs},
        parts::{link, name, sentence},
    },
};

const USUAL_NAME: &str = "visitors";
/// A visit is logged under the token's name and the phone's random id, which together have to be a name.
const NAME_BYTES: usize = 30;

/// What would keep a link from working for a visitor.
fn doubts(hub: &Hub, is_for_browser: bool) -> Markup {
    html! {
        @match hub.address() {
            Ok(address) => {
                @if let Some(warning) = &address.warning { p.alert.warn { (sentence(warning)) } }
                @if is_for_browser && address.proof != Proof::Usual {
                    p.alert.warn { "No public authority issued the hub's certificate, so visitors' browsers will warn of it." }
                }
            },
            Err(refusal) => { p.alert.bad { (sentence(&refusal.reason)) } },
        }
    }
}

fn public_link(address: &Address, place: &Place) -> String {
    format!("{}/p/{}", address.url, place.id)
}

pub fn beside_place(hub: &Hub, place: &Place) -> Markup {
    let address = hub.address().ok().map(|address| public_link(address, place));
    html! {
        .card.code {
            @if let Some(address) = &address { (PreEscaped(qr_svg(address))) }
            div {
                p { "Anyone with this link sees the place's name, and the items of its rules that are on and have no condition." }
                @if let Some(address) = &address { code.secret { (address) } }
                .bar {
                    a #public .button href={ "/p/" (place.id) } { "Open the page" }
                    a.button href=(link(CODE, &[("id", &place.id.to_string())])) { "Print its QR code" }
                }
                (doubts(hub, true))
            }
        }
    }
}

fn poster(title: &str, address: &str, hint: &str, notes: Markup) -> Markup {
    html! {
        .unprinted { .bar { h1 { "QR code" } button #print .primary { "Print" } } (notes) }
        .sheet.poster { .card { b { (name(title)) } (PreEscaped(qr_svg(address))) p { (hint) } code { (address) } } }
    }
}

pub async fn of_place(State(hub): State<Hub>, owner: Owner, query: Inputs) -> Result<Markup> {
    let place = hub.place(&owner.visitor, id_in(&query)?)?;
    let address = public_link(hub.address()?, &place);
    let body =
        poster(&place.name, &address, "Scan this with your phone's camera. You need no app.", doubts(&hub, true));
    Ok(owner.of(&place.owner).page(PLACES, &place.name, body))
}

pub async fn ask(State(hub): State<Hub>, owner: Owner) -> Result<Response> {
    owner.visitor.require(Scope::Admin).map(|()| form(&hub, &owner, &Inputs::default()))
}

fn form(hub: &Hub, owner: &Owner, inputs: &Inputs) -> Response {
    let body = html! {
        .bar { h1 { "Link for the app" } }
        p {
            "With it, a visitor's Umfeld app finds the content of all owners here, without enrolling. All visitors share its "
            "token, which can do nothing else. Revoking " a href="/tokens" { "the token" } " ends the link."
        }
        (doubts(hub, false))
        form.card.fields method="post" action=(APP) {
            (inputs.complaint())
            (inputs.field("name", "The token's name", USUAL_NAME))
            button.primary { "Make the link and its QR code" }
        }
    };
    (inputs.status(), owner.page(APP, "Link for the app", body)).into_response()
}

async fn new_app_link(hub: &Hub, called: &str) -> Result<String> {
    if called.len() > NAME_BYTES {
        return Err(Refusal::invalid(format_args!("the name is longer than {NAME_BYTES} bytes")));
    }
    let address = hub.address()?;
    let (key, digest) = match address.proof {
        Proof::Usual => ("", String::new()),
        Proof::Pin(pin) => ("pin", hex::encode(pin)),
        Proof::Authority(pin) => ("ca", hex::encode(pin)),
    };
    let (secret, _) = hub.issue(Client { scopes: vec![Scope::Nearby], ..Client::named(called) }).await?;
    Ok(link("umfeld://nearby", &[("hub", &address.url), ("token", &secret), (key, &digest)]))
}

pub async fn of_app(State(hub): State<Hub>, owner: Owner, Form(inputs): Form) -> Result<Response> {
    owner.visitor.require(Scope::Admin)?;
    Ok(match new_app_link(&hub, inputs.given("name").unwrap_or(USUAL_NAME)).await {
        Ok(address) => {
            let notes = html! { p { "Print or save this page now: the hub cannot show this link again." } (doubts(&hub, false)) };
            let body = poster("What is nearby", &address, "Scan this with a phone that has the Umfeld app.", notes);
            owner.page(APP, "Link for the app", body).into_response()
        }
        Err(refusal) => form(&hub, &owner, &inputs.refused(refusal)),
    })
}
