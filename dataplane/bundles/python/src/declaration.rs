//! What a Python processor declares, as an entry of the registry, and the checking of its settings.

use crate::crew::{Crew, Interpreter, Job, Limits};
use crate::installation::{self, wait_for};
use crate::process::{DEFAULT_MEMORY, Launch, Process};
use crate::validator::Validator;
use crate::values::{Given, Values};
use penstock_api::{
    ChoiceSpec, DataSize, DynamicSpec, Entry, Evaluation, Fault, Input, Parser, Property, PropertySpec,
    RelationshipSpec, Restriction, Service, Spec, ValueKind, ValueSpec,
};
use penstock_record::{Lookup, RecordReader, RecordWriter};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

/// A processor as parsing finds it, in the copy that workers run.
#[derive(Clone, PartialEq, Hash, Serialize, Deserialize)]
pub struct Source {
    pub name: String,
    pub version: String,
    kind: Kind,
    /// Its name is a digest of its files. The other paths start from it.
    root: PathBuf,
    module: PathBuf,
    requirements: Option<PathBuf>,
    dependencies: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Hash, Serialize, Deserialize)]
enum Kind {
    FlowFileTransform,
    FlowFileSource,
    RecordTransform,
}

#[derive(Deserialize)]
struct Declared {
    description: String,
    properties: Vec<Descriptor>,
    relationships: Vec<Outlet>,
    is_dynamic: bool,
    validates: bool,
}

#[derive(Clone, Deserialize)]
struct Descriptor {
    name: String,
    display_name: Option<String>,
    description: String,
    default: Option<String>,
    is_required: bool,
    is_sensitive: bool,
    choices: Vec<String>,
    scope: Scope,
    validators: Vec<Validator>,
    service: Option<String>,
    /// Other properties, each with the values of which it must have one. With none, it must be set.
    dependencies: Vec<(String, Vec<String>)>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Scope {
    None,
    Environment,
    FlowfileAttributes,
}

#[derive(Deserialize)]
struct Outlet {
    name: String,
    description: String,
    is_optional: bool,
}

/// What a processor's own code says about its settings.
#[derive(Clone, Deserialize)]
struct Opinion {
    dynamic: Vec<Option<Descriptor>>,
    objections: Vec<String>,
}

struct Type {
    source: Source,
    python: PathBuf,
    timeout: Duration,
    declared: &'static Declared,
    /// The place in the spec of the first property that Python declares.
    first: usize,
    /// Settings with problems are parsed again at every change to the flow, which must not start Python each time.
    opinions: Mutex<HashMap<String, (Instant, Result<Opinion, String>)>>,
}

/// Makes the processor's environment, and imports it there.
pub async fn load(source: &Source, timeout: Duration) -> Result<Entry, String> {
    let requirements = source.requirements.as_ref().map(|path| source.root.join(path));
    let python = installation::environment(&source.name, &source.dependencies, requirements).await?;
    let mut process = Process::start(Launch::new(python.clone(), &source.name))?;
    let declared: Declared = process.ask(&json!({ "order": "describe", "source": source }), timeout, None).await?;
    let declared: &'static Declared = Box::leak(Box::new(declared));

    let services = if source.kind == Kind::RecordTransform { &RECORD_SERVICES[..] } else { &[] };
    let own = declared.properties.iter().map(Descriptor::spec);
    let properties = Vec::from_iter(services.iter().map(added).chain(own).chain(LIMITS.iter().map(added)));
    let is_repeated = |it: &&PropertySpec| properties.iter().filter(|other| other.name == it.name).count() > 1;
    if let Some(repeated) = properties.iter().find(is_repeated) {
        return Err(format!("it has two properties called `{}`", repeated.name));
    }
    let relationship = |it: &'static Outlet| RelationshipSpec {
        name: &it.name,
        description: &it.description,
        is_failure: it.name == "failure",
        is_conditional: false,
        is_optional: it.is_optional,
    };
    let spec = Spec {
        name: source.name.clone().leak(),
        nifi: "",
        was: &[],
        description: &declared.description,
        input: if source.kind == Kind::FlowFileSource { Input::Forbidden } else { Input::Required },
        routing: false,
        calls_out: false,
        restricted: &[Restriction::RunPrograms],
        dynamic_secrets: true,
        properties: properties.leak(),
        inert: &[],
        dynamic: declared.is_dynamic.then_some(DynamicSpec {
            description: "Any that the processor takes.",
            makes_relationships: false,
            value: Given::VALUE,
        }),
        relationships: Vec::from_iter(declared.relationships.iter().map(relationship)).leak(),
        writes: &[],
    };
    let (spec, mut hasher) = (&*Box::leak(Box::new(spec)), DefaultHasher::new());
    source.hash(&mut hasher);
    let (source, first, opinions) = (source.clone(), services.len(), Mutex::default());
    let loaded = Type { source, python, timeout, declared, first, opinions };
    Ok(Entry::loaded(spec, hasher.finish(), move |parser| loaded.parse(parser)))
}

