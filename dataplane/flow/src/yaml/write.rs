//! Writes a flow as native YAML, leaving out every default.

use std::collections::HashMap;

use serde_json::{Map, Value, json};

use super::keys::Keys;
use super::{DROP, connection_id, emit};
use crate::Element;
use crate::model::*;

/// The same flow always gives the same text, and a flow that was read without problems reads back equal.
/// Sensitive values are written as the flow holds them.
pub fn write(flow: &Flow) -> String {
    let identity = &flow.root.identity;
    let mut out = Out::default();
    out.set("name", identity.name.as_str());
    out.changed("id", &identity.id, ROOT_ID);
    out.text("comments", &identity.comments);
    out.section("parameter-contexts", flow.contexts.iter().map(|c| (c.name.as_str(), context(c))).collect());
    out.texts("external-services", &flow.external_services);
    let keys = &Keys::new(&flow.root);
    group(&mut out, &flow.root, "", &QueueLimits::default(), keys);
    let tasks =
        Listed { here: "", keys }.map(&flow.root.reporting_tasks, |it| &it.identity, |out, it, _| task(out, it));
    out.section("reporting-tasks", tasks);
    out.point("position", identity.position);
    emit::document(&out.0)
}

/// An element's own settings, without the elements in it.
pub fn settings_of(element: Element<'_>) -> Map<String, Value> {
    let mut out = Out::default();
    out.changed("name", element.name(), "");
    if let Some(identity) = element.identity() {
        out.text("comments", &identity.comments);
        out.point("position", identity.position);
    }
    match element {
        Element::Group(it) => group_settings(&mut out, it, &QueueLimits::default()),
        Element::Processor(it) => {
            processor(&mut out, it);
            out.texts(DROP, &it.auto_terminated);
        }
        Element::Service(it) => service(&mut out, it),
        Element::ReportingTask(it) => task(&mut out, it),
        Element::InputPort(it) | Element::OutputPort(it) => port(&mut out, it),
        Element::Funnel(_) => {}
        Element::RemoteGroup(it) => remote_settings(&mut out, it),
        Element::RemoteInput(it) | Element::RemoteOutput(it) => remote_port(&mut out, it, ""),
        Element::Connection(it) => {
            out.set("from", it.source.as_str());
            out.set("to", it.destination.as_str());
            out.texts("relationships", &it.relationships);
            connection_settings(&mut out, it, &QueueLimits::default());
        }
        Element::Label(it) => out.0.extend(label(it).0),
        Element::Context(it) => out.0.extend(context(it).0),
    }
    out.0
}

fn group_settings(out: &mut Out, group: &Group, inherited: &QueueLimits) {
    out.text("parameter-context", &group.context);
    out.section("parameters", parameters(&group.parameters));
    out.section("variables", group.variables.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect());
    out.choice("flowfile-concurrency", group.concurrency);
    out.choice("outbound-policy", group.outbound_policy);
    out.choice("engine", group.engine);
    out.section("stateless", stateless(&group.stateless));
    if let Some(Versioning { bucket, flow, version }) = &group.versioning {
        out.section(
            "version-control",
            [("bucket", bucket), ("flow", flow), ("version", version)]
                .map(|it| (it.0, it.1.as_str()))
                .into_iter()
                .collect(),
        );
    }
    let mut defaults = Out::default();
    limits(&mut defaults, &group.connection_defaults, inherited);
    out.section("connection-defaults", defaults);
}

fn group(out: &mut Out, group: &Group, here: &str, inherited: &QueueLimits, keys: &Keys) {
    group_settings(out, group, inherited);
    let routes = Routes::new(group, keys);
    let listed = Listed { here, keys };
    out.section("services", listed.map(&group.services, |s| &s.identity, |out, item, _| service(out, item)));
    out.section(
        "input-ports",
        listed.map(
            &group.input_ports,
            |p| &p.identity,
            |out, input, _| {
                port(out, input);
                out.optional("route", routes.from(&input.identity));
            },
        ),
    );
    out.section(
        "processors",
        listed.map(
            &group.processors,
            |p| &p.identity,
            |out, item, _| {
                processor(out, item);
                out.section("routes", routes.of_processor(item));
            },
        ),
    );
    out.section(
        "funnels",
        listed.map(&group.funnels, |f| f, |out, funnel, _| out.optional("route", routes.from(funnel))),
    );
    out.section("output-ports", listed.map(&group.output_ports, |p| &p.identity, |out, output, _| port(out, output)));
    out.section(
        "remote-groups",
        listed.map(
            &group.remote_groups,
            |r| &r.identity,
            |out, remote, here| {
                remote_group(out, remote, Listed { here, keys });
                out.section("routes", routes.of_ports(remote.output_ports.iter().map(|port| &port.identity)));
            },
        ),
    );
    out.section(
        "groups",
        listed.map(
            &group.groups,
            |g| &g.identity,
            |out, child, here| {
                self::group(out, child, here, &group.connection_defaults, keys);
                out.section("routes", routes.of_ports(child.output_ports.iter().map(|port| &port.identity)));
            },
        ),
    );
    out.list("labels", group.labels.iter().map(label));
}

