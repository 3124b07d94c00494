//! Which certificates a server may show.

use std::sync::Arc;

use ring::digest::{SHA256, digest};
use rustls::{
    CertificateError, ClientConfig, ConfigBuilder, DigitallySignedStruct, Error, RootCertStore, SignatureScheme,
    client::{
        WantsClientCert, WebPkiServerVerifier,
        danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier},
    },
    crypto::{CryptoProvider, WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature},
    pki_types::{CertificateDer, ServerName, UnixTime, pem::PemObject},
};

#[derive(Clone, Debug, Default)]
pub enum Trust {
    /// The system's authorities.
    #[default]
    System,
    Authorities(RootCertStore),
    /// Only the certificate with this SHA-256, whatever its name, dates and issuer.
    Pin([u8; 32]),
    /// Only the authority with this SHA-256, whose certificate the server sends with its own.
    PinnedAuthority([u8; 32]),
}

#[allow(deprecated, reason = "ring is the provider that builds for Android without C headers")]
pub fn crypto() -> Arc<CryptoProvider> {
    rustls::crypto::ring::default_provider().into()
}

impl Trust {
    /// From hex digits, with or without colons.
    pub fn pin(text: &str) -> Result<Self, &'static str> {
        let pin = hex::decode(text.replace([':', ' '], "")).ok().and_then(|pin| pin.try_into().ok());
        pin.map(Self::Pin).ok_or("expected the 64 hex digits that `openssl x509 -noout -fingerprint -sha256` prints")
    }

    /// The authorities in PEM text, and no others.
    pub fn authorities(pem: &[u8]) -> Result<Self, &'static str> {
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(CertificateDer::pem_slice_iter(pem).map_while(Result::ok));
        if roots.is_empty() { Err("it holds no PEM certificate") } else { Ok(Self::Authorities(roots)) }
    }

    pub fn tls(self) -> ConfigBuilder<ClientConfig, WantsClientCert> {
        let crypto = crypto();
        let algorithms = crypto.signature_verification_algorithms;
        let builder = ClientConfig::builder_with_provider(crypto);
        let builder = builder.with_safe_default_protocol_versions().expect("ring supports them");
        match self {
            Self::System => builder.with_root_certificates(system_roots()),
            Self::Authorities(roots) => builder.with_root_certificates(roots),
            Self::Pin(pin) | Self::PinnedAuthority(pin) => {
                let pinned = Pinned { pin, is_authority: !matches!(self, Self::Pin(_)), algorithms };
                builder.dangerous().with_custom_certificate_verifier(Arc::new(pinned))
            }
        }
    }
}

fn system_roots() -> RootCertStore {
    #[allow(unused_mut, reason = "Android has none to add")]
    let mut roots = RootCertStore::empty();
    #[cfg(not(target_os = "android"))]
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    // A system without a store of roots, such as Android or a bare container, gets Mozilla's.
    if roots.is_empty() { public_roots() } else { roots }
}

/// Mozilla's, which are all that the app trusts.
pub fn public_roots() -> RootCertStore {
    webpki_roots::TLS_SERVER_ROOTS.iter().cloned().collect()
}

/// Checks a server's certificates as a handshake does.
pub fn verify(
    roots: RootCertStore,
    own: &CertificateDer,
    others: &[CertificateDer],
    name: &ServerName,
    now: UnixTime,
) -> Result<(), Error> {
    let verifier = WebPkiServerVerifier::builder_with_provider(roots.into(), crypto()).build();
    verifier.map_err(|_| CertificateError::UnknownIssuer)?.verify_server_cert(own, others, name, &[], now).map(drop)
}

/// The peer still has to prove that it holds the pinned certificate's key.
#[derive(Debug)]
struct Pinned {
    pin: [u8; 32],
    is_authority: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        own: &CertificateDer,
        others: &[CertificateDer],
        name: &ServerName,
        _: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let is_pinned = |certificate: &CertificateDer| digest(&SHA256, certificate).as_ref() == self.pin;
        if self.is_authority {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(others.iter().filter(|other| is_pinned(other)).cloned());
            return verify(roots, own, others, name, now).map(|()| ServerCertVerified::assertion());
        }
        is_pinned(own)
            .then(ServerCertVerified::assertion)
            .ok_or(CertificateError::ApplicationVerificationFailure.into())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        cert: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, cert, signed, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        cert: &CertificateDer,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, cert, signed, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