/// The name, description, value and default of a property that Penstock gives a processor.
type Added = (&'static str, &'static str, ValueSpec, Option<&'static str>);

const RECORD_SERVICES: [Added; 2] = [
    ("Record Reader", "What reads the records.", Service::<dyn RecordReader>::VALUE, None),
    ("Record Writer", "What writes the results.", Service::<dyn RecordWriter>::VALUE, None),
];
const LIMITS: [Added; 2] = [
    ("Python Timeout", "How long one call may take before its worker is killed.", Duration::VALUE, Some("5 min")),
    ("Python Memory Limit", "The resident memory at which a worker is killed.", DataSize::VALUE, Some(DEFAULT_MEMORY)),
];

fn added(&(name, description, value, default): &Added) -> PropertySpec {
    let is_required = default.is_none();
    PropertySpec { name, was: &[], description, default, is_required, is_conditional: false, value }
}

impl Descriptor {
    fn spec(&'static self) -> PropertySpec {
        let choice = |value: &'static String| ChoiceSpec { value, was: &[], description: "" };
        let value = match &self.choices[..] {
            _ if self.service.is_some() => Service::<dyn Lookup>::VALUE,
            [] => String::VALUE,
            choices => ValueSpec::plain(ValueKind::Choice(Vec::from_iter(choices.iter().map(choice)).leak())),
        };
        let evaluation = [Evaluation::Never, Evaluation::AtStart, Evaluation::PerFlowFile][self.scope as usize];
        PropertySpec {
            name: &self.name,
            was: Vec::from_iter(self.display_name.as_deref().filter(|shown| *shown != self.name)).leak(),
            description: &self.description,
            default: self.default.as_deref(),
            is_required: self.is_required,
            is_conditional: !self.dependencies.is_empty(),
            value: ValueSpec { evaluation, is_sensitive: self.is_sensitive, ..value },
        }
    }

    /// A choice gets its declared spelling.
    fn check(&self, mut given: Given) -> Result<Given, Fault> {
        given.is_secret |= self.is_sensitive;
        let is_named = |choice: &&String| choice.eq_ignore_ascii_case(given.text.trim());
        let choice = self.choices.iter().find(|it| **it == given.text).or(self.choices.iter().find(is_named));
        let outcome = match (&self.service, choice) {
            (Some(service), _) if service.ends_with("LookupService") => given.lookup.clone().map(drop),
            (Some(service), _) => Err(Fault::unsupported(format_args!("Python cannot use a {service}, only a lookup"))),
            _ if self.scope == Scope::FlowfileAttributes && given.text.contains("${") => given.expr.clone().map(drop),
            (_, None) if !self.choices.is_empty() => {
                Err(Fault::invalid(format_args!("`{}` is not one of `{}`", given.text, self.choices.join("`, `"))))
            }
            _ => self.validators.iter().try_for_each(|validator| validator.check(&given.text)),
        };
        outcome.map_err(|fault| given.discreet(fault))?;
        Ok(Given { text: choice.cloned().unwrap_or(given.text), ..given })
    }
}

/// What has come of a declared property.
#[derive(Clone)]
enum Reading {
    Unread,
    /// Its dependencies are not met.
    Hidden,
    Faulty,
    Value(Option<Given>),
}

impl Type {
    fn parse(&self, parser: &mut Parser) -> Option<Crew> {
        let (descriptors, yes) = (&self.declared.properties, Some(true));
        let outlets = self.declared.relationships.iter().enumerate();
        let outlets: Vec<_> =
            outlets.map(|(place, it)| Some((it.name.clone(), parser.relationship(place, yes)?))).collect();
        let services = (self.first > 0).then(|| parser.required(0, yes).zip(parser.required(1, yes)));
        let mut readings = vec![Reading::Unread; descriptors.len()];
        (0..descriptors.len()).for_each(|place| self.read(place, &mut readings, parser));
        let last = self.first + descriptors.len();
        let (timeout, memory) = (parser.required(last, yes), parser.required(last + 1, yes));
        let dynamic = if self.declared.is_dynamic { parser.dynamic::<Given>()? } else { vec![] };
        let mut values = Values::default();
        for (descriptor, reading) in descriptors.iter().zip(readings) {
            match reading {
                Reading::Value(value) => drop(values.0.insert(descriptor.name.clone(), value)),
                Reading::Hidden => {}
                Reading::Unread | Reading::Faulty => return None,
            }
        }
        if self.declared.validates || !dynamic.is_empty() {
            self.consult(dynamic, &mut values, parser)?;
        }
        Some(Crew(Arc::new(Job {
            interpreter: Interpreter::At(self.python.clone()),
            code: ("source", json!(self.source)),
            relationships: outlets.into_iter().collect::<Option<_>>()?,
            limits: Limits { timeout: timeout?, memory: memory? },
            records: services.map_or(Some(None), |services| services.map(Some))?,
            values,
        })))
    }

    /// Reads a property, after those that it depends on. One in a circle of dependencies is hidden.
    fn read(&self, place: usize, readings: &mut [Reading], parser: &mut Parser) {
        let (descriptors, descriptor) = (&self.declared.properties, &self.declared.properties[place]);
        let Reading::Unread = readings[place] else { return };
        readings[place] = Reading::Hidden;
        for (name, wanted) in &descriptor.dependencies {
            let Some(other) = descriptors.iter().position(|other| other.name == *name) else { return };
            self.read(other, readings, parser);
            match &readings[other] {
                Reading::Value(Some(given)) if wanted.is_empty() || wanted.contains(&given.text) => {}
                _ => return,
            }
        }
        let given: Option<Option<Given>> = parser.optional(self.first + place, Some(true));
        let checked = given.and_then(|given| {
            let checked = given.map(|given| descriptor.check(given)).transpose();
            checked.map_or_else(|fault| parser.fail(Some(&descriptor.name), fault), Some)
        });
        readings[place] = checked.map_or(Reading::Faulty, Reading::Value);
    }

    /// Asks the processor about its dynamic properties, and runs its `customValidate`.
    fn consult(&self, dynamic: Vec<(String, Given)>, values: &mut Values, parser: &mut Parser) -> Option<()> {
        values.0.extend(dynamic.iter().map(|(name, given)| (name.clone(), Some(given.clone()))));
        let opinion = self.opinion(&Vec::from_iter(dynamic.iter().map(|it| it.0.as_str())), values);
        let failed = |cause: String| format!("it could not check its settings: {}", values.secrets().mask(&cause));
        let opinion = opinion.map_or_else(|cause| parser.fail(None, Fault::invalid(failed(cause))), Some)?;
        for ((name, given), descriptor) in dynamic.into_iter().zip(opinion.dynamic) {
            let unknown = || Fault::invalid(format_args!("{} has no such property", self.source.name));
            let checked = descriptor.ok_or_else(unknown).and_then(|descriptor| descriptor.check(given));
            let checked = checked.map_or_else(|fault| parser.fail(Some(&name), fault), Some);
            values.0.extend(checked.map(|given| (name, Some(given))));
        }
        for objection in opinion.objections {
            parser.fail::<()>(None, Fault::invalid(values.secrets().mask(&objection)));
        }
        Some(())
    }

    fn opinion(&self, dynamic: &[&str], values: &Values) -> Result<Opinion, String> {
        const REMEMBERED: Duration = Duration::from_secs(60);
        let order = json!({ "order": "check", "source": self.source, "values": values.to_json(), "dynamic": dynamic });
        let mut opinions = self.opinions.lock().unwrap_or_else(PoisonError::into_inner);
        opinions.retain(|_, (given_at, _)| given_at.elapsed() < REMEMBERED);
        let known = opinions.entry(order.to_string()).or_insert_with(|| {
            let launch = Launch { secrets: values.secrets(), ..Launch::new(self.python.clone(), &self.source.name) };
            let (timeout, values) = (self.timeout, values.clone());
            let opinion = wait_for(async move { Process::start(launch)?.ask(&order, timeout, Some(&values)).await });
            (Instant::now(), opinion)
        });
        known.1.clone()
    }
}
