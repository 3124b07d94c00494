//! The one screen that says whether it works, and what to do if not.

use std::time::Duration;

use umfeld::{
    agent::{SensorStatus, SinkStatus, Status},
    config::units::show_size,
    deploy::Scope,
    sensors::{Condition, State},
};

use super::{
    Action, Items, Screen, Style, consent, guide, obstacle,
    scope::{need, place_of},
};
use crate::app::{
    App,
    access::Step,
    notice::{is_trouble, troubles},
    places::Place,
    words::Words,
};
use crate::sensors::Obstacle;

impl App {
    pub(super) fn status_screen(&self, scope: &Scope, status: Option<&Status>) -> Screen {
        let runs = self.memory.collects() && self.session.collects();
        let mut screen = self.headline(status.filter(|_| runs));
        let items = &mut screen.items;
        self.way_to_nearby(items);
        self.reminders(items);
        if let Some(status) = status {
            items.text(Style::Heading, words!("sensors"));
            for (name, sensor) in &status.sensors {
                self.sensor(name, sensor, runs, items.card(&format!("sensor {name}")));
            }
            items.text(Style::Heading, words!("delivery"));
            for (name, sink) in &status.sinks {
                let card = items.card(&format!("sink {name}"));
                card.text(Style::Name, place_of(name, Some(scope)));
                self::sink(sink, runs, card);
            }
            if status.sinks.is_empty() {
                items.text(Style::Body, words!("stays_here"));
            }
            items.text(Style::Heading, words!("this_phone"));
            this_phone(status, runs, items.card("phone"));
        }
        self.buttons(items);
        screen
    }

    /// `running` is the status of an agent that collects.
    fn headline(&self, running: Option<&Status>) -> Screen {
        let (title, style, text) = if !self.memory.collects() {
            (words!("paused"), Style::Body, words!("paused_why"))
        } else if let Some(status) = running {
            let (style, text) = summary(status);
            (words!("collecting"), style, text)
        } else if self.is_stuck() {
            (words!("stopped"), Style::Bad, words!("stopped_why"))
        } else {
            (words!("starting"), Style::Body, words!("starting_why"))
        };
        let mut screen = Screen::titled("status", title);
        let items = &mut screen.items;
        items.text(style, text);
        if let Some(fault) = &self.fault {
            items.text(Style::Alert, fault.clone());
        }
        if self.is_stuck() {
            items.button(Style::Primary, words!("try_again"), Action::Resume);
        }
        if self.memory.collects() {
            items.button(Style::Button, words!("pause"), Action::Pause);
        } else {
            items.button(Style::Primary, words!("resume"), Action::Resume);
        }
        screen
    }

    fn reminders(&self, items: &mut Items) {
        if self.deployment.pending().is_some() {
            let card = items.card("proposal");
            card.text(Style::Name, words!("proposal_waits"));
            card.button(Style::Primary, words!("review"), Action::Review);
        }
        if self.facts.background_restricted {
            let card = items.card("restricted");
            card.text(Style::Bad, words!("restricted"));
            card.button(Style::Button, words!("open_settings"), Action::Open(Place::App));
        }
        let access = self.access();
        for step in [Step::BackgroundLocation, Step::Notifications, Step::Battery] {
            if access.is_open(step) {
                guide::reminder(step, &access, items);
            }
        }
    }

    fn sensor(&self, name: &str, sensor: &SensorStatus, runs: bool, card: &mut Items) {
        card.text(Style::Name, Words::sensor(name));
        let obstacle = Obstacle::of(&sensor.condition).filter(|_| runs);
        let obstacle = obstacle.map(|obstacle| obstacle::explain(obstacle, name, &self.access()));
        match &obstacle {
            Some((text, _)) => {
                let (style, state) = state(sensor.condition.state);
                let style = if is_trouble(&sensor.condition) { style } else { Style::Note };
                card.text(style, words!("state_because", state, text.clone()));
            }
            None if runs => condition(&sensor.condition, card),
            None => {}
        }
        let age = sensor.last_reading.map(|at| (self.phone.clock.wall().millis() - at.millis()).max(0) as u64 / 1000);
        match age {
            Some(0) => card.text(Style::Note, words!("read_now")),
            Some(seconds) => card.text(Style::Note, words!("read_ago", Duration::from_secs(seconds))),
            None if runs => card.text(Style::Note, words!("read_never")),
            None => {}
        }
        let span = |seconds: Option<f64>| Duration::try_from_secs_f64(seconds?).ok();
        let reads = runs && matches!(sensor.condition.state, State::Working | State::Throttled);
        match (span(sensor.every_s), span(sensor.achieved_every_s).filter(|_| reads)) {
            (Some(asked), Some(achieved)) => card.text(Style::Note, words!("rates", asked, achieved)),
            (Some(asked), None) => card.text(Style::Note, words!("rate", asked)),
            (None, _) => {}
        }
        if let Some((text, action)) = obstacle.and_then(|(_, button)| button) {
            card.button(Style::Button, text, action);
        }
    }

