use crate::bucket::Call;
use crate::failure::Outcome;
use crate::object;
use penstock_api::{
    Attribute, Component, Context, DataSize, Error, Event, Expr, FlowFile, Processor, Relationship, Result,
};
use penstock_web::{Method, Reply};

connecting! {
    object
    /// Makes an object, or a range of it, a FlowFile's content. Its user metadata become attributes.
    #[derive(Component)]
    #[component(
        nifi = "org.apache.nifi.processors.aws.s3.FetchS3Object",
        calls_out,
        check = Self::connect,
        migrate = crate::connecting::migrate
    )]
    #[unsupported(
        "Encryption Service",
        was = "encryption-service",
        because = "the server decrypts with its own keys unasked, and no others are used"
    )]
    pub struct FetchS3Object {
        /// The version to fetch, if not the latest.
        #[property("Version")]
        version: Option<Expr>,
        /// Whether to accept the charges of a bucket whose requesters pay.
        #[property("Requester Pays", was = "requester-pays", default = "false")]
        pays: bool,
        /// Where to begin, such as `0 B` or `10 MB`.
        #[property("Range Start", was = "range-start")]
        start: Option<Expr<DataSize>>,
        /// How much to fetch at most.
        #[property("Range Length", was = "range-length")]
        length: Option<Expr<DataSize>>,
        /// FlowFiles with the object as their content.
        success: Relationship,
        /// The object's address.
        #[writes("s3.url")]
        url: Attribute,
        /// Its bucket.
        #[writes("s3.bucket")]
        bucket_name: Attribute,
        /// The last part of its key, if it has a Content-Disposition.
        #[writes("filename")]
        filename: Attribute,
        /// The rest of that key.
        #[writes("path")]
        path: Attribute,
        /// The whole of that key.
        #[writes("absolute.path")]
        absolute_path: Attribute,
        /// Its Content-Type.
        #[writes("mime.type")]
        mime_type: Attribute,
        /// Its ETag.
        #[writes("s3.etag")]
        etag: Attribute,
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
    }
}

impl Processor for FetchS3Object {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        self.settle(self.fetch(file, cx).await, file, cx)
    }
}

impl FetchS3Object {
    async fn fetch(&self, file: &mut FlowFile, cx: &Context) -> Outcome<()> {
        let ((bucket, key), range) = (self.object(file)?, self.range(file)?);
        let version = self.version.as_ref().map(|version| version.eval(file)).transpose()?;
        let mut call = Call::new(Method::GET, &key).with_any("versionId", version.as_deref()).paying(self.pays);
        call.header("range", &range)?;
        let mut reply = bucket.send(call, cx).await?;
        if !range.is_empty() && reply.status != 206 {
            return Err(Error::data("the server ignores ranges").into());
        }
        file.set_content(reply.content(cx).await?);
        self.describe(&key, &reply, file);
        let url = bucket.url(&key)?;
        file.set(self.bucket_name, &bucket.name).set(self.url, &url).report(Event::Fetch, url);
        Ok(())
    }

    /// Empty for the whole object. An empty object has no range from 0 on, so that one is not asked for.
    fn range(&self, file: &FlowFile) -> Result<String> {
        let [start, length] =
            [&self.start, &self.length].map(|size| size.as_ref().map(|size| size.eval(file)).transpose());
        match (start?.unwrap_or_default().0, length?) {
            (0, None) => Ok(String::new()),
            (start, None) => Ok(format!("bytes={start}-")),
            (_, Some(DataSize(0))) => Err(Error::data("its `Range Length` is zero")),
            (start, Some(DataSize(length))) => Ok(format!("bytes={start}-{}", start.saturating_add(length - 1))),
        }
    }

    fn describe(&self, key: &str, reply: &Reply, file: &mut FlowFile) {
        for (name, value) in object::user_metadata(reply) {
            file.set(name.as_str(), value);
        }
        if reply.header("content-disposition").is_some() {
            match key.rsplit_once('/').filter(|(_, name)| !name.is_empty()) {
                Some((path, name)) => file.set(self.path, path).set(self.absolute_path, key).set(self.filename, name),
                None => file.set(self.filename, key),
            };
        }
        if let Some(mime_type) = reply.header("content-type") {
            file.set(self.mime_type, mime_type);
        }
        file.set(self.etag, reply.header("etag").unwrap_or_default().trim_matches('"'));
        object::describe(reply, file, [self.version_id, self.algorithm, self.expires, self.rule]);
    }
}
