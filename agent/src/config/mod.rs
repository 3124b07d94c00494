//! The config file. Reading it checks everything and starts nothing.

pub mod android;
mod error;
#[cfg(not(target_os = "android"))]
pub mod schema;
mod section;
mod sensor;
pub mod units;

use std::{
    fs::File,
    io::Read,
    path::{Path, PathBuf},
    rc::Rc,
    time::Duration,
};

use encoding_rs_io::DecodeReaderBytes;
pub use error::ConfigError;
pub use section::{Result, Section, Setting, suggestion};
pub use sensor::{SensorConfig, sensor};
use toml::de::DeTable;
use umfeld_client::fleet;
use umfeld_model::{Text, check_name, filter::Filter};

use crate::{
    conditions,
    deploy::{self, ConfigUrl, Deployment},
    privacy::{self, Rules},
    sensors::{self, Kind, Sensor},
    sinks::{SinkConfig, services},
};

pub const MAX_BYTES: u64 = 1 << 20;
const MAX_SINKS: usize = 32;

pub const OUTBOX_SETTINGS: &[Setting] = &[
    Setting { name: "max_size", default: "`\"256 MiB\"`", about: "The most that records may take on disk." },
    Setting { name: "sync_every", default: "`\"10s\"`", about: "The most that a power cut can cost." },
];

/// Where a config is to run.
#[derive(Clone)]
pub enum Platform {
    Linux,
    /// With what builds a phone's sensors.
    Android(Rc<BuildSensor>),
}

impl Platform {
    /// Android, for reading a config where there is no phone.
    pub fn any_phone() -> Self {
        Self::Android(Rc::new(|kind, section| (kind.build)(section)))
    }
}

