//! A processor's place in the plan: its relationships, its input, its schedule and its retries.

use super::{Amendment, Compiler, Links};
use crate::cron::Cron;
use crate::model::{self, Processor, ReportingTask, Text, path};
use crate::{Scope, did_you_mean};
use penstock_api::{EntryKind, Input, Made};
use penstock_engine::{Backoff, ComponentPlan, Relationship, Retry, Schedule, storage_key};
use std::sync::Arc;
use std::time::Duration;

impl<'a> Compiler<'a> {
    pub(super) fn add_processor(&mut self, scope: &'a Scope<'a>, processor: &'a Processor) {
        let (identity, links) = (&processor.identity, self.links(&processor.identity.id));
        let owner = path(&scope.path, &identity.name);
        let mut plan = ComponentPlan::new(&owner, &[], None);
        plan.type_name = processor.extension.short_type().into();
        // As in NiFi, one that is disabled need not be valid.
        let configured = processor
            .enabled
            .then(|| self.configure(scope, identity, &processor.extension, (EntryKind::Processor, true)))
            .flatten();
        if let Some((entry, configured)) = configured {
            self.check_input(&owner, processor, entry.spec.input, &links);
            if let Some(relationships) = configured.relationships {
                self.check_relationships(&owner, processor, &relationships, &links);
                plan.relationships = relationships.into_iter().map(|relationship| relationship.0).collect();
            }
            plan.behaviour =
                configured.made.and_then(|made| if let Made::Processor(it) = made { Some(it) } else { None });
        }
        if processor.enabled {
            plan.schedule = self.schedule(scope, &owner, &processor.schedule);
            plan.concurrent_tasks =
                self.setting::<u16>(scope, &owner, "concurrent-tasks", &processor.concurrent_tasks).max(1).into();
            plan.penalty = self.setting(scope, &owner, "penalty", &processor.penalty);
            plan.yield_duration = self.setting(scope, &owner, "yield", &processor.yield_duration);
            // It is only a hint, and batches need none.
            self.setting::<Duration>(scope, &owner, "run-duration", &processor.run_duration);
            plan.retry = processor.retry.as_ref().map(|retry| self.retry(scope, &plan, retry)).unwrap_or_default();
            let (model::Schedule::Timer(when) | model::Schedule::Cron { expression: when, .. }) = &processor.schedule;
            let schedule = (&processor.schedule, scope.lookup.substitute(when).ok());
            let limits = (plan.concurrent_tasks, plan.penalty, plan.yield_duration, &plan.retry);
            plan.fingerprint = storage_key(&format!("{:?}", (self.parts.fingerprint(&identity.id), schedule, limits)));
        }
        self.add(&identity.id, plan);
    }

    /// In the plan it is a component with no connections.
    pub(super) fn add_reporting_task(&mut self, scope: &'a Scope<'a>, task: &'a ReportingTask) {
        let (identity, mut plan) = (&task.identity, ComponentPlan::new(&task.identity.name, &[], None));
        plan.type_name = task.extension.short_type().into();
        if task.enabled {
            let configured = self.configure(scope, identity, &task.extension, (EntryKind::ReportingTask, true));
            if let Some(Made::Processor(behaviour)) = configured.and_then(|(_, configured)| configured.made) {
                plan.behaviour = Some(behaviour);
            }
            plan.schedule = self.schedule(scope, &identity.name, &task.schedule);
            let (model::Schedule::Timer(when) | model::Schedule::Cron { expression: when, .. }) = &task.schedule;
            let schedule = (&task.schedule, scope.lookup.substitute(when).ok());
            plan.fingerprint = storage_key(&format!("{:?}", (self.parts.fingerprint(&identity.id), schedule)));
        }
        self.add(&identity.id, plan);
    }

