//! HTTP/1.1 POSTs of one prepared request, one at a time on each keep-alive connection.

mod reply;

use std::ops::Range;
use std::pin::pin;

use http::header::{CONNECTION, CONTENT_LENGTH, CONTENT_TYPE, HOST, TRANSFER_ENCODING, USER_AGENT};
use http::{HeaderName, HeaderValue, Uri};

use self::reply::ReplyReader;
use super::{Profile, Protocol, Receipt, Verdict};
use crate::body::{BodyOptions, fit};
use crate::error::Error;
use crate::failure::Failure;
use crate::report::LatencyUntil;
use crate::tls::TlsOptions;
use crate::transport::{Address, Endpoint, Stream, write_through};

#[derive(Debug, clap::Args)]
pub(crate) struct HttpOptions {
    /// Where to POST, starting with http:// or https://
    #[arg(value_parser = parse_url)]
    url: Url,
    /// Add a request header; may be repeated
    #[arg(short = 'H', long = "header", value_name = "NAME: VALUE", value_parser = parse_header)]
    headers: Vec<(String, HeaderValue)>,
    #[command(flatten)]
    tls: TlsOptions,
}

impl HttpOptions {
    pub(crate) fn prepare(&self, body: &BodyOptions) -> Result<Http, Error> {
        let body = body.content()?.unwrap_or_else(|| fit(Vec::new(), body.size.unwrap_or(1024), 0));
        let mut request = self.head(body.len());
        request.extend_from_slice(&body);
        let tls = self.tls.client(self.url.secure, &self.url.address.host, "use an https:// URL")?;
        Ok(Http {
            endpoint: Endpoint::resolve(&self.url.address, tls)?,
            target: self.url.text.clone(),
            request,
            body_bytes: body.len() as u64,
            keep_alive: !self.given(&CONNECTION).any(|value| value.as_bytes().eq_ignore_ascii_case(b"close")),
        })
    }

    fn head(&self, body_bytes: usize) -> Vec<u8> {
        let length = body_bytes.to_string();
        let defaults = [
            (HOST, self.url.authority.as_str()),
            (USER_AGENT, concat!("penstock-bench/", env!("CARGO_PKG_VERSION"))),
            (CONTENT_TYPE, "application/octet-stream"),
            (CONTENT_LENGTH, &length),
        ];
        let defaults = defaults.iter().filter(|(name, _)| self.given(name).next().is_none());
        let given = self.headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes()));
        let mut head = format!("POST {} HTTP/1.1\r\n", self.url.path_and_query).into_bytes();
        for (name, value) in defaults.map(|(name, value)| (name.as_str(), value.as_bytes())).chain(given) {
            head.extend([name.as_bytes(), b": ", value, b"\r\n"].concat());
        }
        head.extend(b"\r\n");
        head
    }

    fn given(&self, wanted: &HeaderName) -> impl Iterator<Item = &HeaderValue> {
        self.headers.iter().filter(|(name, _)| name.eq_ignore_ascii_case(wanted.as_str())).map(|(_, value)| value)
    }
}

pub(crate) struct Http {
    endpoint: Endpoint,
    target: String,
    request: Vec<u8>,
    body_bytes: u64,
    keep_alive: bool,
}

impl Protocol for Http {
    type Connection = (Stream, ReplyReader);

    fn profile(&self) -> Profile {
        Profile { name: "http", target: self.target.clone(), latency_until: LatencyUntil::Reply, batch_max: 1 }
    }

    async fn connect(&self) -> Result<Self::Connection, Failure> {
        Ok((self.endpoint.stream().await?, ReplyReader::default()))
    }

