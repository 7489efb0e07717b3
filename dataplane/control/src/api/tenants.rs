//! Users and groups of users, and what their routes share with those of policies.

use super::call::{Call, Reply};
use super::policies;
use super::table::{Need, Table};
use super::wire::{self, Reference, joined};
use super::words::time_of_day;
use crate::refusal::{Refusal, Result};
use crate::running::audit::{Entry, Operation};
use crate::wall_ms;
use axum::Json;
use axum::http::StatusCode;
use penstock_access::Action;
use penstock_access::tenants::{Directory, Kind, Members, Revision, Tenant};
use penstock_flow::Difference;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeSet;
use std::sync::Arc;

#[derive(Deserialize, JsonSchema)]
struct TenantEntity {
    revision: wire::Revision,
    component: TenantComponent,
}

#[derive(Deserialize, JsonSchema)]
struct TenantComponent {
    id: Option<String>,
    identity: Option<String>,
    /// A group's.
    users: Option<Vec<Reference>>,
}

pub fn routes(table: &mut Table) {
    let [read, write] = [Action::Read, Action::Write].map(|action| Need::Global(action, "/tenants"));
    for kind in [Kind::User, Kind::Group] {
        let ([segment, key, _], noun) = (words(kind), kind.as_str());
        table.add(&format!("GET /tenants/{segment}"), read, &format!("List each {noun}"), move |call| async move {
            let directory = call.directory();
            let all = Vec::from_iter(directory.tenants(kind).map(|tenant| entity(&call, &directory, tenant)));
            Ok(Json(json!({ key: all, "generated": time_of_day(wall_ms()) })))
        });
        let (line, summary) = (format!("POST /tenants/{segment}"), format!("Create one {noun}"));
        table.add_json(&line, write, &summary, move |call, body| create(call, kind, body));
        let path = format!("/tenants/{segment}/{{id}}");
        table.add(&format!("GET {path}"), read, &format!("Get one {noun}"), move |call| async move {
            let directory = call.directory();
            Ok(Json(entity(&call, &directory, directory.tenant(kind, call.part("id"))?)))
        });
        let (line, summary) = (format!("PUT {path}"), format!("Change one {noun}"));
        table.add_json(&line, write, &summary, move |call, body| update(call, kind, body));
        let (line, summary) = (format!("DELETE {path}"), format!("Delete one {noun}"));
        table.add(&line, write, &summary, move |call| delete(call, kind)).with_query(&["version", "clientId"]);
    }
    table.add("GET /tenants/search-results", read, "Search users and groups", search).with_query(&["q"]);
}

impl Call {
    pub fn directory(&self) -> Arc<Directory> {
        self.control.setup.tenants.current()
    }

    /// The revision that an edit of the directory was made from. A deletion has it in its query.
    pub fn made_from(&self, given: Option<wire::Revision>) -> Result<Revision> {
        let (version, client) = match given {
            Some(given) => (given.version, given.client_id),
            None => (self.query("version")?, self.query("clientId")?),
        };
        let version = version.ok_or_else(|| Refusal::invalid("A revision with a version must be given."))?;
        Ok(Revision { version, client, modifier: self.caller.identity.clone() })
    }

    /// A body may name only what the path does, and so nothing if it is for something new.
    pub fn check_id(&self, given: Option<String>) -> Result<()> {
        match given {
            Some(_) if self.part("id").is_empty() => Err(Refusal::invalid("What is new cannot be given an id.")),
            Some(id) if id != self.part("id") => {
                Err(Refusal::invalid("The id in the body is not the one in the path."))
            }
            _ => Ok(()),
        }
    }

    /// `source` is an id, a name and NiFi's word for the type. `states` is who was in it and who is, if it was and is.
    pub async fn audit_access(&self, source: [&str; 3], states: [Option<String>; 2]) {
        let ([source_id, source_name, source_type], [before, after]) = (source.map(String::from), states);
        let operation = match (&before, &after) {
            (None, _) => Operation::Add,
            (_, None) => Operation::Remove,
            _ => Operation::Configure,
        };
        let (user, difference) =
            (self.caller.identity.clone(), Some(Difference { setting: "members".into(), before, after }));
        let entry = Entry {
            id: 0,
            version: 0,
            wall_ms: wall_ms(),
            user,
            operation,
            source_id,
            source_name,
            source_type,
            difference,
        };
        self.control.audit.record(entry).await;
    }
}

/// NiFi's envelope for a user, a group or a policy. `may` gives the caller's rights over it.
pub fn envelope(
    id: &str,
    revision: &Revision,
    may: impl Fn(Action) -> bool,
    component: impl FnOnce() -> Value,
) -> Value {
    json!({
        "id": id,
        "revision": { "version": revision.version, "clientId": revision.client, "lastModifier": revision.modifier },
        "permissions": { "canRead": may(Action::Read), "canWrite": may(Action::Write) },
        "component": may(Action::Read).then(|| joined([json!({ "id": id, "configurable": true }), component()])),
    })
}

