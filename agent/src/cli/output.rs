//! Standard output: readable on a terminal, and JSON lines in a pipe.

use std::io::{self, IsTerminal, Write};

use umfeld_model::{Fields, Record, Value, format::write_json, printable};

use crate::{config::units::show_size, outbox::STATUS};

#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    Readable,
    Json,
}

impl Style {
    pub fn choose(json: bool) -> Self {
        if json || !io::stdout().is_terminal() { Self::Json } else { Self::Readable }
    }

    pub fn show(self, record: &Record) -> Vec<u8> {
        let mut out = Vec::new();
        match self {
            Self::Json => write_json(record, &mut out),
            Self::Readable => out = readable(record).into(),
        }
        out.push(b'\n');
        out
    }
}

/// Writes on a worker, so that this process goes on answering others while a reader dawdles.
pub async fn print(bytes: impl Into<Vec<u8>>) -> io::Result<()> {
    let bytes = bytes.into();
    tokio::task::spawn_blocking(move || write(&bytes)).await?
}

/// JSON leaves some characters as they are that a terminal would obey, so there they are escaped.
pub fn write(bytes: &[u8]) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    if !bytes.is_ascii() && stdout.is_terminal() {
        for c in String::from_utf8_lossy(bytes).chars() {
            if !c.is_ascii() && umfeld_model::steers_terminal(c) {
                write!(stdout, "\\u{:04x}", c as u32)?
            } else {
                write!(stdout, "{c}")?
            }
        }
    } else {
        stdout.write_all(bytes)?;
    }
    stdout.flush()
}

fn readable(record: &Record) -> String {
    const INDENT: &str = "\n                      ";
    let clock = &record.time.to_string()[11..19];
    let text = |key| record.values.get(key).and_then(Value::as_str).map(printable);
    if let (STATUS, Some(subject), Some(state), Some(reason)) =
        (record.sensor.as_str(), text("subject"), text("state"), text("reason"))
    {
        let remedy =
            text("remedy").map_or(String::new(), |remedy| format!("{INDENT}remedy: {remedy}"));
        return format!("{clock}Z {:11} [{state}] {reason}{remedy}", subject.to_string());
    }
    let count =
        record.nodes.as_ref().map_or(String::new(), |nodes| format!("{} found  ", nodes.len()));
    let mut shown = format!(
        "{clock}Z {:11} {count}{}",
        printable(&record.sensor).to_string(),
        pairs(&record.values)
    );
    shown.truncate(shown.trim_end().len());
    shown.extend(record.nodes.iter().flatten().map(|node| format!("{INDENT}{}", pairs(node))));
    shown
}

fn pairs(fields: &Fields) -> String {
    let pair =
        |(key, value): &(umfeld_model::Text, Value)| match (key.strip_suffix("_bytes"), value) {
            (Some(key), &Value::Int(bytes @ 0..)) => {
                format!("{}={}", printable(key), show_size(bytes as u64).replace(' ', ""))
            }
            (_, Value::Text(text)) if text.is_empty() || text.contains(' ') => {
                format!("{}=\"{}\"", printable(key), printable(text))
            }
            _ => format!("{}={}", printable(key), printable(&value.to_string())),
        };
    fields.iter().map(pair).collect::<Vec<_>>().join("  ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scan_is_readable_and_its_names_stay_text() {
        let node =
            Fields::from_iter([("ssid", Value::from("a b\x1b[2J")), ("size_bytes", 2048.into())]);
        let record = Record { sensor: "wifi".into(), nodes: Some(vec![node]), ..Record::default() };
        let expected = "00:00:00Z wifi        1 found\n                      ssid=\"a b\\u{1b}[2J\"  size=2.0KiB";
        assert_eq!(readable(&record), expected);
    }
}
