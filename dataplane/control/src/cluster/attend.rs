//! The session with ZooKeeper, and what keeps it: heartbeats, and the primary's lease.

use super::{Cluster, TICK, Trouble, rest};
use crate::{Control, wall_ms};
use penstock_cluster::{Beat, Ensemble, Session};
use std::sync::Arc;
use std::time::Instant;

pub(super) async fn run(control: Arc<Control>, cluster: Arc<Cluster>, ensemble: Ensemble) {
    loop {
        let session = ensemble.connect().await.map_err(Trouble::from);
        cluster.state().session = session.clone();
        cluster.following.notify_one();
        match session {
            Ok(session) => keep(&control, &cluster, &session).await,
            Err(_) => tokio::time::sleep(TICK).await,
        }
    }
}

/// A request that fails is made again at the next tick, and `follow` reports the cause.
async fn keep(control: &Control, cluster: &Cluster, session: &Session) {
    let (mut told, mut told_at) = (None, Instant::now());
    while !session.is_over() {
        let term = cluster.state().term.filter(|_| session.is_connected());
        if let Some(term) = term {
            let _ = session.renew(term, &cluster.lease).await;
        }
        let beat = Some(cluster.state()).filter(|state| state.is_enrolled).map(|state| state.beat.clone());
        let is_due = beat != told || told_at.elapsed() >= cluster.settings.heartbeat;
        if let Some(beat) = beat.filter(|_| is_due && session.is_connected()) {
            let (queued, queued_bytes) =
                control.holdings().iter().fold((0, 0), |sum, it| (sum.0 + it.count, sum.1 + it.bytes));
            if session
                .beat(cluster.id, &Beat { queued, queued_bytes, wall_ms: wall_ms(), ..beat.clone() })
                .await
                .is_ok()
            {
                (told, told_at) = (Some(beat), Instant::now());
            }
        }
        rest(&cluster.attending).await;
    }
}
