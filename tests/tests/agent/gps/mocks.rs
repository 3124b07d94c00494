//! A serial receiver on a pseudo-terminal, and a gpsd on a port of its own.

use std::{
    fs::{self, File},
    io::{BufRead, BufReader, ErrorKind, Read, Write},
    net::{TcpListener, TcpStream},
    os::unix::fs::{OpenOptionsExt, symlink},
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard},
    thread::{sleep, spawn},
    time::{Duration, Instant},
};

use nix::{
    fcntl::OFlag,
    pty::{PtyMaster, posix_openpt, ptsname_r, unlockpt},
    sys::termios::{BaudRate, SetArg, cfgetispeed, cfmakeraw, tcgetattr, tcsetattr},
};
use umfeld_tests::{Json, Sandbox};

/// How often both speak.
const BEAT: Duration = Duration::from_millis(100);

pub fn sentence(body: &str) -> String {
    format!("${body}*{:02X}\r\n", body.bytes().fold(0, |sum, byte| sum ^ byte))
}

#[derive(Clone, Copy)]
pub enum Says {
    /// Fixes at this many degrees north.
    Fix(u8),
    NoFix,
    Text(&'static str),
}

pub struct Line {
    pub says: Says,
    /// At any other rate it is heard as noise.
    pub baud: BaudRate,
    pub times_opened: u32,
    pub is_open: bool,
    pub was_written_to: bool,
    master: Option<PtyMaster>,
}

/// Dropping it unplugs it.
pub struct Port {
    pub device: PathBuf,
    links: Vec<PathBuf>,
    line: Arc<Mutex<Line>>,
}

impl Port {
    /// Appears under each of `names` in the sandbox's `dev`.
    pub fn plug(sandbox: &Sandbox, names: &[&str], says: Says) -> Self {
        let flags = OFlag::O_RDWR | OFlag::O_NOCTTY | OFlag::O_NONBLOCK | OFlag::O_CLOEXEC;
        let master = posix_openpt(flags).unwrap();
        unlockpt(&master).unwrap();
        let device = PathBuf::from(ptsname_r(&master).unwrap());
        let mut settings = tcgetattr(&master).unwrap();
        cfmakeraw(&mut settings);
        tcsetattr(&master, SetArg::TCSANOW, &settings).unwrap();
        let line = Arc::new(Mutex::new(Line {
            says,
            baud: BaudRate::B9600,
            times_opened: 0,
            is_open: false,
            was_written_to: false,
            master: Some(master),
        }));
        let links = names.iter().map(|name| sandbox.path("dev").join(name)).collect();
        let port = Self { device, links, line: line.clone() };
        // Only after a first close does reading tell whether the other end is open.
        drop(port.open());
        for link in &port.links {
            fs::create_dir_all(link.parent().unwrap()).unwrap();
            symlink(&port.device, link).unwrap();
        }
        spawn(move || {
            let start = Instant::now();
            while line.lock().unwrap().speak(start.elapsed()).is_some() {
                sleep(BEAT);
            }
        });
        port
    }

    pub fn line(&self) -> MutexGuard<'_, Line> {
        self.line.lock().unwrap()
    }

    pub fn open(&self) -> File {
        File::options().read(true).custom_flags(OFlag::O_NOCTTY.bits()).open(&self.device).unwrap()
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        self.links.iter().for_each(|link| _ = fs::remove_file(link));
        self.line().master = None;
    }
}

impl Line {
    fn speak(&mut self, elapsed: Duration) -> Option<()> {
        let master = self.master.as_mut()?;
        let read = master.read(&mut [0; 64]);
        self.was_written_to |= read.is_ok();
        let is_open = read.is_err_and(|error| error.kind() == ErrorKind::WouldBlock);
        self.times_opened += u32::from(is_open && !self.is_open);
        self.is_open = is_open;

        let (seconds, millis) = (elapsed.as_secs(), elapsed.subsec_millis());
        let time = format!("12{:02}{:02}.{millis:03}", seconds / 60, seconds % 60);
        let mut bytes = match self.says {
            Says::Fix(lat) => {
                sentence(&format!("GPGGA,{time},{lat}00.0,N,01130.0,E,1,08,0.9,520.0,M,47.0,M,,"))
                    + &sentence(&format!("GPRMC,{time},A,{lat}00.0,N,01130.0,E,2.0,90,010126,,,A"))
            }
            Says::NoFix => sentence(&format!("GPRMC,{time},V,0000.0,N,00000.0,E,,,060180,,,N")),
            Says::Text(text) => text.into(),
        }
        .into_bytes();
        if cfgetispeed(&tcgetattr(&*master).unwrap()) != self.baud {
            bytes.iter_mut().for_each(|byte| *byte |= 0x80);
        }
        if is_open {
            _ = master.write(&bytes);
        }
        Some(())
    }
}

type Script = Box<dyn FnMut() -> Option<Json> + Send>;

/// Dropping it stops it.
pub struct Gpsd {
    pub source: String,
    /// The devices that it lists to a new client, and what it sends at each beat.
    state: Arc<Mutex<(Json, Script)>>,
}

impl Gpsd {
    pub fn start(devices: Json) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let source = format!("source = \"gpsd://{}\"", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new((devices, Box::new(|| None) as Script)));
        let weak = Arc::downgrade(&state);
        spawn(move || {
            let mut client = None;
            while let Some(state) = weak.upgrade() {
                if let Ok((stream, _)) = listener.accept() {
                    client = greet(stream, &state.lock().unwrap().0);
                }
                if let Some((client, report)) = client.as_mut().zip(state.lock().unwrap().1()) {
                    _ = client.write_all(format!("{report}\r\n").as_bytes());
                }
                sleep(BEAT);
            }
        });
        Self { source, state }
    }

    pub fn list(&self, devices: Json) {
        self.state.lock().unwrap().0 = devices;
    }

    pub fn send(&self, script: impl FnMut() -> Option<Json> + Send + 'static) {
        self.state.lock().unwrap().1 = Box::new(script);
    }
}

fn greet(mut stream: TcpStream, devices: &Json) -> Option<TcpStream> {
    write!(stream, "{{\"class\":\"VERSION\",\"proto_major\":3,\"proto_minor\":14}}\r\n").ok()?;
    let mut request = String::new();
    BufReader::new(&stream).read_line(&mut request).ok()?;
    assert_eq!(request.trim(), r#"?WATCH={"enable":true,"json":true};"#);
    write!(stream, "{{\"class\":\"DEVICES\",\"devices\":{devices}}}\r\n").ok()?;
    Some(stream)
}
