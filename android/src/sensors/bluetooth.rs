//! BLE scans and classic discovery.

use std::{rc::Rc, time::Duration};

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::{Value as Json, json};
use umfeld::{
    clock::{Clock, Uptime},
    config::android::BLE_STAYS_ON_UNDER,
    sensors::{
        Context, Reading, Sensor, State, Trouble,
        bluetooth::{Advertisement, MARKS, Mark, Settings, Sighting, Wanted, Window},
    },
};
use umfeld_model::Fields;

use super::{Obstacle, budget::Budget, guarded, mac, obstacle::radio, permissions};
use crate::{
    facts::Facts,
    phone::{Attention, Call, Phone},
};

/// Android silently ignores an app that starts 5 scans in 30 s.
const STARTS: u32 = 4;
const STARTS_PERIOD: Duration = Duration::from_secs(30);
/// Android stops scanning for a client after 10 minutes.
const RESTART_AFTER: Duration = Duration::from_secs(4 * 60);
/// A window that ends this much too late was slept through, and says nothing of now.
const OVERRUN: Duration = Duration::from_secs(5);
const CLOSING_PATIENCE: Duration = Duration::from_secs(5);
const RESET: &str = "if this lasts, switch Bluetooth off and on";

pub fn low_energy(phone: &Phone, Settings { wanted, window, .. }: Settings) -> Box<dyn Sensor> {
    guarded(phone, low_energy_obstacle, move |phone| LowEnergy::new(phone, wanted, window))
}

pub fn low_energy_obstacle(facts: &Facts) -> Result<(), Obstacle> {
    obstacle(facts, "ble", "bluetooth_le")
}

pub fn classic(phone: &Phone, Settings { window, .. }: Settings) -> Box<dyn Sensor> {
    guarded(phone, |facts| obstacle(facts, "bluetooth", "bluetooth"), move |phone| Classic { phone, window })
}

fn obstacle(facts: &Facts, sensor: &str, feature: &str) -> Result<(), Obstacle> {
    radio(facts, feature)?;
    let mut nearby = permissions(sensor, facts.sdk).iter().filter(|name| name.starts_with("BLUETOOTH"));
    Obstacle::NearbyDevicesDenied.unless(nearby.all(|name| facts.has(name)))?;
    Obstacle::BluetoothOff.unless(!facts.bluetooth.off)
}

/// An advertisement, an answer to an inquiry, or the end of the scan.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Heard {
    mac: String,
    rssi: Option<i16>,
    /// In hex, as it was sent.
    data: String,
    name: Option<String>,
    class: Option<u32>,
    /// `BluetoothDevice.DEVICE_TYPE_*`
    device_type: u8,
    /// `ScanCallback.SCAN_FAILED_*`
    failed: Option<i32>,
}

fn hear(window: &mut Window, batch: Vec<Heard>) -> Result<(), Trouble> {
    const LOW_ENERGY_ONLY: u8 = 2;
    const TOO_FREQUENTLY: i32 = 6;
    for heard in batch {
        if let Some(code) = heard.failed {
            let state = if code == TOO_FREQUENTLY { State::Throttled } else { State::Failed };
            return Err(Trouble::new(state, format!("Android could not scan (error {code})"), RESET));
        }
        let mut advertisement = Advertisement::parse(&hex::decode(heard.data).unwrap_or_default());
        advertisement.name = advertisement.name.or(heard.name.filter(|name| !name.is_empty()).map(Into::into));
        let class = heard.class.filter(|_| heard.device_type != LOW_ENERGY_ONLY);
        if let Some(mac) = mac(&heard.mac) {
            window.hear(Sighting { mac, rssi_dbm: heard.rssi, class, advertisement });
        }
    }
    Ok(())
}

async fn start(phone: &Phone, probe: &'static str, with: Json) -> Result<Call, Trouble> {
    let mut call = phone.call(probe, with);
    let started: bool = call.first().await?;
    started.then_some(call).ok_or_else(|| Trouble::new(State::Failed, "Android refused to start a scan", RESET))
}

async fn listen(call: &mut Call, window: &mut Window, span: Duration, clock: &Clock) -> Result<(), Trouble> {
    let end = clock.now() + span;
    loop {
        tokio::select! {
            biased;
            () = clock.sleep_until(end) => break,
            batch = call.next() => hear(window, batch?)?,
        }
    }
    let slept =
        || Trouble::new(State::Stale, "the phone slept during the scan", "exempt the app from battery optimisation");
    (clock.now() < end + OVERRUN).then_some(()).ok_or_else(slept)
}

/// Ends a scan, and adds what Java still held.
async fn finish(call: Call, window: &mut Window, cx: &Context) -> Result<(), Trouble> {
    let hangs = || Trouble::new(State::Stale, "Android does not end the scan", RESET);
    let batches = cx.clock.timeout(CLOSING_PATIENCE, call.finish()).await.ok_or_else(hangs)??;
    batches.into_iter().try_for_each(|batch| hear(window, batch))
}

