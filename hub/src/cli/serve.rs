//! `umfeld-hub serve`.

use anyhow::Result;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};

use crate::{Hub, Server, Settings, access::ADMIN_TOKEN_FILE, say};

pub async fn run(settings: Settings) -> Result<()> {
    // The usual soft limit of 1,024 files is fewer than a fleet's connections.
    _ = getrlimit(Resource::RLIMIT_NOFILE).and_then(|(_, hard)| setrlimit(Resource::RLIMIT_NOFILE, hard, hard));
    // The folder may have been there before, and open to others.
    nix::sys::stat::umask(nix::sys::stat::Mode::from_bits_truncate(0o077));
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let hub = Hub::open(settings, Vec::new()).await?;
    let server = Server::bind(&hub).await?;
    super::remote::leave_address(&hub, &server)?;
    if let Some(identity) = hub.identity.as_ref().filter(|identity| identity.is_self_made) {
        say(format_args!("the self-made certificate has the SHA-256 {}", identity.fingerprint));
    }
    match hub.address() {
        Ok(address) => say(format_args!("enrolment links lead to {}", address.url)),
        Err(fault) => say(format_args!("warning: no device can enrol or get its config: {fault}")),
    }
    say(format_args!("the admin's token is in {}", hub.settings.data_dir.join(ADMIN_TOKEN_FILE).display()));
    say(format_args!("listening on {}", server.url()));
    let stop = async {
        tokio::select! { _ = interrupt.recv() => {}, _ = terminate.recv() => {} }
        hub.stop();
    };
    tokio::join!(server.run(), stop);
    hub.close().await
}
