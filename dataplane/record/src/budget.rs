//! The limit on the values of one record.

use penstock_api::{Error, Result};

/// What a record may yet hold. A few bytes can stand for a nested record of many fields, so its size is no bound.
#[derive(Default)]
pub struct Budget {
    spent: usize,
}

impl Budget {
    pub const MAX_VALUES: usize = 8_000_000;

    #[inline]
    pub fn spend(&mut self, values: usize) -> Result<()> {
        self.spent += values;
        if self.spent > Budget::MAX_VALUES {
            return Err(Error::data(format_args!("a record has more than {} values", Budget::MAX_VALUES)));
        }
        Ok(())
    }
}
