//! Traffic counters, from `/proc/net/dev`.

use std::collections::HashMap;

use async_trait::async_trait;
use umfeld_model::{Fields, Text};

use super::proc_file::{ProcFile, lines, number, words};
use crate::{
    config::Setting,
    sensors::{Context, Key, Kind, Reading, Sensor, State, Trouble},
};

pub const KIND: Kind = Kind {
    about: "Traffic, summed over interfaces. The counters start at the kernel's, and never go backwards while \
            the agent runs, even when an interface is reset or removed.",
    settings: &[Setting {
        name: "interfaces",
        default: "the hardware ones, or else all but `lo`",
        about: "Names of the interfaces to count. The default counts traffic through a bridge or VPN once.",
    }],
    keys: &[
        Key("rx_bytes", "Received"),
        Key("rx_packets", "Received"),
        Key("rx_errors", "Bad packets received"),
        Key("rx_dropped", "Received, and not processed"),
        Key("tx_bytes", "Sent"),
        Key("tx_packets", "Sent"),
        Key("tx_errors", "Could not be sent"),
        Key("tx_dropped", "Dropped before sending"),
    ],
    ..Kind::new("network", |section| {
        let traffic = Traffic { chosen: section.get("interfaces")?, ..Traffic::default() };
        Ok(Box::new(Network { file: ProcFile::new("proc/net/dev"), traffic }))
    })
};

/// In the order of the first keys.
type Counters = [u64; 8];

struct Network {
    file: ProcFile,
    traffic: Traffic,
}

#[async_trait(?Send)]
impl Sensor for Network {
    async fn read(&mut self, cx: &Context) -> Result<Reading, Trouble> {
        let is_hardware =
            |name: &str| cx.root.join("sys/class/net").join(name).join("device").exists();
        self.file.read(cx, |text| self.traffic.update(text, is_hardware))?;
        if let Some(chosen) = &self.traffic.chosen
            && !chosen.iter().any(|name| self.traffic.interfaces.contains_key(name))
        {
            let reason = format!("no interface is named {}", chosen.join(" or "));
            return Err(Trouble::new(State::Absent, reason, "compare `interfaces` with `ip link`"));
        }
        let mut values = Fields::with_capacity(KIND.keys.len());
        for (Key(key, _), total) in KIND.keys.iter().zip(self.traffic.totals) {
            values.add(key, total);
        }
        Ok(Reading::of(values))
    }
}

#[derive(Default)]
struct Traffic {
    chosen: Option<Vec<Text>>,
    interfaces: HashMap<Text, Interface>,
    totals: Counters,
}

struct Interface {
    hardware: bool,
    before: Counters,
    /// `None` until it is seen in the present reading.
    now: Option<Counters>,
}

impl Traffic {
    fn update(&mut self, text: &[u8], is_hardware: impl Fn(&str) -> bool) -> Option<()> {
        let first = self.interfaces.is_empty();
        for line in lines(text).skip(2).filter(|line| !line.is_empty()) {
            let (name, now) = parse(line)?;
            // A new name may be a renamed interface, whose past traffic has been counted.
            let before = if first { Counters::default() } else { now };
            let new = || Interface { hardware: is_hardware(&name), before, now: None };
            self.interfaces.entry(name.clone()).or_insert_with(new).now = Some(now);
        }
        let any_hardware =
            self.interfaces.values().any(|interface| interface.hardware && interface.now.is_some());
        self.interfaces.retain(|name, interface| {
            let Some(now) = interface.now.take() else { return false };
            let usual = if any_hardware { interface.hardware } else { name != "lo" };
            if self.chosen.as_ref().map_or(usual, |chosen| chosen.contains(name)) {
                for ((total, now), before) in self.totals.iter_mut().zip(now).zip(interface.before)
                {
                    // A counter that is lower than before has started again from zero.
                    *total = total.saturating_add(now.checked_sub(before).unwrap_or(now));
                }
            }
            interface.before = now;
            true
        });
        Some(())
    }
}

fn parse(line: &[u8]) -> Option<(Text, Counters)> {
    let colon = line.iter().position(|&byte| byte == b':')?;
    let mut columns = words(&line[colon + 1..]);
    let mut counters = Counters::default();
    for (at, counter) in counters.iter_mut().enumerate() {
        // Four more columns on receiving stand before those on sending.
        *counter = number(columns.nth(if at == 4 { 4 } else { 0 })?)?;
    }
    Some((Text::from_utf8_lossy(line[..colon].trim_ascii()), counters))
}

#[cfg(test)]
mod tests {
    use procfs::FromRead;

    use super::*;

    fn received(traffic: &mut Traffic, interfaces: &[(&str, u64)]) -> u64 {
        let line = |(name, bytes): &(&str, u64)| format!("{name:>6}:{bytes}{}\n", " 0".repeat(15));
        let text = format!("head\nhead\n{}", interfaces.iter().map(line).collect::<String>());
        traffic.update(text.as_bytes(), |name| name.starts_with('e')).unwrap();
        traffic.totals[0]
    }

    #[test]
    fn totals_survive_resets_removals_and_renames() {
        let traffic = &mut Traffic::default();
        assert_eq!(received(traffic, &[("lo", 7), ("eth0", 100), ("eth1", 50), ("tun0", 90)]), 150);
        assert_eq!(received(traffic, &[("lo", 9), ("eth0", 110), ("tun0", 99)]), 160);
        assert_eq!(received(traffic, &[("eth0", 5)]), 165);
        assert_eq!(received(traffic, &[("enp1", 5)]), 165);
        assert_eq!(received(traffic, &[("enp1", 8)]), 168);
    }

    #[test]
    fn a_container_counts_its_virtual_interfaces() {
        assert_eq!(received(&mut Traffic::default(), &[("lo", 7), ("veth0", 100)]), 100);
    }

    #[test]
    fn this_machine_reads_as_procfs_reads_it() {
        let text = std::fs::read("/proc/net/dev").unwrap();
        let theirs = procfs::net::InterfaceDeviceStatus::from_read(&text[..]).unwrap().0;
        let ours: Vec<_> = lines(&text).skip(2).filter_map(parse).collect();
        assert_eq!(ours.len(), theirs.len());
        for (name, counters) in ours {
            let t = &theirs[name.as_str()];
            let received = [t.recv_bytes, t.recv_packets, t.recv_errs, t.recv_drop];
            assert_eq!(
                counters[..],
                [received, [t.sent_bytes, t.sent_packets, t.sent_errs, t.sent_drop]].concat()
            );
        }
    }
}
