//! Reference pages, in Markdown.

use penstock_api::{Entry, EntryKind, Evaluation, Input, PropertySpec, Registry, Spec, ValueKind, ValueSpec};

pub fn list(registry: &Registry) -> String {
    let mut specs: Vec<&Spec> = registry.entries().map(|entry| entry.spec).collect();
    specs.sort_by_key(|spec| spec.name);
    let width = specs.iter().map(|spec| spec.name.len()).max().unwrap_or(0);
    specs.iter().map(|spec| format!("{:width$}  {}\n", spec.name, summary(spec))).collect()
}

pub fn index(registry: &Registry) -> String {
    let mut text = "# Components\n\nEach section is a bundle, and the name of its Cargo feature. `penstock components --write \
                    docs/components` writes these\npages from the declarations, and [a JSON Schema](flow.schema.json) of flow YAML.\n"
        .to_owned();
    for bundle in &registry.bundles {
        let mut rows: Vec<_> = bundle
            .components
            .iter()
            .map(|entry| [format!("[{0}]({0}.md)", entry.spec.name), summary(entry.spec).into()])
            .collect();
        rows.sort();
        text += &table(bundle.name, ["Type", "Does"], rows);
    }
    text
}

pub fn describe(entry: &Entry) -> String {
    let spec = entry.spec;
    let role = match spec.input {
        _ if entry.kind == EntryKind::Service => "A controller service.",
        _ if entry.kind == EntryKind::ReportingTask => "A reporting task.",
        Input::Required => "A processor that needs input.",
        Input::Allowed => "A processor that may have input.",
        Input::Forbidden => "A processor that takes no input.",
    };
    let nifi = if spec.nifi.is_empty() { String::new() } else { format!(" In NiFi it is `{}`.", spec.nifi) };
    let dynamic =
        spec.dynamic.iter().map(|it| ["*any other name*".into(), kind(it.value), String::new(), it.description.into()]);
    let inert = spec.inert.iter().map(|inert| {
        let effect = if inert.is_refused { "Refused" } else { "No effect" };
        let unless = if inert.is_refused && !inert.unless.is_empty() {
            format!(" unless {}", quoted(inert.unless))
        } else {
            String::new()
        };
        let because = if inert.because.is_empty() { String::new() } else { format!(": {}", inert.because) };
        [inert.name.into(), format!("{effect}{unless}{because}")]
    });
    let relationships = spec.relationships.iter().map(|it| {
        let optional = if it.is_optional { " It need not have a route." } else { "" };
        [format!("`{}`", it.name), format!("{}{optional}", it.description)]
    });
    let rights: Vec<_> = spec.restricted.iter().map(|restriction| restriction.id()).collect();
    let rights = if rights.is_empty() { String::new() } else { format!(" In the API it needs {}.", quoted(&rights)) };
    [
        format!("# {}\n\n{}\n\n{role}{nifi}{}{rights}\n", spec.name, spec.description, also(spec.was)),
        table(
            "Properties",
            ["Name", "Value", "Default", "Meaning"],
            spec.properties.iter().map(property).chain(dynamic),
        ),
        table("NiFi's other properties", ["Name", "Here"], inert),
        table("Relationships", ["Name", "Takes"], relationships),
        table(
            "Attributes written",
            ["Name", "Holds"],
            spec.writes.iter().map(|it| [format!("`{}`", it.name), it.description.into()]),
        ),
    ]
    .concat()
}

fn summary(spec: &Spec) -> &str {
    let paragraph = spec.description.split("\n\n").next().unwrap_or_default();
    paragraph.split_inclusive(". ").next().unwrap_or_default().trim_end()
}

fn property(property: &PropertySpec) -> [String; 4] {
    let default = match property.default {
        Some("") => "empty".into(),
        Some(default) => format!("`{}`", default.replace('\n', r"\n").replace('\r', r"\r").replace('\t', r"\t")),
        None if property.is_required && property.is_conditional => "required where it applies".into(),
        None if property.is_required => "required".into(),
        None => String::new(),
    };
    let mut meaning = format!(
        "{}{}",
        property.description,
        also(property.was.strip_prefix(&[property.name]).unwrap_or(property.was))
    );
    if let ValueKind::Choice(choices) = property.value.kind {
        let line = |choice: &penstock_api::ChoiceSpec| match choice.description {
            "" => format!("\n`{}`", choice.value),
            description => format!("\n`{}`: {description}", choice.value),
        };
        meaning.extend(choices.iter().map(line));
    }
    [property.name.into(), kind(property.value), default, meaning]
}

fn kind(value: ValueSpec) -> String {
    let kind = match value.kind {
        ValueKind::Text => "text",
        ValueKind::Boolean => "true or false",
        ValueKind::Integer => "whole number",
        ValueKind::Number => "number",
        ValueKind::Port => "port",
        ValueKind::Duration => "time",
        ValueKind::DataSize => "size",
        ValueKind::Pattern => "regular expression",
        ValueKind::Path => "path",
        ValueKind::Charset => "character set",
        ValueKind::Choice(_) => "choice",
        ValueKind::Service => "service",
    };
    let evaluation = match value.evaluation {
        Evaluation::Never => "",
        Evaluation::AtStart => "; expression, at start",
        Evaluation::PerFlowFile => "; expression",
    };
    format!("{}{kind}{evaluation}", if value.is_sensitive { "secret " } else { "" })
}

fn also(names: &[&str]) -> String {
    if names.is_empty() { String::new() } else { format!(" Also called {}.", quoted(names)) }
}

fn quoted(names: &[&str]) -> String {
    format!("`{}`", names.join("`, `"))
}

/// Nothing, if there are no rows.
fn table<const N: usize>(title: &str, heads: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let cell = |text: String| text.replace('|', r"\|").replace("\n\n", "\n").replace('\n', "<br>");
    let rows: String = rows.into_iter().map(|row| format!("| {} |\n", row.map(cell).join(" | "))).collect();
    if rows.is_empty() {
        rows
    } else {
        format!("\n## {title}\n\n| {} |\n|{}\n{rows}", heads.join(" | "), "---|".repeat(N))
    }
}
