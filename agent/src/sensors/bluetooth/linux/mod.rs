//! Scanning through BlueZ. Each reading is a scan of its own, so that none can fall silent unseen.

mod adapters;
mod advertiser;
mod bluez;
mod listener;
mod session;
mod trouble;

use std::{cell::RefCell, collections::HashMap, rc::Rc, time::Duration};

pub use advertiser::{Advertiser, Change, LONGEST_NAME};
use async_trait::async_trait;
use bluez::{Bluez, Transport};
use listener::Listener;
use tokio::sync::Mutex;

use super::{LONGEST_WINDOW, Settings, Wanted, Window};
use crate::sensors::{Context, Reading, Sensor, State, Trouble, Worker};

/// How much longer than its window a scan may take.
const PATIENCE: Duration = Duration::from_secs(20);

pub struct Scanner {
    settings: Settings,
    connector: Worker<Bluez>,
    /// Kept only after a scan that went well. Otherwise the connection is closed, which makes
    /// BlueZ end whatever it had started.
    bluez: Option<Bluez>,
}

#[async_trait(?Send)]
impl Sensor for Scanner {
    async fn read(&mut self, cx: &Context) -> Result<Reading, Trouble> {
        match self.take_reading(cx).await {
            // BlueZ says only that the adapter went off. Name the switch, if that is what it was.
            Err(off) if off.state == State::Blocked => {
                adapters::usable(&cx.root, self.settings.adapter.as_deref()).and(Err(off))
            }
            outcome => outcome,
        }
    }

    fn deadline(&self, _: &Context) -> Duration {
        // The other sensor may have its turn first.
        LONGEST_WINDOW + self.settings.window + 3 * PATIENCE
    }
}

impl Scanner {
    pub fn new(settings: Settings) -> Self {
        Self { settings, connector: Worker::default(), bluez: None }
    }

    async fn take_reading(&mut self, cx: &Context) -> Result<Reading, Trouble> {
        let kept = self.bluez.take();
        let names = adapters::usable(&cx.root, self.settings.adapter.as_deref())?;
        let mut bluez = match kept {
            Some(bluez) => bluez,
            None => self.connector.run(Bluez::connect).await?,
        };
        let name = within(PATIENCE, cx, bluez.first_powered(&names)).await?;
        let turn = turn(name);
        let _turn = turn.lock().await;
        let limit = self.settings.window + PATIENCE;
        let reading = within(limit, cx, self.scan(&mut bluez, name, cx)).await?.reading();
        self.bluez = Some(bluez);
        Ok(reading)
    }

    async fn scan(&self, bluez: &mut Bluez, name: &str, cx: &Context) -> Result<Window, Trouble> {
        let Settings { wanted, window, .. } = self.settings;
        let transport = if wanted == Wanted::Classic { Transport::Classic } else { Transport::Le };
        let mut listener = Listener::new(bluez.adapter(name).await?, Window::new(wanted)).await?;
        bluez.start_discovery(name, transport).await?;
        if cx.clock.timeout(window, listener.until_powered_off()).await.is_some() {
            return Err(trouble::powered_off(name));
        }
        // bluetoothd may have been stopped meanwhile, and finishing would start it.
        bluez.check_powered(name).await?;
        let heard = listener.finish().await;
        // This fails unless the scan is still running: the proof that it ran all along.
        bluez.stop_discovery(name, transport).await?;
        Ok(heard)
    }
}

async fn within<T>(
    limit: Duration,
    cx: &Context,
    work: impl Future<Output = Result<T, Trouble>>,
) -> Result<T, Trouble> {
    let deadline = cx.clock.now() + limit;
    cx.clock.timeout(limit, work).await.ok_or_else(|| {
        // A timer is this late only after a suspend, which is no fault of BlueZ.
        let slept = cx.clock.now() > deadline + Duration::from_secs(2);
        if slept { trouble::suspended() } else { trouble::silent() }
    })?
}

/// The two sensors take turns at an adapter. BlueZ would merge their scans and what they hear, and
/// of two that start at the same moment it answers only one.
fn turn(adapter: &str) -> Rc<Mutex<()>> {
    thread_local!(static TURNS: RefCell<HashMap<String, Rc<Mutex<()>>>> = RefCell::default());
    TURNS.with_borrow_mut(|turns| turns.entry(adapter.into()).or_default().clone())
}
