//! The parts of a request, each checked against its limits and refused with a cause.

use std::{io::Read, ops::Deref, sync::Arc};

use axum::{
    extract::{FromRequest, FromRequestParts, Request},
    http::{HeaderMap, StatusCode, header, request::Parts},
};
use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::Body as _;
use serde::de::DeserializeOwned;
use tokio::sync::OwnedSemaphorePermit;

use crate::{
    Hub, Refusal,
    access::{Client, Scope},
    limits,
    refusal::Result,
};

/// Work on more bytes than this would hold up other requests.
const INLINE_BYTES: usize = 16 << 10;

/// The holder of the request's token: a bearer token, or the password of apps that know no other way.
pub struct Caller(pub Arc<Client>);

/// The same, with the scope `admin`.
pub struct Admin;

/// A JSON body, whatever its `Content-Type`. An empty one counts as `{}`.
pub struct Message<T>(pub T);

pub struct Query<T>(pub T);

/// The one variable part of a path.
pub struct Id(pub String);

/// A body, decompressed and without a BOM. It counts against the bytes in flight until it is dropped.
pub struct Body {
    pub bytes: Bytes,
    _room: Option<OwnedSemaphorePermit>,
}

impl Deref for Caller {
    type Target = Client;

    fn deref(&self) -> &Client {
        &self.0
    }
}

pub fn header_text(headers: &HeaderMap, name: impl header::AsHeaderName) -> Option<&str> {
    Some(headers.get(name)?.to_str().ok()?.trim())
}

impl FromRequestParts<Hub> for Caller {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, hub: &Hub) -> Result<Self> {
        let password = |encoded| {
            Some(String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok()?.rsplit_once(':')?.1.to_owned())
        };
        match header_text(&parts.headers, header::AUTHORIZATION).and_then(|value| value.split_once(' ')) {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => hub.admit(token.trim()),
            Some((scheme, encoded))
                if scheme.eq_ignore_ascii_case("basic")
                    && let Some(token) = password(encoded) =>
            {
                hub.admit(&token)
            }
            _ => Err(Refusal::new(StatusCode::UNAUTHORIZED, "send a token, as in `Authorization: Bearer TOKEN`")),
        }
        .inspect(|client| _ = parts.extensions.insert(Arc::clone(client)))
        .map(Self)
    }
}

impl FromRequestParts<Hub> for Admin {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, hub: &Hub) -> Result<Self> {
        Caller::from_request_parts(parts, hub).await?.require(Scope::Admin).map(|()| Self)
    }
}

impl<T: DeserializeOwned> FromRequestParts<Hub> for Query<T> {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, _: &Hub) -> Result<Self> {
        axum::extract::Query::try_from_uri(&parts.uri)
            .map(|query| Self(query.0))
            .map_err(|error| Refusal::invalid(error.body_text()))
    }
}

impl FromRequestParts<Hub> for Id {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, hub: &Hub) -> Result<Self> {
        let path = axum::extract::Path::from_request_parts(parts, hub).await;
        path.map(|path| Self(path.0)).map_err(|error| Refusal::invalid(error.body_text()))
    }
}

impl<T: DeserializeOwned> FromRequest<Hub> for Message<T> {
    type Rejection = Refusal;

    async fn from_request(request: Request, hub: &Hub) -> Result<Self> {
        let body = Body::message(hub, request).await?;
        let json = Some(body.bytes.trim_ascii()).filter(|json| !json.is_empty()).unwrap_or(b"{}");
        serde_json::from_slice(json).map(Self).map_err(Refusal::invalid)
    }
}

impl Body {
    pub async fn message(hub: &Hub, request: Request) -> Result<Self> {
        Self::read(hub, request, limits::MESSAGE_BYTES, limits::MESSAGE_BYTES).await
    }

    pub async fn upload(hub: &Hub, request: Request) -> Result<Self> {
        Self::read(hub, request, limits::UPLOAD_BYTES, limits::UNPACKED_BYTES).await
    }

    async fn read(hub: &Hub, request: Request, limit: usize, unpacked_limit: usize) -> Result<Self> {
        let is_zipped = match header_text(request.headers(), header::CONTENT_ENCODING)
            .map(str::to_ascii_lowercase)
            .as_deref()
        {
            None | Some("identity") => false,
            Some("gzip" | "x-gzip") => true,
            Some(_) => {
                return Err(Refusal::new(StatusCode::UNSUPPORTED_MEDIA_TYPE, "the only `Content-Encoding` is gzip"));
            }
        };
        let caller = request.extensions().get::<Arc<Client>>().cloned();
        let (mut body, mut bytes, mut room) = (request.into_body(), Vec::new(), None::<OwnedSemaphorePermit>);
        let mut book = |count: usize| {
            // Those who have shown no token yet must leave room for uploads.
            if caller.is_none() && hub.bytes_in_flight.available_permits() < limits::BYTES_IN_FLIGHT / 2 {
                return Err(Refusal::unavailable("the hub is busy with other requests"));
            }
            let more = hub.bytes_in_flight.clone().try_acquire_many_owned(count as u32);
            let more = more.map_err(|_| Refusal::unavailable("the hub is busy with other uploads"))?;
            match &mut room {
                Some(room) => room.merge(more),
                None => room = Some(more),
            }
            Result::Ok(())
        };
        loop {
            if bytes.len() as u64 + body.size_hint().lower() > limit as u64 {
                return Err(Refusal::too_large("the body", limit));
            }
            let stalled = |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body stopped arriving");
            let Some(frame) = tokio::time::timeout(limits::PATIENCE, body.frame()).await.map_err(stalled)? else {
                break;
            };
            let broken = |_| Refusal::new(StatusCode::REQUEST_TIMEOUT, "the body was cut off");
            let part = frame.map_err(broken)?.into_data().unwrap_or_default();
            book(part.len())?;
            bytes.extend_from_slice(&part);
        }
        if is_zipped {
            let size = bytes.len() * 8;
            bytes = off_thread_if_large(size, move || unzip(&bytes, unpacked_limit)).await?;
            book(bytes.len())?;
        }
        if caller.is_some_and(|caller| !hub.has_token(&caller.name)) {
            return Err(Refusal::new(StatusCode::UNAUTHORIZED, "the token was revoked while the body arrived"));
        }
        let start = if bytes.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 };
        Ok(Self { bytes: Bytes::from(bytes).slice(start..), _room: room })
    }
}

fn unzip(zipped: &[u8], limit: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let read = flate2::bufread::MultiGzDecoder::new(zipped).take(limit as u64 + 1).read_to_end(&mut bytes);
    match read.map_err(|error| Refusal::invalid(format_args!("the body is not sound gzip: {error}")))? {
        size if size > limit => Err(Refusal::too_large("the decompressed body", limit)),
        _ => Ok(bytes),
    }
}

/// Only a few run at once, which bounds the memory that unpacking takes.
pub async fn off_thread_if_large<T: Send + 'static>(
    bytes: usize,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> Result<T> {
    static TURNS: tokio::sync::Semaphore = tokio::sync::Semaphore::const_new(4);
    if bytes <= INLINE_BYTES {
        return work();
    }
    let turn = TURNS.acquire().await;
    tokio::task::spawn_blocking(move || (work(), turn).0).await.map_err(anyhow::Error::from)?
}
