//! `umfeld-hub locate`.

use std::{
    fs::File,
    io::{BufRead, BufReader, BufWriter, Read, Write, stdin, stdout},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::Serializer;
use umfeld_model::{
    Value, counted,
    fingerprint::{Estimate, LABEL_KEYS, Print, Survey},
};

use crate::{
    ingest::each_record,
    locating::{SCANS, read_samples},
};

/// These are printed whatever the survey states.
const ALWAYS: [&str; 4] = ["x", "y", "floor", "building"];

#[derive(clap::Args)]
pub struct Options {
    /// Scan records as JSON lines, whose values hold x and y, lat and lon, floor, building or place
    #[arg(long, value_name = "FILE")]
    survey: PathBuf,
    /// Scan records as JSON lines, or - for standard input
    scans: PathBuf,
}

/// As UTF-8.
pub fn open(file: &Path) -> Result<impl BufRead + use<>> {
    let bytes: Box<dyn Read> = match file.to_str() {
        Some("-") => Box::new(stdin()),
        _ => Box::new(File::open(file).with_context(|| format!("cannot read {}", file.display()))?),
    };
    let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    Ok(BufReader::with_capacity(64 << 10, text))
}

pub fn run(Options { survey: file, scans }: Options) -> Result<()> {
    let (samples, unlabelled) = read_samples(open(&file)?).with_context(|| file.display().to_string())?;
    if unlabelled > 0 {
        eprintln!("{}: left out {} with no place or position", file.display(), counted(unlabelled, "scan"));
    }
    let mut survey = Survey::new(&samples);
    drop(samples);
    let stated = LABEL_KEYS.into_iter().filter(|key| !ALWAYS.contains(key) && survey.states(key));
    let keys = Vec::from_iter(ALWAYS.into_iter().chain(stated));
    let mut out = BufWriter::new(stdout().lock());
    let located = each_record(open(&scans)?, |scan| {
        if scan.nodes.is_some() || SCANS.contains(&scan.sensor.as_str()) {
            out.write_all(&line(&keys, survey.locate(&[Print::of(scan)], None)))?;
        }
        Ok(())
    });
    located.with_context(|| scans.display().to_string())?;
    Ok(out.flush()?)
}

fn line(keys: &[&str], estimate: Option<Estimate>) -> Vec<u8> {
    let Estimate { label, confidence, is_known } = estimate.unwrap_or_default();
    let (confidence, known, mut line) = (Value::rounded(confidence, 3), is_known.into(), Vec::with_capacity(256));
    let members = keys.iter().map(|key| (*key, label.get(key)));
    let members = members.chain([("confidence", Some(&confidence)), ("known", Some(&known))]);
    serde_json::Serializer::new(&mut line).collect_map(members).expect("its keys are text");
    line.push(b'\n');
    line
}
