//! The pages on which the owner decides.

use umfeld::{
    agent::Status,
    deploy::{Arrival, Proposal, Scope},
};

use super::{
    Action, Screen, Style,
    scope::{describe, place_of},
};
use crate::app::{arrivals::Link, words::Words};

/// Even asking a server for a config tells it something, so that waits for a tap too.
pub fn link(link: &Link, fetching: bool) -> Screen {
    let mut screen = Screen::titled(format!("link {}", link.url), words!("link"));
    screen.items.text(Style::Body, words!("link_why"));
    screen.items.card("host").text(Style::Name, &link.url.origin().ascii_serialization());
    if fetching {
        screen.items.text(Style::Note, words!("fetching"));
    } else {
        screen.items.button(Style::Primary, words!("fetch"), Action::Fetch(link.url.to_string()));
    }
    screen.last_button(words!("cancel"), Action::Back);
    screen
}

pub fn proposal(proposal: &Proposal, is_first: bool, label: &str, hub: Option<String>) -> Screen {
    let title = if is_first { words!("consent_first") } else { words!("consent_change") };
    let mut screen = Screen::titled(format!("proposal {}", proposal.id), title);
    let items = &mut screen.items;
    let gist = match (is_first, proposal.widenings.is_empty()) {
        (true, _) => words!("consent_first_why"),
        (false, true) => words!("consent_narrower"),
        (false, false) => words!("consent_wider"),
    };
    items.text(Style::Body, gist);
    items.text(Style::Note, origin(&proposal.version, proposal.arrival));
    if let Some(place) = hub.filter(|_| proposal.arrival != Arrival::ConfigUrl) {
        items.text(Style::Bad, words!("leaves_hub", &place));
    }
    // At first all of it is new.
    describe(&proposal.scope, if is_first { &[] } else { &proposal.widenings }, items);
    if !proposal.doubts.is_empty() {
        items.text(Style::Heading, words!("doubts"));
        let card = items.card("doubts");
        proposal.doubts.iter().for_each(|doubt| card.text(Style::Note, doubt));
    }
    items.text(Style::Heading, words!("label"));
    items.field("label", words!("label_hint"), label);
    items.text(Style::Note, words!("label_why"));
    let agree = if is_first { words!("agree_first") } else { words!("agree") };
    items.button(Style::Primary, agree, Action::Agree(proposal.id.clone()));
    items.button(Style::Button, words!("decline"), Action::Decline(proposal.id.clone()));
    if !is_first {
        screen.last_button(words!("later"), Action::Back);
    }
    screen
}

/// `agreed` is the most that may be in force. A config from `config_url` may use less of it.
pub fn agreement(agreed: &Scope) -> Screen {
    let mut screen = Screen::titled("agreement", words!("agreement"));
    describe(agreed, &[], &mut screen.items);
    screen.last_button(words!("back"), Action::Back);
    screen
}

pub fn erase(status: Option<&Status>, scope: Option<&Scope>, hub: Option<String>) -> Screen {
    let mut screen = Screen::titled("erase", words!("erase_title"));
    let items = &mut screen.items;
    items.text(Style::Body, words!("erase_what"));
    if let Some(status) = status {
        let sinks = status.sinks.iter().map(|(name, sink)| (name, sink.ledger.queued + sink.ledger.quarantined));
        for (name, count) in sinks.filter(|&(_, count)| count > 0) {
            items.text(Style::Bad, words!("erase_undelivered", place_of(name, scope), count));
        }
        if status.outbox.without_sink.queued > 0 {
            items.text(Style::Bad, words!("erase_only_here", status.outbox.without_sink.queued));
        }
        items.text(Style::Body, words!("erase_elsewhere", &status.device));
    }
    hub.iter().for_each(|place| items.text(Style::Bad, words!("erase_not_hub", place)));
    items.button(Style::Danger, words!("erase_now"), Action::Erase);
    screen.last_button(words!("cancel"), Action::Back);
    screen
}

pub fn origin(version: &str, arrival: Arrival) -> Words {
    match arrival {
        Arrival::File | Arrival::Picked => words!("from_file", version),
        Arrival::Pushed => words!("from_adb", version),
        Arrival::Link => words!("from_link", version),
        Arrival::BuiltIn => words!("from_app", version),
        Arrival::ConfigUrl => words!("from_server", version),
    }
}
