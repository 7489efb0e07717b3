use crate::decoding::TextReader;
use crate::encoding::TextWriter;
use penstock_api::{Charset, Component, Context, Expr, FlowFile, Processor, Relationship, Result};

/// Rewrites text in another character set.
///
/// Content of any size streams. Bytes that are not valid, and characters that the new set lacks, become `?`.
#[derive(Component)]
#[component(nifi = "org.apache.nifi.processors.standard.ConvertCharacterSet")]
pub struct ConvertCharacterSet {
    /// The set that the content is in.
    #[property("Input Character Set")]
    from: Expr<Charset>,
    /// The set to write it in.
    #[property("Output Character Set")]
    to: Expr<Charset>,
    /// Every FlowFile. One whose attributes name an unknown set is penalized and stays queued.
    success: Relationship,
}

impl Processor for ConvertCharacterSet {
    async fn process(&self, file: &mut FlowFile, cx: &Context) -> Result<Relationship> {
        let mut reader = TextReader::new(file.content(), self.from.eval(file)?).replacing(Some('?'));
        let mut out = TextWriter::new(cx, self.to.eval(file)?, file.size());
        while !reader.is_finished() {
            reader.read(&mut out.pending).await?;
            out.drain().await?;
        }
        file.set_content(out.finish().await?);
        Ok(self.success)
    }
}
