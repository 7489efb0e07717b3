//! Getting into the cluster: showing that the node belongs there, and agreeing on the flow.

use super::edition::{Edition, FLOW};
use super::{Cluster, Trouble};
use crate::Control;
use crate::running::saved::digest;
use axum::http::{Method, StatusCode};
use penstock_access::random;
use penstock_cluster::vote::{self, Ballot};
use penstock_cluster::{Session, Stamp, View, Wish};
use serde_json::Value;
use std::sync::Arc;
use std::time::{Duration, Instant};

pub(super) struct Joining {
    control: Arc<Control>,
    cluster: Arc<Cluster>,
    /// The cluster's key as it was at enrolment, and its salt. Another one means that ZooKeeper has lost its data.
    key: Option<(Stamp, String)>,
    has_joined: bool,
    /// When it began to vote, over which flow of ZooKeeper's, and for what.
    voting: Option<(Instant, Option<Stamp>, Ballot)>,
}

const KEY: &str = "/key";

impl Joining {
    pub fn new(control: &Arc<Control>, cluster: &Arc<Cluster>) -> Joining {
        Joining { control: control.clone(), cluster: cluster.clone(), key: None, has_joined: false, voting: None }
    }

    /// Gives what the operator wants of the node.
    pub async fn enrol(&mut self, session: &Session, view: &View) -> Result<Wish, Trouble> {
        let (cluster, vault, stamp) = (&self.cluster, &self.control.vault, session.stamp(KEY).await?);
        if stamp.is_some() && stamp == self.key.as_ref().map(|key| key.0) {
            if let Some(node) = view.node(cluster.id) {
                return Ok(node.member.wish);
            }
            cluster.remember(&View::default(), &self.control.setup.data).await;
            if std::mem::take(&mut cluster.state().is_enrolled) {
                session.sign_off(cluster.id).await?;
            }
            return Err(Trouble::Refused("it has been removed from the cluster; restart it to join again".into()));
        }
        self.seek_admission(view).await?;
        if stamp.is_none() {
            session.replace(KEY, &vault.seal(random::<32>().into()), None, None).await?;
        }
        let (sealed, stamp) = session.read(KEY).await?.ok_or(Trouble::Overtaken)?;
        let salt =
            vault.unseal(&sealed).map_err(|_| Trouble::Refused("its --secrets-key is not the cluster's".into()))?;
        session.enrol(&cluster.settings.member).await?;
        (self.key, self.has_joined, self.voting) = (Some((stamp, hex::encode(salt))), false, None);
        cluster.applied.send_replace(None);
        cluster.state().is_enrolled = true;
        // The view is older than the enrolment.
        cluster.following.notify_one();
        Err(Trouble::Overtaken)
    }

    /// The node dials itself, which tries its address and certificate, and then the others, of which one must answer.
    async fn seek_admission(&self, view: &View) -> Result<(), Trouble> {
        let (cluster, own) = (&self.cluster, &self.cluster.settings.member);
        let live = || view.nodes.iter().filter(|node| node.beat.is_some()).map(|node| &node.member);
        if let Some(twin) = live().find(|it| it.id == own.id && it.address() != own.address()) {
            return Err(Trouble::Refused(format!(
                "the node at {} runs on the same data, or on a copy",
                twin.address()
            )));
        }
        let knock =
            |member| cluster.ask(member, None, (Method::GET, "/cluster/hello"), Value::Null, Duration::from_secs(5));
        knock(own).await.map_err(|refusal| Trouble::Refused(format!("it cannot reach itself: {refusal}")))?;
        let mut outcome = Ok(());
        for member in live().filter(|it| it.address() != own.address()) {
            match knock(member).await {
                Ok(_) => return Ok(()),
                Err(refusal) if refusal.status == StatusCode::FORBIDDEN => return Err(refusal.into()),
                Err(refusal) => outcome = Err(Trouble::Away(refusal.message)),
            }
        }
        outcome
    }

    /// Says whether the node now runs the cluster's flow. It does not while the vote is open.
    pub async fn agree(&mut self, session: &Session, view: &View) -> Result<bool, Trouble> {
        let (control, cluster, stamp) = (self.control.clone(), self.cluster.clone(), session.stamp(FLOW).await?);
        if stamp.is_some() && stamp == *cluster.applied.borrow() {
            return Ok(true);
        }
        let editing = control.editing_as_it_is().await;
        let is_running = self.has_joined || view.connected().any(|member| member.id != cluster.id);
        let is_decided = self.voting.as_ref().is_some_and(|voting| voting.1 != stamp);
        if stamp.is_none() || !(is_running || is_decided) {
            let own = self.cast(session, stamp).await?;
            let others = view.nodes.iter().filter(|node| node.member.id != cluster.id);
            let ballots = Vec::from_iter(others.filter_map(|node| node.beat.as_ref()?.ballot.as_ref()).chain([&own]));
            match vote::count(&ballots, cluster.settings.vote_candidates).map(|winner| &winner.flow) {
                Some(None) if stamp.is_some() => {}
                Some(flow) if *flow == own.flow => cluster.publish_winner(&control, session, stamp).await?,
                _ => return Ok(false),
            }
        }
        self.has_joined = true;
        cluster.catch_up(&control, &editing).await.map(|()| true)
    }

    /// A node stands for a flow of its own only if that is news to the cluster. An old copy of the cluster's flow, or
    /// the file that it grew from, must not vote down the edits that have been made since.
    async fn cast(&mut self, session: &Session, stamp: Option<Stamp>) -> Result<Ballot, Trouble> {
        if self.voting.as_ref().is_none_or(|voting| voting.1 != stamp) {
            let (flow, kept) = (self.control.flow(), Edition::fetch(&self.control, session).await?);
            let (saved, salt) = (&flow.saved, self.key.as_ref().map_or("", |key| &key.1));
            let is_the_file =
                |kept: &Edition| kept.file_digest == saved.file_digest && digest(&saved.yaml) == saved.file_digest;
            let is_known = kept.is_some_and(|(kept, _)| saved.agreed == saved.digest() || is_the_file(&kept));
            let flow = (!is_known).then(|| digest(&format!("{salt}{}", saved.digest())));
            self.voting = Some((Instant::now(), stamp, Ballot { flow, changes: saved.version, is_due: false }));
        }
        let (began, _, ballot) = self.voting.clone().expect("just set");
        let ballot = Ballot { is_due: began.elapsed() >= self.cluster.settings.vote_wait, ..ballot };
        self.cluster.state().beat.ballot = Some(ballot.clone());
        Ok(ballot)
    }
}
