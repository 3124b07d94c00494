//! History as a document in any format, for someone who may not see all of it.

use std::{sync::Arc, time::Duration};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, future::ready, stream::BoxStream};
use umfeld_model::{
    Record, Text, Time,
    filter::{Filter, Latest, POSITION, Past},
    format::{Encoder, Format, Layout},
    gaps::Gap,
};

use super::{Query, STATUS, gaps::Finder, scan::Scan};
use crate::{
    Hub, Refusal,
    access::{Client, Hidden, Scope},
    proximity::HIT,
    refusal::Result,
};

/// How long a filter sees a value whose sensor stated no period, and so how far back it reads.
const HOLD: Duration = Duration::from_secs(86_400);

/// By default all records, as JSON lines.
#[derive(Clone, Debug, Default)]
pub struct Export {
    pub query: Query,
    pub filter: Option<Filter>,
    pub format: Format,
    /// In place of the records, one of the sensor `gap` for each gap that touches the query.
    pub gaps: bool,
    pub limit: Option<u64>,
}

pub struct Document {
    pub media_type: &'static str,
    /// After an error, the document is not whole.
    pub bytes: BoxStream<'static, anyhow::Result<Bytes>>,
}

/// One pass over the selected records.
struct Pass {
    scan: Scan,
    export: Export,
    hide: Hidden,
    oldest: Option<Time>,
    /// With its device.
    past: (Text, Past),
    finder: Option<Finder>,
    taken: u64,
    has_ended: bool,
}

impl Hub {
    fn count_export(&self, viewer: &Client) -> Result<Arc<()>> {
        let mut exports = self.history.exports.lock();
        exports.retain(|_, own| Arc::strong_count(own) > 1);
        let (own, limit) = (exports.entry(viewer.name.clone()).or_default(), crate::limits::EXPORTS_OF_A_CLIENT);
        if Arc::strong_count(own) > limit && !viewer.has(Scope::Admin) {
            let reason = format_args!("the token is at its limit of {limit} exports at once");
            return Err(Refusal::new(axum::http::StatusCode::TOO_MANY_REQUESTS, reason));
        }
        Ok(own.clone())
    }

    /// What the viewer may see of history. Nothing is read before the bytes are asked for.
    pub fn export(&self, viewer: &Client, mut export: Export) -> Result<Document> {
        export.check(viewer)?;
        let under_way = self.count_export(viewer)?;
        let (format, oldest) = (export.format, self.history.oldest());
        let queries = if export.gaps { Finder::new(export.query.clone(), oldest).queries() } else { export.queries() };
        // Hits tell where others' visitors have been.
        let mut hide = viewer.hide.clone();
        if !viewer.has(Scope::Admin) && viewer.device.is_none() {
            hide.0.push(Text::from_iter([HIT, ".*"]));
        }
        let mut pass = Pass::new(self.history.scan(queries), export, hide, oldest);
        let (mut encoder, mut is_preview) = (Some((format.encoder)()), format.previews);
        let step = move || {
            let _ = &under_way;
            let (Some(writing), mut out) = (&mut encoder, Vec::new()) else { return Ok(None) };
            let show = if is_preview { Encoder::preview } else { Encoder::push };
            match pass.next()? {
                Some(records) => records.iter().for_each(|record| show(&mut **writing, record, &mut out)),
                None if is_preview => (pass, is_preview) = (pass.again(), false),
                None => encoder.take().iter_mut().for_each(|encoder| encoder.finish(&mut out)),
            }
            Ok(Some(Bytes::from(out)))
        };
        let bytes = self.history.in_steps(step).try_filter(|bytes| ready(!bytes.is_empty()));
        let bytes = bytes.inspect_err(|error| crate::say(format_args!("an export failed: {error:#}")));
        Ok(Document { media_type: format.media_type, bytes: bytes.boxed() })
    }

    /// The gaps of the query's device that touch the query, in the order of their ends. It hides nothing.
    pub fn gaps(&self, query: Query) -> BoxStream<'static, anyhow::Result<Vec<Gap>>> {
        let finder = Finder::new(query, self.history.oldest());
        let (mut scan, mut finder) = (self.history.scan(finder.queries()), Some(finder));
        self.history.in_steps(move || {
            let Some(looking) = &mut finder else { return Ok(None) };
            let chunk = scan.next_chunk()?;
            let has_ended = chunk.is_none();
            let found = looking.take(chunk).map(|(_, gap)| gap).collect();
            finder.take_if(|_| has_ended);
            Ok(Some(found))
        })
    }
}

impl Finder {
    /// Takes the next chunk or the end, and gives the gaps that are settled by that.
    fn take(&mut self, chunk: Option<Vec<Record>>) -> impl Iterator<Item = (Text, Gap)> {
        match chunk {
            Some(records) => records.into_iter().for_each(|record| self.push(record)),
            None => self.finish(),
        }
        self.found.drain(..)
    }
}

