//! The foreground service's life: when to start it, with which types, and when it may collect.
//!
//! Plain logic. It is told what Android did, and says what to order next.

use serde::{Deserialize, Serialize};

use crate::facts::Facts;

/// A set of `ServiceInfo.FOREGROUND_SERVICE_TYPE_*`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Types(u32);

impl Types {
    /// connectedDevice. A permission granted at install allows it, so it is always to be had.
    pub const BASIC: Self = Self(0x10);
    pub const WITH_LOCATION: Self = Self(Self::BASIC.0 | 0x08);
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Cause {
    Agreed,
    Resumed,
    /// The owner opened the app, and found no service.
    Opened,
    Boot,
    Upgrade,
    Killed,
    /// The service runs, and is to change its types.
    Retyped,
}

/// Why the service came up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Origin {
    pub cause: Cause,
    /// `ApplicationExitInfo`'s reason for the end of the process before this one.
    pub last_exit: Option<u32>,
}

impl Origin {
    /// The state and the reason of the `status` record that explains the gap before it.
    pub fn explanation(self) -> (&'static str, String) {
        let ended = self.last_exit.and_then(exit_reason).map_or(String::new(), |reason| format!(" ({reason})"));
        match self.cause {
            Cause::Agreed => ("agreed", "the owner agreed to the config".into()),
            Cause::Resumed => ("resumed", "the owner resumed collection".into()),
            Cause::Boot => ("restarted", "the phone was booted".into()),
            Cause::Upgrade => ("restarted", "the app was upgraded".into()),
            Cause::Opened => ("restarted", format!("the app was opened after it had been stopped{ended}")),
            Cause::Killed | Cause::Retyped => ("restarted", format!("the app had been killed{ended}")),
        }
    }
}

fn exit_reason(code: u32) -> Option<&'static str> {
    Some(match code {
        2 => "by a signal",
        3 => "for lack of memory",
        4 | 5 => "it crashed",
        6 => "it did not respond",
        7 => "it failed to start",
        8 => "a permission was withdrawn",
        9 => "it used too many resources",
        10 => "at the user's request",
        11 => "its user profile was stopped",
        12 => "something that it depends on died",
        13 | 14 => "by the system",
        _ => return None,
    })
}

#[derive(Debug, PartialEq)]
pub enum Move {
    Start(Cause),
    Foreground(Types),
    /// With the id of the latest start.
    Stop(i32),
}

#[derive(Default)]
pub struct Life {
    /// A start is due, or was ordered and has not happened yet.
    due: Option<Cause>,
    ordered: bool,
    /// The id of the latest start, until the service ends or is told to.
    start: Option<i32>,
    /// Android ends the app unless each start is answered with `startForeground`, even one that is unwanted.
    owes_foreground: bool,
    awaits_answer: bool,
    held: Option<Types>,
    /// Not asked for again until something changes, so that a refusal causes no loop.
    denied: Option<Types>,
    origin: Option<Origin>,
    /// Android does not let it run now. A tap by the owner will.
    pub refused: bool,
}

impl Life {
    /// Something happened that may start the service.
    pub fn wake(&mut self, cause: Cause) {
        if matches!(cause, Cause::Agreed | Cause::Resumed | Cause::Opened) {
            self.denied = None;
        }
        if self.start.is_none() && !self.ordered {
            (self.due, self.refused) = (Some(cause), false);
        }
    }

    /// Collection begins in a service that may be up already, for the beacon.
    pub fn begins_anew(&mut self, cause: Cause) {
        self.origin = self.origin.map(|_| Origin { cause, last_exit: None });
    }

    pub fn started(&mut self, start: i32, origin: Origin) {
        if self.start.replace(start).is_none() {
            self.origin = Some(origin);
        }
        (self.ordered, self.owes_foreground, self.refused) = (false, true, false);
    }

    pub fn start_refused(&mut self) {
        self.ordered = false;
        match self.held {
            Some(Types::BASIC) => self.denied = Some(Types::WITH_LOCATION),
            Some(_) => self.denied = Some(Types::BASIC),
            None => self.refused = true,
        }
    }

    pub fn answered(&mut self, types: Types, allowed: bool) {
        self.awaits_answer = false;
        if self.start.is_none() {
            return;
        }
        if allowed {
            self.held = Some(types);
            return;
        }
        self.denied = Some(types);
        match self.held {
            Some(_) => {}
            None if types == Types::BASIC => self.refused = true,
            None => self.owes_foreground = true,
        }
    }

    pub fn ended(&mut self) {
        // If we did not stop it, Android did, as it does to an app whose use of the battery is restricted.
        self.refused |= self.start.is_some();
        *self = Self { due: self.due, ordered: self.ordered, refused: self.refused, ..Self::default() };
    }

    /// Why it is in the foreground, if it is.
    pub fn foreground(&self) -> Option<Origin> {
        self.held.and(self.origin)
    }

    pub fn is_starting(&self) -> bool {
        self.ordered || self.awaits_answer
    }

    /// The widest types that are both needed and allowed.
    pub fn types(&self, needs_location: bool, facts: &Facts, visible: bool) -> Types {
        let granted = facts.has("ACCESS_FINE_LOCATION") || facts.has("ACCESS_COARSE_LOCATION");
        // Since Android 11, a service that starts unseen gets no location without this permission.
        let unseen_too = facts.sdk < 30 || facts.has("ACCESS_BACKGROUND_LOCATION");
        let in_reach = unseen_too || visible || self.held == Some(Types::WITH_LOCATION);
        if needs_location && granted && in_reach && self.denied != Some(Types::WITH_LOCATION) {
            Types::WITH_LOCATION
        } else {
            Types::BASIC
        }
    }

    /// What brings the service nearer to being `wanted` or not, with these `types`.
    pub fn next(&mut self, wanted: bool, types: Types) -> Option<Move> {
        let due = self.due.take();
        if self.awaits_answer || self.ordered {
            return None;
        }
        if std::mem::take(&mut self.owes_foreground) {
            self.awaits_answer = true;
            return Some(Move::Foreground(if wanted { types } else { Types::BASIC }));
        }
        if !wanted || self.refused {
            let stop = self.start.map(Move::Stop);
            *self = Self { refused: self.refused && wanted, ..Self::default() };
            return stop;
        }
        // Android settles what a service may do when it is started, so new types take a new start.
        let retype = self.held.is_some_and(|held| held != types) && self.denied != Some(types);
        let cause = if retype { Some(Cause::Retyped) } else { due.filter(|_| self.start.is_none()) };
        self.ordered = cause.is_some();
        cause.map(Move::Start)
    }
}

#[cfg(test)]
mod tests;
