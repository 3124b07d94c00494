//! The connection to BlueZ, and starting and stopping a discovery.
//!
//! btleplug reports what is heard. Its own `start_scan` always runs a classic inquiry as well, which
//! takes air time from beacons and calls on people's phones, so discovery is steered directly.
//!
//! A bluetoothd that the user has stopped must stay so. The calls made here tell D-Bus not to start it.
//! btleplug's cannot, so `check_powered` goes before them. Connecting makes no call to BlueZ.

use std::{collections::HashMap, sync::Arc};

use btleplug::{
    api::{Central, Manager as _},
    platform::Adapter,
};
use dbus::{
    Message,
    arg::{AppendAll, ReadAll, RefArg, Variant},
    nonblock::{NonblockReply, SyncConnection},
};
use dbus_tokio::connection::{IOResource, new_system_sync};
use tokio::sync::oneshot;

use super::{
    session::Session,
    trouble::{self, IN_PROGRESS},
};
use crate::sensors::Trouble;

const ADAPTER: &str = "org.bluez.Adapter1";

#[derive(Clone, Copy, PartialEq)]
pub enum Transport {
    Le,
    Classic,
}

/// Dropping it closes both of its connections.
pub struct Bluez {
    session: Session,
    /// Before `connection`, so that it lets go of the socket before that closes.
    driver: IOResource<SyncConnection>,
    pub connection: Arc<SyncConnection>,
}

impl Bluez {
    /// Blocks until the bus has answered.
    pub fn connect() -> Result<Self, Trouble> {
        let (driver, connection) = new_system_sync().map_err(trouble::of_bus)?;
        let session = Session::open().map_err(trouble::of_btleplug)?;
        Ok(Self { session, driver, connection })
    }

    /// If none of the adapters is on, the trouble is that of the first.
    pub async fn first_powered<'a>(&mut self, names: &'a [String]) -> Result<&'a str, Trouble> {
        let mut first_trouble = None;
        for name in names {
            let Err(trouble) = self.check_powered(name).await else { return Ok(name) };
            first_trouble.get_or_insert(trouble);
        }
        Err(first_trouble.unwrap_or_else(|| Trouble::no("Bluetooth adapter")))
    }

    pub async fn check_powered(&mut self, name: &str) -> Result<(), Trouble> {
        match self.call(name, ("org.freedesktop.DBus.Properties", "Get"), (ADAPTER, "Powered")).await {
            Ok((Variant(true),)) => Ok(()),
            Ok(_) => Err(trouble::powered_off(name)),
            Err(error) => Err(trouble::of_call(name, &error)),
        }
    }

    pub async fn adapter(&mut self, name: &str) -> Result<Adapter, Trouble> {
        self.check_powered(name).await?;
        for adapter in self.session.manager.adapters().await.map_err(trouble::of_btleplug)? {
            let info = adapter.adapter_info().await.map_err(trouble::of_btleplug)?;
            if info.split(' ').next() == Some(name) {
                return Ok(adapter);
            }
        }
        Err(trouble::unknown_adapter(name))
    }

    pub async fn start_discovery(&mut self, name: &str, transport: Transport) -> Result<(), Trouble> {
        let Err(error) = self.start(name, transport).await else { return Ok(()) };
        // BlueZ gives this one error for whatever the kernel refuses, an unsupported scan included.
        if transport == Transport::Classic
            && error.name() == Some(IN_PROGRESS)
            && self.start_and_stop(name, Transport::Le).await.is_ok()
        {
            return Err(trouble::no_classic(name));
        }
        Err(trouble::of_call(name, &error))
    }

    pub async fn stop_discovery(&mut self, name: &str, transport: Transport) -> Result<(), Trouble> {
        match self.stop(name).await {
            // When a stop crosses the kernel's own end of a round, BlueZ goes on believing that it
            // scans, and would only pretend to start the next scan. A stop that works clears that.
            Err(error) if error.name() == Some(IN_PROGRESS) => self.start_and_stop(name, transport).await,
            outcome => outcome,
        }
        .map_err(|error| trouble::of_call(name, &error))
    }

    async fn start_and_stop(&mut self, name: &str, transport: Transport) -> Result<(), dbus::Error> {
        self.start(name, transport).await?;
        self.stop(name).await
    }

    async fn start(&mut self, name: &str, transport: Transport) -> Result<(), dbus::Error> {
        let transport = if transport == Transport::Le { "le" } else { "bredr" };
        let filter = HashMap::<_, Variant<Box<dyn RefArg>>>::from([
            ("Transport", Variant(Box::new(transport.to_owned()) as _)),
            // Signal the data of every advertisement, changed or not, and none of an earlier one.
            ("DuplicateData", Variant(Box::new(true) as _)),
        ]);
        () = self.call(name, (ADAPTER, "SetDiscoveryFilter"), (filter,)).await?;
        self.call(name, (ADAPTER, "StartDiscovery"), ()).await
    }

    async fn stop(&mut self, name: &str) -> Result<(), dbus::Error> {
        self.call(name, (ADAPTER, "StopDiscovery"), ()).await
    }

    pub async fn call<R: ReadAll>(
        &mut self,
        adapter: &str,
        (interface, method): (&str, &str),
        arguments: impl AppendAll,
    ) -> Result<R, dbus::Error> {
        let path = format!("/org/bluez/{adapter}");
        let mut message = Message::call_with_args("org.bluez", path, interface, method, arguments);
        message.set_auto_start(false);
        let (answer, reply) = oneshot::channel();
        let on_reply = SyncConnection::make_f(move |reply, _| _ = answer.send(reply));
        let sent = self.connection.send_with_reply(message, on_reply);
        sent.map_err(|()| dbus::Error::new_failed("cannot send to D-Bus"))?;
        self.drive(async { reply.await.map_err(|_| dbus::Error::new_failed("no reply came"))?.read_all() }).await
    }

    /// A scan gets no signals on this connection, so it is driven only while something waits, and needs no task.
    pub async fn drive<T>(&mut self, work: impl Future<Output = Result<T, dbus::Error>>) -> Result<T, dbus::Error> {
        tokio::select! {
            outcome = work => outcome,
            lost = &mut self.driver => Err(dbus::Error::new_failed(&format!("lost D-Bus: {lost}"))),
        }
    }
}
