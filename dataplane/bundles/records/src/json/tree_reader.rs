use super::walk::Walk;
use crate::schemas::{self, Schemas};
use crate::window::Window;
use penstock_api::expression::Scope;
use penstock_api::{
    Charset, Choice, Component, Content, Context, ControllerService, Error, Fault, Interfaces, Result, Service,
};
use penstock_record::json::Dialect;
use penstock_record::{Pending, RecordReader, Records, Schema, SchemaCache, Type, Typing};
use std::collections::VecDeque;
use std::sync::Arc;

inferring_reader! {
    [times, json] {}
    /// Reads JSON objects as records: one object, an array of them, or one after another.
    #[derive(Component)]
    #[component(nifi = "org.apache.nifi.json.JsonTreeReader")]
    pub struct JsonTreeReader {
        /// Where the records are.
        #[property("Starting Field Strategy", was = "starting-field-strategy", default = "ROOT_NODE")]
        _start: Start,
        /// The name of the member that holds them. The first one at any depth counts.
        #[property("Starting Field Name", was = "starting-field-name", when = _start == Start::Nested, required)]
        member: Option<String>,
        /// What a given schema describes.
        #[property(
            "Schema Application Strategy",
            was = "schema-application-strategy",
            default = "SELECTED_PART",
            when = _start == Start::Nested
        )]
        extent: Extent,
        /// A cache that may have the schema, so that it need not be inferred.
        #[property("Schema Inference Cache", was = "schema-inference-cache")]
        cache: Option<Service<dyn SchemaCache>>,
        #[state]
        given: Option<Schemas>,
    }
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Start {
    /// At the top.
    #[choice("ROOT_NODE", "Root Node")]
    Root,
    /// In a member.
    #[choice("NESTED_FIELD", "Nested Field")]
    Nested,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Extent {
    /// The whole document.
    #[choice("WHOLE_JSON", "Whole JSON")]
    Whole,
    /// The records in the member.
    #[choice("SELECTED_PART", "Selected Part")]
    Part,
}

impl ControllerService for JsonTreeReader {
    fn provide(mut self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        self.given = self.schemas()?;
        interfaces.add::<dyn RecordReader>(Arc::new(self));
        Ok(())
    }
}

impl RecordReader for JsonTreeReader {
    fn open<'a>(
        &'a self,
        content: &'a Content,
        scope: &'a dyn Scope,
        typing: Typing,
        cx: &'a Context,
    ) -> Pending<'a, Records> {
        Box::pin(async move {
            let (dialect, mut walk) = (Dialect { typing, ..self.dialect() }, Walk::new(self.member.clone()));
            let schema = match (schemas::known(&self.given, &self.cache, scope)?, &self.member) {
                (Some(whole), Some(member)) if self.given.is_some() && self.extent == Extent::Whole => {
                    part(&whole, member)?
                }
                (Some(schema), _) => schema,
                (None, member) => Walk::new(member.clone()).infer(content, &dialect, cx).await?.into(),
            };
            Ok(Window::open(content, Charset::UTF_8).await?.into_records(schema.clone(), cx, move |window, record| {
                walk.pull(window, &dialect, |cursor| cursor.record(record, &schema))
            }))
        })
    }
}

/// The schema of the records in the outermost field of that name.
fn part(whole: &Arc<Schema>, name: &str) -> Result<Arc<Schema>> {
    fn records(kind: &Type) -> Option<&Arc<Schema>> {
        kind.options().iter().find_map(|option| match option {
            Type::Record(schema) => Some(schema),
            Type::Array(item, _) => records(item),
            _ => None,
        })
    }
    let mut waiting = VecDeque::from([whole]);
    while let Some(schema) = waiting.pop_front() {
        if let Some(found) = schema.field(name).and_then(|field| records(&field.kind)) {
            return Ok(found.clone());
        }
        waiting.extend(schema.fields().iter().filter_map(|field| records(&field.kind)));
    }
    Err(Error::data(format_args!("the schema has no field `{name}` that holds records")))
}
