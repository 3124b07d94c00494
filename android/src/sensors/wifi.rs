//! Wi-Fi scans, within Android's budget.

use std::{rc::Rc, time::Duration};

use async_trait::async_trait;
use serde::Deserialize;
use serde_json::json;
use umfeld::{
    clock::Uptime,
    config::{
        android::{WIFI_PERIOD, WIFI_SCANS},
        units::show_duration,
    },
    sensors::{
        Context, Pace, Reading, Sensor, State, Trouble,
        wifi::{AccessPoint, Sighting, Sweep, security},
    },
};
use umfeld_model::Fields;

use super::{Obstacle, budget::Budget, guarded, mac, obstacle::radio};
use crate::{facts::Facts, phone::Phone};

/// The fastest even rate that the budget allows.
pub const SPACING: Duration = WIFI_PERIOD.checked_div(WIFI_SCANS).unwrap();
/// A tick that is this little ahead of the budget waits for it.
const SLACK: Duration = Duration::from_secs(2);
/// Android gives up on a scan after 15 s.
const PATIENCE: Duration = Duration::from_secs(20);
/// A request joins a scan that is under way, whose first channels were heard before it.
const JOINED: Duration = Duration::from_secs(5);

pub fn sensor(phone: &Phone, max_age: Duration) -> Box<dyn Sensor> {
    guarded(phone, obstacle, move |phone| Wifi {
        budget: budget(&phone),
        phone,
        max_age,
        limited: false,
        retrying: false,
    })
}

pub fn budget(phone: &Phone) -> Rc<Budget> {
    phone.budget("wifi-starts", WIFI_SCANS, WIFI_PERIOD)
}

pub fn obstacle(facts: &Facts) -> Result<(), Obstacle> {
    radio(facts, "wifi")?;
    Obstacle::WifiOff.unless(!facts.wifi.off)?;
    Obstacle::Doze.unless(!facts.dozing)
}

struct Wifi {
    phone: Phone,
    max_age: Duration,
    budget: Rc<Budget>,
    /// The config asks for more than the budget allows.
    limited: bool,
    /// The last scan failed, which stays the sensor's state while a retry waits for the budget.
    retrying: bool,
}

#[derive(Deserialize)]
pub struct Scan {
    /// False if the scan failed, and the results are an earlier one's.
    updated: bool,
    results: Vec<Heard>,
}

impl Scan {
    /// What was heard within `max_age`, whoever asked for it.
    pub fn recent(&self, now: Uptime, max_age: Duration) -> Vec<Fields> {
        self.sweep().survey.nodes(Uptime::ZERO, now, max_age)
    }

    fn sweep(&self) -> Sweep {
        let mut sweep = Sweep::default();
        sweep.survey.add(self.results.iter().filter_map(|heard| {
            let at = Duration::from_micros(heard.seen_us.max(0) as u64);
            Some(Sighting { access_point: heard.access_point()?, at })
        }));
        sweep
    }
}

/// A `ScanResult`, or a `WifiInfo`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Heard {
    bssid: String,
    ssid: Option<String>,
    /// From Android 13 on.
    ssid_hex: Option<String>,
    level: Option<i32>,
    frequency: Option<i32>,
    capabilities: String,
    seen_us: i64,
}

#[async_trait(?Send)]
impl Sensor for Wifi {
    async fn read(&mut self, cx: &Context) -> Result<Reading, Trouble> {
        let (clock, throttled) = (&cx.clock, self.phone.fact(|facts| !facts.wifi.unthrottled));
        self.limited = throttled && cx.every < SPACING;
        if throttled {
            Obstacle::WifiScanLimit.unless(self.retrying || self.budget.free_at() <= clock.now() + SLACK)?;
            self.budget.freed(clock).await;
        }
        let (_awake, asked) = (self.phone.attend(), clock.now());
        self.budget.spend(asked);
        self.retrying = true;
        let mut call = self.phone.call("wifi.scan", json!({}));
        let started: bool = call.first().await?;
        self.budget.confirm(clock.now());
        if !started {
            let remedy = "if this lasts, open the app once, and switch the hotspot off";
            return Err(Trouble::new(State::Throttled, "Android refused to start a scan", remedy));
        }
        let scan = clock.timeout(PATIENCE, call.next()).await.ok_or_else(|| {
            Trouble::new(State::Stale, format!("the scan gave no result within {}", show_duration(PATIENCE)), RESET)
        })??;
        let nodes = nodes(scan, asked, clock.now(), self.max_age)?;
        self.retrying = false;
        Ok(Reading {
            shortfall: self.limited.then(|| Box::new(Obstacle::WifiScanLimit.into())),
            ..Reading::scan(nodes)
        })
    }

