//! Both radios at once, for a screen that shows what is in range. They are on for as long as this lives.

use std::time::Duration;

use serde_json::json;
use umfeld::{
    clock::Uptime,
    config::android::{WIFI_PERIOD, WIFI_SCANS},
    sensors::{Trouble, bluetooth::Wanted},
};
use umfeld_model::Fields;

use super::{
    Obstacle,
    bluetooth::{LowEnergy, low_energy_obstacle},
    wifi::{self, SPACING, Scan},
};
use crate::{
    facts::Facts,
    phone::{Call, Phone},
};

/// Long enough for a beacon that is heard once a second.
const WINDOW: Duration = Duration::from_secs(2);
/// An access point counts until the next scan is this late.
const OVERDUE: Duration = Duration::from_secs(15);
const UNTHROTTLED_SPACING: Duration = Duration::from_secs(6);

pub struct Ears {
    phone: Phone,
    beacons: LowEnergy,
    /// Hands over the results of every Wi-Fi scan, whoever started it.
    overhearing: Option<Call>,
    last_scan: Option<Scan>,
    next_scan: Uptime,
    /// The period of a running collection's Wi-Fi scans, which go first.
    pub collection_scans_every: Option<Duration>,
}

impl Ears {
    pub fn new(phone: Phone) -> Self {
        let beacons = LowEnergy::new(phone.clone(), Wanted::LowEnergy, WINDOW);
        Self {
            phone,
            beacons,
            overhearing: None,
            last_scan: None,
            next_scan: Uptime::ZERO,
            collection_scans_every: None,
        }
    }

    /// What is in the way of each kind of sensor.
    pub fn obstacles(facts: &Facts) -> [(&'static str, Option<Obstacle>); 2] {
        [("ble", low_energy_obstacle(facts).err()), ("wifi", wifi::obstacle(facts).err())]
    }

    /// Listens for one window. Gives what was heard, and why beacons are missing if no obstacle explains it.
    pub async fn hear(&mut self) -> (Vec<Fields>, Option<Trouble>) {
        let (clock, [(_, no_beacons), (_, no_wifi)]) = (self.phone.clock.clone(), self.phone.fact(Self::obstacles));
        let end = clock.now() + WINDOW;
        match no_wifi {
            Some(_) => (self.overhearing, self.last_scan) = (None, None),
            None => self.scan_if_due(),
        }
        let beacons = if no_beacons.is_some() {
            self.beacons.switch_off();
            Ok(Vec::new())
        } else {
            self.beacons.hear_all().await
        };
        clock.sleep_until(end).await;
        while let Some(call) = self.overhearing.as_mut().filter(|call| call.has_answer()) {
            self.last_scan = call.next().await.ok();
        }
        let longest_gap = self.spacing().into_iter().chain(self.collection_scans_every).min().unwrap_or_default();
        let max_age = longest_gap.max(SPACING) + OVERDUE;
        let mut nodes = self.last_scan.as_ref().map(|scan| scan.recent(clock.now(), max_age)).unwrap_or_default();
        let trouble = beacons.map(|beacons| nodes.extend(beacons)).err();
        (nodes, trouble)
    }

    /// Between its own scans. `None` if a collection needs the whole budget, and so scans often enough.
    fn spacing(&self) -> Option<Duration> {
        if self.phone.fact(|facts| facts.wifi.unthrottled) {
            return Some(UNTHROTTLED_SPACING);
        }
        // One more than fit in the period, since a collection's first scan comes between two ticks.
        let taken = self.collection_scans_every.map_or(0, |every| WIFI_PERIOD.div_duration_f64(every) as u32 + 1);
        WIFI_PERIOD.checked_div(WIFI_SCANS.saturating_sub(taken)).map(|spacing| spacing + WINDOW)
    }

    fn scan_if_due(&mut self) {
        self.overhearing.get_or_insert_with(|| self.phone.call("wifi.overhear", json!({})));
        let (now, Some(spacing)) = (self.phone.clock.now(), self.spacing()) else { return };
        let budget = wifi::budget(&self.phone);
        // However often the screen is opened, it takes no more than its share.
        let own = self.phone.budget("wifi-looks", WIFI_SCANS, WIFI_PERIOD);
        let leaves_enough = self.collection_scans_every.is_none() || own.last_start() + spacing <= now;
        let is_free = budget.free_at() + WINDOW <= now && leaves_enough || spacing == UNTHROTTLED_SPACING;
        if self.next_scan <= now && is_free {
            self.next_scan = now + spacing;
            [budget, own].iter().for_each(|budget| budget.spend(now));
            let phone = self.phone.clone();
            // If Android refuses, the last results stand until they are too old.
            tokio::task::spawn_local(async move { phone.ask::<bool>("wifi.start", json!({})).await });
        }
    }
}
