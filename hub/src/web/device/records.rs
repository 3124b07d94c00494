//! A device's history as gaps and as tables.

use anyhow::Result;
use futures_util::{Stream, TryStreamExt, stream};
use tokio::{runtime::Handle, sync::mpsc};
use umfeld_model::{
    Record, Time,
    format::{Encoder, Format},
    gaps::{Gap, Gaps},
};

use crate::{Hub, access::Hidden, history::Query};

/// Readings are read so far beyond a range, and a gap that reaches further is cut there.
const MARGIN_MS: i64 = 86_400_000;

/// Those that touch the query. It hides nothing.
pub async fn gaps(hub: &Hub, query: Query) -> Result<Vec<Gap>> {
    let (from, to) = (query.from.unwrap_or(Time::MIN), query.to.unwrap_or(Time::MAX));
    let (first, last) = (Time::saturating(from.millis() - MARGIN_MS), Time::saturating(to.millis() + MARGIN_MS));
    // Sensors state their periods at a start, which may be long ago.
    let earlier = Query { sensors: vec!["status".into()], from: None, to: Some(first), ..query.clone() };
    let (mut finder, mut found) = (Gaps::default(), Vec::new());
    let touches = |gap: &Gap| gap.from < to && from < gap.until;
    for part in [earlier, Query { from: Some(first), to: Some(last), ..query }] {
        let mut chunks = hub.history.query(part);
        while let Some(records) = chunks.try_next().await? {
            for record in records {
                finder.push(&Record { time: record.time.max(first), ..record });
            }
            found.extend(finder.settled().filter(touches));
        }
    }
    found.extend(finder.finish().into_iter().filter(touches));
    Ok(found)
}

/// A table's columns come from a first pass.
pub fn table(hub: Hub, query: Query, hide: Hidden, format: Format) -> impl Stream<Item = Result<Vec<u8>>> {
    let (sender, mut receiver) = mpsc::channel(2);
    let write = async move |sender: &mpsc::Sender<_>| {
        let (mut encoder, mut out) = ((format.encoder)(), Vec::new());
        for show in [Encoder::preview, Encoder::push] {
            let mut chunks = hub.history.query(query.clone());
            while let Some(mut records) = chunks.try_next().await? {
                records.retain_mut(|record| hide.apply(record));
                records.iter().for_each(|record| show(&mut *encoder, record, &mut out));
                anyhow::ensure!(sender.send(Ok(std::mem::take(&mut out))).await.is_ok(), "the download has ended");
            }
        }
        encoder.finish(&mut out);
        Ok(out)
    };
    // An encoder stays on one thread.
    tokio::task::spawn_blocking(move || _ = sender.blocking_send(Handle::current().block_on(write(&sender))));
    stream::poll_fn(move |context| receiver.poll_recv(context))
}