    fn pace(&self) -> Pace {
        let free_at = self.budget.free_at().max(self.budget.last_start() + SPACING);
        if self.limited { Pace::After(free_at - SLACK) } else { Pace::Ticks }
    }
}

const RESET: &str = "if this lasts, switch Wi-Fi off and on";

fn nodes(scan: Scan, asked: Uptime, ended: Uptime, max_age: Duration) -> Result<Vec<Fields>, Trouble> {
    if !scan.updated {
        return Err(Trouble::new(State::Failed, "the scan failed", RESET));
    }
    let sweep = Sweep { began: Some(asked), ended, ..scan.sweep() };
    let nodes = sweep.requested(asked.saturating_sub(JOINED), max_age)?;
    if nodes.is_empty() && !scan.results.is_empty() {
        return Err(Trouble::new(State::Stale, "the scan gave only results from an earlier one", RESET));
    }
    Ok(nodes)
}

impl Heard {
    pub fn access_point(&self) -> Option<AccessPoint> {
        /// What Android shows to an app that may not know.
        const HIDDEN: [u8; 6] = [2, 0, 0, 0, 0, 0];
        let named = || self.ssid.clone().filter(|ssid| ssid != "<unknown ssid>").map(String::into_bytes);
        let ssid = self.ssid_hex.as_ref().and_then(|hex| hex::decode(hex).ok()).or_else(named);
        Some(AccessPoint {
            mac: mac(&self.bssid).filter(|&mac| mac != HIDDEN && mac != [0; 6])?,
            ssid: ssid.map(|ssid| if ssid.iter().all(|&byte| byte == 0) { Vec::new() } else { ssid }),
            rssi_dbm: self.level.filter(|&dbm| dbm > -127),
            freq_mhz: self.frequency.and_then(|mhz| mhz.try_into().ok()),
            security: security::of_capabilities(&self.capabilities),
        })
    }

    /// `WifiInfo` puts a name in quotes, and gives hex for one that is not UTF-8.
    pub fn joined(mut self) -> Option<AccessPoint> {
        let shown = self.ssid.take().unwrap_or_default();
        match shown.strip_prefix('"').and_then(|name| name.strip_suffix('"')) {
            Some(name) => self.ssid = Some(name.into()),
            None => self.ssid_hex = Some(shown).filter(|hex| !hex.is_empty()),
        }
        self.access_point()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(updated: bool, seen_s: &[f64]) -> Result<String, State> {
        let heard = |(last, seen): (usize, &f64)| Heard {
            bssid: format!("02:1A:B0:00:00:0{last}"),
            ssid: Some("<unknown ssid>".into()),
            seen_us: (seen * 1e6) as i64,
            ..Heard::default()
        };
        let scan = Scan { updated, results: seen_s.iter().enumerate().map(heard).collect() };
        let [asked, ended, max_age] = [1000, 1004, 15].map(Duration::from_secs);
        nodes(scan, asked, ended, max_age).map(|nodes| json!(nodes).to_string()).map_err(|trouble| trouble.state)
    }

    #[test]
    fn each_result_has_its_own_age_and_a_cached_list_is_never_a_scan() {
        let fresh = r#"[{"age_s":2,"mac":"02:1a:b0:00:00:01"},{"age_s":0,"mac":"02:1a:b0:00:00:02"}]"#;
        assert_eq!(read(true, &[100.0, 1001.5, 1003.9]), Ok(fresh.into()));
        assert_eq!(read(true, &[]), Ok("[]".into()));
        assert_eq!(read(true, &[100.0, 990.0]), Err(State::Stale));
        assert_eq!(read(false, &[1001.5]), Err(State::Failed));
    }

    #[test]
    fn the_joined_networks_name_is_unquoted_and_a_placeholder_is_no_access_point() {
        let joined = |bssid: &str, ssid: &str| {
            Heard { bssid: bssid.into(), ssid: Some(ssid.into()), ..Heard::default() }
                .joined()
                .map(|joined| joined.ssid)
        };
        assert_eq!(joined("02:1a:b0:00:00:01", "\"cafe\""), Some(Some(b"cafe".into())));
        assert_eq!(joined("02:1a:b0:00:00:01", "cafe"), Some(Some(vec![0xca, 0xfe])));
        assert_eq!(joined("02:1a:b0:00:00:01", "<unknown ssid>"), Some(None));
        assert_eq!(joined("02:00:00:00:00:00", "<unknown ssid>"), None);
    }
}
