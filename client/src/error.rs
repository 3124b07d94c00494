//! What a failure means.

use std::io;

use rustls::CertificateError;
use umfeld_model::printable;

pub(crate) const NO_ANSWER: &str = "no answer came in time";

/// Its text is safe to show on a terminal.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    SetUp(String),
    /// The hub may have got the request all the same.
    #[error("cannot reach the hub: {0}")]
    Unreachable(String),
    #[error("{}", Vec::from_iter(reason.lines().map(|line| printable(line).to_string())).join("\n"))]
    Refused { status: u16, reason: String },
    /// As from a login portal, or a proxy whose hub is down.
    #[error("the answer (status {0}) is not a hub's")]
    NotAHub(u16),
}

impl Error {
    /// Whether the hub knows the token, or what was asked for, no longer.
    pub fn is_gone(&self) -> bool {
        matches!(self, Self::Refused { status: 401 | 404, .. })
    }

    /// Whether the same request may work later. A login portal also causes a wrong certificate.
    pub fn may_pass(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::NotAHub(_) | Self::Refused { status: 408 | 429 | 500.., .. })
    }
}

impl From<reqwest::Error> for Error {
    fn from(error: reqwest::Error) -> Self {
        if error.is_builder() { Self::SetUp(cause(error)) } else { Self::Unreachable(cause(error)) }
    }
}

/// Why a request failed, without its URL.
pub fn cause(error: reqwest::Error) -> String {
    if error.is_timeout() {
        return NO_ANSWER.into();
    }
    let error = error.without_url();
    let mut root: &(dyn std::error::Error + 'static) = &error;
    // `io::Error::source` skips the error that it wraps.
    while let Some(next) = root.downcast_ref::<io::Error>().map_or(root.source(), |io| Some(io.get_ref()? as _)) {
        root = next;
    }
    printable(&root.downcast_ref().map_or_else(|| root.to_string(), tls_cause)).to_string()
}

/// Of dates and names, rustls's own words say enough.
fn tls_cause(error: &rustls::Error) -> String {
    use rustls::Error::{InvalidCertificate, InvalidMessage};
    let cause = match error {
        InvalidCertificate(CertificateError::ApplicationVerificationFailure) => "the certificate is not the pinned one",
        InvalidCertificate(CertificateError::UnknownIssuer | CertificateError::BadSignature) => {
            "no trusted authority issued the certificate"
        }
        InvalidMessage(_) => "the other end does not speak TLS",
        other => return format!("TLS: {other}"),
    };
    format!("TLS: {cause}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_refusal_keeps_its_lines_and_cannot_steer_a_terminal() {
        let refusal = Error::Refused { status: 400, reason: "a\x1b[2J\nb".into() };
        assert_eq!(refusal.to_string(), "a\\u{1b}[2J\nb");
    }
}
