//! Getting, listing, creating, changing and deleting the elements of a flow. Each kind says only what is its own.

mod connection;
pub mod context;
mod drawing;
mod extension;
pub mod group;
mod port;
mod processor;
pub mod remote;
mod removal;
mod reporting_task;
mod scheduling;
pub mod service;

use super::call::{Call, Reply, new_id};
use super::caller::Right;
use super::table::{Need, Table};
use super::wire::Revision;
use super::words::words;
use crate::refusal::{Refusal, Result};
use crate::running::Draft;
use crate::running::snapshot::Item;
use axum::Json;
use axum::http::StatusCode;
use penstock_access::Action;
use penstock_flow::{Address, Element, Role};
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

/// What a request may say of an element.
trait Edit: DeserializeOwned + JsonSchema + Send + 'static {
    /// The element is blank if it is new.
    fn apply(self, call: &Call, draft: &mut Draft, at: &Address) -> Result<()>;

    /// What it needs to learn from outside the node before that.
    fn complete(&mut self, _: &Call) -> impl Future<Output = ()> + Send {
        async {}
    }
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "{T}Entity")]
struct Entity<T> {
    revision: Option<Revision>,
    component: Identified<T>,
}

#[derive(Deserialize, JsonSchema)]
#[schemars(rename = "{T}Component")]
struct Identified<T> {
    id: Option<String>,
    #[serde(flatten)]
    edit: T,
}

pub fn routes(table: &mut Table) {
    add::<group::Group>(table, Role::Group);
    add::<processor::Processor>(table, Role::Processor);
    add::<service::Service>(table, Role::Service);
    add::<reporting_task::ReportingTask>(table, Role::ReportingTask);
    add::<port::Port>(table, Role::InputPort);
    add::<port::Port>(table, Role::OutputPort);
    add::<drawing::Funnel>(table, Role::Funnel);
    add::<drawing::Label>(table, Role::Label);
    add::<connection::Connection>(table, Role::Connection);
    add::<remote::RemoteGroup>(table, Role::RemoteGroup);
    add::<context::Context>(table, Role::Context);
    group::routes(table);
    service::routes(table);
    reporting_task::routes(table);
    remote::routes(table);
    context::routes(table);
}

/// The fields of a component that depend on its kind.
pub fn describe(call: &Call, item: Item<'_>) -> Value {
    match item.element {
        Element::Group(it) => group::describe(call, item, it),
        Element::Processor(it) => processor::describe(call, item, it),
        Element::Service(it) => service::describe(call, item, it),
        Element::InputPort(it) | Element::OutputPort(it) => port::describe(item, it),
        Element::ReportingTask(it) => reporting_task::describe(call, item, it),
        Element::Funnel(_) => json!({}),
        Element::Label(it) => drawing::describe(it),
        Element::Connection(it) => connection::describe(call, item, it),
        Element::RemoteGroup(it) => remote::describe(call, item, it),
        Element::RemoteInput(it) | Element::RemoteOutput(it) => remote::describe_port(item, it),
        Element::Context(it) => context::describe(call, item, it),
    }
}

/// The fields of an entity that depend on its kind. They are enough to draw it, and anyone who sees the flow sees them.
pub fn outline(call: &Call, item: Item<'_>) -> Value {
    match item.element {
        Element::Group(_) => group::outline(call, item),
        Element::Processor(it) => processor::outline(call, item, it),
        Element::Service(_) => json!({ "parentGroupId": item.parent().map(Item::id) }),
        Element::InputPort(it) | Element::OutputPort(it) => {
            json!({ "portType": item.words().constant, "allowRemoteAccess": it.public })
        }
        Element::Label(it) => json!({ "dimensions": drawing::dimensions(it), "zIndex": 0 }),
        Element::Connection(it) => connection::outline(item, it),
        Element::RemoteGroup(it) => {
            json!({ "inputPortCount": it.input_ports.len(), "outputPortCount": it.output_ports.len() })
        }
        _ => json!({}),
    }
}

