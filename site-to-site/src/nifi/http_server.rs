//! The listening end of the HTTP protocol.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::convert::Infallible;
use std::rc::Rc;
use std::time::Instant;

use hyper::body::Incoming;
use hyper::header::{CONTENT_TYPE, HeaderValue, LOCATION};
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::TokioIo;
use uuid::Uuid;

use super::Protocol;
use super::packets::{self, Received};
use super::reader::Reader;
use super::rest::{self, Body, Controller, Outcome, PeersDocument, PortEntry, SiteDocument};
use super::server::{Server, Wishes, refusal};
use super::transport::Address;
use super::wire::code;
use crate::ports::{self, Denial, Opened};
use crate::quota::{Quota, Share};
use crate::runtime::Stream;
use crate::{Batch, Direction, Error, Peer, Ports, Sink, Source};

pub(super) struct Transactions<P: Ports> {
    open: RefCell<HashMap<String, Rc<Transaction<P>>>>,
    quota: Quota,
    sweeping: Cell<bool>,
}

impl<P: Ports> Default for Transactions<P> {
    fn default() -> Self {
        Transactions { open: RefCell::default(), quota: Quota::default(), sweeping: Cell::new(false) }
    }
}

struct Transaction<P: Ports> {
    port: String,
    owner: Peer,
    wishes: Wishes,
    stage: Cell<Stage<P>>,
    touched: Cell<Instant>,
    _share: Share,
}

enum Stage<P: Ports> {
    Created,
    Moving,
    Received(Received<<P::Sink as Sink>::Delivery>),
    Sent { batch: <P::Source as Source>::Batch, checksum: String },
}

type Reply = hyper::Response<Body>;

pub(super) async fn serve<P: Ports>(server: &Rc<Server<P>>, stream: Box<dyn Stream>, peer: &Peer) -> Result<(), Error> {
    let service = hyper::service::service_fn(|request| async {
        let mut reply = Exchange { server, peer }.route(request).await.unwrap_or_else(|error| {
            server.context.failed(peer.address, &error);
            match error {
                Error::Storage(_) => outcome(StatusCode::INTERNAL_SERVER_ERROR, code::ABORT, "storage failed", 0),
                Error::Unavailable(why) => outcome(StatusCode::SERVICE_UNAVAILABLE, code::ABORT, &why, 0),
                other => outcome(StatusCode::BAD_REQUEST, code::ABORT, &other.to_string(), 0),
            }
        });
        // NiFi renews at half of this, in whole seconds.
        let ttl_seconds = server.context.limits.timeout.as_secs().clamp(2, 86_400);
        reply.headers_mut().insert(rest::VERSION, 1.into());
        reply.headers_mut().insert(rest::TTL_SECONDS, ttl_seconds.into());
        Ok::<_, Infallible>(reply)
    });
    match hyper::server::conn::http1::Builder::new().serve_connection(TokioIo::new(stream), service).await {
        Err(error) if error.is_parse() => Err(rest::explain(error)),
        // Requests report their own failures, and an idle connection may end in any way it likes.
        _ => Ok(()),
    }
}

struct Exchange<'a, P: Ports> {
    server: &'a Rc<Server<P>>,
    peer: &'a Peer,
}

