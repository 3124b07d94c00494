//! What holds for every page: no other site can post to it, it runs only the hub's script, and refusals are pages.

use axum::{
    extract::{Request, State},
    http::{HeaderMap, HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use maud::html;

use super::{
    frame,
    parts::{link, sentence},
    session::Visitor,
};
use crate::{Hub, Refusal, api::extract::header_text};

pub async fn guard(State(hub): State<Hub>, request: Request, next: Next) -> Response {
    let (headers, is_safe) = (request.headers().clone(), request.method().is_safe());
    let address = request.uri().path_and_query().filter(|_| is_safe).map_or("/", |address| address.as_str());
    let login = if address == "/" { "/login".into() } else { link("/login", &[("next", address)]) };
    let mut response = if is_safe || is_from_own_page(&headers) {
        next.run(request).await
    } else {
        Refusal::forbidden("the form was sent from another site").into_response()
    };
    if response.extensions().get::<Refusal>().is_some_and(|refusal| refusal.status == StatusCode::UNAUTHORIZED) {
        response = Redirect::to(&login).into_response();
    }
    finish(&hub, &headers, response).await
}

/// `SameSite` alone would trust another port of this host. What sends neither header is no browser.
fn is_from_own_page(headers: &HeaderMap) -> bool {
    match (header_text(headers, "sec-fetch-site"), header_text(headers, header::ORIGIN)) {
        (Some(site), _) => matches!(site, "same-origin" | "none"),
        (None, Some(origin)) => {
            origin.split_once("://").is_some_and(|(_, host)| Some(host) == header_text(headers, header::HOST))
        }
        (None, None) => true,
    }
}

pub async fn finish(hub: &Hub, request: &HeaderMap, mut response: Response) -> Response {
    if let Some(Refusal { status, reason }) = response.extensions_mut().remove() {
        let title = status.canonical_reason().unwrap_or("Refused");
        let body = html! { section.card.narrow { h1 { (title) } p { (sentence(&reason)) } } };
        let page = match Visitor::of(hub, request).await {
            Ok(visitor) => visitor.page("", title, body),
            Err(_) => frame::public(title, body),
        };
        response = (status, page).into_response();
    }
    let tiles = hub.settings.tiles.as_ref();
    let policy = format!(
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' data:{}; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
        tiles.map(|tiles| format!(" {}", tiles.origin)).unwrap_or_default()
    );
    // Tile servers ask for a referrer. They get the hub's origin, and nobody gets a path.
    let referrer = if tiles.is_some() { "strict-origin" } else { "same-origin" };
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, policy.as_str()),
        (header::REFERRER_POLICY, referrer),
        (header::X_FRAME_OPTIONS, "DENY"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response.headers_mut().insert(name, HeaderValue::from_str(value).expect("an origin is plain text"));
    }
    response
}