    async fn send(&self, (stream, replies): &mut Self::Connection, _: Range<u64>) -> Result<Receipt, Failure> {
        let (mut reader, mut writer) = stream.split();
        let mut writing = pin!(write_through(&mut writer, &self.request));
        let mut reading = pin!(replies.read(&mut reader));
        // A server may refuse a large body without reading it. That is a refusal, not a timeout or a broken pipe.
        let (reply, sent_whole) = tokio::select! {
            biased;
            written = &mut writing => (reading.await?, written.is_ok()),
            reply = &mut reading => {
                let reply = reply?;
                (reply, reply.is_success() && writing.await.is_ok())
            }
        };
        let verdict = match reply.is_success() {
            true if sent_whole => Verdict::Accepted { bytes: self.body_bytes },
            true => return Err(Failure::Closed),
            false => Verdict::Refused { status: reply.status },
        };
        Ok(Receipt { verdict, reusable: self.keep_alive && reply.keep_alive && sent_whole })
    }

    fn check(&self, (stream, _): &mut Self::Connection) -> Result<(), Failure> {
        stream.check()
    }
}

#[derive(Clone, Debug)]
struct Url {
    text: String,
    secure: bool,
    address: Address,
    authority: String,
    path_and_query: String,
}

fn parse_url(text: &str) -> Result<Url, String> {
    const FORM: &str = "write http://HOST:PORT/PATH or https://HOST:PORT/PATH";
    let uri: Uri = text.parse().map_err(|cause| format!("{cause}; {FORM}, with special characters percent-encoded"))?;
    let (secure, default_port, authority) = match (uri.scheme_str(), uri.authority()) {
        (Some("http"), Some(authority)) => (false, 80, authority),
        (Some("https"), Some(authority)) => (true, 443, authority),
        _ => return Err(FORM.into()),
    };
    if authority.as_str().contains('@') {
        return Err("a user name in the URL is not sent; use --header 'Authorization: ...'".into());
    }
    // Not `Uri::port`, which takes a mistyped port for an absent one and would send the load to port 80.
    let has_port = authority.as_str() != authority.host();
    let address = if has_port { authority.to_string() } else { format!("{authority}:{default_port}") }.parse()?;
    let path_and_query = uri.query().map_or_else(|| uri.path().to_owned(), |query| format!("{}?{query}", uri.path()));
    Ok(Url { text: text.to_owned(), secure, address, authority: authority.to_string(), path_and_query })
}

/// Keeps the name as typed, because listeners turn it into an attribute name, and those are case-sensitive.
fn parse_header(text: &str) -> Result<(String, HeaderValue), &'static str> {
    let (name, value) = text.split_once(':').ok_or("write 'NAME: VALUE'")?;
    let parsed: HeaderName = name.parse().map_err(|_| "write a name of letters, digits and - _ . before the colon")?;
    if parsed == CONTENT_LENGTH || parsed == TRANSFER_ENCODING {
        return Err("the body's length comes from --size or --body; drop this header");
    }
    let value = HeaderValue::from_bytes(value.trim_matches([' ', '\t']).as_bytes())
        .map_err(|_| "remove the line break or control character from the value")?;
    Ok((name.to_owned(), value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_are_taken_apart() {
        for (text, address, path) in [
            ("http://example.test", "example.test:80", "/"),
            ("https://example.test?a=1#part", "example.test:443", "/?a=1"),
            ("http://[::1]:8080/in", "[::1]:8080", "/in"),
            ("http://[::1]/in", "[::1]:80", "/in"),
        ] {
            let url = parse_url(text).unwrap();
            assert_eq!((url.address.to_string().as_str(), url.path_and_query.as_str()), (address, path));
        }
    }

    #[test]
    fn doubtful_urls_are_refused() {
        for text in
            ["host:80", "/in", "ftp://h/", "http://:80/", "http://h:99999/", "http://u:p@h/", "http://h/a\r\nX: y"]
        {
            assert!(parse_url(text).is_err(), "{text:?}");
        }
    }

    #[test]
    fn a_header_cannot_change_the_shape_of_the_request() {
        for text in ["A: b\r\nC: d", "A: b\n", "A\r\nB: c", "A b: c", ": c", "A", "content-LENGTH: 1"] {
            assert!(parse_header(text).is_err(), "{text:?}");
        }
    }
}
