//! Subscriptions, and their notifications as server-sent events.

use std::{convert::Infallible, io::Write, time::Duration};

use axum::{
    Json,
    body::Body,
    extract::State,
    http::{HeaderMap, HeaderName, StatusCode, header},
    response::{IntoResponse, Response},
};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use umfeld_model::api::{Heartbeat, Notification, Span, Subscription, Terms};
use utoipa::IntoParams;
use utoipa_axum::routes;

use super::{
    Routes,
    extract::{Caller, Id, Message, Query, header_text},
};
use crate::{
    Hub, Refusal,
    access::Scope,
    events::{Delivery, Listener, Role},
    refusal::Result,
};

/// A quiet stream gets a comment this often, by which both ends notice a dead connection. Heartbeats cannot
/// show that, since they may come over another; so a client with quicker ones gets comments as quickly.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
const HEARTBEATS: std::ops::RangeInclusive<Duration> = Duration::from_millis(100)..=Duration::from_secs(3600);

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(subscribe, list))
        .routes(routes!(show, unsubscribe))
        .routes(routes!(listen))
        .routes(routes!(heartbeat))
}

/// Subscribes to a topic
#[utoipa::path(post, path = "/v1/subscriptions", request_body = Terms, responses((status = OK, description = "It is durable", body = Subscription)))]
async fn subscribe(
    State(hub): State<Hub>,
    caller: Caller,
    Message(terms): Message<Terms>,
) -> Result<Json<Subscription>> {
    hub.subscribe(&caller, terms).await.map(Json)
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Whose {
    /// Leaves out other clients' subscriptions, also for the admin.
    #[serde(default)]
    own: bool,
}

/// Lists the client's subscriptions, or for the admin all
#[utoipa::path(get, path = "/v1/subscriptions", operation_id = "list_subscriptions", params(Whose), responses((status = OK, description = "By client and topic", body = [Subscription])))]
async fn list(State(hub): State<Hub>, caller: Caller, Query(whose): Query<Whose>) -> Result<Json<Vec<Subscription>>> {
    caller.require(Scope::Subscribe)?;
    let mut listed = hub.subscriptions(&caller);
    listed.retain(|subscription| !whose.own || subscription.terms.client.as_ref() == Some(&caller.name));
    Ok(Json(listed))
}

/// One subscription
#[utoipa::path(get, path = "/v1/subscriptions/{id}", operation_id = "show_subscription", params(("id" = String, Path)), responses((status = OK, description = "The subscription", body = Subscription)))]
async fn show(State(hub): State<Hub>, caller: Caller, Id(id): Id) -> Result<Json<Subscription>> {
    hub.subscription(&caller, &id).map(Json)
}

/// Removes a subscription, with the notifications that wait for it
#[utoipa::path(delete, path = "/v1/subscriptions/{id}", params(("id" = String, Path)), responses((status = NO_CONTENT, description = "It is gone")))]
async fn unsubscribe(State(hub): State<Hub>, caller: Caller, Id(id): Id) -> Result<StatusCode> {
    hub.unsubscribe(&caller, &id).await.map(|()| StatusCode::NO_CONTENT)
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Promise {
    /// The client will post a heartbeat this often, such as `15s`. After three that do not come, it is away.
    #[param(value_type = Option<String>)]
    heartbeat: Option<Span>,
}

/// Streams a subscription's notifications
///
/// It starts with those that the client has not confirmed. An event of the type `missed` stands for some that were dropped.
#[utoipa::path(
    get,
    path = "/v1/subscriptions/{id}/events",
    params(("id" = String, Path), Promise, ("Last-Event-ID" = Option<u64>, Header, description = "Confirms up to this id, and goes on after it")),
    responses((status = OK, description = "Server-sent events", body = Notification, content_type = "text/event-stream"))
)]
async fn listen(
    State(hub): State<Hub>,
    caller: Caller,
    Id(id): Id,
    Query(promise): Query<Promise>,
    headers: HeaderMap,
) -> Result<Response> {
    let seen = header_text(&headers, "last-event-id").filter(|seen| !seen.is_empty()).map(str::parse).transpose();
    let seen = seen.map_err(|_| Refusal::invalid("`Last-Event-ID` is not the id of a notification"))?;
    let heartbeat = promise.heartbeat.map(|period| period.0);
    if heartbeat.is_some_and(|period| !HEARTBEATS.contains(&period)) {
        return Err(Refusal::invalid("`heartbeat` must lie between 100ms and 1h"));
    }
    hub.listen(&caller, &id, Role::Client { seen, heartbeat }).map(event_stream)
}

/// Says that the client is there, and confirms notifications
#[utoipa::path(post, path = "/v1/subscriptions/{id}/heartbeat", params(("id" = String, Path)), request_body = Heartbeat, responses((status = NO_CONTENT, description = "Noted")))]
async fn heartbeat(
    State(hub): State<Hub>,
    caller: Caller,
    Id(id): Id,
    Message(heartbeat): Message<Heartbeat>,
) -> Result<StatusCode> {
    hub.heartbeat(&caller, &id, heartbeat).map(|()| StatusCode::NO_CONTENT)
}

/// Whatever is waiting goes out in one write, which axum's own type for this cannot do.
pub fn event_stream(listener: Listener) -> Response {
    const COMMENT: &[u8] = b":\n\n";
    let quiet = listener.heartbeat().map_or(KEEP_ALIVE, |period| period.min(KEEP_ALIVE));
    let chunks = stream::unfold(listener, move |mut listener| async move {
        let chunk = match tokio::time::timeout(quiet, listener.next()).await {
            Ok(deliveries) => frames(deliveries?),
            Err(_) => COMMENT.into(),
        };
        Some((chunk, listener))
    });
    let headers = [
        (header::CONTENT_TYPE, "text/event-stream"),
        (header::CACHE_CONTROL, "no-store"),
        (HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    (headers, Body::from_stream(stream::iter([COMMENT.into()]).chain(chunks).map(Ok::<_, Infallible>))).into_response()
}

fn frames(deliveries: Vec<Delivery>) -> Vec<u8> {
    let mut out = Vec::with_capacity(deliveries.len() * 256);
    for delivery in deliveries {
        _ = match delivery {
            Delivery::Notification(id, json) => write!(out, "id: {id}\ndata: ").map(|()| out.extend_from_slice(&json)),
            Delivery::Missed(id, missed) => write!(out, "event: missed\nid: {id}\ndata: {}", serde_json::json!(missed)),
        };
        out.extend_from_slice(b"\n\n");
    }
    out
}
