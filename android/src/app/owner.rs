//! What the owner does, and which page that leads to.

use anyhow::{Context, Result};
use umfeld::deploy::Arrival;
use umfeld_model::format::Format;

use super::{
    App, Job,
    access::{Access, PREFIX, Step},
    arrivals::Source,
    export::{self, Export},
    life::Cause,
    memory::remove_folder,
    messages::Order,
    nearby,
    notice::Notice,
    screen::{Action, Page},
    words::Words,
};

impl App {
    pub(super) fn access(&self) -> Access<'_> {
        let kinds = self.scope.iter().flat_map(|scope| scope.sensors.values()).map(|sensor| sensor.kind.as_str());
        Access { facts: &self.facts, kinds: kinds.collect(), denied_for_good: &self.denied_for_good }
    }

    pub(super) async fn shown(&mut self) {
        // The owner may be back from Android's settings.
        self.phone.refresh().await;
        if !self.visible && self.page == Page::Home {
            self.review();
        }
        (self.visible, self.screen, self.fault, self.shutting_down) = (true, None, None, false);
        self.life.wake(Cause::Opened);
        self.ask_for_erasure();
        self.read(Source::Pushed);
    }

    pub(super) fn go_to(&mut self, page: Page) {
        (self.page, self.fetching, self.enrolling) = (page, Job::NONE, Job::NONE);
        self.nearby = None;
    }

    /// Shows the proposal that waits. If another was being read, the owner is told first.
    pub(super) fn review(&mut self) {
        let Some(proposal) = self.deployment.pending() else { return };
        match &self.page {
            Page::Proposal { id, .. } if *id == proposal.id => return,
            Page::Proposal { .. } if self.visible => self.alert = Some((words!("replaced"), words!("replaced_why"))),
            _ => {}
        }
        self.go_to(Page::Proposal { id: proposal.id, label: proposal.scope.participant.unwrap_or_default() });
    }

    pub(super) async fn settle_page(&mut self) {
        if matches!(self.page, Page::Proposal { .. }) {
            if self.deployment.pending().is_some() { self.review() } else { self.go_to(Page::Home) }
        }
        let access = self.access();
        let done = self.memory.notes.steps.iter().take_while(|&&step| !access.is_open(step)).count();
        self.memory.notes.steps.drain(..done);
        if self.visible && self.scope.is_some() && self.session.agent().is_none() && self.fault.is_none() {
            let opened = async { self.session.open(&mut self.deployment.config()?).await }.await;
            self.fault = opened.err().map(|error| Words::error(&error));
        }
    }

    pub(super) fn typed(&mut self, key: String, text: String) {
        if let Page::Proposal { label: field, .. } | Page::Paste(field) = &mut self.page {
            *field = text;
        } else if let Some(nearby) = &mut self.nearby {
            nearby.form.insert(key, text);
        }
    }

    pub(super) async fn answered(&mut self, permissions: Vec<(String, bool)>) {
        self.phone.refresh().await;
        let unasked = permissions.iter().filter(|(_, asks_again)| !asks_again);
        let names = unasked.filter_map(|(name, _)| name.strip_prefix(PREFIX));
        self.denied_for_good.extend(names.filter(|name| !self.phone.fact(|facts| facts.has(name))).map(String::from));
    }

    pub(super) async fn tapped(&mut self, action: Action) {
        if self.screen.as_ref().is_some_and(|screen| screen.offers(&action))
            && let Err(error) = self.carry_out(action).await
        {
            self.failed(&error);
        }
    }

    async fn carry_out(&mut self, action: Action) -> Result<()> {
        match action {
            Action::Pick => self.phone.order(&Order::Pick),
            Action::UseBuiltIn => {
                self.offer(&self.built_in.clone().flatten().unwrap_or_default(), Arrival::BuiltIn, None)
            }
            Action::Fetch(url) => self.fetch(url),
            Action::Agree(id) => self.agree(&id)?,
            Action::Decline(id) => self.decline(&id)?,
            Action::Paste => self.go_to(Page::Paste(String::new())),
            Action::OpenPasted => {
                if let Page::Paste(text) = &self.page {
                    self.opened(text.trim().into());
                }
            }
            Action::Enrol(_) => self.enrol(),
            Action::AskToWithdraw => self.go_to(Page::Withdraw),
            Action::Withdraw => self.withdraw().await?,
            Action::Review => self.review(),
            Action::Ask(permissions) => self.phone.order(&Order::Ask { permissions }),
            Action::Open(place) => self.phone.order(&Order::Open { targets: place.targets(&self.facts.maker) }),
            Action::Skip(step) => self.memory.notes.steps.retain(|&other| other != step),
            Action::GuideTaskKiller => self.memory.notes.steps.push(Step::TaskKiller),
            Action::Pause => self.pause(),
            Action::Resume => self.resume(Cause::Resumed)?,
            Action::Export(format) => self.export(format)?,
            Action::ShowAgreement => self.go_to(Page::Agreement),
            Action::AskToErase => self.go_to(Page::Erase),
            Action::Erase => self.erase().await?,
            Action::Visit(_) => self.visit()?,
            Action::ShowNearby => self.show_nearby()?,
            Action::ForgetVisit => self.forget_visit()?,
            Action::Explain(explains) => self.memory.notes.explains = explains,
            Action::Follow(link) => self.phone.order(&Order::Follow { action: nearby::action_for(&link), link }),
            Action::Nearby(wish) => self.nearby.iter_mut().for_each(|nearby| nearby.grant(wish.clone())),
            Action::Advertise(is_on) => self.advertise(is_on)?,
            Action::Back => self.go_to(Page::Home),
            Action::DismissAlert => self.alert = None,
        }
        Ok(())
    }

    fn failed(&mut self, error: &anyhow::Error) {
        self.alert = Some((words!("failed"), Words::error(error)));
    }

    /// The first config starts collection. A later one leaves a pause in place.
    fn agree(&mut self, id: &str) -> Result<()> {
        let is_first = self.scope.is_none();
        if let (Page::Proposal { label, .. }, Some(proposal)) = (&self.page, self.deployment.pending())
            && proposal.id == id
            && *label != proposal.scope.participant.unwrap_or_default()
        {
            self.deployment.set_participant(Some(label))?;
        }
        let lacked = self.access().lacking();
        self.deployment.accept(id)?;
        self.scope = super::scope_of(&self.deployment);
        self.session.announce("agreed", "the owner agreed to a new config");
        if is_first {
            self.memory.notes.steps = Step::ALL.into();
            return self.resume(Cause::Agreed);
        }
        if !self.access().lacking().is_subset(&lacked) {
            self.memory.notes.steps.splice(..0, [Step::Permissions, Step::BackgroundLocation]);
        }
        // It may have been stuck on the config before.
        self.fault = None;
        self.life.wake(Cause::Agreed);
        Ok(())
    }

    fn resume(&mut self, cause: Cause) -> Result<()> {
        self.memory.set_collects(true).context("cannot store that collection is on")?;
        self.fault = None;
        if self.memory.notes.advertises {
            self.life.begins_anew(cause);
        }
        self.life.wake(cause);
        Ok(())
    }

    /// The beacon ends too, so that the notification's one button stops all that it names.
    pub(super) fn pause(&mut self) {
        self.memory.notes.advertises = false;
        if let Err(error) = self.memory.set_collects(false).context("cannot store the pause") {
            self.failed(&error);
        }
        self.session.announce("paused", "the owner paused collection");
        self.phone.order(&Order::Withdraw { id: Notice::STOPPED });
    }

    fn export(&mut self, format: Format) -> Result<()> {
        let agent = self.session.agent().context("the outbox is not open")?;
        self.memory.notes.exported_at = Some(self.phone.clock.wall());
        self.exporting = Job::start(export::write(agent.clone(), self.memory.folder.clone(), format));
        Ok(())
    }

    pub(super) fn exported(&mut self, export: Result<Export>) {
        match export.context("cannot write the export") {
            Ok(Export { name, damaged_bytes }) => {
                self.alert = (damaged_bytes > 0).then(|| (words!("damaged"), words!("damaged_why", damaged_bytes)));
                self.unshared = Some(name);
            }
            Err(error) => self.failed(&error),
        }
    }

    /// The config goes last: if this is cut short, the owner finds the app paused, and can erase again.
    async fn erase(&mut self) -> Result<()> {
        self.pause();
        self.erase_records().await?;
        self.telling = Job::NONE;
        _ = std::fs::remove_file(self.memory.folder.join(super::hub::SECRET));
        self.deployment.erase()?;
        self.scope = None;
        Ok(())
    }

    pub(super) async fn erase_records(&mut self) -> Result<()> {
        (self.exporting, self.unshared) = (Job::NONE, None);
        self.session.erase().await?;
        export::remove_all(&self.memory.folder).context("cannot remove the exports")?;
        remove_folder(&self.memory.folder.join(nearby::FOLDER)).context("cannot remove the cached content")?;
        self.phone.order(&Order::EraseShared);
        (self.fault, self.memory.notes.exported_at) = (None, None);
        self.memory.notes.steps.clear();
        self.go_to(Page::Home);
        Ok(())
    }
}
