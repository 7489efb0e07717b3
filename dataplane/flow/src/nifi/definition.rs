//! Writes a flow definition that NiFi 2 imports.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use crate::cron::Cron;
use crate::model::*;
use crate::problem::Report;
use crate::{Kind, Problem, Scope, scopes};

/// What NiFi calls a type.
#[derive(Clone, Debug, Default)]
pub struct NifiType {
    pub class: String,
    pub bundle: Bundle,
    /// Every spelling of the properties that refer to a service. NiFi wants ids there, where the model may have names.
    pub service_properties: Vec<String>,
    /// For other spellings of a property, the one that the bundle's version knows.
    pub keys: HashMap<String, String>,
}

/// The definition's JSON, and whatever NiFi cannot be told. Ids stay as they are, and the values of sensitive
/// parameters are left out. A type that `nifi_type` does not know keeps its own class and bundle, if it has them.
pub fn write_definition(flow: &Flow, nifi_type: &dyn Fn(&str) -> Option<NifiType>) -> (String, Vec<Problem>) {
    let mut shared = flow.clone();
    crate::element::share_parameters(&mut shared.root, None, &mut shared.contexts);
    let flow = &shared;
    let scopes = scopes(flow, &[]).0;
    let mut writer = Writer {
        flow,
        nifi_type,
        scopes: scopes.iter().map(|scope| (scope.group as *const Group, scope)).collect(),
        placed: 0,
        report: Report::default(),
    };
    for name in flow.root.reporting_tasks.iter().map(|task| &task.identity.name) {
        writer.report.problem(name, Kind::Unsupported, name.at, "a flow definition holds no reporting tasks");
    }
    let contents = writer.group(&flow.root, None, None);
    let external = flow.external_services.iter();
    let external: Map<_, _> =
        external.map(|name| (name.to_string(), json!({ "identifier": **name, "name": **name }))).collect();
    let definition = json!({
        "flowContents": contents,
        "externalControllerServices": external,
        "parameterContexts": Map::from_iter(flow.contexts.iter().map(|it| (it.name.to_string(), context(it)))),
        "parameterProviders": {},
        "flowEncodingVersion": "1.0",
    });
    (format!("{definition:#}\n"), writer.report.finish().0)
}

struct Writer<'w> {
    flow: &'w Flow,
    nifi_type: &'w dyn Fn(&str) -> Option<NifiType>,
    scopes: HashMap<*const Group, &'w Scope<'w>>,
    /// How many components of the current group were given a position for lack of their own.
    placed: i32,
    report: Report,
}

