//! What has been listed: every file older than a floor, and those at or above it by name.

use crate::details;
use crate::listing::Filter;
use penstock_api::{Context, Result, Session};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeSet, HashMap};
use std::fs::Metadata;
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub struct Found {
    pub modified_ms: i64,
    pub path: PathBuf,
    pub metadata: Metadata,
}

#[derive(Default)]
pub struct Ledger {
    floor_ms: Option<i64>,
    listed: HashMap<Arc<str>, Version>,
    by_age: BTreeSet<(i64, Arc<str>)>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
struct Version {
    modified_ms: i64,
    bytes: u64,
}

/// Every other key is an absolute path.
const SETTINGS: &str = "settings";
const FLOOR: &str = "floor";

impl Found {
    pub fn order(&self) -> (i64, PathBuf) {
        (self.modified_ms, self.path.clone())
    }
}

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
                path => ledger.insert(path.into(), serde_json::from_slice(value)?),
            }
        }
        Ok(ledger)
    }

    pub fn floor_ms(&self) -> Option<i64> {
        self.floor_ms
    }

    /// The oldest files after `after` that have yet to be listed, and whether they are all. It blocks.
    pub fn find_new(
        &self,
        root: &Path,
        filter: &Filter,
        floor_ms: i64,
        after: Option<(i64, PathBuf)>,
    ) -> io::Result<(Vec<Found>, bool)> {
        const MAX_FOUND: usize = 50_000;
        let (mut found, mut is_all) = (vec![], true);
        let mut keep_oldest = |found: &mut Vec<Found>| {
            found.sort_by(|a, b| (a.modified_ms, &a.path).cmp(&(b.modified_ms, &b.path)));
            is_all &= found.len() <= MAX_FOUND;
            found.truncate(MAX_FOUND);
        };
        filter.list(root, |path, metadata| {
            let modified_ms = details::modified_ms(&metadata);
            let is_new =
                || self.listed.get(&*path.to_string_lossy()) != Some(&Version { modified_ms, bytes: metadata.len() });
            if modified_ms >= floor_ms
                && after.as_ref().is_none_or(|last| (modified_ms, &path) > (last.0, &last.1))
                && is_new()
            {
                found.push(Found { modified_ms, path, metadata });
            }
            if found.len() == 2 * MAX_FOUND {
                keep_oldest(&mut found);
            }
            ControlFlow::Continue(())
        })?;
        keep_oldest(&mut found);
        Ok((found, is_all))
    }

    pub fn note(&mut self, found: Found, session: &mut Session, cx: &Context) -> Result<()> {
        let (path, version) =
            (found.path.to_string_lossy(), Version { modified_ms: found.modified_ms, bytes: found.metadata.len() });
        self.insert(path.as_ref().into(), version);
        session.set_state(cx.own_state(), &path, Some(&serde_json::to_vec(&version)?))
    }

    pub fn raise_floor(&mut self, floor_ms: i64, session: &mut Session, cx: &Context) -> Result<()> {
        if self.floor_ms >= Some(floor_ms) {
            return Ok(());
        }
        self.floor_ms = Some(floor_ms);
        for (_, path) in self.by_age.extract_if(..(floor_ms, Arc::from("")), |_| true) {
            self.listed.remove(&path);
            session.set_state(cx.own_state(), &path, None)?;
        }
        session.set_state(cx.own_state(), FLOOR, Some(&serde_json::to_vec(&floor_ms)?))
    }

    fn insert(&mut self, path: Arc<str>, version: Version) {
        if let Some(old) = self.listed.insert(path.clone(), version) {
            self.by_age.remove(&(old.modified_ms, path.clone()));
        }
        self.by_age.insert((version.modified_ms, path));
    }
}
