//! The flow around a component under test.

use super::Runner;
use super::ends::{Collector, Ends, Feeder};
use crate::{Configured, Entry, Fault, Finding, Input, Interfaces, Made, Relationship, Setting, Settings};
use penstock_engine::{Behaviour, ComponentPlan, Instance, Plan, Schedule};
use penstock_storage::{Config, Limits};
use std::collections::BTreeMap;
use std::time::Duration;

pub(super) const LIMITS: Limits = Limits {
    journal_segment_bytes: 256 << 10,
    window_segments: 8,
    unflushed_bytes: 4 << 20,
    content_segment_bytes: 2 << 20,
    inline_bytes: 32 << 10,
    piece_bytes: 64 << 10,
    writing_bytes: 1 << 20,
    cache_bytes: 1 << 20,
    resident_bytes: 8 << 20,
    queue_resident_bytes: 4 << 20,
    block_bytes: 256 << 10,
};

/// For tests that need more than [`Runner::processor`] and [`Runner::driver`] give.
pub struct Setup {
    entry: Entry,
    properties: Vec<(String, String)>,
    annotation: Option<String>,
    services: BTreeMap<String, Result<Interfaces, Fault>>,
    component: ComponentPlan,
    has_input: bool,
    shards: usize,
    /// The relationship that nothing takes from, and its back-pressure threshold.
    blocked: Option<(String, u64)>,
    limits: Limits,
    beside: Option<Box<Setup>>,
}

impl Setup {
    pub fn new(entry: Entry, properties: &[(&str, &str)]) -> Setup {
        Setup {
            entry,
            properties: properties.iter().map(|(name, value)| (name.to_string(), value.to_string())).collect(),
            annotation: None,
            services: BTreeMap::new(),
            component: ComponentPlan { penalty: Runner::PENALTY, ..ComponentPlan::new(entry.spec.name, &[], None) },
            has_input: entry.spec.input != Input::Forbidden,
            shards: 1,
            blocked: None,
            limits: LIMITS,
            beside: None,
        }
    }

    /// Adds a service, which may use those added before it. Its name is its id too.
    pub fn service(mut self, name: &str, entry: Entry, properties: &[(&str, &str)]) -> Setup {
        let configured = Setup { services: self.services.clone(), ..Setup::new(entry, properties) }.configure(name);
        let service = match configured.made {
            Some(Made::Service(interfaces)) => Ok(interfaces),
            _ => Err(configured
                .problems
                .first()
                .map_or(Fault::invalid("it is no service"), |problem| problem.fault.clone())),
        };
        self.services.insert(name.into(), service);
        self
    }

    /// Adds a second component, which may use the services added before it. What it routes is dropped.
    pub fn beside(self, entry: Entry, properties: &[(&str, &str)]) -> Setup {
        let beside = Setup { services: self.services.clone(), ..Setup::new(entry, properties) };
        Setup { beside: Some(Box::new(beside)), ..self }
    }

    pub fn annotation(self, text: &str) -> Setup {
        Setup { annotation: Some(text.into()), ..self }
    }

    pub fn shards(self, shards: usize) -> Setup {
        Setup { shards, ..self }
    }

    /// Leaves a component whose input is optional without any.
    pub fn without_input(self) -> Setup {
        Setup { has_input: false, ..self }
    }

    /// Lets FlowFiles pile up on a relationship, which pushes back at that many.
    pub fn blocked(self, relationship: &str, max_count: u64) -> Setup {
        Setup { blocked: Some((relationship.into(), max_count)), ..self }
    }

    /// Stores content of over 256 bytes in pieces of 4 KB, and swaps after a few FlowFiles.
    pub fn tiny(self) -> Setup {
        Setup { limits: Limits::TINY, ..self }
    }

    /// Changes its schedule, Concurrent Tasks, penalty, yield or retries.
    pub fn settings(mut self, change: impl FnOnce(&mut ComponentPlan)) -> Setup {
        change(&mut self.component);
        self
    }

    pub fn schedule(self, period: Duration) -> Setup {
        self.settings(|component| component.schedule = Schedule::Timer(period))
    }

    /// Each as `Kind: property: message`.
    pub fn problems(&self) -> Vec<String> {
        self.configure("test").problems.iter().map(describe).collect()
    }

    pub fn notes(&self) -> Vec<String> {
        self.configure("test").notes.iter().map(describe).collect()
    }

    #[track_caller]
    pub fn start(self) -> Runner {
        let mut component = self.component_plan();
        if !self.has_input && matches!(component.schedule, Schedule::Timer(Duration::ZERO)) {
            component.schedule = Schedule::Timer(Runner::SOURCE_PERIOD);
        }
        let (mut plan, ends) = (Plan::default(), Ends::new());
        let tested = plan.add(component.clone());
        if self.has_input {
            let ends = ends.clone();
            let feeder = Behaviour::new(move || Ok(Instance::driver(Feeder(ends.clone()))));
            let feeder = plan.add(ComponentPlan::new("(feeder)", &["success", "beside"], Some(feeder)));
            plan.connect(feeder, Relationship(0), tested).max_count = u64::MAX;
            if let Some(beside) = &self.beside {
                let beside = plan.add(beside.component_plan());
                plan.connect(feeder, Relationship(1), beside).max_count = u64::MAX;
            }
        }
        for (name, relationship) in component.relationships.iter().zip(0..) {
            let blocked = self.blocked.as_ref().filter(|blocked| blocked.0 == *name);
            let (ends, label) = (ends.clone(), name.clone());
            let collector = Behaviour::new(move || Ok(Instance::driver(Collector(ends.clone(), label.clone()))));
            let collector =
                plan.add(ComponentPlan::new(&format!("({name})"), &[], blocked.is_none().then_some(collector)));
            plan.connect(tested, Relationship(relationship), collector).max_count =
                blocked.map_or(u64::MAX, |blocked| blocked.1);
        }
        Runner::new(plan, ends, Config { limits: Some(self.limits), ..Config::new(["/data"], self.shards) })
    }

    #[track_caller]
    fn component_plan(&self) -> ComponentPlan {
        let Configured { made: Some(Made::Processor(behaviour)), relationships: Some(relationships), .. } =
            self.configure("test")
        else {
            panic!("{} is not valid: {:#?}", self.entry.spec.name, self.problems());
        };
        let relationships = relationships.into_iter().map(|relationship| relationship.0).collect();
        ComponentPlan { behaviour: Some(behaviour), relationships, ..self.component.clone() }
    }

    fn configure(&self, id: &str) -> Configured {
        let setting = |(name, value): &(String, String)| Setting {
            service: self.services.get(value).cloned(),
            ..Setting::new(name, Some(value))
        };
        let properties = self.properties.iter().map(setting).collect();
        self.entry.configure(id, Settings { properties, annotation: self.annotation.clone(), ..Settings::default() })
    }
}

fn describe(finding: &Finding) -> String {
    let property = finding.property.iter().map(|name| format!("{name}: ")).collect::<String>();
    format!("{:?}: {property}{}", finding.fault.kind, finding.fault.message)
}
