//! Sends a request, and gives up on a server that stays silent.

use crate::{PIECE_BYTES, ProxyConfiguration, Reply};
use bytes::Bytes;
use futures_lite::{future, stream};
use penstock_api::{Content, Context, Error, Fault, Result, Service};
use penstock_network::proxy::{Kind, Proxy};
use penstock_tls::SslContext;
use reqwest::Request;
use reqwest::header::CONTENT_LENGTH;
use std::convert::Infallible;
use std::time::Duration;
use tokio::sync::mpsc;

/// It connects when it is first used, and keeps its connections.
pub struct Client {
    inner: reqwest::Client,
    timeouts: Timeouts,
}

#[derive(Clone, Copy)]
pub struct Timeouts {
    pub connect: Duration,
    /// How long the server may neither take nor give anything. A transfer that moves has no limit.
    pub silence: Duration,
}

#[derive(Clone)]
pub enum Body {
    None,
    Bytes(Bytes),
    Content(Content),
}

impl Client {
    /// With no SSL context, it trusts the system's authorities.
    pub fn new(
        tls: Option<&Service<SslContext>>,
        proxy: Option<&Service<ProxyConfiguration>>,
        timeouts: Timeouts,
    ) -> Result<Client, Fault> {
        if timeouts.connect.is_zero() || timeouts.silence.is_zero() {
            return Err(Fault::invalid("a timeout must be more than zero"));
        }
        let tls = tls.map_or_else(|| SslContext::default().client_config(), |tls| tls.client_config());
        let mut builder = reqwest::Client::builder()
            .tls_backend_preconfigured(tls)
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .user_agent("Penstock")
            .pool_idle_timeout(Duration::from_secs(15))
            .connect_timeout(timeouts.connect);
        if let Some(proxy) = proxy.and_then(|service| service.0.0.as_ref()) {
            builder = builder.proxy(through(proxy)?);
        }
        Ok(Client { inner: builder.build().map_err(Fault::invalid)?, timeouts })
    }

    pub async fn send(&self, mut request: Request, body: Body, cx: &Context) -> Result<Reply> {
        let (server, Timeouts { connect, silence }) = (request.url().origin().ascii_serialization(), self.timeouts);
        let (pieces, mut taken) = mpsc::channel::<Bytes>(1);
        if !matches!(body, Body::None) {
            request.headers_mut().insert(CONTENT_LENGTH, body.size().into());
            let taken = stream::poll_fn(move |task| taken.poll_recv(task).map(|piece| piece.map(Ok::<_, Infallible>)));
            *request.body_mut() = Some(reqwest::Body::wrap_stream(taken));
        }
        let (client, mut pieces) = (self.inner.clone(), Some(pieces));
        let answered = async {
            Ok(cx.offload(async move { client.execute(request).await }).await.map_err(reqwest::Error::without_url)?)
        };
        let fed = async {
            let silent = || Error::data(format_args!("it was silent for {silence:?}"));
            for start in (0..body.size()).step_by(PIECE_BYTES) {
                let (piece, sender) = (body.piece(start).await?, pieces.as_ref().expect("present until all is sent"));
                // If the server has stopped listening, its answer says why.
                if cx.within(connect + silence, sender.send(piece)).await.ok_or_else(silent)?.is_err() {
                    break;
                }
            }
            pieces = None;
            cx.sleep(silence).await;
            Err(silent())
        };
        let outcome: Result<_> = future::or(answered, fed).await;
        let response = outcome.map_err(|error| if error.is_data() { error.context(&server) } else { error })?;
        Ok(Reply::new(response, silence, pieces))
    }
}

impl Body {
    pub fn size(&self) -> u64 {
        match self {
            Body::None => 0,
            Body::Bytes(bytes) => bytes.len() as u64,
            Body::Content(content) => content.size(),
        }
    }

    /// A bounded piece, from a place on.
    pub async fn piece(&self, start: u64) -> Result<Bytes> {
        let end = self.size().min(start + PIECE_BYTES as u64);
        Ok(match self {
            Body::None => Bytes::new(),
            Body::Bytes(bytes) => bytes.slice(start as usize..end as usize),
            Body::Content(content) => Bytes::copy_from_slice(&content.slice(start..end).bytes().await?),
        })
    }
}

impl From<Vec<u8>> for Body {
    fn from(bytes: Vec<u8>) -> Body {
        Body::Bytes(bytes.into())
    }
}

fn through(proxy: &Proxy) -> Result<reqwest::Proxy, Fault> {
    if proxy.kind != Kind::Http {
        return Err(Fault::unsupported("its proxy must be of the type `HTTP`"));
    }
    let host = if proxy.host.contains(':') { format!("[{}]", proxy.host) } else { proxy.host.clone() };
    let plain = reqwest::Proxy::all(format!("http://{host}:{}", proxy.port)).map_err(Fault::invalid)?;
    Ok(proxy.login.iter().fold(plain, |proxy, (user, password)| proxy.basic_auth(user, password)))
}
