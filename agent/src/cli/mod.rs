//! The `umfeld` program. Data goes to standard output, and messages to standard error.

mod check;
mod consent;
mod decode;
mod endings;
mod enrol;
mod events;
mod export;
mod flush;
mod generate;
mod init;
mod learn;
mod mark;
mod moment;
#[cfg(target_os = "linux")]
mod nearby;
mod output;
mod pages;
mod places;
mod put;
mod quarantine;
mod read;
mod replay;
mod resend;
mod run;
mod service;
mod status;
mod systemd;
#[cfg(target_os = "linux")]
mod watch;
mod withdraw;
mod wrap;

use std::{env, io, process::ExitCode, time::Duration};

use anyhow::Result;
use clap::{Parser, Subcommand};
use places::Places;
use tokio::signal::unix::{SignalKind, signal};

use crate::{
    clock::{Clock, SystemTimepiece},
    control::Link,
};

/// Records what is around this device, and gets it to where it is needed.
///
/// With no command and no config, it shows every sensor that it finds, and nothing leaves the machine.
#[derive(Parser)]
#[command(name = "umfeld", version, max_term_width = 100)]
struct Cli {
    #[command(flatten)]
    places: Places,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Init(init::Args),
    Check(check::Args),
    Enrol(enrol::Args),
    Consent(consent::Args),
    Withdraw(withdraw::Args),
    /// Try each sensor and sink, and name the remedy for those that do not work
    Doctor,
    Read(read::Args),
    #[command(subcommand)]
    Decode(decode::Command),
    /// Add your own records, as JSON lines, or a WiGLE, GPX or NMEA file
    ///
    /// Each JSON line has a `sensor` and `values`, and may have a `time` and `nodes`:
    ///
    ///   {"sensor":"door","values":{"open":true},"time":"2027-01-02T07:00:00Z"}
    ///
    /// It exits with 0 once every line is safe on disk. Bad lines are named, and good ones are stored all the same.
    #[command(verbatim_doc_comment)]
    Put(put::Args),
    /// Show a running agent live: its sensors, the fix, what is nearby, and its sinks
    ///
    /// It shows only what the agent has stored, and waits for an agent if none runs.
    /// Keys: m notes a place, d shows every sensor and sink in full, Tab picks one sensor's nodes, and q quits.
    #[cfg(target_os = "linux")]
    Watch,
    Mark(mark::Args),
    Learn(Box<learn::Args>),
    Flush(flush::Args),
    Status(status::Args),
    Export(Box<export::Args>),
    Resend(resend::Args),
    #[command(subcommand)]
    Quarantine(quarantine::Command),
    Subscribe(Box<events::subscribe::Args>),
    Publish(events::publish::Args),
    #[cfg(target_os = "linux")]
    Nearby(Box<nearby::Args>),
    #[command(flatten)]
    Generate(generate::Command),
}

pub fn main() -> ExitCode {
    // `run` is the default command, also when only its options are given.
    let as_run = || Cli::try_parse_from(env::args_os().take(1).chain(["run".into()]).chain(env::args_os().skip(1)));
    let cli = Cli::try_parse().or_else(|error| as_run().map_err(|_| error)).unwrap_or_else(|error| error.exit());
    let Err(error) = on_event_loop(cli) else { return ExitCode::SUCCESS };
    // Whoever reads our output, such as `head`, has had enough.
    if error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe)
        && error.chain().len() == 1
    {
        return ExitCode::SUCCESS;
    }
    say!("error: {error:#}");
    ExitCode::FAILURE
}

fn on_event_loop(cli: Cli) -> Result<()> {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    // A worker that stays costs no wake-up; one that times out and is started again costs two.
    let runtime =
        builder.enable_all().thread_keep_alive(Duration::from_secs(24 * 3600)).build_local(Default::default())?;
    let result = runtime.block_on(async { execute(cli, Clock::start(SystemTimepiece::new()?)).await });
    // A worker may be stuck in a driver or a name look-up.
    runtime.shutdown_background();
    result
}

async fn execute(Cli { places, command }: Cli, clock: Clock) -> Result<()> {
    // With a handler, a limit on file size is an error to count, and not the end.
    let _too_large = signal(SignalKind::from_raw(nix::libc::SIGXFSZ))?;
    match command.unwrap_or(Command::Run(run::Args::default())) {
        Command::Run(args) => run::run(args, &places.or_service()?, clock).await,
        Command::Check(args) => check::run(args, &places.or_service()?),
        Command::Init(args) => init::run(args, &places, &clock).await,
        Command::Generate(command) => generate::run(command),
        Command::Consent(args) => linked(&places, &clock, async |link| consent::run(args, link).await).await,
        Command::Enrol(args) => enrol::run(args, &places, &clock).await,
        Command::Withdraw(args) => linked(&places, &clock, async |link| withdraw::run(args, link, &clock).await).await,
        Command::Read(args) => read::run(args, &places, clock).await,
        Command::Decode(command) => decode::run(command, &places),
        Command::Subscribe(args) => events::subscribe::run(*args, &places).await,
        Command::Publish(args) => events::publish::run(args, &places).await,
        #[cfg(target_os = "linux")]
        Command::Nearby(args) => nearby::run(*args, &places.or_service()?, &clock).await,
        Command::Doctor => {
            let places = places.or_service()?;
            linked(&places, &clock, async |link| status::doctor(link, &places, &clock).await).await
        }
        Command::Learn(args) => {
            let places = places.or_service()?;
            linked(&places, &clock, async |link| learn::run(*args, &places, link, &clock).await).await
        }
        Command::Put(args) => linked(&places, &clock, async |link| put::run(args, link, &clock).await).await,
        Command::Mark(args) => linked(&places, &clock, async |link| mark::run(args, link).await).await,
        #[cfg(target_os = "linux")]
        Command::Watch => linked(&places, &clock, async |link| watch::run(link, &clock).await).await,
        Command::Flush(args) => linked(&places, &clock, async |link| flush::run(args, link).await).await,
        Command::Status(args) => linked(&places, &clock, async |link| status::run(args, link, &clock).await).await,
        Command::Export(args) => linked(&places, &clock, async |link| export::run(*args, link, &clock).await).await,
        Command::Resend(args) => linked(&places, &clock, async |link| resend::run(args, link, &clock).await).await,
        Command::Quarantine(command) => {
            linked(&places, &clock, async |link| quarantine::run(command, link).await).await
        }
    }
}

/// Runs a command that needs the outbox.
async fn linked(places: &Places, clock: &Clock, command: impl AsyncFnOnce(&mut Link) -> Result<()>) -> Result<()> {
    let mut link = places.link(clock)?;
    let result = command(&mut link).await;
    let released = link.release().await;
    result.and(released)
}
