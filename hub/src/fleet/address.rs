//! Where devices find the hub, and what they need to trust it.

use std::{
    fs,
    net::{IpAddr, SocketAddr},
    path::Path,
};

use anyhow::Context;
use base64::{Engine, prelude::BASE64_STANDARD};
use reqwest::Url;
use rustls::{
    CertificateError as Fault, Error, RootCertStore,
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
};
use umfeld_client::{fleet::Proof, is_loopback};

use crate::{Settings, limits, tls::Identity};

pub struct Address {
    /// With no `/` at its end.
    pub url: String,
    pub proof: Proof,
    /// The private authority, as PEM.
    pub(crate) ca: Option<String>,
    /// What the admin should know before handing out links.
    pub warning: Option<String>,
}

/// Reads `--public-url`.
pub fn public_url(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).ok().filter(|url| matches!(url.scheme(), "https" | "http"));
    let url = url.ok_or("write it like https://hub.example.org:7878")?;
    if host_of(&url).parse().is_ok_and(|ip: IpAddr| ip.is_unspecified()) {
        Err("no device can connect to that address; give this machine's name, or its address in the network".into())
    } else if url.scheme() == "http" && !is_loopback(&url) {
        Err("devices connect to another machine only by https://".into())
    } else if url.query().or(url.fragment()).is_some() || !url.username().is_empty() {
        Err("it cannot have a user, a query or a fragment".into())
    } else if url.as_str().len() > limits::PUBLIC_URL_BYTES {
        Err(format!("it is longer than the limit of {} bytes", limits::PUBLIC_URL_BYTES))
    } else {
        Ok(url)
    }
}

fn host_of(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_matches(['[', ']'])
}

/// The name or address by which devices know the hub.
pub fn host_name(settings: &Settings) -> String {
    let of_machine = || {
        let name = fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().to_lowercase();
        if ServerName::try_from(name.as_str()).is_ok() { name } else { "localhost".into() }
    };
    match (&settings.public_url, settings.listen.ip()) {
        (Some(url), _) => host_of(url).into(),
        (None, ip) if ip.is_unspecified() => of_machine(),
        (None, ip) => ip.to_string(),
    }
}

/// The certificate of `--ca`. In a file with several, the root comes last.
pub fn authority(file: &Path) -> anyhow::Result<CertificateDer<'static>> {
    let all = CertificateDer::pem_file_iter(file).and_then(Iterator::collect::<Result<Vec<_>, _>>);
    let mut all = all.with_context(|| format!("cannot read the certificate {}", file.display()))?;
    all.pop().with_context(|| format!("{} holds no PEM certificate", file.display()))
}

impl Address {
    pub(super) fn of(settings: &Settings, identity: Option<&Identity>, socket: SocketAddr) -> Result<Self, String> {
        let host = host_name(settings);
        let guessed = || {
            let host = if host.contains(':') { format!("[{host}]") } else { host.clone() };
            public_url(&format!("{}://{host}:{}", if identity.is_some() { "https" } else { "http" }, socket.port()))
        };
        let url = settings.public_url.clone().map_or_else(guessed, Ok)?;
        let (proof, ca, doubt) = match identity {
            Some(_) if url.scheme() == "http" => {
                return Err("the hub serves TLS, so --public-url must start with https://".into());
            }
            Some(identity) if identity.is_self_made => (Proof::Pin(sha256(&identity.chain[0])), None, None),
            Some(identity) => proof_of(&identity.chain, &host, settings.ca.is_some())?,
            // Loopback, or a proxy in front that has the certificate.
            None => (Proof::Usual, None, None),
        };
        let warning = if is_loopback(&url) {
            Some(format!(
                "links name {host}, which only this machine can reach; for other devices, start the hub with \
                 --listen 0.0.0.0:PORT and --public-url https://HOST:PORT"
            ))
        } else if settings.public_url.is_none() && settings.listen.ip().is_unspecified() {
            Some(format!("links name this machine as {host}; if devices know it by another name, give --public-url"))
        } else {
            None
        };
        let warning = warning.into_iter().chain(doubt.map(String::from)).reduce(|both, next| both + "; and " + &next);
        Ok(Self { url: url.as_str().trim_end_matches('/').into(), proof, ca, warning })
    }
}

/// Checks the user's certificate as a phone will, so that a fault shows here and not on fifty phones.
fn proof_of(
    chain: &[CertificateDer<'static>],
    host: &str,
    ends_in_ca: bool,
) -> Result<(Proof, Option<String>, Option<&'static str>), String> {
    let name = ServerName::try_from(host).map_err(|_| format!("no certificate can be for {host}"))?;
    let by = |roots| umfeld_client::verify(roots, &chain[0], &chain[1..], &name, UnixTime::now());
    let is_unknown = |error: &Error| matches!(error, Error::InvalidCertificate(Fault::UnknownIssuer));
    let fault = |error| match error {
        Error::InvalidCertificate(Fault::NotValidForName | Fault::NotValidForNameContext { .. }) => format!(
            "the certificate is not for {host}; give --public-url with one of its subject alternative names ({error})"
        ),
        _ if is_unknown(&error) => "no public authority issued the certificate; give its issuer's with --ca".into(),
        _ => format!("devices would refuse the certificate: {error}"),
    };
    let last = chain.last().expect("a chain has a certificate");
    let only_last = || {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates([last.clone()]);
        roots
    };
    // This machine may trust authorities that no phone does.
    match by(umfeld_client::public_roots()) {
        Ok(()) => Ok((Proof::Usual, None, None)),
        Err(_) if chain.len() > 1 => {
            by(only_last()).map_err(fault)?;
            let doubt =
                "devices will trust the last certificate in --cert; give the root's with --ca if that may change";
            Ok((Proof::Authority(sha256(last)), Some(pem(last)), (!ends_in_ca).then_some(doubt)))
        }
        Err(error) if by(only_last()).is_err_and(|error| is_unknown(&error)) => Err(fault(error)),
        Err(_) => {
            let doubt = "devices will pin this very certificate, so they must enrol again if it is replaced";
            Ok((Proof::Pin(sha256(last)), None, Some(doubt)))
        }
    }
}

fn sha256(certificate: &CertificateDer) -> [u8; 32] {
    ring::digest::digest(&ring::digest::SHA256, certificate).as_ref().try_into().expect("it has 32 bytes")
}

fn pem(certificate: &CertificateDer) -> String {
    let lines = String::from_iter(certificate.chunks(48).map(|bytes| BASE64_STANDARD.encode(bytes) + "\n"));
    format!("-----BEGIN CERTIFICATE-----\n{lines}-----END CERTIFICATE-----\n")
}
