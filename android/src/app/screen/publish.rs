//! The pages of whoever binds content: what is heard, one node, their rules, and the phone's own beacon.

use umfeld_model::content::{Id, Kind, Place, Rule};

use super::{
    Action, Items, Screen, Style,
    nearby::{see, signal},
};
use crate::app::{
    App,
    beacon::Beacon,
    nearby::{Change, Desk, LABEL, NEW_PLACE, Nearby, View, Wish},
    words::Words,
};

const MOST_NODES: usize = 30;
const MOST_PLACES: usize = 200;
const RULES_AT_ONCE: usize = 25;

fn change(change: Change) -> Action {
    Action::Nearby(Wish::Change(change))
}

impl App {
    pub(super) fn publishing_screen(&self, nearby: &Nearby) -> Screen {
        match &nearby.view {
            View::Node(id) => node(id, nearby),
            View::Rules(first) => rules(*first, &nearby.desk),
            View::Removing(id) => removing(*id, &nearby.desk),
            View::Heard | View::Content => self.heard(nearby),
        }
    }

    fn heard(&self, nearby: &Nearby) -> Screen {
        let mut screen = Screen::titled("heard", words!("publish"));
        let items = &mut screen.items;
        outcome(&nearby.desk, items);
        items.button(Style::Button, words!("rules"), see(View::Rules(0)));
        let own = items.card("beacon");
        self.beacon_card(own);
        if let Some(id) = self.beacon_id() {
            memberships(&id, &nearby.desk, own);
            own.button(Style::Button, words!("beacon_choose"), see(View::Node(id)));
        }
        items.text(Style::Heading, words!("heard"));
        if self.radios(nearby, items) {
            items.text(Style::Note, words!("heard_how"));
        }
        for entry in nearby.roster.0.iter().take(MOST_NODES) {
            let card = items.card(&entry.id);
            let kind = match umfeld_model::node::mac(&entry.id) {
                None => words!("heard_beacon"),
                Some(_) if entry.is_wifi => words!("heard_wifi"),
                Some(_) => words!("heard_device"),
            };
            let about = entry.name.iter().map(Words::from).chain([kind]).chain(entry.rssi_dbm.map(signal));
            Words::list(about).into_iter().for_each(|about| card.text(Style::Name, about));
            card.text(Style::Note, &*entry.id);
            memberships(&entry.id, &nearby.desk, card);
            card.button(Style::Button, words!("choose"), see(View::Node(entry.id.to_string())));
        }
        screen.last_button(words!("back"), see(View::Content));
        screen
    }

    pub(super) fn beacon_card(&self, card: &mut Items) {
        card.text(Style::Name, words!("beacon"));
        if !self.memory.notes.advertises {
            card.text(Style::Note, words!("beacon_why"));
            return card.button(Style::Button, words!("beacon_start"), Action::Advertise(true));
        }
        let silent = |why: Words| words!("state_because", words!("beacon_silent"), why);
        match (self.beacon_obstacle(), &self.beacon) {
            (Some((why, button)), _) => {
                card.text(Style::Bad, silent(why));
                button.into_iter().for_each(|(text, action)| card.button(Style::Primary, text, action));
            }
            (None, Beacon::Failed(why)) => card.text(Style::Bad, silent(why.clone())),
            (None, Beacon::On(_)) => card.text(Style::Good, words!("beacon_on")),
            (None, _) => card.text(Style::Note, words!("starting_why")),
        }
        card.button(Style::Button, words!("beacon_stop"), Action::Advertise(false));
    }
}

fn places(desk: &Desk) -> impl Iterator<Item = &Place> {
    desk.holdings.iter().flat_map(|holdings| &holdings.places)
}

fn memberships(node: &str, desk: &Desk, items: &mut Items) {
    for place in places(desk) {
        if let Some(member) = place.nodes.iter().find(|member| member.node == node) {
            let names = Words::list([&*place.name, &*member.label].into_iter().filter(|name| !name.is_empty()));
            names.into_iter().for_each(|names| items.text(Style::Good, words!("why_place", names)));
        }
    }
}

fn outcome(desk: &Desk, items: &mut Items) {
    match desk.outcome.clone() {
        _ if desk.is_changing => items.text(Style::Note, words!("sending")),
        Some(Ok(done)) => items.text(Style::Good, done),
        Some(Err(fault)) => items.text(Style::Alert, fault),
        None => {}
    }
}

