//! Which devices hear the same radios. The index is built when someone asks, and so costs uploads nothing.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use umfeld_model::{
    Text, Time,
    api::Span,
    fingerprint::{Print, RadioMap, rank_correlation},
};
use utoipa::{IntoParams, ToSchema};

use super::{SCANS, place::fresh_scans};
use crate::{
    Hub, Refusal,
    access::{Client, Scope},
    limits, now,
    refusal::Result,
};

const USUAL_SIMILARITY: f64 = 0.5;

#[derive(Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct NearQuery {
    /// Only pairs with this device, which then comes first.
    #[param(value_type = Option<String>)]
    pub device: Option<Text>,
    /// From 0 to 1. By default 0.5.
    pub min_similarity: Option<f64>,
    /// Such as `2m`. By default, a scan counts for as long as it holds in its device's context.
    #[param(value_type = Option<String>)]
    pub max_age: Option<Span>,
}

#[derive(Serialize, ToSchema)]
pub struct Near {
    #[schema(value_type = Vec<String>)]
    pub devices: [Text; 2],
    /// From 0 to 1. A single shared node, which may be a hotspot, counts for little.
    pub similarity: f64,
    pub shared_nodes: usize,
    /// Of the signals, on the radio with which they share most nodes.
    pub rank_correlation: Option<f64>,
}

impl Hub {
    /// Each pair once, the most alike first.
    pub async fn near(&self, client: &Client, query: NearQuery) -> Result<Vec<Near>> {
        client.require(Scope::Read)?;
        if client.device.is_some() {
            return Err(Refusal::forbidden("this needs a token that may read all devices"));
        }
        if SCANS
            .iter()
            .any(|sensor| ["mac", "rssi_dbm", "uuid", "namespace"].iter().any(|key| client.hide.hides(sensor, key)))
        {
            return Err(Refusal::forbidden("this reads scans, which are hidden from the token"));
        }
        let least = query.min_similarity.unwrap_or(USUAL_SIMILARITY);
        if !(0.0..=1.0).contains(&least) {
            return Err(Refusal::invalid("`min_similarity` is from 0 to 1"));
        }
        if let Some(id) = query.device.as_ref().filter(|id| self.device(id).is_none()) {
            return Err(Refusal::not_found(format_args!("there is no device {id:?}")));
        }
        let hub = self.clone();
        let search = move || pairs(&hub.fresh_prints(now(), query.max_age), query.device.as_ref(), least);
        // It is never small, and this also bounds how many run at once.
        crate::api::extract::off_thread_if_large(usize::MAX, search).await
    }

    /// By the devices' names. The lock is taken for one device at a time, so that uploads go on.
    fn fresh_prints(&self, now: Time, max_age: Option<Span>) -> Vec<(Text, Vec<Print>)> {
        let is_recent = |time: Time| max_age.is_none_or(|age| now.millis() - time.millis() <= age.millis());
        let mut ids = self.live.lock().devices.ids();
        ids.sort_unstable();
        let prints = |id: Text| {
            let live = self.live.lock();
            let scans = fresh_scans(live.devices.context(&id)?, now).filter(|scan| is_recent(scan.time));
            Some((id, Vec::from_iter(scans.map(Print::of))))
        };
        ids.into_iter().filter_map(prints).collect()
    }
}

fn pairs(devices: &[(Text, Vec<Print>)], only: Option<&Text>, least: f64) -> Result<Vec<Near>> {
    let mut map = RadioMap::new(&Vec::from_iter(devices.iter().map(|(_, prints)| Vec::from_iter(prints))));
    let asked = || devices.iter().enumerate().filter(|(_, (id, _))| only.is_none_or(|only| only == id));
    if asked().map(|(_, (_, prints))| map.work(prints)).sum::<usize>() > limits::NEAR_WORK {
        return Err(Refusal::conflict("too many devices hear the same nodes; ask for one `device`"));
    }
    let mut found = BTreeMap::new();
    for (own, (_, prints)) in asked() {
        for other in map.nearest(prints, limits::NEAR_DEVICES + 1).into_iter().map(|near| near.spot) {
            let pair = if only.is_some() { [own, other] } else { [own.min(other), own.max(other)] };
            if other != own {
                found.entry(pair).or_insert_with(|| f64::from(map.fit(prints, other)));
            }
        }
    }
    let describe = |(pair, similarity): ([usize; 2], f64)| {
        let [(a, own), (b, theirs)] = pair.map(|at| &devices[at]);
        let radios = own.iter().filter_map(|a| Some((a, theirs.iter().find(|b| b.radio() == a.radio())?)));
        let radios = Vec::from_iter(radios.map(|(a, b)| (a.shared_with(b).count(), a, b)));
        let correlation = radios.iter().max_by_key(|radio| radio.0).and_then(|(_, a, b)| rank_correlation(a, b));
        let rounded = |number: f64| (number * 1000.0).round() / 1000.0;
        Near {
            devices: [a.clone(), b.clone()],
            similarity: rounded(similarity),
            shared_nodes: radios.iter().map(|radio| radio.0).sum(),
            rank_correlation: correlation.map(rounded),
        }
    };
    let mut near = Vec::from_iter(found.into_iter().filter(|(_, similarity)| *similarity >= least).map(describe));
    near.sort_by(|a, b| b.similarity.total_cmp(&a.similarity));
    Ok(near)
}
