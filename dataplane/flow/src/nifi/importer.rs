//! The state of one import, and what is read alike for every kind of component.

use std::collections::{HashMap, HashSet};

use crate::document::{Fields, Node};
use crate::model::{CronDialect, Identity, Point, Text, path};
use crate::problem::Report;
use crate::{Format, Kind};

pub struct Importer<'a> {
    pub format: Format,
    pub report: &'a Report,
    pub cron_dialect: CronDialect,
    /// Written before NiFi 1.10, when `#{` meant nothing and every port at the top was open to site-to-site.
    pub predates_parameters: bool,
    /// `flow.xml` refers to parameter contexts by id.
    pub context_names: HashMap<String, String>,
    /// Property values that the file's descriptors call references to services.
    pub service_references: HashSet<String>,
    /// The names of the services that the file says lie outside it, by id.
    pub external_services: HashMap<String, Text>,
    /// For each id in the model, all that the file may call that component.
    aliases: HashMap<String, Vec<String>>,
    /// For each id given out, the id of the group that holds it.
    owners: HashMap<String, String>,
}

/// Where a component lies.
#[derive(Clone, Copy)]
pub struct Owner<'o> {
    pub id: &'o str,
    pub path: &'o str,
}

/// What the canvas shows or the instance keeps track of. None of it changes what a flow does.
const BOOKKEEPING: &str = "componentType|groupIdentifier|parentGroupId|groupId|parent|uri|style|styles|zIndex|\
    labelIndex|validationErrors|validationStatus|versionedComponentId";

impl<'a> Importer<'a> {
    pub fn new(format: Format, cron_dialect: CronDialect, report: &'a Report) -> Self {
        Self {
            format,
            report,
            cron_dialect,
            predates_parameters: false,
            context_names: HashMap::new(),
            service_references: HashSet::new(),
            external_services: HashMap::new(),
            aliases: HashMap::new(),
            owners: HashMap::new(),
        }
    }

    pub fn is_minifi(&self) -> bool {
        matches!(self.format, Format::MinifiJava | Format::MinifiCpp)
    }

    /// Whether the file is a whole instance's, and so records what was running and not only what was configured.
    pub fn is_instance(&self) -> bool {
        matches!(self.format, Format::FlowJson | Format::FlowXml)
    }

    pub fn is_xml(&self) -> bool {
        matches!(self.format, Format::Template | Format::FlowXml)
    }

    /// Starts on a component, which `finish` ends.
    pub fn open(&mut self, node: &'a Node, owner: Owner, unnamed: &str) -> (Fields<'a>, Identity) {
        let mut fields = Fields::new(node, owner.path, self.report);
        let name = fields.or("name", Text::new(unnamed, node.at));
        fields.component = path(owner.path, &name);
        let default_id = Text::new(&fields.component, name.at);
        let id = self.id(&mut fields, owner, default_id);
        if self.is_minifi() {
            self.add_alias(&id, &name);
        }
        let identity = Identity {
            id,
            name,
            comments: fields.filled("comments|comment"),
            position: fields.node("position").and_then(point),
        };
        (fields, identity)
    }

    /// The file's id. Two copies of one versioned group share their ids, so the second's get its own id in front.
    pub fn id(&mut self, fields: &mut Fields, owner: Owner, default: Text) -> Text {
        let keys = match self.format {
            Format::FlowJson => "instanceIdentifier|identifier",
            _ => "identifier|id|instanceIdentifier",
        };
        let given = fields.texts(keys);
        let mut id = given.iter().find(|id| !id.trim().is_empty()).cloned().unwrap_or(default);
        id.value = id.trim().into();
        if self.owners.get(id.as_str()).is_some_and(|first| first != owner.id) {
            id.value = format!("{}/{id}", owner.id);
        }
        self.owners.insert(id.value.clone(), owner.id.to_owned());
        self.aliases.insert(id.value.clone(), given.into_iter().map(|text| text.value).collect());
        id
    }

    pub fn list_external(&mut self, fields: &mut Fields, key: &'static str) {
        for (id, service) in fields.entries(key) {
            let name = service.get("name").filter(|name| !name.is_blank()).and_then(Node::text);
            self.external_services.insert(id.value.clone(), name.unwrap_or_else(|| id.clone()));
        }
    }

    pub fn add_alias(&mut self, id: &str, alias: &str) {
        self.aliases.entry(id.to_owned()).or_default().push(alias.to_owned());
    }

    pub fn aliases(&self, id: &str) -> &[String] {
        self.aliases.get(id).map_or(&[], Vec::as_slice)
    }
}

/// Refuses by name whatever was not read, unless it is empty or switched off.
pub fn finish(mut fields: Fields) {
    fields.skip(BOOKKEEPING);
    for ((key, node), suggestion) in fields.unknown() {
        if node.as_str() == Some("false") {
            fields.report.note(&fields.component, key.at, format!("the setting `{key}` is not known, but it is off"));
        } else if !node.is_blank() {
            let message = format!("the setting `{key}` is not supported{suggestion}");
            fields.report.problem(&fields.component, Kind::Unsupported, key.at, message);
        }
    }
}

/// Accepts settings that have no effect here, and says why.
pub fn note(fields: &mut Fields, keys: &'static str, reason: &str) {
    for (key, _) in fields.matching(keys).into_iter().filter(|(_, node)| !node.is_blank()) {
        fields.report.note(&fields.component, key.at, format!("`{key}` has no effect: {reason}"));
    }
}

/// Stopped counts as enabled: a flow definition cannot even tell the two apart.
pub fn is_enabled(fields: &mut Fields) -> bool {
    let Some(state) = fields.filled("scheduledState|state") else { return true };
    if !["ENABLED", "DISABLED", "RUNNING", "STOPPED", "STARTING", "STOPPING", "RUN_ONCE"].contains(&state.as_str()) {
        fields.invalid(state.at, format!("the state is ENABLED, DISABLED, RUNNING or STOPPED, not `{state}`"));
    }
    state != "DISABLED"
}

/// Zero meant "as many as there are events", which only the event-driven scheduler offered.
pub fn concurrent_tasks(fields: &mut Fields) -> Text {
    let tasks = fields.count("concurrentlySchedulableTaskCount|maxConcurrentTasks|max concurrent tasks");
    tasks.filter(|tasks| *tasks != "0").unwrap_or_else(|| "1".into())
}

/// The pairs of a map, as JSON and YAML write it, or as XML's `entry`, `property` and `variable` elements.
pub fn pairs<'n>(
    fields: &mut Fields<'n>,
    map_keys: &'static str,
    element: &'static str,
    xml: bool,
) -> Vec<(Text, &'n Node)> {
    let entries = fields.entries(map_keys);
    if !xml {
        return entries.iter().map(|(name, node)| (name.clone(), node)).collect();
    }
    let elements = entries.iter().map(|(_, node)| node).chain(fields.each(element));
    let pair = |node: &'n Node| {
        let name = node.get("key").or(node.get("name")).and_then(Node::text);
        if name.is_none() {
            fields.invalid(node.at, "this entry has no name");
        }
        name.zip(node.get("value"))
    };
    elements.filter_map(pair).collect()
}

pub fn point(node: &Node) -> Option<Point> {
    Point::parse(node.get("x")?.as_str()?, node.get("y")?.as_str()?)
}
