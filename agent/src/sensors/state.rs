//! The state that a sensor is in, and why.

use std::{fmt, io, path::Path};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Working,
    /// Nothing is wrong, and there is nothing to read yet.
    Waiting,
    /// The machine has no such device or service.
    Absent,
    /// A permission is missing.
    Denied,
    /// The radio is switched off.
    Blocked,
    /// The system allows fewer readings than were asked for.
    Throttled,
    /// The device claims to work, and gives no data.
    Stale,
    Failed,
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// A state with its reason and remedy.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Condition {
    pub state: State,
    pub reason: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub remedy: String,
}

/// A condition that keeps a sensor from giving a reading.
pub type Trouble = Condition;

impl Condition {
    pub fn new(state: State, reason: impl Into<String>, remedy: impl Into<String>) -> Self {
        Self { state, reason: reason.into(), remedy: remedy.into() }
    }

    /// What failing to read a kernel file means.
    pub fn reading(path: &Path, error: &io::Error) -> Self {
        let (state, remedy) = match error.kind() {
            io::ErrorKind::NotFound => (State::Absent, "mount /proc and /sys, or take the sensor out of the config"),
            io::ErrorKind::PermissionDenied => (State::Denied, "let the agent's user read the file"),
            _ => (State::Failed, "look for driver errors in the kernel log"),
        };
        Self::new(state, format!("cannot read {}: {error}", path.display()), remedy)
    }

    /// The machine has no `device`.
    pub fn no(device: &str) -> Self {
        Self::new(State::Absent, format!("no {device} found"), "if there is one, check that its driver is loaded")
    }
}

impl fmt::Display for Condition {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.state, umfeld_model::printable(&self.reason))?;
        if !self.remedy.is_empty() {
            write!(f, "\n  remedy: {}", umfeld_model::printable(&self.remedy))?;
        }
        Ok(())
    }
}
