//! From a flow to a plan that the engine runs. Validating is this too, with the plan thrown away.

mod alternatives;
mod amend;
mod connections;
mod extension;
mod group;
mod parts;
mod processor;
mod remote;
mod stateless;

pub use amend::amend;
pub use parts::Parts;

use crate::model::{Flow, Text};
use crate::problem::Report;
use crate::{Format, Problem, Scope, decrypt, read, scopes};
use amend::Amendment;
use penstock_api::{Fault, FromText, Interfaces, Registry};
use penstock_engine::{ComponentPlan, Plan};
use std::collections::{HashMap, HashSet};

/// What a flow needs from outside its file.
#[derive(Clone, Copy)]
pub struct Environment<'a> {
    pub registry: &'a Registry,
    /// Values for parameters and variables, by name.
    pub overrides: &'a [(String, String)],
    /// NiFi's sensitive properties key, for `enc{}` values.
    pub key: Option<&'a str>,
}

#[derive(Default)]
pub struct Compiled {
    /// `None` if there is any problem, other than that a component is a placeholder.
    pub plan: Option<Plan>,
    /// In the order of the file.
    pub problems: Vec<Problem>,
    /// What was accepted but has no effect here.
    pub notes: Vec<Problem>,
    /// The flow that the plan is made from, decrypted and amended.
    pub flow: Option<Flow>,
    pub parts: Parts,
}

/// A flow that may be unfinished, as one is while it is edited.
pub struct Built {
    /// Components that have problems do not run in it. It must not run at all if a problem has no [`Problem::id`].
    pub plan: Plan,
    pub problems: Vec<Problem>,
    pub notes: Vec<Problem>,
    pub parts: Parts,
    /// The ids of the components whose bundle is in doubt, and of those that use them.
    placeholders: HashSet<String>,
}

/// Reads a flow file of any format, and reports every problem at once.
pub fn compile(bytes: &[u8], environment: Environment<'_>) -> Compiled {
    let reading = read(bytes);
    let mut compiled = Compiled { problems: reading.problems, notes: reading.notes, ..Compiled::default() };
    if let Some((mut flow, format)) = reading.flow.zip(reading.format) {
        compiled.problems.extend(environment.key.map(|key| decrypt(&mut flow, key)).unwrap_or_default());
        compiled.notes.extend(amend(&mut flow, format, environment));
        let built = compile_flow(&flow, format, environment, None).0;
        compiled.problems.extend(built.problems);
        compiled.notes.extend(built.notes);
        if compiled.problems.iter().all(|problem| problem.id.as_ref().is_some_and(|id| built.placeholders.contains(id)))
        {
            (compiled.plan, compiled.flow, compiled.parts) = (Some(built.plan), Some(flow), built.parts);
        }
    }
    compiled.problems.sort_by_key(|problem| problem.at);
    compiled.notes.sort_by_key(|note| note.at);
    compiled
}

/// Compiles the next version of a running flow, with NiFi's patience for stale settings.
pub fn build(flow: &Flow, environment: Environment<'_>, earlier: &Parts) -> Built {
    compile_flow(flow, Format::Native, environment, Some(earlier)).0
}

fn compile_flow(
    flow: &Flow,
    format: Format,
    environment: Environment<'_>,
    earlier: Option<&Parts>,
) -> (Built, Vec<(String, Amendment)>) {
    let (scopes, mut problems) = scopes(flow, environment.overrides);
    let mut compiler = Compiler {
        registry: environment.registry,
        is_imported: format != Format::Native || earlier.is_some(),
        is_minifi_cpp: format.is_minifi_cpp(),
        is_native: format == Format::Native,
        is_live: earlier.is_some(),
        earlier,
        parts: Parts::default(),
        amendments: vec![],
        scopes: &scopes,
        report: Report::default(),
        services: HashMap::new(),
        plan: Plan { name: flow.root.identity.name.value.clone(), ..Plan::default() },
        places: HashMap::new(),
        links: HashMap::new(),
        state_users: vec![],
        placeholders: HashSet::new(),
    };
    for connection in scopes.iter().flat_map(|scope| &scope.group.connections) {
        compiler.links.entry(&connection.source).or_default().outgoing.push(connection);
        compiler.links.entry(&connection.destination).or_default().incoming.push(connection);
    }
    scopes.iter().for_each(|scope| compiler.add_group(scope));
    scopes.iter().for_each(|scope| compiler.add_connections(scope));
    scopes.iter().for_each(|scope| compiler.add_stateless(scope));
    let (found, notes) = compiler.report.finish();
    problems.extend(found);
    let mut plan = compiler.plan;
    for place in problems.iter().filter_map(|problem| compiler.places.get(problem.id.as_deref()?)) {
        plan.components[*place].behaviour = None;
    }
    (Built { plan, problems, notes, parts: compiler.parts, placeholders: compiler.placeholders }, compiler.amendments)
}

struct Compiler<'a> {
    registry: &'a Registry,
    /// NiFi keeps stale settings in its files, which in YAML would be slips of the pen.
    is_imported: bool,
    is_minifi_cpp: bool,
    is_native: bool,
    /// Disabled services are checked too, since someone may be about to enable them.
    is_live: bool,
    earlier: Option<&'a Parts>,
    parts: Parts,
    /// What would mend some of the problems, with the id of its processor.
    amendments: Vec<(String, Amendment)>,
    scopes: &'a [Scope<'a>],
    report: Report,
    /// By id.
    services: HashMap<&'a str, Result<Interfaces, Fault>>,
    plan: Plan,
    /// Each component's place in the plan, by id.
    places: HashMap<&'a str, usize>,
    links: HashMap<&'a str, Links<'a>>,
    /// The id of a component, and that of state which it keeps through a service.
    state_users: Vec<(String, String)>,
    placeholders: HashSet<String>,
}

#[derive(Clone, Default)]
struct Links<'a> {
    incoming: Vec<&'a crate::model::Connection>,
    outgoing: Vec<&'a crate::model::Connection>,
}

impl<'a> Compiler<'a> {
    fn add(&mut self, id: &'a str, component: ComponentPlan) {
        let place = self.plan.add(ComponentPlan { id: id.into(), ..component });
        self.places.insert(id, place);
    }

    fn links(&self, id: &str) -> Links<'a> {
        self.links.get(id).cloned().unwrap_or_default()
    }

    /// Whether a setting that is not sensitive uses a parameter that is, which is then reported.
    fn refuse_secret(&self, scope: &Scope<'_>, owner: &str, name: &str, text: &Text) -> bool {
        let secret = crate::parameters::references(text).find(|name| scope.lookup.is_sensitive(name));
        secret.inspect(|secret| self.report.invalid(owner, text.at, exposure(name, secret))).is_some()
    }

    /// A count, a time or a size. After a problem it is the type's default.
    fn setting<T: FromText + Default>(&self, scope: &Scope<'_>, owner: &str, name: &str, text: &Text) -> T {
        if self.refuse_secret(scope, owner, name, text) {
            return T::default();
        }
        let value = scope.lookup.substitute(text).map_err(|error| (error.kind(), error.to_string()));
        let value = value
            .and_then(|value| T::from_text(&value.unwrap_or_default()).map_err(|cause| (crate::Kind::Invalid, cause)));
        value
            .map_err(|(kind, cause)| self.report.problem(owner, kind, text.at, format!("`{name}`: {cause}")))
            .unwrap_or_default()
    }
}

fn exposure(setting: &str, parameter: &str) -> String {
    let cause = "is sensitive, so only a sensitive property may use it; any other could show it";
    format!("`{setting}`: the parameter `{parameter}` {cause}")
}
