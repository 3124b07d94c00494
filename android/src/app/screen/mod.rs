//! What the app shows, as data that `ScreenView` draws. Each page is a function of the app's state.

mod consent;
mod guide;
mod hidden;
mod hub;
mod nearby;
mod obstacle;
mod publish;
mod scope;
mod status;

use serde::{Deserialize, Serialize};
use umfeld::deploy::EnrolmentLink;

use super::{
    App,
    access::Step,
    arrivals::Link,
    nearby::{Invitation, Picture, Wish},
    places::Place,
    words::Words,
};

#[derive(Clone, PartialEq)]
pub enum Page {
    /// The welcome, then the first run's steps, and from then on the status.
    Home,
    Link(Link),
    /// With what has been typed.
    Paste(String),
    Enrol(EnrolmentLink),
    /// With the participant's label as it has been typed.
    Proposal {
        id: String,
        label: String,
    },
    Agreement,
    Erase,
    Withdraw,
    Visit(Invitation),
    Nearby,
}

impl App {
    pub(super) fn screen(&self) -> Screen {
        if let Some((title, text)) = self.alert.clone() {
            return Screen::alert(title, text);
        }
        let status = self.session.agent().map(|agent| agent.status());
        let hub = || self.deployment.hub().map(|(url, device)| (url.place(), device));
        if let Some(progress) = self.deployment.withdrawal().filter(|_| self.page != Page::Erase) {
            let (place, device) = hub().unwrap_or_default();
            return hub::withdrawn(&progress, &place, &device);
        }
        let page = match &self.page {
            Page::Paste(text) => Some(hub::paste(text)),
            Page::Enrol(link) => Some(hub::enrol(link, self.enrolling.runs())),
            Page::Withdraw => hub().map(|(place, _)| hub::withdraw(&place)),
            Page::Visit(invitation) => Some(nearby::invitation(invitation)),
            Page::Nearby => self.nearby.as_ref().map(|nearby| self.nearby_screen(nearby)),
            Page::Home => None,
            Page::Link(link) => Some(consent::link(link, self.fetching.runs())),
            Page::Proposal { id, label } => {
                let proposal = self.deployment.pending().filter(|proposal| proposal.id == *id);
                proposal.map(|proposal| {
                    consent::proposal(&proposal, self.scope.is_none(), label, hub().map(|(place, _)| place))
                })
            }
            Page::Agreement => self.deployment.agreed().as_ref().map(consent::agreement),
            Page::Erase => Some(consent::erase(status.as_ref(), self.scope.as_ref(), hub().map(|(place, _)| place))),
        };
        page.unwrap_or_else(|| match (&self.scope, self.memory.notes.steps.first()) {
            (None, _) => {
                let has_data = self.session.has_data() || self.memory.folder.join(super::nearby::FOLDER).exists();
                let mut screen = guide::welcome(matches!(self.built_in, Some(Some(_))), has_data);
                self.way_to_nearby(&mut screen.items);
                screen
            }
            (Some(_), Some(&step)) => guide::step(step, &self.access()),
            (Some(scope), None) => self.status_screen(scope, status.as_ref()),
        })
    }
}

/// What a button does. It goes to Java with the screen, and comes back with the tap.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Pick,
    UseBuiltIn,
    /// Names the link, so that the tap cannot count for another.
    Fetch(String),
    /// Names the proposal, for the same reason.
    Agree(String),
    Decline(String),
    Paste,
    OpenPasted,
    /// Names the link.
    Enrol(String),
    AskToWithdraw,
    Withdraw,
    Review,
    Ask(Vec<String>),
    Open(Place),
    Skip(Step),
    GuideTaskKiller,
    Pause,
    Resume,
    Export(umfeld_model::format::Format),
    ShowAgreement,
    AskToErase,
    Erase,
    /// Names the visitor's link.
    Visit(String),
    ShowNearby,
    ForgetVisit,
    Explain(bool),
    /// What `Item::link` gave.
    Follow(String),
    Nearby(Wish),
    Advertise(bool),
    Back,
    DismissAlert,
}

