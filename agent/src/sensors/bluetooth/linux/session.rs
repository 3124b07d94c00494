//! A connection of btleplug that closes when it is dropped.
//!
//! `Manager::new` spawns a task that holds the connection, and in bluez-async 0.9 that task outlives
//! the manager: its `select!` skips a channel whose sender is gone. The bus allows a user 256
//! connections, so retries would use them up. A task does end with its runtime, so it gets its own.

use std::{sync::mpsc, thread};

use btleplug::{Error, platform::Manager};
use tokio::{runtime, sync::oneshot};

pub struct Session {
    pub manager: Manager,
    _end: oneshot::Sender<()>,
}

impl Session {
    /// Blocks until the bus has answered.
    pub fn open() -> Result<Self, Error> {
        let (end, ended) = oneshot::channel();
        let (report, opened) = mpsc::channel();
        let run = move || match runtime::Builder::new_current_thread().enable_all().build() {
            Ok(runtime) => runtime.block_on(async {
                _ = report.send(Manager::new().await);
                _ = ended.await;
            }),
            Err(error) => _ = report.send(Err(other(error))),
        };
        thread::Builder::new().name("btleplug".into()).spawn(run).map_err(other)?;
        Ok(Self { manager: opened.recv().map_err(other)??, _end: end })
    }
}

fn other(error: impl std::error::Error + Send + Sync + 'static) -> Error {
    Error::Other(error.into())
}
