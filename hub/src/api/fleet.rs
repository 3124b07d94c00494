//! Enrolment, groups and configs.

use axum::{
    Json,
    body::Body as Stream,
    extract::{Request, State},
    http::{HeaderMap, StatusCode, header},
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};
use tokio_util::io::ReaderStream;
use umfeld_client::fleet::{Claim, Report, Welcome};
use umfeld_model::Text;
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    Routes,
    extract::{Admin, Body, Caller, Id, Message, Query, header_text},
};
use crate::{
    Hub, Refusal,
    access::{Scope, digest},
    fleet::{Enrolment, Invitation, Member, NewEnrolments, StoredConfig},
    refusal::Result,
};

/// Of each part of a device's report.
const REPORT_BYTES: usize = 400;

pub fn routes() -> Routes {
    Routes::new()
        .routes(routes!(invite, enrolments))
        .routes(routes!(revoke))
        .routes(routes!(redeem))
        .routes(routes!(erasure))
        .routes(routes!(apk))
        .routes(routes!(members))
        .routes(routes!(regroup))
        .routes(routes!(configs))
        .routes(routes!(set_config, config, remove_config))
        .routes(routes!(poll))
}

#[derive(Serialize, ToSchema)]
struct Invitations {
    links: Vec<Invitation>,
    /// Why the links may not work on other devices.
    warning: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct Move {
    #[schema(value_type = Vec<String>)]
    devices: Vec<Text>,
    /// Null for none.
    #[schema(value_type = Option<String>)]
    group: Option<Text>,
}

fn bearer(headers: &HeaderMap) -> Result<&str> {
    let given = header_text(headers, header::AUTHORIZATION).and_then(|value| value.split_once(' '));
    let token = given.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).map(|(_, token)| token.trim());
    token.ok_or_else(|| Refusal::new(StatusCode::UNAUTHORIZED, "send a token, as in `Authorization: Bearer TOKEN`"))
}

/// Makes single-use enrolment links
#[utoipa::path(post, path = "/v1/enrolments", request_body = NewEnrolments, responses((status = OK, description = "The links, shown only this once", body = Invitations)))]
async fn invite(State(hub): State<Hub>, _: Admin, Message(new): Message<NewEnrolments>) -> Result<Json<Invitations>> {
    Ok(Json(Invitations { links: hub.invite(&new).await?, warning: hub.address()?.warning.clone() }))
}

/// Lists the links, without their codes
#[utoipa::path(get, path = "/v1/enrolments", responses((status = OK, description = "The oldest first", body = [Enrolment])))]
async fn enrolments(State(hub): State<Hub>, _: Admin) -> Result<Json<Vec<Enrolment>>> {
    hub.enrolments().await.map(Json)
}

/// Revokes a link that has not been used
#[utoipa::path(delete, path = "/v1/enrolments/{id}", operation_id = "revoke_enrolment", params(("id" = String, Path)), responses((status = NO_CONTENT, description = "It is revoked")))]
async fn revoke(State(hub): State<Hub>, _: Admin, Id(id): Id) -> Result<StatusCode> {
    hub.revoke_enrolment(&id).await.map(|()| StatusCode::NO_CONTENT)
}

/// Redeems a link
///
/// The same `code` and `secret` get the same answer again, until the token is revoked.
#[utoipa::path(post, path = "/v1/enrol", security(()), request_body(content = Object, description = "The link's `code`, and a random `secret` of the device's own"), responses((status = OK, description = "`device`, `token`, `label` and `ca`", body = Object)))]
async fn redeem(State(hub): State<Hub>, Message(claim): Message<Claim>) -> Result<Json<Welcome>> {
    hub.redeem(claim).await.map(Json)
}

/// Confirms that the enrolled device which had this token is erased
#[utoipa::path(get, path = "/v1/erasure", responses((status = NO_CONTENT, description = "It is")))]
async fn erasure(State(hub): State<Hub>, headers: HeaderMap) -> Result<StatusCode> {
    hub.confirm_erasure(bearer(&headers)?).await.map(|()| StatusCode::NO_CONTENT)
}

/// The Android app
#[utoipa::path(get, path = "/umfeld.apk", security(()), responses((status = OK, description = "The file of `--apk`", content_type = "application/vnd.android.package-archive")))]
async fn apk(State(hub): State<Hub>) -> Result<impl IntoResponse> {
    let path = hub.settings.apk.as_ref().ok_or_else(|| Refusal::not_found("the hub was started without --apk"))?;
    let unreadable = |error| anyhow::Error::from(error).context(format!("cannot read {}", path.display()));
    let file = tokio::fs::File::open(path).await.map_err(unreadable)?;
    let headers = [
        (header::CONTENT_TYPE, "application/vnd.android.package-archive".into()),
        (header::CONTENT_LENGTH, file.metadata().await.map_err(unreadable)?.len().to_string()),
    ];
    Ok((headers, Stream::from_stream(ReaderStream::new(file))))
}

