//! Lets a program that embeds the hub take part in delivery.

use std::borrow::Cow;

use umfeld_model::api::{Event, Notification};

use crate::access::Client;

/// Sees events on their way to subscribers. Several run in the order that they were given.
///
/// The hub waits for each call, so one must be quick, and must not call the hub. After a crash, the
/// events since the last checkpoint come again: the same answer keeps notifications as they were.
pub trait Interceptor: Send + Sync {
    /// Once for each event, before any filter. It may change the event, and choose its recipients
    /// by setting `to`. `from` is the publisher, or the device whose context has changed.
    fn on_event(&self, _event: &mut Event, _from: &str) -> Flow {
        Flow::Pass
    }

    /// Once for each subscription that is about to be notified. A change is for that one alone.
    fn on_delivery(&self, _notification: &mut Cow<Notification>, _to: &Client) -> Flow {
        Flow::Pass
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flow {
    Pass,
    Drop,
}
