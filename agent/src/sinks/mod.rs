//! Sinks: where records go.

use crate::config::{self, Section};

pub struct SinkConfig {
    pub name: String,
    url: Option<String>,
}

impl SinkConfig {
    pub fn read(name: &str, section: &Section) -> config::Result<Self> {
        Ok(Self { name: name.into(), url: section.get("url")? })
    }

    pub fn shares_file_with(&self, other: &Self) -> bool {
        self.url == other.url
    }
}
