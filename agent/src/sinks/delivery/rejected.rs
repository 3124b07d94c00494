//! Settles a batch of which the endpoint has stored all but the records that it names.

use umfeld_journal::{Taken, Ticket};
use umfeld_model::{api::Rejection, counted, printable};

use super::Sink;
use crate::sinks::Failure;

impl Sink {
    /// `tickets` are those of the records in the body. If this ends early, the rest is sent again.
    pub(super) async fn settle_around(
        &self,
        taken: Taken,
        tickets: &[Ticket],
        rejected: &[Rejection],
    ) -> Result<(), Failure> {
        for Rejection { index, reason } in rejected {
            let ticket = tickets[*index as usize];
            self.journal(|journal| match journal.settle_while(taken, |earlier| earlier < ticket)? {
                Some(head) if head.first == ticket => {
                    journal.quarantine(head, &format!("the hub rejected it: {reason}"))
                }
                _ => Ok(()),
            })?;
            // Each costs a sync.
            tokio::task::yield_now().await;
        }
        self.journal(|journal| journal.settle_while(taken, |ticket| Some(&ticket) <= tickets.last()))?;
        let (count, reason) = (counted(rejected.len() as u64, "record"), printable(&rejected[0].reason));
        say!("sink {}: quarantined {count} that the hub rejected: {reason}", self.name);
        Ok(())
    }
}
