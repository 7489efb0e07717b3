//! A request, and writing it.

use crate::dial::timed;
use crate::http::{Headers, header};
use crate::link::Link;
use crate::proxy::Proxy;
use flate2::Compression;
use flate2::write::GzEncoder;
use penstock_api::{Content, Context};
use std::io::{self, Write};
use std::time::Duration;
use tokio::io::AsyncWriteExt;
use url::{Position, Url};

pub struct Request {
    pub method: String,
    pub url: Url,
    pub headers: Headers,
    pub body: Option<Body>,
}

/// It is streamed from storage each time that it is sent.
#[derive(Default)]
pub struct Body {
    pub pieces: Vec<Content>,
    pub is_chunked: bool,
    /// A gzip level. It makes the body chunked.
    pub compression: Option<u32>,
    pub bytes_per_second: Option<u64>,
}

/// The error leaves the URL out, since it may hold a secret.
pub fn parse_url(text: &str) -> io::Result<Url> {
    let url = Url::parse(text.trim()).map_err(|error| unusable(format!("the URL is not valid: {error}")))?;
    if matches!(url.scheme(), "http" | "https") {
        Ok(url)
    } else {
        Err(unusable("the URL must start with http:// or https://".into()))
    }
}

impl Request {
    pub fn new(method: &str, url: Url) -> Request {
        Request { method: method.into(), url, headers: vec![], body: None }
    }

    pub fn add(&mut self, name: &str, value: impl Into<String>) {
        self.headers.push((name.into(), value.into()));
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        self.remove(&[name]);
        self.add(name, value);
    }

    pub(super) fn target(&self) -> &str {
        &self.url[Position::BeforePath..Position::AfterQuery]
    }

    /// Unless a flow asks for encodings itself, gzip is asked for and expanded unseen.
    pub(super) fn hides_gzip(&self) -> bool {
        header(&self.headers, "accept-encoding").or(header(&self.headers, "range")).is_none()
    }

    pub(super) fn redirect(&mut self, url: Url, status: u16) {
        if url.origin() != self.url.origin() {
            self.remove(&["authorization", "cookie", "host"]);
        }
        if status < 307 && self.method != "HEAD" {
            self.remove(&["content-type", "content-encoding"]);
            (self.method, self.body) = ("GET".into(), None);
        }
        self.url = url;
    }

    /// `extra` headers count where the request has none of their name. No text can add a line of its own.
    pub(super) fn head(&self, extra: &[(&str, Option<String>)], proxy: Option<&Proxy>) -> io::Result<String> {
        if hyper::Method::from_bytes(self.method.as_bytes()).is_err() {
            return Err(unusable(format!("{:?} is not an HTTP method", self.method)));
        }
        let host = &self.url[Position::BeforeHost..Position::AfterPort];
        let server = proxy.map(|_| format!("http://{host}")).unwrap_or_default();
        let mut head = format!("{} {server}{} HTTP/1.1\r\n", self.method, self.target());
        let usual = [
            ("Host", Some(host)),
            ("Connection", Some("Keep-Alive")),
            ("Accept-Encoding", self.hides_gzip().then_some("gzip")),
        ];
        let defaults = usual.into_iter().chain(extra.iter().map(|(name, value)| (*name, value.as_deref())));
        let defaults = defaults
            .filter(|(name, _)| header(&self.headers, name).is_none())
            .filter_map(|(name, value)| Some((name, value?)));
        for (name, value) in defaults.chain(self.headers.iter().map(|(name, value)| (&**name, &**value))) {
            let is_name = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_graphic() && byte != b':');
            if !is_name || value.bytes().any(|byte| byte.is_ascii_control() && byte != b'\t') {
                return Err(unusable(format!("the header {name:?} has a character that HTTP does not allow there")));
            }
            if !["content-length", "transfer-encoding"].iter().any(|framing| name.eq_ignore_ascii_case(framing)) {
                head.extend([name, ": ", value, "\r\n"]);
            }
        }
        head.extend(proxy.map(Proxy::authorization));
        match &self.body {
            Some(body) if body.is_chunked() => head.push_str("Transfer-Encoding: chunked\r\n"),
            Some(body) => {
                head += &format!("Content-Length: {}\r\n", body.pieces.iter().map(Content::size).sum::<u64>())
            }
            None => {}
        }
        Ok(head + "\r\n")
    }

    pub(super) async fn write(&self, cx: &Context, link: &mut Link, head: &str, timeout: Duration) -> io::Result<()> {
        let mut sender = Sender { cx, link, timeout };
        sender.send(head.as_bytes()).await?;
        if let Some(body) = &self.body {
            sender.send_body(body).await?;
        }
        timed(cx, timeout, SENDING, sender.link.sent()).await
    }

    fn remove(&mut self, names: &[&str]) {
        self.headers.retain(|header| !names.iter().any(|name| header.0.eq_ignore_ascii_case(name)));
    }
}

impl Body {
    fn is_chunked(&self) -> bool {
        self.is_chunked || self.compression.is_some()
    }
}

const SENDING: &str = "sending the request";

struct Sender<'a> {
    cx: &'a Context,
    link: &'a mut Link,
    timeout: Duration,
}

impl Sender<'_> {
    async fn send_body(&mut self, body: &Body) -> io::Result<()> {
        const STEP_BYTES: u64 = 32 << 10;
        let step = body.bytes_per_second.map_or(STEP_BYTES, |rate| (rate / 10).clamp(1, STEP_BYTES));
        let mut encoder = body.compression.map(|level| GzEncoder::new(vec![], Compression::new(level)));
        for piece in &body.pieces {
            let mut reader = piece.reader();
            while let Some(bytes) = reader.next().await.map_err(io::Error::other)? {
                for bytes in bytes.chunks(step as usize) {
                    let packed = encoder
                        .as_mut()
                        .map(|encoder| encoder.write_all(bytes).map(|()| std::mem::take(encoder.get_mut())));
                    self.send_part(body, packed.transpose()?.as_deref().unwrap_or(bytes)).await?;
                    self.cx.breathe().await;
                }
            }
        }
        self.send_part(body, &encoder.map(GzEncoder::finish).transpose()?.unwrap_or_default()).await?;
        self.send(if body.is_chunked() { b"0\r\n\r\n" } else { b"" }).await
    }

    async fn send_part(&mut self, body: &Body, bytes: &[u8]) -> io::Result<()> {
        if let Some(rate) = body.bytes_per_second {
            timed(self.cx, self.timeout, SENDING, self.link.flush()).await?;
            self.cx.sleep(Duration::from_secs_f64(bytes.len() as f64 / rate as f64)).await;
        }
        if !body.is_chunked() || bytes.is_empty() {
            return self.send(bytes).await;
        }
        self.send(format!("{:x}\r\n", bytes.len()).as_bytes()).await?;
        self.send(bytes).await?;
        self.send(b"\r\n").await
    }

    async fn send(&mut self, bytes: &[u8]) -> io::Result<()> {
        timed(self.cx, self.timeout, SENDING, self.link.write_all(bytes)).await
    }
}

fn unusable(why: String) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidInput, why)
}
