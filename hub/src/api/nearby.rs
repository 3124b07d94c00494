//! Lookups, for visitors. Any web page may call these: they go by a token, never by a cookie.

use axum::{
    Json,
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, StatusCode, header},
    middleware::{Next, from_fn},
    response::{IntoResponse, Response},
    routing::options,
};
use serde::Deserialize;
use umfeld_model::content::{Findings, Provisions, Scan};
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::{
    Routes,
    extract::{Caller, Message, Query, header_text},
};
use crate::{Hub, access::Scope, refusal::Result};

pub fn routes() -> Routes {
    let routes = Routes::new().routes(routes!(nearby)).routes(routes!(filter)).routes(routes!(provisions));
    let preflight =
        |routes: Routes, rest| routes.route(&format!("/v1/nearby{rest}"), options(async || StatusCode::NO_CONTENT));
    ["", "/filter", "/provisions"].into_iter().fold(routes, preflight).layer(from_fn(for_any_origin))
}

async fn for_any_origin(request: Request, next: Next) -> Response {
    if !request.headers().contains_key(header::ORIGIN) {
        return next.run(request).await;
    }
    let mut response = next.run(request).await;
    for (name, value) in [
        (header::ACCESS_CONTROL_ALLOW_ORIGIN, "*"),
        (header::ACCESS_CONTROL_ALLOW_HEADERS, "authorization, content-type, if-none-match"),
        (header::ACCESS_CONTROL_EXPOSE_HEADERS, "etag"),
        (header::ACCESS_CONTROL_MAX_AGE, "86400"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Manner {
    /// Says why each item matched.
    #[serde(default)]
    explain: bool,
    /// Logs no visit. Needs the scope `content` too.
    #[serde(default)]
    trial: bool,
}

/// The content near a scan
#[utoipa::path(post, path = "/v1/nearby", params(Manner), request_body = Scan, responses((status = OK, description = "Strongest node first", body = Findings)))]
async fn nearby(
    State(hub): State<Hub>,
    caller: Caller,
    Query(manner): Query<Manner>,
    Message(mut scan): Message<Scan>,
) -> Result<Json<Findings>> {
    scan.explain |= manner.explain;
    if manner.trial { hub.try_nearby(&caller, scan) } else { hub.nearby(&caller, scan).await }.map(Json)
}

/// A Bloom filter of every node that a rule, condition or place names
#[utoipa::path(
    get,
    path = "/v1/nearby/filter",
    responses((status = OK, description = "With an ETag", content_type = "application/octet-stream"), (status = NOT_MODIFIED, description = "As in `If-None-Match`"))
)]
async fn filter(State(hub): State<Hub>, caller: Caller, headers: HeaderMap) -> Result<Response> {
    caller.require(Scope::Nearby)?;
    let (bytes, tag) = hub.bloom_filter().await?;
    let is_known = header_text(&headers, header::IF_NONE_MATCH).is_some_and(|known| known.contains(&tag));
    let headers = [(header::ETAG, tag), (header::CACHE_CONTROL, "private, no-cache".into())];
    Ok(if is_known { (StatusCode::NOT_MODIFIED, headers).into_response() } else { (headers, bytes).into_response() })
}

/// What a client caches, to find content without a network
#[utoipa::path(post, path = "/v1/nearby/provisions", request_body = Scan, responses((status = OK, description = "At most 4 MiB", body = Provisions)))]
async fn provisions(State(hub): State<Hub>, caller: Caller, Message(scan): Message<Scan>) -> Result<Json<Provisions>> {
    hub.provisions(&caller, scan.nodes).map(Json)
}
