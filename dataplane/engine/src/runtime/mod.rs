//! The real machine: one pinned glommio executor for each shard, with Penstock's own io_uring beside it.

mod diagnosis;
mod host;
pub mod offload;
mod timer;
mod watchdog;

pub use diagnosis::check_io_uring;

use crate::{Engine, Error, Orphans, Plan, Result};
use glommio::{LocalExecutorBuilder, Placement};
use host::RealHost;
use penstock_storage::disk::ScratchDisk;
use penstock_storage::{Config, Host, Node};
use std::rc::Rc;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

/// A node whose shards have been started. They recover in the background: see [`Engine::health`].
pub struct Running {
    pub engine: Arc<Engine>,
    outcomes: async_channel::Receiver<Result<()>>,
}

impl Running {
    /// Once stopped, components get `grace` to finish what they are doing.
    pub fn start(node: Arc<Node>, plan: Plan, orphans: Orphans, grace: Duration) -> Result<Running> {
        Running::launch(Engine::new(node, plan, orphans), grace, None)
    }

    /// A node that keeps nothing: its volumes are temporary files without names.
    pub fn scratch(config: Config, plan: Plan, grace: Duration) -> Result<Running> {
        let disk = ScratchDisk::default();
        let node = wait_for(Some(disk.clone()), async |host| Node::open(&*host, config).await)??;
        Running::launch(Engine::new(node, plan, Orphans::Refuse), grace, Some(disk))
    }

    /// Gives the failure of a shard, if one has failed.
    pub fn check(&self) -> Result<()> {
        self.outcomes.try_recv().unwrap_or(Ok(()))
    }

    fn launch(engine: Arc<Engine>, grace: Duration, scratch: Option<ScratchDisk>) -> Result<Running> {
        let (report, outcomes) = async_channel::unbounded();
        for index in 0..engine.node.shards() {
            let (engine, report, cpu) = (engine.clone(), report.clone(), cpus()[index % cpus().len()]);
            // One that runs inside a program must not take a CPU for its own.
            let placement = if scratch.is_some() { Placement::Unbound } else { Placement::Fixed(cpu) };
            let scratch = scratch.clone();
            let shard = move || {
                let run = async move |host| engine.run_shard(host, index, grace).await;
                let outcome =
                    std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| execute(placement, scratch, run)));
                let _ = report.try_send(
                    outcome.unwrap_or_else(|_| Err(Error::retry(format_args!("shard {index} panicked")))).flatten(),
                );
            };
            std::thread::Builder::new().name(format!("shard-{index}")).stack_size(STACK_BYTES).spawn(shard)?;
        }
        Ok(Running { engine, outcomes })
    }

    /// Waits until every shard has stopped, or one has failed. After a failure the process must exit.
    pub async fn finished(&self) -> Result<()> {
        while let Ok(outcome) = self.outcomes.recv().await {
            outcome?;
        }
        Ok(())
    }
}

/// Runs a task on a real host, on a thread of its own, and waits for it.
pub fn block_on<T: Send + 'static>(task: impl AsyncFnOnce(Rc<dyn Host>) -> T + Send + 'static) -> Result<T> {
    wait_for(None, task)
}

fn wait_for<T: Send + 'static>(
    scratch: Option<ScratchDisk>,
    task: impl AsyncFnOnce(Rc<dyn Host>) -> T + Send + 'static,
) -> Result<T> {
    let thread =
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(|| execute(Placement::Unbound, scratch, task))?;
    thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
}

/// Starts a task on a real host, on a thread of its own that gives way to the shards.
pub fn spawn_lowly(name: &str, task: impl AsyncFnOnce(Rc<dyn Host>) + Send + 'static) -> std::io::Result<()> {
    let run = || {
        offload::unpin();
        // Not before the executor runs, since the watchdog's thread would inherit it.
        let lowly = async |host| {
            offload::give_way();
            task(host).await;
        };
        execute(Placement::Unbound, None, lowly).unwrap_or_else(|error| tracing::error!("{error}"));
    };
    std::thread::Builder::new().name(name.into()).stack_size(STACK_BYTES).spawn(run).map(drop)
}

/// The CPUs that the process may use, as they were before any thread was pinned.
pub fn cpus() -> &'static [usize] {
    static CPUS: LazyLock<Vec<usize>> = LazyLock::new(|| match rustix::thread::sched_getaffinity(None) {
        Ok(allowed) => (0..rustix::thread::CpuSet::MAX_CPU).filter(|cpu| allowed.is_set(*cpu)).collect(),
        Err(_) => vec![0],
    });
    &CPUS
}

/// Parsers recurse as deeply as their limits allow. Only the part that is used takes memory.
const STACK_BYTES: usize = 16 << 20;

fn execute<T>(
    placement: Placement,
    scratch: Option<ScratchDisk>,
    task: impl AsyncFnOnce(Rc<dyn Host>) -> T,
) -> Result<T> {
    /// The longest that finished I/O waits for a busy shard.
    const PREEMPT: Duration = Duration::from_micros(500);
    cpus();
    check_io_uring().map_err(Error::retry)?;
    // The watchdog comes first, since an executor can fall asleep before its first task.
    let watch = watchdog::Watch::begin();
    let builder = LocalExecutorBuilder::new(placement).preempt_timer(PREEMPT).io_memory(64 << 10);
    let executor = builder.make().map_err(|error| Error::retry(diagnosis::explain(&error.into())))?;
    let host = Rc::new(RealHost::new(scratch));
    Ok(watch.run(&executor, async {
        host.spawn(Box::pin(host::turn_ring(watch.activity())));
        task(host).await
    }))
}
