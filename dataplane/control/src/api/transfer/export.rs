//! A group of the running flow, as a flow of its own.

use crate::api::call::Call;
use crate::api::caller::Right;
use crate::api::elements::context::ancestry;
use crate::off_thread;
use crate::refusal::{Refusal, Result};
use crate::running::snapshot::Item;
use axum::http::header::CONTENT_TYPE;
use axum::response::IntoResponse;
use penstock_flow::{Element, Flow, Role, nifi_type, redact, write_definition};
use penstock_remote::as_uuid;

pub async fn download(call: Call) -> Result<impl IntoResponse> {
    let mut flow = extract(&call, call.subject(Role::Group)?, call.flag("includeReferencedServices")? == Some(true))?;
    let (text, lost) = off_thread(move || {
        let registry = &call.control.setup.registry;
        flow.record_bundles(registry);
        write_definition(&redact(&flow, registry, None), &|name| nifi_type(registry, name))
    })
    .await;
    match lost.first() {
        None => Ok(([(CONTENT_TYPE, "application/json")], text)),
        Some(problem) => Err(Refusal::conflict(format_args!(
            "A flow definition cannot hold this group: {problem}. /nifi-api/penstock/flow has the whole flow as YAML."
        ))),
    }
}

pub fn extract(call: &Call, group: Item<'_>, with_services: bool) -> Result<Flow> {
    let mut flow = Flow { root: group.group().clone(), ..Flow::default() };
    flow.root.context = group.context().map(|context| context.element.name().into());
    // As in NiFi, they belong to the node and not to the root group.
    flow.root.reporting_tasks.clear();
    let contents = group.contents().into_iter().filter(|item| item.role() != Role::ReportingTask);
    let (mut members, mut next) = (Vec::from_iter([group].into_iter().chain(contents)), 0);
    let mut outside: Vec<Item<'_>> = vec![];
    while let Some(member) = members.get(next).copied() {
        next += 1;
        call.caller.needs(Right::View, member)?;
        for (_, service) in member.services() {
            match service.element {
                _ if members.iter().chain(&outside).any(|known| known.id() == service.id()) => {}
                Element::Service(it) if with_services => {
                    flow.root.services.push(it.clone());
                    members.push(service);
                }
                _ => outside.push(service),
            }
        }
        for (item, context) in member.context().filter(|_| member.role() == Role::Group).into_iter().flat_map(ancestry)
        {
            call.caller.needs(Right::View, item)?;
            flow.contexts.extend(Some(context.clone()).filter(|_| !flow.contexts.contains(context)));
        }
    }
    // As in NiFi, a service that stays behind is found again by its name.
    flow.external_services = outside.iter().map(|service| call.name(*service).into()).collect();
    flow.root.each_mut(&mut |group| {
        for value in group.extensions_mut().flat_map(|it| &mut it.properties).flat_map(|it| &mut it.value) {
            if let Some(service) = outside.iter().find(|service| *value == service.native()) {
                *value = call.name(*service).into();
            }
        }
    });
    flow.rename_ids(&call.control.setup.registry, &as_uuid);
    Ok(flow)
}
