//! Subscriptions: listing, making and removing them, and looking on as their notifications come.

use axum::{
    body::Body,
    extract::State,
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use futures_util::StreamExt;
use maud::{Markup, html};
use umfeld_model::{
    Text,
    api::{Offline, Span, Subscription, Terms},
    counted, duration, grouped, show_duration,
};

use super::{
    Routes,
    inputs::{Form, Inputs},
    parts::{Listing, Tone, action, ago, link, name, search},
    session::Visitor,
};
use crate::{Hub, access::Scope, api::subscriptions::event_stream, events::Role, refusal::Result};

const PATH: &str = "/subscriptions";
const TAIL: &str = "/subscriptions/tail";
const EVENTS: &str = "/subscriptions/events";
const REMOVE: &str = "/subscriptions/remove";

pub fn routes() -> Routes {
    Routes::new()
        .route(PATH, get(async |State(hub), visitor, query: Inputs| page(&hub, &visitor, &query)).post(make))
        .route(TAIL, get(tail))
        .route(EVENTS, get(events))
        .route(REMOVE, post(remove))
}

fn page(hub: &Hub, visitor: &Visitor, inputs: &Inputs) -> Result<Response> {
    visitor.require(Scope::Subscribe)?;
    let heads = &["Topic", "Client", "Terms", "State", "Stored", "Missed", ""];
    let words = |Subscription { terms, .. }: &Subscription| {
        let filter = terms.filter.as_ref().map(ToString::to_string).unwrap_or_default();
        format!("{} {} {filter}", terms.topic, terms.client.as_deref().unwrap_or_default())
    };
    let body = html! {
        .bar { h1 { "Subscriptions" } (search(inputs, "Topic, client or filter")) }
        details.card open[inputs.is_refused()] {
            summary { "Subscribe" }
            form.fields method="post" action=(PATH) {
                (inputs.complaint())
                (inputs.field("topic", "Topic", "such as device/*"))
                (inputs.field("where", "Only when", "such as battery.level_pct < 20"))
                (inputs.field("max_repeats", "At most so many while it stays true", "no limit"))
                (inputs.field("max_age", "Ignore records older than", "such as 5m"))
                (inputs.field("keep_for", "Keep notifications for", "24h"))
                @if visitor.has(Scope::Admin) {
                    (inputs.field("client", "For the client", &visitor.name))
                    (inputs.field("webhook", "Post to a webhook", "none"))
                }
                fieldset {
                    (inputs.checkbox("notify_false", "on", "Notify when it stops being true"))
                    (inputs.checkbox("discard", "on", "Keep nothing while the client is away"))
                }
                button.primary { "Subscribe" }
            }
        }
        #subscriptions data-live data-every=[(!inputs.is_refused()).then_some(5)] {
            (Listing { path: PATH, query: inputs, heads }.show(&hub.subscriptions(visitor), words, row))
        }
    };
    Ok((inputs.status(), visitor.page(PATH, "Subscriptions", body)).into_response())
}

fn terms_in_words(terms: &Terms) -> Markup {
    let rest = [
        terms.max_repeats.map(|count| format!("at most {}", counted(count.into(), "time"))),
        terms.notify_false.then(|| "also when it ends".into()),
        terms.max_age.map(|age| format!("no older than {}", show_duration(age.0))),
        terms.keep_for.map(|span| format!("kept for {}", show_duration(span.0))),
        (terms.offline == Offline::Discard).then(|| "discarded while away".into()),
        // The rest of such a URL is often a secret.
        terms
            .webhook
            .as_deref()
            .and_then(|url| Some(format!("posted to {}", reqwest::Url::parse(url).ok()?.host_str()?))),
    ];
    html! {
        @if let Some(filter) = &terms.filter { code { (name(&filter.to_string())) } " " }
        small { (Vec::from_iter(rest.into_iter().flatten()).join(", ")) }
    }
}

fn row(Subscription { id, terms, away, last_contact, stored, missed, .. }: &Subscription) -> (Tone, Vec<Markup>) {
    let question = format!("Remove the subscription to {}, with what is stored for it?", terms.topic);
    let cells = vec![
        html! { a href=(link(TAIL, &[("id", id)])) { (name(&terms.topic)) } },
        name(terms.client.as_deref().unwrap_or_default()),
        terms_in_words(terms),
        html! { @if *away { (Tone::Plain.badge("away")) " " small { (ago(*last_contact)) } } @else { (Tone::Good.badge("listening")) } },
        html! { (grouped(*stored)) },
        html! { @if *missed > 0 { (Tone::Warn.badge(&grouped(*missed))) } @else { "0" } },
        action(REMOVE, ("id", id), "Remove", &question),
    ];
    (Tone::Plain, cells)
}

async fn make(State(hub): State<Hub>, visitor: Visitor, Form(inputs): Form) -> Result<Response> {
    let made = async {
        let terms = Terms {
            topic: inputs.given("topic").unwrap_or_default().into(),
            filter: inputs.parsed("where", str::parse)?,
            max_repeats: inputs.number("max_repeats")?,
            notify_false: inputs.given("notify_false").is_some(),
            max_age: inputs.parsed("max_age", duration)?.map(Span),
            offline: inputs.given("discard").map_or(Offline::Keep, |_| Offline::Discard),
            keep_for: inputs.parsed("keep_for", duration)?.map(Span),
            webhook: inputs.given("webhook").map(Into::into),
            client: inputs.given("client").map(Text::from),
        };
        hub.subscribe(&visitor, terms).await
    };
    match made.await {
        Ok(subscription) => Ok(Redirect::to(&link(TAIL, &[("id", &subscription.id)])).into_response()),
        Err(refusal) => page(&hub, &visitor, &inputs.refused(refusal)),
    }
}

async fn remove(State(hub): State<Hub>, visitor: Visitor, Form(inputs): Form) -> Result<Redirect> {
    hub.unsubscribe(&visitor, inputs.text("id")).await.map(|()| Redirect::to(PATH))
}

async fn tail(State(hub): State<Hub>, visitor: Visitor, query: Inputs) -> Result<Markup> {
    let Subscription { id, terms, .. } = hub.subscription(&visitor, query.text("id"))?;
    let body = html! {
        .bar { h1 { (name(&terms.topic)) } span #tail-state .badge.plain { "connecting" } }
        p { "For " (name(terms.client.as_deref().unwrap_or_default())) ". " (terms_in_words(&terms)) }
        p {
            "What is stored for the client and what comes, the newest first. Looking on takes nothing from it."
            @if terms.offline == Offline::Discard { " While it is away, nothing comes." }
        }
        noscript { p.alert.warn { "The tail needs JavaScript." } }
        ol #tail .card data-events=(link(EVENTS, &[("id", &id)])) {}
    };
    Ok(visitor.page(PATH, &terms.topic, body))
}

async fn events(State(hub): State<Hub>, visitor: Visitor, query: Inputs) -> Result<Response> {
    let stream = event_stream(hub.listen(&visitor, query.text("id"), Role::Onlooker)?);
    Ok(stream.map(|body| Body::from_stream(body.into_data_stream().take_while(move |_| visitor.is_still_there(&hub)))))
}
