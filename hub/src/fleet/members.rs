//! Each device's label and group, and whether it runs the config that is meant for it.

use std::collections::BTreeMap;

use axum::http::StatusCode;
use bytes::Bytes;
use serde::{Deserialize, Serialize};
use umfeld_client::fleet::{Report, Verdict};
use umfeld_model::{Text, Time};
use utoipa::ToSchema;

use super::{Audience, check, enrolment::ENROLMENT};
use crate::{Hub, Refusal, access::digest, context::Health, now, refusal::Result, seams::Change};

const MEMBER: &str = "member/";
/// The digests of erased devices' tokens, by which such a device can learn that it is erased.
const FAREWELL: &str = "farewell/";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Membership {
    pub label: Option<Text>,
    pub group: Option<Text>,
    pub enrolled: Option<Time>,
    /// The digest of the token that it got then.
    pub token: Option<String>,
}

/// A line of the fleet's table. [`Hub::fleet`] has the rest of the device's health.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Member {
    #[schema(value_type = String)]
    pub id: Text,
    #[schema(value_type = Option<String>)]
    pub label: Option<Text>,
    #[schema(value_type = Option<String>)]
    pub group: Option<Text>,
    /// When it redeemed a link, if it came that way.
    #[schema(value_type = Option<String>, format = DateTime)]
    pub enrolled: Option<Time>,
    #[schema(value_type = String, format = DateTime)]
    pub last_contact: Time,
    pub silent: bool,
    pub records: u64,
    pub backlog: Option<u64>,
    /// The config that is meant for it, and its version.
    #[schema(value_type = Option<String>)]
    pub config_from: Option<Audience>,
    pub wanted_version: Option<String>,
    /// The version that it runs, by its own word.
    pub running_version: Option<String>,
    pub config_state: ConfigState,
    /// Why the config failed, in the device's words.
    pub config_reason: Option<String>,
}

/// Whether a device runs the config that is meant for it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum ConfigState {
    /// The hub has no config for it, or it is not enrolled and has never asked for one.
    Unmanaged,
    Current,
    /// It has yet to fetch it, or to say how that went.
    Pending,
    WaitingForConsent,
    Declined,
    Failed,
}

impl ConfigState {
    /// For people.
    pub fn words(self) -> &'static str {
        match self {
            Self::Unmanaged => "unmanaged",
            Self::Current => "current",
            Self::Pending => "pending",
            Self::WaitingForConsent => "waiting for consent",
            Self::Declined => "declined",
            Self::Failed => "failed",
        }
    }

    fn of(report: &Report, wanted: &Option<String>) -> Self {
        // Texts that differ only in coordinates have the same version, so the bad news comes first.
        match report.verdict.filter(|_| report.unused == *wanted) {
            _ if wanted.is_none() => Self::Unmanaged,
            Some(Verdict::Waiting) => Self::WaitingForConsent,
            Some(Verdict::Declined) => Self::Declined,
            Some(Verdict::Failed) => Self::Failed,
            None if report.running == *wanted => Self::Current,
            None => Self::Pending,
        }
    }
}

impl Membership {
    pub fn stored(&self, device: &str) -> Change {
        Change::json(format!("{MEMBER}{device}"), self)
    }
}

