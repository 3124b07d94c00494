//! The phone, as the sensors and the app see it: its facts, and calls to Java's probes.

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    path::{Path, PathBuf},
    rc::Rc,
    time::Duration,
};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value as Json, json};
use tokio::{
    sync::{
        mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel},
        watch,
    },
    task::spawn_local,
};
use umfeld::{
    clock::{Clock, Uptime},
    config::Platform,
    sensors::{State, Trouble},
};

pub use crate::power::Attention;
use crate::{
    facts::{Facts, Network, Switch},
    power::{PhoneTimepiece, Power},
    sensors::{self, Budget},
};

/// How long a probe may take to answer a plain question.
const PATIENCE: Duration = Duration::from_secs(8);

#[derive(Clone)]
pub struct Phone {
    pub clock: Clock,
    shared: Rc<Shared>,
}

struct Shared {
    power: Rc<Power>,
    folder: PathBuf,
    facts: watch::Sender<Facts>,
    calls: RefCell<HashMap<i64, UnboundedSender<Answer>>>,
    next_call: Cell<i64>,
    budgets: RefCell<HashMap<&'static str, Rc<Budget>>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Sample {
    pub at: Uptime,
    pub values: [f32; 3],
}

pub enum Answer {
    Data(Json),
    Samples(Vec<Sample>),
    Thrown(Thrown),
    /// The probe has switched its device off, and has handed over all that it heard.
    Closed,
}

#[derive(Deserialize)]
pub struct Thrown {
    /// It was a `SecurityException`.
    denied: bool,
    text: String,
}

impl Phone {
    pub(crate) fn start(power: Rc<Power>, folder: PathBuf, facts: Facts) -> Self {
        power.follow(&facts);
        let clock = Clock::start(PhoneTimepiece(power.clone()));
        let facts = watch::Sender::new(facts);
        let (calls, budgets) = Default::default();
        let shared = Rc::new(Shared { power, folder, facts, calls, next_call: Cell::new(1), budgets });
        let phone = Self { clock, shared };
        spawn_local(phone.clone().follow("facts.watch", Self::learn_facts));
        spawn_local(phone.clone().follow("wifi.watch", Self::learn_wifi));
        spawn_local(phone.clone().follow("bluetooth.watch", Self::learn_bluetooth));
        spawn_local(phone.clone().follow_network());
        phone
    }

    /// For Java's `Shell`, on the main thread.
    pub fn order(&self, order: &impl Serialize) {
        self.shared.power.host.order(order);
    }

    pub fn platform(&self) -> Platform {
        let phone = self.clone();
        Platform::Android(Rc::new(move |kind, section| sensors::build(&phone, kind, section)))
    }

    /// The app's own, which is left out of backups.
    pub fn folder(&self) -> &Path {
        &self.shared.folder
    }

    /// Android counts the scans of the whole app, so all who start them share the budget of this `name`.
    pub(crate) fn budget(&self, name: &'static str, most: u32, period: Duration) -> Rc<Budget> {
        let open = || Rc::new(Budget::open(self.folder().join(name), most, period, self.clock.now()));
        self.shared.budgets.borrow_mut().entry(name).or_insert_with(open).clone()
    }

    pub fn facts(&self) -> watch::Receiver<Facts> {
        self.shared.facts.subscribe()
    }

    pub fn fact<T>(&self, pick: impl FnOnce(&Facts) -> T) -> T {
        pick(&self.shared.facts.borrow())
    }

    /// Asks for the facts again. Android announces no change of a permission, or of the options for Wi-Fi scans.
    pub async fn refresh(&self) {
        let phone = self.clone();
        spawn_local(async move { phone.ask("wifi.switch", json!({})).await.map(|wifi| phone.learn_wifi(wifi)) });
        if let Ok(facts) = self.ask("facts.read", json!({})).await {
            self.learn_facts(facts);
        }
    }

    pub fn attend(&self) -> Attention {
        self.shared.power.attend()
    }

    /// Puts a question that has one answer.
    pub async fn ask<T: DeserializeOwned>(&self, probe: &'static str, question: Json) -> Result<T, Trouble> {
        self.start_probe(probe, question, false).first().await
    }

    /// Starts a probe, which runs until the call is dropped.
    pub fn call(&self, probe: &'static str, with: Json) -> Call {
        self.start_probe(probe, with, true)
    }

    fn start_probe(&self, probe: &'static str, with: Json, open: bool) -> Call {
        let id = self.shared.next_call.replace(self.shared.next_call.get() + 1);
        let (sender, answers) = unbounded_channel();
        self.shared.calls.borrow_mut().insert(id, sender);
        self.order(&json!({"do": "start", "call": id, "probe": probe, "with": with, "open": open}));
        Call { phone: self.clone(), id, probe, answers, open }
    }

