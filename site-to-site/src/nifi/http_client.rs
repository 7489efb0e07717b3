//! The dialling end of the HTTP protocol.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use futures_lite::future::{or, zip};
use hyper::body::Incoming;
use hyper::client::conn::http1::{self, SendRequest};
use hyper::header::{ACCEPT, CONTENT_TYPE, HOST, LOCATION};
use hyper::{Method, Request, StatusCode, Uri};
use hyper_util::rt::TokioIo;

use super::reader::{Reader, Supply};
use super::rest::{self, Body, Outcome};
use super::transport::{self, Address};
use super::wire::{Response, code};
use super::{Protocol, Remote, packets};
use crate::{Batch, Context, Direction, Error, Peer, Sink};

/// After any error it must be dropped, because it may be in the middle of a request.
pub(super) struct HttpClient<'a> {
    context: &'a Context,
    remote: &'a Remote,
    address: Address,
    peer: Peer,
    sender: SendRequest<Body>,
    /// Why the connection ended, which hyper does not always tell the request.
    failure: Rc<RefCell<Option<Error>>>,
}

struct Transaction {
    path: String,
    ttl: Duration,
}

type Answer = hyper::Response<Incoming>;

const MAX_DOCUMENT_BYTES: usize = 16 << 20;

impl<'a> HttpClient<'a> {
    pub async fn connect(context: &'a Context, remote: &'a Remote, to: &Address) -> Result<Self, Error> {
        let (stream, peer) = transport::connect(context, to, remote.tls.as_ref()).await?;
        let (sender, connection) = http1::handshake(TokioIo::new(stream)).await.map_err(rest::explain)?;
        let failure = Rc::new(RefCell::new(None));
        let noted = failure.clone();
        context.runtime.spawn(Box::pin(async move {
            let failure = connection.await.err().map(rest::explain);
            noted.replace(failure);
        }));
        Ok(HttpClient { context, remote, address: to.clone(), peer, sender, failure })
    }

    pub fn is_closed(&self) -> bool {
        self.sender.is_closed()
    }

    pub async fn get<T: serde::de::DeserializeOwned>(&mut self, path: &str) -> Result<T, Error> {
        let answer = self.request(Method::GET, path, rest::JSON, Body::EMPTY).await?;
        parse(expect(answer, StatusCode::OK).await?).await
    }

    /// Says whether the peer is now full.
    pub async fn send(&mut self, api: &str, port: &str, mut batch: impl Batch) -> Result<bool, Error> {
        let transaction = self.create(api, Direction::Input, port).await?;
        let (renewing, compress) =
            (renew(self.context, self.remote, self.address.clone(), &transaction), self.remote.compress);
        let sending = async {
            let (pipe, body) = Body::pipe();
            let writing = async {
                let checksum =
                    packets::send(&mut batch, Protocol::Http, compress, async |it| pipe.write(it).await).await?;
                pipe.finish().await.map(|()| checksum)
            };
            let path = format!("{}/flow-files", transaction.path);
            let asking = async {
                expect(self.request(Method::POST, &path, "text/plain", body).await?, StatusCode::ACCEPTED).await
            };
            match zip(writing, asking).await {
                (Err(error @ Error::Storage(_)), _) | (_, Err(error)) | (Err(error), _) => Err(error),
                (Ok(checksum), Ok(answer)) => Ok(whole(answer).await?.trim_ascii() == checksum.as_bytes()),
            }
        };
        if !or(sending, renewing).await? {
            self.conclude(&transaction, &code::BAD_CHECKSUM.to_string(), &[code::CANCEL]).await?;
            return Err(Response::new(code::BAD_CHECKSUM, "").into_error());
        }
        let stored = [code::FINISHED, code::FINISHED_BUT_FULL];
        let verdict = self.conclude(&transaction, &code::CONFIRM.to_string(), &stored).await?;
        batch.confirm(&self.peer, &[]).await.map_err(Error::storage)?;
        Ok(verdict == code::FINISHED_BUT_FULL)
    }

    /// Says whether the peer had nothing.
    pub async fn receive(&mut self, api: &str, port: &str, sink: &impl Sink) -> Result<bool, Error> {
        let transaction = self.create(api, Direction::Output, port).await?;
        let renewing = renew(self.context, self.remote, self.address.clone(), &transaction);
        let receiving = async {
            let path = format!("{}/flow-files", transaction.path);
            let answer = self.request(Method::GET, &path, "*/*", Body::EMPTY).await?;
            if answer.status() == StatusCode::OK {
                return whole(answer).await.map(|_| None);
            }
            let body = &mut Reader::new(expect(answer, StatusCode::ACCEPTED).await?.into_body());
            let (compressed, limits) = (self.remote.compress, &self.context.limits);
            let received = packets::receive(body, Protocol::Http, compressed, sink, &self.peer, limits).await?;
            if received.count == 0 {
                return Ok(None);
            }
            // One request both checks the checksum and makes the peer drop its copy, so it has to come second.
            packets::store(sink, received.delivery).await.map(|_| Some(received.checksum))
        };
        let Some(checksum) = or(receiving, renewing).await? else { return Ok(true) };
        self.conclude(&transaction, &format!("{}&checksum={checksum}", code::CONFIRM), &[code::CONFIRM]).await?;
        Ok(false)
    }

