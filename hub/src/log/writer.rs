//! The one task that writes the log. Requests that arrive together share one sync.

use std::time::Duration;

use anyhow::Context;
use tokio::sync::{mpsc, oneshot};
use umfeld_model::Time;

use super::{Entry, Mark, Order};
use crate::{
    Hub, Refusal,
    ingest::Seen,
    limits, now,
    refusal::Result,
    seams::{Change, Position},
};

/// Jobs in one sync.
const GROUP: usize = 1024;
/// A sync costs more than most requests. So while several clients write, it waits this long for more.
const GATHER: Duration = Duration::from_millis(8);
/// A checkpoint comes early after so many bytes, which bounds memory and the time to start.
const CHECKPOINT_BYTES: usize = 32 << 20;

/// After this a request is refused, though its entries may yet be written.
const LONGEST_WAIT: Duration = Duration::from_secs(20);

pub enum Job {
    /// Answers how many of the records were new.
    Write(Vec<Entry>, oneshot::Sender<Result<u64>>),
    /// Gives what has changed since the last cut. If all earlier cuts are stored, memory can be freed.
    Cut { all_stored: bool, answer: oneshot::Sender<(Mark, Vec<Change>)> },
}

pub struct Writer {
    hub: Hub,
    seen: Seen,
    mark: Mark,
    bytes_since_cut: usize,
}

impl Hub {
    /// Makes the entries durable and applies them. Gives how many of the records were new.
    pub(crate) async fn write(&self, entries: Vec<Entry>) -> Result<u64> {
        self.check_health()?;
        let (answer, outcome) = oneshot::channel();
        let written = async {
            _ = self.jobs.send(Job::Write(entries, answer)).await;
            outcome.await.map_err(|_| Refusal::unavailable("the hub is stopping"))?
        };
        let late = |_| self.check_health().and(Err(Refusal::unavailable("the hub's disk is too slow")));
        tokio::time::timeout(LONGEST_WAIT, written).await.unwrap_or_else(late)
    }

    /// Whether the hub can take more.
    pub fn check_health(&self) -> Result<()> {
        match &*self.log_trouble.lock() {
            Some(cause) => Err(Refusal::unavailable(format_args!("the hub cannot write its log: {cause}"))),
            None if self.history.unflushed_bytes() > limits::UNFLUSHED_BYTES => {
                Err(Refusal::unavailable("the hub is behind with writing its history"))
            }
            None => Ok(()),
        }
    }
}

impl Writer {
    /// Applies what the log holds beyond the last checkpoint.
    pub async fn recover(hub: Hub, mark: Mark) -> anyhow::Result<Self> {
        let mut writer = Self { seen: Seen::new(hub.store.clone()), hub, mark, bytes_since_cut: 0 };
        let mut after = mark.through.min(writer.hub.history.flushed_through());
        loop {
            let entries = writer.hub.log.read(after).await?;
            if entries.is_empty() {
                return Ok(writer);
            }
            for (position, bytes) in entries {
                after = position;
                writer.bytes_since_cut += bytes.len();
                let (received, entry) = Entry::decode(bytes).context("an entry of the log is unreadable")?;
                match &entry {
                    Entry::Records(batch) if position <= mark.through => writer.hub.history.add(position, batch),
                    _ if position <= mark.through => {}
                    Entry::Records(batch) => {
                        writer.seen.load(batch).await?;
                        writer.seen.sift(batch.clone());
                        writer.apply(vec![(position, entry)], received);
                    }
                    _ => writer.apply(vec![(position, entry)], received),
                }
            }
        }
    }

    pub async fn run(mut self, mut jobs: mpsc::Receiver<Job>) {
        let mut is_busy = false;
        while let Some(first) = jobs.recv().await {
            if is_busy {
                tokio::time::sleep(GATHER).await;
            }
            let (mut entries, mut answers, mut cut) = (Vec::new(), Vec::new(), None);
            for job in [first].into_iter().chain(std::iter::from_fn(|| jobs.try_recv().ok())).take(GROUP) {
                match job {
                    Job::Write(given, answer) => answers.push((answer, self.admit(given, &mut entries).await)),
                    Job::Cut { all_stored, answer } => cut = Some((all_stored, answer)),
                }
                // What follows an erasure has to find it applied.
                if matches!(entries.last(), Some(Entry::Order(Order::Erase { .. }))) {
                    break;
                }
            }
            self.commit(entries).await;
            is_busy = (2..GROUP).contains(&(answers.len() + jobs.len()));
            for (answer, outcome) in answers {
                _ = answer.send(outcome);
            }
            if let Some((all_stored, answer)) = cut {
                let mut changes = self.seen.cut(all_stored);
                self.hub.live.lock().cut(&mut changes);
                self.bytes_since_cut = 0;
                _ = answer.send((self.mark, changes));
            }
        }
    }

    /// Moves to `admitted` what is to be written, and counts its records.
    async fn admit(&mut self, entries: Vec<Entry>, admitted: &mut Vec<Entry>) -> Result<u64> {
        // Whatever can fail comes before anything is marked as seen.
        for entry in &entries {
            if let Entry::Records(batch) = entry {
                self.hub.live.lock().devices.check_not_erased(batch.device()).map_err(Refusal::conflict)?;
                self.seen.load(batch).await?;
            }
        }
        let mut new = 0;
        for mut entry in entries {
            if let Entry::Records(batch) = entry {
                let unseen = self.seen.sift(batch);
                new += unseen.len() as u64;
                entry = Entry::Records(unseen);
            }
            admitted.extend((entry.width() > 0).then_some(entry));
        }
        Ok(new)
    }

    async fn commit(&mut self, entries: Vec<Entry>) {
        if entries.is_empty() {
            return;
        }
        let received = now();
        // Positions follow the clock, so that no id comes twice even after restoring a backup.
        let mut next = self.mark.next.max(received.millis().max(1) as u64 * 1000);
        let place = |entry: Entry| {
            next += entry.width();
            (next - entry.width(), entry)
        };
        let entries = Vec::from_iter(entries.into_iter().map(place));
        let encoded = Vec::from_iter(entries.iter().map(|(position, entry)| (*position, entry.encode(received))));
        // These are marked as seen and may be in the log in part, so the only way is forward.
        while let Err(error) = self.hub.log.append(&encoded).await {
            if self.hub.log_trouble.lock().replace(error.root_cause().to_string()).is_none() {
                crate::say(format_args!("refusing requests until this is mended: {error:#}"));
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        if self.hub.log_trouble.lock().take().is_some() {
            crate::say("the log works again");
        }
        self.apply(entries, received);
        self.bytes_since_cut += encoded.iter().map(|(_, bytes)| bytes.len()).sum::<usize>();
        if self.bytes_since_cut > CHECKPOINT_BYTES {
            self.bytes_since_cut = 0;
            self.hub.checkpoint_due.notify_one();
        }
    }

    fn apply(&mut self, entries: Vec<(Position, Entry)>, received: Time) {
        let mut live = self.hub.live.lock();
        for (position, entry) in entries {
            self.mark = Mark { through: position, next: position + entry.width() };
            match &entry {
                Entry::Records(batch) => self.hub.history.add(position, batch),
                Entry::Order(Order::Erase { device, .. }) => self.seen.forget(device),
                _ => {}
            }
            live.apply(position, received, entry);
        }
        live.broker.wake_listeners();
    }
}
