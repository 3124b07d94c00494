//! The signals that end a command in good order.

use std::io::{self, IsTerminal};

use futures_util::future::select_all;
use tokio::signal::unix::{Signal, SignalKind, signal};

pub struct Endings(Vec<Signal>);

impl Endings {
    /// Without a terminal, a hang-up is left as it is, which is what `nohup` relies on.
    pub fn new() -> io::Result<Self> {
        let hangup = io::stderr().is_terminal().then(SignalKind::hangup);
        let kinds = [SignalKind::interrupt(), SignalKind::terminate()].into_iter().chain(hangup);
        kinds.map(signal).collect::<io::Result<_>>().map(Self)
    }

    pub async fn any(&mut self) {
        select_all(self.0.iter_mut().map(|signal| Box::pin(signal.recv()))).await;
    }
}
