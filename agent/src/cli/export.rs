//! `umfeld export`

use anyhow::Result;
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use umfeld_model::format::{FORMATS, Format};

use super::output::print;
use crate::{
    agent::Page,
    control::{Link, Request},
    outbox::stored,
};

/// Print every record that the outbox holds, delivered or not
#[derive(clap::Args)]
pub struct Args {
    /// How to write them
    #[arg(long, default_value = "jsonl", ignore_case = true, value_parser = format_parser())]
    format: Format,
}

fn format_parser() -> impl TypedValueParser<Value = Format> {
    let names = FORMATS.iter().map(|format| PossibleValue::new(format.name).help(format.about));
    PossibleValuesParser::new(names).try_map(|name| name.parse::<Format>())
}

pub async fn run(args: Args, link: &mut Link) -> Result<()> {
    let (mut reader, mut encoder) = (stored::Reader::default(), (args.format.encoder)());
    let (mut page, mut unreadable) = (Page::default(), 0);
    while !page.is_last() {
        let (entries, mut out);
        ((page, entries), out) = (link.call(Request::Export(page), &[]).await?, Vec::new());
        for entry in stored::entries_in(&entries) {
            match reader.read(&entry) {
                Ok(record) => encoder.push(record, &mut out),
                Err(_) => unreadable += entry.payload.len() as u64,
            }
        }
        if page.is_last() {
            encoder.finish(&mut out);
        }
        print(out).await?;
    }
    if let damaged @ 1.. = page.damaged_bytes + unreadable {
        say!("warning: {damaged} bytes of the outbox are damaged, and their records are left out");
    }
    Ok(())
}
