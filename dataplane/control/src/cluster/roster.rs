//! Telling the shards who the other nodes are, and remembering that for a start at which ZooKeeper is away.

use super::Cluster;
use crate::off_thread;
use penstock_access::write_private;
use penstock_cluster::{Node, Status, View, Wish};
use penstock_remote::cluster::{Mode, Peer, Roster};
use penstock_remote::site_to_site::Sibling;
use std::path::Path;
use std::sync::Arc;

const FILE: &str = "cluster.json";

/// Without the file, what goes by key waits until the node has joined.
pub(super) fn recall(data: &Path) -> View {
    let nodes = std::fs::read(data.join(FILE)).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
    View { nodes: nodes.unwrap_or_default(), ..View::default() }
}

impl Cluster {
    pub(super) async fn remember(&self, view: &View, data: &Path) {
        let before = std::mem::replace(&mut self.state().view, Arc::new(view.clone()));
        if self.roster(&before) != self.roster(view) {
            self.post_roster();
            let (path, bytes) = (data.join(FILE), serde_json::to_vec(&view.nodes).expect("plain data"));
            if let Err(error) = off_thread(move || write_private(&path, &bytes)).await {
                tracing::warn!(
                    "cannot write {FILE}, so a start without ZooKeeper would not know the other nodes: {error}"
                );
            }
        }
    }

    pub(super) fn post_roster(&self) {
        self.links.site.roster.set(self.roster(&self.last_view()));
    }

    fn roster(&self, view: &View) -> Roster {
        let is_out = self.status().0 == Status::Disconnected;
        let mode = match view.node(self.id).map(|node| node.member.wish) {
            Some(Wish::Offload) => Mode::Offloading,
            Some(Wish::Connect) if !is_out => Mode::Member,
            None if is_out => return Roster { owners: vec![self.id.0], ..Roster::default() },
            _ => Mode::Apart,
        };
        let others = view.nodes.iter().filter(|node| node.member.id != self.id && node.beat.is_some());
        let owners = view.nodes.iter().filter(|node| node.member.wish != Wish::Offload);
        Roster { mode, peers: others.map(peer).collect(), owners: owners.map(|node| node.member.id.0).collect() }
    }
}

fn peer(node: &Node) -> Peer {
    let member = node.member.clone();
    let (address, quic) = (member.address(), member.quic_port.map(|port| member.address_at(port)));
    let site =
        Sibling { quic, nifi_host: member.nifi_host, http_ports: member.http_ports, raw_ports: member.raw_ports };
    Peer { id: member.id.0, address, takes: node.status() == Status::Connected, site }
}
