use penstock_api::{Attribute, Component, Context, Expr, FlowFile, Processor, Relationship, Result};

/// Makes copies of each FlowFile, which share its content.
///
/// More than 10,000 copies are written to disk as they are made, and provenance shows them as a FORK, not a CLONE.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.DuplicateFlowFile")]
pub struct DuplicateFlowFile {
    /// How many to make, besides the original.
    #[property("Number of Copies", default = "100")]
    copies: Expr<u32>,
    /// The original and its copies.
    success: Relationship,
    /// 0 on the original, and from 1 up on the copies.
    #[writes("copy.index")]
    index: Attribute,
}

impl Processor for DuplicateFlowFile {
    async fn process(&self, file: &mut FlowFile, _: &Context) -> Result<Relationship> {
        const MAX_IN_MEMORY: u32 = 10_000;
        let (copies, content) = (self.copies.eval(file)?, file.content().clone());
        for index in 1..=copies {
            match copies {
                ..=MAX_IN_MEMORY => file.copy(self.success).set_number(self.index, index),
                _ => file.child(self.success, content.clone()).await?.set_number(self.index, index),
            };
        }
        file.set(self.index, "0");
        Ok(self.success)
    }
}
