//! Visitors over time, for an owner, a place or a rule.

use axum::extract::State;
use maud::{Markup, html};
use umfeld_model::{Text, Time, format::html::moment, grouped};

use super::{RULE, VISITS, owner::Owner, unheard};
use crate::{
    Hub,
    proximity::{Period, Visits, VisitsQuery},
    refusal::Result,
    web::{
        inputs::Inputs,
        parts::{Tone, link, name, table},
    },
};

const HEIGHT: f64 = 100.0;
/// The same for any hidden count, and below any other.
const HIDDEN_HEIGHT: f64 = 1.5;

pub async fn show(State(hub): State<Hub>, owner: Owner, query: Inputs) -> Result<Markup> {
    let rule = query.parsed("rule", str::parse)?.map(|id| hub.rule(&owner.visitor, id)).transpose()?;
    let owner = match &rule {
        Some(rule) => owner.of(&rule.owner),
        None => owner,
    };
    let place = query.all("place").find(|called| !called.is_empty()).map(Text::from);
    let (every, unit) = if query.text("every") == "hour" { (Period::Hour, "hour") } else { (Period::Day, "day") };
    let (name_of_owner, id) = (Some(owner.name.clone()), rule.as_ref().map(|rule| rule.id));
    let wanted = VisitsQuery { owner: name_of_owner, rule: id, place: place.clone(), every, from: None, to: None };
    let visits = hub.visits(&owner.visitor, wanted).await?;
    let hidden = format!("hidden, under {}", visits.smallest_count);
    let count = |count: Option<u64>| count.map_or_else(|| hidden.clone(), grouped);
    let when = |time: Time| moment(time)[..if every == Period::Hour { 16 } else { 10 }].to_owned();
    let row = |(&time, &visitors): (&Time, &Option<u64>)| {
        (Tone::Plain, vec![html! { (when(time)) }, html! { (count(visitors)) }])
    };
    let body = html! {
        .bar {
            h1 {
                "Visits"
                @if let Some(id) = id { " of " a href=(link(RULE, &[("id", &id.to_string())])) { "one rule" } }
                @if let Some(place) = &place { " at " (name(place)) }
            }
        }
        (unheard::alert(&hub, &owner)?)
        form.bar action=(VISITS) data-at-once {
            (query.hidden(&["owner", "rule"]))
            @if rule.is_none() { (owner.place_chooser(&hub, query.text("place"), "All content")) }
            select name="every" aria-label="Period" {
                @for choice in ["day", "hour"] { option value=(choice) selected[choice == unit] { "Each " (choice) } }
            }
            noscript { button { "Show" } }
        }
        p {
            "These are people who looked content up with the app or the API, each once a period. "
            "They are not footfall: all others who came by are missing, and so are readers of a place's public page. "
            "A count under " (visits.smallest_count) " is hidden, even 0."
        }
        .tiles {
            .card { "In the last 5 minutes" b { (count(visits.now)) } }
            .card { "This " (unit) ", in UTC" b { (count(visits.periods.values().next_back().copied().flatten())) } }
            .card { "On the busiest " (unit) b { (count(visits.periods.values().copied().max().flatten())) } }
        }
        (chart(&visits, unit, when, count))
        details.card { summary { "As a table" } (table(&["From, in UTC", "People"], visits.periods.iter().rev().map(row))) }
    };
    Ok(owner.page(VISITS, "Visits", body))
}

fn chart(visits: &Visits, unit: &str, when: impl Fn(Time) -> String, count: impl Fn(Option<u64>) -> String) -> Markup {
    let (periods, most) = (&visits.periods, visits.periods.values().copied().max().flatten());
    let height = |visitors: u64| (HEIGHT * visitors as f64 / most.unwrap_or(visitors) as f64).max(2.0 * HIDDEN_HEIGHT);
    html! {
        figure.card.visits {
            svg role="img" aria-label={ "People each " (unit) } viewBox={ "0 0 " (periods.len()) " " (HEIGHT) } preserveAspectRatio="none" {
                @for (at, (&time, &visitors)) in periods.iter().enumerate() {
                    @let height = visitors.map_or(HIDDEN_HEIGHT, height);
                    rect.(if visitors.is_some() { "wifi" } else { "track" }) x={ (at) ".1" } width="0.8" y=(HEIGHT - height) height=(height) {
                        title { (when(time)) ": " (count(visitors)) }
                    }
                }
            }
            .ends { @for time in [periods.keys().next(), periods.keys().next_back()].into_iter().flatten() { span { (when(*time)) } } }
            figcaption {
                span.wifi { "people who looked content up" @if let Some(most) = most { ", at most " (grouped(most)) } }
                span.track { (count(None)) }
            }
        }
    }
}
