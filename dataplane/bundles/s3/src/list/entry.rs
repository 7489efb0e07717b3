//! What is told of a listed object beyond its page, and the record that tells it.

use super::pages::Object;
use crate::bucket::{Bucket, Call};
use crate::failure::Outcome;
use crate::object;
use penstock_api::Context;
use penstock_api::expression::java_time::Instant;
use penstock_listing::Found;
use penstock_record::{Field, Record, Schema, Type, Value};
use penstock_web::Method;
use serde::Deserialize;
use std::sync::{Arc, LazyLock};

pub type Pairs = Vec<(String, String)>;

pub static SCHEMA: LazyLock<Arc<Schema>> = LazyLock::new(|| {
    let required = |name: &str, kind| Field { is_nullable: false, ..Field::new(name, kind) };
    let map = || Type::Map(Type::String.into(), false);
    Arc::new(Schema::new(vec![
        required("key", Type::String),
        required("bucket", Type::String),
        Field::new("owner", Type::String),
        required("etag", Type::String),
        required("lastModified", Type::Timestamp),
        required("size", Type::Long),
        required("storageClass", Type::String),
        required("latest", Type::Boolean),
        Field::new("versionId", Type::String),
        Field::new("tags", map()),
        Field::new("userMetadata", map()),
    ]))
});

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Tagging {
    tag_set: TagSet,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct TagSet {
    tag: Vec<Tag>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Tag {
    key: String,
    value: String,
}

impl Object {
    pub fn class(&self) -> &str {
        self.storage_class.as_deref().unwrap_or("STANDARD")
    }

    pub fn owner(&self) -> Option<&str> {
        self.owner.as_ref()?.id.as_deref()
    }

    pub async fn tags(&self, bucket: &Bucket<'_>, pays: bool, cx: &Context) -> Outcome<Pairs> {
        let (tagging, _): (Tagging, _) = bucket.ask(self.call(Method::GET, pays).with("tagging", ""), cx).await?;
        Ok(tagging.tag_set.tag.into_iter().map(|tag| (tag.key, tag.value)).collect())
    }

    pub async fn metadata(&self, bucket: &Bucket<'_>, pays: bool, cx: &Context) -> Outcome<Pairs> {
        Ok(object::user_metadata(&bucket.send(self.call(Method::HEAD, pays), cx).await?))
    }

    fn call(&self, method: Method, pays: bool) -> Call<'_> {
        Call::new(method, &self.key).with_any("versionId", self.version_id.as_deref()).paying(pays)
    }
}

/// `extras` are the tags and the user metadata.
pub fn record(found: &Found<Object>, bucket: &str, extras: [Option<Pairs>; 2]) -> Record {
    let (object, text) = (&found.item, |text: &str| Value::Text(text.into()));
    let map = |pairs: Pairs| Value::Map(pairs.into_iter().map(|(name, value)| (name, Value::Text(value))).collect());
    let mut values = vec![
        text(&object.key),
        text(bucket),
        object.owner().map_or(Value::Null, text),
        text(&object.etag),
        Value::Timestamp(Instant::from_millis(found.version.modified_ms)),
        Value::Long(object.size as i64),
        text(object.class()),
        Value::Boolean(object.is_latest != Some(false)),
        object.version_id.as_deref().map_or(Value::Null, text),
    ];
    values.extend(extras.map(|pairs| pairs.map_or(Value::Null, map)));
    Record::with_values(SCHEMA.clone(), values)
}
