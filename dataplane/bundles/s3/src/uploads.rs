//! The multipart uploads that have begun and not ended.

use crate::bucket::{Bucket, Call};
use crate::failure::Outcome;
use crate::object::{http_date_ms, iso_date_ms};
use penstock_api::Context;
use penstock_web::Method;
use serde::Deserialize;

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Upload {
    pub key: String,
    pub upload_id: String,
    initiated: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Page {
    upload: Vec<Upload>,
    is_truncated: bool,
    next_key_marker: Option<String>,
    next_upload_id_marker: Option<String>,
}

impl Upload {
    /// Not every store says.
    pub fn began_ms(&self) -> Option<i64> {
        iso_date_ms(self.initiated.as_ref()?).ok()
    }
}

impl Bucket<'_> {
    /// The first 100,000, and the time by the server's clock.
    pub async fn uploads(&self, prefix: Option<&str>, cx: &Context) -> Outcome<(Vec<Upload>, i64)> {
        let (mut all, mut page, mut now_ms) = (vec![], Page::default(), None);
        for _ in 0..100 {
            let call = Call::new(Method::GET, "").with("uploads", "").with_any("prefix", prefix);
            let call = call.with_any("key-marker", page.next_key_marker.as_deref());
            let reply;
            (page, reply) =
                self.ask(call.with_any("upload-id-marker", page.next_upload_id_marker.as_deref()), cx).await?;
            now_ms = now_ms.or(reply.header("date").and_then(http_date_ms));
            all.append(&mut page.upload);
            if !page.is_truncated {
                break;
            }
        }
        Ok((all, now_ms.unwrap_or(cx.wall_ms())))
    }

    pub async fn abort(&self, upload: &Upload, cx: &Context) -> Outcome<()> {
        self.send(Call::new(Method::DELETE, &upload.key).with("uploadId", &upload.upload_id), cx).await.map(drop)
    }
}
