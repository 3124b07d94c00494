//! The type of each setting: from a table here, or else from its default.

use anyhow::{Context, Result};
use serde_json::{Value as Json, json};
use umfeld_model::format::{FORMATS, Layout};

use super::{closed, named};
use crate::{
    config::{Setting, units},
    privacy::{self, Identifier},
};

pub fn of(Setting { name, default, about }: &Setting) -> Result<Json> {
    let literal = literal(default);
    let schema = by_name(name).or_else(|| like(literal.as_ref()?));
    let mut schema = schema.with_context(|| format!("the setting `{name}` needs a type in {}", file!()))?;
    match literal {
        Some(literal) => schema["default"] = literal,
        None if *default == "required" => {}
        None => return Ok(described(schema, &format!("{about} Default: {default}."))),
    }
    Ok(described(schema, about))
}

fn by_name(key: &str) -> Option<Json> {
    Some(match key {
        "url" | "token" | "username" | "password" | "proxy" | "ca" | "cert" | "key" | "pin_sha256" => text(),
        "when" | "where" | "send_when" | "adapter" | "path" => text(),
        _ if key.ends_with("_file") || key.ends_with("_env") => text(),
        "client_id" => text(),
        "protocol" => json!({"enum": ["5", "3.1.1"]}),
        "availability" => json!({"type": ["string", "boolean"]}),
        "keep_alive" | "expire_after" => duration(),
        "presence" => named(text()),
        "probe" | "hub" => json!({"type": "boolean"}),
        "keep" => json!({"type": "integer", "minimum": 0}),
        "max_records" => json!({"type": "integer", "minimum": 1, "maximum": 50_000}),
        "baud" => json!({"type": ["integer", "string"], "minimum": 1200, "maximum": 921_600}),
        "max_size" => json!({"type": ["string", "integer"], "pattern": "^\\s*[0-9]", "minimum": 64 << 10}),
        "format" => {
            let sendable = FORMATS.iter().filter(|format| format.layout != Layout::Whole);
            json!({"enum": sendable.map(|format| format.name).collect::<Vec<_>>()})
        }
        "command" | "sensors" => json!({"type": "array", "items": text(), "minItems": 1}),
        "interfaces" | "drop" | "columns" => list(text()),
        "wait_for" => list(json!({"enum": ["unmetered", "charger"]})),
        "headers" => named(json!({"type": ["string", "number"]})),
        "tags" => named(json!({"type": ["string", "number", "boolean"]})),
        "rename" => named(or_table("string", named(name()))),
        "privacy" => super::table(privacy::SETTINGS).ok()?,
        "pseudonyms" => json!({"type": ["boolean", "array"], "items": {"enum": Identifier::ALL}}),
        "grid_m" => json!({"type": "number", "minimum": 1}),
        "zones" => {
            let within = |limit: i32| json!({"type": "number", "minimum": -limit, "maximum": limit});
            let radius = json!({"type": "number", "minimum": 10});
            let mut zone = closed(json!({"lat": within(90), "lon": within(180), "radius_m": radius}));
            zone["required"] = json!(["lat", "lon", "radius_m"]);
            list(zone)
        }
        "rates" => {
            let mut rate = closed(json!({"when": text(), "every": duration()}));
            rate["required"] = json!(["when", "every"]);
            list(rate)
        }
        "on_change" => {
            let threshold = or_table("number", named(json!({"type": "number", "minimum": 0})));
            or_table("boolean", closed(json!({"threshold": threshold, "heartbeat": duration()})))
        }
        _ => return None,
    })
}

/// A default that is given as TOML, and not in words.
fn literal(default: &str) -> Option<Json> {
    let value: toml::Value = default.strip_prefix('`')?.strip_suffix('`')?.parse().ok()?;
    serde_json::to_value(value).ok()
}

fn like(default: &Json) -> Option<Json> {
    Some(match default {
        Json::Bool(_) => json!({"type": "boolean"}),
        Json::Number(number) => json!({"type": if number.is_f64() { "number" } else { "integer" }}),
        Json::String(span) if units::duration(span).is_ok() => duration(),
        Json::String(_) => text(),
        _ => return None,
    })
}

pub fn described(mut schema: Json, about: &str) -> Json {
    schema["description"] = about.into();
    schema
}

/// There are many spellings. Each has a number with a unit, or is like `1:30:00`.
pub fn duration() -> Json {
    json!({"type": "string", "pattern": "[0-9]\\s*[^0-9.,\\s]"})
}

pub fn name() -> Json {
    json!({"type": "string", "minLength": 1, "maxLength": 64})
}

fn text() -> Json {
    json!({"type": "string"})
}

fn list(items: Json) -> Json {
    json!({"type": "array", "items": items})
}

fn or_table(plain: &str, mut table: Json) -> Json {
    table["type"] = json!([plain, "object"]);
    table
}
