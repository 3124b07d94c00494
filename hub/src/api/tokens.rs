//! Tokens, for the admin.

use axum::{Json, extract::State, http::StatusCode};
use serde::Serialize;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    Routes,
    extract::{Admin, Id, Message},
};
use crate::{
    Hub,
    access::{Client, Token},
    refusal::Result,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(issue, list)).routes(routes!(revoke))
}

#[derive(Serialize, ToSchema)]
struct Issued {
    /// Shown only this once.
    token: String,
    client: Client,
}

/// Makes a token
#[utoipa::path(post, path = "/v1/tokens", request_body = Client, responses((status = OK, description = "The token", body = Issued)))]
async fn issue(State(hub): State<Hub>, _: Admin, Message(client): Message<Client>) -> Result<Json<Issued>> {
    hub.issue(client).await.map(|(token, Token { client, .. })| Json(Issued { token, client }))
}

/// Lists the tokens, without their secrets
#[utoipa::path(get, path = "/v1/tokens", operation_id = "list_tokens", responses((status = OK, description = "By name", body = [Token])))]
async fn list(State(hub): State<Hub>, _: Admin) -> Json<Vec<Token>> {
    Json(hub.tokens())
}

/// Revokes a token, and removes its subscriptions
#[utoipa::path(delete, path = "/v1/tokens/{name}", params(("name" = String, Path)), responses((status = NO_CONTENT, description = "It is revoked")))]
async fn revoke(State(hub): State<Hub>, _: Admin, Id(name): Id) -> Result<StatusCode> {
    hub.revoke(&name).await.map(|()| StatusCode::NO_CONTENT)
}
