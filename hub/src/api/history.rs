//! Records going out.

use axum::{body::Body, extract::State, http::header, response::IntoResponse};
use serde::Deserialize;
use umfeld_model::{Text, Time, format::Format};
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::{
    Routes,
    extract::{Caller, Query},
};
use crate::{
    Hub, Refusal,
    history::{self, Document, Export},
    now,
    refusal::Result,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(records))
}

/// A parameter that is empty counts as left out.
#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Selection {
    /// By default all that the token may read
    device: Option<String>,
    /// One, or several with commas
    sensor: Option<String>,
    /// A time with a zone, a UTC date, or an age such as `2h`
    from: Option<String>,
    /// The first moment that is left out
    to: Option<String>,
    /// A filter. `sensor.key` is the device's latest value at the record's time
    #[serde(rename = "where")]
    filter: Option<String>,
    /// Such as `jsonl` (the default), `csv`, `gpx` or `geojson`
    format: Option<String>,
    /// Gives each gap in a sensor's records and its reason, in place of the records
    gaps: Option<bool>,
    /// Only the first so many
    limit: Option<u64>,
}

impl Selection {
    fn export(self) -> Result<Export> {
        let sensors = self.sensor.iter().flat_map(|names| names.split(',')).filter(|name| !name.is_empty());
        let query = history::Query {
            device: self.device.filter(|device| !device.is_empty()).map(Text::from),
            // A name may have a comma or a space itself.
            sensors: sensors
                .map(str::trim)
                .chain(self.sensor.as_deref().filter(|all| !all.is_empty()))
                .map(Text::from)
                .collect(),
            from: read("from", self.from, moment)?,
            to: read("to", self.to, moment)?,
        };
        Ok(Export {
            query,
            filter: read("where", self.filter, str::parse)?,
            format: read("format", self.format, str::parse::<Format>)?.unwrap_or_default(),
            gaps: self.gaps.unwrap_or_default(),
            limit: self.limit,
        })
    }
}

fn read<T, E: std::fmt::Display>(
    name: &str,
    text: Option<String>,
    parse: impl Fn(&str) -> std::result::Result<T, E>,
) -> Result<Option<T>> {
    let parsed = text.filter(|text| !text.is_empty()).map(|text| parse(&text)).transpose();
    parsed.map_err(|fault| Refusal::invalid(format_args!("`{name}`: {fault}")))
}

fn moment(text: &str) -> std::result::Result<Time, umfeld_model::TimeError> {
    text.parse().or_else(|fault| {
        // The `+` of an offset arrives as a space unless it was escaped.
        let with_plus = text.rsplit_once(' ').and_then(|(time, offset)| format!("{time}+{offset}").parse().ok());
        let date = || format!("{text}T00:00Z").parse().ok();
        let age = || Some(Time::saturating(now().millis() - umfeld_model::duration(text).ok()?.as_millis() as i64));
        with_plus.or_else(date).or_else(age).ok_or(fault)
    })
}

/// Reads history
///
/// By device and then by time, with all that was acknowledged. A failure on the way breaks the connection.
#[utoipa::path(
    get,
    path = "/v1/records",
    params(Selection),
    responses((status = OK, description = "The records", content_type = "application/x-ndjson", body = String))
)]
async fn records(
    State(hub): State<Hub>,
    caller: Caller,
    Query(selection): Query<Selection>,
) -> Result<impl IntoResponse> {
    let Document { media_type, bytes } = hub.export(&caller, selection.export()?)?;
    // One of the formats is a page, which must not act in the hub's name.
    let headers = [(header::CONTENT_TYPE, media_type), (header::CONTENT_SECURITY_POLICY, "sandbox allow-scripts")];
    Ok((headers, Body::from_stream(bytes)))
}
