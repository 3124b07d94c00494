//! A device's last word, whatever the range.

use std::cmp::Reverse;

use maud::{Markup, html};
use umfeld_model::{counted, filter::Latest, grouped, sighting::Sighting};

use crate::{
    access::Client,
    context::Reported,
    web::{
        parts::{Tone, ago, name, table},
        standing::{Standing, coverage},
    },
};

/// Of each scan, the strongest.
const MAX_NODES: usize = 200;

pub fn summary(standing: &Standing) -> Markup {
    let device = &standing.device;
    let rows = device.sensors.iter().map(|(sensor_name, sensor)| {
        let told = sensor.status.as_ref();
        let cells = vec![
            name(sensor_name),
            html! { @if let Some(told) = told { (standing.tone_of(sensor).badge(&told.state)) } },
            html! { (coverage(sensor)) },
            html! { @if let Some(time) = sensor.last_reading { (ago(time)) } },
            html! { @if let Some(told) = told.filter(|told| told.state != "working") { (why(told)) } },
        ];
        (Tone::Plain, cells)
    });
    let config = standing.config();
    html! {
        .bar { h1 { (name(&device.id)) } (standing.badges()) (standing.belonging()) }
        @if device.silent {
            p.alert.bad { "Nothing has come since " (ago(device.last_upload)) ". The states below are from then." }
        }
        @if let Some(halt) = standing.halt() { p.alert.warn { "The agent " (halt.state) " " (ago(halt.time)) ". " (why(halt)) } }
        @if let Some((_, reason)) = standing.config_trouble().filter(|(_, reason)| !reason.is_empty()) {
            p.alert.warn { "Its config: " (name(reason)) }
        }
        .tiles {
            .card { "Last contact" b { (ago(device.last_contact)) } }
            .card { "Records" b { (grouped(device.records)) } }
            @if let Some(backlog) = device.backlog { .card { "Backlog" b { (grouped(backlog)) } } }
            @if !config.0.is_empty() { .card { "Config" b { (config) } } }
        }
        @if !device.sensors.is_empty() { (table(&["Sensor", "State", "Coverage of 24 h", "Last reading", "Why"], rows)) }
    }
}

fn why(told: &Reported) -> Markup {
    html! { (name(&told.reason)) @if let Some(remedy) = &told.remedy { " " small { (name(remedy)) } } }
}

pub fn nearby(context: &Latest, viewer: &Client) -> Markup {
    let mut scans = Vec::from_iter(context.iter().map(|(record, _)| record).filter(|it| it.nodes.is_some()).cloned());
    scans.retain_mut(|scan| viewer.hide.apply(scan));
    scans.sort_by(|a, b| a.sensor.cmp(&b.sensor));
    let mut heard = Vec::new();
    for scan in &scans {
        let mut nodes = Vec::from_iter(scan.nodes.iter().flatten().filter_map(Sighting::of));
        nodes.sort_by_key(|node| Reverse(node.rssi_dbm));
        heard.extend(nodes.into_iter().take(MAX_NODES).map(|node| (&scan.sensor, node)));
    }
    heard.sort_by_key(|(_, node)| Reverse(node.rssi_dbm));
    html! {
        h2 { "Nearby" }
        @if scans.is_empty() { p.card { "It has sent no scan." } }
        @if !heard.is_empty() {
            .scroll tabindex="0" {
                table {
                    thead { tr { th { "Name" } th.number { "dBm" } th { "Address" } th { "Kind" } } }
                    tbody {
                        @for (sensor, node) in &heard {
                            tr {
                                td.prose { (name(&node.name)) }
                                td.number { @if let Some(dbm) = node.rssi_dbm { (dbm) } }
                                td { code { (name(&node.address)) } }
                                td { (name(sensor)) " " small { (name(&node.kind)) } }
                            }
                        }
                    }
                }
            }
        }
        @for scan in &scans {
            @let count = scan.nodes.as_ref().map_or(0, Vec::len);
            p {
                "The last scan of " (name(&scan.sensor)) " heard " (counted(count as u64, "node")) ", " (ago(scan.time)) "."
                @if count > MAX_NODES { " The strongest " (MAX_NODES) " are listed." }
            }
        }
    }
}
