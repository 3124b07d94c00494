//! `umfeld check`

use anyhow::{Context, Result};

use super::{Places, output};
use crate::config::units::{show_duration, show_size};

pub fn run(places: &Places) -> Result<()> {
    let mut config = places.config()?.context("there is no config to check; name one with --config")?;
    config.doubts().iter().for_each(|doubt| say!("warning: {doubt}"));
    let mut report = format!("{} is valid\n", config.file.take().unwrap_or_default().display());
    for sensor in &config.sensors {
        report += &format!("sensor {}: every {}\n", sensor.name, show_duration(sensor.every));
    }
    for sink in &mut config.sinks {
        let sensors = sink.route().sensors.map_or("all records".into(), |names| names.join(", "));
        report += &format!(
            "sink {}: {sensors} as {:?} to {}, every {}\n",
            sink.name,
            sink.format,
            sink.place(),
            show_duration(sink.every)
        );
        // No error, since the agent may run with another environment or as another user.
        if let Err(trouble) = sink.transport.prepare() {
            say!("warning: sink {} could not send from here: {}", sink.name, trouble.reason);
        }
    }
    report += &format!(
        "outbox: up to {}, synced every {}\n",
        show_size(config.outbox.max_size),
        show_duration(config.outbox.sync_every)
    );
    Ok(output::write(report.as_bytes())?)
}
