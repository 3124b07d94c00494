//! A backup of the running hub.

use axum::{body::Body, extract::State, http::header, response::IntoResponse};
use utoipa_axum::routes;

use super::{Routes, extract::Admin};
use crate::{Hub, refusal::Result};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(backup))
}

/// All that the hub keeps, for `umfeld-hub restore`
///
/// It holds the admin's token and the key of a self-made certificate. A failure on the way breaks the connection.
#[utoipa::path(get, path = "/v1/backup", responses((status = OK, description = "A tar", content_type = "application/x-tar")))]
async fn backup(State(hub): State<Hub>, _: Admin) -> Result<impl IntoResponse> {
    let headers = [(header::CONTENT_TYPE, "application/x-tar"), (header::CACHE_CONTROL, "no-store")];
    Ok((headers, Body::from_stream(hub.backup().await?)))
}
