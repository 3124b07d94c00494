//! The app: the service's life, consent, and what the owner sees.
//!
//! Java reports an [`Event`]; that changes the [`App`]; and [`App::settle`] then orders whatever brings the
//! service, the notification and the screen in line with it.

#[macro_use]
mod words;

mod access;
mod arrivals;
mod beacon;
mod export;
mod hub;
mod life;
mod memory;
mod messages;
mod nearby;
mod notice;
mod owner;
mod places;
mod screen;
mod service;
mod session;

use std::{collections::BTreeSet, future::pending, path::PathBuf, pin::Pin, time::Duration};

use serde_json::Value as Json;
use tokio::sync::mpsc::UnboundedReceiver;
use umfeld::deploy::{Deployment, Enrolment, Scope};

use self::{
    arrivals::Source,
    beacon::Beacon,
    export::Export,
    life::{Cause, Life, Origin, Types},
    memory::Memory,
    messages::{Broadcast, Event, Order},
    nearby::Nearby,
    notice::Notice,
    screen::{Page, Screen},
    session::Session,
    words::Words,
};
use crate::{facts::Facts, phone::Phone};

/// How often ages and counts are brought up to date, while the owner looks at them.
const REDRAW: Duration = Duration::from_secs(5);

struct App {
    phone: Phone,
    facts: Facts,
    memory: Memory,
    deployment: Deployment,
    /// Of the config in force.
    scope: Option<Scope>,
    session: Session,
    /// Why the agent cannot be opened or started.
    fault: Option<Words>,
    life: Life,
    shutting_down: bool,
    /// The notification as Android last got it.
    notice: Option<Notice>,

    visible: bool,
    page: Page,
    /// A title and a text, which cover the page.
    alert: Option<(Words, Words)>,
    /// As Java last got it.
    screen: Option<Screen>,
    denied_for_good: BTreeSet<String>,
    /// While the page is [`Page::Nearby`].
    nearby: Option<Nearby>,
    beacon: Beacon,

    /// How many configs Java is reading.
    reading: usize,
    /// `None` until Java has looked for one.
    built_in: Option<Option<Vec<u8>>>,
    fetching: Job<Result<Vec<u8>, String>>,
    enrolling: Job<anyhow::Result<(Enrolment, Vec<u8>)>>,
    /// Tells the hub what no running agent can.
    telling: Job<()>,
    exporting: Job<anyhow::Result<Export>>,
    /// A finished export. Android opens its share sheet only while the app is in front.
    unshared: Option<String>,
}

/// Runs until `events` closes. Without its own folder the app can do nothing, and must not take that for a first run.
pub async fn run(phone: Phone, folder: PathBuf, mut events: UnboundedReceiver<Json>) -> anyhow::Result<()> {
    let deployment = Deployment::open(&folder, phone.platform())?;
    let mut app = App::new(phone.clone(), folder, deployment);
    let (mut facts, mut changes, mut reloads) = (phone.facts(), app.deployment.changes(), app.deployment.reloads());
    app.ask_for_erasure();
    loop {
        let redraw = phone.clock.tick_after(phone.clock.now(), REDRAW);
        tokio::select! {
            biased;
            Ok(()) = reloads.changed() => app.reload().await,
            event = events.recv() => match event.map(serde_json::from_value) {
                Some(Ok(event)) => app.handle(event).await,
                Some(Err(_)) => continue,
                None => break,
            },
            Ok(()) = facts.changed() => {}
            Ok(()) = changes.changed() => {}
            bytes = app.fetching.end() => app.fetched(bytes),
            answer = app.enrolling.end() => app.enrolled(answer),
            () = app.telling.end() => {}
            export = app.exporting.end() => app.exported(export),
            () = app.session.changed() => {}
            () = nearby::progress(&mut app.nearby) => {}
            () = app.beacon.changed() => {}
            () = phone.clock.sleep_until(redraw), if app.visible && app.session.agent().is_some() => {}
        }
        app.settle().await;
    }
    app.session.stop("the app was closed").await;
    Ok(())
}

impl App {
    fn new(phone: Phone, folder: PathBuf, deployment: Deployment) -> Self {
        let facts = phone.fact(Facts::clone);
        Self {
            facts,
            scope: scope_of(&deployment),
            deployment,
            session: Session::new(phone.clone(), folder.join("state")),
            memory: Memory::load(folder),
            phone,
            fault: None,
            life: Life::default(),
            shutting_down: false,
            notice: None,
            visible: false,
            page: Page::Home,
            alert: None,
            screen: None,
            denied_for_good: BTreeSet::new(),
            nearby: None,
            beacon: Beacon::Off,
            reading: 0,
            built_in: None,
            fetching: Job::NONE,
            enrolling: Job::NONE,
            telling: Job::NONE,
            exporting: Job::NONE,
            unshared: None,
        }
    }

