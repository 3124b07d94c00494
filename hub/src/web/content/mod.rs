//! An owner's places and rules, and what visitors get of them.

mod codes;
mod editor;
mod hearing;
mod items;
mod nodes;
mod owner;
mod place;
mod places;
mod public;
mod rules;
mod unheard;
mod visits;
mod walk;

use axum::routing::{get, post};
use umfeld_model::content::Id;

use super::{Routes, inputs::Inputs};
use crate::{Refusal, refusal::Result};

const PLACES: &str = "/content";
const PLACE: &str = "/content/place";
const CODE: &str = "/content/place/code";
const RULES: &str = "/content/rules";
const RULE: &str = "/content/rule";
const SWITCH: &str = "/content/rule/switch";
const REMOVE: &str = "/content/rule/remove";
const TABLE: &str = "/content/table";
const WALK: &str = "/content/walk";
const VISITS: &str = "/content/visits";
const UNHEARD: &str = "/content/unheard";
const APP: &str = "/content/app";
const OWNERS: &str = "/content/owners";

pub fn routes() -> Routes {
    Routes::new()
        .route(PLACES, get(places::show).post(places::make))
        .route(PLACE, get(place::show).post(place::change))
        .route(CODE, get(codes::of_place))
        .route(RULES, get(rules::show))
        .route(RULE, get(editor::show).post(editor::save))
        .route(SWITCH, post(rules::switch))
        .route(REMOVE, post(editor::remove))
        .route(TABLE, get(rules::export).post(rules::import))
        .route(WALK, get(walk::show))
        .route(VISITS, get(visits::show))
        .route(UNHEARD, get(unheard::show))
        .route(APP, get(codes::ask).post(codes::of_app))
        .route(OWNERS, get(owner::list))
        .route("/p/{id}", get(public::show))
}

fn id_in(inputs: &Inputs) -> Result<Id> {
    inputs.text("id").parse().map_err(Refusal::not_found)
}
