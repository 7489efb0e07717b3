//! Components by name: bundles, their entries, and the registry of those that a binary has.

use crate::reporting::Escort;
use crate::{Driver, Error, Fault, Finding, Interfaces, Parser, Placement, Processor, ReportingTask, Settings, Spec};
use penstock_engine::{Behaviour, Instance};
use std::sync::Arc;

/// Derive it: see `docs/writing-components.md`.
pub trait Component: Sized + 'static {
    const SPEC: &'static Spec;
    #[doc(hidden)]
    fn migrate(settings: &mut Settings);
    #[doc(hidden)]
    fn parse(parser: &mut Parser) -> Option<Self>;
    #[doc(hidden)]
    fn placement(&self) -> Placement;
}

/// Something that components share, made once for the node. It is made by `validate` too, so it connects to nothing yet.
pub trait ControllerService: Component {
    /// `id` is stable across restarts, for state.
    fn provide(self, id: &str, interfaces: &mut Interfaces) -> Result<(), Fault>;
}

/// One crate, one Cargo feature, and one list.
pub struct Bundle {
    pub name: &'static str,
    /// The NiFi archives that it stands in for, as `group:artifact`.
    pub replaces: &'static [&'static str],
    pub components: &'static [Entry],
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub spec: &'static Spec,
    pub kind: EntryKind,
    configure: fn(&str, Settings) -> Configured,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    Processor,
    Service,
    ReportingTask,
}

impl EntryKind {
    pub fn noun(self) -> &'static str {
        ["processor", "service", "reporting task"][self as usize]
    }
}

/// What came of an entry's settings.
#[derive(Clone)]
pub struct Configured {
    pub problems: Vec<Finding>,
    pub notes: Vec<Finding>,
    /// Names, and whether each may be left out of a flow. `None` if a problem hides some.
    pub relationships: Option<Vec<(String, bool)>>,
    /// `None` if there is any problem.
    pub made: Option<Made>,
}

#[derive(Clone)]
pub enum Made {
    Processor(Behaviour),
    Service(Interfaces),
}

impl Entry {
    pub const fn processor<T: Component + Processor>() -> Entry {
        Entry {
            spec: T::SPEC,
            kind: EntryKind::Processor,
            configure: |_, settings| runnable::<T>(settings, Instance::processor),
        }
    }

    pub const fn driver<T: Component + Driver>() -> Entry {
        Entry {
            spec: T::SPEC,
            kind: EntryKind::Processor,
            configure: |_, settings| runnable::<T>(settings, Instance::driver),
        }
    }

    pub const fn reporting_task<T: ReportingTask>() -> Entry {
        let configure = |_: &str, settings: Settings| {
            let (task, parser) = parse::<T>(settings.clone());
            let make = Arc::new(move || reparse::<T>(&settings));
            let escorted = Behaviour::new(move || Ok(Instance::driver(Escort(make.clone()))));
            conclude(parser, task.map(|_| Made::Processor(Behaviour { placement: Placement::OneShard, ..escorted })))
        };
        Entry { spec: T::SPEC, kind: EntryKind::ReportingTask, configure }
    }

    pub const fn service<T: ControllerService>() -> Entry {
        let configure = |id: &str, settings| {
            let (service, mut parser) = parse::<T>(settings);
            let mut interfaces = Interfaces::new(T::SPEC.name);
            let provided = service.and_then(|service| parser.check(service.provide(id, &mut interfaces)));
            conclude(parser, provided.map(|()| Made::Service(interfaces)))
        };
        Entry { spec: T::SPEC, kind: EntryKind::Service, configure }
    }

    pub fn configure(&self, id: &str, settings: Settings) -> Configured {
        (self.configure)(id, settings)
    }
}

/// The bundles of one binary.
#[derive(Clone, Default)]
pub struct Registry {
    pub bundles: Vec<&'static Bundle>,
    /// Features that were left out of the build, each with the type names that it would add.
    pub absent: Vec<(&'static str, Vec<&'static str>)>,
}

impl Registry {
    pub fn entries(&self) -> impl Iterator<Item = &'static Entry> {
        self.bundles.iter().flat_map(|bundle| bundle.components)
    }

    /// The bundle that an entry is from.
    pub fn home(&self, entry: &Entry) -> Option<&'static Bundle> {
        self.bundles.iter().copied().find(|bundle| bundle.components.iter().any(|it| it.spec.name == entry.spec.name))
    }

    pub fn find(&self, type_name: &str) -> Option<&'static Entry> {
        let exact = self.entries().find(|entry| entry.spec.nifi == type_name || entry.spec.name == type_name);
        exact.or_else(|| self.entries().find(|entry| entry.spec.is_called(type_name)))
    }
}

fn parse<T: Component>(mut settings: Settings) -> (Option<T>, Parser) {
    T::migrate(&mut settings);
    let mut parser = Parser::new(T::SPEC, settings);
    let component = T::parse(&mut parser);
    parser.finish();
    (component.filter(|_| parser.problems.is_empty()), parser)
}

/// Components are not `Send`, so each shard parses the settings again for an instance of its own.
fn runnable<T: Component>(settings: Settings, instance: fn(T) -> Instance) -> Configured {
    let (component, parser) = parse::<T>(settings.clone());
    let build = move || reparse::<T>(&settings).map(instance);
    let behaviour = component.map(|component| Behaviour {
        build: Arc::new(build),
        placement: component.placement(),
        routing: T::SPEC.routing,
        calls_out: T::SPEC.calls_out,
        failure: parser.failure,
    });
    conclude(parser, behaviour.map(Made::Processor))
}

fn reparse<T: Component>(settings: &Settings) -> Result<T, Error> {
    let (component, parser) = parse::<T>(settings.clone());
    component.ok_or_else(|| Error::retry(parser.problems.first().map_or("it is invalid", |it| &it.fault.message)))
}

fn conclude(parser: Parser, made: Option<Made>) -> Configured {
    let relationships = parser.knows_relationships.then_some(parser.relationships);
    Configured { problems: parser.problems, notes: parser.notes, relationships, made }
}
