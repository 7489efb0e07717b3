//! Process groups, and the canvas of one.

use super::Edit;
use crate::api::call::{Call, Reply};
use crate::api::status::run_status;
use crate::api::table::{OUTLINE, Table};
use crate::api::transfer::versions::{self, Stored, VersionReference};
use crate::api::wire::{Naming, Reference, Scalar, joined, number, set, set_choice};
use crate::api::words::{time_of_day, words};
use crate::refusal::Result;
use crate::running::Draft;
use crate::running::snapshot::{Item, RunState};
use crate::wall_ms;
use axum::Json;
use penstock_flow::model::{self, Choice};
use penstock_flow::{Address, Element, Role};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Group {
    #[serde(flatten)]
    naming: Naming,
    /// One with no id takes the group's context away.
    parameter_context: Option<Reference>,
    flowfile_concurrency: Option<String>,
    flowfile_outbound_policy: Option<String>,
    execution_engine: Option<String>,
    max_concurrent_tasks: Option<Scalar>,
    stateless_flow_timeout: Option<String>,
    /// `CONTENT_REPOSITORY` or `IN_MEMORY`.
    stateless_content_storage_location: Option<String>,
    default_back_pressure_object_threshold: Option<Scalar>,
    default_back_pressure_data_size_threshold: Option<String>,
    default_flow_file_expiration: Option<String>,
    /// A new group is filled from that flow of the registry.
    version_control_information: Option<VersionReference>,
    #[serde(skip)]
    stored: Option<Result<Stored>>,
}

pub fn routes(table: &mut Table) {
    table.add("GET /flow/process-groups/{id}", OUTLINE, "Get all that is on a group's canvas", canvas);
    let trail = async |call: Call| Ok(Json(breadcrumb(&call, call.subject(Role::Group)?)));
    table.add("GET /flow/process-groups/{id}/breadcrumbs", OUTLINE, "Get the groups that lead to a group", trail);
}

impl Edit for Group {
    async fn complete(&mut self, call: &Call) {
        if let Some(wanted) = self.version_control_information.as_ref().filter(|_| call.head.method == "POST") {
            self.stored = Some(wanted.fetch(call).await);
        }
    }

    fn apply(self, call: &Call, draft: &mut Draft, at: &Address) -> Result<()> {
        if let Some(stored) = self.stored {
            stored?.graft(call, draft, at);
        }
        let group = draft.flow.group_mut(&at.group);
        self.naming.apply(&mut group.identity)?;
        let present = call.flow.get(&group.identity.id).and_then(Item::context).map(Item::id);
        if let Some(Reference { id }) = self.parameter_context.filter(|given| given.id.as_deref() != present) {
            group.context = id.map(|id| call.find(Role::Context, &id)).transpose()?.map(|it| it.element.name().into());
        }
        set_choice(&mut group.concurrency, self.flowfile_concurrency)?;
        set_choice(&mut group.outbound_policy, self.flowfile_outbound_policy)?;
        set_choice(&mut group.engine, self.execution_engine)?;
        set(&mut group.stateless.concurrent_tasks, self.max_concurrent_tasks);
        set(&mut group.stateless.timeout, self.stateless_flow_timeout);
        let present = call.flow.get(&group.identity.id).map(content_storage).map(Choice::nifi_word);
        let storage = self.stateless_content_storage_location.filter(|given| Some(given.as_str()) != present);
        set_choice(&mut group.stateless.content, storage)?;
        set(&mut group.connection_defaults.back_pressure_count, self.default_back_pressure_object_threshold);
        set(&mut group.connection_defaults.back_pressure_size, self.default_back_pressure_data_size_threshold);
        set(&mut group.connection_defaults.expiration, self.default_flow_file_expiration);
        Ok(())
    }
}

pub fn describe(call: &Call, item: Item<'_>, group: &model::Group) -> Value {
    let own = json!({
        "flowfileConcurrency": group.concurrency.nifi_word(),
        "flowfileOutboundPolicy": group.outbound_policy.nifi_word(),
        "executionEngine": group.engine.nifi_word(),
        "maxConcurrentTasks": number(&group.stateless.concurrent_tasks),
        "versionControlInformation": versions::describe(item),
        "statelessFlowTimeout": *group.stateless.timeout,
        "statelessContentStorageLocation": content_storage(item).nifi_word(),
        "statelessGroupScheduledState": if counts(item)["runningCount"] == 0 { "STOPPED" } else { "RUNNING" },
        "defaultBackPressureObjectThreshold": number(&group.connection_defaults.back_pressure_count),
        "defaultBackPressureDataSizeThreshold": *group.connection_defaults.back_pressure_size,
        "defaultFlowFileExpiration": *group.connection_defaults.expiration,
    });
    joined([own, outline(call, item)])
}

