//! Reads the components of a flow from native YAML.

use super::routes::{self, Wiring};
use crate::document::{Entry, Fields, Node, Value};
use crate::model::*;
use crate::problem::Report;

pub fn read(root: &Node, report: &Report) -> Flow {
    let mut fields = Fields::new(root, "", report);
    let identity = Identity {
        name: fields.or("name", "flow"),
        id: fields.or("id", ROOT_ID),
        comments: fields.filled("comments"),
        position: point(&mut fields, "position"),
    };
    let contexts = fields.entries("parameter-contexts").iter().map(|entry| context(entry, report)).collect();
    let external_services = fields.texts("external-services");
    let mut root = group(&mut fields, identity, &QueueLimits::default()).group;
    root.reporting_tasks = components(&mut fields, "reporting-tasks", |fields, _, identity| ReportingTask {
        identity,
        extension: extension(fields),
        enabled: fields.flag("enabled").unwrap_or(true),
        schedule: schedule(fields).unwrap_or(ReportingTask::default().schedule),
    });
    // Somewhere to keep anchors.
    fields.node("definitions");
    fields.refuse_unknown();
    Flow { root, contexts, external_services }
}

/// A group, with the keys by which its parent's routes name its ports.
struct Nested<'a> {
    group: Group,
    input_keys: &'a [Entry],
    output_keys: &'a [Entry],
}

fn group<'a>(fields: &mut Fields<'a>, identity: Identity, inherited: &QueueLimits) -> Nested<'a> {
    let mut group = Group {
        identity,
        parameters: parameters(fields),
        context: fields.filled("parameter-context"),
        variables: variables(fields),
        concurrency: fields.choice("flowfile-concurrency").unwrap_or_default(),
        outbound_policy: fields.choice("outbound-policy").unwrap_or_default(),
        engine: fields.choice("engine").unwrap_or_default(),
        stateless: section(fields, "stateless", stateless).unwrap_or_default(),
        versioning: section(fields, "version-control", |fields| Versioning {
            bucket: fields.required("bucket"),
            flow: fields.required("flow"),
            version: fields.required("version"),
        }),
        connection_defaults: section(fields, "connection-defaults", |fields| routes::limits(fields, inherited))
            .unwrap_or_else(|| inherited.clone()),
        labels: fields.each("labels").into_iter().map(|node| label(fields.nested(node))).collect(),
        ..Group::default()
    };
    let mut wiring = Wiring::new(fields.report);
    group.services = components(fields, "services", |fields, _, identity| Service {
        identity,
        extension: extension(fields),
        enabled: fields.flag("enabled").unwrap_or(true),
    });
    group.processors = components(fields, "processors", |fields, key, identity| {
        wiring.target(key.to_string(), &identity.id, fields);
        let auto_terminated = wiring.relationships(fields, &identity.id);
        Processor { identity, auto_terminated, ..processor(fields) }
    });
    group.input_ports = components(fields, "input-ports", |fields, _, identity| {
        wiring.outlet(fields, &identity.id);
        port(fields, identity, false)
    });
    group.output_ports = components(fields, "output-ports", |fields, key, identity| {
        wiring.target(key.to_string(), &identity.id, fields);
        let failure = fields.flag("failure").unwrap_or(false);
        port(fields, identity, failure)
    });
    group.funnels = components(fields, "funnels", |fields, key, identity| {
        wiring.target(key.to_string(), &identity.id, fields);
        wiring.outlet(fields, &identity.id);
        identity
    });
    group.remote_groups = components(fields, "remote-groups", |fields, key, identity| {
        let remote = remote_group(fields, identity);
        let inputs = fields.entries("input-ports").iter().zip(remote.input_ports.iter().map(|port| &port.identity));
        let outputs = fields.entries("output-ports").iter().zip(remote.output_ports.iter().map(|port| &port.identity));
        wiring.ports(fields, key, inputs, outputs);
        remote
    });
    group.groups = components(fields, "groups", |fields, key, identity| {
        let child = self::group(fields, identity, &group.connection_defaults);
        let inputs = child.input_keys.iter().zip(child.group.input_ports.iter().map(|port| &port.identity));
        let outputs = child.output_keys.iter().zip(child.group.output_ports.iter().map(|port| &port.identity));
        wiring.ports(fields, key, inputs, outputs);
        child.group
    });
    group.connections = wiring.connect(&group.connection_defaults);
    Nested { group, input_keys: fields.entries("input-ports"), output_keys: fields.entries("output-ports") }
}

