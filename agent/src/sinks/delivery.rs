//! Moves a sink's queue through its transport. Only proof of delivery moves the cursor.

mod digest;
mod rejected;
mod upkeep;

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    io,
    rc::Rc,
    time::Duration,
};

use tokio::sync::{Mutex, watch};
use umfeld_journal::{Journal, LaneId, Taken, Ticket};
use umfeld_model::{Record, api::Rejection, filter::Latest, format::Encoder};

use super::{Failure, FailureKind, SinkConfig, Tally, Urgency, gate::Gate, services::Battery, sizing::Sizing};
use crate::{
    clock::{Clock, Uptime},
    config::units::show_duration,
    outbox::{Outbox, STATUS, stored},
    sensors::{Condition, State, Trouble},
    uplink::Uplink,
};

/// Below the 1 MB that web servers commonly allow.
const BATCH_BYTES: usize = 512 << 10;
/// How many later records are tried before a refusal counts as a set-up error.
const WITNESSES: usize = 4;
/// How many records in a row may go to the quarantine on the word of one later record.
const VOUCHED_FOR: u32 = 64;

pub struct Sink {
    pub name: String,
    pub place: String,
    pub every: Duration,
    pub remote_host: Option<String>,
    pub gate: Gate,
    settings: Option<toml::Value>,
    urgency: Option<Urgency>,
    battery: Option<Battery>,
    lane: LaneId,
    outbox: Rc<RefCell<Outbox>>,
    clock: Clock,
    /// Held while sending, so that the schedule and a flush take turns.
    line: Mutex<Line>,
    retired: Cell<bool>,
    report: Box<dyn Fn(Condition)>,
}

struct Line {
    config: SinkConfig,
    sizing: Sizing,
    /// Records that were delivered out of turn, and are passed over when their turn comes.
    witnesses: BTreeSet<Ticket>,
    /// This round goes out whatever the sink waits for.
    forced: bool,
}

struct Batch {
    taken: Taken,
    body: Vec<u8>,
    /// Of those in the body.
    tickets: Vec<Ticket>,
    /// Those that the format cannot carry. They come from a `resend`, or from before a change of format.
    skipped: u64,
    /// The first record is one that this version cannot read.
    malformed: bool,
}

impl Sink {
    /// `report` is told how each attempt went.
    pub fn new(
        config: SinkConfig,
        lane: LaneId,
        outbox: Rc<RefCell<Outbox>>,
        clock: Clock,
        uplink: watch::Receiver<Uplink>,
        report: Box<dyn Fn(Condition)>,
    ) -> Self {
        Self {
            name: config.name.clone(),
            place: config.place(),
            every: config.every,
            remote_host: config.transport.remote_host().map(String::from),
            gate: Gate::new(config.needs(), config.every, uplink, clock.clone()),
            settings: config.settings.clone(),
            urgency: config.send_when.clone().map(Urgency::new),
            battery: config.battery.clone(),
            lane,
            outbox,
            clock,
            line: Mutex::new(Line {
                sizing: Sizing::new(config.max_records),
                config,
                witnesses: BTreeSet::new(),
                forced: false,
            }),
            retired: Cell::new(false),
            report,
        }
    }

    /// Whether this sink already does what `config` says.
    pub fn follows(&self, config: &SinkConfig) -> bool {
        self.name == config.name && self.settings == config.settings
    }

    /// After this it leaves its lane alone, which may then be another's or be gone.
    pub fn retire(&self) {
        self.retired.set(true);
    }

    pub fn queued(&self) -> u64 {
        let outbox = self.outbox.borrow();
        outbox.journal.lanes().find(|lane| lane.id == self.lane).map_or(0, |lane| lane.ledger().queued)
    }

    /// Waits until it may send: at `due`, unless it has failed or lacks something.
    pub async fn turn(&self, due: Uptime) {
        self.gate.turn(due, &self.report).await;
    }

