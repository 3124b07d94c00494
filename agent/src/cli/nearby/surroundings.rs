//! What all radios hear at present, and what may be told of it.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use anyhow::{Result, ensure};
use tokio::{
    sync::mpsc::{Receiver, channel},
    task::JoinSet,
};
use umfeld_model::{Fields, Record, Text, Time, filter::POSITION, geo::Point};

use super::{
    Setting,
    discretion::Discretion,
    sources::{self, News, RADIOS, Radios, SCAN_HOLDS_MS},
};
use crate::{
    clock::Clock,
    sensors::{State, Trouble},
};

const FIX_HOLDS_MS: u64 = 60_000;
/// Beyond the time after which a sensor says that it hangs.
const PATIENCE: Duration = Duration::from_secs(45);

pub struct Surroundings {
    clock: Clock,
    news: Receiver<News>,
    /// `None` for a file.
    radios: Option<JoinSet<()>>,
    discretion: Discretion,
    /// The latest of each sensor.
    scans: BTreeMap<Text, Record>,
    /// The sensors whose latest scan is not to be told, also once the device has left the zone.
    private: BTreeSet<Text>,
    last_scan: Time,
    fix: Option<Record>,
    agent_withholds: bool,
    pub troubles: BTreeMap<&'static str, Trouble>,
}

pub struct Heard {
    pub time: Time,
    pub nodes: Vec<Fields>,
    pub position: Fields,
    pub is_private: bool,
}

impl Surroundings {
    pub fn listen(Setting { places, clock, scan, .. }: &Setting) -> Result<Self> {
        let (config, clock) = (places.config()?.unwrap_or_default(), (*clock).clone());
        let (discretion, (sender, news)) = (Discretion::of(&config, &places.state_dir()?)?, channel(256));
        let mut radios = None;
        if let Some(file) = scan {
            sources::read_file(file, sender)?;
        } else {
            let (link, agent_stores_addresses) = (places.link(&clock)?, discretion.agent_stores_addresses());
            let source = Radios { link, clock: clock.clone(), config, agent_stores_addresses, news: sender.clone() };
            radios.insert(JoinSet::new()).spawn_local(async move {
                if let Err(error) = source.listen().await {
                    _ = sender.send(News::Failure(error)).await;
                }
            });
        }
        let (scans, private, troubles, last_scan) = Default::default();
        Ok(Self {
            clock,
            news,
            radios,
            discretion,
            scans,
            private,
            last_scan,
            fix: None,
            agent_withholds: false,
            troubles,
        })
    }

    pub fn is_recorded(&self) -> bool {
        self.radios.is_none()
    }

    /// Waits for a scan, or a radio's trouble. False at the end of a file. It may be cancelled.
    pub async fn changed(&mut self) -> Result<bool> {
        let mut has_changed = false;
        // Of a file each scan counts, and of the radios only the newest.
        while !has_changed || !self.is_recorded() && !self.news.is_empty() {
            let Some(news) = self.news.recv().await else { return Ok(false) };
            has_changed |= self.take_in(news)?;
        }
        Ok(true)
    }

    /// Waits until each radio has scanned or failed, or the file has ended.
    pub async fn settled(&mut self) -> Result<()> {
        let has_spoken = |own: &Self, radio: &str| own.scans.contains_key(radio) || own.troubles.contains_key(radio);
        let (clock, is_recorded) = (self.clock.clone(), self.is_recorded());
        let waiting = async {
            while (is_recorded || !RADIOS.iter().all(|(radio, _)| has_spoken(self, radio))) && self.changed().await? {}
            Ok(())
        };
        clock.timeout(PATIENCE, waiting).await.unwrap_or(Ok(()))
    }

    /// Names each radio that does not work, and fails if none does.
    pub fn report(&self) -> Result<()> {
        self.troubles.iter().for_each(|(radio, trouble)| say!("{radio}: {trouble}"));
        ensure!(self.has_scans(), if self.is_recorded() { "the file has no scan" } else { "no radio can scan" });
        Ok(())
    }

    pub fn has_scans(&self) -> bool {
        !self.scans.is_empty()
    }

    pub fn heard(&mut self) -> Heard {
        let time = if self.is_recorded() { self.last_scan } else { self.clock.wall() };
        let holds = |record: &&Record, for_ms| record.time.millis().abs_diff(time.millis()) <= for_ms;
        let fix = self.fix.as_ref().filter(|fix| holds(fix, FIX_HOLDS_MS));
        let scans = || self.scans.values().filter(|scan| holds(scan, SCAN_HOLDS_MS + 2000));
        let mut nodes = Vec::from_iter(scans().flat_map(|scan| scan.nodes.iter().flatten().cloned()));
        let is_private = self.discretion.is_private(&nodes, fix, time) || self.agent_withholds;
        if is_private {
            self.private.extend(self.scans.keys().cloned());
        } else {
            let public = scans().filter(|scan| !self.private.contains(&scan.sensor));
            nodes = public.flat_map(|scan| scan.nodes.iter().flatten().cloned()).collect();
        }
        Heard {
            time,
            nodes,
            position: fix.map(|fix| self.discretion.position(fix.clone())).unwrap_or_default(),
            is_private,
        }
    }

    /// Says whether it is worth a new look.
    fn take_in(&mut self, news: News) -> Result<bool> {
        match news {
            News::Failure(error) => return Err(error),
            News::Withholding(is_so) => self.agent_withholds = is_so,
            News::Condition(radio, Trouble { state: State::Working, .. }) => _ = self.troubles.remove(radio),
            News::Condition(radio, trouble) => {
                if matches!(trouble.state, State::Blocked | State::Absent) {
                    self.scans.remove(radio);
                }
                self.troubles.insert(radio, trouble);
                return Ok(true);
            }
            News::Record(mut record) => {
                self.discretion.take_in(&mut record);
                let is_scan = record.nodes.is_some();
                if (is_scan || record.sensor == POSITION) && Point::of(&record.values).is_some() {
                    let fix = Record {
                        sensor: POSITION.into(),
                        values: record.values.clone(),
                        time: record.time,
                        ..Record::default()
                    };
                    self.fix =
                        self.fix.take().filter(|known| !self.is_recorded() && known.time > fix.time).or(Some(fix));
                }
                if is_scan {
                    self.troubles.retain(|radio, _| *radio != record.sensor);
                    self.private.remove(&record.sensor);
                    // An agent stores what only a sink must not get.
                    if Point::of(&record.values).is_some()
                        && self.discretion.is_private(&[], Some(&record), record.time)
                    {
                        self.private.insert(record.sensor.clone());
                    }
                    self.last_scan = record.time;
                    self.scans.insert(record.sensor.clone(), record);
                }
                return Ok(is_scan);
            }
        }
        Ok(false)
    }
}
