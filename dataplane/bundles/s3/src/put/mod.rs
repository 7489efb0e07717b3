mod choices;
mod multipart;

use crate::bucket::{Bucket, Call, escape};
use crate::failure::Outcome;
use crate::object;
use choices::{Disposition, Encryption, StorageClass};
use penstock_api::{
    Attribute, Component, Context, DataSize, Dynamic, Event, Expr, Fault, FlowFile, Processor, Relationship, Result,
};
use penstock_web::{Body, Method};
use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

connecting! {
    object
    /// Stores a FlowFile's content as an object, in parts if it is large.
    ///
    /// The content is streamed, and the server checks it against a signed SHA-256. An upload in parts that fails is
    /// aborted, and begins anew on the next try.
    #[derive(Component)]
    #[component(
        nifi = "org.apache.nifi.processors.aws.s3.PutS3Object",
        calls_out,
        check = Self::check,
        migrate = crate::connecting::migrate
    )]
    #[unsupported("Encryption Service", was = "encryption-service", because = "use `Server Side Encryption`")]
    #[unsupported("Resource Transfer Source", unless = "FLOWFILE_CONTENT", because = "only content is sent")]
    #[unsupported("File Resource Service", because = "only content is sent")]
    #[tuning(
        "Temporary Directory Multipart State",
        was = "s3-temporary-directory-multipart",
        unless = "${java.io.tmpdir}",
        because = "an upload is not resumed"
    )]
    #[tuning("Use Chunked Encoding", was = "use-chunked-encoding", unless = ["true", "false"])]
    #[tuning("Checksum Algorithm", unless = "CRC64NVME", because = "every body is checked by its SHA-256")]
    #[tuning("Expiration Time Rule", because = "S3 takes no rule with an object")]
    #[tuning(
        "Write Permission User List",
        unless = "${s3.permissions.write.users}",
        because = "objects lack that right"
    )]
    #[tuning("Owner", unless = "${s3.owner}", because = "the bucket's settings decide who owns an object")]
    pub struct PutS3Object {
        /// The object's Content-Type.
        #[property("Content Type", default = "application/octet-stream")]
        content_type: Expr,
        /// Its Content-Disposition.
        #[property("Content Disposition")]
        disposition: Option<Disposition>,
        /// Its Cache-Control.
        #[property("Cache Control")]
        cache_control: Option<Expr>,
        /// Its storage class.
        #[property("Storage Class", default = "STANDARD")]
        class: StorageClass,
        /// How the server encrypts it.
        #[property("Server Side Encryption", was = "server-side-encryption", default = "None")]
        encryption: Encryption,
        /// The attributes whose names begin with this become its tags.
        #[property("Object Tags Prefix", was = "s3-object-tags-prefix")]
        tag_prefix: Option<Expr>,
        /// Whether the tags' names lose that prefix.
        #[property("Remove Tag Prefix", was = "s3-object-remove-tags-prefix", default = "false")]
        strips_prefix: bool,
        /// The users with all rights to it, as ids or addresses between commas.
        #[property("FullControl User List", default = "${s3.permissions.full.users}")]
        controllers: Expr,
        /// The users who may read it.
        #[property("Read Permission User List", default = "${s3.permissions.read.users}")]
        readers: Expr,
        /// The users who may read its ACL.
        #[property("Read ACL User List", default = "${s3.permissions.readacl.users}")]
        acl_readers: Expr,
        /// The users who may change its ACL.
        #[property("Write ACL User List", default = "${s3.permissions.writeacl.users}")]
        acl_writers: Expr,
        /// Such as `Private` or `BucketOwnerFullControl`. It counts only if no users are listed.
        #[property("Canned ACL", was = "canned-acl", default = "${s3.permissions.cannedacl}")]
        canned_acl: Expr,
        /// Larger content is sent in parts. From 5 MB to 5 GB.
        #[property("Multipart Threshold", default = "5 GB")]
        threshold: DataSize,
        /// The size of a part, from 5 MB to 5 GB. It is raised if there would be more than 10,000.
        #[property("Multipart Part Size", default = "5 GB")]
        part_size: DataSize,
        /// How often to look for abandoned uploads in a bucket.
        #[property("Multipart Upload AgeOff Interval", default = "60 min")]
        sweep_interval: Duration,
        /// Unfinished uploads that are older are aborted, whoever began them.
        #[property("Multipart Upload Max Age Threshold", default = "7 days")]
        max_upload_age: Duration,
        /// The object's user metadata.
        #[dynamic]
        metadata: Dynamic<Expr>,
        /// FlowFiles that the server has stored.
        success: Relationship,
        /// The object's address.
        #[writes("s3.url")]
        url: Attribute,
        /// Its bucket.
        #[writes("s3.bucket")]
        bucket_name: Attribute,
        /// Its key.
        #[writes("s3.key")]
        key_name: Attribute,
        /// Its ETag.
        #[writes("s3.etag")]
        etag: Attribute,
        /// Its Content-Type.
        #[writes("s3.contenttype")]
        type_sent: Attribute,
        /// Its Content-Disposition.
        #[writes("s3.contentdisposition")]
        disposition_sent: Attribute,
        /// Its Cache-Control.
        #[writes("s3.cachecontrol")]
        cache_control_sent: Attribute,
        /// Its storage class.
        #[writes("s3.storeClass")]
        class_sent: Attribute,
        /// Its user metadata, a `name=value` on each line.
        #[writes("s3.usermetadata")]
        metadata_sent: Attribute,
        /// `putobject` or `multipartupload`.
        #[writes("s3.apimethod")]
        method: Attribute,
        /// The id of an upload in parts.
        #[writes("s3.uploadId")]
        upload_id: Attribute,
        /// Its version.
        #[writes("s3.version")]
        version_id: Attribute,
        /// How the server encrypts it.
        #[writes("s3.sseAlgorithm")]
        algorithm: Attribute,
        /// When it expires, in milliseconds since 1970.
        #[writes("s3.expirationTime")]
        expires: Attribute,
        /// The rule by which it expires.
        #[writes("s3.expirationTimeRuleId")]
        rule: Attribute,
        /// When each bucket was last searched for abandoned uploads.
        #[state]
        swept: RefCell<HashMap<String, Duration>>,
    }
}

