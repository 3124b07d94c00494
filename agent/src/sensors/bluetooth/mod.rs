//! Bluetooth scans. `beacon` decodes frames, `window` turns what was heard into nodes, and `linux`
//! does the hearing.

mod advertisement;
mod beacon;
pub(crate) mod class;
#[cfg(target_os = "linux")]
mod linux;
mod window;

use std::time::Duration;

pub use advertisement::Advertisement;
pub use beacon::{MARKS, Mark};
#[cfg(target_os = "linux")]
pub use linux::{Advertiser, Change, LONGEST_NAME};
pub use window::{Sighting, Wanted, Window};

use super::{Key, Kind, Sensor};
use crate::config::{
    self, Section, Setting,
    units::{duration, show_duration},
};

const SHORTEST_WINDOW: Duration = Duration::from_secs(1);
const LONGEST_WINDOW: Duration = Duration::from_secs(60);
/// The time between two windows, in which one scan stops and the next one starts.
const PAUSE: Duration = Duration::from_secs(1);

const ADAPTER: Setting = Setting {
    name: "adapter",
    default: "the first that is on",
    about: "The adapter to scan with, such as `\"hci0\"`.",
};
const TRUNCATED: Key = Key("truncated", "Present if the scan heard more than 2,000 addresses");
const MAC: Key = Key("mac", "Address, in lower case");
const RSSI: Key = Key("rssi_dbm", "Signal strength, the mean over the window");
const NAME: Key = Key("name", "What the device calls itself");

pub const BLE: Kind = Kind {
    about: "The Bluetooth Low Energy beacons in range, with what they broadcast.",
    every: Duration::from_secs(30),
    fastest: SHORTEST_WINDOW.saturating_add(PAUSE),
    settings: &[
        Setting {
            name: "window",
            default: "`\"5s\"`",
            about: "How long each scan listens: up to a minute, and a second less than `every`.",
        },
        Setting {
            name: "all",
            default: "`false`",
            about: "Also record devices that are not beacons, such as passing phones and headphones.",
        },
        ADAPTER,
    ],
    keys: &[TRUNCATED],
    node_keys: &[
        MAC,
        RSSI,
        Key(
            "kind",
            "`ibeacon`, `altbeacon`, `eddystone_uid`, `eddystone_eid`, `eddystone_url`, `eddystone_tlm`, `eddystone_etlm`, `ruuvi3`, `ruuvi5`, `bthome2` or `none`",
        ),
        NAME,
        Key("distance_m", "Estimated from the stated power. For BTHome, what the device measured"),
        Key("zone", "`immediate` (under 0.5 m), `near` (up to 2 m) or `far`"),
        Key("tx_power_dbm", "iBeacon and AltBeacon: at 1 m. Eddystone: at 0 m. Ruuvi: the radio's"),
        Key("uuid", "iBeacon and AltBeacon: the owner's id"),
        Key("major", "iBeacon and AltBeacon: the group"),
        Key("minor", "iBeacon and AltBeacon: the beacon in its group"),
        Key("company_id", "AltBeacon: the maker's Bluetooth company number"),
        Key("reserved", "AltBeacon: a byte for the maker's own use"),
        Key("namespace", "Eddystone-UID: the owner's id, in hex"),
        Key("instance", "Eddystone-UID: the beacon's id, in hex"),
        Key("eid", "Eddystone-EID: the rotating id, in hex"),
        Key("url", "Eddystone-URL: the link"),
        Key("adv_count", "Eddystone-TLM: advertisements since power-up"),
        Key("uptime_s", "Eddystone-TLM: time since power-up"),
        Key("battery_mv", "Eddystone-TLM and Ruuvi: battery voltage"),
        Key("temperature_c", "Eddystone-TLM and Ruuvi: temperature"),
        Key("humidity_pct", "Ruuvi: relative humidity"),
        Key("pressure_pa", "Ruuvi: air pressure"),
        Key("accel_x_mg", "Ruuvi: acceleration, in thousandths of g"),
        Key("accel_y_mg", "Ruuvi: likewise"),
        Key("accel_z_mg", "Ruuvi: likewise"),
        Key("movement", "Ruuvi 5: counts movements"),
        Key("sequence", "Ruuvi 5: counts measurements"),
        Key(
            "trigger_based",
            "BTHome: whether it sends only on events. Its objects follow, as in [bluetooth.md](bluetooth.md#bthome)",
        ),
        Key("encrypted", "BTHome: present if the objects are encrypted, and so left out"),
    ],
    scan: true,
    ..Kind::new("ble", |section| sensor(section, Settings::low_energy(section)?))
};

