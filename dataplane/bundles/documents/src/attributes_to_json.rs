use crate::destination::Destination;
use crate::{attribute_order, json};
use penstock_api::expression::json_path::{Escaping, Reading, Style};
use penstock_api::expression::trim;
use penstock_api::{
    Attribute, Choice, Component, Context, Fault, FlowFile, List, Pattern, Processor, Relationship, Result,
};
use serde_json::{Map, Value};

/// Writes attributes as a JSON object.
///
/// Listed attributes come in the order that NiFi gives them, which is not that of the list. The order of the
/// others can differ, since in NiFi it depends on the FlowFile's history.
#[derive(Component)]
#[component(
    name = "AttributesToJSON",
    nifi = "org.apache.nifi.processors.standard.AttributesToJSON",
    check = AttributesToJson::prepare
)]
pub struct AttributesToJson {
    /// The attributes to write, between commas. With neither this nor a pattern, all are written.
    #[property("Attributes List")]
    list: Option<List>,
    /// A pattern for the whole names of more attributes to write.
    #[property("Attributes Regular Expression", was = "attributes-to-json-regex", expression = Environment)]
    pattern: Option<Pattern>,
    /// Where the object goes.
    #[property("Destination", default = "flowfile-attribute")]
    destination: Destination,
    /// Whether `uuid`, `filename`, `path` and NiFi's other core attributes count among all attributes.
    #[property("Include Core Attributes", default = "true")]
    includes_core: bool,
    /// Whether a listed attribute that is missing is null. Otherwise it is an empty string.
    #[property("Null Value", default = "false")]
    missing_is_null: bool,
    /// What becomes of a value that looks like a JSON object or array.
    #[property("JSON Handling Strategy", default = "ESCAPED")]
    handling: Handling,
    /// Whether the content has a line for each member.
    #[property("Pretty Print", default = "false", when = destination == Destination::Content)]
    is_pretty: bool,
    /// FlowFiles that have the object.
    success: Relationship,
    /// FlowFiles with a value that looks like JSON but is not.
    #[relationship("failure", failure)]
    _failure: Relationship,
    /// The object, if it goes to an attribute.
    #[writes("JSONAttributes")]
    object: Attribute,
    /// `application/json`, if it goes to the content.
    #[writes("mime.type")]
    mime_type: Attribute,
    #[state]
    names: Vec<String>,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Handling {
    /// It is a string like any other.
    #[choice("ESCAPED", "Escaped")]
    Escaped,
    /// It is that object or array.
    #[choice("NESTED", "Nested")]
    Nested,
}

impl Processor for AttributesToJson {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let (object, mut text) = (self.object(file)?.into(), String::with_capacity(256));
        if self.destination == Destination::Content {
            Style { is_pretty: self.is_pretty, escaping: Escaping::Supplementary }.write(&object, &mut text);
            file.set_content(cx.content(text.as_bytes()).await?).set(self.mime_type, "application/json");
        } else {
            Style::default().write(&object, &mut text);
            file.set(self.object, text);
        }
        Ok(self.success)
    }
}

impl AttributesToJson {
    fn prepare(&mut self) -> Result<(), Fault> {
        self.names = self.list.take().map_or(vec![], |list| list.0);
        attribute_order::arrange(&mut self.names, |name| name);
        Ok(())
    }

    fn object(&self, file: &FlowFile) -> Result<Map<String, Value>> {
        let mut object = Map::with_capacity(self.names.len());
        for name in &self.names {
            let value = file.get(name.as_str()).or((!self.missing_is_null).then_some(""));
            object.insert(name.clone(), value.map_or(Ok(Value::Null), |value| self.value(name, value))?);
        }
        if self.names.is_empty() || self.pattern.is_some() {
            for (name, value) in attribute_order::all_of(file) {
                let is_wanted = match &self.pattern {
                    Some(pattern) => pattern.matches(name)?,
                    None => self.includes_core || !attribute_order::CORE.contains(&name),
                };
                if is_wanted {
                    object.insert(name.into(), self.value(name, value)?);
                }
            }
        }
        Ok(object)
    }

    fn value(&self, name: &str, text: &str) -> Result<Value> {
        if self.handling == Handling::Nested && matches!(trim(text).as_bytes(), [b'{', .., b'}'] | [b'[', .., b']']) {
            return json::parse(trim(text), &Reading::default())
                .map_err(|error| error.context(format_args!("`{name}`")));
        }
        Ok(text.into())
    }
}
