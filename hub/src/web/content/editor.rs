//! Writing a rule. Every button sends the whole form, so that none loses what was typed.

use axum::{
    extract::State,
    response::{IntoResponse, Redirect, Response},
};
use maud::{Markup, html};
use umfeld_model::{
    Text,
    content::{Draft, Item, Kind, MAX_ITEMS, Rule},
    filter::Filter,
};

use super::{PLACE, REMOVE, RULE, RULES, VISITS, hearing::Hearing, id_in, items, owner::Owner};
use crate::{
    Hub,
    refusal::Result,
    web::{
        inputs::{Form, Inputs, LargeForm},
        parts::{action, ago, link},
    },
};

/// The rule of the query's `id`, if it has one, and whose that is.
fn known(hub: &Hub, owner: Owner, query: &Inputs) -> Result<(Owner, Option<Rule>)> {
    if !query.has("id") {
        return Ok((owner, None));
    }
    let rule = hub.rule(&owner.visitor, id_in(query)?)?;
    Ok((owner.of(&rule.owner), Some(rule)))
}

fn blank() -> Item {
    Item { kind: Kind::Text, data: String::new() }
}

pub async fn show(State(hub): State<Hub>, owner: Owner, query: Inputs) -> Result<Response> {
    let (owner, rule) = known(&hub, owner, &query)?;
    let place = query.all("place").next().map(Text::from);
    let new = Draft { node: None, nearest: place.is_some(), place, filter: None, active: true, items: Vec::new() };
    let Draft { node, place, filter, nearest, active, items } = rule.clone().map_or(new, |rule| rule.draft);
    let mut inputs = Inputs::default();
    inputs.set("node", node);
    inputs.set("place", place);
    inputs.set("where", filter);
    inputs.set("nearest", nearest.then_some("on"));
    inputs.set("active", active.then_some("on"));
    page(&hub, &owner, rule.as_ref(), &query, &inputs, items)
}

fn page(
    hub: &Hub,
    owner: &Owner,
    rule: Option<&Rule>,
    query: &Inputs,
    inputs: &Inputs,
    mut items: Vec<Item>,
) -> Result<Response> {
    items.resize_with(items.len().max(1), blank);
    let (id, chosen) = (query.text("id"), inputs.text("place"));
    let hearing = chosen.is_empty().then(|| Hearing::of(hub, owner, query)).transpose()?;
    let here = owner.link(RULE, &[("id", id), ("device", query.text("device"))]);
    let title = if rule.is_some() { "A rule" } else { "A new rule" };
    let form = html! {
        form #rule .card.fields method="post" action=(here) data-new[rule.is_none()] {
            // The Enter key presses the first button.
            button hidden {}
            (inputs.complaint())
            label { "For" (owner.place_chooser(hub, chosen, "a single node")) }
            (inputs.field("node", "The node's id", "a MAC, or UUID:MAJOR:MINOR"))
            @for (at, item) in items.iter().enumerate() { (item_fields(at, item, inputs)) }
            @if items.len() < MAX_ITEMS { button name="more" { "Another item" } }
            div { (inputs.field("where", "Only when, which also keeps it off the place's public page", "such as rssi('02:1a:b0:00:00:01') > -70")) }
            fieldset {
                (inputs.checkbox("nearest", "on", "Only when this is the nearest"))
                (inputs.checkbox("active", "on", "Switched on"))
            }
            p { "Of the rules with \"nearest\", only those with the strongest node match. That keeps the next room's content out." }
            button #save .primary { "Save" }
            button #again name="again" hidden {}
        }
    };
    let body = html! {
        .bar {
            h1 { (title) }
            @if let Some(rule) = rule {
                small { "saved " (ago(rule.modified)) }
                a.button href=(link(VISITS, &[("rule", id)])) { "Its visits" }
            }
        }
        .columns.editor {
            @if let Some(hearing) = hearing {
                div { .card { h2 { "Pick its node" } (hearing.source(RULE, query)) (hearing.picker(hub, owner, "rule", "Pick")) } }
            }
            div { (form) }
        }
        @if rule.is_some() { .bar { (action(REMOVE, ("id", id), "Remove this rule", "Remove this rule with its items?")) } }
    };
    Ok((inputs.status(), owner.page(RULES, title, body)).into_response())
}

