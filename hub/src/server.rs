//! Accepts connections, and serves the API and the pages on them.

use std::{net::SocketAddr, sync::Arc, time::Duration};

use anyhow::{Context, Result};
use axum::Router;
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpSocket, TcpStream},
    sync::Semaphore,
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;
use tokio_util::task::TaskTracker;

use crate::{Hub, api, limits};

/// A peer that confirms no byte for so long is gone, as when its address has changed.
const UNCONFIRMED: Duration = Duration::from_secs(45);
/// How long requests under way may take to end when the hub stops.
const GRACE: Duration = Duration::from_secs(5);

pub struct Server {
    hub: Hub,
    listener: TcpListener,
    address: SocketAddr,
    routes: Router,
}

impl Server {
    pub async fn bind(hub: &Hub) -> Result<Self> {
        let wanted = hub.settings.listen;
        let listen = || {
            let socket = if wanted.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(true)?;
            socket.bind(wanted)?;
            socket.listen(4096)
        };
        let listener = listen().with_context(|| format!("cannot listen on {wanted}"))?;
        hub.listens_on(listener.local_addr()?);
        Ok(Self { hub: hub.clone(), address: listener.local_addr()?, listener, routes: api::routes(hub) })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    pub fn url(&self) -> String {
        format!("{}://{}", if self.hub.identity.is_some() { "https" } else { "http" }, self.address)
    }

    /// Until [`Hub::stop`].
    pub async fn run(self) {
        let (connections, room) = (TaskTracker::new(), Arc::new(Semaphore::new(limits::CONNECTIONS)));
        while let Some(accepted) = self.hub.stopping.run_until_cancelled(self.listener.accept()).await {
            match (accepted, room.clone().try_acquire_owned()) {
                (Ok((stream, _)), Ok(place)) => {
                    let served = connect(self.hub.clone(), self.routes.clone(), stream);
                    connections.spawn(async move { (served.await, place) });
                }
                (Ok(_), Err(_)) => {}
                (Err(error), _) => {
                    crate::say(format_args!("cannot accept a connection: {error}"));
                    sleep(Duration::from_secs(1)).await;
                }
            }
        }
        connections.close();
        _ = timeout(GRACE, connections.wait()).await;
    }
}

async fn connect(hub: Hub, routes: Router, stream: TcpStream) {
    _ = stream.set_nodelay(true);
    #[cfg(target_os = "linux")]
    let _ = socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(UNCONFIRMED));
    let Some(identity) = &hub.identity else { return serve(&hub, routes, stream).await };
    if let Ok(Ok(stream)) = timeout(limits::PATIENCE, TlsAcceptor::from(identity.config.clone()).accept(stream)).await {
        serve(&hub, routes, stream).await;
    }
}

async fn serve(hub: &Hub, routes: Router, stream: impl AsyncRead + AsyncWrite + Unpin + 'static) {
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(limits::PATIENCE);
    let mut connection = std::pin::pin!(http.serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes)));
    // Its own token, so that a wake-up takes no lock that all connections share.
    if hub.stopping.child_token().run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        _ = timeout(GRACE, connection).await;
    }
}