pub struct LowEnergy {
    phone: Phone,
    wanted: Wanted,
    window: Duration,
    budget: Rc<Budget>,
    /// Between readings, only if they are too frequent for a scan each.
    scan: Option<Scan>,
}

struct Scan {
    call: Call,
    since: Uptime,
    filtered: bool,
    _awake: Attention,
}

#[async_trait(?Send)]
impl Sensor for LowEnergy {
    async fn read(&mut self, cx: &Context) -> Result<Reading, Trouble> {
        let (wanted, mut facts) = (self.wanted, self.phone.facts());
        let (mut scan, mut window) = loop {
            // Android suspends a scan without filters while the screen is off.
            let filtered = wanted == Wanted::Beacons || !facts.borrow().screen_on;
            let mut scan = self.scan(filtered, cx.every / 4).await?;
            let mut window = Window::new(wanted);
            tokio::select! {
                biased;
                _ = facts.wait_for(|facts| !facts.screen_on), if !filtered => continue,
                heard = listen(&mut scan.call, &mut window, self.window, &cx.clock) => heard?,
            }
            break (scan, window);
        };
        let shortfall = (wanted != Wanted::Beacons && scan.filtered).then(|| Box::new(Obstacle::ScreenOff.into()));
        if cx.every < BLE_STAYS_ON_UNDER {
            while scan.call.has_answer() {
                hear(&mut window, scan.call.next().await?)?;
            }
            self.scan = Some(scan);
        } else {
            finish(scan.call, &mut window, cx).await?;
        }
        Ok(Reading { shortfall, ..window.reading() })
    }
}

impl LowEnergy {
    pub fn new(phone: Phone, wanted: Wanted, window: Duration) -> Self {
        Self { budget: phone.budget("ble-starts", STARTS, STARTS_PERIOD), phone, wanted, window, scan: None }
    }

    /// One window of a scan that stays on and has no filters, for a screen that the owner looks at.
    pub async fn hear_all(&mut self) -> Result<Vec<Fields>, Trouble> {
        let (mut scan, mut window) = (self.scan(false, Duration::ZERO).await?, Window::new(self.wanted));
        listen(&mut scan.call, &mut window, self.window, &self.phone.clock).await?;
        self.scan = Some(scan);
        Ok(window.reading().nodes.unwrap_or_default())
    }

    pub fn switch_off(&mut self) {
        self.scan = None;
    }

    /// The scan that is running, if it will do, or else a new one if the budget allows it within `patience`.
    async fn scan(&mut self, filtered: bool, patience: Duration) -> Result<Scan, Trouble> {
        let clock = self.phone.clock.clone();
        let now = clock.now();
        if let Some(mut scan) =
            self.scan.take().filter(|scan| scan.filtered == filtered && now < scan.since + RESTART_AFTER)
        {
            // What came between two windows belongs to neither.
            while scan.call.has_answer() {
                hear(&mut Window::new(self.wanted), scan.call.next().await?)?;
            }
            return Ok(scan);
        }
        if self.budget.free_at() > now + patience {
            return Err(Trouble::new(State::Throttled, "Android allows only a few scans to start in 30 s", ""));
        }
        self.budget.freed(&clock).await;
        self.budget.spend(clock.now());
        let filters = if filtered { filters() } else { Vec::new() };
        let call = start(&self.phone, "bluetooth.scan", json!({"filters": filters})).await?;
        self.budget.confirm(clock.now());
        Ok(Scan { call, since: clock.now(), filtered, _awake: self.phone.attend() })
    }
}

/// The radio applies these itself, so that only beacons wake the processor.
fn filters() -> Vec<Json> {
    let filters = |mark: &Mark| match *mark {
        Mark::Manufacturer(company, start) => vec![json!({"company": company, "starts_with": start})],
        // Some controllers match only a listed service, and BTHome sends only its data.
        Mark::Service(service) => {
            let uuid = format!("0000{service:04x}-0000-1000-8000-00805f9b34fb");
            vec![json!({"service_data": uuid}), json!({"service": uuid})]
        }
    };
    MARKS.iter().flat_map(filters).collect()
}

struct Classic {
    phone: Phone,
    window: Duration,
}

#[async_trait(?Send)]
impl Sensor for Classic {
    async fn read(&mut self, cx: &Context) -> Result<Reading, Trouble> {
        let (_awake, mut window) = (self.phone.attend(), Window::new(Wanted::Classic));
        let mut call = start(&self.phone, "bluetooth.discover", json!({})).await?;
        listen(&mut call, &mut window, self.window, &cx.clock).await?;
        finish(call, &mut window, cx).await?;
        Ok(window.reading())
    }
}
