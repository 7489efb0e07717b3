use indexmap::IndexMap;
use penstock_api::{Component, ControllerService, Fault, Interfaces, Result, expression};
use penstock_record::{Schema, SchemaCache};
use std::num::NonZero;
use std::sync::{Arc, Mutex};

/// Keeps in memory the schemas that writers leave, so that the next reader need not infer them.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.schema.inference.VolatileSchemaCache")]
pub struct VolatileSchemaCache {
    /// How many it keeps. The oldest goes first.
    #[property("Maximum Cache Size", was = "max-cache-size", default = "100", expression = Environment)]
    capacity: NonZero<usize>,
    #[state]
    schemas: Mutex<IndexMap<String, Arc<Schema>>>,
}

impl ControllerService for VolatileSchemaCache {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        interfaces.add::<dyn SchemaCache>(Arc::new(self));
        Ok(())
    }
}

impl SchemaCache for VolatileSchemaCache {
    fn keep(&self, schema: &Arc<Schema>) -> Result<String> {
        let identifier = expression::digest("SHA-256", format!("{schema:?}").as_bytes())?;
        let mut schemas = self.schemas.lock().expect("no holder panics");
        schemas.insert(identifier.clone(), schema.clone());
        if schemas.len() > self.capacity.get() {
            schemas.shift_remove_index(0);
        }
        Ok(identifier)
    }

    fn get(&self, identifier: &str) -> Option<Arc<Schema>> {
        self.schemas.lock().expect("no holder panics").get(identifier).cloned()
    }
}
