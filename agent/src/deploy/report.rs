//! What a hub is told of its config. It goes with the polls, since there may be no sink, or one that has to wait.

use serde::{Deserialize, Serialize};
use umfeld_client::fleet::{Report, Verdict};

use super::{Deployment, Outcome, version};

const REASON_BYTES: usize = 400;

/// A fetched file that is not in force.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Unused {
    pub version: String,
    pub verdict: Verdict,
    pub reason: Option<String>,
}

impl Unused {
    pub fn new(file: &[u8], verdict: Verdict, reason: Option<String>) -> Self {
        let reason = reason.map(|text| text[..text.floor_char_boundary(REASON_BYTES)].replace("\n  help:", ";"));
        Self { version: version(&String::from_utf8_lossy(file)), verdict, reason }
    }

    pub fn of(file: &[u8], offered: &anyhow::Result<Outcome>) -> Option<Self> {
        let verdict = match offered {
            Ok(Outcome::Unchanged | Outcome::Applied) => return None,
            Ok(Outcome::Proposed(_) | Outcome::Deferred) => Verdict::Waiting,
            Ok(Outcome::Declined(_)) => Verdict::Declined,
            Err(_) => Verdict::Failed,
        };
        Some(Self::new(file, verdict, offered.as_ref().err().map(|error| format!("{error:#}"))))
    }

    pub fn report(self, running: Option<String>) -> Report {
        Report { running, unused: Some(self.version), verdict: Some(self.verdict), reason: self.reason }
    }
}

impl Deployment {
    pub(super) fn report(&self) -> Report {
        let state = self.state();
        let running = state.last_good().map(|texts| version(texts.latest()));
        match state.unused.clone() {
            Some(unused) => unused.report(running),
            None => Report { running, ..Report::default() },
        }
    }
}
