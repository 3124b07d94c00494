//! Records coming in.

use axum::{
    Json,
    extract::{Request, State},
};
use umfeld_model::api::{EVERY_HEADER, QUEUED_HEADER, Receipt};
use utoipa_axum::routes;

use super::{
    Routes,
    extract::{Body, Caller, header_text, off_thread_if_large},
};
use crate::{
    Hub,
    access::Scope,
    ingest::{Upload, read_any},
    refusal::Result,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(upload))
}

/// Stores records, each once however often it is sent
#[utoipa::path(
    post,
    path = "/v1/records",
    request_body(description = "Records, optionally gzipped", content((String = "application/x-ndjson"), ("application/vnd.umfeld.packed"))),
    params(
        ("umfeld-queued" = Option<u64>, Header, description = "How many more records the device has queued"),
        ("umfeld-every" = Option<u32>, Header, description = "Every how many seconds it uploads"),
    ),
    responses((status = OK, description = "All but the rejected are durable", body = Receipt))
)]
async fn upload(State(hub): State<Hub>, caller: Caller, request: Request) -> Result<Json<Receipt>> {
    caller.require(Scope::Write)?;
    hub.check_health()?;
    let queued = header_text(request.headers(), QUEUED_HEADER).and_then(|count| count.parse().ok());
    let every = header_text(request.headers(), EVERY_HEADER).and_then(|seconds| seconds.parse().ok());
    let body = Body::upload(&hub, request).await?;
    let (mut upload, bytes) = (Upload::new(hub.clone(), caller.0), body.bytes.clone());
    let upload = off_thread_if_large(bytes.len(), move || read_any(&bytes, &mut upload).map(|()| upload)).await?;
    let (receipt, device) = upload.finish().await?;
    if let Some(device) = device {
        hub.note_contact(&device, |health| {
            (health.queued, health.uploads_every_s) = (queued, every.or(health.uploads_every_s))
        });
    }
    Ok(Json(receipt))
}
