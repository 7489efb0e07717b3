//! Remote process groups and their ports.

use super::{Edit, revised};
use crate::api::call::{Call, Reply, new_id};
use crate::api::caller::Right;
use crate::api::entity::revision;
use crate::api::run_state::{RunStatus, State};
use crate::api::table::{Need, Table};
use crate::api::wire::{Naming, Revision, Scalar, distinct, number, set, set_choice, set_or_clear, texts};
use crate::api::words::words;
use crate::off_thread;
use crate::refusal::{Refusal, Result};
use crate::running::Draft;
use crate::running::snapshot::{Item, RunState};
use axum::Json;
use penstock_flow::model::{self, Choice, Identity, Transport};
use penstock_flow::{Address, Element, Role};
use penstock_remote::site_to_site::runtime::Tokio;
use penstock_remote::site_to_site::{Context, Direction, nifi};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use std::time::Duration;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RemoteGroup {
    #[serde(flatten)]
    naming: Naming,
    /// Separated by commas.
    target_uris: Option<String>,
    target_uri: Option<String>,
    transport_protocol: Option<String>,
    communications_timeout: Option<String>,
    yield_duration: Option<String>,
    local_network_interface: Option<String>,
    proxy_host: Option<String>,
    transmitting: Option<bool>,
    /// Ports to add by name. Those of a NiFi that answers are found without this.
    contents: Option<RemoteContents>,
    #[serde(skip)]
    found: Vec<(Direction, Option<String>, String)>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RemoteContents {
    input_ports: Option<Vec<RemoteName>>,
    output_ports: Option<Vec<RemoteName>>,
}

#[derive(Deserialize, JsonSchema)]
struct RemoteName {
    name: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RemotePortEntity {
    revision: Option<Revision>,
    remote_process_group_port: RemotePort,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct RemotePort {
    transmitting: Option<bool>,
    use_compression: Option<bool>,
    concurrently_schedulable_task_count: Option<Scalar>,
    batch_settings: Option<BatchSettings>,
}

#[derive(Deserialize, JsonSchema)]
struct BatchSettings {
    count: Option<Scalar>,
    size: Option<Scalar>,
    duration: Option<Scalar>,
}

pub fn routes(table: &mut Table) {
    for role in [Role::RemoteInput, Role::RemoteOutput] {
        let (line, noun) =
            (format!("PUT /remote-process-groups/{{id}}/{}/{{portId}}", words(role).segment), words(role).noun);
        let change = move |call, body| change_port(call, role, body);
        table
            .add_json(&line, Need::On(Right::Modify, Role::RemoteGroup), &format!("Change one {noun}"), change)
            .changing();
        let switch = move |call, body: RunStatus| {
            let (use_compression, concurrently_schedulable_task_count, batch_settings) = (None, None, None);
            let transmitting = Some(body.state.is_on());
            let port =
                RemotePort { transmitting, use_compression, concurrently_schedulable_task_count, batch_settings };
            change_port(call, role, RemotePortEntity { revision: body.revision, remote_process_group_port: port })
        };
        let (line, need) = (format!("{line}/run-status"), Need::On(Right::Operate, Role::RemoteGroup));
        table.add_json(&line, need, &format!("Start or stop one {noun}"), switch).changing();
    }
}

impl Edit for RemoteGroup {
    async fn complete(&mut self, call: &Call) {
        let present = call.subject(Role::RemoteGroup).ok().and_then(|item| match item.element {
            Element::RemoteGroup(it) => Some(it.urls.clone()),
            _ => None,
        });
        let urls = self.urls().or(present).into_iter().flatten().map(|url| url.value);
        let mut remote =
            nifi::Remote::new(urls.filter(|url| nifi::Remote::check(url).is_ok()).collect(), "", nifi::Protocol::Http);
        remote.tls = call.control.setup.site.tls.clone();
        let found = off_thread(move || discover(&remote)).await;
        self.found = found.into_iter().map(|(direction, id, name)| (direction, Some(id), name)).collect();
    }

    fn apply(mut self, call: &Call, draft: &mut Draft, at: &Address) -> Result<()> {
        let remote = &mut draft.flow.group_mut(&at.group).remote_groups[at.place];
        set(&mut remote.urls, self.urls());
        let first = remote.urls.first().ok_or_else(|| Refusal::invalid("`targetUris` must be given."))?;
        if remote.identity.name.is_empty() {
            remote.identity.name = first.clone();
            remote.transport = if first.starts_with("http") { Transport::Raw } else { Transport::Quic };
        }
        self.naming.apply(&mut remote.identity)?;
        set_choice(&mut remote.transport, self.transport_protocol)?;
        set(&mut remote.timeout, self.communications_timeout);
        set(&mut remote.yield_duration, self.yield_duration);
        set_or_clear(&mut remote.network_interface, self.local_network_interface);
        if self.proxy_host.is_some_and(|host| !host.is_empty()) {
            return Err(Refusal::invalid("Site-to-site through a proxy is not supported."));
        }
        if let Some(RemoteContents { input_ports, output_ports }) = self.contents {
            for (direction, ports) in [(Direction::Input, input_ports), (Direction::Output, output_ports)] {
                self.found.extend(ports.into_iter().flatten().map(|port| (direction, None, port.name)));
            }
        }
        for (direction, target, name) in self.found {
            let ports = if direction == Direction::Input { &mut remote.input_ports } else { &mut remote.output_ports };
            if ports.iter().all(|port| port.identity.name.value != name) {
                let identity = Identity { id: new_id().into(), name: name.into(), ..Identity::default() };
                draft.stopped.insert(identity.id.to_string());
                ports.push(model::RemotePort { identity, target_id: target.map(Into::into), ..Default::default() });
            }
        }
        match (call.flow.get(&remote.identity.id), self.transmitting) {
            (Some(item), Some(wanted)) if wanted != is_transmitting(item) => State::from(wanted).apply(draft, at),
            _ => Ok(()),
        }
    }
}

impl RemoteGroup {
    fn urls(&self) -> Option<Vec<model::Text>> {
        let list = self.target_uris.as_ref().or(self.target_uri.as_ref())?;
        Some(distinct(list.split(',').map(|url| url.trim().into()).collect()))
    }
}

/// A NiFi that does not answer has no ports for now. It is asked again whenever its group is changed.
fn discover(remote: &nifi::Remote) -> Vec<(Direction, String, String)> {
    const PATIENCE: Duration = Duration::from_secs(3);
    let asked = Tokio::block_on(async { tokio::time::timeout(PATIENCE, remote.ports(&Context::new(Tokio))).await });
    match asked {
        Ok(Ok(Ok(ports))) => return ports,
        Ok(Ok(Err(error))) => tracing::warn!("cannot list the ports of {:?}: {error}", remote.urls),
        _ => tracing::warn!("cannot list the ports of {:?}: it did not answer in time", remote.urls),
    }
    vec![]
}

/// As in NiFi, the revision is the remote group's.
async fn change_port(mut call: Call, role: Role, body: RemotePortEntity) -> Reply {
    let (group, item) = (call.subject(Role::RemoteGroup)?, call.find(role, call.part("portId"))?);
    if item.parent().map(Item::id) != Some(group.id()) {
        return Err(Refusal::absent("That port is another remote process group's."));
    }
    let (mut draft, at, given) =
        (revised(&call, group, body.revision)?, item.address(), body.remote_process_group_port);
    let remote = &mut draft.flow.group_mut(&at.group).remote_groups[at.remote];
    let port =
        &mut if role == Role::RemoteInput { &mut remote.input_ports } else { &mut remote.output_ports }[at.place];
    set(&mut port.compress, given.use_compression);
    set(&mut port.concurrent_tasks, given.concurrently_schedulable_task_count);
    if let Some(BatchSettings { count, size, duration }) = given.batch_settings {
        let settings = [count, size, duration].map(|it| it.map(model::Text::from).filter(|text| !text.is_empty()));
        [port.batch_count, port.batch_size, port.batch_duration] = settings;
    }
    given.transmitting.map_or(Ok(()), |wanted| State::from(wanted).apply(&mut draft, at))?;
    call.commit(draft).await?;
    let (group, item) = (call.subject(Role::RemoteGroup)?, call.find(role, call.part("portId"))?);
    let port = call.caller.may(Right::View, item).then(|| call.component(item));
    Ok(Json(
        json!({ "id": item.id(), "revision": revision(group), "permissions": call.permissions(item), "remoteProcessGroupPort": port }),
    ))
}

pub fn is_transmitting(item: Item<'_>) -> bool {
    item.contents().into_iter().any(port_transmits)
}

fn port_transmits(port: Item<'_>) -> bool {
    port.state() == RunState::Running && port.connections().next().is_some()
}

pub fn describe(call: &Call, item: Item<'_>, remote: &model::RemoteGroup) -> Value {
    let ports = |role| Vec::from_iter(item.children(role).map(|port| call.component(port)));
    let active = |role, wanted| item.children(role).filter(|port| port_transmits(*port) == wanted).count();
    json!({
        "targetUri": remote.urls.first().map(model::Text::as_str),
        "targetUris": texts(&remote.urls).join(","),
        "targetSecure": remote.urls.iter().all(|url| !url.starts_with("http:")),
        "transportProtocol": remote.transport.nifi_word(),
        "communicationsTimeout": *remote.timeout,
        "yieldDuration": *remote.yield_duration,
        "transmitting": is_transmitting(item),
        "inputPortCount": remote.input_ports.len(),
        "outputPortCount": remote.output_ports.len(),
        "activeRemoteInputPortCount": active(Role::RemoteInput, true),
        "inactiveRemoteInputPortCount": active(Role::RemoteInput, false),
        "activeRemoteOutputPortCount": active(Role::RemoteOutput, true),
        "inactiveRemoteOutputPortCount": active(Role::RemoteOutput, false),
        "contents": { "inputPorts": ports(Role::RemoteInput), "outputPorts": ports(Role::RemoteOutput) },
    })
}

pub fn describe_port(item: Item<'_>, port: &model::RemotePort) -> Value {
    json!({
        "groupId": item.parent().map(Item::id),
        "targetId": port.target_id.as_deref(),
        "transmitting": port_transmits(item),
        "connected": item.connections().next().is_some(),
        "useCompression": port.compress,
        "concurrentlySchedulableTaskCount": number(&port.concurrent_tasks),
        "batchSettings": {
            "count": port.batch_count.as_deref().and_then(number),
            "size": port.batch_size.as_deref(),
            "duration": port.batch_duration.as_deref(),
        },
    })
}