    /// Deals with an event, and gives it back if the app must see it.
    pub(crate) fn take(&self, mut event: Json) -> Option<Json> {
        let (power, call) = (&self.shared.power, event["call"].as_i64().unwrap_or_default());
        match event["event"].as_str()? {
            "timer" => power.timer_rang(),
            "data" => self.answer(call, Answer::Data(event["data"].take())),
            "thrown" => self.answer(call, Answer::Thrown(Thrown::deserialize(event).ok()?)),
            "closed" => {
                power.probe_has_closed();
                self.answer(call, Answer::Closed);
            }
            "alarm" => {
                power.alarm_rang();
                return Some(event);
            }
            _ => return Some(event),
        }
        None
    }

    /// An answer to a call that has ended is of no use.
    pub(crate) fn answer(&self, call: i64, answer: Answer) {
        self.shared.calls.borrow().get(&call).map(|call| call.send(answer));
    }

    async fn follow<T: DeserializeOwned>(self, probe: &'static str, learn: fn(&Self, T)) {
        let mut call = self.call(probe, json!({}));
        loop {
            if let Ok(news) = call.next().await {
                learn(&self, news);
            }
        }
    }

    async fn follow_network(self) {
        let mut call = self.call("network.watch", json!({}));
        loop {
            // If Android will not say, sinks may try, unless they wait for an unmetered network.
            let network = call.next().await.unwrap_or_else(|_| Some(Network { metered: true, ..Network::default() }));
            self.learn(|known| Facts { network, ..known.clone() });
        }
    }

    fn learn_facts(&self, facts: Facts) {
        self.learn(|known| Facts {
            wifi: known.wifi,
            bluetooth: known.bluetooth,
            network: known.network.clone(),
            ..facts
        });
    }

    fn learn_wifi(&self, wifi: Switch) {
        self.learn(|known| Facts { wifi, ..known.clone() });
    }

    fn learn_bluetooth(&self, bluetooth: Switch) {
        self.learn(|known| Facts { bluetooth, ..known.clone() });
    }

    fn learn(&self, change: impl FnOnce(&Facts) -> Facts) {
        self.shared.facts.send_if_modified(|known| {
            let facts = change(known);
            self.shared.power.follow(&facts);
            std::mem::replace(known, facts) != *known
        });
    }
}

/// A running probe. Its futures may be dropped at any await without losing an answer.
pub struct Call {
    phone: Phone,
    id: i64,
    probe: &'static str,
    answers: UnboundedReceiver<Answer>,
    /// Java holds something that it must be told to close.
    open: bool,
}

impl Call {
    /// The answer that every probe gives at once, which the phone stays awake for.
    pub async fn first<T: DeserializeOwned>(&mut self) -> Result<T, Trouble> {
        let (_awake, clock, probe) = (self.phone.attend(), self.phone.clock.clone(), self.probe);
        clock.timeout(PATIENCE, self.next()).await.unwrap_or_else(|| {
            Err(Trouble::new(
                State::Stale,
                format!("Android does not answer {probe}"),
                "if this lasts, restart the phone",
            ))
        })
    }

    pub async fn next<T: DeserializeOwned>(&mut self) -> Result<T, Trouble> {
        loop {
            if let Answer::Data(data) = self.receive().await? {
                return self.read(data);
            }
        }
    }

    pub async fn samples(&mut self) -> Result<Vec<Sample>, Trouble> {
        loop {
            if let Answer::Samples(samples) = self.receive().await? {
                return Ok(samples);
            }
        }
    }

    /// Whether an answer has come and was not read yet.
    pub fn has_answer(&self) -> bool {
        !self.answers.is_empty()
    }

    /// Closes the probe, and gives the answers that were not read yet.
    pub async fn finish<T: DeserializeOwned>(mut self) -> Result<Vec<T>, Trouble> {
        self.close();
        let mut rest = Vec::new();
        loop {
            match self.receive().await? {
                Answer::Data(data) => rest.push(self.read(data)?),
                _ => return Ok(rest),
            }
        }
    }

    async fn receive(&mut self) -> Result<Answer, Trouble> {
        match self.answers.recv().await.expect("the phone holds the sender until the call is dropped") {
            Answer::Thrown(Thrown { denied: true, text }) => {
                Err(Trouble::new(State::Denied, text, "allow it in the app's settings"))
            }
            Answer::Thrown(Thrown { text, .. }) => {
                Err(Trouble::new(State::Failed, text, "if this lasts, restart the phone"))
            }
            answer => Ok(answer),
        }
    }

    fn read<T: DeserializeOwned>(&self, data: Json) -> Result<T, Trouble> {
        T::deserialize(data).map_err(|error| {
            Trouble::new(State::Failed, format!("{} gave a bad answer: {error}", self.probe), "report this as a bug")
        })
    }

    fn close(&mut self) {
        if std::mem::take(&mut self.open) {
            self.phone.shared.power.probe_is_closing();
            self.phone.order(&json!({"do": "close", "call": self.id, "probe": self.probe}));
        }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        self.phone.shared.calls.borrow_mut().remove(&self.id);
        self.close();
    }
}
