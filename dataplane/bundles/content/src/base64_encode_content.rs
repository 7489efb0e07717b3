use crate::alphabet::{Alphabet, Direction};
use penstock_api::{Component, Context, FlowFile, Processor, Relationship, Result};

/// NiFi 1's forerunner of EncodeContent. It writes Base64 in lines of 76 characters that end with CR LF.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.Base64EncodeContent")]
pub struct Base64EncodeContent {
    /// Which way to go.
    #[property("Mode", default = "Encode")]
    direction: Direction,
    /// FlowFiles with their new content.
    success: Relationship,
    /// FlowFiles that cannot be decoded.
    #[relationship("failure", failure)]
    _failure: Relationship,
}

impl Processor for Base64EncodeContent {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let content = match self.direction {
            Direction::Encode => Alphabet::Base64.encode(file.content(), 76, "\r\n", cx).await?,
            Direction::Decode => Alphabet::Base64.decode(file.content(), cx).await?,
        };
        file.set_content(content);
        Ok(self.success)
    }
}
