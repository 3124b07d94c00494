//! Configs for all devices, for a group or for one, and how far each has got.

use std::collections::BTreeMap;

use axum::{
    extract::State,
    response::{IntoResponse, Redirect, Response},
    routing::{get, post},
};
use maud::{Markup, html};
use umfeld_model::grouped;

use super::{
    Routes,
    inputs::{Form, Inputs},
    parts::{Listing, Tone, action, ago, device_link, link, name},
    session::{Admin, Visitor},
    standing::{SILENT, tone_of_config},
};
use crate::{
    Hub,
    fleet::{Audience, Member, StoredConfig},
    refusal::Result,
};

const PATH: &str = "/configs";
const EDIT: &str = "/configs/edit";
const REMOVE: &str = "/configs/remove";
const MOVE: &str = "/configs/move";
const EXAMPLE: &str = "[sensors.battery]\nevery = \"5m\"\n\n[sinks.hub]\nevery = \"15m\"\n";

pub fn routes() -> Routes {
    let list = get(async |State(hub), Admin(visitor), query: Inputs| page(&hub, &visitor, &query).await);
    let edit = get(async |State(hub), Admin(visitor), query: Inputs| editor(&hub, &visitor, &query).await);
    Routes::new().route(PATH, list).route(EDIT, edit.post(save)).route(REMOVE, post(remove)).route(MOVE, post(regroup))
}

fn title(audience: &Audience) -> String {
    match audience {
        Audience::Default => "All devices".into(),
        Audience::Group(group) => format!("Group {group}"),
        Audience::Device(device) => format!("Device {device}"),
    }
}

fn editor_link(audience: &Audience) -> String {
    link(EDIT, &[("for", &audience.to_string())])
}

/// How many are in each state, the worst first.
fn rollout<'a>(members: impl IntoIterator<Item = &'a Member>) -> Markup {
    let mut counts = BTreeMap::<_, u64>::new();
    for Member { config_state, .. } in members {
        *counts.entry((tone_of_config(*config_state), config_state.words())).or_default() += 1;
    }
    html! {
        .chips {
            @if counts.is_empty() { small { "No device gets it." } }
            @for ((tone, state), count) in counts { (tone.badge(&format!("{} {state}", grouped(count)))) }
        }
    }
}

async fn page(hub: &Hub, visitor: &Visitor, inputs: &Inputs) -> Result<Response> {
    let (members, configs) = (hub.members().await?, hub.configs().await?);
    let mut all = BTreeMap::from([(Audience::Default, None)]);
    all.extend(members.iter().filter_map(|member| Some((Audience::Group(member.group.clone()?), None))));
    all.extend(configs.iter().map(|config| (config.audience.clone(), Some(config))));
    let row = |(audience, config): &(Audience, Option<&StoredConfig>)| {
        let mut cells = vec![html! { a href=(editor_link(audience)) { (name(&title(audience))) } }];
        cells.extend(match config {
            Some(config) => {
                let served = members.iter().filter(|member| member.config_from.as_ref() == Some(audience));
                [html! { code { (config.version) } }, ago(config.changed), rollout(served)]
            }
            None => [html! { a href=(editor_link(audience)) { "Write one" } }, html! {}, html! {}],
        });
        (Tone::Plain, cells)
    };
    let listing = Listing { path: PATH, query: inputs, heads: &["For", "Version", "Changed", "Rollout"] };
    let body = html! {
        .bar { h1 { "Configs" } }
        p { "An enrolled device runs its own config if it has one, else its group's, else that for all." }
        #configs data-live data-every=[(!inputs.is_refused()).then_some(5)] {
            (listing.show(&Vec::from_iter(all), |(audience, _)| title(audience), row))
        }
        details.card {
            summary { "Write one for a new group" }
            form.fields action=(EDIT) { (inputs.field("new_group", "Group", "such as pilot")) button.primary { "Write it" } }
        }
        details.card open[inputs.is_refused()] {
            summary { "Move devices to a group" }
            form.fields method="post" action=(MOVE) {
                (inputs.complaint())
                (inputs.field("devices", "Devices", "such as P01, P02"))
                (inputs.field("group", "Group", "none"))
                button.primary { "Move them" }
            }
        }
    };
    Ok((inputs.status(), visitor.page(PATH, "Configs", body)).into_response())
}

