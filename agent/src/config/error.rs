//! A mistake in the config file.

use std::{fmt, ops::Range, path::Path};

use umfeld_model::printable;

/// It names the line but never shows it: the line may hold a secret, and errors go to logs.
#[derive(Debug)]
pub struct ConfigError {
    span: Option<Range<usize>>,
    file: String,
    /// Such as `:3:1`.
    position: String,
    message: Box<str>,
    /// Lines that show the spot in a filter.
    excerpt: Option<Box<[String; 2]>>,
    help: Option<String>,
}

impl ConfigError {
    pub(super) fn new(span: Option<Range<usize>>, message: impl Into<Box<str>>) -> Self {
        Self { span, file: String::new(), position: String::new(), message: message.into(), excerpt: None, help: None }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// For a text that is in no file.
    pub fn named(self, name: &str) -> Self {
        Self { file: name.into(), ..self }
    }

    pub fn without_line(self) -> Self {
        Self { position: String::new(), ..self }
    }

    pub fn excerpt(self, lines: [String; 2]) -> Self {
        Self { excerpt: Some(lines.into()), ..self }
    }

    pub(super) fn in_file(mut self, file: &Path, text: &str) -> Self {
        self.file = file.display().to_string();
        if let Some(before) = self.span.as_ref().and_then(|span| text.get(..span.start)) {
            let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
            self.position = format!(":{}:{column}", before.matches('\n').count() + 1);
        }
        self
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}{}: {}", self.file, self.position, printable(&self.message))?;
        self.excerpt.as_deref().into_iter().flatten().try_for_each(|line| write!(f, "\n    {line}"))?;
        self.help.iter().try_for_each(|help| write!(f, "\n  help: {}", printable(help)))
    }
}

impl std::error::Error for ConfigError {}