/// Writes the components of the group at `here` as a map by key.
#[derive(Clone, Copy)]
struct Listed<'a> {
    here: &'a str,
    keys: &'a Keys<'a>,
}

impl Listed<'_> {
    fn map<T>(self, items: &[T], identity: fn(&T) -> &Identity, write: impl Fn(&mut Out, &T, &str)) -> Out {
        let component = |item| {
            let identity = identity(item);
            let key = self.keys.of(identity);
            let path = path(self.here, key);
            let mut out = Out::default();
            out.changed("name", &identity.name, key);
            out.text("comments", &identity.comments);
            write(&mut out, item, &path);
            out.changed("id", &identity.id, &path);
            out.point("position", identity.position);
            (key, out)
        };
        items.iter().map(component).collect()
    }
}

/// The connections of one group, as routes.
struct Routes<'a> {
    group: &'a Group,
    keys: &'a Keys<'a>,
    by_source: HashMap<&'a str, Vec<&'a Connection>>,
    /// What a route calls each destination.
    targets: HashMap<&'a str, String>,
}

impl<'a> Routes<'a> {
    fn new(group: &'a Group, keys: &'a Keys<'a>) -> Self {
        let mut by_source: HashMap<_, Vec<_>> = HashMap::new();
        for connection in &group.connections {
            by_source.entry(connection.source.as_str()).or_default().push(connection);
        }
        let own = group.processors.iter().map(|p| &p.identity).chain(&group.funnels);
        let own = own.chain(group.output_ports.iter().map(|port| &port.identity));
        let nested = group.groups.iter().flat_map(|g| g.input_ports.iter().map(|port| (&g.identity, &port.identity)));
        let remote = group.remote_groups.iter().flat_map(|r| r.input_ports.iter().map(|p| (&r.identity, &p.identity)));
        let targets = own
            .map(|identity| (identity.id.as_str(), keys.of(identity).to_owned()))
            .chain(nested.chain(remote).map(|(owner, port)| (port.id.as_str(), path(keys.of(owner), keys.of(port)))));
        Self { group, keys, by_source, targets: targets.collect() }
    }

    fn from(&self, source: &Identity) -> Option<Value> {
        self.by_source.get(source.id.as_str()).map(|connections| self.route(connections))
    }

    fn of_ports(&self, ports: impl Iterator<Item = &'a Identity>) -> Out {
        ports.filter_map(|port| Some((self.keys.of(port), self.from(port)?))).collect()
    }

    fn of_processor(&self, processor: &Processor) -> Out {
        let mut by_relationship = std::collections::BTreeMap::<&str, Vec<_>>::new();
        for connection in self.by_source.get(processor.identity.id.as_str()).into_iter().flatten() {
            by_relationship.entry(first_relationship(connection)).or_default().push(*connection);
        }
        let routed = by_relationship.into_iter().map(|(name, connections)| (name, self.route(&connections)));
        routed.chain(processor.auto_terminated.iter().map(|name| (name.as_str(), json!(DROP)))).collect()
    }

    fn route(&self, connections: &[&Connection]) -> Value {
        match connections {
            [only] => self.connection(only),
            _ => connections.iter().map(|connection| self.connection(connection)).collect(),
        }
    }

    fn connection(&self, connection: &Connection) -> Value {
        let Connection { source, destination, .. } = connection;
        let target = self.targets.get(destination.as_str()).unwrap_or(&destination.value).as_str();
        let mut out = Out::default();
        out.set("to", target);
        out.texts("also", connection.relationships.get(1..).unwrap_or_default());
        connection_settings(&mut out, connection, &self.group.connection_defaults);
        out.changed("id", &connection.id, &connection_id(source, first_relationship(connection), destination));
        if out.0.len() == 1 { target.into() } else { out.into() }
    }
}

