//! The cluster's flow, users and policies: one sealed document, which compare-and-set puts in one order.

use super::peers::Holding;
use super::{Cluster, Trouble};
use crate::refusal::{Refusal, Result};
use crate::running::audit::Entry;
use crate::running::snapshot::{Revision, Snapshot};
use crate::running::{Draft, Editing};
use crate::{Control, off_thread};
use axum::http::Method;
use penstock_access::tenants::Directory;
use penstock_access::write_private;
use penstock_cluster::{Error, Session, Stamp, Status};
use penstock_engine::Plan;
use penstock_flow::{read, redact, write_yaml};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;
use std::time::Duration;

pub(super) const FLOW: &str = "/flow";

#[derive(Serialize, Deserialize)]
pub(super) struct Edition {
    yaml: String,
    stopped: BTreeSet<String>,
    pub file_digest: String,
    revisions: BTreeMap<String, Revision>,
    tenants: Directory,
    /// The digest of the flow before it, and who changed what.
    base: String,
    actions: Vec<Entry>,
}

impl Edition {
    fn of(before: &Snapshot, next: &Snapshot, tenants: Directory) -> Edition {
        let (saved, base) = (next.saved.clone(), before.saved.digest());
        let actions = if saved.version == before.saved.version { vec![] } else { saved.actions };
        let (yaml, stopped, file_digest) = (saved.yaml, saved.stopped, saved.file_digest);
        Edition { yaml, stopped, file_digest, revisions: next.revisions(), tenants, base, actions }
    }

    pub async fn fetch(control: &Arc<Control>, session: &Session) -> Result<Option<(Edition, Stamp)>, Trouble> {
        let (control, Some((sealed, stamp))) = (control.clone(), session.read(FLOW).await?) else { return Ok(None) };
        let open = move || serde_json::from_slice(&control.vault.unseal(&sealed)?).map_err(|error| error.to_string());
        Ok(Some((off_thread(open).await.map_err(unreadable)?, stamp)))
    }

    async fn publish(self, control: &Arc<Control>, session: &Session, over: Option<Stamp>) -> Result<Stamp, Error> {
        let control = control.clone();
        let sealed = off_thread(move || control.vault.seal(serde_json::to_vec(&self).expect("plain data"))).await;
        session.replace(FLOW, &sealed, over, None).await
    }
}

fn unreadable(cause: impl std::fmt::Display) -> Trouble {
    Trouble::Refused(format!("it cannot read the cluster's flow: {cause}"))
}

/// Changes that are made on this node.
impl Cluster {
    pub(crate) async fn commit(
        &self,
        control: &Arc<Control>,
        mut next: Snapshot,
        plain: Plan,
    ) -> Result<Arc<Snapshot>> {
        let session = self.session_for_changes()?;
        next.saved.agreed = next.saved.digest();
        let plan = self.shape(&control.vault, &mut next, &plain)?;
        self.refuse_orphans(control, &plan).await?;
        let edition = Edition::of(&control.flow(), &next, Directory::clone(&control.setup.tenants.current()));
        let stamp = self.propose(control, &session, edition).await?;
        let next = self.install(control, next, plain, plan).await.map_err(|cause| {
            Refusal::unavailable(format_args!(
                "The cluster has taken the change, and this node will once it can: {cause}."
            ))
        })?;
        self.spread(stamp).await;
        Ok(next)
    }

    async fn propose(&self, control: &Arc<Control>, session: &Session, edition: Edition) -> Result<Stamp> {
        let over = *self.applied.borrow();
        edition.publish(control, session, over).await.map_err(|error| match error {
            Error::Unreachable(_) => Refusal::unavailable(format_args!("{error}. The change may still take effect.")),
            other => other.into(),
        })
    }

