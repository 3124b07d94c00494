//! A `[sinks.NAME]` table.

use std::time::Duration;

use reqwest::Url;
use ring::digest::{SHA256, digest};
use umfeld_model::{
    Record, check_name,
    filter::Filter,
    format::{Encoder, FORMATS, Format, HUB_FORMATS, Layout},
};

use super::{
    Sender, TRANSPORTS, Transport, columns,
    http::hub::is_hub,
    services::{self, Battery},
    shape::Shape,
};
use crate::{
    agent::Tap,
    conditions,
    config::{Result, Section, SensorConfig, Setting, suggestion, units},
    outbox::{MARK, Route, STATUS},
    privacy::{DeviceSecret, Rules},
    sensors::{KINDS, Trouble},
    uplink::Need,
};

pub const SETTINGS: &[Setting] = &[
    Setting { name: "url", default: "required", about: "Used as written. Its scheme picks the transport." },
    Setting { name: "format", default: "`\"jsonl\"`, and `\"packed\"` for a hub", about: "How records are written." },
    Setting { name: "every", default: "`\"60s\"`", about: "How often the queue is sent." },
    Setting {
        name: "wait_for",
        default: "nothing",
        about: "A list of `\"unmetered\"` and `\"charger\"`. It sends only while all of them hold.",
    },
    Setting {
        name: "sensors",
        default: "all",
        about: "The sensors whose records it gets. Name `status` too, to keep gaps explained.",
    },
    Setting {
        name: "where",
        default: "all",
        about: "A [filter](conditions.md). The sink gets the records for which it is true.",
    },
    Setting {
        name: "send_when",
        default: "never",
        about: "A [condition](conditions.md). The queue is sent at once when it turns true.",
    },
    Setting {
        name: "privacy",
        default: "none",
        about: "A table of [privacy rules](privacy.md), on top of the device's.",
    },
    Setting {
        name: "rename",
        default: "none",
        about: "A table of new names, by `key` or by `sensor.key`, for values and nodes. A key keeps its name where the new one is taken.",
    },
    Setting {
        name: "tags",
        default: "none",
        about: "A table of constants to add to each record's values. A record's own value wins. The value `\"{participant}\"` stands for the participant's label.",
    },
    Setting {
        name: "columns",
        default: "the keys of its sensors",
        about: "For [CSV](formats.md#csv): the keys that get a column. All others share the last one.",
    },
    Setting {
        name: "max_records",
        default: "`5000`",
        about: "The most records in one batch. A batch also ends at about 512 KiB.",
    },
    Setting { name: "timeout", default: "`\"30s\"`", about: "How long one batch may take." },
];

pub struct SinkConfig {
    pub name: String,
    pub format: Format,
    pub every: Duration,
    /// Sorted, and never [`Need::Network`].
    pub wait_for: Vec<Need>,
    pub(super) shape: Shape,
    /// Records whose keys are the columns, if it writes a table.
    columns: Vec<Record>,
    pub(super) battery: Option<Battery>,
    pub(super) max_records: u64,
    pub(crate) timeout: Duration,
    pub transport: Box<dyn Transport>,
    /// Lets a reload leave an unchanged sink running.
    pub(crate) settings: Option<toml::Value>,
    pub(crate) url: Url,
    sensors: Option<Vec<String>>,
    filter: Option<Filter>,
    pub send_when: Option<Filter>,
    /// Sees each record as it would leave.
    pub tap: Option<Tap>,
}

impl SinkConfig {
    pub fn read(name: &str, section: &Section) -> Result<Self> {
        let keys_of = |groups: &'static [&[Setting]]| {
            groups.iter().copied().flatten().chain(SETTINGS).map(|setting| setting.name)
        };
        let mut any_key: Vec<_> = TRANSPORTS.iter().flat_map(|kind| keys_of(kind.settings)).collect();
        any_key.sort_unstable();
        any_key.dedup();
        section.allow_only("key", any_key)?;

