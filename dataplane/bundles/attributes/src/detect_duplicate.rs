use crate::cache::{self, MapCache, Visit};
use penstock_api::{Attribute, Component, Context, Driver, Error, Expr, FlowFile, Relationship, Result, Service};
use std::time::Duration;

/// Tells FlowFiles whose key has been seen before from those whose key is new.
///
/// The built-in cache records the key in the commit that routes the FlowFile, so a crash never makes one its own duplicate.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.DetectDuplicate", placement = ByKey, routing)]
pub struct DetectDuplicate {
    /// The key.
    #[property("Cache Entry Identifier", default = "${hash.value}")]
    key: Expr,
    /// Kept with the key, and given to later duplicates.
    #[property("FlowFile Description", default = "")]
    description: Expr,
    /// A key counts as new again this long after it was recorded.
    #[property("Age Off Duration")]
    max_age: Option<Duration>,
    /// Where the keys are kept.
    #[property("Distributed Cache Service")]
    cache: Service<MapCache>,
    /// Whether to record new keys. If not, they are only looked up.
    #[property("Cache The Entry Identifier", default = "true")]
    records: bool,
    /// FlowFiles whose key is in the cache.
    duplicate: Relationship,
    /// FlowFiles whose key is new.
    #[relationship("non-duplicate")]
    fresh: Relationship,
    /// FlowFiles whose key is blank or too large, or whose cache server cannot be reached. They are penalized.
    #[relationship(failure)]
    failure: Relationship,
    /// On a duplicate, the description of the first FlowFile with its key.
    #[writes("original.flowfile.description")]
    original: Attribute,
}

impl Driver for DetectDuplicate {
    async fn run(&self, cx: &Context) -> Result<()> {
        let (duplicates, others) = (cx.counter("Duplicates Detected"), cx.counter("Non-Duplicate Files Processed"));
        let detect = async |file: &mut FlowFile, cache: &mut Visit<'_>| {
            let Some(description) = self.original_of(file, cache, cx.wall_ms()).await? else {
                others.add(1);
                return Ok(self.fresh);
            };
            duplicates.add(1);
            file.set(self.original, description);
            Ok(self.duplicate)
        };
        let fail = |file: &mut FlowFile| {
            file.penalize();
            self.failure
        };
        self.cache.serve(cx, 1, detect, fail).await
    }

    fn key(&self, _: &FlowFile) -> Result<Option<String>> {
        Ok(Some(self.cache.home().into()))
    }
}

impl DetectDuplicate {
    /// The first FlowFile's description, if this is a duplicate. An entry is a time in eight bytes, and then that.
    async fn original_of(&self, file: &FlowFile, cache: &mut Visit<'_>, wall_ms: i64) -> Result<Option<String>> {
        let key = cache::key(&self.key, file)?;
        let own = [&wall_ms.to_be_bytes(), self.description.text(file)?.as_bytes()].concat();
        // After an entry has aged off, another node may be the first to record the key again.
        for may_age_off in [true, false] {
            let entry = match self.records {
                true => cache.put_if_absent(&key, &own).await?,
                false => cache.get(&key).await?.map(Vec::from),
            };
            let Some(entry) = entry else { break };
            let foreign = || Error::data("the cache has something else under this key");
            let (time, description) = entry.split_first_chunk().ok_or_else(foreign)?;
            let age_ms = wall_ms.saturating_sub(i64::from_be_bytes(*time));
            if !may_age_off || self.max_age.is_none_or(|max_age| age_ms < max_age.as_millis() as i64) {
                return Ok(Some(String::from_utf8_lossy(description).into()));
            }
            cache.remove(&key).await?;
        }
        Ok(None)
    }
}
