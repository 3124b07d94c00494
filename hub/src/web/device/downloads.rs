//! A device's tables for the range, as CSV.

use axum::{
    body::Body,
    extract::State,
    response::{IntoResponse, Response},
};
use maud::{Markup, html};
use umfeld_model::{counted, format::html::Findings};

use super::range::Range;
use crate::{
    Hub,
    history::{Document, Export},
    refusal::Result,
    web::{
        inputs::Inputs,
        parts::{attachment, name},
        session::Visitor,
    },
};

pub const TABLE: &str = "/device/table";
pub const GAPS: &str = "/device/gaps";

pub fn links(id: &str, range: &Range, findings: &Findings) -> Markup {
    html! {
        @if !findings.sensors.is_empty() {
            h2 { "Tables of this range, as CSV" }
            .bar {
                @for (sensor, &count) in &findings.sensors {
                    a.button href=(range.link(TABLE, id, sensor)) { (name(sensor)) " " small { (counted(count, "record")) } }
                }
            }
        }
    }
}

pub async fn table(State(hub): State<Hub>, visitor: Visitor, query: Inputs) -> Result<Response> {
    download(&hub, &visitor, &query, false)
}

pub async fn gaps(State(hub): State<Hub>, visitor: Visitor, query: Inputs) -> Result<Response> {
    download(&hub, &visitor, &query, true)
}

fn download(hub: &Hub, visitor: &Visitor, inputs: &Inputs, gaps: bool) -> Result<Response> {
    let id = inputs.text("id");
    super::readable(hub, visitor, id)?;
    let mut query = Range::of(inputs)?.query(id);
    query.sensors.extend(inputs.all("sensor").map(Into::into));
    let format = "csv".parse().expect("it is a format");
    let Document { media_type, bytes } = hub.export(visitor, Export { query, format, gaps, ..Export::default() })?;
    let stem = format!("{id}-{}", if gaps { "gaps" } else { inputs.given("sensor").unwrap_or("records") });
    Ok((attachment(&stem, "csv", media_type), Body::from_stream(bytes)).into_response())
}
