//! What a reply's headers say of an object.

use data_encoding::BASE64;
use penstock_api::{Attribute, FlowFile};
use penstock_web::Reply;

/// Sets those that the reply has: the version, the encryption, and when and by which rule the object expires.
pub fn describe(reply: &Reply, file: &mut FlowFile, keys: [Attribute; 4]) {
    let expiration = |name: &str| reply.header("x-amz-expiration")?.split_once(name)?.1.split('"').nth(1);
    let values = [
        reply.header("x-amz-version-id").map(str::to_owned),
        reply.header("x-amz-server-side-encryption").map(str::to_owned),
        expiration("expiry-date=").and_then(http_date_ms).map(|ms| ms.to_string()),
        expiration("rule-id=").map(str::to_owned),
    ];
    for (key, value) in keys.into_iter().zip(values) {
        if let Some(value) = value {
            file.set(key, value);
        }
    }
}

pub fn user_metadata(reply: &Reply) -> Vec<(String, String)> {
    let entry = |name: &str| {
        let (key, value) = (name.strip_prefix("x-amz-meta-")?, reply.header(name)?);
        let decode = |word: &str| BASE64.decode(word.strip_prefix("=?UTF-8?B?")?.strip_suffix("?=")?.as_bytes()).ok();
        let words: Option<Vec<_>> = value.split(' ').map(decode).collect();
        let decoded = words.and_then(|words| String::from_utf8(words.concat()).ok());
        Some((key.to_owned(), decoded.unwrap_or_else(|| value.to_owned())))
    };
    reply.headers.keys().filter_map(|name| entry(name.as_str())).collect()
}

pub fn http_date_ms(text: &str) -> Option<i64> {
    jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(text).ok().map(|time| time.as_millisecond())
}

/// For the times in XML.
pub fn iso_date_ms(text: &str) -> penstock_api::Result<i64> {
    Ok(text.trim().parse::<jiff::Timestamp>()?.as_millisecond())
}