impl Processor for PutS3Object {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        self.settle(self.put(file, cx).await, file, cx)
    }
}

impl PutS3Object {
    fn check(&mut self) -> Result<(), Fault> {
        if ![self.threshold, self.part_size].iter().all(|size| (5 << 20..=5 << 30).contains(&size.0)) {
            return Err(Fault::invalid("`Multipart Threshold` and `Multipart Part Size` must be from 5 MB to 5 GB"));
        }
        self.canned_acl.constant().map(|name| choices::canned_acl(name)).transpose().map_err(Fault::invalid)?;
        self.connect()
    }

    async fn put(&self, file: &mut FlowFile, cx: &Context) -> Outcome<()> {
        let ((bucket, key), content) = (self.object(file)?, file.content().clone());
        let is_large = content.size() > self.threshold.0;
        let mut call = Call::new(if is_large { Method::POST } else { Method::PUT }, &key);
        self.grant(&mut call, file)?;
        self.label(&mut call, file)?;
        let reply = if is_large {
            let (etag, id, reply) = multipart::send(&bucket, &key, call, &content, self.part_size.0, cx).await?;
            file.set(self.etag, etag.trim_matches('"')).set(self.upload_id, id).set(self.method, "multipartupload");
            reply
        } else {
            call.body = Body::Content(content);
            let reply = bucket.send(call, cx).await?;
            file.set(self.etag, reply.header("etag").unwrap_or_default().trim_matches('"'))
                .set(self.method, "putobject");
            reply
        };
        object::describe(&reply, file, [self.version_id, self.algorithm, self.expires, self.rule]);
        let url = bucket.url(&key)?;
        file.set(self.bucket_name, &bucket.name).set(self.key_name, &key).set(self.url, &url).report(Event::Send, url);
        match self.sweep(&bucket, cx).await {
            Err(failure) if !failure.is_forbidden() => cx.warn(failure.into_error().context("aborting old uploads")),
            _ => {}
        }
        Ok(())
    }

