//! This node's part in a cluster.
//!
//! Two tasks do the work. `attend` keeps the session, the heartbeat and the primary's lease, and never waits for the
//! engine. `follow` reads what the cluster has agreed on, twice a second, and brings the node into line with it.

mod attend;
mod edition;
mod follow;
mod joining;
pub mod peers;
mod primary;
mod roster;
mod shape;

use crate::refusal::{Refusal, Result};
use crate::{Control, Setup, lock, wall_ms};
use penstock_cluster::{Beat, Ensemble, Error, Lease, Member, NodeId, Session, Stamp, Status, View};
use penstock_engine::Plan;
use penstock_remote::site_to_site::Tls;
use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;
use tokio::sync::{Notify, watch};

#[derive(Clone)]
pub struct ClusterSettings {
    pub ensemble: Ensemble,
    /// Its addresses.
    pub member: Member,
    /// On TCP for the other nodes' questions, and on UDP, with a port for each shard, for their FlowFiles.
    pub listen: SocketAddr,
    pub tls: Tls,
    /// The certificates of the nodes.
    pub allow: Vec<String>,
    pub heartbeat: Duration,
    /// A vote on the flow ends after this time, or once this many nodes have voted.
    pub vote_wait: Duration,
    pub vote_candidates: usize,
}

pub struct Cluster {
    pub id: NodeId,
    pub settings: ClusterSettings,
    links: Arc<penstock_remote::cluster::Settings>,
    lease: Arc<Lease>,
    state: Mutex<State>,
    /// The cluster's flow that this node runs.
    applied: watch::Sender<Option<Stamp>>,
    attending: Notify,
    following: Notify,
    left: Notify,
}

struct State {
    session: Result<Session, Trouble>,
    /// As it last was, which it stays while ZooKeeper is away.
    view: Arc<View>,
    beat: Beat,
    is_enrolled: bool,
    is_leaving: bool,
    /// While it is the primary.
    term: Option<i32>,
    /// The primary-only processors whose state has been loaded in this term. Only they run.
    loaded: BTreeSet<String>,
    /// The running flow's plan, as a lone node would run it.
    plain: Plan,
}

#[derive(Clone)]
enum Trouble {
    /// It will pass.
    Away(String),
    /// Another node wrote at the same moment.
    Overtaken,
    /// The node stays out of the cluster until this is mended.
    Refused(String),
}

const TICK: Duration = Duration::from_millis(500);

/// Listens for the other nodes, and joins them in the background. It does nothing on a lone node.
pub async fn serve_cluster(control: Arc<Control>) -> std::io::Result<()> {
    let Some(cluster) = control.cluster.clone() else { return Ok(()) };
    peers::serve(control.clone(), cluster.clone()).await?;
    let ensemble = cluster.settings.ensemble.clone().open().await?;
    tokio::spawn(attend::run(control.clone(), cluster.clone(), ensemble));
    tokio::spawn(follow::run(control, cluster));
    Ok(())
}

impl Control {
    /// Before a stop: hands over the primary's work and state, so that the others need not wait for the session to end.
    pub async fn leave_cluster(&self) {
        let Some(cluster) = &self.cluster else { return };
        cluster.state().is_leaving = true;
        cluster.following.notify_one();
        let _ = tokio::time::timeout(Duration::from_secs(5), cluster.left.notified()).await;
    }
}

impl Cluster {
    pub(crate) fn new(mut settings: ClusterSettings, id: u64, setup: &Setup) -> Arc<Cluster> {
        settings.member.id = NodeId(id);
        let ClusterSettings { tls, listen, allow, .. } = settings.clone();
        let state = State {
            session: Err(Trouble::Away("ZooKeeper has not answered yet".into())),
            view: Arc::new(roster::recall(&setup.data)),
            beat: Beat { started_wall_ms: wall_ms(), version: env!("CARGO_PKG_VERSION").into(), ..Beat::default() },
            is_enrolled: false,
            is_leaving: false,
            term: None,
            loaded: BTreeSet::new(),
            plain: Plan::default(),
        };
        let cluster = Arc::new(Cluster {
            id: NodeId(id),
            links: Arc::new(penstock_remote::cluster::Settings { site: setup.site.clone(), tls, listen, allow }),
            settings,
            lease: Arc::default(),
            state: Mutex::new(state),
            applied: watch::Sender::new(None),
            attending: Notify::new(),
            following: Notify::new(),
            left: Notify::new(),
        });
        cluster.post_roster();
        cluster
    }

    /// With the reason, if it is not connected.
    pub fn status(&self) -> (Status, String) {
        let beat = &self.state().beat;
        (beat.status, beat.reason.clone())
    }

    pub fn last_view(&self) -> Arc<View> {
        self.state().view.clone()
    }

    /// A session that is connected just now.
    pub fn zookeeper(&self) -> Result<Session> {
        Ok(self.session()?)
    }

    fn session(&self) -> Result<Session, Trouble> {
        let session = self.state().session.clone()?;
        session.is_connected().then_some(session).ok_or_else(|| Trouble::Away("ZooKeeper does not answer".into()))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }
}

/// Until there is news, or a tick has passed.
async fn rest(news: &Notify) {
    let _ = tokio::time::timeout(TICK, news.notified()).await;
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Trouble {
        match error {
            Error::Unreachable(_) => Trouble::Away(error.to_string()),
            Error::Overtaken => Trouble::Overtaken,
            Error::Forbidden | Error::Unreadable(_) => Trouble::Refused(error.to_string()),
        }
    }
}

impl From<Refusal> for Trouble {
    fn from(refusal: Refusal) -> Trouble {
        Trouble::Refused(refusal.message)
    }
}

impl From<Trouble> for Refusal {
    fn from(trouble: Trouble) -> Refusal {
        match trouble {
            Trouble::Away(cause) | Trouble::Refused(cause) => Refusal::unavailable(format_args!("{cause}.")),
            Trouble::Overtaken => Refusal::conflict("Another node has made a change at the same moment. Try again."),
        }
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Refusal {
        Trouble::from(error).into()
    }
}
