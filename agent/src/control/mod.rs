//! How a command reaches the holder of the state folder: through its socket, or by becoming it.
//!
//! A connection carries a greeting, one request and one reply. Without the greeting nothing was
//! done, so the client may safely try again. A message is a line of JSON, the length of its body
//! as 4 bytes, and the body.

mod client;
mod server;

use std::{
    fs::File,
    io,
    os::fd::AsRawFd,
    path::{Path, PathBuf},
    rc::Rc,
    time::Duration,
};

use anyhow::Result;
pub use client::Link;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value as Json, json};
pub use server::Server;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::UnixStream,
};
use umfeld_model::Time;

use crate::agent::{Agent, Consent, Look, Page, Quarantine};

/// Changes whenever a request or a reply does.
const GREETING: u8 = 6;
const MAX_PART: u64 = 16 << 20;

#[derive(Serialize, Deserialize)]
pub enum Request {
    Status {
        probe: bool,
    },
    /// The body holds whole JSON lines.
    Put,
    Sync,
    Mark {
        text: String,
        at: Option<(f64, f64)>,
    },
    /// From an agent that wants to start. The reply says whether one is running.
    MakeWay,
    Flush {
        timeout: Duration,
        forced: bool,
    },
    Export(Page),
    Watch(Look),
    Consent(Consent),
    Resend {
        sink: String,
        since: Option<Time>,
        unfiltered: bool,
    },
    ListQuarantine {
        sink: String,
        from: u64,
    },
    EmptyQuarantine {
        sink: String,
        how: Quarantine,
    },
}

/// Gives the reply and its body.
async fn answer(agent: &Rc<Agent>, request: Request, body: &[u8]) -> Result<(Json, Vec<u8>)> {
    // A running agent follows the uplink anyway.
    #[cfg(target_os = "linux")]
    let _watcher = match request {
        Request::Flush { .. } | Request::Status { probe: true } if !agent.running.get() => {
            Some(agent.watch_uplink("/".into()).informed().await)
        }
        _ => None,
    };
    let mut out = Vec::new();
    let reply = match request {
        Request::Status { probe: false } => json!(agent.status()),
        Request::Status { probe: true } => json!(agent.probed_status().await),
        Request::Put => json!(agent.check_privacy().map(|()| agent.put(body))?),
        Request::MakeWay => {
            agent.wanted.set(true);
            json!(agent.running.get())
        }
        Request::Mark { text, at } => json!(agent.mark(text, at)?),
        Request::Sync => json!(agent.sync()?),
        Request::Flush { timeout, forced } => json!(agent.flush(timeout, forced).await?),
        Request::Consent(step) => json!(agent.consent(step).await?),
        Request::Export(page) => json!(agent.export(page, &mut out)?),
        Request::Watch(look) => json!(agent.glimpse(look, &mut out)?),
        Request::Resend { sink, since, unfiltered } => json!(agent.resend(&sink, since, unfiltered).await?),
        Request::ListQuarantine { sink, from } => {
            json!(agent.list_quarantine(&sink, from, &mut out)?)
        }
        Request::EmptyQuarantine { sink, how } => json!(agent.empty_quarantine(&sink, how)?),
    };
    Ok((reply, out))
}

/// The socket's address, which holds while the folder is kept open.
struct Address {
    path: PathBuf,
    _folder: File,
}

impl Address {
    fn of(folder: &Path) -> io::Result<Self> {
        /// The kernel allows 107 bytes.
        const LONGEST: usize = 90;
        let open = File::open(folder)?;
        let short = if folder.as_os_str().len() > LONGEST {
            format!("/proc/self/fd/{}", open.as_raw_fd()).into()
        } else {
            folder.to_owned()
        };
        Ok(Self { path: short.join("umfeld.socket"), _folder: open })
    }
}

/// Whether a process listens in `folder`, and lets this one in.
pub fn is_answered(folder: &Path) -> bool {
    Address::of(folder).and_then(|address| std::os::unix::net::UnixStream::connect(&address.path)).is_ok()
}

async fn send(stream: &mut UnixStream, head: &impl Serialize, body: &[u8]) -> io::Result<()> {
    let mut line = serde_json::to_vec(head)?;
    line.push(b'\n');
    line.extend((body.len() as u32).to_be_bytes());
    stream.write_all(&line).await?;
    stream.write_all(body).await
}

async fn receive<T: DeserializeOwned>(stream: &mut UnixStream) -> io::Result<(T, Vec<u8>)> {
    let (mut stream, mut line) = (BufReader::new(stream), Vec::new());
    (&mut stream).take(MAX_PART).read_until(b'\n', &mut line).await?;
    let len = stream.read_u32().await?;
    if u64::from(len) > MAX_PART {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut body = vec![0; len as usize];
    stream.read_exact(&mut body).await?;
    Ok((serde_json::from_slice(&line)?, body))
}
