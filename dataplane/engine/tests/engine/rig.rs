//! A node on a simulated disk, which can be booted again and again.

use penstock_engine::{Behaviour, Context, Driver, Engine, FlowFile, Instance, Orphans, Plan, Processor};
use penstock_engine::{Relationship, Result};
use penstock_storage::sim::{Machine, SimDisk};
use penstock_storage::{Config, Host, Limits, Node};
use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

pub const FIRST: Relationship = Relationship(0);
pub const SECOND: Relationship = Relationship(1);

pub fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}

pub struct Rig {
    pub disk: SimDisk,
    pub config: Config,
    pub plan: Plan,
    pub orphans: Orphans,
    seed: u64,
}

/// Dropping it is `kill -9`.
pub struct Run {
    pub machine: Machine,
    pub engine: Arc<Engine>,
    outcomes: Rc<RefCell<Vec<Result<()>>>>,
}

impl Rig {
    pub fn new(plan: Plan, shards: usize) -> Rig {
        Rig::seeded(plan, shards, 1)
    }

    pub fn seeded(plan: Plan, shards: usize, seed: u64) -> Rig {
        let config = Config { limits: Some(Limits::TINY), ..Config::new(["/a"], shards) };
        Rig { disk: SimDisk::new(seed), config, plan, orphans: Orphans::Refuse, seed: seed << 16 }
    }

    /// With room in memory for thousands of FlowFiles, so that none is swapped.
    pub fn roomy(mut self) -> Rig {
        let (resident_bytes, queue_resident_bytes) = (16 << 20, 8 << 20);
        self.config.limits =
            Some(Limits { resident_bytes, queue_resident_bytes, journal_segment_bytes: 256 << 10, ..Limits::TINY });
        self
    }

    /// Starts the shards, and does not wait for them. The error is that of opening the volumes, or `None` for a crash.
    pub fn launch(&mut self, crash_after: u64) -> Result<Run, Option<String>> {
        let machine = self.machine();
        self.disk.crash_after(crash_after);
        let (host, config) = (machine.host(), self.config.clone());
        let node = machine.run(async move { Node::open(&*host, config).await }).ok_or(None)?;
        let engine = Engine::new(node.map_err(|error| error.to_string())?, self.plan.clone(), self.orphans);
        let outcomes = Rc::new(RefCell::new(vec![]));
        for shard in 0..self.config.shards {
            let (run, outcomes) = (engine.clone().run_shard(machine.host(), shard, ms(2000)), outcomes.clone());
            machine.host().spawn(Box::pin(async move {
                let outcome = run.await;
                outcomes.borrow_mut().push(outcome);
            }));
        }
        Ok(Run { machine, engine, outcomes })
    }

    /// The error is why the node refused to start.
    pub fn try_boot(&mut self) -> Result<Run, String> {
        let run = self.launch(u64::MAX).map_err(Option::unwrap_or_default)?;
        run.machine.run_until(ms(60_000), || run.failure().is_some() || run.engine.health().is_ready);
        run.failure().or((!run.engine.health().is_ready).then(|| "it never got ready".into())).map_or(Ok(run), Err)
    }

    #[track_caller]
    pub fn boot(&mut self) -> Run {
        self.try_boot().unwrap_or_else(|error| panic!("the node did not start: {error}"))
    }

    /// Looks at the stopped node.
    pub fn inspect<T: 'static>(&mut self, look: impl AsyncFnOnce(Rc<dyn Host>, Arc<Node>) -> T + 'static) -> T {
        let machine = self.machine();
        let (host, config) = (machine.host(), self.config.clone());
        let looking = async move { look(host.clone(), Node::open(&*host, config).await.unwrap()).await };
        machine.run(looking).expect("the machine runs")
    }

    /// The files whose path holds the text, by name.
    pub fn files(&self, part: &str) -> Vec<PathBuf> {
        self.disk.files().into_iter().filter(|path| path.to_string_lossy().contains(part)).collect()
    }

    pub fn flip_bit(&self, path: &std::path::Path, offset: usize) {
        let mut bytes = self.disk.read(path);
        bytes[offset] ^= 0x10;
        self.disk.tamper(path, Some(bytes));
    }

    fn machine(&mut self) -> Machine {
        self.seed += 1;
        Machine::boot(&self.disk, self.seed)
    }
}

