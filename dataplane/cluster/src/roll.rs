//! Who belongs to the cluster, and who is there.

use crate::session::in_time;
use crate::vote::Ballot;
use crate::{Error, Holder, Office, Result, Session};
use serde::{Deserialize, Serialize};
use std::fmt;
use zookeeper_client::CreateMode;

/// That of a node's data directory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct NodeId(pub u64);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Member {
    pub id: NodeId,
    /// Where the other nodes reach it.
    pub host: String,
    pub port: u16,
    pub api_port: Option<u16>,
    /// Where site-to-site's clients do.
    pub quic_port: Option<u16>,
    pub nifi_host: String,
    pub http_ports: Vec<u16>,
    pub raw_ports: Vec<u16>,
    pub wish: Wish,
    /// As the coordinator last saw it.
    pub noted: Option<Status>,
    /// Oldest first.
    pub events: Vec<Event>,
}

/// What an operator has asked of a node. It outlasts restarts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wish {
    #[default]
    Connect,
    Disconnect,
    Offload,
}

/// NiFi's words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Status {
    #[default]
    Connecting,
    Connected,
    Disconnecting,
    Disconnected,
    Offloading,
    Offloaded,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    pub wall_ms: i64,
    pub is_warning: bool,
    pub message: String,
}

/// What a node says of itself.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Beat {
    pub status: Status,
    /// Why it is not connected.
    pub reason: String,
    /// The one that it has last acted on.
    pub wish: Wish,
    pub ballot: Option<Ballot>,
    pub queued: u64,
    pub queued_bytes: u64,
    pub wall_ms: i64,
    pub started_wall_ms: i64,
    pub version: String,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Node {
    pub member: Member,
    /// `None` if it has no session.
    pub beat: Option<Beat>,
}

#[derive(Clone, Debug, Default)]
pub struct View {
    /// By id.
    pub nodes: Vec<Node>,
    pub coordinator: Option<Holder>,
    pub primary: Option<Holder>,
}

impl Session {
    pub async fn view(&self) -> Result<View> {
        in_time(self.client.sync("/")).await?;
        let (mut names, mut nodes) = (in_time(self.client.list_children("/members")).await?, vec![]);
        names.sort();
        for name in names {
            let Some((member, _)) = self.get(&format!("/members/{name}")).await? else { continue };
            let beat = self.get(&format!("/live/{name}")).await?.map(|found| serde_json::from_slice(&found.0));
            nodes.push(Node { member: serde_json::from_slice(&member)?, beat: beat.transpose()? });
        }
        let (coordinator, primary) = (self.holder(Office::Coordinator).await?, self.holder(Office::Primary).await?);
        Ok(View { nodes, coordinator, primary })
    }

    /// Adds a member, or brings its addresses up to date.
    pub async fn enrol(&self, member: &Member) -> Result<()> {
        let renew = |known: &mut Member| {
            let Member { wish, noted, events, .. } = std::mem::take(known);
            *known = Member { wish, noted, events, ..member.clone() };
        };
        if !self.amend(member.id, renew).await? {
            let (path, options) = (format!("/members/{}", member.id), self.options(CreateMode::Persistent));
            in_time(self.client.create(&path, &serde_json::to_vec(member)?, &options)).await?;
        }
        Ok(())
    }

    /// Says whether there is such a member.
    pub async fn amend(&self, id: NodeId, edit: impl Fn(&mut Member)) -> Result<bool> {
        let path = format!("/members/{id}");
        while let Some((bytes, stat)) = self.get(&path).await? {
            let mut member = serde_json::from_slice(&bytes)?;
            edit(&mut member);
            match in_time(self.client.set_data(&path, &serde_json::to_vec(&member)?, Some(stat.version))).await {
                Err(Error::Overtaken) => {}
                other => return other.map(|_| true),
            }
        }
        Ok(false)
    }

    pub async fn remove(&self, id: NodeId) -> Result<()> {
        in_time(self.client.delete(&format!("/members/{id}"), None)).await
    }

    /// It takes the place of what an earlier session of the node has left.
    pub async fn beat(&self, id: NodeId, beat: &Beat) -> Result<()> {
        let (path, bytes, options) =
            (format!("/live/{id}"), serde_json::to_vec(beat)?, self.options(CreateMode::Ephemeral));
        let present = self.stat(&path).await?;
        let written = self.write(|steps| match present {
            Some(stat) if self.owns(&stat) => steps.add_set_data(&path, &bytes, None),
            Some(_) => steps.add_delete(&path, None).and_then(|()| steps.add_create(&path, &bytes, &options)),
            None => steps.add_create(&path, &bytes, &options),
        });
        written.await.map(drop)
    }

    /// Tells the others at once that the node is going.
    pub async fn sign_off(&self, id: NodeId) -> Result<()> {
        in_time(self.client.delete(&format!("/live/{id}"), None)).await
    }
}

impl Member {
    pub fn address(&self) -> String {
        self.address_at(self.port)
    }

    pub fn address_at(&self, port: u16) -> String {
        if self.host.contains(':') { format!("[{}]:{port}", self.host) } else { format!("{}:{port}", self.host) }
    }

    pub fn record(&mut self, event: Event) {
        const KEPT: usize = 20;
        self.events.push(event);
        self.events.drain(..self.events.len().saturating_sub(KEPT));
    }
}

impl Node {
    pub fn status(&self) -> Status {
        match (&self.beat, self.member.wish) {
            (None, _) => Status::Disconnected,
            (Some(beat), wish) if beat.wish == wish => beat.status,
            (_, Wish::Connect) => Status::Connecting,
            (_, Wish::Disconnect) => Status::Disconnecting,
            (_, Wish::Offload) => Status::Offloading,
        }
    }
}

impl View {
    pub fn node(&self, id: NodeId) -> Option<&Node> {
        self.nodes.iter().find(|node| node.member.id == id)
    }

    pub fn connected(&self) -> impl Iterator<Item = &Member> {
        self.nodes.iter().filter(|node| node.status() == Status::Connected).map(|node| &node.member)
    }
}

impl fmt::Display for NodeId {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{:016x}", self.0)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(&format!("{self:?}").to_uppercase())
    }
}
