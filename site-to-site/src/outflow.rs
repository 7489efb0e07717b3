//! Turning a [`Batch`] into a transaction's bytes.

use crate::package::Layout;
use crate::{Attributes, Batch, Error};

/// A position in a batch.
pub(crate) struct Outflow {
    pub index: usize,
    /// How much of that member's content has gone, once its header has.
    pub offset: Option<u64>,
    layout: Layout,
    attributes: Attributes,
}

impl Outflow {
    pub fn new(layout: Layout) -> Outflow {
        Outflow { index: 0, offset: None, layout, attributes: Attributes::default() }
    }

    /// Appends more of the current member, and says whether it is finished. Only a header takes `out` past `full_at`.
    pub async fn fill(&mut self, batch: &mut impl Batch, out: &mut Vec<u8>, full_at: usize) -> Result<bool, Error> {
        let size = batch.content_bytes(self.index);
        if self.offset.is_none() {
            self.attributes.clear();
            batch.attributes(self.index, &mut self.attributes);
            (self.layout.encode_header(out, self.attributes.iter(), size))
                .map_err(|error| Error::Storage(error.to_string()))?;
        }
        let offset = self.offset.get_or_insert(0);
        while *offset < size {
            let before = out.len();
            let wanted = (size - *offset).min(full_at.saturating_sub(before) as u64) as usize;
            if wanted == 0 {
                return Ok(false);
            }
            batch.read(self.index, *offset, wanted, out).await.map_err(Error::storage)?;
            let got = out.len().saturating_sub(before);
            if got == 0 || got > wanted {
                return Err(Error::Storage(format!("a FlowFile's content is not its stated {size} bytes")));
            }
            *offset += got as u64;
        }
        self.index += 1;
        self.offset = None;
        Ok(true)
    }
}
