//! Imports parameter contexts.

use super::importer::{Importer, finish, note};
use crate::document::{Fields, Node};
use crate::model::{Parameter, ParameterContext, Text};

pub fn read(importer: &Importer, nodes: &[&Node]) -> Vec<ParameterContext> {
    nodes.iter().map(|node| context(importer, Fields::new(node, "", importer.report))).collect()
}

impl Importer<'_> {
    /// `flow.xml` gives an id where the other formats give the name.
    pub fn context_name(&self, reference: Text) -> Text {
        self.context_names.get(reference.as_str()).map(|name| Text::new(name, reference.at)).unwrap_or(reference)
    }
}

fn context(importer: &Importer, mut fields: Fields) -> ParameterContext {
    let name = fields.required("name");
    fields.component = name.to_string();
    let inherits = fields.texts("inheritedParameterContexts|inheritedParameterContextId|Inherited Parameter Contexts");
    let listed = fields.each("parameters|parameter|Parameters");
    let context = ParameterContext {
        name,
        description: fields.filled("description|comments"),
        inherits: inherits.into_iter().map(|parent| importer.context_name(parent)).collect(),
        parameters: listed.into_iter().map(|node| parameter(fields.nested(node))).collect(),
    };
    let mut names = std::collections::HashSet::new();
    for Parameter { name, .. } in context.parameters.iter().filter(|parameter| !names.insert(parameter.name.as_str())) {
        fields.invalid(name.at, format!("two parameters are named `{name}`"));
    }
    note(&mut fields, "parameterProvider|parameterProviderId", "supply its parameters with --param");
    fields.skip("identifier|instanceIdentifier|id|position|parameterGroupName|synchronized|isSynchronized");
    finish(fields);
    context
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
