//! Load averages, from `/proc/loadavg`.

use async_trait::async_trait;
use procfs::{FromRead, LoadAverage};
use umfeld_model::{Fields, Value};

use super::proc_file::ProcFile;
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
        let load = self.0.read(cx, |text| LoadAverage::from_read(text).ok())?;
        let mut values = Fields::with_capacity(5);
        values.add("load_1m", Value::rounded(load.one.into(), 2));
        values.add("load_5m", Value::rounded(load.five.into(), 2));
        values.add("load_15m", Value::rounded(load.fifteen.into(), 2));
        values.add("running_tasks", load.cur);
        values.add("tasks", load.max);
        Ok(Reading::of(values))
    }
}
