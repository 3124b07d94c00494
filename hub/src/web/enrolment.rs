//! Enrolment links: making, printing and revoking them, and the page that a participant gets with one.

use axum::{
    extract::State,
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use maud::{Markup, PreEscaped, html};
use umfeld_model::{Text, api::Span, counted, duration, format::html::moment};

use super::{
    Routes, frame,
    inputs::{Form, Inputs},
    parts::{Listing, Tone, action, ago, device_link, name, search, sentence},
    session::{Admin, Visitor},
};
use crate::{
    Hub,
    api::extract::Id,
    fleet::{APK_PATH, Enrolment, Invitation, NewEnrolments, qr_svg},
    refusal::Result,
};

const PATH: &str = "/enrolment";
const REVOKE: &str = "/enrolment/revoke";

pub fn routes() -> Routes {
    let list = get(async |State(hub), Admin(visitor), query: Inputs| page(&hub, &visitor, &query).await);
    Routes::new().route(PATH, list.post(make)).route(REVOKE, post(revoke)).route("/enrol/{code}", get(welcome))
}

/// What would keep a link from working for its participant.
async fn doubts(hub: &Hub) -> Result<Markup> {
    let has_configs = !hub.configs().await?.is_empty();
    Ok(html! {
        @match hub.address() {
            Ok(address) => { @if let Some(warning) = &address.warning { p.alert.warn { (sentence(warning)) } } },
            Err(refusal) => { p.alert.bad { (sentence(&refusal.reason)) } },
        }
        @if !has_configs { p.alert.warn { "There is no config for devices to run yet. " a href="/configs" { "Write one" } "." } }
        @if hub.settings.apk.is_none() { p { "With " code { "--apk FILE" } ", each link's page also offers the Android app." } }
    })
}

async fn page(hub: &Hub, visitor: &Visitor, inputs: &Inputs) -> Result<Response> {
    let (mut all, doubts) = (hub.enrolments().await?, doubts(hub).await?);
    all.sort_by_key(|enrolment| enrolment.state() != "open");
    let listing =
        Listing { path: PATH, query: inputs, heads: &["Label", "State", "Group", "Device", "Made", "Expires", ""] };
    let words = |it: &Enrolment| {
        [&it.label, &it.group, &it.device]
            .into_iter()
            .flatten()
            .fold(it.state().to_owned(), |all, word| all + " " + word)
    };
    let body = html! {
        .bar { h1 { "Enrolment" } (search(inputs, "Label, group or state")) }
        (doubts)
        details.card open[all.is_empty() || inputs.is_refused()] {
            summary { "Make links" }
            form.fields method="post" action=(PATH) {
                (inputs.complaint())
                (inputs.field("labels", "One for each of these labels", "such as P01..P50, spare"))
                (inputs.field("count", "Or so many without a label", "1"))
                (inputs.field("group", "Group", "none"))
                (inputs.field("expires_in", "Valid for", "30d"))
                button.primary { "Make links and QR codes" }
            }
        }
        #enrolments data-live data-every=[(!inputs.is_refused()).then_some(5)] { (listing.show(&all, words, row)) }
    };
    Ok((inputs.status(), visitor.page(PATH, "Enrolment", body)).into_response())
}

fn row(enrolment: &Enrolment) -> (Tone, Vec<Markup>) {
    let (state, is_unused) = (enrolment.state(), enrolment.device.is_none());
    let tone = match state {
        "used" => Tone::Good,
        "open" => Tone::Plain,
        _ => Tone::Warn,
    };
    let cells = vec![
        label(enrolment),
        tone.badge(state),
        html! { @if let Some(group) = &enrolment.group { (name(group)) } },
        html! { @if let Some(device) = &enrolment.device { (device_link(device)) } },
        ago(enrolment.created),
        html! { @if is_unused { time { (moment(enrolment.expires)[..16]) " UTC" } } },
        html! { @if is_unused { (action(REVOKE, ("id", &enrolment.id), "Revoke", "Revoke this link?")) } },
    ];
    (Tone::Plain, cells)
}

/// Without one, enough of its id to match a printed code with its row.
fn label(enrolment: &Enrolment) -> Markup {
    name(enrolment.label.as_deref().unwrap_or(enrolment.id.get(..8).unwrap_or_default()))
}

async fn make(State(hub): State<Hub>, Admin(visitor): Admin, Form(inputs): Form) -> Result<Response> {
    let made = async {
        let wanted = NewEnrolments {
            labels: inputs.list("labels").into_iter().map(Into::into).collect(),
            count: inputs.number("count")?,
            group: inputs.given("group").map(Text::from),
            expires_in: inputs.parsed("expires_in", duration)?.map(Span),
        };
        hub.invite(&wanted).await
    };
    let invitations = match made.await {
        Ok(invitations) => invitations,
        Err(refusal) => return page(&hub, &visitor, &inputs.refused(refusal)).await,
    };
    let doubts = doubts(&hub).await?;
    // A thousand codes take seconds.
    let body = tokio::task::spawn_blocking(move || sheet(&invitations, doubts)).await.map_err(anyhow::Error::from)?;
    Ok(visitor.page(PATH, "Enrolment links", body).into_response())
}

fn sheet(invitations: &[Invitation], doubts: Markup) -> Markup {
    html! {
        .unprinted {
            .bar { h1 { (counted(invitations.len() as u64, "new link")) } button #print .primary { "Print" } }
            p { "Print or save this page now: the hub keeps no link, and cannot show one again. Each works once." }
            (doubts)
        }
        .sheet {
            @for Invitation { enrolment, link, .. } in invitations {
                .card {
                    b { (label(enrolment)) }
                    (PreEscaped(qr_svg(link)))
                    small { "Scan it with your phone's camera. It works once, until " time { (moment(enrolment.expires)[..10]) } "." }
                    code { (link) }
                }
            }
        }
    }
}

async fn revoke(State(hub): State<Hub>, _: Admin, Form(inputs): Form) -> Result<Redirect> {
    hub.revoke_enrolment(inputs.text("id")).await.map(|()| Redirect::to(PATH))
}

/// It needs no login, and uses nothing up: messengers and mail filters open links too.
async fn welcome(State(hub): State<Hub>, Id(code): Id) -> Result<Markup> {
    let Invitation { enrolment, link, app_link } = hub.invitation(&code).await?;
    let body = html! {
        section.card.narrow {
            h1 { "You are invited to take part" }
            p {
                "Umfeld records what is around your device, such as its position or nearby networks, and sends that to "
                "whoever gave you this link. It first shows you what it would record, and starts only if you agree. "
                "You can pause or withdraw at any time."
            }
            h2 { "On an Android phone" }
            @if hub.settings.apk.is_some() {
                a.button.primary href=(APK_PATH) { "1. Get the app" }
                p { "Open the downloaded file, and allow the installation. Then come back to this page." }
            } @else {
                p { "1. Install the Umfeld app. Whoever gave you this link has it." }
            }
            a.button.primary href=(app_link) { "2. Open in the app" }
            h2 { "On a Linux computer" }
            code.secret { "umfeld enrol '" (link) "'" }
            small {
                "This link is yours alone" @if let Some(label) = &enrolment.label { ", as " (name(label)) } ". "
                "It works once, until " (moment(enrolment.expires)[..16]) " UTC."
            }
        }
    };
    Ok(frame::public("Take part", body))
}