    fn check_input(&self, owner: &str, processor: &Processor, rule: Input, links: &Links<'_>) {
        let has_upstream = links.incoming.iter().any(|connection| connection.source != connection.destination);
        let (name, at) = (processor.extension.short_type(), processor.identity.name.at);
        match rule {
            Input::Required if !has_upstream => {
                self.report.invalid(
                    owner,
                    at,
                    format!("{name} needs input, and no route leads to it; add one, or set `enabled: false`"),
                );
            }
            Input::Forbidden if !links.incoming.is_empty() => {
                self.report.invalid(owner, at, format!("{name} is a source, so no route may lead to it"));
            }
            _ => {}
        }
    }

    fn check_relationships(&mut self, owner: &str, processor: &Processor, known: &[(String, bool)], links: &Links<'_>) {
        let routed = links.outgoing.iter().flat_map(|connection| &connection.relationships);
        let routed: Vec<&Text> = routed.chain(&processor.auto_terminated).collect();
        let retried = processor.retry.iter().flat_map(|retry| &retry.relationships);
        let names = || known.iter().map(|relationship| relationship.0.as_str());
        let mut meant = vec![];
        for name in routed.iter().copied().chain(retried).filter(|name| !names().any(|known| known == name.as_str())) {
            let message = format!("there is no relationship `{name}`{}", did_you_mean(name, names()));
            if !self.is_imported {
                meant.extend(crate::suggest(name, names()));
                self.report.invalid(owner, name.at, message);
            } else if processor.auto_terminated.contains(name) {
                self.amendments.push((processor.identity.id.to_string(), Amendment::Forget(name.to_string())));
            } else {
                self.report.note(owner, name.at, message);
            }
        }
        for (name, is_optional) in known {
            if !is_optional && !routed.iter().any(|routed| routed.value == *name) && !meant.contains(&name.as_str()) {
                let message = format!("the relationship `{name}` has no route; lead it to a component, or to `drop`");
                self.report.invalid(owner, processor.identity.name.at, message);
                if self.is_minifi_cpp {
                    self.amendments.push((processor.identity.id.to_string(), Amendment::Hold(name.clone())));
                }
            }
        }
    }

    fn schedule(&self, scope: &Scope<'_>, owner: &str, schedule: &model::Schedule) -> Schedule {
        let (model::Schedule::Timer(text) | model::Schedule::Cron { expression: text, .. }) = schedule;
        // The scopes have reported a parameter that is missing.
        let Ok(value) = scope.lookup.substitute(text) else { return Schedule::Timer(Duration::ZERO) };
        let model::Schedule::Cron { dialect, .. } = schedule else {
            return Schedule::Timer(self.setting(scope, owner, "schedule", text));
        };
        if self.refuse_secret(scope, owner, "schedule", text) {
            return Schedule::Timer(Duration::ZERO);
        }
        match Cron::parse(&value.unwrap_or_default(), *dialect) {
            Ok(cron) => Schedule::Cron(Arc::new(move |wall_ms| cron.next_after(wall_ms))),
            Err(error) => {
                self.report.invalid(owner, text.at, format!("`schedule`: {error}"));
                Schedule::Timer(Duration::ZERO)
            }
        }
    }

    fn retry(&self, scope: &Scope<'_>, plan: &ComponentPlan, retry: &model::Retry) -> Retry {
        Retry {
            relationships: relationships(plan, &retry.relationships),
            attempts: self
                .setting::<u64>(scope, &plan.name, "attempts", &retry.attempts)
                .try_into()
                .unwrap_or(u16::MAX),
            backoff: if retry.backoff == model::Backoff::Yield { Backoff::Yield } else { Backoff::Penalize },
            max_backoff: self.setting(scope, &plan.name, "max-back-off", &retry.max_backoff),
        }
    }
}

/// Those of the names that the component has.
pub(super) fn relationships(plan: &ComponentPlan, names: &[Text]) -> Vec<Relationship> {
    let named = plan.relationships.iter().zip(0..).filter(|(known, _)| names.iter().any(|name| name.value == **known));
    named.map(|(_, place)| Relationship(place)).collect()
}
