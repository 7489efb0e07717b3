mod holds;
mod packages;
mod routes;
mod upload;

use crate::http::protocols::Protocols;
use crate::http::server::Server;
use crate::link::acceptor;
use hyper::StatusCode;
use penstock_api::net::Listener;
use penstock_api::{
    Attribute, Choice, Component, Context, DataSize, Driver, Fault, Pattern, Port, Relationship, Result, Service,
};
use penstock_tls::{ClientAuth, SslContext};
use routes::Routes;
use std::time::Duration;
use tokio_rustls::TlsAcceptor;

/// Makes a FlowFile of each POST, and answers only once it is on disk.
///
/// Under back pressure, on a full disk and while stopping, it answers 503 and stores nothing. A body that is cut short
/// stores nothing either. `GET /<Base Path>/healthcheck` answers `OK`.
///
/// A body may be chunked, and may have `Content-Encoding: gzip`. Each part of `multipart/form-data` and each FlowFile
/// of `application/flowfile-v3` or `-v2` becomes a FlowFile, and they are stored all or none. A `filename` header names
/// the FlowFile. With `x-prefer-acknowledge-uri: true` the answer is 303, and a DELETE of its `Location` stores the
/// upload.
///
/// Limits: 100 headers; 16,384 connections; 60 seconds for a request's head and for each pause in its body; gzip may
/// expand to 64 MB or 200 times its size, whichever is more; 1,000 parts; 100,000 FlowFiles and 64 MB of attributes in
/// a package; 1,000 unconfirmed uploads.
#[derive(Component, Clone)]
#[component(
    name = "ListenHTTP",
    nifi = "org.apache.nifi.processors.standard.ListenHTTP",
    input = Forbidden,
    check = ListenHttp::prepare
)]
#[tuning("Multipart Read Buffer Size", was = "multipart-read-buffer-size", unless = "512 KB")]
#[tuning("Maximum Thread Pool Size", was = "max-thread-pool-size", unless = "200")]
#[tuning("Batch Size", because = "each request is its own commit")]
#[tuning("Buffer Size", because = "requests are never queued in memory")]
#[unsupported("Max Data to Receive per Second", because = "put a ControlRate after it, as NiFi 2 does")]
#[unsupported("Record Reader", was = "record-reader", because = "put a ConvertRecord after it")]
#[unsupported("Record Writer", was = "record-writer")]
pub struct ListenHttp {
    /// The path that takes uploads, without a slash at either end. If it is empty, every path does.
    #[property("Base Path", default = "contentListener", expression = Environment)]
    base_path: String,
    /// The port, on every interface.
    #[property("Listening Port", expression = Environment)]
    port: Port,
    /// A second port, which answers only health checks and never asks for a certificate.
    #[property("Listening Port for Health Check Requests", was = "health-check-port", expression = Environment)]
    health_port: Option<Port>,
    /// Turns HTTPS on.
    #[property("SSL Context Service")]
    ssl: Option<Service<SslContext>>,
    /// The versions of HTTP to offer over TLS.
    #[property("HTTP Protocols", default = "HTTP_1_1", when = ssl.is_some())]
    protocols: Protocols,
    /// Whether clients are asked for certificates.
    #[property("Client Authentication", was = "client-authentication", default = "AUTO", when = ssl.is_some())]
    authentication: Authentication,
    /// A client whose certificate's subject does not match gets 403. A subject looks like `CN=edge, O=Example`.
    #[property("Authorized Subject DN Pattern", was = "Authorized DN Pattern", default = ".*")]
    subjects: Pattern,
    /// The same for its issuer.
    #[property("Authorized Issuer DN Pattern", was = "authorized-issuer-dn-pattern", default = ".*")]
    issuers: Pattern,
    /// How long an upload that asked for a second step waits for it.
    #[property("Max Unconfirmed Flowfile Time", default = "60 secs")]
    hold_time: Duration,
    /// Each header whose whole name matches becomes an attribute.
    #[property("HTTP Headers for Attributes", was = "HTTP Headers to receive as Attributes (Regex)")]
    header_names: Option<Pattern>,
    /// A request whose line and headers come to more gets 431.
    #[property("Request Header Maximum Size", default = "8 KB")]
    max_head: DataSize,
    /// The status of success.
    #[property("Return Code", default = "200")]
    return_code: u16,
    /// A larger multipart request gets 413.
    #[property("Multipart Request Max Size", was = "multipart-request-max-size", default = "1 MB")]
    max_multipart: DataSize,
    /// Every FlowFile.
    success: Relationship,
    /// The client's address.
    #[writes("restlistener.remote.source.host")]
    source_host: Attribute,
    /// The path of the request.
    #[writes("restlistener.request.uri")]
    request_uri: Attribute,
    /// The subject of the client's certificate, or `none`.
    #[writes("restlistener.remote.user.dn")]
    user_dn: Attribute,
    /// Its issuer, or `none`.
    #[writes("restlistener.remote.issuer.dn")]
    issuer_dn: Attribute,
    /// Of a part: `name`, `filename`, `content.type`, `size`, `fragments.sequence.number`, `fragments.total.number`.
    #[writes("http.multipart.*")]
    _part: Attribute,
    /// A part's headers.
    #[writes("http.headers.multipart.*")]
    _part_headers: Attribute,
    #[state]
    status: StatusCode,
    #[state]
    tls: Option<TlsAcceptor>,
}

