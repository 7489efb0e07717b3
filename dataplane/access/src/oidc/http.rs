//! Asking the provider for JSON. Redirects are not followed, and only loopback may go without TLS.

use crate::certificate::{authorities, provider};
use crate::{Error, Result, off_thread};
use axum::http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HOST, USER_AGENT};
use axum::http::{Method, Request, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper_util::rt::TokioIo;
use rustls::{ClientConfig, RootCertStore};
use serde_json::Value;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::sync::OnceCell;
use tokio_rustls::TlsConnector;
use url::{Host, Position, Url};

pub struct Client {
    /// The system's are read on first use, since that is slow.
    roots: OnceCell<Arc<RootCertStore>>,
}

impl Client {
    pub fn new(ca: Option<&Path>) -> Result<Client> {
        Ok(Client { roots: OnceCell::new_with(ca.map(authorities).transpose()?.map(Arc::new)) })
    }

    pub async fn get(&self, endpoint: &str, authorization: Option<String>) -> Result<Value> {
        self.call(Method::GET, endpoint, authorization, String::new()).await
    }

    pub async fn post(&self, endpoint: &str, authorization: Option<String>, form: &[(&str, &str)]) -> Result<Value> {
        let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(form).finish();
        self.call(Method::POST, endpoint, authorization, body).await
    }

    async fn call(&self, method: Method, endpoint: &str, authorization: Option<String>, body: String) -> Result<Value> {
        let url = address(endpoint).map_err(Error::Provider)?;
        let mut request = Request::builder()
            .method(method)
            .uri(&url[Position::BeforePath..Position::AfterQuery])
            .header(HOST, &url[Position::BeforeHost..Position::AfterPort])
            .header(USER_AGENT, "Penstock")
            .header(ACCEPT, "application/json");
        let content_type = (!body.is_empty()).then(|| "application/x-www-form-urlencoded".to_owned());
        for (name, value) in [(AUTHORIZATION, authorization), (CONTENT_TYPE, content_type)] {
            if let Some(value) = value {
                request = request.header(name, value);
            }
        }
        let sent = async { tokio::time::timeout(PATIENCE, self.send(&url, request.body(body)?)).await? };
        let (status, reply) = sent.await.map_err(|error| Error::Provider(format!("{endpoint}: {error}")))?;
        match (status, reply["error"].as_str()) {
            (StatusCode::OK, _) if reply.is_object() => Ok(reply),
            (StatusCode::OK, _) => Err(Error::Provider(format!("{endpoint} did not answer with JSON"))),
            (_, Some("invalid_grant")) => Err(super::refuse("The login's code is used up or too old. Begin again.")),
            (_, error) => Err(Error::Provider(format!("{endpoint} answered {status} {:?}", error.unwrap_or_default()))),
        }
    }

    async fn send(&self, url: &Url, request: Request<String>) -> Sent {
        let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
        let stream = TcpStream::connect((host, url.port_or_known_default().unwrap_or_default())).await?;
        if url.scheme() == "http" {
            return exchange(stream, request).await;
        }
        let system = || {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
            Ok(Arc::new(roots))
        };
        let roots = self.roots.get_or_try_init(|| off_thread(system)).await?.clone();
        let tls = ClientConfig::builder_with_provider(provider()).with_safe_default_protocol_versions()?;
        let tls = TlsConnector::from(Arc::new(tls.with_root_certificates(roots).with_no_client_auth()));
        exchange(tls.connect(host.to_owned().try_into()?, stream).await?, request).await
    }
}

pub fn address(text: &str) -> Result<Url, String> {
    let url = Url::parse(text).map_err(|error| format!("{text:?} is not a URL: {error}"))?;
    let is_loopback = match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    };
    let is_safe = url.scheme() == "https" || (url.scheme() == "http" && is_loopback);
    is_safe.then_some(url).ok_or_else(|| format!("{text:?} must begin with https://, unless it is on loopback"))
}

const PATIENCE: Duration = Duration::from_secs(10);
const MAX_REPLY_BYTES: usize = 1 << 20;

type Sent = Result<(StatusCode, Value), Box<dyn std::error::Error + Send + Sync>>;

async fn exchange(stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static, request: Request<String>) -> Sent {
    let (mut sender, connection) = hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    // Dropping the set closes the connection, however this ends.
    let mut driver = tokio::task::JoinSet::new();
    driver.spawn(connection);
    let (head, body) = sender.send_request(request).await?.into_parts();
    let body = Limited::new(body, MAX_REPLY_BYTES).collect().await?.to_bytes();
    Ok((head.status, serde_json::from_slice(&body).unwrap_or_default()))
}
