//! Uploads of tracking apps. They get 2xx for all that an app can send: most repeat a refused
//! message, and hold back all later ones meanwhile.

use std::sync::Arc;

use axum::{
    Json,
    extract::{FromRequestParts, Request, State},
    http::{StatusCode, header, request::Parts},
    routing::get,
};
use serde::Deserialize;
use umfeld_model::{
    Record, Text,
    api::Receipt,
    format::{Report, read_osmand, read_owntracks},
};
use utoipa_axum::routes;

use super::{
    Routes,
    extract::{Body, Caller, Id, Query},
};
use crate::{
    Hub, Refusal,
    access::{Client, Scope},
    ingest::{UNTIMED, Upload},
    refusal::Result,
};

pub fn routes() -> Routes {
    let routes = Routes::new().routes(routes!(owntracks)).routes(routes!(osmand)).routes(routes!(osmand_with_token));
    routes.route("/v1/osmand/", get(osmand).post(osmand))
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct Names {
    /// The user, unless the header `X-Limit-U` gives it
    u: Option<String>,
    /// The device, unless the header `X-Limit-D` gives it
    d: Option<String>,
}

#[derive(Deserialize, utoipa::IntoParams)]
#[into_params(parameter_in = Query)]
struct Credentials {
    /// For an app that cannot send a header. Without either, the token is the device identifier
    token: Option<String>,
}

/// Stores a message of OwnTracks. The token is the password of basic authentication
#[utoipa::path(
    post,
    path = "/v1/owntracks",
    params(Names),
    request_body(content = Object, description = "A message, or nothing"),
    responses((status = OK, description = "It is durable; the array is empty", body = Vec<Object>))
)]
async fn owntracks(State(hub): State<Hub>, request: Request) -> Result<Json<[(); 0]>> {
    // On iOS the app drops a message after any 4xx.
    store_owntracks(&hub, request).await.map(|_| Json([])).map_err(|refusal| match refusal.status {
        StatusCode::TOO_MANY_REQUESTS | StatusCode::REQUEST_TIMEOUT => Refusal::unavailable(refusal),
        _ => refusal,
    })
}

async fn store_owntracks(hub: &Hub, request: Request) -> Result<Receipt> {
    let (mut parts, body) = request.into_parts();
    let Caller(client) = Caller::from_request_parts(&mut parts, hub).await?;
    let Query(Names { u, d }) = Query::from_request_parts(&mut parts, hub).await?;
    let [user, device] = [("x-limit-u", u), ("x-limit-d", d)].map(|(header, in_query)| {
        let in_header = parts.headers.get(header).map(|name| String::from_utf8_lossy(name.as_bytes()).into());
        in_header.or(in_query).filter(|name| !name.is_empty())
    });
    let body = Body::message(hub, Request::from_parts(parts, body)).await?;
    let mut report = read_owntracks(&body.bytes, UNTIMED).map_err(Refusal::invalid)?;
    if let Some(device) = device {
        report.name = Some(user.map_or_else(|| device.clone(), |user| format!("{user}-{device}")).into());
    }
    store(hub, client, report).await
}

/// Stores a position of OsmAnd or Traccar Client, from the query, a form or JSON
#[utoipa::path(
    method(get, post),
    path = "/v1/osmand",
    params(Credentials),
    security((), ("token" = [])),
    responses((status = OK, description = "It is durable", body = Receipt))
)]
async fn osmand(State(hub): State<Hub>, Query(given): Query<Credentials>, request: Request) -> Result<Json<Receipt>> {
    let (mut parts, body) = request.into_parts();
    let client = match given.token {
        Some(token) => Some(hub.admit(&token)?),
        None if parts.headers.contains_key(header::AUTHORIZATION) => {
            Some(Caller::from_request_parts(&mut parts, &hub).await?.0)
        }
        None => None,
    };
    let report = osmand_report(&hub, parts, body).await;
    let (client, report) = match (client, report) {
        (Some(client), report) => (client, report?),
        (None, Ok(Report { name: Some(token), records })) => (hub.admit(&token)?, Report { name: None, records }),
        (None, report) => {
            let fault =
                report.err().map(|fault| format!("{fault}; so it is not known who sends: ")).unwrap_or_default();
            let reason = format!("{fault}give a token as the device identifier, or in the URL as /v1/osmand/TOKEN");
            return Err(Refusal::new(StatusCode::UNAUTHORIZED, reason));
        }
    };
    store(&hub, client, report).await.map(Json)
}

/// The same, with the token in the path
#[utoipa::path(
    method(get, post),
    path = "/v1/osmand/{token}",
    params(("token" = String, Path)),
    security(()),
    responses((status = OK, description = "It is durable", body = Receipt))
)]
async fn osmand_with_token(State(hub): State<Hub>, Id(token): Id, request: Request) -> Result<Json<Receipt>> {
    let (client, (parts, body)) = (hub.admit(&token)?, request.into_parts());
    store(&hub, client, osmand_report(&hub, parts, body).await?).await.map(Json)
}

async fn osmand_report(hub: &Hub, parts: Parts, body: axum::body::Body) -> Result<Report> {
    let uri = parts.uri.clone();
    let body = Body::message(hub, Request::from_parts(parts, body)).await?;
    read_osmand(uri.query().unwrap_or_default(), &body.bytes, UNTIMED).map_err(Refusal::invalid)
}

async fn store(hub: &Hub, client: Arc<Client>, Report { name, records }: Report) -> Result<Receipt> {
    client.require(Scope::Write)?;
    hub.check_health()?;
    let device: Text = client.device.clone().or(name).unwrap_or_default();
    let mut upload = Upload::new(hub.clone(), client);
    for (index, record) in (0..).zip(records) {
        upload.add(index, &mut Record { device: device.clone(), ..record })?;
    }
    let (receipt, device) = upload.finish().await?;
    // No app reads a receipt, and the cause can only be the device's name.
    if let Some(rejection) = receipt.rejected.first() {
        return Err(Refusal::invalid(&rejection.reason));
    }
    device.inspect(|device| hub.note_contact(device, |health| health.last_upload = Some(health.last_contact)));
    Ok(receipt)
}
