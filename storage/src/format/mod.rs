//! The disk format. `docs/disk-format.md` describes it; once released, a type here changes only by migration.

pub mod document;
pub mod entry;
pub mod frame;
pub mod header;
pub mod heap;
pub mod name;

pub const FORMAT_VERSION: u32 = 1;
