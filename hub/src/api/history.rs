//! Records going out.

use axum::{body::Body, extract::State, response::IntoResponse};
use futures_util::TryStreamExt;
use serde::Deserialize;
use umfeld_model::{Text, format::Format};
use utoipa_axum::routes;

use super::{
    Routes,
    extract::{Caller, Query},
};
use crate::{Hub, access::Scope, history, refusal::Result};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(records))
}

#[derive(Deserialize)]
struct Selection {
    device: Option<Text>,
}

/// Reads history
#[utoipa::path(get, path = "/v1/records", responses((status = OK, description = "JSON lines", body = String)))]
async fn records(
    State(hub): State<Hub>,
    caller: Caller,
    Query(selection): Query<Selection>,
) -> Result<impl IntoResponse> {
    caller.require(Scope::Read)?;
    let device = selection.device.or(caller.device.clone());
    device.iter().try_for_each(|device| caller.speaks_for(device))?;
    let lines = hub.history.query(history::Query { device, ..Default::default() }).map_ok(move |mut records| {
        records.retain_mut(|record| caller.hide.apply(record));
        Format::default().encode(&records)
    });
    Ok(Body::from_stream(lines))
}
