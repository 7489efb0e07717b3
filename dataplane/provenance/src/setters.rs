//! Finding the FlowFiles that ever had an attribute's value.
//!
//! One pass over the changes finds where a value was set, and the index then leads to the events of those FlowFiles,
//! with no history folded for any other. The pass skips the compressed segments that cannot have an exact value.

use crate::query::value_set;
use crate::{Pattern, Progress, Queries, Query, Result, Test};
use penstock_engine::{DEFAULT_PATH, Key};
use penstock_storage::provenance::{Change, IdSet, Segment, Value};

impl Queries {
    /// At least the FlowFiles whose events can meet a query. `None` if it asks for no value that had to be set.
    pub(crate) async fn setters(
        &self,
        query: &Query,
        segments: &[Segment],
        progress: &Progress,
    ) -> Result<Option<IdSet>> {
        /// A megabyte. Beyond that the set takes in other FlowFiles, which only costs time.
        const MOST_RUNS: usize = 1 << 16;
        let Some((key, pattern, exact)) = best_lead(query) else { return Ok(None) };
        let mut ids = IdSet::from_iter(pattern.literal().and_then(|uuid| self.uuids.parse(uuid)));
        let mut note = |change: Change<'_>| {
            if value_set(&change, key).flatten().is_some_and(|value| pattern.matches(value)) {
                ids.add(change.flowfile..change.flowfile.saturating_add(1));
                if ids.runs() > 2 * MOST_RUNS {
                    ids.settle(MOST_RUNS);
                }
            }
        };
        // Of any time, since the clock may have stepped, and since a brood comes out of its block after its birth.
        for (done, segment) in segments.iter().enumerate() {
            progress.reach(done, segments.len());
            if let Some(value) = exact
                && !self.reader.may_set(segment, value).await?
            {
                continue;
            }
            let mut pages = self.pages_of(vec![segment.clone()], |span| !span.flowfiles.is_empty());
            while let Some(page) = pages.next().await? {
                page.hatched().for_each(&mut note);
                for commit in page.commits() {
                    commit.changes().for_each(&mut note);
                    for brood in commit.broods() {
                        brood.read(&*self.host, &self.node, &mut note).await?;
                    }
                }
            }
        }
        ids.settle(MOST_RUNS);
        Ok(Some(ids))
    }

    /// About how much journal [`Queries::setters`] would go through.
    pub(crate) fn pass_bytes(&self, query: &Query, segments: &[Segment]) -> u64 {
        let (is_exact, whole) =
            (best_lead(query).is_some_and(|it| it.2.is_some()), self.node.limits().journal_segment_bytes);
        // A common value is in most segments, so even one that may be skipped counts for something.
        segments.iter().map(|segment| if is_exact && segment.knows_values() { whole / 16 } else { whole }).sum()
    }
}

/// The attribute whose setters are quickest to find.
fn best_lead(query: &Query) -> Option<(Key<'_>, &Pattern, Option<Value>)> {
    let leads = query.demands().filter_map(|test| {
        let Test::Attribute(name, pattern) = test else { return None };
        Some((Key::new(name), pattern, pattern.literal().and_then(|value| Value::new(name, value))))
    });
    leads.filter(|lead| !is_open_default(lead.0, lead.1)).min_by_key(|lead| lead.2.is_none())
}

/// Whether an unknown number of FlowFiles may match by a default, which no change shows.
fn is_open_default(key: Key<'_>, pattern: &Pattern) -> bool {
    match key {
        Key::UUID | Key::FILENAME => pattern.literal().is_none() && pattern.may_match_a_uuid(),
        Key::PATH => pattern.matches(DEFAULT_PATH),
        _ => false,
    }
}
