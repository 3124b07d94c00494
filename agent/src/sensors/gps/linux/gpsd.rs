//! A connection to gpsd.

use std::{io, time::Duration};

use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
};

use super::feed::Link;
use crate::{
    clock::Clock,
    sensors::{
        State, Trouble,
        gps::{
            Report,
            gpsd::{Decoder, Device, Event, WATCH},
        },
    },
};

const CONNECT_WITHIN: Duration = Duration::from_secs(5);
/// gpsd's own limit is 10 KiB.
const MAX_LINE_BYTES: u64 = 64 << 10;

const START: &str = "start gpsd (`sudo systemctl start gpsd`), or correct `source`";
const ADD_DEVICE: &str = "plug the receiver in; if gpsd misses it, run `sudo gpsdctl add DEVICE`";

pub struct Gpsd {
    clock: Clock,
    address: String,
    stream: BufReader<TcpStream>,
    line: Vec<u8>,
    decoder: Decoder,
    /// As gpsd listed them, until the first report.
    closed_devices: Vec<String>,
    pub open_devices: Vec<String>,
}

impl Gpsd {
    pub async fn connect(address: &str, clock: &Clock) -> Result<Self, Trouble> {
        let watch = async {
            let mut stream = TcpStream::connect(address).await?;
            stream.write_all(WATCH).await.map(|()| stream)
        };
        let connected = clock.timeout(CONNECT_WITHIN, watch).await;
        let stream = connected.unwrap_or(Err(io::ErrorKind::TimedOut.into())).map_err(|error| {
            if error.kind() == io::ErrorKind::ConnectionRefused {
                return Trouble::new(State::Absent, format!("no gpsd at {address}"), START);
            }
            let remedy = "check `source` and the network; gpsd serves other hosts only with `-G`";
            Trouble::new(State::Absent, format!("cannot reach gpsd at {address}: {error}"), remedy)
        })?;
        Ok(Self {
            clock: clock.clone(),
            address: address.into(),
            stream: BufReader::new(stream),
            line: Vec::new(),
            decoder: Decoder::default(),
            closed_devices: Vec::new(),
            open_devices: Vec::new(),
        })
    }

    fn trouble(&self, state: State, what: &str, remedy: &str) -> Trouble {
        Trouble::new(state, format!("gpsd at {} {what}", self.address), remedy)
    }
}

impl Link for Gpsd {
    const HOW: &str = "reading gpsd";

    async fn next(&mut self) -> Result<Report, Trouble> {
        loop {
            self.line.clear();
            let mut limited = (&mut self.stream).take(MAX_LINE_BYTES);
            if let Ok(0) | Err(_) = limited.read_until(b'\n', &mut self.line).await {
                return Err(self.trouble(State::Absent, "closed the connection", START));
            }
            match self.decoder.push(&self.line) {
                Some(Event::Position(fix)) => {
                    self.closed_devices.clear();
                    return Ok(Report { at: self.clock.now(), fix });
                }
                Some(Event::Devices(devices)) if devices.is_empty() => {
                    return Err(self.trouble(State::Absent, "has no receiver", ADD_DEVICE));
                }
                Some(Event::Devices(devices)) => {
                    let (open, closed) = devices.into_iter().partition(Device::is_open);
                    [self.open_devices, self.closed_devices] =
                        [open, closed].map(|list: Vec<_>| list.into_iter().map(|device| device.path).collect());
                }
                Some(Event::Closed(path)) => {
                    return Err(self.trouble(State::Absent, &format!("lost {path}"), ADD_DEVICE));
                }
                None => {}
            }
        }
    }

    fn stalled(&self, repeats: bool) -> Trouble {
        if let ([], [path, ..]) = (&self.open_devices[..], &self.closed_devices[..]) {
            return self.trouble(State::Absent, &format!("cannot open {path}"), ADD_DEVICE);
        }
        self.trouble(
            State::Stale,
            if repeats { "repeats an old fix" } else { "sends no positions" },
            "check the receiver's cable, then restart gpsd (`sudo systemctl restart gpsd`)",
        )
    }
}
