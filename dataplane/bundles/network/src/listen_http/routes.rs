//! Which request means what, and who may make it.

use super::ListenHttp;
use super::holds::Holds;
use super::upload::LastOrigin;
use crate::http::admission::{Admission, unstored};
use crate::http::body::Outbound;
use crate::http::refusal::Refusal;
use crate::http::server::{Call, Handler, Peer, Spellings};
use hyper::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_TYPE, HeaderValue, LOCATION};
use hyper::{Method, Response, StatusCode};
use penstock_api::{Context, Durable, Result, Session};
use std::cell::OnceCell;
use std::sync::Arc;

pub struct Routes {
    settings: ListenHttp,
    /// With its slash, unless it is empty.
    base: String,
    pub health: HealthCheck,
    admission: Admission,
    holds: Arc<Holds>,
}

/// Answers for this path and no other.
#[derive(Clone)]
pub struct HealthCheck(String);

#[derive(Default)]
pub struct Memory {
    is_authorized: OnceCell<bool>,
    origin: LastOrigin,
}

impl Handler for Routes {
    type Memory = Memory;

    async fn answer(&self, call: &mut Call<'_>, memory: &Memory) -> Result<Response<Outbound>, Refusal> {
        let (cx, path) = (call.cx, call.head.uri.path());
        let below = path.strip_prefix(self.base.as_str());
        if path == self.health.0 {
            return self.health.answer(call, &()).await;
        }
        let hold = below.and_then(|below| below.strip_prefix("/holds/"));
        if hold.is_none() && below != Some("") && !self.base.is_empty() {
            return Err(not_found());
        }
        match (&call.head.method, hold) {
            (&Method::POST, None) | (&Method::DELETE, Some(_)) => {}
            (&Method::HEAD, None) => return Ok(capabilities()),
            _ => return Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "this path does not take that method")),
        }
        if !memory.is_authorized.get_or_init(|| self.authorizes(cx, call.peer)) {
            return Err(Refusal::new(StatusCode::FORBIDDEN, "the certificate's subject or issuer is not authorized"));
        }
        if let Some(id) = hold {
            return Ok(acknowledge(StatusCode::OK, Box::pin(self.holds.confirm(id)).await?));
        }

        let mut session = self.admission.begin(cx).await?;
        match self.settings.receive(call, &memory.origin, &mut session).await {
            Ok(upload) if upload.wants_hold => self.hold(cx, session),
            Ok(_) => {
                let commit = session.commit().await.map_err(|error| unstored(cx, error))?;
                Ok(acknowledge(self.settings.status, commit.durable().await))
            }
            Err(refusal) => {
                if refusal.status.is_client_error() {
                    cx.warn(format_args!("a request from {} is refused: {}", call.peer.address, refusal.reason));
                }
                Err(refusal)
            }
        }
    }
}

impl Routes {
    pub fn new(settings: ListenHttp, cx: &Context) -> Result<Routes> {
        let base = if settings.base_path.is_empty() { String::new() } else { format!("/{}", settings.base_path) };
        let (health, holds) = (HealthCheck(format!("{base}/healthcheck")), cx.shared(|| Ok(Holds::default()))?);
        Ok(Routes { settings, base, health, admission: Admission::default(), holds })
    }

    /// As in NiFi, the patterns apply only to a client that has shown a certificate.
    fn authorizes(&self, cx: &Context, peer: &Peer) -> bool {
        let Some(names) = &peer.names else { return true };
        let is_authorized = self.settings.subjects.matches(&names.subject).unwrap_or(false)
            && self.settings.issuers.matches(&names.issuer).unwrap_or(false);
        if !is_authorized {
            cx.warn(format_args!("`{}`, issued by `{}`, is not authorized", names.subject, names.issuer));
        }
        is_authorized
    }

    fn hold(&self, cx: &Context, session: Session) -> Result<Response<Outbound>, Refusal> {
        let location = format!("{}/holds/{}", self.base, self.holds.place(cx, session, self.settings.hold_time)?);
        let response = Response::builder().status(StatusCode::SEE_OTHER).header(LOCATION, &location);
        response.header("x-location-uri-intent", "flowfile-hold").body(location.into()).map_err(Refusal::bad)
    }
}

impl Handler for HealthCheck {
    type Memory = ();

    async fn answer(&self, call: &mut Call<'_>, _: &()) -> Result<Response<Outbound>, Refusal> {
        match call.head.method {
            _ if call.head.uri.path() != self.0 => Err(not_found()),
            _ if call.cx.is_stopping() => Err(Refusal::unavailable("the listener is stopping")),
            Method::GET | Method::HEAD => Ok(Response::new("OK".into())),
            _ => Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "a health check is a GET or a HEAD")),
        }
    }
}

fn acknowledge(status: StatusCode, _: Durable) -> Response<Outbound> {
    let mut response = Response::default();
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, const { HeaderValue::from_static("text/plain") });
    response
}

fn not_found() -> Refusal {
    Refusal::new(StatusCode::NOT_FOUND, "nothing listens at this path")
}

/// What NiFi's PostHTTP asks before it sends.
fn capabilities() -> Response<Outbound> {
    const VERSION: &str = "x-nifi-transfer-protocol-version";
    let mut response = Response::<Outbound>::default();
    let headers = response.headers_mut();
    headers.insert(ACCEPT, HeaderValue::from_static("application/flowfile-v3,application/flowfile-v2,*/*;q=0.8"));
    headers.insert(ACCEPT_ENCODING, HeaderValue::from_static("gzip"));
    headers.insert(VERSION, HeaderValue::from_static("3"));
    response.extensions_mut().insert(Spellings(vec![VERSION.into()]));
    response
}