pub type BuildSensor = dyn Fn(&'static Kind, &Section) -> Result<Box<dyn Sensor>>;

#[derive(Default)]
pub struct Config {
    /// `None` if there is no file.
    pub file: Option<PathBuf>,
    /// A short hash of the text.
    pub version: String,
    pub device: Option<Text>,
    pub participant: Option<Text>,
    pub config_url: Option<ConfigUrl>,
    /// What keeps this config up to date while it runs.
    pub deployment: Option<Deployment>,
    /// Whether it was read for Android.
    pub for_phone: bool,
    pub sensors: Vec<SensorConfig>,
    pub privacy: Rules,
    pub outbox: OutboxConfig,
    pub sinks: Vec<SinkConfig>,
}

#[derive(Clone, Copy)]
pub struct OutboxConfig {
    pub max_size: u64,
    pub sync_every: Duration,
}

impl Default for OutboxConfig {
    fn default() -> Self {
        Self { max_size: 256 << 20, sync_every: Duration::from_secs(10) }
    }
}

impl Config {
    pub fn read_text(file: &Path) -> Result<String> {
        Self::decode(File::open(file).map_err(|error| unreadable(error, file))?, file)
    }

    /// The text of `file`, from its bytes as people save them.
    pub fn decode(bytes: impl Read, file: &Path) -> Result<String> {
        let mut text = String::new();
        match DecodeReaderBytes::new(bytes).take(MAX_BYTES + 1).read_to_string(&mut text) {
            Ok(length) if length as u64 <= MAX_BYTES => Ok(text),
            Ok(_) => {
                let problem = format!("the config is larger than the limit of {}", units::show_size(MAX_BYTES));
                Err(ConfigError::new(None, problem).in_file(file, ""))
            }
            Err(error) => Err(unreadable(error, file)),
        }
    }

    /// Reads `text` as the content of `file`.
    pub fn parse(text: &str, file: &Path) -> Result<Self> {
        Self::parse_for(text, file, &Platform::Linux)
    }

    pub fn parse_for(text: &str, file: &Path, platform: &Platform) -> Result<Self> {
        Self::parse_with(text, file, platform, |_| Ok(()))
    }

    /// Whether the text is for a hub to complete: it has a `[sinks.hub]` with no `url`.
    pub fn is_for_hub(text: &str) -> bool {
        let sink = |top: toml::Table| top.get("sinks")?.get(fleet::SINK)?.as_table().cloned();
        text.parse().ok().and_then(sink).is_some_and(|sink| !sink.contains_key("url"))
    }

    /// Reads such a text as a device would get it. The hub in it is nowhere, so it is only to be looked at.
    pub fn parse_as_completed(text: &str, file: &Path, platform: &Platform) -> Result<Self> {
        Self::parse_with(text, file, platform, |top| {
            if let Some((key, span)) = fleet::reserved_key(top) {
                return Err(
                    ConfigError::new(Some(span), format!("the hub sets `{key}` for each device")).help("remove it")
                );
            }
            _ = fleet::complete(top, &fleet::Access { hub: "https://hub.invalid", ..Default::default() });
            Ok(())
        })
    }

    fn parse_with(
        text: &str,
        file: &Path,
        platform: &Platform,
        edit: impl FnOnce(&mut DeTable) -> Result<()>,
    ) -> Result<Self> {
        let absolute = std::path::absolute(file).unwrap_or_default();
        let folder = absolute.parent().unwrap_or(Path::new("/"));
        DeTable::parse(text)
            .map_err(|error| ConfigError::new(error.span(), error.message()))
            .and_then(|mut table| edit(table.get_mut()).map(|()| table))
            .and_then(|table| Self::read(&Section::top(table.get_ref(), folder), file, platform))
            .map(|config| Self { version: deploy::version(text), ..config })
            .map_err(|error| error.in_file(file, text))
    }

    /// What runs when there is no config file: every sensor that the machine may have, and no sink.
    pub fn everything() -> Self {
        let tables =
            sensors::KINDS.iter().filter_map(|kind| Some(format!("[sensors.{}]\n{}\n", kind.name, kind.unasked?)));
        let config = Self::parse(&tables.collect::<String>(), Path::new("default")).expect("a test reads the default");
        Self { file: None, ..config }
    }

    /// What is valid, and probably a mistake.
    pub fn doubts(&self) -> Vec<String> {
        let running: Vec<_> = self.sensors.iter().map(|sensor| sensor.name.as_str()).collect();
        let of_phone = if self.for_phone { android::doubts(self) } else { Vec::new() };
        self.sinks
            .iter()
            .flat_map(|sink| sink.doubts(&running))
            .chain(conditions::doubts(self))
            .chain(privacy::doubts(self))
            .chain(services::doubts(self))
            .chain(of_phone)
            .collect()
    }

    /// Each with the sensor or sink that it belongs to.
    pub fn filters(&self) -> impl Iterator<Item = (String, &Filter)> {
        let of_sensors = self
            .sensors
            .iter()
            .flat_map(|sensor| sensor.schedule.filters().map(|filter| (format!("sensor {}", sensor.name), filter)));
        let of_sinks =
            self.sinks.iter().flat_map(|sink| sink.filters().map(|filter| (format!("sink {}", sink.name), filter)));
        of_sensors.chain(of_sinks)
    }

    fn read(top: &Section, file: &Path, platform: &Platform) -> Result<Self> {
        top.allow_only("key", ["device", "participant", "config_url", "sensors", "privacy", "outbox", "sinks"])?;
        let for_phone = matches!(platform, Platform::Android(_));
        if for_phone {
            android::refuse(top)?;
        }
        let name = |key| top.parsed(key, |name| check_name(name).map(|()| name.into()));
        let mut config = Self {
            file: Some(file.into()),
            device: name("device")?,
            participant: name("participant")?,
            config_url: ConfigUrl::read(top)?,
            for_phone,
            privacy: Rules::of_device(top)?,
            ..Self::default()
        };

        if let Some(sensors) = top.section("sensors")? {
            config.sensors = sensor::read_all(&sensors, platform)?;
        }
        if let Some(outbox) = top.section("outbox")? {
            outbox.allow_only("key", OUTBOX_SETTINGS.iter().map(|setting| setting.name))?;
            config.outbox.max_size = outbox.parsed("max_size", units::size)?.unwrap_or(config.outbox.max_size);
            config.outbox.sync_every =
                outbox.parsed("sync_every", units::duration)?.unwrap_or(config.outbox.sync_every);
        }
        if let Some(sinks) = top.section("sinks")? {
            for (name, section) in sinks.sections()? {
                check_name(name).map_err(|fault| sinks.error(name, format!("the name {fault}")))?;
                if config.sinks.len() == MAX_SINKS {
                    return Err(sinks.error(name, format!("more than the limit of {MAX_SINKS} sinks")));
                }
                let mut sink = SinkConfig::read(name, &section)?;
                sink.expect(&config.sensors);
                services::check_privacy(&section, &sink, &config.privacy)?;
                if let Some(other) = config.sinks.iter().find(|other| other.shares_file_with(&sink)) {
                    return Err(section.error("url", format!("the sink `{}` writes this file too", other.name)));
                }
                config.sinks.push(sink);
            }
        }
        Ok(config)
    }
}

fn unreadable(error: std::io::Error, file: &Path) -> ConfigError {
    ConfigError::new(None, format!("cannot read the config: {error}")).in_file(file, "")
}
