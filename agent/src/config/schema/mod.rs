//! The config's JSON Schema, made from the lists that the parser and the manual go by.
//!
//! It knows keys and types. What one value means for another is left to `umfeld check`.

mod types;

use anyhow::Result;
use serde_json::{Map, Value as Json, json};
use types::{described, duration, name};

use super::{MAX_SINKS, OUTBOX_SETTINGS, Setting, units::show_duration};
use crate::{
    conditions,
    deploy::ConfigUrl,
    privacy,
    sensors::{KINDS, Kind},
    sinks::{self, TRANSPORTS},
};

/// Fails if a setting has no type.
pub fn of_config() -> Result<Json> {
    let sensors = KINDS.iter().map(|kind| Ok((kind.name.into(), sensor(kind)?))).collect::<Result<Map<_, _>>>()?;
    let mut config_url = table(ConfigUrl::all_settings())?;
    config_url["type"] = json!(["string", "object"]);
    let mut sinks = named(sink()?);
    sinks["maxProperties"] = MAX_SINKS.into();
    // In a config that a hub serves, the hub fills in the address of its sink and of `config_url`.
    let complete = requiring(json!({}), sinks::SETTINGS);
    sinks["allOf"] = json!([{"properties": {"hub": true}, "additionalProperties": complete}]);

    let mut schema = closed(json!({
        "device": described(name(), "The name in this device's records. By default it is a random id."),
        "participant": described(name(), "A label for the person who carries the device."),
        "config_url": described(config_url, "Where the config is kept up to date from."),
        "sensors": described(closed(sensors.into()), "Only the sensors that are named run."),
        "privacy": described(table(privacy::SETTINGS)?, "What is hidden before a record is stored."),
        "outbox": described(table(OUTBOX_SETTINGS)?, "Where records wait on disk."),
        "sinks": described(sinks, "Where records are sent."),
    }));
    schema["if"] = json!({"required": ["sinks"], "properties": {"sinks": {"required": ["hub"]}}});
    schema["else"] = json!({"properties": {"config_url": {"required": ["url"]}}});
    // The draft that TOML editors know.
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "Umfeld config".into();
    schema["definitions"] = properties(conditions::SETTINGS)?.into();
    Ok(schema)
}

fn sensor(kind: &Kind) -> Result<Json> {
    let mut own = properties(kind.settings)?;
    let about = format!("How often it reads. At least {}.", show_duration(kind.fastest));
    let mut every = described(duration(), &about);
    every["default"] = show_duration(kind.every).into();
    own.insert("every".into(), every);
    for Setting { name, .. } in conditions::SETTINGS {
        own.insert((*name).into(), json!({"$ref": format!("#/definitions/{name}")}));
    }
    let table = requiring(closed(own.into()), kind.settings);
    Ok(described(if kind.named { named(table) } else { table }, kind.about))
}

/// The URL's scheme decides which further keys there are.
fn sink() -> Result<Json> {
    let starts_with = |schemes: &[&str]| format!("^({}):", schemes.join("|"));
    let by_scheme = TRANSPORTS.iter().map(|kind| {
        let mut own = properties(kind.settings.iter().copied().flatten())?;
        own.extend(sinks::SETTINGS.iter().map(|setting| (setting.name.into(), true.into())));
        let url = json!({"pattern": starts_with(kind.schemes)});
        Ok(json!({"if": {"properties": {"url": url}, "required": ["url"]}, "then": closed(own.into())}))
    });
    let mut common = properties(sinks::SETTINGS)?;
    let schemes: Vec<_> = TRANSPORTS.iter().flat_map(|kind| kind.schemes).copied().collect();
    common["url"]["pattern"] = starts_with(&schemes).into();
    Ok(json!({"type": "object", "properties": common, "allOf": by_scheme.collect::<Result<Vec<_>>>()?}))
}

fn properties<'a>(settings: impl IntoIterator<Item = &'a Setting>) -> Result<Map<String, Json>> {
    settings.into_iter().map(|setting| Ok((setting.name.into(), types::of(setting)?))).collect()
}

fn table<'a>(settings: impl IntoIterator<Item = &'a Setting>) -> Result<Json> {
    Ok(closed(properties(settings)?.into()))
}

fn requiring(mut table: Json, settings: &[Setting]) -> Json {
    let required = settings.iter().filter(|setting| setting.default == "required");
    let names: Vec<_> = required.map(|setting| setting.name).collect();
    if !names.is_empty() {
        table["required"] = names.into();
    }
    table
}

/// A table with these keys and no others.
fn closed(properties: Json) -> Json {
    json!({"type": "object", "properties": properties, "additionalProperties": false})
}

/// A table whose keys the user chooses.
fn named(each: Json) -> Json {
    json!({"type": "object", "additionalProperties": each})
}