pub fn mentions(call: &Call, directory: &Directory, kind: Kind, ids: &BTreeSet<String>) -> Vec<Value> {
    ids.iter().filter_map(|id| directory.tenant(kind, id).ok()).map(|tenant| mention(call, tenant)).collect()
}

pub fn identities<'d>(directory: &'d Directory, kind: Kind, ids: &BTreeSet<String>) -> Vec<&'d str> {
    ids.iter().filter_map(|id| directory.tenant(kind, id).ok()).map(|tenant| tenant.identity.as_str()).collect()
}

/// One with no id is left for the directory to refuse.
pub fn ids(given: Option<Vec<Reference>>) -> Option<BTreeSet<String>> {
    given.map(|list| list.into_iter().map(|it| it.id.unwrap_or_default()).collect())
}

/// In URLs, as the key of a list, and in the audit.
fn words(kind: Kind) -> [&'static str; 3] {
    match kind {
        Kind::User => ["users", "users", "User"],
        Kind::Group => ["user-groups", "userGroups", "UserGroup"],
    }
}

fn mention(call: &Call, tenant: &Tenant) -> Value {
    described(call, tenant, || json!({}))
}

fn described(call: &Call, tenant: &Tenant, more: impl FnOnce() -> Value) -> Value {
    let component = || joined([json!({ "identity": tenant.identity }), more()]);
    envelope(&tenant.id, &tenant.revision, |action| call.caller.may_globally(action, "/tenants"), component)
}

fn entity(call: &Call, directory: &Directory, tenant: &Tenant) -> Value {
    let more = || {
        let groups = Vec::from_iter(directory.tenants(Kind::Group).filter(|group| group.users.contains(&tenant.id)));
        let held = directory.policies().filter(|policy| {
            groups.iter().chain([&tenant]).any(|it| policy.users.contains(&it.id) || policy.groups.contains(&it.id))
        });
        let held = Vec::from_iter(held.map(|policy| policies::summary(call, policy, || json!({}))));
        match tenant.kind {
            Kind::User => {
                json!({ "accessPolicies": held, "userGroups": Vec::from_iter(groups.iter().map(|it| mention(call, it))) })
            }
            Kind::Group => {
                json!({ "accessPolicies": held, "users": mentions(call, directory, Kind::User, &tenant.users) })
            }
        }
    };
    let uri = call.uri(format_args!("/tenants/{}/{}", words(tenant.kind)[0], tenant.id));
    joined([described(call, tenant, more), json!({ "uri": uri })])
}

async fn search(call: Call) -> Reply {
    let (wanted, directory) = (call.query::<String>("q")?.unwrap_or_default().to_lowercase(), call.directory());
    let [users, groups] = [Kind::User, Kind::Group].map(|kind| {
        let found = directory.tenants(kind).filter(|tenant| tenant.identity.to_lowercase().contains(&wanted));
        Vec::from_iter(found.map(|tenant| mention(&call, tenant)))
    });
    Ok(Json(json!({ "users": users, "userGroups": groups })))
}

impl TenantEntity {
    fn parts(self, call: &Call, kind: Kind) -> Result<(Option<String>, Members, Revision)> {
        let TenantComponent { id, identity, users } = self.component;
        call.check_id(id)?;
        if kind == Kind::User && users.is_some() {
            return Err(Refusal::invalid("Only a group has users."));
        }
        Ok((identity, Members { users: ids(users), groups: None }, call.made_from(Some(self.revision))?))
    }
}

async fn create(call: Call, kind: Kind, body: TenantEntity) -> Result<(StatusCode, Json<Value>)> {
    let (identity, members, by) = body.parts(&call, kind)?;
    let made = change(&call, kind, move |it| it.add_tenant(kind, identity.unwrap_or_default(), members, by)).await?;
    Ok((StatusCode::CREATED, made))
}

async fn update(call: Call, kind: Kind, body: TenantEntity) -> Reply {
    let ((identity, members, by), id) = (body.parts(&call, kind)?, call.part("id").to_owned());
    change(&call, kind, move |it| it.update_tenant((kind, &id), identity, members, by)).await
}

async fn delete(call: Call, kind: Kind) -> Reply {
    let (by, id) = (call.made_from(None)?, call.part("id").to_owned());
    change(&call, kind, move |it| it.remove_tenant(kind, &id, by)).await
}

async fn change(
    call: &Call,
    kind: Kind,
    edit: impl FnOnce(&mut Directory) -> penstock_access::Result<Tenant> + Send + 'static,
) -> Reply {
    let (tenant, [before, after]) = call.control.change_tenants(edit).await?;
    let states = [&before, &after].map(|directory| {
        let known = directory.tenant(kind, &tenant.id).ok()?;
        Some(if kind == Kind::User {
            known.identity.clone()
        } else {
            identities(directory, Kind::User, &known.users).join("; ")
        })
    });
    call.audit_access([&tenant.id, &tenant.identity, words(kind)[2]], states).await;
    Ok(Json(entity(call, &after, &tenant)))
}
