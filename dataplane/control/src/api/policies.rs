//! Policies, and the resources that they can be about.

use super::call::{Call, Reply};
use super::caller::{Right, chain, global_chain};
use super::table::{Need, Table};
use super::tenants::{envelope, identities, ids, mentions};
use super::wire::{self, Reference, joined};
use crate::refusal::{Refusal, Result};
use crate::running::snapshot::Item;
use axum::Json;
use axum::http::StatusCode;
use penstock_access::Action;
use penstock_access::tenants::{Directory, GLOBAL_RESOURCES, Kind, Members, Policy, RESTRICTIONS, Resource};
use penstock_flow::Role;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize, JsonSchema)]
struct PolicyEntity {
    revision: wire::Revision,
    component: PolicyComponent,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct PolicyComponent {
    id: Option<String>,
    resource: Option<String>,
    /// `read` or `write`.
    action: Option<String>,
    users: Option<Vec<Reference>>,
    user_groups: Option<Vec<Reference>>,
}

/// The right depends on the policy's resource, so each handler checks it.
pub fn routes(table: &mut Table) {
    let need = Need::Depends("administer the policies of the resource");
    table.add_json("POST /policies", need, "Create a policy", create);
    table.add("GET /policies/{id}", need, "Get a policy", async |call| {
        Ok(Json(entity(&call, &call.directory(), &subject(&call, Action::Read)?)))
    });
    table.add_json("PUT /policies/{id}", need, "Change who is in a policy", update);
    let route =
        table.add("DELETE /policies/{id}", need, "Delete a policy, so that the inherited one decides", async |call| {
            let (id, by) = (subject(&call, Action::Write)?.id, call.made_from(None)?);
            change(&call, move |directory| directory.remove_policy(&id, by)).await
        });
    route.with_query(&["version", "clientId"]);
    table.add("GET /policies/{action}/{*resource}", need, "Get the policy that decides, own or inherited", effective);
    table.add("GET /resources", Need::Global(Action::Read, "/resources"), "List the resources", resources);
}

/// A policy without its members, unless `more` gives them.
pub fn summary(call: &Call, policy: &Policy, more: impl FnOnce() -> Value) -> Value {
    let component = || {
        let reference = element(call, &policy.resource).map(|(_, item)| {
            let parent = json!({ "parentGroupId": item.parent().map(Item::id) });
            joined([call.mention(item, || parent.clone()), parent])
        });
        joined([
            json!({ "resource": policy.resource, "action": policy.action, "componentReference": reference }),
            more(),
        ])
    };
    envelope(&policy.id, &policy.revision, |action| needs(call, action, &policy.resource).is_ok(), component)
}

fn entity(call: &Call, directory: &Directory, policy: &Policy) -> Value {
    let members = || {
        json!({
            "users": mentions(call, directory, Kind::User, &policy.users),
            "userGroups": mentions(call, directory, Kind::Group, &policy.groups),
        })
    };
    joined([summary(call, policy, members), json!({ "uri": call.uri(format_args!("/policies/{}", policy.id)) })])
}

/// The aspect and the element that a resource names. Only the name that requests are judged by will do.
fn element<'c, 'n>(call: &'c Call, name: &'n str) -> Option<(&'n str, Item<'c>)> {
    let Resource::Component { aspect, id, .. } = Resource::parse(name).ok()? else { return None };
    call.flow.get(id).filter(|item| chain(aspect, *item)[0] == name).map(|item| (aspect, item))
}

/// The policies of what has left the flow are for those who administer all of them.
fn needs(call: &Call, action: Action, resource: &str) -> Result<()> {
    let mut guards = element(call, resource).map(|(_, item)| chain("/policies", item)).unwrap_or_default();
    guards.push("/policies".into());
    let refusal =
        || Refusal::forbidden(format_args!("No policy lets {} {} this policy.", call.caller.identity, action.as_str()));
    call.caller.allows(action, &guards).then_some(()).ok_or_else(refusal)
}

fn subject(call: &Call, action: Action) -> Result<Policy> {
    let policy = call.directory().policy(call.part("id"))?.clone();
    needs(call, action, &policy.resource).map(|()| policy)
}

async fn effective(call: Call) -> Reply {
    let name = format!("/{}", call.part("resource"));
    needs(&call, Action::Read, &name)?;
    let (action, directory) = (call.part("action").parse()?, call.directory());
    Resource::parse(&name)?;
    let names = element(&call, &name).map_or_else(|| global_chain(&name), |(aspect, item)| chain(aspect, item));
    // nipyapi looks for these words.
    let absent = || Refusal::absent(format_args!("No access policy found for {name}."));
    let policy = directory.policies_along(action, &names).next().ok_or_else(absent)?;
    Ok(Json(entity(&call, &directory, policy)))
}

async fn create(call: Call, body: PolicyEntity) -> Result<(StatusCode, Json<Value>)> {
    let PolicyComponent { id, resource, action, users, user_groups } = body.component;
    let resource = resource.unwrap_or_default();
    needs(&call, Action::Write, &resource)?;
    call.check_id(id)?;
    if matches!(Resource::parse(&resource)?, Resource::Component { .. }) && element(&call, &resource).is_none() {
        return Err(Refusal::absent(format_args!(
            "The flow has no {resource}. GET /nifi-api/resources lists what it has."
        )));
    }
    let (action, by) = (action.unwrap_or_default().parse()?, call.made_from(Some(body.revision))?);
    let members = Members { users: ids(users), groups: ids(user_groups) };
    Ok((
        StatusCode::CREATED,
        change(&call, move |directory| directory.add_policy(resource, action, members, by)).await?,
    ))
}

async fn update(call: Call, body: PolicyEntity) -> Reply {
    let (PolicyComponent { id, resource, action, users, user_groups }, old) =
        (body.component, subject(&call, Action::Write)?);
    call.check_id(id)?;
    if resource.is_some_and(|it| it != old.resource) || action.is_some_and(|it| it != old.action.as_str()) {
        return Err(Refusal::invalid("A policy's resource and action cannot be changed."));
    }
    let (members, by) = (Members { users: ids(users), groups: ids(user_groups) }, call.made_from(Some(body.revision))?);
    change(&call, move |directory| directory.update_policy(&old.id, members, by)).await
}

async fn change(
    call: &Call,
    edit: impl FnOnce(&mut Directory) -> penstock_access::Result<Policy> + Send + 'static,
) -> Reply {
    let (policy, [before, after]) = call.control.change_tenants(edit).await?;
    let states = [&before, &after].map(|directory| {
        let Policy { users, groups, .. } = directory.policy(&policy.id).ok()?;
        Some([identities(directory, Kind::User, users), identities(directory, Kind::Group, groups)].concat().join("; "))
    });
    let name = format!("{} {}", policy.action.as_str(), policy.resource);
    call.audit_access([&policy.id, &name, "AccessPolicy"], states).await;
    Ok(Json(entity(call, &after, &policy)))
}

async fn resources(call: Call) -> Reply {
    use Role::*;
    let global = GLOBAL_RESOURCES.map(|(identifier, name)| (identifier.to_owned(), name.to_owned()));
    let restricted = RESTRICTIONS.map(|id| (format!("/restricted-components/{id}"), id.replace('-', " ")));
    let elements = call.flow.items().filter(|item| !matches!(item.role(), Connection | RemoteInput | RemoteOutput));
    let own = elements.flat_map(|item| {
        let name = if call.caller.may(Right::View, item) { item.path() } else { item.id().into() };
        let aspects = [
            ("", ""),
            ("/policies", "Policies for "),
            ("/operation", "Operations for "),
            ("/data", "Data for "),
            ("/provenance-data", "Provenance data for "),
        ];
        let count = match item.role() {
            Context | Label => 2,
            Service | ReportingTask => 3,
            _ => aspects.len(),
        };
        aspects
            .into_iter()
            .take(count)
            .map(move |(aspect, lead)| (chain(aspect, item).swap_remove(0), format!("{lead}{name}")))
    });
    let all = global
        .into_iter()
        .chain(restricted)
        .chain(own)
        .map(|(identifier, name)| json!({ "identifier": identifier, "name": name }));
    Ok(Json(json!({ "resources": Vec::from_iter(all) })))
}