impl Export {
    /// Also narrows it to the viewer's device.
    fn check(&mut self, viewer: &Client) -> Result<()> {
        let Self { query, filter, format, gaps, .. } = self;
        viewer.require(Scope::Read)?;
        query.device = query.device.take().or(viewer.device.clone());
        query.device.iter().try_for_each(|device| viewer.speaks_for(device))?;
        filter.iter().try_for_each(|filter| viewer.hide.check(filter))?;
        if let Some((from, to)) = query.from.zip(query.to).filter(|(from, to)| from > to) {
            return Err(Refusal::invalid(format_args!("`from` ({from}) lies after `to` ({to})")));
        }
        let gap = Record { values: [("duration_s", 1.0)].into_iter().collect(), ..Record::default() };
        if *gaps && (!format.carries(&gap) || format.layout == Layout::Whole) {
            return Err(Refusal::invalid(format_args!("{format:?} cannot hold gaps; try csv or jsonl")));
        }
        Ok(())
    }

    /// A format that explains gaps gets the `status` records, whatever else is selected.
    fn spares(&self, sensor: &str) -> bool {
        self.format.layout == Layout::Whole && sensor == STATUS
    }

    /// What is asked for, and what the filter has to see besides.
    fn queries(&self) -> Vec<Query> {
        let asked = &self.query;
        let of = |sensors: Vec<Text>, from| Query { sensors, from, ..asked.clone() };
        let mut queries = vec![asked.clone()];
        queries.extend(self.spares(STATUS).then(|| of(vec![STATUS.into()], asked.from)));
        if let Some(reads) = self.filter.as_ref().map(Filter::reads) {
            let named = reads.names.iter().filter_map(|(name, _)| name.sensor.clone()).chain(reads.scans_of.clone());
            let named = Vec::from_iter(named.chain(reads.position.then(|| POSITION.into())));
            if reads.scans || !named.is_empty() {
                let from = asked.from.map(|from| Time::saturating(from.millis() - HOLD.as_millis() as i64));
                // Any sensor can have scans.
                queries.push(of(if reads.scans { Vec::new() } else { named }, from));
                queries.push(of(vec![STATUS.into()], None));
            }
        }
        queries
    }
}

impl Pass {
    fn new(scan: Scan, export: Export, hide: Hidden, oldest: Option<Time>) -> Self {
        let finder = export.gaps.then(|| Finder::new(export.query.clone(), oldest));
        Self {
            scan,
            export,
            hide,
            oldest,
            past: (Text::default(), Past::new(HOLD)),
            finder,
            taken: 0,
            has_ended: false,
        }
    }

    fn again(&self) -> Self {
        Self::new(self.scan.again(), self.export.clone(), self.hide.clone(), self.oldest)
    }

    /// What it takes of the next chunk, which may be nothing.
    fn next(&mut self) -> anyhow::Result<Option<Vec<Record>>> {
        let room = self.export.limit.unwrap_or(u64::MAX) - self.taken;
        if self.has_ended || room == 0 {
            return Ok(None);
        }
        let chunk = self.scan.next_chunk()?;
        self.has_ended = chunk.is_none();
        let mut records = if self.export.gaps { self.gaps_in(chunk) } else { self.select(chunk.unwrap_or_default()) };
        records.retain_mut(|record| self.hide.apply(record) && self.export.format.carries(record));
        records.truncate(room.try_into().unwrap_or(usize::MAX));
        self.taken += records.len() as u64;
        Ok(Some(records))
    }

    fn select(&mut self, mut records: Vec<Record>) -> Vec<Record> {
        let Some(filter) = &self.export.filter else { return records };
        let (Export { query, .. }, (device, past)) = (&self.export, &mut self.past);
        let mut verdicts = Vec::with_capacity(records.len());
        for moment in records.chunk_by(|a, b| a.time == b.time && a.device == b.device) {
            let time = moment[0].time;
            if *device != moment[0].device {
                (*device, *past) = (moment[0].device.clone(), Past::new(HOLD));
            }
            moment.iter().for_each(|record| past.note(record, filter.reads()));
            let latest = past.as_of(time);
            let passes =
                |record: &Record| query.has_sensor(&record.sensor) && filter.passes(record, latest, time.millis());
            let takes =
                |record: &Record| query.touches(time, time) && (self.export.spares(&record.sensor) || passes(record));
            verdicts.extend(moment.iter().map(takes));
        }
        let mut verdicts = verdicts.into_iter();
        records.retain(|_| verdicts.next() == Some(true));
        records
    }

    fn gaps_in(&mut self, mut chunk: Option<Vec<Record>>) -> Vec<Record> {
        // A gap's reason comes from `status` records, and must tell no more than they would.
        chunk.iter_mut().for_each(|records| records.retain_mut(|record| self.hide.apply(record)));
        let found = self.finder.as_mut().expect("an export of gaps has one").take(chunk);
        let record = |(device, gap): (Text, Gap)| Record {
            device,
            time: gap.from,
            sensor: "gap".into(),
            values: gap.values(),
            ..Record::default()
        };
        let passes =
            |gap: &Record| self.export.filter.as_ref().is_none_or(|own| own.passes(gap, &Latest::default(), 0));
        let shown = found.filter(|(_, gap)| !self.hide.hides_sensor(&gap.sensor)).map(record).filter(passes);
        shown.zip(self.taken..).map(|(gap, seq)| Record { seq, ..gap }).collect()
    }
}
