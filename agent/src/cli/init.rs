//! `umfeld init`

use std::{
    fs::{DirBuilder, File, Permissions},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, OpenOptionsExt, PermissionsExt},
    path::{Path, PathBuf},
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use futures_util::future::join_all;
use umfeld_model::printable;

use super::{Places, output, read, service, wrap::within};
use crate::{
    clock::Clock,
    config::{Config, units::show_duration},
    sensors::{Kind, State, Trouble},
};

/// How long a sensor that has nothing yet is waited for.
const PATIENCE: Duration = Duration::from_secs(3);

const HEAD: &str = "\
# Written by `umfeld init`. As it stands, records are kept in the outbox and nothing leaves the machine.
# A line with no space after its # is a setting: remove the # to use it, and then run `umfeld check`.

# The name in this device's records. By default it is a random id.
#device = \"field-laptop\"
";

const TAIL: &str = r#"
# When the outbox is full, the oldest records go.
[outbox]
max_size = "256 MiB"

# Leaves out positions and scans around a place, such as your home. It needs [sensors.gps].
#[privacy]
#zones = [{ lat = 48.1372, lon = 11.5756, radius_m = 200 }]

# Where records are sent. Without a sink, `umfeld export` gives them.
#[sinks.cloud]
#url = "https://example.org/ingest"
#every = "60s"
#token_file = "token.txt"
"#;

/// Write a commented config for the sensors that this machine has
///
/// It tries each sensor, which takes a few seconds. The config sends nothing until you add a sink.
#[derive(clap::Args)]
pub struct Args {
    /// Where to write it, or - for standard output [default: where the other commands look for it]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Overwrite a file that is there
    #[arg(long)]
    force: bool,
    /// Where proc/, sys/ and dev/ are
    #[arg(long, value_name = "DIR", default_value = "/")]
    root: PathBuf,
}

pub async fn run(args: Args, places: &Places, clock: &Clock) -> Result<()> {
    let file = args.output.map_or_else(|| places.new_file(), Ok)?;
    if file == Path::new("-") {
        return Ok(output::print(draft(&args.root, clock).await).await?);
    }
    let shown = file.display();
    ensure!(args.force || !file.exists(), "{shown} exists; --force overwrites it, and `--output -` prints a new one");
    write_private(&file, &draft(&args.root, clock).await, args.force)
        .with_context(|| format!("cannot write {shown}"))?;
    match places.file() {
        _ if file == Path::new(service::CONFIG) => say!("wrote {shown}; `sudo systemctl reload umfeld` takes it up"),
        Some(found) if found == file => say!("wrote {shown}; `umfeld run` starts collecting"),
        _ => say!("wrote {shown}; `umfeld run --config {shown}` starts collecting"),
    }
    Ok(())
}

async fn draft(root: &Path, clock: &Clock) -> String {
    say!("trying each sensor");
    let tables = Config::everything()
        .sensors
        .into_iter()
        .map(async |mut sensor| table(sensor.kind, read::take(&mut sensor, clock, root.into(), PATIENCE).await.err()));
    [HEAD, &join_all(tables).await.concat(), TAIL].concat()
}

/// A sensor in trouble is switched on all the same, since it recovers once the cause is gone.
fn table(kind: &Kind, trouble: Option<Trouble>) -> String {
    let mut text = format!("\n{}", comment(kind.about.split(". ").next().unwrap_or_default().trim_end_matches('.')));
    if let Some(Trouble { state, reason, remedy }) = &trouble {
        text += &comment(&format!("It was {state}: {reason}"));
        text.extend((!remedy.is_empty()).then(|| comment(&format!("Remedy: {remedy}"))));
    }
    let off = if trouble.is_some_and(|trouble| trouble.state == State::Absent) { "#" } else { "" };
    text + &format!("{off}[sensors.{}]\n{off}every = \"{}\"\n", kind.name, show_duration(kind.every))
}

/// A reason can quote a device, so nothing in it may end the comment.
fn comment(text: &str) -> String {
    let lines = within(100, "", printable(text).to_string().split(' '), " ");
    lines.lines().map(|line| format!("# {line}\n")).collect()
}

/// It is private, since tokens and the place of a home go into it.
pub fn write_private(path: &Path, text: &str, overwrite: bool) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path.parent().unwrap_or(Path::new("")))?;
    let mut file =
        File::options().write(true).create(true).create_new(!overwrite).truncate(true).mode(0o600).open(path)?;
    if file.metadata()?.is_file() {
        // The service reads its config and token through the group that the folder hands down.
        let mode = if path.to_string_lossy().starts_with(service::CONFIG) { 0o640 } else { 0o600 };
        file.set_permissions(Permissions::from_mode(mode))?;
    }
    file.write_all(text.as_bytes())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_reason_can_add_a_setting() {
        let mut random = fastrand::Rng::with_seed(5);
        for _ in 0..500 {
            let pieces = ["\n", "\r", " ", "\0", "\x7f", "\u{2028}", "é", "[sinks.a]", "url = 'file:a'", "\"\"\""];
            let reason: String = (0..random.usize(..60)).filter_map(|_| random.choice(pieces)).collect();
            let text = table(&crate::sensors::KINDS[0], Some(Trouble::new(State::Denied, &reason, &reason)));
            let config = Config::parse(&text, Path::new("new.toml")).unwrap();
            assert_eq!((config.sensors.len(), config.sinks.len()), (1, 0), "{text}");
        }
    }
}