fn item_fields(at: usize, item: &Item, inputs: &Inputs) -> Markup {
    let (picture, is_blank) = (items::picture(item), item.data.is_empty());
    let is_faulty = inputs.is_refused() && !is_blank && item.clone().checked().is_err();
    html! {
        fieldset.entry {
            legend { "Item " (at + 1) }
            select name="type" aria-label="Type" hidden[picture.is_some()] {
                @for kind in Kind::ALL { option value=(kind.name()) selected[kind == item.kind] { (items::label(kind)) } }
            }
            label.upload { input type="file" accept="image/*" aria-label="Upload an image"; }
            button.danger name="drop" value=(at) { "Remove" }
            textarea name="data" rows="2" dir="auto" hidden[picture.is_some()] aria-label="Its text, address, number or user name"
                placeholder="Its text, address, number or user name" aria-invalid=[is_faulty.then_some("true")]
                autofocus[is_blank && inputs.has("more")] { (item.data) }
            @if let Some(picture) = picture { (picture) }
        }
    }
}

/// Without the one whose button was pressed, and without empty ones.
fn given_items(inputs: &Inputs) -> Vec<Item> {
    let dropped = inputs.text("drop").parse().ok();
    let rows = inputs.all("type").zip(inputs.all("data")).enumerate();
    let kept = rows.filter(|(at, (_, data))| Some(*at) != dropped && !data.trim().is_empty());
    let item = |(_, (kind, data)): (usize, (&str, &str))| Item {
        kind: Kind::ALL.into_iter().find(|known| known.name() == kind).unwrap_or(Kind::Text),
        data: data.trim().into(),
    };
    // One too many is enough to be refused.
    kept.take(MAX_ITEMS + 1).map(item).collect()
}

fn draft(inputs: &Inputs, items: Vec<Item>) -> Result<Draft> {
    let place = Some(inputs.text("place")).filter(|called| !called.is_empty()).map(Text::from);
    Ok(Draft {
        node: inputs.given("node").filter(|_| place.is_none()).map(Text::from),
        place,
        filter: inputs.parsed("where", |text| text.parse::<Filter>().map(Box::new).map_err(|error| error.problem))?,
        nearest: inputs.has("nearest"),
        active: inputs.has("active"),
        items,
    })
}

pub async fn save(State(hub): State<Hub>, owner: Owner, query: Inputs, form: LargeForm) -> Result<Response> {
    let ((owner, rule), LargeForm(mut inputs)) = (known(&hub, owner, &query)?, form);
    let (mut items, hearing) = (given_items(&inputs), Hearing::of(&hub, &owner, &query)?);
    if let Some(node) = inputs.given("pick").map(Text::from) {
        inputs.set("node", Some(node));
        inputs.set("place", Some(""));
    } else if inputs.has("more") {
        items.push(blank());
    } else if !inputs.has("drop") && !inputs.has("again") {
        let saved = async {
            let given = (rule.as_ref().map(|rule| rule.id), Some(owner.name.clone()), draft(&inputs, items.clone())?);
            hub.put_rules(&owner.visitor, vec![given], |_, refusal| refusal).await
        };
        match saved.await {
            Ok(saved) => {
                // The scan that its node was picked from came before the rule, and so was not noted.
                hearing.fresh().for_each(|(time, nodes)| hub.note_heard(time, nodes));
                return Ok(back(&hub, &owner, &saved[0], &hearing).into_response());
            }
            Err(refusal) => inputs = inputs.refused(refusal),
        }
    }
    page(&hub, &owner, rule.as_ref(), &query, &inputs, items)
}

pub async fn remove(State(hub): State<Hub>, owner: Owner, Form(inputs): Form) -> Result<Redirect> {
    let rule = hub.rule(&owner.visitor, id_in(&inputs)?)?;
    hub.remove_rule(&owner.visitor, rule.id).await?;
    Ok(back(&hub, &owner.of(&rule.owner), &rule, &Hearing::default()))
}

/// To its place, or to the rules of its node.
fn back(hub: &Hub, owner: &Owner, Rule { draft, .. }: &Rule, hearing: &Hearing) -> Redirect {
    let place = hub.with_catalogue(|all| Some(all.place_named(&owner.name, draft.place.as_ref()?)?.id));
    Redirect::to(&match place {
        Some(id) => link(PLACE, &[("id", &id.to_string()), hearing.query()]),
        None => owner.link(RULES, &[("q", draft.node.as_deref().unwrap_or_default())]),
    })
}
