//! The `umfeld-hub` program. Data goes to standard output, and messages to standard error.

mod remote;
mod serve;
mod token;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::Settings;

/// Keeps the context and history of Umfeld's devices, and notifies subscribers.
#[derive(Parser)]
#[command(name = "umfeld-hub", version)]
enum Command {
    /// Runs the hub
    Serve(Settings),
    /// Makes, lists and revokes tokens
    Token(token::Options),
}

pub fn main() -> ExitCode {
    match run(Command::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error)
            if error
                .downcast_ref()
                .is_some_and(|error: &std::io::Error| error.kind() == std::io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            format!("error: {error:#}").lines().for_each(|line| eprintln!("{}", umfeld_model::printable(line)));
            ExitCode::FAILURE
        }
    }
}

#[tokio::main]
async fn run(command: Command) -> Result<()> {
    match command {
        Command::Serve(settings) => serve::run(settings).await,
        Command::Token(options) => token::run(options).await,
    }
}
