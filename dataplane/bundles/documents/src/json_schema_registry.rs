use crate::json_schema::{Schema, Version};
use penstock_api::{Component, ControllerService, Dynamic, Error, Fault, Interfaces, Result};
use std::collections::HashMap;
use std::sync::Arc;

/// Holds JSON Schemas by name, for ValidateJson.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.schemaregistry.services.StandardJsonSchemaRegistry")]
pub struct StandardJsonSchemaRegistry {
    /// The draft of a schema that has no `$schema`.
    #[property("JSON Schema Version", default = "DRAFT_2020_12")]
    version: Version,
    /// A schema, under its name.
    #[dynamic]
    schemas: Dynamic<String>,
}

pub struct JsonSchemaRegistry(HashMap<String, Arc<Schema>>);

impl ControllerService for StandardJsonSchemaRegistry {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        if self.schemas.is_empty() {
            return Err(Fault::invalid("it needs at least one schema, as a property of your own"));
        }
        let compile = |(name, text): (String, String)| match Schema::new(&text, self.version) {
            Ok(schema) => Ok((name, Arc::new(schema))),
            Err(fault) => Err(fault.context(format_args!("`{name}`"))),
        };
        interfaces.add(Arc::new(JsonSchemaRegistry(self.schemas.into_iter().map(compile).collect::<Result<_, _>>()?)));
        Ok(())
    }
}

impl JsonSchemaRegistry {
    pub fn get(&self, name: &str) -> Result<&Arc<Schema>> {
        self.0.get(name).ok_or_else(|| Error::data(format_args!("the registry has no schema called `{name}`")))
    }
}
