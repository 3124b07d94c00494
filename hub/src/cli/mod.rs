//! The `umfeld-hub` program. Data goes to standard output, and messages to standard error.

mod config;
mod content;
mod devices;
mod enrol;
mod history;
mod locate;
mod remote;
mod serve;
mod survey;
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
    Serve(Box<Settings>),
    /// Makes single-use links that enrol devices, or lists or revokes them
    Enrol(enrol::Options),
    /// Shows the fleet, or moves devices to a group
    Devices(devices::Options),
    /// Sets, shows and removes the configs that devices get
    Config(config::Options),
    /// Imports and exports the rules of nearby content
    Content(content::Options),
    /// Makes, lists and revokes tokens
    Token(token::Options),
    /// Prints history, or its gaps
    Export(history::Export),
    /// Removes all that the hub has of a device, and refuses it from then on
    Erase(history::Erase),
    /// Saves all that the running hub keeps in one file
    Backup(history::Backup),
    /// Makes a data folder from a backup
    Restore(history::Restore),
    /// Adds, lists and removes the surveys that devices are located in
    Survey(survey::Options),
    /// Prints where each scan of a file was made, by a survey
    Locate(locate::Options),
}

pub fn main() -> ExitCode {
    // Half of the cores answer requests, which wake each other. The others unpack uploads and write history.
    let workers = std::thread::available_parallelism().map_or(1, |cores| cores.get().div_ceil(2));
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(workers).enable_all().build();
    match runtime.map_err(Into::into).and_then(|runtime| runtime.block_on(run(Command::parse()))) {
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

async fn run(command: Command) -> Result<()> {
    match command {
        Command::Serve(settings) => serve::run(*settings).await,
        Command::Enrol(options) => enrol::run(options).await,
        Command::Devices(options) => devices::run(options).await,
        Command::Config(options) => config::run(options).await,
        Command::Content(options) => content::run(options).await,
        Command::Token(options) => token::run(options).await,
        Command::Export(options) => history::export(options).await,
        Command::Erase(options) => history::erase(options).await,
        Command::Backup(options) => history::backup(options).await,
        Command::Restore(options) => history::restore(options).await,
        Command::Survey(options) => survey::run(options).await,
        Command::Locate(options) => locate::run(options),
    }
}
