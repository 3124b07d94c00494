//! Single-use links, of which only the digests of their codes are stored.

use std::time::Duration;

use axum::http::StatusCode;
use serde::{Deserialize, Serialize};
use umfeld_client::fleet::{Claim, Link, Welcome};
use umfeld_model::{Text, Time, api::Span};
use utoipa::ToSchema;

use super::{check, members::Membership};
use crate::{
    Hub, Refusal,
    access::{ADMIN, Client, digest, random},
    events::HUB,
    limits, now,
    refusal::Result,
    seams::Change,
};

pub(super) const ENROLMENT: &str = "enrolment/";
const USUAL_LIFE: Duration = Duration::from_secs(30 * 24 * 3600);

/// Asks for links.
#[derive(Clone, Debug, Default, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct NewEnrolments {
    /// One link for each. `P01..P50` stands for fifty. A label becomes the device's name, if that is free.
    pub labels: Vec<String>,
    /// So many links without a label. With neither, one.
    pub count: Option<usize>,
    #[schema(value_type = Option<String>)]
    pub group: Option<Text>,
    /// 30 days by default.
    #[schema(value_type = Option<String>, example = "30d")]
    pub expires_in: Option<Span>,
}

/// A link, without its code.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Enrolment {
    /// For revoking it.
    pub id: String,
    #[schema(value_type = Option<String>)]
    pub label: Option<Text>,
    #[schema(value_type = Option<String>)]
    pub group: Option<Text>,
    #[schema(value_type = String, format = DateTime)]
    pub created: Time,
    #[schema(value_type = String, format = DateTime)]
    pub expires: Time,
    /// The device that has used it.
    #[schema(value_type = Option<String>)]
    pub device: Option<Text>,
}

/// A link with its code, which the hub does not keep.
#[derive(Clone, Debug, Serialize, Deserialize, ToSchema)]
pub struct Invitation {
    #[serde(flatten)]
    pub enrolment: Enrolment,
    /// For the QR code, for `umfeld enrol`, and for pasting into the app. A browser shows its page.
    pub link: String,
    /// Opens the app.
    pub app_link: String,
}

impl Enrolment {
    /// `open`, `used` or `expired`.
    pub fn state(&self) -> &'static str {
        match self.device {
            Some(_) => "used",
            None if self.expires <= now() => "expired",
            None => "open",
        }
    }

    fn check_open(&self) -> Result<()> {
        match self.state() {
            "open" => Ok(()),
            "used" => Err(Refusal::new(StatusCode::GONE, "the link has been used; ask for a new one")),
            _ => Err(Refusal::new(StatusCode::GONE, "the link has expired; ask for a new one")),
        }
    }

    fn stored(&self) -> Change {
        Change::json(format!("{ENROLMENT}{}", self.id), self)
    }
}

impl NewEnrolments {
    fn each_label(&self) -> Result<Vec<Option<Text>>> {
        let named = self.labels.iter().flat_map(|label| expand(label.trim())).map(|label| Some(label.into()));
        let unnamed = std::iter::repeat_n(None, self.count.unwrap_or(self.labels.is_empty().into()));
        let all: Vec<Option<Text>> = named.chain(unnamed).take(limits::ENROLMENTS_AT_ONCE + 1).collect();
        if !(1..=limits::ENROLMENTS_AT_ONCE).contains(&all.len()) {
            return Err(Refusal::invalid(format_args!("ask for 1 to {} links at once", limits::ENROLMENTS_AT_ONCE)));
        }
        for label in all.iter().flatten() {
            check("label", label)?;
            if label.contains("..") || label.contains('…') {
                return Err(Refusal::invalid(format_args!("{label:?} is no range; write one like P01..P50")));
            }
        }
        Ok(all)
    }
}

/// The labels of a range, or else the label itself.
fn expand(label: &str) -> Box<dyn Iterator<Item = String> + '_> {
    fn split(end: &str) -> (&str, &str) {
        end.split_at(end.trim_end_matches(|c: char| c.is_ascii_digit()).len())
    }
    let range = || {
        let (first, last) = ["...", "..", "…"].into_iter().find_map(|dots| label.split_once(dots))?;
        let ((prefix, from), (again, to)) = (split(first), split(last));
        let (numbers, width) = (from.parse::<u32>().ok()?..=to.parse().ok()?, from.len().min(64));
        let is_sound = !numbers.is_empty() && (again == prefix || again.is_empty());
        is_sound.then(|| numbers.map(move |number| format!("{prefix}{number:0width$}")))
    };
    match range() {
        Some(labels) => Box::new(labels),
        None => Box::new(std::iter::once(label.into())),
    }
}

/// A code has 128 random bits, so its digest cannot be searched.
fn id_of(code: &str) -> String {
    digest(code)[..32].into()
}

