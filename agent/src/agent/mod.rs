//! The holder of a state folder: its outbox and sinks and, while it runs, its sensors.

mod commands;
mod deployed;
mod folder;
mod glimpse;
mod intake;
mod memo;
mod running;
mod sensing;
mod setup;
mod status;
mod withholding;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
    time::Duration,
};

use anyhow::{Context, Result};
pub use commands::{Flushed, MARK_BYTES, NAMED_LINES, Page, PutReport, Quarantine, Synced};
pub use deployed::Consent;
use deployed::Deployed;
pub use folder::StateFolder;
pub use folder::replace_file;
pub use glimpse::{Glimpse, Look};
use memo::Memo;
use ring::rand::{SecureRandom, SystemRandom};
pub use running::{Running, Tap};
use setup::Setup;
pub use status::{OutboxStatus, Scans, SensorStatus, SinkStatus, Status};
use tokio::sync::{Notify, watch};
use umfeld_journal::{Folder, Journal};
use umfeld_model::{Text, Time, printable};
pub use withholding::PrivacyStatus;

use crate::{
    clock::Clock,
    conditions::Situation,
    config::Config,
    outbox::Outbox,
    privacy::Privacy,
    sensors::{Condition, Position, State},
    sinks::Sink,
    uplink::{Interest, Uplink},
};

pub struct Agent {
    pub clock: Clock,
    /// Kept up to date by the platform.
    pub uplink: watch::Sender<Uplink>,
    interest: watch::Sender<Interest>,
    outbox: Rc<RefCell<Outbox>>,
    sinks: RefCell<Vec<Rc<Sink>>>,
    sensors: RefCell<Vec<Rc<Configured>>>,
    position: Position,
    situation: RefCell<Situation>,
    /// A condition may have another verdict now.
    situation_changed: Notify,
    privacy: RefCell<Privacy>,
    memo: RefCell<Memo>,
    saved_memo: RefCell<Memo>,
    /// Until it is remembered.
    setup_from_file: RefCell<Option<Setup>>,
    deployed: RefCell<Deployed>,
    pub running: Cell<bool>,
    /// An agent is waiting for the command that holds the folder.
    pub wanted: Cell<bool>,
    tap: RefCell<Option<Tap>>,
    /// The state of a sensor, a sink or the outbox may have changed. For one listener.
    pub changed: Notify,
    /// Records wait to be written.
    added: Notify,
    /// Records were written.
    written: Notify,
    /// Last, so that the lock outlives the open files.
    folder: StateFolder,
}

/// A sensor of the config.
#[derive(Default)]
struct Configured {
    name: Text,
    every: Cell<Duration>,
    last_reading: Cell<Option<Time>>,
    /// A moving mean of the seconds between readings.
    achieved_every_s: Cell<Option<f64>>,
    /// The next reading follows a switch, and so tells nothing of the rate.
    paced_from_here: Cell<bool>,
    /// Readings that `on_change` left out.
    unchanged: Cell<u64>,
    /// `None` unless it scans.
    scans: Cell<Option<Scans>>,
}

impl Configured {
    fn set_every(&self, every: Duration) {
        if self.every.replace(every) != every {
            self.achieved_every_s.take();
        }
    }

    fn note_reading(&self, time: Time) {
        let gap_ms = self.last_reading.replace(Some(time)).map(|before| time.millis() - before.millis());
        if let Some(gap) = gap_ms.filter(|&gap| !self.paced_from_here.take() && gap >= 0).map(|gap| gap as f64 / 1000.0)
        {
            self.achieved_every_s.update(|mean| Some(mean.map_or(gap, |mean| mean + (gap - mean) / 4.0)));
        }
    }
}