/// Each device's group, and whether it runs the config that is meant for it
#[utoipa::path(get, path = "/v1/fleet", responses((status = OK, description = "By id", body = [Member])))]
async fn members(State(hub): State<Hub>, _: Admin) -> Result<Json<Vec<Member>>> {
    hub.members().await.map(Json)
}

/// Moves devices to a group
#[utoipa::path(post, path = "/v1/fleet/move", request_body = Move, responses((status = NO_CONTENT, description = "All are moved")))]
async fn regroup(State(hub): State<Hub>, _: Admin, Message(wanted): Message<Move>) -> Result<StatusCode> {
    hub.move_devices(wanted.devices, wanted.group).await.map(|()| StatusCode::NO_CONTENT)
}

/// Lists the configs
#[utoipa::path(get, path = "/v1/configs", responses((status = OK, description = "The default, groups, devices", body = [StoredConfig])))]
async fn configs(State(hub): State<Hub>, _: Admin) -> Result<Json<Vec<StoredConfig>>> {
    hub.configs().await.map(Json)
}

/// Sets the config for `default`, `group:NAME` or `device:NAME`
#[utoipa::path(put, path = "/v1/configs/{audience}", params(("audience" = String, Path)), request_body(content = String, content_type = "application/toml"), responses((status = OK, description = "It is stored", body = StoredConfig)))]
async fn set_config(State(hub): State<Hub>, _: Admin, Id(whom): Id, request: Request) -> Result<Json<StoredConfig>> {
    let body = Body::message(&hub, request).await?;
    let text = str::from_utf8(&body.bytes).map_err(|_| Refusal::invalid("the config is not UTF-8; save it as that"))?;
    hub.set_config(&whom.parse()?, text).await.map(Json)
}

/// A config as it was written
#[utoipa::path(get, path = "/v1/configs/{audience}", params(("audience" = String, Path)), responses((status = OK, description = "The config", body = StoredConfig)))]
async fn config(State(hub): State<Hub>, _: Admin, Id(whom): Id) -> Result<Json<StoredConfig>> {
    hub.config(&whom.parse()?).await.map(Json)
}

/// Removes a config
#[utoipa::path(delete, path = "/v1/configs/{audience}", params(("audience" = String, Path)), responses((status = NO_CONTENT, description = "It is removed")))]
async fn remove_config(State(hub): State<Hub>, _: Admin, Id(whom): Id) -> Result<StatusCode> {
    hub.remove_config(&whom.parse()?).await.map(|()| StatusCode::NO_CONTENT)
}

/// The config for the token's device, completed for it
#[utoipa::path(
    get,
    path = "/v1/config",
    params(
        ("running" = Option<String>, Query, description = "The version that the device runs"),
        ("unused" = Option<String>, Query, description = "A version that it got and does not run"),
        ("verdict" = Option<String>, Query, description = "Why: `waiting`, `declined` or `failed`"),
        ("reason" = Option<String>, Query, description = "How it failed"),
    ),
    responses((status = OK, description = "With an ETag", body = String, content_type = "application/toml"), (status = NOT_MODIFIED, description = "It has that ETag still"))
)]
async fn poll(
    State(hub): State<Hub>,
    caller: Caller,
    Query(mut report): Query<Report>,
    headers: HeaderMap,
) -> Result<Response> {
    let device = caller.device.as_ref().ok_or_else(|| Refusal::forbidden("only a device's token has a config"))?;
    caller.require(Scope::Write)?;
    hub.live.lock().devices.check_not_erased(device).map_err(Refusal::forbidden)?;
    for text in [&mut report.running, &mut report.unused, &mut report.reason].into_iter().flatten() {
        *text = text[..text.floor_char_boundary(REPORT_BYTES)].into();
    }
    hub.note_contact(device, |health| {
        // A request with no query, such as that of `umfeld doctor`, takes nothing back.
        if report != Report::default() || health.config_report.is_none() {
            health.config_report = Some(report);
        }
    });
    let text = hub.config_for(device, bearer(&headers)?).await?;
    let tag = format!("\"{}\"", &digest(&text)[..32]);
    let is_known = header_text(&headers, header::IF_NONE_MATCH).is_some_and(|known| known.contains(&tag));
    let head = [(header::ETAG, tag.as_str()), (header::CACHE_CONTROL, "no-store")];
    Ok(match is_known {
        true => (StatusCode::NOT_MODIFIED, head).into_response(),
        false => (head, [(header::CONTENT_TYPE, "application/toml")], text).into_response(),
    })
}
