//! The configs that the admin has written, and what a device gets of them.

use std::{fmt, ops::Range, str::FromStr};

use serde::{Deserialize, Serialize};
use toml::de::{DeTable, Deserializer};
use umfeld_client::fleet::{Access, Proof, complete, mark, marked, reserved_key, version};
use umfeld_model::{Text, Time};
use utoipa::ToSchema;

use super::check;
use crate::{Hub, Refusal, limits, now, refusal::Result, seams::Change};

const CONFIG: &str = "config/";

/// Whom a config is for. As text it is `default`, `group:NAME` or `device:NAME`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Audience {
    Default,
    Group(Text),
    Device(Text),
}

/// As the admin wrote it. It holds no device's token.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct StoredConfig {
    #[schema(value_type = String, example = "group:pilot")]
    pub audience: Audience,
    /// What `umfeld check` prints for the text, and every device reports.
    pub version: String,
    #[schema(value_type = String, format = DateTime)]
    pub changed: Time,
    pub text: String,
}

impl Audience {
    /// In the order in which they count.
    pub(super) fn of(device: &Text, group: Option<Text>) -> impl Iterator<Item = Self> {
        [Some(Self::Device(device.clone())), group.map(Self::Group), Some(Self::Default)].into_iter().flatten()
    }

    pub(super) fn key(&self) -> String {
        format!("{CONFIG}{self}")
    }
}

impl fmt::Display for Audience {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Default => f.write_str("default"),
            Self::Group(name) => write!(f, "group:{name}"),
            Self::Device(name) => write!(f, "device:{name}"),
        }
    }
}

impl FromStr for Audience {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self> {
        match text.split_once(':') {
            Some(("group", name)) => check("group", name).map(|()| Self::Group(name.into())),
            Some(("device", name)) => check("device's name", name).map(|()| Self::Device(name.into())),
            None if text == "default" => Ok(Self::Default),
            _ => Err(Refusal::invalid("a config is for `default`, `group:NAME` or `device:NAME`")),
        }
    }
}

impl From<Audience> for String {
    fn from(audience: Audience) -> Self {
        audience.to_string()
    }
}

impl TryFrom<String> for Audience {
    type Error = Refusal;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

/// The text with all that a device needs to reach the hub. A refusal names the line.
fn completed(text: &str, access: &Access) -> Result<String> {
    let at = |span: Option<Range<usize>>, fault: &str| {
        let before = span.and_then(|span| text.get(..span.start)).unwrap_or_default();
        let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
        Refusal::invalid(format_args!("line {}, column {column}: {fault}", before.matches('\n').count() + 1))
    };
    let mut config = DeTable::parse(text).map_err(|error| at(error.span(), error.message()))?;
    if let Some((key, span)) = reserved_key(config.get_ref()) {
        return Err(at(Some(span), &format!("the hub sets `{key}` for each device; remove it")));
    }
    complete(config.get_mut(), access).ok_or_else(|| Refusal::invalid("`sinks` and `sinks.hub` must be tables"))?;
    let table =
        toml::Table::deserialize(Deserializer::from(config)).map_err(|error| at(error.span(), error.message()))?;
    toml::to_string(&table).map_err(Refusal::invalid)
}

impl Hub {
    /// Devices get it at their next poll. It refuses what is not TOML, or sets what the hub does, with the line.
    pub async fn set_config(&self, audience: &Audience, text: &str) -> Result<StoredConfig> {
        let text = text.trim_start_matches('\u{feff}');
        if text.len() > limits::CONFIG_BYTES {
            return Err(Refusal::invalid(format_args!("over the limit of {} KiB", limits::CONFIG_BYTES >> 10)));
        }
        // It would stop all collection. More likely, something went wrong on its way here.
        if text.trim().is_empty() {
            return Err(Refusal::invalid("the config is empty"));
        }
        if marked(text).is_some() {
            return Err(Refusal::invalid("line 1, column 1: the hub writes this comment; remove it"));
        }
        completed(text, &Access::default())?;
        let audience: Audience = audience.to_string().parse()?;
        let config = StoredConfig { audience, version: version(text), changed: now(), text: text.into() };
        self.in_turn(|hub| async move {
            if let Audience::Device(device) = &config.audience {
                hub.check_known(device).await?;
            }
            hub.store.write(&[Change::json(config.audience.key(), &config)]).await?;
            Ok(config)
        })
        .await
    }

    /// The one that was set for just this audience.
    pub async fn config(&self, audience: &Audience) -> Result<StoredConfig> {
        let config = self.store.get_json(&audience.key()).await?;
        config.ok_or_else(|| Refusal::not_found(format_args!("there is no config for {audience}")))
    }

    /// The default, then groups, then devices.
    pub async fn configs(&self) -> Result<Vec<StoredConfig>> {
        let mut all = Vec::from_iter(self.store.list_json::<StoredConfig>(CONFIG).await?.into_iter().map(|(_, it)| it));
        all.sort_by(|a, b| a.audience.cmp(&b.audience));
        Ok(all)
    }

    /// Its devices get the next one that counts for them. With none, they keep what they run.
    pub async fn remove_config(&self, audience: &Audience) -> Result<()> {
        self.config(audience).await?;
        Ok(self.store.write(&[Change::Remove(audience.key())]).await?)
    }

    /// `token` is the one that the device has just shown, which is how the hub need not keep it.
    pub(crate) async fn config_for(&self, device: &Text, token: &str) -> Result<String> {
        for audience in Audience::of(device, self.membership(device).await?.group) {
            if let Some(StoredConfig { text, version, .. }) = self.store.get_json(&audience.key()).await? {
                let address = self.address()?;
                let pin = if let Proof::Pin(pin) = address.proof { Some(hex::encode(pin)) } else { None };
                let (pin_sha256, ca) = (pin.as_deref(), address.ca.as_deref());
                let access = Access { hub: &address.url, device: Some(device), token: Some(token), pin_sha256, ca };
                return Ok(mark(&version, &completed(&text, &access)?));
            }
        }
        Err(Refusal::not_found("the hub has no config for this device yet"))
    }
}
