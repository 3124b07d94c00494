//! Follows the scans on an interface, whoever starts them, and gathers what they hear.

use std::{io, mem, time::Duration};

use futures_util::{StreamExt, stream::BoxStream};
use wl_nl80211::{Nl80211Attr as Attr, Nl80211Command as Command, Nl80211Message};

use super::{
    failure, kernel,
    netlink::{self, find},
};
use crate::{
    clock::Clock,
    sensors::{
        Trouble, Worker,
        wifi::{survey::Sighting, sweep::Sweep},
    },
};

/// A scan that starts this soon after another is its next part. iwd scans in three, and each part
/// wipes the kernel's list of what the one before heard.
pub const BETWEEN_PARTS: Duration = Duration::from_secs(1);
/// After this time no further part is waited for, or someone who scans nonstop would stall it all.
const LONGEST_SWEEP: Duration = Duration::from_secs(12);

#[derive(Default, PartialEq)]
enum Phase {
    #[default]
    Awaiting,
    Fetching,
    Pausing,
}

/// All progress is kept in here, so that a call may be dropped at any await.
pub struct Sweeps {
    pub index: u32,
    events: BoxStream<'static, Nl80211Message>,
    worker: Worker<Vec<Sighting>>,
    sweep: Sweep,
    phase: Phase,
}

impl Sweeps {
    pub fn follow(index: u32) -> Result<Self, Trouble> {
        let events = netlink::scan_events(index).map_err(failure("follow scans"))?;
        let (worker, sweep, phase) = Default::default();
        Ok(Self { index, events, worker, sweep, phase })
    }

    /// Forgets the sweep that is under way.
    pub fn restart(&mut self) {
        (self.sweep, self.phase) = Default::default();
    }

    /// What the kernel's list holds of earlier scans.
    pub async fn past(&mut self, clock: &Clock) -> Result<Sweep, Trouble> {
        let mut sweep = Sweep::default();
        sweep.survey.add(self.list().await?);
        Ok(Sweep { ended: clock.now(), ..sweep })
    }

    async fn list(&mut self) -> Result<Vec<Sighting>, Trouble> {
        let index = self.index;
        self.worker.run(move || kernel::sightings(index).map_err(failure("list networks"))).await
    }

    /// Waits until a scan has ended, and no other has started within `pause`.
    pub async fn next(&mut self, clock: &Clock, pause: Duration) -> Result<Sweep, Trouble> {
        loop {
            if self.phase == Phase::Fetching {
                let list = self.list().await;
                self.phase = Phase::Pausing;
                self.sweep.survey.add(list?);
            }
            let Sweep { began, ended, .. } = self.sweep;
            let pausing = self.phase == Phase::Pausing;
            if pausing && (pause.is_zero() || began.is_some_and(|at| ended > at + LONGEST_SWEEP)) {
                break;
            }
            let event = tokio::select! {
                biased;
                event = self.events.next() => event,
                () = clock.sleep_until(ended + pause), if pausing => break,
            };
            let event = event.ok_or_else(|| failure("follow scans")(io::ErrorKind::BrokenPipe.into()))?;
            match event.cmd {
                Command::TriggerScan => {
                    self.sweep.began.get_or_insert(clock.now());
                    self.phase = Phase::Awaiting;
                }
                end @ (Command::NewScanResults | Command::ScanAborted) => {
                    self.sweep.ended = clock.now();
                    self.sweep.aborted |= end == Command::ScanAborted;
                    let covered = find!(event.attributes, Attr::ScanFrequencies(mhz) => mhz);
                    self.sweep.channels_mhz.extend(covered.into_iter().flatten());
                    self.phase = Phase::Fetching;
                }
                _ => {}
            }
        }
        self.phase = Phase::Awaiting;
        Ok(mem::take(&mut self.sweep))
    }
}
