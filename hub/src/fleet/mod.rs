//! Enrolment, groups, and the config that each device is meant to run.
//!
//! ```text
//! enrolment/DIGEST -> member/DEVICE -> config/device/DEVICE, else config/group/GROUP, else config/default
//! ```

mod address;
mod configs;
mod enrolment;
mod members;
mod qr;

use std::{net::SocketAddr, sync::OnceLock};

pub use address::{Address, public_url};
pub(crate) use address::{authority, host_name};
pub use configs::{Audience, StoredConfig};
pub use enrolment::{Enrolment, Invitation, NewEnrolments};
pub use members::{ConfigState, Member};
pub use qr::{qr_svg, qr_text};
use umfeld_model::check_name;

use crate::{Hub, Refusal, refusal::Result};

/// Where the file of `--apk` is served, with no token.
pub const APK_PATH: &str = "/umfeld.apk";

#[derive(Default)]
pub(crate) struct Roster {
    /// Or why devices could not trust the hub.
    address: OnceLock<std::result::Result<Address, String>>,
    /// Held from reading the store to writing it.
    turn: tokio::sync::Mutex<()>,
}

impl Hub {
    /// How devices reach the hub and trust it. A refusal says which option of `serve` is missing.
    pub fn address(&self) -> Result<&Address> {
        let address = self.roster.address.get().ok_or_else(|| Refusal::unavailable("the hub does not listen yet"))?;
        address.as_ref().map_err(Refusal::conflict)
    }

    pub(crate) fn listens_on(&self, socket: SocketAddr) {
        _ = self.roster.address.set(Address::of(&self.settings, self.identity.as_ref(), socket));
    }

    /// Runs a change of the roster alone, and to its end even if the request goes away.
    async fn in_turn<T, F>(&self, change: impl FnOnce(Hub) -> F) -> Result<T>
    where
        T: Send + 'static,
        F: Future<Output = Result<T>> + Send + 'static,
    {
        let (hub, change) = (self.clone(), change(self.clone()));
        let alone = async move {
            let _turn = hub.roster.turn.lock().await;
            change.await
        };
        tokio::spawn(alone).await.map_err(anyhow::Error::from)?
    }
}

fn check(what: &str, name: &str) -> Result<()> {
    check_name(name).map_err(|fault| Refusal::invalid(format_args!("the {what} {fault}")))?;
    // No URL's path can name these.
    if [".", ".."].contains(&name) { Err(Refusal::invalid(format_args!("the {what} is only dots"))) } else { Ok(()) }
}
