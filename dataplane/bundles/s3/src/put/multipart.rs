//! Sends an object in parts, and leaves none behind if that fails.

use crate::bucket::{Bucket, Call};
use crate::failure::Outcome;
use crate::uploads::Upload;
use futures_util::{StreamExt, TryStreamExt, stream};
use penstock_api::{Content, Context, Error};
use penstock_web::{Body, Method, Reply};
use serde::Deserialize;

const MAX_PARTS: u64 = 10_000;
const PARTS_AT_ONCE: usize = 4;

#[derive(Deserialize)]
struct Completed {
    #[serde(rename = "ETag")]
    etag: String,
}

/// `call` has the object's key and headers. It gives the ETag, the upload's id, and the last reply.
pub async fn send(
    bucket: &Bucket<'_>,
    key: &str,
    mut call: Call<'_>,
    content: &Content,
    part_bytes: u64,
    cx: &Context,
) -> Outcome<(String, String, Reply)> {
    call.body = Vec::new().into();
    let (mut upload, _): (Upload, _) = bucket.ask(call.with("uploads", ""), cx).await?;
    upload.key = key.into();
    match fill(bucket, &upload, content, part_bytes.max(content.size().div_ceil(MAX_PARTS)), cx).await {
        Ok((completed, reply)) => Ok((completed.etag, upload.upload_id, reply)),
        Err(failure) => {
            if let Err(left) = bucket.abort(&upload, cx).await {
                cx.warn(left.into_error().context(format_args!("the parts of {key:?} stay until they age off")));
            }
            Err(failure)
        }
    }
}

async fn fill(
    bucket: &Bucket<'_>,
    upload: &Upload,
    content: &Content,
    part_bytes: u64,
    cx: &Context,
) -> Outcome<(Completed, Reply)> {
    let about = |method| Call::new(method, &upload.key).with("uploadId", &upload.upload_id);
    let part = |number: u64| async move {
        let mut call = about(Method::PUT).with("partNumber", &number.to_string());
        call.body = Body::Content(content.slice((number - 1) * part_bytes..number * part_bytes));
        let reply = bucket.send(call, cx).await?;
        let etag = reply.header("etag").ok_or_else(|| Error::data("the server gave a part no ETag"))?;
        let etag = quick_xml::escape::escape(etag);
        Outcome::Ok(format!("<Part><PartNumber>{number}</PartNumber><ETag>{etag}</ETag></Part>"))
    };
    let numbers = stream::iter(1..=content.size().div_ceil(part_bytes));
    let parts: Vec<String> = numbers.map(part).buffered(PARTS_AT_ONCE).try_collect().await?;
    let mut call = about(Method::POST);
    call.header("content-type", "application/xml")?;
    call.body = format!("<CompleteMultipartUpload>{}</CompleteMultipartUpload>", parts.concat()).into_bytes().into();
    bucket.ask(call, cx).await
}
