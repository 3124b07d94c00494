//! The pages for joining a hub, and for leaving it.

use umfeld::deploy::{EnrolmentLink, Withdrawal};

use super::{Action, Screen, Style};

pub fn paste(text: &str) -> Screen {
    let mut screen = Screen::titled("paste", words!("paste"));
    screen.items.field("link", words!("paste_hint"), text);
    screen.items.button(Style::Primary, words!("paste_open"), Action::OpenPasted);
    screen.last_button(words!("cancel"), Action::Back);
    screen
}

pub fn enrol(link: &EnrolmentLink, under_way: bool) -> Screen {
    let mut screen = Screen::titled(format!("enrol {link}"), words!("enrol"));
    screen.items.text(Style::Body, words!("enrol_why"));
    screen.items.card("host").text(Style::Name, &link.hub);
    if under_way {
        screen.items.text(Style::Note, words!("fetching"));
    } else {
        screen.items.button(Style::Primary, words!("enrol_now"), Action::Enrol(link.to_string()));
    }
    screen.last_button(words!("cancel"), Action::Back);
    screen
}

pub fn withdraw(place: &str) -> Screen {
    let mut screen = Screen::titled("withdraw", words!("withdraw_title"));
    screen.items.text(Style::Body, words!("withdraw_what", place));
    screen.items.button(Style::Danger, words!("withdraw_now"), Action::Withdraw);
    screen.last_button(words!("cancel"), Action::Back);
    screen
}

/// It claims no more than the hub has confirmed.
pub fn withdrawn(progress: &Withdrawal, place: &str, device: &str) -> Screen {
    let mut screen = Screen::titled("withdrawn", words!("withdrawn"));
    let items = &mut screen.items;
    items.text(Style::Body, words!("withdrawn_here"));
    match progress {
        Withdrawal::Asking(fault) => {
            items.text(Style::Warning, words!("withdrawn_asking", place));
            fault.iter().for_each(|fault| items.text(Style::Note, words!("withdrawn_fault", fault)));
            items.text(Style::Note, words!("withdrawn_name", device));
            items.button(Style::Primary, words!("try_again"), Action::Withdraw);
            items.button(Style::Button, words!("erase"), Action::AskToErase);
        }
        Withdrawal::Erased => {
            items.text(Style::Good, words!("withdrawn_erased", place));
            items.button(Style::Primary, words!("done"), Action::Erase);
        }
        Withdrawal::Refused => {
            items.text(Style::Bad, words!("withdrawn_refused", place));
            items.text(Style::Body, words!("withdrawn_name", device));
            items.button(Style::Button, words!("done"), Action::Erase);
        }
    }
    screen
}
