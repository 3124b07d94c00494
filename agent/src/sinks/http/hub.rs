//! Posts each batch to Umfeld's hub, and takes only its receipt as proof.

use std::time::Duration;

use async_trait::async_trait;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::{StatusCode, Url};
use tokio::sync::watch;
use umfeld_model::{
    api::{DEVICE_HEADER, EVERY_HEADER, Problem, QUEUED_HEADER, Receipt, Rejection},
    format::{Format, HUB_FORMATS},
};

use super::{Http, REPLY_BYTES, contact::Contact, reply::Reply, settings::Settings};
use crate::{
    clock::Uptime,
    config::{self, Section, Setting},
    sensors::Trouble,
    sinks::{Credentials, Failure, FailureKind, Sender, Tally, Transport},
};

pub const SETTINGS: &[Setting] = &[Setting {
    name: "hub",
    default: "whether the URL's path ends in `/v1/records`",
    about: "Whether the endpoint is [Umfeld's hub](#a-hub).",
}];

/// A receipt may reject each record, up to the hub's limit, with a reason of this size.
const REJECTION_BYTES: usize = 1 << 10;
const REJECTIONS: u64 = 10_000;

pub struct Hub {
    http: Http,
    every: Duration,
    /// Percent-encoded.
    device: Option<String>,
    contact: Option<Contact>,
}

pub fn is_hub(section: &Section, url: &Url) -> config::Result<bool> {
    Ok(section.get("hub")?.unwrap_or_else(|| url.scheme().starts_with("http") && url.path().ends_with("/v1/records")))
}

pub fn check_format(section: &Section, format: Format) -> config::Result<()> {
    if HUB_FORMATS.contains(&format) {
        return Ok(());
    }
    let names = Vec::from_iter(HUB_FORMATS.iter().map(|format| format.name)).join(", ");
    let help = format!("use one of {names}; or set hub = false if the endpoint is something else");
    Err(section.error("format", "a hub cannot read this format").help(help))
}

impl Hub {
    pub(super) fn new(http: Http, every: Duration) -> Self {
        Self { http, every, device: None, contact: None }
    }

    async fn upload(
        &mut self,
        body: Vec<u8>,
        records: u64,
        mut headers: Vec<(&'static str, String)>,
    ) -> Result<Vec<Rejection>, Failure> {
        headers.extend(self.device.clone().map(|device| (DEVICE_HEADER, device)));
        let reply_bytes = REPLY_BYTES + records.min(REJECTIONS) as usize * REJECTION_BYTES;
        self.http.post(body, &headers, reply_bytes, |reply| judge(reply, records)).await
    }
}

#[async_trait(?Send)]
impl Transport for Hub {
    async fn send(&mut self, body: Vec<u8>) -> Result<(), Failure> {
        self.upload(body, 0, Vec::new()).await.map(drop)
    }

    async fn send_batch(&mut self, body: Vec<u8>, tally: Tally) -> Result<Vec<Rejection>, Failure> {
        let every = self.contact.as_mut().map_or(self.every, |contact| contact.begin(tally.records > 0));
        let every_s = every.as_millis().div_ceil(1000);
        let headers = vec![(QUEUED_HEADER, tally.queued.to_string()), (EVERY_HEADER, every_s.to_string())];
        self.upload(body, tally.records, headers).await.inspect_err(|failure| {
            if let (Some(contact), FailureKind::Passing { retry_after: Some(wait) }) = (&self.contact, failure.kind) {
                contact.keep_quiet(wait);
            }
        })
    }

    fn introduce(&mut self, _: &str, sender: &Sender) -> bool {
        self.device = Some(utf8_percent_encode(sender.device, NON_ALPHANUMERIC).to_string());
        self.contact = Some(Contact::new(sender.clock.clone(), self.every));
        true
    }

    fn upkeep(&self) -> Option<watch::Receiver<Uptime>> {
        self.contact.as_ref().map(Contact::due)
    }

    fn end_round(&mut self) {
        self.http.end_round();
    }

    fn compressed(&self, body: Vec<u8>) -> Vec<u8> {
        self.http.compressed(body)
    }

    fn remote_host(&self) -> Option<&str> {
        self.http.remote_host()
    }

    fn hub(&self) -> Option<&Settings> {
        Some(&self.http.settings)
    }

    fn disconnect(&mut self) {
        self.http.disconnect();
    }

    fn prepare(&mut self) -> Result<(), Trouble> {
        self.http.prepare()
    }

    fn credentials(&self) -> Result<Option<Credentials>, Trouble> {
        self.http.credentials()
    }

    /// An empty upload tests all but the records.
    async fn probe(&mut self) -> Result<(), Trouble> {
        let sent = self.send(Vec::new()).await;
        self.disconnect();
        sent.map_err(|failure| failure.trouble)
    }
}

fn judge(mut reply: Reply, records: u64) -> Result<Vec<Rejection>, Failure> {
    let problem = serde_json::from_str::<Problem>(&reply.body).ok().filter(|_| !reply.status.is_success());
    let remedy = match reply.status {
        StatusCode::UNAUTHORIZED => Some("get a new token or enrolment link from whoever runs the hub"),
        StatusCode::FORBIDDEN => Some("use a token that may write as this device"),
        _ => None,
    };
    let remedy = remedy.filter(|_| problem.is_some());
    reply.body = problem.map_or(reply.body, |problem| problem.error);
    reply.judge().map_err(|mut failure| {
        if let Some(remedy) = remedy {
            failure.trouble.remedy = format!("{remedy}; records are kept");
        }
        failure
    })?;
    let reason = match serde_json::from_str::<Receipt>(&reply.body) {
        Ok(receipt) if receipt.accounts_for(records) => return Ok(receipt.rejected),
        Ok(_) => "the receipt is not for the records that were sent".into(),
        Err(_) => format!("the endpoint answered {}, but not with a hub's receipt", reply.status),
    };
    let remedy = "check the network and the sink's `url`, or set hub = false if it is no hub; records are kept";
    Err(Failure::passing(reason, remedy))
}
