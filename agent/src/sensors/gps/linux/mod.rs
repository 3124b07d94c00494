//! The sensor on Linux. A task follows the receiver all the time, and each tick takes its newest fix.

mod feed;
mod gpsd;
mod holder;
mod ports;
mod search;
mod serial;
mod settings;

use std::{rc::Rc, time::Duration};

use async_trait::async_trait;
use feed::Feed;
use search::Search;
use settings::Settings;
use tokio::task::{JoinHandle, spawn_local};

use crate::{
    config::{self, Section},
    sensors::{Context, Reading, Sensor, State, Trouble},
};

/// Longer than a source may be silent, and within the deadline of a reading.
const PATIENCE: Duration = Duration::from_secs(8);

pub fn build(section: &Section) -> config::Result<Box<dyn Sensor>> {
    Ok(Box::new(Gps { settings: Settings::read(section)?, following: None, told: None }))
}

struct Gps {
    settings: Settings,
    following: Option<Following>,
    /// The state that the supervisor knows of.
    told: Option<State>,
}

struct Following {
    feed: Rc<Feed>,
    task: JoinHandle<()>,
}

impl Drop for Following {
    fn drop(&mut self) {
        self.task.abort();
        self.feed.close();
    }
}

#[async_trait(?Send)]
impl Sensor for Gps {
    /// A tick that comes just before the receiver's second waits for it, so no fix is given twice.
    async fn read(&mut self, cx: &Context) -> Result<Reading, Trouble> {
        // The task only ends by crashing.
        self.following.take_if(|following| following.task.is_finished());
        let Following { feed, .. } = self.following.get_or_insert_with(|| {
            let feed = Rc::new(Feed::new(cx));
            let search = Search::new(self.settings.clone(), cx, feed.clone());
            Following { feed, task: spawn_local(search.run()) }
        });
        let outcome = cx.clock.timeout(PATIENCE, feed.take()).await.unwrap_or_else(|| {
            let remedy = "wait, or set `source` and `baud` to skip the search";
            Err(Trouble::new(State::Waiting, "looking for a receiver", remedy))
        });
        self.told = Some(outcome.as_ref().map_or_else(|trouble| trouble.state, |_| State::Working));
        outcome
    }

    fn listens(&self) -> bool {
        true
    }

    async fn listen(&mut self, _: &Context) -> Result<(), Trouble> {
        let Some(Following { feed, .. }) = &self.following else {
            return std::future::pending().await;
        };
        let news = feed.state_other_than(self.told).await;
        self.told = Some(news.as_ref().map_or_else(|trouble| trouble.state, |()| State::Working));
        news
    }
}

#[cfg(test)]
mod tests {
    use std::{fs::File, io::Write};

    use nix::{pty::openpty, unistd::ttyname};
    use umfeld_model::Fields;

    use super::*;
    use crate::clock::{Clock, SystemTimepiece};

    #[test]
    fn a_dropped_sensor_clears_the_position_and_closes_the_port() {
        let mut builder = tokio::runtime::Builder::new_current_thread();
        builder.enable_all().build_local(Default::default()).unwrap().block_on(async {
            let clock = Clock::start(SystemTimepiece::new().unwrap());
            let cx = Context::for_test(clock.clone(), "/".as_ref());
            let pty = openpty(None, None).unwrap();
            let (mut receiver, port) = (File::from(pty.master), File::from(pty.slave));
            let source = format!("source = {:?}", ttyname(&port).unwrap());
            let mut sensor = config::sensor("gps", &source).unwrap().sensor;
            let stamp = || {
                let mut values = Fields::new();
                cx.position.stamp(&mut values, clock.now());
                values.get("lat").cloned()
            };
            let send = async {
                for second in 100_000.. {
                    writeln!(receiver, "$GPGLL,4806.0,N,01130.0,E,{second},A").unwrap();
                    clock.sleep(Duration::from_millis(100)).await;
                }
            };
            tokio::select! {
                reading = sensor.read(&cx) => assert!(reading.is_ok(), "{reading:?}"),
                () = send => {}
            }
            assert_eq!((stamp(), port.try_lock().is_ok()), (Some(48.1.into()), false));
            drop(sensor);
            assert_eq!(stamp(), None);
            clock.sleep(Duration::from_millis(10)).await;
            port.try_lock().unwrap();
        });
    }
}
