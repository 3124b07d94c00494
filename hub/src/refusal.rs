//! Why the hub does not do what it was asked.

use std::fmt::{self, Display};

use axum::{
    Extension, Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use umfeld_model::api::Problem;

pub type Result<T> = std::result::Result<T, Refusal>;

#[derive(Clone, Debug)]
pub struct Refusal {
    pub status: StatusCode,
    pub reason: String,
}

impl Refusal {
    pub fn new(status: StatusCode, reason: impl Display) -> Self {
        Self { status, reason: reason.to_string() }
    }

    pub fn invalid(reason: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, reason)
    }

    pub fn forbidden(reason: impl Display) -> Self {
        Self::new(StatusCode::FORBIDDEN, reason)
    }

    pub fn not_found(reason: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, reason)
    }

    pub fn conflict(reason: impl Display) -> Self {
        Self::new(StatusCode::CONFLICT, reason)
    }

    pub fn too_large(what: &str, limit_bytes: usize) -> Self {
        Self::new(StatusCode::PAYLOAD_TOO_LARGE, format_args!("{what} is over the limit of {} MiB", limit_bytes >> 20))
    }

    /// The same request may work later.
    pub fn unavailable(reason: impl Display) -> Self {
        Self::new(StatusCode::SERVICE_UNAVAILABLE, reason)
    }
}

impl Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.reason)
    }
}

impl std::error::Error for Refusal {}

/// The cause may name files, so it goes to whoever runs the hub.
impl From<anyhow::Error> for Refusal {
    fn from(error: anyhow::Error) -> Self {
        error.downcast().unwrap_or_else(|error| {
            crate::say(format_args!("a request failed: {error:#}"));
            Self::new(StatusCode::INTERNAL_SERVER_ERROR, "the hub failed; its messages say why")
        })
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        // By the extension, the pages know to show it as one of them.
        let problem = Json(Problem { error: self.reason.clone() });
        let mut response = (self.status, Extension(self.clone()), problem).into_response();
        let (name, value) = match self.status {
            StatusCode::UNAUTHORIZED => (header::WWW_AUTHENTICATE, "Bearer"),
            StatusCode::TOO_MANY_REQUESTS => (header::RETRY_AFTER, "1"),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}
