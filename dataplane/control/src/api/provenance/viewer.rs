//! Provenance as one caller may see it, under the names that the API has for components.

use crate::Caller;
use crate::api::caller::Right;
use crate::refusal::{Refusal, Result};
use crate::running::snapshot::{Item, Snapshot};
use penstock_access::Action;
use penstock_engine::{Catalog, Uuids, storage_key};
use penstock_provenance::{Details, Download, Kind, Progress, Provenance, Query, State, Term, Test};
use penstock_remote::as_uuid;
use serde_json::Value;
use std::sync::Arc;

#[derive(Clone)]
pub struct Viewer {
    pub(super) provenance: Provenance,
    pub(super) uuids: Uuids,
    pub(super) catalog: Arc<Catalog>,
    /// `None` on a stopped node, whose reader has every right.
    live: Option<(Arc<Snapshot>, Caller)>,
}

/// Before an event, or after it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Input,
    Output,
}

pub(super) const CONTENT_IS_GONE: &str =
    "That content has left the archive, which keeps it only up to --archive-size and --archive-age.";

impl Viewer {
    pub async fn of_stopped(node: Arc<penstock_storage::Node>) -> Result<Viewer> {
        Viewer::new(Provenance::new(node), None).await
    }

    pub(super) async fn new(provenance: Provenance, live: Option<(Arc<Snapshot>, Caller)>) -> Result<Viewer> {
        Ok(Viewer { catalog: provenance.catalog().await?.into(), uuids: provenance.uuids(), provenance, live })
    }

    /// One event, in NiFi's shape.
    pub async fn show(&self, id: u64) -> Result<Value> {
        Ok(self.describe(&self.event(id).await?, false).unwrap_or_default())
    }

    /// An event, the FlowFile on one side of it, and its content there.
    pub async fn open(&self, id: u64, side: Side) -> Result<(Details, State, Download)> {
        let details = self.event(id).await?;
        self.needs(Right::ViewData, details.event.component)?;
        let state = if side == Side::Input { details.before.clone() } else { Some(details.after.clone()) };
        let kind = details.event.kind.name();
        let state = state.ok_or_else(|| Refusal::absent(format_args!("This {kind} event has no input content.")))?;
        let unknown = || Refusal::absent("Provenance no longer keeps the event that gave the FlowFile its content.");
        let download = self.provenance.content(state.content.ok_or_else(unknown)?).await?;
        Ok((details, state, download))
    }

    pub(super) async fn event(&self, id: u64) -> Result<Details> {
        let details = self.provenance.event(id).await?;
        self.needs(Right::ViewProvenance, details.event.component)?;
        Ok(details)
    }

    /// Newest first, and without downloads.
    pub(super) async fn latest(&self, component: &str, limit: usize) -> Result<Vec<Details>> {
        let item = self.flow().and_then(|flow| flow.get(component));
        let item =
            item.ok_or_else(|| Refusal::absent(format_args!("There is no component with the id `{component}`.")))?;
        let key = storage_key(item.native());
        self.needs(Right::ViewProvenance, key)?;
        let terms = vec![Term { test: Test::Kind(Kind::Download), is_inverse: true }];
        let query = Query { limit, terms, ..Query::default() }.with(Test::Component(key));
        Ok(self.provenance.search(query, Progress::default()).await?.events)
    }

    pub(super) fn flow(&self) -> Option<&Snapshot> {
        self.live.as_ref().map(|live| &*live.0)
    }

    /// `None` once it has left the flow.
    pub(super) fn item(&self, key: u64) -> Option<Item<'_>> {
        self.flow()?.get(self.catalog.id(key)?)
    }

    pub(super) fn id(&self, key: u64) -> String {
        self.catalog.id(key).map_or_else(|| self.catalog.name(key), as_uuid)
    }

    /// What has left the flow has no policies any more, so it is only for those who could give themselves any right.
    pub(super) fn may(&self, right: Right, key: u64) -> bool {
        self.live.as_ref().is_none_or(|(flow, caller)| match self.item(key) {
            Some(item) => caller.may(right, item),
            None => caller.may_globally(Action::Write, "/policies") && caller.may(right, flow.root()),
        })
    }

    pub(super) fn needs(&self, right: Right, key: u64) -> Result<()> {
        match self.live.as_ref().filter(|_| !self.may(right, key)) {
            Some((_, caller)) => Err(Refusal::forbidden(format_args!(
                "No policy lets {} {} the component {}.",
                caller.identity,
                right.verb(),
                self.id(key)
            ))),
            None => Ok(()),
        }
    }

    /// `None` for a uuid that is not of this node.
    pub(super) fn flowfile(&self, uuid: &str) -> Result<Option<u64>> {
        uuid::Uuid::try_parse(uuid.trim())
            .map_err(|_| Refusal::invalid(format_args!("`{uuid}` is not a whole uuid.")))?;
        Ok(self.uuids.parse(uuid.trim()))
    }
}
