//! Bringing the node into line with the cluster: its membership, its flow, and its offices.

use super::joining::Joining;
use super::primary::Primary;
use super::{Cluster, Trouble, rest};
use crate::{Control, wall_ms};
use penstock_cluster::{Beat, Event, Office, Session, Status, View, Wish};
use std::sync::Arc;
use std::time::{Duration, Instant};

struct Follower {
    control: Arc<Control>,
    cluster: Arc<Cluster>,
    joining: Joining,
    primary: Primary,
    /// When an offloading node last held anything.
    held_at: Instant,
}

pub(super) async fn run(control: Arc<Control>, cluster: Arc<Cluster>) {
    if control.engine.recovered().await.is_err() {
        return;
    }
    let (joining, primary) = (Joining::new(&control, &cluster), Primary::new(&control, &cluster));
    let mut follower = Follower { control, cluster: cluster.clone(), joining, primary, held_at: Instant::now() };
    while !cluster.state().is_leaving {
        match follower.round().await {
            Ok(()) | Err(Trouble::Overtaken) => {}
            Err(Trouble::Refused(reason)) => cluster.report(Status::Disconnected, reason),
            Err(Trouble::Away(reason)) if cluster.status().0 == Status::Connected => {
                cluster.report(Status::Connecting, reason)
            }
            Err(Trouble::Away(reason)) if cluster.status().0 == Status::Connecting => {
                cluster.report(Status::Connecting, reason)
            }
            Err(Trouble::Away(_)) => {}
        }
        cluster.post_roster();
        rest(&cluster.following).await;
    }
    let _ = follower.leave().await;
    cluster.left.notify_one();
}

impl Follower {
    async fn round(&mut self) -> Result<(), Trouble> {
        if !self.cluster.lease.holds() {
            self.primary.step_down().await?;
        }
        let session = self.cluster.session()?;
        let view = session.view().await?;
        let standing = self.take_part(&session, &view).await;
        if let Err(Trouble::Away(_) | Trouble::Overtaken) = standing {
            return standing.map(drop);
        }
        self.hold_offices(&session, &view, matches!(standing, Ok((Status::Connected, _)))).await?;
        standing.map(|(status, reason)| self.cluster.report(status, reason.into()))
    }

    async fn take_part(&mut self, session: &Session, view: &View) -> Result<(Status, &'static str), Trouble> {
        let wish = self.joining.enrol(session, view).await?;
        self.cluster.remember(view, &self.control.setup.data).await;
        if std::mem::replace(&mut self.cluster.state().beat.wish, wish) != wish {
            self.held_at = Instant::now();
            let status = [Status::Connecting, Status::Disconnecting, Status::Offloading][wish as usize];
            self.cluster.report(status, "an operator has asked for it".into());
        }
        if self.control.flow().saved.is_offloading != (wish == Wish::Offload) {
            self.cluster.set_offloading(&self.control, wish == Wish::Offload).await?;
        }
        Ok(match wish {
            Wish::Connect if self.joining.agree(session, view).await? => (Status::Connected, ""),
            Wish::Connect => (Status::Connecting, "the vote on the flow is open"),
            Wish::Disconnect => (Status::Disconnected, "an operator has disconnected it"),
            Wish::Offload if self.is_drained() => (Status::Offloaded, "it has handed over all that it held"),
            Wish::Offload => (Status::Offloading, "it is handing its FlowFiles to the other nodes"),
        })
    }

    /// The others learn within a tick that they are to send no more, and what is on its way is handed back.
    fn is_drained(&mut self) -> bool {
        if !self.control.holdings().is_empty() {
            self.held_at = Instant::now();
        }
        self.held_at.elapsed() > Duration::from_secs(2)
    }

    async fn hold_offices(&mut self, session: &Session, view: &View, may_serve: bool) -> Result<(), Trouble> {
        self.primary.hold(session, view.primary, may_serve).await?;
        match view.coordinator {
            None if may_serve => drop(session.stand(Office::Coordinator, self.cluster.id).await?),
            Some(holder) if holder.is_own && may_serve => coordinate(session, view).await?,
            Some(holder) if holder.is_own => session.resign(Office::Coordinator, holder.term).await?,
            _ => {}
        }
        Ok(())
    }

    async fn leave(&mut self) -> Result<(), Trouble> {
        let was_enrolled = std::mem::take(&mut self.cluster.state().is_enrolled);
        let session = self.cluster.session()?;
        self.hold_offices(&session, &session.view().await?, false).await?;
        if was_enrolled {
            session.sign_off(self.cluster.id).await?;
        }
        Ok(())
    }
}

/// The coordinator keeps the record of who came and went.
async fn coordinate(session: &Session, view: &View) -> Result<(), Trouble> {
    for node in view.nodes.iter().filter(|node| node.member.noted != Some(node.status())) {
        let (status, beat) = (node.status(), node.beat.as_ref());
        let message = match beat.map(|beat| beat.reason.as_str()) {
            None => format!("{status}: it has stopped, or its heartbeats have"),
            Some(reason) if reason.is_empty() || beat.is_some_and(|it| it.status != status) => status.to_string(),
            Some(reason) => format!("{status}: {reason}"),
        };
        let is_warning = status == Status::Disconnected && node.member.wish == Wish::Connect;
        tracing::info!(node = node.member.address(), "{message}");
        let event = Event { wall_ms: wall_ms(), is_warning, message };
        let noted = session.amend(node.member.id, |member| {
            member.noted = Some(status);
            member.record(event.clone());
        });
        noted.await?;
    }
    Ok(())
}

impl Cluster {
    fn report(&self, status: Status, reason: String) {
        let beat = &mut self.state().beat;
        if (beat.status, &beat.reason) == (status, &reason) {
            return;
        }
        match status {
            _ if status == beat.status && status == Status::Connecting => {}
            Status::Connected => tracing::info!(node = %self.id, "connected to the cluster"),
            // A reason may count FlowFiles, and so change at every tick.
            _ if status == beat.status && reason.get(..20) == beat.reason.get(..20) => {}
            _ => tracing::warn!(node = %self.id, "this node is {status}: {reason}"),
        }
        let ballot = beat.ballot.take().filter(|_| status == Status::Connecting);
        *beat = Beat { status, reason, ballot, ..std::mem::take(beat) };
        self.attending.notify_one();
    }
}