    async fn create(&mut self, api: &str, direction: Direction, port: &str) -> Result<Transaction, Error> {
        let path = format!("{api}/data-transfer/{}/{port}/transactions", rest::collection(direction));
        let answer = self.request(Method::POST, &path, rest::JSON, Body::EMPTY).await?;
        let answer = expect(answer, StatusCode::CREATED).await?;
        let header = |name: &str| answer.headers().get(name).and_then(|value| value.to_str().ok());
        // Only its path is used: the node that made the transaction is the one at the end of this connection.
        let location = header(LOCATION.as_str()).and_then(|url| url.parse::<Uri>().ok());
        let path = location.ok_or_else(|| Error::protocol("a new transaction has no location"))?.path().to_owned();
        let ttl_seconds = header(rest::TTL_SECONDS).and_then(|ttl| ttl.parse().ok()).unwrap_or(30u64);
        whole(answer).await?;
        Ok(Transaction { path, ttl: Duration::from_secs(ttl_seconds.clamp(1, 3600)) })
    }

    async fn conclude(&mut self, transaction: &Transaction, verdict: &str, hoped: &[u8]) -> Result<u8, Error> {
        let path = format!("{}?responseCode={verdict}", transaction.path);
        let answer = self.request(Method::DELETE, &path, rest::JSON, Body::EMPTY).await?;
        let Outcome { response_code, message, .. } = parse(expect(answer, StatusCode::OK).await?).await?;
        match hoped.contains(&response_code) {
            true => Ok(response_code),
            false => Err(Response::new(response_code, message.unwrap_or_default()).into_error()),
        }
    }

    async fn request(&mut self, method: Method, path: &str, accept: &str, body: Body) -> Result<Answer, Error> {
        let (count, bytes) = self.remote.batch_wishes();
        let request = Request::builder()
            .method(method)
            .uri(path)
            .header(HOST, self.address.to_string())
            .header(ACCEPT, accept)
            .header(CONTENT_TYPE, rest::OCTETS)
            .header(rest::VERSION, 1)
            .header(rest::COMPRESS, self.remote.compress.to_string())
            .header(rest::BATCH_COUNT, count)
            .header(rest::BATCH_BYTES, bytes)
            .body(body)
            .map_err(|error| Error::Protocol(format!("cannot request {path:?}: {error}")))?;
        if self.sender.ready().await.is_err() {
            if let Some(error @ Error::Certificate(_)) = self.failure.take() {
                return Err(error);
            }
            // A transaction outlives its connections, and a server may close one between requests.
            *self = HttpClient::connect(self.context, self.remote, &self.address).await?;
        }
        let answer = self.sender.send_request(request).await;
        answer.map_err(|error| self.failure.take().unwrap_or_else(|| rest::explain(error)))
    }
}

/// Keeps a transaction alive from a second connection. If that fails, the transaction's own requests will say so.
async fn renew<T>(context: &Context, remote: &Remote, address: Address, transaction: &Transaction) -> T {
    loop {
        context.runtime.sleep(transaction.ttl / 2).await;
        let renewal = async {
            let mut client = HttpClient::connect(context, remote, &address).await?;
            whole(client.request(Method::PUT, &transaction.path, rest::JSON, Body::EMPTY).await?).await
        };
        if let Err(error) = renewal.await {
            tracing::debug!("renewing a transaction at {address} failed: {error}");
        }
    }
}

async fn expect(answer: Answer, hoped: StatusCode) -> Result<Answer, Error> {
    let status = answer.status();
    if status == hoped {
        return Ok(answer);
    }
    let body = whole(answer).await?;
    if let Ok(Outcome { response_code, message, .. }) = serde_json::from_slice(&body) {
        return Err(Response::new(response_code, message.unwrap_or_default()).into_error());
    }
    let text = String::from_utf8_lossy(&body[..body.len().min(300)]).replace(char::is_control, " ");
    let kind =
        if status.is_client_error() && status != StatusCode::CONFLICT { Error::Refused } else { Error::Unavailable };
    Err(kind(format!("HTTP {status}: {text}")))
}

async fn parse<T: serde::de::DeserializeOwned>(answer: Answer) -> Result<T, Error> {
    serde_json::from_slice(&whole(answer).await?)
        .map_err(|error| Error::Protocol(format!("the answer is not NiFi's site-to-site: {error}")))
}

async fn whole(answer: Answer) -> Result<Vec<u8>, Error> {
    let (mut body, mut bytes) = (answer.into_body(), Vec::new());
    while body.supply(&mut bytes).await? {
        if bytes.len() > MAX_DOCUMENT_BYTES {
            return Err(Error::Protocol(format!("an answer is over {MAX_DOCUMENT_BYTES} bytes")));
        }
    }
    Ok(bytes)
}
