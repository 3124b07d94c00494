//! `umfeld-hub export`, `erase`, `backup` and `restore`.

use std::{
    fs::File,
    io::{Write, stdout},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use umfeld_client::Method;

use super::remote::Remote;
use crate::{backup, settings::DATA_DIR};

#[derive(clap::Args)]
pub struct Export {
    #[command(flatten)]
    remote: Remote,
    /// Only this device
    #[arg(long)]
    device: Option<String>,
    /// Only these sensors, such as wifi,gps
    #[arg(long, alias = "sensor", value_name = "NAMES")]
    sensors: Option<String>,
    /// Only from this time on: 2027-01-02T07:00:00Z, a UTC date, or an age such as 2h
    #[arg(long, alias = "from", value_name = "TIME")]
    since: Option<String>,
    /// Only before this time
    #[arg(long, alias = "to", value_name = "TIME")]
    until: Option<String>,
    /// Only what a filter is true for, such as "gps.speed_mps > 2"
    #[arg(long = "where", value_name = "FILTER")]
    filter: Option<String>,
    /// Any format of `umfeld export`, such as csv, gpx or geojson [default: jsonl]
    #[arg(long)]
    format: Option<String>,
    /// Lists each gap in a sensor's records and its reason, in place of the records
    #[arg(long)]
    gaps: bool,
    /// Only the first so many
    #[arg(long, value_name = "COUNT")]
    limit: Option<u64>,
}

#[derive(clap::Args)]
pub struct Erase {
    #[command(flatten)]
    remote: Remote,
    device: String,
}

#[derive(clap::Args)]
pub struct Backup {
    #[command(flatten)]
    remote: Remote,
    /// Takes the place of an older one only once it is whole
    file: PathBuf,
}

#[derive(clap::Args)]
pub struct Restore {
    /// An empty or new folder
    #[arg(long, value_name = "DIR", default_value = DATA_DIR)]
    data_dir: PathBuf,
    file: PathBuf,
}

pub async fn export(options: Export) -> Result<()> {
    let query = [
        ("device", options.device),
        ("sensor", options.sensors),
        ("from", options.since),
        ("to", options.until),
        ("where", options.filter),
        ("format", options.format),
        ("gaps", Some(options.gaps.to_string())),
        ("limit", options.limit.map(|limit| limit.to_string())),
    ];
    let query = Vec::from_iter(query.into_iter().filter_map(|(name, value)| Some((name, value?))));
    download(&options.remote, "records", &query, &mut stdout()).await
}

pub async fn erase(Erase { remote, device }: Erase) -> Result<()> {
    let hub = remote.connect()?;
    hub.send(hub.request(Method::DELETE, &["v1", "devices", &device])).await?;
    eprintln!("erased {device:?}; backups from before now still hold it");
    Ok(())
}

pub async fn backup(Backup { remote, file }: Backup) -> Result<()> {
    ensure!(!file.exists() || file.is_file(), "{} is not a plain file", file.display());
    let folder = file.parent().filter(|parent| !parent.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let cannot_write = || format!("cannot write {}", file.display());
    let mut draft = tempfile::NamedTempFile::new_in(folder).with_context(cannot_write)?;
    download(&remote, "backup", &[], &mut draft).await?;
    backup::check(draft.path()).context("the hub's backup is not sound")?;
    draft.as_file().sync_all()?;
    draft.persist(&file).with_context(cannot_write)?;
    Ok(File::open(folder)?.sync_all()?)
}

pub async fn restore(Restore { data_dir, file }: Restore) -> Result<()> {
    nix::sys::stat::umask(nix::sys::stat::Mode::from_bits_truncate(0o077));
    backup::restore(&file, &data_dir).await.with_context(|| format!("cannot restore {}", file.display()))
}

async fn download(remote: &Remote, what: &str, query: &[(&str, String)], to: &mut impl Write) -> Result<()> {
    let hub = remote.connect()?;
    let (http, request) = hub.request(Method::GET, &["v1", what]).build_split();
    let mut request = request?;
    request.url_mut().query_pairs_mut().extend_pairs(query);
    let mut response = hub.send(reqwest::RequestBuilder::from_parts(http, request)).await?;
    while let Some(bytes) = response.chunk().await.context("the hub broke off; its messages say why")? {
        to.write_all(&bytes)?;
    }
    Ok(to.flush()?)
}
