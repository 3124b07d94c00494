//! The log of hits, which is part of history, and what owners may know of it.

use std::collections::BTreeMap;

use futures_util::TryStreamExt;
use serde::{Deserialize, Serialize};
use umfeld_model::{
    Fields, Record, Text, Time, Value, check_name,
    content::{Id, Match},
    row,
};
use utoipa::{IntoParams, ToSchema};

use crate::{
    Hub, Refusal,
    access::Client,
    history::Query,
    ingest::identity,
    limits,
    log::{
        Entry,
        batch::{Builder, Stored},
    },
    now,
    refusal::Result,
};

/// The sensor of a hit's record. Only the hub writes it, and it is no part of any context.
pub const HIT: &str = "nearby-hit";
/// Fewer visitors than this are not shown as a number.
const SMALLEST_COUNT: u64 = 5;
const HOUR_MS: i64 = 3_600_000;
/// Who has had a live hit within this is there now.
const PRESENT_MS: i64 = 300_000;
const MAX_PERIODS: i64 = 2400;

/// Those of one lookup.
pub struct Hits {
    who: Text,
    time: Time,
    is_live: bool,
    batch: Option<Builder>,
}

impl Hits {
    pub fn new(client: &Client, visitor: Option<&str>, time: Option<Time>) -> Result<Self> {
        let who = match (&client.device, visitor) {
            (Some(device), _) => device.clone(),
            (None, Some(visitor)) => Text::from_iter([&client.name, "/", visitor]),
            (None, None) => client.name.clone(),
        };
        check_name(&who).map_err(|fault| Refusal::invalid(format_args!("with the token's name, `visitor` {fault}")))?;
        let now = now();
        let time = time.unwrap_or(now).min(now);
        Ok(Self { who, time, is_live: now.millis() - time.millis() <= limits::LIVE_MS, batch: None })
    }

    pub fn add(&mut self, Match { rule, node, .. }: &Match) {
        let mut values = Fields::with_capacity(5);
        values.add("rule", rule.id.to_string());
        values.add("owner", rule.owner.clone());
        values.add("node", (*node).clone());
        values.add_some("place", rule.draft.place.clone());
        values.add("live", self.is_live);
        let (record, mut row) = (
            Record { time: self.time, sensor: Text::const_new(HIT), values, ..Record::default() },
            Vec::with_capacity(128),
        );
        row::write(&record, &mut row);
        self.batch.get_or_insert_with(|| Builder::new(&self.who)).push(Stored::new(
            &record,
            identity(&record, &row),
            &row,
        ));
    }

    pub fn who(&self) -> &Text {
        &self.who
    }

    pub fn is_empty(&self) -> bool {
        self.batch.is_none()
    }

    pub fn into_entry(self) -> Entry {
        Entry::Records(self.batch.unwrap_or_else(|| Builder::new(&self.who)).finish())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Period {
    Hour,
    #[default]
    Day,
}

#[derive(Clone, Debug, Default, Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct VisitsQuery {
    /// The admin can name any.
    #[param(value_type = Option<String>)]
    pub owner: Option<Text>,
    #[param(value_type = Option<String>)]
    pub rule: Option<Id>,
    /// By its name.
    #[param(value_type = Option<String>)]
    pub place: Option<Text>,
    /// Whole hours or days in UTC, so that shifting a boundary cannot single anyone out.
    #[serde(default)]
    #[param(inline)]
    pub every: Period,
    /// By default 30 periods ago.
    #[param(value_type = Option<String>, format = DateTime)]
    pub from: Option<Time>,
    #[param(value_type = Option<String>, format = DateTime)]
    pub to: Option<Time>,
}

/// Different people who looked content up, not all who passed. A count below `smallest_count` is null, even 0.
#[derive(Debug, Serialize, ToSchema)]
pub struct Visits {
    pub smallest_count: u64,
    /// With a live hit in the last five minutes. A backlog that comes late is never part of it.
    pub now: Option<u64>,
    /// The start of each period, and its visitors.
    #[schema(value_type = Object)]
    pub periods: BTreeMap<Time, Option<u64>>,
}

/// Counts devices that come one after the other.
#[derive(Default)]
struct Tally {
    last: Text,
    count: u64,
}

impl Tally {
    fn add(&mut self, who: &Text) {
        if self.last != *who {
            (self.last, self.count) = (who.clone(), self.count + 1);
        }
    }

    fn shown(&self) -> Option<u64> {
        (self.count >= SMALLEST_COUNT).then_some(self.count)
    }
}

impl Hub {
    pub async fn visits(&self, client: &Client, query: VisitsQuery) -> Result<Visits> {
        let owner = match query.rule {
            Some(id) => self.rule(client, id)?.owner,
            None => client.acting_for(query.owner.as_deref())?,
        };
        let (now, length) = (now(), if query.every == Period::Hour { HOUR_MS } else { 24 * HOUR_MS });
        let period = |time: Time| time.millis().div_euclid(length);
        let last = query.to.map_or(period(now), |to| period(Time::saturating(to.millis() - 1)));
        let first = query.from.map_or(last - 29, period);
        if !(0..MAX_PERIODS).contains(&(last - first)) {
            return Err(Refusal::invalid(format_args!(
                "`from` must come before `to`, by at most {MAX_PERIODS} periods"
            )));
        }
        let wanted =
            [("owner", Some(owner)), ("rule", query.rule.map(|id| id.to_string().into())), ("place", query.place)];
        let is_wanted = |hit: &&Record| {
            wanted.iter().all(|(key, wanted)| {
                wanted.as_deref().is_none_or(|wanted| hit.values.get(key).and_then(Value::as_str) == Some(wanted))
            })
        };
        let hits = |from, to| {
            self.history.query(Query {
                sensors: vec![HIT.into()],
                from: Some(Time::saturating(from)),
                to: Some(Time::saturating(to)),
                ..Query::default()
            })
        };
        let mut tallies = Vec::from_iter((first..=last).map(|_| Tally::default()));
        let mut past = hits(first * length, (last + 1) * length);
        while let Some(records) = past.try_next().await? {
            records
                .iter()
                .filter(is_wanted)
                .for_each(|hit| tallies[(period(hit.time) - first) as usize].add(&hit.device));
        }
        let (mut recent, mut present) = (hits(now.millis() - PRESENT_MS, i64::MAX), Tally::default());
        while let Some(records) = recent.try_next().await? {
            let live = records.iter().filter(is_wanted).filter(|hit| hit.values.get("live") == Some(&true.into()));
            live.for_each(|hit| present.add(&hit.device));
        }
        let periods = (first..).zip(tallies).map(|(period, tally)| (Time::saturating(period * length), tally.shown()));
        Ok(Visits { smallest_count: SMALLEST_COUNT, now: present.shown(), periods: periods.collect() })
    }
}
