//! FlowFiles to a public input port, over Penstock's QUIC or NiFi's HTTP or RAW.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::io;
use std::ops::Range;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use penstock_site_to_site::runtime::Tokio;
use penstock_site_to_site::{
    self as site_to_site, Attributes, Batch, BatchLimit, Context, Lane, LaneId, NodeId, Peer, Source, Tag, Target, Tls,
    TlsFiles, nifi,
};
use tokio::sync::Notify;
use tokio::task::JoinHandle;

use super::{Profile, Protocol, Receipt};
use crate::body::{BodyOptions, fit, stamp};
use crate::error::Error;
use crate::failure::Failure;
use crate::report::LatencyUntil;

#[derive(Debug, clap::Args)]
pub(crate) struct SiteToSiteOptions {
    /// Penstock's quic://HOST:PORT, or NiFi's http(s)://HOST:PORT/nifi
    url: String,
    /// The name or id of a public input port
    port: String,
    /// With NiFi, use its RAW protocol in place of HTTP
    #[arg(long)]
    raw: bool,
    /// Compress on the wire
    #[arg(long)]
    compress: bool,
    /// Client certificate chain, as PEM
    #[arg(long, value_name = "FILE")]
    cert: Option<PathBuf>,
    /// Its key [default: NAME.key beside NAME.pem]
    #[arg(long, value_name = "FILE", requires = "cert")]
    key: Option<PathBuf>,
    /// The CAs to trust [default: ca.pem beside the certificate]
    #[arg(long, value_name = "FILE", requires = "cert")]
    ca: Option<PathBuf>,
}

impl SiteToSiteOptions {
    pub(crate) fn prepare(&self, body: &BodyOptions) -> Result<SiteToSite, Error> {
        let usage = |error: site_to_site::Error| Error::Usage(error.to_string());
        let files = self.cert.clone().map(|cert| TlsFiles::beside(cert, self.key.clone(), self.ca.clone()));
        let tls = files.map(Tls::load).transpose().map_err(usage)?;
        let protocol = if self.raw { nifi::Protocol::Raw } else { nifi::Protocol::Http };
        let mut target = Target::parse(&self.url, &self.port, protocol, tls).map_err(usage)?;
        if self.raw && matches!(target, Target::Penstock(_)) {
            return Err(Error::Usage("--raw needs NiFi's http or https URL".into()));
        }
        target.set_compress(self.compress);
        let content = body.content()?.unwrap_or_else(|| fit(Vec::new(), body.size.unwrap_or(1024), 0));
        Ok(SiteToSite { target, url: self.url.clone(), content: content.into() })
    }
}

pub(crate) struct SiteToSite {
    target: Target,
    url: String,
    content: Arc<[u8]>,
}

pub(crate) struct Connection {
    messages: Messages,
    pushing: JoinHandle<()>,
}

impl Protocol for SiteToSite {
    type Connection = Connection;

    fn profile(&self) -> Profile {
        let batch_max = ((512 << 10) / (self.content.len() as u64 + 1)).clamp(1, 512);
        Profile { name: "site-to-site", target: self.url.clone(), latency_until: LatencyUntil::Reply, batch_max }
    }

    async fn connect(&self) -> Result<Connection, Failure> {
        let messages = Messages(Rc::new(Shared { content: self.content.clone(), ..Shared::default() }));
        let (target, source, failing) = (self.target.clone(), messages.clone(), messages.clone());
        let report = Rc::new(move |_: &str, error: &site_to_site::Error| failing.fail(error));
        let context = Context { report, ..Context::new(Tokio) };
        let pushing = async move { match target.push(&context, NodeId::random(), &source).await {} };
        let connection = Connection { messages, pushing: tokio::task::spawn_local(pushing) };
        connection.messages.until(|shared| shared.is_wanted.get()).await?;
        Ok(connection)
    }

    async fn send(&self, connection: &mut Connection, sequences: Range<u64>) -> Result<Receipt, Failure> {
        let (shared, count) = (&connection.messages.0, sequences.end - sequences.start);
        shared.unconfirmed.set(count);
        shared.waiting.borrow_mut().push(sequences);
        shared.changed.notify_waiters();
        connection.messages.until(|shared| shared.unconfirmed.get() == 0).await?;
        Ok(Receipt::accepted(count as usize * self.content.len()))
    }

