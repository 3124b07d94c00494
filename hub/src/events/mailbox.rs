//! One subscription's notifications until its client confirms them, and whether that client is there.
//!
//! Whoever adds to a mailbox never waits for whoever reads it: a slow client only loses its own oldest.

use std::{
    collections::VecDeque,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use anyhow::{Result, ensure};
use bytes::{Buf, BufMut, Bytes};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;
use umfeld_model::api::{Missed, Offline, Terms};

use crate::seams::Change;

const KEEP_MS: i64 = 24 * 3_600_000;
/// With `discard`, a notification only has to outlast a change of address.
const DISCARD_MS: i64 = 300_000;
/// After so many heartbeats that did not come, the client is away.
const MISSED_HEARTBEATS: i64 = 3;
/// What a letter costs besides its JSON.
const OVERHEAD: usize = 96;
/// A reader gets about so much at once.
const READ_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub struct Letter {
    pub id: u64,
    pub received: i64,
    pub json: Bytes,
}

/// What a listener is given, each with its id.
#[derive(Debug)]
pub enum Delivery {
    Notification(u64, Bytes),
    Missed(u64, Missed),
}

pub struct Mailbox {
    pub queue: Mutex<Queue>,
    pub changed: Notify,
}

pub struct Queue {
    letters: VecDeque<Letter>,
    bytes: usize,
    /// In all mailboxes.
    all_bytes: Arc<AtomicUsize>,
    offline: Offline,
    keep_ms: i64,
    pub progress: Progress,
    /// The newest letter that a listener was given.
    sent: u64,
    pub listeners: usize,
    /// The period of the heartbeats that the client has promised.
    pub promise_ms: Option<i64>,
    /// Why the webhook failed, until it works again. Trying it is no contact.
    pub failure: Option<String>,
    /// A listener found nothing new, and wants to be woken.
    is_awaited: bool,
    pub is_removed: bool,
    /// The last id in each stored chunk of letters.
    chunks: VecDeque<u64>,
    /// The stored chunks hold letters that must go.
    chunks_are_stale: bool,
}

/// Stored with the subscription.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Progress {
    pub last_contact: i64,
    /// The newest letter of all, the newest that the client confirmed, and the newest that was dropped.
    newest: u64,
    confirmed: u64,
    dropped: u64,
    /// Dropped unsent, since the client last confirmed past a drop.
    pub missed: u64,
}

impl Mailbox {
    pub fn new(terms: &Terms, progress: Progress, all_bytes: Arc<AtomicUsize>) -> Self {
        let usual = if terms.offline == Offline::Keep { KEEP_MS } else { DISCARD_MS };
        let queue = Queue {
            letters: VecDeque::new(),
            bytes: 0,
            all_bytes,
            offline: terms.offline,
            keep_ms: terms.keep_for.map_or(usual, |span| span.millis()),
            progress,
            sent: 0,
            listeners: 0,
            promise_ms: None,
            failure: None,
            is_awaited: false,
            is_removed: false,
            chunks: VecDeque::new(),
            chunks_are_stale: false,
        };
        Self { queue: Mutex::new(queue), changed: Notify::new() }
    }
}

impl Progress {
    pub fn new(now: i64) -> Self {
        Self { last_contact: now, ..Self::default() }
    }
}

impl Queue {
    /// A client that has promised heartbeats is there while they come, connected or not.
    pub fn is_away(&self, now: i64) -> bool {
        self.promise_ms
            .map_or(self.listeners == 0, |period| now - self.progress.last_contact > MISSED_HEARTBEATS * period)
    }

    /// Whether an open listener is itself the sign of life.
    pub fn is_in_contact(&self) -> bool {
        self.listeners > 0 && self.promise_ms.is_none() && self.failure.is_none()
    }

    /// What the webhook was given and did not confirm counts as unsent again.
    pub fn fail(&mut self, cause: String, now: i64) {
        if self.failure.replace(cause).is_none() {
            self.progress.last_contact = now;
        }
        self.sent = self.progress.confirmed;
    }