/// Each is a style of `res/values/styles.xml`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    Title,
    Heading,
    Name,
    Body,
    Note,
    Good,
    Warning,
    Bad,
    Alert,
    Card,
    Field,
    Picture,
    Button,
    Primary,
    Danger,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Item {
    /// Unique among its siblings. The view stays for as long as the key does.
    key: String,
    style: Style,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<Words>,
    #[serde(skip_serializing_if = "Option::is_none")]
    action: Option<Action>,
    /// It takes no touch while another app draws over it.
    guarded: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    value: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    picture: Option<Picture>,
    #[serde(skip_serializing_if = "Option::is_none")]
    items: Option<Items>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Items(Vec<Item>);

impl Items {
    fn push(&mut self, key: String, style: Style, text: Option<Words>) -> &mut Item {
        self.0.push(Item { key, style, text, action: None, guarded: false, value: None, picture: None, items: None });
        self.0.last_mut().expect("it was just pushed")
    }

    pub fn text(&mut self, style: Style, text: impl Into<Words>) {
        let before = self.0.iter().filter(|item| item.style == style).count();
        self.push(format!("{style:?} {before}"), style, Some(text.into()));
    }

    /// A button with another action is another view, so a touch that began on the old one is lost.
    pub fn button(&mut self, style: Style, text: Words, action: Action) {
        use Action::{Advertise, Agree, Enrol, Erase, Export, Fetch, Nearby, Resume, Visit, Withdraw};
        let item = self.push(format!("{style:?} {action:?}"), style, Some(text));
        item.guarded = matches!(action, Agree(_) | Erase | Export(_) | Fetch(_) | Resume | Enrol(_) | Withdraw)
            || matches!(action, Visit(_) | Advertise(true) | Nearby(Wish::Load(_) | Wish::Change(_)));
        item.action = Some(action);
    }

    pub fn field(&mut self, key: &str, hint: Words, value: &str) {
        self.push(key.into(), Style::Field, Some(hint)).value = Some(value.into());
    }

    pub fn picture(&mut self, picture: Picture) {
        let key = format!("Picture {}", picture.id);
        self.push(key, Style::Picture, Some(words!("picture"))).picture = Some(picture);
    }

    pub fn card(&mut self, key: &str) -> &mut Self {
        self.push(format!("Card {key}"), Style::Card, None).items.insert(Self::default())
    }

    fn offer(&self, action: &Action) -> bool {
        let offers =
            |item: &Item| item.action.as_ref() == Some(action) || item.items.iter().any(|inner| inner.offer(action));
        self.0.iter().any(offers)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Screen {
    /// A screen with another name starts at its top.
    name: String,
    items: Items,
    /// What Android's Back does. With `None`, it leaves the app.
    #[serde(skip_serializing_if = "Option::is_none")]
    back: Option<Action>,
}

impl Screen {
    fn titled(name: impl Into<String>, title: Words) -> Self {
        let mut items = Items::default();
        items.text(Style::Title, title);
        Self { name: name.into(), items, back: None }
    }

    /// What went wrong. It takes the whole screen, as the page that caused it may be scrolled anywhere.
    fn alert(title: Words, text: Words) -> Self {
        let mut screen = Self::titled("alert", title);
        screen.items.text(Style::Alert, text);
        screen.last_button(words!("ok"), Action::DismissAlert);
        screen
    }

    /// The way out, which Back takes too.
    fn last_button(&mut self, text: Words, action: Action) {
        self.items.button(Style::Button, text, action.clone());
        self.back = Some(action);
    }

    /// A tap counts only if the screen still has its button.
    pub fn offers(&self, action: &Action) -> bool {
        self.items.offer(action)
    }
}
