//! Imports processors and controller services.

use super::importer::{Importer, Owner, concurrent_tasks, finish, is_enabled, pairs};
use crate::Kind;
use crate::document::{Fields, Node, Value};
use crate::model::{Bundle, Extension, Parameter, Processor, Property, Retry, Schedule, Service, Text};
use crate::parameters::escape;

impl<'a> Importer<'a> {
    /// `secrets` gains a parameter for each secret that the export dropped.
    pub fn service(&mut self, node: &'a Node, owner: Owner, secrets: &mut Vec<Parameter>) -> Service {
        let (mut fields, identity) = self.open(node, owner, "Service");
        let extension = self.extension(&mut fields, secrets);
        let is_off = fields.filled("scheduledState|state|enabled").is_some_and(|s| s == "DISABLED" || s == "false");
        fields.skip("controllerServiceApis|referencingComponents|availability");
        finish(fields);
        // An export calls every service disabled, so only an instance's own file is believed.
        Service { identity, extension, enabled: !(is_off && self.is_instance()) }
    }

    pub fn processor(&mut self, node: &'a Node, owner: Owner, secrets: &mut Vec<Parameter>) -> Processor {
        let (mut fields, mut identity) = self.open(node, owner, "Processor");
        fields.absorb("config");
        identity.comments = fields.filled("comments|comment");
        let default = Processor::default();
        let strategy = fields.or("schedulingStrategy|scheduling strategy", "TIMER_DRIVEN");
        let node = fields.or("executionNode", "ALL");
        if node != "ALL" && node != "PRIMARY" {
            fields.invalid(node.at, format!("`executionNode` is ALL or PRIMARY, not `{node}`"));
        }
        let auto_terminated =
            "autoTerminatedRelationships|autoTerminatedRelationship|auto-terminated relationships list";
        let processor = Processor {
            identity,
            extension: self.extension(&mut fields, secrets),
            enabled: is_enabled(&mut fields),
            schedule: self.schedule(&mut fields, &strategy),
            concurrent_tasks: concurrent_tasks(&mut fields),
            run_duration: run_duration(&mut fields).unwrap_or(default.run_duration),
            penalty: fields.or("penaltyDuration|penalizationPeriod|penalization period", default.penalty),
            yield_duration: fields.or("yieldDuration|yieldPeriod|yield period", default.yield_duration),
            primary_node_only: node == "PRIMARY" || strategy == "PRIMARY_NODE_ONLY",
            auto_terminated: relationships(&mut fields, auto_terminated, "autoTerminate"),
            retry: retry(&mut fields),
        };
        // NiFi itself stores `lossTolerant` and never acts on it.
        fields.skip(
            "lossTolerant|defaultConcurrentTasks|defaultSchedulingPeriod|executionNodeRestricted|supportsEventDriven|\
             supportsParallelProcessing|supportsBatching|inputRequirement|description",
        );
        finish(fields);
        processor
    }

    pub(super) fn schedule(&self, fields: &mut Fields, strategy: &Text) -> Schedule {
        let period = fields.filled("schedulingPeriod|scheduling period");
        match strategy.as_str() {
            "TIMER_DRIVEN" | "PRIMARY_NODE_ONLY" if self.format.is_minifi_cpp() => {
                Schedule::Timer(period.unwrap_or_else(|| "1 sec".into()))
            }
            "TIMER_DRIVEN" | "PRIMARY_NODE_ONLY" => period.map(Schedule::Timer).unwrap_or_default(),
            // It runs whenever it has work, and so does a timer without a pause.
            "EVENT_DRIVEN" => Schedule::default(),
            "CRON_DRIVEN" => {
                let expression = period.unwrap_or_else(|| "* * * * * ?".into());
                Schedule::Cron { expression, dialect: self.cron_dialect }
            }
            _ => {
                let message =
                    format!("the scheduling strategy `{strategy}` is not TIMER_DRIVEN, CRON_DRIVEN or EVENT_DRIVEN");
                fields.invalid(strategy.at, message);
                Schedule::default()
            }
        }
    }

