//! What a scan finds, and what clients get so that they need not ask.

use std::{
    sync::atomic::Ordering::Acquire,
    time::{Duration, Instant},
};

use umfeld_model::{
    Fields, Record, Value,
    content::{Findings, Id, Item, Place, Provisions, Scan},
    filter::Latest,
    limits::NODES,
    node,
};

use super::{Filter, visits::Hits};
use crate::{
    Hub, Refusal,
    access::{Client, Scope},
    limits, now,
    refusal::Result,
};

pub struct Published {
    edition: u64,
    filter: Filter,
    /// The next one is not built before this, so that building takes at most a fifth of a core.
    rests_until: Instant,
}

/// With each address in the records' spelling, as conditions expect it.
fn checked(mut nodes: Vec<Fields>) -> Result<Vec<Fields>> {
    if nodes.len() > NODES {
        return Err(Refusal::invalid(format_args!("a scan has at most {NODES} nodes")));
    }
    for (at, heard) in nodes.iter_mut().enumerate() {
        for key in ["uuid", "namespace", "instance"] {
            if let Some(Value::Text(given)) = heard.get_mut(key) {
                given.make_ascii_lowercase();
            }
        }
        let Some(Value::Text(given)) = heard.get_mut("mac") else { continue };
        *given = node::mac(given)
            .ok_or_else(|| Refusal::invalid(format_args!("node {at}: {given:.40?} is not a MAC address")))?;
    }
    Ok(nodes)
}

impl Hub {
    /// Logs a hit for each rule that matches, and answers once those are durable.
    pub async fn nearby(&self, client: &Client, scan: Scan) -> Result<Findings> {
        let mut hits = Hits::new(client, scan.visitor.as_deref(), scan.time)?;
        let findings = self.look(client, scan, Some(&mut hits))?;
        if hits.is_empty() {
            return Ok(findings);
        }
        self.live.lock().devices.check_not_erased(hits.who()).map_err(Refusal::forbidden)?;
        self.write(vec![hits.into_entry()]).await.map(|_| findings)
    }

    /// The same for an owner who walks the floor, which is no visit.
    pub fn try_nearby(&self, client: &Client, scan: Scan) -> Result<Findings> {
        client.require(Scope::Content)?;
        self.look(client, scan, None)
    }

    fn look(&self, client: &Client, scan: Scan, mut hits: Option<&mut Hits>) -> Result<Findings> {
        client.require(Scope::Nearby)?;
        let (now, device) = (now(), client.device.clone().unwrap_or_else(|| client.name.clone()));
        let time = scan.time.unwrap_or(now).min(now);
        let record = Record {
            device,
            sensor: "scan".into(),
            time,
            values: scan.values,
            nodes: Some(checked(scan.nodes)?),
            ..Record::default()
        };
        // A condition must not tell a token what is hidden from it, nor judge the past by the present.
        let knows_context =
            client.device.is_some() && client.hide.is_empty() && now.millis() - time.millis() <= limits::LIVE_MS;
        let context = || {
            knows_context
                .then(|| self.device(&record.device))
                .flatten()
                .map_or_else(Latest::default, |device| device.context.without_scans())
        };
        let catalogue = self.proximity.catalogue.read();
        let matches = catalogue.look(&record, context);
        self.proximity.heard.note(&catalogue, time, record.nodes.iter().flatten());
        // No owner can crowd out the others.
        let (mut items, mut bytes, mut shares) = (Vec::new(), 0, crate::Map::<_, (usize, usize)>::default());
        for found in &matches {
            let (own_items, own_bytes) = shares.entry(&found.rule.owner).or_default();
            let is_over =
                |items, bytes, part| items >= limits::ITEMS_FOUND / part || bytes >= limits::BYTES_FOUND / part;
            if is_over(items.len(), bytes, 1) || is_over(*own_items, *own_bytes, 4) {
                continue;
            }
            let size = found.rule.draft.size();
            (*own_items, *own_bytes, bytes) =
                (*own_items + found.rule.draft.items.len(), *own_bytes + size, bytes + size);
            items.extend(found.items(scan.explain));
            hits.iter_mut().for_each(|hits| hits.add(found));
        }
        Ok(Findings { items })
    }

    pub fn provisions(&self, client: &Client, nodes: Vec<Fields>) -> Result<Provisions> {
        client.require(Scope::Nearby)?;
        Ok(self.proximity.catalogue.read().provisions(&checked(nodes)?))
    }

    /// For whoever has the place's id: its items that hang on no condition.
    pub fn place_page(&self, id: Id) -> Option<(Place, Vec<Item>)> {
        let catalogue = self.proximity.catalogue.read();
        let plain = catalogue.rules_at(id).into_iter().filter(|rule| rule.draft.filter.is_none());
        Some((catalogue.place(id)?.clone(), plain.flat_map(|rule| rule.draft.items.clone()).collect()))
    }

    /// It has every change that was answered before the call.
    pub async fn bloom_filter(&self) -> Result<Filter> {
        let wanted = self.proximity.edition.load(Acquire);
        let mut published = self.proximity.filter.lock().await;
        match &*published {
            Some(last) if last.edition >= wanted => return Ok(last.filter.clone()),
            Some(last) => tokio::time::sleep_until(last.rests_until.into()).await,
            None => {}
        }
        // An edit that waited for the catalogue would hold up every lookup behind it.
        let _no_edits = self.proximity.editing.lock().await;
        let (edition, began, catalogue) =
            (self.proximity.edition.load(Acquire), Instant::now(), self.proximity.catalogue.clone());
        let build = move || {
            let bloom = catalogue.read().bloom();
            let digest = ring::digest::digest(&ring::digest::SHA256, bloom.bytes());
            (bloom.bytes().to_vec().into(), format!("\"{}\"", hex::encode(&digest.as_ref()[..12])))
        };
        let filter: Filter = tokio::task::spawn_blocking(build).await.map_err(anyhow::Error::from)?;
        let rests_until = Instant::now() + (4 * began.elapsed()).min(Duration::from_secs(2));
        Ok(published.insert(Published { edition, filter, rests_until }).filter.clone())
    }
}
