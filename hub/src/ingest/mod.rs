//! From an upload to entries of the log.

mod file;
mod formats;
mod seen;

use std::sync::Arc;

use axum::http::StatusCode;
pub use file::each_record;
pub use formats::read_any;
use ring::digest::{SHA256, digest};
pub use seen::Seen;
use umfeld_model::{
    Record, Text, Time,
    api::{Receipt, Rejection},
    check_name,
    limits::LINE_BYTES,
    row, same,
};

use crate::{
    Hub, Map, Refusal,
    access::Client,
    limits,
    log::{
        Entry,
        batch::{Builder, Stored},
    },
    now,
    refusal::Result,
};

/// An entry of the log ends after so many bytes.
const BATCH_BYTES: usize = 256 << 10;
/// The time of a record that came without one.
pub const UNTIMED: Time = Time::MIN;

/// Checks the records of one upload, and gathers them by device.
pub struct Upload {
    hub: Hub,
    client: Arc<Client>,
    received: Time,
    /// The device of the last record, which is nearly always that of the next.
    current: Option<(Text, Builder)>,
    others: Map<Text, Builder>,
    full: Vec<Entry>,
    row: Vec<u8>,
    count: u64,
    rejected: Vec<Rejection>,
}

impl Upload {
    pub fn new(hub: Hub, client: Arc<Client>) -> Self {
        let (others, full, row, rejected) = Default::default();
        Self { hub, client, received: now(), current: None, others, full, row, count: 0, rejected }
    }

    /// `index` is the record's place in the upload. Fails only if the whole upload is hopeless.
    pub fn add(&mut self, index: u64, record: &mut Record) -> Result<()> {
        self.take(record).or_else(|reason| self.reject(index, reason))
    }

    pub fn reject(&mut self, index: u64, reason: impl ToString) -> Result<()> {
        let reason = reason.to_string();
        self.rejected
            .push(Rejection { index, reason: reason[..reason.floor_char_boundary(limits::REASON_BYTES)].into() });
        if self.rejected.len() > limits::REJECTIONS {
            let (limit, Rejection { index, reason }) = (limits::REJECTIONS, &self.rejected[0]);
            let reason = format!("over {limit} records are bad, so none was stored; at index {index}: {reason}");
            return Err(Refusal::new(StatusCode::UNPROCESSABLE_ENTITY, reason));
        }
        Ok(())
    }

    fn take(&mut self, record: &mut Record) -> std::result::Result<(), String> {
        check_name(&record.sensor).map_err(|fault| format!("the sensor's name {fault}"))?;
        if record.sensor == crate::proximity::HIT {
            return Err("only the hub writes that sensor".into());
        }
        if !record.run.is_empty() {
            check_name(&record.run).map_err(|fault| format!("the run {fault}"))?;
        }
        if record.device.is_empty() {
            record.device = self.client.device.clone().ok_or("it names no device, and neither does the token")?;
        }
        if self.current.as_ref().is_none_or(|(device, _)| !same(device.as_bytes(), record.device.as_bytes())) {
            self.turn_to(&record.device)?;
        }
        self.row.clear();
        row::write(record, &mut self.row);
        if self.row.len() > LINE_BYTES {
            return Err(format!("larger than the limit of {LINE_BYTES} bytes"));
        }
        let id = match (record.run.is_empty(), record.time) {
            (false, _) => record.seq,
            // Nothing tells it from an equal reading of another moment.
            (true, UNTIMED) => fastrand::u64(..),
            (true, _) => identity(record, &self.row),
        };
        if record.time == UNTIMED {
            record.time = self.received;
        }
        record.nodes.iter().for_each(|nodes| self.hub.note_heard(record.time, nodes));
        let (device, builder) = self.current.as_mut().expect("it was just set");
        builder.push(Stored::new(record, id, &self.row));
        if builder.size() >= BATCH_BYTES {
            self.full.push(Entry::Records(std::mem::replace(builder, Builder::new(device)).finish()));
        }
        self.count += 1;
        Ok(())
    }

    fn turn_to(&mut self, device: &Text) -> std::result::Result<(), String> {
        let builder = match self.others.remove(device) {
            Some(builder) => builder,
            None => {
                check_name(device).map_err(|fault| format!("the device's name {fault}"))?;
                self.client.speaks_for(device).map_err(|refusal| refusal.reason)?;
                self.hub.live.lock().devices.check_not_erased(device)?;
                Builder::new(device)
            }
        };
        self.others.extend(self.current.replace((device.clone(), builder)));
        Ok(())
    }

    /// Returns once the records are durable. Also gives the device, if there was just one.
    pub async fn finish(self) -> Result<(Receipt, Option<Text>)> {
        let Self { hub, client, current, others, mut full, count, rejected, .. } = self;
        let device = current.as_ref().filter(|_| others.is_empty()).map(|(device, _)| device.clone());
        full.extend(others.into_iter().chain(current).map(|(_, builder)| Entry::Records(builder.finish())));
        let accepted = hub.write(full).await?;
        let receipt = Receipt { accepted, duplicates: count - accepted, rejected };
        hub.metrics.note_upload(&receipt);
        Ok((receipt, device.or_else(|| client.device.clone())))
    }
}

/// Of a record without a run.
pub fn identity(record: &Record, row: &[u8]) -> u64 {
    let parts = [&record.time.millis().to_le_bytes(), record.sensor.as_bytes(), b"\0", row];
    u64::from_le_bytes(*digest(&SHA256, &parts.concat()).as_ref().first_chunk().expect("it has 32 bytes"))
}
