//! All that storage and the engine take from the outside world.

use crate::Error;
use crate::disk::Disk;
use std::pin::Pin;
use std::time::Duration;

pub use futures_lite::future::yield_now;

/// A boxed future that stays on its thread.
pub type Task<'a, T = ()> = Pin<Box<dyn Future<Output = T> + 'a>>;

/// One shard's executor, clocks, randomness and disk.
pub trait Host {
    /// Runs a task to its end. Tasks are never cancelled.
    fn spawn(&self, task: Task<'static>);
    /// A clock that never steps, with the same origin on every shard.
    fn now(&self) -> Duration;
    /// Milliseconds since 1970. It may step either way, so nothing is aged by it.
    fn wall_ms(&self) -> i64;
    fn sleep_until(&self, time: Duration) -> Task<'static>;
    /// Whether the running task has used up its turn.
    fn should_yield(&self) -> bool;
    fn random(&self) -> u64;
    fn disk(&self) -> &dyn Disk;
    /// Stops the process, because a commit that has taken effect cannot be made durable.
    fn halt(&self, cause: Error);

    fn sleep(&self, duration: Duration) -> Task<'static> {
        self.sleep_until(self.now().saturating_add(duration))
    }
}

/// The future's result, or `None` if the time runs out first.
pub async fn within<T>(host: &dyn Host, limit: Duration, future: impl Future<Output = T>) -> Option<T> {
    let timeout = async {
        host.sleep(limit).await;
        None
    };
    futures_lite::future::or(async { Some(future.await) }, timeout).await
}
