//! Load averages, from `/proc/loadavg`.

use async_trait::async_trait;
use umfeld_model::Fields;

use super::proc_file::{ProcFile, numbers};
use crate::sensors::{Context, Key, Kind, Reading, Sensor, Trouble};

pub const KIND: Kind = Kind {
    about: "How many tasks run, or wait to.",
    keys: &[
        Key("load_1m", "Average over a minute"),
        Key("load_5m", "Average over 5 minutes"),
        Key("load_15m", "Average over 15 minutes"),
        Key("running_tasks", "Runnable now"),
        Key("tasks", "All processes and threads"),
    ],
    ..Kind::new("load", |_| Ok(Box::new(Load(ProcFile::new("proc/loadavg")))))
};

struct Load(ProcFile);

#[async_trait(?Send)]
impl Sensor for Load {
    async fn read(&mut self, cx: &Context) -> Result<Reading, Trouble> {
        self.0.read(cx, parse).map(Reading::of)
    }
}

/// Such as `0.10 2.25 13.00 2/345 6789`.
fn parse(text: &[u8]) -> Option<Fields> {
    let mut parts = text.split(|byte| b" ./".contains(byte)).map(|part| numbers(part).next());
    let mut values = Fields::with_capacity(KIND.keys.len());
    for Key(key, _) in &KIND.keys[..3] {
        values.add(key, (parts.next()?? as f64 * 100.0 + parts.next()?? as f64) / 100.0);
    }
    for Key(key, _) in &KIND.keys[3..] {
        values.add(key, parts.next()??);
    }
    Some(values)
}

#[cfg(test)]
mod tests {
    use procfs::FromRead;
    use umfeld_model::Value;

    use super::*;

    #[test]
    fn this_machine_reads_as_procfs_reads_it() {
        let text = std::fs::read("/proc/loadavg").unwrap();
        let theirs = procfs::LoadAverage::from_read(&text[..]).unwrap();
        let averages = [theirs.one, theirs.five, theirs.fifteen].map(|load| Value::rounded(load.into(), 2));
        let values = averages.into_iter().chain([theirs.cur.into(), theirs.max.into()]);
        assert_eq!(parse(&text).unwrap(), KIND.keys.iter().map(|key| key.0).zip(values).collect());
    }
}