async fn editor(hub: &Hub, visitor: &Visitor, inputs: &Inputs) -> Result<Response> {
    let audience: Audience = match inputs.given("new_group") {
        Some(group) => format!("group:{group}").parse(),
        None => inputs.text("for").parse(),
    }?;
    let (mut members, configs) = (hub.members().await?, hub.configs().await?);
    let config_for = |audience: &Audience| configs.iter().find(|config| config.audience == *audience);
    let own = config_for(&audience);
    // A new one begins as a copy of what its devices run now.
    let in_force = members.iter().find(|member| Audience::Device(member.id.clone()) == audience);
    let model = own.or(config_for(in_force.and_then(|it| it.config_from.as_ref()).unwrap_or(&Audience::Default)));
    let text = if inputs.is_refused() { inputs.text("text") } else { model.map_or(EXAMPLE, |config| &config.text) };
    members.retain(|member| member.config_from.as_ref() == Some(&audience));
    members.sort_by_key(|member| tone_of_config(member.config_state));
    let listing = Listing { path: EDIT, query: inputs, heads: &["Device", "State", "Runs", "Last contact", ""] };
    let body = html! {
        .bar {
            h1 { (name(&title(&audience))) }
            @if let Some(own) = own { code { (own.version) } small { "saved " (ago(own.changed)) } } @else { (Tone::Plain.badge("not saved yet")) }
        }
        form.card.fields method="post" action=(EDIT) {
            (inputs.complaint())
            input type="hidden" name="for" value=(audience.to_string());
            // A browser drops the first line break, which must not be the text's own.
            textarea name="text" rows="18" spellcheck="false" autocapitalize="off" aria-label="The config, as TOML" { "\n" (text) }
            p {
                "The hub adds its address and each device's token. It checks only that this is TOML: try the rest with "
                code { "umfeld check" } ". A device that cannot use it keeps what it runs, and says why below."
            }
            button.primary { "Save and roll out" }
        }
        @if own.is_some() {
            #rollout data-live data-every=[(!inputs.is_refused()).then_some(5)] {
                .bar { h2 { "Rollout" } (rollout(&members)) }
                @if !members.is_empty() { (listing.show(&members, |member| member.id.to_string(), row)) }
            }
            .bar { (action(REMOVE, ("for", &audience.to_string()), "Remove this config", "Remove this config? Its devices get the next that counts for them.")) }
        }
    };
    Ok((inputs.status(), visitor.page(PATH, &title(&audience), body)).into_response())
}

fn row(member: &Member) -> (Tone, Vec<Markup>) {
    let tone = tone_of_config(member.config_state);
    let cells = vec![
        device_link(&member.id),
        html! { (tone.badge(member.config_state.words())) @if member.silent { " " (Tone::Bad.badge(SILENT)) } },
        html! { @if let Some(version) = &member.running_version { code { (name(version)) } } },
        ago(member.last_contact),
        html! { @if let Some(reason) = &member.config_reason { (name(reason)) } },
    ];
    (Tone::Plain, cells)
}

async fn save(State(hub): State<Hub>, Admin(visitor): Admin, Form(inputs): Form) -> Result<Response> {
    let audience = inputs.text("for").parse()?;
    // A form sends each line break as CR LF.
    match hub.set_config(&audience, &inputs.text("text").replace("\r\n", "\n")).await {
        Ok(_) => Ok(Redirect::to(&editor_link(&audience)).into_response()),
        Err(refusal) => editor(&hub, &visitor, &inputs.refused(refusal)).await,
    }
}

async fn remove(State(hub): State<Hub>, _: Admin, Form(inputs): Form) -> Result<Redirect> {
    hub.remove_config(&inputs.text("for").parse()?).await.map(|()| Redirect::to(PATH))
}

async fn regroup(State(hub): State<Hub>, Admin(visitor): Admin, Form(inputs): Form) -> Result<Response> {
    match hub.move_devices(inputs.list("devices"), inputs.given("group").map(Into::into)).await {
        Ok(()) => Ok(Redirect::to(PATH).into_response()),
        Err(refusal) => page(&hub, &visitor, &inputs.refused(refusal)).await,
    }
}
