//! NiFi's cookies, and refusing what another site makes a browser send.

use crate::{Error, Result, secret};
use axum::http::header::{COOKIE, HOST, ORIGIN, SET_COOKIE};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderName};
use std::time::Duration;

#[derive(Clone, Copy)]
pub struct Cookie {
    name: &'static str,
    attributes: &'static str,
}

pub const BEARER: Cookie = Cookie { name: "__Secure-Authorization-Bearer", attributes: "HttpOnly; SameSite=Strict" };
/// The console's script reads it, and sends it back in the header `Request-Token`.
const REQUEST_TOKEN: Cookie = Cookie { name: "__Secure-Request-Token", attributes: "SameSite=Strict" };
/// It has to come back with the provider's redirect, which is from another site.
pub const OIDC_REQUEST: Cookie =
    Cookie { name: "__Secure-OIDC-Request-Identifier", attributes: "HttpOnly; SameSite=Lax" };

impl Cookie {
    pub fn get(self, headers: &HeaderMap) -> Option<&str> {
        let pairs = headers.get_all(COOKIE).iter().filter_map(|line| line.to_str().ok()).flat_map(|it| it.split(';'));
        pairs.filter_map(|pair| pair.trim().strip_prefix(self.name)?.strip_prefix('=')).find(|it| !it.is_empty())
    }

    pub fn set(self, value: &str, lifetime: Duration) -> (HeaderName, String) {
        let Cookie { name, attributes } = self;
        (SET_COOKIE, format!("{name}={value}; Max-Age={}; Path=/; Secure; {attributes}", lifetime.as_secs()))
    }

    pub fn clear(self) -> (HeaderName, String) {
        self.set("", Duration::ZERO)
    }
}

pub fn begin_session(token: &str, lifetime: Duration) -> [(HeaderName, String); 2] {
    [BEARER.set(token, lifetime), REQUEST_TOKEN.set(&request_token(token), lifetime)]
}

pub fn end_session() -> [(HeaderName, String); 2] {
    [BEARER.clear(), REQUEST_TOKEN.clear()]
}

/// The token follows from the session, so planting a cookie of one's own does not help to forge it.
pub fn check_request_token(headers: &HeaderMap, session_token: &str) -> Result<()> {
    match text(headers, "request-token") {
        Some(given) if secret::same(given, &request_token(session_token)) => Ok(()),
        _ => Err(Error::Forbidden(format!(
            "A change that is made with the session's cookie needs the header Request-Token, with the value of {}.",
            REQUEST_TOKEN.name
        ))),
    }
}

/// A browser shows its client certificate whichever page asks, but it also says which page that was.
pub fn check_same_origin(headers: &HeaderMap) -> Result<()> {
    let is_own = match (text(headers, "sec-fetch-site"), headers.get(ORIGIN)) {
        (Some(site), _) => matches!(site, "same-origin" | "none"),
        (None, Some(from)) => from.as_bytes().eq_ignore_ascii_case(origin(headers)?.as_bytes()),
        (None, None) => true,
    };
    is_own.then_some(()).ok_or_else(|| Error::Forbidden("A page of another site may not make changes here.".into()))
}

/// This node, as the client names it.
pub fn origin(headers: &HeaderMap) -> Result<String> {
    let host = text(headers, HOST.as_str()).filter(|host| !host.contains('@') && host.parse::<Authority>().is_ok());
    host.map(|host| format!("https://{host}")).ok_or_else(|| Error::Invalid("The header Host is not valid.".into()))
}

fn request_token(session_token: &str) -> String {
    secret::derive(session_token, "request token")
}

fn text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}
