//! Tokens: listing, making and revoking them.

use axum::{
    extract::State,
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use clap::ValueEnum;
use maud::{Markup, html};
use umfeld_model::Text;

use super::{
    Routes,
    inputs::{Form, Inputs},
    parts::{Listing, Tone, action, ago, name, search},
    session::{Admin, Visitor},
};
use crate::{
    Hub, Refusal,
    access::{ADMIN, Client, Hidden, Scope, Token},
    refusal::Result,
};

const PATH: &str = "/tokens";

pub fn routes() -> Routes {
    let list = get(async |State(hub), Admin(visitor), query: Inputs| page(&hub, &visitor, &query, html! {}));
    Routes::new().route(PATH, list.post(make)).route("/tokens/revoke", post(revoke))
}

fn page(hub: &Hub, visitor: &Visitor, inputs: &Inputs, news: Markup) -> Response {
    let listing = Listing { path: PATH, query: inputs, heads: &["Name", "Scopes", "Limited to", "Made", ""] };
    let words = |Token { client, .. }: &Token| {
        format!("{} {} {}", client.name, client.device.as_deref().unwrap_or_default(), scopes(client))
    };
    let body = html! {
        .bar { h1 { "Tokens" } (search(inputs, "Name, device or scope")) }
        (news)
        details.card open[inputs.is_refused()] {
            summary { "Make a token" }
            form.fields method="post" action=(PATH) {
                (inputs.complaint())
                (inputs.field("name", "Name", "by default the device's"))
                (inputs.field("device", "Only this device", "any"))
                (inputs.field("topics", "Only these topics", "such as shop/#, device/*"))
                (inputs.field("hide", "Hidden from it", "such as gps.*, ssid"))
                fieldset {
                    legend { "Scopes. With none, a device gets all but admin, and others read and subscribe." }
                    @for scope in Scope::value_variants().iter().map(word) { (inputs.checkbox("scope", &scope, &scope)) }
                }
                button.primary { "Make the token" }
            }
        }
        #tokens data-live { (listing.show(&hub.tokens(), words, row)) }
    };
    (inputs.status(), visitor.page(PATH, "Tokens", body)).into_response()
}

fn word(scope: &Scope) -> String {
    format!("{scope:?}").to_lowercase()
}

fn scopes(client: &Client) -> String {
    Vec::from_iter(client.scopes.iter().map(word)).join(", ")
}

fn row(Token { client, created }: &Token) -> (Tone, Vec<Markup>) {
    let limits = html! {
        @if let Some(device) = &client.device { div { "device " (name(device)) } }
        @if let Some(topics) = &client.topics { div { "topics " code { (name(&topics.join(", "))) } } }
        @if !client.hide.is_empty() { div { "all but " code { (name(&client.hide.0.join(", "))) } } }
    };
    let question = format!("Revoke the token {}? Its subscriptions are removed with it.", client.name);
    let (made, revoke) = match client.name.as_str() {
        ADMIN => (html! {}, html! {}),
        holder => (ago(*created), action("/tokens/revoke", ("name", holder), "Revoke", &question)),
    };
    (Tone::Plain, vec![name(&client.name), html! { (scopes(client)) }, limits, made, revoke])
}

async fn make(State(hub): State<Hub>, Admin(visitor): Admin, Form(inputs): Form) -> Result<Response> {
    let scopes = inputs.all("scope").map(|scope| Scope::from_str(scope, true).map_err(Refusal::invalid));
    let client = Client {
        name: inputs.given("name").unwrap_or_default().into(),
        device: inputs.given("device").map(Text::from),
        scopes: scopes.collect::<Result<_>>()?,
        topics: Some(inputs.list("topics")).filter(|topics| !topics.is_empty()),
        hide: Hidden(inputs.list("hide")),
    };
    Ok(match hub.issue(client).await {
        Ok((secret, token)) => {
            let news = html! {
                .alert.good { "The token for " (name(&token.client.name)) " is shown only this once:" code.secret { (secret) } }
            };
            page(&hub, &visitor, &Inputs::default(), news)
        }
        Err(refusal) => page(&hub, &visitor, &inputs.refused(refusal), html! {}),
    })
}

async fn revoke(State(hub): State<Hub>, _: Admin, Form(inputs): Form) -> Result<Redirect> {
    hub.revoke(inputs.text("name")).await.map(|()| Redirect::to(PATH))
}