    /// Waits a little for the others, so that a client finds its change on whichever node it asks next.
    async fn spread(&self, stamp: Stamp) {
        self.applied.send_replace(Some(stamp));
        self.following.notify_one();
        self.ask_all(
            &self.peers(),
            None,
            (Method::POST, "/cluster/catch-up"),
            json!(stamp.zxid),
            Duration::from_secs(3),
        )
        .await;
    }

    pub(crate) fn session_for_changes(&self) -> Result<Session> {
        match self.status() {
            (Status::Connected, _) => self.zookeeper(),
            (status, reason) => Err(Refusal::unavailable(format_args!(
                "Only a node that is connected to the cluster takes changes, and this one is {status}: {reason}."
            ))),
        }
    }

    /// A node that does not answer, or that fills the connection just after, refuses the flow for itself.
    async fn refuse_orphans(&self, control: &Control, plan: &Plan) -> Result<()> {
        let kept = HashSet::<&str>::from_iter(plan.connections.iter().map(|it| it.id.as_str()));
        if control.engine.plan().connections.iter().all(|it| kept.contains(it.id.as_str())) {
            return Ok(());
        }
        let peers = self.peers();
        let answers =
            self.ask_all(&peers, None, (Method::GET, "/cluster/holdings"), Value::Null, Duration::from_secs(3)).await;
        let theirs = answers.into_iter().map(|answer| answer.ok().and_then(|it| serde_json::from_value(it).ok()));
        let all = peers.iter().zip(theirs).chain([(&self.settings.member, Some(control.holdings()))]);
        let mut orphans = vec![];
        for (member, holdings) in all {
            let removed = holdings.into_iter().flatten().filter(|it: &Holding| !kept.contains(it.id.as_str()));
            orphans.extend(removed.map(|it| format!("{} in {} on {}", it.count, it.name, member.address())));
        }
        match orphans.is_empty() {
            true => Ok(()),
            false => Err(Refusal::conflict(format_args!(
                "the change would remove connections that hold FlowFiles: {}; let them drain, or empty them",
                orphans.join(", ")
            ))),
        }
    }
}

impl Control {
    /// As [`Tenants::change`](penstock_access::tenants::Tenants::change), on every node.
    pub(crate) async fn change_tenants<T: Send + 'static>(
        self: &Arc<Self>,
        edit: impl FnOnce(&mut Directory) -> penstock_access::Result<T> + Send + 'static,
    ) -> Result<(T, [Arc<Directory>; 2])> {
        let tenants = &self.setup.tenants;
        let Some(cluster) = &self.cluster else { return Ok(tenants.change(edit).await?) };
        let _editing = self.editing().await;
        let (session, flow, mut draft) =
            (cluster.session_for_changes()?, self.flow(), Directory::clone(&tenants.current()));
        let outcome = edit(&mut draft)?;
        let stamp = cluster.propose(self, &session, Edition::of(&flow, &flow, draft.clone())).await?;
        let ((), both) = tenants.change(|directory| directory.take_over(draft)).await?;
        cluster.spread(stamp).await;
        Ok((outcome, both))
    }
}

/// Changes that come from the cluster.
impl Cluster {
    /// The vote is on the flow. The users and policies stay the cluster's, if it has any.
    pub(super) async fn publish_winner(
        &self,
        control: &Arc<Control>,
        session: &Session,
        over: Option<Stamp>,
    ) -> Result<(), Trouble> {
        let (flow, kept) = (control.flow(), Edition::fetch(control, session).await?);
        let tenants = kept.map_or_else(|| Directory::clone(&control.setup.tenants.current()), |kept| kept.0.tenants);
        Edition::of(&flow, &flow, tenants).publish(control, session, over).await?;
        tracing::info!("this node's flow has won the vote");
        Ok(())
    }

    /// So that a change is made to the latest flow. If this fails, so does the change, which says why.
    pub(crate) async fn refresh(&self, control: &Arc<Control>, editing: &Editing) {
        if self.status().0 == Status::Connected {
            let _ = self.catch_up(control, editing).await;
        }
    }