impl Writer<'_> {
    fn group(&mut self, group: &Group, parent: Option<&Group>, outer_context: Option<&str>) -> Value {
        let scope = self.scopes[&(group as *const Group)];
        let identity = self.identity(&group.identity, parent.map(|parent| &parent.identity), "PROCESS_GROUP");
        // NiFi's groups inherit no context.
        let context = group.context.as_deref().or(outer_context);
        if let Some((name, _)) = group.variables.first() {
            self.report.problem(
                &scope.path,
                Kind::Unsupported,
                name.at,
                "NiFi 2 has no variables; make them parameters",
            );
        }
        let outer_placed = std::mem::take(&mut self.placed);
        let (owner, ends) = (Some(&group.identity), ends(group));
        let defaults = &group.connection_defaults;
        let settings = json!({
            "parameterContextName": context,
            "variables": Map::from_iter(group.variables.iter().map(|(name, value)| (name.to_string(), json!(**value)))),
            "flowFileConcurrency": group.concurrency.nifi_word(),
            "flowFileOutboundPolicy": group.outbound_policy.nifi_word(),
            "executionEngine": group.engine.nifi_word(),
            "scheduledState": state(group.stateless.enabled),
            "maxConcurrentTasks": self.number(scope, &group.stateless.concurrent_tasks),
            "statelessFlowTimeout": *group.stateless.timeout,
            "statelessContentStorageLocation": scope.is_in_memory().then_some(ContentStorage::Memory.nifi_word()),
            "defaultBackPressureObjectThreshold": self.number(scope, &defaults.back_pressure_count),
            "defaultBackPressureDataSizeThreshold": resolved(scope, &defaults.back_pressure_size),
            "defaultFlowFileExpiration": resolved(scope, &defaults.expiration),
        });
        let labels = group.labels.iter().enumerate().map(|(index, item)| label(item, &group.identity.id, index));
        let contents = json!({
            "inputPorts": list(&group.input_ports, |port| self.port(scope, port, "INPUT_PORT")),
            "processors": list(&group.processors, |processor| self.processor(scope, processor)),
            "funnels": list(&group.funnels, |funnel| self.identity(funnel, owner, "FUNNEL")),
            "processGroups": list(&group.groups, |child| self.group(child, Some(group), context)),
            "remoteProcessGroups": list(&group.remote_groups, |remote| self.remote_group(scope, remote)),
            "outputPorts": list(&group.output_ports, |port| self.port(scope, port, "OUTPUT_PORT")),
            "controllerServices": list(&group.services, |service| self.service(scope, service)),
            "connections": list(&group.connections, |connection| self.connection(scope, connection, &ends)),
            "labels": Vec::from_iter(labels),
        });
        self.placed = outer_placed;
        join([identity, settings, contents])
    }

    fn identity(&mut self, identity: &Identity, owner: Option<&Identity>, kind: &str) -> Value {
        let position = identity.position.unwrap_or_else(|| {
            self.placed += 1;
            Point { x: 0, y: (self.placed - 1).saturating_mul(240) }
        });
        json!({
            "identifier": *identity.id,
            "name": *identity.name,
            "comments": identity.comments.as_deref().unwrap_or_default(),
            "position": point(position),
            "componentType": kind,
            "groupIdentifier": owner.map(|owner| owner.id.as_str()),
        })
    }

    fn extension(&self, scope: &Scope, identity: &Identity, extension: &Extension) -> Value {
        let known = (self.nifi_type)(&extension.type_name);
        if known.is_none() && extension.bundle.is_none() && !extension.type_name.contains('.') {
            let message = format!("NiFi has no type `{}`", extension.type_name);
            self.report.problem(&path(&scope.path, &identity.name), Kind::Unsupported, extension.type_name.at, message);
        }
        let (mut properties, mut descriptors) = (Map::new(), Map::new());
        for Property { name, value } in &extension.properties {
            let may_refer = known.as_ref().is_none_or(|known| known.service_properties.contains(&name.value));
            let service = value.as_ref().filter(|_| may_refer).and_then(|value| {
                let reference = resolved(scope, value);
                let external = self.flow.external_services.iter().find(|name| name.value == reference);
                scope.service(&reference).map(|service| &service.identity.id).or(external)
            });
            let name = known.as_ref().and_then(|known| known.keys.get(name.as_str())).unwrap_or(&name.value);
            let mut descriptor = json!({ "name": name, "displayName": name });
            if service.is_some() {
                descriptor["identifiesControllerService"] = true.into();
                descriptors.insert(name.to_string(), descriptor);
            } else if extension.sensitive.iter().any(|listed| listed.value == *name) {
                (descriptor["sensitive"], descriptor["dynamic"]) = (true.into(), true.into());
                descriptors.insert(name.to_string(), descriptor);
            }
            properties.insert(name.to_string(), json!(service.or(value.as_ref()).map(Text::as_str)));
        }
        let (class, bundle) = match known {
            Some(known) => (known.class, Some(known.bundle)),
            None => (extension.type_name.to_string(), extension.bundle.clone()),
        };
        // NiFi needs coordinates, and settles for another bundle when it has the class in just one.
        let Bundle { group, artifact, version } = bundle.unwrap_or(Bundle {
            group: "default".into(),
            artifact: "unknown".into(),
            version: "unversioned".into(),
        });
        json!({
            "type": class,
            "bundle": { "group": group, "artifact": artifact, "version": version },
            "properties": properties,
            "propertyDescriptors": descriptors,
            "annotationData": extension.annotation_data.as_deref(),
            "bulletinLevel": extension.bulletin_level.nifi_word(),
        })
    }

    fn service(&mut self, scope: &Scope, service: &Service) -> Value {
        let identity =
            Identity { position: Some(service.identity.position.unwrap_or_default()), ..service.identity.clone() };
        join([
            self.identity(&identity, Some(&scope.group.identity), "CONTROLLER_SERVICE"),
            self.extension(scope, &identity, &service.extension),
            json!({ "scheduledState": state(service.enabled), "controllerServiceApis": [] }),
        ])
    }

    fn processor(&mut self, scope: &Scope, processor: &Processor) -> Value {
        let (strategy, period) = match &processor.schedule {
            Schedule::Timer(period) => ("TIMER_DRIVEN", period.to_string()),
            Schedule::Cron { expression, dialect } => ("CRON_DRIVEN", self.cron(scope, expression, *dialect)),
        };
        let retry = processor.retry.clone().unwrap_or_default();
        let settings = json!({
            "scheduledState": state(processor.enabled),
            "schedulingStrategy": strategy,
            "schedulingPeriod": period,
            "executionNode": if processor.primary_node_only { "PRIMARY" } else { "ALL" },
            "concurrentlySchedulableTaskCount": self.number(scope, &processor.concurrent_tasks),
            "runDurationMillis": self.millis(scope, &processor.run_duration),
            "penaltyDuration": resolved(scope, &processor.penalty),
            "yieldDuration": resolved(scope, &processor.yield_duration),
            "autoTerminatedRelationships": texts(&processor.auto_terminated),
            "retriedRelationships": texts(&retry.relationships),
            "retryCount": self.number(scope, &retry.attempts),
            "backoffMechanism": retry.backoff.nifi_word(),
            "maxBackoffPeriod": resolved(scope, &retry.max_backoff),
            "style": {},
        });
        let identity = self.identity(&processor.identity, Some(&scope.group.identity), "PROCESSOR");
        join([identity, self.extension(scope, &processor.identity, &processor.extension), settings])
    }

    fn cron(&self, scope: &Scope, expression: &Text, dialect: CronDialect) -> String {
        let text = resolved(scope, expression);
        let meant = Cron::parse(&text, dialect);
        if dialect == CronDialect::Spring || meant == Cron::parse(&text, CronDialect::Spring) {
            return expression.to_string();
        }
        meant.ok().and_then(|cron| cron.portable()).unwrap_or_else(|| {
            let message = format!("the schedule `{expression}` cannot be written in NiFi 2's cron, which has no years");
            self.report.problem(&scope.path, Kind::Unsupported, expression.at, message);
            text
        })
    }

    fn port(&mut self, scope: &Scope, port: &Port, kind: &str) -> Value {
        if let Some(first) = port.allow.first() {
            let message = "NiFi keeps who may use a port in its policies; remove `allow`, and add a policy there";
            self.report.problem(&path(&scope.path, &port.identity.name), Kind::Unsupported, first.at, message);
        }
        let settings = json!({
            "type": kind,
            "scheduledState": state(port.enabled),
            "allowRemoteAccess": port.public,
            "portFunction": if port.failure { "FAILURE" } else { "STANDARD" },
            "concurrentlySchedulableTaskCount": self.number(scope, &port.concurrent_tasks),
        });
        join([self.identity(&port.identity, Some(&scope.group.identity), kind), settings])
    }

    fn remote_group(&mut self, scope: &Scope, remote: &RemoteGroup) -> Value {
        if remote.transport == Transport::Quic {
            let (name, message) = (&remote.identity.name, "NiFi has no QUIC; set `protocol` to raw or http");
            self.report.problem(&path(&scope.path, name), Kind::Unsupported, name.at, message);
        }
        let proxy = remote.proxy.as_ref();
        let settings = json!({
            "targetUris": Vec::from_iter(remote.urls.iter().map(|url| resolved(scope, url))).join(","),
            "transportProtocol": remote.transport.nifi_word(),
            "communicationsTimeout": resolved(scope, &remote.timeout),
            "yieldDuration": resolved(scope, &remote.yield_duration),
            "localNetworkInterface": remote.network_interface.as_deref(),
            "proxyHost": proxy.map(|proxy| resolved(scope, &proxy.host)),
            "proxyPort": proxy.and_then(|proxy| proxy.port.as_ref()).map(|port| self.number(scope, port)),
            "proxyUser": proxy.and_then(|proxy| proxy.user.as_deref()),
            "proxyPassword": proxy.and_then(|proxy| proxy.password.as_deref()),
            "inputPorts": list(&remote.input_ports, |p| self.remote_port(scope, remote, p, "REMOTE_INPUT_PORT")),
            "outputPorts": list(&remote.output_ports, |p| self.remote_port(scope, remote, p, "REMOTE_OUTPUT_PORT")),
        });
        join([self.identity(&remote.identity, Some(&scope.group.identity), "REMOTE_PROCESS_GROUP"), settings])
    }

    fn remote_port(&self, scope: &Scope, remote: &RemoteGroup, port: &RemotePort, kind: &str) -> Value {
        json!({
            "identifier": *port.identity.id,
            "name": *port.identity.name,
            "comments": port.identity.comments.as_deref(),
            "componentType": kind,
            "groupIdentifier": *remote.identity.id,
            "remoteGroupId": *remote.identity.id,
            "targetId": port.target_id.as_deref(),
            "scheduledState": state(port.enabled),
            "concurrentlySchedulableTaskCount": self.number(scope, &port.concurrent_tasks),
            "useCompression": port.compress,
            "batchSize": {
                "count": port.batch_count.as_ref().map(|count| self.number(scope, count)),
                "size": port.batch_size.as_ref().map(|size| resolved(scope, size)),
                "duration": port.batch_duration.as_ref().map(|duration| resolved(scope, duration)),
            },
        })
    }

    fn connection(&self, scope: &Scope, connection: &Connection, ends: &HashMap<&str, Value>) -> Value {
        let relationships =
            if connection.relationships.is_empty() { vec![""] } else { texts(&connection.relationships) };
        json!({
            "identifier": *connection.id,
            "name": connection.name.as_deref().unwrap_or_default(),
            "componentType": "CONNECTION",
            "groupIdentifier": *scope.group.identity.id,
            "source": ends.get(connection.source.as_str()),
            "destination": ends.get(connection.destination.as_str()),
            "selectedRelationships": relationships,
            "backPressureObjectThreshold": self.number(scope, &connection.limits.back_pressure_count),
            "backPressureDataSizeThreshold": resolved(scope, &connection.limits.back_pressure_size),
            "flowFileExpiration": resolved(scope, &connection.limits.expiration),
            "prioritizers": list(&connection.prioritizers, |prioritizer| json!(Prioritizer::class(prioritizer))),
            "loadBalanceStrategy": connection.load_balance.nifi_word(),
            "partitioningAttribute": connection.partition_attribute.as_deref().unwrap_or_default(),
            "loadBalanceCompression": connection.load_balance_compression.nifi_word(),
            "bends": list(&connection.bends, |bend| point(*bend)),
            "labelIndex": 0,
            "zIndex": 0,
        })
    }

    fn number(&self, scope: &Scope, text: &Text) -> u64 {
        resolved(scope, text).trim().parse().unwrap_or_else(|_| {
            self.report.invalid(&scope.path, text.at, format!("`{text}` is not a whole number"));
            0
        })
    }

    fn millis(&self, scope: &Scope, text: &Text) -> i128 {
        let duration = resolved(scope, text).parse::<jiff::SignedDuration>();
        duration.map(|duration| duration.as_millis()).unwrap_or_else(|_| {
            self.report.invalid(&scope.path, text.at, format!("`{text}` is not a run duration, such as `25 ms`"));
            0
        })
    }
}

