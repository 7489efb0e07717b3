mod entry;
mod pages;

use crate::bucket::Bucket;
use crate::failure::{Failure, Outcome};
use crate::object::iso_date_ms;
use entry::Pairs;
use futures_util::{StreamExt, stream};
use pages::{ListType, Object, Pages};
use penstock_api::{
    Attribute, Component, Content, Context, Driver, Fault, FlowFile, Relationship, Result, Service, Session,
};
use penstock_listing::{Found, Initial, Place, Sieve, Strategy, Tracking, Version, follow_server};
use penstock_record::RecordWriter;
use std::cell::Cell;
use std::num::NonZero;
use std::time::Duration;

connecting! {
    /// Makes an empty FlowFile for each new or changed object in a bucket, oldest first, for FetchS3Object to fill.
    ///
    /// What has been listed is kept in the component's state, which commits with the FlowFiles. An object may appear
    /// long after the time that it bears, so `timestamps` looks back 15 minutes, and to the start of any upload in
    /// parts that is under way. The state is forgotten if the bucket, the strategy or a filter is changed.
    #[derive(Component)]
    #[component(
        nifi = "org.apache.nifi.processors.aws.s3.ListS3",
        input = Forbidden,
        placement = OneShard,
        check = Self::check
    )]
    #[tuning("Entity Tracking State Cache", was = "et-state-cache", because = "the component keeps its own state")]
    pub struct ListS3 {
        /// The bucket.
        #[property("Bucket", expression = Environment)]
        name: String,
        /// Only keys that begin with this are listed.
        #[property("Prefix", was = "prefix", expression = Environment)]
        prefix: Option<String>,
        /// Keys that have this after the prefix are passed over.
        #[property("Delimiter", was = "delimiter")]
        delimiter: Option<String>,
        /// How new objects are told from old ones.
        #[property("Listing Strategy", was = "listing-strategy", default = "timestamps")]
        strategy: Strategy,
        /// How far back `entities` looks.
        #[property(
            "Entity Tracking Time Window",
            was = "et-time-window",
            default = "3 hours",
            expression = Environment
        )]
        window: Duration,
        /// What `entities` lists the first time.
        #[property("Entity Tracking Initial Listing Target", was = "et-initial-listing-target", default = "all")]
        initial: Initial,
        /// Whether to list every version of an object.
        #[property("Use Versions", was = "use-versions", default = "false")]
        lists_versions: bool,
        /// Which of S3's calls lists the objects.
        #[property("List Type", was = "list-type", default = "1")]
        list_type: ListType,
        /// Objects that are younger are left for later.
        #[property("Minimum Object Age", was = "min-age", default = "0 sec")]
        min_age: Duration,
        /// Objects that are older are passed over.
        #[property("Maximum Object Age", was = "max-age")]
        max_age: Option<Duration>,
        /// Whether each tag becomes an attribute `s3.tag.NAME`, at a request for each object.
        #[property("Write Object Tags", was = "write-s3-object-tags", default = "false")]
        writes_tags: bool,
        /// Whether user metadata become attributes `s3.user.metadata.NAME`, at a request for each object.
        #[property("Write User Metadata", was = "write-s3-user-metadata", default = "false")]
        writes_metadata: bool,
        /// Whether to accept the charges of a bucket whose requesters pay.
        #[property("Requester Pays", was = "requester-pays", default = "false")]
        pays: bool,
        /// With this, the objects are records, up to 5,000 in a FlowFile.
        #[property("Record Writer", was = "record-writer")]
        writer: Option<Service<dyn RecordWriter>>,
        /// The most FlowFiles in one commit.
        #[property("Listing Batch Size", default = "100")]
        batch: NonZero<usize>,
        /// One FlowFile for each object, or records.
        success: Relationship,
        /// The bucket.
        #[writes("s3.bucket")]
        bucket_name: Attribute,
        /// Its region.
        #[writes("s3.region")]
        region_name: Attribute,
        /// The object's key.
        #[writes("filename")]
        filename: Attribute,
        /// Its ETag.
        #[writes("s3.etag")]
        etag: Attribute,
        /// Whether it is the latest version.
        #[writes("s3.isLatest")]
        is_latest: Attribute,
        /// When it was stored, in milliseconds since 1970.
        #[writes("s3.lastModified")]
        modified: Attribute,
        /// Its size in bytes.
        #[writes("s3.length")]
        length: Attribute,
        /// Its storage class.
        #[writes("s3.storeClass")]
        class: Attribute,
        /// Its owner's id.
        #[writes("s3.owner")]
        owner: Attribute,
        /// Its version, with `Use Versions`.
        #[writes("s3.version")]
        version: Attribute,
        /// How many records there are.
        #[writes("record.count")]
        count: Attribute,
        /// The writer's media type.
        #[writes("mime.type")]
        mime_type: Attribute,
        /// When the server was last asked, and the time before which no object could still appear.
        #[state]
        horizon: Cell<Option<(Duration, i64)>>,
    }
}