    pub fn stored(&self) -> usize {
        self.letters.len()
    }

    /// Says whether a listener has to be woken.
    pub fn add(&mut self, letter: Letter, limit_bytes: usize) -> bool {
        if self.offline == Offline::Discard && self.is_away(letter.received) {
            return false;
        }
        self.progress.newest = letter.id;
        self.push(letter);
        while self.bytes > limit_bytes && self.letters.len() > 1 {
            self.drop_oldest();
        }
        std::mem::take(&mut self.is_awaited)
    }

    fn push(&mut self, letter: Letter) {
        self.bytes += letter.json.len() + OVERHEAD;
        self.all_bytes.fetch_add(letter.json.len() + OVERHEAD, Relaxed);
        self.letters.push_back(letter);
    }

    fn pop(&mut self) -> Option<Letter> {
        let letter = self.letters.pop_front()?;
        self.bytes -= letter.json.len() + OVERHEAD;
        self.all_bytes.fetch_sub(letter.json.len() + OVERHEAD, Relaxed);
        Some(letter)
    }

    fn drop_oldest(&mut self) {
        if let Some(letter) = self.pop() {
            self.progress.dropped = letter.id;
            self.progress.missed += u64::from(letter.id > self.sent);
        }
    }

    /// Forgets the letters up to `seen`.
    pub fn confirm(&mut self, seen: u64) {
        let seen = self.known(seen);
        while self.letters.front().is_some_and(|letter| letter.id <= seen) {
            self.pop();
        }
        self.progress.confirmed = self.progress.confirmed.max(seen);
        if seen >= self.progress.dropped {
            self.progress.missed = 0;
        }
    }

    /// An id from elsewhere must not hide what is yet to come.
    pub fn known(&self, id: u64) -> u64 {
        id.min(self.progress.newest)
    }

    /// Removes what has expired, or is not to be kept for a client that is away.
    pub fn sweep(&mut self, now: i64) {
        if self.offline == Offline::Discard && self.is_away(now) {
            self.confirm(u64::MAX);
        }
        while self.letters.front().is_some_and(|letter| now - letter.received > self.keep_ms) {
            self.drop_oldest();
        }
    }

    /// The next few after the id `after`, which moves on. An onlooker's reading counts for nothing.
    pub fn read(&mut self, after: &mut u64, is_onlooker: bool) -> Vec<Delivery> {
        let (Progress { dropped, missed, confirmed, .. }, mut deliveries) = (self.progress, Vec::new());
        if *after < dropped && confirmed < dropped {
            deliveries.push(Delivery::Missed(dropped, Missed { at_least: missed.max(1) }));
            *after = dropped;
        }
        let mut bytes = 0;
        for letter in self.letters.range(self.letters.partition_point(|letter| letter.id <= *after)..) {
            deliveries.push(Delivery::Notification(letter.id, letter.json.clone()));
            (*after, bytes) = (letter.id, bytes + letter.json.len());
            if bytes >= READ_BYTES {
                break;
            }
        }
        if !is_onlooker {
            self.sent = self.sent.max(*after);
        }
        self.is_awaited |= deliveries.is_empty();
        deliveries
    }

    pub fn remove_if(&mut self, is_unwanted: impl Fn(&Letter) -> bool) {
        for _ in 0..self.letters.len() {
            match self.pop() {
                Some(letter) if !is_unwanted(&letter) => self.push(letter),
                _ => self.chunks_are_stale = true,
            }
        }
    }

