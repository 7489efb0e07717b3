//! Signed requests to one bucket.

use crate::credentials::Credentials;
use crate::failure::{Failure, Outcome};
use aws_sigv4::http_request::{
    PayloadChecksumKind, PercentEncodingMode, SignableBody, SignableRequest, SigningSettings, UriPathNormalizationMode,
    sign,
};
use aws_sigv4::sign::v4::SigningParams;
use data_encoding::{BASE64, HEXLOWER};
use penstock_api::{Context, Error, Result};
use penstock_web::{Address, Body, Client, HeaderMap, Method, Reply, Request, Url, set_header};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub struct Store {
    pub client: Client,
    pub credentials: Arc<Credentials>,
    pub endpoint: Option<Address>,
    pub is_path_style: bool,
}

pub struct Bucket<'s> {
    pub name: String,
    pub region: String,
    store: &'s Store,
}

/// A request, before it is signed. An empty key means the bucket itself.
pub struct Call<'k> {
    method: Method,
    key: &'k str,
    query: Vec<String>,
    pub headers: HeaderMap,
    pub body: Body,
}

const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

impl Store {
    pub fn bucket(&self, name: String, region: String) -> Result<Bucket<'_>> {
        let is_allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
        if !name.starts_with(|first: char| first.is_ascii_alphanumeric()) || !name.bytes().all(is_allowed) {
            return Err(Error::data(format_args!("{name:?} is not the name of a bucket")));
        }
        check_region(&region).map(|()| Bucket { name, region, store: self })
    }
}

/// It becomes part of a host's name.
pub fn check_region(region: &str) -> Result<()> {
    match !region.is_empty() && region.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)) {
        true => Ok(()),
        false => Err(Error::data(format_args!("{region:?} is not the code of a region, such as `eu-west-1`"))),
    }
}

pub fn escape(text: &str) -> String {
    utf8_percent_encode(text, RESERVED).to_string()
}

impl<'k> Call<'k> {
    pub fn new(method: Method, key: &'k str) -> Call<'k> {
        Call { method, key, query: vec![], headers: HeaderMap::new(), body: Body::None }
    }

    pub fn with(mut self, name: &str, value: &str) -> Call<'k> {
        self.query.push(format!("{name}={}", escape(value)));
        self
    }

    /// Leaves the parameter out if it is empty.
    pub fn with_any(self, name: &str, value: Option<&str>) -> Call<'k> {
        value.filter(|value| !value.is_empty()).into_iter().fold(self, |call, value| call.with(name, value))
    }

    pub fn paying(mut self, requester_pays: bool) -> Call<'k> {
        if requester_pays {
            self.headers.insert("x-amz-request-payer", "requester".parse().expect("plain text"));
        }
        self
    }

    /// Text beyond ASCII goes as RFC 2047 has it, which is how S3 gives it back.
    pub fn header(&mut self, name: &str, value: &str) -> Result<()> {
        match value.is_ascii() {
            true => set_header(&mut self.headers, name, value),
            false => set_header(&mut self.headers, name, &format!("=?UTF-8?B?{}?=", BASE64.encode(value.as_bytes()))),
        }
    }
}

