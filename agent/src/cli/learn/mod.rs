//! `umfeld learn`

mod destination;
mod scans;

use std::{collections::BTreeMap, path::PathBuf, time::Duration};

use anyhow::{Result, anyhow, bail, ensure};
use destination::Destination;
use umfeld_model::{Fields, Record, Text, Value, counted, fingerprint::Sample, format::write_json_line};

use super::{Places, output};
use crate::{
    agent::Status,
    clock::Clock,
    config::units,
    control::{Link, Request},
    privacy::{Policy, Privacy, store},
};

/// Record what the radios hear at a place, so that devices can be located there
///
/// Walk about the place meanwhile. The scans go to the hub of the config's sink, whose token needs the scope `survey`.
/// A running agent is listened to at its own pace. The privacy rules apply, those of that sink included.
#[derive(clap::Args)]
pub struct Args {
    /// Such as: lab
    place: String,
    /// Stop once a radio has made so many scans [default: 8]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    scans: Option<u64>,
    /// Stop after this long, such as 90s
    #[arg(long = "for", value_name = "DURATION", value_parser = units::duration)]
    duration: Option<Duration>,
    /// The sensors that scan
    #[arg(long, value_name = "NAMES", value_delimiter = ',', default_value = "wifi,ble")]
    sensors: Vec<Text>,
    /// Degrees north
    #[arg(long, requires = "lon", allow_negative_numbers = true)]
    lat: Option<f64>,
    /// Degrees east
    #[arg(long, requires = "lat", allow_negative_numbers = true)]
    lon: Option<f64>,
    /// A number or a name
    #[arg(long, allow_negative_numbers = true)]
    floor: Option<String>,
    /// A number or a name
    #[arg(long)]
    building: Option<String>,
    /// Append the scans to this file in place of sending them, or print them with -
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The sink that leads to the hub, if several do
    #[arg(long, value_name = "NAME")]
    sink: Option<String>,
}

const USUAL_SCANS: u64 = 8;

impl Args {
    /// As a scan that heard nothing.
    fn label(&self) -> Result<Record> {
        ensure!(!self.place.trim().is_empty(), "the place needs a name");
        let typed = |text: &String| text.parse::<i64>().map_or_else(|_| Value::from(text.as_str()), Value::from);
        let mut values = Fields::from_iter([("place", self.place.trim())]);
        values.add_some("building", self.building.as_ref().map(typed));
        values.add_some("floor", self.floor.as_ref().map(typed));
        values.add_some("lat", self.lat);
        values.add_some("lon", self.lon);
        let record = Record { sensor: "survey".into(), values, nodes: Some(Vec::new()), ..Record::default() };
        Sample::of(&record).map_err(anyhow::Error::msg)?;
        Ok(record)
    }
}

pub async fn run(args: Args, places: &Places, link: &mut Link, clock: &Clock) -> Result<()> {
    let mut label = Record { time: clock.wall(), ..args.label()? };
    // Opening the state folder also draws the secret that the agent's pseudonyms will have.
    let status: Status = link.ask(Request::Status { probe: false }).await?;
    link.release().await?;
    let (mut config, folder) = (places.config()?.unwrap_or_default(), places.state_dir()?);
    ensure!(
        folder == link.folder() || !Policy::needs_secret(&config),
        "the privacy rules need the system service's secret; run the command with sudo"
    );
    let (policy, secret) = store::load(&folder, &config, false)?;
    let mut privacy = Privacy::new(policy, &secret);
    privacy.trouble().map_or(Ok(()), |trouble| Err(anyhow!("{trouble}")))?;
    ensure!(privacy.apply(&mut label, clock.wall(), |_| false), "that position may be in a private zone");
    let sink = destination::hub_sink(std::mem::take(&mut config.sinks), args.sink.as_deref(), &secret)?;
    let destination = Destination::open(args.output.as_deref(), sink.as_ref()).await?;

    let wanted = args.scans.or(args.duration.is_none().then_some(USUAL_SCANS));
    let (mut lines, mut counts, mut readings) = (Vec::new(), BTreeMap::<Text, u64>::new(), 0);
    let mut keep = |scan: &mut Record| {
        // A fix indoors is worse than none.
        scan.values = label.values.clone();
        sink.iter().for_each(|sink| _ = sink.fit(scan));
        write_json_line(scan, &mut lines);
        let (count, heard) = (counts.entry(scan.sensor.clone()).or_default(), scan.nodes.as_ref().map_or(0, Vec::len));
        (*count, readings) = (*count + 1, readings + heard);
        let of = wanted.map(|wanted| format!(" of {wanted}")).unwrap_or_default();
        say!("{} scan {count}{of}: {}", scan.sensor, counted(heard as u64, "node"));
        wanted.is_none_or(|wanted| *count < wanted)
    };
    let scanning = async {
        match status.running {
            true => scans::of_agent(&args.sensors, link, clock, &mut keep).await,
            false => scans::own(&args.sensors, config.sensors, status.device.into(), privacy, clock, &mut keep).await,
        }
    };
    let outcome = match args.duration {
        Some(duration) => clock.timeout(duration, scanning).await.unwrap_or(Ok(())),
        None => scanning.await,
    };
    match outcome {
        Err(error) if readings == 0 => return Err(error),
        Err(error) => say!("stopped early: {error:#}"),
        Ok(()) => ensure!(readings > 0, "no radio was heard, so nothing was learnt"),
    }
    let goal = destination.to_string();
    if let Err(error) = destination.take(&lines).await {
        output::write(&lines)?;
        bail!("{error:#}; the scans are printed above, for `umfeld-hub survey add`");
    }
    say!("learnt {} from {}, into {goal}", args.place, counted(counts.values().sum(), "scan"));
    Ok(())
}
