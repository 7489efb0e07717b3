//! Being the primary: running its processors, and keeping their state in ZooKeeper.
//!
//! State commits on this node together with the FlowFiles, as on a lone node. It is copied to ZooKeeper only once it is
//! durable, by a write that fails unless the term still runs. So the next primary may repeat work, but skips none.

use super::shape::is_primary_only;
use super::{Cluster, Trouble};
use crate::Control;
use crate::refusal::{Refusal, Result};
use axum::http::Method;
use penstock_cluster::{Holder, NodeId, Office, Session};
use penstock_engine::StateRow;
use penstock_remote::as_uuid;
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

pub(super) struct Primary {
    control: Arc<Control>,
    cluster: Arc<Cluster>,
    /// By processor.
    published: BTreeMap<String, Published>,
}

struct Published {
    digest: u64,
    /// The processor's count of commits when its state was last looked at, and the time.
    looked: (u64, Instant),
}

/// A processor's state in ZooKeeper, where it is sealed.
#[derive(Default, Serialize, Deserialize)]
struct Shared {
    /// That node's own copy is at least as new.
    writer: Option<NodeId>,
    /// The values are in hexadecimal.
    rows: Vec<(String, u8, String)>,
}

impl Primary {
    pub fn new(control: &Arc<Control>, cluster: &Arc<Cluster>) -> Primary {
        Primary { control: control.clone(), cluster: cluster.clone(), published: BTreeMap::new() }
    }

    pub async fn hold(&mut self, session: &Session, holder: Option<Holder>, may_serve: bool) -> Result<(), Trouble> {
        let (cluster, own) = (self.cluster.clone(), holder.filter(|it| it.is_own).map(|it| it.term));
        let is_kept = may_serve && own.is_some() && own == cluster.state().term;
        let term = match own {
            Some(term) if is_kept => term,
            Some(term) => {
                self.step_down().await?;
                return Ok(session.resign(Office::Primary, term).await?);
            }
            None => {
                self.step_down().await?;
                if !may_serve || holder.is_some() {
                    return Ok(());
                }
                let Some(term) = session.stand(Office::Primary, cluster.id).await? else { return Ok(()) };
                session.renew(term, &cluster.lease).await?;
                cluster.state().term = Some(term);
                tracing::info!(term, "this node is the primary");
                term
            }
        };
        self.publish(session, term, false).await?;
        self.load(session).await
    }

    /// Stops the processors, and leaves their last state if the term still allows it.
    pub async fn step_down(&mut self) -> Result<(), Trouble> {
        let Some(term) = self.cluster.state().term else { return Ok(()) };
        let editing = self.control.editing_as_it_is().await;
        self.run_only(BTreeSet::new()).await?;
        drop(editing);
        if let Ok(session) = self.cluster.session() {
            let _ = self.publish(&session, term, true).await;
        }
        self.published.clear();
        self.cluster.state().term = None;
        tracing::info!(term, "this node is no longer the primary");
        Ok(())
    }

    /// Gives each processor that is new in this term the cluster's state, and only then lets it run.
    async fn load(&mut self, session: &Session) -> Result<(), Trouble> {
        let control = self.control.clone();
        let wanted = || {
            BTreeSet::from_iter(
                control.flow().items().filter(|it| is_primary_only(*it)).map(|it| it.native().to_owned()),
            )
        };
        if wanted() == self.cluster.state().loaded {
            return Ok(());
        }
        let _editing = control.editing_as_it_is().await;
        let (wanted, loaded) = (wanted(), self.cluster.state().loaded.clone());
        self.published.retain(|id, _| wanted.contains(id));
        for id in wanted.difference(&loaded) {
            let shared = control.shared_state(session, id).await?;
            let is_news = shared.as_ref().is_some_and(|shared| shared.writer != Some(self.cluster.id));
            let rows = shared.unwrap_or_default().into_rows()?;
            self.published.insert(id.clone(), Published { digest: digest(&rows), looked: (u64::MAX, Instant::now()) });
            if is_news {
                control.engine.import_state(id, rows).await.map_err(Refusal::from)?;
            }
        }
        self.run_only(wanted).await
    }

