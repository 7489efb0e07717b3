//! Tests a component in the real engine, on a simulated disk and a virtual clock. Its own files and sockets are real.

mod ends;
mod setup;

pub use ends::Output;
pub use setup::Setup;

use crate::{Component, Driver, Entry, Event, Processor, Relationship};
use ends::Ends;
use penstock_engine::runtime::offload;
use penstock_engine::{Engine, Orphans, Plan, storage_key};
use penstock_storage::provenance::{self, Filter};
use penstock_storage::sim::{Faults, Machine, SimDisk};
use penstock_storage::{Config, Node};
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

/// Enqueue, run, assert. Any failure of the engine, and any panic in the component, fails the test.
pub struct Runner {
    machine: Option<Machine>,
    engine: Option<Arc<Engine>>,
    disk: SimDisk,
    config: Config,
    plan: Plan,
    ends: Arc<Ends>,
    boots: u64,
}

impl Runner {
    /// The Penalty Duration, unless the setup changes it. It is short, since outputs are seen only after it.
    pub const PENALTY: Duration = Duration::from_millis(50);
    /// The Run Schedule of a component with no input, so that [`Runner::run`] runs it once.
    pub const SOURCE_PERIOD: Duration = Duration::from_secs(60);

    pub fn processor<T: Component + Processor>(properties: &[(&str, &str)]) -> Runner {
        Setup::new(Entry::processor::<T>(), properties).start()
    }

    pub fn driver<T: Component + Driver>(properties: &[(&str, &str)]) -> Runner {
        Setup::new(Entry::driver::<T>(), properties).start()
    }

    /// A whole flow, which brings its own ends.
    #[doc(hidden)]
    pub fn of_plan(plan: Plan) -> Runner {
        Runner::new(plan, Ends::new(), Config { limits: Some(setup::LIMITS), ..Config::new(["/data"], 1) })
    }

    /// The next run takes it in. With several shards, FlowFiles go to each in turn.
    pub fn enqueue(&mut self, content: impl AsRef<[u8]>, attributes: &[(&str, &str)]) -> &mut Runner {
        self.ends.feed(content.as_ref(), attributes, Relationship(0));
        self
    }

    /// As `enqueue`, for the component that [`Setup::beside`] added.
    pub fn enqueue_beside(&mut self, content: impl AsRef<[u8]>, attributes: &[(&str, &str)]) -> &mut Runner {
        self.ends.feed(content.as_ref(), attributes, Relationship(1));
        self
    }

    /// Runs until nothing more happens without time passing, but for the penalties of outputs.
    pub fn run(&mut self) -> &mut Runner {
        self.settle();
        if self
            .plan
            .connections
            .iter()
            .enumerate()
            .any(|(place, to)| to.source == 0 && self.engine().queue(place).count > 0)
        {
            self.ends.expect_penalized(true);
            self.advance(self.plan.components[0].penalty + Duration::from_millis(1));
            self.ends.expect_penalized(false);
        }
        self
    }

    /// Runs while that much time passes.
    pub fn advance(&mut self, duration: Duration) -> &mut Runner {
        let limit = self.machine().host().now() + duration;
        self.settle();
        while self.machine().skip(limit) {
            self.settle();
        }
        self.settle();
        self
    }

    /// For sockets and child processes: runs with the clock at its real speed until the condition holds.
    #[track_caller]
    pub fn run_until(&mut self, mut condition: impl FnMut(&Runner) -> bool) -> &mut Runner {
        let (began, origin) = (Instant::now(), self.machine().host().now());
        loop {
            self.poll();
            if condition(self) {
                return self;
            }
            assert!(began.elapsed() < PATIENCE, "it never came about; bulletins: {:?}", self.bulletins());
            penstock_ring::wait(Duration::from_millis(1));
            self.machine().skip(origin + began.elapsed());
        }
    }

