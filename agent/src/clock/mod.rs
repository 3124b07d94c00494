//! Time for the whole agent: every timer shares one alarm, and counts time spent in suspend.

mod jumps;
mod system;

use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    future::poll_fn,
    pin::{Pin, pin},
    rc::Rc,
    task::{Context, Poll, Waker},
    time::Duration,
};

use futures_util::future::{Either, select};
pub use jumps::Jump;
pub use system::SystemTimepiece;
use tokio::sync::mpsc;
pub use umfeld_client::Backoff;
use umfeld_model::Time;

/// Time since boot, suspend included. It never steps.
pub type Uptime = Duration;

/// The platform's clocks, and its one alarm.
pub trait Timepiece {
    fn uptime(&self) -> Uptime;
    /// The part of the uptime that the device was not suspended.
    fn awake(&self) -> Duration;
    fn wall(&self) -> Time;
    /// Replaces the alarm.
    fn set_alarm(&self, at: Option<Uptime>);
    /// Ready once for each time the alarm has rung. It may ring early.
    fn poll_alarm(&self, cx: &mut Context) -> Poll<()>;
    /// Work begins or ends that a device which sleeps by itself must stay awake for.
    fn set_busy(&self, _busy: bool) {}
}

#[derive(Clone)]
pub struct Clock(Rc<Shared>);

struct Shared {
    timepiece: Box<dyn Timepiece>,
    origin: Uptime,
    sleepers: RefCell<BTreeMap<(Uptime, u64), Waker>>,
    last_id: Cell<u64>,
    /// How many [`Awake`] guards there are.
    busy: Cell<u32>,
    alarm: Cell<Option<Uptime>>,
    driver: RefCell<Waker>,
    jumps: RefCell<Option<mpsc::UnboundedSender<Jump>>>,
}

impl Clock {
    /// Starts the clock's task on the current event loop.
    pub fn start(timepiece: impl Timepiece + 'static) -> Self {
        let clock = Self(Rc::new(Shared {
            origin: timepiece.uptime(),
            timepiece: Box::new(timepiece),
            sleepers: RefCell::default(),
            last_id: Cell::new(0),
            busy: Cell::new(0),
            alarm: Cell::new(None),
            driver: RefCell::new(Waker::noop().clone()),
            jumps: RefCell::new(None),
        }));
        tokio::task::spawn_local(clock.clone().drive());
        clock
    }

    pub fn now(&self) -> Uptime {
        self.0.timepiece.uptime()
    }

    pub fn wall(&self) -> Time {
        self.0.timepiece.wall()
    }

    /// What the wall clock showed, or will show, at `moment`.
    pub fn wall_at(&self, moment: Uptime) -> Time {
        Time::saturating(self.wall().millis() + moment.as_millis() as i64 - self.now().as_millis() as i64)
    }

    /// The first multiple of `every` after `moment`. All periods count from one origin, so that
    /// they share wake-ups, and ticks missed in suspend are skipped.
    pub fn tick_after(&self, moment: Uptime, every: Duration) -> Uptime {
        let elapsed = moment.saturating_sub(self.0.origin).as_nanos() as u64;
        let every = (every.as_nanos() as u64).max(1);
        self.0.origin + Duration::from_nanos((elapsed / every + 1) * every)
    }

    pub fn sleep_until(&self, deadline: Uptime) -> Sleep {
        Sleep { clock: self.clone(), deadline, id: None }
    }

    pub fn sleep(&self, span: Duration) -> Sleep {
        self.sleep_until(self.now() + span)
    }

    /// `None` if `work` takes longer than `limit`. Work that is done at once sets no timer.
    pub async fn timeout<T>(&self, limit: Duration, work: impl Future<Output = T>) -> Option<T> {
        match select(pin!(work), pin!(async { self.sleep(limit).await })).await {
            Either::Left((done, _)) => Some(done),
            Either::Right(_) => None,
        }
    }

    /// Keeps a phone awake while the guard lives: for network and disk work, and never for a timer.
    pub fn stay_awake(&self) -> Awake {
        if self.0.busy.replace(self.0.busy.get() + 1) == 0 {
            self.0.timepiece.set_busy(true);
        }
        Awake(self.clone())
    }

    /// Suspends and clock steps from now on.
    pub fn jumps(&self) -> mpsc::UnboundedReceiver<Jump> {
        let (sender, receiver) = mpsc::unbounded_channel();
        self.0.jumps.replace(Some(sender));
        receiver
    }

    async fn drive(self) {
        let shared = &*self.0;
        let mut before = jumps::Reading::of(&*shared.timepiece);
        poll_fn(|cx| {
            shared.driver.borrow_mut().clone_from(cx.waker());
            if shared.timepiece.poll_alarm(cx).is_ready() {
                shared.alarm.set(None);
                let now = jumps::Reading::of(&*shared.timepiece);
                for jump in now.since(&before) {
                    shared.jumps.borrow().as_ref().map(|listener| listener.send(jump));
                }
                before = now;
                let mut sleepers = shared.sleepers.borrow_mut();
                while let Some(due) = sleepers.first_entry().filter(|first| first.key().0 <= now.uptime) {
                    due.remove().wake();
                }
                // Set the alarm only after those tasks have run and asked for their next tick.
                cx.waker().wake_by_ref();
            } else if let Some(next) = shared.alarm_to_set() {
                shared.alarm.set(next);
                shared.timepiece.set_alarm(next);
            }
            Poll::Pending
        })
        .await
    }
}

impl Shared {
    fn alarm_to_set(&self) -> Option<Option<Uptime>> {
        let next = self.sleepers.borrow().first_key_value().map(|(key, _)| key.0);
        (next != self.alarm.get()).then_some(next)
    }

    fn sleepers_changed(&self) {
        if self.alarm_to_set().is_some() {
            self.driver.borrow().wake_by_ref();
        }
    }
}

#[must_use]
pub struct Awake(Clock);

impl Drop for Awake {
    fn drop(&mut self) {
        let shared = &*self.0.0;
        if shared.busy.replace(shared.busy.get() - 1) == 1 {
            shared.timepiece.set_busy(false);
        }
    }
}

pub struct Sleep {
    clock: Clock,
    deadline: Uptime,
    id: Option<u64>,
}

impl Future for Sleep {
    type Output = ();

    fn poll(self: Pin<&mut Self>, cx: &mut Context) -> Poll<()> {
        let Self { clock, deadline, id } = self.get_mut();
        if clock.now() >= *deadline {
            return Poll::Ready(());
        }
        let shared = &*clock.0;
        let id = *id.get_or_insert_with(|| shared.last_id.replace(shared.last_id.get() + 1));
        shared.sleepers.borrow_mut().insert((*deadline, id), cx.waker().clone());
        shared.sleepers_changed();
        Poll::Pending
    }
}

impl Drop for Sleep {
    fn drop(&mut self) {
        let shared = &*self.clock.0;
        let removed = self.id.and_then(|id| shared.sleepers.borrow_mut().remove(&(self.deadline, id)));
        if removed.is_some() {
            shared.sleepers_changed();
        }
    }
}

#[cfg(test)]
pub mod simulated;