/// NiFi takes parameters only in properties and schedules, so elsewhere their values are written, unless secret.
fn resolved(scope: &Scope, text: &Text) -> String {
    let is_secret = crate::parameters::references(text).any(|name| scope.lookup.is_sensitive(name));
    scope.lookup.substitute(text).ok().flatten().filter(|_| !is_secret).unwrap_or_else(|| text.to_string())
}

/// How the connections of `group` describe each component that they can reach.
fn ends(group: &Group) -> HashMap<&str, Value> {
    let mut ends = Vec::new();
    ends.extend(group.processors.iter().map(|processor| (&processor.identity, "PROCESSOR", &group.identity)));
    ends.extend(group.funnels.iter().map(|funnel| (funnel, "FUNNEL", &group.identity)));
    for owner in group.groups.iter().chain([group]) {
        ends.extend(owner.input_ports.iter().map(|port| (&port.identity, "INPUT_PORT", &owner.identity)));
        ends.extend(owner.output_ports.iter().map(|port| (&port.identity, "OUTPUT_PORT", &owner.identity)));
    }
    for owner in &group.remote_groups {
        ends.extend(owner.input_ports.iter().map(|port| (&port.identity, "REMOTE_INPUT_PORT", &owner.identity)));
        ends.extend(owner.output_ports.iter().map(|port| (&port.identity, "REMOTE_OUTPUT_PORT", &owner.identity)));
    }
    let describe = |end: &Identity, kind, owner: &Identity| {
        json!({
            "id": *end.id,
            "type": kind,
            "groupId": *owner.id,
            "name": *end.name,
        })
    };
    ends.into_iter().map(|(end, kind, owner)| (end.id.as_str(), describe(end, kind, owner))).collect()
}

