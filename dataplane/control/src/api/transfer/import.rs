//! A flow from a file, as a group of the running flow.

use crate::api::call::{Call, new_id};
use crate::off_thread;
use crate::refusal::{Refusal, Result};
use crate::running::snapshot::Item;
use crate::running::{Draft, refuse_any};
use penstock_api::Registry;
use penstock_flow::model::{Extension, Group, Identity, ParameterContext};
use penstock_flow::{Address, Flow, Role};
use penstock_remote::as_uuid;

pub async fn read(file: Vec<u8>) -> Result<Flow> {
    let reading = off_thread(move || penstock_flow::read(&file)).await;
    refuse_any(reading.problems.iter())?;
    let mut flow = reading.flow.expect("it has no problems");
    if let Some(task) = flow.root.reporting_tasks.first() {
        let name = &task.identity.name;
        return Err(Refusal::invalid(format_args!("A group holds no reporting tasks. Take `{name}` out of the file.")));
    }
    flow.identify();
    Ok(flow)
}

/// Puts a flow in the place of what a group holds. The group keeps its id, its name and its position.
///
/// What comes from this group, or from the file that made it, has its id again, so queues, state and secrets stay, and
/// it runs or not as it did. What is new is stopped.
pub fn graft(call: &Call, draft: &mut Draft, at: &Address, mut incoming: Flow) {
    let own = draft.flow.group(&at.group).identity.clone();
    let present = |id: &str| call.flow.get(id).filter(|item| item.lineage().any(|group| own.id == group.native()));
    let (registry, root) = (&call.control.setup.registry, incoming.root.identity.id.clone());
    incoming.rename_ids(registry, &|id| match present(id) {
        _ if root == id => own.id.to_string(),
        Some(item) if own.id != item.native() => item.native().into(),
        _ => derived_id(&own.id, id),
    });
    incoming.root.each_mut(&mut |group| {
        for service in &mut group.services {
            service.enabled = present(&service.identity.id).is_some_and(|was| was.element.is_enabled());
            keep_secrets(registry, present(&service.identity.id), &mut service.extension);
        }
        group.processors.iter_mut().for_each(|it| keep_secrets(registry, present(&it.identity.id), &mut it.extension));
    });
    let elements =
        incoming.elements().into_iter().map(|(_, element, _)| element).filter(|it| it.role() != Role::Context);
    draft.stopped.extend(elements.filter(|it| present(it.id()).is_none()).map(|it| it.id().to_owned()));
    incoming.contexts.into_iter().for_each(|context| merge(&mut draft.flow.contexts, context));
    let identity = Identity { comments: incoming.root.identity.comments.take(), ..own };
    let group = draft.flow.group_mut(&at.group);
    *group = Group { identity, reporting_tasks: std::mem::take(&mut group.reporting_tasks), ..incoming.root };
}

/// The id that an element of a file gets in a group.
pub fn derived_id(group: &str, id: &str) -> String {
    as_uuid(&format!("{group}/{id}"))
}

/// A flow definition has no secrets.
fn keep_secrets(registry: &Registry, was: Option<Item<'_>>, extension: &mut Extension) {
    let Some(was) = was.and_then(|item| item.element.extension()) else { return };
    let [spec, old_spec] = [&*extension, was].map(|it| it.spec(registry));
    let Some(spec) = spec.filter(|spec| old_spec.is_some_and(|old| old.name == spec.name)) else { return };
    let key = |name: &str| spec.property(name).map_or(name, |property| property.name).to_owned();
    for secret in was.properties.iter().filter(|it| was.is_secret(&it.name, Some(spec))) {
        let given = extension.properties.iter().position(|it| key(&it.name) == key(&secret.name));
        let is_dropped = given.is_none() && spec.property(&secret.name).is_none();
        if !is_dropped && given.is_none_or(|place| extension.properties[place].value.is_none()) {
            extension.properties.retain(|it| key(&it.name) != key(&secret.name));
            extension.properties.push(secret.clone());
            let is_unlisted = was.sensitive.contains(&secret.name) && !extension.sensitive.contains(&secret.name);
            extension.sensitive.extend(is_unlisted.then(|| secret.name.clone()));
        }
    }
}

/// As in NiFi, a context of the same name is the same context. It gains the parameters that it lacks.
fn merge(contexts: &mut Vec<ParameterContext>, mut incoming: ParameterContext) {
    match contexts.iter_mut().find(|known| known.name == incoming.name) {
        Some(known) => {
            incoming.parameters.retain(|new| known.parameters.iter().all(|old| old.name != new.name));
            known.parameters.append(&mut incoming.parameters);
        }
        None => contexts.push(ParameterContext { id: Some(new_id().into()), ..incoming }),
    }
}
