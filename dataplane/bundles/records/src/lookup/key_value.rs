use penstock_api::expression::Scope;
use penstock_api::{Component, Context, ControllerService, Dynamic, Fault, Interfaces};
use penstock_record::{Lookup, Pending, Value};
use std::collections::HashMap;
use std::sync::Arc;

/// Looks text up among its own properties, by the key `key`.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.lookup.SimpleKeyValueLookupService")]
pub struct SimpleKeyValueLookupService {
    /// A key, and its value.
    #[dynamic(expression = Environment)]
    entries: Dynamic<String>,
}

struct Table(HashMap<String, String>);

impl ControllerService for SimpleKeyValueLookupService {
    fn provide(self, _: &str, interfaces: &mut Interfaces) -> Result<(), Fault> {
        interfaces.add::<dyn Lookup>(Arc::new(Table(self.entries.into_iter().collect())));
        Ok(())
    }
}

impl Lookup for Table {
    fn finds_text(&self) -> bool {
        true
    }

    fn find<'a>(&'a self, keys: &'a [Value], _: &'a dyn Scope, _: &'a Context) -> Pending<'a, Option<Value>> {
        Box::pin(async { Ok(self.0.get(&*keys[0].text()).map(|value| value.as_str().into())) })
    }
}
