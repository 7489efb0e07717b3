//! Groups under version control: committing one, its local changes, and moving it to another version.

use super::registry::{DEFAULT_BUCKET, REGISTRY, ask};
use super::{export, finished_request, import};
use crate::api::call::{Call, Reply};
use crate::api::caller::Right;
use crate::api::elements::revised;
use crate::api::entity::revision;
use crate::api::requests;
use crate::api::table::{Need, OUTLINE, Table};
use crate::api::wire::Revision;
use crate::api::words::words;
use crate::git::Shelf;
use crate::refusal::{Refusal, Result};
use crate::running::Draft;
use crate::running::snapshot::{Item, RunState};
use axum::Json;
use penstock_access::Action;
use penstock_flow::model::Versioning;
use penstock_flow::{Address, Aspects, Flow, Found, Role, What, compare, redact, write_yaml};
use penstock_remote::as_uuid;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::HashMap;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct CommitRequest {
    process_group_revision: Option<Revision>,
    versioned_flow: VersionedFlow,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct VersionedFlow {
    bucket_id: Option<String>,
    /// For the first commit. The default is the group's name.
    flow_name: Option<String>,
    comments: Option<String>,
    /// `FORCE_COMMIT` commits over versions that the group has not seen.
    action: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct VersionRequest {
    process_group_revision: Option<Revision>,
    version_control_information: Option<VersionReference>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct VersionReference {
    bucket_id: Option<String>,
    flow_id: Option<String>,
    /// A commit's hash, or the start of it. The default is the newest.
    version: Option<String>,
}

/// A version of a flow, as the registry has it.
pub struct Stored {
    flow: Flow,
    versioning: Versioning,
}

pub fn routes(table: &mut Table) {
    let [view, modify] = [Right::View, Right::Modify].map(|right| Need::On(right, Role::Group));
    table.add("GET /versions/process-groups/{id}", view, "Get a group's version, and its state", async |call| {
        state(&call).await
    });
    table.add(
        "GET /process-groups/{id}/local-modifications",
        view,
        "List how a group differs from its version",
        changes,
    );
    table.add_json("POST /versions/process-groups/{id}", modify, "Commit a group to the registry", commit).changing();
    let route =
        table.add("DELETE /versions/process-groups/{id}", modify, "Take a group out of version control", forget);
    route.changing().with_query(&["version", "clientId"]);
    for (kind, summary) in [("update", "Change a group's version"), ("revert", "Undo a group's local changes")] {
        let line = format!("POST /versions/{kind}-requests/process-groups/{{id}}");
        table.add_json(&line, modify, summary, move |call, body| switch(call, body, kind)).changing();
        requests::routes(table, &format!("/versions/{kind}-requests"), OUTLINE, &format!("a request to {kind}"));
    }
}

pub fn describe(group: Item<'_>) -> Option<Value> {
    let Versioning { bucket, flow, version } = group.group().versioning.as_ref()?;
    Some(json!({
        "groupId": group.id(),
        "registryId": REGISTRY,
        "registryName": REGISTRY,
        "bucketId": **bucket,
        "bucketName": **bucket,
        "flowId": **flow,
        "flowName": **flow,
        "version": **version,
    }))
}

impl VersionReference {
    pub async fn fetch(&self, call: &Call) -> Result<Stored> {
        call.caller.needs_global(Action::Read, "/controller")?;
        let bucket = self.bucket_id.as_deref().unwrap_or(DEFAULT_BUCKET);
        Stored::fetch(call, Shelf::new(bucket, self.flow_id.as_deref().unwrap_or_default())?, self.version.clone())
            .await
    }
}

impl Stored {
    async fn fetch(call: &Call, shelf: Shelf, version: Option<String>) -> Result<Stored> {
        let (bucket, flow) = (shelf.bucket.as_str().into(), shelf.flow.as_str().into());
        let (version, file) = ask(call, move |repository| repository.read(&shelf, version.as_deref())).await?;
        Ok(Stored { flow: import::read(file).await?, versioning: Versioning { bucket, flow, version: version.into() } })
    }

    /// The version that the request's group is at.
    async fn own(call: &Call) -> Result<(Shelf, Stored)> {
        let versioning = call.subject(Role::Group)?.group().versioning.clone();
        let Versioning { bucket, flow, version } =
            versioning.ok_or_else(|| Refusal::conflict("The group is not under version control."))?;
        let shelf = Shelf::new(&bucket, &flow)?;
        Ok((shelf.clone(), Stored::fetch(call, shelf, Some(version.value)).await?))
    }

    pub fn graft(mut self, call: &Call, draft: &mut Draft, at: &Address) {
        let identity = &mut draft.flow.group_mut(&at.group).identity;
        if identity.name.is_empty() {
            identity.name = self.versioning.flow.clone();
        }
        self.flow.root.versioning = Some(self.versioning);
        import::graft(call, draft, at, self.flow);
    }

    fn changes(&self, call: &Call) -> Result<Vec<Found>> {
        let (registry, aspects) = (&call.control.setup.registry, Aspects { layout: true, parameters: false });
        let mut stored = redact(&self.flow, registry, None);
        stored.root.identity.position = None;
        let mut changes = compare(&stored, &portable(call, Some(self))?, registry, aspects);
        // Services arrive disabled, which is a state of this node and not of the flow.
        changes.retain_mut(|(_, change)| match &mut change.what {
            What::Changed(differences) if change.role == Role::Service => {
                differences.retain(|it| it.setting != "enabled");
                !differences.is_empty()
            }
            _ => true,
        });
        Ok(changes)
    }
}

/// The request's group as the registry would keep it. What came from there has the id that it has there.
fn portable(call: &Call, base: Option<&Stored>) -> Result<Flow> {
    let (group, registry) = (call.subject(Role::Group)?, &call.control.setup.registry);
    let mut flow = redact(&export::extract(call, group, false)?, registry, None);
    let elements = base.iter().flat_map(|base| base.flow.elements());
    let known = elements
        .map(|(_, it, _)| it.id())
        .flat_map(|id| [as_uuid(id), import::derived_id(group.native(), id)].map(|own| (own, id)));
    let mut ids: HashMap<String, &str> = known.collect();
    ids.extend(base.map(|base| (as_uuid(group.native()), base.flow.root.identity.id.as_str())));
    flow.rename_ids(registry, &|id| ids.get(id).map_or(id, |id| id).to_owned());
    flow.record_bundles(registry);
    (flow.root.versioning, flow.root.identity.position) = (None, None);
    flow.root.each_mut(&mut |group| group.services.iter_mut().for_each(|service| service.enabled = true));
    Ok(flow)
}

async fn state(call: &Call) -> Reply {
    let group = call.subject(Role::Group)?;
    let mut about = describe(group);
    if let Some(about) = &mut about {
        let look = async {
            let (shelf, own) = Stored::own(call).await?;
            let newest = ask(call, move |repository| repository.versions(&shelf)).await?.remove(0);
            Ok::<_, Refusal>((own, newest.id))
        };
        (about["state"], about["stateExplanation"]) = match look.await {
            Err(refusal) => ("SYNC_FAILURE".into(), refusal.to_string().into()),
            Ok((own, newest)) => match (own.changes(call)?.is_empty(), own.versioning.version == newest.as_str()) {
                (true, true) => ("UP_TO_DATE".into(), "It is the newest version.".into()),
                (true, false) => ("STALE".into(), "There is a newer version.".into()),
                (false, true) => ("LOCALLY_MODIFIED".into(), "It has local changes.".into()),
                (false, false) => {
                    ("LOCALLY_MODIFIED_AND_STALE".into(), "It has local changes, and there is a newer version.".into())
                }
            },
        };
    }
    Ok(Json(json!({ "processGroupRevision": revision(group), "versionControlInformation": about })))
}

async fn changes(call: Call) -> Reply {
    let (group, own) = (call.subject(Role::Group)?, Stored::own(&call).await?.1);
    let entities = own.changes(&call)?.into_iter().map(|(id, change)| {
        let one = |kind: &str, text: String| json!({ "differenceType": kind, "difference": text });
        let differences = match change.what {
            What::Added => vec![one("Component Added", "added".into())],
            What::Removed => vec![one("Component Removed", "removed".into())],
            What::Changed(differences) => Vec::from_iter(differences.into_iter().map(|it| {
                let [before, after] = [it.before, it.after].map(|value| value.unwrap_or("(default)".into()));
                one("Setting Changed", format!("{}: {before} -> {after}", it.setting))
            })),
        };
        let item = call.flow.get(&import::derived_id(group.native(), &id)).or(call.flow.get(&id));
        json!({
            "componentType": words(change.role).source_type,
            "componentId": item.map_or(id.as_str(), Item::id),
            "componentName": change.id,
            "processGroupId": group.id(),
            "differences": differences,
        })
    });
    Ok(Json(json!({ "componentDifferences": Vec::from_iter(entities) })))
}

async fn commit(mut call: Call, body: CommitRequest) -> Reply {
    call.caller.needs_global(Action::Write, "/controller")?;
    let (group, wish) = (call.subject(Role::Group)?, body.versioned_flow);
    let mut draft = revised(&call, group, body.process_group_revision)?;
    let (shelf, base) = match group.group().versioning {
        Some(_) => Stored::own(&call).await.map(|(shelf, own)| (shelf, Some(own)))?,
        None => {
            let name = wish.flow_name.as_deref().unwrap_or(group.element.name());
            (Shelf::new(wish.bucket_id.as_deref().unwrap_or(DEFAULT_BUCKET), name)?, None)
        }
    };
    let mut flow = portable(&call, base.as_ref())?;
    let (bucket, name) = (shelf.bucket.as_str().into(), shelf.flow.as_str().into());
    flow.root.identity.name = shelf.flow.as_str().into();
    let (author, seen) = (call.caller.identity.clone(), base.map(|base| base.versioning.version.value));
    let version = ask(&call, move |repository| {
        let newest = repository.versions(&shelf)?.into_iter().next().map(|version| version.id);
        if newest != seen && wish.action.as_deref() != Some("FORCE_COMMIT") {
            return Err(Refusal::conflict(format_args!(
                "The registry has a version of `{}` that this group has not seen.",
                shelf.flow
            )));
        }
        repository.commit(&shelf, &write_yaml(&flow), &author, &wish.comments.unwrap_or_default())
    });
    let versioning = Versioning { bucket, flow: name, version: version.await?.into() };
    draft.flow.group_mut(&group.address().group).versioning = Some(versioning);
    call.commit(draft).await?;
    state(&call).await
}

async fn forget(mut call: Call) -> Reply {
    let group = call.subject(Role::Group)?;
    let mut draft =
        revised(&call, group, Some(Revision { version: call.query("version")?, client_id: call.query("clientId")? }))?;
    draft.flow.group_mut(&group.address().group).versioning = None;
    call.commit(draft).await?;
    state(&call).await
}

async fn switch(mut call: Call, body: VersionRequest, kind: &str) -> Reply {
    let (group, (shelf, own)) = (call.subject(Role::Group)?, Stored::own(&call).await?);
    let mut draft = revised(&call, group, body.process_group_revision)?;
    let wanted = match kind {
        "revert" => own,
        _ if !own.changes(&call)?.is_empty() => {
            return Err(Refusal::conflict("The group has local changes. Commit or revert them first."));
        }
        _ => Stored::fetch(&call, shelf, body.version_control_information.and_then(|it| it.version)).await?,
    };
    wanted.graft(&call, &mut draft, group.address());
    // A group that runs goes on running, with what is new in it.
    if group.contents().iter().any(|item| item.can_be_stopped() && item.state() == RunState::Running) {
        draft.stopped.retain(|id| call.flow.get(id).is_some());
        draft.flow.group_mut(&group.address().group).each_mut(&mut |group| {
            group.services.iter_mut().for_each(|it| it.enabled |= call.flow.get(&it.identity.id).is_none());
        });
    }
    call.commit(draft).await?;
    finished_request(&call, &format!("/versions/{kind}-requests"))
}
