//! From the config that a researcher writes to the one that a device runs.

use std::ops::Range;

use toml::{
    Spanned,
    de::{DeTable, DeValue},
};

use super::CONFIG_PATH;

/// The name of the sink that leads to the hub.
pub const SINK: &str = "hub";
/// Starts the first line of a completed config, which has the version of the text that it was made from.
const MARK: &str = "# From an Umfeld hub, version ";
const VERSION_DIGITS: usize = 12;
/// How a device finds the hub, trusts it and logs in.
#[rustfmt::skip]
const RESERVED: &[&str] = &[
    "url", "format", "token", "token_file", "token_env", "username", "password", "password_file", "password_env",
    "pin_sha256", "ca", "ca_file", "hub",
];

/// How one device reaches its hub.
#[derive(Default)]
pub struct Access<'a> {
    pub hub: &'a str,
    pub device: Option<&'a str>,
    pub token: Option<&'a str>,
    pub pin_sha256: Option<&'a str>,
    pub ca: Option<&'a str>,
}

/// The first key that is the hub's to set, and where it is.
pub fn reserved_key(config: &DeTable) -> Option<(String, Range<usize>)> {
    let sink = table(config, "sinks").and_then(|sinks| table(sinks, SINK));
    let url_keys = if table(config, "config_url").is_some() { &[][..] } else { &["config_url"] };
    let places = [
        (Some(config), "", &["device", "participant"][..]),
        (Some(config), "", url_keys),
        (table(config, "config_url"), "config_url.", RESERVED),
        (sink, "sinks.hub.", RESERVED),
    ];
    places.into_iter().find_map(|(table, prefix, keys)| {
        let (key, _) = keys.iter().find_map(|&key| table?.get_key_value(key))?;
        Some((format!("{prefix}{}", key.get_ref()), key.span()))
    })
}

/// Adds the device's name, and what `[sinks.hub]` and `[config_url]` lack. All else keeps its place in the text.
/// `None` if one of them is no table.
pub fn complete(config: &mut DeTable, access: &Access) -> Option<()> {
    set(config, "device", access.device);
    config_url(config, access)?;
    let sink = open(open(config, "sinks")?, SINK)?;
    address(sink, "/v1/records", access);
    set(sink, "format", Some("packed"));
    // Without `status` records, the hub could explain no gap.
    if let Some(DeValue::Array(sensors)) = sink.get_mut("sensors").map(Spanned::get_mut)
        && sensors.iter().all(|name| name.get_ref().as_str() != Some("status"))
    {
        sensors.push(text("status"));
    }
    if let Some(DeValue::String(filter)) = sink.get_mut("where").map(Spanned::get_mut) {
        *filter = format!("sensor = 'status' or ({filter})").into();
    }
    Some(())
}

/// Completes only `[config_url]`.
pub fn config_url(config: &mut DeTable, access: &Access) -> Option<()> {
    open(config, "config_url").map(|table| address(table, CONFIG_PATH, access))
}

fn address(table: &mut DeTable, path: &str, access: &Access) {
    set(table, "url", Some(&format!("{}{path}", access.hub)));
    set(table, "token", access.token);
    set(table, "pin_sha256", access.pin_sha256);
    set(table, "ca", access.ca);
}

fn table<'a, 'i>(parent: &'a DeTable<'i>, key: &str) -> Option<&'a DeTable<'i>> {
    parent.get(key)?.get_ref().as_table()
}

fn open<'a, 'i>(parent: &'a mut DeTable<'i>, key: &'static str) -> Option<&'a mut DeTable<'i>> {
    if !parent.contains_key(key) {
        parent.insert(Spanned::new(0..0, key.into()), Spanned::new(0..0, DeValue::Table(DeTable::default())));
    }
    if let DeValue::Table(table) = parent.get_mut(key)?.get_mut() { Some(table) } else { None }
}

fn set(table: &mut DeTable, key: &'static str, value: Option<&str>) {
    if let Some(value) = value {
        table.insert(Spanned::new(0..0, key.into()), text(value));
    }
}

fn text<'i>(value: &str) -> Spanned<DeValue<'i>> {
    Spanned::new(0..0, DeValue::String(value.to_owned().into()))
}

/// Gives a completed config the version of the text that it was made from.
pub fn mark(version: &str, completed: &str) -> String {
    format!("{MARK}{version}\n{completed}")
}

/// That version, if a hub has completed this config.
pub fn marked(text: &str) -> Option<&str> {
    let version = text.strip_prefix(MARK)?.lines().next()?;
    (version.len() == VERSION_DIGITS && version.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(version)
}

/// The short name of a config's text: the same however it was saved, and on whichever device a hub completed it for.
pub fn version(text: &str) -> String {
    let own = || {
        let lines = Vec::from_iter(text.lines().filter(|line| !line.is_empty()));
        let digest = ring::digest::digest(&ring::digest::SHA256, without_coordinates(&lines.join("\n")).as_bytes());
        hex::encode(digest)[..VERSION_DIGITS].into()
    };
    marked(text).map_or_else(own, String::from)
}

/// Records carry the version. Whoever knows the rest of a config could find its zones by trying coordinates.
fn without_coordinates(text: &str) -> String {
    let mut follows_key = false;
    let kept = text.split_inclusive('=').map(|part| {
        let is_number = |c: char| c.is_ascii_digit() || " \t+-._eE".contains(c);
        let kept = if follows_key { part.trim_start_matches(is_number) } else { part };
        let key = part.trim_end_matches(['=', ' ', '\t', '"', '\'']);
        follows_key = key.ends_with("lat") || key.ends_with("lon");
        kept
    });
    kept.collect()
}
