//! Whom a sink trusts, and how it proves who it is.

use rustls::{
    AlertDescription, CertificateError, ClientConfig, Error, RootCertStore,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};
use umfeld_client::Trust;

use super::secret::Secret;
use crate::{
    config::{self, Section, Setting},
    sensors::{State, Trouble},
};

pub const SETTINGS: &[Setting] = &[
    Setting {
        name: "ca_file",
        default: "the system's roots",
        about: "PEM certificates of the only authorities to trust.",
    },
    Setting { name: "ca", default: "none", about: "The same, as text." },
    Setting {
        name: "pin_sha256",
        default: "none",
        about: "Trusts only the certificate with this fingerprint, whatever its name, dates and issuer.",
    },
    Setting { name: "cert_file", default: "none", about: "A PEM client certificate, with its chain." },
    Setting { name: "cert", default: "none", about: "The same, as text." },
    Setting { name: "key_file", default: "none", about: "The client certificate's PEM key." },
    Setting { name: "key", default: "none", about: "The same, as text." },
    Setting {
        name: "allow_plaintext",
        default: "`false`",
        about: "Allows a URL without TLS to anything but loopback. Records tell where people are.",
    },
];

pub struct Tls {
    /// False for a URL without TLS, which then loads no roots.
    used: bool,
    ca: Option<Secret>,
    pin: Option<Trust>,
    identity: Option<(Secret, Secret)>,
}

impl Tls {
    /// `local` says that the bytes stay on this machine.
    pub fn read(section: &Section, used: bool, local: bool) -> config::Result<Self> {
        if !(section.get("allow_plaintext")?.unwrap_or(false) || used || local) {
            let help = "use TLS, or set allow_plaintext = true if you trust the whole network";
            return Err(section.error("url", "records tell where people are, and would travel unencrypted").help(help));
        }
        if let Some(setting) =
            SETTINGS.iter().find(|setting| !used && setting.name != "allow_plaintext" && section.has(setting.name))
        {
            return Err(section.error(setting.name, "the sink's URL does not use TLS").help("use TLS, or remove it"));
        }
        let pin = section.parsed("pin_sha256", Trust::pin)?;
        let ca = Secret::read(section, "ca")?;
        if let Some(ca) = ca.as_ref().filter(|_| pin.is_some()) {
            return Err(section.error(ca.key(), "`pin_sha256` is given too").help("keep one"));
        }
        let identity = match (Secret::read(section, "cert")?, Secret::read(section, "key")?) {
            (Some(only), None) | (None, Some(only)) => {
                return Err(section.error(only.key(), "a client certificate needs both `cert_file` and `key_file`"));
            }
            (cert, key) => cert.zip(key),
        };
        Ok(Self { used, ca, pin, identity })
    }

    pub fn trust(&self) -> Result<Trust, Trouble> {
        self.pin.clone().map_or_else(|| self.authorities(), Ok)
    }

    pub fn client_config(&self) -> Result<ClientConfig, Trouble> {
        let builder = self.trust()?.tls();
        let Some((cert, key)) = &self.identity else { return Ok(builder.with_no_client_auth()) };
        let private = PrivateKeyDer::from_pem_slice(key.reveal()?.as_bytes())
            .map_err(|_| key.trouble("holds no unencrypted PEM key"))?;
        builder
            .with_client_auth_cert(certificates(cert)?, private)
            .map_err(|error| key.trouble(&format!("does not fit the certificate: {error}")))
    }

    fn authorities(&self) -> Result<Trust, Trouble> {
        let mut roots = RootCertStore::empty();
        match &self.ca {
            Some(ca) => {
                for certificate in certificates(ca)? {
                    roots.add(certificate).map_err(|error| ca.trouble(&format!("holds a bad certificate: {error}")))?;
                }
            }
            None if self.used => return Ok(Trust::System),
            None => {}
        }
        Ok(Trust::Authorities(roots))
    }
}

fn certificates(source: &Secret) -> Result<Vec<CertificateDer<'static>>, Trouble> {
    let found = CertificateDer::pem_slice_iter(source.reveal()?.as_bytes()).collect::<Result<Vec<_>, _>>();
    found.ok().filter(|found| !found.is_empty()).ok_or_else(|| source.trouble("holds no PEM certificate"))
}

/// Names the check that failed, and what to do about it.
pub fn explain(error: &Error) -> Trouble {
    use {AlertDescription as Alert, CertificateError as Fault};
    const TRUST: &str = "name its authority in `ca_file`, or the certificate itself in `pin_sha256`";
    const PIN: &str = "trust it by `pin_sha256` in place of `ca_file`, or issue one for the host from it";
    const CLOCK: &str = "renew the certificate, or correct this device's clock";
    let (check, remedy) = match error {
        Error::InvalidCertificate(Fault::UnknownIssuer | Fault::BadSignature) => {
            ("no trusted authority issued the certificate", TRUST)
        }
        Error::InvalidCertificate(Fault::Expired | Fault::ExpiredContext { .. }) => {
            ("the certificate has expired", CLOCK)
        }
        Error::InvalidCertificate(Fault::NotValidYet | Fault::NotValidYetContext { .. }) => {
            ("the certificate is not valid yet", CLOCK)
        }
        Error::InvalidCertificate(Fault::NotValidForName | Fault::NotValidForNameContext { .. }) => (
            "the certificate is not for this host name",
            "put the URL's host in the certificate's subject alternative names; the common name does not count",
        ),
        Error::InvalidCertificate(Fault::ApplicationVerificationFailure) => {
            ("the certificate is not the pinned one", "if it was renewed, update `pin_sha256`")
        }
        Error::InvalidCertificate(_) => ("the certificate cannot serve a host, as when it is itself an authority", PIN),
        Error::AlertReceived(Alert::CertificateRequired) => {
            ("the endpoint demands a client certificate", "set `cert_file` and `key_file`")
        }
        Error::AlertReceived(
            Alert::UnknownCA
            | Alert::BadCertificate
            | Alert::CertificateExpired
            | Alert::CertificateUnknown
            | Alert::DecryptError,
        ) => (
            "the endpoint refused the client certificate",
            "check `cert_file` against the authority that the endpoint trusts",
        ),
        Error::InvalidMessage(_) => ("the endpoint does not speak TLS", "check the URL's scheme and port"),
        _ => ("the handshake failed", "the endpoint must offer TLS 1.2 or 1.3, and may want a client certificate"),
    };
    Trouble::new(State::Failed, format!("TLS: {check} ({error})"), remedy)
}