impl<P: Ports> Exchange<'_, P> {
    async fn route(&self, request: Request<Incoming>) -> Result<Reply, Error> {
        let uri = request.uri().clone();
        let path: Vec<_> = uri.path().split('/').filter(|part| !part.is_empty()).collect();
        let (direction, port, rest) = match (request.method(), &path[..]) {
            (&Method::GET, ["nifi-api", "site-to-site"]) => return Ok(json(StatusCode::OK, &self.describe())),
            (&Method::GET, ["nifi-api", "site-to-site", "peers"]) => {
                let peers = self.server.peers(false);
                return Ok(json(StatusCode::OK, &PeersDocument { peers }));
            }
            (_, ["nifi-api", "data-transfer", "input-ports", port, "transactions", rest @ ..]) => {
                (Direction::Input, port, rest)
            }
            (_, ["nifi-api", "data-transfer", "output-ports", port, "transactions", rest @ ..]) => {
                (Direction::Output, port, rest)
            }
            _ => return Ok(not_found("only NiFi's site-to-site is served here")),
        };
        let (port, opened) = match ports::open(&*self.server.ports, port, Some(direction), self.peer) {
            Ok(found) => found,
            Err(denial) => return Ok(self.deny(denial)),
        };
        let (id, rest) = match (request.method(), rest) {
            (&Method::POST, []) => return self.create(&request, port, direction, &opened),
            (_, [id, rest @ ..]) => (*id, rest),
            _ => return Ok(not_found("there is no such request")),
        };
        let found = self.server.transactions.open.borrow().get(id).cloned();
        let Some(transaction) = found.filter(|it| it.port == port && it.owner.identity == self.peer.identity) else {
            return Ok(not_found("the transaction is unknown or has expired"));
        };
        transaction.touched.set(self.server.context.runtime.now());
        match (request.method(), rest, opened) {
            (&Method::PUT, [], _) => Ok(outcome(StatusCode::OK, code::CONTINUE, "", 0)),
            (&Method::POST, ["flow-files"], Opened::Input(sink)) => {
                self.receive(&transaction, &sink, request.into_body()).await.inspect_err(|_| self.forget(id))
            }
            (&Method::GET, ["flow-files"], Opened::Output(source)) => self.send(id, transaction, &source).await,
            (&Method::DELETE, [], opened) => {
                self.forget(id);
                self.conclude(&transaction, opened, uri.query().unwrap_or_default()).await
            }
            _ => Ok(not_found("there is no such request")),
        }
    }

    fn describe(&self) -> SiteDocument {
        let (site, all) = (&self.server.site, &*self.server.ports);
        let entries = |direction| -> Vec<_> {
            let visible = all.list().into_iter().filter(|port| port.direction == direction && port.admits(self.peer));
            let entry = |port: crate::Port| {
                let running = ports::open(all, &port.id, Some(direction), self.peer).is_ok();
                PortEntry {
                    id: port.id,
                    name: port.name,
                    state: Some(if running { "RUNNING" } else { "STOPPED" }.into()),
                }
            };
            visible.map(entry).collect()
        };
        let (input_ports, output_ports) = (entries(Direction::Input), entries(Direction::Output));
        let controller = Controller {
            id: Some(site.id.clone()),
            instance_id: Some(site.id.clone()),
            name: Some(site.name.clone()),
            remote_site_listening_port: site.raw_ports.first().copied(),
            remote_site_http_listening_port: site.http_ports.first().copied(),
            site_to_site_secure: Some(site.tls.is_some()),
            input_port_count: Some(input_ports.len()),
            output_port_count: Some(output_ports.len()),
            input_ports,
            output_ports,
        };
        SiteDocument { controller }
    }

    fn deny(&self, denial: Denial) -> Reply {
        let status = match denial {
            Denial::Unknown(_) => StatusCode::NOT_FOUND,
            Denial::Forbidden(_) => StatusCode::FORBIDDEN,
            Denial::Stopped(_) => StatusCode::SERVICE_UNAVAILABLE,
        };
        let response = refusal(&denial);
        self.server.context.failed(self.peer.address, &denial.into());
        outcome(status, response.code, &response.message, 0)
    }

    fn create(
        &self,
        request: &Request<Incoming>,
        port: String,
        direction: Direction,
        opened: &Opened<P>,
    ) -> Result<Reply, Error> {
        if matches!(opened, Opened::Input(sink) if sink.is_full()) {
            return Ok(outcome(StatusCode::SERVICE_UNAVAILABLE, code::DESTINATION_FULL, "the queue is full", 0));
        }
        let Server { context, site, transactions, .. } = &**self.server;
        let header = |name| request.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default();
        let wishes = Wishes {
            compress: header(rest::COMPRESS).eq_ignore_ascii_case("true"),
            batch_count: header(rest::BATCH_COUNT).parse().unwrap_or(0),
            batch_bytes: header(rest::BATCH_BYTES).parse().unwrap_or(0),
        };
        let id = Uuid::new_v4().to_string();
        let misconfigured = || Error::Unavailable("this shard's host or HTTP port is not set properly".into());
        let own_port = *site.http_ports.get(site.shard).ok_or_else(misconfigured)?;
        let own = Address { host: site.host.clone(), port: own_port, secure: site.tls.is_some() };
        let (scheme, collection) = (if own.secure { "https" } else { "http" }, rest::collection(direction));
        let location = format!("{scheme}://{own}/nifi-api/data-transfer/{collection}/{port}/transactions/{id}");
        let mut reply = outcome(StatusCode::CREATED, code::PROPERTIES_OK, "", 0);
        reply.headers_mut().insert(LOCATION, location.try_into().map_err(|_| misconfigured())?);
        reply.headers_mut().insert(rest::INTENT, HeaderValue::from_static(rest::TRANSACTION_URL));
        let transaction = Transaction {
            port,
            owner: self.peer.clone(),
            wishes,
            stage: Cell::new(Stage::Created),
            touched: Cell::new(context.runtime.now()),
            _share: transactions.quota.take("transactions", self.peer.address.ip().to_string(), &context.limits)?,
        };
        transactions.open.borrow_mut().insert(id, Rc::new(transaction));
        if !transactions.sweeping.replace(true) {
            context.runtime.spawn(Box::pin(sweep(self.server.clone())));
        }
        Ok(reply)
    }

    async fn receive(&self, transaction: &Transaction<P>, sink: &P::Sink, body: Incoming) -> Result<Reply, Error> {
        transaction.start()?;
        let (context, compressed) = (&self.server.context, transaction.wishes.compress);
        let body = &mut Reader::new(body);
        let received = packets::receive(body, Protocol::Http, compressed, sink, self.peer, &context.limits).await?;
        let checksum = Body::Whole(Some(received.checksum.clone().into()));
        transaction.stage.set(Stage::Received(received));
        transaction.touched.set(context.runtime.now());
        Ok(reply(StatusCode::ACCEPTED, "text/plain", checksum))
    }

    async fn send(&self, id: &str, transaction: Rc<Transaction<P>>, source: &P::Source) -> Result<Reply, Error> {
        transaction.start()?;
        let Some(mut batch) = packets::take(source, transaction.wishes.batch()).await? else {
            // The client makes no further request of an empty transaction.
            self.forget(id);
            return Ok(reply(StatusCode::OK, rest::OCTETS, Body::EMPTY));
        };
        let ((pipe, body), context) = (Body::pipe(), self.server.context.clone());
        self.server.context.runtime.spawn(Box::pin(async move {
            let sending = async {
                let write = async |bytes| pipe.write(bytes).await;
                let checksum = packets::send(&mut batch, Protocol::Http, transaction.wishes.compress, write).await?;
                transaction.stage.set(Stage::Sent { batch, checksum });
                transaction.touched.set(context.runtime.now());
                pipe.finish().await
            };
            sending.await.unwrap_or_else(|error| context.failed(transaction.owner.address, &error));
        }));
        Ok(reply(StatusCode::ACCEPTED, rest::OCTETS, body))
    }

    async fn conclude(&self, transaction: &Transaction<P>, opened: Opened<P>, query: &str) -> Result<Reply, Error> {
        let parameter = |name| query.split('&').find_map(|pair| pair.strip_prefix(name));
        let verdict = parameter("responseCode=").and_then(|code| code.parse().ok());
        match (verdict, transaction.stage.replace(Stage::Moving), opened) {
            (Some(code::CANCEL | code::BAD_CHECKSUM), ..) => Ok(outcome(StatusCode::OK, code::CANCEL, "", 0)),
            (Some(code::CONFIRM), Stage::Received(received), Opened::Input(sink)) => {
                Ok(outcome(StatusCode::OK, packets::store(&*sink, received.delivery).await?, "", received.count))
            }
            (Some(code::CONFIRM), Stage::Sent { batch, checksum }, _) => {
                if parameter("checksum=") != Some(&checksum) {
                    return Ok(outcome(StatusCode::BAD_REQUEST, code::BAD_CHECKSUM, "the checksums differ", 0));
                }
                let count = batch.count();
                batch.confirm(self.peer, &[]).await.map_err(Error::storage)?;
                Ok(outcome(StatusCode::OK, code::CONFIRM, "", count))
            }
            _ => Err(Error::protocol("the responseCode is missing, or there is nothing to confirm")),
        }
    }

    fn forget(&self, id: &str) {
        self.server.transactions.open.borrow_mut().remove(id);
    }
}

