//! `umfeld publish`

use std::io::{self, BufRead, BufReader, Read};

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::value::RawValue;
use tokio::sync::mpsc;
use umfeld_client::{Error, Hub, api::Event};
use umfeld_model::{
    Fields, Text, Value,
    input::{Scalar, check_integers},
    printable,
};

use super::access::Access;
use crate::cli::{Places, decode};

/// The hub takes no larger request.
const LINE_BYTES: usize = 1 << 20;
const BATCH_BYTES: usize = 256 << 10;

/// Publish an event at a hub, or JSON lines from standard input
///
/// Each line has a `topic`, and may have `properties`, `data` and `to`:
///
///   {"topic":"door/front","properties":{"open":true},"data":{"any":"JSON"}}
///
/// It exits with 0 once every event is durable. At a bad line it stops, with all before it published.
#[derive(clap::Args)]
#[command(verbatim_doc_comment)]
pub struct Args {
    /// Such as door/front. Without it, events come from standard input
    topic: Option<String>,
    /// What filters look at. A value is text, unless it is a boolean, number or string of JSON
    #[arg(value_name = "KEY=VALUE", value_parser = property)]
    properties: Vec<(Text, Value)>,
    /// Any JSON, which the hub only passes on
    #[arg(long, value_name = "JSON", requires = "topic", allow_negative_numbers = true, value_parser = payload)]
    data: Option<Box<RawValue>>,
    /// Only for this client. It can be repeated
    #[arg(long, value_name = "NAME")]
    to: Vec<Text>,
    #[command(flatten)]
    access: Access,
}

/// Events, each with the number of its line.
#[derive(Default)]
struct Batch {
    events: Vec<Event>,
    lines: Vec<u64>,
}

fn property(pair: &str) -> Result<(Text, Value), &'static str> {
    let (key, text) = pair.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("write it like open=true")?;
    let typed = check_integers(text).ok().and_then(|()| serde_json::from_str::<Scalar>(text).ok()?.0);
    Ok((key.into(), typed.unwrap_or_else(|| text.into())))
}

fn payload(json: &str) -> serde_json::Result<Box<RawValue>> {
    serde_json::from_str(json)
}

pub async fn run(Args { topic, properties, data, to, access }: Args, places: &Places) -> Result<()> {
    let (hub, to) = (access.connect(places)?, Some(to).filter(|to| !to.is_empty()));
    if let Some(topic) = topic {
        let event = Event { topic: topic.into(), properties: Fields::from_iter(properties), data, to };
        return Ok(hub.publish(&event).await?);
    }
    let (sender, mut batches) = mpsc::channel(1);
    let reader = tokio::task::spawn_blocking(move || {
        read(decode::text(io::stdin()), to.as_ref(), |batch| sender.blocking_send(batch).is_ok())
    });
    while let Some(batch) = batches.recv().await {
        send(&hub, batch).await?;
    }
    reader.await?
}

/// The hub takes all or none, so a refused batch is halved until the line at fault is alone.
async fn send(hub: &Hub, Batch { events, lines }: Batch) -> Result<()> {
    let (mut done, mut size) = (0, events.len());
    while done < events.len() {
        let part = &events[done..events.len().min(done + size)];
        match hub.publish_all(part).await {
            Ok(()) => done += part.len(),
            Err(Error::Refused { status: 400 | 403 | 413, .. }) if part.len() > 1 => size = part.len() / 2,
            Err(error) => return Err(error).context(stopped_at(lines[done])),
        }
    }
    Ok(())
}

/// Gives `take` what has come whenever it would have to wait for more, until `take` declines.
fn read(input: impl Read, to: Option<&Vec<Text>>, mut take: impl FnMut(Batch) -> bool) -> Result<()> {
    let (mut input, mut batch) = (BufReader::with_capacity(BATCH_BYTES, input), Batch::default());
    for number in 1.. {
        let mut line = Vec::new();
        let read = input.by_ref().take(LINE_BYTES as u64 + 1).read_until(b'\n', &mut line);
        let parsed = read.map_err(Into::into).and_then(|_| parse(&line)).map(|event| {
            batch.lines.extend(event.as_ref().map(|_| number));
            batch.events.extend(event.map(|event| Event { to: event.to.or_else(|| to.cloned()), ..event }));
        });
        let is_wanted = parsed.is_ok() && input.buffer().contains(&b'\n') || take(std::mem::take(&mut batch));
        parsed.with_context(|| stopped_at(number))?;
        if line.is_empty() || !is_wanted {
            break;
        }
    }
    Ok(())
}

/// `None` for a blank line.
fn parse(line: &[u8]) -> Result<Option<Event>> {
    ensure!(line.len() <= LINE_BYTES, "it is longer than the limit of {} MiB", LINE_BYTES >> 20);
    let fault = |error: serde_json::Error| {
        anyhow!("not an event: {}", printable(&error.to_string().replace(" at line 1 column ", ", at column ")))
    };
    Some(line.trim_ascii_end()).filter(|line| !line.is_empty()).map(serde_json::from_slice).transpose().map_err(fault)
}

fn stopped_at(line: u64) -> String {
    format!("stopped at line {line}, with all before it published")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_text_unless_json_gives_it_a_type_without_loss() {
        for (given, value) in [
            ("true", Value::from(true)),
            ("-2", (-2).into()),
            ("1.5", 1.5.into()),
            (r#""12""#, "12".into()),
            ("007", "007".into()),
            ("a=b", "a=b".into()),
            ("", "".into()),
            ("null", "null".into()),
            ("[1]", "[1]".into()),
            ("89490200001234567890123", "89490200001234567890123".into()),
        ] {
            assert_eq!(property(&format!("k={given}")), Ok(("k".into(), value)));
        }
    }
}
