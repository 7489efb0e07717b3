//! What each group can see: its parameters, its variables and its services.

use std::sync::Arc;

use crate::model::{ContentStorage, ExecutionEngine, Flow, Group, Schedule, Service, Text, path};
use crate::parameters::{Contexts, Lookup, ciphertext, references};
use crate::problem::Report;
use crate::{Kind, Problem};

#[derive(Debug)]
pub struct Scope<'f> {
    pub group: &'f Group,
    /// The group's path of names, which is empty for the root.
    pub path: String,
    /// The index of the parent's scope.
    pub parent: Option<usize>,
    pub lookup: Arc<Lookup>,
    /// From the root down to `group`.
    lineage: Vec<&'f Group>,
}

/// The scope of every group, parents first. `overrides` are the `--param` pairs; each sets every parameter and
/// variable of its name.
///
/// The problems are unknown overrides and contexts and, in the properties and schedules of enabled components,
/// references that [`Lookup::get`] refuses, values that are still encrypted, and external services that are missing.
pub fn scopes<'f>(flow: &'f Flow, overrides: &[(String, String)]) -> (Vec<Scope<'f>>, Vec<Problem>) {
    let report = Report::default();
    let contexts = Contexts::new(flow, overrides, &report);
    let mut scopes: Vec<Scope> = Vec::new();
    let mut pending = vec![(&flow.root, None::<usize>)];
    while let Some((group, parent)) = pending.pop() {
        let outer = parent.map(|index| &scopes[index]);
        let path = outer.map(|outer| path(&outer.path, &group.identity.name)).unwrap_or_default();
        let mut lineage = outer.map(|outer| outer.lineage.clone()).unwrap_or_default();
        lineage.push(group);
        let adds_nothing = group.context.is_none() && group.parameters.is_empty() && group.variables.is_empty();
        let lookup = match outer {
            Some(outer) if adds_nothing => Arc::clone(&outer.lookup),
            _ => Arc::new(contexts.lookup(&lineage, &path)),
        };
        let scope = Scope { group, path, parent, lookup, lineage };
        scope.check(flow, &report);
        pending.extend(group.groups.iter().rev().map(|child| (child, Some(scopes.len()))));
        scopes.push(scope);
    }
    (scopes, report.finish().0)
}

impl<'f> Scope<'f> {
    /// The service that a property's value names, by id or else by name, in this group or the nearest above it.
    /// A name that two services of one group share names neither.
    pub fn service(&self, reference: &str) -> Option<&'f Service> {
        self.services().find(|service| service.identity.id == reference).or_else(|| {
            let named = |group: &'f Group| group.services.iter().filter(move |s| s.identity.name == reference);
            let mut nearest = named(self.lineage.iter().rev().find(|group| named(group).next().is_some())?);
            nearest.next().filter(|_| nearest.next().is_none())
        })
    }

    /// The services that this group's components may use, nearest first.
    pub fn services(&self) -> impl Iterator<Item = &'f Service> {
        self.lineage.iter().rev().flat_map(|group| &group.services)
    }

    /// The outermost stateless group that it is in, or is.
    pub fn enclosure(&self) -> Option<&'f Group> {
        self.lineage.iter().copied().find(|group| group.engine == ExecutionEngine::Stateless)
    }

    pub fn is_in_memory(&self) -> bool {
        self.enclosure().unwrap_or(self.group).stateless.content == ContentStorage::Memory
    }

    fn check(&self, flow: &Flow, report: &Report) {
        let check = |owner: &str, setting: &str, value: &Text| {
            let problem = |kind, cause: &str| {
                report.problem(&path(&self.path, owner), kind, value.at, format!("`{setting}`: {cause}"));
            };
            for error in references(value).filter_map(|name| self.lookup.get(name).err()) {
                problem(error.kind(), &error.to_string());
            }
            if ciphertext(value).is_some() {
                problem(Kind::Environment, "the value is encrypted; supply NiFi's sensitive properties key");
            }
            if flow.external_services.contains(value) && self.service(value).is_none() {
                let cause = format!("the service `{value}` lies outside this file; add a service of that name");
                problem(Kind::Environment, &cause);
            }
        };
        for (identity, extension, _) in self.group.extensions().filter(|(.., enabled)| *enabled) {
            report.turn_to(Some(&identity.id));
            for property in &extension.properties {
                property.value.iter().for_each(|value| check(&identity.name, &property.name, value));
            }
        }
        let processors = self.group.processors.iter().map(|it| (&it.identity, &it.schedule, it.enabled));
        let tasks = self.group.reporting_tasks.iter().map(|it| (&it.identity, &it.schedule, it.enabled));
        for (identity, schedule, _) in processors.chain(tasks).filter(|(.., enabled)| *enabled) {
            let (Schedule::Timer(schedule) | Schedule::Cron { expression: schedule, .. }) = schedule;
            report.turn_to(Some(&identity.id));
            check(&identity.name, "schedule", schedule);
        }
        report.turn_to(None);
        for remote in &self.group.remote_groups {
            let password = remote.proxy.iter().flat_map(|proxy| &proxy.password);
            password.for_each(|password| check(&remote.identity.name, "password", password));
        }
    }
}