    pub(super) fn extension(&mut self, fields: &mut Fields<'a>, secrets: &mut Vec<Parameter>) -> Extension {
        let mut properties = Vec::<Property>::new();
        for (name, node) in pairs(fields, "properties|Properties", "property", self.is_xml()) {
            let Some(mut value) = property_value(fields, &name, node) else { continue };
            if self.is_xml() && properties.iter().any(|property| property.name == name) {
                fields.invalid(name.at, format!("the property `{name}` is given twice"));
                continue;
            }
            if self.predates_parameters {
                value.value = escape(&value);
            }
            properties.push(Property { name, value: Some(value) });
        }
        let mut sensitive = fields.texts("sensitiveDynamicPropertyNames");
        for (name, descriptor) in pairs(fields, "propertyDescriptors|descriptors", "descriptor", self.is_xml()) {
            let is = |key| descriptor.get(key).and_then(Node::as_str).is_some_and(|v| !["", "false"].contains(&v));
            if is("sensitive") && is("dynamic") && !sensitive.contains(&name) {
                sensitive.push(name.clone());
            }
            match properties.iter().find(|property| property.name == name) {
                Some(property) if is("identifiesControllerService") => {
                    self.service_references.extend(property.value.iter().map(Text::to_string));
                }
                // Without its value this property would vanish, and no declaration could tell that it is missed.
                None if is("sensitive") && is("dynamic") => properties.push(dropped_secret(fields, name, secrets)),
                // Early templates leave out a value that is the default, and some defaults have changed since.
                None if let Some(mut value) =
                    descriptor.get("defaultValue").filter(|it| !it.is_blank()).and_then(Node::text) =>
                {
                    value.value = escape(&value);
                    properties.push(Property { name, value: Some(value) });
                }
                _ => {}
            }
        }
        fields.skip(
            "persistsState|restricted|deprecated|extensionMissing|multipleVersionsAvailable|customUiUrl|\
             supportsSensitiveDynamicProperties",
        );
        Extension {
            type_name: fields.required(if self.is_minifi() { "class|type" } else { "type|class" }),
            bundle: fields.node("bundle").filter(|node| !node.is_blank()).map(bundle),
            properties,
            sensitive,
            annotation_data: fields.filled("annotationData|annotation data"),
            bulletin_level: fields.choice("bulletinLevel|bulletin level").unwrap_or_default(),
        }
    }
}

/// MiNiFi C++ also takes a list of `value:` maps.
fn property_value(fields: &Fields, name: &Text, node: &Node) -> Option<Text> {
    match &node.value {
        Value::List(values) if values.len() > 1 => {
            let message = format!("the property `{name}` has several values, which is not supported");
            fields.report.problem(&fields.component, Kind::Unsupported, node.at, message);
            None
        }
        Value::List(values) => values.first().and_then(|item| fields.scalar(name, item.get("value").unwrap_or(item))),
        _ => fields.scalar(name, node),
    }
}

fn dropped_secret(fields: &Fields, name: Text, secrets: &mut Vec<Parameter>) -> Property {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    let parameter = Text::new(format!("{}.{name}", fields.component).replace(|c| !is_allowed(c), "_"), name.at);
    let value = Text::new(format!("#{{{parameter}}}"), name.at);
    if !secrets.iter().any(|secret| secret.name == parameter) {
        secrets.push(Parameter { name: parameter, sensitive: true, ..Parameter::default() });
    }
    Property { name, value: Some(value) }
}

fn bundle(node: &Node) -> Bundle {
    let text = |key| node.get(key).and_then(Node::as_str).unwrap_or_default().to_owned();
    Bundle { group: text("group"), artifact: text("artifact"), version: text("version") }
}

fn run_duration(fields: &mut Fields) -> Option<Text> {
    let (millis, nanos) = (fields.count("runDurationMillis"), fields.count("runDurationNanos|run duration nanos"));
    let (text, per_milli) = millis.map(|text| (text, 1)).or(nanos.map(|text| (text, 1_000_000)))?;
    let number = text.trim().parse::<u64>();
    if number.is_err() {
        fields.invalid(text.at, format!("the run duration must be a whole number, not `{text}`"));
    }
    Some(Text::new(format!("{} ms", number.ok()? / per_milli), text.at))
}

/// Those that `keys` lists, and those that a template marks with `flag`.
fn relationships(fields: &mut Fields, keys: &'static str, flag: &str) -> Vec<Text> {
    let mut names = fields.texts(keys);
    let marked =
        fields.each("relationships").into_iter().filter(|r| r.get(flag).and_then(Node::as_str) == Some("true"));
    for name in marked.filter_map(|relationship| relationship.get("name")?.text()) {
        if !names.contains(&name) {
            names.push(name);
        }
    }
    names
}

fn retry(fields: &mut Fields) -> Option<Retry> {
    let default = Retry::default();
    let retry = Retry {
        relationships: relationships(fields, "retriedRelationships|retriedRelationship", "retry"),
        attempts: fields.count("retryCount").unwrap_or(default.attempts),
        backoff: fields.choice("backoffMechanism").unwrap_or_default(),
        max_backoff: fields.or("maxBackoffPeriod", default.max_backoff),
    };
    (!retry.relationships.is_empty()).then_some(retry)
}
