//! Serving HTTPS, within limits that a stranger cannot stretch.

use crate::throttle::network;
use crate::{Gate, lock, off_thread};
use axum::Router;
use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use http_body_util::{BodyExt, Limited};
use hyper::body::Incoming;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use penstock_site_to_site::Identity;
use std::collections::HashMap;
use std::convert::Infallible;
use std::io;
use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

#[derive(Clone, Copy)]
pub struct Limits {
    pub connections: usize,
    pub connections_for_an_address: usize,
    /// For the handshake, for a request's head, and for the whole of a stranger's request.
    pub patience: Duration,
}

impl Default for Limits {
    fn default() -> Limits {
        Limits { connections: 512, connections_for_an_address: 128, patience: Duration::from_secs(30) }
    }
}

impl Gate {
    /// Serves for ever. Each request reaches the routes with the gate and a [`Visitor`](crate::Visitor) among its
    /// extensions, and it is for them to refuse a stranger.
    pub async fn serve(self: Arc<Self>, listener: TcpListener, routes: Router) {
        // Clients need the CA's file before they can connect.
        if let Err(error) = self.acceptor().await {
            tracing::error!("{error}");
        }
        let seats = Arc::new(Mutex::new(HashMap::new()));
        loop {
            let Ok((stream, peer)) = listener.accept().await else {
                // The process is out of descriptors, or the client has gone already.
                tokio::time::sleep(Duration::from_millis(50)).await;
                continue;
            };
            let Some(seat) = Seat::take(&seats, network(peer.ip()), self.limits) else { continue };
            let (gate, routes) = (self.clone(), routes.clone());
            tokio::spawn(async move {
                if let Err(error) = gate.converse(stream, peer.ip().to_canonical(), routes).await {
                    tracing::debug!("a connection to the API from {peer} ended: {error}");
                }
                drop(seat);
            });
        }
    }

    async fn acceptor(self: &Arc<Self>) -> crate::Result<TlsAcceptor> {
        let gate = self.clone();
        off_thread(move || gate.certificate.current().map(TlsAcceptor::from)).await
    }

    async fn converse(self: Arc<Self>, stream: TcpStream, address: IpAddr, routes: Router) -> io::Result<()> {
        let patience = self.limits.patience;
        stream.set_nodelay(true)?;
        // This ends a client that asks and never reads.
        socket2::SockRef::from(&stream).set_tcp_user_timeout(Some(2 * patience))?;
        let stream = timeout(patience, self.shake_hands(stream)).await??;
        let chain = stream.get_ref().1.peer_certificates();
        let subject = chain.and_then(|chain| Identity::of(chain).ok()).map(|identity| identity.subject);
        let service = service_fn(async |request: Request<Incoming>| {
            let (head, body) = request.into_parts();
            // hyper hangs up after a reply that leaves the body unread. So a short body is read first, and the refusal
            // of a long one says that the connection ends.
            let is_short = body.size_hint().upper().is_some_and(|bytes| bytes <= MAX_STRANGER_BYTES as u64);
            let body = if is_short { gather(body, patience).await } else { Ok(Body::new(body)) };
            let is_read = is_short && body.is_ok();
            let mut response = match body {
                Ok(body) => self.answer(Request::from_parts(head, body), address, subject.as_deref(), &routes).await,
                Err(refusal) => refusal.into_response(),
            };
            if !is_read && !response.status().is_success() {
                response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
            }
            for (name, value) in SAFETY_HEADERS {
                response.headers_mut().entry(name).or_insert(HeaderValue::from_static(value));
            }
            Ok::<_, Infallible>(response)
        });
        let mut http = hyper::server::conn::http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(patience).max_buf_size(MAX_HEAD_BYTES);
        http.serve_connection(TokioIo::new(stream), service).await.map_err(io::Error::other)
    }

