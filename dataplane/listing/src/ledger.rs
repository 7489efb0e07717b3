//! What has been listed: everything older than a floor, and what is at or above it by name.

use crate::{Found, Sieve, Version};
use penstock_api::{Context, Result, Session};
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

#[derive(Default)]
pub struct Ledger {
    floor_ms: Option<i64>,
    /// A sieve shares it during a scan, when nothing is noted.
    listed: Arc<HashMap<Arc<str>, Version>>,
    by_age: BTreeSet<(i64, Arc<str>)>,
}

/// Every other key begins with `/`.
const SETTINGS: &str = "settings";
const FLOOR: &str = "floor";

impl Ledger {
    /// It starts afresh if the settings are not those that the state was made with.
    pub async fn open(settings: &str, cx: &Context) -> Result<Ledger> {
        let (mut session, mut ledger) = (cx.begin().await?, Ledger::default());
        let state = session.all_state(cx.own_state());
        if state.get(SETTINGS).is_none_or(|stored| **stored != *settings.as_bytes()) {
            state.keys().try_for_each(|key| session.set_state(cx.own_state(), key, None))?;
            session.set_state(cx.own_state(), SETTINGS, Some(settings.as_bytes()))?;
            return session.commit().await.map(|_| ledger);
        }
        for (key, value) in &state {
            match &**key {
                SETTINGS => {}
                FLOOR => ledger.floor_ms = Some(serde_json::from_slice(value)?),
                id => ledger.insert(id.into(), serde_json::from_slice(value)?),
            }
        }
        Ok(ledger)
    }

    pub fn floor_ms(&self) -> Option<i64> {
        self.floor_ms
    }

    pub fn sieve<T>(&self, floor_ms: i64, after: Option<(i64, Arc<str>)>) -> Sieve<T> {
        Sieve { listed: self.listed.clone(), floor_ms, after, found: vec![], is_all: true }
    }

    pub fn note<T>(&mut self, found: &Found<T>, session: &mut Session, cx: &Context) -> Result<()> {
        self.insert(found.id.clone(), found.version.clone());
        session.set_state(cx.own_state(), &found.id, Some(&serde_json::to_vec(&found.version)?))
    }

    pub fn raise_floor(&mut self, floor_ms: i64, session: &mut Session, cx: &Context) -> Result<()> {
        if self.floor_ms >= Some(floor_ms) {
            return Ok(());
        }
        self.floor_ms = Some(floor_ms);
        for (_, id) in self.by_age.extract_if(..(floor_ms, Arc::from("")), |_| true) {
            Arc::make_mut(&mut self.listed).remove(&id);
            session.set_state(cx.own_state(), &id, None)?;
        }
        session.set_state(cx.own_state(), FLOOR, Some(&serde_json::to_vec(&floor_ms)?))
    }

    fn insert(&mut self, id: Arc<str>, version: Version) {
        let modified_ms = version.modified_ms;
        if let Some(old) = Arc::make_mut(&mut self.listed).insert(id.clone(), version) {
            self.by_age.remove(&(old.modified_ms, id.clone()));
        }
        self.by_age.insert((modified_ms, id));
    }
}
