mod attributes;

use crate::http::admission::{Admission, unstored};
use crate::http::body::Outbound;
use crate::http::protocols::Protocols;
use crate::http::refusal::Refusal;
use crate::http::server::{Call, Handler, Server};
use crate::http::{header, multipart};
use crate::http_context_map::HttpContextMap;
use crate::link::acceptor;
use hyper::{Response, StatusCode};
use penstock_api::net::Listener;
use penstock_api::{
    Attribute, Charset, Component, Context, DataSize, Driver, Fault, List, Pattern, Port, Relationship, Result, Service,
};
use penstock_tls::{ClientAuth, SslContext};
use percent_encoding::percent_decode_str;
use tokio_rustls::TlsAcceptor;

/// Makes a FlowFile of each HTTP request, and keeps the client waiting until HandleHttpResponse answers it.
///
/// Each part of `multipart/form-data` is a FlowFile, and they share one request. Under back pressure or on a full disk
/// it answers 503 and stores nothing. A request that expires, or still waits at a stop, gets 503 too, but its FlowFile
/// stays in the flow.
///
/// Limits: 100 headers; 16,384 connections; 60 seconds for a request's head and for each pause in a body; 1,000 parts;
/// parameters are taken from forms and parts of up to 200 KB.
#[derive(Component, Clone)]
#[component(
    nifi = "org.apache.nifi.processors.standard.HandleHttpRequest",
    input = Forbidden,
    check = HandleHttpRequest::prepare
)]
#[tuning("Maximum Threads", unless = "200")]
#[tuning("Container Queue Size", was = "container-queue-size", unless = "50")]
#[tuning("Multipart Read Buffer Size", was = "multipart-read-buffer-size", unless = "512 KB")]
pub struct HandleHttpRequest {
    /// The port to listen on.
    #[property("Listening Port", default = "80", expression = Environment)]
    port: Port,
    /// The name or address to listen on. Without it, every interface.
    #[property("Hostname")]
    hostname: Option<String>,
    /// Turns HTTPS on.
    #[property("SSL Context Service")]
    ssl: Option<Service<SslContext>>,
    /// The versions of HTTP to offer over TLS.
    #[property("HTTP Protocols", default = "HTTP_1_1", when = ssl.is_some())]
    protocols: Protocols,
    /// Whether clients are asked for certificates.
    #[property("Client Authentication", default = "No Authentication", when = ssl.is_some())]
    client_auth: ClientAuth,
    /// Where requests wait. HandleHttpResponse must use the same.
    #[property("HTTP Context Map")]
    contexts: Service<HttpContextMap>,
    /// A request whose whole path does not match gets 404.
    #[property("Allowed Paths")]
    paths: Option<Pattern>,
    /// The character set of the query, if the request names none.
    #[property("Default URL Character Set", default = "UTF-8")]
    charset: Charset,
    /// Whether to take GET. A method that is not taken gets 405.
    #[property("Allow GET", default = "true")]
    takes_get: bool,
    /// Whether to take POST.
    #[property("Allow POST", default = "true")]
    takes_post: bool,
    /// Whether to take PUT.
    #[property("Allow PUT", default = "true")]
    takes_put: bool,
    /// Whether to take DELETE.
    #[property("Allow DELETE", default = "true")]
    takes_delete: bool,
    /// Whether to take HEAD.
    #[property("Allow HEAD", default = "false")]
    takes_head: bool,
    /// Whether to take OPTIONS.
    #[property("Allow OPTIONS", default = "false")]
    takes_options: bool,
    /// Further methods to take, between commas.
    #[property("Additional HTTP Methods", default = "")]
    more_methods: List,
    /// A request whose line and headers come to more gets 431.
    #[property("Request Header Maximum Size", default = "8 KB")]
    max_head: DataSize,
    /// A larger multipart request gets 413.
    #[property("Multipart Request Max Size", was = "multipart-request-max-size", default = "1 MB")]
    max_multipart: DataSize,
    /// The fields of the query or of a form that become `http.param.` attributes, between commas.
    #[property(
        "Parameters to Attributes",
        was = ["parameters-to-attributes", "Parameters to Attributes List"],
        default = ""
    )]
    parameters: List,
    /// Every request.
    success: Relationship,
    /// What HandleHttpResponse finds the request by.
    #[writes("http.context.identifier")]
    context_id: Attribute,
    /// The request's `Content-Type`.
    #[writes("mime.type")]
    mime_type: Attribute,
    /// `method`, `protocol`, `request.uri`, `request.url`, `query.string`, `servlet.path`, `context.path`,
    /// `remote.addr`, `remote.host`, `local.addr`, `local.name`, `server.name`, `server.port`, `locale`,
    /// `character.encoding`, `dispatcher.type` and `requested.session.id`.
    #[writes("http.*")]
    _request: Attribute,
    /// Each header's first value.
    #[writes("http.headers.*")]
    _headers: Attribute,
    /// Each field of the query.
    #[writes("http.query.param.*")]
    _query: Attribute,
    /// Each cookie's `value`, `max.age` and `secure`.
    #[writes("http.cookie.*")]
    _cookies: Attribute,
    /// Of a part: `name`, `filename`, `content.type`, `size`, `fragments.sequence.number`, `fragments.total.number`.
    #[writes("http.multipart.*")]
    _part: Attribute,
    /// The subject of the client's certificate.
    #[writes("http.subject.dn")]
    subject: Attribute,
    /// Its issuer.
    #[writes("http.issuer.dn")]
    issuer: Attribute,
    /// Its alternative names, as `0.name`, `0.nameType` and so on.
    #[writes("http.certificate.sans.*")]
    _alternatives: Attribute,
    #[state]
    tls: Option<TlsAcceptor>,
    #[state]
    admission: Admission,
}

