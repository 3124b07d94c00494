//! Records coming in.

use axum::{
    Json,
    extract::{Request, State},
};
use percent_encoding::percent_decode_str;
use umfeld_model::{
    Text,
    api::{DEVICE_HEADER, EVERY_HEADER, QUEUED_HEADER, Receipt},
    check_name,
};
use utoipa_axum::routes;

use super::{
    Routes,
    extract::{Body, Caller, header_text, off_thread_if_large},
};
use crate::{
    Hub, Refusal,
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
    request_body(description = "Records, optionally gzipped", content((String = "application/x-ndjson"), (Vec<Object> = "application/json"), ("application/vnd.umfeld.packed"))),
    params(
        ("umfeld-queued" = Option<u64>, Header, description = "How many more records the device has queued"),
        ("umfeld-every" = Option<u32>, Header, description = "Every how many seconds it uploads"),
        ("umfeld-device" = Option<String>, Header, description = "Its name, percent-encoded. The token must speak for it"),
    ),
    responses((status = OK, description = "All but the rejected are durable", body = Receipt))
)]
async fn upload(State(hub): State<Hub>, caller: Caller, request: Request) -> Result<Json<Receipt>> {
    caller.require(Scope::Write)?;
    hub.check_health()?;
    let queued = header_text(request.headers(), QUEUED_HEADER).and_then(|count| count.parse().ok());
    let every = header_text(request.headers(), EVERY_HEADER).and_then(|seconds| seconds.parse().ok());
    let sender = header_text(request.headers(), DEVICE_HEADER);
    let sender = sender.map(|name| Text::from(percent_decode_str(name).decode_utf8_lossy()));
    let body = Body::upload(&hub, request).await?;
    // This is no record's fault, so the sender must keep them all.
    if let Some(sender) = &sender {
        check_name(sender).map_err(|fault| Refusal::invalid(format_args!("the name in `{DEVICE_HEADER}` {fault}")))?;
        caller.speaks_for(sender)?;
        hub.live.lock().devices.check_not_erased(sender).map_err(Refusal::forbidden)?;
    }
    let (mut upload, bytes) = (Upload::new(hub.clone(), caller.0), body.bytes.clone());
    let upload = off_thread_if_large(bytes.len(), move || read_any(&bytes, &mut upload).map(|()| upload)).await?;
    let (receipt, device) = upload.finish().await?;
    if let Some(device) = sender.or(device) {
        hub.note_contact(&device, |health| {
            health.last_upload = Some(health.last_contact);
            (health.queued, health.uploads_every_s) = (queued.or(health.queued), every.or(health.uploads_every_s))
        });
    }
    Ok(Json(receipt))
}