/// Reads a map of components by name.
fn components<'a, T>(
    parent: &mut Fields<'a>,
    section: &'static str,
    mut read: impl FnMut(&mut Fields<'a>, &'a Text, Identity) -> T,
) -> Vec<T> {
    let entries = parent.entries(section);
    let component = |(key, node): &'a Entry| {
        let path = path(&parent.component, key);
        let mut fields = Fields::new(node, &path, parent.report);
        fields.at = key.at;
        if key.trim().is_empty() {
            parent.invalid(key.at, format!("a name under `{section}` is empty"));
        }
        let identity = Identity {
            id: fields.or("id", Text::new(path, key.at)),
            name: fields.text("name").unwrap_or_else(|| key.clone()),
            comments: fields.filled("comments"),
            position: point(&mut fields, "position"),
        };
        let component = read(&mut fields, key, identity);
        fields.refuse_unknown();
        component
    };
    entries.iter().map(component).collect()
}

fn section<'a, T>(parent: &mut Fields<'a>, key: &'static str, read: impl FnOnce(&mut Fields<'a>) -> T) -> Option<T> {
    let node = parent.node(key)?;
    let mut fields = parent.nested(node);
    let section = read(&mut fields);
    fields.refuse_unknown();
    Some(section)
}

fn context((name, node): &Entry, report: &Report) -> ParameterContext {
    let mut fields = Fields::new(node, name, report);
    let context = ParameterContext {
        id: fields.filled("id"),
        provider: provider(&mut fields),
        name: name.clone(),
        description: fields.filled("description"),
        inherits: fields.texts("inherits"),
        parameters: parameters(&mut fields),
    };
    fields.refuse_unknown();
    context
}

fn provider(fields: &mut Fields) -> Option<Provider> {
    match (fields.filled("provider"), fields.filled("directory")) {
        (None, None) => None,
        (Some(word), None) if word == "environment" => Some(Provider::Environment),
        (Some(word), Some(directory)) if word == "files" => Some(Provider::Files(directory)),
        (word, directory) => {
            let at = word.or(directory).map_or(fields.at, |text| text.at);
            fields.invalid(at, "`provider` is `environment`, or `files` with a `directory`");
            None
        }
    }
}

fn parameters<'a>(parent: &mut Fields<'a>) -> Vec<Parameter> {
    let entries = parent.entries("parameters");
    let parameter = |(name, node): &'a Entry| {
        if !matches!(node.value, Value::Map(_)) {
            return Parameter { name: name.clone(), value: parent.scalar(name, node), ..Parameter::default() };
        }
        let mut fields = parent.nested(node);
        let parameter = Parameter {
            name: name.clone(),
            value: fields.text("value"),
            sensitive: fields.flag("sensitive").unwrap_or(false),
            required: fields.flag("required").unwrap_or(false),
            description: fields.filled("description"),
        };
        fields.refuse_unknown();
        parameter
    };
    entries.iter().map(parameter).collect()
}

fn variables(fields: &mut Fields) -> Vec<(Text, Text)> {
    let entries = fields.entries("variables");
    entries.iter().filter_map(|(name, node)| Some((name.clone(), fields.scalar(name, node)?))).collect()
}

fn stateless(fields: &mut Fields) -> Stateless {
    let default = Stateless::default();
    Stateless {
        enabled: fields.flag("enabled").unwrap_or(true),
        concurrent_tasks: fields.or("concurrent-tasks", default.concurrent_tasks),
        timeout: fields.or("timeout", default.timeout),
        content: fields.choice("content").unwrap_or_default(),
    }
}

fn extension(fields: &mut Fields) -> Extension {
    let properties = fields.entries("properties").iter();
    Extension {
        properties: properties
            .map(|(name, node)| Property { name: name.clone(), value: fields.scalar(name, node) })
            .collect(),
        sensitive: fields.texts("sensitive"),
        type_name: fields.required("type"),
        bundle: bundle(fields),
        annotation_data: fields.filled("annotation-data"),
        bulletin_level: fields.choice("bulletin-level").unwrap_or_default(),
    }
}

fn bundle(fields: &mut Fields) -> Option<Bundle> {
    let text = fields.filled("bundle")?;
    let [group, artifact, version] = text.splitn(3, ':').collect::<Vec<_>>()[..] else {
        fields.invalid(text.at, format!("`bundle` is GROUP:ARTIFACT:VERSION, not `{text}`"));
        return None;
    };
    Some(Bundle { group: group.to_owned(), artifact: artifact.to_owned(), version: version.to_owned() })
}