    /// Stores the letters that are new since the last cut as one chunk, and removes spent chunks.
    /// A chunk is a row of: u64 id, i64 when it was received, u32 length, JSON.
    pub fn cut(&mut self, prefix: impl Fn() -> String, changes: &mut Vec<Change>) {
        let key = |last: u64| format!("{}{last:016x}", prefix());
        let oldest = self.letters.front().filter(|_| !self.chunks_are_stale).map_or(u64::MAX, |letter| letter.id);
        let spent = self.chunks.partition_point(|&last| last < oldest);
        changes.extend(self.chunks.drain(..spent).map(|last| Change::Remove(key(last))));
        self.chunks_are_stale = false;
        let saved = self.chunks.back().copied().unwrap_or(0);
        if let Some(last) = self.letters.back().filter(|last| last.id > saved && self.offline == Offline::Keep) {
            let mut chunk = Vec::new();
            for letter in self.letters.range(self.letters.partition_point(|letter| letter.id <= saved)..) {
                chunk.put_u64_le(letter.id);
                chunk.put_i64_le(letter.received);
                chunk.put_u32_le(letter.json.len() as u32);
                chunk.put_slice(&letter.json);
            }
            changes.push(Change::Put(key(last.id), chunk.into()));
            self.chunks.push_back(last.id);
        }
        if self.letters.len() < self.letters.capacity() / 4 {
            self.letters.shrink_to_fit();
        }
    }

    /// Takes the stored chunks in their order.
    pub fn restore(&mut self, mut chunk: Bytes) -> Result<()> {
        let mut id = 0;
        while !chunk.is_empty() {
            id = chunk.try_get_u64_le()?;
            let (received, len) = (chunk.try_get_i64_le()?, chunk.try_get_u32_le()? as usize);
            ensure!(len <= chunk.len(), "a notification is cut short");
            let letter = Letter { id, received, json: chunk.split_to(len) };
            if id > self.progress.confirmed.max(self.progress.dropped) {
                self.push(letter);
            }
        }
        self.chunks.push_back(id);
        Ok(())
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.all_bytes.fetch_sub(self.bytes, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn queue(offline: Offline) -> Queue {
        Mailbox::new(&Terms { offline, ..Terms::default() }, Progress::default(), Arc::default()).queue.into_inner()
    }

    /// Has room for three.
    fn add(queue: &mut Queue, ids: std::ops::RangeInclusive<u64>, received: i64) {
        ids.for_each(|id| _ = queue.add(Letter { id, received, json: Bytes::new() }, 3 * OVERHEAD));
    }

    /// A notice of missed ones is their number, negated.
    fn read(queue: &mut Queue, mut after: u64) -> Vec<i64> {
        let number = |delivery| match delivery {
            Delivery::Notification(id, _) => id as i64,
            Delivery::Missed(_, missed) => -(missed.at_least as i64),
        };
        queue.read(&mut after, false).into_iter().map(number).collect()
    }

    #[test]
    fn what_overflows_or_expires_is_counted_until_the_client_has_caught_up() {
        let mut queue = queue(Offline::Keep);
        add(&mut queue, 1..=5, 0);
        assert_eq!(read(&mut queue, 0), [-2, 3, 4, 5]);
        queue.confirm(4);
        add(&mut queue, 6..=7, 10);
        assert_eq!(read(&mut queue, 0), [5, 6, 7]);
        add(&mut queue, 8..=8, 20);
        assert_eq!(read(&mut queue, 7), [8], "one that was sent is not missed");
        add(&mut queue, 9..=10, 20);
        queue.sweep(KEEP_MS + 21);
        assert_eq!(read(&mut queue, 8), [-2]);
        assert_eq!(queue.all_bytes.load(Relaxed), 0);
    }

    #[test]
    fn discarding_spares_a_client_whose_heartbeats_are_not_yet_overdue() {
        let mut queue = queue(Offline::Discard);
        add(&mut queue, 1..=1, 0);
        queue.promise_ms = Some(10);
        add(&mut queue, 2..=2, 30);
        add(&mut queue, 3..=3, 31);
        assert_eq!(read(&mut queue, 0), [2]);
        queue.sweep(31);
        assert_eq!(read(&mut queue, 0), [0; 0]);
    }
}
