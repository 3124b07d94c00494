//! `umfeld enrol`

use std::{
    fs::{self, DirBuilder},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

use super::{Places, consent, init::write_private, linked, service};
use crate::{
    clock::Clock,
    control::is_answered,
    deploy::{Deployment, Enrolment, EnrolmentLink},
};

/// Join a hub with a single-use link, and see what it would collect
///
/// It writes a config that leads to the hub, and this device's token beside it. Nothing is collected or sent until you
/// agree. If the hub's answer is lost, run it again with the same link.
#[derive(clap::Args)]
pub struct Args {
    /// Such as 'https://hub.example.org:7878/enrol/CODE#pin=...'
    link: String,
    /// Replace a config that is there, and keep that with .before at the end of its name
    #[arg(long)]
    force: bool,
    /// Agree to whatever the hub proposes now
    #[arg(long)]
    yes: bool,
}

pub async fn run(args: Args, places: &Places, clock: &Clock) -> Result<()> {
    let link: EnrolmentLink = args.link.parse().map_err(anyhow::Error::msg)?;
    let file = places.new_file()?;
    let for_service = file == Path::new(service::CONFIG);
    let state_dir = if for_service { service::STATE_DIR.into() } else { places.state_dir()? };
    let [token, secret, before] = ["token", "enrolling", "before"].map(|end| file.with_added_extension(end));
    // Its queue would go to the new hub, and a withdrawal that is under way would be forgotten.
    ensure!(
        !Deployment::has_met_hub(&state_dir)?,
        "{} holds an earlier enrolment and its records; to leave that hub, run `umfeld withdraw`, and then remove the \
         folder, or name another with --state-dir",
        state_dir.display()
    );
    let shown = file.display();
    ensure!(
        args.force || !file.exists(),
        "{shown} exists; name another file with --config, or replace it with --force"
    );
    ensure!(!(file.exists() && before.exists()), "{} is in the way; move it elsewhere", before.display());

    let folder = DirBuilder::new().recursive(true).mode(0o700).create(file.parent().unwrap_or(Path::new("")));
    folder.with_context(|| format!("cannot write {shown}"))?;
    let enrolment = Enrolment::redeem(link, &secret, clock).await?;
    let write = |path: &PathBuf, text: &str| {
        write_private(path, text, true).with_context(|| format!("cannot write {}; try again", path.display()))
    };
    write(&token, &format!("{}\n", enrolment.welcome.token))?;
    if file.exists() {
        fs::rename(&file, &before).with_context(|| format!("cannot move {shown}"))?;
        say!("kept the old config as {}", before.display());
    }
    write(&file, &enrolment.config(Some(&token.file_name().unwrap_or_default().to_string_lossy())))?;
    _ = fs::remove_file(secret);
    say!("enrolled as {}; wrote {shown}", enrolment.welcome.device);

    match (is_answered(&state_dir), for_service) {
        (true, true) => say!("run `sudo systemctl reload umfeld`, and then `sudo umfeld consent`"),
        (true, false) => say!("an agent runs with the old config; restart it, and then run `umfeld consent`"),
        (false, _) => {
            let asked = linked(places, clock, async |link| consent::run(consent::Args::asking(args.yes), link).await);
            asked.await.context("enrolled, with nothing to agree to yet; run `umfeld consent` later")?;
            say!(
                "`{}` collects what you agree to",
                if for_service { "sudo systemctl start umfeld" } else { "umfeld run" }
            );
        }
    }
    Ok(())
}
