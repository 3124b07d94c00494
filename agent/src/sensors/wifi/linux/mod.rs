//! The sensor on Linux: it scans, has a network manager scan, or listens to the scans of others.

mod adapter;
mod kernel;
mod netlink;
mod radio;
mod start;
mod sweeps;

use std::{io, time::Duration};

use adapter::Adapter;
use async_trait::async_trait;
pub use kernel::joined;
use nix::errno::Errno;
use radio::Radio;
use start::{Answer, Way, ask_for_scan};
use sweeps::{BETWEEN_PARTS, Sweeps};
use umfeld_model::Fields;

use crate::{
    clock::Uptime,
    config::units::show_duration,
    sensors::{Context, Reading, Sensor, State, Trouble, Worker},
};

/// For a scan and for the wait until the radio is free. The kernel forgets networks after as long.
const SCAN_WITHIN: Duration = Duration::from_secs(30);
/// A busy radio is asked again when a scan ends, or else after this time.
const BUSY_PAUSE: Duration = Duration::from_secs(2);
/// Asking is work for the manager, and may fill its log.
const REFUSAL_HOLDS: Duration = Duration::from_secs(60);

const LISTENING: &str = "listening to other programs' scans";

pub struct Wifi {
    max_age: Duration,
    radio: Radio,
    worker: Worker<Answer>,
    way: Option<Way>,
    /// Only while the agent may not scan: otherwise the scans of others need not wake it.
    listener: Option<Listener>,
}

struct Listener {
    sweeps: Sweeps,
    refusal: Trouble,
    refused_at: Uptime,
    /// The latest scan that has not been reported, and when it ended.
    overheard: Option<(Vec<Fields>, Uptime)>,
}

#[async_trait(?Send)]
impl Sensor for Wifi {
    async fn read(&mut self, cx: &Context) -> Result<Reading, Trouble> {
        let listener = self.listener.take();
        let adapter = self.radio.ready(cx).await?;
        self.listener = listener.filter(|listener| listener.sweeps.index == adapter.index);
        if self.listener.as_ref().is_none_or(|it| cx.clock.now() >= it.refused_at + REFUSAL_HOLDS) {
            let outcome = cx.clock.timeout(SCAN_WITHIN, self.scan(&adapter, cx)).await;
            match outcome.unwrap_or_else(|| Err(no_scan(&adapter))) {
                Ok(Some(reading)) => return Ok(reading),
                Ok(None) => {}
                // If the adapter was blocked or pulled meanwhile, that is the cause to name.
                Err(trouble) => return self.radio.ready(cx).await.and(Err(trouble)),
            }
        }
        let listener = self.listener.as_mut().expect("a refusal leaves a listener");
        let (nodes, at) = listener.overheard.take().ok_or_else(|| listener.refusal.clone())?;
        Ok(reading(nodes, at, LISTENING, cx))
    }

    fn listens(&self) -> bool {
        true
    }

    async fn listen(&mut self, cx: &Context) -> Result<(), Trouble> {
        let Some(listener) = &mut self.listener else { return self.radio.changed().await };
        let outcome = tokio::select! {
            change = self.radio.changed() => change,
            outcome = listener.overhear(self.max_age, cx) => outcome,
        };
        outcome.inspect_err(|_| self.listener = None)
    }

    fn deadline(&self, _: &Context) -> Duration {
        SCAN_WITHIN + Duration::from_secs(10)
    }
}

impl Wifi {
    pub fn new(adapter: Option<String>, max_age: Duration) -> Self {
        let radio = Radio::new(adapter);
        Self { max_age, radio, worker: Worker::default(), way: None, listener: None }
    }

    /// `None` if nobody will scan for the agent, which then has a listener.
    async fn scan(&mut self, adapter: &Adapter, cx: &Context) -> Result<Option<Reading>, Trouble> {
        let (mut sweeps, overheard) = match self.listener.take() {
            Some(listener) => (listener.sweeps, Some(listener.overheard)),
            None => (Sweeps::follow(adapter.index)?, None),
        };
        loop {
            let (asked, adapter, before) = (cx.clock.now(), adapter.clone(), self.way);
            let job = move || ask_for_scan(&adapter, before).map_err(failure("start a scan"));
            match self.worker.run(job).await? {
                Answer::Started(way) => {
                    self.way = Some(way);
                    sweeps.restart();
                    let pause = if way == Way::Kernel { Duration::ZERO } else { BETWEEN_PARTS };
                    let sweep = sweeps.next(&cx.clock, pause).await?;
                    // One that was under way already may have covered only a few channels.
                    if sweep.began.is_some() {
                        let nodes = sweep.requested(asked, self.max_age)?;
                        // A manager may put the scan off, and another program's may come first.
                        if !nodes.is_empty() || way == Way::Kernel || sweep.is_wide() {
                            return Ok(Some(reading(nodes, sweep.ended, way.how(), cx)));
                        }
                    }
                }
                Answer::Busy => {
                    let end = sweeps.next(&cx.clock, Duration::ZERO);
                    cx.clock.timeout(BUSY_PAUSE, end).await.transpose()?;
                }
                Answer::Refused(refusal) => {
                    let overheard = match overheard {
                        Some(overheard) => overheard,
                        None => {
                            let past = sweeps.past(&cx.clock).await?;
                            past.overheard(self.max_age).map(|nodes| (nodes, past.ended))
                        }
                    };
                    self.way = None;
                    self.listener = Some(Listener { sweeps, refusal, refused_at: asked, overheard });
                    return Ok(None);
                }
            }
        }
    }
}

impl Listener {
    async fn overhear(&mut self, max_age: Duration, cx: &Context) -> Result<(), Trouble> {
        loop {
            let sweep = self.sweeps.next(&cx.clock, BETWEEN_PARTS).await?;
            if let Some(nodes) = sweep.overheard(max_age) {
                self.overheard = Some((nodes, sweep.ended));
                return Ok(());
            }
        }
    }
}

fn reading(nodes: Vec<Fields>, at: Uptime, how: &'static str, cx: &Context) -> Reading {
    Reading { time: Some(cx.clock.wall_at(at)), how: Some(how), ..Reading::scan(nodes) }
}

fn no_scan(adapter: &Adapter) -> Trouble {
    let reason = format!("{} finished no whole scan in {}", adapter.name, show_duration(SCAN_WITHIN));
    let remedy = "the radio may be busy joining a network; if this lasts, look at the logs of the \
                  kernel and the network manager";
    Trouble::new(State::Stale, reason, remedy)
}

/// What it means when nl80211 fails to do `what`.
fn failure(what: &str) -> impl Fn(io::Error) -> Trouble {
    move |error| {
        let (state, remedy) = match error.raw_os_error().map(Errno::from_raw) {
            Some(Errno::EPERM | Errno::EACCES | Errno::EAFNOSUPPORT) => {
                (State::Denied, "let the agent open netlink sockets (AF_NETLINK)")
            }
            Some(Errno::EOPNOTSUPP) => (State::Failed, "set `adapter` to an interface that `iw dev` lists as managed"),
            _ => (State::Failed, "look for driver errors in the kernel log"),
        };
        Trouble::new(state, format!("cannot {what}: {error}"), remedy)
    }
}
