//! The content that is in range.

use umfeld_client::nearby::Sight;
use umfeld_model::content::{Item, Kind, Why};
use url::Url;

use super::{Action, Items, Screen, Style, obstacle};
use crate::{
    app::{
        App,
        nearby::{Invitation, Nearby, Shown, View, Wish},
        words::Words,
    },
    sensors::{Ears, Obstacle},
};

const MOST_ITEMS: usize = 100;
/// Each takes up to 4 MiB once it is decoded.
const MOST_PICTURES: usize = 8;

pub fn see(view: View) -> Action {
    Action::Nearby(Wish::See(view))
}

pub fn invitation(invitation: &Invitation) -> Screen {
    let place = invitation.place();
    let mut screen = Screen::titled(format!("visit {place}"), words!("visit"));
    screen.items.text(Style::Body, words!("visit_why"));
    screen.items.card("host").text(Style::Name, &place);
    screen.items.button(Style::Primary, words!("visit_now"), Action::Visit(place));
    screen.last_button(words!("cancel"), Action::Back);
    screen
}

impl App {
    /// For the home page.
    pub(super) fn way_to_nearby(&self, items: &mut Items) {
        if Invitation::kept(&self.memory.folder).is_some() || self.deployment.hub().is_some() {
            items.button(Style::Button, words!("nearby"), Action::ShowNearby);
        }
        if self.memory.notes.advertises {
            self.beacon_card(items.card("beacon"));
        }
    }

    pub(super) fn nearby_screen(&self, nearby: &Nearby) -> Screen {
        if nearby.view != View::Content {
            return self.publishing_screen(nearby);
        }
        let mut screen = Screen::titled("nearby", words!("nearby"));
        let (items, explains, place) = (&mut screen.items, self.explains(), &nearby.venue.place);
        items.text(Style::Note, if explains { words!("nearby_trial", place) } else { words!("nearby_from", place) });
        let hears = self.radios(nearby, items);
        match &nearby.sight {
            Some(Err(refusal)) => items.text(Style::Alert, words!("nearby_refused", refusal)),
            Some(Ok(sight)) if hears || !sight.items.is_empty() => content(sight, nearby, explains, items),
            None if hears => items.text(Style::Body, words!("nearby_listening")),
            _ => {}
        }
        if explains {
            items.button(Style::Button, words!("explain_off"), Action::Explain(false));
        }
        if nearby.desk.is_owner == Some(true) {
            if !explains {
                items.button(Style::Button, words!("explain"), Action::Explain(true));
            }
            items.button(Style::Button, words!("publish"), see(View::Heard));
        }
        if nearby.venue.visitor.is_some() {
            items.button(Style::Button, words!("visit_forget"), Action::ForgetVisit);
        }
        if self.memory.notes.advertises {
            self.beacon_card(items.card("beacon"));
        }
        screen.last_button(words!("back"), Action::Back);
        screen
    }

    /// Names what is in the radios' way, and says whether any of them listens.
    pub(super) fn radios(&self, nearby: &Nearby, items: &mut Items) -> bool {
        let obstacles = Ears::obstacles(&self.facts);
        let hears = obstacles.iter().any(|(_, obstacle)| obstacle.is_none());
        // What stops both is said once, and its button asks for all that either needs.
        let is_shared = obstacles[0].1 == obstacles[1].1;
        for (kind, obstacle) in obstacles.into_iter().take(if is_shared { 1 } else { 2 }) {
            let Some(obstacle) = obstacle.filter(|&obstacle| obstacle != Obstacle::NoHardware || !hears) else {
                continue;
            };
            let ((why, button), card) = (obstacle::explain(obstacle, kind, &self.access()), items.card(kind));
            let what = match kind {
                _ if is_shared => words!("hears_nothing"),
                "ble" => words!("hears_no_beacons"),
                _ => words!("hears_no_wifi"),
            };
            card.text(if hears { Style::Warning } else { Style::Bad }, words!("state_because", what, why));
            button.into_iter().for_each(|(text, action)| card.button(Style::Primary, text, action));
        }
        if let Some(trouble) = nearby.radio_trouble.as_ref().filter(|_| obstacles[0].1.is_none()) {
            let text = words!("state_because", words!("hears_no_beacons"), &trouble.reason);
            items.card("trouble").text(Style::Warning, text);
        }
        hears
    }
}