#[derive(Choice, Clone, Copy)]
enum Authentication {
    /// `REQUIRED` if the SSL context has a truststore, and otherwise `NONE`.
    #[choice("AUTO")]
    Auto,
    /// A client may show a certificate, which must then be trusted.
    #[choice("WANT")]
    Want,
    /// A client must show a trusted certificate.
    #[choice("REQUIRED")]
    Required,
    /// Clients are not asked for certificates.
    #[choice("NONE")]
    None,
}

impl ListenHttp {
    fn prepare(&mut self) -> Result<(), Fault> {
        if self.base_path.starts_with('/') || self.base_path.ends_with('/') {
            return Err(Fault::invalid("`Base Path` must not start or end with `/`"));
        }
        if self.health_port == Some(self.port) {
            return Err(Fault::invalid("the port for health checks must differ from `Listening Port`"));
        }
        let status = StatusCode::from_u16(self.return_code).ok().filter(|status| !status.is_informational());
        self.status = status.ok_or_else(|| Fault::invalid("`Return Code` must be from 200 to 999"))?;
        let client_auth = match self.authentication {
            Authentication::Auto if self.ssl.as_ref().is_some_and(|ssl| ssl.has_truststore()) => ClientAuth::Required,
            Authentication::Required => ClientAuth::Required,
            Authentication::Want => ClientAuth::Want,
            Authentication::Auto | Authentication::None => ClientAuth::None,
        };
        self.tls = acceptor(self.ssl.as_ref(), client_auth)?;
        self.protocols.check()
    }
}

impl Driver for ListenHttp {
    async fn run(&self, cx: &Context) -> Result<()> {
        let (listener, max_head_bytes) = (Listener::bind(cx, None, self.port.0)?, self.max_head.0);
        let routes = Routes::new(self.clone(), cx)?;
        if let Some(port) = self.health_port {
            let (listener, tls) = (Listener::bind(cx, None, port.0)?, acceptor(self.ssl.as_ref(), ClientAuth::None));
            let (handler, tls) = (routes.health.clone(), tls.expect("it passed the check"));
            let (server, task_cx) = (Server { handler, tls, max_head_bytes, keeps_headers: false }, cx.clone());
            cx.spawn(async move {
                server.run(&task_cx, listener).await;
                Ok(())
            });
        }
        let keeps_headers = self.header_names.is_some();
        Server { handler: routes, tls: self.tls.clone(), max_head_bytes, keeps_headers }.run(cx, listener).await;
        Ok(())
    }
}
