//! Reads scans from a file that has to be right as a whole.

use std::io::{BufRead, Read};

use anyhow::{Context, Result, ensure};
use umfeld_model::{Record, input::read_line, limits::LINE_BYTES};

use super::UNTIMED;

/// Stops at the first fault, and names its line.
pub fn each_record(mut lines: impl BufRead, mut visit: impl FnMut(&Record) -> Result<()>) -> Result<()> {
    let (mut line, mut record) = (Vec::new(), Record::default());
    for number in 1u64.. {
        line.clear();
        if (&mut lines).take(LINE_BYTES as u64 + 1).read_until(b'\n', &mut line)? == 0 {
            break;
        }
        if !line.trim_ascii().is_empty() {
            let read = read_line(&line, UNTIMED, &mut record).map_err(Into::into);
            read.and_then(|()| check_signals(&record))
                .and_then(|()| visit(&record))
                .with_context(|| format!("line {number}"))?;
        }
    }
    Ok(())
}

/// One in quotes would pass for no signal, and give a wrong place.
fn check_signals(record: &Record) -> Result<()> {
    let mut signals = record.nodes.iter().flatten().filter_map(|node| node.get("rssi_dbm"));
    ensure!(signals.all(|signal| signal.as_f64().is_some()), "`rssi_dbm` is a number without quotes");
    Ok(())
}