    fn check(&self, connection: &mut Connection) -> Result<(), Failure> {
        connection.messages.0.failure.take().map_or(Ok(()), Err)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.pushing.abort();
    }
}

/// The messages of one connection, as a source.
#[derive(Clone)]
struct Messages(Rc<Shared>);

#[derive(Default)]
struct Shared {
    content: Arc<[u8]>,
    waiting: RefCell<Vec<Range<u64>>>,
    unconfirmed: Cell<u64>,
    lanes: RefCell<HashMap<NodeId, Lane>>,
    /// The client has got far enough to ask for messages.
    is_wanted: Cell<bool>,
    failure: Cell<Option<Failure>>,
    changed: Notify,
}

struct Numbered {
    messages: Messages,
    sequences: Range<u64>,
    /// It has not been tagged or confirmed, so a full NiFi has merely put it off.
    goes_back: bool,
}

impl Messages {
    async fn until(&self, holds: impl Fn(&Shared) -> bool) -> Result<(), Failure> {
        while !holds(&self.0) {
            self.0.failure.take().map_or(Ok(()), Err)?;
            self.0.changed.notified().await;
        }
        Ok(())
    }

    fn fail(&self, error: &site_to_site::Error) {
        self.0.failure.set(Some(match error {
            site_to_site::Error::TimedOut => Failure::TimedOut,
            other => Failure::Other(other.to_string()),
        }));
        self.0.changed.notify_waiters();
    }
}

impl Source for Messages {
    type Batch = Numbered;

    async fn ready(&self) {
        while self.0.waiting.borrow().is_empty() {
            if !self.0.is_wanted.replace(true) {
                self.0.changed.notify_waiters();
            }
            self.0.changed.notified().await;
        }
    }

    async fn take(&self, limit: BatchLimit) -> io::Result<Option<Numbered>> {
        let mut waiting = self.0.waiting.borrow_mut();
        let Some(Range { start, end }) = waiting.pop() else { return Ok(None) };
        let most = limit.bytes.div_ceil(self.0.content.len().max(1) as u64).min(limit.count as u64);
        let cut = end.min(start + most.max(1));
        waiting.extend((cut < end).then_some(cut..end));
        Ok(Some(Numbered { messages: self.clone(), sequences: start..cut, goes_back: true }))
    }

    async fn lane(&self, receiver: NodeId) -> io::Result<Lane> {
        Ok(*self.0.lanes.borrow_mut().entry(receiver).or_insert_with(Lane::random))
    }

    /// What a broken link leaves in doubt counts as an error, and is not sent again.
    async fn in_doubt(&self, _: LaneId) -> io::Result<Vec<(u64, Numbered)>> {
        Ok(Vec::new())
    }

    async fn durable(&self) -> io::Result<()> {
        Ok(())
    }
}

impl Batch for Numbered {
    fn count(&self) -> usize {
        (self.sequences.end - self.sequences.start) as usize
    }

    fn attributes(&self, index: usize, into: &mut Attributes) {
        let name = stamp(self.sequences.start + index as u64);
        into.push("filename", str::from_utf8(&name).expect("a stamp is ASCII"));
    }

    fn content_bytes(&self, _: usize) -> u64 {
        self.messages.0.content.len() as u64
    }

    async fn read(&mut self, _: usize, offset: u64, at_most: usize, into: &mut Vec<u8>) -> io::Result<()> {
        into.extend_from_slice(&self.messages.0.content[offset as usize..][..at_most]);
        Ok(())
    }

    async fn tag(&mut self, tag: Tag, receiver: NodeId) -> io::Result<()> {
        let lane = Lane { id: tag.lane, last_sequence: tag.sequence, retiring: false };
        self.messages.0.lanes.borrow_mut().insert(receiver, lane);
        self.goes_back = false;
        Ok(())
    }

    async fn confirm(mut self, _: &Peer, _: &[u128]) -> io::Result<()> {
        self.messages.0.unconfirmed.update(|count| count - self.count() as u64);
        self.goes_back = false;
        Ok(())
    }
}

impl Drop for Numbered {
    fn drop(&mut self) {
        self.messages.0.waiting.borrow_mut().extend(self.goes_back.then(|| self.sequences.clone()));
        self.messages.0.changed.notify_waiters();
    }
}
