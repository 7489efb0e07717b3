//! Components by name: bundles, and their entries.

use crate::reporting::Escort;
use crate::{
    Coordinates, Driver, Error, Fault, Finding, Interfaces, Parser, Placement, Prioritizer, Processor, ReportingTask,
    Settings, Spec,
};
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

/// One crate, one Cargo feature, and one list. End its literal with `..Bundle::DEFAULT`, since it may gain fields.
pub struct Bundle {
    pub group: &'static str,
    /// Its artifact.
    pub name: &'static str,
    pub version: &'static str,
    /// The Cargo feature that links it, if that is not its name.
    pub feature: Option<&'static str>,
    /// [`build!`](crate::build) fills it in.
    pub build: Build,
    /// The bundles whose service interfaces it uses, and which its feature implies.
    pub depends_on: &'static [&'static Bundle],
    /// The NiFi archives that it stands in for, as `group:artifact`.
    pub replaces: &'static [&'static str],
    /// Its components touch nothing outside the node, but as their rights and services say. `penstock test` stands in
    /// for those of other bundles.
    pub is_self_contained: bool,
    pub components: &'static [Entry],
    pub prioritizers: &'static [Prioritizer],
    /// What loads further types while the node runs. Of the bundles of a binary, only the first that has one counts.
    pub loader: Option<crate::OpenLoader>,
}

#[derive(Clone, Copy, Debug)]
pub struct Build {
    pub package: Option<&'static str>,
    /// The variable `BUILD_REVISION` when it was compiled, such as a commit's hash.
    pub revision: Option<&'static str>,
    pub compiler: &'static str,
}

/// The [`Build`] of the crate that calls it.
#[macro_export]
macro_rules! build {
    () => {
        $crate::Build {
            package: Some(concat!(env!("CARGO_PKG_NAME"), " ", env!("CARGO_PKG_VERSION"))),
            revision: option_env!("BUILD_REVISION"),
            ..$crate::Bundle::DEFAULT.build
        }
    };
}

impl Bundle {
    pub const DEFAULT: Bundle = Bundle {
        group: "default",
        name: "default",
        version: "unversioned",
        feature: None,
        build: Build { package: None, revision: None, compiler: env!("PENSTOCK_COMPILER") },
        depends_on: &[],
        replaces: &[],
        is_self_contained: false,
        components: &[],
        prioritizers: &[],
        loader: None,
    };

    /// What Penstock's own have in common.
    pub const BUILT_IN: Bundle = Bundle {
        group: "penstock",
        version: env!("CARGO_PKG_VERSION"),
        build: Build {
            package: Some(concat!("penstock ", env!("CARGO_PKG_VERSION"))),
            revision: option_env!("BUILD_REVISION"),
            ..Bundle::DEFAULT.build
        },
        ..Bundle::DEFAULT
    };

    pub fn coordinates(&self) -> Coordinates<'static> {
        [self.group, self.name, self.version]
    }

    pub fn feature(&self) -> &'static str {
        self.feature.unwrap_or(self.name)
    }

    pub fn is_built_in(&self) -> bool {
        self.group == Bundle::BUILT_IN.group
    }

    /// Whether those are its coordinates, or any version of an archive that it stands in for.
    pub fn is_at(&self, wanted: Coordinates<'_>) -> bool {
        self.coordinates() == wanted
            || self.replaces.iter().any(|it| it.split_once(':') == Some((wanted[0], wanted[1])))
    }
}

impl std::fmt::Display for Bundle {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str(&self.coordinates().join(":"))
    }
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub spec: &'static Spec,
    pub kind: EntryKind,
    /// For one that is loaded at run time: a digest of its code, so that its components restart when that changes.
    pub revision: u64,
    configure: &'static (dyn Fn(&str, Settings) -> Configured + Sync),
    migrate: fn(&mut Settings),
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
            migrate: T::migrate,
            revision: 0,
            configure: &|_, settings| runnable::<T>(settings, Instance::processor),
        }
    }

    pub const fn driver<T: Component + Driver>() -> Entry {
        Entry {
            spec: T::SPEC,
            kind: EntryKind::Processor,
            migrate: T::migrate,
            revision: 0,
            configure: &|_, settings| runnable::<T>(settings, Instance::driver),
        }
    }

    pub const fn reporting_task<T: ReportingTask>() -> Entry {
        let configure = &|_: &str, settings: Settings| {
            let (task, parser) = parse::<T>(settings.clone());
            let make = Arc::new(move || reparse::<T>(&settings));
            let escorted = Behaviour::new(move || Ok(Instance::driver(Escort(make.clone()))));
            conclude(parser, task.map(|_| Made::Processor(Behaviour { placement: Placement::OneShard, ..escorted })))
        };
        Entry { spec: T::SPEC, kind: EntryKind::ReportingTask, revision: 0, configure, migrate: T::migrate }
    }

    pub const fn service<T: ControllerService>() -> Entry {
        let configure = &|id: &str, settings| {
            let (service, mut parser) = parse::<T>(settings);
            let mut interfaces = Interfaces::new(T::SPEC.name);
            let provided = service.and_then(|service| parser.check(service.provide(id, &mut interfaces)));
            conclude(parser, provided.map(|()| Made::Service(interfaces)))
        };
        Entry { spec: T::SPEC, kind: EntryKind::Service, revision: 0, configure, migrate: T::migrate }
    }

    /// A driver that is declared at run time, and runs on one shard. `parse` is never called on a shard.
    pub fn loaded<T: Driver + Clone + Send + Sync>(
        spec: &'static Spec,
        revision: u64,
        parse: impl Fn(&mut Parser) -> Option<T> + Sync + 'static,
    ) -> Entry {
        let configure = move |_: &str, settings| {
            let mut parser = Parser::new(spec, settings);
            let driver = parse(&mut parser);
            parser.finish();
            let behaviour = driver.filter(|_| parser.problems.is_empty()).map(|driver| Behaviour {
                build: Arc::new(move || Ok(Instance::driver(driver.clone()))),
                placement: Placement::OneShard,
                routing: spec.routing,
                calls_out: spec.calls_out,
                failure: parser.failure,
            });
            conclude(parser, behaviour.map(Made::Processor))
        };
        Entry { spec, kind: EntryKind::Processor, revision, configure: Box::leak(Box::new(configure)), migrate: |_| {} }
    }

    pub fn configure(&self, id: &str, settings: Settings) -> Configured {
        (self.configure)(id, settings)
    }

    /// Turns the properties of other versions into its own.
    pub fn migrate(&self, settings: &mut Settings) {
        (self.migrate)(settings);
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
