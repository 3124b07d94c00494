//! Opens a hub, ties its parts together, and keeps house.

use std::{fs::File, ops::Deref, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use tokio::sync::{Notify, Semaphore, mpsc};
use tokio_util::{sync::CancellationToken, task::TaskTracker};
use umfeld_model::Time;

use crate::{
    Interceptor, Settings,
    access::Tokens,
    context::Devices,
    events::Broker,
    fleet::Roster,
    history::History,
    limits,
    locating::Surveys,
    log::{Entry, Job, Mark, Order, Unsaved, Writer},
    metrics::Metrics,
    now,
    proximity::{HIT, Proximity},
    seams::{Change, Log, Position, Seams, Store},
    tls::Identity,
};

const QUEUED_JOBS: usize = 4096;
/// The log has everything, so stopping need not wait for a disk that is stuck.
const LAST_CHECKPOINT: Duration = Duration::from_secs(30);

/// A handle, cheap to clone.
#[derive(Clone)]
pub struct Hub(Arc<Parts>);

pub struct Parts {
    pub settings: Settings,
    pub history: History,
    pub(crate) store: Arc<dyn Store>,
    pub(crate) log: Box<dyn Log>,
    pub(crate) tokens: Tokens,
    pub(crate) roster: Roster,
    pub(crate) proximity: Proximity,
    pub(crate) surveys: Surveys,
    pub(crate) live: Mutex<Live>,
    /// `None` without TLS.
    pub(crate) identity: Option<Identity>,
    pub(crate) metrics: Metrics,
    pub(crate) jobs: mpsc::Sender<Job>,
    pub(crate) log_trouble: Mutex<Option<String>>,
    pub(crate) unsaved: tokio::sync::Mutex<Unsaved>,
    pub(crate) checkpoint_due: Notify,
    /// One for each byte of a request's body.
    pub(crate) bytes_in_flight: Arc<Semaphore>,
    /// Ends the server and every stream.
    pub(crate) stopping: CancellationToken,
    /// Ends the writer, after the last checkpoint.
    closed: CancellationToken,
    pub(crate) tasks: TaskTracker,
    lock: File,
}

/// What follows from the log, and is kept in memory. Nobody waits for anything while holding it.
pub(crate) struct Live {
    pub devices: Devices,
    pub broker: Broker,
}

impl Deref for Hub {
    type Target = Parts;

    fn deref(&self) -> &Parts {
        &self.0
    }
}

impl Hub {
    /// Opens or creates the data folder, and recovers from however it was last left.
    pub async fn open(settings: Settings, interceptors: Vec<Box<dyn Interceptor>>) -> Result<Self> {
        let seams = Seams::embedded(&settings.data_dir).await?;
        Self::on(seams, settings, interceptors).await
    }

    pub(crate) async fn on(seams: Seams, settings: Settings, interceptors: Vec<Box<dyn Interceptor>>) -> Result<Self> {
        let (Seams { log, store, files, lock }, folder) = (seams, &settings.data_dir);
        let mark = Mark::load(&*store).await?;
        let (new_webhooks, webhooks) = mpsc::unbounded_channel();
        let live = Live {
            devices: Devices::load(&*store).await?,
            broker: Broker::load(&*store, interceptors, new_webhooks).await?,
        };
        let (jobs, queue) = mpsc::channel(QUEUED_JOBS);
        let hub = Self(Arc::new(Parts {
            history: History::open(files).await?.with_retention(settings.retention),
            tokens: Tokens::load(store.clone(), folder).await?,
            proximity: Proximity::load(&*store).await?,
            identity: Identity::load(&settings)?,
            live: Mutex::new(live),
            bytes_in_flight: Arc::new(Semaphore::new(limits::BYTES_IN_FLIGHT)),
            roster: Roster::default(),
            surveys: Surveys::default(),
            metrics: Metrics::default(),
            log_trouble: Mutex::default(),
            unsaved: Default::default(),
            checkpoint_due: Notify::new(),
            stopping: CancellationToken::new(),
            closed: CancellationToken::new(),
            tasks: TaskTracker::new(),
            lock,
            settings,
            store,
            log,
            jobs,
        }));
        let writer = Writer::recover(hub.clone(), mark).await?;
        hub.tasks.spawn(hub.closed.clone().run_until_cancelled_owned(writer.run(queue)));
        hub.tasks.spawn(hub.closed.clone().run_until_cancelled_owned(hub.clone().keep_house()));
        hub.tasks.spawn(hub.stopping.clone().run_until_cancelled_owned(hub.clone().call_webhooks(webhooks)));
        Ok(hub)
    }

    /// Ends the server and all streams. [`Self::close`] comes next.
    pub fn stop(&self) {
        self.stopping.cancel();
    }

    /// Writes a last checkpoint. Afterwards the folder is free, and no other handle may be used.
    pub async fn close(self) -> Result<()> {
        self.stop();
        let saved = tokio::time::timeout(LAST_CHECKPOINT, self.checkpoint()).await;
        self.closed.cancel();
        self.tasks.close();
        self.tasks.wait().await;
        // Closing the file would not do while a child process that is just starting shares it.
        self.lock.unlock()?;
        saved.context("the last checkpoint took too long; the log still holds everything")?
    }

    async fn keep_house(self) {
        let opened = now();
        if !self.live.lock().devices.erasing().is_empty() {
            self.checkpoint_due.notify_one();
        }
        loop {
            _ = tokio::time::timeout(self.settings.checkpoint_every, self.checkpoint_due.notified()).await;
            // Each is tried, whatever became of the others.
            for (chore, outcome) in [
                ("a checkpoint", self.checkpoint().await),
                ("tidying the history", self.tidy_history().await),
                ("watching nodes", self.watch_nodes().await.map_err(Into::into)),
                ("ending leases", self.end_leases(opened).await.map_err(Into::into)),
                ("announcing silent devices", self.announce_silence(opened).await.map_err(Into::into)),
            ] {
                if let Err(error) = outcome {
                    self.metrics.failed_chores.add(1);
                    crate::say(format_args!("{chore} failed, and will be tried again: {error:#}"));
                }
            }
        }
    }

    async fn tidy_history(&self) -> Result<()> {
        let oldest = self.history.oldest();
        oldest.into_iter().for_each(|oldest| self.live.lock().devices.expire(oldest));
        let _alone = self.unsaved.lock().await;
        if self.stopping.is_cancelled() {
            return Ok(());
        }
        self.history.tidy(oldest).await
    }
}

impl Live {
    pub fn apply(&mut self, position: Position, received: Time, entry: Entry) {
        let Self { devices, broker } = self;
        match entry {
            // A visitor is no device of the fleet.
            Entry::Records(batch) if batch.iter().next().is_some_and(|record| record.sensor == HIT) => {}
            Entry::Records(batch) => {
                let topic = broker.watched_topic(batch.device());
                devices.note(&batch, received, topic.is_some(), |offset, record, context| {
                    topic
                        .iter()
                        .for_each(|topic| broker.on_record(position + offset, received, topic, record, context));
                });
            }
            Entry::Events(publication) => {
                for (id, event) in (position..).zip(publication.events) {
                    broker.on_event(id, received, &publication.from, event);
                }
            }
            Entry::Order(order) => match order {
                Order::Subscribe { id, owner, terms } => broker.subscribe(id, *owner, *terms, received),
                Order::Unsubscribe { ids } => broker.unsubscribe(&ids),
                Order::Dismiss { client } => broker.dismiss(&client),
                Order::Erase { device, shares_name } => {
                    devices.erase(&device);
                    broker.erase(&device, shares_name);
                }
            },
        }
    }

    /// Adds what has changed since the last call.
    pub fn cut(&mut self, changes: &mut Vec<Change>) {
        self.devices.cut(changes);
        self.broker.cut(now(), changes);
    }
}