impl Driver for ListS3 {
    async fn run(&self, cx: &Context) -> Result<()> {
        let filters = (&self.prefix, &self.delimiter, self.lists_versions, self.min_age, self.max_age);
        let subject = format!("{} {filters:?}", self.own_bucket()?.url("")?);
        let tracking = Tracking { strategy: self.strategy, window: self.window, initial: self.initial, subject };
        follow_server(self, &tracking, cx).await
    }
}

impl Place for ListS3 {
    type Item = Object;

    async fn scan(&self, mut sieve: Sieve<Object>, cx: &Context) -> Result<Sieve<Object>> {
        let (bucket, now_ms) = (self.own_bucket()?, cx.wall_ms());
        let explain = |failure: Failure| failure.into_error().context(format_args!("listing {}", self.name));
        if self.strategy == Strategy::Timestamps && sieve.is_first() {
            self.find_horizon(&bucket, cx).await.map_err(explain)?;
        }
        let ages_ms = Tracking::ages_ms(self.min_age, self.max_age);
        let mut pages = Pages {
            prefix: self.prefix.as_deref(),
            delimiter: self.delimiter.as_deref(),
            list_type: (!self.lists_versions).then_some(self.list_type),
            pays: self.pays,
            position: Some(vec![]),
        };
        while let Some(page) = pages.next(&bucket, cx).await.map_err(explain)? {
            for object in page {
                let modified_ms = iso_date_ms(&object.last_modified)?;
                let id = format!("/{}/{}", object.version_id.as_deref().unwrap_or_default(), object.key);
                if ages_ms.contains(&(now_ms - modified_ms)) {
                    sieve.offer(
                        &id,
                        Version { modified_ms, bytes: object.size, tag: Some(object.etag.as_str().into()) },
                        object,
                    );
                }
            }
        }
        Ok(sieve)
    }

    async fn emit(&self, found: &[Found<Object>], session: &mut Session, cx: &Context) -> Result<usize> {
        const REQUESTS_AT_ONCE: usize = 8;
        let (bucket, most) = (&self.own_bucket()?, if self.writer.is_some() { 5000 } else { self.batch.get() });
        let detailed =
            found.iter().take(most).map(|found| async move { (found, self.extras(&found.item, bucket, cx).await) });
        let (mut detailed, mut count) = (stream::iter(detailed).buffered(REQUESTS_AT_ONCE), 0);
        let mut records = self.writer.as_ref().map(|writer| writer.write(&entry::SCHEMA, &(), cx)).transpose()?;
        while let Some((found, extras)) = detailed.next().await {
            count += 1;
            if let Some(records) = &mut records {
                records.push(&entry::record(found, &bucket.name, extras?)).await?;
                continue;
            }
            let (extras, mut file) = (extras?, session.create(Content::default()));
            self.describe(
                found,
                extras,
                file.set(self.bucket_name, &bucket.name).set(self.region_name, &bucket.region),
            );
            session.route(file, self.success);
            if session.is_full() {
                break;
            }
        }
        if let Some(records) = records {
            let (written, mut file) = (records.finish().await?, session.create(Content::default()));
            file.set(self.bucket_name, &bucket.name).set(self.region_name, &bucket.region);
            written.replace(&mut file, [self.count, self.mime_type]);
            session.route(file, self.success);
        }
        Ok(count)
    }

