use crate::walk::File;
use penstock_api::expression::java_time::Instant;
use penstock_api::{Attribute, Component, Content, Context, DataSize, Driver, Relationship, Result, Service, Session};
use penstock_listing::{Found, Initial, Place, Precision, Sieve, Strategy, Tracking, Version, follow_server, format};
use penstock_record::{Field, Record, RecordWriter, Schema, Type, Value};
use std::ops::ControlFlow;
use std::sync::Arc;
use std::time::Duration;

connecting! {
    walking
    /// Makes an empty FlowFile for each new or changed file on an SFTP server, oldest first, for FetchSFTP to fill.
    ///
    /// What has been listed is kept in the component's state, which commits with the FlowFiles. It is forgotten if the
    /// server, the directory, the strategy or a filter is changed.
    #[derive(Component)]
    #[component(
        name = "ListSFTP",
        nifi = "org.apache.nifi.processors.standard.ListSFTP",
        input = Forbidden,
        placement = OneShard,
        check = Self::prepare
    )]
    #[tuning("Distributed Cache Service", because = "NiFi used it only to carry over old state")]
    #[tuning("Entity Tracking State Cache", was = "et-state-cache", because = "the component keeps its own state")]
    #[tuning("Remote Poll Batch Size", unless = "5000", because = "a listing is always whole")]
    pub struct ListSftp {
        /// How new files are told from old ones.
        #[property("Listing Strategy", was = "listing-strategy", default = "timestamps")]
        strategy: Strategy,
        /// How coarse the server's times are. SFTP gives whole seconds at best.
        #[property(
            "Target System Timestamp Precision",
            was = "target-system-timestamp-precision",
            default = "auto-detect"
        )]
        precision: Precision,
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
        /// Files that were modified more recently are left for later.
        #[property("Minimum File Age", default = "0 sec")]
        min_age: Duration,
        /// Files that were modified longer ago are passed over.
        #[property("Maximum File Age")]
        max_age: Option<Duration>,
        /// Smaller files are passed over.
        #[property("Minimum File Size", default = "0 B")]
        min_size: DataSize,
        /// Larger files are passed over.
        #[property("Maximum File Size")]
        max_size: Option<DataSize>,
        /// With this, the files are records, up to 5,000 in a FlowFile.
        #[property("Record Writer", was = "record-writer")]
        writer: Option<Service<dyn RecordWriter>>,
        /// One FlowFile for each file, or records.
        success: Relationship,
        /// The file's directory, beginning with the Remote Path.
        #[writes("path")]
        path: Attribute,
        /// The user that listed it.
        #[writes("sftp.listing.user")]
        listing_user: Attribute,
        /// How many records there are.
        #[writes("record.count")]
        count: Attribute,
        /// The writer's media type.
        #[writes("mime.type")]
        mime_type: Attribute,
    }
}

impl Driver for ListSftp {
    async fn run(&self, cx: &Context) -> Result<()> {
        let (login, limits) = (self.login(&())?, (self.min_age, self.max_age, self.min_size, self.max_size));
        let subject = format!("{:?} {} {} {limits:?}", login.user, login.uri(""), self.filter().text());
        follow_server(
            self,
            &Tracking { strategy: self.strategy, window: self.window, initial: self.initial, subject },
            cx,
        )
        .await
    }
}

impl Place for ListSftp {
    type Item = File;

    async fn scan(&self, mut sieve: Sieve<File>, cx: &Context) -> Result<Sieve<File>> {
        let (link, now_ms) = (self.dialer.link(&self.login(&())?, cx).await?, format::now_ms());
        let (ages_ms, sizes) =
            (Tracking::ages_ms(self.min_age, self.max_age), Tracking::sizes(self.min_size, self.max_size));
        let offer = |file: File| {
            let version = Version { modified_ms: file.modified_ms(), bytes: file.about.bytes(), tag: None };
            if ages_ms.contains(&(now_ms - version.modified_ms)) && sizes.contains(&version.bytes) {
                sieve.offer(&format!("/{}", file.path()), version, file);
            }
            ControlFlow::Continue(())
        };
        self.filter().walk(&link, cx, offer).await.map_err(|failure| failure.error)?;
        Ok(sieve)
    }

    async fn emit(&self, found: &[Found<File>], session: &mut Session, cx: &Context) -> Result<usize> {
        if let Some(writer) = &self.writer {
            let (schema, found) = (schema(), &found[..found.len().min(5000)]);
            let mut records = writer.write(&schema, &(), cx)?;
            for Found { item, .. } in found {
                records.push(&record(item, &schema)).await?;
                cx.breathe().await;
            }
            let (written, mut file) = (records.finish().await?, session.create(Content::default()));
            written.replace(&mut file, [self.count, self.mime_type]);
            session.route(file, self.success);
            return Ok(found.len());
        }
        let (login, mut count) = (self.login(&())?, 0);
        while let Some(Found { item, .. }) = found.get(count).filter(|_| !session.is_full()) {
            let mut file = session.create(Content::default());
            self.describe(item, &login, file.set(self.path, &item.directory).set(self.listing_user, &login.user));
            session.route(file, self.success);
            count += 1;
        }
        Ok(count)
    }

    /// The server's clock is not known. But it had reached the newest file's time by the end of the scan, unless that
    /// time is in the future.
    fn settled_ms(&self, began_ms: i64, newest_ms: i64) -> i64 {
        newest_ms.min(began_ms) - (format::now_ms() - began_ms) - self.precision.lag_ms(newest_ms).max(1000)
    }
}

fn schema() -> Arc<Schema> {
    let always = [
        ("filename", Type::String),
        ("path", Type::String),
        ("directory", Type::Boolean),
        ("size", Type::Long),
        ("lastModified", Type::Timestamp),
    ];
    let always = always.map(|(name, kind)| Field { is_nullable: false, ..Field::new(name, kind) });
    let rights = ["permissions", "owner", "group"].map(|name| Field::new(name, Type::String));
    Schema::new(always.into_iter().chain(rights).collect()).into()
}

fn record(file: &File, schema: &Arc<Schema>) -> Record {
    let mut values = vec![
        Value::Text(file.name.clone()),
        Value::Text(file.directory.clone()),
        Value::Boolean(false),
        Value::Long(file.about.bytes() as i64),
        Value::Timestamp(Instant::from_millis(file.modified_ms())),
    ];
    values.extend(file.rights().map(Value::Text));
    Record::with_values(schema.clone(), values)
}
