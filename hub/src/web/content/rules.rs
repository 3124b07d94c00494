//! The list of an owner's rules, and their way in and out as CSV.

use std::sync::Arc;

use axum::{
    extract::{Request, State},
    http::StatusCode,
    response::{IntoResponse, Redirect, Response},
};
use maud::{Markup, html};
use umfeld_model::{
    content::{Catalogue, Draft, Id, Rule},
    counted, node,
};

use super::{RULE, RULES, SWITCH, TABLE, id_in, items, owner::Owner};
use crate::{
    Hub,
    access::Client,
    api::{
        content::rules_as_csv,
        extract::{Body, Caller},
    },
    limits,
    refusal::Result,
    web::{
        inputs::{Form, Inputs},
        parts::{Tone, ago, link, name, search, sentence, table},
        session::own_address,
    },
};

pub const AT_ONCE: usize = 100;
/// One request searches so many, which is all that an owner other than the admin can have.
const SEARCHED_AT_ONCE: usize = limits::RULES_OF_AN_OWNER;

/// Switching one leads back to `here`.
pub fn list(rules: &[&Rule], here: &str) -> Markup {
    let row = |Rule { id, modified, draft, .. }: &&Rule| {
        let (tone, state, other) = if draft.active { (Tone::Good, "on", "off") } else { (Tone::Plain, "off", "on") };
        let edit = link(RULE, &[("id", &id.to_string())]);
        let cells = vec![
            html! { a href=(edit) { (name(draft.place.as_ref().or(draft.node.as_ref()).map_or("", |it| it.as_str()))) } },
            tone.badge(state),
            items::in_brief(&draft.items),
            html! {
                @if let Some(filter) = &draft.filter { code { (name(&items::shortened(&filter.to_string()))) } " " }
                @if draft.nearest { (Tone::Plain.badge("nearest")) }
            },
            ago(*modified),
            html! {
                form.actions method="post" action=(SWITCH) {
                    input type="hidden" name="id" value=(id);
                    input type="hidden" name="next" value=(here);
                    a.button href=(edit) { "Edit" }
                    button name="to" value=(other) { "Switch " (other) }
                }
            },
        ];
        (Tone::Plain, cells)
    };
    table(&["For", "State", "Items", "Only when", "Changed", ""], rules.iter().map(row))
}

fn words(draft: &Draft) -> String {
    let anchor = draft.place.iter().chain(&draft.node).map(ToString::to_string);
    let all = anchor.chain(draft.filter.iter().map(ToString::to_string)).chain(draft.items.iter().map(items::gist));
    Vec::from_iter(all).join(" ").to_lowercase()
}

/// The next rules that fit, and the id to go on after. Its cost does not grow with their number.
fn find<'a>(all: &'a Catalogue, owner: &str, wanted: &str, after: Option<Id>) -> (Vec<&'a Rule>, Option<Id>) {
    let wanted = node::id(wanted).map_or_else(|_| wanted.to_lowercase(), Into::into);
    let by_index = all.rules_on(&wanted).filter(|rule| after.is_none() && rule.owner == owner);
    let (mut found, mut last) = (Vec::from_iter(by_index.take(AT_ONCE)), None);
    for (searched, rule) in all.rules_after(owner, after).enumerate() {
        if searched == SEARCHED_AT_ONCE || searched > 0 && found.len() >= AT_ONCE {
            return (found, last);
        }
        let words = words(&rule.draft);
        if wanted.split_whitespace().all(|word| words.contains(word)) && found.iter().all(|it| it.id != rule.id) {
            found.push(rule);
        }
        last = Some(rule.id);
    }
    (found, None)
}

pub async fn show(State(hub): State<Hub>, owner: Owner, query: Inputs) -> Result<Markup> {
    page(&hub, &owner, &query, html! {})
}

fn page(hub: &Hub, owner: &Owner, query: &Inputs, news: Markup) -> Result<Markup> {
    let (wanted, after) = (query.text("q"), query.parsed("after", str::parse)?);
    let from = |after: Option<Id>| {
        owner.link(RULES, &[("q", wanted), ("after", &after.map(|id| id.to_string()).unwrap_or_default())])
    };
    let (listed, next) = hub.with_catalogue(|all| {
        let (found, next) = find(all, &owner.name, wanted, after);
        ((!found.is_empty()).then(|| list(&found, &from(after))), next)
    });
    let body = html! {
        .bar {
            h1 { "Rules" }
            a.button.primary href=(owner.link(RULE, &[])) { "Add a rule" }
            (search(query, "Node, place or text"))
        }
        details.card {
            summary { "Import or export CSV" }
            p {
                "A row is an item, with the columns " code { "node" } " or " code { "place" } ", " code { "type" } " and "
                code { "data" } ". Rows with an exported " code { "id" } " replace that rule. A file is taken whole or not at all."
            }
            .fields {
                label {
                    "Import a file of up to " (limits::UPLOAD_BYTES >> 20) " MiB"
                    input type="file" accept=".csv,.tsv,.txt" data-post=(owner.link(TABLE, &[])) data-limit=(limits::UPLOAD_BYTES);
                }
                noscript { p.alert.warn { "Importing needs JavaScript." } }
                div { a.button href=(owner.link(TABLE, &[])) { "Export these rules" } }
            }
        }
        #news data-live { (news) }
        #rules data-live {
            @match (listed, next) {
                (Some(listed), _) => { (listed) },
                (None, Some(_)) => { p.card { "Nothing matches in these " (counted(SEARCHED_AT_ONCE as u64, "rule")) "." } },
                (None, None) => { p.card { @if wanted.is_empty() { "There are none yet." } @else { "Nothing matches." } } },
            }
            p.bar {
                @if after.is_some() { a.button href=(from(None)) { "First" } }
                @if next.is_some() { a.button rel="next" href=(from(next)) { @if wanted.is_empty() { "Next" } @else { "Search on" } } }
            }
        }
    };
    Ok(owner.page(RULES, "Rules", body))
}

pub async fn switch(State(hub): State<Hub>, owner: Owner, Form(inputs): Form) -> Result<Redirect> {
    let active = inputs.text("to") == "on";
    hub.change_rule(&owner.visitor, id_in(&inputs)?, |draft| Ok(Draft { active, ..draft })).await?;
    Ok(Redirect::to(own_address(inputs.text("next")).unwrap_or(RULES)))
}

pub async fn export(State(hub): State<Hub>, owner: Owner) -> impl IntoResponse {
    rules_as_csv(hub, Caller(Arc::new(owner.visitor.clone())), vec![owner.name])
}

/// The script sends the file itself as the body.
pub async fn import(State(hub): State<Hub>, owner: Owner, request: Request) -> Result<Response> {
    // So that rows without an owner go to the one whose page this is.
    let client = Client { name: owner.name.clone(), ..owner.visitor.clone() };
    let imported = async {
        let body = Body::upload(&hub, request).await?;
        hub.import_rules(&client, body.bytes.clone()).await
    };
    let (status, tone, news) = match imported.await {
        Ok(count) => (StatusCode::OK, Tone::Good, format!("Imported {}.", counted(count as u64, "rule"))),
        Err(refusal) => (refusal.status, Tone::Bad, format!("Nothing was imported. {}", sentence(&refusal.reason))),
    };
    let news = html! { p.alert.(tone.class()) role="alert" { (news) } };
    Ok((status, page(&hub, &owner, &Inputs::default(), news)?).into_response())
}