impl Run {
    pub fn failure(&self) -> Option<String> {
        self.outcomes.borrow().iter().find_map(|outcome| Some(outcome.as_ref().err()?.to_string()))
    }

    pub fn pass(&self, duration: Duration) -> &Run {
        self.machine.run_for(duration);
        self
    }

    #[track_caller]
    pub fn until(&self, condition: impl FnMut() -> bool) -> &Run {
        assert!(self.machine.run_until(ms(120_000), condition), "it never came about: {}", self.describe());
        self
    }

    /// Gives the place where its outcome will be.
    pub fn begin_change(&self, plan: Plan) -> Rc<RefCell<Option<Result<()>>>> {
        let (engine, outcome) = (self.engine.clone(), Rc::new(RefCell::new(None)));
        let place = outcome.clone();
        self.machine.host().spawn(Box::pin(async move { drop(place.replace(Some(engine.apply(plan).await))) }));
        outcome
    }

    #[track_caller]
    pub fn change(&self, plan: Plan) -> Result<()> {
        let outcome = self.begin_change(plan);
        self.until(|| outcome.borrow().is_some());
        outcome.take().unwrap()
    }

    /// SIGTERM. Says whether every shard stopped without a fault.
    pub fn try_stop(&self) -> bool {
        self.engine.stop();
        let has_stopped = || self.outcomes.borrow().len() == self.engine.node().shards();
        self.machine.run_until(ms(10_000), has_stopped) && self.failure().is_none()
    }

    #[track_caller]
    pub fn stop(self) {
        assert!(self.try_stop(), "it did not stop: {}", self.describe());
    }

    pub fn queued(&self, connection: usize) -> u64 {
        self.engine.queue(connection).count
    }

    pub fn all_queued(&self) -> u64 {
        (0..self.engine.plan().connections.len()).map(|connection| self.queued(connection)).sum()
    }

    pub fn describe(&self) -> String {
        let plan = self.engine.plan();
        let queues = plan.connections.iter().enumerate().map(|(place, it)| (&it.name, self.engine.queue(place)));
        let bulletins = (0..plan.components.len()).filter_map(|place| self.engine.component(place).bulletins.pop());
        let (queues, bulletins) = (queues.collect::<Vec<_>>(), bulletins.collect::<Vec<_>>());
        format!("{queues:#?} {bulletins:#?} {:?} {:?}", self.engine.health(), self.machine.halted())
    }
}

pub fn driver(run: impl AsyncFn(&Context) -> Result<()> + Clone + Send + Sync + 'static) -> Behaviour {
    keyed_driver(|_| None, run)
}

pub fn keyed_driver(
    key: fn(&FlowFile) -> Option<String>,
    run: impl AsyncFn(&Context) -> Result<()> + Clone + Send + Sync + 'static,
) -> Behaviour {
    struct Closure<F>(F, fn(&FlowFile) -> Option<String>);
    impl<F: AsyncFn(&Context) -> Result<()> + 'static> Driver for Closure<F> {
        async fn run(&self, cx: &Context) -> Result<()> {
            self.0(cx).await
        }

        fn key(&self, file: &FlowFile) -> Result<Option<String>> {
            Ok(self.1(file))
        }
    }
    Behaviour::new(move || Ok(Instance::driver(Closure(run.clone(), key))))
}

pub fn processor(
    process: impl AsyncFn(&mut FlowFile, &Context) -> Result<Relationship> + Clone + Send + Sync + 'static,
) -> Behaviour {
    struct Closure<F>(F);
    impl<F: AsyncFn(&mut FlowFile, &Context) -> Result<Relationship> + 'static> Processor for Closure<F> {
        async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
            self.0(file, cx).await
        }
    }
    Behaviour::new(move || Ok(Instance::processor(Closure(process.clone()))))
}
