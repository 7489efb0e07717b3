//! S3's three ways to list a bucket, a page at a time.

use crate::bucket::{Bucket, Call};
use crate::failure::Outcome;
use penstock_api::{Choice, Context, Error};
use penstock_web::Method;
use percent_encoding::percent_decode_str;
use serde::Deserialize;

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum ListType {
    /// ListObjects.
    #[choice("1", "List Objects V1")]
    First,
    /// ListObjectsV2.
    #[choice("2", "List Objects V2")]
    Second,
}

pub struct Pages<'a> {
    pub prefix: Option<&'a str>,
    pub delimiter: Option<&'a str>,
    /// `None` lists versions.
    pub list_type: Option<ListType>,
    pub pays: bool,
    /// The parameters that ask for the next page. `None` after the last.
    pub position: Option<Vec<(&'static str, String)>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Object {
    pub key: String,
    pub last_modified: String,
    pub size: u64,
    #[serde(rename = "ETag", default)]
    pub etag: String,
    pub storage_class: Option<String>,
    pub owner: Option<Owner>,
    pub version_id: Option<String>,
    pub is_latest: Option<bool>,
}

#[derive(Deserialize)]
pub struct Owner {
    #[serde(rename = "ID")]
    pub id: Option<String>,
}

/// Versions and delete markers are mixed, so a page is read as a sequence.
#[derive(Deserialize)]
struct Page {
    #[serde(rename = "$value", default)]
    parts: Vec<Part>,
}

#[derive(Deserialize)]
enum Part {
    #[serde(alias = "Version")]
    Contents(Object),
    IsTruncated(bool),
    EncodingType(String),
    NextMarker(String),
    NextContinuationToken(String),
    NextKeyMarker(String),
    NextVersionIdMarker(String),
    #[serde(other)]
    Other,
}

impl Pages<'_> {
    pub async fn next(&mut self, bucket: &Bucket<'_>, cx: &Context) -> Outcome<Option<Vec<Object>>> {
        let Some(position) = self.position.take() else { return Ok(None) };
        // XML cannot hold every character that a key can.
        let call = Call::new(Method::GET, "").with("encoding-type", "url").paying(self.pays);
        let call = match self.list_type {
            Some(ListType::First) => call,
            Some(ListType::Second) => call.with("list-type", "2").with("fetch-owner", "true"),
            None => call.with("versions", ""),
        };
        let call = call.with_any("prefix", self.prefix).with_any("delimiter", self.delimiter);
        let call = position.iter().fold(call, |call, (name, value)| call.with(name, value));
        let (Page { parts }, _) = bucket.ask(call, cx).await?;

        let is_escaped = parts.iter().any(|part| matches!(part, Part::EncodingType(kind) if kind == "url"));
        let plain = |text: String| match is_escaped {
            true => percent_decode_str(&text.replace('+', " ")).decode_utf8_lossy().into_owned(),
            false => text,
        };
        let (mut objects, mut next, mut is_truncated) = (vec![], vec![], None);
        for part in parts {
            match part {
                Part::Contents(object) => {
                    objects.push(Object { key: plain(object.key), etag: object.etag.replace('"', ""), ..object })
                }
                Part::IsTruncated(truth) => is_truncated = Some(truth),
                Part::NextMarker(key) => next.push(("marker", plain(key))),
                Part::NextContinuationToken(token) => next.push(("continuation-token", token)),
                Part::NextKeyMarker(key) => next.push(("key-marker", plain(key))),
                Part::NextVersionIdMarker(id) => next.push(("version-id-marker", id)),
                Part::EncodingType(_) | Part::Other => {}
            }
        }
        next.retain(|(_, value)| !value.is_empty());
        // Stores differ on whether they give this marker and escape it, so the last key is safer.
        if let Some(last) = objects.last().filter(|_| self.list_type == Some(ListType::First)) {
            next = vec![("marker", last.key.clone())];
        }
        match is_truncated {
            Some(false) => {}
            Some(true) if !next.is_empty() && next != position => self.position = Some(next),
            _ => return Err(Error::data("the server's listing does not say where it goes on").into()),
        }
        Ok(Some(objects))
    }
}
