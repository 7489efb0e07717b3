//! A flow as plain data, the same for every format and free of any knowledge of component types.
//!
//! Readers fill in defaults, which have no place in the file. Counts, durations and sizes stay text. In a flow that was
//! read without problems ids are unique, and in any flow that was read both ends of every connection exist.

pub use crate::choices::{
    Backoff, BulletinLevel, Choice, ContentStorage, CronDialect, ExecutionEngine, FlowFileConcurrency, LoadBalance,
    LoadBalanceCompression, OutboundPolicy, Prioritizer, Transport,
};
pub use crate::text::{Place, Text};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Flow {
    /// Its name is the flow's name.
    pub root: Group,
    pub contexts: Vec<ParameterContext>,
    /// The names of services that properties refer to, and that the flow's author kept outside it.
    pub external_services: Vec<Text>,
}

/// What every component has.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Identity {
    /// Unique in the flow and stable across edits: stored state goes by it.
    pub id: Text,
    /// Not unique in NiFi's flows.
    pub name: Text,
    pub comments: Option<Text>,
    pub position: Option<Point>,
}

/// Whole pixels on the canvas.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Point {
    pub x: i32,
    pub y: i32,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Group {
    pub identity: Identity,
    /// These hide the parameters of the context.
    pub parameters: Vec<Parameter>,
    /// Without a context, a group sees the parameters of its parent.
    pub context: Option<Text>,
    /// NiFi 1's variables, which nested groups see too.
    pub variables: Vec<(Text, Text)>,
    pub concurrency: FlowFileConcurrency,
    pub outbound_policy: OutboundPolicy,
    pub engine: ExecutionEngine,
    pub stateless: Stateless,
    pub versioning: Option<Versioning>,
    /// For new connections. Those below already hold their own limits.
    pub connection_defaults: QueueLimits,
    pub services: Vec<Service>,
    pub processors: Vec<Processor>,
    /// Only the root has any. They use its services and parameters.
    pub reporting_tasks: Vec<ReportingTask>,
    pub input_ports: Vec<Port>,
    pub output_ports: Vec<Port>,
    pub funnels: Vec<Identity>,
    pub remote_groups: Vec<RemoteGroup>,
    pub groups: Vec<Group>,
    /// Sorted by id. They join this group's components, and the ports of its child groups and remote groups.
    pub connections: Vec<Connection>,
    pub labels: Vec<Label>,
}

/// The flow in the node's registry that a group was last committed as, or taken from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Versioning {
    pub bucket: Text,
    pub flow: Text,
    pub version: Text,
}

