//! The limit on how much compressed data may grow.

use penstock_api::{Error, Result};
use std::num::NonZero;

/// What one FlowFile may yet expand to.
pub struct Allowance {
    limit_bytes: u64,
    spent_bytes: u64,
}

impl Allowance {
    /// Whatever the ratio, this much is allowed.
    const LEAST_BYTES: u64 = 64 << 20;

    pub fn new(input_bytes: u64, ratio: NonZero<u64>) -> Allowance {
        Allowance { limit_bytes: input_bytes.saturating_mul(ratio.get()).max(Allowance::LEAST_BYTES), spent_bytes: 0 }
    }

    pub fn limit_bytes(&self) -> u64 {
        self.limit_bytes
    }

    pub fn spend(&mut self, bytes: u64) -> Result<()> {
        self.spent_bytes = self.spent_bytes.saturating_add(bytes);
        if self.spent_bytes > self.limit_bytes {
            let limit = self.limit_bytes;
            return Err(Error::data(format_args!("it expands to over {limit} bytes; see `Maximum Expansion Ratio`")));
        }
        Ok(())
    }
}
