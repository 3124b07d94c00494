//! Looks content up: once, for each scan of a file, or for as long as the user watches.

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use tokio::signal::unix::{SignalKind, signal};
use umfeld_client::{
    Hub,
    nearby::{Nearby, Options, Sight},
};
use umfeld_model::{Time, content::Found};

use super::{
    Setting,
    kept::{self, CacheFile},
    screen::{self, Screen},
    show::Page,
    surroundings::{Heard, Surroundings},
};
use crate::{
    cli::{
        endings::Endings,
        output::{self, Style},
    },
    clock::Clock,
};

/// What is known by then is shown, and a slower radio's content follows.
const FIRST_LOOK: Duration = Duration::from_secs(4);
/// An agent's scans may be half a minute apart.
const LONGEST_PAUSE: Duration = Duration::from_secs(10);
const PRIVATE: &str = "no fix shows that the device is outside its private zones; --anywhere asks the hub all the same";
const NOTHING: &str = "No content is nearby.";

#[derive(clap::Args)]
#[group(id = "look")]
pub struct Args {
    /// Keep looking, and show each change
    #[arg(long)]
    watch: bool,
    /// Say why each item matched
    #[arg(long)]
    why: bool,
    /// Do not count as a visitor, as when you check your own content
    #[arg(long)]
    trial: bool,
    /// Ask the hub also where the config's private zones would forbid it
    #[arg(long)]
    anywhere: bool,
}

#[derive(Serialize)]
struct View {
    time: Time,
    items: Vec<Found>,
    #[serde(skip_serializing_if = "Option::is_none")]
    offline: Option<String>,
    disclosed: usize,
}

struct Visitor {
    args: Args,
    style: Style,
    clock: Clock,
    nearby: Nearby,
    file: CacheFile,
    around: Surroundings,
    /// Why the cache could not be saved.
    unsaved: Option<String>,
}

pub async fn run(args: Args, hub: Hub, setting: &Setting<'_>) -> Result<()> {
    let (folder, clock) = (setting.places.state_dir()?, setting.clock.clone());
    let (around, first_look) = (Surroundings::listen(setting)?, clock.now() + FIRST_LOOK);
    let visitor = kept::id(&folder, "visitor-id").ok().map(Into::into);
    let options = Options { prefix: setting.prefix.as_deref().map(Into::into), visitor, is_trial: args.trial };
    let file = CacheFile::of(&hub, folder);
    let mut nearby = Nearby::new(hub, options, file.load());
    if !around.is_recorded() {
        nearby.prepare(clock.wall()).await?;
    }
    let mut visitor = Visitor { args, style: setting.style, clock, nearby, file, around, unsaved: None };
    if visitor.args.watch && visitor.style == Style::Readable && screen::is_capable() {
        let mut endings = Endings::new()?;
        tokio::select! {
            () = endings.any() => Ok(()),
            result = visitor.watch() => result,
        }
    } else if visitor.args.watch || visitor.around.is_recorded() {
        visitor.stream().await
    } else {
        visitor.once(first_look.saturating_sub(visitor.clock.now())).await
    }
}

impl Visitor {
    async fn once(&mut self, patience: Duration) -> Result<()> {
        let (mut early, is_readable) = (Vec::new(), self.style == Style::Readable);
        let is_settled = self.clock.timeout(patience, self.around.settled()).await.transpose()?.is_some();
        if !is_settled && is_readable && self.around.has_scans() {
            early = self.look().await?.items;
            screen::print(&self.page(&early))?;
        }
        self.around.settled().await?;
        self.around.report()?;
        let mut view = self.look().await?;
        if is_readable {
            let rule = |found: &Found| found.why.as_ref().map(|why| why.rule);
            view.items.retain(|found| early.iter().all(|shown| rule(shown) != rule(found)));
            screen::print(&self.page(&view.items))?;
            (early.is_empty() && view.items.is_empty()).then(|| say!("{NOTHING}"));
        } else {
            self.print_json(&view)?;
        }
        self.caveats(&view).iter().for_each(|note| say!("{note}"));
        Ok(())
    }

