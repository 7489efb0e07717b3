//! The messages of a session's FlowFiles on their way out, and what became of each FlowFile's.

use crate::{BATCH_BYTES, BATCH_MESSAGES};
use penstock_api::{Error, Result};

pub struct Outbox<M> {
    messages: Vec<M>,
    /// For each message, or each that was taken, its place in `receipts`.
    owners: Vec<usize>,
    bytes: usize,
    receipts: Vec<Receipt>,
    has_filled: bool,
}

/// What became of one FlowFile's messages.
#[derive(Default)]
pub struct Receipt {
    /// How many the broker has confirmed, up to the first that it has not.
    pub confirmed: u64,
    /// The first thing that went wrong.
    pub error: Option<Error>,
}

impl<M> Default for Outbox<M> {
    fn default() -> Self {
        Outbox { messages: vec![], owners: vec![], bytes: 0, receipts: vec![], has_filled: false }
    }
}

impl<M> Outbox<M> {
    /// Starts on the next FlowFile.
    pub fn open(&mut self) {
        self.receipts.push(Receipt::default());
    }

    /// Says whether it is time to send.
    pub fn push(&mut self, message: M, bytes: usize) -> bool {
        self.messages.push(message);
        self.owners.push(self.receipts.len() - 1);
        self.bytes += bytes;
        let is_full = self.bytes >= BATCH_BYTES || self.messages.len() >= BATCH_MESSAGES;
        self.has_filled |= is_full;
        is_full
    }

    /// Ends the FlowFile. If it is at fault, its messages that are still here are withdrawn. Other errors are returned.
    pub fn close(&mut self, outcome: Result<()>) -> Result<()> {
        let Err(error) = outcome else { return Ok(()) };
        if !error.is_data() {
            return Err(error);
        }
        let place = self.receipts.len() - 1;
        let kept = self.owners.partition_point(|owner| *owner < place);
        self.owners.truncate(kept);
        self.messages.truncate(kept);
        self.receipts[place].error.get_or_insert(error);
        Ok(())
    }

    /// Whether the session has had enough FlowFiles.
    pub fn has_filled(&self) -> bool {
        self.has_filled
    }

    /// Whether there is no use in going on with the FlowFile.
    pub fn has_failed(&self) -> bool {
        self.receipts.last().is_some_and(|receipt| receipt.error.is_some())
    }

    /// What there is to send. [`Outbox::settle`] must follow.
    pub fn take(&mut self) -> Vec<M> {
        self.bytes = 0;
        std::mem::take(&mut self.messages)
    }

    /// Takes an outcome for each message that was taken, in order.
    pub fn settle(&mut self, outcomes: Vec<Result<(), String>>) {
        assert_eq!(outcomes.len(), self.owners.len(), "every message has an outcome");
        for (owner, outcome) in self.owners.drain(..).zip(outcomes) {
            let receipt = &mut self.receipts[owner];
            match outcome {
                _ if receipt.error.is_some() => {}
                Ok(()) => receipt.confirmed += 1,
                Err(cause) => receipt.error = Some(Error::data(cause)),
            }
        }
    }

    /// One for each FlowFile, in order.
    pub fn receipts(self) -> Vec<Receipt> {
        self.receipts
    }
}
