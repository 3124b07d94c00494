//! For monitoring.

use axum::{extract::State, http::header, response::IntoResponse};
use utoipa_axum::routes;

use super::{Routes, extract::Caller};
use crate::{Hub, Refusal, access::Scope, refusal::Result};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(health)).routes(routes!(metrics))
}

/// Whether the hub takes uploads
#[utoipa::path(get, path = "/healthz", security(()), responses((status = OK, description = "Ready", body = String)))]
async fn health(State(hub): State<Hub>) -> Result<&'static str> {
    hub.check_health().map(|()| "ok\n")
}

/// Counts for Prometheus
#[utoipa::path(get, path = "/metrics", responses((status = OK, description = "The text format", body = String)))]
async fn metrics(State(hub): State<Hub>, caller: Caller) -> Result<impl IntoResponse> {
    caller.require(Scope::Read)?;
    if caller.device.is_some() {
        return Err(Refusal::forbidden("a device's token reads only that device"));
    }
    Ok(([(header::CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], hub.metrics_text()))
}
