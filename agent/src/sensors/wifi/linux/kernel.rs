//! What the sensors ask of the kernel's Wi-Fi stack. All of it blocks.

use std::{io, path::Path, time::Duration};

use nix::{errno::Errno, time::ClockId};
use umfeld_model::Text;
use wl_nl80211::{
    Ieee80211CapabilityInfo as Capability, Nl80211Attr as Attr, Nl80211BssInfo as Bss, Nl80211Command as Command,
    Nl80211InterfaceType, Nl80211Scan, Nl80211ScanFlags as Flags, Nl80211StationFlags, Nl80211StationInfo as Station,
};

use super::netlink::{dump, find, request};
use crate::sensors::system::sysfs::attribute;
use crate::{
    clock::Uptime,
    sensors::wifi::{
        elements::Elements,
        security,
        survey::{AccessPoint, Sighting},
    },
};

/// Starts a scan of all channels. It does not flush the kernel's list, which others rely on.
pub fn trigger(index: u32) -> io::Result<()> {
    let with = |flags| {
        // Of the many 6 GHz channels, visit those that access points are announced or expected on.
        let scan = Nl80211Scan::new(index).scan_flags(flags | Flags::Colocated6Ghz);
        request(Command::TriggerScan, scan.build()).map(drop)
    };
    // Probes should not give the device away, but not every driver can hide it, and none when joined.
    with(Flags::RandomAddr).or_else(|error| match error.raw_os_error().map(Errno::from_raw) {
        Some(Errno::EOPNOTSUPP) => with(Flags::empty()),
        _ => Err(error),
    })
}

/// The kernel's list of access points, whoever has scanned for them.
pub fn sightings(index: u32) -> io::Result<Vec<Sighting>> {
    let entries = dump(Command::GetScan, index)?;
    // Read here, because the event loop may get the list much later.
    let now = ClockId::CLOCK_BOOTTIME.now()?.into();
    let read = |entry: &Vec<Attr>| sighting(find!(entry, Attr::Bss(bss) => bss)?, now);
    Ok(entries.iter().filter_map(read).collect())
}

/// `None` for an entry that has no address or no age.
fn sighting(bss: &[Bss], now: Uptime) -> Option<Sighting> {
    // Both count suspend, but the second only in whole seconds. Not every driver gives the first.
    let exact = find!(bss, Bss::LastSeenBootTime(nanos) => Duration::from_nanos(*nanos));
    let age = find!(bss, Bss::SeenMsAgo(millis) => Duration::from_millis((*millis).into()));
    let at = exact.filter(|&at| at <= now).or_else(|| now.checked_sub(age?))?;

    let elements = find!(bss, Bss::RawInformationElements(bytes) => &bytes[..]);
    let elements = Elements(elements.unwrap_or_default());
    let privacy = find!(bss, Bss::Capability(bits) => bits.contains(Capability::Privacy));
    let access_point = AccessPoint {
        mac: find!(bss, Bss::Bssid(mac) => *mac)?,
        ssid: elements.clone().ssid().map(Vec::from),
        rssi_dbm: find!(bss, Bss::SignalMbm(hundredths) => hundredths / 100),
        freq_mhz: find!(bss, Bss::Frequency(mhz) => *mhz),
        security: privacy.and_then(|privacy| security::name(privacy, elements)),
    };
    Some(Sighting { access_point, at })
}

/// Whether the interface joins networks, rather than offering or monitoring one.
pub fn is_client(index: u32) -> bool {
    client(index).is_some()
}

fn client(index: u32) -> Option<Vec<Attr>> {
    let interface = request(Command::GetInterface, vec![Attr::IfIndex(index)]).ok()?.pop()?;
    interface.contains(&Attr::IfType(Nl80211InterfaceType::Station)).then_some(interface)
}

/// The access point of the first of these interfaces that has joined one.
pub fn joined(interfaces: &[Text]) -> Option<AccessPoint> {
    interfaces.iter().find_map(|name| {
        let folder = Path::new("/sys/class/net").join(name);
        attribute::<u8>(&folder, "carrier").filter(|&carrier| carrier == 1)?;
        let index = attribute(&folder, "ifindex")?;
        let interface = client(index)?;
        let peers = dump(Command::GetStation, index).ok()?;
        peers.iter().find_map(|peer| {
            let info = find!(peer, Attr::StationInfo(info) => &info[..]).unwrap_or_default();
            // A direct link to another client is in the list too.
            let flags = find!(info, Station::StationFlags(flags) => flags.set);
            if flags.is_some_and(|flags| flags.contains(Nl80211StationFlags::TdlsPeer)) {
                return None;
            }
            Some(AccessPoint {
                mac: find!(peer, Attr::Mac(mac) => *mac)?,
                ssid: find!(interface, Attr::SsidRaw(ssid) => ssid.clone()),
                rssi_dbm: find!(info, Station::Signal(dbm) => (*dbm).into()),
                freq_mhz: find!(interface, Attr::WiphyFreq(mhz) => *mhz),
                security: None,
            })
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_age_comes_from_the_clock_that_counts_suspend_and_is_never_made_up() {
        let heard_at = |times: &[Bss]| {
            let bss = [&[Bss::Bssid([2; 6])], times].concat();
            sighting(&bss, Duration::from_secs(1000)).map(|sighting| sighting.at.as_secs())
        };
        let boot_time = |seconds: u64| Bss::LastSeenBootTime(seconds * 1_000_000_000);
        assert_eq!(heard_at(&[Bss::SeenMsAgo(2000), boot_time(100)]), Some(100));
        assert_eq!(heard_at(&[Bss::SeenMsAgo(2000)]), Some(998));
        assert_eq!(heard_at(&[Bss::SeenMsAgo(2000), boot_time(5000)]), Some(998));
        assert_eq!(heard_at(&[Bss::SeenMsAgo(u32::MAX)]), None);
        assert_eq!(heard_at(&[]), None);
    }
}
