//! A place's page for whoever has its link. It tells nothing of the place's nodes or owner.

use axum::extract::State;
use maud::{Markup, html};

use super::items;
use crate::{
    Hub, Refusal,
    api::extract::Id,
    limits,
    refusal::Result,
    web::{frame, parts::name},
};

pub async fn show(State(hub): State<Hub>, Id(id): Id) -> Result<Markup> {
    let found = id.parse().ok().and_then(|id| hub.place_page(id));
    let (place, items) = found.ok_or_else(|| Refusal::not_found("there is no such place, or it was removed"))?;
    let body = html! {
        article.place {
            h1 { (name(&place.name)) }
            @if items.is_empty() { p.item { "There is nothing here at the moment." } }
            @for item in items.iter().take(limits::ITEMS_FOUND) { (items::show(item)) }
        }
    };
    Ok(frame::bare(&place.name, body))
}
