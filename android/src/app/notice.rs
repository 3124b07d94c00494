//! The app's two notifications.

use serde::Serialize;
use umfeld::{
    agent::Status,
    deploy::{Scope, Trust},
    sensors::{Condition, State},
};

use super::words::Words;
use crate::sensors::Obstacle;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Notice {
    pub id: u32,
    /// Also the name of the string that Android's settings show for it.
    pub channel: &'static str,
    /// It is the service's, and has a Pause button.
    ongoing: bool,
    title: Words,
    text: Words,
}

impl Notice {
    pub const STOPPED: u32 = 2;
    pub const SERVICE_CHANNEL: &str = "channel_collecting";

    /// What is collected, where it goes, and what needs the owner.
    pub fn collecting(scope: &Scope, status: Option<&Status>, proposal_waits: bool, advertises: bool) -> Self {
        let sensors = Words::list(scope.sensors.values().map(|sensor| Words::sensor(&sensor.kind)));
        let remote = scope.sinks.values().map(|sink| &sink.endpoint).filter(|endpoint| endpoint.trust != Trust::File);
        let what = words!("notice_what", sensors.unwrap_or(words!("nothing")));
        let places = Words::list(remote.map(|endpoint| &endpoint.place));
        let destination = places.map_or(words!("stays_here"), |places| words!("notice_where", places));
        let news =
            proposal_waits.then(|| words!("proposal_waits")).into_iter().chain(status.into_iter().flat_map(troubles));
        let beacon = advertises.then(|| words!("beacon_on"));
        Self::of_service(words!("collecting"), Words::lines(news.chain([what, destination]).chain(beacon)))
    }

    /// The service runs for the beacon alone.
    pub fn advertising() -> Self {
        Self::of_service(words!("beacon_on"), words!("notice_beacon"))
    }

    /// For the moment between a start that is no longer wanted and its stop.
    pub fn stopping() -> Self {
        Self::of_service(words!("paused"), words!("paused_why"))
    }

    /// There is nothing left to pause.
    pub fn withdrawing() -> Self {
        Self { ongoing: false, ..Self::of_service(words!("withdrawn"), words!("notice_withdrawing")) }
    }

    fn of_service(title: Words, text: Words) -> Self {
        Self { id: 1, channel: Self::SERVICE_CHANNEL, ongoing: true, title, text }
    }

    /// Collection should run and does not.
    pub fn stopped() -> Self {
        Self {
            id: Self::STOPPED,
            channel: "channel_stopped",
            ongoing: false,
            title: words!("stopped"),
            text: words!("notice_tap"),
        }
    }
}

/// One sentence for each part of a running agent that is in trouble.
pub fn troubles(status: &Status) -> Vec<Words> {
    let sensors = status.sensors.values().filter(|sensor| is_trouble(&sensor.condition)).count() as u64;
    let sinks = status.sinks.values().any(|sink| sink.configured && is_trouble(&sink.condition));
    let sentences = [
        status.outbox.error.is_some().then(|| words!("notice_outbox")),
        (sensors > 0).then(|| words!("sensors_in_trouble", sensors, status.sensors.len() as u64)),
        sinks.then(|| words!("notice_sinks")),
    ];
    sentences.into_iter().flatten().collect()
}

/// What nobody can change does not count: a warning that never ends teaches the owner to ignore them all.
pub fn is_trouble(condition: &Condition) -> bool {
    use Obstacle::{Doze, HiddenFromApps, NoHardware, ScreenOff};
    !matches!(condition.state, State::Working | State::Waiting)
        && !matches!(Obstacle::of(condition), Some(Doze | HiddenFromApps | NoHardware | ScreenOff))
}