impl<P: Ports> Transaction<P> {
    fn start(&self) -> Result<(), Error> {
        match self.stage.replace(Stage::Moving) {
            Stage::Created => Ok(()),
            _ => Err(Error::protocol("a transaction moves FlowFiles only once")),
        }
    }
}

/// Rolls back the transactions that their clients have left, for as long as there are any.
async fn sweep<P: Ports>(server: Rc<Server<P>>) {
    let Server { context, transactions, .. } = &*server;
    while !transactions.open.borrow().is_empty() {
        context.runtime.sleep(context.limits.timeout / 4).await;
        let now = context.runtime.now();
        // One that a request is working on is held twice, and its socket's timeout watches over it.
        let alive =
            |it: &Rc<Transaction<P>>| Rc::strong_count(it) > 1 || now - it.touched.get() < context.limits.timeout;
        transactions.open.borrow_mut().retain(|_, transaction| alive(transaction));
    }
    transactions.sweeping.set(false);
}

fn not_found(message: &str) -> Reply {
    outcome(StatusCode::NOT_FOUND, code::ABORT, message, 0)
}

fn outcome(status: StatusCode, response_code: u8, message: &str, flow_file_sent: usize) -> Reply {
    json(status, &Outcome { response_code, flow_file_sent, message: Some(message.into()) })
}

fn json(status: StatusCode, document: &impl serde::Serialize) -> Reply {
    reply(status, rest::JSON, Body::Whole(serde_json::to_vec(document).ok().map(Into::into)))
}

fn reply(status: StatusCode, content_type: &'static str, body: Body) -> Reply {
    let mut reply = Reply::new(body);
    *reply.status_mut() = status;
    reply.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static(content_type));
    reply
}
