//! Everything that changes context, history or subscriptions is first an entry in the log.
//!
//! Invariants:
//! - One [`writer`] puts entries in order. It applies one and answers for it only once it is durable.
//! - A [`checkpoint`] stores the state as of one entry. Applying the later ones again gives the same
//!   state, down to the notifications' ids.
//! - An entry leaves the log only when a checkpoint and history both have it.

pub mod batch;
mod checkpoint;
mod entry;
#[cfg(test)]
mod tests;
mod writer;

pub use checkpoint::{Mark, Unsaved};
pub use entry::{Entry, Order, Publication};
pub use writer::{Job, Writer};
