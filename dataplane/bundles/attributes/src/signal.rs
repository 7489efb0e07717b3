//! The cache entry by which Notify tells Wait, in NiFi's JSON.

use crate::cache::Visit;
use penstock_api::{Error, Result};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;

#[derive(Clone, Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
pub struct Signal {
    pub counts: BTreeMap<String, i64>,
    pub attributes: BTreeMap<String, String>,
    /// FlowFiles that may still pass on counts that have been used up.
    releasable_count: i64,
}

pub const DEFAULT_COUNTER: &str = "default";

impl Signal {
    pub async fn read(cache: &mut Visit<'_>, id: &str) -> Result<Option<Signal>> {
        let Some(entry) = cache.get(id).await.map_err(keep_queued)? else { return Ok(None) };
        let signal =
            serde_json::from_slice(&entry).ok().or_else(|| Signal::of_attributes(str::from_utf8(&entry).ok()?));
        signal.map(Some).ok_or_else(|| Error::retry("the cache has something other than a signal under this key"))
    }

    /// Stores or removes the signal that was read last. False if another node has changed it since.
    pub async fn write(signal: Option<&Signal>, cache: &mut Visit<'_>, id: &str) -> Result<bool> {
        let entry = signal.map(serde_json::to_vec).transpose()?;
        cache.admit(id.len().max(entry.as_ref().map_or(0, Vec::len)) as u64)?;
        cache.replace(id, entry.as_deref()).await.map_err(keep_queued)
    }

    /// One counter, or the sum of all if the name is empty.
    pub fn count(&self, counter: &str) -> i64 {
        match counter {
            "" => self.counts.values().fold(0, |sum, count| sum.saturating_add(*count)),
            _ => self.counts.get(counter).copied().unwrap_or(0),
        }
    }

    /// How many of the candidates may pass, if each `target` counts buy `passes` of them. It uses the counts up.
    pub fn spend(&mut self, counter: &str, target: i64, passes: i64, candidates: usize) -> usize {
        if self.releasable_count < candidates as i64 {
            let count = self.count(counter);
            self.releasable_count = self.releasable_count.saturating_add((count / target).saturating_mul(passes));
            // The sum is lowered by a negative counter of its own.
            let lowered = self.counts.entry(if counter.is_empty() { "consumed" } else { counter }.into()).or_default();
            *lowered = lowered.saturating_sub(count - count % target);
        }
        let released = self.releasable_count.clamp(0, candidates as i64);
        self.releasable_count -= released;
        released as usize
    }

    pub fn is_spent(&self) -> bool {
        self.count("") == 0 && self.releasable_count == 0
    }

    /// The older form, which a flow can also store by hand: `name=value` pairs, worth one count.
    fn of_attributes(text: &str) -> Option<Signal> {
        let pairs =
            text.split("<|--|>").map(|pair| pair.split_once('=').map(|(name, value)| (name.into(), value.into())));
        let attributes = pairs.collect::<Option<_>>()?;
        Some(Signal { counts: [(DEFAULT_COUNTER.into(), 1)].into(), attributes, releasable_count: 0 })
    }
}

/// A server that cannot be reached is no fault of the FlowFile's.
fn keep_queued(error: Error) -> Error {
    if error.is_data() { Error::retry(error) } else { error }
}
