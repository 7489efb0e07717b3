use crate::cache::{self, MapCache, Visit};
use crate::signal::{DEFAULT_COUNTER, Signal};
use penstock_api::{
    Attribute, Component, Context, Driver, Error, Expr, FlowFile, Pattern, Relationship, Result, Service,
};
use std::num::NonZero;

/// Adds to a signal in a cache, for which Wait holds FlowFiles.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.Notify", placement = ByKey)]
pub struct Notify {
    /// The signal's key.
    #[property("Release Signal Identifier", was = "release-signal-id")]
    id: Expr,
    /// Which of the signal's counters to change.
    #[property("Signal Counter Name", was = "signal-counter-name", default = "default")]
    counter: Expr,
    /// What to add to the counter. Zero resets it.
    #[property("Signal Counter Delta", was = "signal-counter-delta", default = "1")]
    delta: Expr<i32>,
    /// How many FlowFiles a run takes under a Run Schedule. Without one, those for the built-in cache are always batched.
    #[property("Signal Buffer Count", was = "signal-buffer-count", default = "1")]
    per_run: NonZero<usize>,
    /// Where the signals are kept.
    #[property("Distributed Cache Service", was = "distributed-cache-service")]
    cache: Service<MapCache>,
    /// Attributes whose whole name matches this go with the signal, to the FlowFiles that it releases.
    #[property("Attribute Cache Regular Expression", was = ["attribute-cache-regex", "Attribute Cache Regex"])]
    carried: Option<Pattern>,
    /// FlowFiles whose signal was given.
    success: Relationship,
    /// FlowFiles with a blank key, a delta that is no number, or a signal too large for the cache.
    #[relationship(failure)]
    failure: Relationship,
    /// `true` or `false`.
    #[writes("notified")]
    notified: Attribute,
}

impl Driver for Notify {
    async fn run(&self, cx: &Context) -> Result<()> {
        let fail = |file: &mut FlowFile| {
            file.set(self.notified, "false");
            self.failure
        };
        self.cache.serve(cx, self.per_run.get(), async |file, cache| self.notify(file, cache).await, fail).await
    }

    fn key(&self, _: &FlowFile) -> Result<Option<String>> {
        Ok(Some(self.cache.home().into()))
    }
}

impl Notify {
    async fn notify(&self, file: &mut FlowFile, cache: &mut Visit<'_>) -> Result<Relationship> {
        const ATTEMPTS: usize = 5;
        let id = cache::key(&self.id, file)?.into_owned();
        for _ in 0..ATTEMPTS {
            let mut signal = Signal::read(cache, &id).await?.unwrap_or_default();
            self.add(file, &mut signal)?;
            if Signal::write(Some(&signal), cache, &id).await? {
                file.set(self.notified, "true");
                return Ok(self.success);
            }
        }
        Err(Error::retry("other nodes keep changing its signal"))
    }

    fn add(&self, file: &FlowFile, signal: &mut Signal) -> Result<()> {
        let (counter, delta) = (self.counter.text(file)?, self.delta.eval(file)?);
        let count =
            signal.counts.entry(if counter.is_empty() { DEFAULT_COUNTER } else { &counter }.into()).or_default();
        *count = if delta == 0 { 0 } else { count.saturating_add(delta.into()) };
        if let Some(pattern) = &self.carried {
            for (name, value) in file.attributes() {
                if name != "uuid" && pattern.matches(name)? {
                    signal.attributes.insert(name.into(), value.into());
                }
            }
        }
        Ok(())
    }
}
