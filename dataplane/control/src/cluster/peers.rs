//! What the nodes ask of each other: HTTP over mutual TLS, between certificates that are on the allow list.
//!
//! Besides the routes here, a node serves its peers the whole API, on behalf of the user whom a request names.

use super::Cluster;
use crate::refusal::{Refusal, Result};
use crate::running::snapshot::Item;
use crate::samples::Figures;
use crate::{Caller, Control, api, listen, lock};
use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::http::{Method, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use futures_util::future::join_all;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use penstock_cluster::{Member, Status};
use penstock_remote::site_to_site::Identity;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::HashMap;
use std::error::Error;
use std::sync::Arc;
use std::time::Duration;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Semaphore;
use tokio::time::timeout;
use tokio_rustls::rustls::CommonState;
use tokio_rustls::{TlsAcceptor, TlsConnector};

/// Marks a request that is answered from this node alone.
#[derive(Clone)]
pub struct FromPeer;

/// A connection that holds FlowFiles.
#[derive(Serialize, Deserialize)]
pub struct Holding {
    pub id: String,
    pub name: String,
    pub count: u64,
    pub bytes: u64,
}

/// On whose behalf a request is made, and the host by which they know the cluster.
pub type Behalf<'a> = Option<(&'a Caller, &'a str)>;

const CALLER: &str = "penstock-caller";
const HANDSHAKE: Duration = Duration::from_secs(10);
const MAX_CONNECTIONS: usize = 1024;
const MAX_REPLY_BYTES: usize = 256 << 20;

pub(super) async fn serve(control: Arc<Control>, cluster: Arc<Cluster>) -> std::io::Result<()> {
    let clear = async |State(control): State<Arc<Control>>, Json(id): Json<String>| {
        control.engine.clear_state(&id).await.map(Json).map_err(Refusal::from)
    };
    let own = Router::new()
        .route("/cluster/hello", get(async || Json(())))
        .route("/cluster/holdings", get(async |State(control): State<Arc<Control>>| Json(control.holdings())))
        .route("/cluster/figures", get(figures))
        .route("/cluster/totals", get(async |State(control): State<Arc<Control>>| by_id(&control, |it| it.totals())))
        .route("/cluster/catch-up", post(catch_up))
        .route("/cluster/clear-state", post(clear));
    let (routes, seats) = (
        api::router(control.clone()).merge(own.with_state(control.clone())),
        Arc::new(Semaphore::new(MAX_CONNECTIONS)),
    );
    let address = cluster.settings.listen;
    let accept = async move |listener: TcpListener| {
        while let Ok(seat) = seats.clone().acquire_owned().await {
            let Ok((stream, from)) = listener.accept().await else {
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            let conversation = converse(control.clone(), cluster.clone(), routes.clone(), stream);
            tokio::spawn(async move {
                conversation.await.unwrap_or_else(|error| tracing::debug!("a connection from {from} ended: {error}"));
                drop(seat);
            });
        }
    };
    listen::serve(address, accept).await
}

async fn converse(
    control: Arc<Control>,
    cluster: Arc<Cluster>,
    routes: Router,
    stream: TcpStream,
) -> Result<(), Box<dyn Error + Send + Sync>> {
    stream.set_nodelay(true)?;
    let stream = timeout(HANDSHAKE, TlsAcceptor::from(cluster.settings.tls.server_config()?).accept(stream)).await??;
    let (stranger, routes) = (cluster.stranger(stream.get_ref().1), TowerToHyperService::new(routes));
    let service = service_fn(|mut request: Request<hyper::body::Incoming>| {
        let passport = request.headers().get(CALLER).and_then(|value| hex::decode(value).ok());
        if let Some(caller) = passport.and_then(|it| Caller::from_passport(&it, control.setup.tenants.clone())) {
            request.extensions_mut().insert(caller);
        }
        request.extensions_mut().insert(FromPeer);
        let answer = match &stranger {
            None => Ok(routes.call(request)),
            Some(subject) => Err(Refusal::forbidden(format_args!("its --cluster-allow does not list {subject}"))),
        };
        async move {
            match answer {
                Ok(answer) => answer.await,
                Err(refusal) => Ok(refusal.into_response()),
            }
        }
    });
    let mut http = hyper::server::conn::http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HANDSHAKE).keep_alive(false);
    Ok(http.serve_connection(TokioIo::new(stream), service).await?)
}

async fn figures(State(control): State<Arc<Control>>) -> Json<HashMap<String, Figures>> {
    let samples = lock(&control.samples);
    by_id(&control, |item| samples.recent(item.native(), item.totals()))
}

fn by_id(control: &Control, read: impl Fn(Item<'_>) -> Figures) -> Json<HashMap<String, Figures>> {
    let flow = control.flow();
    let all = flow.items().map(|item| (item.native(), read(item)));
    Json(all.filter(|it| it.1 != Figures::default()).map(|(id, figures)| (id.into(), figures)).collect())
}

async fn catch_up(State(control): State<Arc<Control>>, Json(zxid): Json<i64>) -> Json<()> {
    if let Some(cluster) = &control.cluster {
        cluster.following.notify_one();
        let mut applied = cluster.applied.subscribe();
        let _ = timeout(HANDSHAKE, applied.wait_for(|stamp| stamp.is_some_and(|it| it.zxid >= zxid))).await;
    }
    Json(())
}

impl Control {
    /// With the hidden connections.
    pub(super) fn holdings(&self) -> Vec<Holding> {
        let layout = self.engine.layout();
        let all = layout.plan.connections.iter().enumerate().map(|(place, plan)| (plan, layout.queue(place)));
        let holding = all.filter(|it| it.1.count > 0);
        holding
            .map(|(it, held)| Holding {
                id: it.id.clone(),
                name: it.name.clone(),
                count: held.count,
                bytes: held.bytes,
            })
            .collect()
    }
}

impl Cluster {
    /// The other nodes that take part. There are none for a node that is out of the cluster.
    pub fn peers(&self) -> Vec<Member> {
        let takes_part = |status| matches!(status, Status::Connected | Status::Connecting);
        let (view, is_in) = (self.last_view(), takes_part(self.status().0));
        let others = view.nodes.iter().filter(|node| is_in && node.member.id != self.id && takes_part(node.status()));
        others.map(|node| node.member.clone()).collect()
    }

    pub async fn ask_all(
        &self,
        peers: &[Member],
        behalf: Behalf<'_>,
        line: (Method, &str),
        body: Value,
        patience: Duration,
    ) -> Vec<Result<Value>> {
        join_all(peers.iter().map(|peer| self.ask(peer, behalf, line.clone(), body.clone(), patience))).await
    }

    /// A refusal names the peer.
    pub async fn ask(
        &self,
        peer: &Member,
        behalf: Behalf<'_>,
        line: (Method, &str),
        body: Value,
        patience: Duration,
    ) -> Result<Value> {
        let asked = async {
            let (head, body) = self.send(peer, behalf, line, body.to_string().into()).await?.into_parts();
            let bytes = to_bytes(body, MAX_REPLY_BYTES).await.map_err(|error| silent(peer, error))?;
            if !head.status.is_success() {
                let cause = String::from_utf8_lossy(&bytes);
                return Err(Refusal::new(head.status, format_args!("the node at {} refuses: {cause}", peer.address())));
            }
            serde_json::from_slice(&bytes).map_err(|error| silent(peer, error))
        };
        timeout(patience, asked).await.map_err(|error| silent(peer, error))?
    }

    /// The reply's body follows as it comes.
    pub async fn send(
        &self,
        peer: &Member,
        behalf: Behalf<'_>,
        (method, target): (Method, &str),
        body: Body,
    ) -> Result<Response> {
        let mut request =
            Request::builder().method(method).uri(target).header(header::CONTENT_TYPE, "application/json");
        if let Some((caller, host)) = behalf {
            request = request.header(CALLER, hex::encode(caller.passport())).header(header::HOST, host);
        }
        let request = request.body(body).map_err(Refusal::invalid)?;
        let dialling = async {
            let stream = TcpStream::connect((peer.host.as_str(), peer.port)).await?;
            stream.set_nodelay(true)?;
            let name = peer.host.clone().try_into().map_err(std::io::Error::other)?;
            TlsConnector::from(self.settings.tls.client_config()).connect(name, stream).await
        };
        let stream = timeout(HANDSHAKE, dialling)
            .await
            .map_err(|error| silent(peer, error))?
            .map_err(|error| silent(peer, error))?;
        if let Some(subject) = self.stranger(stream.get_ref().1) {
            return Err(Refusal::forbidden(format_args!(
                "--cluster-allow does not list {subject}, at {}",
                peer.address()
            )));
        }
        let (mut sender, connection) =
            hyper::client::conn::http1::handshake(TokioIo::new(stream)).await.map_err(|error| silent(peer, error))?;
        tokio::spawn(connection);
        let mut reply = sender.send_request(request).await.map_err(|error| silent(peer, error))?.map(Body::new);
        reply.headers_mut().remove(header::CONNECTION);
        Ok(reply)
    }

    /// The subject of the other end's certificate, unless the allow list has it.
    fn stranger(&self, connection: &CommonState) -> Option<String> {
        match Identity::of(connection.peer_certificates().unwrap_or_default()) {
            Ok(identity) if self.settings.allow.iter().any(|entry| identity.matches(entry)) => None,
            other => {
                Some(other.map_or_else(|_| "a certificate that cannot be read".into(), |identity| identity.subject))
            }
        }
    }
}

fn silent(peer: &Member, cause: impl std::fmt::Display) -> Refusal {
    Refusal::new(StatusCode::BAD_GATEWAY, format_args!("the node at {} does not answer: {cause}", peer.address()))
}
