//! `umfeld nearby advertise`

use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use umfeld_model::{
    content::{TAG_NAMESPACE, TAG_PREFIX},
    printable,
};

use super::{Setting, kept, sources};
use crate::{
    cli::endings::Endings,
    sensors::bluetooth::{Advertiser, Change, LONGEST_NAME},
};

const RETRY: Duration = Duration::from_secs(3);
const LEFT_OVER: &str = "Bluetooth is off, so the kernel may keep the advertisement and resume it later; \
                         once Bluetooth is on, `sudo systemctl restart bluetooth` removes it";

/// Be a Bluetooth beacon until Ctrl-C, so that content follows this device
///
/// `umfeld nearby publish --here` binds content to it. Meanwhile anyone in range can recognise the device.
#[derive(clap::Args)]
pub struct Args {
    /// The name after the prefix, which is umfeld- by default [default: four digits of the beacon's id]
    label: Option<String>,
}

/// `NAMESPACE:INSTANCE`
pub fn own_id(setting: &Setting) -> Result<String> {
    Ok(format!("{TAG_NAMESPACE}:{}", kept::id(&setting.places.state_dir()?, "beacon-id")?))
}

pub async fn run(args: Args, setting: &Setting<'_>) -> Result<()> {
    let (id, mut bytes) = (own_id(setting)?, [0; 16]);
    hex::decode_to_slice(id.replace(':', ""), &mut bytes)?;
    let label = args.label.as_deref().unwrap_or(&id[id.len() - 4..]);
    let name = format!("{}{label}", setting.prefix.as_deref().unwrap_or(TAG_PREFIX));
    ensure!(name.len() <= LONGEST_NAME, "{name:?} is too long: a beacon's name has room for {LONGEST_NAME} bytes");

    let (config, cx) = (setting.places.config()?.unwrap_or_default(), sources::context(setting.clock, RETRY));
    let start = || Advertiser::start(bytes, &name, sources::adapter(&config, "ble"), &cx);
    let (mut endings, mut is_off) = (Endings::new()?, false);
    let announce = || say!("advertising as {}, with the id {id}", printable(&name));
    let advertising = async {
        let (mut outcome, mut known) = (Ok(start().await.map_err(|trouble| anyhow!("ble: {trouble}"))?), None);
        loop {
            match outcome {
                Ok(mut advertiser) => {
                    announce();
                    while let Change::Powered(is_on) = advertiser.change().await {
                        is_off = !is_on;
                        if is_on { announce() } else { say!("not advertising until Bluetooth is on again") }
                    }
                    (known, is_off) = (None, false);
                }
                Err(trouble) if known.as_ref() == Some(&trouble) => {}
                Err(trouble) => say!("not advertising, and trying again: {}", known.insert(trouble)),
            }
            cx.clock.sleep(RETRY).await;
            outcome = start().await;
        }
    };
    tokio::select! {
        () = endings.any() => {}
        failure = advertising => return failure,
    }
    is_off.then(|| say!("warning: {LEFT_OVER}"));
    Ok(())
}
