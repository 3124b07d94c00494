//! Joining a hub by its link, and withdrawing from it.

use anyhow::{Context, Result};
use umfeld::deploy::{Enrolment, EnrolmentLink, Outcome, Verdict, Withdrawal};

use super::{App, Job, life::Cause, screen::Page, words::Words};

/// Lets this phone, and no other, redeem its link again: after a lost answer, or having declined at first.
pub const SECRET: &str = "enrolment-secret";

impl App {
    pub(super) fn invited(&mut self, link: EnrolmentLink) {
        // Its token is the only way to have its records erased, and its queue is for that hub alone.
        match self.deployment.hub() {
            Some((url, _)) => self.alert = Some((words!("enrolled"), words!("enrolled_why", &url.place()))),
            None => self.go_to(Page::Enrol(link)),
        }
    }

    pub(super) fn enrol(&mut self) {
        let Page::Enrol(link) = self.page.clone() else { return };
        let (secret, clock) = (self.memory.folder.join(SECRET), self.phone.clock.clone());
        self.enrolling = Job::start(async move {
            let enrolment = Enrolment::redeem(link, &secret, &clock).await?;
            enrolment.poll(&Default::default(), &clock).await.map(|config| (enrolment, config))
        });
    }

    /// After a failure the link stays, for another try.
    pub(super) fn enrolled(&mut self, answer: Result<(Enrolment, Vec<u8>)>) {
        let offered = answer.and_then(|(enrolment, config)| {
            let outcome = self.deployment.offer_enrolment(&enrolment, &config);
            let (verdict, reason) = match &outcome {
                Ok(_) => (Verdict::Waiting, None),
                Err(error) => (Verdict::Failed, Some(format!("{error:#}"))),
            };
            self.telling = Job::start(enrolment.tell(&config, verdict, reason, self.phone.clock.clone()));
            outcome
        });
        match offered {
            Ok(Outcome::Proposed(_)) => self.review(),
            Ok(_) => self.go_to(Page::Home),
            Err(error) => self.alert = Some((words!("enrol_failed"), Words::error(&error))),
        }
    }

    /// No agent runs yet that could tell the hub of a first config that was declined.
    pub(super) fn decline(&mut self, id: &str) -> Result<()> {
        let telling = self.deployment.tell_of_declining(self.phone.clock.clone());
        self.deployment.decline(id)?;
        self.telling = telling.map_or(Job::NONE, Job::start);
        Ok(())
    }

    /// The request is stored first, so that it outlasts whatever comes after.
    pub(super) async fn withdraw(&mut self) -> Result<()> {
        self.pause();
        self.deployment.withdraw().context("cannot store the withdrawal")?;
        self.scope = None;
        self.life.wake(Cause::Resumed);
        self.ask_for_erasure();
        self.erase_records().await
    }

    /// The service runs meanwhile, and collects nothing. Without it, the core ends with the screen.
    pub(super) fn awaits_erasure(&self) -> bool {
        matches!(self.deployment.withdrawal(), Some(Withdrawal::Asking(_)))
    }

    /// At once, and then at growing intervals.
    pub(super) fn ask_for_erasure(&mut self) {
        if self.awaits_erasure() {
            let (deployment, clock) = (self.deployment.clone(), self.phone.clock.clone());
            self.telling = Job::start(async move { deployment.pursue_withdrawal(&clock).await });
        }
    }
}
