//! Follows the adapter through blocks, unblocks and replugging.

use std::{process::Stdio, time::Duration};

use futures_util::FutureExt;
use tokio::{io::AsyncReadExt, net::unix::pipe, process::Command};

use super::adapter::{Adapter, Block};
use crate::sensors::{Context, Trouble, Worker};

/// A block takes the interface down first, and shows only when the driver is done with that.
const BLOCK_SHOWS_WITHIN: Duration = Duration::from_secs(1);

const RFKILL_TYPE_WLAN: u8 = 1;
const RFKILL_OP_CHANGE: u8 = 2;

#[derive(Default)]
pub struct Radio {
    wanted: Option<String>,
    worker: Worker<Adapter>,
    /// `/dev/rfkill`, if it may be read. Without it, a change is noticed at the next reading.
    events: Option<pipe::Receiver>,
    /// The adapter as last seen up, unless it has since been down for no block.
    was_up: Option<Adapter>,
    blocked_since_up: bool,
}

impl Radio {
    pub fn new(wanted: Option<String>) -> Self {
        Self { wanted, ..Self::default() }
    }

    /// The adapter, if it can scan.
    pub async fn ready(&mut self, cx: &Context) -> Result<Adapter, Trouble> {
        let mut adapter = self.look(cx).await?;
        if self.is_newly_down(&adapter) && !self.blocked_since_up {
            cx.clock.sleep(BLOCK_SHOWS_WITHIN).await;
            adapter = self.look(cx).await?;
        }
        // With no network manager, nothing undoes what the block did. An interface that someone
        // took down, or that was never seen up, is not the agent's to touch.
        if self.is_newly_down(&adapter) && self.blocked_since_up {
            bring_up(&adapter.name).await;
            adapter = self.look(cx).await?;
        }
        if adapter.block.is_none() {
            self.was_up = adapter.up.then(|| adapter.clone());
        }
        self.blocked_since_up = adapter.block.is_some();
        adapter.trouble().map_or(Ok(adapter), Err)
    }

    /// Waits until a Wi-Fi radio is switched, comes or goes. `Err` if the one in use was blocked.
    pub async fn changed(&mut self) -> Result<(), Trouble> {
        while let Some(events) = &mut self.events {
            let mut event = [0; 8];
            if !matches!(events.read(&mut event).await, Ok(8)) {
                self.events = None;
            } else if let [switch @ .., RFKILL_TYPE_WLAN, operation, soft, hard] = event {
                let block = Block::of(soft != 0, hard != 0);
                if let Some(adapter) = &self.was_up
                    && adapter.switch == Some(u32::from_ne_bytes(switch))
                    && operation == RFKILL_OP_CHANGE
                    && let Some(trouble) = (Adapter { block, ..adapter.clone() }).trouble()
                {
                    self.blocked_since_up = true;
                    return Err(trouble);
                }
                return Ok(());
            }
        }
        std::future::pending().await
    }

    async fn look(&mut self, cx: &Context) -> Result<Adapter, Trouble> {
        let (root, wanted) = (cx.root.clone(), self.wanted.clone());
        let adapter = self.worker.run(move || Adapter::find(&root, wanted.as_deref())).await?;
        if self.events.is_none() {
            // It is no pipe, but is read like one.
            let path = cx.root.join("dev/rfkill");
            self.events = pipe::OpenOptions::new().unchecked(true).open_receiver(path).ok();
        }
        // A block may have come and gone during a scan.
        while self.changed().now_or_never().is_some() {}
        Ok(adapter)
    }

    fn is_newly_down(&self, adapter: &Adapter) -> bool {
        let was_up = self.was_up.as_ref().is_some_and(|before| before.index == adapter.index);
        was_up && !adapter.up && adapter.block.is_none()
    }
}

/// If this fails, the interface is reported as down, with the same command as the remedy.
async fn bring_up(name: &str) {
    let mut command = Command::new("ip");
    command.args(["link", "set", "dev", name, "up"]).kill_on_drop(true);
    _ = command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status().await;
}
