//! A device's tables for the range, as CSV.

use axum::{
    body::Body,
    extract::State,
    response::{IntoResponse, Response},
};
use maud::{Markup, html};
use umfeld_model::{
    Record, counted,
    format::{Format, html::Findings},
};

use super::{range::Range, readable, records, visible_gaps};
use crate::{
    Hub,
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

fn csv() -> Format {
    "csv".parse().expect("it is a format")
}

pub async fn table(State(hub): State<Hub>, visitor: Visitor, inputs: Inputs) -> Result<Response> {
    let id = inputs.text("id");
    readable(&hub, &visitor, id)?;
    let mut query = Range::of(&inputs)?.query(id);
    query.sensors.extend(inputs.all("sensor").map(Into::into));
    let headers = attachment(&format!("{id}-{}", inputs.given("sensor").unwrap_or("records")), "csv", csv().media_type);
    Ok((headers, Body::from_stream(records::table(hub, query, visitor.hide.clone(), csv()))).into_response())
}

pub async fn gaps(State(hub): State<Hub>, visitor: Visitor, inputs: Inputs) -> Result<Response> {
    let id = inputs.text("id");
    readable(&hub, &visitor, id)?;
    let gaps = visible_gaps(&hub, &visitor, Range::of(&inputs)?.query(id)).await?;
    let rows = Vec::from_iter((0..).zip(gaps).map(|(seq, gap)| Record {
        device: id.into(),
        seq,
        time: gap.from,
        sensor: "gap".into(),
        values: gap.values(),
        ..Record::default()
    }));
    Ok((attachment(&format!("{id}-gaps"), "csv", csv().media_type), csv().encode(&rows)).into_response())
}
