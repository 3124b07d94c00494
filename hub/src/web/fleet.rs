//! Every device in a row, those in trouble first.

use axum::{
    extract::State,
    response::{IntoResponse, Redirect, Response},
    routing::get,
};
use maud::{Markup, html};
use umfeld_model::grouped;

use super::{
    Routes,
    frame::NAVIGATION,
    inputs::Inputs,
    parts::{Listing, Tone, ago, device_link, link, name, search},
    session::Visitor,
    standing::{FINE, SILENT, Standing, coverage},
};
use crate::{Hub, access::Scope, refusal::Result};

pub fn routes() -> Routes {
    Routes::new().route("/", get(fleet))
}

async fn fleet(State(hub): State<Hub>, visitor: Visitor, query: Inputs) -> Result<Response> {
    if !visitor.has(Scope::Read)
        && let Some((elsewhere, ..)) = NAVIGATION.iter().find(|(.., scope)| visitor.has(*scope))
    {
        return Ok(Redirect::to(elsewhere).into_response());
    }
    let mut devices = Standing::of_all(&hub, &visitor).await?;
    devices.sort_by_cached_key(Standing::rank);
    let count = |tone| devices.iter().filter(|it| it.verdict().0 == tone).count() as u64;
    let backlog = devices.iter().filter_map(|it| it.device.backlog).reduce(u64::saturating_add);
    let tiles = [
        ("Devices", devices.len() as u64, Tone::Plain, ""),
        ("Silent", count(Tone::Bad), Tone::Bad, SILENT),
        ("Need attention", count(Tone::Warn), Tone::Warn, "attention"),
        ("Reporting", count(Tone::Good), Tone::Good, FINE),
    ];
    let heads = &["Device", "State", "Last contact", "Sensors and their coverage of 24 h", "Backlog", "Config"];
    let body = html! {
        .bar { h1 { "Fleet" } (search(&query, "Name, group or state")) }
        #fleet data-live data-every="5" {
            @if devices.is_empty() {
                (first_steps(&visitor))
            } @else {
                .tiles {
                    @for (label, count, tone, word) in tiles {
                        a.card.(if count > 0 { tone } else { Tone::Plain }.class()) href=(link("/", &[("q", word)])) {
                            (label) b { (grouped(count)) }
                        }
                    }
                    @if let Some(backlog) = backlog { .card { "Records still on devices" b { (grouped(backlog)) } } }
                }
                (Listing { path: "/", query: &query, heads }.show(&devices, Standing::words, row))
            }
        }
    };
    Ok(visitor.page("/", "Fleet", body).into_response())
}

fn first_steps(visitor: &Visitor) -> Markup {
    html! {
        section.card {
            h2 { "No device has reported yet" }
            @if visitor.has(Scope::Admin) {
                ol {
                    li { a href="/configs" { "Write the config" } " that says what your devices record." }
                    li { a href="/enrolment" { "Make enrolment links" } ", one for each phone or computer." }
                    li { "Scan a link's QR code with the phone, or run " code { "umfeld enrol LINK" } "." }
                }
                p { "An agent that has its own config, or an app such as OwnTracks, needs only " a href="/tokens" { "a token" } "." }
            }
            p { "A device appears here with its first upload." }
        }
    }
}

fn row(standing: &Standing) -> (Tone, Vec<Markup>) {
    let device = &standing.device;
    let chips = device.sensors.iter().filter(|(name, _)| *name != "mark").map(|(sensor_name, sensor)| {
        let told = sensor.status.as_ref();
        html! {
            span.badge.(standing.tone_of(sensor).class()) title=[told.map(|told| &told.reason)] {
                b { (name(sensor_name)) }
                @if let Some(told) = told.filter(|told| told.state != "working") { " " (name(&told.state)) }
                " " (coverage(sensor))
            }
        }
    });
    let cells = vec![
        html! { (device_link(&device.id)) (standing.belonging()) },
        standing.badges(),
        ago(device.last_contact),
        html! { .chips { @for chip in chips { (chip) } } },
        html! { @if let Some(backlog) = device.backlog { (grouped(backlog)) } },
        standing.config(),
    ];
    (standing.verdict().0, cells)
}
