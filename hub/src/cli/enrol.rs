//! `umfeld-hub enrol`.

use std::{
    fs,
    io::{IsTerminal, Write, stderr, stdout},
    path::PathBuf,
    time::Duration,
};

use anyhow::{Context, Result, ensure};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use umfeld_client::Method;
use umfeld_model::{Text, api::Span, duration};

use super::{devices::table, remote::Remote};
use crate::{
    fleet::{Enrolment, Invitation, NewEnrolments, qr_svg, qr_text},
    folder::write_private,
};

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    remote: Remote,
    /// One link for each. P01..P50 stands for fifty. A label becomes the device's name
    #[arg(value_name = "LABEL")]
    labels: Vec<String>,
    /// So many links without a label [default: 1 if there are no labels]
    #[arg(long, value_name = "N")]
    count: Option<usize>,
    /// The group whose config the devices get
    #[arg(long)]
    group: Option<Text>,
    /// How long an unused link works [default: 30d]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    expires_in: Option<Duration>,
    /// Also writes each link's QR code into this folder, as SVG
    #[arg(long, value_name = "DIR")]
    qr: Option<PathBuf>,
    /// Prints a JSON line for each link
    #[arg(long)]
    json: bool,
    /// Lists the links that there are, without their codes
    #[arg(long, conflicts_with_all = ["labels", "count", "group", "expires_in", "qr"])]
    list: bool,
    /// Revokes the unused links with this label or id
    #[arg(long, value_name = "LABEL|ID", conflicts_with_all = ["labels", "count", "group", "expires_in", "qr", "list"])]
    revoke: Option<String>,
}

#[derive(Deserialize)]
struct Made {
    links: Vec<Invitation>,
    warning: Option<String>,
}

const PATH: &[&str] = &["v1", "enrolments"];

pub async fn run(options: Options) -> Result<()> {
    let Options { remote, labels, count, group, expires_in, qr, json, list, revoke } = options;
    let hub = remote.connect()?;
    if list {
        return show(hub.get(PATH).await?, json);
    }
    if let Some(name) = revoke {
        let mut links: Vec<Enrolment> = hub.get(PATH).await?;
        links.retain(|link| link.id == name || link.device.is_none() && link.label.as_deref() == Some(&name));
        ensure!(!links.is_empty(), "no unused link has the label or id {name:?}");
        for link in links {
            hub.send(hub.request(Method::DELETE, &["v1", "enrolments", &link.id])).await?;
        }
        return Ok(());
    }
    qr.iter().try_for_each(fs::create_dir_all).context("cannot make the folder for the QR codes")?;
    let wanted = NewEnrolments { labels, count, group, expires_in: expires_in.map(Span) };
    let Made { links, warning } = hub.post(PATH, &wanted).await?;
    for invitation @ Invitation { enrolment, link, .. } in &links {
        match &enrolment.label {
            _ if json => writeln!(stdout(), "{}", serde_json::to_string(invitation)?),
            Some(label) if links.len() > 1 => writeln!(stdout(), "{label}\t{link}"),
            _ => writeln!(stdout(), "{link}"),
        }?;
        if let Some(folder) = &qr {
            let label = utf8_percent_encode(enrolment.label.as_deref().unwrap_or("link"), NON_ALPHANUMERIC);
            let path = folder.join(format!("{label}-{}.svg", &enrolment.id[..6]));
            write_private(&path, |file| file.write_all(qr_svg(link).as_bytes()))
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    if let [only] = &links[..]
        && stderr().is_terminal()
    {
        eprint!("{}", qr_text(&only.link));
    }
    warning.iter().for_each(|warning| eprintln!("warning: {warning}"));
    Ok(())
}

fn show(links: Vec<Enrolment>, json: bool) -> Result<()> {
    if json {
        return links.iter().try_for_each(|link| Ok(writeln!(stdout(), "{}", serde_json::to_string(link)?)?));
    }
    let row = |link: &Enrolment| {
        let [label, group, device] = [&link.label, &link.group, &link.device].map(|it| it.clone().map(String::from));
        [Some(link.id.clone()), label, group, Some(link.state().into()), device, Some(link.expires.to_string())]
    };
    table(["id", "label", "group", "state", "device", "expires"], links.iter().map(row))
}
