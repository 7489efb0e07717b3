use crate::calls::{self, Caller};
use crate::client::credentials::{Credentials, Scheme};
use crate::client::head::Head;
use crate::client::{Body, Client, Request, parse_url};
use crate::dial::Dialer;
use crate::pool::Pool;
use crate::proxy::{self, Proxy, ProxyConfiguration};
use futures_lite::future::or;
use penstock_api::{
    Component, Content, Context, DataSize, Driver, Error, Event, Expr, Fault, FlowFile, Pattern, Port, Relationship,
    Result, Secret, Service, Session,
};
use penstock_site_to_site::package;
use penstock_tls::SslContext;
use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;
use url::Url;

/// Posts each FlowFile's content, or packages of whole FlowFiles. NiFi 2 has only InvokeHTTP.
///
/// If the server is a ListenHTTP, it holds each upload until this confirms it. A FlowFile is on disk before it is sent,
/// and is sent again after a crash. The limits are those of InvokeHTTP.
#[derive(Component, Clone)]
#[component(name = "PostHTTP", nifi = "org.apache.nifi.processors.standard.PostHTTP", check = PostHttp::prepare)]
pub struct PostHttp {
    /// An `http` or `https` URL.
    #[property("URL")]
    url: Expr,
    /// The most content in one package, unless a single FlowFile is larger.
    #[property("Max Batch Size", default = "100 MB")]
    max_batch: DataSize,
    /// A limit on the rate of sending, of which each of the Concurrent Tasks has an equal share.
    #[property("Max Data to Post per Second")]
    max_rate: Option<DataSize>,
    /// The key to show and the servers to trust. Without it, the system's authorities are trusted.
    #[property("SSL Context Service")]
    ssl: Option<Service<SslContext>>,
    /// The name to log in with, by Basic or Digest, when the server asks.
    #[property("Username")]
    user: Option<String>,
    /// Its password.
    #[property("Password")]
    password: Option<Secret>,
    /// Whether to send FlowFile v3 packages, which keep attributes. The server must say that it takes them.
    #[property("Send as FlowFile", default = "false")]
    packages: bool,
    /// Whether to send the body in chunks, with no `Content-Length`.
    #[property("Use Chunked Encoding", default = "false")]
    is_chunked: bool,
    /// A gzip level from 1 to 9, used if the server says that it takes gzip. 0 is none.
    #[property("Compression Level", default = "0")]
    level: u32,
    /// The longest that connecting may take.
    #[property("Connection Timeout", default = "30 sec")]
    connect_timeout: Duration,
    /// The longest wait for the server to take more, or to answer.
    #[property("Data Timeout", default = "30 sec")]
    data_timeout: Duration,
    /// Each attribute whose whole name matches is sent as a header, unless packages are sent.
    #[property("Attributes to Send as HTTP Headers (Regex)")]
    header_names: Option<Pattern>,
    /// The `User-Agent` header.
    #[property("User Agent", default = "Penstock")]
    user_agent: String,
    /// The proxy to go through.
    #[property("Proxy Configuration Service", was = "proxy-configuration-service")]
    proxy_service: Option<Service<ProxyConfiguration>>,
    /// An HTTP proxy. The service takes precedence.
    #[property("Proxy Host")]
    proxy_host: Option<String>,
    /// That proxy's port.
    #[property("Proxy Port")]
    proxy_port: Option<Port>,
    /// The content's type. If it is empty, `application/octet-stream`.
    #[property("Content-Type", default = "${mime.type}")]
    content_type: Expr,
    /// FlowFiles that the server has taken.
    success: Relationship,
    /// All others, penalized.
    #[relationship(failure)]
    failure: Relationship,
    #[state]
    proxy: Option<Proxy>,
}

struct Poster {
    settings: PostHttp,
    client: Client,
    /// The last server that said what it takes, and its answer.
    known: RefCell<Option<(url::Origin, Head)>>,
}

impl PostHttp {
    fn prepare(&mut self) -> Result<(), Fault> {
        if self.level > 9 {
            return Err(Fault::invalid("`Compression Level` must be from 0 to 9"));
        }
        self.url.constant().map(|url| parse_url(url)).transpose().map_err(Fault::invalid)?;
        self.proxy = Proxy::choose(self.proxy_service.as_ref(), self.proxy_host.as_ref(), self.proxy_port)?;
        Ok(())
    }
}

impl Driver for PostHttp {
    async fn run(&self, cx: &Context) -> Result<()> {
        const IDLE_TIME: Duration = Duration::from_secs(30);
        let client = Client {
            dialer: Dialer::new(self.ssl.as_ref(), self.proxy.clone(), self.connect_timeout),
            pool: Pool::new(cx.concurrent_tasks(), IDLE_TIME),
            read_timeout: self.data_timeout,
            write_timeout: self.data_timeout,
            credentials: Credentials::new(proxy::login(self.user.as_ref(), self.password.as_ref()), Scheme::Asked),
            follows_redirects: false,
        };
        let poster = Rc::new(Poster { settings: self.clone(), client, known: RefCell::default() });
        or(calls::run(&poster, cx, false), poster.client.pool.expire(cx)).await
    }
}