    /// Runs a client on another thread, while this one runs the component.
    #[track_caller]
    pub fn serve<T: Send + 'static>(&mut self, client: impl FnOnce() -> T + Send + 'static) -> T {
        self.poll();
        let client = std::thread::spawn(client);
        self.run_until(|_| client.is_finished());
        client.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    }

    /// Cuts the power and starts again, with that many shards. What was not durable is gone.
    pub fn restart(&mut self, shards: usize) -> &mut Runner {
        self.shut_down();
        self.disk.cut_power();
        self.config.shards = shards;
        self.boot();
        self
    }

    /// Asks the component to stop, as SIGTERM does.
    pub fn stop(&mut self) -> &mut Runner {
        self.engine().stop();
        self.poll();
        self
    }

    /// While held, commits take effect but none becomes durable.
    pub fn hold_flush(&mut self, is_held: bool) -> &mut Runner {
        self.disk.set_faults(Faults { only: ".journal", stall: is_held, ..Faults::default() });
        if is_held { self } else { self.advance(Duration::from_millis(2)) }
    }

    /// While failing, no commit succeeds that has new content too large for the journal.
    pub fn fail_content_writes(&mut self, is_failing: bool) -> &mut Runner {
        self.disk.set_faults(Faults {
            only: ".content",
            write_errors: f64::from(u8::from(is_failing)),
            ..Faults::default()
        });
        self
    }

    /// Checks how many FlowFiles have come out so far. A relationship that is left out must have had none.
    #[track_caller]
    pub fn assert_routed(&mut self, expected: &[(&str, usize)]) -> &mut Runner {
        let mut seen: BTreeMap<&str, usize> = expected.iter().map(|(name, _)| (*name, 0)).collect();
        let outputs = self.ends.outputs();
        outputs.iter().for_each(|output| *seen.entry(&output.relationship).or_default() += 1);
        assert_eq!(seen, expected.iter().copied().collect(), "bulletins: {:?}", self.bulletins());
        drop(outputs);
        self
    }

    /// What has come out of a relationship, in order.
    pub fn files(&self, relationship: &str) -> Vec<Output> {
        self.ends.outputs().iter().filter(|output| output.relationship == relationship).cloned().collect()
    }

    #[track_caller]
    pub fn file(&self, relationship: &str, index: usize) -> Output {
        let file = self.files(relationship).into_iter().nth(index);
        file.unwrap_or_else(|| panic!("`{relationship}` has no FlowFile {index}; bulletins: {:?}", self.bulletins()))
    }

    /// The contents that have come out of a relationship, as text.
    pub fn texts(&self, relationship: &str) -> Vec<String> {
        self.files(relationship).iter().map(Output::text).collect()
    }

    /// Forgets what has come out.
    pub fn clear(&mut self) -> &mut Runner {
        self.ends.outputs().clear();
        self
    }

    /// How many FlowFiles are still in the input, with those that are parked or penalized.
    pub fn queued(&self) -> u64 {
        let inputs = self.plan.connections.iter().enumerate().filter(|(_, connection)| connection.destination == 0);
        inputs.map(|(place, _)| self.engine().queue(place).count).sum()
    }

    /// The latest few.
    pub fn bulletins(&self) -> Vec<String> {
        self.engine().component(0).bulletins.into_iter().map(|bulletin| bulletin.message).collect()
    }

    pub fn counter(&self, name: &str) -> i64 {
        self.engine().component(0).counters.get(name).copied().unwrap_or(0)
    }

    /// The component's provenance events, with their transit URIs or details.
    pub fn events(&mut self) -> Vec<(Event, String)> {
        let (host, node, key) =
            (self.machine().host(), self.engine().node().clone(), storage_key(&self.plan.components[0].id));
        let scan = async move {
            let mut events = vec![];
            let visit = |event: &provenance::Event<'_>| {
                events.extend((event.component == key).then(|| (event.kind, event.detail.into())))
            };
            provenance::scan(host, node, &Filter::default(), visit).await.map(|()| events)
        };
        self.machine().run(scan).expect("the machine runs").expect("provenance can be read")
    }

    fn new(plan: Plan, ends: Arc<Ends>, config: Config) -> Runner {
        let disk = SimDisk::new(1);
        disk.set_max_latency(Duration::ZERO);
        let mut runner = Runner { machine: None, engine: None, disk, config, plan, ends, boots: 0 };
        runner.boot();
        runner
    }

    fn boot(&mut self) {
        self.boots += 1;
        let machine = Machine::boot(&self.disk, self.boots);
        let (host, config) = (machine.host(), self.config.clone());
        let node = machine
            .run(async move { Node::open(&*host, config).await })
            .expect("the machine runs")
            .expect("the node opens");
        let engine = Engine::new(node, self.plan.clone(), Orphans::Refuse);
        self.ends.set_shards(self.config.shards);
        for shard in 0..self.config.shards {
            let run = engine.clone().run_shard(machine.host(), shard, PATIENCE);
            machine.host().spawn(Box::pin(async { run.await.expect("the shard runs") }));
        }
        (self.machine, self.engine) = (Some(machine), Some(engine));
    }

    fn shut_down(&mut self) {
        (self.machine, self.engine) = (None, None);
        // Sockets close once the ring has cancelled what was under way on them.
        (0..3).for_each(|_| penstock_ring::wait(Duration::from_millis(1)));
    }

    /// Polls what is ready, up to a limit. Says whether anything was.
    fn poll(&self) -> bool {
        penstock_ring::turn();
        let polls = (0..10_000).take_while(|_| self.machine().poll()).count();
        let panicked = self.engine().health().failing.into_iter().find(|failing| failing.1.contains("panic"));
        assert!(panicked.is_none() && self.machine().is_running(), "{panicked:?} {:?}", self.machine().halted());
        polls > 0
    }

    fn settle(&self) {
        let began = Instant::now();
        loop {
            assert!(began.elapsed() < PATIENCE, "the component never comes to rest; bulletins: {:?}", self.bulletins());
            if self.poll() {
                continue;
            }
            if !penstock_ring::files_busy() && !offload::is_busy() {
                return;
            }
            penstock_ring::wait(Duration::from_micros(200));
        }
    }

    fn machine(&self) -> &Machine {
        self.machine.as_ref().expect("booted")
    }

    #[doc(hidden)]
    pub fn engine(&self) -> &Arc<Engine> {
        self.engine.as_ref().expect("booted")
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        self.shut_down();
    }
}

const PATIENCE: Duration = Duration::from_secs(60);
