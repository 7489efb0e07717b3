//! Whether a user may make a change. It is judged by what would differ, whichever route asked for it.

use super::snapshot::{Item, RunState, Snapshot};
use crate::Caller;
use crate::api::caller::Right;
use crate::refusal::Result;
use penstock_access::Action;
use penstock_api::{Registry, Restriction, ValueKind};
use penstock_flow::model::Extension;
use penstock_flow::parameters::references;
use penstock_flow::{Change, Element, Role, What, settings};
use std::collections::BTreeSet;

pub fn check(
    caller: &Caller,
    before: &Snapshot,
    next: &Snapshot,
    changes: &[Change],
    registry: &Registry,
) -> Result<()> {
    for change in changes {
        let (was, item) = (before.get(&change.id), next.get(&change.id));
        let settings: Vec<&str> = match &change.what {
            What::Changed(differences) => differences.iter().map(|it| it.setting.as_str()).collect(),
            _ => vec![],
        };
        let is_switch = settings == ["enabled"];
        for either in was.into_iter().chain(item) {
            caller.needs(if is_switch { Right::Operate } else { Right::Modify }, either)?;
            if let Some(parent) = either
                .parent()
                .filter(|_| either.role() != Role::ReportingTask)
                .filter(|_| settings.is_empty() || settings.contains(&"group"))
            {
                caller.needs(Right::Modify, parent)?;
            }
        }
        if let Some(item) = item.filter(|_| !is_switch && settings != ["position"]) {
            check_reach(caller, was, item, registry)?;
        }
    }
    for (was, item) in next.items().filter_map(|item| Some((before.get(item.native())?, item))) {
        if item.can_be_stopped() && (was.state() == RunState::Running) != (item.state() == RunState::Running) {
            caller.needs(Right::Operate, item)?;
        }
        // Taking a group's context away gives it the one above.
        if was.context().map(Item::native) != item.context().map(Item::native) {
            check_parameters(caller, item)?;
        }
        // A parameter is a part of each component that uses it.
        if was.element.extension() == item.element.extension() && was.values() != item.values() {
            let is_edit = changes.iter().any(|change| matches!(change.role, Role::Context | Role::Group));
            if is_edit {
                caller.needs(Right::Modify, item)?;
                check_restrictions(caller, item, registry)?;
            }
        }
    }
    Ok(())
}

/// What a type can do to the machine with these properties. A path in any property lets it read a file.
pub fn restrictions(extension: &Extension, registry: &Registry) -> BTreeSet<Restriction> {
    let Some(spec) = extension.spec(registry) else {
        // It would start by itself once its type has loaded.
        let is_coming = registry.extensions.setbacks().iter().any(|it| it.type_name == extension.short_type());
        return BTreeSet::from_iter((is_coming || extension.is_python()).then_some(Restriction::RunPrograms));
    };
    let set = extension.properties.iter().filter(|it| it.value.is_some()).filter_map(|it| spec.property(&it.name));
    let has_path = set.into_iter().any(|property| matches!(property.value.kind, ValueKind::Path));
    let implied = (has_path && spec.restricted.is_empty()).then_some(Restriction::ReadFiles);
    spec.restricted.iter().copied().chain(implied).collect()
}

/// What a new or changed element draws on must be the user's to see.
fn check_reach(caller: &Caller, was: Option<Item<'_>>, item: Item<'_>, registry: &Registry) -> Result<()> {
    check_restrictions(caller, item, registry)?;
    let known: Vec<&str> = was.iter().flat_map(|was| was.services()).map(|(_, service)| service.native()).collect();
    for (_, service) in item.services().filter(|(_, service)| !known.contains(&service.native())) {
        caller.needs(Right::View, service)?;
    }
    check_parameters(caller, item)?;
    match item.element {
        Element::Context(context) => {
            let earlier = was.and_then(|was| if let Element::Context(it) = was.element { Some(it) } else { None });
            // A provider reads this machine's files or environment, by the names of the parameters.
            if context.provider.is_some() || earlier.is_some_and(|it| it.provider.is_some()) {
                caller.needs_global(Action::Write, "/controller")?;
            }
            let mut inherited = context.inherits.iter().filter_map(|name| item.snapshot.context(name));
            inherited.try_for_each(|context| caller.needs(Right::View, context))
        }
        Element::Group(_) if was.and_then(Item::context).map(Item::native) != item.context().map(Item::native) => {
            let mut own = item.context().into_iter().filter(|_| item.group().context.is_some());
            own.try_for_each(|context| caller.needs(Right::View, context))
        }
        _ => Ok(()),
    }
}

/// Any setting can show a parameter's value, if only in the message that refuses it.
fn check_parameters(caller: &Caller, item: Item<'_>) -> Result<()> {
    let context = item.context().filter(|_| !matches!(item.role(), Role::Context | Role::Label));
    let Some(context) = context.filter(|context| !caller.may(Right::View, *context)) else { return Ok(()) };
    let mut settings = settings(item.element).into_iter().filter(|it| !matches!(&*it.0, "name" | "comments"));
    let is_used = settings.any(|(_, value)| references(&value).next().is_some());
    if is_used { caller.needs(Right::View, context) } else { Ok(()) }
}

fn check_restrictions(caller: &Caller, item: Item<'_>, registry: &Registry) -> Result<()> {
    let needed = item.element.extension().map(|extension| restrictions(extension, registry)).unwrap_or_default();
    needed.into_iter().try_for_each(|restriction| caller.needs_restricted(restriction))
}
