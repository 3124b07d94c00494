//! Gets a scan started: by the kernel if the agent may, or else by a network manager. It blocks.

use std::{collections::HashMap, io, time::Duration};

use dbus::{
    Message, Path,
    arg::{AppendAll, PropMap, ReadAll, Variant, prop_cast},
    channel::{BusType, Channel},
};
use nix::errno::Errno;

use super::{adapter::Adapter, kernel};
use crate::sensors::{State, Trouble};

const ANSWER_WITHIN: Duration = Duration::from_secs(10);

const NETWORK_MANAGER: &str = "org.freedesktop.NetworkManager";
const NETWORK_MANAGER_PATH: &str = "/org/freedesktop/NetworkManager";
const SCAN_ACTION: &str = "org.freedesktop.NetworkManager.wifi.scan";
const IWD: &str = "net.connman.iwd";

const GRANT: &str = "give the agent the capability CAP_NET_ADMIN";

#[derive(Clone, Copy, PartialEq)]
pub enum Way {
    Kernel,
    NetworkManager,
    Iwd,
}

impl Way {
    pub fn how(self) -> &'static str {
        match self {
            Self::Kernel => "scanning with nl80211",
            Self::NetworkManager => "scanning through NetworkManager",
            Self::Iwd => "scanning through iwd",
        }
    }
}

pub enum Answer {
    Started(Way),
    /// With another scan, or with joining a network.
    Busy,
    /// With the sensor's state for as long as no other program scans either.
    Refused(Trouble),
}

/// `before` is the way that worked the last time.
pub fn ask_for_scan(adapter: &Adapter, before: Option<Way>) -> io::Result<Answer> {
    let Err(error) = kernel::trigger(adapter.index) else {
        return Ok(Answer::Started(Way::Kernel));
    };
    match error.raw_os_error().map(Errno::from_raw) {
        Some(Errno::EBUSY | Errno::EAGAIN) => Ok(Answer::Busy),
        Some(Errno::EPERM | Errno::EACCES) => Ok(ask_managers(&adapter.name, before)),
        _ => Err(error),
    }
}

fn ask_managers(interface: &str, before: Option<Way>) -> Answer {
    let by_manager = Channel::get_private(BusType::System).ok().and_then(|channel| {
        let bus = Bus(channel);
        match bus.ask_network_manager(interface, before == Some(Way::NetworkManager)) {
            answer @ Some(Answer::Started(_) | Answer::Busy) => answer,
            // NetworkManager may run on top of iwd, which has its own rules.
            refusal => match bus.ask_iwd(interface) {
                None | Some(Answer::Refused(_)) if refusal.is_some() => refusal,
                answer => answer,
            },
        }
    });
    by_manager.unwrap_or_else(|| {
        let reason = format!("the agent may not scan, and neither NetworkManager nor iwd manages {interface}");
        Answer::Refused(Trouble::new(State::Denied, reason, GRANT))
    })
}

/// A manager scans now and then of its own accord, so that is worth waiting for.
fn refused(manager: &str, why: &str, remedy: &str) -> Answer {
    let reason = format!("{manager} refuses to scan ({why}); listening for other programs' scans");
    Answer::Refused(Trouble::new(State::Waiting, reason, format!("{remedy}, or {GRANT}")))
}

struct Bus(Channel);

impl Bus {
    /// `None` if it does not run, or leaves the interface alone.
    fn ask_network_manager(&self, interface: &str, was_allowed: bool) -> Option<Answer> {
        let manager = (NETWORK_MANAGER, NETWORK_MANAGER_PATH, NETWORK_MANAGER);
        let (device,): (Path,) = self.call(manager, "GetDeviceByIpIface", (interface,)).ok()?;
        let properties = (NETWORK_MANAGER, &*device, "org.freedesktop.DBus.Properties");
        let property = ("org.freedesktop.NetworkManager.Device", "Managed");
        let (managed,): (Variant<bool>,) = self.call(properties, "Get", property).ok()?;
        if !managed.0 {
            return None;
        }
        let remedy = format!("allow the agent's user {SCAN_ACTION} with a polkit rule");
        // Asking without leave could bring up a password dialog, again and again.
        if !was_allowed
            && let Ok::<(HashMap<String, String>,), _>((permissions,)) = self.call(manager, "GetPermissions", ())
            && permissions.get(SCAN_ACTION).is_some_and(|allowed| allowed != "yes")
        {
            return Some(refused("NetworkManager", "not authorized", &remedy));
        }
        let wireless = (NETWORK_MANAGER, &*device, "org.freedesktop.NetworkManager.Device.Wireless");
        Some(match self.call(wireless, "RequestScan", (PropMap::new(),)) {
            Ok(()) => Answer::Started(Way::NetworkManager),
            Err(error) => match verdict(&error) {
                // It is not ready, as just after an unblock.
                "NotAllowed" => Answer::Busy,
                "PermissionDenied" => refused("NetworkManager", "not authorized", &remedy),
                other => refused("NetworkManager", other, "look at NetworkManager's log"),
            },
        })
    }

    /// `None` if it does not run, or leaves the interface alone.
    fn ask_iwd(&self, interface: &str) -> Option<Answer> {
        type Objects = HashMap<Path<'static>, HashMap<String, PropMap>>;
        let root = (IWD, "/", "org.freedesktop.DBus.ObjectManager");
        let objects = match self.call::<(Objects,)>(root, "GetManagedObjects", ()) {
            Ok((objects,)) => objects,
            Err(error) if verdict(&error) == "AccessDenied" => {
                let remedy = "add the agent's user to the group that may use iwd, such as netdev";
                return Some(refused("iwd", "access denied", remedy));
            }
            Err(_) => return None,
        };
        let (device, _) = objects.iter().find(|(_, object)| {
            let name = |device| prop_cast::<String>(device, "Name");
            object.get("net.connman.iwd.Device").and_then(name).is_some_and(|n| n == interface)
        })?;
        Some(match self.call((IWD, device, "net.connman.iwd.Station"), "Scan", ()) {
            Ok(()) => Answer::Started(Way::Iwd),
            Err(error) => match verdict(&error) {
                "Busy" | "InProgress" => Answer::Busy,
                other => refused("iwd", other, "look at iwd's log"),
            },
        })
    }

    fn call<R: ReadAll>(
        &self,
        (service, path, interface): (&str, &str, &str),
        method: &str,
        arguments: impl AppendAll,
    ) -> Result<R, dbus::Error> {
        let mut message = Message::call_with_args(service, path, interface, method, arguments);
        // A manager that is installed but stopped would take over the network if it were started.
        message.set_auto_start(false);
        self.0.send_with_reply_and_block(message, ANSWER_WITHIN)?.read_all()
    }
}

/// The last part of an error's name.
fn verdict(error: &dbus::Error) -> &str {
    error.name().and_then(|name| name.rsplit('.').next()).unwrap_or_default()
}