pub const CLASSIC: Kind = Kind {
    about: "The classic Bluetooth devices in range that are discoverable. These are people's phones, cars and headsets, so it runs only when the config names it.",
    every: Duration::from_secs(60),
    fastest: Duration::from_secs(5),
    settings: &[
        Setting {
            name: "window",
            default: "`\"12s\"`",
            about: "How long each scan lasts: up to a minute, and a second less than `every`. A full inquiry takes 10.24 s.",
        },
        ADAPTER,
    ],
    keys: &[TRUNCATED],
    node_keys: &[
        MAC,
        RSSI,
        NAME,
        Key("class", "The class of device, a 24-bit number"),
        Key(
            "major_class",
            "`computer`, `phone`, `network`, `audio_video`, `peripheral`, `imaging`, `wearable`, `toy`, `health`, `miscellaneous` or `uncategorized`",
        ),
    ],
    scan: true,
    unasked: None,
    ..Kind::new("bluetooth", |section| sensor(section, Settings::classic(section)?))
};

pub struct Settings {
    pub wanted: Wanted,
    pub window: Duration,
    pub adapter: Option<String>,
}

impl Settings {
    pub fn low_energy(section: &Section) -> config::Result<Self> {
        let all = section.get("all")?.unwrap_or(false);
        Self::read(section, if all { Wanted::LowEnergy } else { Wanted::Beacons }, Duration::from_secs(5))
    }

    pub fn classic(section: &Section) -> config::Result<Self> {
        Self::read(section, Wanted::Classic, Duration::from_secs(12))
    }

    fn read(section: &Section, wanted: Wanted, usual_window: Duration) -> config::Result<Self> {
        let usual_every = if wanted == Wanted::Classic { CLASSIC.every } else { BLE.every };
        let every = section.parsed("every", duration)?.unwrap_or(usual_every);
        let longest = every.saturating_sub(PAUSE).min(LONGEST_WINDOW);
        let window = section.parsed("window", duration)?.unwrap_or(usual_window.min(longest));
        if !(SHORTEST_WINDOW..=longest).contains(&window) {
            let [shortest, longest, every] = [SHORTEST_WINDOW, longest, every].map(show_duration);
            return Err(section
                .error("window", format!("does not fit a scan every {every}"))
                .help(format!("use from \"{shortest}\" to \"{longest}\"")));
        }
        let adapter = section.parsed("adapter", |name| match adapter_number(name) {
            Some(number) => Ok(format!("hci{number}")),
            None => Err("not the name of an adapter, such as \"hci0\""),
        })?;
        Ok(Self { wanted, window, adapter })
    }
}

fn adapter_number(name: &str) -> Option<u16> {
    name.strip_prefix("hci")?.parse().ok()
}

#[cfg(target_os = "linux")]
fn sensor(_: &Section, settings: Settings) -> config::Result<Box<dyn Sensor>> {
    Ok(Box::new(linux::Scanner::new(settings)))
}

#[cfg(not(target_os = "linux"))]
fn sensor(section: &Section, _: Settings) -> config::Result<Box<dyn Sensor>> {
    Err(section.error("every", "this platform lacks the sensor"))
}

#[cfg(test)]
mod tests {
    use crate::config::sensor;

    #[test]
    fn a_window_must_fit_its_period_and_the_usual_one_shrinks_to_fit() {
        for settings in ["", "every = '2s'", "window = '29s'", "all = true\nadapter = 'hci1'"] {
            assert!(sensor("ble", settings).is_ok(), "{settings}");
        }
        for (name, settings, message) in [
            ("ble", "window = '30s'", "from \"1s\" to \"29s\""),
            ("ble", "window = '100ms'", "from \"1s\""),
            ("ble", "every = '1h'\nwindow = '2m'", "to \"1m\""),
            ("ble", "adapter = '../hci0'", "such as \"hci0\""),
            ("ble", "all = 'yes'", "expected a boolean"),
            ("bluetooth", "all = true", "unknown key"),
        ] {
            let error = sensor(name, settings).err().unwrap().to_string();
            assert!(error.contains(message), "{error}");
        }
    }
}