    fn settled_ms(&self, _: i64, _: i64) -> i64 {
        self.horizon.get().map_or(i64::MIN, |(_, horizon_ms)| horizon_ms)
    }
}

impl ListS3 {
    fn check(&mut self) -> Result<(), Fault> {
        self.connect()?;
        self.own_bucket().map(drop).map_err(Fault::invalid)
    }

    fn own_bucket(&self) -> Result<Bucket<'_>> {
        self.bucket(self.name.clone(), &())
    }

    /// S3 gives an object the time at which its upload began. A horizon stays true, so it is seldom renewed.
    async fn find_horizon(&self, bucket: &Bucket<'_>, cx: &Context) -> Outcome<()> {
        const RENEWAL: Duration = Duration::from_secs(60);
        const LONGEST_PUT_MS: i64 = 15 * 60_000;
        const LONGEST_UPLOAD_MS: i64 = 7 * 86_400_000;
        if self.horizon.get().is_some_and(|(asked_at, _)| cx.now() < asked_at + RENEWAL) {
            return Ok(());
        }
        let (uploads, now_ms) = match bucket.uploads(self.prefix.as_deref(), cx).await {
            Err(failure) if failure.is_forbidden() => (vec![], cx.wall_ms()),
            outcome => outcome?,
        };
        let starts_ms =
            uploads.iter().filter_map(|upload| upload.began_ms()).filter(|ms| now_ms - ms < LONGEST_UPLOAD_MS);
        self.horizon.set(Some((cx.now(), starts_ms.fold(now_ms, i64::min) - LONGEST_PUT_MS)));
        Ok(())
    }

    /// The tags and the user metadata. An object for which they are refused is listed without them.
    async fn extras(&self, object: &Object, bucket: &Bucket<'_>, cx: &Context) -> Result<[Option<Pairs>; 2]> {
        let is_addressable = || bucket.url(&object.key).is_ok();
        let tolerate = |outcome: Outcome<Pairs>| match outcome {
            Ok(pairs) => Ok(Some(pairs)),
            Err(failure @ Failure::Refused(400..=405 | 501, _)) => {
                cx.warn(failure.into_error().context(format_args!("{:?} is listed without details", object.key)));
                Ok(None)
            }
            Err(failure) => Err(failure.into_error()),
        };
        let mut extras = [None, None];
        if self.writes_tags && is_addressable() {
            extras[0] = tolerate(object.tags(bucket, self.pays, cx).await)?;
        }
        if self.writes_metadata && is_addressable() {
            extras[1] = tolerate(object.metadata(bucket, self.pays, cx).await)?;
        }
        Ok(extras)
    }

    fn describe(&self, found: &Found<Object>, extras: [Option<Pairs>; 2], file: &mut FlowFile) {
        let object = &found.item;
        file.set(self.filename, &object.key)
            .set(self.etag, &object.etag)
            .set(self.is_latest, object.is_latest.unwrap_or(true).to_string())
            .set_number(self.modified, found.version.modified_ms)
            .set_number(self.length, object.size)
            .set(self.class, object.class());
        for (key, value) in [(self.owner, object.owner()), (self.version, object.version_id.as_deref())] {
            if let Some(value) = value {
                file.set(key, value);
            }
        }
        for (prefix, pairs) in ["s3.tag.", "s3.user.metadata."].into_iter().zip(extras) {
            for (name, value) in pairs.unwrap_or_default() {
                file.set(format!("{prefix}{name}").as_str(), value);
            }
        }
    }
}
