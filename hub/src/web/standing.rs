//! Whether a device needs someone's attention, and why.

use maud::{Markup, html};
use umfeld_model::{Time, format::html::span};

use super::parts::{Tone, name};
use crate::{
    Hub, Map,
    access::{Client, Scope},
    api::devices::{Device, Sensor, readable},
    context::{Health, Reported},
    fleet::{ConfigState, Member},
    refusal::Result,
};

/// A working sensor with less has lost hours, as when a phone ends the app at night.
const FAIR_COVERAGE: f64 = 0.8;
pub const SILENT: &str = "silent";
pub const ATTENTION: &str = "needs attention";
pub const FINE: &str = "reporting";

/// As far as the viewer may know it.
pub struct Standing {
    pub device: Device,
    /// Only for an admin.
    member: Option<Member>,
}

async fn members(hub: &Hub, viewer: &Client) -> Result<Vec<Member>> {
    if viewer.has(Scope::Admin) { hub.members().await } else { Ok(Vec::new()) }
}

impl Standing {
    pub async fn of(hub: &Hub, viewer: &Client, id: &str, health: Health) -> Result<Self> {
        let member = members(hub, viewer).await?.into_iter().find(|member| member.id == id);
        Ok(Self { device: Device::new(id, health, viewer), member })
    }

    pub async fn of_all(hub: &Hub, viewer: &Client) -> Result<Vec<Self>> {
        let mut members = Map::from_iter(members(hub, viewer).await?.into_iter().map(|it| (it.id.clone(), it)));
        let standing = |device: Device| Self { member: members.remove(device.id.as_str()), device };
        Ok(readable(hub, viewer)?.into_iter().map(standing).collect())
    }

    /// In a word or two.
    pub fn verdict(&self) -> (Tone, &str) {
        let has_trouble = || {
            self.device.clock_ahead_s.is_some()
                || self.config_trouble().is_some()
                || self.device.sensors.values().any(|sensor| self.tone_of(sensor) <= Tone::Warn)
        };
        match self.halt() {
            _ if self.device.silent => (Tone::Bad, SILENT),
            Some(halt) => (Tone::Warn, &halt.state),
            None if has_trouble() => (Tone::Warn, ATTENTION),
            None => (Tone::Good, FINE),
        }
    }

    /// The worst first, and of the silent ones that which has been so for longest.
    pub fn rank(&self) -> (Tone, Option<Time>) {
        (self.verdict().0, self.device.silent.then_some(self.device.last_upload))
    }

    pub fn halt(&self) -> Option<&Reported> {
        self.device.agent.as_ref().filter(|agent| matches!(agent.state.as_str(), "paused" | "stopped"))
    }

    /// A state and its reason.
    pub fn config_trouble(&self) -> Option<(&str, &str)> {
        match self.member.as_ref().filter(|member| member.config_state != ConfigState::Unmanaged) {
            Some(member) => (tone_of_config(member.config_state) <= Tone::Warn)
                .then(|| (member.config_state.words(), member.config_reason.as_deref().unwrap_or_default())),
            None => {
                let told = self.device.config.as_ref().filter(|told| told.state != "working");
                told.map(|told| (told.state.as_str(), told.reason.as_str()))
            }
        }
    }

    /// What a device said before it fell silent or halted is no longer known to be true.
    pub fn tone_of(&self, sensor: &Sensor) -> Tone {
        match sensor.status.as_ref().map(|status| status.state.as_str()) {
            _ if self.device.silent || self.halt().is_some() => Tone::Plain,
            None | Some("waiting") => Tone::Plain,
            Some("working") if sensor.coverage.is_none_or(|share| share >= FAIR_COVERAGE) => Tone::Good,
            Some("working" | "throttled") => Tone::Warn,
            Some(_) => Tone::Bad,
        }
    }