    async fn shake_hands(self: &Arc<Self>, mut stream: TcpStream) -> io::Result<TlsStream<TcpStream>> {
        let mut first = [0];
        if stream.peek(&mut first).await? == 1 && first[0].is_ascii_uppercase() {
            // Closing with the request unread would reset the connection, and the reply with it.
            let _ = stream.read(&mut vec![0; 8 << 10]).await?;
            stream.write_all(NOT_TLS).await?;
            return Err(io::Error::other("it is not TLS"));
        }
        self.acceptor().await.map_err(io::Error::other)?.accept(stream).await
    }

    async fn answer(
        self: &Arc<Self>,
        request: Request,
        address: IpAddr,
        subject: Option<&str>,
        routes: &Router,
    ) -> Response {
        let (mut head, body) = request.into_parts();
        let visitor = match self.identify(&head, address, subject).await {
            Ok(visitor) => visitor,
            Err(refusal) => return refusal.into_response(),
        };
        let (is_stranger, routes) = (visitor.user.is_none(), TowerToHyperService::new(routes.clone()));
        head.extensions.insert(visitor);
        head.extensions.insert(self.clone());
        if !is_stranger {
            return routes.call(Request::from_parts(head, body)).await.into_response();
        }
        let request = Request::from_parts(head, Body::new(Limited::new(body, MAX_STRANGER_BYTES)));
        let answered = timeout(self.limits.patience, routes.call(request)).await;
        answered.map_err(|_| TOO_SLOW).into_response()
    }
}

async fn gather(body: Incoming, patience: Duration) -> Result<Body, (StatusCode, &'static str)> {
    let whole = timeout(patience, body.collect()).await.map_err(|_| TOO_SLOW)?;
    Ok(whole.map_err(|_| (StatusCode::BAD_REQUEST, "The request's body was cut short."))?.to_bytes().into())
}

const TOO_SLOW: (StatusCode, &str) = (StatusCode::REQUEST_TIMEOUT, "The request took too long.");
const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_STRANGER_BYTES: usize = 16 << 10;
const NOT_TLS: &[u8] =
    b"HTTP/1.1 400 Bad Request\r\nConnection: close\r\nContent-Length: 32\r\n\r\nThis port speaks HTTPS, not HTTP";

