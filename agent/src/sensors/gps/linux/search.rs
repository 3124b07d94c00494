//! Finds a source, follows it, and finds one again.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    rc::Rc,
    time::Duration,
};

use super::{
    feed::{Ended, Feed},
    gpsd::Gpsd,
    ports::{self, Claim, Plug, Port},
    serial::{Baud, Heard, RATES, Serial, silent},
    settings::{LOCAL_GPSD, Settings, Source},
};
use crate::{
    clock::{Backoff, Clock, Uptime},
    sensors::{Context, State, Trouble},
};

/// No event tells that gpsd has started. Looking costs a connection attempt and two listings.
const LOOK_EVERY: Duration = Duration::from_secs(5);
/// Trying a port costs more: it looks through the open files of every process.
const RETRY_PORT_EVERY: Duration = Duration::from_secs(30);
/// gpsd cannot open a port that the agent has. So it gets time to restart,
const GPSD_RESTART: Duration = Duration::from_secs(30);
/// and to be told of a new device.
const GPSD_HOTPLUG_MS: u64 = 3000;

pub struct Search {
    settings: Settings,
    clock: Clock,
    root: PathBuf,
    feed: Rc<Feed>,
    /// Of the ports that are plugged in.
    notes: HashMap<Plug, Notes>,
    /// What the last receiver is recognised by under a new name.
    trace: Option<Trace>,
    /// The devices that gpsd had open, and when.
    with_gpsd: (Vec<String>, Uptime),
}

#[derive(Default)]
struct Notes {
    /// The rate at which it was heard to be a receiver.
    rate: Option<Baud>,
    /// What went wrong, and when to try again.
    setback: Option<(Trouble, Uptime)>,
    backoff: Backoff,
}

enum Trace {
    LastingName(PathBuf),
    /// Without udev, all that is known is that it is none of the ports that were there beside it.
    NoneOf(Vec<Plug>),
}

impl Search {
    pub fn new(settings: Settings, cx: &Context, feed: Rc<Feed>) -> Self {
        let (clock, root) = (cx.clock.clone(), cx.root.clone());
        let (notes, trace, with_gpsd) = Default::default();
        Self { settings, clock, root, feed, notes, trace, with_gpsd }
    }

    pub async fn run(mut self) {
        let mut backoff = Backoff::default();
        loop {
            let ended = match self.settings.source.clone() {
                Source::Auto => self.try_all().await,
                Source::Gpsd(address) => self.try_gpsd(&address).await.unwrap_or_else(Ended::Useless),
                Source::Device(path) => self.try_device(&path).await,
            };
            if let Ended::Lost(_) = ended {
                backoff = Backoff::default();
            }
            let (Ended::Lost(trouble) | Ended::Useless(trouble)) = ended;
            self.feed.fail(trouble);
            let wait = backoff.next(LOOK_EVERY);
            self.clock.sleep_until(self.clock.tick_after(self.clock.now() + wait / 2, wait)).await;
        }
    }

    async fn try_all(&mut self) -> Ended {
        let mut troubles = Vec::new();
        // Another root stands for another machine, of which this one's gpsd knows nothing.
        if self.root == Path::new("/") {
            match self.try_gpsd(LOCAL_GPSD).await {
                Ok(Ended::Useless(trouble)) => troubles.push(trouble),
                Ok(lost) => return lost,
                Err(_) => {}
            }
        }
        let (gpsd_runs, now_ms) = (!troubles.is_empty(), self.clock.wall().millis());
        let mut ports = ports::list(&self.dev());
        self.forget_all_but(&ports);
        ports.retain(|port| {
            let is_new = port.plug.since_ms.abs_diff(now_ms) < GPSD_HOTPLUG_MS;
            !(self.was_with_gpsd(port) || gpsd_runs && is_new)
        });
        let remedy = "plug in a receiver or start gpsd; for one on a built-in port, set `source`";
        let none = Trouble::new(State::Absent, "no receiver found", remedy);
        self.try_ports(ports, troubles, none).await
    }

    /// `Err` if gpsd does not answer.
    async fn try_gpsd(&mut self, address: &str) -> Result<Ended, Trouble> {
        let mut gpsd = Gpsd::connect(address, &self.clock).await?;
        let ended = self.feed.follow(&mut gpsd).await;
        if !gpsd.open_devices.is_empty() {
            self.with_gpsd = (gpsd.open_devices, self.clock.now());
        }
        Ok(ended)
    }

    fn was_with_gpsd(&self, port: &Port) -> bool {
        let (paths, at) = &self.with_gpsd;
        let mut theirs = paths.iter().filter_map(|path| Port::at(path.as_ref(), port.claim));
        self.clock.now() < *at + GPSD_RESTART && theirs.any(|theirs| theirs.plug == port.plug)
    }

