//! Answers other processes for as long as this one holds the state folder.

use std::{
    fs::{self, Permissions},
    io,
    os::unix::fs::PermissionsExt,
    rc::Rc,
    time::Duration,
};

use anyhow::Result;
use nix::unistd::geteuid;
use tokio::{
    io::AsyncWriteExt,
    net::{UnixListener, UnixStream},
    sync::oneshot,
    task::{JoinHandle, JoinSet, spawn_local},
};

use super::{Address, GREETING, answer, receive, send};
use crate::agent::Agent;

pub struct Server {
    pub agent: Rc<Agent>,
    listening: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Server {
    pub fn start(agent: Rc<Agent>) -> Self {
        let bound = Address::of(agent.folder().path()).and_then(|address| {
            // One that is there was left by a crash: we hold the lock.
            _ = fs::remove_file(&address.path);
            let listener = UnixListener::bind(&address.path)?;
            fs::set_permissions(&address.path, Permissions::from_mode(0o600))?;
            Ok((listener, address))
        });
        // Collecting matters more than answering, and a full disk may refuse even a socket.
        let bound = bound.inspect_err(|error| say!("other commands cannot reach this one: {error}")).ok();
        let listening = bound.map(|(listener, address)| {
            let (stop, stopped) = oneshot::channel();
            (stop, spawn_local(listen(agent.clone(), listener, address, stopped)))
        });
        Self { agent, listening }
    }

    /// Gives requests that are under way `patience` to finish, and then closes the agent.
    pub async fn close(self, patience: Duration) -> Result<()> {
        if let Some((stop, mut task)) = self.listening {
            drop(stop);
            if self.agent.clock.timeout(patience, &mut task).await.is_none() {
                task.abort();
                _ = task.await;
            }
        }
        self.agent.close()
    }
}

async fn listen(agent: Rc<Agent>, listener: UnixListener, address: Address, mut stopped: oneshot::Receiver<()>) {
    let mut requests = JoinSet::new();
    loop {
        tokio::select! {
            _ = &mut stopped => break,
            Some(_) = requests.join_next() => {}
            accepted = listener.accept() => match accepted {
                Ok((stream, _)) => drop(requests.spawn_local(serve(agent.clone(), stream))),
                // Out of descriptors, most likely.
                Err(_) => agent.clock.sleep(Duration::from_millis(200)).await,
            },
        }
    }
    _ = fs::remove_file(&address.path);
    drop(listener);
    while requests.join_next().await.is_some() {}
}

async fn serve(agent: Rc<Agent>, mut stream: UnixStream) -> io::Result<()> {
    if ![0, geteuid().as_raw()].contains(&stream.peer_cred()?.uid()) {
        return Ok(());
    }
    stream.write_u8(GREETING).await?;
    let (request, body) = receive(&mut stream).await?;
    match answer(&agent, request, &body).await {
        Ok((reply, body)) => send(&mut stream, &Ok::<_, ()>(reply), &body).await,
        Err(error) => send(&mut stream, &Err::<(), _>(format!("{error:#}")), &[]).await,
    }
}
