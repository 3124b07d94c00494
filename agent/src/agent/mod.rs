//! The holder of a state folder: its outbox and sinks and, while it runs, its sensors.

mod commands;
mod folder;
mod memo;
mod running;
mod status;

use std::{
    cell::{Cell, RefCell},
    rc::Rc,
};

use anyhow::{Context, Result};
pub use commands::{Flushed, Page, PutReport, Quarantine, Synced};
pub use folder::StateFolder;
use memo::{Memo, Setup};
use ring::rand::{SecureRandom, SystemRandom};
pub use running::{Running, Tap};
pub use status::{OutboxStatus, SensorStatus, SinkStatus, Status};
use tokio::sync::Notify;
use umfeld_journal::{Folder, Journal};
use umfeld_model::{Fields, Record, Text, Time, printable};

use crate::{
    clock::Clock,
    config::Config,
    outbox::{Outbox, STATUS},
    sensors::{Condition, State},
    sinks::{Sink, SinkConfig},
};

pub struct Agent {
    pub clock: Clock,
    outbox: Rc<RefCell<Outbox>>,
    sinks: RefCell<Vec<Rc<Sink>>>,
    sensors: RefCell<Vec<Rc<Configured>>>,
    memo: RefCell<Memo>,
    saved_memo: RefCell<Memo>,
    running: Cell<bool>,
    tap: RefCell<Option<Tap>>,
    /// Records wait to be written.
    added: Notify,
    /// Records were written.
    written: Notify,
    /// Last, so that the lock outlives the open files.
    folder: StateFolder,
}

/// A sensor of the config.
struct Configured {
    name: Text,
    last_reading: Cell<Option<Time>>,
}

impl Agent {
    /// Opens the outbox, and takes the sinks out of `config`. It starts nothing.
    pub fn open(folder: StateFolder, config: &mut Config, clock: Clock) -> Result<Rc<Self>> {
        let journal = Folder::create(folder.outbox())
            .and_then(|disk| Journal::open(disk, config.outbox.max_size));
        let journal = journal
            .with_context(|| format!("cannot open the outbox in {}", folder.path().display()))?;
        let memo = Memo::load(&folder);
        let agent = Rc::new(Self {
            clock,
            outbox: Rc::new(RefCell::new(Outbox::new(journal))),
            sinks: RefCell::default(),
            sensors: RefCell::default(),
            saved_memo: RefCell::new(memo.clone()),
            memo: RefCell::new(memo),
            running: Cell::new(false),
            tap: RefCell::default(),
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

    /// Changes nothing if it fails.
    fn configure(self: &Rc<Self>, config: &mut Config) -> Result<()> {
        let remembered = self.memo.borrow().setup.clone().filter(|_| config.file.is_none());
        let setup = match remembered {
            // Sensors that run unasked are for this machine alone, whatever was configured before.
            Some(setup) if !config.sensors.is_empty() => Setup { routes: Vec::new(), ..setup },
            Some(setup) => setup,
            None => Setup {
                device: config
                    .device
                    .as_ref()
                    .map_or_else(|| self.folder.device_id(), |name| Ok(name.to_string()))?,
                max_size: config.outbox.max_size,
                routes: config.sinks.iter().map(SinkConfig::route).collect(),
            },
        };
        self.outbox
            .borrow_mut()
            .configure(&setup.device, setup.max_size, &setup.routes)
            .context("cannot store the sinks' cursors")?;

        let sinks = config.sinks.drain(..).map(|config| {
            let lane = self.outbox.borrow().route(&config.name).expect("it was just routed").0;
            let (agent, name) = (Rc::downgrade(self), config.name.clone());
            let report = move |condition: Condition| {
                agent.upgrade().iter().for_each(|agent| agent.sink_reported(&name, &condition))
            };
            Rc::new(Sink::new(
                config,
                lane,
                self.outbox.clone(),
                self.clock.clone(),
                Box::new(report),
            ))
        });
        self.sinks.replace(sinks.collect()).iter().for_each(|old| old.retire());

        let known = self.sensors.take();
        let slot = |name: &Text| {
            known.iter().find(|slot| slot.name == *name).cloned().unwrap_or_else(|| {
                Rc::new(Configured { name: name.clone(), last_reading: Cell::default() })
            })
        };
        self.sensors.replace(config.sensors.iter().map(|sensor| slot(&sensor.name)).collect());

        let mut memo = self.memo.borrow_mut();
        let same_place = |name: &String, memo: &Option<Setup>| {
            let alias = |setup: &Setup| {
                setup
                    .routes
                    .iter()
                    .find(|route| route.sink == *name)
                    .map(|route| route.alias.clone())
            };
            memo.as_ref().and_then(alias) == alias(&setup)
        };
        let Memo { setup: old, sinks, sensors } = &mut *memo;
        sinks.retain(|name, _| same_place(name, old));
        if config.file.is_some() || !config.sensors.is_empty() {
            sensors.retain(|name, _| config.sensors.iter().any(|sensor| sensor.name == *name));
        }
        *old = Some(setup);
        drop(memo);
        self.save_memo();
        Ok(())
    }

    fn sink_reported(&self, name: &str, condition: &Condition) {
        let mut memo = self.memo.borrow_mut();
        let before = memo.sinks.get(name);
        if before == Some(condition) {
            return;
        }
        // An endpoint may word each refusal differently, which is no news.
        let gist = |condition: &Condition| (condition.state, condition.remedy.clone());
        if self.running.get()
            && before
                .map_or(condition.state != State::Working, |before| gist(before) != gist(condition))
        {
            say!("sink {name}: {condition}");
        }
        memo.sinks.insert(name.into(), condition.clone());
    }

    fn save_memo(&self) {
        let (memo, mut saved) = (self.memo.borrow(), self.saved_memo.borrow_mut());
        if *memo != *saved && memo.save(&self.folder) {
            saved.clone_from(&memo);
        }
    }

    /// Adds a record, which is written once the event loop has run what else is due.
    fn record(&self, record: &mut Record) {
        self.record_at(record, self.clock.wall());
        self.added.notify_one();
    }

    /// Adds a record, and leaves the writing to the caller.
    fn record_at(&self, record: &mut Record, now: Time) {
        let mut outbox = self.outbox.borrow_mut();
        outbox.add(record, now);
        if let Some(tap) = &*self.tap.borrow() {
            (record.device, record.run) = (outbox.device().clone(), outbox.run().clone());
            tap(record);
        }
    }

    fn record_status(&self, values: Fields) {
        self.record(&mut Record {
            time: self.clock.wall(),
            sensor: Text::const_new(STATUS),
            values,
            ..Record::default()
        });
    }

    /// Writes what was added, and announces what was dropped. At the `last` write, all of it.
    fn write(&self, last: bool) {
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
        if let Some(error) =
            self.outbox.borrow().trouble.as_ref().filter(|_| !was_failing && self.running.get())
        {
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
pub(crate) fn random_id() -> String {
    let mut bytes = [0; 8];
    SystemRandom::new().fill(&mut bytes).expect("the kernel has randomness");
    hex::encode(bytes)
}