        let url = read_url(section)?;
        let Some(kind) = TRANSPORTS.iter().find(|kind| kind.schemes.contains(&url.scheme())) else {
            let schemes: Vec<_> = TRANSPORTS.iter().flat_map(|kind| kind.schemes).copied().collect();
            return Err(section.error("url", "no transport has this scheme").help(suggestion(url.scheme(), &schemes)));
        };
        if let Some(key) = section.keys().into_iter().find(|&key| keys_of(kind.settings).all(|known| known != key)) {
            return Err(section.error(key, format!("does not apply to {} sinks", url.scheme())).help("remove it"));
        }
        let format_names: Vec<_> = FORMATS.iter().map(|format| format.name).collect();
        let format = match section.text("format")? {
            Some(name) => name
                .parse()
                .map_err(|_| section.error("format", "no such format").help(suggestion(name, &format_names)))?,
            None if is_hub(section, &url)? => HUB_FORMATS[0],
            None => Format::default(),
        };
        if format.layout == Layout::Whole {
            let help = format!("use `umfeld export --format {}`", format.name);
            return Err(section.error("format", "cannot be sent in batches").help(help));
        }
        services::check_url(section, &url, format)?;
        let max_records = section.get("max_records")?.unwrap_or(5000);
        if !(1..=50_000).contains(&max_records) {
            return Err(section.error("max_records", "must lie between 1 and 50000"));
        }
        let sensors: Option<Vec<String>> = section.get("sensors")?;
        if sensors.as_ref().is_some_and(Vec::is_empty) {
            return Err(section
                .error("sensors", "is empty, so the sink would get nothing")
                .help("remove it to send all"));
        }
        for name in sensors.iter().flatten() {
            check_name(name).map_err(|fault| section.error("sensors", format!("a name {fault}")))?;
        }
        Ok(Self {
            name: name.into(),
            format,
            every: read_every(section)?,
            wait_for: read_wait_for(section)?,
            shape: Shape::read(section)?,
            columns: columns::named(section, format.is_table())?.into_iter().collect(),
            battery: Battery::for_sink(format, sensors.as_deref()),
            max_records,
            timeout: section.parsed("timeout", units::duration)?.unwrap_or(Duration::from_secs(30)),
            transport: (kind.build)(section, url.clone(), format)?,
            url,
            settings: section.content(),
            sensors,
            filter: conditions::filter(section, "where")?,
            tap: None,
            send_when: conditions::filter(section, "send_when")?,
        })
    }

    /// `wait_for`, after a network if it sends to another machine.
    pub fn needs(&self) -> Vec<Need> {
        let network = self.transport.remote_host().map(|_| Need::Network);
        network.into_iter().chain(self.wait_for.iter().copied()).collect()
    }

    pub fn route(&self) -> Route {
        // A hash, because a URL can hold a secret.
        let alias = hex::encode(&digest(&SHA256, self.url.as_str().as_bytes()).as_ref()[..8]);
        Route {
            sink: self.name.clone(),
            alias,
            sensors: self.sensors.clone(),
            filter: self.filter.clone(),
            format: self.format,
        }
    }

    /// Gives a table the columns of the sensors that it gets, unless it names its own.
    pub fn expect(&mut self, sensors: &[SensorConfig]) {
        if self.format.is_table() && self.columns.is_empty() {
            let is_taken = |name: &str| self.sensors.as_ref().is_none_or(|taken| taken.iter().any(|own| own == name));
            self.columns = columns::declared(sensors).filter(|record| is_taken(&record.sensor)).collect();
            // It stands for the sensors that only `umfeld put` knows, and brings the tags.
            self.columns.push(Record::default());
            self.columns.iter_mut().for_each(|record| self.shape.rename_and_tag(record));
        }
    }

    /// Starts a batch.
    pub fn encoder(&self) -> Box<dyn Encoder> {
        let mut encoder = (self.format.encoder)();
        self.columns.iter().for_each(|record| encoder.preview(record, &mut Vec::new()));
        encoder
    }

    /// The record as this sink sends it, if it can.
    pub fn fit<'a>(&self, record: &'a mut Record) -> Option<&'a Record> {
        self.shape.apply(record);
        if let Some(battery) = &self.battery {
            battery.stamp(record, &self.shape);
        }
        self.format.carries(record).then_some(&*record).inspect(|record| self.tap.iter().for_each(|tap| tap(record)))
    }

    pub fn privacy(&self) -> &Rules {
        self.shape.mask.rules()
    }

    /// Gives it the key for its pseudonyms. Until then, it leaves those identifiers out.
    pub fn unlock(&mut self, secret: &DeviceSecret) {
        self.shape.mask.unlock(secret);
    }

    /// It must not send without a key that its rules name.
    pub fn prepare_privacy(&mut self) -> std::result::Result<(), Trouble> {
        self.shape.mask.prepare()
    }

    pub fn filters(&self) -> impl Iterator<Item = &Filter> {
        self.filter.iter().chain(&self.send_when)
    }

    /// Where it sends, without any part of the URL that could be a secret.
    pub fn place(&self) -> String {
        if self.url.scheme() == "file" { self.url.to_string() } else { origin(&self.url) }
    }

    /// Fills in the tags that ask for the participant's label.
    pub fn label(&mut self, participant: Option<&str>) {
        if self.shape.label(participant)
            && let Some((toml::Value::Table(settings), label)) = self.settings.as_mut().zip(participant)
        {
            // So that a reload sees another label as a change.
            settings.insert("participant".into(), label.into());
        }
    }

    pub fn introduce(&mut self, sender: &Sender) {
        if self.transport.introduce(&self.name, sender)
            && let Some(toml::Value::Table(settings)) = &mut self.settings
        {
            // So that a reload sees another sender as a change.
            let Sender { device, participant, sensors, .. } = sender;
            settings.insert("sender".into(), format!("{:?}", (device, participant, sensors)).into());
        }
    }

    pub fn shares_file_with(&self, other: &Self) -> bool {
        self.url.scheme() == "file" && self.url == other.url
    }

    /// Names in `sensors` that are probably misspelt. Any name is valid, because of `umfeld put`.
    pub fn doubts(&self, running: &[&str]) -> Vec<String> {
        let known: Vec<_> = running.iter().copied().chain([STATUS, MARK]).collect();
        let unknown = self.sensors.iter().flatten().filter(|name| !known.contains(&name.as_str()));
        let doubt = |name: &String| match KINDS.iter().any(|kind| kind.name == name) {
            true => {
                format!("sink {} asks for `{name}`, which has no [sensors.{name}] table", self.name)
            }
            false => format!(
                "sink {} asks for `{name}`, which only `umfeld put` can give; {}",
                self.name,
                suggestion(name, &known)
            ),
        };
        unknown.map(doubt).collect()
    }
}

