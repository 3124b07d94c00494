//! What the errors of D-Bus and BlueZ mean, and what to do about them.

use crate::sensors::{State, Trouble};

pub const IN_PROGRESS: &str = "org.bluez.Error.InProgress";

const RESTART: &str = "run `sudo systemctl restart bluetooth`";

/// Connecting to the system bus has failed.
pub fn of_bus(error: dbus::Error) -> Trouble {
    let (state, remedy) = match short_name(&error) {
        "AccessDenied" | "AuthFailed" => (State::Denied, "let the agent's user use the system bus"),
        _ => (State::Absent, "start D-Bus and BlueZ; in a container, mount the host's /run/dbus"),
    };
    Trouble::new(state, format!("cannot reach D-Bus: {error}"), remedy)
}

/// A call to an adapter has failed.
pub fn of_call(adapter: &str, error: &dbus::Error) -> Trouble {
    match short_name(error) {
        "ServiceUnknown" | "NameHasNoOwner" | "NoReply" | "TimedOut" => not_running(),
        "UnknownObject" | "UnknownMethod" => unknown_adapter(adapter),
        "NotReady" | "Blocked" => powered_off(adapter),
        "AccessDenied" | "NotAuthorized" => Trouble::new(
            State::Denied,
            "D-Bus does not let this user talk to BlueZ",
            "add the agent's user to the group `bluetooth`, and start the agent again",
        ),
        "InProgress" => Trouble::new(
            State::Failed,
            format!("BlueZ is stuck: it answers InProgress to scans on {adapter}"),
            format!(
                "if it lasts, run `bluetoothctl power off; bluetoothctl power on`; else {RESTART}; \
                 else replug the adapter or reboot. Restarting the agent does not help"
            ),
        ),
        _ => failed(error),
    }
}

/// Registering an advertisement has failed.
pub fn of_advertising(adapter: &str, error: &dbus::Error) -> Trouble {
    let (state, remedy) = match short_name(error) {
        "UnknownMethod" | "UnknownInterface" | "NotSupported" => (State::Absent, "use an adapter with Low Energy"),
        "NotPermitted" => (State::Failed, "end another program that advertises"),
        "Failed" | "InvalidLength" => (State::Failed, "see `journalctl -u bluetooth`"),
        _ => return of_call(adapter, error),
    };
    Trouble::new(state, format!("{adapter} cannot advertise: {error}"), remedy)
}

/// btleplug hides the name of the error. If it lasts, the next scan's first call will name it.
pub fn of_btleplug(error: btleplug::Error) -> Trouble {
    failed(&error)
}

fn failed(error: &dyn std::error::Error) -> Trouble {
    let remedy = format!("if it lasts, see `journalctl -u bluetooth`, and {RESTART}");
    Trouble::new(State::Failed, format!("the scan broke off: {error}"), remedy)
}

fn not_running() -> Trouble {
    let remedy = "install BlueZ, and run `sudo systemctl enable --now bluetooth`";
    Trouble::new(State::Absent, "bluetoothd is not running", remedy)
}

pub fn unknown_adapter(adapter: &str) -> Trouble {
    let remedy = "if it lasts, look for missing firmware in the kernel log";
    Trouble::new(State::Absent, format!("BlueZ has not set up {adapter}"), remedy)
}

pub fn powered_off(adapter: &str) -> Trouble {
    let remedy = "turn Bluetooth on, or run `bluetoothctl power on`";
    Trouble::new(State::Blocked, format!("{adapter} is powered off"), remedy)
}

pub fn no_classic(adapter: &str) -> Trouble {
    Trouble::new(
        State::Absent,
        format!("{adapter} scans for Low Energy only"),
        "use a dual-mode adapter, with `ControllerMode = dual` in /etc/bluetooth/main.conf",
    )
}

pub fn silent() -> Trouble {
    Trouble::new(State::Stale, "BlueZ does not answer", RESTART)
}

pub fn suspended() -> Trouble {
    Trouble::new(State::Waiting, "a suspend cut the scan short", "")
}

fn short_name(error: &dbus::Error) -> &str {
    error.name().and_then(|name| name.rsplit('.').next()).unwrap_or_default()
}
