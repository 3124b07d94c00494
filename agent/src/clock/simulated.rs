//! Time for tests, which passes only when every task waits.

use std::{
    cell::{Cell, RefCell},
    pin::Pin,
    rc::Rc,
    task::{Context, Poll, ready},
    time::Duration,
};

use tokio::time::{Instant, Sleep, sleep_until};
use umfeld_model::Time;

use super::{Clock, Timepiece, Uptime};

/// 2027-01-02T07:00:00Z
pub const START: i64 = 1_798_873_200_000;

#[derive(Clone)]
pub struct Simulated(Rc<Inner>);

struct Inner {
    boot: Instant,
    asleep: Cell<Duration>,
    step_millis: Cell<i64>,
    alarm: RefCell<Pin<Box<Sleep>>>,
    rings: Cell<u32>,
}

/// Runs `test` on an event loop of its own, in simulated time.
pub fn run<T>(test: impl AsyncFnOnce(Clock, Simulated) -> T) -> T {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_all().start_paused(true).build_local(Default::default()).unwrap();
    runtime.block_on(async {
        let time = Simulated(Rc::new(Inner {
            boot: Instant::now(),
            asleep: Cell::default(),
            step_millis: Cell::default(),
            alarm: RefCell::new(Box::pin(tokio::time::sleep(NEVER))),
            rings: Cell::default(),
        }));
        test(Clock::start(time.clone()), time).await
    })
}

const NEVER: Duration = Duration::from_secs(1 << 25);

impl Simulated {
    pub fn suspend(&self, span: Duration) {
        self.0.asleep.update(|asleep| asleep + span);
        self.set_alarm(Some(self.uptime()));
    }

    pub fn step(&self, millis: i64) {
        self.0.step_millis.update(|step| step + millis);
        self.set_alarm(Some(self.uptime()));
    }

    /// How often the alarm has woken the event loop.
    pub fn rings(&self) -> u32 {
        self.0.rings.get()
    }
}

impl Timepiece for Simulated {
    fn uptime(&self) -> Uptime {
        self.awake() + self.0.asleep.get()
    }

    fn awake(&self) -> Duration {
        self.0.boot.elapsed()
    }

    fn wall(&self) -> Time {
        Time::saturating(START + self.uptime().as_millis() as i64 + self.0.step_millis.get())
    }

    fn set_alarm(&self, at: Option<Uptime>) {
        let wait = at.map_or(NEVER, |at| at.saturating_sub(self.uptime()));
        self.0.alarm.borrow_mut().as_mut().reset(Instant::now() + wait);
    }

    fn poll_alarm(&self, cx: &mut Context) -> Poll<()> {
        let mut alarm = self.0.alarm.borrow_mut();
        ready!(alarm.as_mut().poll(cx));
        alarm.set(sleep_until(Instant::now() + NEVER));
        self.0.rings.update(|rings| rings + 1);
        Poll::Ready(())
    }
}