/// A card for each rule.
fn content(sight: &Sight, nearby: &Nearby, explains: bool, items: &mut Items) {
    if let Some(cause) = &sight.offline {
        items.text(Style::Warning, words!("nearby_cached", cause));
    }
    if sight.items.is_empty() {
        items.text(Style::Body, words!("nearby_nothing"));
    }
    // The view that explains changes with each look, and would send its pictures each time.
    let mut pictures = 0..if explains { 0 } else { MOST_PICTURES };
    for rule in sight.items[..sight.items.len().min(MOST_ITEMS)].chunk_by(|a, b| a.why == b.why) {
        let Some(why) = &rule[0].why else { continue };
        let card = items.card(&why.rule.to_string());
        for found in rule {
            match (found.item.kind == Kind::Image).then(|| nearby.pictures.of(&found.item)) {
                Some(Shown::Picture(picture)) if pictures.next().is_some() => card.picture(picture),
                Some(shown) => instead_of_picture(&shown, &found.item, card),
                None => item(&found.item, card),
            }
        }
        if explains {
            card.text(Style::Note, explanation(why));
        }
    }
    if sight.items.len() > MOST_ITEMS {
        items.text(Style::Note, words!("nearby_more", (sight.items.len() - MOST_ITEMS) as u64));
    }
}

/// A button says where it leads in the link's own words, and never in the author's.
fn item(item: &Item, card: &mut Items) {
    let Some(link) = item.link() else {
        return match item.kind {
            Kind::Text => card.text(Style::Body, Words::passage(&item.data)),
            _ => card.text(Style::Note, words!("item_unsafe")),
        };
    };
    let address = link.split_once(':').map_or("", |(_, rest)| rest.trim_start_matches('/'));
    let text = match item.kind {
        Kind::Email => words!("item_mail", address),
        Kind::Phone => words!("item_dial", address),
        Kind::FbProfile | Kind::TwProfile => words!("item_profile", address),
        _ => words!("item_open", address),
    };
    card.button(Style::Button, text, Action::Follow(link));
}

fn instead_of_picture(shown: &Shown, image: &Item, card: &mut Items) {
    match (shown, image.link()) {
        (Shown::AfterTap, Some(link)) => {
            let host = Url::parse(&link).ok().and_then(|url| url.host_str().map(String::from)).unwrap_or_default();
            card.button(Style::Button, words!("picture_load", &host), Action::Nearby(Wish::Load(link)));
        }
        (Shown::Loading, _) => card.text(Style::Note, words!("fetching")),
        (Shown::Picture(_), _) => card.text(Style::Note, words!("picture")),
        (_, link) => {
            card.text(Style::Note, words!("picture_failed"));
            link.iter().for_each(|_| item(image, card));
        }
    }
}

pub fn signal(dbm: f64) -> Words {
    words!("dbm", &format!("{dbm:.0}"))
}

fn explanation(why: &Why) -> Words {
    let node = Words::list([Words::from(&*why.node)].into_iter().chain(why.rssi_dbm.map(signal)));
    let lines = [
        node.map(|node| words!("why_node", node)),
        why.place.as_deref().map(|place| words!("why_place", place)),
        why.filter.as_ref().map(|filter| words!("why_condition", filter)),
        why.nearest.then(|| words!("why_nearest")),
        Some(words!("why_rule", &why.rule.to_string(), &*why.owner)),
    ];
    Words::lines(lines.into_iter().flatten())
}
