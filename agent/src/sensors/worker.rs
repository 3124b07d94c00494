//! Takes a sensor's blocking calls off the event loop.

use tokio::task::{JoinHandle, spawn_blocking};

use super::{State, Trouble};

/// Runs one job at a time, so that a driver which hangs for good holds one thread and no more.
pub struct Worker<T>(Option<JoinHandle<Result<T, Trouble>>>);

impl<T> Default for Worker<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T: Send + 'static> Worker<T> {
    pub async fn run(&mut self, job: impl FnOnce() -> Result<T, Trouble> + Send + 'static) -> Result<T, Trouble> {
        // A job that outlived its deadline has a result from some time ago, which is of no use.
        if let Some(late) = &mut self.0 {
            _ = late.await;
        }
        let result = self.0.insert(spawn_blocking(job)).await;
        self.0 = None;
        result.unwrap_or_else(|error| Err(Trouble::new(State::Failed, error.to_string(), "report this as a bug")))
    }
}
