//! Turning a transaction's bytes into calls on a [`Delivery`].

use crate::package::{Decoder, Event, Layout};
use crate::{Attributes, Delivery, Error, Limits};

pub(crate) struct Intake<D> {
    pub delivery: D,
    /// How many FlowFiles are whole.
    pub count: usize,
    /// How much content the unfinished FlowFile has, once its header is in.
    pub offset: Option<u64>,
    pub decoder: Decoder,
    max_count: usize,
    attribute_bytes_left: u64,
}

impl<D: Delivery> Intake<D> {
    pub fn new(delivery: D, layout: Layout, limits: &Limits, max_count: usize) -> Intake<D> {
        let decoder = Decoder::with_layout(layout, limits.flowfile);
        let attribute_bytes_left = limits.transaction_attribute_bytes;
        Intake { delivery, count: 0, offset: None, decoder, max_count, attribute_bytes_left }
    }

    /// Consumes `input` up to the end of a FlowFile, and says whether it got there.
    ///
    /// `started` hears each FlowFile's attributes, size and new uuid.
    pub async fn feed(
        &mut self,
        input: &mut &[u8],
        mut started: impl FnMut(&Attributes, u64, u128),
    ) -> Result<bool, Error> {
        while let Some(event) = self.decoder.next(input)? {
            match event {
                Event::Start { attributes, content_bytes } => {
                    if self.count >= self.max_count {
                        return Err(Error::Protocol(format!("a transaction has over {} FlowFiles", self.max_count)));
                    }
                    self.attribute_bytes_left = (self.attribute_bytes_left.checked_sub(attributes.bytes() as u64))
                        .ok_or_else(|| Error::protocol("a transaction has more attributes than the limit allows"))?;
                    let uuid = self.delivery.start(attributes, content_bytes).await.map_err(Error::storage)?;
                    started(attributes, content_bytes, uuid);
                    self.offset = Some(0);
                }
                Event::Content(content) => {
                    self.delivery.write(content).await.map_err(Error::storage)?;
                    self.offset = self.offset.map(|offset| offset + content.len() as u64);
                }
                Event::End => {
                    self.delivery.end().await.map_err(Error::storage)?;
                    self.count += 1;
                    self.offset = None;
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}
