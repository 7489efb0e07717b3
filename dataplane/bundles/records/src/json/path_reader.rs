use super::walk::Walk;
use crate::schemas::Schemas;
use crate::window::Window;
use penstock_api::expression::Scope;
use penstock_api::expression::json_path::{JsonPath, PathError};
use penstock_api::{Charset, Component, Content, Context, ControllerService, Dynamic, Fault, Interfaces, Result};
use penstock_documents::JsonPathText;
use penstock_record::json::{self, Dialect};
use penstock_record::{Pending, Record, RecordReader, Records, Schema, Type, Typing, Value};
use std::sync::Arc;

inferring_reader! {
    [times, json] {}
    /// Makes a record of each JSON object, with a JSON path for each field.
    ///
    /// As in NiFi, an inferred schema is that of the objects themselves, so give a schema for fields with other names.
    #[derive(Component)]
    #[component(nifi = "org.apache.nifi.json.JsonPathReader")]
    pub struct JsonPathReader {
        /// A field's name, and the path of its value. The field is null if nothing is there.
        #[dynamic]
        paths: Dynamic<JsonPathText>,
        #[state]
        given: Option<Schemas>,
    }
}

impl ControllerService for JsonPathReader {
    fn provide(mut self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        if self.paths.is_empty() {
            return Err(Fault::invalid("it needs at least one property with a JSON path"));
        }
        self.given = self.schemas()?;
        interfaces.add::<dyn RecordReader>(Arc::new(self));
        Ok(())
    }
}

impl RecordReader for JsonPathReader {
    fn open<'a>(
        &'a self,
        content: &'a Content,
        scope: &'a dyn Scope,
        typing: Typing,
        cx: &'a Context,
    ) -> Pending<'a, Records> {
        Box::pin(async move {
            let (dialect, mut walk) = (Dialect { typing, ..self.dialect() }, Walk::new(None));
            let schema = match &self.given {
                Some(schemas) => schemas.get(scope)?,
                None => Walk::new(None).infer(content, &dialect, cx).await?.into(),
            };
            let (paths, mut object) = (self.paths.clone(), Value::Null);
            Ok(Window::open(content, Charset::UTF_8).await?.into_records(schema.clone(), cx, move |window, record| {
                walk.pull(window, &dialect, |cursor| {
                    cursor.value(&mut object, &Type::Any, 0)?;
                    let tree = json::to_tree(&object);
                    *record = Record::new(Arc::<Schema>::clone(&schema));
                    for (name, path) in &paths {
                        let outcome = set(record, name, &path.0, &tree, &dialect);
                        outcome.map_err(|error| error.context(format_args!("`{name}`")))?;
                    }
                    Ok(())
                })
            }))
        })
    }
}

fn set(record: &mut Record, name: &str, path: &JsonPath, tree: &serde_json::Value, dialect: &Dialect) -> Result<()> {
    let value = match path.read(tree) {
        Err(PathError::NotFound) => Value::Null,
        found => json::from_tree(&*found?),
    };
    match record.schema().place(name) {
        Some(place) if dialect.typing == Typing::AsFound => record.values[place] = value,
        Some(place) => record.values[place] = value.conform(&record.schema().fields()[place].kind, &dialect.formats)?,
        None => record.extras.push((name.into(), value)),
    }
    Ok(())
}
