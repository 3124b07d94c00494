//! A phone's sensors. Java's probes hand over raw observations, and the agent's own code decodes them.

mod bluetooth;
mod budget;
mod cell;
mod ears;
mod gps;
mod guard;
mod hardware;
mod obstacle;
mod stream;
mod system;
mod wifi;

pub(crate) use budget::Budget;
pub(crate) use ears::Ears;
use guard::guarded;
pub(crate) use hardware::comes_in_batches;
pub use obstacle::Obstacle;
use umfeld::{
    config::{Result, Section},
    sensors::{self, Kind, Sensor, bluetooth::Settings},
};

use crate::phone::Phone;

/// Checks a sensor's settings. Like its twin on Linux, it switches nothing on.
pub(crate) fn build(phone: &Phone, kind: &'static Kind, section: &Section) -> Result<Box<dyn Sensor>> {
    Ok(match kind.name {
        "wifi" => wifi::sensor(phone, sensors::wifi::max_age(section)?),
        "ble" => bluetooth::low_energy(phone, Settings::low_energy(section)?),
        "bluetooth" => bluetooth::classic(phone, Settings::classic(section)?),
        "gps" => guarded(phone, gps::obstacle, gps::Gps::new),
        "cell" => guarded(phone, cell::obstacle, cell::Cell),
        "cpu" => Box::new(system::Cpu::new(phone.clone())),
        "memory" => (kind.build)(section)?,
        "load" => guarded(phone, |_| Err(Obstacle::HiddenFromApps), |_| guard::Never),
        "network" => Box::new(system::Network(phone.clone())),
        "disk" => sensors::system::disk::sensor(Some(phone.folder().into()), false),
        "battery" => Box::new(system::Battery(phone.clone())),
        "temperature" => Box::new(system::Temperature(phone.clone())),
        "motion" => sensors::motion::sensor(section, hardware::Burst(phone.clone()))?,
        "screen" => Box::new(system::Screen::new(phone.clone())),
        name => {
            hardware::sensor(phone, name).ok_or_else(|| section.error("every", "a phone cannot run this sensor"))?
        }
    })
}

/// The permissions that the owner must grant for a sensor, without `android.permission.`.
pub fn permissions(sensor: &str, sdk: u32) -> &'static [&'static str] {
    // Android 12 and later ignore a request for the precise location alone.
    const ALL: &[&str] = &["ACCESS_FINE_LOCATION", "ACCESS_COARSE_LOCATION", "BLUETOOTH_SCAN", "BLUETOOTH_CONNECT"];
    match sensor {
        "bluetooth" if sdk >= 31 => ALL,
        "ble" if sdk >= 31 => &ALL[..3],
        "wifi" | "ble" | "bluetooth" | "gps" | "cell" => &ALL[..2],
        "steps" if sdk >= 29 => &["ACTIVITY_RECOGNITION"],
        _ => &[],
    }
}

/// Such as `02:1A:B0:00:00:01`.
fn mac(text: &str) -> Option<[u8; 6]> {
    hex::decode(text.replace(':', "")).ok()?.try_into().ok()
}
