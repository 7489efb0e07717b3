use crate::cache::{self, MapCache, Visit};
use penstock_api::expression::truncate_utf16;
use penstock_api::{Charset, Component, Context, Driver, Error, Expr, Fault, FlowFile, Relationship, Result, Service};
use std::num::NonZero;

/// Replaces each FlowFile's content with a value from a cache, or puts values in its attributes.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.FetchDistributedMapCache", placement = ByKey, check = Self::check)]
pub struct FetchDistributedMapCache {
    /// The key, or several between commas.
    #[property("Cache Entry Identifier", default = "${hash.value}")]
    keys: Expr,
    /// The cache.
    #[property("Distributed Cache Service")]
    cache: Service<MapCache>,
    /// The attribute to set, in place of the content. Several keys need it, and each adds a dot and itself to the name.
    #[property("Put Cache Value In Attribute")]
    attribute: Option<Expr>,
    /// An attribute's value is cut off after this many characters.
    #[property("Max Length To Put In Attribute", default = "256")]
    max_length: NonZero<usize>,
    /// How values that go to attributes are encoded.
    #[property("Character Set", default = "UTF-8")]
    charset: Charset,
    /// FlowFiles all of whose keys were found.
    success: Relationship,
    /// FlowFiles with a key that is not in the cache.
    #[relationship("not-found")]
    not_found: Relationship,
    /// FlowFiles with a blank key, or whose cache server cannot be reached. They are penalized.
    #[relationship(failure)]
    failure: Relationship,
}

const NEEDS_ATTRIBUTE: &str = "several keys need `Put Cache Value In Attribute`";

impl Driver for FetchDistributedMapCache {
    async fn run(&self, cx: &Context) -> Result<()> {
        let fail = |file: &mut FlowFile| {
            file.penalize();
            self.failure
        };
        self.cache.serve(cx, 1, async |file, cache| self.fetch(file, cache, cx).await, fail).await
    }

    fn key(&self, _: &FlowFile) -> Result<Option<String>> {
        Ok(Some(self.cache.home().into()))
    }
}

impl FetchDistributedMapCache {
    fn check(&mut self) -> Result<(), Fault> {
        let has_several = self.keys.constant().is_some_and(|keys| keys.contains(','));
        if has_several && self.attribute.is_none() { Err(Fault::invalid(NEEDS_ATTRIBUTE)) } else { Ok(()) }
    }

    async fn fetch(&self, file: &mut FlowFile, cache: &mut Visit<'_>, cx: &Context) -> Result<Relationship> {
        let whole = cache::key(&self.keys, file)?.into_owned();
        let mut keys: Vec<&str> = whole.split(',').filter(|key| !key.is_empty()).map(str::trim).collect();
        if keys.contains(&"") {
            return Err(Error::data("one of its keys is blank"));
        }
        // A lone key is not trimmed, since it was not when it was stored.
        if let [only] = &mut keys[..] {
            *only = &whole;
        }
        let name = self.attribute.as_ref().map(|name| name.eval(file)).transpose()?;
        for key in &keys {
            let Some(value) = cache.get(key).await? else { return Ok(self.not_found) };
            match (&name, keys.len()) {
                (None, 1) => file.set_content(cx.content(&value).await?),
                (None, _) => return Err(Error::data(NEEDS_ATTRIBUTE)),
                (Some(name), 1) => file.set(name, truncate_utf16(&self.charset.decode(&value), self.max_length.get())),
                (Some(name), _) => file
                    .set(&format!("{name}.{key}"), truncate_utf16(&self.charset.decode(&value), self.max_length.get())),
            };
        }
        Ok(self.success)
    }
}
