mod cache;
mod outcome;
mod request;

use crate::calls;
use crate::client::credentials::{Credentials, Scheme};
use crate::client::{Client, parse_url};
use crate::dial::Dialer;
use crate::pool::Pool;
use crate::proxy::{self, Proxy, ProxyConfiguration};
use cache::Cache;
use futures_lite::future::or;
use outcome::Invoker;
use penstock_api::{
    Attribute, Choice, Component, Context, DataSize, Driver, Dynamic, Expr, Fault, Pattern, Port, Relationship, Result,
    Secret, Service, Settings,
};
use penstock_tls::SslContext;
use std::num::NonZero;
use std::rc::Rc;
use std::time::Duration;

/// Makes an HTTP request for each FlowFile, or on its schedule if nothing leads to it.
///
/// POST, PUT and PATCH send the FlowFile's content. Both bodies stream. A FlowFile is on disk before it is sent, and is
/// sent again after a crash or if a kept connection turns out to be closed. It speaks HTTP/1.1. A response in gzip is
/// expanded, unless you set `Accept-Encoding` yourself.
///
/// Limits: 20 redirects; 256 headers and 256 KB in a response's head; gzip may expand to 64 MB or 200 times its size,
/// whichever is more; 8 MB of a body in an attribute; 1,000 cookies.
#[derive(Component, Clone)]
#[component(
    name = "InvokeHTTP",
    nifi = "org.apache.nifi.processors.standard.InvokeHTTP",
    input = Allowed,
    dynamic_secrets,
    check = InvokeHttp::prepare,
    migrate = InvokeHttp::migrate_content_type
)]
#[tuning("HTTP/2 Disabled", was = "disable-http2", unless = ["true", "false"], because = "HTTP/1.1 is always used")]
#[unsupported(
    "Request OAuth2 Access Token Provider",
    was = "oauth2-access-token-provider",
    because = "fetch the token with another InvokeHTTP, and set an `Authorization` header"
)]
#[unsupported("OAuth2 Access Token Refresh Strategy", unless = "ON_TOKEN_EXPIRATION")]
#[unsupported("Proxy Type", unless = "http", because = "use a StandardProxyConfigurationService")]
#[unsupported("Trusted Hostname", because = "a server's certificate must have the name in the URL")]
#[unsupported("Disable Peer Verification", unless = "false", because = "put the server's certificate in a truststore")]
#[unsupported("Invalid HTTP Header Field Handling Strategy", unless = "fail")]
#[unsupported("Upload Speed Limit", because = "put a ControlRate before it")]
#[unsupported("Download Speed Limit")]
pub struct InvokeHttp {
    /// Any method.
    #[property("HTTP Method", default = "GET")]
    method: Expr,
    /// An `http` or `https` URL.
    #[property("HTTP URL", was = "Remote URL")]
    url: Expr,
    /// The key to show and the servers to trust. Without it, the system's authorities are trusted.
    #[property("SSL Context Service")]
    ssl: Option<Service<SslContext>>,
    /// The longest that connecting may take, with the proxy and TLS.
    #[property("Connection Timeout", was = "Socket Connect Timeout", default = "5 secs")]
    connect_timeout: Duration,
    /// The longest wait for the response's head, and for each further part of its body.
    #[property("Socket Read Timeout", was = "Read Timeout", default = "15 secs")]
    read_timeout: Duration,
    /// The longest wait for the server to take more of the request.
    #[property("Socket Write Timeout", default = "15 secs")]
    write_timeout: Duration,
    /// How long an idle connection is kept.
    #[property("Socket Idle Timeout", was = "idle-timeout", default = "5 mins")]
    idle_time: Duration,
    /// How many idle connections each shard keeps.
    #[property("Socket Idle Connections", was = "max-idle-connections", default = "5")]
    max_idle: usize,
    /// The proxy to go through.
    #[property("Proxy Configuration Service", was = "proxy-configuration-service")]
    proxy_service: Option<Service<ProxyConfiguration>>,
    /// An HTTP proxy, as NiFi 1 names it. The service takes precedence.
    #[property("Proxy Host", expression = Environment)]
    proxy_host: Option<String>,
    /// That proxy's port.
    #[property("Proxy Port", expression = Environment)]
    proxy_port: Option<Port>,
    /// The name to log in to that proxy with.
    #[property("Proxy Username", was = "invokehttp-proxy-user", expression = Environment)]
    proxy_user: Option<String>,
    /// Its password.
    #[property("Proxy Password", was = "invokehttp-proxy-password", expression = Environment)]
    proxy_password: Option<Secret>,
    /// The name to log in with. It is not passed on to another server after a redirect.
    #[property("Request Username", was = "Basic Authentication Username")]
    user: Option<String>,
    /// Its password.
    #[property("Request Password", was = "Basic Authentication Password")]
    password: Option<Secret>,
    /// Whether to log in with Digest in place of Basic.
    #[property("Request Digest Authentication Enabled", was = "Digest Authentication", default = "false")]
    uses_digest: bool,
    /// Whether to penalize what goes to `No Retry`.
    #[property("Request Failure Penalization Enabled", was = "Penalize on \"No Retry\"", default = "false")]
    penalizes_no_retry: bool,
    /// Whether to send the content.
    #[property("Request Body Enabled", was = ["send-message-body", "Send Message Body"], default = "true")]
    sends_body: bool,
    /// Sends the content as the part of a form that has this name.
    #[property("Request Multipart Form-Data Name", was = ["form-body-form-name", "FlowFile Form Data Name"])]
    form_name: Option<Expr>,
    /// Whether that part carries the FlowFile's `filename`.
    #[property(
        "Request Multipart Form-Data Filename Enabled",
        was = ["set-form-filename", "Set FlowFile Form Data File Name"],
        default = "true"
    )]
    sends_filename: bool,
    /// Whether to send the body in chunks, with no `Content-Length`.
    #[property("Request Chunked Transfer-Encoding Enabled", was = "Use Chunked Encoding", default = "false")]
    is_chunked: bool,
    /// Whether to compress the body.
    #[property("Request Content-Encoding", was = "Content-Encoding", default = "DISABLED")]
    encoding: Encoding,
    /// The content's type. If it is empty, `application/octet-stream`.
    #[property("Request Content-Type", was = "Content-Type", default = "${mime.type}")]
    content_type: Expr,
    /// Whether to send a `Date` header.
    #[property("Request Date Header Enabled", was = "Include Date Header", default = "true")]
    sends_date: bool,
    /// Each attribute whose whole name matches is sent as a header.
    #[property("Request Header Attributes Pattern", was = "Attributes to Send")]
    header_names: Option<Pattern>,
    /// The `User-Agent` header.
    #[property("Request User-Agent", was = "Useragent")]
    user_agent: Option<Expr>,
    /// Puts the response's body in this attribute of the request's FlowFile, and not in a FlowFile of its own.
    #[property("Response Body Attribute Name", was = "Put Response Body In Attribute")]
    body_attribute: Option<Expr>,
    /// How many bytes of a body go in an attribute.
    #[property("Response Body Attribute Size", was = "Max Length To Put In Attribute", default = "256")]
    max_attribute_bytes: NonZero<u64>,
    /// Whether to leave the response's body unread.
    #[property("Response Body Ignored", was = "ignore-response-content", default = "false")]
    ignores_body: bool,
    /// Whether to keep the answers to GETs that have an `ETag` or `Last-Modified`, and to ask only whether they have
    /// changed.
    #[property("Response Cache Enabled", was = ["use-etag", "Use HTTP ETag"], default = "false")]
    uses_cache: bool,
    /// How much each shard keeps, until it stops.
    #[property(
        "Response Cache Size",
        was = ["etag-max-cache-size", "Maximum ETag Cache Size"],
        default = "10MB",
        when = uses_cache
    )]
    cache_size: DataSize,
    /// Whether to keep cookies.
    #[property("Response Cookie Strategy", was = "cookie-strategy", default = "DISABLED")]
    cookies: Cookies,
    /// Whether every response becomes a FlowFile, whatever its status.
    #[property("Response Generation Required", was = "Always Output Response", default = "false")]
    always_responds: bool,
    /// How a response's FlowFile is named.
    #[property("Response FlowFile Naming Strategy", was = "flow-file-naming-strategy", default = "RANDOM")]
    naming: Naming,
    /// Whether the response's headers become attributes of the request's FlowFile too.
    #[property(
        "Response Header Request Attributes Enabled",
        was = "Add Response Headers to Request",
        default = "false"
    )]
    copies_headers: bool,
    /// What goes before their names there.
    #[property("Response Header Request Attributes Prefix", when = copies_headers)]
    header_prefix: Option<Expr>,
    /// Whether to follow redirects.
    #[property("Response Redirects Enabled", was = "Follow Redirects", default = "true")]
    follows_redirects: bool,
    /// A header to send. A name that starts with `post:form:` is a field of a form.
    #[dynamic]
    extras: Dynamic<Expr>,
    /// The request's FlowFile, after a status of 2xx.
    #[relationship("Original")]
    original: Relationship,
    /// The response, with its headers as attributes.
    #[relationship("Response")]
    response: Relationship,
    /// The request's FlowFile, penalized, after a status of 5xx.
    #[relationship("Retry")]
    retry: Relationship,
    /// The request's FlowFile, after any other status.
    #[relationship("No Retry")]
    no_retry: Relationship,
    /// The request's FlowFile, penalized, if there was no whole response.
    #[relationship("Failure", failure)]
    failure: Relationship,
    /// `status.code`, `status.message`, `request.url`, `request.duration`, `response.url` and `tx.id`.
    #[writes("invokehttp.*")]
    _status: Attribute,
    /// The start of the body, if the status is not 2xx.
    #[writes("invokehttp.response.body")]
    error_body: Attribute,
    /// The subject of the server's certificate.
    #[writes("invokehttp.remote.dn")]
    remote_dn: Attribute,
    /// After a failure, the Java exception that NiFi names for its kind.
    #[writes("invokehttp.java.exception.class")]
    error_class: Attribute,
    /// What failed.
    #[writes("invokehttp.java.exception.message")]
    error_message: Attribute,
    #[state]
    proxy: Option<Proxy>,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Encoding {
    /// As it is.
    #[choice("DISABLED")]
    Plain,
    /// With gzip, in chunks.
    #[choice("GZIP")]
    Gzip,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Cookies {
    /// They are ignored.
    #[choice("DISABLED")]
    Ignored,
    /// They are sent back until the component stops.
    #[choice("ACCEPT_ALL")]
    Kept,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum Naming {
    /// As the request's FlowFile, or by its own uuid.
    #[choice("RANDOM")]
    Unchanged,
    /// For a GET, by the last part of the URL's path.
    #[choice("URL_PATH")]
    UrlPath,
}

const FORM_PREFIX: &str = "post:form:";

impl InvokeHttp {
    /// In NiFi 2 a header called `Content-Type` takes the property's place. `Content-type` is MiNiFi's spelling.
    fn migrate_content_type(settings: &mut Settings) {
        if settings.get("Content-Type").is_some() {
            settings.remove("Request Content-Type");
        } else {
            settings.rename("Content-type", "Request Content-Type");
        }
    }

    fn prepare(&mut self) -> Result<(), Fault> {
        for expr in [&mut self.form_name, &mut self.body_attribute] {
            expr.take_if(|expr| expr.source().is_empty());
        }
        let has_fields = self.extras.iter().any(|(name, _)| name.starts_with(FORM_PREFIX));
        if has_fields && self.sends_body && self.form_name.is_none() {
            return Err(Fault::invalid(
                "a form needs `Request Multipart Form-Data Name`, unless `Request Body Enabled` is `false`",
            ));
        }
        self.url.constant().map(|url| parse_url(url)).transpose().map_err(Fault::invalid)?;
        self.proxy = Proxy::choose(self.proxy_service.as_ref(), self.proxy_host.as_ref(), self.proxy_port)?;
        if let Some(proxy) = self.proxy.as_mut().filter(|_| self.proxy_service.is_none()) {
            proxy.login = proxy::login(self.proxy_user.as_ref(), self.proxy_password.as_ref());
        }
        Ok(())
    }
}

impl Driver for InvokeHttp {
    async fn run(&self, cx: &Context) -> Result<()> {
        let scheme = if self.uses_digest { Scheme::Digest } else { Scheme::Basic };
        let client = Client {
            dialer: Dialer::new(self.ssl.as_ref(), self.proxy.clone(), self.connect_timeout),
            pool: Pool::new(self.max_idle, self.idle_time),
            read_timeout: self.read_timeout,
            write_timeout: self.write_timeout,
            credentials: Credentials::new(proxy::login(self.user.as_ref(), self.password.as_ref()), scheme),
            follows_redirects: self.follows_redirects,
        };
        let jar = (self.cookies == Cookies::Kept).then(|| cx.shared(|| Ok(Default::default()))).transpose()?;
        let cache = self.uses_cache.then(|| Cache::new(self.cache_size.0));
        let invoker = Rc::new(Invoker { settings: self.clone(), client, jar, cache });
        or(calls::run(&invoker, cx, !cx.has_upstream()), invoker.client.pool.expire(cx)).await
    }
}
