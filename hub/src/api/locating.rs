//! Surveys, and the devices that are near each other.

use axum::{
    Json,
    extract::{Request, State},
    http::StatusCode,
};
use utoipa_axum::routes;

use super::{
    Routes,
    extract::{Body, Caller, Id, Query, off_thread_if_large},
};
use crate::{
    Hub, Refusal,
    access::Scope,
    locating::{Near, NearQuery, Stored, read_samples},
    refusal::Result,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(add, list)).routes(routes!(remove)).routes(routes!(near))
}

/// Adds scans to the survey that devices are located in
#[utoipa::path(
    post,
    path = "/v1/surveys",
    operation_id = "add_survey",
    request_body(description = "Scan records whose values say where they were made, optionally gzipped", content((String = "application/x-ndjson"))),
    responses((status = OK, description = "It is in use", body = Stored))
)]
async fn add(State(hub): State<Hub>, caller: Caller, request: Request) -> Result<Json<Stored>> {
    caller.require(Scope::Survey)?;
    let body = Body::upload(&hub, request).await?;
    let lines = body.bytes.clone();
    let read = move || read_samples(&lines[..]).map_err(|fault| Refusal::invalid(format_args!("{fault:#}")));
    let (samples, _) = off_thread_if_large(body.bytes.len(), read).await?;
    hub.add_survey(&caller, samples).await.map(Json)
}

/// Lists the token's surveys, and for the admin all
#[utoipa::path(get, path = "/v1/surveys", operation_id = "list_surveys", responses((status = OK, description = "Oldest first", body = [Stored])))]
async fn list(State(hub): State<Hub>, caller: Caller) -> Result<Json<Vec<Stored>>> {
    hub.surveys(&caller).await.map(Json)
}

/// Removes a survey
#[utoipa::path(delete, path = "/v1/surveys/{id}", operation_id = "remove_survey", params(("id" = String, Path)), responses((status = NO_CONTENT, description = "It is removed")))]
async fn remove(State(hub): State<Hub>, caller: Caller, Id(id): Id) -> Result<StatusCode> {
    hub.remove_survey(&caller, &id).await.map(|()| StatusCode::NO_CONTENT)
}

/// The devices that are near each other, by their fresh scans
#[utoipa::path(get, path = "/v1/encounters", operation_id = "list_encounters", params(NearQuery), responses((status = OK, description = "Each pair once, the most alike first", body = [Near])))]
async fn near(State(hub): State<Hub>, caller: Caller, Query(query): Query<NearQuery>) -> Result<Json<Vec<Near>>> {
    hub.near(&caller, query).await.map(Json)
}
