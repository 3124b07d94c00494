//! Memory and swap, from `/proc/meminfo`.

use async_trait::async_trait;
use umfeld_model::Fields;

use super::proc_file::{ProcFile, lines, numbers};
use crate::sensors::{Context, Key, Kind, Reading, Sensor, Trouble};

pub const KIND: Kind = Kind {
    about: "Memory and swap.",
    keys: &[
        Key("total_bytes", "Usable memory"),
        Key("free_bytes", "Not in use at all"),
        Key("available_bytes", "What programs can have without swapping; kernels before 3.14 do not say"),
        Key("buffers_bytes", "Block device cache"),
        Key("cached_bytes", "File cache"),
        Key("swap_total_bytes", "Swap space"),
        Key("swap_free_bytes", "Unused swap space"),
    ],
    ..Kind::new("memory", |_| Ok(Box::new(Memory(ProcFile::new("proc/meminfo")))))
};

/// The line that each key comes from.
const LABELS: [&str; KIND.keys.len()] =
    ["MemTotal:", "MemFree:", "MemAvailable:", "Buffers:", "Cached:", "SwapTotal:", "SwapFree:"];

struct Memory(ProcFile);

#[async_trait(?Send)]
impl Sensor for Memory {
    async fn read(&mut self, cx: &Context) -> Result<Reading, Trouble> {
        self.0.read(cx, parse).map(Reading::of)
    }
}

fn parse(text: &[u8]) -> Option<Fields> {
    let mut values = Fields::with_capacity(LABELS.len());
    let known = lines(text).filter_map(|line| {
        let mut likely = LABELS.iter().zip(KIND.keys).filter(|(label, _)| label.as_bytes().first() == line.first());
        likely.find_map(|(label, key)| Some((key, line.strip_prefix(label.as_bytes())?)))
    });
    for (Key(key, _), rest) in known.take(LABELS.len()) {
        values.add(key, numbers(rest).next()?.checked_mul(1024)?);
    }
    (values.get("total_bytes").is_some() && values.repeated_key().is_none()).then_some(values)
}

#[cfg(test)]
mod tests {
    use procfs::FromRead;

    use super::*;

    #[test]
    fn this_machine_reads_as_procfs_reads_it() {
        let text = std::fs::read("/proc/meminfo").unwrap();
        let m = procfs::Meminfo::from_read(&text[..]).unwrap();
        let theirs =
            [m.mem_total, m.mem_free, m.mem_available.unwrap(), m.buffers, m.cached, m.swap_total, m.swap_free];
        assert_eq!(parse(&text).unwrap(), KIND.keys.iter().map(|key| key.0).zip(theirs).collect());
    }

    #[test]
    fn what_the_kernel_does_not_say_is_left_out() {
        let expected = Fields::from_iter([("total_bytes", 2048), ("free_bytes", 1024)]);
        assert_eq!(parse(b"MemTotal: 2 kB\nMemFree: 1 kB\nSwapCached: 9 kB\n"), Some(expected));
        assert_eq!(parse(b"MemTotal: lots"), None);
        assert_eq!(parse(b""), None);
    }
}