/// A FlowFile's content is served from here too, and must never run as a page. A route may set its own.
const SAFETY_HEADERS: [(header::HeaderName, &str); 4] = [
    (header::CACHE_CONTROL, "no-store"),
    (header::CONTENT_SECURITY_POLICY, "default-src 'none'; frame-ancestors 'none'"),
    (header::REFERRER_POLICY, "same-origin"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
];

type Seats = Arc<Mutex<HashMap<IpAddr, usize>>>;

/// One connection's share of the limits.
struct Seat(Seats, IpAddr);

impl Seat {
    fn take(seats: &Seats, address: IpAddr, limits: Limits) -> Option<Seat> {
        let mut taken = lock(seats);
        let own = taken.get(&address).copied().unwrap_or(0);
        (own < limits.connections_for_an_address && taken.values().sum::<usize>() < limits.connections).then(|| {
            taken.insert(address, own + 1);
            Seat(seats.clone(), address)
        })
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        let mut taken = lock(&self.0);
        if let Some(own @ 2..) = taken.remove(&self.1) {
            taken.insert(self.1, own - 1);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Config;
    use crate::certificate::{authorities, provider};
    use std::net::SocketAddr;
    use tempfile::TempDir;

    async fn serve(limits: Limits) -> (TempDir, SocketAddr) {
        let (data, listener) = (tempfile::tempdir().unwrap(), TcpListener::bind("127.0.0.1:0").await.unwrap());
        let gate = Gate::open(Config { limits, ..Config::new(data.path().into()) }).unwrap();
        let address = listener.local_addr().unwrap();
        gate.acceptor().await.unwrap();
        let routes = Router::new().route("/refuse", axum::routing::post(StatusCode::CONFLICT));
        tokio::spawn(gate.serve(listener, routes.fallback(async |body: String| body.len().to_string())));
        (data, address)
    }

    /// All that comes back before the server closes. It pauses after each head.
    async fn exchange(data: &TempDir, address: SocketAddr, request: &str) -> io::Result<String> {
        let client = rustls::ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions();
        let roots = authorities(&data.path().join("ca.pem")).unwrap();
        let client = Arc::new(client.unwrap().with_root_certificates(roots).with_no_client_auth());
        let stream = TcpStream::connect(address).await?;
        let mut stream = tokio_rustls::TlsConnector::from(client).connect(address.ip().into(), stream).await?;
        let mut reply = vec![];
        for part in request.split_inclusive("\r\n\r\n") {
            let _ = stream.write_all(part.as_bytes()).await;
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
        let _ = stream.read_to_end(&mut reply).await;
        Ok(String::from_utf8(reply).unwrap())
    }

    #[tokio::test]
    async fn a_client_that_stalls_at_any_step_is_dropped() {
        let (data, address) = serve(Limits { patience: Duration::from_secs(2), ..Limits::default() }).await;
        let silent = async { TcpStream::connect(address).await.unwrap().read(&mut [0]).await.unwrap() };
        let head = exchange(&data, address, "GET / HTTP/1.1\r\nHost:");
        let body = exchange(&data, address, "POST / HTTP/1.1\r\nContent-Length: 9\r\n\r\nhalf");
        let (silent, head, body) = tokio::join!(silent, head, body);
        assert_eq!((silent, &*head.unwrap()), (0, ""));
        assert!(body.unwrap().starts_with("HTTP/1.1 408"));
    }

    #[tokio::test]
    async fn a_refusal_keeps_the_connection_or_says_that_it_ends() {
        let (data, address) = serve(Limits::default()).await;
        let two = "POST /refuse HTTP/1.1\r\nContent-Length: 4\r\n\r\nlateGET / HTTP/1.1\r\nConnection: close\r\n\r\n";
        let replies = exchange(&data, address, two).await.unwrap();
        assert!(replies.starts_with("HTTP/1.1 409") && replies.contains("HTTP/1.1 200"), "{replies}");
        let long = "POST /refuse HTTP/1.1\r\nContent-Length: 1000000\r\n\r\n";
        assert!(exchange(&data, address, long).await.unwrap().contains("connection: close"));
    }

    #[tokio::test]
    async fn a_stranger_may_send_little_and_plain_http_is_told_so() {
        let (data, address) = serve(Limits::default()).await;
        for (bytes, status) in [(MAX_STRANGER_BYTES, "200"), (MAX_STRANGER_BYTES + 1, "413")] {
            let body = "x".repeat(bytes);
            let request = format!("POST / HTTP/1.1\r\nConnection: close\r\nContent-Length: {bytes}\r\n\r\n{body}");
            let reply = exchange(&data, address, &request).await.unwrap();
            assert!(&reply[9..12] == status && reply.contains("nosniff"), "{reply}");
        }
        let (mut plain, mut reply) = (TcpStream::connect(address).await.unwrap(), String::new());
        plain.write_all(b"GET / HTTP/1.1\r\n\r\n").await.unwrap();
        plain.read_to_string(&mut reply).await.unwrap();
        let body = reply.split_once("\r\n\r\n").unwrap().1;
        assert!(body.contains("HTTPS") && reply.contains(&format!("Length: {}", body.len())));
    }

    #[tokio::test]
    async fn connections_past_the_limit_are_closed_until_one_ends() {
        let (data, address) = serve(Limits { connections_for_an_address: 1, ..Limits::default() }).await;
        let (first, request) = (TcpStream::connect(address).await, "GET / HTTP/1.1\r\nConnection: close\r\n\r\n");
        assert!(exchange(&data, address, request).await.is_err());
        drop(first);
        let admitted = async { while exchange(&data, address, request).await.is_err() {} };
        timeout(Duration::from_secs(20), admitted).await.unwrap();
    }
}