pub(crate) fn origin(url: &Url) -> String {
    let port = url.port().map_or(String::new(), |port| format!(":{port}"));
    format!("{}://{}{port}", url.scheme(), url.host_str().unwrap_or_default())
}

pub(super) fn read_every(section: &Section) -> Result<Duration> {
    Ok(section.parsed("every", units::duration)?.unwrap_or(Duration::from_secs(60)))
}

fn read_wait_for(section: &Section) -> Result<Vec<Need>> {
    const CHOICES: [(&str, Need); 2] = [("unmetered", Need::Unmetered), ("charger", Need::Charger)];
    let example = "write it like wait_for = [\"unmetered\", \"charger\"]";
    let names: Vec<String> = section.get("wait_for").map_err(|error| error.help(example))?.unwrap_or_default();
    let known = CHOICES.map(|(name, _)| name);
    if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
        return Err(section
            .error("wait_for", format!("a sink cannot wait for `{name}`"))
            .help(suggestion(name, &known)));
    }
    Ok(CHOICES
        .into_iter()
        .filter(|(choice, _)| names.iter().any(|name| name == choice))
        .map(|(_, need)| need)
        .collect())
}

fn read_url(section: &Section) -> Result<Url> {
    let example = "write it like url = \"https://example.org/ingest\" or \"file:///var/log/umfeld.jsonl\"";
    let text = section.text("url")?.ok_or_else(|| section.error("url", "is missing").help(example))?;
    if text.starts_with("file:") && text["file:".len()..].trim_start_matches('/').starts_with("~/") {
        return Err(section.error("url", "`~` means nothing in a URL").help("write the home folder's path in full"));
    }
    // `file:name` counts from the config's folder.
    let folder = Url::from_directory_path(section.folder()).ok().filter(|_| text.starts_with("file:"));
    Url::options()
        .base_url(folder.as_ref())
        .parse(text)
        .map_err(|error| section.error("url", format!("not a URL: {error}")).help(example))
}