    /// The same, but `None` as soon as its `send_when` has turned true.
    pub async fn turn_or_urgency(&self, due: Uptime) -> Option<()> {
        let arisen = async {
            match &self.urgency {
                Some(urgency) => urgency.arisen.notified().await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            biased;
            () = arisen => None,
            () = self.turn(due) => Some(()),
        }
    }

    /// Is shown each new record, also those that it does not get.
    pub fn consider(&self, record: &Record, latest: &Latest, now: i64) {
        if let Some(urgency) = self.urgency.as_ref().filter(|urgency| urgency.arises(record, latest, now)) {
            urgency.arisen.notify_one();
        }
    }

    /// Is shown each `battery` record, as it was stored.
    pub fn note_battery(&self, record: &Record) {
        self.battery.iter().for_each(|battery| battery.note(record));
    }

    /// Sends what is queued now. Unless it is `forced`, it stops when one of its needs is not met.
    pub async fn drain(&self, forced: bool) -> Result<(), Failure> {
        self.gate.quiet().await;
        let _awake = self.clock.stay_awake();
        let line = &mut *self.line.lock().await;
        line.forced = forced;
        let outcome = self.send_queue(line).await;
        line.config.transport.end_round();
        outcome.inspect_err(|failure| {
            if failure.kind != FailureKind::Held {
                (self.report)(failure.trouble.clone());
                self.gate.failed(failure);
            }
        })
    }

    pub async fn probe(&self) -> Result<(), Trouble> {
        let config = &mut self.line.lock().await.config;
        config.prepare_privacy()?;
        if let Some(hold) = self.gate.hold() {
            return config.transport.prepare().and(Err(hold));
        }
        let limit = config.timeout.min(Duration::from_secs(10));
        self.clock.timeout(limit, config.transport.probe()).await.unwrap_or_else(|| Err(timed_out(limit).trouble))
    }

    async fn send_queue(&self, line: &mut Line) -> Result<(), Failure> {
        if let Some(digest) = line.config.transport.digest() {
            return self.send_digest(line, digest).await;
        }
        // Records that come meanwhile wait for the next round, so that `every` holds.
        let mut left = self.queued();
        // The latest record that was accepted out of turn in this round.
        let (mut witness, mut in_a_row) = (None, 0);
        while left > 0 {
            self.pass_gate(line)?;
            let Some(Batch { taken, body, tickets, skipped, malformed }) =
                self.journal(|journal| line.take(journal, self.lane))?
            else {
                break;
            };
            let outcome = match tickets.len() {
                _ if malformed => Err(Failure::new(FailureKind::Refused, "the stored record is malformed", "")),
                0 => Ok(Vec::new()),
                records => self.send(line, body, records as u64).await,
            };
            match outcome {
                Ok(rejected) if !rejected.is_empty() => {
                    self.settle_around(taken, &tickets, &rejected).await?;
                    line.sizing.accepted(taken.count);
                    self.delivered();
                }
                Ok(_) => {
                    self.journal(|journal| {
                        journal.settle_except(taken, skipped);
                        Ok(())
                    })?;
                    line.sizing.accepted(taken.count);
                    if skipped < taken.count {
                        in_a_row = 0;
                        self.delivered();
                    } else {
                        tokio::task::yield_now().await;
                    }
                }
                Err(failure) if !matches!(failure.kind, FailureKind::TooLarge | FailureKind::Refused) => {
                    if failure.kind == FailureKind::CutOff {
                        line.sizing.halve(taken.count);
                    }
                    return Err(failure);
                }
                Err(failure) if taken.count > 1 => {
                    if failure.kind == FailureKind::TooLarge {
                        line.sizing.too_large(taken.count)
                    } else {
                        line.sizing.halve(taken.count)
                    }
                    continue;
                }
                // Then the record gets one more try, in case the endpoint was mended in between.
                Err(failure) if !malformed && witness < Some(taken.first) => {
                    witness = Some(self.find_witness(line, taken.first, failure).await?);
                    continue;
                }
                Err(failure) => {
                    self.journal(|journal| journal.quarantine(taken, &failure.trouble.reason))?;
                    line.sizing.lift_ceiling();
                    // The endpoint may have broken since it accepted the witness.
                    in_a_row += 1;
                    witness = witness.filter(|_| in_a_row % VOUCHED_FOR != 0);
                    say!(
                        "sink {}: quarantined a record: {}",
                        self.name,
                        umfeld_model::printable(&failure.trouble.reason)
                    );
                }
            }
            left = left.saturating_sub(taken.count);
        }
        Ok(())
    }

    /// A refused record is at fault only if the endpoint accepts a later one. This tries the newest
    /// of each sensor, since it may be one sensor's records that are refused.
    async fn find_witness(&self, line: &mut Line, refused: Ticket, refusal: Failure) -> Result<Ticket, Failure> {
        let (mut candidates, mut reader, mut of_status) =
            (Vec::<(Ticket, Record)>::new(), stored::Reader::default(), false);
        // The last resort is one that was accepted before, at the price of repeating it.
        let mut proven = None;
        self.journal(|journal| {
            journal.read(self.lane, |_, head| {
                of_status = head.source == STATUS;
                false
            })?;
            journal.newest(self.lane, |ticket, entry| {
                // An endpoint may take the agent's own words and still refuse all data.
                let can_vouch = ticket > refused && (of_status || entry.source != STATUS);
                if let Some(record) =
                    reader.read(entry).ok().filter(|_| can_vouch).and_then(|record| line.config.fit(record))
                {
                    if line.witnesses.contains(&ticket) {
                        proven = Some((ticket, record.clone()));
                    } else {
                        candidates.retain(|(_, older)| older.sensor != record.sensor);
                        candidates.push((ticket, record.clone()));
                    }
                }
            })
        })?;
        for (ticket, record) in candidates.into_iter().rev().take(WITNESSES).chain(proven) {
            self.pass_gate(line)?;
            let (mut encoder, mut body) = (line.encoder(), Vec::new());
            encoder.push(&record, &mut body);
            encoder.finish(&mut body);
            match self.send(line, body, 1).await {
                Ok(rejected) if rejected.is_empty() => {
                    line.witnesses.insert(ticket);
                    return Ok(ticket);
                }
                Ok(_) | Err(Failure { kind: FailureKind::Refused | FailureKind::TooLarge, .. }) => {}
                Err(failure) => return Err(failure),
            }
        }
        let Trouble { reason, remedy, .. } = refusal.trouble;
        let advice = if remedy.is_empty() { "check the sink's `format` and `url`; records are kept" } else { &remedy };
        Err(Failure::new(FailureKind::SetUp, reason, format!("it accepts no later record either, so {advice}")))
    }

    fn delivered(&self) {
        self.gate.delivered();
        (self.report)(Condition::new(State::Working, "delivering", ""));
    }

    /// Comes before each request.
    fn pass_gate(&self, line: &mut Line) -> Result<(), Failure> {
        if let Some(trouble) = self.gate.hold().filter(|_| !line.forced) {
            return Err(Failure { kind: FailureKind::Held, trouble });
        }
        line.config.prepare_privacy().map_err(Failure::set_up)?;
        if self.gate.enter() {
            line.config.transport.disconnect();
        }
        Ok(())
    }

    async fn send(&self, line: &mut Line, body: Vec<u8>, records: u64) -> Result<Vec<Rejection>, Failure> {
        let (limit, tally) = (line.config.timeout, Tally { records, queued: self.queued().saturating_sub(records) });
        tokio::select! {
            biased;
            sent = self.clock.timeout(limit, line.config.transport.send_batch(body, tally)) => sent.unwrap_or_else(|| Err(timed_out(limit))),
            failure = self.gate.stranded() => Err(failure),
        }
    }

    fn journal<T>(&self, work: impl FnOnce(&mut Journal) -> io::Result<T>) -> Result<T, Failure> {
        if self.retired.get() {
            return Err(Failure::new(FailureKind::SetUp, "the config was reloaded", "try again"));
        }
        work(&mut self.outbox.borrow_mut().journal).map_err(|error| {
            let remedy = match error.kind() {
                io::ErrorKind::FileTooLarge => "see `umfeld quarantine list`, then retry or drop those records",
                _ => "check the disk that holds the state folder",
            };
            Failure::passing(format!("in the outbox: {error}"), remedy)
        })
    }
}

impl Line {
    fn encoder(&self) -> Box<dyn Encoder> {
        self.config.transport.encoder().unwrap_or_else(|| self.config.encoder())
    }

