//! What passes from the task that follows a source to the sensor's readings.

use std::{cell::RefCell, time::Duration};

use tokio::sync::Notify;

use crate::{
    clock::{Clock, Uptime},
    sensors::{
        Context, Position, Reading, State, Trouble,
        gps::{
            Fix, Report,
            freshness::{Freshness, Verdict},
        },
    },
};

/// A source without news for this long is stale. Most report each second, and a few every five.
pub const SILENCE: Duration = Duration::from_secs(6);

/// An open connection to gpsd or a receiver.
pub trait Link {
    /// The reason that goes with the state `working`.
    const HOW: &str;
    async fn next(&mut self) -> Result<Report, Trouble>;
    /// What it means that there is no news: it has gone quiet, or `repeats` an old fix.
    fn stalled(&self, repeats: bool) -> Trouble;
}

/// How an attempt on one source ended.
pub enum Ended {
    /// It never had news.
    Useless(Trouble),
    Lost(Trouble),
}

pub struct Feed {
    clock: Clock,
    position: Position,
    latest: RefCell<Latest>,
    changed: Notify,
}

enum Latest {
    /// The first search is under way, or the last fix has been taken.
    Nothing,
    Fix {
        fix: Fix,
        at: Uptime,
        how: &'static str,
    },
    Trouble(Trouble),
}

impl Feed {
    pub fn new(cx: &Context) -> Self {
        Self {
            clock: cx.clock.clone(),
            position: cx.position.clone(),
            latest: RefCell::new(Latest::Nothing),
            changed: Notify::new(),
        }
    }

    /// Passes on what `link` reports, for as long as it has news.
    pub async fn follow<L: Link>(&self, link: &mut L) -> Ended {
        let (clock, mut freshness) = (&self.clock, Freshness::default());
        let (mut had_news, mut had_fix, mut repeats) = (false, false, false);
        let mut news_at = clock.now();
        let trouble = loop {
            let deadline = news_at + SILENCE;
            let next = clock.timeout(deadline.saturating_sub(clock.now()), link.next()).await;
            let Report { at, fix } = match next {
                // What is read after the deadline has sat in a buffer through a suspend.
                Some(Ok(report)) if clock.now() < deadline => report,
                Some(Err(trouble)) => break trouble,
                _ => break link.stalled(repeats),
            };
            match fix.map(|fix| (fix, freshness.judge(&fix, at, clock.wall_at(at)))) {
                None => self.fail(no_fix(had_fix)),
                Some((fix, Verdict::New)) => {
                    had_fix = true;
                    self.position.set(Some(fix.position(at)));
                    self.set(Latest::Fix { fix, at, how: L::HOW });
                }
                Some((fuller, Verdict::Repeated)) => {
                    repeats = clock.now() > news_at + SILENCE / 2;
                    if let Latest::Fix { fix, .. } = &mut *self.latest.borrow_mut()
                        && fix.time_of_day == fuller.time_of_day
                    {
                        *fix = fuller;
                    }
                    continue;
                }
                Some((_, Verdict::Doubtful)) => continue,
            }
            (had_news, repeats, news_at) = (true, false, clock.now());
        };
        if had_news { Ended::Lost(trouble) } else { Ended::Useless(trouble) }
    }

    pub fn fail(&self, trouble: Trouble) {
        self.close();
        self.set(Latest::Trouble(trouble));
    }

    pub fn close(&self) {
        self.position.set(None);
    }

    /// Waits for a fix that has not been taken yet, or for trouble.
    pub async fn take(&self) -> Result<Reading, Trouble> {
        loop {
            if let Latest::Trouble(trouble) = &*self.latest.borrow() {
                return Err(trouble.clone());
            }
            if let Latest::Fix { fix, at, how } = self.latest.replace(Latest::Nothing)
                && self.clock.now() < at + SILENCE
            {
                let time = self.clock.wall_at(at);
                let values = fix.live_values(time);
                return Ok(Reading { time: Some(time), values, nodes: None, how: Some(how) });
            }
            self.changed.notified().await;
        }
    }

    /// Waits until there is a fix or trouble that does not agree with the `known` state.
    pub async fn state_other_than(&self, known: Option<State>) -> Result<(), Trouble> {
        loop {
            match &*self.latest.borrow() {
                Latest::Fix { .. } if known != Some(State::Working) => return Ok(()),
                Latest::Trouble(new) if known != Some(new.state) => return Err(new.clone()),
                _ => {}
            }
            self.changed.notified().await;
        }
    }

    fn set(&self, latest: Latest) {
        self.latest.replace(latest);
        self.changed.notify_one();
    }
}

fn no_fix(had_fix: bool) -> Trouble {
    Trouble::new(
        State::Waiting,
        if had_fix { "the receiver has lost its fix" } else { "the receiver has no fix yet" },
        "give the antenna a view of the sky; a first fix can take a few minutes",
    )
}
