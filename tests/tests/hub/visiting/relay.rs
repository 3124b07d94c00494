//! Stands between a client and the hub: it keeps what the client sends, and can play a bad network.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
};

#[derive(Clone, Copy, Debug, Default)]
pub enum Network {
    #[default]
    Good,
    Down,
    /// Requests that have this text get no answer.
    Hangs(&'static str),
    /// Requests that have this text arrive, and the connection breaks before the answer.
    Breaks(&'static str),
    LoginPage(u16),
}

pub struct Relay {
    pub url: String,
    state: Arc<Mutex<(Network, String)>>,
}

impl Relay {
    pub fn to(hub: &str) -> Self {
        let (listener, hub) = (TcpListener::bind("127.0.0.1:0").unwrap(), hub.replace("http://", ""));
        let relay = Self { url: format!("http://{}", listener.local_addr().unwrap()), state: Arc::default() };
        let state = relay.state.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let (state, hub) = (state.clone(), TcpStream::connect(&hub).unwrap());
                thread::spawn(move || {
                    _ = pass(&client, &hub, &state);
                    _ = (client.shutdown(Shutdown::Both), hub.shutdown(Shutdown::Both));
                });
            }
        });
        relay
    }

    pub fn play(&self, network: Network) {
        self.state.lock().unwrap().0 = network;
    }

    /// Since the last call.
    pub fn sent(&self) -> String {
        std::mem::take(&mut self.state.lock().unwrap().1)
    }
}

fn pass(mut client: &TcpStream, mut hub: &TcpStream, state: &Mutex<(Network, String)>) -> io::Result<()> {
    client.set_nodelay(true).and(hub.set_nodelay(true))?;
    let (mut answers, mut back, mut buffer) = (hub.try_clone()?, client.try_clone()?, [0; 1 << 16]);
    let answering = thread::spawn(move || io::copy(&mut answers, &mut back));
    while let length @ 1.. = client.read(&mut buffer)? {
        let (bytes, text) = (&buffer[..length], String::from_utf8_lossy(&buffer[..length]));
        let network = state.lock().map(|mut state| (state.1.push_str(&text), state.0).1).unwrap();
        match network {
            Network::Down => break,
            Network::Hangs(part) if text.contains(part) => return io::copy(&mut client, &mut io::sink()).map(drop),
            Network::Breaks(part) if text.contains(part) => {
                client.shutdown(Shutdown::Both)?;
                hub.write_all(bytes)?;
                // That ends when the answer cannot be passed on.
                return answering.join().unwrap().map(drop);
            }
            Network::LoginPage(status) => {
                return write!(
                    client,
                    "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: 9\r\n\r\n<p>Log in"
                );
            }
            _ => hub.write_all(bytes)?,
        }
    }
    Ok(())
}
