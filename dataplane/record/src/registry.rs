//! The interfaces of the services that keep schemas.

use crate::Schema;
use std::sync::Arc;

/// A controller service that has schemas by name.
pub trait SchemaRegistry: Send + Sync {
    /// The error says which names it has.
    fn schema(&self, name: &str) -> penstock_api::Result<Arc<Schema>>;
}

/// A controller service in which a writer leaves its schema, so that the next reader need not infer it.
pub trait SchemaCache: Send + Sync {
    /// Gives the schema's identifier.
    fn keep(&self, schema: &Arc<Schema>) -> penstock_api::Result<String>;

    fn get(&self, identifier: &str) -> Option<Arc<Schema>>;
}

impl dyn SchemaCache {
    /// The attribute that carries the identifier.
    pub const ATTRIBUTE: &str = "schema.cache.identifier";
}
