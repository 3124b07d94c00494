//! The hub's certificate: the user's, or one that it made itself and that enrolment links pin.

use std::{collections::BTreeSet, io::Write, path::Path, sync::Arc};

use anyhow::{Context, Result, ensure};
use rustls::{
    ServerConfig,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};

use crate::{Settings, fleet, folder::write_private};

/// The certificate and its key. Devices pin it, so it stays the same and is part of a backup.
pub const SELF_MADE_FILE: &str = "tls.pem";

pub struct Identity {
    pub config: Arc<ServerConfig>,
    /// The certificate's SHA-256, in hex.
    pub fingerprint: String,
    pub is_self_made: bool,
    /// As it is sent, with the authority of `--ca` last.
    pub chain: Vec<CertificateDer<'static>>,
}

impl Identity {
    /// `None` if the hub serves plain HTTP, which it does only on loopback.
    pub fn load(settings: &Settings) -> Result<Option<Self>> {
        if let Some((cert, key)) = settings.cert.as_ref().zip(settings.key.as_ref()) {
            return Self::read(cert, key, settings.ca.as_deref(), false).map(Some);
        }
        if settings.listen.ip().is_loopback() && !settings.tls {
            return Ok(None);
        }
        let path = settings.data_dir.join(SELF_MADE_FILE);
        if !path.exists() {
            let names =
                BTreeSet::from(["localhost", "127.0.0.1", "::1", &fleet::host_name(settings)].map(String::from));
            let made = rcgen::generate_simple_self_signed(Vec::from_iter(names))?;
            let written =
                write_private(&path, |file| write!(file, "{}{}", made.cert.pem(), made.signing_key.serialize_pem()));
            written.with_context(|| format!("cannot write {}", path.display()))?;
        }
        Self::read(&path, &path, None, true).map(Some)
    }

    fn read(cert: &Path, key: &Path, ca: Option<&Path>, is_self_made: bool) -> Result<Self> {
        let chain = CertificateDer::pem_file_iter(cert).and_then(Iterator::collect::<Result<Vec<_>, _>>);
        let mut chain = chain.with_context(|| format!("cannot read the certificate {}", cert.display()))?;
        ensure!(!chain.is_empty(), "{} holds no PEM certificate", cert.display());
        // A link has room only for its digest, so a device that enrols gets it from here.
        chain.extend(ca.map(fleet::authority).transpose()?.filter(|ca| chain.last() != Some(ca)));
        let private = PrivateKeyDer::from_pem_file(key)
            .with_context(|| format!("{} gives no unencrypted PEM key", key.display()))?;
        let fingerprint = hex::encode(ring::digest::digest(&ring::digest::SHA256, &chain[0]));
        let builder =
            ServerConfig::builder_with_provider(umfeld_client::crypto()).with_safe_default_protocol_versions()?;
        let config = builder.with_no_client_auth().with_single_cert(chain.clone(), private);
        let config = config.with_context(|| format!("the key {} does not suit the certificate", key.display()))?;
        Ok(Self { config: config.into(), fingerprint, is_self_made, chain })
    }
}
