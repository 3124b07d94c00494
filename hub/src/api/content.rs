//! Rules and places, for their owners.

use axum::{
    Json,
    extract::{Request, State},
    http::{StatusCode, header},
    response::IntoResponse,
};
use futures_util::{StreamExt, stream};
use serde::Deserialize;
use serde_json::{Map, Value};
use umfeld_model::{
    Text,
    content::{self, Draft, Member, Place, Rule},
};
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::routes;

use super::{
    Routes,
    extract::{Body, Caller, Id, Message, Query},
};
use crate::{
    Hub, Refusal,
    proximity::{Unheard, Visits, VisitsQuery, table},
    refusal::Result,
};

const PAGE: usize = 1000;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(add_rule, list_rules))
        .routes(routes!(show_rule, change_rule, replace_rule, remove_rule))
        .routes(routes!(add_place, list_places))
        .routes(routes!(show_place, change_place, remove_place))
        .routes(routes!(import_rules, export_rules))
        .routes(routes!(visits))
        .routes(routes!(unheard))
}

impl Id {
    pub fn of_content(&self) -> Result<content::Id> {
        self.0.parse().map_err(Refusal::not_found)
    }
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Whose {
    /// The token's name, unless the admin gives another.
    #[param(value_type = Option<String>)]
    owner: Option<Text>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Listing {
    /// By default the token's own, and for the admin all.
    #[param(value_type = Option<String>)]
    owner: Option<Text>,
    /// The last id of the page before.
    #[param(value_type = Option<String>)]
    after: Option<content::Id>,
}

/// What the hub sets is passed over, so that a rule can be sent back as it came.
fn draft(mut given: Map<String, Value>) -> Result<Draft> {
    given.retain(|key, value| !value.is_null() && !["id", "owner", "created", "modified"].contains(&key.as_str()));
    match given.keys().find(|key| !["node", "place", "where", "nearest", "active", "items"].contains(&key.as_str())) {
        Some(key) => Err(Refusal::invalid(format_args!(
            "a rule has no {key:?}; it has node, place, where, nearest, active and items"
        ))),
        None => serde_json::from_value(given.into()).map_err(Refusal::invalid),
    }
}

/// Binds content to a node or a place
#[utoipa::path(post, path = "/v1/content", params(Whose), request_body = Draft, responses((status = OK, description = "As it is stored", body = Rule)))]
async fn add_rule(
    State(hub): State<Hub>,
    caller: Caller,
    Query(whose): Query<Whose>,
    Message(given): Message<Map<String, Value>>,
) -> Result<Json<Rule>> {
    let owner = whose.owner.or_else(|| Some(given.get("owner")?.as_str()?.into()));
    hub.add_rule(&caller, owner, draft(given)?).await.map(Json)
}

/// Lists rules, a thousand at a time
#[utoipa::path(get, path = "/v1/content", params(Listing), responses((status = OK, description = "By id", body = [Rule])))]
async fn list_rules(State(hub): State<Hub>, caller: Caller, Query(listing): Query<Listing>) -> Result<Json<Vec<Rule>>> {
    let mut rules = Vec::new();
    for owner in listing.owner.map_or_else(|| hub.owners(&caller), |owner| Ok(vec![owner]))? {
        rules.extend(hub.rules(&caller, &owner, listing.after, PAGE)?);
        if rules.len() > 2 * PAGE {
            rules.sort_by_key(|rule| rule.id);
            rules.truncate(PAGE);
        }
    }
    rules.sort_by_key(|rule| rule.id);
    rules.truncate(PAGE);
    Ok(Json(rules))
}

/// One rule
#[utoipa::path(get, path = "/v1/content/{id}", params(("id" = String, Path)), responses((status = OK, description = "The rule", body = Rule)))]
async fn show_rule(State(hub): State<Hub>, caller: Caller, id: Id) -> Result<Json<Rule>> {
    hub.rule(&caller, id.of_content()?).map(Json)
}

/// Changes the keys that are given, such as `active`
///
/// A null removes one.
#[utoipa::path(patch, path = "/v1/content/{id}", params(("id" = String, Path)), request_body = Object, responses((status = OK, description = "As it is stored", body = Rule)))]
async fn change_rule(
    State(hub): State<Hub>,
    caller: Caller,
    id: Id,
    Message(given): Message<Map<String, Value>>,
) -> Result<Json<Rule>> {
    let merge = |old: Draft| {
        let Ok(Value::Object(old)) = serde_json::to_value(old) else { unreachable!("a draft is a map") };
        draft(old.into_iter().chain(given).collect())
    };
    hub.change_rule(&caller, id.of_content()?, merge).await.map(Json)
}

/// Replaces a rule
#[utoipa::path(put, path = "/v1/content/{id}", params(("id" = String, Path)), request_body = Draft, responses((status = OK, description = "As it is stored", body = Rule)))]
async fn replace_rule(
    State(hub): State<Hub>,
    caller: Caller,
    id: Id,
    Message(given): Message<Map<String, Value>>,
) -> Result<Json<Rule>> {
    hub.change_rule(&caller, id.of_content()?, |_| draft(given)).await.map(Json)
}

/// Removes a rule
#[utoipa::path(delete, path = "/v1/content/{id}", params(("id" = String, Path)), responses((status = NO_CONTENT, description = "It is gone")))]
async fn remove_rule(State(hub): State<Hub>, caller: Caller, id: Id) -> Result<StatusCode> {
    hub.remove_rule(&caller, id.of_content()?).await.map(|()| StatusCode::NO_CONTENT)
}

/// Adds the rules of a CSV file, and replaces those whose id it names
///
/// It takes all or none.
#[utoipa::path(post, path = "/v1/content.csv", request_body(content = String, content_type = "text/csv"), responses((status = OK, description = "`imported` has their number", body = Object)))]
async fn import_rules(State(hub): State<Hub>, caller: Caller, request: Request) -> Result<String> {
    caller.acting_for(None)?;
    let body = Body::upload(&hub, request).await?;
    hub.import_rules(&caller, body.bytes.clone()).await.map(|count| format!("{{\"imported\":{count}}}\n"))
}

/// All rules as CSV, with a row for each item
#[utoipa::path(get, path = "/v1/content.csv", params(Whose), responses((status = OK, description = "By owner and id", body = String, content_type = "text/csv")))]
async fn export_rules(State(hub): State<Hub>, caller: Caller, Query(whose): Query<Whose>) -> Result<impl IntoResponse> {
    let owners = whose.owner.map_or_else(|| hub.owners(&caller), |owner| Ok(vec![caller.acting_for(Some(&owner))?]))?;
    Ok(rules_as_csv(hub, caller, owners))
}

pub fn rules_as_csv(hub: Hub, caller: Caller, owners: Vec<Text>) -> impl IntoResponse {
    let (mut owners, mut after) = (owners.into_iter().peekable(), None);
    let pages = std::iter::from_fn(move || {
        let (rules, mut rows) = (hub.rules(&caller, owners.peek()?, after, PAGE).ok()?, Vec::new());
        rules.iter().for_each(|rule| table::write(rule, &mut rows));
        after = rules.last().map(|rule| rule.id);
        owners.next_if(|_| rules.is_empty());
        Some(rows)
    });
    let rows = stream::iter([table::head()].into_iter().chain(pages)).map(Result::Ok);
    let headers = [
        (header::CONTENT_TYPE, "text/csv; charset=utf-8"),
        (header::CONTENT_DISPOSITION, "attachment; filename=content.csv"),
    ];
    (headers, axum::body::Body::from_stream(rows))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct PlaceDraft {
    #[schema(value_type = Option<String>)]
    name: Option<Text>,
    nodes: Option<Vec<Member>>,
}

/// Makes a place
#[utoipa::path(post, path = "/v1/places", params(Whose), request_body = PlaceDraft, responses((status = OK, description = "As it is stored", body = Place)))]
async fn add_place(
    State(hub): State<Hub>,
    caller: Caller,
    Query(whose): Query<Whose>,
    Message(given): Message<PlaceDraft>,
) -> Result<Json<Place>> {
    hub.add_place(&caller, whose.owner.as_deref(), given.name.unwrap_or_default(), given.nodes.unwrap_or_default())
        .await
        .map(Json)
}

/// Lists places
#[utoipa::path(get, path = "/v1/places", params(Whose), responses((status = OK, description = "By owner and name", body = [Place])))]
async fn list_places(State(hub): State<Hub>, caller: Caller, Query(whose): Query<Whose>) -> Result<Json<Vec<Place>>> {
    let owners = whose.owner.map_or_else(|| hub.owners(&caller), |owner| Ok(vec![owner]))?;
    Ok(Json(owners.iter().map(|owner| hub.places(&caller, owner)).collect::<Result<Vec<_>>>()?.concat()))
}

/// One place
#[utoipa::path(get, path = "/v1/places/{id}", params(("id" = String, Path)), responses((status = OK, description = "The place", body = Place)))]
async fn show_place(State(hub): State<Hub>, caller: Caller, id: Id) -> Result<Json<Place>> {
    hub.place(&caller, id.of_content()?).map(Json)
}

/// Changes a place's name or nodes, and keeps its rules
#[utoipa::path(patch, path = "/v1/places/{id}", params(("id" = String, Path)), request_body = PlaceDraft, responses((status = OK, description = "As it is stored", body = Place)))]
async fn change_place(
    State(hub): State<Hub>,
    caller: Caller,
    id: Id,
    Message(given): Message<PlaceDraft>,
) -> Result<Json<Place>> {
    let change = |name: &mut Text, nodes: &mut Vec<Member>| {
        given.name.into_iter().for_each(|given| *name = given);
        given.nodes.into_iter().for_each(|given| *nodes = given);
    };
    hub.change_place(&caller, id.of_content()?, change).await.map(Json)
}

/// Removes a place that has no rules
#[utoipa::path(delete, path = "/v1/places/{id}", params(("id" = String, Path)), responses((status = NO_CONTENT, description = "It is gone")))]
async fn remove_place(State(hub): State<Hub>, caller: Caller, id: Id) -> Result<StatusCode> {
    hub.remove_place(&caller, id.of_content()?).await.map(|()| StatusCode::NO_CONTENT)
}

/// Visitors over time, with small counts hidden
#[utoipa::path(get, path = "/v1/visits", params(VisitsQuery), responses((status = OK, description = "The counts", body = Visits)))]
async fn visits(State(hub): State<Hub>, caller: Caller, Query(query): Query<VisitsQuery>) -> Result<Json<Visits>> {
    hub.visits(&caller, query).await.map(Json)
}

/// The owner's nodes that no device has heard lately
#[utoipa::path(get, path = "/v1/unheard", params(Whose), responses((status = OK, description = "Longest silence first", body = [Unheard])))]
async fn unheard(State(hub): State<Hub>, caller: Caller, Query(whose): Query<Whose>) -> Result<Json<Vec<Unheard>>> {
    hub.unheard(&caller, whose.owner.as_deref()).map(Json)
}
