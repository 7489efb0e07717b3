//! The pool for work that blocks or needs tokio. It starts on first use.

use std::cell::Cell;
use std::sync::LazyLock;
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::task::{AbortHandle, JoinHandle};

/// For libraries that need to be made inside a tokio runtime.
pub fn handle() -> &'static Handle {
    static POOL: LazyLock<Runtime> = LazyLock::new(|| {
        let mut builder = Builder::new_multi_thread();
        builder.worker_threads(super::cpus().len().div_ceil(4)).max_blocking_threads(64).thread_name("offload");
        builder.on_thread_start(unpin).enable_all().build().expect("the offload pool can be started")
    });
    POOL.handle()
}

/// Starts a task that needs tokio and is not `Send`, on a thread of its own that gives way to the shards.
pub fn spawn_lowly(name: &str, task: impl AsyncFnOnce() + Send + 'static) -> std::io::Result<()> {
    let runtime = Builder::new_current_thread().enable_all().build()?;
    let run = move || {
        unpin();
        give_way();
        tokio::task::LocalSet::new().block_on(&runtime, task());
    };
    std::thread::Builder::new().name(name.into()).spawn(run).map(drop)
}

/// Whether this thread is waiting for the pool. A virtual clock must not move on meanwhile.
pub fn is_busy() -> bool {
    WAITING.get() > 0
}

pub(crate) async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    wait(handle().spawn_blocking(work)).await
}

pub(crate) async fn run<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> T {
    wait(handle().spawn(future)).await
}

/// A thread inherits the one CPU of the shard that started it.
pub(super) fn unpin() {
    let mut all = rustix::thread::CpuSet::new();
    super::cpus().iter().for_each(|cpu| all.set(*cpu));
    // If this is refused, the thread only shares its CPU.
    let _ = rustix::thread::sched_setaffinity(None, &all);
}

/// Leaves this thread a sixteenth of a CPU that a shard wants. With idle priority a busy node would answer no question.
pub(super) fn give_way() {
    // Lowering a priority needs no right.
    let _ = rustix::process::nice(12);
}

thread_local! {
    static WAITING: Cell<usize> = const { Cell::new(0) };
}

async fn wait<T>(task: JoinHandle<T>) -> T {
    struct Waiting(AbortHandle);
    impl Drop for Waiting {
        fn drop(&mut self) {
            self.0.abort();
            WAITING.set(WAITING.get() - 1);
        }
    }
    WAITING.set(WAITING.get() + 1);
    let _waiting = Waiting(task.abort_handle());
    task.await.unwrap_or_else(|error| std::panic::resume_unwind(error.into_panic()))
}
