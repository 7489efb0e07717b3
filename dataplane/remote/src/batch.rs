//! The FlowFiles of one outgoing transaction.

use crate::lanes::{self, TAG};
use crate::outbox::{IN_FLIGHT, Outbox, park_looped};
use crate::to_io;
use penstock_api::{Bytes, Event, Parked, Reader, Relationship};
use penstock_site_to_site::{Attributes, Batch, NodeId, Peer, Tag};
use std::io;
use uuid::Uuid;

pub(crate) struct Members {
    outbox: Outbox,
    tickets: Vec<Parked>,
    tag: Option<Tag>,
    /// How many of its members the lane counts as in flight.
    counted: usize,
    cursor: Option<Cursor>,
}

/// Where the last read of stored content ended.
struct Cursor {
    index: usize,
    offset: u64,
    reader: Reader,
    stretch: Bytes,
    used: usize,
}

impl Members {
    pub fn new(outbox: Outbox, tickets: Vec<Parked>, tag: Option<Tag>) -> Members {
        Members { outbox, counted: tag.map_or(0, |_| tickets.len()), tickets, tag, cursor: None }
    }
}

impl Batch for Members {
    fn count(&self) -> usize {
        self.tickets.len()
    }

    fn attributes(&self, index: usize, into: &mut Attributes) {
        self.tickets[index].look(|file| {
            let attributes = file.attributes().into_iter().filter(|(name, _)| *name != TAG.name());
            attributes.for_each(|(name, value)| into.push(name, value));
        });
    }

    fn content_bytes(&self, index: usize) -> u64 {
        self.tickets[index].size()
    }

    async fn read(&mut self, index: usize, offset: u64, at_most: usize, into: &mut Vec<u8>) -> io::Result<()> {
        let cursor = match &mut self.cursor {
            Some(cursor) if (cursor.index, cursor.offset) == (index, offset) => cursor,
            other => {
                let reader = self.tickets[index].look(|file| file.content().slice(offset..u64::MAX).reader());
                other.insert(Cursor { index, offset, reader, stretch: Bytes::default(), used: 0 })
            }
        };
        if cursor.used == cursor.stretch.len() {
            (cursor.stretch, cursor.used) = (cursor.reader.next().await.map_err(to_io)?.unwrap_or_default(), 0);
        }
        let rest = &cursor.stretch[cursor.used..];
        let count = rest.len().min(at_most);
        into.extend_from_slice(&rest[..count]);
        (cursor.used, cursor.offset) = (cursor.used + count, offset + count as u64);
        if cursor.offset == self.tickets[index].size() {
            self.cursor = None;
        }
        Ok(())
    }

    async fn tag(&mut self, tag: Tag, receiver: NodeId) -> io::Result<()> {
        let Outbox { cx, lanes, .. } = &self.outbox;
        let (mut session, text) = (cx.session(), lanes::format_tag(receiver, tag));
        lanes.borrow().store_tagged(&mut session, receiver, tag).map_err(to_io)?;
        for ticket in self.tickets.drain(..) {
            let mut file = session.resume(ticket);
            file.set(TAG, &text);
            session.route(file, IN_FLIGHT);
        }
        session.commit().await.map_err(to_io)?;
        self.tickets = park_looped(cx);
        (self.tag, self.counted) = (Some(tag), self.tickets.len());
        lanes.borrow_mut().update(tag.lane, |known| {
            known.lane.last_sequence = tag.sequence;
            known.flowfiles += self.counted;
        });
        Ok(())
    }

    async fn confirm(mut self, peer: &Peer, remote_uuids: &[u128]) -> io::Result<()> {
        let (mut session, uri) = (self.outbox.cx.session(), format!("{}://{}/", peer.scheme, peer.address));
        if let Some(tag) = self.tag {
            self.outbox.lanes.borrow().store_settled(&mut session, tag).map_err(to_io)?;
        }
        for (index, ticket) in self.tickets.drain(..).enumerate() {
            let (mut file, text) = (session.resume(ticket), &mut Uuid::encode_buffer());
            let remote = remote_uuids.get(index).map(|uuid| &*Uuid::from_u128(*uuid).hyphenated().encode_lower(text));
            // Without the receiver's uuid it names the sender's, as NiFi does, which the RECEIVE event names too.
            let transit_uri = [&uri, remote.unwrap_or_else(|| file.uuid())].concat();
            file.report(Event::Send, transit_uri);
            session.route(file, Relationship::REMOVE);
        }
        session.commit().await.map(drop).map_err(to_io)
    }
}

impl Drop for Members {
    fn drop(&mut self) {
        let mut tickets = std::mem::take(&mut self.tickets);
        let Some(tag) = self.tag else { return self.outbox.give_back(tickets) };
        // Letting go of a damaged member quarantines it. A confirmation that failed has put the members back.
        tickets.retain(|ticket| !ticket.look(|file| file.content().is_damaged()));
        tickets.append(&mut park_looped(&self.outbox.cx));
        self.outbox.lanes.borrow_mut().update(tag.lane, |known| known.flowfiles -= self.counted - tickets.len());
        if !tickets.is_empty() {
            self.outbox.resting.borrow_mut().insert(tag, tickets);
        }
    }
}