fn add<T: Edit>(table: &mut Table, role: Role) {
    let (noun, segment) = (words(role).noun, words(role).segment);
    let (view, modify) = (Need::On(Right::View, role), Need::On(Right::Modify, role));
    let get = move |call: Call| async move { Ok(Json(call.entity(call.subject(role)?))) };
    table.add(&format!("GET /{segment}/{{id}}"), view, &format!("Get one {noun}"), get);
    let change = move |mut call: Call, body: Entity<T>| async move {
        update(&mut call, role, body).await?;
        Ok(Json(call.entity(call.subject(role)?)))
    };
    table.add_json(&format!("PUT /{segment}/{{id}}"), modify, &format!("Change one {noun}"), change).changing();
    let delete = move |call| removal::delete(call, role);
    let route = table.add(&format!("DELETE /{segment}/{{id}}"), modify, &format!("Delete one {noun}"), delete);
    route.changing().with_query(&["version", "clientId"]);

    let (home, need) = match role {
        Role::Context => (format!("/{segment}"), Need::Global(Action::Write, "/parameter-contexts")),
        Role::ReportingTask => (format!("/controller/{segment}"), Need::Global(Action::Write, "/controller")),
        _ => (format!("/process-groups/{{id}}/{segment}"), Need::On(Right::Modify, Role::Group)),
    };
    let make = move |call, body: Entity<T>| create(call, role, body);
    table.add_json(&format!("POST {home}"), need, &format!("Create one {noun}"), make).changing();
    if !matches!(role, Role::Context | Role::Service | Role::ReportingTask) {
        let list = move |call: Call| async move { list(&call, role) };
        let route =
            table.add(&format!("GET {home}"), Need::On(Right::View, Role::Group), &format!("List each {noun}"), list);
        route.with_query(&["includeDescendantGroups"]);
    }
}

fn list(call: &Call, role: Role) -> Reply {
    let (group, is_deep) = (call.subject(Role::Group)?, call.flag("includeDescendantGroups")? == Some(true));
    let items = if is_deep { group.contents() } else { group.children(role).collect() };
    Ok(Json(json!({ words(role).plural: call.entities(items.into_iter().filter(|item| item.role() == role)) })))
}

async fn create<T: Edit>(mut call: Call, role: Role, body: Entity<T>) -> Result<(StatusCode, Json<Value>)> {
    let (revision, mut edit) = (body.revision.unwrap_or_default(), body.component.edit);
    if revision.version != Some(0) {
        return Err(Refusal::invalid("What is new must have a revision with the version 0."));
    }
    if body.component.id.is_some() {
        return Err(Refusal::invalid("What is new cannot be given an id."));
    }
    edit.complete(&call).await;
    let group =
        if matches!(role, Role::Context | Role::ReportingTask) { call.flow.root() } else { call.subject(Role::Group)? };
    let (id, mut draft) = (new_id(), call.flow.draft());
    let at = draft.flow.add_blank(role, &group.address().group, &id);
    // As in NiFi, nothing runs until it is started.
    draft.stopped.insert(id.clone());
    edit.apply(&call, &mut draft, &at)?;
    if draft.flow.at(&at).name().is_empty() && !matches!(role, Role::Funnel | Role::Label | Role::Connection) {
        return Err(Refusal::invalid(format_args!("The {} needs a name.", words(role).noun)));
    }
    draft.subject = Some((id.clone(), revision.client_id));
    call.commit(draft).await?;
    Ok((StatusCode::CREATED, Json(call.entity(call.find(role, &id)?))))
}

async fn update<T: Edit>(call: &mut Call, role: Role, body: Entity<T>) -> Result<()> {
    let Identified { id, mut edit } = body.component;
    let item = call.subject(role)?;
    if id.is_some_and(|id| id != item.id() && id != call.part("id")) {
        return Err(Refusal::invalid("The id in the body is not the one in the path."));
    }
    let mut draft = revised(call, item, body.revision)?;
    edit.complete(call).await;
    edit.apply(call, &mut draft, item.address())?;
    call.commit(draft).await
}

/// A draft for a change to one element, by a client that has seen its latest revision.
pub fn revised(call: &Call, item: Item<'_>, revision: Option<Revision>) -> Result<Draft> {
    let revision = revision.unwrap_or_default();
    revision.check(item)?;
    let mut draft = call.flow.draft();
    draft.subject = Some((item.native().into(), revision.client_id));
    Ok(draft)
}
