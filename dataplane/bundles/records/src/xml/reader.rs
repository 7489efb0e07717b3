use super::elements::{Elements, Naming};
use crate::schemas::{self, Schemas};
use crate::window::Window;
use penstock_api::expression::Scope;
use penstock_api::{Component, Content, Context, ControllerService, Error, Expr, Fault, Interfaces, Result, Service};
use penstock_documents::xml;
use penstock_record::{
    Budget, Pending, Record, RecordReader, Records, Schema, SchemaCache, Shape, TimeFormats, Type, Typing, Value,
};
use std::sync::Arc;

inferring_reader! {
    [times] {}
    /// Reads an XML document as one record, or each child of its root as one.
    ///
    /// Attributes and children are fields, by their names without a prefix. Children that repeat are an array. A
    /// document type is passed over, so its entities are errors. Elements nest at most 63 deep in a record.
    #[derive(Component)]
    #[component(name = "XMLReader", nifi = "org.apache.nifi.xml.XMLReader")]
    pub struct XmlReader {
        /// Whether the root's children are the records.
        #[property("Expect Records as Array", was = "record_format", default = "false")]
        is_array: Expr<bool>,
        /// Whether attributes are fields too.
        #[property("Parse XML Attributes", was = "parse_xml_attributes", default = "true")]
        has_attributes: bool,
        /// What goes before an attribute's name, to tell it from a child of the same name.
        #[property("Attribute Prefix", was = "attribute_prefix")]
        prefix: Option<Expr>,
        /// The field for the text of an element that also has attributes or children. Without it, that text is lost.
        #[property("Field Name for Content", was = "content_field_name")]
        content: Option<Expr>,
        /// A cache that may have the schema, so that it need not be inferred.
        #[property("Schema Inference Cache", was = "schema-inference-cache")]
        cache: Option<Service<dyn SchemaCache>>,
        #[state]
        given: Option<Schemas>,
    }
}

/// Gives elements the types of a schema.
struct Fitter<'f> {
    formats: &'f TimeFormats,
    typing: Typing,
    budget: Budget,
}

impl ControllerService for XmlReader {
    fn provide(mut self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        self.given = self.schemas()?;
        interfaces.add::<dyn RecordReader>(Arc::new(self));
        Ok(())
    }
}

impl RecordReader for XmlReader {
    fn open<'a>(
        &'a self,
        content: &'a Content,
        scope: &'a dyn Scope,
        typing: Typing,
        cx: &'a Context,
    ) -> Pending<'a, Records> {
        Box::pin(async move {
            let text = |value: &Option<Expr>| value.as_ref().map(|value| value.eval(scope)).transpose();
            let attribute_prefix = self.has_attributes.then_some(text(&self.prefix)?.unwrap_or_default());
            let naming = Naming { attribute_prefix, content: text(&self.content)?.filter(|name| !name.is_empty()) };
            let (is_array, formats) = (self.is_array.eval(scope)?, self.formats());
            let charset = xml::charset(&content.slice(0..xml::HEAD_BYTES as u64).bytes().await?)?;
            let schema = match schemas::known(&self.given, &self.cache, scope)? {
                Some(schema) => schema,
                None => {
                    let (mut window, mut shape) = (Window::open(content, charset).await?, Shape::default());
                    let mut elements = Elements::new(naming.clone(), is_array);
                    while window.next(cx, |window| elements.pull(window, |it| see(&it, &mut shape, &formats))).await? {}
                    shape.schema().into()
                }
            };
            let mut elements = Elements::new(naming, is_array);
            Ok(Window::open(content, charset).await?.into_records(schema.clone(), cx, move |window, record| {
                let mut fitter = Fitter { formats: &formats, typing, budget: Budget::default() };
                elements.pull(window, |element| fitter.record(element, &schema).map(|made| *record = made))
            }))
        })
    }
}

fn see(value: &Value, shape: &mut Shape, formats: &TimeFormats) -> Result<()> {
    match value {
        Value::Array(items) => items.iter().try_for_each(|item| see(item, shape.items(), formats))?,
        Value::Map(entries) => {
            shape.see_record();
            entries.iter().try_for_each(|(name, value)| see(value, shape.member(name)?, formats))?;
        }
        _ => shape.see_text(value.text().trim(), formats),
    }
    Ok(())
}

impl Fitter<'_> {
    fn record(&mut self, element: Value, schema: &Arc<Schema>) -> Result<Record> {
        self.budget.spend(schema.fields().len())?;
        let (mut record, Value::Map(entries)) = (Record::new(schema.clone()), element) else {
            unreachable!("the caller has seen a map");
        };
        for (name, value) in entries.into_iter().filter(|entry| !entry.1.is_null()) {
            match schema.place(&name) {
                Some(place) => {
                    let value = self.fit(value, &schema.fields()[place].kind);
                    record.values[place] = value.map_err(|error| error.context(format_args!("`{name:.100}`")))?;
                }
                None => record.extras.push((name.into(), value)),
            }
        }
        Ok(record)
    }

    fn fit(&mut self, value: Value, kind: &Type) -> Result<Value> {
        let is_like = |option: &&Type| match option {
            Type::Array(..) => matches!(value, Value::Array(_)),
            Type::Record(_) | Type::Map(..) => matches!(value, Value::Map(_)),
            _ => !value.is_nested(),
        };
        // One element may stand for an array of one.
        let options = kind.options();
        let option = options.iter().find(is_like).or(options.iter().find(|option| matches!(option, Type::Array(..))));
        Ok(match (option, value) {
            (_, Value::Null) => Value::Null,
            (Some(Type::Record(schema)), value) => self.record(value, schema)?.into(),
            (Some(Type::Map(item, _)), Value::Map(entries)) => {
                Value::Map(entries.into_iter().map(|it| Ok((it.0, self.fit(it.1, item)?))).collect::<Result<_>>()?)
            }
            (Some(Type::Array(item, _)), value) => {
                let items = if let Value::Array(items) = value { items } else { vec![value] };
                let items = items.into_iter().filter(|value| !value.is_null());
                Value::Array(items.map(|value| self.fit(value, item)).collect::<Result<_>>()?)
            }
            (_, value) if self.typing == Typing::AsFound || *kind == Type::Any => value,
            (Some(_), Value::Text(text)) => {
                let mut value = Value::Null;
                value.set_parsed(&text, kind, self.formats).map(|()| value)?
            }
            (_, Value::Array(_)) => return Err(Error::data(format_args!("it repeats, and is of the type {kind}"))),
            (_, Value::Map(_)) => {
                return Err(Error::data(format_args!("it has attributes or children, and is of the type {kind}")));
            }
            _ => return Err(Error::data("it has only text, and is a record")),
        })
    }
}
