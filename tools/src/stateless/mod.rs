//! A whole flow as one stateless group, with no data directory: for `penstock run --stateless`, and for a Rust program.

pub(crate) mod command;
mod ports;

pub use ports::Message;

use penstock_api::{Error, Registry, Result};
use penstock_engine::runtime::Running;
use penstock_engine::{Engine, Plan};
use penstock_flow::model::{ContentStorage, ExecutionEngine};
use penstock_flow::{Environment, Flow, Kind, Problem};
use penstock_storage::Config;
use ports::{Outlet, Parcel};
use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

/// How to run a flow inside a program. Its methods block.
///
/// ```no_run
/// # use penstock_tools::stateless::{Message, Options};
/// # fn main() -> penstock_api::Result<()> {
/// # let registry = penstock_api::Registry::default();
/// let options = Options::new(registry).output("Out", |message| Ok(println!("{:?}", message.attributes)));
/// let flow = options.start(&std::fs::read("flow.yaml")?)?;
/// flow.send("In", vec![Message::new("pump started")])?;
/// flow.stop()
/// # }
/// ```
pub struct Options {
    registry: Registry,
    parameters: Vec<(String, String)>,
    outlets: HashMap<String, Outlet>,
    config: Config,
    grace: Duration,
}

/// A running flow. Dropping it stops it, without waiting.
pub struct StatelessFlow {
    running: Running,
    inlets: HashMap<String, async_channel::Sender<Parcel>>,
}

impl Options {
    pub fn new(registry: Registry) -> Options {
        let (config, grace) = (Config::new(["/scratch"], 1), Duration::from_secs(10));
        Options { registry, parameters: vec![], outlets: HashMap::new(), config, grace }
    }

    pub fn parameter(mut self, name: &str, value: &str) -> Options {
        self.parameters.push((name.into(), value.into()));
        self
    }

    /// The budget for FlowFiles and content, past which content spills to temporary files. The default is 256 MB.
    pub fn memory(mut self, bytes: u64) -> Options {
        self.config.memory_bytes = bytes.max(4 << 20);
        self
    }

    /// Takes what reaches an output port of the root group. It is a sink of the transaction: an error fails that, and
    /// it may see a message again after a rollback. It runs on a thread where it may block.
    pub fn output(mut self, port: &str, take: impl Fn(Message) -> Result<()> + Send + Sync + 'static) -> Options {
        self.outlets.insert(port.into(), Arc::new(take));
        self
    }

    /// Takes a flow in any format, and returns once its sources listen.
    pub fn start(self, source: &[u8]) -> Result<StatelessFlow> {
        let compiled = penstock_flow::compile(source, self.environment());
        let describe = |problems: Vec<Problem>| {
            let lines = problems.iter().map(|problem| format!("{}: {}", problem.component, problem.message));
            Error::data(Vec::from_iter(lines).join("\n"))
        };
        let flow = compiled.flow.ok_or_else(|| describe(compiled.problems))?;
        let flow = self.launch(flow, true).map_err(describe)??;
        loop {
            let health = flow.engine().health();
            match health.failing.first() {
                Some((component, cause)) => return Err(Error::retry(format_args!("{component}: {cause}"))),
                None if health.is_ready => return Ok(flow),
                None => flow.running.check()?,
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    fn environment(&self) -> Environment<'_> {
        Environment { registry: &self.registry, overrides: &self.parameters, key: None }
    }

    /// With `is_fed`, a program sends to the input ports.
    fn launch(mut self, mut flow: Flow, is_fed: bool) -> Result<Result<StatelessFlow>, Vec<Problem>> {
        flow.root.each_mut(&mut |group| (group.engine, group.stateless.content) = Default::default());
        let root = &mut flow.root;
        (root.engine, root.stateless.content) = (ExecutionEngine::Stateless, ContentStorage::Memory);
        root.input_ports.iter_mut().chain(&mut root.output_ports).for_each(|port| port.public = false);
        let built = penstock_flow::build(&flow, self.environment(), &Default::default());
        let (mut plan, mut problems, mut inlets) = (built.plan, built.problems, HashMap::new());
        let mut refuse = |name: &penstock_flow::Text, message: &str| {
            problems.push(Problem::new(name, Kind::Unsupported, message, name.at));
        };
        let mut set = |id: &str, behaviour| {
            let port = plan.components.iter_mut().find(|component| component.id == id);
            port.expect("every port is in the plan").behaviour = Some(behaviour);
        };
        for port in flow.root.input_ports.iter().filter(|port| port.enabled) {
            let (inlet, parcels) = async_channel::bounded(1);
            inlets.insert(port.identity.name.to_string(), inlet);
            match flow.root.connections.iter().any(|connection| connection.source == port.identity.id) {
                true if is_fed => set(&port.identity.id, ports::inlet(parcels)),
                true => refuse(&port.identity.name, "nothing can send to this port; put a source in its place"),
                false => refuse(&port.identity.name, "this port leads nowhere"),
            }
        }
        for port in flow.root.output_ports.iter().filter(|port| port.enabled && !port.failure) {
            match self.outlets.remove(port.identity.name.as_str()) {
                Some(outlet) => set(&port.identity.id, ports::outlet(outlet)),
                None => refuse(&port.identity.name, "nothing takes from this port; put a sink in its place"),
            }
        }
        self.outlets.keys().for_each(|name| refuse(&name.as_str().into(), "the flow has no such output port"));
        for task in flow.root.reporting_tasks.iter().filter(|task| task.enabled) {
            refuse(&task.identity.name, "a node that keeps nothing has nothing to report; disable this task");
        }
        if problems.is_empty() { Ok(self.run(plan, inlets)) } else { Err(problems) }
    }

    fn run(mut self, plan: Plan, inlets: HashMap<String, async_channel::Sender<Parcel>>) -> Result<StatelessFlow> {
        (self.config.archive.bytes, self.config.provenance.bytes) = (Some(0), Some(0));
        Ok(StatelessFlow { running: Running::scratch(self.config, plan, self.grace)?, inlets })
    }
}

impl StatelessFlow {
    /// Gives messages to an input port of the root group, and waits for their transaction, which may also carry those
    /// that other threads send meanwhile. An error means that it was rolled back: sinks may have had some of them.
    pub fn send(&self, port: &str, messages: Vec<Message>) -> Result<()> {
        let inlet =
            self.inlets.get(port).ok_or_else(|| Error::data(format_args!("there is no input port `{port}`")))?;
        let (receipt, done) = async_channel::bounded(1);
        inlet.send_blocking(Parcel { messages, receipt }).map_err(|_| Error::retry("the flow has stopped"))?;
        done.recv_blocking().map_err(|_| {
            let group = self.engine().plan().components.len() - 1;
            let cause = self.engine().component(group).bulletins.pop().map(|bulletin| bulletin.message);
            Error::retry(cause.as_deref().unwrap_or("the flow has stopped"))
        })
    }

    /// Lets the transaction that is under way finish.
    pub fn stop(self) -> Result<()> {
        self.engine().stop();
        futures_lite::future::block_on(self.running.finished())
    }

    fn engine(&self) -> &Arc<Engine> {
        &self.running.engine
    }
}

impl Drop for StatelessFlow {
    fn drop(&mut self) {
        self.engine().stop();
    }
}
