//! The standard names, which binary formats write as a number.
//!
//! The numbers are stored and sent: a change to this list needs new format versions.

use crate::Text;

#[rustfmt::skip]
pub(crate) const WORDS: &[&str] = &[
    "mac", "ssid", "rssi_dbm", "freq_mhz", "security", "age_s", "ssid_hex", "name", "kind",
    "lat", "lon", "alt_m", "speed_mps", "heading_deg", "accuracy_m", "satellites", "fix_time", "fix_age_s",
    "usage_pct", "user_pct", "system_pct", "iowait_pct", "steal_pct", "cores", "core",
    "total_bytes", "available_bytes", "free_bytes", "buffers_bytes", "cached_bytes",
    "swap_total_bytes", "swap_free_bytes",
    "load_1m", "load_5m", "load_15m", "running_tasks", "tasks",
    "rx_bytes", "rx_packets", "rx_errors", "rx_dropped", "tx_bytes", "tx_packets", "tx_errors", "tx_dropped",
    "level_pct", "charging", "subject", "state", "reason", "remedy",
    "uuid", "major", "minor", "tx_power_dbm", "distance_m", "zone", "namespace", "instance", "url",
    "temperature_c", "humidity_pct", "pressure_pa", "battery_mv",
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
}