fn node(id: &str, nearby: &Nearby) -> Screen {
    // A failure is read at the top, where a screen with a new name starts.
    let has_failed = matches!(nearby.desk.outcome, Some(Err(_)));
    let mut screen = Screen::titled(format!("node {id} {has_failed}"), words!("node"));
    let (items, desk) = (&mut screen.items, &nearby.desk);
    let typed = |field: &str| nearby.form.get(field).map_or("", String::as_str);
    let has_it = |place: &&Place| place.nodes.iter().any(|member| member.node == id);
    outcome(desk, items);
    items.text(Style::Name, id);

    let card = items.card("places");
    card.text(Style::Name, words!("add_to_place"));
    memberships(id, desk, card);
    card.field(LABEL, words!("field_label"), typed(LABEL));
    for place in places(desk).take(MOST_PLACES) {
        let add = Change::Add { node: id.into(), to: Some(place.id) };
        card.button(Style::Button, words!("add_to", &*place.name), change(add));
    }
    card.field(NEW_PLACE, words!("field_place"), typed(NEW_PLACE));
    card.button(Style::Button, words!("add_to_new"), change(Change::Add { node: id.into(), to: None }));

    let card = items.card("content");
    card.text(Style::Name, words!("fill_in"));
    Kind::ALL.into_iter().for_each(|kind| card.field(kind.name(), hint(kind), typed(kind.name())));
    let reach = if nearby.nearest { words!("reach_nearest") } else { words!("reach_all") };
    card.button(Style::Button, reach, Action::Nearby(Wish::Nearest(!nearby.nearest)));
    for place in places(desk).filter(has_it) {
        card.button(Style::Primary, words!("publish_to", &*place.name), change(Change::PublishToPlace(place.id)));
    }
    card.button(Style::Primary, words!("publish_to_node"), change(Change::PublishToNode(id.into())));
    screen.last_button(words!("back"), see(View::Heard));
    screen
}

fn hint(kind: Kind) -> Words {
    match kind {
        Kind::Text => words!("field_text"),
        Kind::Url => words!("field_url"),
        Kind::Image => words!("field_image"),
        Kind::Email => words!("field_email"),
        Kind::Phone => words!("field_phone"),
        Kind::FbProfile => words!("field_facebook"),
        Kind::TwProfile => words!("field_x"),
    }
}

fn rules(first: usize, desk: &Desk) -> Screen {
    let mut screen = Screen::titled(format!("rules {first}"), words!("rules"));
    let items = &mut screen.items;
    outcome(desk, items);
    let all = desk.holdings.as_ref().map(|holdings| &holdings.rules[..]);
    if all.is_some_and(<[_]>::is_empty) {
        items.text(Style::Body, words!("rules_none"));
    }
    for rule in all.unwrap_or_default().iter().skip(first).take(RULES_AT_ONCE) {
        let (card, is_on) = (items.card(&rule.id.to_string()), rule.draft.active);
        summary(rule, card);
        let text = if is_on { words!("rule_switch_off") } else { words!("rule_switch_on") };
        card.button(Style::Button, text, change(Change::Switch(rule.id, !is_on)));
        card.button(Style::Button, words!("rule_remove"), see(View::Removing(rule.id)));
    }
    if all.unwrap_or_default().len() > first + RULES_AT_ONCE {
        items.button(Style::Button, words!("rules_more"), see(View::Rules(first + RULES_AT_ONCE)));
    }
    screen.last_button(words!("back"), see(View::Heard));
    screen
}

fn summary(rule: &Rule, card: &mut Items) {
    let draft = &rule.draft;
    draft.place.iter().chain(&draft.node).for_each(|bound_to| card.text(Style::Name, &**bound_to));
    for item in &draft.items {
        let text =
            if item.inline_image().is_some() { words!("picture") } else { (&item.data.replace('\n', " ")).into() };
        card.text(Style::Body, text);
    }
    if !draft.active {
        card.text(Style::Warning, words!("state_blocked"));
    }
}

fn removing(id: Id, desk: &Desk) -> Screen {
    let mut screen = Screen::titled(format!("removing {id}"), words!("rule_remove_title"));
    outcome(desk, &mut screen.items);
    if let Some(rule) = desk.holdings.iter().flat_map(|holdings| &holdings.rules).find(|rule| rule.id == id) {
        summary(rule, screen.items.card("rule"));
        screen.items.button(Style::Danger, words!("rule_remove"), change(Change::Remove(id)));
    }
    screen.last_button(words!("cancel"), see(View::Rules(0)));
    screen
}
