//! The stored surveys, which together make the one that devices are located in.

use std::{collections::BTreeMap, io::BufRead, sync::Arc};

use anyhow::Context;
use serde::{Deserialize, Serialize};
use tokio::{sync::Mutex, task::spawn_blocking};
use umfeld_model::{
    Text, Time,
    fingerprint::{Sample, Survey},
};
use utoipa::ToSchema;

use crate::{
    Hub, Refusal,
    access::{Client, Scope, random},
    ingest::each_record,
    limits, now,
    refusal::Result,
    seams::{Change, Store},
};

const SURVEY: &str = "survey/";
const SCANS: &str = "survey-scans/";

/// Held from checking a change until the store and the devices have it.
pub type Surveys = Arc<Mutex<()>>;

/// One upload of scans.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
#[schema(as = Survey)]
pub struct Stored {
    pub id: String,
    #[schema(value_type = String)]
    pub owner: Text,
    /// That of the owner's token. Erasing it removes the survey.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub device: Option<Text>,
    #[schema(value_type = String, format = DateTime)]
    pub created: Time,
    pub scans: usize,
    /// The nodes of all its scans.
    pub readings: usize,
    /// The number of scans of each place that has a name.
    pub places: BTreeMap<String, usize>,
}

/// The scans with a label among JSON lines, and how many have none.
pub fn read_samples(lines: impl BufRead) -> anyhow::Result<(Vec<Sample>, u64)> {
    let (mut samples, mut unlabelled) = (Vec::new(), 0);
    each_record(lines, |record| {
        match Sample::of(record).map_err(anyhow::Error::msg)? {
            Some(sample) => samples.push(sample),
            None => unlabelled += u64::from(record.nodes.is_some()),
        }
        Ok(())
    })?;
    anyhow::ensure!(
        samples.iter().any(|sample| sample.print.nodes().len() > 0),
        "no scan has both `nodes` with a `mac`, and `values` with a `place`, `x` and `y`, or `lat` and `lon`"
    );
    Ok((samples, unlabelled))
}

/// `None` if there is no survey.
pub async fn load(store: &(dyn Store + 'static)) -> anyhow::Result<Option<Survey>> {
    let stored = store.list(SCANS).await?;
    let build = move || {
        let mut samples = Vec::new();
        for (id, json) in stored {
            let damaged = || format!("the stored survey {id:?} is damaged");
            samples.append(&mut serde_json::from_slice::<Vec<Sample>>(&json).with_context(damaged)?);
        }
        Ok((!samples.is_empty()).then(|| Survey::new(&samples)))
    };
    spawn_blocking(build).await?
}

fn removal(Stored { id, .. }: &Stored) -> [Change; 2] {
    [SURVEY, SCANS].map(|prefix| Change::Remove(format!("{prefix}{id}")))
}

fn is_own(client: &Client, survey: &Stored) -> bool {
    client.has(Scope::Admin) || client.name == survey.owner
}

impl Hub {
    /// The client's own, oldest first. The admin owns all.
    pub async fn surveys(&self, client: &Client) -> Result<Vec<Stored>> {
        client.require(Scope::Survey)?;
        let mut surveys = self.all_surveys().await?;
        surveys.retain(|survey| is_own(client, survey));
        surveys.sort_by_key(|survey| survey.created);
        Ok(surveys)
    }

    pub async fn add_survey(&self, client: &Client, samples: Vec<Sample>) -> Result<Stored> {
        client.require(Scope::Survey)?;
        let mut places = BTreeMap::new();
        for name in samples.iter().filter_map(|sample| sample.label.get("place")) {
            *places.entry(name.to_string()).or_default() += 1;
        }
        let survey = Stored {
            id: hex::encode(random::<8>()),
            owner: client.name.clone(),
            device: client.device.clone(),
            created: now(),
            scans: samples.len(),
            readings: samples.iter().map(|sample| sample.print.nodes().len()).sum(),
            places,
        };
        let (id, size) = (&survey.id, |survey: &Stored| survey.scans + survey.readings);
        let (head, key) = (Change::json(format!("{SURVEY}{id}"), &survey), format!("{SCANS}{id}"));
        let scans = spawn_blocking(move || Change::json(key, &samples)).await.map_err(anyhow::Error::from)?;
        self.edit_surveys(|all| match all.iter().map(size).sum::<usize>() + size(&survey) {
            0..=limits::SURVEY_SIZE => Ok(vec![head, scans]),
            _ => Err(Refusal::conflict(format_args!(
                "all surveys together may have {} scans and nodes; remove some",
                limits::SURVEY_SIZE
            ))),
        })
        .await?;
        Ok(survey)
    }

    pub async fn remove_survey(&self, client: &Client, id: &str) -> Result<()> {
        client.require(Scope::Survey)?;
        self.edit_surveys(|all| match all.iter().find(|survey| survey.id == id && is_own(client, survey)) {
            Some(survey) => Ok(removal(survey).into()),
            None => Err(Refusal::not_found(format_args!("the token has no survey {id:?}"))),
        })
        .await
    }

    pub(crate) async fn remove_surveys_of(&self, device: &Text) -> Result<()> {
        let is_its = |survey: &&Stored| survey.device.as_ref() == Some(device);
        self.edit_surveys(|all| Ok(all.iter().filter(is_its).flat_map(removal).collect())).await
    }

    async fn all_surveys(&self) -> Result<Vec<Stored>> {
        Ok(self.store.list_json(SURVEY).await?.into_iter().map(|(_, survey)| survey).collect())
    }

    async fn edit_surveys(&self, edit: impl FnOnce(&[Stored]) -> Result<Vec<Change>>) -> Result<()> {
        let alone = self.surveys.clone().lock_owned().await;
        let (hub, changes) = (self.clone(), edit(&self.all_surveys().await?)?);
        if changes.is_empty() {
            return Ok(());
        }
        // A caller that goes away must not leave the store and the devices at odds.
        let carry_out = async move {
            let _alone = alone;
            hub.store.write(&changes).await?;
            let survey = load(&*hub.store).await?;
            let old = hub.live.lock().devices.locate_in(survey);
            drop(old);
            anyhow::Ok(())
        };
        Ok(tokio::spawn(carry_out).await.map_err(anyhow::Error::from)??)
    }
}