    async fn try_device(&mut self, path: &Path) -> Ended {
        let path = path.strip_prefix("/dev").map_or(path.into(), |name| self.dev().join(name));
        let named = Port::at(&path, Claim::Certain);
        let ports = match &self.trace {
            None => Vec::from_iter(named),
            // By now the name in the config may be another device's.
            Some(Trace::LastingName(name)) => Vec::from_iter(Port::at(name, Claim::Certain).or(named)),
            Some(Trace::NoneOf(others)) => {
                let own = named.as_ref().map(|port| port.plug);
                let is_new = |port: &Port| !others.contains(&port.plug) && Some(port.plug) != own;
                named.into_iter().chain(ports::list(&self.dev()).into_iter().filter(is_new)).collect()
            }
        };
        self.forget_all_but(&ports);
        let (what, remedy) = if ports.is_empty() && path.exists() {
            ("is not a serial device", "correct `source`; `umfeld decode nmea` reads a log")
        } else {
            ("does not exist", "plug the receiver in, or set source = \"auto\"")
        };
        let none = Trouble::new(State::Absent, format!("{} {what}", path.display()), remedy);
        self.try_ports(ports, Vec::new(), none).await
    }

    /// Follows the first receiver among `ports`. Failing that, it gives the first trouble that
    /// is more than an absence, or else `none` with all that was tried.
    async fn try_ports(&mut self, ports: Vec<Port>, mut troubles: Vec<Trouble>, mut none: Trouble) -> Ended {
        for port in ports {
            if port.claim == Claim::Possible && !self.settings.probe {
                let reason = format!("{} was not opened", port.path.display());
                let remedy = "if that is the receiver, name it as `source` in [sensors.gps]";
                troubles.push(Trouble::new(State::Absent, reason, remedy));
                continue;
            }
            match self.try_port(&port).await {
                Ended::Useless(trouble) => troubles.push(trouble),
                lost => return lost,
            }
        }
        for trouble in troubles {
            if trouble.state != State::Absent {
                return Ended::Useless(trouble);
            }
            none = Trouble { reason: format!("{}; {}", none.reason, trouble.reason), ..trouble };
        }
        Ended::Useless(none)
    }

    async fn try_port(&mut self, port: &Port) -> Ended {
        let mut notes = self.notes.remove(&port.plug).unwrap_or_default();
        let ended = match &notes.setback {
            Some((trouble, retry_at)) if self.clock.now() < *retry_at => Ended::Useless(trouble.clone()),
            _ => match self.open(port, &mut notes).await {
                Ok(mut serial) => {
                    notes = Notes { rate: notes.rate, ..Notes::default() };
                    self.trace = Some(self.trace_of(port));
                    self.feed.follow(&mut serial).await
                }
                Err((trouble, retry_at)) => {
                    notes.setback = Some((trouble.clone(), retry_at));
                    Ended::Useless(trouble)
                }
            },
        };
        self.notes.insert(port.plug, notes);
        ended
    }

    /// The port at its receiver's rate, or else the trouble and when to try again.
    async fn open(&self, port: &Port, notes: &mut Notes) -> Result<Serial, (Trouble, Uptime)> {
        let mut rates = self.settings.baud.map_or(RATES.to_vec(), |baud| vec![baud]);
        rates.sort_by_key(|&rate| Some(rate) != notes.rate);
        let wait = notes.backoff.next(RETRY_PORT_EVERY);
        let later = |trouble| (trouble, self.clock.now() + wait / 2);
        let mut serial = Serial::open(&port.path, &self.clock).await.map_err(later)?;

        let claim = if notes.rate.is_some() { Claim::Certain } else { port.claim };
        let name = port.path.display();
        let no_nmea = |state| {
            let remedy = "if it is a receiver, check `baud`, or use gpsd, which also reads binary protocols";
            Trouble::new(state, format!("{name} sends no NMEA positions"), remedy)
        };
        match (serial.find_rate(&rates).await.map_err(later)?, claim) {
            (Heard::Receiver(rate), _) => {
                notes.rate = Some(rate);
                Ok(serial)
            }
            // Each opening may reset whatever this is, so it is left alone until it is replugged.
            (_, Claim::Possible) => Err((no_nmea(State::Absent), Uptime::MAX)),
            (Heard::Noise, Claim::Likely) => Err((no_nmea(State::Failed), Uptime::MAX)),
            (Heard::Noise, Claim::Certain) => Err(later(no_nmea(State::Failed))),
            (Heard::Nothing, _) => Err((silent(&port.path, "is silent"), Uptime::ZERO)),
        }
    }

    fn trace_of(&self, port: &Port) -> Trace {
        port.lasting_name(&self.dev()).map(Trace::LastingName).unwrap_or_else(|| {
            let plugs = ports::list(&self.dev()).into_iter().map(|other| other.plug);
            Trace::NoneOf(plugs.filter(|&plug| plug != port.plug).collect())
        })
    }

    fn forget_all_but(&mut self, ports: &[Port]) {
        self.notes.retain(|plug, _| ports.iter().any(|port| port.plug == *plug));
    }

    fn dev(&self) -> PathBuf {
        self.root.join("dev")
    }
}