impl Bucket<'_> {
    pub fn url(&self, key: &str) -> Result<Url> {
        locate(self.store.endpoint.as_ref(), self.store.is_path_style, &self.region, &self.name, key)
    }

    /// Gives a reply of success. It tries three times if the network fails or the server is busy.
    pub async fn send(&self, call: Call<'_>, cx: &Context) -> Outcome<Reply> {
        let mut url = self.url(call.key)?;
        url.set_query(Some(call.query.join("&")).filter(|query| !query.is_empty()).as_deref());
        let (digest, mut pauses_ms) = (digest(&call.body, cx).await?, [100, 500].into_iter());
        loop {
            let mut request = Request::new(call.method.clone(), url.clone());
            *request.headers_mut() = call.headers.clone();
            self.sign(&mut request, &digest, cx).await?;
            let (failure, is_transient) = match self.store.client.send(request, call.body.clone(), cx).await {
                Ok(reply) if reply.is_success() => return Ok(reply),
                Ok(mut reply) => {
                    let body = reply.bytes(cx).await.unwrap_or_default();
                    (Failure::refusal(&reply, &body), reply.is_transient())
                }
                Err(error) if error.is_data() => (error.into(), true),
                Err(error) => return Err(error.into()),
            };
            match pauses_ms.next().filter(|_| is_transient) {
                Some(ms) if cx.pause(Duration::from_millis(ms + cx.random() % ms)).await => {}
                _ => return Err(failure),
            }
        }
    }

    /// As [`Bucket::send`], for an answer in XML.
    pub async fn ask<T: DeserializeOwned>(&self, call: Call<'_>, cx: &Context) -> Outcome<(T, Reply)> {
        let mut reply = self.send(call, cx).await?;
        let body = reply.bytes(cx).await?;
        // S3 may say 200 at once, and find out later that it has failed.
        if body.trim_ascii_end().ends_with(b"</Error>") {
            return Err(Failure::refusal(&reply, &body));
        }
        let parsed = quick_xml::de::from_reader(body.trim_ascii_start());
        Ok((parsed.map_err(|error| Error::from(error).context("the server's answer is not S3's"))?, reply))
    }

    async fn sign(&self, request: &mut Request, digest: &str, cx: &Context) -> Result<()> {
        let Some(keys) = self.store.credentials.keys(cx).await? else { return Ok(()) };
        let mut settings = SigningSettings::default();
        settings.percent_encoding_mode = PercentEncodingMode::Single;
        settings.uri_path_normalization_mode = UriPathNormalizationMode::Disabled;
        settings.payload_checksum_kind = PayloadChecksumKind::XAmzSha256;
        let identity = keys.into();
        let params = SigningParams::builder().identity(&identity).region(&self.region).name("s3");
        let params = params.time(SystemTime::now()).settings(settings).build()?.into();
        let headers = request.headers().iter().map(|(name, value)| (name.as_str(), value.to_str().unwrap_or_default()));
        let body = SignableBody::Precomputed(digest.into());
        let signable = SignableRequest::new(request.method().as_str(), request.url().as_str(), headers, body)?;
        let (signed, _) = sign(signable, &params)?.into_parts();
        signed.headers().try_for_each(|(name, value)| set_header(request.headers_mut(), name, value))
    }
}

fn locate(endpoint: Option<&Address>, is_path_style: bool, region: &str, bucket: &str, key: &str) -> Result<Url> {
    // A URL has no way to keep these, so the request would be for another key, or another bucket.
    if key.split('/').any(|part| part == "." || part == "..") {
        return Err(Error::data(format_args!("the key {key:?} has a part that is `.` or `..`")));
    }
    let path: String = key.split('/').filter(|_| !key.is_empty()).map(|part| format!("/{}", escape(part))).collect();
    let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
    let fits_host = bucket.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    Ok(match endpoint {
        Some(endpoint) => endpoint.at(&format!("/{bucket}{path}")),
        None if fits_host && !is_path_style => Url::parse(&format!("https://{bucket}.s3.{region}.{domain}{path}"))?,
        None => Url::parse(&format!("https://s3.{region}.{domain}/{bucket}{path}"))?,
    })
}

/// The signature covers it, so the server refuses a body that is changed on the way.
async fn digest(body: &Body, cx: &Context) -> Result<String> {
    let (mut hash, mut done) = (ring::digest::Context::new(&ring::digest::SHA256), 0);
    while done < body.size() {
        let piece = body.piece(done).await?;
        hash.update(&piece);
        done += piece.len() as u64;
        cx.breathe().await;
    }
    Ok(HEXLOWER.encode(hash.finish().as_ref()))
}

#[cfg(test)]
mod tests {
    use super::locate;

    #[test]
    fn puts_the_bucket_in_the_host_only_where_a_certificate_covers_it() {
        for (is_path_style, region, bucket, key, url) in [
            (false, "eu-west-1", "logs", "a b/c+?#", "https://logs.s3.eu-west-1.amazonaws.com/a%20b/c%2B%3F%23"),
            (false, "eu-west-1", "logs", "", "https://logs.s3.eu-west-1.amazonaws.com/"),
            (false, "eu-west-1", "a.b", "/k//", "https://s3.eu-west-1.amazonaws.com/a.b//k//"),
            (true, "cn-north-1", "logs", "%2e%2e\\k", "https://s3.cn-north-1.amazonaws.com.cn/logs/%252e%252e%5Ck"),
        ] {
            assert_eq!(locate(None, is_path_style, region, bucket, key).unwrap().as_str(), url);
        }
        assert!(locate(None, true, "eu-west-1", "logs", "../other/key").is_err());
    }
}