/// That of the outermost stateless group that it is in, or else its own.
fn content_storage(item: Item<'_>) -> model::ContentStorage {
    let groups =
        item.lineage().filter_map(|it| if let Element::Group(group) = it.element { Some(group) } else { None });
    let groups: Vec<_> = groups.collect();
    let deciding = groups.iter().rfind(|group| group.engine == model::ExecutionEngine::Stateless).or(groups.first());
    deciding.map(|group| group.stateless.content).unwrap_or_default().resolved()
}

pub fn outline(call: &Call, item: Item<'_>) -> Value {
    let ports = |role, public: Option<bool>| {
        let is_public =
            |it: &Item<'_>| matches!(it.element, Element::InputPort(port) | Element::OutputPort(port) if port.public);
        item.children(role).filter(|it| public.is_none_or(|public| is_public(it) == public)).count()
    };
    let own = json!({
        "parameterContext": context(call, item),
        "inputPortCount": ports(Role::InputPort, None),
        "outputPortCount": ports(Role::OutputPort, None),
        "localInputPortCount": ports(Role::InputPort, Some(false)),
        "localOutputPortCount": ports(Role::OutputPort, Some(false)),
        "publicInputPortCount": ports(Role::InputPort, Some(true)),
        "publicOutputPortCount": ports(Role::OutputPort, Some(true)),
    });
    joined([counts(item), own])
}

/// How many components are in each state, at any depth.
pub fn counts(group: Item<'_>) -> Value {
    let (remote, local): (Vec<_>, Vec<_>) = (group.contents().into_iter().filter(|item| item.can_be_stopped()))
        .partition(|item| matches!(item.role(), Role::RemoteInput | Role::RemoteOutput));
    let with = |status| local.iter().filter(|item| run_status(**item) == status).count();
    let connected = || remote.iter().filter(|item| item.connections().next().is_some());
    let active = connected().filter(|item| item.state() == RunState::Running).count();
    json!({
        "runningCount": with("Running"),
        "stoppedCount": with("Stopped"),
        "invalidCount": with("Invalid"),
        "disabledCount": with("Disabled"),
        "activeRemotePortCount": active,
        "inactiveRemotePortCount": connected().count() - active,
        // A group's state in the registry is worked out only when it is asked for.
        "upToDateCount": 0,
        "locallyModifiedCount": 0,
        "staleCount": 0,
        "locallyModifiedAndStaleCount": 0,
        "syncFailureCount": 0,
    })
}

async fn canvas(call: Call) -> Reply {
    use Role::*;
    let group = call.subject(Group)?;
    let kinds = [Group, RemoteGroup, Processor, InputPort, OutputPort, Connection, Label, Funnel];
    let lists = kinds.map(|role| (words(role).plural.to_owned(), call.entities(group.children(role)).into()));
    Ok(Json(json!({
        "permissions": call.permissions(group),
        "revision": crate::api::entity::revision(group),
        "processGroupFlow": {
            "id": group.id(),
            "uri": call.uri(format_args!("/flow/process-groups/{}", group.id())),
            "parentGroupId": group.parent().map(Item::id),
            "parameterContext": context(&call, group),
            "breadcrumb": breadcrumb(&call, group),
            "flow": Map::from_iter(lists),
            "lastRefreshed": time_of_day(wall_ms()),
        },
    })))
}

fn context(call: &Call, group: Item<'_>) -> Option<Value> {
    group.context().map(|context| call.mention(context, || json!({})))
}

fn breadcrumb(call: &Call, group: Item<'_>) -> Value {
    json!({
        "id": group.id(),
        "permissions": call.permissions(group),
        "breadcrumb": { "id": group.id(), "name": call.name(group) },
        "parentBreadcrumb": group.parent().map(|parent| breadcrumb(call, parent)),
    })
}
