//! Keeps up a connection that has a meaning of its own, as one with a last will does, or contact with a hub.

use super::Sink;
use crate::{
    sensors::{Condition, State},
    sinks::FailureKind,
};

impl Sink {
    /// Sends an empty batch whenever the transport asks for one, and the sink may use the network.
    /// Returns at once for a transport that never asks.
    pub async fn keep_up(&self) {
        let Some(mut due) = self.line.lock().await.config.transport.upkeep() else { return };
        loop {
            let at = *due.borrow_and_update();
            let turn = async {
                self.clock.sleep_until(at).await;
                self.turn(at).await;
            };
            tokio::select! {
                biased;
                _ = due.changed() => continue,
                () = turn => {}
            }
            let _awake = self.clock.stay_awake();
            let line = &mut *self.line.lock().await;
            // A batch may have gone out meanwhile.
            if *due.borrow() > at {
                continue;
            }
            line.forced = false;
            let sent = async {
                // Nothing puts off a body that was never sent, so the gate must.
                self.pass_gate(line).inspect_err(|failure| {
                    if failure.kind != FailureKind::Held {
                        self.gate.failed(failure);
                    }
                })?;
                self.send(line, Vec::new(), 0).await
            };
            let sent = sent.await;
            line.config.transport.end_round();
            match sent {
                // While records wait, their fate is the sink's state.
                _ if self.queued() > 0 => {}
                Ok(_) => {
                    self.gate.delivered();
                    (self.report)(Condition::new(State::Working, "connected", ""));
                }
                Err(failure) if failure.kind != FailureKind::Held => (self.report)(failure.trouble),
                Err(_) => {}
            }
        }
    }
}
