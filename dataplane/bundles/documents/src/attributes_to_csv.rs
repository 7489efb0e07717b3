use crate::attribute_order::{self, CORE};
use crate::destination::Destination;
use indexmap::IndexMap;
use penstock_api::expression::java_regex::Flags;
use penstock_api::expression::trim;
use penstock_api::{Attribute, Component, Context, Expr, Fault, FlowFile, FromText, Processor, Relationship, Result};
use penstock_text::patterns::Patterns;
use std::borrow::Cow;

/// Writes attributes as a row of CSV.
///
/// The listed attributes come first and in their order, then those that the pattern matches, and then the core ones.
/// The order of those that are not listed can differ from NiFi's, which depends on the FlowFile's history.
#[derive(Component)]
#[component(
    name = "AttributesToCSV",
    nifi = "org.apache.nifi.processors.standard.AttributesToCSV",
    check = AttributesToCsv::prepare
)]
pub struct AttributesToCsv {
    /// The attributes to write, as a row of CSV. With neither this nor a pattern, all are written.
    #[property("Attribute List", was = "attribute-list")]
    list: Option<Expr<Names>>,
    /// A pattern for the whole names of more attributes to write.
    #[property("Attributes Regular Expression", was = "attributes-regex")]
    pattern: Option<Expr>,
    /// Where the row goes.
    #[property("Destination", was = "destination", default = "flowfile-attribute")]
    destination: Destination,
    /// Whether `uuid`, `filename`, `path` and NiFi's other core attributes are added. If not, they are left out unless
    /// they are listed.
    #[property("Include Core Attributes", was = "include-core-attributes", default = "true")]
    includes_core: bool,
    /// Whether a listed or core attribute that is missing or empty reads `null`.
    #[property("Null Value", was = "null-value", default = "false")]
    empty_is_null: bool,
    /// Whether the names are written too: as a first line of the content, or in `CSVSchema`.
    #[property("Include Schema", was = "include-schema", default = "false")]
    includes_names: bool,
    /// FlowFiles that have the row.
    success: Relationship,
    /// FlowFiles on which an expression fails.
    #[relationship("failure", failure)]
    _failure: Relationship,
    /// The values, if they go to an attribute.
    #[writes("CSVData")]
    data: Attribute,
    /// The names, if they go to an attribute.
    #[writes("CSVSchema")]
    schema: Attribute,
    /// `text/csv`, if the row goes to the content.
    #[writes("mime.type")]
    mime_type: Attribute,
    #[state]
    patterns: Patterns,
}

#[derive(Clone, Default)]
struct Names(Vec<String>);

impl Processor for AttributesToCsv {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let listed = match &self.list {
            Some(list) if let Some(constant) = list.constant() => Cow::Borrowed(constant),
            Some(list) => Cow::Owned(list.eval(file)?),
            None => Cow::default(),
        };
        let (names, values) = {
            let columns = self.columns(&listed.0, file)?;
            (self.includes_names.then(|| row(columns.keys())), row(columns.values()))
        };
        if self.destination == Destination::Content {
            let text = names.map_or(String::new(), |names| names + "\n") + &values;
            file.set_content(cx.content(text.as_bytes()).await?).set(self.mime_type, "text/csv");
        } else {
            file.set(self.data, values);
            if let Some(names) = names {
                file.set(self.schema, names);
            }
        }
        Ok(self.success)
    }
}

impl AttributesToCsv {
    fn prepare(&mut self) -> Result<(), Fault> {
        self.pattern.take_if(|pattern| pattern.source().is_empty());
        let named = self.pattern.iter().map(|pattern| ("Attributes Regular Expression", pattern));
        self.patterns = Patterns::new(named, Flags::default(), false)?;
        Ok(())
    }

    fn columns<'a>(&self, listed: &'a [String], file: &'a FlowFile) -> Result<IndexMap<&'a str, &'a str>> {
        let shown = |value: &'a str| if value.is_empty() && self.empty_is_null { "null" } else { value };
        let column = |name: &'a String| (name.as_str(), shown(file.get(name.as_str()).unwrap_or_default()));
        let mut columns: IndexMap<_, _> = listed.iter().map(column).collect();
        if listed.is_empty() || self.pattern.is_some() {
            let pattern = self.pattern.as_ref().map(|pattern| self.patterns.get(0, pattern, file)).transpose()?;
            for (name, value) in attribute_order::all_of(file) {
                let is_allowed = self.includes_core || !CORE.contains(&name);
                if is_allowed && pattern.as_ref().map_or(Ok(true), |pattern| pattern.matches(name))? {
                    columns.insert(name, value);
                }
            }
        }
        if self.includes_core {
            columns.extend(CORE.into_iter().filter_map(|name| Some((name, shown(file.get(name)?)))));
        }
        Ok(columns)
    }
}

fn row<'a>(fields: impl Iterator<Item = &'a &'a str>) -> String {
    let mut row = String::new();
    for (place, field) in fields.enumerate() {
        row.extend((place > 0).then_some(','));
        if needs_quotes(field) {
            row.extend(["\"", &field.replace('"', "\"\""), "\""]);
        } else {
            row.push_str(field);
        }
    }
    row
}

fn needs_quotes(field: &str) -> bool {
    field.contains([',', '"', '\r', '\n'])
}

impl FromText for Names {
    fn from_text(text: &str) -> Result<Names, String> {
        let mut is_quoted = false;
        let separates = |c| {
            is_quoted ^= c == '"';
            c == ',' && !is_quoted
        };
        let name = |field: &str| match trim(field).strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
            Some(inside) if needs_quotes(inside) => inside.replace("\"\"", "\""),
            _ => trim(field).to_owned(),
        };
        let text = trim(text).trim_end_matches(',');
        Ok(Names(text.split(separates).filter(|_| !text.is_empty()).map(name).collect()))
    }
}