impl Agent {
    /// Opens the outbox, and takes the sinks out of `config`. It starts nothing.
    pub fn open(folder: StateFolder, config: &mut Config, clock: Clock) -> Result<Rc<Self>> {
        let journal = Folder::create(folder.outbox()).and_then(|disk| Journal::open(disk, config.outbox.max_size));
        let journal = journal.with_context(|| format!("cannot open the outbox in {}", folder.path().display()))?;
        let memo = Memo::load(&folder);
        let mut privacy = Privacy::default();
        privacy.withheld.clone_from(&memo.withheld);
        let agent = Rc::new(Self {
            clock,
            uplink: watch::Sender::default(),
            interest: watch::Sender::default(),
            outbox: Rc::new(RefCell::new(Outbox::new(journal))),
            sinks: RefCell::default(),
            sensors: RefCell::default(),
            position: Position::default(),
            situation: RefCell::default(),
            situation_changed: Notify::new(),
            privacy: RefCell::new(privacy),
            saved_memo: RefCell::new(memo.clone()),
            memo: RefCell::new(memo),
            setup_from_file: RefCell::default(),
            deployed: RefCell::default(),
            running: Cell::new(false),
            wanted: Cell::new(false),
            tap: RefCell::default(),
            changed: Notify::new(),
            added: Notify::new(),
            written: Notify::new(),
            folder,
        });
        agent.configure(config)?;
        Ok(agent)
    }

    pub fn folder(&self) -> &StateFolder {
        &self.folder
    }

    /// Follows this machine's network and charger, also through reloads.
    #[cfg(target_os = "linux")]
    pub fn watch_uplink(&self, root: std::path::PathBuf) -> crate::uplink::Watcher {
        crate::uplink::Watcher::start(self.uplink.clone(), self.interest.subscribe(), self.clock.clone(), root)
    }

    fn sink_reported(&self, name: &str, condition: Condition) {
        let mut memo = self.memo.borrow_mut();
        let before = memo.sinks.get(name);
        if before == Some(&condition) {
            return;
        }
        // An endpoint may word each refusal differently, which is no news.
        let gist = |condition: &Condition| (condition.state, condition.remedy.clone());
        if self.running.get()
            && before.map_or(condition.state != State::Working, |before| gist(before) != gist(&condition))
        {
            say!("sink {name}: {condition}");
        }
        memo.sinks.insert(name.into(), condition);
        self.changed.notify_one();
    }

    fn save_memo(&self) {
        self.memo.borrow_mut().withheld.clone_from(&self.privacy.borrow().withheld);
        let (memo, mut saved) = (self.memo.borrow(), self.saved_memo.borrow_mut());
        if *memo != *saved && memo.save(&self.folder) {
            saved.clone_from(&memo);
        }
    }

    /// Writes what was added, and announces what was dropped. At the `last` write, all of it.
    fn write(&self, last: bool) {
        self.privacy.borrow_mut().end_gaps(last);
        self.announce_withheld();
        let was_failing = self.outbox.borrow().trouble.is_some();
        self.outbox.borrow_mut().write();
        // Announcing can push out more data, which is announced in turn. That dies down at once.
        for _ in 0..4 {
            let notices = self.outbox.borrow_mut().notices(self.clock.wall(), last);
            if notices.is_empty() {
                break;
            }
            for values in notices {
                let text = |key| values.get(key).and_then(|value| value.as_str());
                let sink = text("sink").map_or(String::new(), |sink| format!(" for sink {sink}"));
                say!("outbox{sink}: {}", printable(text("reason").unwrap_or_default()));
                self.record_status(values);
            }
            self.outbox.borrow_mut().write();
        }
        if let Some(error) = self.outbox.borrow().trouble.as_ref().filter(|_| !was_failing && self.running.get()) {
            say!("outbox: cannot write, so new records are dropped and counted: {error}");
        }
        self.written.notify_waiters();
    }

    /// Says whether a sink has found damage since the last write.
    fn announce_losses(&self) -> bool {
        let any = self.outbox.borrow().journal.has_losses();
        if any {
            self.write(false);
        }
        any
    }

    /// Makes all durable.
    pub fn close(&self) -> Result<()> {
        self.write(true);
        self.save_memo();
        self.outbox.borrow_mut().journal.checkpoint().context("cannot sync the outbox")
    }
}

/// 64 random bits, as hex.
pub fn random_id() -> String {
    let mut bytes = [0; 8];
    SystemRandom::new().fill(&mut bytes).expect("the kernel has randomness");
    hex::encode(bytes)
}
