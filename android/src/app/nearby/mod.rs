//! Content near the phone, and publishing it. Radios and connections are on only while the screen is seen.

mod desk;
mod live;
mod pictures;
mod roster;
mod venue;

use std::{collections::HashMap, future::pending};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use umfeld::{clock::Uptime, sensors::Trouble};
use umfeld_client::nearby::Sight;
use umfeld_model::content::Id;

use self::live::{Live, News};
pub use self::{
    desk::{Change, Desk, LABEL, NEW_PLACE},
    pictures::{Picture, Pictures, Shown},
    roster::Roster,
    venue::{FOLDER, Invitation, Venue},
};
use super::{App, screen::Page};
use crate::phone::Phone;

/// What was found stays through a short stay in another app, as after following a link.
const FORGET_AFTER: std::time::Duration = std::time::Duration::from_secs(120);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum View {
    Content,
    Heard,
    Node(String),
    /// From this one on.
    Rules(usize),
    Removing(Id),
}

/// What a button of these pages asks for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Wish {
    See(View),
    /// Fetches the picture at this address.
    Load(String),
    Nearest(bool),
    Change(Change),
}

pub struct Nearby {
    phone: Phone,
    pub venue: Venue,
    pub view: View,
    /// `None` before the first look, and an error if the hub refuses the token.
    pub sight: Option<Result<Sight, String>>,
    last_heard: Uptime,
    pub radio_trouble: Option<Trouble>,
    pub roster: Roster,
    pub pictures: Pictures,
    pub desk: Desk,
    /// What has been typed, by field.
    pub form: HashMap<String, String>,
    /// A new rule is to match only at its owner's strongest node.
    pub nearest: bool,
    live: Option<Live>,
}

/// Ends when there is something new to show.
pub async fn progress(nearby: &mut Option<Nearby>) {
    let Some(nearby) = nearby else { return pending().await };
    let news = async {
        match &mut nearby.live {
            Some(live) => live.news().await,
            None => pending().await,
        }
    };
    tokio::select! {
        news = news => nearby.learn(news),
        () = nearby.pictures.progress() => {}
        has_changed = nearby.desk.progress() => if has_changed { nearby.published() },
    }
}

/// The intent's action for an item's link. A number goes to the dialler, and is never called.
pub fn action_for(link: &str) -> &'static str {
    match link.split_once(':') {
        Some(("tel", _)) => "android.intent.action.DIAL",
        Some(("mailto", _)) => "android.intent.action.SENDTO",
        _ => "android.intent.action.VIEW",
    }
}

impl Nearby {
    fn new(phone: Phone, venue: Venue) -> Self {
        Self {
            desk: Desk::open(phone.clock.clone(), &venue),
            last_heard: phone.clock.now(),
            phone,
            venue,
            view: View::Content,
            sight: None,
            radio_trouble: None,
            roster: Roster::default(),
            pictures: Pictures::default(),
            form: HashMap::new(),
            nearest: false,
            live: None,
        }
    }

    fn learn(&mut self, news: News) {
        match news {
            News::Heard(nodes, trouble) => {
                (self.last_heard, self.radio_trouble) = (self.phone.clock.now(), trouble);
                self.roster.hear(&nodes, self.last_heard);
                // An owner who is setting things up is no visitor.
                if let Some(live) = self.live.as_mut().filter(|_| self.view == View::Content) {
                    live.look(nodes);
                }
            }
            News::Looked(sight) => self.sight = Some(sight),
        }
    }

    fn published(&mut self) {
        self.form.clear();
        self.view = match self.view {
            View::Node(_) => View::Heard,
            View::Removing(_) => View::Rules(0),
            ref other => other.clone(),
        };
        self.live.iter_mut().for_each(Live::refresh);
    }

    pub fn network_changed(&mut self) {
        if matches!(&self.sight, Some(Ok(sight)) if sight.offline.is_some()) {
            self.live.iter_mut().for_each(Live::refresh);
        }
        self.desk.ask_if_unsure();
    }

    pub fn grant(&mut self, wish: Wish) {
        match wish {
            Wish::See(view) => {
                self.desk.turn_page(matches!(view, View::Heard | View::Rules(0)));
                self.form.clear();
                self.view = view;
            }
            Wish::Load(link) => self.pictures.load(link, self.phone.clock.clone()),
            Wish::Nearest(nearest) => self.nearest = nearest,
            Wish::Change(change) => self.desk.change(change, &self.form, self.nearest),
        }
    }
}

impl App {
    /// A link that is in use was agreed to before.
    pub(super) fn invited_to_visit(&mut self, invitation: Invitation) {
        if !(Invitation::kept(&self.memory.folder).as_ref() == Some(&invitation) && self.show_nearby().is_ok()) {
            self.go_to(Page::Visit(invitation));
        }
    }

    pub(super) fn visit(&mut self) -> Result<()> {
        let Page::Visit(invitation) = &self.page else { return Ok(()) };
        invitation.keep(&self.memory.folder).context("cannot store the link")?;
        self.show_nearby()
    }

    pub(super) fn forget_visit(&mut self) -> Result<()> {
        self.go_to(Page::Home);
        Invitation::forget(&self.memory.folder).context("cannot remove the link")
    }

    pub(super) fn show_nearby(&mut self) -> Result<()> {
        let venue = Venue::open(&self.memory.folder, &self.deployment)?;
        self.go_to(Page::Nearby);
        self.nearby = Some(Nearby::new(self.phone.clone(), venue));
        Ok(())
    }

    /// Whether the screen says why, which only an owner's token may ask without leaving a visit.
    pub(super) fn explains(&self) -> bool {
        self.memory.notes.explains && self.nearby.as_ref().is_some_and(|nearby| nearby.desk.is_owner != Some(false))
    }

    pub(super) fn settle_nearby(&mut self) {
        let (is_seen, is_trial) = (self.visible && self.deployment.withdrawal().is_none(), self.explains());
        let Some(nearby) = &mut self.nearby else { return };
        if !is_seen || matches!(nearby.sight, Some(Err(_))) {
            nearby.live = None;
            return;
        }
        if nearby.live.is_none() && self.phone.clock.now() > nearby.last_heard + FORGET_AFTER {
            nearby.sight = None;
        }
        let scope = self.scope.as_ref().filter(|_| self.session.collects());
        let live = nearby.live.get_or_insert_with(|| Live::start(self.phone.clone(), &nearby.venue, is_trial));
        live.adjust(is_trial, scope.and_then(|scope| scope.sensors.get("wifi")).map(|wifi| wifi.every));
    }
}
