//! `umfeld run --replay`

use std::{
    cell::Cell,
    fmt::Write,
    io::{BufRead, BufReader, Read},
    path::Path,
    rc::Rc,
    time::Duration,
};

use anyhow::{Context, Result, bail, ensure};
use serde_json::json;
use umfeld_model::{
    Record, Text, Time,
    format::{packed, write_json},
    input::read_line,
    limits, printable,
};

use super::{Places, decode, output, wrap::sentence};
use crate::{
    agent::NAMED_LINES,
    config::{
        Config, Platform,
        units::{show_duration, show_size},
    },
    replay::{Report, Show, replay},
};

/// It needs a thread of its own.
pub fn run(file: &Path, places: &Places, print: bool, json: bool) -> Result<()> {
    let no_config = "there is no config to replay through; name one with --config";
    let path = places.file().context(no_config)?;
    let config = match Config::read_text(&path)? {
        text if Config::is_for_hub(&text) => Config::parse_as_completed(&text, &path, &Platform::Linux)?,
        _ => places.config()?.context(no_config)?,
    };
    ensure!(!config.sinks.is_empty(), "the config has no sink, so nothing would leave the machine");
    config.doubts().iter().for_each(|doubt| say!("warning: {doubt}"));
    let (source, name) = decode::open(file)?;
    let cannot_read = || format!("cannot read {name}");
    let source = decode::unzipped(source).with_context(cannot_read)?;
    let (mut source, bad, closed) = (BufReader::new(decode::text(source)), Cell::new(0), Rc::new(Cell::new(None)));
    let start = source.fill_buf().with_context(cannot_read)?;
    ensure!(!start.starts_with(packed::MAGIC), "{name} is packed; pipe `umfeld decode packed` into --replay -");

    let (mut number, mut line) = (0, Vec::new());
    let records = std::iter::from_fn(|| {
        loop {
            if let Some(error) = closed.take() {
                return Some(Err(anyhow::Error::from(error)));
            }
            number += 1;
            match next_line(&mut source, &mut line) {
                Ok(false) => return None,
                Ok(true) if line.trim_ascii().is_empty() => {}
                Ok(true) => match timed_record(&line) {
                    Ok(record) => return Some(Ok(record)),
                    Err(fault) if bad.replace(bad.get() + 1) < NAMED_LINES => {
                        say!("line {number}: {}", printable(&fault))
                    }
                    Err(_) => {}
                },
                Err(error) => return Some(Err(error).with_context(cannot_read)),
            }
        }
    });
    let report = replay(config, records, print.then(|| printer(closed.clone())))?;
    let text = if json { format!("{}\n", json!(report)) } else { describe(&report)? };
    if print {
        say!("{}", text.trim_end())
    } else {
        output::write(text.as_bytes())?
    }
    if bad.get() > 0 {
        bail!("{} lines of {name} are not records, and were left out", bad.get());
    }
    Ok(())
}

/// One that is too long is cut, and so refused.
fn next_line(source: &mut impl BufRead, line: &mut Vec<u8>) -> std::io::Result<bool> {
    line.clear();
    if source.take(limits::LINE_BYTES as u64 + 2).read_until(b'\n', line)? > limits::LINE_BYTES
        && !line.ends_with(b"\n")
    {
        source.skip_until(b'\n')?;
    }
    Ok(!line.is_empty())
}

fn timed_record(line: &[u8]) -> Result<Record, String> {
    let mut record = Record::default();
    read_line(line.trim_ascii_end(), Time::MIN, &mut record).map_err(|fault| fault.to_string())?;
    if record.time == Time::MIN { Err("it has no `time`".into()) } else { Ok(record) }
}

fn printer(closed: Rc<Cell<Option<std::io::Error>>>) -> Show {
    Rc::new(move |sink, record| {
        let mut line = format!(r#"{{"sink":{},"record":"#, json!(sink)).into_bytes();
        write_json(record, &mut line);
        line.extend(b"}\n");
        if let Err(error) = output::write(&line) {
            closed.set(Some(error));
        }
    })
}

fn describe(report: &Report) -> Result<String> {
    let list = |names: &mut dyn Iterator<Item = &Text>| names.map(Text::as_str).collect::<Vec<_>>().join(", ");
    let span = show_duration(Duration::from_secs_f64(report.recorded_s));
    let mut out = format!("Replayed {} records that cover {span}. Nothing was sent.\n", report.records);
    if !report.unrecorded.is_empty() {
        out += &sentence(
            "",
            &format!("Not in the recording, and so not counted: {}", list(&mut report.unrecorded.iter())),
        );
    }
    for tally in &report.sinks {
        let records: u64 = tally.sensors.values().map(|sent| sent.records).sum();
        let daily = tally.bytes_per_day.map_or(String::new(), |bytes| format!(", or {} a day", show_size(bytes)));
        writeln!(out, "\nSink {}: {:?} to {}", tally.sink, tally.format, printable(&tally.place))?;
        writeln!(out, "  {records} records in {} batches: {}{daily}", tally.batches, show_size(tally.bytes))?;
        let width = tally.sensors.keys().map(|name| name.chars().count()).max().unwrap_or(0);
        for (name, sent) in &tally.sensors {
            let nodes = (!sent.node_keys.is_empty()).then(|| format!("in nodes: {}", list(&mut sent.node_keys.iter())));
            let keys: Vec<_> =
                Some(list(&mut sent.keys.iter())).filter(|keys| !keys.is_empty()).into_iter().chain(nodes).collect();
            out += &sentence(&format!("  {:width$} {:>8}  ", printable(name), sent.records), &keys.join("; "));
        }
    }
    Ok(out)
}
