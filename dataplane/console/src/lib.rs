//! The console's files, as routes. They hold nothing of the node's, so anyone may fetch them.
//!
//! The page can load and reach nothing but its own origin, and no text can become markup or script in it.

use axum::Router;
use axum::http::header::{
    ACCEPT_ENCODING, CACHE_CONTROL, CONTENT_ENCODING, CONTENT_SECURITY_POLICY, CONTENT_TYPE, VARY,
};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, IntoResponse, Redirect, Response};
use axum::routing::get;
use flate2::read::GzDecoder;
use std::io::Read;

/// Names and gzipped contents. There are none if the build had no Node.
static FILES: &[(&str, &[u8])] = include!(concat!(env!("OUT_DIR"), "/files.rs"));

const PAGE: &str = "index.html";

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; \
    connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; \
    require-trusted-types-for 'script'; trusted-types xml";

pub fn routes() -> Router {
    // Logins and logouts end at NiFi's address.
    let home = || get(async || Redirect::to("/"));
    let router = Router::new().route("/nifi", home()).route("/nifi/", home());
    if FILES.is_empty() {
        return router.route("/", get(async || Html(include_str!("absent.html"))));
    }
    FILES.iter().fold(router, |router, &(name, gzipped)| {
        let path = format!("/{}", if name == PAGE { "" } else { name });
        router.route(&path, get(async move |request: HeaderMap| serve(name, gzipped, &request)))
    })
}

fn serve(name: &str, gzipped: &'static [u8], request: &HeaderMap) -> Response {
    let media_type = match name.rsplit('.').next() {
        Some("html") => "text/html; charset=utf-8",
        Some("js") => "text/javascript; charset=utf-8",
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "application/octet-stream",
    };
    // All but the page have a hash of their content in their names.
    let lifetime = if name == PAGE { "no-cache" } else { "max-age=31536000, immutable" };
    let headers = [
        (CONTENT_TYPE, media_type),
        (CONTENT_SECURITY_POLICY, POLICY),
        (CACHE_CONTROL, lifetime),
        (VARY, "Accept-Encoding"),
    ];
    let accepted = request.get(ACCEPT_ENCODING).and_then(|value| value.to_str().ok()).unwrap_or_default();
    if accepted.split(',').any(|coding| coding.trim() == "gzip") {
        return (headers, [(CONTENT_ENCODING, "gzip")], gzipped).into_response();
    }
    let mut plain = vec![];
    match GzDecoder::new(gzipped).read_to_end(&mut plain) {
        Ok(_) => (headers, plain).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
    }
}