    /// With `--watch` it prints changes, and else each scan of the file.
    async fn stream(&mut self) -> Result<()> {
        let (mut shown, mut said) = (None, Vec::new());
        while self.wait().await? {
            let view = self.look().await?;
            let notes = self.notes(&view);
            notes.iter().filter(|note| !said.contains(*note)).for_each(|note| say!("{note}"));
            said = notes;
            let gist =
                Some((Vec::from_iter(view.items.iter().map(|found| found.item.clone())), view.offline.is_some()));
            let is_new = std::mem::replace(&mut shown, gist) != shown;
            match self.style {
                Style::Json if is_new || !self.args.watch => self.print_json(&view)?,
                Style::Readable if is_new => screen::print(&self.full_page(&[view.time.to_string()], &view))?,
                _ => {}
            }
        }
        self.around.report()
    }

    async fn watch(&mut self) -> Result<()> {
        let (mut screen, mut resized) = (Screen::open()?, signal(SignalKind::window_change())?);
        let (mut latest, mut has_ended) = (None, false);
        loop {
            let mut page = Page::new(screen::width());
            match &latest {
                Some(view) if self.around.has_scans() || !self.around.troubles.is_empty() => {
                    page = self.full_page(&self.notes(view), view);
                }
                _ => page.note("Listening…"),
            }
            screen.draw(page)?;
            tokio::select! {
                _ = resized.recv() => screen.forget(),
                goes_on = self.wait(), if !has_ended => match goes_on? {
                    true => latest = Some(self.look().await?),
                    false => has_ended = true,
                }
            }
        }
    }

    /// Until the next look is due. False at the end of a file.
    async fn wait(&mut self) -> Result<bool> {
        if self.around.is_recorded() {
            return self.around.changed().await;
        }
        self.clock.timeout(LONGEST_PAUSE, self.around.changed()).await.unwrap_or(Ok(true))
    }

    async fn look(&mut self) -> Result<View> {
        let Heard { time, nodes, position, is_private } = self.around.heard();
        let Sight { items, offline, disclosed } = if is_private && !self.args.anywhere {
            Sight {
                items: self.nearby.look_in_cache(nodes, &position, time),
                offline: Some(PRIVATE.into()),
                disclosed: 0,
            }
        } else if self.around.is_recorded() {
            self.nearby.look_back(nodes, &position, time).await?
        } else {
            self.nearby.look(nodes, &position, time).await?
        };
        if let Some(cache) = self.nearby.changed_cache() {
            self.unsaved = self.file.save(cache).err().map(|error| format!("cannot save the cache: {error}"));
        }
        Ok(View { time, items, offline, disclosed })
    }

    /// Why there may be more content than is shown, apart from the radios.
    fn caveats(&self, view: &View) -> Vec<String> {
        let offline = view.offline.iter().map(|cause| format!("offline, so this is from the cache: {cause}"));
        offline.chain(self.unsaved.clone()).collect()
    }

    fn notes(&self, view: &View) -> Vec<String> {
        let troubles = self.around.troubles.iter().map(|(radio, trouble)| format!("{radio}: {trouble}"));
        self.caveats(view).into_iter().chain(troubles).collect()
    }

    fn page(&self, items: &[Found]) -> Page {
        let mut page = Page::new(screen::width());
        page.found(items, self.args.why);
        page
    }

    fn full_page(&self, notes: &[String], view: &View) -> Page {
        let mut page = Page::new(screen::width());
        notes
            .iter()
            .map(String::as_str)
            .chain(view.items.is_empty().then_some(NOTHING))
            .for_each(|note| page.note(note));
        page.found(&view.items, self.args.why);
        page
    }

    fn print_json(&self, view: &View) -> Result<()> {
        let plain =
            |found: &Found| Found { item: found.item.clone(), why: found.why.clone().filter(|_| self.args.why) };
        let view = View { items: view.items.iter().map(plain).collect(), offline: view.offline.clone(), ..*view };
        Ok(output::write((serde_json::to_string(&view)? + "\n").as_bytes())?)
    }
}
