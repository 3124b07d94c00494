//! `umfeld subscribe`

use std::{cell::Cell, io, num::NonZeroU64, pin::pin, time::Duration};

use anyhow::{Context, Result};
use tokio::time::timeout;
use umfeld_client::{
    Connection, Error, Hub, Next,
    api::{Offline, Span, Terms},
};
use umfeld_model::{duration, filter::Filter, printable};

use super::access::Access;
use crate::cli::{Places, endings::Endings, output};

/// How long a line under way, and then the hub, may take after a signal.
const GRACE: Duration = Duration::from_secs(3);

/// Print a hub's notifications, as JSON lines
///
/// It reconnects by itself, and removes its subscription when it ends. With --offline keep the subscription stays, and
/// the same command later goes on where this one left off.
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("task").required(true).args(["topic", "resume", "list", "remove"]))]
pub struct Args {
    /// Such as device/ID. A level of * stands for any one, and a last level of # for any number
    topic: Option<String>,
    #[command(flatten)]
    wishes: Wishes,
    /// End after so many notifications
    #[arg(long, value_name = "N", conflicts_with_all = ["list", "remove", "webhook"])]
    count: Option<NonZeroU64>,
    /// How often to tell the hub that this client is there
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = duration)]
    heartbeat: Duration,
    /// Listen to a subscription that exists
    #[arg(long, value_name = "ID")]
    resume: Option<String>,
    /// Print the token's subscriptions
    #[arg(long)]
    list: bool,
    /// Remove a subscription
    #[arg(long, value_name = "ID")]
    remove: Option<String>,
    #[command(flatten)]
    access: Access,
}

#[derive(clap::Args)]
#[group(conflicts_with_all = ["resume", "list", "remove"])]
struct Wishes {
    /// Only while this is true, such as 'battery.level_pct < 20'
    #[arg(long = "where", value_name = "FILTER")]
    filter: Option<Filter>,
    /// For each topic, at most so many notifications while the filter stays true
    #[arg(long, value_name = "N")]
    max_repeats: Option<u32>,
    /// For each topic, one notification when the filter stops being true
    #[arg(long)]
    notify_false: bool,
    /// Ignore records that were older than this when they arrived
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    max_age: Option<Duration>,
    /// What the hub does with notifications while the client is away [default: discard, but keep for a webhook]
    #[arg(long, value_enum)]
    offline: Option<Away>,
    /// How long a notification waits for the client [default: 24h with keep]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    keep_for: Option<Duration>,
    /// Have the hub post them to this URL, and only print the subscription. For the admin
    #[arg(long, value_name = "URL")]
    webhook: Option<String>,
    /// Subscribe in this client's name. For the admin
    #[arg(long, value_name = "NAME")]
    client: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Away {
    Keep,
    Discard,
}

pub async fn run(args: Args, places: &Places) -> Result<()> {
    let hub = args.access.connect(places)?;
    if let Some(id) = args.remove {
        return Ok(hub.unsubscribe(&id).await?);
    }
    if let Some(id) = args.resume {
        return listen(&hub, &id, args.count, args.heartbeat, Endings::new()?).await;
    }
    let Some(topic) = args.topic else { return Ok(print(&hub.subscriptions().await?).await?) };
    let terms = args.wishes.terms(topic);
    if terms.webhook.is_some() {
        return Ok(print(&[hub.resume_or_subscribe(&terms).await?]).await?);
    }
    let lasts = terms.offline == Offline::Keep;
    let id = if lasts { hub.resume_or_subscribe(&terms).await } else { hub.subscribe(&terms).await }?.id;
    let listened = listen(&hub, &id, args.count, args.heartbeat, Endings::new()?).await;
    if !lasts && let Err(trouble) = in_time(hub.unsubscribe(&id)).await {
        say!("the subscription is left ({trouble}); `umfeld subscribe --remove {}` removes it", printable(&id));
    }
    listened
}

async fn listen(hub: &Hub, id: &str, count: Option<NonZeroU64>, period: Duration, mut endings: Endings) -> Result<()> {
    let mut known_trouble = None;
    let listening = hub.listen(id).heartbeat_every(period).on_connection(|change| match change {
        Connection::Up => {
            known_trouble = None;
            say!("listening to the subscription {}", printable(id));
        }
        Connection::Down { cause, .. } if known_trouble.as_ref() == Some(&cause) => {}
        Connection::Down { cause, .. } => say!("{}; trying again", known_trouble.insert(cause)),
    });
    let mut listening = listening.on_missed(|missed| say!("missed at least {} of the notifications", missed.at_least));
    let (left, is_printing) = (Cell::new(count.map_or(u64::MAX, u64::from)), Cell::new(false));
    let mut printed = Ok(());
    let ended = {
        let mut running = pin!(listening.run(async |_, notification| {
            is_printing.set(true);
            printed = print(&[notification]).await;
            is_printing.set(false);
            left.set(left.get() - 1);
            match (&printed, left.get()) {
                (Err(_), _) => Next::Abort,
                (_, 0) => Next::Stop,
                _ => Next::Continue,
            }
        }));
        tokio::select! {
            ended = &mut running => Some(ended),
            () = endings.any() => {
                // A line that is printed and not confirmed would come again.
                left.set(1);
                if is_printing.get() { timeout(GRACE, running).await.ok() } else { None }
            }
        }
    };
    let unconfirmed = match ended {
        Some(Err(refusal)) if !refusal.may_pass() => return Err(refusal).context("listening has ended"),
        Some(ended) => ended.map_err(|error| error.to_string()),
        None => in_time(listening.confirm()).await,
    };
    unconfirmed.unwrap_or_else(|trouble| say!("the last notifications are unconfirmed, and may come again: {trouble}"));
    Ok(printed?)
}

/// A last word to the hub. What is gone needs none.
async fn in_time(request: impl Future<Output = Result<(), Error>>) -> Result<(), String> {
    match timeout(GRACE, request).await {
        Ok(Err(error)) if !error.is_gone() => Err(error.to_string()),
        Ok(_) => Ok(()),
        Err(_) => Err("the hub does not answer".into()),
    }
}

async fn print(messages: &[impl serde::Serialize]) -> io::Result<()> {
    let mut lines = Vec::new();
    for message in messages {
        serde_json::to_writer(&mut lines, message)?;
        lines.push(b'\n');
    }
    output::print(lines).await
}

impl Wishes {
    fn terms(self, topic: String) -> Terms {
        Terms {
            topic: topic.into(),
            filter: self.filter,
            max_repeats: self.max_repeats,
            notify_false: self.notify_false,
            max_age: self.max_age.map(Span),
            offline: match (self.offline, &self.webhook) {
                (Some(Away::Keep), _) | (None, Some(_)) => Offline::Keep,
                _ => Offline::Discard,
            },
            keep_for: self.keep_for.map(Span),
            webhook: self.webhook,
            client: self.client.map(Into::into),
        }
    }
}
