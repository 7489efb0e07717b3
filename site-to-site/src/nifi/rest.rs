//! The names, documents and bodies of NiFi's site-to-site REST API.

use std::pin::Pin;
use std::task::{self, Poll};

use bytes::Bytes;
use hyper::body::Frame;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use crate::{Direction, Error};

pub const VERSION: &str = "x-nifi-site-to-site-protocol-version";
pub const TTL_SECONDS: &str = "x-nifi-site-to-site-server-transaction-ttl";
pub const COMPRESS: &str = "x-nifi-site-to-site-use-compression";
pub const BATCH_COUNT: &str = "x-nifi-site-to-site-batch-count";
pub const BATCH_BYTES: &str = "x-nifi-site-to-site-batch-size";
pub const INTENT: &str = "x-location-uri-intent";
pub const TRANSACTION_URL: &str = "transaction-url";
pub const JSON: &str = "application/json";
pub const OCTETS: &str = "application/octet-stream";

pub fn collection(direction: Direction) -> &'static str {
    match direction {
        Direction::Input => "input-ports",
        Direction::Output => "output-ports",
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct SiteDocument {
    pub controller: Controller,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Controller {
    pub id: Option<String>,
    pub instance_id: Option<String>,
    pub name: Option<String>,
    pub remote_site_listening_port: Option<u16>,
    pub remote_site_http_listening_port: Option<u16>,
    pub site_to_site_secure: Option<bool>,
    pub input_port_count: Option<usize>,
    pub output_port_count: Option<usize>,
    pub input_ports: Vec<PortEntry>,
    pub output_ports: Vec<PortEntry>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PortEntry {
    pub id: String,
    pub name: String,
    pub state: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct PeersDocument {
    pub peers: Vec<PeerEntry>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PeerEntry {
    pub hostname: String,
    pub port: u16,
    pub secure: bool,
    pub flow_file_count: i32,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Outcome {
    pub response_code: u8,
    #[serde(default)]
    pub flow_file_sent: usize,
    pub message: Option<String>,
}

pub enum Body {
    Whole(Option<Bytes>),
    /// `None` ends it. If the channel closes without one, the body is cut off, and the peer cannot take it for whole.
    Piped(mpsc::Receiver<Option<Bytes>>),
}

pub struct Pipe(mpsc::Sender<Option<Bytes>>);

impl Body {
    pub const EMPTY: Body = Body::Whole(None);

    pub fn pipe() -> (Pipe, Body) {
        let (sender, receiver) = mpsc::channel(2);
        (Pipe(sender), Body::Piped(receiver))
    }
}

impl Pipe {
    pub async fn write(&self, bytes: Vec<u8>) -> Result<(), Error> {
        self.0.send(Some(bytes.into())).await.map_err(|_| stopped_reading())
    }

    pub async fn finish(self) -> Result<(), Error> {
        self.0.send(None).await.map_err(|_| stopped_reading())
    }
}

impl hyper::body::Body for Body {
    type Data = Bytes;
    type Error = Error;

    fn poll_frame(self: Pin<&mut Self>, task: &mut task::Context) -> Poll<Option<Result<Frame<Bytes>, Error>>> {
        match self.get_mut() {
            Body::Whole(bytes) => Poll::Ready(bytes.take().map(|bytes| Ok(Frame::data(bytes)))),
            Body::Piped(receiver) => receiver.poll_recv(task).map(|piece| match piece {
                Some(piece) => piece.map(|bytes| Ok(Frame::data(bytes))),
                None => Some(Err(Error::Ended)),
            }),
        }
    }

    fn is_end_stream(&self) -> bool {
        matches!(self, Body::Whole(None))
    }

    fn size_hint(&self) -> hyper::body::SizeHint {
        match self {
            Body::Whole(bytes) => hyper::body::SizeHint::with_exact(bytes.as_ref().map_or(0, Bytes::len) as u64),
            Body::Piped(_) => hyper::body::SizeHint::new(),
        }
    }
}

/// Finds the cause that hyper has wrapped.
pub fn explain(error: hyper::Error) -> Error {
    match std::error::Error::source(&error).and_then(|cause| cause.downcast_ref::<std::io::Error>()) {
        Some(cause) => Error::from_io(cause),
        None if error.is_parse() => Error::Protocol(format!("{error}; do both ends agree on http or https?")),
        None => Error::Link(error.to_string()),
    }
}

fn stopped_reading() -> Error {
    Error::Link("the peer stopped reading".into())
}
