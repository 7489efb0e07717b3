//! XML. Nothing that a document refers to is ever loaded.

mod elements;
mod reader;
mod writer;

pub use reader::XmlReader;
pub use writer::XmlRecordSetWriter;