/// The settings that count only while a group runs on the stateless engine.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stateless {
    pub enabled: bool,
    pub concurrent_tasks: Text,
    pub timeout: Text,
    pub content: ContentStorage,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ParameterContext {
    /// For the API, in which a context can be renamed.
    pub id: Option<Text>,
    pub name: Text,
    pub description: Option<Text>,
    /// Names of other contexts. The earlier hides the later.
    pub inherits: Vec<Text>,
    pub parameters: Vec<Parameter>,
    /// It gives values to those of the parameters that have none.
    pub provider: Option<Provider>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Provider {
    /// The environment variable with the parameter's name.
    Environment,
    /// The file with its name in this directory.
    Files(Text),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Parameter {
    pub name: Text,
    pub value: Option<Text>,
    pub sensitive: bool,
    /// Without a value it must be supplied, as a sensitive one must. Any other is then simply unset.
    pub required: bool,
    pub description: Option<Text>,
}

/// What processors and services share: a type and its configuration.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Extension {
    /// A short name or a Java class name. Empty only if that was reported as a problem.
    pub type_name: Text,
    pub bundle: Option<Bundle>,
    pub properties: Vec<Property>,
    /// The names of dynamic properties whose values are secrets.
    pub sensitive: Vec<Text>,
    /// The settings of NiFi's "Advanced" pages, such as the rules of UpdateAttribute.
    pub annotation_data: Option<Text>,
    pub bulletin_level: BulletinLevel,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Bundle {
    pub group: String,
    pub artifact: String,
    pub version: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Property {
    pub name: Text,
    /// `None` is unset, which an empty text is not.
    pub value: Option<Text>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Service {
    pub identity: Identity,
    pub extension: Extension,
    pub enabled: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Processor {
    pub identity: Identity,
    pub extension: Extension,
    pub enabled: bool,
    pub schedule: Schedule,
    pub concurrent_tasks: Text,
    pub run_duration: Text,
    pub penalty: Text,
    pub yield_duration: Text,
    pub primary_node_only: bool,
    /// Sorted. None of them also has a connection.
    pub auto_terminated: Vec<Text>,
    pub retry: Option<Retry>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReportingTask {
    pub identity: Identity,
    pub extension: Extension,
    pub enabled: bool,
    pub schedule: Schedule,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Schedule {
    /// The pause between runs.
    Timer(Text),
    Cron {
        expression: Text,
        dialect: CronDialect,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Retry {
    pub relationships: Vec<Text>,
    /// NiFi's "Number of Retry Attempts": the first try is not counted.
    pub attempts: Text,
    pub backoff: Backoff,
    pub max_backoff: Text,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Port {
    pub identity: Identity,
    pub enabled: bool,
    /// Open to site-to-site.
    pub public: bool,
    /// The certificate identities that may use a public port. With none, any peer may.
    pub allow: Vec<Text>,
    /// In a stateless group, a FlowFile that reaches this output port fails the whole run.
    pub failure: bool,
    pub concurrent_tasks: Text,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RemoteGroup {
    pub identity: Identity,
    pub urls: Vec<Text>,
    pub transport: Transport,
    pub timeout: Text,
    pub yield_duration: Text,
    pub network_interface: Option<Text>,
    pub proxy: Option<Proxy>,
    /// The far side's input ports, to which this flow sends.
    pub input_ports: Vec<RemotePort>,
    pub output_ports: Vec<RemotePort>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proxy {
    pub host: Text,
    pub port: Option<Text>,
    pub user: Option<Text>,
    pub password: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RemotePort {
    pub identity: Identity,
    /// The port's id on the far side. Without one it is found by name.
    pub target_id: Option<Text>,
    pub enabled: bool,
    pub concurrent_tasks: Text,
    pub compress: bool,
    pub batch_count: Option<Text>,
    pub batch_size: Option<Text>,
    pub batch_duration: Option<Text>,
    /// The most to move in a second.
    pub bandwidth: Option<Text>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Connection {
    /// Queued data is stored under it.
    pub id: Text,
    pub name: Option<Text>,
    /// The id of a processor, a port, a funnel or a remote port.
    pub source: Text,
    pub destination: Text,
    /// Empty exactly when the source is not a processor.
    pub relationships: Vec<Text>,
    pub limits: QueueLimits,
    /// See [`Prioritizer::spelled`].
    pub prioritizers: Vec<Text>,
    pub load_balance: LoadBalance,
    /// Set only with [`LoadBalance::ByAttribute`].
    pub partition_attribute: Option<Text>,
    pub load_balance_compression: LoadBalanceCompression,
    pub bends: Vec<Point>,
}

/// As in NiFi, zero means no limit.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct QueueLimits {
    pub back_pressure_count: Text,
    pub back_pressure_size: Text,
    pub expiration: Text,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Label {
    pub id: Option<Text>,
    pub text: Text,
    pub position: Option<Point>,
    /// Width and height.
    pub size: Option<Point>,
}

/// The id of a root group that names none.
pub const ROOT_ID: &str = "/";

/// The path of names to a component of the group at `group_path`. The root group's path is empty.
pub fn path(group_path: &str, name: &str) -> String {
    if group_path.is_empty() { name.to_owned() } else { format!("{group_path}/{name}") }
}

impl Group {
    /// This group and all that are nested in it, parents first.
    pub fn descendants(&self) -> Vec<&Group> {
        let mut groups = vec![self];
        groups.extend(self.groups.iter().flat_map(Group::descendants));
        groups
    }

    /// The processors, services and reporting tasks of this group alone, and whether each is enabled.
    pub fn extensions(&self) -> impl Iterator<Item = (&Identity, &Extension, bool)> {
        let services = self.services.iter().map(|s| (&s.identity, &s.extension, s.enabled));
        let tasks = self.reporting_tasks.iter().map(|t| (&t.identity, &t.extension, t.enabled));
        services.chain(self.processors.iter().map(|p| (&p.identity, &p.extension, p.enabled))).chain(tasks)
    }
}

impl Extension {
    /// All in it that may refer to parameters.
    pub fn texts(&self) -> impl Iterator<Item = &Text> {
        self.properties.iter().flat_map(|property| &property.value).chain(&self.annotation_data)
    }

    /// The last part of a class name.
    pub fn short_type(&self) -> &str {
        self.type_name.rsplit('.').next().filter(|short| !short.is_empty()).unwrap_or(&self.type_name)
    }
}

impl RemoteGroup {
    pub fn ports(&self) -> impl Iterator<Item = &RemotePort> {
        self.input_ports.iter().chain(&self.output_ports)
    }
}

impl Point {
    /// NiFi's coordinates have fractions.
    pub(crate) fn parse(x: &str, y: &str) -> Option<Self> {
        let pixels = |text: &str| text.trim().parse::<f64>().ok().filter(|n| n.is_finite()).map(|n| n.round() as i32);
        Some(Self { x: pixels(x)?, y: pixels(y)? })
    }
}

impl Default for Processor {
    fn default() -> Self {
        Self {
            identity: Identity::default(),
            extension: Extension::default(),
            enabled: true,
            schedule: Schedule::default(),
            concurrent_tasks: "1".into(),
            run_duration: "0 ms".into(),
            penalty: "30 sec".into(),
            yield_duration: "1 sec".into(),
            primary_node_only: false,
            auto_terminated: Vec::new(),
            retry: None,
        }
    }
}

impl Default for ReportingTask {
    fn default() -> Self {
        let schedule = Schedule::Timer("5 mins".into());
        Self { identity: Identity::default(), extension: Extension::default(), enabled: true, schedule }
    }
}

impl Default for Schedule {
    fn default() -> Self {
        Self::Timer("0 sec".into())
    }
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            relationships: Vec::new(),
            attempts: "10".into(),
            backoff: Backoff::Penalize,
            max_backoff: "10 mins".into(),
        }
    }
}

impl Default for Stateless {
    fn default() -> Self {
        Self {
            enabled: true,
            concurrent_tasks: "1".into(),
            timeout: "1 min".into(),
            content: ContentStorage::Inherited,
        }
    }
}

impl Default for QueueLimits {
    fn default() -> Self {
        Self { back_pressure_count: "10000".into(), back_pressure_size: "1 GB".into(), expiration: "0 sec".into() }
    }
}

impl Default for Port {
    fn default() -> Self {
        Self {
            identity: Identity::default(),
            enabled: true,
            public: false,
            allow: Vec::new(),
            failure: false,
            concurrent_tasks: "1".into(),
        }
    }
}

impl Default for RemotePort {
    fn default() -> Self {
        Self {
            identity: Identity::default(),
            target_id: None,
            enabled: true,
            concurrent_tasks: "1".into(),
            compress: false,
            batch_count: None,
            batch_size: None,
            batch_duration: None,
            bandwidth: None,
        }
    }
}

impl Default for RemoteGroup {
    fn default() -> Self {
        Self {
            identity: Identity::default(),
            urls: Vec::new(),
            transport: Transport::default(),
            timeout: "30 sec".into(),
            yield_duration: "10 sec".into(),
            network_interface: None,
            proxy: None,
            input_ports: Vec::new(),
            output_ports: Vec::new(),
        }
    }
}
