//! The HTTP client of the connectors. It runs off the shards, and bodies cross to it and back in large pieces.
//!
//! It follows no redirect and takes no proxy from the environment, so a request goes only where the flow says. A
//! failure of the network is a data error whose message has no path and no query. Any other error is from storage.

mod address;
mod client;
mod reply;

pub use address::Address;
pub use client::{Body, Client, Timeouts};
pub use penstock_network::proxy::ProxyConfiguration;
pub use reply::Reply;
pub use reqwest::header::HeaderMap;
pub use reqwest::{Method, Request, Url};

use base64::prelude::{BASE64_STANDARD, Engine};
use penstock_api::{Error, Result};
use reqwest::header::{HeaderName, HeaderValue};

const PIECE_BYTES: usize = 256 << 10;

/// Sets a header, unless the value is empty. The error does not show the value, which may be a secret.
pub fn set_header(headers: &mut HeaderMap, name: &str, value: &str) -> Result<()> {
    let key = HeaderName::try_from(name).map_err(|_| Error::data(format_args!("{name:?} cannot name a header")))?;
    let value = HeaderValue::try_from(value.trim())
        .map_err(|_| Error::data(format_args!("the header `{name}` cannot hold line breaks or control characters")))?;
    if !value.is_empty() {
        headers.insert(key, value);
    }
    Ok(())
}

/// The value of an `Authorization` header whose scheme takes two parts, as `Basic` does.
pub fn authorization(scheme: &str, name: &str, secret: &str) -> String {
    format!("{scheme} {}", BASE64_STANDARD.encode(format!("{name}:{secret}")))
}
