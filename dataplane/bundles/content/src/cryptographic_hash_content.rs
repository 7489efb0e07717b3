use crate::hash::Algorithm;
use penstock_api::{Attribute, Component, Context, Fault, FlowFile, Processor, Relationship, Result};

/// Puts a hash of the content in an attribute.
#[derive(Component)]
#[component(
    nifi = "org.apache.nifi.processors.standard.CryptographicHashContent",
    check = CryptographicHashContent::prepare
)]
pub struct CryptographicHashContent {
    /// Whether empty content fails.
    #[property("Fail When Content Empty", was = ["fail_when_empty", "Fail if the content is empty"], default = "false")]
    refuses_empty: bool,
    /// The hash function.
    #[property("Hash Algorithm", was = "hash_algorithm", default = "SHA-256")]
    algorithm: Algorithm,
    /// FlowFiles with their hash.
    success: Relationship,
    /// Empty FlowFiles, if they are to fail.
    #[relationship(failure)]
    failure: Relationship,
    /// The hash in lower-case hexadecimal, under a name such as `content_SHA-256`.
    #[writes("content_<algorithm>")]
    _hash: Attribute,
    #[state]
    attribute: String,
}

impl Processor for CryptographicHashContent {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        if self.refuses_empty && file.size() == 0 {
            return Ok(self.failure);
        }
        let hash = self.algorithm.hash(file.content(), cx).await?;
        file.set(&self.attribute, hash);
        Ok(self.success)
    }
}

impl CryptographicHashContent {
    fn prepare(&mut self) -> Result<(), Fault> {
        self.attribute = format!("content_{}", self.algorithm);
        Ok(())
    }
}