fn context(context: &ParameterContext) -> Value {
    let parameter = |parameter: &Parameter| {
        json!({
            "name": *parameter.name,
            "description": parameter.description.as_deref().unwrap_or_default(),
            "sensitive": parameter.sensitive,
            "value": parameter.value.as_deref().filter(|_| !parameter.sensitive),
        })
    };
    json!({
        "name": *context.name,
        "description": context.description.as_deref(),
        "componentType": "PARAMETER_CONTEXT",
        "inheritedParameterContexts": texts(&context.inherits),
        "parameters": list(&context.parameters, parameter),
    })
}

fn label(label: &Label, group_id: &str, index: usize) -> Value {
    let size = label.size.unwrap_or(Point { x: 240, y: 80 });
    json!({
        "identifier": label.id.as_ref().map_or_else(|| crate::element::label_id(group_id, index), Text::to_string),
        "componentType": "LABEL",
        "groupIdentifier": group_id,
        "label": *label.text,
        "position": point(label.position.unwrap_or(Point { x: -400, y: 0 })),
        "width": size.x,
        "height": size.y,
        "style": {},
        "zIndex": 0,
    })
}

fn state(enabled: bool) -> &'static str {
    if enabled { "ENABLED" } else { "DISABLED" }
}

fn point(point: Point) -> Value {
    json!({ "x": point.x, "y": point.y })
}

fn texts(texts: &[Text]) -> Vec<&str> {
    texts.iter().map(Text::as_str).collect()
}

fn list<T>(items: &[T], write: impl FnMut(&T) -> Value) -> Value {
    items.iter().map(write).collect()
}

fn join<const N: usize>(parts: [Value; N]) -> Value {
    let fields = |part| if let Value::Object(fields) = part { fields } else { Map::new() };
    Value::Object(parts.into_iter().flat_map(fields).collect())
}
