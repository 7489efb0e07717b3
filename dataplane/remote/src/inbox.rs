//! The queues after a port, as a sink. A transaction is one session, and its lane's mark is state of that session.

use crate::{lanes, to_io};
use penstock_api::{Content, Context, FlowFile, Origin, Relationship, Session, StateScope, Writer};
use penstock_site_to_site::{Attributes, Delivery, LaneId, Peer, Sink, Tag};
use std::io;
use std::ops::Range;
use uuid::Uuid;

pub(crate) struct Inbox {
    cx: Context,
    marks: StateScope,
    /// For `s2s.port.id`, which NiFi writes at a remote output port.
    far_port: Option<String>,
    /// Set between the nodes of a cluster, which add no attributes.
    door: Option<Door>,
}

/// One of the connections that a component feeds.
#[derive(Clone, Copy)]
pub(crate) struct Door {
    pub to: Relationship,
    pub heeds_back_pressure: bool,
}

pub(crate) struct Arrival {
    session: Session,
    marks: StateScope,
    origin: Origin,
    to: Relationship,
    /// The attributes of the origin, which the sender's must not hide.
    own: &'static [&'static str],
    /// The transit URI, and how much of it all FlowFiles share.
    uri: (String, usize),
    /// Each with its place in `stored`, if that is where its content is.
    files: Vec<(FlowFile, Option<Range<u64>>)>,
    small: Vec<u8>,
    small_bytes_left: u64,
    stored: Writer,
}

/// Content up to this size goes in the journal, and so stays in memory, up to a total for the transaction.
const SMALL_BYTES: u64 = 32 << 10;
const TRANSACTION_SMALL_BYTES: u64 = 4 << 20;
static WRITTEN: [&str; 3] = ["s2s.host", "s2s.address", "s2s.port.id"];

impl Inbox {
    pub fn new(cx: &Context, far_port: Option<String>) -> Inbox {
        Inbox { cx: cx.clone(), marks: StateScope::by_key(&format!("{}/marks", cx.id())), far_port, door: None }
    }

    pub fn at(cx: &Context, door: Door) -> Inbox {
        Inbox { door: Some(door), ..Inbox::new(cx, None) }
    }
}

impl Sink for Inbox {
    type Delivery = Arrival;

    fn begin(&self, peer: &Peer) -> io::Result<Arrival> {
        let values = [peer.address.ip().to_string(), peer.address.to_string()].into_iter().chain(self.far_port.clone());
        let own = &WRITTEN[..if self.door.is_some() { 0 } else { 2 + usize::from(self.far_port.is_some()) }];
        let origin = own.iter().zip(values).fold(Origin::new(""), |origin, (name, it)| origin.with(*name, &it));
        let uri = format!("{}://{}/", peer.scheme, peer.address);
        let shared_bytes = uri.len();
        Ok(Arrival {
            session: self.cx.session(),
            marks: self.marks,
            origin,
            to: self.door.map_or(Relationship(0), |door| door.to),
            own,
            uri: (uri, shared_bytes),
            files: vec![],
            small: vec![],
            small_bytes_left: TRANSACTION_SMALL_BYTES,
            stored: self.cx.writer(),
        })
    }

    fn is_full(&self) -> bool {
        match self.door {
            Some(door) => !self.cx.is_accepting() || (door.heeds_back_pressure && self.cx.room_in(door.to) == 0),
            None => self.cx.try_begin().is_none(),
        }
    }

    async fn room(&self) {
        if self.door.is_some() {
            while self.is_full() {
                self.cx.sleep(std::time::Duration::from_millis(5)).await;
            }
        } else if self.cx.begin().await.is_err() {
            std::future::pending().await
        }
    }

    fn load(&self) -> u64 {
        self.cx.queued_downstream()
    }

    fn other_shard(&self, lane: LaneId) -> Option<usize> {
        Some(self.cx.home_of(&lanes::key(lane))).filter(|home| *home != self.cx.shard())
    }

    async fn mark(&self, lane: LaneId) -> io::Result<u64> {
        let Some(mark) = self.cx.session().state(self.marks, &lanes::key(lane)) else { return Ok(0) };
        mark[..].try_into().map(u64::from_be_bytes).map_err(to_io)
    }

    async fn durable(&self) -> io::Result<()> {
        self.cx.flushed().await;
        Ok(())
    }
}

impl Delivery for Arrival {
    async fn start(&mut self, attributes: &Attributes, content_bytes: u64) -> io::Result<u128> {
        if content_bytes > Writer::MAX_BYTES {
            return Err(to_io(format_args!("a FlowFile claims {content_bytes} bytes, and the limit is 1 TB")));
        }
        let (uri, shared_bytes) = &mut self.uri;
        uri.truncate(*shared_bytes);
        uri.extend(attributes.get("uuid").filter(|uuid| Uuid::try_parse(uuid).is_ok()));
        let mut file = self.session.receive(&self.origin.at(uri), Content::default());
        for (name, value) in attributes.iter().filter(|(name, _)| !self.own.contains(name)) {
            file.set(name, value);
        }
        let uuid = Uuid::try_parse(file.uuid()).map_err(to_io)?;
        let is_small = content_bytes <= SMALL_BYTES.min(self.small_bytes_left);
        self.small_bytes_left -= if is_small { content_bytes } else { 0 };
        self.files.push((file, (!is_small).then(|| self.stored.size()..self.stored.size() + content_bytes)));
        Ok(uuid.as_u128())
    }

    async fn write(&mut self, content: &[u8]) -> io::Result<()> {
        match self.files.last() {
            Some((_, Some(_))) => self.stored.write(content).await.map_err(to_io)?,
            _ => self.small.extend_from_slice(content),
        }
        Ok(())
    }

    async fn end(&mut self) -> io::Result<()> {
        if let Some((file, None)) = self.files.last_mut() {
            file.set_content(Content::inline(&self.small));
            self.small.clear();
        }
        Ok(())
    }

    async fn commit(mut self, mark: Option<Tag>) -> io::Result<()> {
        let stored = self.stored.finish().await.map_err(to_io)?;
        for (mut file, range) in self.files {
            if let Some(range) = range {
                file.set_content(stored.slice(range));
            }
            self.session.route(file, self.to);
        }
        if let Some(Tag { lane, sequence }) = mark {
            self.session.set_state(self.marks, &lanes::key(lane), Some(&sequence.to_be_bytes())).map_err(to_io)?;
        }
        self.session.commit().await.map(drop).map_err(to_io)
    }
}
