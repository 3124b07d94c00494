//! The kernel's clocks, with a timerfd for the alarm: tokio's own timers stand still in suspend.

use std::{
    io,
    os::fd::{AsFd, OwnedFd},
    task::{Context, Poll},
    time::Duration,
};

use nix::{
    sys::{
        time::{TimeSpec, TimeValLike},
        timerfd::{self, Expiration, TimerFd, TimerFlags, TimerSetTimeFlags},
    },
    time::ClockId,
};
use tokio::io::{Interest, unix::AsyncFd};
use umfeld_model::Time;

use super::{Timepiece, Uptime};

pub struct SystemTimepiece {
    alarm: Timer,
    /// Never expires, but is cancelled when the wall clock is set and when the device resumes.
    step: Timer,
}

struct Timer {
    timer: TimerFd,
    events: AsyncFd<OwnedFd>,
}

impl Timer {
    fn new(clock: timerfd::ClockId) -> io::Result<Self> {
        let timer = TimerFd::new(clock, TimerFlags::TFD_NONBLOCK | TimerFlags::TFD_CLOEXEC)?;
        let fd = timer.as_fd().try_clone_to_owned()?;
        // SAFETY: an `OwnedFd` keeps its one descriptor open for as long as the `AsyncFd` owns it.
        #[allow(unsafe_code, reason = "tokio has no safe way to watch a kernel descriptor")]
        let events = unsafe { AsyncFd::register_with_interest(fd, Interest::READABLE) }?;
        Ok(Self { timer, events })
    }

    /// Setting a timer resets it, so it never needs a `read`.
    fn has_rung(&self, cx: &mut Context) -> bool {
        let Poll::Ready(Ok(mut event)) = self.events.poll_read_ready(cx) else { return false };
        event.clear_ready();
        true
    }
}

impl SystemTimepiece {
    pub fn new() -> io::Result<Self> {
        let timepiece = Self {
            alarm: Timer::new(timerfd::ClockId::CLOCK_BOOTTIME)?,
            step: Timer::new(timerfd::ClockId::CLOCK_REALTIME)?,
        };
        timepiece.watch_steps();
        Ok(timepiece)
    }

    fn watch_steps(&self) {
        let far_off = Expiration::OneShot((read(ClockId::CLOCK_REALTIME) + Duration::from_secs(1 << 28)).into());
        let flags = TimerSetTimeFlags::TFD_TIMER_ABSTIME | TimerSetTimeFlags::TFD_TIMER_CANCEL_ON_SET;
        // After a step this reports ECANCELED, and sets the timer all the same.
        _ = self.step.timer.set(far_off, flags);
    }
}

fn read(clock: ClockId) -> Duration {
    clock.now().expect("Linux has had these clocks since 2.6.39").into()
}

impl Timepiece for SystemTimepiece {
    fn uptime(&self) -> Uptime {
        read(ClockId::CLOCK_BOOTTIME)
    }

    fn awake(&self) -> Duration {
        read(ClockId::CLOCK_MONOTONIC)
    }

    fn wall(&self) -> Time {
        Time::saturating(read(ClockId::CLOCK_REALTIME).as_millis() as i64)
    }

    fn set_alarm(&self, at: Option<Uptime>) {
        let at = Expiration::OneShot(at.map_or(TimeSpec::zero(), TimeSpec::from));
        self.alarm.timer.set(at, TimerSetTimeFlags::TFD_TIMER_ABSTIME).expect("the timer and its time are valid");
    }

    fn poll_alarm(&self, cx: &mut Context) -> Poll<()> {
        let stepped = self.step.has_rung(cx);
        if stepped {
            self.watch_steps();
        }
        if self.alarm.has_rung(cx) || stepped { Poll::Ready(()) } else { Poll::Pending }
    }
}