fn connection_settings(out: &mut Out, connection: &Connection, defaults: &QueueLimits) {
    out.text("name", &connection.name);
    limits(out, &connection.limits, defaults);
    out.list("prioritizers", connection.prioritizers.iter().map(|prioritizer| prioritizer.as_str()));
    out.choice("load-balance", connection.load_balance);
    out.text("partition-attribute", &connection.partition_attribute);
    out.choice("load-balance-compression", connection.load_balance_compression);
    out.list("bends", connection.bends.iter().map(|bend| json!([bend.x, bend.y])));
}

fn first_relationship(connection: &Connection) -> &str {
    connection.relationships.first().map_or("", Text::as_str)
}

fn limits(out: &mut Out, limits: &QueueLimits, defaults: &QueueLimits) {
    out.changed("back-pressure", &limits.back_pressure_count, &defaults.back_pressure_count);
    out.changed("back-pressure-size", &limits.back_pressure_size, &defaults.back_pressure_size);
    out.changed("expiration", &limits.expiration, &defaults.expiration);
}

fn context(context: &ParameterContext) -> Out {
    let mut out = Out::default();
    out.text("description", &context.description);
    out.texts("inherits", &context.inherits);
    match &context.provider {
        Some(Provider::Environment) => out.set("provider", "environment"),
        Some(Provider::Files(directory)) => {
            out.set("provider", "files");
            out.set("directory", directory.as_str());
        }
        None => {}
    }
    out.section("parameters", parameters(&context.parameters));
    out.text("id", &context.id);
    out
}

fn parameters(parameters: &[Parameter]) -> Out {
    let spelled = |parameter: &Parameter| {
        if !parameter.sensitive && !parameter.required && parameter.description.is_none() {
            return json!(parameter.value.as_deref());
        }
        let mut out = Out::default();
        out.text("value", &parameter.value);
        out.flag("sensitive", parameter.sensitive, false);
        out.flag("required", parameter.required, false);
        out.text("description", &parameter.description);
        out.into()
    };
    parameters.iter().map(|parameter| (parameter.name.as_str(), spelled(parameter))).collect()
}

fn stateless(stateless: &Stateless) -> Out {
    let (mut out, default) = (Out::default(), Stateless::default());
    out.flag("enabled", stateless.enabled, true);
    out.changed("concurrent-tasks", &stateless.concurrent_tasks, &default.concurrent_tasks);
    out.changed("timeout", &stateless.timeout, &default.timeout);
    out.choice("content", stateless.content);
    out
}

fn extension(out: &mut Out, extension: &Extension) {
    out.set("type", extension.type_name.as_str());
    out.optional("bundle", extension.bundle.as_ref().map(|b| format!("{}:{}:{}", b.group, b.artifact, b.version)));
    out.section("properties", extension.properties.iter().map(|p| (p.name.as_str(), p.value.as_deref())).collect());
    out.texts("sensitive", &extension.sensitive);
    out.text("annotation-data", &extension.annotation_data);
    out.choice("bulletin-level", extension.bulletin_level);
}

fn service(out: &mut Out, service: &Service) {
    extension(out, &service.extension);
    out.flag("enabled", service.enabled, true);
}

fn processor(out: &mut Out, processor: &Processor) {
    let default = Processor::default();
    extension(out, &processor.extension);
    out.flag("enabled", processor.enabled, true);
    schedule(out, &processor.schedule, &default.schedule);
    out.changed("concurrent-tasks", &processor.concurrent_tasks, &default.concurrent_tasks);
    out.changed("run-duration", &processor.run_duration, &default.run_duration);
    out.changed("penalty", &processor.penalty, &default.penalty);
    out.changed("yield", &processor.yield_duration, &default.yield_duration);
    out.flag("primary-node-only", processor.primary_node_only, false);
    out.optional("retry", processor.retry.as_ref().map(retry));
}

fn task(out: &mut Out, task: &ReportingTask) {
    extension(out, &task.extension);
    out.flag("enabled", task.enabled, true);
    schedule(out, &task.schedule, &ReportingTask::default().schedule);
}

fn schedule(out: &mut Out, schedule: &Schedule, default: &Schedule) {
    match schedule {
        _ if schedule == default => {}
        Schedule::Timer(period) => out.set("schedule", period.as_str()),
        Schedule::Cron { expression, dialect } => {
            out.set("cron", expression.as_str());
            out.choice("cron-dialect", *dialect);
        }
    }
}

