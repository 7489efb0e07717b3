//! Where a processor puts its result.

use penstock_api::{Choice, Fault};

#[derive(Choice, Clone, Copy, PartialEq)]
pub enum Destination {
    /// In place of the content.
    #[choice("flowfile-content")]
    Content,
    /// In attributes.
    #[choice("flowfile-attribute")]
    Attribute,
}

impl Destination {
    /// The content has room for the result of only one path.
    pub fn check_paths(self, count: usize) -> Result<(), Fault> {
        if self == Destination::Content && count != 1 {
            return Err(Fault::invalid(format_args!(
                "`flowfile-content` needs exactly one path, and there are {count}"
            )));
        }
        Ok(())
    }
}