impl HandleHttpRequest {
    fn prepare(&mut self) -> Result<(), Fault> {
        self.tls = acceptor(self.ssl.as_ref(), self.client_auth)?;
        self.protocols.check()
    }

    fn takes(&self, method: &str) -> bool {
        let usual = [
            ("GET", self.takes_get),
            ("POST", self.takes_post),
            ("PUT", self.takes_put),
            ("DELETE", self.takes_delete),
            ("HEAD", self.takes_head),
            ("OPTIONS", self.takes_options),
        ];
        let taken = usual.into_iter().filter(|usual| usual.1).map(|usual| usual.0);
        taken.chain(self.more_methods.iter().map(String::as_str)).any(|taken| taken.eq_ignore_ascii_case(method))
    }
}

impl Driver for HandleHttpRequest {
    async fn run(&self, cx: &Context) -> Result<()> {
        let address = match self.hostname.as_deref().map(str::trim).filter(|host| !host.is_empty()) {
            Some(host) => Some(crate::dial::resolve(cx, host, 0).await?[0].ip()),
            None => None,
        };
        let listener = Listener::bind(cx, address, self.port.0)?;
        let server = Server {
            handler: self.clone(),
            tls: self.tls.clone(),
            max_head_bytes: self.max_head.0,
            keeps_headers: true,
        };
        server.run(cx, listener).await;
        Ok(())
    }
}

impl Handler for HandleHttpRequest {
    type Memory = ();

    async fn answer(&self, call: &mut Call<'_>, _: &()) -> Result<Response<Outbound>, Refusal> {
        let (cx, path) = (call.cx, percent_decode_str(call.head.uri.path()).decode_utf8_lossy().into_owned());
        if !self.takes(call.head.method.as_str()) {
            return Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "this method is not taken"));
        }
        // Flows build file names from the path, and a pattern would pass `/public/../private`.
        if path.split('/').any(|segment| segment == "..") {
            return Err(Refusal::bad("a path must not have `..` in it"));
        }
        if self.paths.as_ref().is_some_and(|paths| !paths.matches(&path).unwrap_or(false)) {
            return Err(Refusal::new(StatusCode::NOT_FOUND, "nothing listens at this path"));
        }
        let mut session = self.admission.begin(cx).await?;
        let content_type = header(&call.headers, "content-type").unwrap_or_default().as_bytes();
        let (content, parts) = if multipart::is_form(content_type) {
            (None, Box::pin(multipart::store(cx, &mut call.body, content_type, self.max_multipart.0)).await?)
        } else {
            (Some(call.body.store().await?), vec![])
        };
        if content.is_none() && parts.is_empty() {
            return Err(Refusal::bad("the multipart body has no part"));
        }

        let fields = self.form_fields(call, content.as_ref(), &parts).await.map_err(|error| unstored(cx, error))?;
        let ticket = self.contexts.register(cx)?;
        let (origin, attributes) = self.describe(call, &path, &ticket.id, &fields);
        let contents = content.into_iter().chain(parts.iter().map(|part| part.content.clone()));
        for (place, content) in contents.enumerate() {
            let mut file = session.receive(&origin, content);
            attributes.iter().for_each(|(name, value)| _ = file.set(name, value));
            parts.get(place).inspect(|part| part.describe(&mut file, place + 1, parts.len()));
            session.route(file, self.success);
        }
        drop((parts, attributes));
        // It is HandleHttpResponse that waits for the flush.
        session.commit().await.map_err(|error| unstored(cx, error))?;
        ticket.response(cx).await
    }
}
