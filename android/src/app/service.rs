//! Brings the service, the agent and the notification in line with what the owner wants.

use super::{App, life::Move, messages::Order, notice::Notice, words::Words};

impl App {
    pub(super) async fn settle_service(&mut self) {
        self.settle_collection().await;
        let types = self.life.types(self.is_wanted() && self.access().needs_location(), &self.facts, self.visible);
        match self.life.next(self.is_wanted() || self.awaits_erasure() || self.memory.notes.advertises, types) {
            Some(Move::Start(cause)) => self.phone.order(&Order::StartService { cause }),
            Some(Move::Foreground(types)) => {
                let notice = self.service_notice();
                self.phone.order(&Order::Foreground { types, notice: &notice });
                self.phone.order(&Order::Withdraw { id: Notice::STOPPED });
                self.notice = Some(notice);
            }
            Some(Move::Stop(start)) => self.phone.order(&Order::StopService { start }),
            None => {}
        }
        self.settle_notice();
    }

    fn is_wanted(&self) -> bool {
        self.memory.collects() && self.scope.is_some() && self.fault.is_none()
    }

    /// It should collect, and cannot.
    pub(super) fn is_stuck(&self) -> bool {
        self.memory.collects() && self.scope.is_some() && (self.fault.is_some() || self.life.refused)
    }

    /// Sensors run only under the service's notification.
    async fn settle_collection(&mut self) {
        let origin = self.life.foreground().filter(|_| self.is_wanted() && !self.shutting_down);
        match origin {
            // An export reads the agent that is open now, and starting opens a new one.
            Some(origin) if !self.session.collects() && !self.exporting.runs() => {
                let started = async { self.session.start(self.deployment.config()?, origin).await }.await;
                self.fault = started.err().map(|error| Words::error(&error));
            }
            None if self.session.collects() => {
                let reason = match (self.shutting_down, self.memory.collects()) {
                    (true, _) => "the phone is shutting down",
                    (false, true) => "Android stopped the service",
                    (false, false) => "the owner paused collection",
                };
                // The sinks get a last attempt, which the screen need not wait for.
                self.draw();
                self.session.stop(reason).await;
            }
            _ => {}
        }
    }

    fn service_notice(&self) -> Notice {
        if self.awaits_erasure() {
            return Notice::withdrawing();
        }
        let advertises = self.memory.notes.advertises;
        let Some(scope) = self.scope.as_ref().filter(|_| self.is_wanted()) else {
            return if advertises { Notice::advertising() } else { Notice::stopping() };
        };
        let status = self.session.agent().filter(|_| self.session.collects()).map(|agent| agent.status());
        Notice::collecting(scope, status.as_ref(), self.deployment.pending().is_some(), advertises)
    }

    fn settle_notice(&mut self) {
        let notice = match self.life.foreground() {
            Some(_) => Some(self.service_notice()),
            None if self.is_stuck() => Some(Notice::stopped()),
            None if self.life.is_starting() => return,
            None => None,
        };
        // Android drops what it may not show, so that is posted anew once it may.
        let notice = notice.filter(|notice| self.access().may_notify(notice.channel));
        match &notice {
            _ if notice == self.notice => {}
            Some(notice) => self.phone.order(&Order::Notify { notice }),
            None => {}
        }
        self.notice = notice;
    }
}
