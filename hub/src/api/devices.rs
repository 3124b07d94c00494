//! Devices: their context, their health, and their erasure.

use std::collections::BTreeMap;

use axum::{Json, extract::State, http::StatusCode};
use futures_util::TryStreamExt;
use serde::Serialize;
use serde_json::value::RawValue;
use umfeld_model::{Text, Time, check_name};
use utoipa::ToSchema;
use utoipa_axum::routes;

use super::{
    Routes,
    extract::{Caller, Id},
};
use crate::{
    Hub, Refusal,
    access::{Client, Scope},
    context::{Health, Reported},
    events::record_json,
    history::Query,
    now,
    proximity::HIT,
    refusal::Result,
};

pub fn routes() -> Routes {
    Routes::new().routes(routes!(list)).routes(routes!(show, erase))
}

#[derive(Serialize, ToSchema)]
pub struct Device {
    pub id: String,
    #[schema(value_type = String, format = DateTime)]
    pub last_contact: Time,
    /// Or its first contact, if it has uploaded nothing.
    #[schema(value_type = String, format = DateTime)]
    pub last_upload: Time,
    /// It has missed three uploads.
    pub silent: bool,
    pub records: u64,
    /// Records that it still had to send after its last upload.
    pub backlog: Option<u64>,
    /// Set while it sends records from the future, which stay out of its context.
    pub clock_ahead_s: Option<i64>,
    #[schema(value_type = Option<String>)]
    pub participant: Option<Text>,
    #[schema(value_type = Option<String>)]
    pub config_version: Option<Text>,
    /// Its last word about itself, and about fetching its config.
    pub agent: Option<Reported>,
    pub config: Option<Reported>,
    pub sensors: BTreeMap<String, Sensor>,
    /// Each sensor's latest record by observation time. Only for a single device.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<Object>)]
    pub context: Option<BTreeMap<Text, Box<RawValue>>>,
}

#[derive(Serialize, ToSchema)]
pub struct Sensor {
    pub status: Option<Reported>,
    #[schema(value_type = Option<String>, format = DateTime)]
    pub last_reading: Option<Time>,
    /// The share of the last 24 hours without a gap, from 0 to 1.
    pub coverage: Option<f64>,
}

impl Device {
    pub fn new(id: &str, health: Health, viewer: &Client) -> Self {
        let now = now();
        // These come from `status` records.
        let told = |reported: Option<Reported>| {
            reported.filter(|_| !["state", "reason", "remedy"].iter().any(|key| viewer.hide.hides("status", key)))
        };
        let stated = |key, text: Option<Text>| text.filter(|_| !viewer.hide.hides("status", key));
        let (silent, last_upload) = (health.is_silent(now), health.heard_at());
        let shown =
            health.sensors.into_iter().filter(|(name, sensor)| !sensor.is_removed() && !viewer.hide.hides_sensor(name));
        let sensors = shown.map(|(name, sensor)| {
            (
                name.into(),
                Sensor {
                    coverage: sensor.coverage(now),
                    last_reading: sensor.last_reading,
                    status: told(sensor.reported),
                },
            )
        });
        Self {
            id: id.into(),
            last_contact: health.last_contact,
            last_upload,
            silent,
            records: health.records,
            backlog: health.queued,
            clock_ahead_s: health.clock_ahead_s,
            participant: stated("participant", health.participant),
            config_version: stated("config_version", health.config_version),
            agent: told(health.agent),
            config: told(health.config),
            sensors: sensors.collect(),
            context: None,
        }
    }
}

/// Lists the devices that the token may read
#[utoipa::path(get, path = "/v1/devices", operation_id = "list_devices", responses((status = OK, description = "By id", body = [Device])))]
async fn list(State(hub): State<Hub>, caller: Caller) -> Result<Json<Vec<Device>>> {
    readable(&hub, &caller).map(Json)
}

pub fn readable(hub: &Hub, caller: &Client) -> Result<Vec<Device>> {
    caller.require(Scope::Read)?;
    let own = |id: &Text| Vec::from_iter(hub.device(id).map(|device| (id.clone(), device.health)));
    let fleet = caller.device.as_ref().map_or_else(|| hub.fleet(), own);
    Ok(fleet.into_iter().map(|(id, health)| Device::new(&id, health, caller)).collect())
}

/// A device's latest context
#[utoipa::path(get, path = "/v1/devices/{id}", operation_id = "show_device", params(("id" = String, Path)), responses((status = OK, description = "The device", body = Device)))]
async fn show(State(hub): State<Hub>, caller: Caller, Id(id): Id) -> Result<Json<Device>> {
    caller.may_read(&id)?;
    let device = hub.device(&id).ok_or_else(|| Refusal::not_found(format_args!("there is no device {id:?}")))?;
    let context = device.context.iter().map(|(record, _)| record.clone());
    let context = context
        .filter_map(|mut record| caller.hide.apply(&mut record).then(|| (record.sensor.clone(), record_json(&record))));
    Ok(Json(Device { context: Some(context.collect()), ..Device::new(&id, device.health, &caller) }))
}

/// Erases a device for good
///
/// The admin can erase any, and a device's token its own. Its tokens are revoked, and later uploads refused.
#[utoipa::path(delete, path = "/v1/devices/{id}", params(("id" = String, Path)), responses((status = NO_CONTENT, description = "Nothing of it is left")))]
async fn erase(State(hub): State<Hub>, caller: Caller, Id(id): Id) -> Result<StatusCode> {
    caller.may_erase(&id)?;
    check_name(&id).map_err(|fault| Refusal::invalid(format_args!("the device's name {fault}")))?;
    let id = Text::from(id);
    let is_erased = hub.live.lock().devices.check_not_erased(&id).is_err();
    let hits = Query { device: Some(id.clone()), sensors: vec![HIT.into()], ..Query::default() };
    // A misspelt name must not pass for an erasure.
    if hub.device(&id).is_none()
        && !is_erased
        && !hub.tokens().iter().any(|token| token.client.device.as_ref() == Some(&id))
        && hub.history.query(hits).try_next().await?.is_none_or(|records| records.is_empty())
    {
        return Err(Refusal::not_found(format_args!("there is no device {id:?}")));
    }
    hub.erase(&id).await.map(|()| StatusCode::NO_CONTENT)
}
