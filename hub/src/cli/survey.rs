//! `umfeld-hub survey`.

use std::{
    io::{Write, read_to_string, stdout},
    path::PathBuf,
};

use anyhow::{Context, Result};
use flate2::{Compression, write::GzEncoder};
use umfeld_client::Method;

use super::{locate::open, remote::Remote};
use crate::locating::Stored;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    remote: Remote,
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Adds the scans of a file, such as one from `umfeld learn --output`
    Add { file: PathBuf },
    /// Prints a JSON line for each
    List,
    /// Takes its scans out of use
    Remove { id: String },
}

pub async fn run(Options { remote, action }: Options) -> Result<()> {
    let hub = remote.connect()?;
    let surveys: Vec<Stored> = match action {
        Action::Add { file } => {
            let lines = read_to_string(open(&file)?).with_context(|| file.display().to_string())?;
            let mut zipper = GzEncoder::new(Vec::new(), Compression::fast());
            zipper.write_all(lines.as_bytes())?;
            let request = hub.request(Method::POST, &["v1", "surveys"]).header("content-encoding", "gzip");
            vec![serde_json::from_slice(&hub.send(request.body(zipper.finish()?)).await?.bytes().await?)?]
        }
        Action::List => hub.get(&["v1", "surveys"]).await?,
        Action::Remove { id } => {
            return Ok(hub.send(hub.request(Method::DELETE, &["v1", "surveys", &id])).await.map(drop)?);
        }
    };
    surveys.iter().try_for_each(|survey| Ok(writeln!(stdout(), "{}", serde_json::to_string(survey)?)?))
}
