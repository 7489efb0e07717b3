//! Bounds what a transform may build from one document, since a small document can ask for a huge one.

use penstock_api::{Error, Result};
use serde_json::Value;

/// As deep as a document can be read.
pub const MAX_DEPTH: usize = 127;

/// What is left, in rough bytes.
#[derive(Clone, Copy)]
pub struct Allowance(usize);

impl Allowance {
    pub fn for_input(bytes: usize) -> Allowance {
        Allowance((16 << 20) + 32 * bytes)
    }

    #[inline]
    pub fn spend(&mut self, bytes: usize) -> Result<()> {
        let excess = || Error::data("the result is past the limit of 16 MB and 32 times the size of the document");
        self.0 = self.0.checked_sub(bytes).ok_or_else(excess)?;
        Ok(())
    }

    /// Pays for a value that is to go in at that depth.
    pub fn admit(&mut self, value: &Value, depth: usize) -> Result<()> {
        self.spend(VALUE_BYTES + value.as_str().map_or(0, str::len))?;
        match value {
            _ if depth > MAX_DEPTH => Err(too_deep()),
            Value::Array(items) => items.iter().try_for_each(|item| self.admit(item, depth + 1)),
            Value::Object(members) => members.iter().try_for_each(|(name, member)| {
                self.spend(name.len())?;
                self.admit(member, depth + 1)
            }),
            _ => Ok(()),
        }
    }

    /// Adds nulls until there are at least that many items.
    pub fn pad(&mut self, items: &mut Vec<Value>, length: usize) -> Result<()> {
        self.spend(length.saturating_sub(items.len()).saturating_mul(VALUE_BYTES))?;
        items.resize(length.max(items.len()), Value::Null);
        Ok(())
    }
}

pub fn too_deep() -> Error {
    Error::data(format_args!("the result would nest more than {MAX_DEPTH} deep"))
}

const VALUE_BYTES: usize = 32;
