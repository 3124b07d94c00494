//! Packs JSON lines, for the benchmark. An empty line ends a batch, which is printed as a line of hex.

use std::io::{self, BufRead, Write};

use umfeld_model::{Record, Time, format::packed::PACKED, input::read_line};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (mut batch, mut out) = (Vec::new(), io::BufWriter::new(io::stdout()));
    for line in io::stdin().lock().lines() {
        let (line, mut record) = (line?, Record::default());
        if line.is_empty() {
            PACKED.encode(&std::mem::take(&mut batch)).iter().try_for_each(|byte| write!(out, "{byte:02x}"))?;
            writeln!(out)?;
        } else {
            read_line(line.as_bytes(), Time::default(), &mut record)?;
            batch.push(record);
        }
    }
    Ok(out.flush()?)
}