impl Caller for Poster {
    fn gather(&self, _: &Context, session: &mut Session) -> Option<Vec<FlowFile>> {
        let (settings, mut files) = (&self.settings, vec![session.take()?]);
        let (url, mut bytes) = (settings.url.eval(&files[0]).ok(), files[0].size());
        while let Some(file) = settings.packages.then(|| session.take()).flatten() {
            bytes += file.size();
            if bytes > settings.max_batch.0 || settings.url.eval(&file).ok() != url {
                session.requeue(file);
                break;
            }
            files.push(file);
        }
        Some(files)
    }

    async fn call(&self, cx: &Context, session: &mut Session, files: Vec<FlowFile>) -> Result<()> {
        let sent = match Box::pin(self.post(cx, &files)).await {
            Err(error) if !error.is_data() => return Err(error),
            outcome => outcome.inspect_err(|error| cx.error(error)).ok(),
        };
        for mut file in files {
            match &sent {
                Some(url) => file.report(Event::Send, url),
                None => file.penalize(),
            };
            session.route(file, if sent.is_some() { self.settings.success } else { self.settings.failure });
        }
        Ok(())
    }
}

impl Poster {
    /// Gives the URL.
    async fn post(&self, cx: &Context, files: &[FlowFile]) -> Result<String> {
        let (settings, text) = (&self.settings, self.settings.url.eval(&files[0])?);
        let url = parse_url(&text)?;
        let offers = if settings.packages || settings.level > 0 { Some(self.offers(cx, &url).await?) } else { None };
        let takes = |name, item| offers.as_ref().is_some_and(|head| head.is_success() && head.lists(name, item));
        if settings.packages && !takes("accept", package::MIME_TYPE) {
            return Err(Error::data(format_args!(
                "{} does not say that it takes FlowFile packages",
                url.origin().ascii_serialization()
            )));
        }

        let mut request = self.request("POST", url.clone());
        let pieces = if settings.packages { pack(files, &mut request)? } else { self.plain(&files[0], &mut request)? };
        let compression = (settings.level > 0 && takes("accept-encoding", "gzip")).then_some(settings.level);
        match compression {
            Some(_) if settings.packages => request.set("flowfile-gzipped", "true"),
            Some(_) => request.set("Content-Encoding", "gzip"),
            None => {}
        }
        let bytes_per_second = settings.max_rate.map(|rate| (rate.0 / cx.concurrent_tasks() as u64).max(1));
        request.body = Some(Body { pieces, is_chunked: settings.is_chunked, compression, bytes_per_second });
        request.set("x-prefer-acknowledge-uri", "true");
        request.set("x-nifi-transfer-protocol-version", "3");
        request.set("x-nifi-transaction-id", crate::token::unguessable());

        let mut head = self.exchange(cx, request).await?;
        if head.status == 303 && head.get("x-location-uri-intent") == Some("flowfile-hold") {
            let hold = head.get("location").and_then(|location| hold_url(&url, location));
            let hold = hold.ok_or_else(|| {
                Error::data("the server holds the upload, but names no place of its own to confirm it")
            })?;
            head = self.exchange(cx, self.request("DELETE", hold)).await?;
        }
        if head.is_success() {
            Ok(text)
        } else {
            Err(Error::data(format_args!("the server answered {} {}", head.status, head.reason)))
        }
    }

    fn plain(&self, file: &FlowFile, request: &mut Request) -> Result<Vec<Content>> {
        if let Some(names) = &self.settings.header_names {
            for (name, value) in file.attributes() {
                if names.matches(name)? {
                    request.set(name, value);
                }
            }
        }
        let kind = self.settings.content_type.text(file)?;
        request.set(
            "Content-Type",
            Some(kind.trim()).filter(|kind| !kind.is_empty()).unwrap_or("application/octet-stream"),
        );
        Ok(vec![file.content().clone()])
    }

    async fn offers(&self, cx: &Context, url: &Url) -> Result<Head> {
        if let Some((_, head)) = self.known.borrow().as_ref().filter(|known| known.0 == url.origin()) {
            return Ok(head.clone());
        }
        let head = self.exchange(cx, self.request("HEAD", url.clone())).await?;
        self.known.replace((head.is_success() || head.status == 405).then(|| (url.origin(), head.clone())));
        Ok(head)
    }

    fn request(&self, method: &str, url: Url) -> Request {
        let mut request = Request::new(method, url);
        request.add("User-Agent", &self.settings.user_agent);
        request
    }

    async fn exchange(&self, cx: &Context, request: Request) -> Result<Head> {
        let response = self.client.send(cx, request, None).await?;
        let head = response.head.clone();
        response.discard().await;
        Ok(head)
    }
}

fn pack(files: &[FlowFile], request: &mut Request) -> Result<Vec<Content>> {
    request.set("Content-Type", package::MIME_TYPE);
    let (mut pieces, mut header) = (vec![], vec![]);
    for file in files {
        header.clear();
        package::encode_header(&mut header, file.attributes(), file.size())?;
        pieces.extend([Content::inline(&header), file.content().clone()]);
    }
    Ok(pieces)
}

/// A listener behind a reverse proxy does not know its public path, so the default one stands for the URL's own.
fn hold_url(url: &Url, location: &str) -> Option<Url> {
    let own =
        location.strip_prefix("/contentListener/").map(|rest| format!("{}/{rest}", url.path().trim_end_matches('/')));
    url.join(own.as_deref().unwrap_or(location)).ok().filter(|hold| hold.origin() == url.origin())
}
