//! What a chosen device hears right now, and picking a node from that.

use std::cmp::Reverse;

use maud::{Markup, html};
use umfeld_model::{Fields, Record, Text, Time, counted, node, sighting::Sighting};

use super::owner::Owner;
use crate::{
    Hub, Set,
    access::Scope,
    limits, now,
    refusal::Result,
    web::{
        inputs::Inputs,
        parts::{Tone, ago, name},
    },
};

/// Those with the newest contact are offered.
const MAX_DEVICES: usize = 200;
/// The strongest are listed.
const MAX_NODES: usize = 100;
/// Past this, a scan says nothing about the present, however seldom its sensor runs.
const OLDEST_MS: i64 = 900_000;

#[derive(Default)]
pub struct Hearing {
    pub device: Option<Text>,
    /// `None` if the token may read no device.
    choices: Option<Vec<Text>>,
    /// Each sensor's last one, and whether it still holds.
    scans: Vec<(Record, bool)>,
}

pub struct Heard {
    /// As rules and places spell them, a beacon's own first. There is at least one.
    pub ids: Vec<Text>,
    pub sighting: Sighting,
}

impl Hearing {
    /// Of the query's `device`, or of the only one there is.
    pub fn of(hub: &Hub, Owner { visitor, .. }: &Owner, query: &Inputs) -> Result<Self> {
        if !visitor.has(Scope::Read) {
            return Ok(Self::default());
        }
        let mut choices = visitor.device.clone().map_or_else(|| newest_devices(hub), |own| vec![own]);
        let named = query.all("device").find(|id| !id.is_empty()).map(Text::from);
        let device = named.or_else(|| choices.first().filter(|_| choices.len() == 1).cloned());
        device.iter().try_for_each(|id| visitor.may_read(id))?;
        choices.extend(device.clone());
        choices.sort();
        choices.dedup();
        let (context, now) =
            (device.as_ref().and_then(|id| hub.device(id)).unwrap_or_default().context, now().millis());
        let scans = context.iter().filter(|(record, _)| record.nodes.is_some());
        let mut scans =
            Vec::from_iter(scans.map(|(scan, until)| (scan.clone(), now < until.min(scan.time.millis() + OLDEST_MS))));
        scans.retain_mut(|(scan, _)| visitor.hide.apply(scan));
        Ok(Self { device, choices: Some(choices), scans })
    }

    /// For links, so that the next page listens to the same device.
    pub fn query(&self) -> (&'static str, &str) {
        ("device", self.device.as_deref().unwrap_or_default())
    }

    pub fn fresh(&self) -> impl Iterator<Item = (Time, &[Fields])> {
        let fresh = self.scans.iter().filter(|(_, holds)| *holds);
        fresh.map(|(scan, _)| (scan.time, scan.nodes.as_deref().unwrap_or_default()))
    }

    /// Strongest first, and each once, under however many addresses it was heard.
    pub fn nodes(&self) -> Vec<Heard> {
        let heard = |fields| Some(Heard { ids: node::ids(fields).collect(), sighting: Sighting::of(fields)? });
        let mut nodes = Vec::from_iter(self.fresh().flat_map(|(_, nodes)| nodes).filter_map(heard));
        nodes.sort_by_key(|node| Reverse(node.sighting.rssi_dbm));
        let mut seen = Set::default();
        nodes.retain(|node| node.ids.first().is_some_and(|id| seen.insert(id.clone())));
        nodes
    }

    /// The choice of a device, and the age of its scans. It makes the page refresh.
    pub fn source(&self, path: &str, query: &Inputs) -> Markup {
        let Some(choices) = &self.choices else {
            return html! { p { "With the scope " code { "read" } ", this token would see here what a device hears." } };
        };
        html! {
            @if choices.len() > 1 {
                form.bar action=(path) data-at-once {
                    (query.hidden(&["id", "owner", "replace"]))
                    select name="device" aria-label="Device" {
                        @if self.device.is_none() { option value="" { "Choose the device in your hand" } }
                        @for id in choices { option value=(id) selected[self.device.as_ref() == Some(id)] { (id) } }
                    }
                    noscript { button { "Listen" } }
                }
            }
            @if choices.is_empty() { p { "No device has reported yet. Enrol a phone, and it shows here what it hears." } }
            @if let Some(device) = &self.device {
                #scans data-live data-every="2" {
                    @if self.scans.is_empty() { p.alert.warn { (name(device)) " has sent no scan." } }
                    @for (scan, holds) in &self.scans { (age(device, scan, *holds)) }
                }
            }
        }
    }

    /// Each button sends the form with the id `form`, with its node as `pick`.
    pub fn picker(&self, hub: &Hub, owner: &Owner, form: &str, label: &str) -> Markup {
        let nodes = self.nodes();
        html! {
            #heard data-live {
                @if !nodes.is_empty() {
                    ol.scroll.heard {
                        @for node in nodes.iter().take(MAX_NODES) {
                            li { (node.describe(hub, owner)) button form=(form) name="pick" value=(node.ids[0]) { (label) } }
                        }
                    }
                }
                @if nodes.len() > MAX_NODES { p { "The strongest " (MAX_NODES) " are listed." } }
            }
        }
    }
}

fn newest_devices(hub: &Hub) -> Vec<Text> {
    let mut fleet = hub.fleet();
    fleet.sort_by_key(|(_, health)| Reverse(health.last_contact));
    fleet.into_iter().take(MAX_DEVICES).map(|(id, _)| id).collect()
}

fn age(device: &str, scan: &Record, holds: bool) -> Markup {
    let count = counted(scan.nodes.as_ref().map_or(0, Vec::len) as u64, "node");
    html! {
        p {
            (name(device)) " heard " (count) " by " (name(&scan.sensor)) ", " (ago(scan.time)) ". "
            @if !holds {
                (Tone::Bad.badge("out of date, and left out"))
            } @else if now().millis() - scan.time.millis() > limits::LIVE_MS {
                (Tone::Warn.badge("it may have moved since"))
            }
        }
    }
}

pub fn signal(rssi_dbm: Option<impl Into<f64>>) -> Markup {
    html! { span.signal { @if let Some(dbm) = rssi_dbm { b { (dbm.into().round()) } " " small { "dBm" } } } }
}

impl Heard {
    /// The owner's places that have it, each with its label there.
    pub fn uses(&self, hub: &Hub, owner: &Owner) -> Vec<String> {
        hub.with_catalogue(|all| {
            let places = self.ids.iter().flat_map(|id| all.places_with(id)).filter(|place| place.owner == owner.name);
            Vec::from_iter(places.take(8).map(|place| {
                match place.nodes.iter().find(|member| self.ids.contains(&member.node) && !member.label.is_empty()) {
                    Some(member) => format!("{}: {}", place.name, member.label),
                    None => place.name.to_string(),
                }
            }))
        })
    }

    pub fn describe(&self, hub: &Hub, owner: &Owner) -> Markup {
        let Sighting { name: called, kind, rssi_dbm, .. } = &self.sighting;
        html! {
            (signal(*rssi_dbm))
            div {
                @if *called != self.ids[0] { b { (name(called)) } " " }
                small { (name(kind)) }
                @for place in self.uses(hub, owner) { " " (Tone::Good.badge(&place)) }
            }
            code { (self.ids[0]) }
        }
    }
}
