//! Delivery to a transport that shows a state, to which a backlog would be false news.

use tokio::task::yield_now;
use umfeld_journal::{Bookmark, Ticket};

use super::{Line, Sink};
use crate::{
    outbox::stored,
    sinks::{Digest, Failure},
};

/// How many records are read before other tasks get a turn.
const SLICE: u64 = 2000;

impl Sink {
    /// Reads the whole queue and sends one digest of it. Only then does the cursor move, and what
    /// the digest left out counts as skipped. So does a replay, which is the past by definition.
    pub(super) async fn send_digest(&self, line: &mut Line, mut digest: Box<dyn Digest>) -> Result<(), Failure> {
        let queued = self.queued();
        if queued == 0 {
            return Ok(());
        }
        // Connect first, so that a long queue is not read anew for each attempt of an outage.
        self.pass_gate(line)?;
        self.send(line, Vec::new(), 0).await?;

        let (mut from, mut reader) = (Bookmark::default(), stored::Reader::default());
        let mut last = Ticket::Replayed(u64::MAX);
        loop {
            let mut count = 0;
            self.journal(|journal| {
                journal.peek(self.lane, &mut from, |ticket, entry| {
                    if let Some(record) = reader.read(entry).ok().and_then(|record| line.config.fit(record)) {
                        digest.push(record);
                    }
                    (last, count) = (ticket, count + 1);
                    count < SLICE
                })
            })?;
            if count < SLICE {
                break;
            }
            yield_now().await;
        }
        let (body, mut stated) = digest.finish();
        self.pass_gate(line)?;
        self.send(line, body, stated).await?;
        self.delivered();

        loop {
            let mut count = 0;
            let is_more = self.journal(|journal| {
                let taken = journal.read(self.lane, |ticket, _| {
                    count += 1;
                    count < SLICE && ticket < last
                })?;
                let Some(taken) = taken.filter(|taken| taken.first <= last) else { return Ok(false) };
                let delivered = stated.min(taken.count);
                stated -= delivered;
                journal.settle_except(taken, taken.count - delivered);
                Ok(true)
            })?;
            if !is_more {
                return Ok(());
            }
            yield_now().await;
        }
    }
}
