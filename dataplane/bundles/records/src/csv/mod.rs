//! Delimited text.

mod dialect;
mod reader;
mod row;
mod writer;

pub use dialect::{Dialect, Format, Mark};
pub use reader::CsvReader;
pub use row::{Row, Split, Splitter};
pub use writer::CsvRecordSetWriter;
