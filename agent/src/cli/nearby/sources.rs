//! Where scans come from: a running agent, the radios themselves, or a file.

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, BufRead, BufReader, Read},
    path::Path,
    thread,
    time::{Duration, SystemTime},
};

use anyhow::{Context as _, Result};
use encoding_rs_io::DecodeReaderBytes;
use tokio::{sync::mpsc::Sender, task::JoinSet};
use umfeld_model::{Record, Time, filter::POSITION, input::read_line, limits::LINE_BYTES};

use crate::{
    agent::{Glimpse, Look},
    clock::Clock,
    config::{self, Config},
    control::{Link, Request},
    outbox::stored,
    sensors::{Condition, Context, Observer, Position, Reading, State, supervise},
};

/// Each with the settings that it has when no agent scans.
pub const RADIOS: [(&str, &str); 2] = [("wifi", "every = '10s'"), ("ble", "every = '4s'\nwindow = '3s'")];
/// An agent's scan is used for this long. That spans its default period, and the time that a scan takes.
pub const SCAN_HOLDS_MS: u64 = 40_000;
const POLL: Duration = Duration::from_secs(1);
const AGENT_PATIENCE: Duration = Duration::from_secs(2);

pub enum News {
    /// A scan or a fix.
    Record(Record),
    Condition(&'static str, Condition),
    /// Whether the agent takes the device to be in a private zone.
    Withholding(bool),
    Failure(anyhow::Error),
}

pub struct Radios {
    pub link: Link,
    pub clock: Clock,
    pub config: Config,
    /// Not so if it stores pseudonyms.
    pub agent_stores_addresses: bool,
    pub news: Sender<News>,
}

/// The adapter that the config gives a sensor.
pub fn adapter<'a>(config: &'a Config, sensor: &str) -> Option<&'a str> {
    config.sensors.iter().find(|own| own.name == sensor)?.settings.as_ref()?.get("adapter")?.as_str()
}

pub fn context(clock: &Clock, every: Duration) -> Context {
    Context { clock: clock.clone(), root: "/".into(), position: Position::default(), every }
}

impl Radios {
    /// Scans with a radio only while the agent has no recent scan of it.
    pub async fn listen(self) -> Result<()> {
        let (mut own, mut of_agent, mut place) = (BTreeMap::new(), BTreeMap::new(), None);
        loop {
            let newest = self.clock.timeout(AGENT_PATIENCE, self.ask_agent(&mut place)).await.flatten();
            let is_recent = |time: &Time| time.millis().abs_diff(self.clock.wall().millis()) <= SCAN_HOLDS_MS;
            for record in newest.into_iter().flatten().filter(|record| is_recent(&record.time)) {
                of_agent.insert(record.sensor.clone(), record.time);
                _ = self.news.send(News::Record(record)).await;
            }
            for (radio, settings) in RADIOS {
                if of_agent.get(radio).is_some_and(is_recent) {
                    own.remove(radio);
                } else if !own.contains_key(radio) {
                    own.insert(radio, self.scan(radio, settings)?);
                }
            }
            self.clock.sleep(POLL).await;
        }
    }

    /// Its newest fix and scans since `place`, which is a run and how far that is read. `None` with no agent.
    async fn ask_agent(&self, place: &mut Option<(umfeld_model::Text, Look)>) -> Option<Vec<Record>> {
        let (mut newest, mut reader) = (BTreeMap::new(), stored::Reader::default());
        let is_wanted = |sensor: &str| {
            sensor == POSITION || self.agent_stores_addresses && RADIOS.iter().any(|own| own.0 == sensor)
        };
        loop {
            let (known_run, look) = place.take().unzip();
            let request = Request::Watch(look.unwrap_or(Look::Recent));
            let (Glimpse { status, run, stored, page }, entries) = self.link.call_running(request).await.ok()??;
            // Another agent may have another outbox, in which the bookmark means nothing.
            if known_run.is_some_and(|known| known != run) {
                continue;
            }
            for entry in stored::entries_in(&entries).filter(|entry| is_wanted(entry.source)) {
                newest.extend(reader.read(&entry).map(|record| (record.sensor.clone(), record.clone())));
            }
            *place = Some((run, Look::From(page.end)));
            if page.end.has_reached(stored.end) {
                let is_withholding = status.privacy.is_some_and(|privacy| privacy.condition.state == State::Waiting);
                _ = self.news.send(News::Withholding(is_withholding)).await;
                return Some(newest.into_values().collect());
            }
        }
    }

    /// Until the result is dropped.
    fn scan(&self, radio: &'static str, settings: &str) -> Result<JoinSet<()>> {
        let adapter = adapter(&self.config, radio).map(|name| format!("adapter = {}", toml::Value::from(name)));
        let sensor = config::sensor(radio, &format!("{settings}\n{}", adapter.unwrap_or_default()))?;
        let (cx, mut task) = (context(&self.clock, sensor.every), JoinSet::new());
        task.spawn_local(supervise(sensor, cx, Reporter { radio, clock: self.clock.clone(), news: self.news.clone() }));
        Ok(task)
    }
}

struct Reporter {
    radio: &'static str,
    clock: Clock,
    news: Sender<News>,
}

impl Observer for Reporter {
    fn reading(&self, Reading { time, nodes, .. }: Reading) {
        let time = time.unwrap_or(self.clock.wall());
        _ = self.news.try_send(News::Record(Record { sensor: self.radio.into(), time, nodes, ..Record::default() }));
    }

    fn condition(&self, condition: &Condition) {
        _ = self.news.try_send(News::Condition(self.radio, condition.clone()));
    }
}

/// On a thread, since it may be a pipe.
pub fn read_file(path: &Path, news: Sender<News>) -> Result<()> {
    let name = path.display().to_string();
    let source: Box<dyn Read + Send> = match name.as_str() {
        "-" => Box::new(io::stdin()),
        _ => Box::new(File::open(path).with_context(|| format!("cannot read {name}"))?),
    };
    thread::spawn(move || {
        if let Err(error) = read_lines(BufReader::new(DecodeReaderBytes::new(source)), &news) {
            _ = news.blocking_send(News::Failure(error.context(name)));
        }
    });
    Ok(())
}

fn read_lines(mut source: impl BufRead, news: &Sender<News>) -> Result<()> {
    for number in 1_u64.. {
        let (mut line, mut record) = (Vec::new(), Record::default());
        if source.by_ref().take(LINE_BYTES as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        if !line.trim_ascii().is_empty() {
            let now = Time::saturating(SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64);
            read_line(&line, now, &mut record).with_context(|| format!("line {number}"))?;
            _ = news.blocking_send(News::Record(record));
        }
    }
    Ok(())
}