impl Hub {
    /// Every device of [`Hub::fleet`], in the same order, with any that has enrolled and not been heard since.
    pub async fn members(&self) -> Result<Vec<Member>> {
        let versions = BTreeMap::from_iter(self.configs().await?.into_iter().map(|it| (it.audience, it.version)));
        let mut all =
            BTreeMap::from_iter(self.fleet().into_iter().map(|(id, health)| (id, (health, Membership::default()))));
        for (id, membership) in self.store.list_json::<Membership>(MEMBER).await? {
            if !self.is_erased(&id) {
                let unheard = Health { last_contact: membership.enrolled.unwrap_or_default(), ..Health::default() };
                all.entry(id.into()).or_insert((unheard, Membership::default())).1 = membership;
            }
        }
        let member = |(id, (health, Membership { label, group, enrolled, .. })): (Text, (Health, _))| {
            let is_managed = enrolled.is_some() || health.config_report.is_some();
            let config_from = Audience::of(&id, group.clone()).find(|it| is_managed && versions.contains_key(it));
            let wanted_version = config_from.as_ref().map(|audience| versions[audience].clone());
            let report = health.config_report.clone().unwrap_or_default();
            let config_state = ConfigState::of(&report, &wanted_version);
            Member {
                last_contact: health.last_contact,
                silent: health.is_silent(now()),
                records: health.records,
                backlog: health.queued,
                running_version: report.running.or(health.config_version.map(Into::into)),
                config_reason: report.reason.filter(|_| config_state == ConfigState::Failed),
                id,
                label,
                group,
                enrolled,
                config_from,
                wanted_version,
                config_state,
            }
        };
        Ok(all.into_iter().map(member).collect())
    }

    /// Puts all of the devices into the group, or into none. An unknown device changes nothing.
    pub async fn move_devices(&self, devices: Vec<Text>, group: Option<Text>) -> Result<()> {
        group.iter().try_for_each(|group| check("group", group))?;
        self.in_turn(|hub| async move {
            let mut changes = Vec::new();
            for device in &devices {
                hub.check_known(device).await?;
                changes.push(Membership { group: group.clone(), ..hub.membership(device).await? }.stored(device));
            }
            Ok(hub.store.write(&changes).await?)
        })
        .await
    }

    pub(super) async fn membership(&self, device: &str) -> Result<Membership> {
        Ok(self.store.get_json(&format!("{MEMBER}{device}")).await?.unwrap_or_default())
    }

    pub(crate) fn is_erased(&self, device: &str) -> bool {
        self.live.lock().devices.check_not_erased(device).is_err()
    }

    pub(super) async fn knows(&self, device: &str) -> Result<bool> {
        Ok(self.device(device).is_some()
            || self.store.get(&format!("{MEMBER}{device}")).await?.is_some()
            || self.tokens().iter().any(|token| token.client.device.as_deref() == Some(device)))
    }

    pub(super) async fn check_known(&self, device: &str) -> Result<()> {
        let is_known = !self.is_erased(device) && self.knows(device).await?;
        is_known.then_some(()).ok_or_else(|| Refusal::not_found(format_args!("there is no device {device:?}")))
    }

    /// A step of erasure, which is repeated after a crash.
    pub(crate) async fn forget_members(&self, devices: &[Text]) -> Result<()> {
        let _turn = self.roster.turn.lock().await;
        let mut changes = Vec::new();
        for device in devices {
            let token = self.membership(device).await?.token;
            changes.extend(token.map(|token| Change::Put(format!("{FAREWELL}{token}"), Bytes::new())));
            changes.extend([format!("{MEMBER}{device}"), Audience::Device(device.clone()).key()].map(Change::Remove));
        }
        for enrolment in self.enrolments().await? {
            // A spare link with the device's name as its label goes too.
            if enrolment.device.or(enrolment.label).is_some_and(|name| devices.contains(&name)) {
                changes.push(Change::Remove(format!("{ENROLMENT}{}", enrolment.id)));
            }
        }
        Ok(self.store.write(&changes).await?)
    }

    /// Whether the device that had this token is erased. A revoked token alone does not show that.
    pub(crate) async fn confirm_erasure(&self, token: &str) -> Result<()> {
        let (token, erasing) = (Some(digest(token)), self.live.lock().devices.erasing());
        for device in erasing {
            if self.membership(&device).await?.token == token {
                return Err(Refusal::unavailable("the hub is still erasing the device"));
            }
        }
        let farewell = self.store.get(&format!("{FAREWELL}{}", token.unwrap_or_default())).await?;
        farewell
            .map(drop)
            .ok_or_else(|| Refusal::new(StatusCode::UNAUTHORIZED, "the token is unknown: no erased device had it"))
    }
}