    async fn handle(&mut self, event: Event) {
        match event {
            Event::Alarm => self.life.wake(Cause::Killed),
            Event::Broadcast { action: Broadcast::Boot } => self.life.wake(Cause::Boot),
            Event::Broadcast { action: Broadcast::Upgrade } => {
                self.life.wake(Cause::Upgrade);
                if self.scope.is_some() {
                    self.read(Source::BuiltIn);
                }
            }
            Event::Broadcast { action: Broadcast::Shutdown } => self.shutting_down = true,
            Event::Broadcast { action: Broadcast::Pause } => self.pause(),
            Event::ServiceStarted { start, cause, last_exit } => {
                self.life.started(start, Origin { cause: cause.unwrap_or(Cause::Killed), last_exit });
            }
            Event::StartRefused => self.life.start_refused(),
            Event::Foreground { types, allowed } => {
                self.life.answered(types, allowed);
                // The type decides whether Android gives out the location.
                if types == Types::WITH_LOCATION {
                    self.phone.refresh().await;
                }
            }
            Event::ServiceEnded => self.life.ended(),
            Event::Opened { uri } => uri.into_iter().for_each(|uri| self.opened(uri)),
            Event::Shown => self.shown().await,
            Event::Hidden => (self.visible, self.screen) = (false, None),
            Event::Tap { action } => self.tapped(action).await,
            Event::Typed { key, text } => self.typed(key, text),
            Event::Undecodable { picture } => self.nearby.iter_mut().for_each(|nearby| nearby.pictures.refuse(picture)),
            Event::Answered { permissions } => self.answered(permissions).await,
            Event::CannotOpen => self.alert = Some((words!("failed"), words!("cannot_open"))),
            Event::Read { source, bytes, error } => self.was_read(source, bytes, error),
        }
    }

    async fn reload(&mut self) {
        (self.scope, self.fault) = (scope_of(&self.deployment), None);
        if !self.session.collects() {
            self.exporting = Job::NONE;
        }
        self.session.reload(self.deployment.config()).await;
    }

    async fn settle(&mut self) {
        let before = std::mem::replace(&mut self.facts, self.phone.fact(Facts::clone));
        if self.facts.network.is_some() && self.facts.network != before.network {
            self.ask_for_erasure();
            self.nearby.iter_mut().for_each(Nearby::network_changed);
        }
        self.settle_service().await;
        self.settle_beacon();
        self.settle_page().await;
        self.settle_nearby();
        self.draw();
        let age = self.memory.notes.exported_at.map(|at| self.phone.clock.wall().millis() - at.millis());
        if age.is_some_and(|age| age.abs() > export::KEPT_MILLIS) && export::remove_all(&self.memory.folder).is_ok() {
            (self.memory.notes.exported_at, self.unshared) = (None, None);
        }
        self.memory.save_notes();
        if let Some(name) = self.unshared.take_if(|_| self.visible && self.alert.is_none()) {
            self.phone.order(&Order::Share { name });
        }
    }

    fn draw(&mut self) {
        let screen = self.visible.then(|| self.screen());
        if let Some(screen) = screen.as_ref().filter(|_| screen != self.screen) {
            self.phone.order(&Order::Show { screen });
        }
        self.screen = screen;
    }
}

/// If a later version of the app cannot read the config, the owner still sees what was agreed to.
fn scope_of(deployment: &Deployment) -> Option<Scope> {
    let scope = deployment.config().map(|config| Scope::of(&config)).ok().or_else(|| deployment.agreed());
    scope.filter(|_| deployment.withdrawal().is_none())
}

/// Work that goes on between events, and ends when it is dropped.
struct Job<T>(Option<Pin<Box<dyn Future<Output = T>>>>);

impl<T> Job<T> {
    const NONE: Self = Self(None);

    fn start(work: impl Future<Output = T> + 'static) -> Self {
        Self(Some(Box::pin(work)))
    }

    fn runs(&self) -> bool {
        self.0.is_some()
    }

    async fn end(&mut self) -> T {
        let Some(work) = &mut self.0 else { return pending().await };
        let result = work.await;
        self.0 = None;
        result
    }
}