    pub(super) async fn catch_up(&self, control: &Arc<Control>, _: &Editing) -> Result<(), Trouble> {
        let session = self.session()?;
        let latest = session.stamp(FLOW).await?;
        if latest == *self.applied.borrow() {
            return Ok(());
        }
        let (edition, stamp) = Edition::fetch(control, &session).await?.ok_or(Trouble::Overtaken)?;
        let before = control.flow();
        // A right that is taken away must go even where the flow cannot follow.
        take_tenants(control, edition.tenants, before.saved.agreed.is_empty()).await?;
        let reading = off_thread(move || read(edition.yaml.as_bytes())).await;
        let problem = reading.problems.first().map(ToString::to_string);
        let flow = reading.flow.filter(|_| problem.is_none()).ok_or_else(|| unreadable(problem.unwrap_or_default()))?;
        let mut draft: Draft = before.draft();
        (draft.flow, draft.stopped) = (flow, edition.stopped);
        let cannot = |cause: Refusal| Trouble::Refused(format!("it cannot take the cluster's flow: {cause}"));
        let (mut next, plain) = control.prepare(draft, None).await.map_err(cannot)?;
        next.set_revisions(&edition.revisions);
        next.saved.agreed = next.saved.digest();
        if next.saved.version != before.saved.version && edition.base == before.saved.digest() {
            next.saved.actions = edition.actions;
        } else if next.saved.version != before.saved.version {
            next.saved.actions.iter_mut().for_each(|action| action.user = "the cluster".into());
        }
        let plan = self.shape(&control.vault, &mut next, &plain).map_err(cannot)?;
        let is_overruled = before.saved.agreed != before.saved.digest() && next.saved.yaml != before.saved.yaml;
        self.install(control, next, plain, plan).await.map_err(cannot)?;
        self.applied.send_replace(Some(stamp));
        if is_overruled {
            let (version, copy) = (before.saved.flow_version, redact(&before.flow, &control.setup.registry, None));
            let path = back_up(control, format!("overruled-{version}.yaml"), write_yaml(&copy)).await?;
            tracing::warn!(
                "the cluster's flow has taken the place of this node's, which is in {path}; `penstock flow undo {version}` gives it to the cluster"
            );
        }
        Ok(())
    }

    pub(super) async fn set_offloading(&self, control: &Arc<Control>, is_offloading: bool) -> Result<()> {
        let _editing = control.editing_as_it_is().await;
        let before = control.flow();
        let (mut next, plain) = control.prepare(before.draft(), None).await?;
        next.set_revisions(&before.revisions());
        next.saved.is_offloading = is_offloading;
        let plan = self.shape(&control.vault, &mut next, &plain)?;
        self.install(control, next, plain, plan).await.map(drop)
    }

    async fn install(&self, control: &Control, next: Snapshot, plain: Plan, plan: Plan) -> Result<Arc<Snapshot>> {
        let next = control.install(next, plan).await?;
        self.state().plain = plain;
        Ok(next)
    }
}

async fn take_tenants(control: &Control, tenants: Directory, is_first: bool) -> Result<()> {
    let own = json!(*control.setup.tenants.current());
    if own != json!(tenants) {
        if is_first {
            back_up(control, "overruled-tenants.json".into(), own.to_string()).await?;
        }
        control.setup.tenants.change(|directory| directory.take_over(tenants)).await?;
    }
    Ok(())
}

/// Gives its path.
async fn back_up(control: &Control, name: String, text: String) -> Result<String> {
    let directory = control.setup.data.join("history");
    let (path, shown) = (directory.join(&name), directory.join(name).display().to_string());
    let written =
        off_thread(move || std::fs::create_dir_all(directory).and_then(|()| write_private(&path, text.as_bytes())));
    written.await.map_err(|error| Refusal::unavailable(format_args!("cannot write {shown}: {error}")))?;
    Ok(shown)
}