    /// The caller holds the right to edit.
    async fn run_only(&self, processors: BTreeSet<String>) -> Result<(), Trouble> {
        let before = std::mem::replace(&mut self.cluster.state().loaded, processors);
        let (flow, plain) = (self.control.flow(), self.cluster.state().plain.clone());
        let applied =
            async { Ok::<_, Refusal>(self.control.engine.apply(self.cluster.plan_for(&flow, plain)?).await?) };
        Ok(applied.await.inspect_err(|_| self.cluster.state().loaded = before)?)
    }

    async fn publish(&mut self, session: &Session, term: i32, is_last: bool) -> Result<(), Trouble> {
        /// A stateless group's commits take effect later than they are counted.
        const LONGEST: Duration = Duration::from_secs(2);
        let (control, flow) = (&self.control, self.control.flow());
        for (id, published) in &mut self.published {
            let commits = flow.get(id).map_or(0, |item| item.totals().commits);
            if !is_last && published.looked.0 == commits && published.looked.1.elapsed() < LONGEST {
                continue;
            }
            let rows = control.engine.export_state(id).await.map_err(Refusal::from)?;
            let digest = digest(&rows);
            if digest != published.digest {
                let rows = rows.into_iter().map(|(key, slot, value)| (key, slot, hex::encode(value))).collect();
                control.share_state(session, id, &Shared { writer: Some(self.cluster.id), rows }, Some(term)).await?;
            }
            *published = Published { digest, looked: (commits, Instant::now()) };
        }
        Ok(())
    }
}

impl Shared {
    fn into_rows(self) -> Result<Vec<StateRow>, Trouble> {
        let row = |(key, slot, value)| Ok((key, slot, hex::decode(value).map_err(unreadable)?));
        self.rows.into_iter().map(row).collect()
    }
}

impl Control {
    /// What the cluster has of a processor's state. `None` if the state is each node's own.
    pub(crate) async fn cluster_state(&self, id: &str) -> Result<Option<Vec<StateRow>>> {
        let is_shared = self.flow().get(id).is_some_and(is_primary_only);
        let Some(cluster) = self.cluster.as_ref().filter(|_| is_shared) else { return Ok(None) };
        Ok(Some(self.shared_state(&cluster.zookeeper()?, id).await?.unwrap_or_default().into_rows()?))
    }

    /// On every connected node, and then in ZooKeeper, whose copy the next primary takes over any of its own.
    pub(crate) async fn clear_state(&self, id: &str) -> Result<()> {
        let Some(cluster) = &self.cluster else { return Ok(self.engine.clear_state(id).await?) };
        let (session, peers) = (cluster.session_for_changes()?, cluster.peers());
        let line = (Method::POST, "/cluster/clear-state");
        cluster
            .ask_all(&peers, None, line, json!(id), Duration::from_secs(30))
            .await
            .into_iter()
            .try_for_each(|it| it.map(drop))?;
        self.engine.clear_state(id).await?;
        if self.flow().get(id).is_some_and(is_primary_only) || session.stamp(&path(id)).await?.is_some() {
            self.share_state(&session, id, &Shared::default(), None).await?;
        }
        Ok(())
    }

    async fn shared_state(&self, session: &Session, id: &str) -> Result<Option<Shared>, Trouble> {
        let Some((sealed, _)) = session.read(&path(id)).await? else { return Ok(None) };
        serde_json::from_slice(&self.vault.unseal(&sealed).map_err(unreadable)?).map_err(unreadable)
    }

    async fn share_state(
        &self,
        session: &Session,
        id: &str,
        shared: &Shared,
        term: Option<i32>,
    ) -> Result<(), Trouble> {
        let (path, sealed) = (path(id), self.vault.seal(serde_json::to_vec(shared).expect("plain data")));
        session.replace(&path, &sealed, session.stamp(&path).await?, term).await?;
        Ok(())
    }
}

fn path(id: &str) -> String {
    format!("/state/{}", as_uuid(id))
}

fn digest(rows: &[StateRow]) -> u64 {
    let mut hasher = DefaultHasher::new();
    rows.hash(&mut hasher);
    hasher.finish()
}

fn unreadable(cause: impl std::fmt::Display) -> Trouble {
    Trouble::Refused(format!("it cannot read a processor's state in ZooKeeper: {cause}"))
}
