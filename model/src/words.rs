//! The standard names, which binary formats write as a number.
//!
//! The numbers are stored and sent: a change to this list needs new format versions.

use crate::Text;

/// A row writes the first eight in one byte. `packed` writes a word that follows the one before it
/// in about a bit, so each sensor's keys stand in the order in which it gives them.
#[rustfmt::skip]
pub(crate) const WORDS: &[&str] = &[
    // Keys.
    "mac", "ssid", "rssi_dbm", "freq_mhz", "security", "age_s", "name", "kind",
    "ssid_hex", "class", "major_class", "truncated",
    "lat", "lon", "alt_m", "speed_mps", "heading_deg", "accuracy_m", "satellites", "fix_time",
    "week_rollover", "fix_time_raw", "fix_age_s",
    "core", "usage_pct", "user_pct", "system_pct", "iowait_pct", "steal_pct", "cores", "since_boot",
    "mount", "file_system", "total_bytes", "free_bytes", "available_bytes", "buffers_bytes",
    "cached_bytes", "swap_total_bytes", "swap_free_bytes", "used_pct",
    "load_1m", "load_5m", "load_15m", "running_tasks", "tasks",
    "rx_bytes", "rx_packets", "rx_errors", "rx_dropped",
    "tx_bytes", "tx_packets", "tx_errors", "tx_dropped",
    "ap_mac", "ap_ssid", "ap_ssid_hex", "ap_rssi_dbm", "ap_freq_mhz",
    "level_pct", "charging", "plugged", "power_w", "voltage_v", "max_c",
    "illuminance_lux", "x_mps2", "y_mps2", "z_mps2", "x_ut", "y_ut", "z_ut",
    "uuid", "major", "minor", "tx_power_dbm", "distance_m", "zone", "company_id", "reserved",
    "namespace", "instance", "eid", "url", "adv_count", "uptime_s",
    "temperature_c", "humidity_pct", "pressure_pa", "accel_x_mg", "accel_y_mg", "accel_z_mg",
    "battery_mv", "movement", "sequence", "trigger_based", "encrypted", "packet_id", "humidity",
    "subject", "state", "reason", "remedy", "records", "from", "until", "cause", "sink", "source",
    "duration_s", "step_s",
    // Sensors.
    "status", "wifi", "ble", "bluetooth", "gps", "cpu", "memory", "load", "network", "disk",
    "battery", "temperature", "light", "acceleration", "magnetic_field",
    // Values.
    "working", "waiting", "throttled", "absent", "blocked", "denied", "stale", "failed",
    "agent", "started", "stopped", "reloaded", "reload_refused", "unclean_exit", "suspended",
    "clock_step", "outbox", "dropped", "repaired",
    "open", "owe", "wep", "wpa", "wpa-wpa2", "wpa2", "wpa2-wpa3", "wpa3",
    "wpa2-enterprise", "wpa3-enterprise",
    "ibeacon", "altbeacon", "eddystone_uid", "eddystone_eid", "eddystone_url", "eddystone_tlm",
    "eddystone_etlm", "ruuvi3", "ruuvi5", "bthome2", "none", "immediate", "near", "far",
];

const SLOTS: usize = 1024;

/// A table without probing in the common case: this runs for every key of every record.
const TABLE: [u8; SLOTS] = {
    let mut table = [u8::MAX; SLOTS];
    let mut number = 0;
    while number < WORDS.len() {
        let mut slot = slot_of(WORDS[number].as_bytes());
        while table[slot] != u8::MAX {
            slot = (slot + 1) % SLOTS;
        }
        table[slot] = number as u8;
        number += 1;
    }
    table
};

const fn slot_of(word: &[u8]) -> usize {
    match *word {
        [] => 0,
        [first, ..] => {
            let (middle, last) = (word[word.len() / 2], word[word.len() - 1]);
            (word.len() * 97 + first as usize * 31 + middle as usize * 7 + last as usize) % SLOTS
        }
    }
}

pub(crate) fn number_of(word: &str) -> Option<usize> {
    let mut slot = slot_of(word.as_bytes());
    loop {
        let number = usize::from(TABLE[slot]);
        if *WORDS.get(number)? == word {
            return Some(number);
        }
        slot = (slot + 1) % SLOTS;
    }
}

pub(crate) fn word(number: usize) -> Option<Text> {
    WORDS.get(number).map(|word| Text::const_new(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_word_has_its_own_number() {
        assert!(WORDS.len() < usize::from(u8::MAX));
        for (number, word) in WORDS.iter().enumerate() {
            assert_eq!(number_of(word), Some(number), "{word}");
        }
        assert_eq!(number_of("no such word"), None);
        assert_eq!(number_of(""), None);
    }

    #[test]
    fn the_words_are_frozen_and_the_manual_lists_them() {
        let line = |(at, words): (usize, &[&str])| format!("{:3}  {}\n", 8 * at, words.join(" "));
        let list: String = WORDS.chunks(8).enumerate().map(line).collect();
        assert_eq!(crc32fast::hash(list.as_bytes()), 0xe116_7593);
        assert!(include_str!("../../docs/packed.md").contains(&list), "{list}");
    }
}
