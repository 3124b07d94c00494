//! `umfeld check`

use anyhow::{Context, Result};
use umfeld_model::printable;

use super::{Places, output, service};
use crate::{
    config::{
        Config, Platform, android,
        units::{show_duration, show_size},
    },
    deploy::{Scope, overreach},
    privacy::Mask,
};

/// Check the config file, and say what it would do
#[derive(clap::Args)]
pub struct Args {
    /// Where the config is to run
    #[arg(long, value_enum, default_value = "linux")]
    platform: Target,
}

#[derive(Clone, clap::ValueEnum)]
enum Target {
    Linux,
    Android,
}

pub fn run(args: Args, places: &Places) -> Result<()> {
    let other = if service::is_installed() { "check the service's with sudo" } else { "write one with `umfeld init`" };
    let file =
        places.file().with_context(|| format!("there is no config to check; name one with --config, or {other}"))?;
    let platform = match args.platform {
        Target::Linux => Platform::Linux,
        Target::Android => Platform::any_phone(),
    };
    let text = Config::read_text(&file)?;
    let for_hub = Config::is_for_hub(&text);
    let mut config = if for_hub { Config::parse_as_completed } else { Config::parse_for }(&text, &file, &platform)?;
    if for_hub && let Some(setting) = overreach(&config, &Config::default()) {
        say!("warning: {setting}: devices refuse a command, file or variable that their own config does not have");
    }
    config.doubts().iter().for_each(|doubt| say!("warning: {doubt}"));
    let mut report = format!("{} is valid\nversion: {}\n", file.display(), config.version);
    if let Some(url) = &config.config_url {
        report += &format!("config_url: {}, every {}\n", url.place(), show_duration(url.every));
    }
    for sensor in &config.sensors {
        report += &format!("sensor {}: every {}\n", sensor.name, show_duration(sensor.every));
    }
    let hidden = Scope::of(&config).hidden_in_words();
    if let Err(trouble) = Mask::without_key(config.privacy.clone()).prepare() {
        say!("warning: privacy could not be applied from here: {}", trouble.reason);
    }
    for sink in &mut config.sinks {
        let sensors = match (sink.route().sensors.map(|names| names.join(", ")), sink.format.only) {
            (Some(names), Some(only)) => format!("{names} (only {})", only.what),
            (names, only) => names.unwrap_or_else(|| only.map_or("all records", |only| only.what).into()),
        };
        report += &format!(
            "sink {}: {sensors} as {:?} to {}, every {}\n",
            sink.name,
            sink.format,
            sink.place(),
            show_duration(sink.every)
        );
        // No error, since the agent may run with another environment or as another user.
        if let Err(trouble) = sink.transport.prepare().and_then(|()| sink.prepare_privacy()) {
            say!("warning: sink {} could not send from here: {}", sink.name, trouble.reason);
        }
    }
    report.extend(hidden.iter().map(|line| format!("privacy: {}\n", printable(line))));
    report += &format!(
        "outbox: up to {}, synced every {}\n",
        show_size(config.outbox.max_size),
        show_duration(config.outbox.sync_every)
    );
    if for_hub {
        report += "note: this is for `umfeld-hub config set`; the hub puts its own address in place of hub.invalid\n";
    }
    report.extend(android::doze(&config).map(|note| format!("note: {note}\n")));
    Ok(output::write(report.as_bytes())?)
}