    fn buttons(&self, items: &mut Items) {
        items.button(Style::Button, words!("agreement"), Action::ShowAgreement);
        if self.exporting.runs() {
            items.text(Style::Body, words!("exporting"));
        } else if self.session.agent().is_some() {
            items.button(Style::Button, words!("export"), Action::Export(Default::default()));
            let others =
                [("csv", words!("export_csv")), ("gpx", words!("export_gpx")), ("wigle", words!("export_wigle"))];
            for (format, text) in others {
                format
                    .parse()
                    .into_iter()
                    .for_each(|format| items.button(Style::Button, text.clone(), Action::Export(format)));
            }
        }
        items.button(Style::Button, words!("pick_another"), Action::Pick);
        if self.access().is_open(Step::TaskKiller) {
            items.button(Style::Button, words!("killer"), Action::GuideTaskKiller);
        }
        if self.deployment.hub().is_some() {
            items.button(Style::Button, words!("withdraw"), Action::AskToWithdraw);
        }
        items.button(Style::Button, words!("erase"), Action::AskToErase);
    }
}

fn summary(status: &Status) -> (Style, Words) {
    let troubles = troubles(status);
    if !troubles.is_empty() {
        (Style::Warning, Words::lines(troubles))
    } else if status.sensors.values().any(|sensor| sensor.condition.state == State::Waiting) {
        (Style::Note, words!("some_wait"))
    } else if status.sensors.values().any(|sensor| sensor.condition.state != State::Working) {
        (Style::Good, words!("rest_well"))
    } else {
        (Style::Good, words!("all_well"))
    }
}

fn state(state: State) -> (Style, Words) {
    match state {
        State::Working => (Style::Good, words!("state_working")),
        State::Waiting => (Style::Note, words!("state_waiting")),
        State::Absent => (Style::Warning, words!("state_absent")),
        State::Denied => (Style::Bad, words!("state_denied")),
        State::Blocked => (Style::Bad, words!("state_blocked")),
        State::Throttled => (Style::Warning, words!("state_throttled")),
        State::Stale => (Style::Bad, words!("state_stale")),
        State::Failed => (Style::Bad, words!("state_failed")),
    }
}

/// In the core's own words.
fn condition(condition: &Condition, card: &mut Items) {
    let (style, state) = state(condition.state);
    if condition.state == State::Working {
        return card.text(style, state);
    }
    card.text(style, words!("state_because", state, &condition.reason));
    if !condition.remedy.is_empty() {
        card.text(Style::Note, words!("remedy", &condition.remedy));
    }
}

fn sink(sink: &SinkStatus, runs: bool, card: &mut Items) {
    if !sink.configured {
        card.text(Style::Warning, words!("sink_left"));
    } else if let Some(needs) = Words::list(sink.waiting_for.iter().map(need)) {
        card.text(Style::Note, words!("sink_waits", needs));
    } else if runs || is_trouble(&sink.condition) {
        condition(&sink.condition, card);
    }
    card.text(Style::Note, words!("ledger", sink.ledger.queued, sink.ledger.delivered));
    if sink.ledger.quarantined + sink.ledger.dropped > 0 {
        card.text(Style::Warning, words!("ledger_losses", sink.ledger.quarantined, sink.ledger.dropped));
    }
}

fn this_phone(status: &Status, runs: bool, card: &mut Items) {
    card.text(Style::Body, words!("device", &status.device));
    if let Some(label) = &status.participant {
        card.text(Style::Body, words!("participant", label));
    }
    let outbox = &status.outbox;
    card.text(Style::Note, words!("outbox_use", &show_size(outbox.size_bytes), &show_size(outbox.max_size_bytes)));
    if let Some(error) = &outbox.error {
        card.text(Style::Bad, error);
    }
    if let Some(config) = &status.config {
        card.text(Style::Note, consent::origin(&config.version, config.arrival));
        if let Some((place, polling)) = config.config_url.as_ref().zip(config.condition.as_ref()).filter(|_| runs) {
            card.text(Style::Note, words!("updates", place));
            condition(polling, card);
        }
    }
}
