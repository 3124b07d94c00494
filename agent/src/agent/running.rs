//! The tasks of a running agent: one for each sensor and sink, and a few for the outbox.

use std::{collections::HashMap, path::PathBuf, rc::Rc, time::Duration};

use anyhow::Result;
use tokio::task::{AbortHandle, spawn_blocking, spawn_local, yield_now};
use umfeld_model::{Fields, Record, Text, Time, Value, gaps::REMOVED};

use super::{Agent, sensing::sense};
use crate::{
    clock::{Jump, Uptime},
    config::{Config, units::show_duration},
    sensors::Context,
    sinks::Sink,
};

/// Sees each record as it is added.
pub type Tap = Box<dyn Fn(&Record)>;

pub struct Running {
    agent: Rc<Agent>,
    root: PathBuf,
    /// With the settings that each was started with.
    sensors: HashMap<Text, (Option<toml::Value>, Task)>,
    sinks: Vec<(Rc<Sink>, [Task; 2])>,
    /// Started anew at each reload.
    others: Vec<Task>,
}

/// Ends when it is dropped.
struct Task(AbortHandle);

impl Task {
    fn spawn(work: impl Future<Output = ()> + 'static) -> Self {
        Self(spawn_local(work).abort_handle())
    }
}

impl Drop for Task {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Running {
    /// `config` is what the agent was opened with. `root` is where `proc/` and `sys/` are.
    pub fn start(agent: Rc<Agent>, config: Config, root: PathBuf, tap: Option<Tap>) -> Self {
        agent.running.set(true);
        agent.tap.replace(tap);
        agent.memo.borrow_mut().sensors.clear();
        agent.memo.borrow_mut().sinks.clear();
        let latest = agent.outbox.borrow().journal.latest_time();
        if agent.folder.mark_running() {
            let from = latest.map(|time| ("from", Time::saturating(time).to_string().into()));
            agent.announce("unclean_exit", "the last run was killed, crashed or lost power", from);
        }
        agent.announce("started", concat!("umfeld ", env!("CARGO_PKG_VERSION")), agent.config_detail());
        let mut running = Self { agent, root, sensors: HashMap::new(), sinks: Vec::new(), others: Vec::new() };
        running.spawn_tasks(config);
        running
    }

    /// Switches to a new config. If there is none, or switching fails, the old one stays.
    pub fn reload(&mut self, config: Result<Config>) {
        match config.and_then(|mut config| self.agent.switch_to(&mut config).map(|()| config)) {
            Ok(config) => {
                say!("reloaded the config");
                self.agent.announce("reloaded", "the config was read again", self.agent.config_detail());
                self.spawn_tasks(config);
            }
            Err(error) => {
                say!("the old config stays in force: {error:#}");
                self.agent.announce("reload_refused", "the new config is not valid, so the old one stays", None);
            }
        }
    }

    /// Syncs, and then gives the sinks one attempt within `patience`.
    pub async fn stop(self, reason: &str, patience: Duration) -> Result<()> {
        let agent = self.agent.clone();
        // A delivery that is under way may finish: ending it would repeat its records.
        drop(self.sensors);
        agent.announce("stopped", reason, None);
        agent.close()?;
        agent.folder.mark_stopped();
        let sinks = agent.sinks.borrow().clone();
        agent.clock.timeout(patience, futures_util::future::join_all(sinks.iter().map(|sink| sink.drain(false)))).await;
        drop((self.sinks, self.others));
        agent.running.set(false);
        agent.tap.take();
        Ok(())
    }

