use crate::hash::Algorithm;
use penstock_api::{Component, Context, FlowFile, Processor, Relationship, Result};

/// NiFi 1's forerunner of CryptographicHashContent. It puts a hash of the content in an attribute that you name.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.HashContent")]
pub struct HashContent {
    /// The attribute for the hash, which is in lower-case hexadecimal.
    #[property("Hash Attribute Name", was = "Hash Attribute", default = "hash.value")]
    attribute: String,
    /// The hash function.
    #[property("Hash Algorithm", default = "MD5")]
    algorithm: Algorithm,
    /// As in MiNiFi C++: whether empty content fails.
    #[property("Fail on empty", default = "false")]
    refuses_empty: bool,
    /// FlowFiles with their hash.
    success: Relationship,
    /// Empty FlowFiles, if they are to fail.
    #[relationship(failure)]
    failure: Relationship,
}

impl Processor for HashContent {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        if self.refuses_empty && file.size() == 0 {
            return Ok(self.failure);
        }
        let hash = self.algorithm.hash(file.content(), cx).await?;
        file.set(&self.attribute, hash);
        Ok(self.success)
    }
}
