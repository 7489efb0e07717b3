use penstock_api::{Component, Context, DataSize, Expr, FlowFile, Processor, Relationship, Result};

/// Drops bytes from the start and the end of content, without reading it.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.ModifyBytes")]
pub struct ModifyBytes {
    /// How much to drop from the start.
    #[property("Start Offset", default = "0 B")]
    start: Expr<DataSize>,
    /// How much to drop from the end.
    #[property("End Offset", default = "0 B")]
    end: Expr<DataSize>,
    /// Whether to drop all of it.
    #[property("Remove All Content", default = "false")]
    removes_all: bool,
    /// Every FlowFile.
    success: Relationship,
}

impl Processor for ModifyBytes {
    async fn process(&self, file: &mut FlowFile, _: &Context) -> Result<Relationship> {
        let kept = match self.removes_all {
            true => 0..0,
            false => self.start.eval(file)?.0..file.size().saturating_sub(self.end.eval(file)?.0),
        };
        let content = file.content().slice(kept);
        file.set_content(content);
        Ok(self.success)
    }
}