    pub fn badges(&self) -> Markup {
        let (tone, verdict) = self.verdict();
        html! {
            (tone.badge(verdict))
            @if let Some(halt) = self.halt().filter(|_| self.device.silent) { " " (Tone::Plain.badge(&halt.state)) }
            @if let Some(ahead) = self.device.clock_ahead_s {
                " " (Tone::Warn.badge(&format!("clock {} ahead", span(ahead.saturating_mul(1000)))))
            }
        }
    }

    /// Its participant and its group.
    fn labels(&self) -> impl Iterator<Item = &str> {
        let (label, group) = self.member.as_ref().map_or((None, None), |it| (it.label.as_deref(), it.group.as_deref()));
        self.device.participant.as_deref().or(label).filter(|&label| label != self.device.id).into_iter().chain(group)
    }

    pub fn belonging(&self) -> Markup {
        html! { @for label in self.labels() { " " small { (name(label)) } } }
    }

    fn version(&self) -> Option<&str> {
        self.member.as_ref().and_then(|it| it.running_version.as_deref()).or(self.device.config_version.as_deref())
    }

    pub fn config(&self) -> Markup {
        html! {
            @if let Some(version) = self.version() { code { (name(version)) } " " }
            @if let Some((state, reason)) = self.config_trouble() {
                span.badge.warn title=(reason) { (name(state)) }
            } @else if self.member.as_ref().is_some_and(|member| member.config_state == ConfigState::Pending) {
                (Tone::Plain.badge(ConfigState::Pending.words()))
            }
        }
    }

    /// What a search looks at.
    pub fn words(&self) -> String {
        let (tone, verdict) = self.verdict();
        let mut words = vec![self.device.id.as_str(), verdict, if tone == Tone::Warn { ATTENTION } else { "" }];
        words.extend(self.labels().chain(self.version()).chain(self.config_trouble().map(|(state, _)| state)));
        let told = self.device.sensors.values().flat_map(|sensor| &sensor.status).chain(self.halt());
        words.extend(told.map(|reported| reported.state.as_str()));
        words.join(" ")
    }
}

pub fn tone_of_config(state: ConfigState) -> Tone {
    match state {
        ConfigState::Current => Tone::Good,
        ConfigState::Unmanaged | ConfigState::Pending => Tone::Plain,
        ConfigState::WaitingForConsent | ConfigState::Declined => Tone::Warn,
        ConfigState::Failed => Tone::Bad,
    }
}

/// Rounded down, so that 100% has no gap.
pub fn coverage(sensor: &Sensor) -> String {
    sensor.coverage.map(|share| format!("{}%", (share * 100.0).floor())).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{context::SensorHealth, now};

    fn standing(minutes_ago: i64, agent: &str, sensor: &str) -> Standing {
        let time = Time::saturating(now().millis() - minutes_ago * 60_000);
        let told = |state: &str| Some(Reported { state: state.into(), reason: "".into(), remedy: None, time });
        let mut gps = SensorHealth::default();
        gps.reported = told(sensor);
        let sensors = [("gps".into(), gps)].into();
        let health = Health { last_contact: time, agent: told(agent), sensors, ..Health::default() };
        Standing { device: Device::new("d", health, &Client::admin()), member: None }
    }

    #[test]
    fn the_silent_come_first_and_only_what_is_known_to_work_is_green() {
        let all = [(600, "started", "working"), (90, "paused", "working"), (1, "stopped", "working")];
        let all = all.into_iter().chain([(1, "started", "denied"), (1, "started", "working")]);
        let all = Vec::from_iter(all.map(|(minutes_ago, agent, sensor)| standing(minutes_ago, agent, sensor)));
        assert!(all.is_sorted_by_key(Standing::rank) && all[0].rank() < all[1].rank());
        let shown = Vec::from_iter(all.iter().map(|it| (it.verdict().1, it.tone_of(&it.device.sensors["gps"]))));
        let plain = [SILENT, SILENT, "stopped"].map(|verdict| (verdict, Tone::Plain));
        assert_eq!(shown, [&plain[..], &[(ATTENTION, Tone::Bad), (FINE, Tone::Good)]].concat());
    }
}
