//! Imports parameter contexts.

use super::importer::{Importer, finish, note};
use crate::document::{Fields, Node};
use crate::model::{Parameter, ParameterContext, Provider, Text};

pub fn read(importer: &Importer, nodes: &[&Node], providers: &[&Node]) -> Vec<ParameterContext> {
    nodes.iter().map(|node| context(importer, Fields::new(node, "", importer.report), providers)).collect()
}

impl Importer<'_> {
    /// `flow.xml` gives an id where the other formats give the name.
    pub fn context_name(&self, reference: Text) -> Text {
        self.context_names.get(reference.as_str()).map(|name| Text::new(name, reference.at)).unwrap_or(reference)
    }
}

fn context(importer: &Importer, mut fields: Fields, providers: &[&Node]) -> ParameterContext {
    let name = fields.required("name");
    fields.component = name.to_string();
    let inherits = fields.texts("inheritedParameterContexts|inheritedParameterContextId|Inherited Parameter Contexts");
    let listed = fields.each("parameters|parameter|Parameters");
    let context = ParameterContext {
        id: None,
        provider: provider(&mut fields, providers),
        name,
        description: fields.filled("description|comments"),
        inherits: inherits.into_iter().map(|parent| importer.context_name(parent)).collect(),
        parameters: listed.into_iter().map(|node| parameter(fields.nested(node))).collect(),
    };
    let mut names = std::collections::HashSet::new();
    for Parameter { name, .. } in context.parameters.iter().filter(|parameter| !names.insert(parameter.name.as_str())) {
        fields.invalid(name.at, format!("two parameters are named `{name}`"));
    }
    fields.skip("identifier|instanceIdentifier|id|position|parameterGroupName|synchronized|isSynchronized");
    finish(fields);
    context
}

fn provider(fields: &mut Fields, providers: &[&Node]) -> Option<Provider> {
    const KEYS: &str = "parameterProvider|parameterProviderId";
    let id = fields.filled(KEYS)?;
    let text = |node: &Node, key| node.get(key).and_then(Node::as_str).unwrap_or_default().to_owned();
    let is_meant = |node: &&&Node| ["identifier", "instanceIdentifier", "id"].iter().any(|key| text(node, key) == *id);
    let class = providers.iter().find(is_meant).map(|node| text(node, "type") + &text(node, "class"));
    if class.is_some_and(|class| class.ends_with(".EnvironmentVariableParameterProvider")) {
        return Some(Provider::Environment);
    }
    note(fields, KEYS, "supply its parameters with --param, or give the context a `provider`");
    None
}

fn parameter(mut fields: Fields) -> Parameter {
    // NiFi 2 stores this mark in place of a value that it fetches from a provider.
    let is_fetched = |value: &Text| *value == "provided:parameter";
    let (value, provided) = (fields.text("value"), fields.flag("provided").unwrap_or(false));
    let parameter = Parameter {
        name: fields.required("name"),
        required: value.as_ref().map_or(provided, is_fetched),
        value: value.filter(|value| !is_fetched(value)),
        sensitive: fields.flag("sensitive").unwrap_or(false),
        description: fields.filled("description"),
    };
    let uses_assets = fields.each("referencedAssets").iter().any(|asset| !asset.is_blank());
    finish(fields);
    // An export holds no assets, so the path to the file must be supplied.
    Parameter { required: parameter.required || uses_assets, ..parameter }
}
