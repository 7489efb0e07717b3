use penstock_api::{Component, Context, Dynamic, Expr, Fault, FlowFile, Processor, Relationship, Result, Service};
use penstock_record::{Lookup, Value};

/// Sets attributes to what a lookup service finds.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.LookupAttribute", check = LookupAttribute::check)]
pub struct LookupAttribute {
    /// A service that finds text for one key.
    #[property("Lookup Service", was = "lookup-service")]
    service: Service<dyn Lookup>,
    /// Whether a blank value is set as empty, and one that is not found as `null`. Both then count as matches.
    #[property("Include Empty Values", was = "include-empty-values", default = "true")]
    keeps_empty: bool,
    /// An attribute's name, and the key to look up for it.
    #[dynamic]
    keys: Dynamic<Expr>,
    /// FlowFiles that got at least one attribute.
    matched: Relationship,
    /// The others.
    unmatched: Relationship,
    /// FlowFiles whose key cannot be worked out or looked up.
    #[relationship(failure)]
    _failure: Relationship,
}

impl Processor for LookupAttribute {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        self.service.refresh(cx).await?;
        let mut found = vec![];
        for (name, key) in &self.keys {
            match self.service.find(&[Value::Text(key.eval(file)?)], file, cx).await? {
                Some(value) if !value.text().trim().is_empty() => found.push((name, value)),
                value if self.keeps_empty => found.push((name, if value.is_some() { "" } else { "null" }.into())),
                _ => {}
            }
        }
        found.iter().for_each(|(name, value)| _ = file.set(*name, value.text()));
        Ok(if found.is_empty() { self.unmatched } else { self.matched })
    }
}

impl LookupAttribute {
    fn check(&mut self) -> Result<(), Fault> {
        if !self.service.finds_text() || self.service.keys().len() != 1 {
            return Err(Fault::invalid("`Lookup Service` must find text, for one key"));
        }
        if self.keys.is_empty() { Err(Fault::invalid("it needs at least one property with a key")) } else { Ok(()) }
    }
}
