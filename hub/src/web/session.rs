//! Logging in. A session stands for a token, and ends with it.

use std::{ops::Deref, sync::Arc};

use axum::{
    extract::{FromRequestParts, State},
    http::{HeaderMap, StatusCode, header, request::Parts},
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use maud::html;
use serde::{Deserialize, Serialize};
use umfeld_model::Time;

use super::{
    Routes, frame,
    inputs::{Form, Inputs},
};
use crate::{
    Hub, Refusal,
    access::{ADMIN_TOKEN_FILE, Client, Scope, digest, random},
    api::extract::header_text,
    limits, now,
    refusal::Result,
    seams::Change,
};

const COOKIE: &str = "umfeld_session";
const SESSION: &str = "session/";

/// Stored under the digest of its id.
#[derive(Serialize, Deserialize)]
struct Session {
    token_digest: String,
    until: Time,
}

/// Someone who is logged in.
pub struct Visitor {
    client: Arc<Client>,
    key: String,
}

/// The same, with the scope `admin`.
pub struct Admin(pub Visitor);

pub fn routes() -> Routes {
    let form = get(async |inputs: Inputs| form(&inputs));
    Routes::new().route("/login", form.post(log_in)).route("/logout", post(log_out))
}

impl Deref for Visitor {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.client
    }
}

impl Visitor {
    pub async fn of(hub: &Hub, headers: &HeaderMap) -> Result<Self> {
        let lines = headers.get_all(header::COOKIE).iter().map(|line| String::from_utf8_lossy(line.as_bytes()));
        let cookies = Vec::from_iter(lines).join(";");
        let id = cookies.split(';').find_map(|cookie| cookie.trim().strip_prefix(COOKIE)?.strip_prefix('='));
        let key = key_of(id.unwrap_or_default());
        Ok(Self { client: holder(hub, &key).await?, key })
    }

    /// For a stream, which outlasts the check at its start.
    pub fn is_still_there(&self, hub: &Hub) -> impl Future<Output = bool> + use<> {
        let (hub, key) = (hub.clone(), self.key.clone());
        async move { holder(&hub, &key).await.is_ok() }
    }
}

fn key_of(id: &str) -> String {
    format!("{SESSION}{}", digest(id))
}

async fn holder(hub: &Hub, key: &str) -> Result<Arc<Client>> {
    match hub.store.get_json::<Session>(key).await? {
        Some(session) if now() < session.until => hub.admit_digest(&session.token_digest),
        _ => Err(Refusal::new(StatusCode::UNAUTHORIZED, "log in first")),
    }
}

impl FromRequestParts<Hub> for Visitor {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, hub: &Hub) -> Result<Self> {
        Self::of(hub, &parts.headers).await
    }
}

impl FromRequestParts<Hub> for Admin {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, hub: &Hub) -> Result<Self> {
        let visitor = Visitor::of(hub, &parts.headers).await?;
        visitor.require(Scope::Admin).map(|()| Self(visitor))
    }
}

fn form(inputs: &Inputs) -> Response {
    let body = html! {
        form.card.narrow method="post" action="/login" {
            h1 { "Log in" }
            (inputs.complaint())
            input type="hidden" name="next" value=(inputs.text("next"));
            label { "Token" input type="password" name="token" autocomplete="current-password" required autofocus; }
            button.primary { "Log in" }
            p {
                "The admin's token is in the file " code { (ADMIN_TOKEN_FILE) } " in the hub's data folder. "
                "Any other token of this hub works too, and shows what it may see."
            }
        }
    };
    (inputs.status(), frame::public("Log in", body)).into_response()
}

async fn log_in(State(hub): State<Hub>, headers: HeaderMap, Form(inputs): Form) -> Result<Response> {
    let token_digest = digest(inputs.given("token").unwrap_or_default());
    if let Err(refusal) = hub.admit_digest(&token_digest) {
        return Ok(form(&inputs.refused(refusal)));
    }
    let (mut others, mut room) = (hub.store.list_json::<Session>(SESSION).await?, limits::SESSIONS_OF_A_TOKEN);
    others.sort_by_key(|(_, session)| std::cmp::Reverse(session.until));
    let mut changes = Vec::new();
    for (id, other) in others {
        let is_sibling = other.token_digest == token_digest;
        room = room.saturating_sub(is_sibling.into());
        if other.until <= now() || is_sibling && room == 0 {
            changes.push(Change::Remove(format!("{SESSION}{id}")));
        }
    }
    let (id, until) =
        (hex::encode(random::<32>()), Time::saturating(now().millis() + limits::SESSION.as_millis() as i64));
    changes.push(Change::json(key_of(&id), &Session { token_digest, until }));
    hub.store.write(&changes).await?;
    let next = inputs.given("next").and_then(own_address).unwrap_or("/");
    Ok(with_cookie(&hub, &headers, &id, limits::SESSION.as_secs(), next))
}

/// A browser takes `//host` and `/\host` for another site, and skips tabs in between.
pub fn own_address(address: &str) -> Option<&str> {
    let is_plain = address.chars().all(|c| c.is_ascii_graphic() && c != '\\');
    (is_plain && address.starts_with('/') && !address.starts_with("//")).then_some(address)
}

async fn log_out(State(hub): State<Hub>, visitor: Visitor, headers: HeaderMap) -> Result<Response> {
    hub.store.write(&[Change::Remove(visitor.key)]).await?;
    Ok(with_cookie(&hub, &headers, "", 0, "/login"))
}

fn with_cookie(hub: &Hub, request: &HeaderMap, id: &str, seconds: u64, next: &str) -> Response {
    let is_behind_tls_proxy = header_text(request, header::ORIGIN).is_some_and(|origin| origin.starts_with("https:"));
    let secure = if hub.identity.is_some() || is_behind_tls_proxy { "; Secure" } else { "" };
    let cookie = format!("{COOKIE}={id}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
    ([(header::SET_COOKIE, cookie)], Redirect::to(next)).into_response()
}