    fn spawn_tasks(&mut self, config: Config) {
        let agent = &self.agent;
        agent.remember_setup();
        agent.announce_privacy_trouble();
        let mut old = std::mem::take(&mut self.sensors);
        for name in old.keys().filter(|name| config.sensors.iter().all(|new| new.name != **name)) {
            let values = [("subject", name.as_str()), ("state", REMOVED), ("reason", "it is no longer in the config")];
            agent.record_status(Fields::from_iter(values));
        }
        old.retain(|name, (settings, _)| {
            config.sensors.iter().any(|new| new.name == *name && new.settings == *settings)
        });
        for (sensor, slot) in config.sensors.into_iter().zip(agent.sensors.borrow().iter()) {
            let name = sensor.name.clone();
            let running = old.remove(&name).unwrap_or_else(|| {
                let cx = Context {
                    clock: agent.clock.clone(),
                    root: self.root.clone(),
                    position: agent.position.clone(),
                    every: sensor.every,
                };

                (sensor.settings.clone(), Task::spawn(sense(agent.clone(), slot.clone(), sensor, cx)))
            });
            self.sensors.insert(name, running);
        }
        let sinks = agent.sinks.borrow();
        self.sinks.retain(|(old, _)| sinks.iter().any(|sink| Rc::ptr_eq(old, sink)));
        for sink in sinks.iter() {
            if !self.sinks.iter().any(|(old, _)| Rc::ptr_eq(old, sink)) {
                let (agent, own) = (agent.clone(), sink.clone());
                let tasks = [Task::spawn(deliver(agent, own.clone())), Task::spawn(async move { own.keep_up().await })];
                self.sinks.push((sink.clone(), tasks));
            }
        }
        self.others = vec![
            Task::spawn(sync(agent.clone(), config.outbox.sync_every)),
            Task::spawn(announce_jumps(agent.clone())),
            Task::spawn(write(agent.clone())),
        ];
        self.others.extend(config.deployment.map(|deployment| Task::spawn(deployment.follow(agent.clone()))));
    }
}

impl Agent {
    /// Records something that happened to the agent as a whole.
    pub fn announce(&self, state: &str, reason: &str, detail: impl IntoIterator<Item = (&'static str, Value)>) {
        let mut values = Fields::from_iter([("subject", "agent"), ("state", state), ("reason", reason)]);
        values.extend(detail);
        self.record_status(values);
    }
}

/// Being woken puts this task behind the tick's other sensors, so a tick makes one write.
async fn write(agent: Rc<Agent>) {
    loop {
        agent.write(false);
        agent.added.notified().await;
    }
}

/// Syncs at most once a period, and sets no timer while there is nothing to sync.
async fn sync(agent: Rc<Agent>, every: Duration) {
    /// While the disk syncs within this, handing over to a worker and back costs more than it saves.
    const QUICK: Duration = Duration::from_millis(20);
    let (mut due, mut quick, mut failing) = (Uptime::ZERO, false, false);
    let mut written = Box::pin(agent.written.notified());
    loop {
        written.as_mut().await;
        agent.clock.sleep_until(due).await;
        // Let this tick's records in first, and its requests out: their answers then come meanwhile.
        for _ in 0..3 {
            yield_now().await;
        }
        written.set(agent.written.notified());
        let began = agent.clock.now();
        due = agent.clock.tick_after(began, every);
        agent.save_memo();
        let job = agent.outbox.borrow_mut().journal.sync_job();
        let result = match job {
            Ok(Some(job)) if quick => job.run(),
            Ok(Some(job)) => {
                let _awake = agent.clock.stay_awake();
                spawn_blocking(|| job.run()).await.unwrap_or_else(|error| Err(error.into()))
            }
            other => other.map(drop),
        };
        quick = agent.clock.now() - began < QUICK.min(every / 4);
        if let Err(error) = &result {
            if !failing {
                say!("outbox: cannot sync, and will try again: {error}");
            }
            agent.written.notify_waiters();
        }
        failing = result.is_err();
    }
}

/// Sends once a period, and sets no timer while nothing is queued or the sink waits for something.
async fn deliver(agent: Rc<Agent>, sink: Rc<Sink>) {
    /// However often its `send_when` turns true.
    const HURRIED_EVERY: Duration = Duration::from_secs(1);
    let (clock, mut began) = (&agent.clock, Uptime::ZERO);
    let mut due = if sink.queued() > 0 { clock.now() } else { clock.tick_after(clock.now(), sink.every) };
    loop {
        while sink.queued() == 0 {
            agent.written.notified().await;
        }
        while sink.turn_or_urgency(due).await.is_none() {
            due = due.min(began + HURRIED_EVERY);
        }
        // Let this tick's records in first.
        yield_now().await;
        began = clock.now();
        if sink.drain(false).await.is_ok() {
            due = clock.tick_after(began, sink.every);
        }
        agent.announce_losses();
    }
}

async fn announce_jumps(agent: Rc<Agent>) {
    let mut jumps = agent.clock.jumps();
    while let Some(jump) = jumps.recv().await {
        match jump {
            Jump::Suspend { span } => {
                let reason = format!("the device was suspended for {}", show_duration(span));
                agent.announce("suspended", &reason, Some(("duration_s", Value::rounded(span.as_secs_f64(), 1))));
            }
            Jump::Step { millis } => {
                let (span, way) =
                    (Duration::from_millis(millis.unsigned_abs()), if millis < 0 { "back" } else { "forward" });
                let reason = format!("the clock was set {way} by {}", show_duration(span));
                agent.announce("clock_step", &reason, Some(("step_s", Value::rounded(millis as f64 / 1000.0, 3))));
            }
        }
    }
}
