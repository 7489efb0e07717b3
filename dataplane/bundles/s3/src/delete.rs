use crate::bucket::Call;
use crate::failure::Outcome;
use penstock_api::{Component, Context, Event, Expr, FlowFile, Processor, Relationship, Result};
use penstock_web::Method;

connecting! {
    object
    /// Deletes an object, or one version of it. One that is not there counts as deleted.
    #[derive(Component)]
    #[component(
        nifi = "org.apache.nifi.processors.aws.s3.DeleteS3Object",
        calls_out,
        check = Self::connect,
        migrate = crate::connecting::migrate
    )]
    #[tuning("FullControl User List", unless = "${s3.permissions.full.users}", because = "a deletion grants nothing")]
    #[tuning(
        "Read Permission User List",
        unless = "${s3.permissions.read.users}",
        because = "a deletion grants nothing"
    )]
    #[tuning(
        "Write Permission User List",
        unless = "${s3.permissions.write.users}",
        because = "a deletion grants nothing"
    )]
    #[tuning("Read ACL User List", unless = "${s3.permissions.readacl.users}", because = "a deletion grants nothing")]
    #[tuning("Write ACL User List", unless = "${s3.permissions.writeacl.users}", because = "a deletion grants nothing")]
    #[tuning("Owner", unless = "${s3.owner}", because = "a deletion grants nothing")]
    pub struct DeleteS3Object {
        /// The version to delete for good. Without it, a bucket with versions keeps them all, behind a delete marker.
        #[property("Version")]
        version: Option<Expr>,
        /// FlowFiles whose object is gone.
        success: Relationship,
    }
}

impl Processor for DeleteS3Object {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        self.settle(self.delete(file, cx).await, file, cx)
    }
}

impl DeleteS3Object {
    async fn delete(&self, file: &mut FlowFile, cx: &Context) -> Outcome<()> {
        let (bucket, key) = self.object(file)?;
        let version = self.version.as_ref().map(|version| version.eval(file)).transpose()?;
        bucket.send(Call::new(Method::DELETE, &key).with_any("versionId", version.as_deref()), cx).await?;
        file.report(Event::RemoteInvocation, bucket.url(&key)?);
        Ok(())
    }
}