    /// Encodes the head of the queue.
    fn take(&mut self, journal: &mut Journal, lane: LaneId) -> io::Result<Option<Batch>> {
        let (mut reader, mut encoder, mut body) = (stored::Reader::default(), self.encoder(), Vec::new());
        let one_at_a_time = self.config.format.one_at_a_time && self.config.transport.encoder().is_none();
        let (mut count, mut tickets, mut skipped, mut stored_bytes, mut malformed) = (0, Vec::new(), 0, 0, false);
        let taken = journal.read(lane, |ticket, entry| {
            if !self.witnesses.contains(&ticket) {
                let Ok(record) = reader.read(entry) else {
                    malformed = true;
                    return false;
                };
                if let Some(record) = self.config.fit(record) {
                    encoder.push(record, &mut body);
                    tickets.push(ticket);
                } else {
                    skipped += 1;
                }
            }
            count += 1;
            stored_bytes += entry.payload.len();
            let is_full = one_at_a_time && tickets.len() == 1;
            !is_full && count < self.sizing.size() && body.len().max(stored_bytes) < BATCH_BYTES
        })?;
        encoder.finish(&mut body);
        Ok(taken.map(|taken| {
            self.witnesses.retain(|&ticket| ticket >= taken.first);
            Batch { taken, body, tickets, skipped, malformed }
        }))
    }
}

fn timed_out(limit: Duration) -> Failure {
    let reason = format!("no answer within {}", show_duration(limit));
    Failure::new(FailureKind::CutOff, reason, "check the network; the agent tries again, with smaller batches")
}