fn retry(retry: &Retry) -> Out {
    let (mut out, default) = (Out::default(), Retry::default());
    out.texts("relationships", &retry.relationships);
    out.changed("attempts", &retry.attempts, &default.attempts);
    out.choice("back-off", retry.backoff);
    out.changed("max-back-off", &retry.max_backoff, &default.max_backoff);
    out
}

fn port(out: &mut Out, port: &Port) {
    out.flag("enabled", port.enabled, true);
    out.flag("public", port.public, false);
    out.texts("allow", &port.allow);
    out.flag("failure", port.failure, false);
    out.changed("concurrent-tasks", &port.concurrent_tasks, "1");
}

fn remote_settings(out: &mut Out, remote: &RemoteGroup) {
    let default = RemoteGroup::default();
    out.texts("urls", &remote.urls);
    out.choice("protocol", remote.transport);
    out.changed("timeout", &remote.timeout, &default.timeout);
    out.changed("yield", &remote.yield_duration, &default.yield_duration);
    out.text("network-interface", &remote.network_interface);
    out.optional("proxy", remote.proxy.as_ref().map(proxy));
}

fn remote_group(out: &mut Out, remote: &RemoteGroup, listed: Listed) {
    remote_settings(out, remote);
    out.section("input-ports", listed.map(&remote.input_ports, |port| &port.identity, remote_port));
    out.section("output-ports", listed.map(&remote.output_ports, |port| &port.identity, remote_port));
}

fn proxy(proxy: &Proxy) -> Out {
    let mut out = Out::default();
    out.set("host", proxy.host.as_str());
    out.text("port", &proxy.port);
    out.text("user", &proxy.user);
    out.text("password", &proxy.password);
    out
}

fn remote_port(out: &mut Out, port: &RemotePort, _path: &str) {
    out.text("target-id", &port.target_id);
    out.flag("enabled", port.enabled, true);
    out.changed("concurrent-tasks", &port.concurrent_tasks, "1");
    out.flag("compress", port.compress, false);
    out.text("batch-count", &port.batch_count);
    out.text("batch-size", &port.batch_size);
    out.text("batch-duration", &port.batch_duration);
    out.text("bandwidth", &port.bandwidth);
}

fn label(label: &Label) -> Out {
    let mut out = Out::default();
    out.set("text", label.text.as_str());
    out.point("position", label.position);
    out.point("size", label.size);
    out.text("id", &label.id);
    out
}

/// An ordered map whose setters skip what the reader assumes anyway.
#[derive(Default)]
struct Out(Map<String, Value>);

impl Out {
    fn set(&mut self, key: &str, value: impl Into<Value>) {
        self.0.insert(key.to_owned(), value.into());
    }

    fn optional(&mut self, key: &str, value: Option<impl Into<Value>>) {
        self.0.extend(value.map(|value| (key.to_owned(), value.into())));
    }

    fn text(&mut self, key: &str, text: &Option<Text>) {
        self.optional(key, text.as_deref());
    }

    fn changed(&mut self, key: &str, text: &str, default: &str) {
        self.optional(key, (text != default).then_some(text));
    }

    fn flag(&mut self, key: &str, flag: bool, default: bool) {
        self.optional(key, (flag != default).then_some(flag));
    }

    fn choice<C: Choice>(&mut self, key: &str, choice: C) {
        self.changed(key, choice.word(), C::default().word());
    }

    fn point(&mut self, key: &str, point: Option<Point>) {
        self.optional(key, point.map(|point| json!([point.x, point.y])));
    }

    fn list(&mut self, key: &str, items: impl Iterator<Item = impl Into<Value>>) {
        self.optional(key, Some(Vec::from_iter(items)).filter(|items| !items.is_empty()));
    }

    fn texts(&mut self, key: &str, texts: &[Text]) {
        self.list(key, texts.iter().map(Text::as_str));
    }

    fn section(&mut self, key: &str, section: Out) {
        self.optional(key, Some(section).filter(|section| !section.0.is_empty()));
    }
}

impl<'k, V: Into<Value>> FromIterator<(&'k str, V)> for Out {
    fn from_iter<I: IntoIterator<Item = (&'k str, V)>>(entries: I) -> Self {
        Self(entries.into_iter().map(|(key, value)| (key.to_owned(), value.into())).collect())
    }
}

impl From<Out> for Value {
    fn from(out: Out) -> Self {
        Self::Object(out.0)
    }
}
