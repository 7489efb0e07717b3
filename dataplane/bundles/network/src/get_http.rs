use crate::client::cookies::Jar;
use crate::client::credentials::{Credentials, Scheme};
use crate::client::{Client, Request, parse_url};
use crate::dial::Dialer;
use crate::pool::Pool;
use crate::proxy::{self, Proxy, ProxyConfiguration};
use penstock_api::{
    Attribute, Choice, Component, Context, Driver, Dynamic, Error, Expr, Fault, Origin, Port, Relationship, Result,
    Secret, Service,
};
use penstock_tls::SslContext;
use std::time::Duration;

/// Fetches a URL on its schedule, unless the server says that it has not changed. NiFi 2 has only InvokeHTTP.
///
/// The `ETag` and `Last-Modified` of the latest 100 URLs are stored together with the FlowFile, so a restart fetches
/// nothing twice. A status of 204 or of 300 and above makes no FlowFile. The limits are those of InvokeHTTP.
#[derive(Component)]
#[component(
    name = "GetHTTP",
    nifi = "org.apache.nifi.processors.standard.GetHTTP",
    input = Forbidden,
    placement = OneShard,
    check = GetHttp::prepare
)]
pub struct GetHttp {
    /// An `http` or `https` URL. It is worked out for each request.
    #[property("URL")]
    url: Expr,
    /// The FlowFile's name.
    #[property("Filename")]
    filename: Expr,
    /// The key to show and the servers to trust. Without it, the system's authorities are trusted.
    #[property("SSL Context Service")]
    ssl: Option<Service<SslContext>>,
    /// The name to log in with, by Basic or Digest, when the server asks.
    #[property("Username")]
    user: Option<String>,
    /// Its password.
    #[property("Password")]
    password: Option<Secret>,
    /// The longest that connecting may take.
    #[property("Connection Timeout", default = "30 sec")]
    connect_timeout: Duration,
    /// The longest wait for the response's head, and for each further part of its body.
    #[property("Data Timeout", default = "30 sec")]
    data_timeout: Duration,
    /// The `User-Agent` header.
    #[property("User Agent")]
    user_agent: Option<String>,
    /// The `Accept` header.
    #[property("Accept Content-Type")]
    accept: Option<String>,
    /// Whether to follow redirects.
    #[property("Follow Redirects", default = "false")]
    follows_redirects: bool,
    /// Whether a redirect's cookies are sent to where it leads.
    #[property("Redirect Cookie Policy", was = "redirect-cookie-policy", default = "default")]
    cookies: CookiePolicy,
    /// The proxy to go through.
    #[property("Proxy Configuration Service", was = "proxy-configuration-service")]
    proxy_service: Option<Service<ProxyConfiguration>>,
    /// An HTTP proxy. The service takes precedence.
    #[property("Proxy Host")]
    proxy_host: Option<String>,
    /// That proxy's port.
    #[property("Proxy Port")]
    proxy_port: Option<Port>,
    /// A header to send, unless it is empty.
    #[dynamic]
    headers: Dynamic<Expr>,
    /// Each response.
    success: Relationship,
    /// From `Filename`.
    #[writes("filename")]
    name: Attribute,
    /// The response's `Content-Type`.
    #[writes("mime.type")]
    mime_type: Attribute,
    /// The URL's host.
    #[writes("gethttp.remote.source")]
    source: Attribute,
    #[state]
    proxy: Option<Proxy>,
}

#[derive(Choice, Clone, Copy, PartialEq)]
enum CookiePolicy {
    /// They are sent, by the rules of RFC 6265.
    #[choice("default", "standard", "strict", "netscape")]
    Kept,
    /// They are ignored.
    #[choice("ignore")]
    Ignored,
}

const VALIDATORS: [(&str, &str); 2] = [("etag", "If-None-Match"), ("last-modified", "If-Modified-Since")];

impl GetHttp {
    fn prepare(&mut self) -> Result<(), Fault> {
        self.url.constant().map(|url| parse_url(url)).transpose().map_err(Fault::invalid)?;
        self.proxy = Proxy::choose(self.proxy_service.as_ref(), self.proxy_host.as_ref(), self.proxy_port)?;
        Ok(())
    }

    fn request(&self, url: &str, validators: &[&str]) -> Result<Request> {
        let mut request = Request::new("GET", parse_url(url)?);
        let given = [("User-Agent", &self.user_agent), ("Accept", &self.accept)];
        given.into_iter().for_each(|(name, value)| request.add(name, value.clone().unwrap_or_default()));
        VALIDATORS.iter().zip(validators).for_each(|((_, name), value)| request.add(name, *value));
        for (name, value) in &self.headers {
            request.add(name, value.text(&())?.trim());
        }
        request.headers.retain(|header| !header.1.is_empty());
        Ok(request)
    }

    async fn fetch(&self, cx: &Context, client: &Client) -> Result<()> {
        const KEY: &str = "validators";
        const MAX_URLS: usize = 100;
        let (mut session, url) = (cx.begin().await?, self.url.eval(&())?);
        // A line for each URL, latest first, with its validators after carriage returns. None of them can hold either.
        let state = session.state(cx.own_state(), KEY).unwrap_or_default();
        let (state, prefix) = (String::from_utf8_lossy(&state), format!("{}\r", parse_url(&url)?));
        let known = state.split('\n').find_map(|line| line.strip_prefix(&prefix)).unwrap_or_default();
        let request = self.request(&url, &known.split('\r').collect::<Vec<_>>())?;
        let (host, jar) = (request.url.host_str().unwrap_or_default().to_owned(), Jar::default());

        let response = client.send(cx, request, (self.cookies == CookiePolicy::Kept).then_some(&jar)).await?;
        let head = response.head.clone();
        match head.status {
            204 | 304 => {
                cx.back_off();
                return Ok(());
            }
            _ if !head.is_success() => {
                return Err(Error::retry(format_args!("{host} answered {} {}", head.status, head.reason)));
            }
            _ => {}
        }
        let filename = self.filename.eval(&())?;
        let mut file = session.receive(&Origin::new(&url), response.store(u64::MAX).await?);
        file.set(self.name, filename).set(self.source, host);
        head.get("content-type").into_iter().for_each(|kind| _ = file.set(self.mime_type, kind));
        session.route(file, self.success);

        let latest = prefix.clone() + &VALIDATORS.map(|(name, _)| head.get(name).unwrap_or_default()).join("\r");
        let lines = [&*latest].into_iter().chain(state.split('\n').filter(|line| !line.starts_with(&prefix)));
        let lines: Vec<&str> =
            lines.filter(|line| !line.is_empty() && !line.ends_with("\r\r")).take(MAX_URLS).collect();
        session.set_state(cx.own_state(), KEY, Some(lines.join("\n").as_bytes()))?;
        session.commit().await.map(drop)
    }
}

impl Driver for GetHttp {
    async fn run(&self, cx: &Context) -> Result<()> {
        let client = Client {
            dialer: Dialer::new(self.ssl.as_ref(), self.proxy.clone(), self.connect_timeout),
            pool: Pool::new(0, Duration::ZERO),
            read_timeout: self.data_timeout,
            write_timeout: self.data_timeout,
            credentials: Credentials::new(proxy::login(self.user.as_ref(), self.password.as_ref()), Scheme::Asked),
            follows_redirects: self.follows_redirects,
        };
        while cx.scheduled().await {
            if let Some(Err(error)) = cx.unless_stopped(self.fetch(cx, &client)).await.filter(|_| !cx.is_stopping()) {
                cx.error(error);
                cx.back_off();
            }
        }
        Ok(())
    }
}