    fn grant(&self, call: &mut Call, file: &FlowFile) -> Result<()> {
        let rights = ["full-control", "read", "read-acp", "write-acp"];
        for (right, users) in
            rights.iter().zip([&self.controllers, &self.readers, &self.acl_readers, &self.acl_writers])
        {
            call.header(&format!("x-amz-grant-{right}"), &choices::grantees(&users.text(file)?)?)?;
        }
        match call.headers.is_empty() {
            true => call.header("x-amz-acl", choices::canned_acl(&self.canned_acl.text(file)?)?),
            false => Ok(()),
        }
    }

    /// Sets the headers that describe the object, and the attributes that repeat them.
    fn label(&self, call: &mut Call, file: &mut FlowFile) -> Result<()> {
        let optional = |text: &Option<Expr>| text.as_ref().map_or(Ok(String::new()), |text| text.eval(file));
        let (prefix, mut metadata) = (optional(&self.tag_prefix)?, String::new());
        if !prefix.is_empty() {
            let tag = |(name, value): (&str, &str)| {
                let rest = name.strip_prefix(&prefix)?;
                Some(format!("{}={}", escape(if self.strips_prefix { rest } else { name }), escape(value)))
            };
            call.header("x-amz-tagging", &file.attributes().into_iter().filter_map(tag).collect::<Vec<_>>().join("&"))?;
        }
        for (name, value) in &self.metadata {
            let value = value.text(file)?;
            call.header(&format!("x-amz-meta-{name}"), &value)?;
            metadata += &format!("{name}={value}\n");
        }
        if self.encryption != Encryption::None {
            call.header("x-amz-server-side-encryption", &self.encryption.to_string())?;
        }
        let disposition = match self.disposition {
            Some(Disposition::Inline) => "inline".into(),
            Some(Disposition::Attachment) => {
                format!("attachment; filename=\"{}\"", escape(file.get("filename").unwrap_or_default()))
            }
            None => String::new(),
        };
        for (header, key, value) in [
            ("content-type", self.type_sent, self.content_type.eval(file)?),
            ("content-disposition", self.disposition_sent, disposition),
            ("cache-control", self.cache_control_sent, optional(&self.cache_control)?),
            ("x-amz-storage-class", self.class_sent, self.class.to_string()),
        ] {
            if !value.is_empty() {
                call.header(header, &value)?;
                file.set(key, value);
            }
        }
        if !metadata.is_empty() {
            file.set(self.metadata_sent, metadata.trim_end());
        }
        Ok(())
    }

    /// Aborts the uploads that a crash has left behind, for which the store would charge for ever.
    async fn sweep(&self, bucket: &Bucket<'_>, cx: &Context) -> Outcome<()> {
        {
            let mut swept = self.swept.borrow_mut();
            if swept.get(&bucket.name).is_some_and(|at| cx.now() < *at + self.sweep_interval) {
                return Ok(());
            }
            swept.retain(|_, at| cx.now() < *at + self.sweep_interval);
            swept.insert(bucket.name.clone(), cx.now());
        }
        let (uploads, now_ms) = bucket.uploads(None, cx).await?;
        let oldest_ms = now_ms - self.max_upload_age.as_millis() as i64;
        for upload in uploads.iter().filter(|upload| upload.began_ms().is_some_and(|ms| ms < oldest_ms)) {
            bucket.abort(upload, cx).await?;
        }
        Ok(())
    }
}
