//! Starting, stopping, enabling and disabling.

use super::call::{Call, Reply};
use super::caller::Right;
use super::elements::{revised, service};
use super::entity::revision;
use super::table::{Need, Table};
use super::wire::Revision;
use super::words::words;
use crate::refusal::{Refusal, Result};
use crate::running::Draft;
use crate::running::snapshot::{Item, RunState};
use axum::Json;
use penstock_flow::{Address, Element, Role};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, json};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

#[derive(Clone, Copy, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum State {
    Running,
    Stopped,
    Enabled,
    Disabled,
    Transmitting,
    RunOnce,
}

#[derive(Deserialize, JsonSchema)]
pub struct RunStatus {
    pub revision: Option<Revision>,
    pub state: State,
}

#[derive(Deserialize, JsonSchema)]
struct Schedule {
    state: State,
    /// With none, it is for all that can make the change.
    #[serde(alias = "referencingComponentRevisions")]
    components: Option<BTreeMap<String, Revision>>,
}

/// Finds what a request for many components is about.
type Select = fn(Item<'_>) -> Vec<Item<'_>>;

pub fn routes(table: &mut Table) {
    use Role::*;
    for role in [Processor, InputPort, OutputPort, Service, ReportingTask, RemoteGroup] {
        let line = format!("PUT /{}/{{id}}/run-status", words(role).segment);
        let (need, summary) = (Need::On(Right::Operate, role), format!("Set whether one {} runs", words(role).noun));
        table.add_json(&line, need, &summary, move |call, body| switch_one(call, role, body)).changing();
    }
    let in_group: [(&str, &str, Select); 3] = [
        ("PUT /flow/process-groups/{id}", "processors and ports", |group| {
            within(group, &[Processor, InputPort, OutputPort])
        }),
        ("PUT /flow/process-groups/{id}/controller-services", "services", |group| within(group, &[Service])),
        ("PUT /remote-process-groups/process-group/{id}/run-status", "remote ports", |group| {
            within(group, &[RemoteInput, RemoteOutput])
        }),
    ];
    for (line, what, select) in in_group {
        let switch = move |mut call: Call, body: Schedule| async move {
            let state = body.state;
            let switched = switch_many(&mut call, Group, select, body).await?;
            let revisions =
                switched.into_iter().filter_map(|id| call.flow.get(&id)).map(|it| (it.id().into(), revision(it)));
            Ok(Json(
                json!({ "id": call.subject(Group)?.id(), "state": state, "components": Map::from_iter(revisions) }),
            ))
        };
        table
            .add_json(line, Need::On(Right::Operate, Group), &format!("Set whether a group's {what} run"), switch)
            .changing();
    }
    let (line, need) = ("PUT /controller-services/{id}/references", Need::On(Right::Operate, Service));
    let route =
        table.add_json(line, need, "Set whether all that uses a service runs", async |mut call, body: Schedule| {
            let select: Select = match body.state {
                State::Enabled | State::Disabled => |it| only(service::dependants(it), &[Service]),
                _ => |it| only(service::dependants(it), &[Processor, ReportingTask]),
            };
            switch_many(&mut call, Service, select, body).await?;
            service::references(&call)
        });
    route.changing();
}

/// NiFi's word for what an element is set to do.
pub fn word(item: Item<'_>) -> &'static str {
    match item.state() {
        RunState::Disabled => "DISABLED",
        RunState::Stopped => "STOPPED",
        RunState::Running if item.role() == Role::Service => "ENABLED",
        RunState::Running => "RUNNING",
    }
}

impl From<bool> for State {
    fn from(transmits: bool) -> State {
        if transmits { State::Transmitting } else { State::Stopped }
    }
}

impl State {
    pub fn is_on(self) -> bool {
        matches!(self, State::Running | State::Transmitting)
    }

    pub fn apply(self, draft: &mut Draft, at: &Address) -> Result<()> {
        let element = draft.flow.at(at);
        let (id, was_enabled) = (element.id().to_owned(), element.is_enabled());
        let (enabled, stopped) = match (element, self) {
            (Element::RemoteGroup(remote), _) => {
                let lists =
                    [(Role::RemoteInput, remote.input_ports.len()), (Role::RemoteOutput, remote.output_ports.len())];
                let port = |role, place| Address { role, group: at.group.clone(), place, remote: at.place };
                let mut ports =
                    lists.into_iter().flat_map(|(role, count)| (0..count).map(move |place| port(role, place)));
                return ports.try_for_each(|port| self.apply(draft, &port));
            }
            (Element::Service(_), State::Enabled | State::Disabled) => (self == State::Enabled, false),
            (Element::Service(_), _) => return Err(Refusal::invalid("A service is ENABLED or DISABLED.")),
            (_, State::RunOnce) => return Err(Refusal::invalid("RUN_ONCE is for a processor's run-status.")),
            (Element::RemoteInput(_) | Element::RemoteOutput(_), _) => (was_enabled || self.is_on(), !self.is_on()),
            (_, State::Running | State::Transmitting) if !was_enabled => {
                return Err(Refusal::conflict("It is disabled. Set it to STOPPED first."));
            }
            (_, State::Enabled) if was_enabled => return Ok(()),
            _ => (self != State::Disabled, !self.is_on()),
        };
        draft.flow.set_enabled(at, enabled);
        match stopped {
            true => draft.stopped.insert(id),
            false => draft.stopped.remove(&id),
        };
        Ok(())
    }

    /// Whether a request for a whole group moves this one.
    fn moves(self, item: Item<'_>) -> bool {
        let is_valid = item.problems().is_empty();
        match (self, item.state()) {
            (State::Running | State::Transmitting, RunState::Stopped) => is_valid,
            (State::Stopped, RunState::Running) | (State::Disabled, RunState::Stopped) => true,
            (State::Enabled, RunState::Disabled) => is_valid,
            (State::Disabled, RunState::Running) => item.role() == Role::Service,
            _ => false,
        }
    }
}

async fn switch_one(mut call: Call, role: Role, body: RunStatus) -> Reply {
    let item = call.subject(role)?;
    let mut draft = revised(&call, item, body.revision)?;
    match (body.state, role, item.state()) {
        (State::RunOnce, Role::Processor, RunState::Stopped) => {
            draft.once = Some(item.native().into());
            call.commit(draft).await?;
            wait_for_single_run(call.subject(role)?).await;
            draft = call.flow.draft();
        }
        (State::RunOnce, Role::Processor, _) => {
            return Err(Refusal::conflict("Only a stopped processor can run once."));
        }
        (state, ..) => state.apply(&mut draft, item.address())?,
    }
    call.commit(draft).await?;
    Ok(Json(call.entity(call.subject(role)?)))
}

/// One that has no work never begins. One that is still at work gets the grace of any stop.
async fn wait_for_single_run(item: Item<'_>) {
    let (began, place) = (Instant::now(), item.planned().expect("a processor is in the plan"));
    loop {
        let (has_begun, has_ended) = item.snapshot.layout.single_run(place);
        if has_ended || began.elapsed() > Duration::from_millis(if has_begun { 30_000 } else { 1000 }) {
            return;
        }
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
}

/// Gives the ids of those that it switched.
async fn switch_many(call: &mut Call, role: Role, select: Select, body: Schedule) -> Result<Vec<String>> {
    let (state, named) = (body.state, body.components.filter(|named| !named.is_empty()));
    let candidates = select(call.subject(role)?);
    for (id, revision) in named.iter().flatten() {
        let item = candidates.iter().find(|item| item.id() == id);
        let item = *item
            .ok_or_else(|| Refusal::invalid(format_args!("`{id}` is not among those that this request is about.")))?;
        call.caller.needs(Right::Operate, item)?;
        revision.check(item)?;
    }
    let mut switched = vec![];
    // A service becomes valid when those that it uses are enabled, so they go in rounds.
    loop {
        let (mut draft, before) = (call.flow.draft(), switched.len());
        for item in select(call.subject(role)?) {
            let is_wanted = named.as_ref().is_none_or(|named| named.contains_key(item.id()));
            if is_wanted && state.moves(item) && call.caller.may(Right::Operate, item) {
                state.apply(&mut draft, item.address())?;
                switched.push(item.id().to_owned());
            }
        }
        if switched.len() == before {
            return Ok(switched);
        }
        call.commit(draft).await?;
    }
}

fn within<'s>(group: Item<'s>, roles: &[Role]) -> Vec<Item<'s>> {
    only(group.contents(), roles)
}

fn only<'s>(items: Vec<Item<'s>>, roles: &[Role]) -> Vec<Item<'s>> {
    items.into_iter().filter(|item| roles.contains(&item.role())).collect()
}
