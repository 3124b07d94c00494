//! Events coming in.

use axum::{
    Json,
    extract::{Request, State},
};
use umfeld_model::api::{Event, Published};
use utoipa_axum::routes;

use super::{
    Routes,
    extract::{Body, Caller},
};
use crate::{Hub, Refusal, access::Scope, refusal::Result};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(publish))
}

/// Publishes an event, or several as JSON lines
#[utoipa::path(post, path = "/v1/events", request_body = Event, responses((status = OK, description = "All are durable", body = Published)))]
async fn publish(State(hub): State<Hub>, caller: Caller, request: Request) -> Result<Json<Published>> {
    caller.require(Scope::Publish)?;
    let body = Body::message(&hub, request).await?;
    match hub.publish_json(Some(&caller), body.bytes.clone()).await? {
        0 => Err(Refusal::invalid("the body holds no event")),
        published => Ok(Json(Published { published })),
    }
}
