//! `umfeld nearby publish`

use std::{
    cmp::Reverse,
    collections::HashSet,
    fs::File,
    io::{self, Read},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;
use umfeld_client::{Hub, nearby::Options};
use umfeld_model::{
    Fields, Text,
    content::{Draft, INLINE_IMAGE_BYTES, Item, Kind},
    filter::Filter,
    node, printable,
    sighting::Sighting,
};

use super::{Setting, advertise, rules, surroundings::Surroundings};
use crate::cli::output::{self, Style};

/// Bind content to a network or beacon in range
///
/// It lists what is heard, strongest first, and asks which one. With no item it only lists.
#[derive(clap::Args)]
pub struct Args {
    /// A node in range by its name, or any by its address or beacon id
    #[arg(long, value_name = "NODE", group = "node")]
    to: Option<String>,
    /// The strongest node, as when you hold the device by a beacon
    #[arg(long, group = "node")]
    strongest: bool,
    /// This device, while `umfeld nearby advertise` runs
    #[arg(long, group = "node")]
    here: bool,
    /// Only while this is true, such as "rssi('lobby') > -70"
    #[arg(long = "where", value_name = "FILTER")]
    filter: Option<Filter>,
    /// Of your rules that say this, only those with the strongest node match
    #[arg(long)]
    nearest: bool,
    #[command(flatten)]
    items: Items,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Items (each any number of times)")]
struct Items {
    /// Plain text
    #[arg(long)]
    text: Vec<String>,
    /// An address that starts with https:// or http://
    #[arg(long)]
    url: Vec<String>,
    /// Such an address, or a PNG, JPEG, GIF or WebP file of up to 256 KiB
    #[arg(long, value_name = "URL|FILE")]
    image: Vec<String>,
    /// An email address
    #[arg(long, value_name = "ADDRESS")]
    email: Vec<String>,
    /// A phone number
    #[arg(long, value_name = "NUMBER")]
    phone: Vec<String>,
    /// A Facebook user name, or the address of a profile
    #[arg(long, value_name = "NAME")]
    fbprofile: Vec<String>,
    /// The same for X
    #[arg(long, value_name = "NAME")]
    twprofile: Vec<String>,
}

pub async fn run(args: Args, hub: impl FnOnce() -> Result<Hub>, setting: &Setting<'_>) -> Result<()> {
    let items = args.items.checked()?;
    if items.is_empty() {
        ensure!(args.to.is_none() && !args.strongest && !args.here, "give an item, such as --text or --url");
        return list(&in_range(setting).await?, setting.style);
    }
    let hub = hub()?;
    let node = match args.to {
        Some(name) if let Ok(id) = node::id(&name) => id,
        Some(name) => named(&in_range(setting).await?, &name)?,
        None if args.here => advertise::own_id(setting)?.into(),
        None if args.strongest => in_range(setting).await?.swap_remove(0).id,
        None => ask(&in_range(setting).await?).await?,
    };
    let (filter, nearest) = (args.filter.map(Box::new), args.nearest);
    let draft = Draft { node: Some(node), place: None, filter, nearest, active: true, items };
    rules::print(&hub.add_rule(&draft).await?, setting.style)
}

/// Strongest first, each once, and never none.
async fn in_range(setting: &Setting<'_>) -> Result<Vec<Sighting>> {
    let mut around = Surroundings::listen(setting)?;
    around.settled().await?;
    around.report()?;
    let options = Options { prefix: setting.prefix.as_deref().map(Into::into), ..Options::default() };
    let sighting = |heard: &Fields| Some(Sighting { id: node::ids(heard).next()?, ..Sighting::of(heard)? });
    let mut nodes =
        Vec::from_iter(around.heard().nodes.iter().filter(|heard| options.admits(heard)).filter_map(sighting));
    nodes.sort_by_key(|node| Reverse(node.rssi_dbm));
    let mut seen = HashSet::new();
    nodes.retain(|node| seen.insert(node.id.clone()));
    ensure!(!nodes.is_empty(), "no network or beacon is in range");
    Ok(nodes)
}

fn list(nodes: &[Sighting], style: Style) -> Result<()> {
    let line = |node: &Sighting| {
        format!("{}\n", json!({"node": node.id, "name": node.name, "kind": node.kind, "rssi_dbm": node.rssi_dbm}))
    };
    let text = if style == Style::Json { nodes.iter().map(line).collect() } else { table(nodes) };
    Ok(output::write(text.as_bytes())?)
}

fn table(nodes: &[Sighting]) -> String {
    let row = |(number, Sighting { id, name, kind, rssi_dbm, .. }): (usize, &Sighting)| {
        let (signal, name) = (rssi_dbm.map_or("?".into(), |dbm| dbm.to_string()), if name == id { "" } else { name });
        let row = format!("{number:3} {signal:>4} dBm  {kind:15} {id}  {name}");
        format!("{}\n", printable(row.trim_end()))
    };
    (1..).zip(nodes).map(row).collect()
}

async fn ask(nodes: &[Sighting]) -> Result<Text> {
    say!("{}Which one? Give its number or name, or just Enter for the strongest.", table(nodes));
    let answer = tokio::task::spawn_blocking(|| io::stdin().lines().next()).await?;
    let answer = answer.context("no answer came; choose with --to or --strongest")??;
    let number = if answer.trim().is_empty() { Some(1) } else { answer.trim().parse::<usize>().ok() };
    match number.and_then(|number| nodes.get(number.checked_sub(1)?)) {
        Some(node) => Ok(node.id.clone()),
        None => named(nodes, answer.trim()),
    }
}

fn named(nodes: &[Sighting], name: &str) -> Result<Text> {
    let fits = |node: &&Sighting| [&node.name, &node.id].iter().any(|own| own.to_lowercase() == name.to_lowercase());
    match &Vec::from_iter(nodes.iter().filter(fits).cloned())[..] {
        [node] => Ok(node.id.clone()),
        [] => bail!("nothing in range is named {name:?}; these are heard:\n{}", table(nodes).trim_end()),
        many => bail!("more than one node is named {name:?}; give --to one's address:\n{}", table(many).trim_end()),
    }
}

impl Items {
    fn checked(self) -> Result<Vec<Item>> {
        let Self { text, url, image, email, phone, fbprofile, twprofile } = self;
        let image = image.into_iter().map(inlined).collect::<Result<_>>()?;
        let all = Kind::ALL.into_iter().zip([text, url, image, email, phone, fbprofile, twprofile]);
        let items = all.flat_map(|(kind, given)| given.into_iter().map(move |data| Item { kind, data }));
        items.map(|item| item.checked().map_err(|fault| anyhow!(fault))).collect()
    }
}

/// A file becomes a `data:` URL, with the type that its first bytes tell.
fn inlined(given: String) -> Result<String> {
    if given.contains("://") || given.starts_with("data:") {
        return Ok(given);
    }
    let mut bytes = Vec::new();
    let read = File::open(&given).and_then(|file| file.take(INLINE_IMAGE_BYTES as u64 + 1).read_to_end(&mut bytes));
    let size = read.with_context(|| format!("cannot read {given}"))?;
    ensure!(size <= INLINE_IMAGE_BYTES, "{given} is over 256 KiB; scale it down, or give its address on the web");
    let format = match bytes[..] {
        [0x89, b'P', b'N', b'G', ..] => "png",
        [0xff, 0xd8, 0xff, ..] => "jpeg",
        [b'G', b'I', b'F', b'8', ..] => "gif",
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => "webp",
        _ => bail!("{given} is no PNG, JPEG, GIF or WebP image"),
    };
    Ok(format!("data:image/{format};base64,{}", BASE64_STANDARD.encode(bytes)))
}
