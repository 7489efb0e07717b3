use crate::cache::{self, MapCache, Visit};
use penstock_api::{
    Attribute, Choice, Component, Context, DataSize, Driver, Expr, FlowFile, Relationship, Result, Service,
};

/// Stores each FlowFile's content in a cache.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.PutDistributedMapCache", placement = ByKey)]
pub struct PutDistributedMapCache {
    /// The key.
    #[property("Cache Entry Identifier")]
    key: Expr,
    /// The cache.
    #[property("Distributed Cache Service")]
    cache: Service<MapCache>,
    /// What to do if the key is there already.
    #[property("Cache Update Strategy", was = "Cache update strategy", default = "replace")]
    update: Update,
    /// The largest content to store. The server's `Maximum Read Size` limits it too.
    #[property("Max Cache Size", was = "Max cache entry size", default = "1 MB")]
    max_size: DataSize,
    /// FlowFiles that were stored.
    success: Relationship,
    /// FlowFiles that are empty or too large, whose key is blank or keeps its value, or whose server cannot be reached.
    #[relationship(failure)]
    failure: Relationship,
    /// `true` if it was stored, and `false` if the key kept its value.
    #[writes("cached")]
    cached: Attribute,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Update {
    /// Replace its value.
    #[choice("replace", "Replace if present")]
    Replace,
    /// Keep its value.
    #[choice("keeporiginal", "Keep original")]
    Keep,
}

impl Driver for PutDistributedMapCache {
    async fn run(&self, cx: &Context) -> Result<()> {
        let fail = |file: &mut FlowFile| {
            file.penalize();
            self.failure
        };
        self.cache.serve(cx, 1, async |file, cache| self.put(file, cache, cx).await, fail).await
    }

    fn key(&self, _: &FlowFile) -> Result<Option<String>> {
        Ok(Some(self.cache.home().into()))
    }
}

impl PutDistributedMapCache {
    async fn put(&self, file: &mut FlowFile, cache: &mut Visit<'_>, cx: &Context) -> Result<Relationship> {
        let (key, size, most) = (cache::key(&self.key, file)?, file.size(), self.max_size.0);
        if !(1..=most).contains(&size) {
            cx.warn(format_args!("FlowFile {} has {size} bytes, and an entry has from 1 to {most}", file.uuid()));
            return Ok(self.failure);
        }
        cache.admit(size)?;
        let value = file.content().bytes().await?;
        let is_stored = match self.update {
            Update::Replace => cache.put(&key, &value).await.map(|()| true)?,
            Update::Keep => cache.put_if_absent(&key, &value).await?.is_none(),
        };
        file.set(self.cached, if is_stored { "true" } else { "false" });
        Ok(if is_stored { self.success } else { self.failure })
    }
}
