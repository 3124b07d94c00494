//! The pages. Each subject is a file with a line in [`SUBJECTS`], and for the navigation one in `frame.rs`.
//!
//! All markup is made here, where `maud` escapes it. The script only fetches and moves it.

mod configs;
mod content;
mod device;
mod enrolment;
mod fleet;
mod frame;
mod guard;
mod inputs;
mod parts;
mod session;
mod standing;
mod subscriptions;
mod tiles;
mod tokens;

use axum::{
    Router,
    http::{HeaderMap, header},
    middleware::from_fn_with_state,
    response::{IntoResponse, Response},
    routing::get,
};
pub use tiles::Tiles;
use umfeld_model::format::html;

use crate::{Hub, Refusal, api::extract::header_text};

type Routes = Router<Hub>;

const SUBJECTS: &[fn() -> Routes] = &[
    session::routes,
    fleet::routes,
    device::routes,
    content::routes,
    enrolment::routes,
    configs::routes,
    subscriptions::routes,
    tokens::routes,
];

/// Under `/static/`. The first two are also in the agent's `html` format.
const FILES: &[(&str, &str, &str)] = &[
    ("page.css", "text/css", html::STYLE),
    ("map.js", "text/javascript", html::MAP_SCRIPT),
    ("hub.css", "text/css", include_str!("static/hub.css")),
    ("views.css", "text/css", include_str!("static/views.css")),
    ("content.css", "text/css", include_str!("static/content.css")),
    ("picture.js", "text/javascript", include_str!("static/picture.js")),
    ("hub.js", "text/javascript", include_str!("static/hub.js")),
    ("icon.svg", "image/svg+xml", include_str!("static/icon.svg")),
];

pub fn routes(hub: &Hub) -> Routes {
    let pages = SUBJECTS.iter().fold(Routes::new(), |all, subject| all.merge(subject()));
    let with_file = |all: Routes, &(name, media_type, text): &(&str, &str, &'static str)| {
        let headers = [(header::CONTENT_TYPE, format!("{media_type}; charset=utf-8"))];
        all.route(&format!("/static/{name}"), get(async move || (headers, text)))
    };
    FILES.iter().fold(pages, with_file).route_layer(from_fn_with_state(hub.clone(), guard::guard))
}

/// Answers a browser with a page, and others as the API does.
pub async fn refuse(hub: Hub, headers: HeaderMap, refusal: Refusal) -> Response {
    match header_text(&headers, header::ACCEPT) {
        Some(accepted) if accepted.starts_with("text/html") => {
            guard::finish(&hub, &headers, refusal.into_response()).await
        }
        _ => refusal.into_response(),
    }
}
