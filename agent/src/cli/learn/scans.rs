//! Where the scans come from. Both ways give them as the outbox would hold them, until `keep` says false.

use std::{cell::RefCell, time::Duration};

use anyhow::{Context, Result, bail, ensure};
use futures_util::{StreamExt, stream::FuturesUnordered};
use umfeld_model::{Record, Text};

use crate::{
    agent::{Glimpse, Look},
    cli::read,
    clock::Clock,
    config::{self, SensorConfig},
    control::{Link, Request},
    outbox::stored,
    privacy::Privacy,
    sensors::{self, Reading},
};

const LOOK_EVERY: Duration = Duration::from_millis(250);
/// How long a scan may be overdue, or a radio may take to start.
const PATIENCE: Duration = Duration::from_secs(60);

pub async fn of_agent(
    names: &[Text],
    link: &Link,
    clock: &Clock,
    keep: &mut impl FnMut(&mut Record) -> bool,
) -> Result<()> {
    let (began, mut last, mut look, mut reader) = (clock.wall(), clock.now(), Look::Recent, stored::Reader::default());
    say!("taking the running agent's scans as they come");
    loop {
        let reply = link.call_running::<Glimpse>(Request::Watch(look)).await?;
        let (Glimpse { status, stored, page, .. }, entries) = reply.context("the agent has stopped")?;
        for entry in stored::entries_in(&entries).filter(|entry| entry.time >= began.millis()) {
            let is_wanted = |scan: &&mut Record| scan.nodes.is_some() && names.contains(&scan.sensor);
            let Some(scan) = reader.read(&entry).ok().filter(is_wanted) else { continue };
            last = clock.now();
            if !keep(scan) {
                return Ok(());
            }
        }
        let periods = names.iter().filter_map(|name| status.sensors.get(name.as_str())?.every_s);
        ensure!(
            (clock.now() - last).saturating_sub(PATIENCE).as_secs_f64() < periods.reduce(f64::min).unwrap_or(0.0) + 1.0,
            "the agent stores no scans of {}; `umfeld status` says why",
            names.join(" or ")
        );
        look = Look::From(page.end);
        if page.end.has_reached(stored.end) {
            clock.sleep(LOOK_EVERY).await;
        }
    }
}

/// Scans as fast as each radio allows. One that fails leaves the others to go on.
pub async fn own(
    names: &[Text],
    mut configured: Vec<SensorConfig>,
    device: Text,
    privacy: Privacy,
    clock: &Clock,
    keep: &mut impl FnMut(&mut Record) -> bool,
) -> Result<()> {
    // A radio that the device does not upload would be of no use.
    configured.retain(|sensor| names.contains(&sensor.name));
    if configured.is_empty() {
        for name in names {
            let kind = sensors::kind(name).filter(|kind| kind.scan).with_context(|| format!("`{name}` is no radio"))?;
            configured.push(config::sensor(kind.name, kind.unasked.unwrap_or(""))?);
        }
    }
    let shared = RefCell::new((privacy, keep));
    let scan_on = async |mut sensor: SensorConfig| loop {
        let (next, name) = (clock.now() + sensor.kind.fastest, sensor.name.clone());
        let reading = read::take(&mut sensor, clock, "/".into(), PATIENCE).await;
        let Reading { time, values, nodes, .. } = reading.map_err(|trouble| format!("{name}: {trouble}"))?;
        let nodes = Some(nodes.ok_or_else(|| format!("{name} gives no `nodes`"))?);
        let (device, time) = (device.clone(), time.unwrap_or(clock.wall()));
        let mut scan = Record { device, time, sensor: name, values, nodes, ..Record::default() };
        {
            let (privacy, keep) = &mut *shared.borrow_mut();
            if !privacy.apply(&mut scan, clock.wall(), |_| false) {
                return Err("with private zones, only a running agent with a fix outside them may scan".to_owned());
            }
            if !keep(&mut scan) {
                return Ok(());
            }
        }
        clock.sleep_until(next).await;
    };
    let mut radios = FuturesUnordered::from_iter(configured.into_iter().map(&scan_on));
    while let Some(outcome) = radios.next().await {
        let Err(trouble) = outcome else { return Ok(()) };
        say!("{trouble}");
    }
    bail!("no radio scans")
}
