//! Where a reader or a writer gets its schema, and how a writer passes it on.

use penstock_api::expression::Scope;
use penstock_api::{Error, Expr, Fault, FromText, Result, Service};
use penstock_record::avro::Strictness;
use penstock_record::{Schema, SchemaCache, SchemaRegistry};
use penstock_text::recent::Recent;
use std::sync::Arc;

#[derive(Clone)]
pub struct SchemaText(pub Arc<Schema>);

#[derive(Clone)]
pub enum Schemas {
    Named(Service<dyn SchemaRegistry>, Expr),
    Text(Expr<SchemaText>),
}

/// The attributes that tell of a schema.
pub struct Labels {
    pub has_name: bool,
    pub has_text: bool,
    pub cache: Option<Service<dyn SchemaCache>>,
}

/// What the configuration says of a writer's schemas.
pub struct Outlook {
    pub schemas: Option<Schemas>,
    pub labels: Labels,
}

impl FromText for SchemaText {
    fn from_text(text: &str) -> Result<SchemaText, String> {
        thread_local!(static PARSED: Recent<SchemaText> = Recent::default());
        if text.trim().is_empty() {
            return Err("there is no schema text".into());
        }
        PARSED.with(|parsed| match parsed.get(text) {
            Some(known) => Ok(known),
            None => {
                let schema = Schema::from_avro(text, Strictness::Strict).map_err(|error| error.to_string())?;
                Ok(parsed.keep(text, SchemaText(schema.into())))
            }
        })
    }
}

impl Schemas {
    pub fn get(&self, attributes: &dyn Scope) -> Result<Arc<Schema>> {
        match self {
            Schemas::Text(text) => Ok(text.eval(attributes)?.0),
            Schemas::Named(registry, name) => match &*name.text(attributes)? {
                "" => Err(Error::data(format_args!("`Schema Name`, `{}`, is empty", name.source()))),
                name => registry.schema(name),
            },
        }
    }
}

impl Outlook {
    pub fn schema(&self, read: &Arc<Schema>, attributes: &dyn Scope) -> Result<Arc<Schema>> {
        self.schemas.as_ref().map_or_else(|| Ok(read.clone()), |schemas| schemas.get(attributes))
    }

    pub fn attributes(&self, schema: &Arc<Schema>) -> Result<Vec<(&'static str, String)>> {
        let mut attributes = vec![];
        if self.labels.has_name {
            let unnamed = || Error::data("the schema has no name for `schema.name`; change `Schema Write Strategy`");
            attributes.push(("schema.name", schema.identifier.clone().ok_or_else(unnamed)?));
        }
        if self.labels.has_text {
            attributes.push(("avro.schema", schema.avro()?.text.clone()));
        }
        if let Some(cache) = &self.labels.cache {
            attributes.push((<dyn SchemaCache>::ATTRIBUTE, cache.keep(schema)?));
        }
        Ok(attributes)
    }
}

/// The schema that a reader is given, or that a writer left for it. `None` if it must work one out.
pub fn known(
    schemas: &Option<Schemas>,
    cache: &Option<Service<dyn SchemaCache>>,
    attributes: &dyn Scope,
) -> Result<Option<Arc<Schema>>> {
    let mut cached = None;
    match (schemas, cache) {
        (Some(schemas), _) => return schemas.get(attributes).map(Some),
        (None, Some(cache)) => attributes.each(&mut |name, value| {
            if name == <dyn SchemaCache>::ATTRIBUTE {
                cached = cache.get(value);
            }
        }),
        (None, None) => {}
    }
    Ok(cached)
}

pub fn remote(property: &str) -> Fault {
    Fault::unsupported(format_args!("`{property}` needs a remote schema registry; use a schema's name or its text"))
}