impl Hub {
    /// Makes links, in the order of their labels. Show [`Address::warning`](super::Address::warning) with them.
    pub async fn invite(&self, wanted: &NewEnrolments) -> Result<Vec<Invitation>> {
        wanted.group.iter().try_for_each(|group| check("group", group))?;
        let created = now();
        let expires =
            Time::saturating(created.millis().saturating_add(wanted.expires_in.unwrap_or(Span(USUAL_LIFE)).millis()));
        let invite = |label| {
            let (code, group) = (hex::encode(random::<16>()), wanted.group.clone());
            self.invitation_of(Enrolment { id: id_of(&code), label, group, created, expires, device: None }, code)
        };
        let all: Vec<_> = wanted.each_label()?.into_iter().map(invite).collect::<Result<_>>()?;
        self.store.write(&Vec::from_iter(all.iter().map(|invitation| invitation.enrolment.stored()))).await?;
        Ok(all)
    }

    /// What a link's page shows. It uses nothing up. The refusal says whether the link is unknown, used or expired.
    pub async fn invitation(&self, code: &str) -> Result<Invitation> {
        let enrolment = self.enrolment_by(code).await?;
        enrolment.check_open()?;
        self.invitation_of(enrolment, code.into())
    }

    /// The oldest first, and then by label.
    pub async fn enrolments(&self) -> Result<Vec<Enrolment>> {
        let mut all = Vec::from_iter(self.store.list_json::<Enrolment>(ENROLMENT).await?.into_iter().map(|(_, it)| it));
        all.sort_by(|a, b| (a.created, &a.label).cmp(&(b.created, &b.label)));
        Ok(all)
    }

    /// Removes a link that has not been used.
    pub async fn revoke_enrolment(&self, id: &str) -> Result<()> {
        let key = format!("{ENROLMENT}{id}");
        self.in_turn(|hub| async move {
            match hub.store.get_json(&key).await? {
                None => Err(Refusal::not_found("there is no such link")),
                Some(Enrolment { device: Some(device), .. }) => Err(Refusal::conflict(format_args!(
                    "the device {device:?} has used the link; revoke its token, or erase it"
                ))),
                Some(_) => Ok(hub.store.write(&[Change::Remove(key)]).await?),
            }
        })
        .await
    }

    /// The token follows from the claim. So the same claim gets the same answer for as long as that token holds.
    pub(crate) async fn redeem(&self, Claim { code, secret }: Claim) -> Result<Welcome> {
        if secret.len() < 16 {
            return Err(Refusal::invalid("the device's secret has fewer than 16 characters"));
        }
        self.in_turn(|hub| async move {
            let (mut enrolment, ca) = (hub.enrolment_by(&code).await?, hub.address()?.ca.clone());
            let token = format!("um_{}", digest(&format!("{code}/{secret}")));
            if hub.admit(&token).is_err() {
                enrolment.check_open()?;
                let device = hub.free_name(enrolment.label.as_deref()).await?;
                enrolment.device = Some(device.clone());
                let Enrolment { label, group, .. } = enrolment.clone();
                let membership = Membership { label, group, enrolled: Some(now()), token: Some(digest(&token)) };
                let with = vec![enrolment.stored(), membership.stored(&device)];
                let client = Client { device: Some(device.clone()), ..Client::named(&device) };
                hub.issue_with(client, token.clone(), with).await?;
                hub.note_contact(&device, |_| {});
            }
            let device = enrolment.device.unwrap_or_default().into();
            Ok(Welcome { device, token, label: enrolment.label.map(Into::into), ca })
        })
        .await
    }

    async fn enrolment_by(&self, code: &str) -> Result<Enrolment> {
        let found = self.store.get_json(&format!("{ENROLMENT}{}", id_of(code))).await?;
        found.ok_or_else(|| Refusal::not_found("the link is unknown, or was revoked; ask for a new one"))
    }

    fn invitation_of(&self, enrolment: Enrolment, code: String) -> Result<Invitation> {
        let address = self.address()?;
        let link = Link { hub: address.url.clone(), code, proof: address.proof };
        Ok(Invitation { enrolment, app_link: link.in_app(), link: link.to_string() })
    }

    /// The label, or that with a few random digits.
    async fn free_name(&self, label: Option<&str>) -> Result<Text> {
        let drawn = || match label {
            Some(label) => format!("{}-{}", &label[..label.floor_char_boundary(32)], hex::encode(random::<2>())),
            None => hex::encode(random::<8>()),
        };
        let mut name = label.map_or_else(drawn, String::from);
        while [HUB, ADMIN].contains(&name.as_str())
            || self.is_erased(&name)
            || self.token(&name).is_some()
            || self.knows(&name).await?
        {
            name = drawn();
        }
        Ok(name.into())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_keeps_its_width_and_a_bad_one_is_refused() {
        let labels = |label: &str| NewEnrolments { labels: vec![label.into()], ..Default::default() }.each_label();
        for range in ["P09..P11", "P09…P11", "P09...11"] {
            assert_eq!(labels(range).unwrap(), ["P09", "P10", "P11"].map(|label| Some(label.into())));
        }
        for bad in ["P9..P1", "P1..Q2", "..", "1..4000000000", "", "a\n1..2", "é..é"] {
            assert!(labels(bad).is_err(), "{bad}");
        }
    }
}
