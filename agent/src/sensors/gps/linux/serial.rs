//! A receiver on a serial port. The port is opened read-only, so nothing can be written to it.

use std::{
    collections::VecDeque,
    fs::{self, File, TryLockError},
    future::poll_fn,
    io::{self, IsTerminal},
    os::unix::fs::{MetadataExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use nix::{
    fcntl::OFlag,
    sys::termios::{self, BaudRate, ControlFlags, FlushArg, InputFlags, LocalFlags, SetArg, Termios},
    unistd::Group,
};
use tokio::net::unix::pipe;

use super::{
    feed::{Link, SILENCE},
    holder::holder,
};
use crate::{
    clock::Clock,
    sensors::{
        State, Trouble, Worker,
        gps::{Report, nmea::Decoder},
    },
};

#[derive(Clone, Copy, PartialEq)]
pub struct Baud(pub u32, BaudRate);

/// The commonest first. At 9600, a receiver at any other rate is heard as noise and not as silence.
pub const RATES: [Baud; 11] = [
    Baud(9600, BaudRate::B9600),
    Baud(4800, BaudRate::B4800),
    Baud(115_200, BaudRate::B115200),
    Baud(38_400, BaudRate::B38400),
    Baud(57_600, BaudRate::B57600),
    Baud(19_200, BaudRate::B19200),
    Baud(230_400, BaudRate::B230400),
    Baud(460_800, BaudRate::B460800),
    Baud(921_600, BaudRate::B921600),
    Baud(2400, BaudRate::B2400),
    Baud(1200, BaudRate::B1200),
];

/// How long to listen to noise before trying the next rate.
const NOISE_FOR: Duration = Duration::from_millis(1200);
/// A pause that ends a moment's sentences. One sentence takes 0.17 s at 4800 baud.
const PAUSE: Duration = Duration::from_millis(300);

#[derive(PartialEq)]
pub enum Heard {
    Receiver(Baud),
    /// Bytes, and no sentence about a position.
    Noise,
    Nothing,
}

pub struct Serial {
    clock: Clock,
    path: PathBuf,
    /// The same open file twice: for settings, which can block, and for reading.
    file: Arc<File>,
    input: pipe::Receiver,
    decoder: Decoder,
    reports: VecDeque<Report>,
    is_paused: bool,
}

impl Serial {
    pub async fn open(path: &Path, clock: &Clock) -> Result<Self, Trouble> {
        let owned = path.to_owned();
        let file = Worker::default().run(move || take(&owned)).await?;
        let input = file.try_clone().and_then(pipe::Receiver::from_file_unchecked);
        Ok(Self {
            clock: clock.clone(),
            path: path.into(),
            input: input.map_err(|error| cannot("read", path, &error))?,
            file: Arc::new(file),
            decoder: Decoder::default(),
            reports: VecDeque::new(),
            is_paused: false,
        })
    }

    /// Listens at each of `rates`, and stays at the one that makes sense.
    pub async fn find_rate(&mut self, rates: &[Baud]) -> Result<Heard, Trouble> {
        let (clock, mut heard) = (self.clock.clone(), Heard::Nothing);
        for &rate in rates {
            self.configure(move |file| set_raw(file, rate)).await?;
            self.decoder = Decoder::default();
            // Once it is known to talk, silence only means a wrong rate.
            let patience = if heard == Heard::Nothing { SILENCE } else { 2 * NOISE_FOR };
            match clock.timeout(patience, self.receive()).await.transpose()? {
                None if heard == Heard::Nothing => break,
                None => continue,
                Some(()) => heard = Heard::Noise,
            }
            clock.timeout(NOISE_FOR, self.await_position()).await.transpose()?;
            if self.decoder.counts.sentences == 0 {
                continue;
            }
            // The rate is right. A receiver may greet for some time before it reports.
            if clock.timeout(SILENCE, self.await_position()).await.transpose()?.is_none() {
                break;
            }
            self.configure(wake_by_line).await?;
            return Ok(Heard::Receiver(rate));
        }
        Ok(heard)
    }

    async fn await_position(&mut self) -> Result<(), Trouble> {
        while self.decoder.latest().is_none() {
            self.receive().await?;
        }
        Ok(())
    }

    async fn configure(&self, change: impl FnOnce(&File) -> nix::Result<()> + Send + 'static) -> Result<(), Trouble> {
        let (file, path) = (self.file.clone(), self.path.clone());
        let job = move || {
            // The kernel's /dev/gnss devices have no settings.
            let outcome = if file.is_terminal() { change(&file) } else { Ok(()) };
            outcome.map_err(|error| cannot("set up", &path, &error.into()))
        };
        Worker::default().run(job).await
    }

    async fn receive(&mut self) -> Result<(), Trouble> {
        let mut buffer = [0; 1024];
        loop {
            // Not `AsyncRead`: it takes a short read for the last, and a terminal gives one line.
            let ready = poll_fn(|cx| self.input.poll_read_ready(cx)).await;
            match ready.and_then(|()| self.input.try_read(&mut buffer)) {
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {}
                Ok(0) | Err(_) => {
                    let reason = format!("{} was unplugged", self.path.display());
                    let remedy = "plug the receiver in again; the agent finds it by itself";
                    return Err(Trouble::new(State::Absent, reason, remedy));
                }
                Ok(length) => {
                    self.decoder.push(&buffer[..length], self.clock.now(), &mut self.reports);
                    return Ok(());
                }
            }
        }
    }
}

impl Link for Serial {
    const HOW: &str = "reading NMEA from a serial port";

    async fn next(&mut self) -> Result<Report, Trouble> {
        let clock = self.clock.clone();
        loop {
            if let Some(report) = self.reports.pop_front() {
                return Ok(report);
            }
            if self.is_paused {
                self.receive().await?;
                self.is_paused = false;
            } else if clock.timeout(PAUSE, self.receive()).await.transpose()?.is_none() {
                self.reports.extend(self.decoder.latest());
                self.is_paused = true;
            }
        }
    }

    fn stalled(&self, repeats: bool) -> Trouble {
        silent(&self.path, if repeats { "repeats an old fix" } else { "has gone silent" })
    }
}

pub fn silent(path: &Path, what: &str) -> Trouble {
    let remedy = "check the receiver's power and cable, or unplug it and plug it in again";
    Trouble::new(State::Stale, format!("{} {what}", path.display()), remedy)
}

/// Opens a port that no other program has, and locks it.
fn take(path: &Path) -> Result<File, Trouble> {
    let held = |holder: &str| {
        let remedy = "if that is gpsd, set source = \"gpsd\"; otherwise close that program";
        Trouble::new(State::Denied, format!("{} is in use by {holder}", path.display()), remedy)
    };
    if let Some(holder) = holder(path) {
        return Err(held(&holder));
    }
    let flags = OFlag::O_NONBLOCK | OFlag::O_NOCTTY;
    match File::options().read(true).custom_flags(flags.bits()).open(path) {
        Ok(file) if !matches!(file.try_lock(), Err(TryLockError::WouldBlock)) => Ok(file),
        Err(error) if error.kind() != io::ErrorKind::ResourceBusy => Err(cannot("open", path, &error)),
        _ => Err(held("another program")),
    }
}

fn cannot(act: &str, path: &Path, error: &io::Error) -> Trouble {
    let (state, remedy) = match error.kind() {
        io::ErrorKind::PermissionDenied => (State::Denied, how_to_get_access(path)),
        _ => (State::Failed, "plug the receiver in again, and read the kernel log".into()),
    };
    Trouble::new(state, format!("cannot {act} {}: {error}", path.display()), remedy)
}

fn how_to_get_access(path: &Path) -> String {
    let node = fs::metadata(path).ok().filter(|node| node.gid() != 0 && node.mode() & 0o040 != 0);
    match node.and_then(|node| Group::from_gid(node.gid().into()).ok()?) {
        Some(Group { name, .. }) => format!(
            "add the agent's user to the group {name} (`sudo usermod -aG {name} USER`), then log in again or restart the service"
        ),
        None => "let the agent's user read the device, with a udev rule, or use gpsd".into(),
    }
}

/// 8N1, with no echo and no flow control, which would both send bytes. Drops what is buffered.
fn set_raw(file: &File, rate: Baud) -> nix::Result<()> {
    change_settings(file, |settings| {
        termios::cfmakeraw(settings);
        settings.input_flags = InputFlags::empty();
        settings.control_flags -= ControlFlags::CSTOPB | ControlFlags::CRTSCTS;
        settings.control_flags |= ControlFlags::CLOCAL | ControlFlags::CREAD;
        termios::cfsetspeed(settings, rate.1)
    })?;
    termios::tcflush(file, FlushArg::TCIFLUSH)
}

/// A slow port would otherwise wake the agent for every few bytes.
fn wake_by_line(file: &File) -> nix::Result<()> {
    change_settings(file, |settings| {
        settings.local_flags = LocalFlags::ICANON;
        // No byte of a binary message may erase others or end the input.
        settings.control_chars.fill(termios::_POSIX_VDISABLE);
        Ok(())
    })
}

fn change_settings(file: &File, change: impl FnOnce(&mut Termios) -> nix::Result<()>) -> nix::Result<()> {
    let mut settings = termios::tcgetattr(file)?;
    change(&mut settings)?;
    termios::tcsetattr(file, SetArg::TCSANOW, &settings)
}
