//! Controller services, and what refers to them.

use super::Edit;
use super::extension::{self, Configuration, set_type};
use crate::api::call::{Call, Reply};
use crate::api::caller::Right;
use crate::api::run_state::{State, word};
use crate::api::table::{Need, OUTLINE, Table};
use crate::api::wire::{Naming, joined};
use crate::api::words::{time_of_day, words};
use crate::refusal::Result;
use crate::running::Draft;
use crate::running::snapshot::Item;
use crate::wall_ms;
use axum::Json;
use penstock_flow::{Address, Role, model};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize, JsonSchema)]
pub struct Service {
    #[serde(flatten)]
    naming: Naming,
    #[serde(rename = "type")]
    type_name: Option<String>,
    bundle: Option<super::extension::Coordinates>,
    state: Option<State>,
    #[serde(flatten)]
    configuration: Configuration,
}

pub fn routes(table: &mut Table) {
    let route =
        table.add("GET /flow/process-groups/{id}/controller-services", OUTLINE, "List a group's services", list);
    route.with_query(&["includeAncestorGroups", "includeDescendantGroups"]);
    let summary = "List the services outside the groups, of which there are none: the root group's stand in";
    table.add("GET /flow/controller/controller-services", OUTLINE, summary, async |call| Ok(listing(&call, vec![])));
    let (line, need) = ("GET /controller-services/{id}/references", Need::On(Right::View, Role::Service));
    table.add(line, need, "List what uses a service", async |call| references(&call));
}

impl Edit for Service {
    fn apply(self, call: &Call, draft: &mut Draft, at: &Address) -> Result<()> {
        let service = &mut draft.flow.group_mut(&at.group).services[at.place];
        let old_name = service.identity.name.clone();
        set_type(call, at.role, &mut service.identity, &mut service.extension, (self.type_name, self.bundle))?;
        self.naming.apply(&mut service.identity)?;
        self.configuration.apply(call, &mut service.extension)?;
        if service.identity.name != old_name {
            let names = [old_name, service.identity.name.clone()];
            pin_references(call, draft, at, &names);
        }
        self.state.map_or(Ok(()), |state| state.apply(draft, at))
    }
}

/// A flow's file refers to services by name. Where a new name would change what one means, its id takes its place.
fn pin_references(call: &Call, draft: &mut Draft, at: &Address, names: &[model::Text]) {
    for user in call.flow.items().filter(|user| user.address().group.starts_with(&at.group)) {
        for (property, service) in user.services() {
            let (group, place) = (draft.flow.group_mut(&user.address().group), user.address().place);
            let extension = match user.role() {
                Role::Service => &mut group.services[place].extension,
                Role::ReportingTask => &mut group.reporting_tasks[place].extension,
                _ => &mut group.processors[place].extension,
            };
            let values = extension.properties.iter_mut().filter(|it| it.name == property).flat_map(|it| &mut it.value);
            values.filter(|value| names.contains(value)).for_each(|value| *value = service.native().into());
        }
    }
}

pub fn describe(call: &Call, item: Item<'_>, service: &model::Service) -> Value {
    let own = json!({ "state": word(item), "controllerServiceApis": [], "referencingComponents": users(call, item) });
    let extension = &service.extension;
    joined([extension::describe(call, item, extension), extension::configuration(call, item, extension), own])
}

pub fn references(call: &Call) -> Reply {
    Ok(Json(json!({ "controllerServiceReferencingComponents": users(call, call.subject(Role::Service)?) })))
}

/// All that uses a service, itself or through other services, the nearest first.
pub fn dependants(service: Item<'_>) -> Vec<Item<'_>> {
    let (mut all, mut next) = (vec![service], 0);
    while let Some(used) = all.get(next).copied() {
        let new: Vec<_> = used.users().filter(|user| all.iter().all(|known| known.id() != user.id())).collect();
        all.extend(new);
        next += 1;
    }
    all.split_off(1)
}

/// NiFi nests those that use it through another service. Here they are all in one list.
fn users(call: &Call, service: Item<'_>) -> Vec<Value> {
    let describe = |user: Item<'_>| {
        let own = json!({
            "groupId": user.parent().map(Item::id),
            "type": user.element.extension().map(|extension| extension.short_type()),
            "state": word(user),
            "referenceType": user.words().source_type,
            "activeThreadCount": 0,
            "validationErrors": user.problems(),
        });
        call.mention(user, || own)
    };
    dependants(service).into_iter().map(describe).collect()
}

async fn list(call: Call) -> Reply {
    let group = call.subject(Role::Group)?;
    let above = group.lineage().take(if call.flag("includeAncestorGroups")? == Some(false) { 1 } else { usize::MAX });
    let below = if call.flag("includeDescendantGroups")? == Some(true) { group.contents() } else { vec![] };
    let groups = above.chain(below.into_iter().filter(|item| item.role() == Role::Group));
    Ok(listing(&call, groups.flat_map(|group| group.children(Role::Service)).collect()))
}

fn listing(call: &Call, services: Vec<Item<'_>>) -> Json<Value> {
    Json(json!({ "currentTime": time_of_day(wall_ms()), words(Role::Service).plural: call.entities(services) }))
}