fn processor(fields: &mut Fields) -> Processor {
    let default = Processor::default();
    Processor {
        extension: extension(fields),
        enabled: fields.flag("enabled").unwrap_or(true),
        schedule: schedule(fields).unwrap_or_default(),
        concurrent_tasks: fields.or("concurrent-tasks", default.concurrent_tasks),
        run_duration: fields.or("run-duration", default.run_duration),
        penalty: fields.or("penalty", default.penalty),
        yield_duration: fields.or("yield", default.yield_duration),
        primary_node_only: fields.flag("primary-node-only").unwrap_or(false),
        retry: section(fields, "retry", retry),
        ..default
    }
}

fn schedule(fields: &mut Fields) -> Option<Schedule> {
    let (period, cron, dialect) = (fields.filled("schedule"), fields.filled("cron"), fields.choice("cron-dialect"));
    if let (Some(period), Some(_)) = (&period, &cron) {
        fields.invalid(period.at, "a component has a `schedule` or a `cron`, not both");
    }
    if cron.is_none() && dialect.is_some() {
        fields.invalid(fields.at, "`cron-dialect` needs a `cron`");
    }
    let cron = cron.map(|expression| Schedule::Cron { expression, dialect: dialect.unwrap_or_default() });
    cron.or(period.map(Schedule::Timer))
}

fn retry(fields: &mut Fields) -> Retry {
    let default = Retry::default();
    let relationships = fields.texts("relationships");
    if relationships.is_empty() {
        fields.invalid(fields.at, "`retry` needs the `relationships` to retry");
    }
    Retry {
        relationships,
        attempts: fields.or("attempts", default.attempts),
        backoff: fields.choice("back-off").unwrap_or_default(),
        max_backoff: fields.or("max-back-off", default.max_backoff),
    }
}

fn port(fields: &mut Fields, identity: Identity, failure: bool) -> Port {
    let (public, allow) = (fields.flag("public").unwrap_or(false), fields.texts("allow"));
    match fields.node("allow") {
        Some(node) if !public => fields.invalid(node.at, "`allow` needs `public: true`"),
        Some(node) if allow.is_empty() => fields.invalid(node.at, "`allow` lists nobody; set `enabled: false` instead"),
        _ => {}
    }
    Port {
        identity,
        enabled: fields.flag("enabled").unwrap_or(true),
        public,
        allow,
        failure,
        concurrent_tasks: fields.or("concurrent-tasks", "1"),
    }
}

fn remote_group(fields: &mut Fields, identity: Identity) -> RemoteGroup {
    let default = RemoteGroup::default();
    let urls = fields.texts("urls");
    if urls.is_empty() {
        fields.invalid(fields.at, "`urls` is missing");
    }
    RemoteGroup {
        identity,
        urls,
        transport: fields.choice("protocol").unwrap_or_default(),
        timeout: fields.or("timeout", default.timeout),
        yield_duration: fields.or("yield", default.yield_duration),
        network_interface: fields.filled("network-interface"),
        proxy: section(fields, "proxy", |fields| Proxy {
            host: fields.required("host"),
            port: fields.filled("port"),
            user: fields.filled("user"),
            password: fields.filled("password"),
        }),
        input_ports: components(fields, "input-ports", remote_port),
        output_ports: components(fields, "output-ports", remote_port),
    }
}

fn remote_port(fields: &mut Fields, _: &Text, identity: Identity) -> RemotePort {
    RemotePort {
        identity,
        target_id: fields.filled("target-id"),
        enabled: fields.flag("enabled").unwrap_or(true),
        concurrent_tasks: fields.or("concurrent-tasks", "1"),
        compress: fields.flag("compress").unwrap_or(false),
        batch_count: fields.filled("batch-count"),
        batch_size: fields.filled("batch-size"),
        batch_duration: fields.filled("batch-duration"),
        bandwidth: fields.filled("bandwidth"),
    }
}

fn label(mut fields: Fields) -> Label {
    let label = Label {
        id: fields.filled("id"),
        text: fields.text("text").unwrap_or_default(),
        position: point(&mut fields, "position"),
        size: point(&mut fields, "size"),
    };
    fields.refuse_unknown();
    label
}

fn point(fields: &mut Fields, key: &'static str) -> Option<Point> {
    let node = fields.node(key)?;
    routes::point(fields, node)
}
