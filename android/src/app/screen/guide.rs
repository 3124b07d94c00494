//! The first run's pages, each with its reason.

use super::{Action, Items, Screen, Style};
use crate::app::{
    access::{Access, FINE_LOCATION, Step},
    places::TaskKiller,
    words::Words,
};

/// Before there is a config.
pub fn welcome(has_built_in: bool, has_data: bool) -> Screen {
    let mut screen = Screen::titled("welcome", words!("app_name"));
    screen.items.text(Style::Body, words!("welcome"));
    screen.items.text(Style::Body, words!("welcome_how"));
    if has_built_in {
        screen.items.button(Style::Primary, words!("use_built_in"), Action::UseBuiltIn);
    }
    screen.items.button(if has_built_in { Style::Button } else { Style::Primary }, words!("pick"), Action::Pick);
    screen.items.button(Style::Button, words!("paste"), Action::Paste);
    if has_data {
        screen.items.button(Style::Button, words!("erase"), Action::AskToErase);
    }
    screen
}

pub fn step(step: Step, access: &Access) -> Screen {
    let mut screen = Screen::titled(format!("{step:?}"), title(step));
    explain(step, access, &mut screen.items, Style::Body);
    let (text, action) = access.button(step);
    screen.items.button(Style::Primary, text, action);
    // Android does not tell whether a task killer was switched off.
    screen.last_button(if step == Step::TaskKiller { words!("done") } else { words!("skip") }, Action::Skip(step));
    screen
}

/// The same as a card of the status screen, for a step that was skipped or undone.
pub fn reminder(step: Step, access: &Access, items: &mut Items) {
    let card = items.card(&format!("{step:?}"));
    card.text(Style::Name, title(step));
    explain(step, access, card, Style::Note);
    let (text, action) = access.button(step);
    card.button(Style::Button, text, action);
}

fn title(step: Step) -> Words {
    match step {
        Step::Permissions => words!("permissions"),
        Step::BackgroundLocation => words!("background"),
        Step::Notifications => words!("notifications"),
        Step::Battery => words!("battery"),
        Step::TaskKiller => words!("killer"),
    }
}

fn explain(step: Step, access: &Access, items: &mut Items, style: Style) {
    match step {
        Step::Permissions => {
            let waiting = access.kinds.iter().filter(|kind| !access.missing(&[kind]).is_empty());
            if let Some(sensors) = Words::list(waiting.map(|kind| Words::sensor(kind))) {
                items.text(style, words!("permissions_why", sensors));
            }
            if access.lacking().contains(FINE_LOCATION) {
                items.text(style, words!("permissions_precise"));
            }
        }
        Step::BackgroundLocation => items.text(style, words!("background_why")),
        Step::Notifications => items.text(style, words!("notifications_why")),
        Step::Battery => items.text(style, words!("battery_why")),
        Step::TaskKiller => {
            items.text(style, words!("killer_why"));
            TaskKiller::of(&access.facts.maker).into_iter().for_each(|killer| items.text(style, killer.advice));
        }
    }
}
