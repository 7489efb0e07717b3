//! Processors.

use super::Edit;
use super::extension::{self, Configuration, set_type, spec_of};
use super::scheduling::{self, Scheduling};
use crate::api::call::Call;
use crate::api::run_state::{State, word};
use crate::api::types::input_requirement;
use crate::api::wire::{Naming, Scalar, distinct, joined, number, set, set_choice, set_or_clear, texts};
use crate::refusal::{Refusal, Result};
use crate::running::Draft;
use crate::running::snapshot::Item;
use penstock_api::FromText;
use penstock_flow::model::{self, Choice, Retry, Schedule};
use penstock_flow::{Address, Text};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use std::time::Duration;

#[derive(Deserialize, JsonSchema)]
pub struct Processor {
    #[serde(flatten)]
    naming: Naming,
    #[serde(rename = "type")]
    type_name: Option<String>,
    bundle: Option<super::extension::Coordinates>,
    state: Option<State>,
    config: Option<ProcessorConfig>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct ProcessorConfig {
    #[serde(flatten)]
    configuration: Configuration,
    comments: Option<String>,
    #[serde(flatten)]
    scheduling: Scheduling,
    execution_node: Option<ExecutionNode>,
    concurrently_schedulable_task_count: Option<Scalar>,
    run_duration_millis: Option<u64>,
    penalty_duration: Option<String>,
    yield_duration: Option<String>,
    auto_terminated_relationships: Option<Vec<String>>,
    retried_relationships: Option<Vec<String>>,
    retry_count: Option<Scalar>,
    backoff_mechanism: Option<String>,
    max_backoff_period: Option<String>,
}

#[derive(Deserialize, JsonSchema, PartialEq)]
#[serde(rename_all = "UPPERCASE")]
enum ExecutionNode {
    All,
    Primary,
}

impl Edit for Processor {
    fn apply(self, call: &Call, draft: &mut Draft, at: &Address) -> Result<()> {
        let group = draft.flow.group_mut(&at.group);
        let processor = &mut group.processors[at.place];
        set_type(call, at.role, &mut processor.identity, &mut processor.extension, (self.type_name, self.bundle))?;
        self.naming.apply(&mut processor.identity)?;
        self.config.unwrap_or_default().apply(call, processor)?;
        let outgoing = group.connections.iter().filter(|connection| connection.source == processor.identity.id);
        if let Some(name) =
            outgoing.flat_map(|it| &it.relationships).find(|name| processor.auto_terminated.contains(name))
        {
            return Err(Refusal::invalid(format_args!("`{name}` has a connection, so it cannot be auto-terminated.")));
        }
        self.state.map_or(Ok(()), |state| state.apply(draft, at))
    }
}

impl ProcessorConfig {
    fn apply(self, call: &Call, processor: &mut model::Processor) -> Result<()> {
        self.configuration.apply(call, &mut processor.extension)?;
        set_or_clear(&mut processor.identity.comments, self.comments);
        self.scheduling.apply(&mut processor.schedule, Schedule::default());
        set(&mut processor.primary_node_only, self.execution_node.map(|node| node == ExecutionNode::Primary));
        set(&mut processor.concurrent_tasks, self.concurrently_schedulable_task_count);
        let millis = self.run_duration_millis.filter(|millis| Some(*millis) != run_duration_ms(processor));
        set(&mut processor.run_duration, millis.map(|millis| format!("{millis} ms")));
        set(&mut processor.penalty, self.penalty_duration);
        set(&mut processor.yield_duration, self.yield_duration);
        set(&mut processor.auto_terminated, self.auto_terminated_relationships.map(distinct));

        let mut retry = processor.retry.take().unwrap_or_default();
        set(&mut retry.relationships, self.retried_relationships.map(distinct));
        set(&mut retry.attempts, self.retry_count);
        set(&mut retry.max_backoff, self.max_backoff_period);
        set_choice(&mut retry.backoff, self.backoff_mechanism)?;
        processor.retry = Some(retry).filter(|retry| *retry != Retry::default());
        Ok(())
    }
}

pub fn outline(call: &Call, item: Item<'_>, processor: &model::Processor) -> Value {
    json!({ "inputRequirement": spec_of(call, &processor.extension).map(input_requirement), "physicalState": word(item) })
}

pub fn describe(call: &Call, item: Item<'_>, processor: &model::Processor) -> Value {
    let (spec, retry) = (spec_of(call, &processor.extension), processor.retry.clone().unwrap_or_default());
    let settings = json!({
        "comments": processor.identity.comments.as_deref().unwrap_or_default(),
        "executionNode": if processor.primary_node_only { "PRIMARY" } else { "ALL" },
        "concurrentlySchedulableTaskCount": number(&processor.concurrent_tasks),
        "runDurationMillis": run_duration_ms(processor),
        "penaltyDuration": *processor.penalty,
        "yieldDuration": *processor.yield_duration,
        "autoTerminatedRelationships": texts(&processor.auto_terminated),
        "retriedRelationships": texts(&retry.relationships),
        "retryCount": number(&retry.attempts),
        "backoffMechanism": retry.backoff.nifi_word(),
        "maxBackoffPeriod": *retry.max_backoff,
        "lossTolerant": false,
    });
    let relationship = |name: &str| {
        let declared = spec.and_then(|spec| spec.relationships.iter().find(|it| it.name == name));
        json!({
            "name": name,
            "description": declared.map_or("", |it| it.description),
            "autoTerminate": processor.auto_terminated.contains(&Text::from(name)),
            "retry": retry.relationships.contains(&Text::from(name)),
        })
    };
    let own = json!({
        "state": word(item),
        "style": {},
        "description": spec.map(|spec| spec.description),
        "relationships": Vec::from_iter(relationships(call, item).into_iter().map(relationship)),
        "supportsParallelProcessing": true,
        "supportsBatching": true,
        "executionNodeRestricted": false,
        "config": joined([extension::configuration(call, item, &processor.extension), scheduling::describe(&processor.schedule), settings]),
    });
    joined([extension::describe(call, item, &processor.extension), outline(call, item, processor), own])
}

/// While its settings cannot be read, those that its type declares and those that it uses stand in.
pub fn relationships<'s>(call: &Call, item: Item<'s>) -> Vec<&'s str> {
    if let Some(known) = item.snapshot.parts.relationships(item.native()) {
        return known.collect();
    }
    let spec = item.element.extension().and_then(|extension| spec_of(call, extension));
    let declared = spec.iter().flat_map(|spec| spec.relationships).filter(|it| !it.is_conditional).map(|it| it.name);
    let outgoing = item.connections().filter(|(_, connection)| connection.source == item.native());
    let used = outgoing.flat_map(|(_, connection)| &connection.relationships).map(Text::as_str);
    declared.chain(used).collect::<std::collections::BTreeSet<_>>().into_iter().collect()
}

fn run_duration_ms(processor: &model::Processor) -> Option<u64> {
    Duration::from_text(&processor.run_duration).ok().map(|duration| duration.as_millis() as u64)
}
